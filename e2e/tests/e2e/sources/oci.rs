//! OCI artifacts.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use loam_e2e::registry::{sha256, zip};
use loam_e2e::sources::{Layout, OciAuth, OciRegistry, PASSWORD, USER};
use loam_fetch::Secret;
use serde_json::json;

use super::{Fetcher, MAIN, calling, check_with_tofu, named, source, told};

fn with_config(json: String) -> Fetcher {
    let mut fetcher = Fetcher::new();
    fetcher.access.credentials.docker_config = Some(Secret::new(json));
    fetcher
}

#[test]
fn tags_and_digests_give_what_they_give_in_tofu() {
    let registry = OciRegistry::start(OciAuth::Basic);
    let digest = registry.push("acme/db", "v1", Layout::OpenTofu, &named("one"));
    let newest = [("main.tf", MAIN), ("name", "newest"), ("a/main.tf", MAIN), ("a/name", "inner")];
    registry.push("acme/db", "latest", Layout::OpenTofu, &newest);
    let endings = ["", "?tag=v1", &format!("?digest={digest}"), "//a?tag=latest"];
    let module = calling(&endings.map(|ending| registry.url("acme/db") + ending));
    module.write("../.docker/config.json", registry.docker_config(PASSWORD));
    check_with_tofu(&module, &["newest in m0", "one in m1", "one in m2", "inner in m3/a"]);
}

#[test]
fn a_revision_stays_what_it_was_after_the_tag_moves() {
    let registry = OciRegistry::start(OciAuth::None);
    let digest = registry.push("db", "latest", Layout::Flux, &named("planned"));
    let (fetcher, latest) = (Fetcher::new(), source(&registry.url("db")));
    let planned = fetcher.resolve(&latest).unwrap();
    assert_eq!((planned.to_string(), registry.downloads()), (digest, 0));

    registry.push("db", "latest", Layout::Flux, &named("moved"));
    assert_eq!(fetcher.read(&latest, &planned, "name").unwrap(), "planned");
    assert_eq!(fetcher.name(&latest).unwrap(), "moved");
    drop(registry);
    assert_eq!(fetcher.read(&latest, &planned, "name").unwrap(), "planned");
}

#[test]
fn a_pull_secret_meets_either_challenge() {
    for auth in [OciAuth::Basic, OciAuth::Token] {
        let registry = OciRegistry::start(auth);
        registry.push("acme/db", "latest", Layout::OpenTofu, &named("private"));
        let (db, advice) = (source(&registry.url("acme/db")), "pull Secret");
        assert_eq!(with_config(registry.docker_config(PASSWORD)).name(&db).unwrap(), "private");
        with_config(registry.docker_config("s3cret-wrong"))
            .check_refused(&db, &["refused the credentials", advice]);
        Fetcher::new().check_refused(&db, &["needs credentials", advice]);

        let host = &registry.host;
        let [right, wrong] =
            [PASSWORD, "s3cret"].map(|it| json!({"username": USER, "password": it}));
        let closest = json!({"auths": {
            format!("https://{host}/v1/"): wrong,
            format!("{host}/acme"): right,
            format!("{host}/acme/d"): wrong,
        }});
        assert_eq!(with_config(closest.to_string()).name(&db).unwrap(), "private");
        with_config(r#"{"auths": "s3cret"}"#.into()).check_refused(&db, &["not Docker's JSON"]);
    }
}

#[test]
fn a_public_repository_needs_only_an_anonymous_token() {
    let registry = OciRegistry::start(OciAuth::Token);
    registry.push("public/db", "latest", Layout::OpenTofu, &named("public"));
    check_with_tofu(&calling(&[registry.url("public/db")]), &["public in m0"]);
}

#[test]
fn only_local_commands_run_a_credential_helper() {
    let registry = OciRegistry::start(OciAuth::Basic);
    registry.push("db", "latest", Layout::Flux, &named("private"));
    let config = json!({"credHelpers": {&registry.host: "test"}}).to_string();
    let module = calling(&[registry.url("db")]).with("../.docker/config.json", &config);
    let answer = json!({"Username": USER, "Secret": PASSWORD});
    module.write("bin/docker-credential-test", format!("#!/bin/sh\necho '{answer}'\n"));
    let bin = module.directory().join("bin");
    let executable = PermissionsExt::from_mode(0o755);
    fs::set_permissions(bin.join("docker-credential-test"), executable).unwrap();
    assert_eq!(told(&module.env("PATH", bin).init()), json!(["private in m0"]));
    with_config(config).check_refused(&source(&registry.url("db")), &["needs credentials"]);
}

#[test]
fn what_is_missing_changed_or_no_module_is_refused() {
    let (registry, fetcher) = (OciRegistry::start(OciAuth::None), Fetcher::new());
    let check = |query: &str, words: &[&str]| {
        fetcher.check_refused(&source(&format!("{}?{query}", registry.url("db"))), words);
    };
    registry.push("db", "other", Layout::Other, &[]);
    check("tag=other", &["Artifact is not a module", "archive/zip"]);
    check("tag=v9", &[r#"no tag or digest "v9""#, "Check it"]);
    check(&format!("digest=sha256:{}", "0".repeat(64)), &["no tag or digest"]);
    check("digest=sha256:12", &["is not a digest"]);
    check("tag=../other", &["neither an OCI tag nor a digest"]);

    registry.push("db", "layer", Layout::OpenTofu, &named("right"));
    let layer = format!("sha256:{}", sha256(&zip(&named("right"))));
    registry.damage(&layer, |content| *content = zip(&named("wrong")));
    check("tag=layer", &["Checksum does not match", "The layer", &layer, "ask its publisher"]);

    let manifest = registry.push("db", "manifest", Layout::OpenTofu, &named("any"));
    registry.damage(&manifest, |content| content.push(b' '));
    check(&format!("digest={manifest}"), &["Checksum does not match", "The manifest"]);
}
