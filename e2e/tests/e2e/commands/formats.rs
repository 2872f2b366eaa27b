//! The JSON formats and the state file, compared with OpenTofu's on the same directory.

use loam_e2e::{Module, Output};
use loam_model::state::State;
use serde_json::{Value, json};

const MAIN: &str = r#"
    terraform {
      required_providers {
        random = { source = "hashicorp/random", version = "~> 3.0" }
      }
    }
    provider "random" { alias = "other" }
    variable "size" {
      type        = number
      default     = 11
      description = "How many"
      validation {
        condition     = var.size > 0
        error_message = "Too few."
      }
    }
    variable "text" { default = "<one>" }
    resource "random_password" "p" {
      provider = random.other
      length   = 8
    }
    resource "local_file" "f" {
      filename = "f.txt"
      content  = "x"
    }
    data "cloudinit_config" "c" {
      gzip          = false
      base64_encode = false
      part { content = var.text }
    }
    resource "terraform_data" "old" {
      input = { text = var.text, secret = sensitive(0.1), set = toset([10, 9]) }
      lifecycle {
        postcondition {
          condition     = self.id != ""
          error_message = "No id."
        }
      }
    }
    module "m" {
      source     = "./m"
      count      = var.size
      text       = terraform_data.old.output.text
      depends_on = [random_password.p]
    }
    check "c" {
      assert {
        condition     = var.size > 99
        error_message = "Small."
      }
    }
    output "texts" {
      description = "All of them"
      value       = module.m[*].text
    }
    output "size" { value = var.size }
    output "password" {
      value     = random_password.p.result
      sensitive = true
    }
"#;

const CHILD: &str = r#"
    variable "text" {}
    resource "terraform_data" "a" {
      for_each         = toset(["é \"k\""])
      triggers_replace = [var.text, each.key]
      lifecycle { create_before_destroy = true }
    }
    output "text" {
      value = var.text
      precondition {
        condition     = var.text != ""
        error_message = "Empty."
      }
    }
"#;

const CHANGES: &str = "-var size=2 -var text=two";

fn initialised() -> Module {
    let module = Module::new(MAIN).with("m/main.tf", CHILD);
    module.tofu("init").succeeds();
    module.init()
}

/// Applied by OpenTofu, then with drift and a move waiting.
fn changed() -> Module {
    let module = initialised();
    module.tofu("apply -auto-approve").succeeds();
    module.write("f.txt", "drift");
    module.edit("main.tf", "\"old\"", "\"new\"");
    module.edit("main.tf", ".old.", ".new.");
    module.with("moved.tf", "moved {\n from = terraform_data.old\n to = terraform_data.new\n}")
}

#[track_caller]
fn check_same(ours: &Value, theirs: &Value) {
    let mut found = vec![];
    differences("", ours, theirs, &mut found);
    assert!(found.is_empty(), "ours, then OpenTofu's:\n{}", found.join("\n"));
}

fn differences(path: &str, ours: &Value, theirs: &Value, found: &mut Vec<String>) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                let [a, b] = [a, b].map(|it| it.get(key).cloned().unwrap_or(json!("<absent>")));
                differences(&format!("{path}.{key}"), &a, &b, found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (a, b)) in a.iter().zip(b).enumerate() {
                differences(&format!("{path}[{index}]"), a, b, found);
            }
        }
        _ if ours == theirs => {}
        _ => found.push(format!("{path}: {ours} / {theirs}")),
    }
}

#[track_caller]
fn check_plan(module: &Module, flags: &str) {
    module.tofu(format!("plan -out=theirs {flags}")).succeeds();
    let mut plans = [module.plan(flags), module.tofu("show -json theirs").json()];
    for plan in &mut plans {
        let fields = plan.as_object_mut().unwrap();
        assert!(fields.remove("timestamp").is_some());
        // OpenTofu lists an instance's attributes in no fixed order.
        if let Some(Value::Array(attributes)) = fields.get_mut("relevant_attributes") {
            attributes.sort_by_key(Value::to_string);
        }
    }
    check_same(&plans[0], &plans[1]);
}

#[test]
fn a_first_plan_is_shown_as_opentofu_shows_it() {
    check_plan(&initialised(), "");
}

#[test]
fn plans_of_every_mode_are_shown_as_opentofu_shows_them() {
    let module = changed();
    check_plan(&module, CHANGES);
    check_plan(&module, "-refresh-only");
    module.tofu("apply -auto-approve").succeeds();
    module.write("f.txt", "drift");
    check_plan(&module, "-destroy");
}

