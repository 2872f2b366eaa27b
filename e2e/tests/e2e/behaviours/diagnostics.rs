//! What is refused, and what the refusal says.

use loam_e2e::{Module, Output};

#[test]
fn an_unknown_provisioner_argument_fails_validation() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" {
          provisioner "local-exec" {
            command = "true"
            colour  = "red"
          }
        }
        "#,
    );
    module.loam("validate").fails().prints(r#""colour""#);
    module.edit("main.tf", r#"colour  = "red""#, "");
    module.loam("validate").succeeds();
}

#[test]
fn an_unknown_count_is_named_as_known_only_after_apply() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" {}
        resource "terraform_data" "b" { count = length(terraform_data.a.id) }
        "#,
    );
    module.loam("validate").succeeds();
    let refusal = module.loam("plan").fails().prints("apply");
    assert!(headline(&refusal).contains("count"), "{refusal}");
}

#[test]
fn an_unknown_experiment_is_an_error() {
    let module = Module::new("terraform { experiments = [teleport] }");
    let refusal = module.loam("validate").fails().prints("teleport");
    assert!(headline(&refusal).contains("xperiment"), "{refusal}");
}

#[test]
fn list_and_map_are_removed_and_point_to_their_successors() {
    for (call, successor) in [(r#"list("a")"#, "tolist"), (r#"map("a", 1)"#, "tomap")] {
        let module = Module::new(&format!(r#"output "a" {{ value = {call} }}"#));
        module.loam("plan").fails().prints(successor);
    }
}

#[test]
fn a_diagnostic_shows_the_place_and_the_values_behind_a_failure() {
    let module = Module::new("variable \"a\" {}\noutput \"b\" { value = var.a + 1 }\n");
    let refusal = module.loam("plan -var=a=x").fails().prints("main.tf");
    refusal.prints("value = var.a + 1").prints(r#"var.a is "x""#);

    let events = module.loam("plan -json -var=a=x").fails().stdout;
    let mut events = events.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    let event = events.find(|event| event["type"] == "diagnostic").unwrap();
    let range = &event["diagnostic"]["range"];
    assert_eq!(range["start"]["line"], 2);
    assert_eq!([&range["start"]["column"], &range["end"]["column"]], [22, 27]);
}

#[test]
fn every_for_each_error_shows_its_inputs_but_no_sensitive_value() {
    for (input, description) in [
        ("null", "is null"),
        (r#"tolist(["a", "b"])"#, "list of string with 2 elements"),
        ("toset(split(\"-\", terraform_data.a.id))", "known only after apply"),
        ("sensitive({ hunter2 = 1 })", "a sensitive value"),
    ] {
        let module = Module::new(&format!(
            r#"
            locals {{ input = {input} }}
            resource "terraform_data" "a" {{}}
            resource "terraform_data" "b" {{ for_each = local.input }}
            "#
        ));
        let refusal = module.loam("plan").fails().prints("for_each = local.input");
        let describes_input =
            |line: &str| line.contains("local.input ") && line.contains(description);
        assert!(refusal.stderr.lines().any(describes_input), "{description}: {refusal}");
        refusal.omits("hunter2");
    }
}

/// The line that opens the first error, apart from the source that it quotes.
#[track_caller]
fn headline(output: &Output) -> &str {
    output.stderr.lines().find(|line| line.starts_with("Error: ")).expect("an error")
}
