//! The operations of an apply and their order, as plain data.

use serde::{Deserialize, Serialize};

use crate::address::{InstanceAddr, ObjectAddr, ProviderInstanceAddr};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ExecutionGraph {
    pub operations: Vec<Operation>,
    /// Positions in `operations`: the first must finish before the second starts.
    pub edges: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Creates, updates or reads an instance: all of its change but the deletion in a replacement.
    Apply(InstanceAddr),
    /// Deletes or forgets an object, or deletes the one that a replacement leaves behind.
    Remove(ObjectAddr),
    OpenProvider(ProviderInstanceAddr),
    CloseProvider(ProviderInstanceAddr),
    OpenEphemeral(InstanceAddr),
    CloseEphemeral(InstanceAddr),
    /// Does nothing. It stands between N operations and M, for N + M edges. The text names it.
    Join(String),
}
