//! The Stacks in `examples/`.

use std::fs;

use loam_e2e::{Cluster, Namespace, testbed};
use serde_json::{Value, json};

#[test]
fn hello_reads_its_variables_and_hides_the_url() {
    let (namespace, outputs) = apply("hello");
    assert!(outputs["server"].as_str().unwrap().starts_with("staging-"), "{outputs}");
    assert_eq!(outputs.get("url"), None);
    let url = ["get", "secret/hello-connection", "--template={{.data.url | base64decode}}"];
    namespace.kubectl(url).succeeds().prints("postgres://example-admin:");
}

#[test]
fn certificate_publishes_a_key_and_its_certificate() {
    let (namespace, _) = apply("certificate");
    let template = "--template={{range .data}}{{base64decode .}}{{end}}";
    let secret = namespace.kubectl(["get", "secret/shop-certificate", template]).succeeds();
    secret.prints("BEGIN CERTIFICATE").prints("BEGIN EC PRIVATE KEY");
}

#[test]
fn subnets_gives_a_range_to_each_zone() {
    let (_, outputs) = apply("subnets");
    assert_eq!(outputs, json!({"ranges": {"a": "10.0.1.0/24", "b": "10.0.2.0/24"}}));
}

/// Applies and approves an example, and gives the outputs in its status.
fn apply(name: &str) -> (Namespace<'static>, Value) {
    let namespace = Cluster::shared().namespace(&format!("example-{name}"));
    let path = testbed::repository().join(format!("examples/{name}.yaml"));
    namespace.apply(fs::read_to_string(path).unwrap());
    let outputs = namespace.approve(name)["status"]["outputs"].take();
    (namespace, outputs)
}
