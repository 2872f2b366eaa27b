//! `spec.source.flux`. The test writes the status that Flux's source-controller would.

use loam_e2e::registry::{Fault, Registry, sha256};
use loam_e2e::sources::tar;

use super::super::host::Host;
use super::*;

const GROUP: &str = "source.toolkit.fluxcd.io";

#[test]
fn flux_may_arrive_late_and_its_artifacts_are_verified() {
    let (host, storage) = (Host::new("flux"), Registry::start());
    let (team, controller) = (&host.team, host.start());
    let publish = |kind: &str, version: &str, revision: &str, archive: Vec<u8>, digest: &str| {
        let path = format!("/files/{revision}.tar.gz");
        storage.put(&path, archive);
        let artifact = json!({"url": storage.url(&path), "digest": digest, "revision": revision});
        let mut object = object(kind, version);
        object["status"] = json!({"artifact": artifact});
        team.apply(object);
    };
    let release = |kind, version, revision, value| {
        let archive = tar("tgz", &[("app/main.tf", &saying(value)), ("README.md", revision)]);
        publish(kind, version, revision, archive.clone(), &format!("sha256:{}", sha256(&archive)));
    };
    let source = |kind| json!({"flux": {"kind": kind, "name": "infra"}, "path": "app"});

    for (kind, plural, version) in [
        ("OCIRepository", "ocirepositories", "v1beta2"),
        ("Bucket", "buckets", "v1"),
        ("GitRepository", "gitrepositories", "v1"),
    ] {
        team.deploy_from(source(kind), auto());
        team.says("InputMissing", &format!("The {kind} \"infra\" does not exist"));
        team.apply(definition(kind, plural, version));
        team.kubectl(format!("wait --for=condition=Established crd/{plural}.{GROUP}")).succeeds();
        team.apply(object(kind, version));
        team.says("Fetching", "has no artifact yet");
        release(kind, version, kind, kind);
        assert_eq!(team.gives(kind)["lastApplied"]["revision"], kind);
    }

    let forged = tar("tgz", &[("app/main.tf", &saying("forged"))]);
    publish("GitRepository", "v1", "forged", forged, &format!("sha256:{}", sha256(b"other")));
    team.says("SourceUnavailable", "Checksum does not match");

    // A plan outlives its artifact, if the next one changes nothing that the Stack reads.
    team.deploy_from(source("GitRepository"), json!({}));
    release("GitRepository", "v1", "planned", "last");
    let plan = team.plan();
    release("GitRepository", "v1", "unrelated", "last");
    assert_eq!(team.sees("unrelated")["plan"], plan);
    controller.stop();
    storage.fail("planned", usize::MAX, Fault::status(404));
    let _controller = host.start_with("--cache-dir=empty");
    assert_eq!(team.converge()["lastApplied"]["planId"], plan["id"]);
}

fn object(kind: &str, version: &str) -> Value {
    json!({"apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": {"name": "infra"}})
}

fn definition(kind: &str, plural: &str, version: &str) -> Value {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": anything}},
            ],
        },
    })
}
