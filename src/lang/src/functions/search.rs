//! Functions that look for equal values.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::collections::{element_type, is_ordered, is_sequence};
use super::memo::{self, Memo};
use super::signature::{Call, Function, Outcome, any, failure, fault, typed};
use crate::value::{Data, convert, unify};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let list = || typed(Type::list(Type::Dynamic));
    vec![
        Function::new("contains", [any().only_inspected(), any()], Type::Bool, contains),
        Function::new("index", [any().only_inspected(), any()], Type::Number, index),
        Function::generic("distinct", [list()], |call| Ok(call[0].ty()), distinct).remembered(),
        Function::generic("matchkeys", [list(), list(), list()], matchkeys_type, matchkeys),
    ]
}

fn contains(call: &Call) -> Outcome {
    if !is_sequence(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list, tuple or set"));
    }
    let surely_later = || call.items(0).iter().any(|item| equal(item, &call[1]) == Some(true));
    Ok(match search(&call[0], &call[1]) {
        Search::Found(_) => Value::bool(true),
        Search::Absent => Value::bool(false),
        Search::Undecided if surely_later() => Value::bool(true),
        Search::Undecided => Value::unknown(Type::Bool),
    })
}

fn index(call: &Call) -> Outcome {
    if !is_ordered(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list or tuple"));
    }
    match search(&call[0], &call[1]) {
        Search::Found(position) => Ok(Value::number(position)),
        Search::Undecided => Ok(Value::unknown(Type::Number)),
        Search::Absent => Err(failure("no element of the list equals the given value")),
    }
}

fn distinct(call: &Call) -> Outcome {
    if !call[0].is_wholly_known() {
        return Ok(Value::unknown(call[0].ty()));
    }
    let mut seen = HashSet::new();
    let firsts = call.items(0).iter().filter(|item| seen.insert(Key((*item).clone())));
    Ok(Value::list(element_type(&call[0]), firsts.cloned().collect()))
}

fn matchkeys_type(call: &Call) -> Outcome<Type> {
    key_list_type(call).map(|_| call[0].ty())
}

fn key_list_type(call: &Call) -> Outcome<Type> {
    unify(&[call[1].ty(), call[2].ty()])
        .ok_or_else(|| fault(2, "the keys to look for must have the same type as the keys"))
}

fn matchkeys(call: &Call) -> Outcome {
    let ty = key_list_type(call)?;
    if call.items(0).len() != call.items(1).len() {
        return Err(fault(1, "there must be as many keys as values"));
    }
    let selection = |items| Ok(Value::list(element_type(&call[0]), items));
    if call.items(2).is_empty() {
        return selection(Vec::new());
    }
    if !call[0].is_wholly_known() || !call[1].is_wholly_known() {
        return Ok(Value::unknown(call[0].ty()));
    }
    let converted = |position| {
        convert(&call[position], &ty)
            .map_err(|error| call.fault_with_cause(position, "the keys differ in type", error))
    };
    let (keys, wanted) = (converted(1)?, converted(2)?);
    let mut selected = Vec::new();
    for (key, value) in keys.as_sequence().unwrap_or_default().iter().zip(call.items(0)) {
        match search(&wanted, key) {
            Search::Found(_) => selected.push(value.clone()),
            Search::Absent => {}
            // OpenTofu plans an empty list here, not an unknown one.
            Search::Undecided => return selection(Vec::new()),
        }
    }
    selection(selected)
}

enum Search {
    Found(usize),
    /// An unknown comes before any match.
    Undecided,
    Absent,
}

fn search(sequence: &Value, wanted: &Value) -> Search {
    if memo::is_large(sequence) && sequence.is_wholly_known() && wanted.is_wholly_known() {
        let first = first_positions(sequence).get(&Key(wanted.clone())).copied();
        return first.map_or(Search::Absent, Search::Found);
    }
    for (position, item) in sequence.as_sequence().unwrap_or_default().iter().enumerate() {
        match equal(item, wanted) {
            Some(true) => return Search::Found(position),
            Some(false) => {}
            None => return Search::Undecided,
        }
    }
    Search::Absent
}

type Positions = Rc<HashMap<Key, usize>>;

fn first_positions(sequence: &Value) -> Positions {
    thread_local!(static POSITIONS: Memo<Positions> = const { Memo::new() });
    let build = || {
        let items = sequence.as_sequence().unwrap_or_default().iter().cloned().map(Key);
        Rc::new(items.enumerate().rev().map(|(position, key)| (key, position)).collect())
    };
    POSITIONS.with(|positions| positions.get_or_compute("positions", sequence, build))
}

fn equal(left: &Value, right: &Value) -> Option<bool> {
    left.equals(right).as_bool()
}

/// A wholly known value as the key of a hash table, under the language's own equality.
pub(super) struct Key(pub Value);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        equal(&self.0, &other.0) == Some(true)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_value(&self.0, state);
    }
}

fn hash_value(value: &Value, state: &mut impl Hasher) {
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => state.write_u8(2),
        Data::Bool(value) => value.hash(state),
        Data::Number(number) => match number.to_i64() {
            Some(whole) => whole.hash(state),
            None => number.to_f64().to_bits().hash(state),
        },
        Data::String(text) => text.hash(state),
        Data::Sequence(items) => items.iter().for_each(|item| hash_value(item, state)),
        Data::Mapping(entries) => entries.iter().for_each(|(name, value)| {
            name.hash(state);
            hash_value(value, state);
        }),
    }
}
