//! Values as JSON, byte for byte as OpenTofu writes them.

use super::{Type, Value};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(pub String);

impl Value {
    /// Compact JSON as state holds it: where `ty` is `Dynamic`, `{"value":…,"type":…}`.
    /// Marks are ignored; an unknown or an infinity is an error.
    pub fn to_typed_json(&self, _ty: &Type) -> Result<String, JsonError> {
        todo!()
    }

    /// The reverse. A missing attribute is null; one that `ty` lacks is an error.
    pub fn from_typed_json(_json: &str, _ty: &Type) -> Result<Value, JsonError> {
        todo!()
    }

    /// Compact JSON with no trace of types, as `jsonencode` gives.
    pub fn to_json(&self) -> Result<String, JsonError> {
        todo!()
    }

    /// Arrays become tuples and objects objects, as in `jsondecode`.
    pub fn from_json(_json: &str) -> Result<Value, JsonError> {
        todo!()
    }
}
