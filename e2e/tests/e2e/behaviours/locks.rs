//! The lock file against the requirements, and the providers that are exempt from it.

use loam_e2e::{Process, Recorder, eventually, testbed};
use serde_json::json;

use super::changes;

#[test]
fn a_locked_version_must_satisfy_the_requirements() {
    let module = locked_too_low();
    let calls = module.record(|it| it.loam("plan").fails().prints("init -upgrade"));
    assert_eq!(calls.count("Start"), 0);
    module.publish("hashicorp/recorder", "2.0.0", "");
    module.loam("init -upgrade").succeeds();
    assert_eq!(changes(&module.plan("")), ["create recorder_item.a"]);
}

#[test]
fn a_provider_under_dev_overrides_skips_the_lock_check() {
    let module = locked_too_low();
    let dir = module.directory().join(module.publish("hashicorp/recorder", "0.1.0", ""));
    let overrides =
        format!("installation {{\ndev_overrides {{ \"hashicorp/recorder\" = {dir:?} }}");
    module.edit(Recorder::CLI_CONFIG, "installation {", &overrides);
    module.loam("plan").succeeds().prints("1 to add").prints("Warning:").prints("override");
}

#[test]
fn a_reattached_provider_skips_the_lock_check_and_is_left_running() {
    let module = locked_too_low();
    let mut command = module.command(&testbed::binary("recorder"));
    command.env("PLUGIN_UNIX_SOCKET_DIR", module.directory()).stdout(std::process::Stdio::null());
    let mut running = Process::spawn(&mut command);
    let socket = module.directory().join(format!("recorder{}", running.id()));
    eventually("the socket", || socket.metadata().map_err(|error| error.to_string()));
    let reattach = json!({"registry.opentofu.org/hashicorp/recorder": {
        "Protocol": "grpc",
        "ProtocolVersion": 6,
        "Pid": running.id(),
        "Test": true,
        "Addr": {"Network": "unix", "String": socket},
    }});
    let module = module.env("TF_REATTACH_PROVIDERS", reattach.to_string());
    let calls = module.record(|it| it.loam("plan").succeeds().prints("1 to add"));
    assert_eq!(calls["Plan a"]["pid"], running.id());
    assert_eq!((calls.count("Shutdown"), running.exit_status()), (0, None));
}

/// Version 1 is locked, and version 2 is required.
fn locked_too_low() -> Recorder {
    let module = Recorder::new(
        r#"
        terraform {
          required_providers {
            recorder = { version = ">= 1" }
          }
        }
        resource "recorder_item" "a" { name = "a" }
        "#,
    );
    module.edit("main.tf", ">= 1", ">= 2");
    module
}
