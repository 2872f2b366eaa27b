//! Stacks whose modules and providers come from servers.

mod benchmark;
mod calls;
mod flux;
mod git;
mod packages;
mod providers;

use loam_e2e::registry::Authority;
use loam_e2e::sources::{GitServer, PASSWORD, Repository, USER, basic};
use serde_json::{Value, json};

use super::support::*;

impl Team {
    /// Applies `app` with this source and these other fields.
    #[track_caller]
    fn deploy_from(&self, source: Value, mut spec: Value) {
        spec["source"] = source;
        self.apply(stack("app", spec));
    }

    /// Writes the Secret `source`, with the test servers' authority beside these keys.
    #[track_caller]
    fn source_secret(&self, mut data: Value) {
        data["ca.crt"] = Authority::shared().pem.clone().into();
        self.secret("source", data);
    }

    /// The status, once the source has resolved to this revision.
    #[track_caller]
    fn sees(&self, revision: &str) -> Value {
        let has_it = |stack: &Value| stack["status"]["source"]["revision"] == revision;
        self.wait_for("stack/app", revision, has_it)["status"].take()
    }

    /// The status, once the Stack is ready with this output.
    #[track_caller]
    fn gives(&self, value: &str) -> Value {
        let has_it = |stack: &Value| {
            stack["status"]["outputs"]["value"] == value && stack["status"]["phase"] == "Ready"
        };
        self.wait_for("stack/app", value, has_it)["status"].take()
    }

    #[track_caller]
    fn replan(&self, token: &str) {
        self.annotate("stack/app", "loam.dev/replan", token);
    }
}

/// A module whose output `value` is this text.
fn saying(text: &str) -> String {
    holding(&format!("{text:?}"))
}

/// A server that needs the password, which the team's Secret `source` holds.
fn private_git(team: &Team) -> GitServer {
    let server = GitServer::start();
    server.allow(&basic(USER, PASSWORD));
    team.source_secret(
        json!({"username": format!("{USER}\n"), "password": format!("{PASSWORD}\n")}),
    );
    server
}

fn git_source(repository: &Repository, interval: &str) -> Value {
    json!({"git": {"url": repository.url, "interval": interval, "secretRef": {"name": "source"}}})
}

fn at(path: &str, mut source: Value) -> Value {
    source["path"] = path.into();
    source
}
