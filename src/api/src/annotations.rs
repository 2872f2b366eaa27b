//! The annotations of a Stack.

use serde::{Deserialize, Serialize};

/// The id of the plan to apply, once.
pub const APPROVE: &str = "loam.dev/approve";
/// Who set [`APPROVE`].
pub const APPROVED_BY: &str = "loam.dev/approved-by";
/// Any new value asks for a plan.
pub const REPLAN: &str = "loam.dev/replan";
/// [`ReplanOptions`] as JSON, for the one plan that [`REPLAN`] asks for.
pub const REPLAN_OPTIONS: &str = "loam.dev/replan-options";
/// The name of the run to stop, or whose waiting plan to reject.
pub const CANCEL: &str = "loam.dev/cancel";
/// Set by Loam: the lineage of the Stack's state. Unlike status, it survives a backup.
pub const LINEAGE: &str = "loam.dev/state-lineage";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ReplanOptions {
    pub replace: Vec<String>,
    pub target: Vec<String>,
    pub refresh_only: bool,
    pub upgrade: bool,
}
