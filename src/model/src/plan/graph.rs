//! The operations of an apply and their order, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, ResourceChange};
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

impl ResourceChange {
    /// The operation that gives the instance its new value, and the one that removes the old object.
    pub fn operations(&self) -> (Option<Operation>, Option<Operation>) {
        let apply = || Some(Operation::Apply(self.address.instance.clone()));
        let remove = || Some(Operation::Remove(self.address.clone()));
        match self.action {
            Action::NoOp => (None, None),
            Action::Create | Action::Read | Action::Update => (apply(), None),
            Action::DeleteThenCreate | Action::CreateThenDelete => (apply(), remove()),
            Action::Delete | Action::Forget => (None, remove()),
            Action::Open => (Some(Operation::OpenEphemeral(self.address.instance.clone())), None),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply(address) => write!(f, "{address}"),
            Self::Remove(address) => write!(f, "{address} (destroy)"),
            Self::OpenProvider(address) => write!(f, "{address} (open)"),
            Self::CloseProvider(address) => write!(f, "{address} (close)"),
            Self::OpenEphemeral(address) => write!(f, "{address} (open)"),
            Self::CloseEphemeral(address) => write!(f, "{address} (close)"),
            Self::Join(name) => f.write_str(name),
        }
    }
}
