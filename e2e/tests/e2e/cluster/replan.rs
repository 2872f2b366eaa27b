//! `loam.dev/replan` and its options.

use serde_json::{Value, json};

use super::support::*;

fn replan(team: &Team, token: &str, options: Value) {
    let annotations =
        json!({"loam.dev/replan": token, "loam.dev/replan-options": options.to_string()});
    team.patch("stack/app", json!({"metadata": {"annotations": annotations}}));
}

#[test]
fn replace_and_target_hold_for_one_plan() {
    let team = Team::new("replan");
    let module = |input: u8| {
        format!("resource \"terraform_data\" \"a\" {{\n count = 2\n input = {input}\n}}")
    };
    team.deploy(&module(1), json!({}));
    let first = team.plan();
    team.converge();

    replan(&team, "1", json!({}));
    team.has_event("NoChanges");
    assert_eq!(items(&team.get("stackruns")["items"]).len(), 1);

    replan(&team, "2", json!({"taint": true}));
    team.says("InputInvalid", "unknown field `taint`");
    replan(&team, "2", json!({"replace": ["terraform_data.a[1]"]}));
    let replace = team.plan_after(&first);
    assert_eq!(changes(&replace), "replace terraform_data.a[1]");
    assert_eq!(team.run_of(&replace)["cause"], "Replan");

    team.edit(&module(2));
    let full = team.plan_after(&replace);
    assert_eq!(changes(&full), "update terraform_data.a[0], update terraform_data.a[1]");
    replan(&team, "3", json!({"target": ["terraform_data.a[0]"]}));
    let targeted = team.plan_after(&full);
    assert_eq!(changes(&targeted), "update terraform_data.a[0]");
    team.send_approval(&targeted);
    // The Stack is not Ready while the rest of the edit is unapplied.
    assert_eq!(changes(&team.plan_after(&targeted)), "update terraform_data.a[1]");
}

#[test]
fn refresh_only_accepts_an_outside_change() {
    let team = Team::new("refresh");
    let main = r#"
        resource "kubernetes_config_map_v1" "a" {
          metadata {
            name      = "made"
            namespace = "refresh"
          }
          data = { by = "loam" }
        }
        output "by" { value = kubernetes_config_map_v1.a.data.by }
    "#;
    team.deploy(
        main,
        json!({"providers": {"kubernetes": {"config_path": team.cluster.kubeconfig()}}}),
    );
    let first = team.plan();
    team.converge();
    team.patch("configmap/made", json!({"data": {"by": "hand"}}));

    replan(&team, "1", json!({"refreshOnly": true}));
    assert_eq!(changes(&team.plan_after(&first)), "");
    assert_eq!(team.converge()["outputs"]["by"], "hand");
    assert_eq!(team.get("configmap/made")["data"]["by"], "hand");
}
