//! The rules that bind the engine and a provider: what is proposed, and what may come back.
//!
//! Pure functions over unmarked values. A violation names its path but never quotes a value,
//! since any value may be sensitive.

mod ignore;
mod legacy;
mod plan;
mod propose;
mod result;
#[cfg(test)]
mod tests;

use loam_lang::value::Data;
use loam_lang::{Path, PathStep, Type, Value};
use loam_model::schema::{Attribute, Block, NestedBlock, Nesting};

pub use self::ignore::{ignore_changes, ignore_planned_changes};
pub use self::legacy::normalise_blocks;
pub use self::plan::{plan_violations, replace_paths};
pub use self::propose::{deferred_object, proposed_object};
pub use self::result::result_violations;

#[derive(Default)]
struct Violations(Vec<String>);

impl Violations {
    fn add(&mut self, at: &Path, fault: &str) {
        let subject = if at.0.is_empty() { "the object".into() } else { at.to_string() };
        self.0.push(format!("{subject} {fault}"));
    }
}

fn holds_one_object(nested: &NestedBlock) -> bool {
    matches!(nested.nesting, Nesting::Single | Nesting::Group)
}

fn name_of(step: &PathStep) -> &str {
    match step {
        PathStep::Attribute(name) | PathStep::Key(name) => name,
        PathStep::Index(_) => "",
    }
}

fn part<'a>(value: &'a Value, step: &PathStep) -> Option<&'a Value> {
    match step {
        PathStep::Attribute(name) | PathStep::Key(name) => value.get(name),
        PathStep::Index(index) => value.as_sequence()?.get(*index),
    }
}

/// Null where there is no such part.
fn part_or_null(value: &Value, step: &PathStep) -> Value {
    part(value, step).cloned().unwrap_or(Value::null(Type::Dynamic))
}

fn parts(value: &Value) -> impl Iterator<Item = (PathStep, &Value)> {
    let items = value.as_sequence().unwrap_or_default().iter().enumerate();
    let entries = value.as_mapping().into_iter().flatten();
    let items = items.map(|(index, item)| (PathStep::Index(index), item));
    items.chain(entries.map(|(key, entry)| (PathStep::Key(key.clone()), entry)))
}

fn length(value: &Value) -> usize {
    match value.data() {
        Data::Sequence(items) => items.len(),
        Data::Mapping(entries) => entries.len(),
        _ => 0,
    }
}

/// Whether two collections have the same indexes or keys.
fn same_steps(left: &Value, right: &Value) -> bool {
    length(left) == length(right) && parts(left).all(|(step, _)| part(right, &step).is_some())
}

/// Replaces each object of a nested block or attribute.
fn map_objects(nested: &NestedBlock, value: &Value, replace: impl Fn(&Value) -> Value) -> Value {
    if holds_one_object(nested) {
        return replace(value);
    }
    value.map_elements(|_, object| replace(object))
}

/// Equality that overlooks what is known of unknowns, which providers need not pass on.
fn same(left: &Value, right: &Value) -> bool {
    if left.is_wholly_known() || right.is_wholly_known() {
        return left == right;
    }
    left.ty() == right.ty()
        && left.is_known() == right.is_known()
        && same_steps(left, right)
        && parts(left).zip(parts(right)).all(|((_, left), (_, right))| same(left, right))
}

/// The attribute that a path ends at, if it ends at one.
fn attribute_at<'a>(schema: &'a Block, path: &[PathStep]) -> Option<&'a Attribute> {
    let (first, rest) = path.split_first()?;
    if rest.is_empty() {
        return schema.attributes.get(name_of(first));
    }
    let nested = schema.nested(name_of(first))?;
    attribute_at(&nested.block, if holds_one_object(nested) { rest } else { &rest[1..] })
}

/// Text that is the same for equal values, by which set elements are paired without a scan.
fn fingerprint<'a>(values: impl Iterator<Item = Option<&'a Value>>) -> Vec<Option<String>> {
    values.map(|value| value?.to_json().ok()).collect()
}
