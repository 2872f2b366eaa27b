//! A module that can use the recording provider (`src/bin/recorder`), and the calls that it gets.

use std::fs::{self, Permissions};
use std::ops::{Deref, Index};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::{Module, eventually, testbed};

const DIR: &str = ".recorder";

pub struct Recorder(Module);

impl Recorder {
    /// An initialised module with this `main.tf`.
    #[track_caller]
    pub fn new(main: &str) -> Self {
        Self::install(Module::new(main), "")
    }

    /// Publishes `hashicorp/recorder` 1.0.0 with these settings, and runs `init`.
    #[track_caller]
    pub fn install(module: Module, settings: &str) -> Self {
        let recorder = Self::beside(module);
        recorder.publish("hashicorp/recorder", "1.0.0", settings);
        recorder.loam("init").succeeds();
        recorder
    }

    /// Gives the module a mirror of its own, still empty, in addition to the test bed's.
    pub fn beside(module: Module) -> Self {
        let dir = module.directory().join(DIR);
        let mirrors = [dir.join("mirror"), testbed::mirror()]
            .map(|path| format!("  filesystem_mirror {{\n    path = {path:?}\n  }}\n"));
        let config = format!("provider_installation {{\n{}}}\n", mirrors.concat());
        let module = module.with(Self::CLI_CONFIG, &config);
        let config = module.directory().join(Self::CLI_CONFIG);
        let module = module.env("TF_CLI_CONFIG_FILE", config).env("RECORDER_DIR", dir);
        Self(module.env("RECORDER", testbed::binary("recorder")))
    }

    /// The CLI configuration, as a path in the module.
    pub const CLI_CONFIG: &str = ".recorder/cli.tfrc";

    /// Adds a package to the mirror. `settings`, such as `RECORDER_PROTOCOL=5`, are part of it and
    /// so of its hash. Gives its directory, as a path in the module.
    pub fn publish(&self, provider: &str, version: &str, settings: &str) -> String {
        self.publish_script(provider, version, &format!("{settings} exec \"$RECORDER\""))
    }

    /// The same for a package whose executable is this shell script.
    pub fn publish_script(&self, provider: &str, version: &str, script: &str) -> String {
        let (_, name) = provider.split_once('/').unwrap();
        let platform = testbed::package("null").file_name().unwrap().display().to_string();
        let dir = format!("{DIR}/mirror/registry.opentofu.org/{provider}/{version}/{platform}");
        let path = format!("{dir}/terraform-provider-{name}");
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.directory().join(path), Permissions::from_mode(0o755)).unwrap();
        dir
    }

    /// Sets a variable for every later command.
    pub fn env(self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        Self(self.0.env(name, value))
    }

    /// The calls so far.
    pub fn calls(&self) -> Calls {
        let log = fs::read_to_string(self.directory().join(DIR).join("calls.jsonl"));
        let log = log.unwrap_or_default();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Calls(whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    /// The calls that are made while `action` runs. Earlier ones are forgotten.
    pub fn record<T>(&self, action: impl FnOnce(&Self) -> T) -> Calls {
        self.write(&format!("{DIR}/calls.jsonl"), "");
        action(self);
        self.calls()
    }

    #[track_caller]
    pub fn wait_for(&self, call: &str, count: usize) {
        eventually(call, || match self.calls() {
            calls if calls.count(call) >= count => Ok(()),
            calls => Err(format!("{:?}", calls.labels())),
        });
    }

    /// Lets the blocked calls about the object of this name go on, and later ones pass.
    pub fn release(&self, name: &str) {
        self.write(&format!("{DIR}/release-{name}"), "");
    }
}

impl Deref for Recorder {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

/// Calls in their order. A label selects them by kind, as `Apply`, or with a name, as `Apply a`.
#[derive(Debug)]
pub struct Calls(pub Vec<Value>);

impl Calls {
    pub fn all(&self, label: &str) -> Vec<&Value> {
        self.0.iter().filter(|call| matches(call, label)).collect()
    }

    pub fn count(&self, label: &str) -> usize {
        self.all(label).len()
    }

    pub fn labels(&self) -> Vec<String> {
        self.0.iter().map(label).collect()
    }

    /// Those that one process got.
    pub fn beside(&self, call: &Value) -> Calls {
        Calls(self.0.iter().filter(|other| other["pid"] == call["pid"]).cloned().collect())
    }

    /// Asserts that each label occurs, and that all its calls precede all those of the next.
    #[track_caller]
    pub fn assert_order(&self, labels: &[&str]) {
        for pair in labels.windows(2) {
            let last = self.0.iter().rposition(|call| matches(call, pair[0]));
            let first = self.0.iter().position(|call| matches(call, pair[1]));
            assert!(last.is_some() && last < first, "expected {pair:?} in {:?}", self.labels());
        }
    }

    /// The ids of the processes that are still running.
    pub fn survivors(&self) -> Vec<&Value> {
        let is_running = |pid: &&Value| {
            let status = fs::read_to_string(Path::new("/proc").join(format!("{pid}/status")));
            status.is_ok_and(|status| !status.contains("zombie"))
        };
        self.all("Start").into_iter().map(|call| &call["pid"]).filter(is_running).collect()
    }
}

/// The last call with this label.
impl Index<&str> for Calls {
    type Output = Value;

    #[track_caller]
    fn index(&self, label: &str) -> &Value {
        self.all(label).pop().unwrap_or_else(|| panic!("no {label} in {:?}", self.labels()))
    }
}

fn matches(call: &Value, wanted: &str) -> bool {
    call["call"] == wanted || label(call) == wanted
}

fn label(call: &Value) -> String {
    let words = [&call["call"], &call["name"]].map(Value::as_str);
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
