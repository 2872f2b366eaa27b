//! Values that only an apply can tell, and what is known of them already.

use super::{Number, Type, Value};
use crate::Str;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unknown {
    pub ty: Type,
    pub refinements: Refinements,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Refinements {
    pub not_null: bool,
    pub prefix: Option<Str>,
    /// Bounds of a number, each with whether it is inclusive.
    pub min: Option<(Number, bool)>,
    pub max: Option<(Number, bool)>,
    pub min_length: usize,
    pub max_length: Option<usize>,
}

impl Value {
    /// An unknown with refinements, or the known value where they leave only one.
    pub fn refined(_ty: Type, _refinements: Refinements) -> Value {
        todo!()
    }

    /// Notes that an unknown will not be null. Any other value is unchanged.
    #[must_use]
    pub fn not_null(self) -> Value {
        todo!()
    }

    /// This value with every unknown in it replaced by a null of the same type.
    pub fn unknown_as_null(&self) -> Value {
        todo!()
    }
}
