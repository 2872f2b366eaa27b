//! `moved` and `removed` blocks, and the moves that adding or dropping `count` implies.

use std::collections::{BTreeMap, BTreeSet};

use loam_lang::Diagnostics;
use loam_model::address::{ConfigResource, InstanceAddr, ModuleInstance};
use loam_model::state::State;

use crate::config::{Configuration, Module, Removed};

/// The first address of each instance that moved, by its last.
pub type Moves = BTreeMap<InstanceAddr, InstanceAddr>;

/// Re-addresses the objects in `state`. A move whose destination is taken gives a warning.
pub fn apply_moves(
    _config: &Configuration,
    _state: &mut State,
    _diagnostics: &mut Diagnostics,
) -> Moves {
    todo!()
}

/// Everything that the configuration turned out to declare.
#[derive(Debug, Default)]
pub struct Declared {
    pub modules: BTreeSet<ModuleInstance>,
    pub instances: BTreeSet<InstanceAddr>,
}

/// Finds what can be told only after expansion: a source that still exists, ambiguous and
/// cyclic moves, and a `removed` block whose subject is still declared.
pub fn check(_config: &Configuration, _declared: &Declared) -> Diagnostics {
    todo!()
}

/// The `removed` block that covers a resource, and the module in which it stands.
pub fn removal<'a>(
    _config: &'a Configuration,
    _resource: &ConfigResource,
) -> Option<(&'a Module, &'a Removed)> {
    todo!()
}
