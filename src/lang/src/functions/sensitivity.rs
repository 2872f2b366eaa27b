//! Functions that read and change marks.

use super::signature::{Call, Function, Outcome, any};
use crate::{Marks, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let anything = || [any().or_null().or_unknown().with_marks()];
    let remarking = |name, body| Function::new(name, anything(), Type::Dynamic, body).nullable();
    vec![
        remarking("sensitive", |call| Ok(call[0].clone().marked(Marks::SENSITIVE))),
        remarking("nonsensitive", nonsensitive),
        remarking("ephemeralasnull", |call| Ok(ephemeral_as_null(&call[0]))),
        Function::new("issensitive", anything(), Type::Bool, issensitive),
    ]
}

fn nonsensitive(call: &Call) -> Outcome {
    Ok(call[0].clone().unmarked().marked(call.marks().without(Marks::SENSITIVE)))
}

/// An unknown may yet gain the mark, or lose it.
fn issensitive(call: &Call) -> Outcome {
    if !call[0].is_known() {
        return Ok(Value::unknown(Type::Bool));
    }
    Ok(Value::bool(call.marks().contains(Marks::SENSITIVE)))
}

fn ephemeral_as_null(value: &Value) -> Value {
    let marks = value.marks().without(Marks::EPHEMERAL);
    if !value.is_known() {
        return Value::unknown(value.ty()).marked(marks);
    }
    if value.marks().contains(Marks::EPHEMERAL) {
        return Value::null(value.ty()).marked(marks);
    }
    if value.is_wholly_known() && !value.deep_marks().contains(Marks::EPHEMERAL) {
        return value.clone();
    }
    value.map_elements(|_, element| ephemeral_as_null(element)).marked(marks)
}
