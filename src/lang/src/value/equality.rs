//! The language's equality, which may have to answer "not known yet".

use super::{Data, Entries, Type, Value};

impl Value {
    /// The language's `==`: a bool, unknown where it cannot be told yet, with both sides' marks.
    pub fn equals(&self, other: &Value) -> Value {
        Value::verdict(equal(self, other)).marked(self.deep_marks() | other.deep_marks())
    }

    /// A bool, or for `None` an unknown one that will not be null.
    pub fn verdict(answer: Option<bool>) -> Value {
        answer.map_or_else(|| Value::unknown(Type::Bool).not_null(), Value::bool)
    }
}

fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (&left.data, &right.data) {
        (Data::Unknown(_), Data::Unknown(_)) => None,
        (Data::Unknown(unknown), _) => unknown.rules_out(right).then_some(false),
        (_, Data::Unknown(unknown)) => unknown.rules_out(left).then_some(false),
        (Data::Null(_), Data::Null(_)) => Some(true),
        (Data::Null(_), _) | (_, Data::Null(_)) => Some(false),
        (Data::Sequence(_) | Data::Mapping(_), _) | (_, Data::Sequence(_) | Data::Mapping(_)) => {
            equal_collections(left, right)
        }
        (left, right) => Some(left == right),
    }
}

fn equal_collections(left: &Value, right: &Value) -> Option<bool> {
    let (left_type, right_type) = (left.ty(), right.ty());
    if has_pending_type(left) || has_pending_type(right) {
        let may_match = left_type.conforms_to(&right_type) || right_type.conforms_to(&left_type);
        return (!may_match).then_some(false);
    }
    if left_type != right_type {
        return Some(false);
    }
    if left.shares_elements_with(right) && left.is_wholly_known() {
        return Some(true);
    }
    match (&left.data, &right.data) {
        (Data::Sequence(left), Data::Sequence(right)) if matches!(left_type, Type::Set(_)) => {
            let all_present = left.iter().chain(right.iter()).all(Value::is_known);
            all_present.then(|| equal_items(left, right) == Some(true))
        }
        (Data::Sequence(left), Data::Sequence(right)) => equal_items(left, right),
        (Data::Mapping(left), Data::Mapping(right)) => equal_entries(left, right),
        _ => Some(false),
    }
}

/// The first pair that is not known to be equal decides.
fn equal_items(left: &[Value], right: &[Value]) -> Option<bool> {
    if left.len() != right.len() {
        return Some(false);
    }
    let mut answers = left.iter().zip(right).map(|(left, right)| equal(left, right));
    answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
}

/// Entries have no order, so any pair that is known to differ decides.
fn equal_entries(left: &Entries, right: &Entries) -> Option<bool> {
    if !left.keys().eq(right.keys()) {
        return Some(false);
    }
    let mut answer = Some(true);
    for (left, right) in left.values().zip(right.values()) {
        match equal(left, right) {
            Some(false) => return Some(false),
            Some(true) => {}
            None => answer = None,
        }
    }
    answer
}

/// Whether some unknown in the value has yet to get its type.
fn has_pending_type(value: &Value) -> bool {
    match &value.data {
        Data::Unknown(unknown) => unknown.ty.has_dynamic(),
        _ => !value.is_wholly_known() && value.elements().any(has_pending_type),
    }
}
