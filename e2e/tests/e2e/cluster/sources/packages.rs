//! `spec.source.oci` and `spec.source.registry`

use loam_e2e::registry::Registry;
use loam_e2e::sources::{Layout, OciAuth, OciRegistry};

use super::*;

#[test]
fn an_oci_tag_is_followed_in_either_layout() {
    let (team, registry) = (Team::new("oci"), OciRegistry::start(OciAuth::Basic));
    let push = |layout, text| registry.push("db", "stable", layout, &[("main.tf", &saying(text))]);
    let first = push(Layout::OpenTofu, "one");
    team.source_secret(json!({".dockerconfigjson": registry.docker_config("s3cret-wrong")}));
    let (url, secret) = (registry.url("db"), json!({"name": "source"}));
    let source = json!({"url": url, "ref": "stable", "interval": "1s", "secretRef": secret});
    team.deploy_from(json!({"oci": source}), auto());
    team.says("SourceUnavailable", "Access denied");
    team.source_secret(json!({".dockerconfigjson": registry.docker_config(PASSWORD)}));
    assert_eq!(team.gives("one")["source"]["revision"], first);
    let second = push(Layout::Flux, "two");
    assert_eq!(team.gives("two")["lastApplied"]["revision"], second);

    team.source_secret(json!({"username": USER, "password": PASSWORD}));
    team.patch("stack/app", json!({"spec": {"source": {"oci": {"ref": first}}}}));
    team.gives("one");
    team.never_shows("s3cret");
}

#[test]
fn a_registry_gives_the_newest_version_that_fits() {
    let (team, registry) = (Team::new("registry"), Registry::start());
    let publish = |version| {
        registry.publish_module("acme/db/aws", version, &[("sub/main.tf", &saying(version))]);
    };
    publish("1.0.0");
    publish("2.0.0");
    registry.allow_token("s3cret-token");
    team.source_secret(json!({"bearerToken": "s3cret-wrong"}));
    let (address, secret) =
        (format!("{}/acme/db/aws//sub", registry.host()), json!({"name": "source"}));
    let source = json!({"address": address, "version": "~> 3.0", "secretRef": secret});
    team.deploy_from(json!({"registry": source}), auto());
    team.says("SourceUnavailable", "refused the token");
    team.source_secret(json!({"bearerToken": "s3cret-token\n"}));
    team.says("SourceUnavailable", "No such module version");
    team.patch("stack/app", json!({"spec": {"source": {"registry": {"version": "~> 1.0"}}}}));
    assert!(text(&team.gives("1.0.0")["source"]["revision"]).starts_with("1.0.0@sha256:"));

    // A replan does not wait for the interval.
    publish("1.1.0");
    team.replan("1");
    team.gives("1.1.0");
    team.never_shows("s3cret");
}
