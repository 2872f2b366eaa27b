//! `loam init` against provider registries and network mirrors.

mod caching;
mod installing;
mod mirrors;
mod network;
mod signatures;

use std::path::PathBuf;

use loam_e2e::registry::{Authority, Registry, Release, zip};
use loam_e2e::{Module, Output};

const LOCK: &str = ".terraform.lock.hcl";
const EXECUTABLE: &str = "terraform-provider-thing";
const ALWAYS: usize = usize::MAX;

/// A registry with `acme/thing` 1.0.0.
fn registry() -> (Registry, Release) {
    let registry = Registry::start();
    let release = publish(&registry, "1.0.0");
    (registry, release)
}

fn publish(registry: &Registry, version: &str) -> Release {
    registry.publish_provider("acme/thing", version, package(version))
}

/// `init` runs no provider, so text serves as one.
fn package(content: &str) -> Vec<u8> {
    zip(&[(EXECUTABLE, content), ("LICENSE", "Free")])
}

/// A module with a home and a cache of its own, which needs `acme/thing`.
fn module(host: &str, version: &str) -> Module {
    let provider = format!(r#"thing = {{ source = "{host}/acme/thing", version = "{version}" }}"#);
    let module = Module::new(&format!("terraform {{\nrequired_providers {{\n{provider}\n}}\n}}\n"));
    let settings = module.directory().join("cli.tfrc");
    module
        .with("cli.tfrc", "provider_installation {\n  direct {}\n}\n")
        .env("TF_CLI_CONFIG_FILE", settings)
        .env("SSL_CERT_FILE", &Authority::shared().file)
}

fn user_of(registry: &Registry) -> Module {
    module(&registry.host(), ">= 1.0.0")
}

fn token_variable(registry: &Registry) -> String {
    format!("TF_TOKEN_{}", registry.host().replace('.', "_"))
}

/// The real path of the one provider that is locked.
fn executable(module: &Module) -> PathBuf {
    let lock = locks(module);
    let quoted: Vec<_> = lock.split('"').skip(1).step_by(2).collect();
    let release = module.directory().join(".terraform/providers").join(quoted[0]).join(quoted[1]);
    let package = release.read_dir().unwrap().next().unwrap().unwrap().path();
    package.join(EXECUTABLE).canonicalize().unwrap()
}

fn installed(module: &Module) -> String {
    std::fs::read_to_string(executable(module)).unwrap()
}

/// The lock file without its opening comment.
fn locks(module: &Module) -> String {
    let text = module.read(LOCK);
    text[text.find("provider \"").unwrap()..].into()
}

fn downloads(registry: &Registry) -> usize {
    registry.requests(".zip").len()
}

/// `init` fails for this cause and installs nothing.
#[track_caller]
fn check_refused(module: &Module, cause: &str) -> Output {
    let output = module.loam("init").fails().prints(cause);
    assert!(!module.directory().join(".terraform/providers").exists());
    output
}
