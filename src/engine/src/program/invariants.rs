//! The parts of an expression that are the same for every instance of a block.
//!
//! N instances that each say `element(a[*].id, count.index)` would otherwise make N lists of N.

use std::sync::Arc;

use loam_lang::Str;
use loam_lang::syntax::{Expr, ExprKind};

/// Tells one place in the syntax tree from every other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExprId(usize);

impl ExprId {
    pub fn of(expr: &Expr) -> Self {
        Self(Arc::as_ptr(&expr.kind).addr())
    }
}

/// The calls, splats and `for` expressions in `expr` that depend on no instance and no iterator.
/// Some may use a name that an enclosing `for` binds; evaluation shares nothing within one.
pub fn find(expr: &Expr, iterators: &[Str]) -> Vec<ExprId> {
    let varies =
        |name: &Str| matches!(&**name, "count" | "each" | "self") || iterators.contains(name);
    let mut found = vec![];
    expr.walk(&mut |part| {
        let is_costly =
            matches!(*part.kind, ExprKind::Call(_) | ExprKind::Splat { .. } | ExprKind::For(_));
        if is_costly
            && is_repeatable(part)
            && !part.references().iter().any(|it| varies(&it.root.text))
        {
            found.push(ExprId::of(part));
        }
    });
    found
}

/// Templates may call anything, a file may change during an apply, and a provider's function is
/// unknown on the first try.
fn is_repeatable(expr: &Expr) -> bool {
    const UNREPEATABLE: [&str; 6] =
        ["bcrypt", "file", "provider::", "template", "timestamp", "uuid"];
    let mut is_repeatable = true;
    expr.walk(&mut |part| {
        if let ExprKind::Call(call) = &*part.kind {
            let name = call.name.text.trim_start_matches("core::");
            is_repeatable &= !UNREPEATABLE.iter().any(|start| name.starts_with(start));
        }
    });
    is_repeatable
}
