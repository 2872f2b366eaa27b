//! Validations, preconditions, postconditions and `check` blocks.

use loam_lang::syntax::Block;
use loam_lang::{Diagnostic, Diagnostics};

use super::fields::Fields;
use super::forms;
use crate::config::Condition;

pub(super) fn conditions(fields: &mut Fields<'_>, kind: &str) -> Vec<Condition> {
    fields.blocks(kind).iter().filter_map(|block| condition(block, fields.faults)).collect()
}

fn condition(block: &Block, faults: &mut Diagnostics) -> Option<Condition> {
    let mut fields = Fields::of(block, &[], faults);
    let (condition, error_message) = (fields.require("condition"), fields.require("error_message"));
    fields.finish();
    let condition = condition?;
    if condition.references().is_empty() {
        let detail = "It refers to nothing in the configuration, so it checks nothing.";
        faults.push(Diagnostic::error("Invalid condition", detail).at(&condition.span));
    }
    Some(Condition { condition, error_message: error_message? })
}

/// A check's `data` block and its assertions.
pub(super) fn check(block: &Block, faults: &mut Diagnostics) -> (Option<Block>, Vec<Condition>) {
    forms::check_name(&block.labels[0], "check", faults);
    let mut fields = Fields::of(block, &[("data", &["type", "name"]), ("assert", &[])], faults);
    let (data, assertions) = (fields.block("data"), fields.blocks("assert"));
    fields.finish();
    if assertions.is_empty() {
        let detail = "A check needs at least one assert block.";
        faults.push(Diagnostic::error("Missing assert block", detail).at(&block.header));
    }
    (data, assertions.iter().filter_map(|block| condition(block, faults)).collect())
}
