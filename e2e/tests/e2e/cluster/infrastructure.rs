//! The examples that manage something real: each is created, updated, changed from outside, put
//! right and deleted.

use std::fs;

use loam_e2e::{Cluster, Moto, Postgres, testbed};
use serde_json::{Value, json};

use super::support::*;

#[test]
fn aws() {
    let moto = Moto::start();
    let call =
        |service, operation, arguments| moto.call("eu-west-1", service, operation, arguments);
    let settings = || call("ssm", "get_parameters_by_path", json!({"Path": "/shop"}));
    let currency = || settings()["Parameters"][0]["Value"].take();
    let update = r#"update aws_ssm_parameter.setting["currency"]"#;

    let example = Example::create("aws", "aws-access", moto.environment());
    assert_eq!(currency(), "EUR");
    assert_eq!(example.status()["outputs"]["role"], "arn:aws:iam::123456789012:role/shop");
    let policy = json!({"RoleName": "shop", "PolicyName": "read-settings"});
    let policy = call("iam", "get_role_policy", policy).to_string();
    assert_holds(&policy, &[":parameter/shop/currency"]);

    assert_holds(&example.set("settings", json!({"currency": "CHF"})), &[update]);
    assert_eq!(currency(), "CHF");

    let edit = json!({"Name": "/shop/currency", "Value": "GBP", "Overwrite": true});
    call("ssm", "put_parameter", edit);
    assert_holds(&example.replan(), &[update]);
    assert_eq!(currency(), "CHF");

    example.empty();
    assert_eq!(settings()["Parameters"], json!([]));
    assert_eq!(call("iam", "list_roles", json!({}))["Roles"], json!([]));
    example.team.never_shows(text(&moto.environment()["AWS_SECRET_ACCESS_KEY"]));
}

#[test]
fn kubernetes() {
    let cluster = Cluster::shared();
    let data = || cluster.kubectl("get configmap/shop-settings -o json").json()["data"].take();
    let objects = || cluster.kubectl("get configmaps,serviceaccounts -o name").succeeds();

    let example = Example::create("kubernetes", "cluster-access", cluster.provider_environment());
    assert_eq!(data(), json!({"account": "shop", "currency": "EUR"}));
    objects().prints("serviceaccount/shop");

    assert_eq!(example.set("currency", json!("CHF")), "update kubernetes_manifest.settings");
    assert_eq!(data()["currency"], "CHF");

    cluster.kubectl(r#"patch configmap/shop-settings -p {"data":{"currency":"GBP"}}"#).succeeds();
    assert_eq!(example.replan(), "update kubernetes_manifest.settings");
    assert_eq!(data()["currency"], "CHF");

    example.empty();
    objects().omits("shop");
}

#[test]
fn helm() {
    let cluster = Cluster::shared();
    let greeting =
        || cluster.kubectl("get configmap/banner -o json").json()["data"]["greeting"].take();

    let example = Example::create("helm", "cluster-access", cluster.provider_environment());
    assert_eq!(greeting(), "Welcome");

    assert_eq!(example.set("greeting", json!("Hello")), "update helm_release.banner");
    assert_eq!(greeting(), "Hello");
    assert_eq!(example.status()["outputs"]["revision"], 2);

    cluster.helm("uninstall banner").succeeds();
    assert_eq!(example.replan(), "create helm_release.banner");
    assert_eq!(greeting(), "Hello");

    example.empty();
    cluster.helm("list").succeeds().omits("banner");
    cluster.kubectl("get configmaps").succeeds().omits("banner");
}

#[test]
fn postgresql() {
    let server = Postgres::start();
    let limit = || server.query("SELECT rolconnlimit FROM pg_roles WHERE rolname = 'shop'");
    let owner = || server.query("SELECT datdba::regrole FROM pg_database WHERE datname = 'shop'");

    let example = Example::create("postgresql", "postgresql-access", server.environment());
    assert_eq!([limit(), owner()], ["10", "shop"]);
    let password = example.team.secret_value("shop-database", "password");
    assert_eq!(password.len(), 24);

    assert_eq!(example.set("connection_limit", json!(20)), "update postgresql_role.shop");
    assert_eq!(limit(), "20");

    server.query("ALTER ROLE shop CONNECTION LIMIT 99");
    assert_eq!(example.replan(), "update postgresql_role.shop");
    assert_eq!(limit(), "20");

    example.empty();
    assert_eq!([limit(), owner()], ["", ""]);
    example.team.never_shows(&password);
}

/// A Stack of `examples/`. Each step approves the plan that it causes, and gives its changes.
struct Example {
    team: Team,
    name: &'static str,
    object: String,
}

impl Example {
    #[track_caller]
    fn create(name: &'static str, secret: &str, access: Value) -> Self {
        let team = Team::new(&format!("example-{name}"));
        team.secret(secret, access);
        let path = testbed::repository().join(format!("examples/{name}.yaml"));
        team.apply(fs::read_to_string(path).unwrap());
        team.approve(name);
        Self { team, name, object: format!("stack/{name}") }
    }

    #[track_caller]
    fn set(&self, variable: &str, value: Value) -> String {
        self.step(json!({"spec": {"variables": [{"name": variable, "value": value}]}}))
    }

    #[track_caller]
    fn replan(&self) -> String {
        self.step(json!({"metadata": {"annotations": {"loam.dev/replan": "1"}}}))
    }

    #[track_caller]
    fn empty(&self) {
        self.step(json!({"spec": {"source": {"inline": {"main.tf": ""}}, "variables": null}}));
        let status = self.status();
        assert_eq!(status["state"]["resources"], 0, "{status}");
    }

    #[track_caller]
    fn step(&self, patch: Value) -> String {
        self.team.patch(&self.object, patch);
        let waiting = self.team.wait_for_phase(self.name, "AwaitingApproval");
        self.team.approve(self.name);
        changes(&waiting["status"]["plan"])
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.team.get(&self.object)["status"].take()
    }
}
