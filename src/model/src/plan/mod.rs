//! A plan: the changes that were reviewed, and all that is needed to apply exactly those.

mod change;
mod checks;
mod graph;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use loam_lang::{Str, Value};
use serde::{Deserialize, Serialize};

pub use self::change::{Action, ActionReason, OutputChange, ResourceChange};
pub use self::checks::{CheckInstance, CheckKind, CheckResult, CheckResults, CheckStatus};
pub use self::graph::{ExecutionGraph, Operation};
use crate::address::{InstanceAddr, Mode, ModulePath, ProviderSource, Target};
use crate::requirements::PinnedProvider;
use crate::schema::Schema;
use crate::state::State;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub timestamp: jiff::Timestamp,
    pub workspace: String,
    pub options: PlanOptions,
    /// The state after moves, imports and refresh, which the changes start from. Its lineage and
    /// serial are those of the state that was read.
    pub prior_state: State,
    /// Sorted by address. Unchanged managed instances are listed too.
    pub changes: Vec<ResourceChange>,
    /// What refreshing found changed (`Update`) or gone (`Delete`), and bare moves (`NoOp`).
    pub drift: Vec<ResourceChange>,
    pub outputs: BTreeMap<Str, OutputChange>,
    pub checks: CheckResults,
    pub graph: ExecutionGraph,
    /// The root variables as given, without the ephemeral ones.
    pub variables: BTreeMap<Str, Value>,
    /// The ephemeral variables that were given, and so must be given again.
    pub ephemeral_variables: BTreeSet<Str>,
    pub configuration: ConfigurationSnapshot,
    /// The schemas of the types in `changes`, `drift` and `prior_state`, so that a plan can be
    /// shown without its providers.
    pub schemas: Schemas,
    /// The engine leaves this empty; its caller, who chose the packages, fills it.
    pub providers: BTreeMap<ProviderSource, PinnedProvider>,
    /// Files of the working directory that the apply needs, by relative path. Filled by a caller
    /// that will not keep the directory.
    pub files: BTreeMap<String, PlanFile>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub skip_refresh: bool,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddr>,
    /// A root output that holds a sensitive value becomes sensitive, where OpenTofu fails.
    pub infer_sensitive_outputs: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

/// The text of every module, from which the configuration loads again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigurationSnapshot {
    pub modules: BTreeMap<ModulePath, ModuleFiles>,
    /// Settings for providers that the root module does not configure, by local name.
    pub provider_settings: BTreeMap<Str, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleFiles {
    /// The value of `path.module`.
    pub dir: String,
    /// Configuration files by name.
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanFile {
    pub content: Vec<u8>,
    pub executable: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schemas(BTreeMap<ProviderSource, BTreeMap<Mode, BTreeMap<Str, Arc<Schema>>>>);

impl Schemas {
    pub fn get(
        &self,
        provider: &ProviderSource,
        mode: Mode,
        type_name: &str,
    ) -> Option<&Arc<Schema>> {
        self.0.get(provider)?.get(&mode)?.get(type_name)
    }

    pub fn insert(
        &mut self,
        provider: &ProviderSource,
        mode: Mode,
        type_name: &Str,
        schema: Arc<Schema>,
    ) {
        self.0
            .entry(provider.clone())
            .or_default()
            .entry(mode)
            .or_default()
            .insert(type_name.clone(), schema);
    }
}

/// How many objects a plan treats in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub delete: usize,
    pub import: usize,
    pub moved: usize,
    pub forget: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanFileError(pub String);

impl Plan {
    /// The stored form: versioned and compressed.
    pub fn to_bytes(&self) -> Vec<u8> {
        todo!()
    }

    pub fn from_bytes(_bytes: &[u8]) -> Result<Self, PlanFileError> {
        todo!()
    }

    pub fn summary(&self) -> Summary {
        todo!()
    }

    /// Whether applying would change anything that a person should see, outputs included. It
    /// decides `-detailed-exitcode`.
    pub fn has_changes(&self) -> bool {
        todo!()
    }

    /// Whether the plan was made from exactly this version of the state. `None` is no state.
    pub fn is_based_on(&self, _state: Option<&State>) -> bool {
        todo!()
    }
}
