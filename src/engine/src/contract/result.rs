//! What a later plan, or the result of an apply, may make of a planned object.

use std::collections::HashMap;

use loam_lang::value::{Data, Unknown};
use loam_lang::{Number, Path, PathStep, Str, Type, Value};
use loam_model::schema::{Block, NestedBlock, Nesting};

use super::{Violations, fingerprint, holds_one_object, length, part_or_null, parts, same_steps};

/// The ways in which `actual` changes what `planned` already knew.
pub fn result_violations(schema: &Block, planned: &Value, actual: &Value) -> Vec<String> {
    let mut found = Violations::default();
    check_object(schema, planned, actual, &Path::default(), &mut found);
    found.0
}

fn check_object(
    schema: &Block,
    planned: &Value,
    actual: &Value,
    at: &Path,
    found: &mut Violations,
) {
    if !planned.is_known() || planned == actual {
        return;
    }
    if let Some(fault) = presence_fault(planned, actual) {
        return found.add(at, fault);
    }
    for (name, expected) in planned.as_mapping().into_iter().flatten() {
        let step = PathStep::Attribute(name.clone());
        let (got, at) = (part_or_null(actual, &step), at.child(step));
        if let Some(nested) = schema.blocks.get(name) {
            check_blocks(nested, expected, &got, &at, found);
        } else if let Some(fault) = value_fault(expected, &got) {
            // The path stops at the attribute, since the keys inside it may be sensitive.
            found.add(&at, fault);
        }
    }
}

fn check_blocks(
    nested: &NestedBlock,
    planned: &Value,
    actual: &Value,
    at: &Path,
    found: &mut Violations,
) {
    if holds_one_object(nested) {
        return check_object(&nested.block, planned, actual, at, found);
    }
    if [planned, actual].iter().any(|blocks| blocks.is_null() || !blocks.is_known()) {
        return;
    }
    if nested.nesting == Nesting::Set {
        let fits =
            |planned: &_, actual: &_| result_violations(&nested.block, planned, actual).is_empty();
        if !sets_correspond(planned, actual, fits) {
            found.add(at, "has other blocks than were planned");
        }
        return;
    }
    if !same_steps(planned, actual) {
        return found.add(at, "has other blocks than were planned");
    }
    for ((step, expected), (_, got)) in parts(planned).zip(parts(actual)) {
        check_object(&nested.block, expected, got, &at.child(step), found);
    }
}

fn presence_fault(planned: &Value, actual: &Value) -> Option<&'static str> {
    match (planned.is_null(), actual.is_null()) {
        (true, false) => Some("was planned as null, but has a value"),
        (false, true) => Some("was planned with a value, but is null"),
        _ if !actual.is_known() => Some("was known in the plan, but is unknown"),
        _ => None,
    }
}

fn value_fault(planned: &Value, actual: &Value) -> Option<&'static str> {
    const OTHER_ELEMENTS: &str = "has other elements than were planned";
    let ty = planned.ty();
    if ty == Type::Dynamic || planned == actual {
        return None;
    }
    if !actual.ty().conforms_to(&ty) {
        return Some("has another type than was planned");
    }
    if let Data::Unknown(unknown) = planned.data() {
        return (!admits(unknown, actual)).then_some("contradicts what the plan knew of it");
    }
    presence_fault(planned, actual).or_else(|| match ty {
        _ if planned.is_null() => None,
        Type::Bool | Type::Number | Type::String => {
            let is_equal = planned.equals(actual).as_bool() == Some(true);
            (!is_equal).then_some("has another value than was planned")
        }
        Type::Set(_) => {
            let fits = |planned: &_, actual: &_| value_fault(planned, actual).is_none();
            (!sets_correspond(planned, actual, fits)).then_some(OTHER_ELEMENTS)
        }
        _ if !same_steps(planned, actual) => Some(OTHER_ELEMENTS),
        _ => parts(planned).zip(parts(actual)).find_map(|((_, it), (_, got))| value_fault(it, got)),
    })
}

fn admits(unknown: &Unknown, actual: &Value) -> bool {
    let known = &unknown.refinements;
    let ordered = |low: &Number, high: &Number, inclusive| low < high || inclusive && low == high;
    match actual.data() {
        Data::Null(_) => !known.not_null,
        Data::Unknown(_) | Data::Bool(_) => true,
        Data::String(text) => known.prefix.as_ref().is_none_or(|it| text.starts_with(&**it)),
        Data::Number(number) => {
            known.min.as_ref().is_none_or(|(min, inclusive)| ordered(min, number, *inclusive))
                && known
                    .max
                    .as_ref()
                    .is_none_or(|(max, inclusive)| ordered(number, max, *inclusive))
        }
        Data::Sequence(_) | Data::Mapping(_) => {
            let may_shrink = matches!(actual.ty(), Type::Set(_)) && !actual.is_wholly_known();
            length(actual) >= known.min_length
                && (may_shrink || known.max_length.is_none_or(|max| length(actual) <= max))
        }
    }
}

/// A set may shrink as unknowns turn out equal, but each element on either side needs a partner.
fn sets_correspond(planned: &Value, actual: &Value, fits: impl Fn(&Value, &Value) -> bool) -> bool {
    let results = actual.as_sequence().unwrap_or_default();
    let mut has_partner = vec![false; results.len()];
    let mut indexes = HashMap::new();
    for (_, expected) in parts(planned) {
        let landmarks = Landmarks::of(expected);
        let key = landmarks.read(expected);
        let index = indexes.entry(landmarks).or_insert_with_key(|it| it.index(results));
        let mut is_paired = false;
        for &position in index.get(&key).into_iter().flatten() {
            if !(is_paired && has_partner[position]) && fits(expected, &results[position]) {
                (is_paired, has_partner[position]) = (true, true);
            }
        }
        if !is_paired {
            return false;
        }
    }
    results.len() <= length(planned) && !has_partner.contains(&false)
}

/// The parts of a planned set element that its partner must have as they are.
#[derive(PartialEq, Eq, Hash)]
enum Landmarks {
    Whole,
    Attributes(Vec<Str>),
}

impl Landmarks {
    fn of(element: &Value) -> Self {
        let is_fixed = |value: &Value| value.is_known() && value.ty().is_primitive();
        if is_fixed(element) {
            return Self::Whole;
        }
        let entries = element.as_mapping().into_iter().flatten();
        Self::Attributes(entries.filter(|(_, it)| is_fixed(it)).map(|it| it.0.clone()).collect())
    }

    fn read(&self, element: &Value) -> Vec<Option<String>> {
        match self {
            Self::Whole => fingerprint([Some(element)].into_iter()),
            Self::Attributes(names) => fingerprint(names.iter().map(|name| element.get(name))),
        }
    }

    fn index(&self, elements: &[Value]) -> HashMap<Vec<Option<String>>, Vec<usize>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (position, element) in elements.iter().enumerate() {
            index.entry(self.read(element)).or_default().push(position);
        }
        index
    }
}
