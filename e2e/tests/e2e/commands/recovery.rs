//! Applies that are interrupted or killed.

use std::process::Command;

use loam_e2e::{Module, Recorder, Running, eventually, run};

use super::{SLOW, check_refused, has_file, start_slow_apply};

const JOURNAL: &str = "terraform.tfstate.journal";

/// An apply that has created `first`, and is waiting for the provider to create `slow`.
fn blocked_apply() -> (Recorder, Running) {
    let module = Recorder::new(
        r#"
        resource "recorder_item" "first" { name = "first" }
        resource "recorder_item" "slow" {
          name       = "slow"
          on         = { create = "block" }
          depends_on = [recorder_item.first]
        }
        resource "terraform_data" "last" { input = recorder_item.slow.id }
        "#,
    );
    let apply = module.start_loam("apply -auto-approve");
    module.wait_for("Apply slow", 1);
    (module, apply)
}

fn killed_apply() -> Recorder {
    let (module, mut apply) = blocked_apply();
    apply.process.signal("KILL");
    assert_eq!(apply.finish().code, None);
    assert!(has_file(&module, JOURNAL));
    module.release("slow");
    module
}

#[test]
fn the_next_command_recovers_a_killed_apply_and_names_what_is_in_doubt() {
    for args in ["plan", "state list", "init"] {
        let module = killed_apply();
        let next = module.loam(args).succeeds().prints("cut short");
        next.prints("created: recorder_item.slow");
        assert!(!has_file(&module, JOURNAL));
        module.tofu("state list").succeeds().prints("recorder_item.first").omits("last");
        module.apply().omits("cut short").omits("first: Creating");
    }
}

#[test]
fn an_object_whose_provisioner_was_killed_is_recovered_as_tainted() {
    let module = Module::new(SLOW);
    let mut apply = start_slow_apply(&module);
    apply.process.signal("KILL");
    assert_eq!(apply.finish().code, None);
    module.write("go", "");
    module.loam("plan").succeeds().prints("terraform_data.slow is tainted");
}

#[test]
fn a_line_that_was_half_written_does_not_count() {
    let module = killed_apply();
    module
        .write(JOURNAL, module.read(JOURNAL) + r#"[{"finished":{"address":"recorder_item.slow"}}"#);
    module.loam("state list").succeeds().prints("created: recorder_item.slow");
}

#[test]
fn a_damaged_journal_is_refused_and_kept() {
    let module = killed_apply();
    module.write(JOURNAL, module.read(JOURNAL).replacen('\n', "\n?\n", 1));
    check_refused(&module, "apply -auto-approve", "Line 2 is damaged");
    module.edit(JOURNAL, "?\n", "");
    module.loam("state list").succeeds().prints("recorder_item.first");
}

#[test]
fn a_journal_that_was_saved_already_changes_nothing() {
    let module = killed_apply();
    let journal = module.read(JOURNAL);
    module.loam("state list").succeeds();
    let state = module.read("terraform.tfstate");
    module.write(JOURNAL, journal);
    module.loam("state list").succeeds();
    assert!(module.read("terraform.tfstate") == state && !has_file(&module, JOURNAL));
}

#[test]
fn a_journal_is_not_folded_into_a_state_that_opentofu_wrote_since() {
    let module = killed_apply();
    module.edit("main.tf", "\"first\" }", "\"other\" }");
    module.tofu("apply -auto-approve").succeeds();
    let state = module.read("terraform.tfstate");
    check_refused(&module, "plan", "recorder_item.first");
    assert!(module.read("terraform.tfstate") == state && has_file(&module, JOURNAL));
}

#[test]
fn a_signal_stops_the_apply_and_state_is_saved() {
    for signal in ["INT", "TERM"] {
        let module = Module::new(SLOW);
        let mut apply = start_slow_apply(&module);
        apply.process.signal(signal);
        apply.finish().fails().prints("Error: ").omits("complete!");
        assert!(!has_file(&module, JOURNAL));
        module.tofu("state list").succeeds().prints("terraform_data.first").omits("last");
    }
}

#[test]
fn a_second_signal_saves_what_is_known_without_waiting_for_a_frozen_provider() {
    let (module, mut apply) = blocked_apply();
    let provider = module.calls()["Apply slow"]["pid"].to_string();
    run(Command::new("sh").args(["-c", "kill -STOP $0", &provider]), "").succeeds();
    apply.process.signal("INT");
    apply.process.signal("TERM");
    apply.finish().fails().prints("Interrupted twice").prints("created: recorder_item.slow");
    assert!(!has_file(&module, JOURNAL));
    assert_eq!(module.state()["resources"][0]["name"], "first");
    eventually("the provider to end", || {
        module.calls().survivors().is_empty().then_some(()).ok_or("it runs".into())
    });
}
