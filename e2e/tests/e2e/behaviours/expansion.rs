//! `count` and `for_each`, on resources and on modules.

use loam_e2e::Module;
use serde_json::{Value, json};

use super::{changes, instances, items};

const ONE_RESOURCE: &str = r#"resource "terraform_data" "a" {}"#;

#[test]
fn count_and_for_each_give_keyed_instances_and_a_plain_module_none() {
    let module = Module::new(
        r#"
        resource "terraform_data" "counted" { count = 2 }
        resource "terraform_data" "keyed" { for_each = { k = 1 } }
        module "plain" { source = "./child" }
        "#,
    )
    .with("child/main.tf", ONE_RESOURCE)
    .init();
    assert_eq!(
        changes(&module.plan("")),
        [
            "create module.plain.terraform_data.a",
            "create terraform_data.counted[0]",
            "create terraform_data.counted[1]",
            r#"create terraform_data.keyed["k"]"#,
        ]
    );
}

#[test]
fn modules_expand_recursively() {
    let module = Module::new(&call("outer", "count = 2"))
        .with("outer/main.tf", &call("inner", r#"for_each = toset(["x", "y"])"#))
        .with("outer/inner/main.tf", ONE_RESOURCE)
        .init();
    assert_eq!(
        changes(&module.plan("")),
        [
            r#"create module.outer[0].module.inner["x"].terraform_data.a"#,
            r#"create module.outer[0].module.inner["y"].terraform_data.a"#,
            r#"create module.outer[1].module.inner["x"].terraform_data.a"#,
            r#"create module.outer[1].module.inner["y"].terraform_data.a"#,
        ]
    );
}

#[test]
fn a_resource_expands_anew_in_each_module_instance() {
    let module = Module::new(&call("m", "for_each = { one = 1, three = 3 }\nn = each.value"))
        .with("m/variables.tf", r#"variable "n" {}"#)
        .with("m/main.tf", r#"resource "terraform_data" "a" { count = var.n }"#)
        .init();
    assert_eq!(
        changes(&module.plan("")),
        [
            r#"create module.m["one"].terraform_data.a[0]"#,
            r#"create module.m["three"].terraform_data.a[0]"#,
            r#"create module.m["three"].terraform_data.a[1]"#,
            r#"create module.m["three"].terraform_data.a[2]"#,
        ]
    );
}

#[test]
fn state_keeps_a_record_of_each_resource_with_its_module_provider_and_instances() {
    let module = Module::new(&call("m", ""))
        .with("m/main.tf", r#"resource "null_resource" "a" { count = 2 }"#)
        .init();
    module.apply();
    let mut resources = module.state()["resources"].take();
    assert_eq!(keys(&resources[0]), json!([0, 1]));
    resources[0].as_object_mut().unwrap().remove("instances");
    let record = json!({
        "module": "module.m",
        "mode": "managed",
        "type": "null_resource",
        "name": "a",
        "provider": r#"provider["registry.opentofu.org/hashicorp/null"]"#,
    });
    assert_eq!(resources, json!([record]));
    assert_eq!(changes(&module.plan("")), [""; 0]);
    module.loam("apply tfplan").succeeds();
    assert_eq!(keys(&module.state()["resources"][0]), json!([0, 1]));
}

#[test]
fn apply_takes_instances_from_the_plan_and_keeps_a_record_for_each_module_instance() {
    let module = Module::new(&call("m", "count = 2")).with("m/main.tf", ONE_RESOURCE).init();
    let addresses = ["module.m[0].terraform_data.a", "module.m[1].terraform_data.a"];
    assert_eq!(changes(&module.plan("")), addresses.map(|address| format!("create {address}")));
    module.edit("main.tf", "count = 2", "count = 3");
    module.loam("apply tfplan").succeeds();
    assert_eq!(instances(&module), addresses);
    let state = module.state();
    let records: Vec<_> = items(&state["resources"]).map(|record| &record["module"]).collect();
    assert_eq!(records, ["module.m[0]", "module.m[1]"]);
}

#[test]
fn references_see_a_map_once_count_becomes_for_each() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" {
          count = 2
          input = "value"
        }
        resource "terraform_data" "reader" {
          input = { for key, instance in terraform_data.a : key => instance.output }
        }
        output "seen" { value = terraform_data.reader.output }
        "#,
    );
    module.apply();
    assert_eq!(module.output("seen"), json!({"0": "value", "1": "value"}));
    module.edit("main.tf", "count = 2", r#"for_each = toset(["x", "y"])"#);
    module.apply();
    assert_eq!(module.output("seen"), json!({"x": "value", "y": "value"}));
    assert_eq!(keys(&module.state()["resources"][0]), json!(["x", "y"]));
}

#[test]
fn instances_of_a_removed_block_are_destroyed() {
    let module = Module::new(r#"resource "null_resource" "a" { count = 2 }"#).init();
    module.apply();
    module.write("main.tf", "");
    assert_eq!(
        changes(&module.plan("")),
        ["delete null_resource.a[0]", "delete null_resource.a[1]"]
    );
    module.loam("apply tfplan").succeeds();
    assert_eq!(module.state()["resources"], json!([]));
}

#[test]
fn the_graph_tells_an_expansion_from_its_instances() {
    let module = Module::new(
        r#"
        variable "size" {}
        variable "body" {}
        resource "terraform_data" "a" {
          count = var.size
          input = var.body
        }
        "#,
    );
    let graph = module.loam("graph").succeeds();
    graph
        .prints(r#""terraform_data.a (expand)" -> "var.size""#)
        .prints(r#""terraform_data.a" -> "terraform_data.a (expand)""#)
        .prints(r#""terraform_data.a" -> "var.body""#)
        .omits(r#""terraform_data.a (expand)" -> "var.body""#);
}

/// A call of the module in the directory `name`.
fn call(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"./{name}\"\n{arguments}\n}}\n")
}

fn keys(record: &Value) -> Value {
    items(&record["instances"]).map(|instance| instance["index_key"].clone()).collect()
}
