//! Controllers that a test starts and stops, each for one namespace.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::LazyLock;

use loam_e2e::registry::Authority;
use loam_e2e::{Cluster, Controller, Process, STATE_NAMESPACE, Scratch, testbed};
use serde_json::Value;

use super::support::Team;

/// With the chart's service account's kubeconfig, and no controller for all namespaces.
static CLUSTER: LazyLock<(Cluster, PathBuf)> = LazyLock::new(|| {
    let cluster = Cluster::start();
    let kubeconfig = cluster.kubeconfig_of(STATE_NAMESPACE, "loam-controller");
    (cluster, kubeconfig)
});

/// The machine on which a namespace's controllers run.
pub struct Host {
    pub team: Team,
    pub disk: Scratch,
}

impl Host {
    pub fn new(namespace: &str) -> Self {
        let host = Self { team: Team(CLUSTER.0.namespace(namespace)), disk: Scratch::create() };
        fs::copy(testbed::prefix().join("cli.tfrc"), host.disk.path().join("cli.tfrc")).unwrap();
        fs::write(host.disk.path().join("ca.pem"), &Authority::shared().pem).unwrap();
        host
    }

    pub fn start(&self) -> Controller {
        self.start_with("--cache-dir=cache")
    }

    pub fn start_with(&self, flags: &str) -> Controller {
        let (cluster, kubeconfig) = &*CLUSTER;
        let log = cluster.directory().join("controller.log");
        let log = fs::File::options().create(true).append(true).open(log).unwrap();
        let mut command = cluster.command(&testbed::loam());
        command
            .env("KUBECONFIG", kubeconfig)
            .env("TF_CLI_CONFIG_FILE", self.disk.path().join("cli.tfrc"))
            .env("SSL_CERT_FILE", self.disk.path().join("ca.pem"))
            .args([
                "controller",
                "--namespace",
                STATE_NAMESPACE,
                "--watch-namespace",
                &self.team.name,
            ])
            .args(flags.split(' '))
            .current_dir(self.disk.path())
            .stdin(Stdio::null())
            .stderr(log);
        Controller { process: Process::spawn(&mut command) }
    }

    pub fn runs(&self) -> PathBuf {
        self.disk.path().join("cache/runs")
    }

    /// The addresses that tofu finds in the state, which must be unlocked.
    #[track_caller]
    pub fn addresses(&self) -> String {
        assert_eq!(self.team.stored(&self.team.lease())["spec"]["holderIdentity"], Value::Null);
        let listed = self.team.tofu_module("").tofu("state list").succeeds();
        listed.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
