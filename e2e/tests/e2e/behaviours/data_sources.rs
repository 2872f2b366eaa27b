//! When a data source is read: while planning, or only once its dependencies are applied.

use loam_e2e::{Module, Recorder};

use super::changes;

const ITEM: &str = r#"resource "recorder_item" "a" { name = "a" }"#;

#[test]
fn a_data_source_that_depends_on_a_pending_change_is_read_at_apply() {
    let module = Recorder::install(lookup_after("recorder_item.a").with("item.tf", ITEM), "");
    check_deferred(&module, "recorder_item.a");
}

#[test]
fn a_change_in_a_nested_module_defers_a_data_source_that_depends_on_the_outer_one() {
    let module = lookup_after("module.outer")
        .with("call.tf", r#"module "outer" { source = "./outer" }"#)
        .with("outer/main.tf", r#"module "inner" { source = "./inner" }"#)
        .with("outer/inner/main.tf", ITEM);
    check_deferred(&Recorder::install(module, ""), "module.outer.module.inner.recorder_item.a");
}

#[test]
fn with_no_pending_change_a_data_source_is_read_at_plan() {
    let module = Recorder::install(lookup_after("recorder_item.a").with("item.tf", ITEM), "");
    module.apply();
    let calls = module.record(|it| {
        let plan = it.plan("");
        assert_eq!(changes(&plan), [""; 0]);
        assert_eq!(plan["planned_values"]["outputs"]["result"]["value"], "found");
    });
    assert_eq!(calls.count("ReadData"), 1);
}

#[track_caller]
fn check_deferred(module: &Recorder, item: &str) {
    let expected = ["read data.recorder_lookup.late".into(), format!("create {item}")];
    let planning = module.record(|it| assert_eq!(changes(&it.plan("")), expected));
    assert_eq!(planning.count("ReadData"), 0);
    let applying = module.record(|it| it.loam("apply tfplan").succeeds());
    applying.assert_order(&["Applied a", "ReadData late"]);
    assert_eq!(module.output("result"), "found");
}

fn lookup_after(dependency: &str) -> Module {
    Module::new(&format!(
        r#"
        data "recorder_lookup" "late" {{
          name       = "late"
          value      = "found"
          depends_on = [{dependency}]
        }}
        output "result" {{ value = data.recorder_lookup.late.result }}
        "#
    ))
}
