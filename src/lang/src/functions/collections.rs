//! Functions that reduce a collection to one value, and what the other families ask of collections.

use super::graphemes::graphemes;
use super::signature::{Call, Function, Outcome, any, failure, fault, typed};
use crate::value::{Data, Refinements, convert, unify};
use crate::{Number, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let bools = || typed(Type::list(Type::Bool));
    let candidate = || any().or_null().or_unknown();
    vec![
        Function::new(
            "length",
            [any().or_untyped().or_unknown().with_marks()],
            Type::Number,
            length,
        ),
        Function::new("alltrue", [bools()], Type::Bool, alltrue).remembered(),
        Function::new("anytrue", [bools()], Type::Bool, anytrue).remembered(),
        Function::new("sum", [any()], Type::Number, sum).remembered(),
        Function::generic("one", [any()], one_type, one).nullable(),
        Function::new("coalesce", [], Type::Dynamic, coalesce).variadic(candidate()),
        Function::new("coalescelist", [], Type::Dynamic, coalescelist).variadic(candidate()),
    ]
}

fn length(call: &Call) -> Outcome {
    let value = &call[0];
    let length = match value.ty() {
        Type::Bool | Type::Number => return Err(call.wrong_type(0, "a string or collection")),
        Type::Dynamic => Value::unknown(Type::Number),
        Type::String if value.is_known() => Value::number(graphemes(call.text(0)).count()),
        Type::String => number_between(graphemes(known_prefix(value)).count(), None),
        _ => match value.length_bounds() {
            (least, Some(most)) if least == most => Value::number(least),
            (least, most) => number_between(least, most.or(Some(i64::MAX as usize))),
        },
    };
    Ok(length.marked(value.marks()))
}

fn number_between(least: usize, most: Option<usize>) -> Value {
    let inclusive = |bound| (Number::from(bound), true);
    let (min, max) = (Some(inclusive(least)), most.map(inclusive));
    Value::refined(Type::Number, Refinements { not_null: true, min, max, ..Refinements::default() })
}

/// The first element that is not true decides, so a later `false` does not settle an unknown.
fn alltrue(call: &Call) -> Outcome {
    Ok(match call.items(0).iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if !item.is_known() => Value::unknown(Type::Bool),
        other => Value::bool(other.is_none()),
    })
}

fn anytrue(call: &Call) -> Outcome {
    let found = call.items(0).iter().any(|item| item.as_bool() == Some(true));
    let settled = found || call[0].is_wholly_known();
    Ok(Value::verdict(settled.then_some(found)))
}

fn sum(call: &Call) -> Outcome {
    if !is_sequence(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list, tuple or set"));
    }
    if !call[0].is_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut terms = call.items(0).iter().enumerate().map(|(position, item)| {
        let term = convert(item, &Type::Number).ok().and_then(|term| term.as_number().cloned());
        term.ok_or_else(|| fault(0, format!("element {position} is not a number")))
    });
    let first = terms.next().ok_or_else(|| fault(0, "there is nothing to add up"))??;
    terms.try_fold(first, |total, term| total.plus(&term?).map_err(failure)).map(Value::number)
}

const AT_MOST_ONE: &str = "a list, tuple or set with at most one element is required";

fn one_type(call: &Call) -> Outcome<Type> {
    match call[0].ty() {
        Type::List(_) | Type::Set(_) => Ok(element_type(&call[0])),
        Type::Tuple(types) if types.len() <= 1 => {
            Ok(types.first().cloned().unwrap_or(Type::Dynamic))
        }
        _ => Err(fault(0, AT_MOST_ONE)),
    }
}

fn one(call: &Call) -> Outcome {
    let ty = one_type(call)?;
    match call.items(0) {
        [] => Ok(Value::null(ty)),
        [only] => Ok(only.clone()),
        _ if known_length(&call[0]).is_none() => Ok(Value::unknown(ty)),
        _ => Err(fault(0, AT_MOST_ONE)),
    }
}

fn coalesce(call: &Call) -> Outcome {
    let types: Vec<Type> = call.arguments.iter().map(Value::ty).collect();
    let ty = unify(&types).ok_or_else(|| failure("the arguments have no type in common"))?;
    for (position, argument) in call.arguments.iter().enumerate() {
        let value = convert(argument, &ty).map_err(|error| {
            call.fault_with_cause(position, "the value does not fit the other arguments", error)
        })?;
        if !value.is_known() {
            return Ok(Value::unknown(ty));
        }
        let is_blank = ty == Type::String && value.as_str() == Some("");
        if !value.is_null() && !is_blank {
            return Ok(value);
        }
    }
    Err(failure("every argument is null or an empty string"))
}

fn coalescelist(call: &Call) -> Outcome {
    let known = call.arguments.iter().take_while(|argument| argument.is_known()).count();
    if let Some(position) = (0..known).find(|position| !is_ordered(&call[*position].ty())) {
        return Err(call.wrong_type(position, "a list or tuple"));
    }
    match (0..known).find(|position| !call.items(*position).is_empty()) {
        Some(position) => Ok(call[position].clone()),
        None if known < call.arguments.len() => Ok(Value::dynamic()),
        None => Err(failure("every argument is null or empty")),
    }
}

pub(super) fn is_ordered(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Tuple(_))
}

pub(super) fn is_sequence(ty: &Type) -> bool {
    is_ordered(ty) || matches!(ty, Type::Set(_))
}

/// The element type of a list, set or map.
pub(super) fn element_type(collection: &Value) -> Type {
    collection.ty().element().cloned().unwrap_or(Type::Dynamic)
}

/// What an unknown string is known to start with.
pub(super) fn known_prefix(value: &Value) -> &str {
    let Data::Unknown(unknown) = value.data() else { return "" };
    unknown.refinements.prefix.as_deref().unwrap_or_default()
}

pub(super) fn known_length(collection: &Value) -> Option<usize> {
    let (least, most) = collection.length_bounds();
    most.filter(|most| *most == least)
}

/// An unknown collection that will not be null and whose length lies within the bounds.
pub(super) fn unknown_with_length(ty: Type, bounds: (usize, Option<usize>)) -> Value {
    let (min_length, max_length) = bounds;
    let refinements =
        Refinements { not_null: true, min_length, max_length, ..Refinements::default() };
    Value::refined(ty, refinements)
}

pub(super) fn string_list<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::string).collect())
}
