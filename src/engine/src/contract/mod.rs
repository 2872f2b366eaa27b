//! The rules that bind the engine and a provider: what is proposed, and what may come back.
//!
//! Pure functions over unmarked values. A violation names its path but never quotes a value,
//! since any value may be sensitive.

use loam_lang::{Path, Value};
use loam_model::schema::Block;

use crate::config::IgnoreChanges;

/// The configuration, with the prior's values for computed attributes that it leaves unset.
pub fn proposed_object(_schema: &Block, _prior: &Value, _config: &Value) -> Value {
    todo!()
}

/// The configuration, with unknowns for computed attributes that it leaves unset. It stands for a
/// data source or ephemeral resource that cannot be read yet.
pub fn deferred_object(_schema: &Block, _config: &Value) -> Value {
    todo!()
}

/// The ways in which a provider's plan departs from the configuration and the prior object.
pub fn plan_violations(
    _schema: &Block,
    _prior: &Value,
    _config: &Value,
    _planned: &Value,
) -> Vec<String> {
    todo!()
}

/// The ways in which `actual` changes what `planned` already knew.
pub fn result_violations(_schema: &Block, _planned: &Value, _actual: &Value) -> Vec<String> {
    todo!()
}

/// Mends what the old SDK gets wrong about nested blocks, such as null for an empty collection.
pub fn normalise_blocks(_schema: &Block, _value: &Value) -> Value {
    todo!()
}

/// The configuration with the prior's values at the ignored paths. Unchanged where `prior` is null.
pub fn ignore_changes(
    _schema: &Block,
    _ignored: &IgnoreChanges,
    _prior: &Value,
    _config: &Value,
) -> Value {
    todo!()
}

/// A legacy provider's plan with the prior's values at the ignored paths, computed ones included.
pub fn ignore_planned_changes(_ignored: &IgnoreChanges, _prior: &Value, _planned: &Value) -> Value {
    todo!()
}

/// Those of a provider's `requires_replace` paths whose value changed, is unknown or is
/// write-only. `Err` holds a path that is in neither value.
pub fn replace_paths(
    _schema: &Block,
    _claimed: &[Path],
    _prior: &Value,
    _planned: &Value,
) -> Result<Vec<Path>, Path> {
    todo!()
}
