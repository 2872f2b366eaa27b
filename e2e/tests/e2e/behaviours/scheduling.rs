//! What runs when during an apply, what is told of it, and how it is interrupted.

use std::time::Duration;

use loam_e2e::{Output, Recorder, holds_for};
use serde_json::Value;

use super::{instances, text};

#[test]
fn an_instance_waits_only_for_the_instance_that_it_names() {
    let module = Recorder::new(
        r#"
        resource "recorder_item" "a" {
          count = 2
          name  = "a${count.index}"
          on    = count.index == 0 ? { create = "block" } : null
        }
        resource "recorder_item" "reader" {
          name  = "reader"
          value = recorder_item.a[1].id
        }
        "#,
    );
    let apply = module.start_loam("apply -auto-approve");
    module.wait_for("Applied reader", 1);
    module.release("a0");
    apply.finish().succeeds();
    module.calls().assert_order(&["Applied a1", "Applied reader", "Applied a0"]);
}

#[test]
fn an_unchanged_instance_is_no_operation() {
    let module = Recorder::new(
        r#"
        resource "recorder_item" "same" { name = "same" }
        resource "recorder_item" "changed" {
          name  = "changed"
          value = "old ${recorder_item.same.id}"
        }
        "#,
    );
    module.apply();
    module.edit("main.tf", "old", "new");
    module.plan("");
    let calls = module.record(|it| it.loam("apply tfplan").succeeds());
    assert_eq!(calls["Apply changed"]["planned"]["value"], "new same");
    assert_eq!([calls.count("Plan same"), calls.count("Apply same")], [0, 0]);
}

#[test]
fn an_instance_is_planned_once_by_its_own_provider_however_often_it_is_referenced() {
    let references = (0..10).map(|n| format!("output \"o{n}\" {{ value = recorder_item.a.id }}\n"));
    let main = r#"
        provider "recorder" { name = "default" }
        provider "recorder" {
          alias = "own"
          name  = "own"
        }
        resource "recorder_item" "a" {
          provider = recorder.own
          name     = "a"
        }
    "#;
    let module = Recorder::new(&format!("{main}{}", references.collect::<String>()));
    let calls = module.record(|it| it.loam("plan").succeeds());
    assert_eq!((calls.count("Plan"), text(&calls["Plan"]["provider"])), (1, "own"));
}

#[test]
fn parallelism_bounds_the_calls_in_flight() {
    let module = Recorder::new(
        r#"
        resource "recorder_item" "a" {
          count = 20
          name  = "a"
          on    = { create = "block" }
        }
        "#,
    );
    let apply = module.start_loam("apply -auto-approve -parallelism=3");
    module.wait_for("Apply", 3);
    holds_for(Duration::from_millis(300), || assert_eq!(module.calls().count("Apply"), 3));
    module.release("a");
    apply.finish().succeeds();
    let calls = module.calls();
    let in_flight = calls.0.iter().scan(0, |count, call| {
        *count += i32::from(call["call"] == "Apply") - i32::from(call["call"] == "Applied");
        Some(*count)
    });
    assert_eq!((in_flight.max(), calls.count("Applied")), (Some(3), 20));
}

#[test]
fn each_change_has_one_start_event_and_one_finish_event_that_tells_of_any_error() {
    let module = Recorder::new(r#"resource "recorder_item" "same" { name = "same" }"#);
    module.apply();
    let more = r#"
        resource "recorder_item" "good" { name = "good" }
        resource "recorder_item" "bad" {
          name = "bad"
          on   = { create = "fail" }
        }
    "#;
    module.write("more.tf", more);
    let stream = module.loam("apply -auto-approve -json").fails().prints("Told to fail at create");
    let messages = stream.stdout.lines().map(|line| serde_json::from_str(line).unwrap());
    let messages: Vec<Value> = messages.collect();
    let events = |name: &str| {
        let address = format!("recorder_item.{name}");
        let own = messages.iter().filter(|it| it["hook"]["resource"]["addr"] == address);
        own.map(|it| text(&it["type"])).filter(|it| it.starts_with("apply_")).collect::<Vec<_>>()
    };
    assert_eq!(events("good"), ["apply_start", "apply_complete"]);
    assert_eq!(events("bad"), ["apply_start", "apply_errored"]);
    assert_eq!(events("same"), [""; 0]);
}

#[test]
fn debug_logs_name_the_phase_of_each_provider_call() {
    let module = Recorder::new(r#"resource "recorder_item" "a" { name = "a" }"#);
    let log = module.env("TF_LOG", "debug").apply().stderr;
    let phases_of = |method: &str| {
        let lines = log.lines().filter(|line| line.contains(method));
        let phase = |line: &str| {
            let last_mention = |phase: &&str| line.rfind(&format!("{phase}:"));
            let phases = ["validate", "plan", "apply"].into_iter();
            phases.filter(|it| last_mention(it).is_some()).max_by_key(last_mention)
        };
        lines.map(|line| phase(line).unwrap_or("none")).collect::<Vec<_>>()
    };
    assert_eq!(phases_of("validate_resource_config"), ["validate", "plan", "apply"], "{log}");
    assert_eq!(phases_of("plan_resource_change"), ["plan", "apply"]);
    assert_eq!(phases_of("apply_resource_change"), ["apply"]);
}

#[test]
fn an_interrupt_stops_running_calls_and_starts_nothing_new() {
    let (module, _) = interrupted("create");
    let calls = module.calls();
    calls.beside(&calls["Apply a"]).assert_order(&["Apply a", "Stop", "Applied a", "Shutdown"]);
    assert_eq!(calls.count("Apply b"), 0);
    // What the stopped call left behind is in state.
    assert_eq!(instances(&module), ["recorder_item.a"]);
    assert!(calls.survivors().is_empty());
}

#[test]
fn an_interrupted_run_ends_in_a_visible_error() {
    for step in ["plan", "create"] {
        let output = interrupted(step).1.fails().omits("Apply complete");
        assert!(output.stderr.to_lowercase().contains("interrupt"), "{output}");
    }
}

/// Interrupts `apply` while `a`, on which `b` depends, is at this step.
fn interrupted(step: &str) -> (Recorder, Output) {
    let module = Recorder::new(&format!(
        r#"
        resource "recorder_item" "a" {{
          name = "a"
          on   = {{ {step} = "block" }}
        }}
        resource "recorder_item" "b" {{
          name       = "b"
          depends_on = [recorder_item.a]
        }}
        "#
    ));
    let mut apply = module.start_loam("apply -auto-approve");
    module.wait_for(if step == "plan" { "Plan a" } else { "Apply a" }, 1);
    apply.process.signal("INT");
    let output = apply.finish();
    (module, output)
}
