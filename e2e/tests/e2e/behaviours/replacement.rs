//! The two orders of a replacement, and the objects that one of them leaves behind.

use loam_e2e::Module;
use serde_json::json;

use super::{changes, items};

#[test]
fn the_order_of_a_replacement_is_chosen_by_the_plan_and_followed_by_the_apply() {
    let module = replacing_two_files();
    assert_eq!(
        changes(&module.plan("")),
        ["create,delete local_file.create_first", "delete,create local_file.delete_first",]
    );
    module.loam("apply tfplan").succeeds();
    // The old and the new object share a path, so the file shows which operation came last.
    assert_eq!(module.read("delete_first"), "new");
    assert!(!module.directory().join("create_first").exists());
}

#[test]
fn the_diff_tells_the_two_orders_apart() {
    let diff = replacing_two_files().loam("plan").succeeds();
    diff.prints(r#"-/+ resource "local_file" "delete_first""#)
        .prints(r#"+/- resource "local_file" "create_first""#);
}

#[test]
fn create_before_destroy_is_forced_on_dependencies() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" { triggers_replace = "old" }
        resource "terraform_data" "b" {
          triggers_replace = terraform_data.a.id
          lifecycle { create_before_destroy = true }
        }
        "#,
    );
    module.apply();
    module.edit("main.tf", "old", "new");
    let expected = ["create,delete terraform_data.a", "create,delete terraform_data.b"];
    assert_eq!(changes(&module.plan("")), expected);
}

#[test]
fn a_deposed_object_in_state_is_deleted_and_the_current_one_left_alone() {
    let module = Module::new(r#"resource "terraform_data" "a" {}"#);
    module.apply();
    let mut state = module.state();
    let current = state["resources"][0]["instances"][0].clone();
    let mut deposed = current.clone();
    deposed["deposed"] = json!("0a1b2c3d");
    deposed["attributes"]["id"] = json!("old");
    state["resources"][0]["instances"] = json!([current, deposed]);
    module.write("terraform.tfstate", state.to_string());

    let plan = module.plan("");
    assert_eq!(changes(&plan), ["delete terraform_data.a"]);
    let deletion = items(&plan["resource_changes"]).find(|entry| entry["deposed"] == "0a1b2c3d");
    assert_eq!(deletion.unwrap()["change"]["before"]["id"], "old");
    module.loam("apply tfplan").succeeds();
    assert_eq!(module.state()["resources"][0]["instances"], json!([current]));
}

fn replacing_two_files() -> Module {
    let module = Module::new(
        r#"
        resource "local_file" "delete_first" {
          filename = "delete_first"
          content  = "old"
        }
        resource "local_file" "create_first" {
          filename = "create_first"
          content  = "old"
          lifecycle { create_before_destroy = true }
        }
        "#,
    )
    .init();
    module.apply();
    module.edit("main.tf", "old", "new");
    module
}
