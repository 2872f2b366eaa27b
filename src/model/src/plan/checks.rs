//! The results of conditions: validations, pre- and postconditions and `check` blocks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the declaring block's address without keys, such as `module.m.var.size`.
pub type CheckResults = BTreeMap<String, CheckResult>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub kind: CheckKind,
    pub status: CheckStatus,
    /// By address with keys, such as `module.m[0].var.size`.
    pub instances: BTreeMap<String, CheckInstance>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckInstance {
    pub status: CheckStatus,
    pub failures: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Resource,
    Output,
    Check,
    Var,
}

/// Ordered so that the greatest of several is their combined status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}
