//! Functions on maps and objects.

use std::collections::BTreeMap;

use super::CallError;
use super::collections::{element_type, string_list};
use super::signature::{Call, Function, Outcome, any, failure, fault, string, typed, wrong_count};
use crate::value::convert;
use crate::{Marks, Str, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let marked = || any().with_marks();
    let strings = || Type::list(Type::String);
    let lists = || Type::map(strings());
    vec![
        Function::new("keys", [marked().or_unknown()], Type::Dynamic, keys).remembered(),
        Function::generic("values", [marked()], values_type, values).remembered(),
        Function::generic("lookup", [marked(), string().with_marks()], lookup_type, lookup)
            .variadic(marked().or_null().or_unknown())
            .nullable(),
        Function::generic("merge", [], merge_type, merge).variadic(marked().or_null()),
        Function::generic("zipmap", [typed(strings()).with_marks(), marked()], zipmap_type, zipmap),
        Function::new("transpose", [typed(lists())], lists(), transpose).remembered(),
    ]
}

const MAPPING: &str = "a map or object";

fn keys(call: &Call) -> Outcome {
    let keys = match call[0].ty() {
        Type::Object(object) => Value::tuple(object.attributes.keys().map(Value::string).collect()),
        Type::Map(_) if call[0].is_known() => string_list(call.entries(0).keys()),
        Type::Map(_) => Value::unknown(Type::list(Type::String)),
        _ => return Err(call.wrong_type(0, MAPPING)),
    };
    Ok(keys.marked(call.marks()))
}

fn values_type(call: &Call) -> Outcome<Type> {
    match call[0].ty() {
        Type::Object(object) => Ok(Type::tuple(object.attributes.values().cloned())),
        Type::Map(element) => Ok(Type::List(element)),
        _ => Err(call.wrong_type(0, MAPPING)),
    }
}

fn values(call: &Call) -> Outcome {
    let items = call.entries(0).values().cloned().collect();
    let values = match values_type(call)? {
        Type::Tuple(_) => Value::tuple(items),
        _ => Value::list(element_type(&call[0]), items),
    };
    Ok(values.marked(call.marks()))
}

fn lookup_type(call: &Call) -> Outcome<Type> {
    let default = lookup_default(call)?;
    let Type::Object(object) = call[0].ty() else { return Ok(element_type(&call[0])) };
    let Some(key) = call[1].as_str() else { return Ok(Type::Dynamic) };
    let found = object.attributes.get(key).cloned();
    found.or(default.map(|default| default.ty())).ok_or_else(|| missing_key(call))
}

fn lookup(call: &Call) -> Outcome {
    let default = lookup_default(call)?;
    let found = call[0].get(call.text(1)).cloned().or(default).ok_or_else(|| missing_key(call))?;
    Ok(found.marked(call[0].marks() | call[1].marks()))
}

/// The default must fit a map's elements even where the key is present.
fn lookup_default(call: &Call) -> Outcome<Option<Value>> {
    if call.arguments.len() > 3 {
        return Err(wrong_count("lookup", "2 or 3", call.arguments.len()));
    }
    let default = call.arguments.get(2);
    match call[0].ty() {
        Type::Object(_) => Ok(default.cloned()),
        Type::Map(element) => {
            default.map(|value| convert(value, &element)).transpose().map_err(|error| {
                call.fault_with_cause(2, "the default does not fit the map's elements", error)
            })
        }
        _ => Err(call.wrong_type(0, MAPPING)),
    }
}

fn missing_key(call: &Call) -> CallError {
    fault(1, format!("there is no key {}, and no default was given", call.shown(1)))
}

fn merge_type(call: &Call) -> Outcome<Type> {
    if !check_mergeable(call)? {
        return Ok(Type::Dynamic);
    }
    if let Some(ty) = shared_type(&call.arguments) {
        return Ok(ty);
    }
    let mut attributes = BTreeMap::new();
    for argument in call.arguments.iter().filter(|argument| !argument.is_null()) {
        match (argument.ty(), argument.as_mapping()) {
            (Type::Object(object), _) => attributes.extend(object.attributes.clone()),
            (_, Some(entries)) => {
                attributes.extend(entries.iter().map(|(key, value)| (key.clone(), value.ty())));
            }
            (_, None) => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

/// Maps of one type give a map; any other mix gives an object.
fn merge(call: &Call) -> Outcome {
    check_mergeable(call)?;
    let mut entries = Vec::new();
    let mut marks = Marks::NONE;
    for (position, argument) in call.arguments.iter().enumerate() {
        if argument.is_null() {
            continue;
        }
        if argument.as_mapping().is_none() && argument.as_sequence() != Some(&[]) {
            return Err(call.wrong_type(position, MAPPING));
        }
        marks |= argument.marks();
        entries.extend(call.entries(position).iter().map(|(k, v)| (k.clone(), v.clone())));
    }
    let merged = match shared_type(&call.arguments) {
        Some(Type::Map(element)) => Value::map((*element).clone(), entries),
        _ => Value::object(entries),
    };
    Ok(merged.marked(marks))
}

/// Checks types up to the first argument that has none, and tells whether all have one.
fn check_mergeable(call: &Call) -> Outcome<bool> {
    for (position, argument) in call.arguments.iter().enumerate() {
        match argument.ty() {
            Type::Map(_) | Type::Object(_) => {}
            Type::Dynamic => return Ok(false),
            _ => return Err(call.wrong_type(position, MAPPING)),
        }
    }
    Ok(true)
}

fn shared_type(values: &[Value]) -> Option<Type> {
    let first = values.first()?.ty();
    values.iter().all(|value| value.ty() == first).then_some(first)
}

fn zipmap_type(call: &Call) -> Outcome<Type> {
    match call[1].ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(_) if !call[0].is_wholly_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            Ok(Type::object(zipped_keys(call, types.len())?.into_iter().zip(types.iter().cloned())))
        }
        _ => Err(call.wrong_type(1, "a list or tuple")),
    }
}

fn zipmap(call: &Call) -> Outcome {
    let ty = zipmap_type(call)?;
    if !call[0].is_wholly_known() {
        return Ok(Value::unknown(ty).marked(call.marks()));
    }
    let values = call.items(1);
    let entries = zipped_keys(call, values.len())?.into_iter().zip(values.iter().cloned());
    let zipped = match ty {
        Type::Map(element) => Value::map((*element).clone(), entries),
        _ => Value::object(entries),
    };
    Ok(zipped.marked(call[0].deep_marks() | call[1].marks()))
}

fn zipped_keys(call: &Call, values: usize) -> Outcome<Vec<Str>> {
    let keys = call.items(0);
    if keys.len() != values {
        return Err(failure(format!(
            "keys and values differ in number: {} and {values}",
            keys.len()
        )));
    }
    let text = |(position, key): (usize, &Value)| {
        key.as_str().map(Str::from).ok_or_else(|| fault(0, format!("key {position} is null")))
    };
    keys.iter().enumerate().map(text).collect()
}

fn transpose(call: &Call) -> Outcome {
    if !call[0].is_wholly_known() {
        return Ok(Value::unknown(call[0].ty()));
    }
    let has_null = || fault(0, "neither a list nor a string in it may be null");
    let mut owners: BTreeMap<&str, Vec<&Str>> = BTreeMap::new();
    for (key, list) in call.entries(0) {
        for item in list.as_sequence().ok_or_else(has_null)? {
            owners.entry(item.as_str().ok_or_else(has_null)?).or_default().push(key);
        }
    }
    let entries = owners.into_iter().map(|(item, keys)| (item, string_list(keys)));
    Ok(Value::map(Type::list(Type::String), entries))
}
