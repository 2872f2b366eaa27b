//! Evaluation of expressions.

use crate::functions::Host;
use crate::syntax::{Expr, Step, Traversal};
use crate::{Diagnostic, Diagnostics, Value};

/// What the names in an expression stand for.
pub trait Scope {
    /// The value of a reference's leading part, and how many of its steps that part takes up.
    /// `reference` is the very node that [`Expr::references`] returned.
    fn lookup(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostic>;

    fn host(&self) -> &dyn Host;
}

/// Every independent fault is reported, each with the values involved.
pub fn evaluate(_expr: &Expr, _scope: &dyn Scope) -> Result<Value, Diagnostics> {
    todo!()
}

/// Evaluates where references and calls are not allowed, and JSON strings are not templates.
pub fn evaluate_constant(_expr: &Expr) -> Result<Value, Diagnostics> {
    todo!()
}

/// Follows attributes and literal indexes from a value.
pub fn traverse(_value: &Value, _steps: &[Step]) -> Result<Value, Diagnostic> {
    todo!()
}

/// Lines such as `var.a is "x"` for the references in `expr`, for [`Diagnostic`]'s `values`.
pub fn describe_references(_expr: &Expr, _scope: &dyn Scope) -> Vec<String> {
    todo!()
}
