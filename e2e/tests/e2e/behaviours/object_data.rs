//! What travels between a provider and state: values, schema versions, private data and identity.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use loam_e2e::{Module, Recorder};
use serde_json::json;

use super::{change, changes, instances, item, objects, text};

#[test]
fn a_newer_provider_upgrades_stored_objects() {
    let module = item("");
    module.apply();
    upgrade_provider(&module);
    let calls = module.record(|it| it.apply());
    assert_eq!((&calls.all("Upgrade")[0]["version"], calls.count("Apply")), (&json!(0), 0));
    let object = &objects(&module)[0];
    assert_eq!(object["schema_version"], 1);
    assert_eq!(object["attributes"]["note"], "upgraded from 0");
}

#[test]
fn an_object_or_identity_from_a_newer_provider_is_refused() {
    for version in ["schema_version", "identity_schema_version"] {
        let module = item("");
        module.apply();
        edit_object(&module, |object| object[version] = json!(7));
        let calls = module.record(|it| it.loam("plan").fails().prints("newer provider version"));
        assert_eq!(calls.count("Read"), 0);
    }
}

#[test]
fn an_attribute_that_the_schema_has_lost_is_dropped() {
    let module = item("ports = [{ number = 80 }]");
    module.apply();
    edit_object(&module, |object| object["attributes"]["ports"][0]["lost"] = json!(true));
    module.loam("plan -detailed-exitcode").succeeds();
}

#[test]
fn private_data_passes_from_state_through_every_call_and_back() {
    let module = item(r#"value = "old""#);
    module.apply();
    let stored = || BASE64_STANDARD.decode(text(&objects(&module)[0]["private"])).unwrap();
    assert_eq!(stored(), b"/plan/apply");
    module.edit("main.tf", "old", "new");
    let calls = module.record(|it| it.plan(""));
    assert_eq!(calls["Read"]["private"], "/plan/apply");
    assert_eq!(calls["Plan"]["private"], "/plan/apply/read");
    module.loam("apply tfplan").succeeds();
    assert_eq!(stored(), b"/plan/apply/read/plan/apply");
}

#[test]
fn identity_is_stored_handed_back_and_upgraded() {
    let module = item(r#"value = "old""#);
    module.apply();
    assert_eq!(objects(&module)[0]["identity"], json!({"key": "a"}));
    module.edit("main.tf", "old", "new");
    upgrade_provider(&module);
    let calls =
        module.record(|it| [it.loam("plan -out=tfplan"), it.loam("apply tfplan").succeeds()]);
    let upgraded = json!({"key": "upgraded a"});
    for call in ["Read", "Plan", "Apply"] {
        assert_eq!(calls[call]["identity"], upgraded, "{call}");
    }
    let object = &objects(&module)[0];
    assert_eq!([&object["identity"], &object["identity_schema_version"]], [&upgraded, &json!(1)]);
}

#[test]
fn nested_attributes_are_filled_computed_and_hidden_one_by_one() {
    let module = item(r#"ports = [{ number = "80" }, { number = 443, password = "hunter2" }]"#);
    let plan = module.plan("");
    assert_eq!(change(&plan, "recorder_item.a")["after_unknown"]["ports"][0]["label"], true);
    module.apply().prints("443").omits("hunter2");
    let port = json!({"number": 80, "label": "chosen", "password": null});
    assert_eq!(objects(&module)[0]["attributes"]["ports"][0], port);
    module.loam("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_dynamic_attribute_keeps_its_type_and_its_digits() {
    let module = item("anything = { n = 0.1, big = 9007199254740993, set = toset([true]) }");
    module.apply();
    let expected = json!({
        "value": {"big": 9_007_199_254_740_993_u64, "n": 0.1, "set": [true]},
        "type": ["object", {"big": "number", "n": "number", "set": ["set", "bool"]}],
    });
    assert_eq!(objects(&module)[0]["attributes"]["anything"], expected);
    module.loam("plan -detailed-exitcode").succeeds();
}

#[test]
fn an_object_that_a_read_does_not_find_is_created_again() {
    let module = item(r#"on = { read = "vanish" }"#);
    module.apply();
    assert_eq!(changes(&module.plan("")), ["create recorder_item.a"]);
}

#[test]
fn an_imported_object_is_read_with_its_private_data() {
    let module = item("");
    module.write("import.tf", "import {\n  to = recorder_item.a\n  id = \"a\"\n}\n");
    let calls = module.record(|it| it.apply());
    calls.assert_order(&["Import a", "Read a"]);
    assert_eq!((text(&calls["Read"]["private"]), calls.count("Apply")), ("/import", 0));
    assert_eq!(instances(&module), ["recorder_item.a"]);
}

#[test]
fn the_provider_turns_an_object_of_another_type_into_its_own() {
    let main = "provider \"recorder\" {}\nresource \"terraform_data\" \"a\" {}\n";
    let module = Recorder::install(Module::new(main), "");
    module.apply();
    let id = objects(&module)[0]["attributes"]["id"].clone();
    let moved = r#"
        resource "recorder_item" "a" { name = "moved" }
        moved {
          from = terraform_data.a
          to   = recorder_item.a
        }
    "#;
    module.write("main.tf", moved);
    let calls = module.record(|it| it.apply());
    assert_eq!((text(&calls["Move"]["from"]), calls.count("Apply")), ("terraform_data", 0));
    assert_eq!(instances(&module), ["recorder_item.a"]);
    assert_eq!(objects(&module)[0]["attributes"]["id"], id);
}

#[test]
fn a_provider_function_gives_its_result_or_blames_an_argument() {
    let module = Recorder::new(
        r#"
        terraform {
          required_providers {
            recorder = { source = "hashicorp/recorder" }
          }
        }
        output "joined" { value = provider::recorder::join("-", "a", 2, true) }
        "#,
    );
    module.apply();
    assert_eq!(module.output("joined"), "a-2-true");
    module.edit("main.tf", "true", r#""""#);
    module.loam("plan").fails().prints("nothing may be empty").prints("Argument 4");
}

fn upgrade_provider(module: &Recorder) {
    module.publish("hashicorp/recorder", "2.0.0", "RECORDER_SCHEMA_VERSION=1");
    module.loam("init -upgrade").succeeds();
}

fn edit_object(module: &Module, edit: impl FnOnce(&mut serde_json::Value)) {
    let mut state = module.state();
    edit(&mut state["resources"][0]["instances"][0]);
    module.write("terraform.tfstate", state.to_string());
}
