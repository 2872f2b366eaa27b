//! The state lock, shared with OpenTofu.

use std::time::Duration;

use loam_e2e::{Module, Running, holds_for, testbed};

use super::{SLOW, check_refused, has_file, start_slow_apply, wait_for_file};

fn start_tofu(module: &Module, args: &[&str]) -> Running {
    Running::start(module.command(&testbed::tool("tofu")).args(args), "")
}

#[test]
fn an_apply_keeps_out_other_runs_but_not_readers() {
    let module = Module::new(SLOW);
    let apply = start_slow_apply(&module);
    module.tofu("plan").fails().prints("state lock").prints("OperationTypeApply");
    check_refused(&module, "plan -lock-timeout=100ms", "holds the lock");
    check_refused(&module, "apply -auto-approve -lock=false", "Another apply is running");
    module.loam("plan -lock=false").succeeds().omits("cut short");
    module.loam("output").succeeds().omits("cut short");
    module.write("go", "");
    apply.finish().succeeds().prints("3 added");
    assert!(!has_file(&module, ".terraform.tfstate.lock.info"));
}

#[test]
fn loam_waits_for_opentofu_and_sees_what_it_wrote() {
    let module = Module::new(SLOW);
    let apply = start_tofu(&module, &["apply", "-auto-approve"]);
    wait_for_file(&module, "started");
    check_refused(&module, "plan", "The apply that was started by");
    let mut plan = module.start_loam("plan -lock-timeout=2m -detailed-exitcode");
    holds_for(Duration::from_millis(500), || assert!(plan.process.exit_status().is_none()));
    module.write("go", "");
    apply.finish().succeeds();
    plan.finish().succeeds();
}

/// OpenTofu opens the state file once, before it waits.
#[test]
fn opentofu_waits_for_loam_and_neither_loses_what_the_other_wrote() {
    let module = Module::new(SLOW);
    let apply = start_slow_apply(&module);
    module.write("more.tf", "resource \"terraform_data\" \"theirs\" {}");
    let module = module.env("TF_LOG", "trace").env("TF_LOG_PATH", "log").with("log", "");
    let waiting = start_tofu(&module, &["apply", "-auto-approve", "-no-color", "-lock-timeout=2m"]);
    loam_e2e::eventually("OpenTofu to try the lock", || {
        let log = module.read("log");
        log.contains("locking terraform.tfstate").then_some(()).ok_or(log)
    });
    module.write("go", "");
    apply.finish().succeeds();
    waiting.finish().succeeds().prints("1 added");
    assert_eq!(module.loam("state list").succeeds().stdout.lines().count(), 4);
}

#[test]
fn a_module_that_reads_its_own_state_does_not_release_the_lock() {
    let module = Module::new(SLOW)
        .with("read.tf", "output \"o\" { value = filemd5(\"terraform.tfstate\") }");
    let apply = start_slow_apply(&module);
    module.tofu("plan").fails().prints("state lock");
    module.write("go", "");
    apply.finish().succeeds();
}
