//! How values move between variables, locals, resources and modules.

use loam_e2e::Module;
use serde_json::json;

use super::{change, changes, instances, items};

#[test]
fn values_flow_from_variables_through_locals_to_outputs_in_any_order() {
    let blocks = [
        r#"variable "a" {}"#,
        r#"locals { b = "${var.a}-b" }"#,
        r#"output "c" { value = local.b }"#,
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let module = Module::new(&order.map(|index| blocks[index]).join("\n"));
        assert_eq!(module.plan("-var=a=x")["output_changes"]["c"]["after"], "x-b", "{order:?}");
    }
}

#[test]
fn a_reference_inside_a_for_expression_orders_two_resources() {
    let module = Module::new(
        r#"
        resource "terraform_data" "after" {
          input = [for name in ["x"] : "${name}-${terraform_data.before.input}"]
          provisioner "local-exec" { command = "echo after >> order" }
        }
        resource "terraform_data" "before" {
          input = "known"
          provisioner "local-exec" { command = "sleep 0.3; echo before >> order" }
        }
        "#,
    );
    module.apply();
    assert_eq!(module.read("order"), "before\nafter\n");
}

#[test]
fn a_structured_address_parses_and_prints_unchanged() {
    let module = Module::new(
        r#"
        module "a" {
          source   = "./child"
          for_each = toset(["x", "y"])
        }
        "#,
    )
    .with("child/main.tf", r#"resource "terraform_data" "n" { count = 2 }"#)
    .init();
    module.apply();
    let address = r#"module.a["x"].terraform_data.n[0]"#;
    let plan = module.plan(format!("-replace={address}"));
    assert_eq!(changes(&plan), [format!("delete,create {address}")]);
    module.loam("show tfplan").succeeds().prints(&format!("# {address} "));
}

#[test]
fn literals_convert_with_tolist_and_tomap() {
    let module = Module::new(
        r#"
        output "list" { value = tolist(["a"]) }
        output "map" { value = tomap({ a = 1 }) }
        "#,
    );
    module.apply();
    let outputs = module.loam("output -json").json();
    assert_eq!(outputs["list"]["type"], json!(["list", "string"]));
    assert_eq!(outputs["map"]["type"], json!(["map", "number"]));
}

#[test]
fn type_expressions_are_distinct_from_value_expressions() {
    let module = Module::new(
        r#"
        variable "names" {
          type    = list(string)
          default = [1]
        }
        output "names" { value = var.names }
        "#,
    );
    assert_eq!(module.plan("")["output_changes"]["names"]["after"], json!(["1"]));
    module.edit("main.tf", "value = var.names", "value = list(string)");
    module.loam("validate").fails().prints("value = list(string)");
}

#[test]
fn each_module_instance_sees_its_own_variables() {
    let module = Module::new(
        r#"
        module "m" {
          source = "./child"
          count  = 20
          number = count.index
        }
        output "results" { value = module.m[*].result }
        "#,
    )
    .with(
        "child/main.tf",
        r#"
        variable "number" {}
        locals { twice = var.number * 2 }
        resource "terraform_data" "a" { input = local.twice }
        output "result" { value = terraform_data.a.output + var.number }
        "#,
    )
    .init();
    module.apply();
    assert_eq!(module.output("results"), json!((0..20).map(|n| n * 3).collect::<Vec<_>>()));
}

#[test]
fn a_child_variable_from_a_resource_is_unknown_at_plan_and_known_at_apply() {
    let module = Module::new(
        r#"
        resource "terraform_data" "source" {}
        module "m" {
          source = "./child"
          given  = terraform_data.source.id
        }
        output "sent" { value = terraform_data.source.id }
        output "received" { value = module.m.received }
        "#,
    )
    .with(
        "child/main.tf",
        r#"
        variable "given" { type = string }
        resource "terraform_data" "a" { input = var.given }
        output "received" { value = terraform_data.a.output }
        "#,
    )
    .init();
    let plan = module.plan("");
    assert_eq!(change(&plan, "module.m.terraform_data.a")["after_unknown"]["input"], true);
    module.loam("apply tfplan").succeeds();
    assert!(module.output("sent").is_string());
    assert_eq!(module.output("received"), module.output("sent"));
}

#[test]
fn five_hundred_parallel_creates_leave_five_hundred_instances() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" {
          count = 500
          input = count.index
        }
        "#,
    );
    module.loam("apply -auto-approve -parallelism=500").succeeds();
    assert_eq!(instances(&module).len(), 500);
    for instance in items(&module.state()["resources"][0]["instances"]) {
        assert_eq!(instance["attributes"]["output"]["value"], instance["index_key"]);
    }
}
