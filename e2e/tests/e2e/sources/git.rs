//! Git over HTTPS.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use loam_e2e::registry::{Fault, Proxy};
use loam_e2e::sources::{GitServer, PASSWORD, Repository, USER, basic};
use loam_e2e::{run, testbed};
use loam_fetch::Secret;
use loam_fetch::module::{Login, Source};
use serde_json::json;

use super::{Fetcher, MAIN, calling, check_with_tofu, init_on_terminal, named, source, told};

fn serve(name: &str) -> (GitServer, Repository) {
    let server = GitServer::start();
    let repository = server.repository("db");
    repository.commit(&named(name));
    (server, repository)
}

fn at(url: &str, reference: &str) -> Source {
    Source::Git { url: url.into(), reference: Some(reference.into()), ssh_key: None }
}

fn with_password(url: &str, password: &str) -> String {
    url.replace("https://", &format!("git::https://{USER}:{}@", password.replace('$', "%24")))
}

#[test]
fn refs_name_what_they_name_in_tofu() {
    let (_server, repository) = serve("first");
    let first = repository.git("rev-parse HEAD");
    repository.commit(&[("name", "tagged"), ("a/b/main.tf", MAIN), ("a/b/name", "inner")]);
    repository.git("tag --annotate --message=Release v1");
    repository.commit(&[("name", "branched")]);
    repository.git("branch topic/x");
    repository.commit(&[("name", "newest")]);
    let endings = [
        "",
        "?ref=v1&depth=1",
        "?ref=topic/x",
        "?ref=tags/v1",
        "?ref=origin/topic/x",
        &format!("?ref={first}"),
        &format!("?ref={}", &first[..8]),
        "//a/./b/?ref=v1",
    ];
    let module = calling(&endings.map(|ending| format!("git::{}{ending}", repository.url)));
    let expected = [
        "newest in m0",
        "tagged in m1",
        "branched in m2",
        "tagged in m3",
        "branched in m4",
        "first in m5",
        "first in m6",
        "inner in m7/a/b",
    ];
    check_with_tofu(&module, &expected);
}

#[test]
fn submodules_come_too_with_the_same_credentials() {
    let (server, top) = serve("top");
    let (middle, bottom) = (server.repository("middle"), server.repository("bottom"));
    let pinned = bottom.commit(&named("bottom"));
    bottom.commit(&[("name", "later")]);
    top.add_submodule(
        "vendor/a",
        "../middle.git",
        &middle.add_submodule("b", "../bottom.git", &pinned),
    );
    server.allow(&basic(USER, PASSWORD));
    let module = calling(&[with_password(&top.url, PASSWORD) + "//vendor/a/b"]);
    check_with_tofu(&module, &["bottom in m0/vendor/a/b"]);
}

#[test]
fn a_password_reaches_no_argument_message_or_file() {
    let (server, repository) = serve("private");
    server.allow(&basic(USER, PASSWORD));
    let module = calling(&[with_password(&repository.url, PASSWORD)]);
    let spy = "#!/bin/sh\necho \"$@\" >>\"$HOME/arguments\"\nPATH=${PATH#*:} exec git \"$@\"\n";
    module.write("bin/git", spy);
    let bin = module.directory().join("bin");
    fs::set_permissions(bin.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let module =
        module.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));

    module.loam("init").succeeds().prints(&repository.url).omits("s3cret");
    let arguments = module.read("../arguments");
    assert!(arguments.contains("--depth=1") && !arguments.contains("s3cret"), "{arguments}");
    let mut grep = module.command(Path::new("grep"));
    run(grep.args(["-r", "s3cret", ".terraform/modules/m0"]), "").fails();
}

#[test]
fn a_wrong_or_missing_password_is_explained() {
    let (server, repository) = serve("private");
    server.allow(&basic(USER, PASSWORD));
    let mut fetcher = Fetcher::new();
    let (main, advice) = (at(&repository.url, "main"), "Check the user name and the password");
    fetcher.check_refused(&main, &["authentication failed", advice]);
    for wrong in [Login::basic(USER, "s3cret-wrong"), Login::bearer("s3cret-wrong")] {
        fetcher.access.credentials.add_login(&repository.url, wrong);
        let error = fetcher.check_refused(&main, &["authentication failed", advice]);
        assert!(!error.transient && !error.detail.contains(&basic(USER, "s3cret-wrong")[6..]));
    }
    let token_alone = source(&repository.url.replace("https://", "git::https://s3cret-token@"));
    Fetcher::new().check_refused(&token_alone, &["authentication failed"]);
    let module = calling(&[with_password(&repository.url, "s3cret-wrong")]);
    module.loam("init").fails().prints("main.tf:2").prints(advice).omits("s3cret");
    module.loam("plan").fails().prints("Run `loam init`").omits("s3cret");
    let anonymous = calling(&[format!("git::{}", repository.url)]);
    init_on_terminal(&anonymous).fails().prints("terminal prompts disabled").prints(advice);
}