#[test]
fn relevant_attributes_are_traced_through_modules_blocks_and_keys() {
    let main = r#"
        resource "terraform_data" "source" {
          count = 7
          input = { list = ["x"] }
        }
        resource "terraform_data" "between" {
          input            = terraform_data.source[0].input["list"][0]
          triggers_replace = terraform_data.source[1].id
        }
        locals { through = terraform_data.between.input }
        module "m" {
          source   = "./m"
          for_each = toset(["k"])
          text     = terraform_data.source[2].input.list[0]
        }
        variable "text" { default = "old" }
        data "cloudinit_config" "c" {
          dynamic "part" {
            for_each = terraform_data.source[3].input.list
            content { content = "${part.value} ${terraform_data.source[4].id}" }
          }
        }
        resource "terraform_data" "keyed" {
          for_each = terraform_data.source[5].input
          input    = [var.text, each.key, local.through, data.cloudinit_config.c]
        }
        output "unchanged" { value = terraform_data.source[6].id }
        data "cloudinit_config" "unused" {
          part { content = terraform_data.between.id }
        }
    "#;
    let output = r#"output "ids" { value = terraform_data.a[*] }"#;
    let module = Module::new(main).with("m/main.tf", CHILD).with("m/ids.tf", output);
    module.tofu("init").succeeds();
    let module = module.init();
    module.apply();
    for flags in ["", "-var text=new", "-destroy"] {
        check_plan(&module, flags);
    }
}

#[test]
fn state_and_schemas_are_shown_as_opentofu_shows_them() {
    let module = initialised();
    let check = |args| check_same(&module.loam(args).json(), &module.tofu(args).json());
    check("show -json");
    module.apply();
    check("show -json");

    // The built-in provider describes itself in Loam's words.
    let [ours, theirs] = [Module::loam, Module::tofu].map(|run| {
        let mut schemas = run(&module, "providers schema -json").json();
        let builtin = &mut schemas["provider_schemas"]["terraform.io/builtin/terraform"];
        *builtin = builtin["resource_schemas"].take();
        schemas
    });
    check_same(&ours, &theirs);
}

#[test]
fn a_state_that_opentofu_wrote_is_written_back_byte_for_byte() {
    let module = changed();
    module.edit(
        "m/main.tf",
        "lifecycle {",
        "provisioner \"local-exec\" { command = \"false\" }\nlifecycle {",
    );
    let whole = module.read("terraform.tfstate");
    module.tofu(format!("apply -auto-approve {CHANGES}")).fails();
    let broken = module.read("terraform.tfstate");
    assert!(broken.contains("\"deposed\"") && broken.contains("\"tainted\""));
    for text in [whole, broken] {
        let written = State::from_json(text.as_bytes()).unwrap().to_json();
        // OpenTofu lists check results in no fixed order.
        let [ours, theirs] = [str::from_utf8(&written).unwrap(), &text].map(|text| {
            let (ordered, checks) = text.split_once("\"check_results\"").unwrap();
            let mut words: Vec<_> = checks.split(['{', '}', ',']).collect();
            words.retain(|word| !word.is_empty());
            words.sort();
            (ordered, words)
        });
        assert_eq!(ours, theirs);
    }
}

/// The messages of these types, without their wording, times and ids, in a fixed order.
fn messages(output: Output, types: &[&str]) -> Value {
    let output = output.succeeds();
    assert_eq!(output.stderr, "");
    let lines = output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    let mut messages: Vec<_> =
        lines.filter(|it| types.iter().any(|ty| it["type"] == *ty)).collect();
    for message in &mut messages {
        assert!(message["@message"].take().is_string() && message["@timestamp"].take().is_string());
        for varying in ["/hook/id_value", "/hook/elapsed_seconds"] {
            message.pointer_mut(varying).map(Value::take);
        }
    }
    assert!(types.iter().all(|ty| messages.iter().any(|it| it["type"] == *ty)), "{output}");
    messages.sort_by_key(Value::to_string);
    messages.into()
}

#[test]
fn a_run_streams_the_messages_that_opentofu_does() {
    let (ours, theirs) = (changed(), changed());
    let check = |args: String, types| {
        check_same(&messages(ours.loam(&*args), types), &messages(theirs.tofu(args), types));
    };
    let planning =
        ["version", "refresh_start", "refresh_complete", "resource_drift", "planned_change"];
    check(format!("plan -json {CHANGES}"), &planning);
    let applying = ["apply_start", "apply_complete", "change_summary", "outputs"];
    check(format!("apply -json -auto-approve {CHANGES}"), &applying);
}

#[test]
fn validate_gives_the_verdict_and_range_that_opentofu_does() {
    let module = Module::new("output \"é\" {\n  value = \"é${1 + [2]}\"\n}\n");
    let [ours, theirs] = [module.loam("validate -json"), module.tofu("validate -json")]
        .map(|output| serde_json::from_str::<Value>(&output.fails().stdout).unwrap());
    for part in [
        "/valid",
        "/error_count",
        "/diagnostics/0/severity",
        "/diagnostics/0/range",
        "/diagnostics/0/snippet/code",
    ] {
        check_same(ours.pointer(part).expect(part), theirs.pointer(part).expect(part));
    }
    module.write("main.tf", "");
    check_same(&module.loam("validate -json").json(), &module.tofu("validate -json").json());
}
