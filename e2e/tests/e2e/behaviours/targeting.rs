//! `-target`.

use loam_e2e::Module;

use super::{changes, instances};

#[test]
fn a_target_selects_one_instance_of_a_resource() {
    let module = Module::new(r#"resource "terraform_data" "a" { count = 3 }"#);
    assert_eq!(
        changes(&module.plan("-target=terraform_data.a[1]")),
        ["create terraform_data.a[1]"]
    );
}

#[test]
fn a_target_selects_one_instance_of_a_module() {
    let module = Module::new(
        r#"
        module "m" {
          source   = "./child"
          for_each = toset(["x", "y"])
        }
        "#,
    )
    .with("child/main.tf", r#"resource "terraform_data" "a" {}"#)
    .init();
    let plan = module.plan(r#"-target=module.m["x"].terraform_data.a"#);
    assert_eq!(changes(&plan), [r#"create module.m["x"].terraform_data.a"#]);
}

#[test]
fn a_targeted_apply_touches_the_target_its_dependencies_and_its_outputs() {
    let module = Module::new(
        r#"
        resource "terraform_data" "dependency" { input = "first" }
        resource "terraform_data" "target" {
          count = 1
          input = terraform_data.dependency.output
        }
        resource "terraform_data" "dependent" { input = terraform_data.target[0].output }
        resource "terraform_data" "unrelated" {}
        output "target" { value = terraform_data.target[0].output }
        "#,
    );
    module.loam("apply -auto-approve -target=terraform_data.target").succeeds();
    assert_eq!(instances(&module), ["terraform_data.dependency", "terraform_data.target[0]"]);
    assert_eq!(module.output("target"), "first");

    module.apply();
    module.edit("main.tf", "first", "second");
    module.loam("apply -auto-approve -target=terraform_data.target").succeeds();
    assert_eq!(module.output("target"), "second");
    assert_eq!(changes(&module.plan("")), ["update terraform_data.dependent"]);
}
