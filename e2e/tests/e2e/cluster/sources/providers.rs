//! Providers from a registry.

use std::fs;

use loam_e2e::registry::{Registry, provider_archive};

use super::super::host::Host;
use super::*;

/// A host whose controller asks registries for its providers.
pub fn online(namespace: &str) -> Host {
    let host = Host::new(namespace);
    fs::write(host.disk.path().join("cli.tfrc"), "").unwrap();
    host
}

pub fn using_null(registry: &Registry) -> String {
    format!(
        "terraform {{\n required_providers {{\n null = {{ source = \"{}/acme/null\" }}\n }}\n}}\n\
         resource \"null_resource\" \"a\" {{}}\n",
        registry.host()
    )
}

#[test]
fn a_provider_is_verified_and_keeps_its_version_until_an_upgrade() {
    let (host, registry) = (online("providers"), Registry::start());
    let (team, _controller) = (&host.team, host.start());
    let (archive, main) = (provider_archive("null"), using_null(&registry));
    let downloads = |version: &str| registry.requests(&format!("null_{version}_linux")).len();
    let release = registry.publish_provider("acme/null", "1.0.0", archive.clone());
    let signature = registry.file(&release.signature).unwrap();
    registry.put(&release.signature, "not a signature");
    team.deploy(&main, json!({}));
    team.says("ProviderUnavailable", "signature is not valid");
    registry.put(&release.signature, signature);
    let first = team.plan();

    registry.publish_provider("acme/null", "1.1.0", archive);
    team.replan("1");
    team.plan_after(&first);
    team.converge();
    assert_eq!((downloads("1.0.0"), downloads("1.1.0")), (1, 0));
    team.annotate("stack/app", "loam.dev/replan-options", r#"{"upgrade": true}"#);
    team.replan("2");
    team.has_event("NoChanges");
    assert_eq!((downloads("1.0.0"), downloads("1.1.0")), (1, 1));

    let lock = format!(
        "provider \"{}/acme/null\" {{\n version = \"1.0.0\"\n hashes = [\"zh:{}\"]\n}}\n",
        registry.host(),
        "0".repeat(64)
    );
    team.deploy(&main, json!({"source": {"inline": {".terraform.lock.hcl": lock}}}));
    team.says("ProviderUnavailable", "does not match the lock file");
    team.deploy(&main, json!({}));
    team.reaches("Ready");
}

#[test]
fn a_private_provider_needs_the_token_of_the_stacks_own_source() {
    let (host, registry) = (online("providers-private"), Registry::start());
    let (team, _controller) = (&host.team, host.start());
    registry.publish_provider("acme/null", "1.0.0", provider_archive("null"));
    registry.publish_module("acme/db/aws", "1.0.0", &[("main.tf", &using_null(&registry))]);
    registry.allow_token("s3cret-token");
    team.secret("source", json!({"token": "s3cret-token"}));
    let address = format!("{}/acme/db/aws", registry.host());
    let source = json!({"registry": {"address": address, "secretRef": {"name": "source"}}});
    team.deploy_from(source, auto());
    team.reaches("Ready");
    // The version is decided and in the cache, and is still not served without the token.
    team.deploy(&using_null(&registry), auto());
    team.says("ProviderUnavailable", "needs a token");
}

#[test]
fn the_cache_keeps_to_its_size() {
    let (host, registry) = (Host::new("cache-size"), Registry::start());
    let (team, _controller) = (&host.team, host.start_with("--cache-dir=cache --cache-mib=1"));
    let padding = "x".repeat(400 << 10);
    for version in ["1.0.0", "2.0.0", "3.0.0", "4.0.0"] {
        let files = [("main.tf", &*saying(version)), ("padding", &padding)];
        registry.publish_module("acme/db/aws", version, &files);
        let address = format!("{}/acme/db/aws", registry.host());
        team.deploy_from(json!({"registry": {"address": address, "version": version}}), auto());
        team.gives(version);
    }
    let entries = fs::read_dir(host.disk.path().join("cache/packages/entries")).unwrap();
    assert!(entries.count() <= 2);
}
