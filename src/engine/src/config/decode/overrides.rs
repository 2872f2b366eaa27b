//! Merging a block of an override file into the block that it amends, before either is decoded.

use std::collections::HashSet;
use std::sync::Arc;

use loam_lang::syntax::{Attribute, Block, Body, ExprKind, Name};
use loam_lang::{Diagnostic, Diagnostics, Str};

pub(super) fn merge(base: &mut Block, over: &Block, faults: &mut Diagnostics) {
    let kind = &*base.kind.text;
    let label_count = |name: &str| match (kind, name) {
        ("variable", "validation") | ("output", "precondition") => Some(0),
        ("variable" | "output", _) => None,
        (_, "lifecycle" | "_") | ("lifecycle", "precondition" | "postcondition") => Some(0),
        ("module", _) => None,
        (_, "dynamic") => Some(1),
        _ => None,
    };
    let mut merged = base.body.with_blocks(label_count, faults);
    let mut over = over.body.with_blocks(label_count, faults);
    over.attributes.retain(|attribute| takes_effect(kind, attribute, &merged, faults));
    over.blocks.retain(|block| match (kind, &*block.kind.text) {
        ("variable" | "output" | "lifecycle", "validation" | "precondition" | "postcondition") => {
            faults.push(refused(&block.kind));
            false
        }
        (_, name @ ("lifecycle" | "_")) => {
            let position = merged.blocks.iter().position(|it| &*it.kind.text == name);
            let position = position.unwrap_or_else(|| {
                let body = Arc::new(Body::empty(block.body.span.clone()));
                merged.blocks.push(Block { body, ..block.clone() });
                merged.blocks.len() - 1
            });
            merge(&mut merged.blocks[position], block, faults);
            false
        }
        _ => true,
    });
    replace_by_name(&mut merged, over);
    base.body = Arc::new(merged);
}

/// OpenTofu accepts some arguments in an override and then keeps the original. So must Loam, or
/// the two would plan differently.
fn takes_effect(kind: &str, attribute: &Attribute, base: &Body, faults: &mut Diagnostics) -> bool {
    let is_empty = match &*attribute.value.kind {
        ExprKind::Tuple(items) => items.is_empty(),
        ExprKind::Object(entries) => entries.is_empty(),
        _ => false,
    };
    match (kind, &*attribute.name.text) {
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on") => {
            faults.extend((!is_empty).then(|| refused(&attribute.name)));
            false
        }
        ("lifecycle", "enabled" | "replace_triggered_by") | ("provider", "for_each") => false,
        ("lifecycle", "ignore_changes") => {
            let mut earlier =
                base.attributes.iter().filter(|it| it.name.text == attribute.name.text);
            !is_empty && !earlier.any(|it| it.value.as_keyword().as_deref() == Some("all"))
        }
        ("module", "providers") => !is_empty,
        _ => true,
    }
}

/// One block of a type replaces all of that type, be they written out or `dynamic`.
fn replace_by_name(base: &mut Body, over: Body) {
    let names = over.attributes.iter().map(|attribute| &attribute.name.text);
    let replaced: HashSet<&Str> = names.chain(over.blocks.iter().map(produced_type)).collect();
    base.attributes.retain(|attribute| !replaced.contains(&attribute.name.text));
    base.blocks.retain(|block| !replaced.contains(produced_type(block)));
    base.attributes.extend(over.attributes);
    base.blocks.extend(over.blocks);
}

fn produced_type(block: &Block) -> &Str {
    match block.labels.first() {
        Some(label) if &*block.kind.text == "dynamic" => &label.text,
        _ => &block.kind.text,
    }
}

pub(super) fn refused(name: &Name) -> Diagnostic {
    let detail = format!("{:?} is allowed only in ordinary files.", name.text);
    Diagnostic::error("Unsupported override", detail).at(&name.span)
}
