//! The module language: syntax, values, expressions, functions and diagnostics.
//!
//! Everything here is synchronous and knows nothing of providers, state or plans.

pub mod diagnostic;
pub mod eval;
pub mod functions;
pub mod source;
pub mod syntax;
pub mod value;

pub use diagnostic::{Diagnostic, Diagnostics, Report, Severity};
pub use source::{SourceFile, Span};
pub use value::{Marks, Number, Path, PathStep, Type, Value};

/// An immutable string that is cheap to clone.
pub type Str = std::sync::Arc<str>;
