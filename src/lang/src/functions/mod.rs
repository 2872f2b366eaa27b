//! The built-in functions. `try` and `can` take expressions, so they belong to the evaluator.

use std::path::Path;

use crate::{Diagnostics, Value};

/// All that functions may learn of the world, besides the files that they read.
pub trait Host {
    /// The directory against which relative paths are resolved.
    fn base_dir(&self) -> &Path;

    /// Told of each file or directory that a function looks at.
    fn note_read(&self, path: &Path);

    /// For `timestamp`; `None` until apply, which makes the result unknown.
    fn now(&self) -> Option<jiff::Timestamp>;

    /// For `plantimestamp`; `None` during validation.
    fn plan_time(&self) -> Option<jiff::Timestamp>;

    /// For `uuid` and `bcrypt`; `None` until apply.
    fn random_bytes(&self) -> Option<[u8; 16]>;

    /// Calls a function whose name starts with `provider::`. Arguments arrive as evaluated.
    fn call_provider_function(&self, name: &str, arguments: &[Value]) -> Result<Value, CallError>;

    /// How many `templatefile` and `templatestring` calls enclose the current one.
    fn template_depth(&self) -> usize {
        0
    }
}

#[derive(Debug, Clone)]
pub enum CallError {
    /// The argument at this position is at fault.
    Argument(usize, String),
    /// Too few or too many arguments.
    Arity(String),
    /// No such function; the text says more.
    Undefined(String),
    Failed(String),
    /// Faults in a template that the function evaluated.
    Nested(Diagnostics),
}

/// Calls a built-in by its plain or `core::` name. Checks and converts the arguments, and deals
/// with nulls, unknowns and marks as that function does in OpenTofu.
pub fn call(_name: &str, _arguments: &[Value], _host: &dyn Host) -> Result<Value, CallError> {
    todo!()
}
