//! `spec.source.git`

use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use loam_e2e::eventually;
use loam_e2e::registry::Fault;
use loam_e2e::sources::SshServer;

use super::*;

#[test]
fn only_a_commit_to_what_the_stack_reads_supersedes_its_plan() {
    let team = Team::new("git-reads");
    let server = private_git(&team);
    let repository = server.repository("infra");
    let main = r#"
        module "shared" { source = "../../modules/shared" }
        resource "terraform_data" "a" {
          input = [file("../../data/read"), fileset("../../listed", "*"), fileexists("../../flag")]
          provisioner "local-exec" { command = "sh ${path.module}/../../scripts/run.sh" }
        }
        resource "terraform_data" "named" { input = "${path.module}/../../chart" }
    "#;
    repository.commit(&[
        ("stacks/app/main.tf", main),
        ("modules/shared/main.tf", ""),
        ("data/read", ""),
        ("scripts/run.sh", ""),
        ("chart/values.yaml", ""),
    ]);
    symlink("../../data/linked", repository.dir.join("stacks/app/link")).unwrap();
    let linked = repository.commit(&[("data/linked", "")]);
    team.deploy_from(at("stacks/app", git_source(&repository, "1s")), json!({}));
    let mut plan = team.plan();
    assert_eq!(team.run_of(&plan)["revision"], linked);

    let unread = ["README.md", "stacks/other/main.tf", "modules/other/main.tf", "data/unread"];
    let commit = repository.commit(&unread.map(|name| (name, "new")));
    assert_eq!(team.sees(&commit)["plan"], plan);

    let mut planned = String::new();
    for name in [
        "stacks/app/files/for-a-provider",
        "modules/shared/more.tf",
        "data/read",
        "data/linked",
        "listed/new",
        "flag",
        "scripts/run.sh",
        "chart/values.yaml",
    ] {
        planned = repository.commit(&[(name, "# changed")]);
        plan = team.plan_after(&plan);
        assert_eq!(team.run_of(&plan)["revision"], planned, "{name}");
    }

    let later = repository.commit(&[("README.md", "later")]);
    team.sees(&later);
    let applied = team.converge();
    assert_eq!(applied["lastApplied"]["planId"], plan["id"]);
    assert_eq!(applied["lastApplied"]["revision"], planned);
    let last = repository.commit(&[("README.md", "last")]);
    assert_eq!(team.sees(&last)["phase"], "Ready");
    team.kubectl("get events").succeeds().omits("NoChanges");
}

#[test]
fn stacks_share_a_poll_and_a_download_but_not_with_those_who_lack_the_password() {
    let team = Team::new("git-shared");
    let server = private_git(&team);
    let repository = server.repository("infra");
    repository.commit(&[("main.tf", &saying("private"))]);
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        team.apply(stack(name, json!({"source": git_source(&repository, "1s")})));
    }
    names.iter().for_each(|name| drop(team.wait_for_phase(name, "AwaitingApproval")));
    assert_eq!(server.downloads(), 1);

    let polls =
        || server.requests("git-upload-pack").iter().filter(|it| it.method == "POST").count();
    let (before, start) = (polls(), Instant::now());
    eventually("four polls", || (polls() >= before + 4).then_some(()).ok_or(String::new()));
    assert!(start.elapsed() >= Duration::from_secs(3), "more than one poll a second");
    assert_eq!(server.downloads(), 1);

    // A commit's id needs no lookup, so only the cache's scope stands in the way.
    let other = Team::new("git-shared-other");
    other.source_secret(json!({}));
    let mut source = git_source(&repository, "1h");
    source["git"]["ref"] = repository.git("rev-parse HEAD").into();
    team.deploy_from(source.clone(), json!({}));
    team.plan();
    other.deploy_from(source, json!({}));
    other.says("SourceUnavailable", "authentication failed");
}

