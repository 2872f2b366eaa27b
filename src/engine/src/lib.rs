//! Loads, validates, plans and applies a configuration.
//!
//! The engine reaches the outside only through what its caller puts in a [`Context`], and through
//! the files that a module itself reads.

mod builtin;
pub mod config;
mod context;
mod contract;
mod describe;
mod provisioner;
mod refactor;

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::{Diagnostics, SourceFile, Str, Value};
use loam_model::plan::{Plan, PlanOptions};
use loam_model::state::State;

pub use self::builtin::builtin_provider;
pub use self::config::{Configuration, Inputs};
pub use self::context::{Context, EventSink, JournalSink, RemoteStateReader};
pub use self::describe::declarations;

/// Checks a configuration with every variable and result unknown, and no provider configured.
pub async fn validate(_config: &Arc<Configuration>, _context: &Context) -> Diagnostics {
    todo!()
}

/// Validates, then plans. `variables` comes from [`Configuration::root_values`]. There is a plan
/// exactly when there is no error. No plugin is left running.
pub async fn plan(
    _config: &Arc<Configuration>,
    _state: &State,
    _variables: BTreeMap<Str, Value>,
    _options: PlanOptions,
    _context: &Context,
) -> (Option<Plan>, Diagnostics) {
    todo!()
}

/// Applies a plan to `state`, which the caller has checked with [`Plan::is_based_on`].
///
/// `config` and `variables` come from [`Configuration::for_apply`]. Every change to state goes to
/// `journal`, also when the apply fails; the caller folds the entries into `state` and stores it.
pub async fn apply(
    _config: &Arc<Configuration>,
    _plan: Arc<Plan>,
    _state: &State,
    _variables: BTreeMap<Str, Value>,
    _journal: Arc<dyn JournalSink>,
    _context: &Context,
) -> Diagnostics {
    todo!()
}

/// Evaluates expressions in the root module against state. No provider is configured.
pub struct Console {}

impl Console {
    /// Variables without a value are unknown.
    pub async fn open(
        _config: &Arc<Configuration>,
        _state: &State,
        _variables: BTreeMap<Str, Value>,
        _context: &Context,
    ) -> Result<Self, Diagnostics> {
        todo!()
    }

    pub async fn evaluate(&self, _expression: &Arc<SourceFile>) -> Result<Value, Diagnostics> {
        todo!()
    }

    pub async fn close(self) {
        todo!()
    }
}

/// The configuration's objects and the references among them, in Graphviz's language.
pub async fn reference_graph(
    _config: &Arc<Configuration>,
    _context: &Context,
) -> Result<String, Diagnostics> {
    todo!()
}
