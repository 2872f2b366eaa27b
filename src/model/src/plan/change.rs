//! The change planned for one object or output.

use loam_lang::{Path, Value};
use serde::{Deserialize, Serialize};

use crate::address::{InstanceAddr, Mode, ObjectAddr, ProviderInstanceAddr};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: ObjectAddr,
    pub moved_from: Option<InstanceAddr>,
    /// The id that the object is imported by.
    pub import_id: Option<String>,
    pub provider: ProviderInstanceAddr,
    pub action: Action,
    pub reason: Option<ActionReason>,
    /// Null where there is no object. Sensitive parts are marked, those by schema too.
    pub before: Value,
    pub after: Value,
    /// The changed attributes that force a replacement.
    pub replace_paths: Vec<Path>,
    /// The provider's own data, passed from its plan to its apply.
    #[serde(with = "crate::bytes")]
    pub private: Vec<u8>,
}

impl ResourceChange {
    pub fn mode(&self) -> Mode {
        self.address.instance.resource.mode
    }

    /// Whether it acts on the object, moves it or imports it.
    pub fn does_something(&self) -> bool {
        !matches!(self.action, Action::NoOp | Action::Open)
            || self.moved_from.is_some()
            || self.import_id.is_some()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OutputChange {
    /// `NoOp`, `Create`, `Update` or `Delete`.
    pub action: Action,
    /// Each is marked as a whole where the output is sensitive, and not at all otherwise.
    pub before: Value,
    pub after: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NoOp,
    Create,
    /// A data source that is read during the apply.
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// Removed from state and left alone.
    Forget,
    /// An ephemeral resource. Its values are never kept.
    Open,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete)
    }
}

/// Serialised with the names of OpenTofu's JSON plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionReason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}
