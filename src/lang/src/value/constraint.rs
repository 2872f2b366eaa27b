//! Type expressions, such as `list(object({ port = optional(number, 80) }))`.

use super::{ConversionError, Type, Value};
use crate::Diagnostics;
use crate::syntax::Expr;

/// A type and the defaults of its optional attributes.
#[derive(Debug, Clone)]
pub struct TypeConstraint {
    pub ty: Type,
}

impl TypeConstraint {
    pub fn any() -> Self {
        Self { ty: Type::Dynamic }
    }

    /// Reads a variable's `type`, in either syntax.
    pub fn parse(_expr: &Expr) -> Result<Self, Diagnostics> {
        todo!()
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, _value: &Value) -> Result<Value, ConversionError> {
        todo!()
    }
}