#[test]
fn every_kind_of_token_is_taken() {
    let (server, repository) = serve("private");
    for allowed in [&basic(USER, PASSWORD), "Bearer s3cret-a", &basic("s3cret-b", "")] {
        server.allow(allowed);
    }
    for login in [Login::basic(USER, &format!("{PASSWORD}\r\n")), Login::bearer("s3cret-a\n")] {
        let mut fetcher = Fetcher::new();
        fetcher.access.credentials.add_login(&repository.url, login);
        assert_eq!(fetcher.name(&at(&repository.url, "main")).unwrap(), "private");
    }
    let in_url = source(&repository.url.replace("https://", "git::https://s3cret-b@"));
    assert_eq!(Fetcher::new().name(&in_url).unwrap(), "private");
}

#[test]
fn local_commands_use_the_users_git_settings() {
    let (server, repository) = serve("private");
    server.allow(&basic(USER, PASSWORD));
    let module = calling(&[format!("git::{}", server.url("/alias/db.git"))]);
    module.write("../.git-credentials", &with_password(&repository.url, PASSWORD)["git::".len()..]);
    let (real, alias) = (server.url("/"), server.url("/alias/"));
    let settings = format!("[credential]\nhelper = store\n[url {real:?}]\ninsteadOf = {alias}\n");
    module.write("../.gitconfig", settings);
    assert_eq!(told(&module.init()), json!(["private in m0"]));
}

#[test]
fn credentials_go_to_no_other_server() {
    let (first, repository) = serve("first");
    let (second, elsewhere) = serve("second");
    first.allow(&basic(USER, PASSWORD));
    first.allow("Bearer s3cret");
    second.allow("what nobody has");
    repository.add_submodule("other", &elsewhere.url, &elsewhere.git("rev-parse HEAD"));
    let moved = format!("{}/info/refs?service=git-upload-pack", elsewhere.url);
    first.fail("/moved.git", usize::MAX, Fault::redirect(&moved));
    for login in [Login::basic(USER, PASSWORD), Login::bearer("s3cret")] {
        let mut fetcher = Fetcher::new();
        fetcher.access.credentials.add_login(&repository.url, login);
        fetcher.check_refused(&at(&repository.url, "main"), &[&elsewhere.url]);
        fetcher.check_refused(&at(&first.url("/moved.git"), "main"), &[]);
    }
    let seen = second.requests("");
    assert!(seen.len() >= 3 && seen.iter().all(|it| it.header("authorization").is_none()));
}

#[test]
fn a_revision_stays_what_it_was_after_the_branch_moves() {
    let (server, repository) = serve("planned");
    let (fetcher, main) = (Fetcher::new(), at(&repository.url, "main"));
    let planned = fetcher.resolve(&main).unwrap();
    assert_eq!((planned.to_string(), server.downloads()), (repository.git("rev-parse HEAD"), 0));

    repository.commit(&[("name", "moved")]);
    assert_eq!(fetcher.read(&main, &planned, "name").unwrap(), "planned");
    let requests = server.requests("").len();
    assert_eq!(fetcher.read(&at(&repository.url, "other"), &planned, "name").unwrap(), "planned");
    assert_eq!(server.requests("").len(), requests);
    assert_eq!(fetcher.name(&main).unwrap(), "moved");
}

#[test]
fn a_server_that_gives_only_what_refs_name_still_serves_an_older_commit() {
    let (_server, repository) = serve("old");
    let old = repository.git("rev-parse HEAD");
    repository.commit(&[("name", "new")]);
    let module = calling(&[format!("git::{}?ref={old}", repository.url)]);
    module.write("../.gitconfig", "[protocol]\nversion = 0\n");
    assert_eq!(told(&module.init()), json!(["old in m0"]));
}

#[test]
fn what_credentials_fetched_is_not_served_without_them() {
    let (server, repository) = serve("private");
    server.allow(&basic(USER, PASSWORD));
    let (mut fetcher, commit) =
        (Fetcher::new(), at(&repository.url, &repository.git("rev-parse HEAD")));
    fetcher.access.credentials.add_login(&repository.url, Login::basic(USER, PASSWORD));
    assert_eq!(fetcher.name(&commit).unwrap(), "private");
    fetcher.access.credentials = Default::default();
    fetcher.check_refused(&commit, &["authentication failed"]);
}

