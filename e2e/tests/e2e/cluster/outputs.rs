//! Where outputs go.

use serde_json::json;

use super::support::*;

#[test]
fn outputs_are_kept_current_and_never_overwrite_anothers_object() {
    let team = Team::new("outputs");
    team.secret("taken", json!({"value": "theirs"}));
    let mut spec = auto();
    spec["outputs"] = json!({"secret": {"name": "taken"}, "configMap": {"name": "facts"}});
    let large = r#"output "large" { value = format("%5000s", "x") }"#;
    team.deploy(&(holding("\"ours\"") + large), spec);

    let status = team.says("OutputsNotPublished", r#"Secret "taken": it exists"#);
    assert_eq!(status["outputs"], json!({"value": "ours"}));
    assert_eq!(team.secret_value("taken", "value"), "theirs");
    team.kubectl("delete secret/taken").succeeds();
    team.reaches("Ready");
    assert_eq!(team.secret_value("taken", "value"), "ours");
    assert_eq!(team.secret_value("taken", "large").len(), 5000);

    team.patch("configmap/facts", json!({"data": {"value": "edited"}}));
    team.wait_for("configmap/facts", "the output", |facts| facts["data"]["value"] == "ours");

    team.patch("stack/app", json!({"spec": {"outputs": {"secret": {"name": "moved"}}}}));
    assert_eq!(team.reaches("Ready")["lastApplied"], status["lastApplied"]);
    assert_eq!(team.secret_value("moved", "value"), "ours");
    team.kubectl("get secret/taken").fails().prints("not found");
}

#[test]
fn a_secret_that_lost_its_mark_is_published_only_to_the_secret() {
    let team = Team::new("unmarked");
    team.secret("login", json!({"password": "correct-horse"}));
    let spec = json!({
        "variablesFrom": [{"secretRef": {"name": "login"}}],
        "outputs": {"secret": {"name": "all"}, "configMap": {"name": "facts"}},
    });
    let main = r#"
        variable "password" {}
        resource "terraform_data" "copy" { input = var.password }
        output "copy" { value = terraform_data.copy.output }
        output "plain" { value = "shown" }"#;
    team.deploy(main, spec);
    assert_eq!(team.converge()["outputs"], json!({"plain": "shown"}));
    assert_eq!(team.secret_value("all", "copy"), "correct-horse");

    team.secret("login", json!({"password": "battery-staple"}));
    assert_eq!(team.reaches("AwaitingApproval")["outputs"], json!({"plain": "shown"}));
    assert_eq!(team.get("configmap/facts")["data"], json!({"plain": "shown"}));
}
