//! HCL's native and JSON syntaxes, read into one tree.
//!
//! Each parser returns what it could read together with every fault that it found.

mod ast;

use std::sync::Arc;

pub use self::ast::*;
use crate::{Diagnostics, SourceFile, Str};

/// Reads a `.tf` or `.tfvars` file.
pub fn parse_native(_file: &Arc<SourceFile>, _diagnostics: &mut Diagnostics) -> Body {
    todo!()
}

/// Reads a `.tf.json` or `.tfvars.json` file. Every property is an attribute until
/// [`Body::with_blocks`] learns which names are blocks.
pub fn parse_json(_file: &Arc<SourceFile>, _diagnostics: &mut Diagnostics) -> Body {
    todo!()
}

/// Reads a text that is one native expression, such as the value of a `-var` flag.
pub fn parse_expression(_file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    todo!()
}

/// Reads a text that is one template, such as a file given to `templatefile`.
pub fn parse_template(_file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    todo!()
}

pub fn is_identifier(_text: &str) -> bool {
    todo!()
}

/// The quoted HCL string that reads back as `text`.
pub fn quote(_text: &str) -> String {
    todo!()
}

impl Body {
    /// Turns the JSON properties that name blocks into blocks. `label_count` answers for block
    /// types only. Native items are left as they are.
    pub fn with_blocks(
        &self,
        _label_count: impl Fn(&str) -> Option<usize>,
        _diagnostics: &mut Diagnostics,
    ) -> Body {
        todo!()
    }
}

impl Expr {
    /// The references to names that no `for` inside this expression binds, in source order.
    pub fn references(&self) -> Vec<&Traversal> {
        todo!()
    }

    /// Visits this expression and every one inside it.
    pub fn walk<'a>(&'a self, _visit: &mut impl FnMut(&'a Expr)) {
        todo!()
    }

    /// Where JSON holds a reference, keyword or type in a string, that string read as a native
    /// expression. Any other expression is returned as it is.
    pub fn as_native(&self) -> Result<Expr, Diagnostics> {
        todo!()
    }

    /// The bare word that this expression is, in either syntax.
    pub fn as_keyword(&self) -> Option<Str> {
        todo!()
    }
}