#[test]
fn what_does_not_exist_is_named() {
    let (server, repository) = serve("any");
    let fetcher = Fetcher::new();
    for reference in ["v9", "abcdef12", &"a".repeat(40)] {
        let words = ["Unknown Git ref", reference, "Check the ref"];
        fetcher.check_refused(&at(&repository.url, reference), &words);
    }
    fetcher.check_refused(&at(&server.url("/none.git"), "main"), &["not found", "Check the URL"]);
    let module = calling(&[format!("git::{}//none", repository.url)]);
    module.loam("init").fails().prints(r#"has no directory "none""#);
}

#[test]
fn a_url_or_ref_is_never_an_option() {
    let (server, repository) = serve("any");
    let fetcher = Fetcher::new();
    for reference in ["--version", "-h", "main:other", "*"] {
        fetcher.check_refused(&at(&repository.url, reference), &["is not a valid Git ref"]);
    }
    for url in ["--version", "ssh://-V/db", "ext::true"] {
        fetcher.check_refused(&at(url, "main"), &["URL cannot be used", "Write https://"]);
    }
    assert_eq!(server.requests("").len(), 0);
    repository.add_submodule("odd", "--version", &repository.git("rev-parse HEAD"));
    fetcher.check_refused(&at(&repository.url, "main"), &["submodule \"odd\"", "cannot be used"]);
}

#[test]
fn only_local_commands_reach_paths_on_this_machine() {
    let (server, repository) = serve("here");
    let (fetcher, dir) = (Fetcher::new(), repository.dir.display().to_string());
    let paths = [dir.clone(), format!("file://{dir}"), format!("git::{dir}")];
    for path in &paths {
        fetcher.check_refused(&source(path), &["A path on this machine cannot be a source"]);
    }
    fetcher.check_refused(&at(&dir, "main"), &["A path on this machine"]);
    check_with_tofu(&calling(&paths), &["here in m0", "here in m1", "here in m2"]);

    let parent = server.repository("parent");
    parent.add_submodule("local", &dir, &repository.git("rev-parse HEAD"));
    fetcher.check_refused(&at(&parent.url, "main"), &["A path on this machine"]);

    let linked = server.repository("linked");
    symlink("target", linked.dir.join("name")).unwrap();
    linked.commit(&[("main.tf", MAIN), ("target", "linked")]);
    assert_eq!(fetcher.name(&at(&linked.url, "main")).unwrap(), "linked");
    symlink(repository.dir.join("name"), linked.dir.join("out")).unwrap();
    linked.commit(&[]);
    fetcher.check_refused(&at(&linked.url, "main"), &[r#"link "out" leads out of the package"#]);
    assert_eq!(
        calling(&[format!("git::{}", linked.url)]).init().read(".terraform/modules/m0/out"),
        "here"
    );
}

#[test]
fn an_unknown_authority_is_not_trusted() {
    let (_server, repository) = serve("any");
    let mut fetcher = Fetcher::new();
    fetcher.access.http.ca_pem = None;
    fetcher.check_refused(&at(&repository.url, "main"), &["not trusted", "certificate of its CA"]);
}

#[test]
fn git_goes_through_the_proxy() {
    let (server, _repository) = serve("proxied");
    let (proxy, mut fetcher) = (Proxy::to(&server), Fetcher::new());
    fetcher.access.http.https_proxy = Some(Secret::new(format!("http://{}", proxy.host())));
    assert_eq!(fetcher.name(&at("https://registry.test/db.git", "main")).unwrap(), "proxied");
}

#[test]
fn a_busy_server_is_asked_again_and_a_silent_one_is_left() {
    let (server, repository) = serve("patient");
    let (mut fetcher, main) = (Fetcher::new(), at(&repository.url, "main"));
    server.fail("info/refs", 1, Fault::status(429));
    server.fail("git-upload-pack", 1, Fault::status(503));
    assert_eq!(fetcher.name(&main).unwrap(), "patient");

    for broken in [Fault::Cut, Fault::status(408)] {
        server.fail("info/refs", 1, broken);
        assert_eq!(fetcher.name(&main).unwrap(), "patient");
    }

    server.fail("", usize::MAX, Fault::status(500));
    assert!(fetcher.check_refused(&main, &["not available", "500", "try again later"]).transient);
    server.recover();
    server.fail("", 1, Fault::Silence);
    fetcher.access.git_timeout = Duration::from_millis(500);
    assert!(fetcher.check_refused(&main, &["Git timed out"]).transient);
}

#[test]
fn a_repository_past_the_limit_is_refused() {
    let (_server, repository) = serve("any");
    let mut entry = format!("100644 blob {}", repository.git("rev-parse HEAD:name"));
    for _ in 0..3 {
        let listing: String = (0..47).map(|name| format!("{entry}\t{name}\n")).collect();
        let mut git = testbed::command(Path::new("git"), &repository.dir);
        entry = format!("040000 tree {}", run(git.arg("mktree"), &listing).stdout.trim());
    }
    let commit = repository.git(format!("commit-tree -m Many {}", &entry["040000 tree ".len()..]));
    repository.git(format!("branch many {commit}"));
    Fetcher::new().check_refused(&at(&repository.url, "many"), &["too large", "100000 files"]);
}

#[test]
fn a_missing_git_is_named() {
    let (_server, repository) = serve("any");
    let module = calling(&[format!("git::{}", repository.url)]).env("PATH", testbed::mirror());
    module.loam("init").fails().prints("Git sources need git");
}
