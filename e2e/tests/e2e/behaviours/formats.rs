//! State and plans, as files and as text.

use loam_e2e::Module;
use serde_json::Value;

use super::changes;

#[test]
fn a_reloaded_plan_applies_as_the_original_does_and_its_state_reloads() {
    let main = r#"
        resource "terraform_data" "a" {
          for_each = { "a \"b\"" = 0.1, "ü" = 12345678901234567890123 }
          input    = { number = each.value, set = toset([each.key]), none = tostring(null) }
        }
        resource "terraform_data" "b" { input = [terraform_data.a["ü"].output, sensitive("s")] }
        output "a" { value = terraform_data.a["ü"].output }
    "#;
    let (direct, reloaded) = (Module::new(main), Module::new(main));
    direct.apply();
    reloaded.plan("");
    reloaded.loam("apply tfplan").succeeds();
    assert_eq!(without_random_parts(reloaded.state()), without_random_parts(direct.state()));

    let stored = reloaded.state();
    assert_eq!(changes(&reloaded.plan("")), [""; 0]);
    reloaded.apply();
    assert_eq!(reloaded.state()["resources"], stored["resources"]);
    assert!(reloaded.read("terraform.tfstate").contains("12345678901234567890123"));
}

#[test]
fn a_diff_shows_the_changed_attribute_and_counts_the_others() {
    let module = twenty_attributes();
    module.edit("main.tf", "value-07", "changed");
    let diff = module.loam("plan").succeeds();
    diff.prints(r#"~ key07 = "value-07" -> "changed""#).prints("19 unchanged").omits("key08");
}

#[test]
fn state_is_printed_in_full() {
    let mut shown = twenty_attributes().loam("show").succeeds().omits("unchanged");
    for line in attributes() {
        shown = shown.prints(&line);
    }
}

fn twenty_attributes() -> Module {
    let object = attributes().join("\n");
    let main =
        format!("resource \"terraform_data\" \"a\" {{\ntriggers_replace = {{\n{object}\n}}\n}}");
    let module = Module::new(&main);
    module.apply();
    module
}

fn attributes() -> Vec<String> {
    (0..20).map(|n| format!(r#"key{n:02} = "value-{n:02}""#)).collect()
}

fn without_random_parts(mut state: Value) -> [Value; 2] {
    for resource in state["resources"].as_array_mut().unwrap() {
        for instance in resource["instances"].as_array_mut().unwrap() {
            instance["attributes"]["id"].take();
        }
    }
    [state["resources"].take(), state["outputs"].take()]
}
