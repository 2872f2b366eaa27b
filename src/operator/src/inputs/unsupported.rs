//! The fields that the API has and the operator does not act on.

use loam_api::{DeletionPolicy, DriftAction, RunnerKind, StackSpec};

use crate::fault::{Fault, Reason};

pub fn check(spec: &StackSpec) -> Result<(), Fault> {
    let mut sources = spec.variables.iter().filter_map(|variable| variable.value_from.as_ref());
    let resources = spec.runner.resources.as_ref();
    let fields = [
        ("spec.variables[].valueFrom.stackOutput", sources.any(|from| from.stack_output.is_some())),
        ("spec.dependsOn", !spec.depends_on.is_empty()),
        ("spec.drift", spec.drift.as_ref().is_some_and(|drift| drift.action != DriftAction::Off)),
        ("spec.deletionPolicy: Destroy", spec.deletion_policy == DeletionPolicy::Destroy),
        ("spec.state.importFrom", spec.state.import_from.is_some()),
        ("spec.outputs.shareWith", !spec.outputs.share_with.is_empty()),
        ("spec.runner.kind: Pod", spec.runner.kind == Some(RunnerKind::Pod)),
        ("spec.runner.serviceAccountName", spec.runner.service_account_name.is_some()),
        ("spec.runner.planServiceAccountName", spec.runner.plan_service_account_name.is_some()),
        ("spec.runner.resources", resources.is_some_and(|given| *given != Default::default())),
    ];
    let used: Vec<_> = fields.iter().filter(|(_, used)| *used).map(|(name, _)| *name).collect();
    if used.is_empty() {
        return Ok(());
    }
    let message = format!("This version of Loam does not support {}.", used.join(", "));
    Err(Fault::new(Reason::Unsupported, message))
}
