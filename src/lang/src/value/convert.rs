//! Conversion between types.

use super::{Path, Type, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConversionError {
    pub path: Path,
    pub message: String,
}

/// The path, if there is one, and the message.
impl std::fmt::Display for ConversionError {
    fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

impl std::error::Error for ConversionError {}

/// Keeps marks, and is O(1) where the value already has the type or the type is `Dynamic`.
pub fn convert(_value: &Value, _to: &Type) -> Result<Value, ConversionError> {
    todo!()
}

/// The one type to which values of all these types convert, if there is one.
pub fn unify(_types: &[Type]) -> Option<Type> {
    todo!()
}