#[test]
fn each_fault_names_its_cause_and_mending_it_recovers() {
    let team = Team::new("git-faults");
    let server = GitServer::start();
    server.allow(&basic(USER, PASSWORD));
    let repository = server.repository("infra");
    repository.commit(&[("app/main.tf", &saying("one"))]);
    let mut source = at("elsewhere", git_source(&repository, "1s"));
    source["git"]["ref"] = "release".into();
    team.deploy_from(source, auto());
    team.says("InputMissing", r#"The Secret "source" does not exist"#);
    team.secret("source", json!({"pass": "x"}));
    team.says("InputInvalid", "none of the keys that a source uses");
    team.secret("source", json!({"username": USER, "password": "s3cret-wrong"}));
    team.says("SourceUnavailable", "certificate is not trusted");
    team.source_secret(json!({"username": USER, "password": "s3cret-wrong"}));
    team.says("SourceUnavailable", "Check the user name and the password");
    team.source_secret(json!({"username": USER, "password": PASSWORD}));
    team.says("SourceUnavailable", r#"no branch, tag or commit "release""#);
    repository.git("branch release");
    team.says("SourceUnavailable", r#"has no directory "elsewhere""#);
    team.patch("stack/app", json!({"spec": {"source": {"path": "app", "git": {"ref": "main"}}}}));
    team.gives("one");

    server.fail("", usize::MAX, Fault::status(503));
    let status = team.says("UpToDate", "its last known revision serves");
    assert_eq!(condition(&status, "Ready")["status"], "True");
    repository.commit(&[("app/main.tf", &saying("two"))]);
    server.recover();
    assert!(!message(&team.gives("two")).contains("last known"));
    team.never_shows("s3cret");
}

#[test]
fn ssh_checks_the_host_key() {
    let (team, git, ssh) = (Team::new("git-ssh"), GitServer::start(), SshServer::start());
    let repository = git.repository("infra");
    repository.commit(&[("main.tf", &saying("over ssh"))]);
    let trust = || {
        team.secret(
            "source",
            json!({"identity": ssh.key.private, "known_hosts": ssh.known_hosts()}),
        );
    };
    trust();
    let mut source = git_source(&repository, "1s");
    source["git"]["url"] = ssh.url(&repository).into();
    team.deploy_from(source, auto());
    team.gives("over ssh");
    ssh.change_host_key();
    team.says("SourceUnavailable", "host key has changed");
    trust();
    team.reaches("Ready");
    team.never_shows(ssh.key.private.lines().nth(2).unwrap());
}

#[test]
fn a_stack_cannot_name_a_path_on_the_controller() {
    let team = Team::new("git-paths");
    let server = private_git(&team);
    let repository = server.repository("infra");
    repository.commit(&[("main.tf", &saying("local"))]);
    let dir = repository.dir.to_str().unwrap();
    for url in [dir.to_owned(), format!("file://{dir}")] {
        team.deploy_from(json!({"git": {"url": url}}), json!({}));
        team.says("SourceUnavailable", "A path on this machine cannot be a source");
    }
    for address in [dir.to_owned(), format!("file://{dir}"), format!("git::file://{dir}")] {
        team.deploy(&format!("module \"m\" {{ source = {address:?} }}"), json!({}));
        team.says("SourceUnavailable", "A path on this machine cannot be a source");
    }
    team.deploy(&format!("module \"m\" {{ source = \"{}{dir}\" }}", "../".repeat(12)), json!({}));
    team.says("InvalidConfiguration", "is outside the Stack's source");

    symlink(dir, repository.dir.join("link")).unwrap();
    repository.commit(&[]);
    team.deploy_from(git_source(&repository, "1h"), json!({}));
    team.says("SourceUnavailable", "leads out of the package");
}

#[test]
fn a_file_still_counts_after_a_plan_that_did_not_read_it() {
    let team = Team::new("git-partial");
    let server = private_git(&team);
    let repository = server.repository("infra");
    let main = r#"
        resource "terraform_data" "a" { input = file("${format("%s%s", ".", ".")}/data") }
        output "always_changes" { value = uuid() }
    "#;
    repository.commit(&[("app/main.tf", main), ("data", "one")]);
    team.deploy_from(at("app", git_source(&repository, "1s")), json!({}));
    let first = team.plan();
    team.converge();

    team.annotate("stack/app", "loam.dev/replan-options", r#"{"refreshOnly":true}"#);
    team.replan("refresh");
    let refresh = team.plan_after(&first);
    team.converge();
    repository.commit(&[("data", "two")]);
    assert_eq!(changes(&team.plan_after(&refresh)), "update terraform_data.a");
}
