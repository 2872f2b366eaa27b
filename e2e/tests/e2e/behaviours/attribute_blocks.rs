//! Attributes that are written as blocks, as the aws provider's routes and ingress rules are.

use loam_e2e::{Module, Recorder};
use serde_json::json;

use super::{change, objects};

#[test]
fn a_dynamic_block_without_elements_leaves_the_attribute_unset() {
    let module = rules_for("[]");
    assert_eq!(change(&module.plan(""), "recorder_item.a")["after"]["rules"], json!(null));
}

/// OpenTofu plans one element here, and then fails to apply two.
#[test]
fn unknown_blocks_make_the_whole_attribute_unknown() {
    let module = rules_for("terraform_data.sources.output");
    assert_eq!(change(&module.plan(""), "recorder_item.a")["after_unknown"]["rules"], true);

    module.apply();
    let rules = json!([{"from": "x", "to": null}, {"from": "y", "to": null}]);
    assert_eq!(objects(&module)[0]["attributes"]["rules"], rules);
}

#[test]
fn a_json_plan_describes_the_blocks_as_one_expression() {
    let main = r#"
        resource "recorder_item" "a" {
          name = "a"
          rules { from = 1 }
        }
        resource "recorder_item" "b" {
          name = "b"
          rules { to = recorder_item.a.id }
        }
    "#;
    let plan = Recorder::install(Module::new(main), "RECORDER_PROTOCOL=5").plan("");
    let rules =
        |n: usize| &plan["configuration"]["root_module"]["resources"][n]["expressions"]["rules"];
    assert_eq!(*rules(0), json!({"constant_value": [{"from": "1", "to": null}]}));
    assert_eq!(*rules(1), json!({"references": ["recorder_item.a.id", "recorder_item.a"]}));
}

fn rules_for(collection: &str) -> Recorder {
    let main = format!(
        r#"
        resource "terraform_data" "sources" {{ input = ["x", "y"] }}
        resource "recorder_item" "a" {{
          name = "a"
          dynamic "rules" {{
            for_each = {collection}
            content {{ from = rules.value }}
          }}
        }}
        "#
    );
    Recorder::install(Module::new(&main), "RECORDER_PROTOCOL=5")
}
