//! Refresh, drift and `ignore_changes`. A ConfigMap is the thing that drifts.

use loam_e2e::{Cluster, Module, Namespace};
use serde_json::json;

use super::{change, changes};

#[test]
fn refresh_stores_new_lifecycle_settings_without_changing_the_object() {
    let module = Module::new("resource \"terraform_data\" \"a\" {\nlifecycle {}\n}");
    module.apply();
    let mut expected = module.state()["resources"][0]["instances"][0].take();
    module.edit("main.tf", "lifecycle {}", "lifecycle { create_before_destroy = true }");
    assert_eq!(changes(&module.plan("")), [""; 0]);
    module.apply().prints("0 added, 0 changed, 0 destroyed");
    expected["create_before_destroy"] = json!(true);
    assert_eq!(module.state()["resources"][0]["instances"][0], expected);
}

#[test]
fn ignore_changes_suppresses_an_edit_of_the_configuration() {
    let module = Module::new(
        r#"
        resource "terraform_data" "a" {
          input = "old"
          lifecycle { ignore_changes = [input] }
        }
        "#,
    );
    module.apply();
    module.edit("main.tf", "old", "new");
    module.loam("plan -detailed-exitcode").succeeds();
    module.edit("main.tf", "[input]", "[]");
    module.loam("plan -detailed-exitcode").exits_with(2);
}

#[test]
fn ignore_changes_may_name_unset_and_computed_attributes_and_hides_their_drift() {
    let (module, namespace) = config_map("unset", "lifecycle { ignore_changes = [data, id] }");
    namespace.patch("configmap/a", json!({"data": {"added": "outside"}}));
    assert_eq!(changes(&module.plan("")), [""; 0]);
    module.edit("main.tf", "[data, id]", "[]");
    assert_eq!(changes(&module.plan("")), ["update kubernetes_config_map_v1.a"]);
}

#[test]
fn the_prior_state_of_a_plan_has_the_drift_and_none_of_the_planned_values() {
    let (module, namespace) = config_map("prior", r#"data = { colour = "applied" }"#);
    let stored = module.state();
    namespace.patch("configmap/a", json!({"data": {"colour": "drifted"}}));
    module.edit("main.tf", "applied", "planned");

    let plan = module.plan("");
    let prior = &plan["prior_state"]["values"]["root_module"]["resources"][0];
    assert_eq!(prior["values"]["data"], json!({"colour": "drifted"}));
    let change = change(&plan, "kubernetes_config_map_v1.a");
    assert_eq!(change["before"]["data"], json!({"colour": "drifted"}));
    assert_eq!(change["after"]["data"], json!({"colour": "planned"}));
    assert_eq!(module.state(), stored);
}

/// Applies a module that manages the ConfigMap `a`, in a namespace of its own.
fn config_map(test: &str, arguments: &str) -> (Module, Namespace<'static>) {
    let namespace = Cluster::shared().namespace(&format!("refresh-{test}"));
    let main = format!(
        r#"
        resource "kubernetes_config_map_v1" "a" {{
          metadata {{
            name      = "a"
            namespace = "{}"
          }}
          {arguments}
        }}
        "#,
        namespace.name
    );
    let module = Module::new(&main).env("KUBE_CONFIG_PATH", namespace.cluster.kubeconfig()).init();
    module.apply();
    (module, namespace)
}
