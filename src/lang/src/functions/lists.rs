//! Functions on lists and tuples.

use std::ops::Range;

use super::collections::{
    element_type, is_ordered, is_sequence, known_length, unknown_with_length,
};
use super::limits::MAX_RANGE_LENGTH;
use super::signature::{Call, Function, Outcome, any, failure, fault, number, typed, wrong_count};
use crate::value::{convert, unify};
use crate::{Marks, Number, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let sequence = || any().with_marks();
    let strings = || Type::list(Type::String);
    let chunked = [typed(Type::list(Type::Dynamic)).with_marks(), number().with_marks()];
    vec![
        Function::generic("element", [sequence(), number()], element_result_type, element)
            .nullable(),
        Function::generic("slice", [sequence(), number(), number()], slice_type, slice),
        Function::generic("concat", [sequence()], concat_type, concat).variadic(sequence()),
        Function::generic("reverse", [sequence()], reverse_type, reverse).remembered(),
        Function::generic("chunklist", chunked, |call| Ok(Type::list(call[0].ty())), chunklist),
        Function::new("flatten", [sequence()], Type::Dynamic, flatten).remembered(),
        Function::new("compact", [typed(strings())], strings(), compact).remembered(),
        Function::new("sort", [typed(strings()).or_unknown()], strings(), sort).remembered(),
        Function::new("range", [], Type::list(Type::Number), range).variadic(number()),
    ]
}

fn element_result_type(call: &Call) -> Outcome<Type> {
    match call[0].ty() {
        Type::List(element) => Ok((*element).clone()),
        Type::Tuple(_) if !call[1].is_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(types[wrapped_index(call, types.len())?].clone()),
        _ => Err(call.wrong_type(0, "a list or tuple")),
    }
}

fn element(call: &Call) -> Outcome {
    if !is_ordered(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list or tuple"));
    }
    let items = call.items(0);
    Ok(items[wrapped_index(call, items.len())?].clone().marked(call.marks()))
}

fn wrapped_index(call: &Call, length: usize) -> Outcome<usize> {
    let index = call.integer(1)?.checked_rem_euclid(length as i64);
    index.map(|index| index as usize).ok_or_else(|| fault(0, "the list is empty"))
}

fn slice_type(call: &Call) -> Outcome<Type> {
    Ok(match (call[0].ty(), slice_range(call)?) {
        (Type::Tuple(types), Some(range)) => Type::tuple(types[range].iter().cloned()),
        (Type::Tuple(_), None) => Type::Dynamic,
        (list, _) => list,
    })
}

fn slice(call: &Call) -> Outcome {
    let items = call.items(0)[slice_range(call)?.unwrap_or_default()].to_vec();
    Ok(sequence_like(&call[0], items).marked(call.marks()))
}

/// `None` while either end is unknown.
fn slice_range(call: &Call) -> Outcome<Option<Range<usize>>> {
    if !is_ordered(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list or tuple"));
    }
    let bound = |position: usize| {
        if !call[position].is_known() {
            return Ok(None);
        }
        let index = usize::try_from(call.integer(position)?)
            .map_err(|_| fault(position, "the index must not be negative"))?;
        if known_length(&call[0]).is_some_and(|length| index > length) {
            return Err(fault(position, "the index is past the end of the list"));
        }
        Ok(Some(index))
    };
    match bound(1)?.zip(bound(2)?) {
        Some((start, end)) if start > end => Err(fault(1, "the start must not be after the end")),
        ends => Ok(ends.map(|(start, end)| start..end)),
    }
}

/// A tuple if `model` is one, and otherwise a list of its element type.
fn sequence_like(model: &Value, items: Vec<Value>) -> Value {
    match model.ty() {
        Type::Tuple(_) => Value::tuple(items),
        _ => Value::list(element_type(model), items),
    }
}

/// Lists whose types unify give a list; any other mix gives a tuple.
fn concat_type(call: &Call) -> Outcome<Type> {
    let types: Vec<Type> = call.arguments.iter().map(Value::ty).collect();
    if types.iter().all(|ty| matches!(ty, Type::List(_)))
        && let Some(list) = unify(&types)
    {
        return Ok(list);
    }
    let mut elements = Vec::new();
    for (position, ty) in types.iter().enumerate() {
        match ty {
            Type::Tuple(types) => elements.extend_from_slice(types),
            Type::List(_) if !call[position].is_known() => return Ok(Type::Dynamic),
            Type::List(_) => elements.extend(call.items(position).iter().map(Value::ty)),
            _ => return Err(call.wrong_type(position, "a list or tuple")),
        }
    }
    Ok(Type::tuple(elements))
}

fn concat(call: &Call) -> Outcome {
    let ty = concat_type(call)?;
    let Type::List(element) = &ty else {
        let parts = call.arguments.iter().filter_map(Value::as_sequence);
        return Ok(Value::tuple(parts.flatten().cloned().collect()).marked(call.marks()));
    };
    let mut items = Vec::new();
    for (position, argument) in call.arguments.iter().enumerate() {
        let list = convert(argument, &ty).map_err(|error| {
            call.fault_with_cause(position, "the list does not fit the others", error)
        })?;
        items.extend_from_slice(list.as_sequence().unwrap_or_default());
    }
    Ok(Value::list((**element).clone(), items).marked(call.marks()))
}

fn reverse_type(call: &Call) -> Outcome<Type> {
    match call[0].ty() {
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element)),
        _ => Err(call.wrong_type(0, "a list, tuple or set")),
    }
}

fn reverse(call: &Call) -> Outcome {
    reverse_type(call)?;
    let items = call.items(0).iter().rev().cloned().collect();
    Ok(sequence_like(&call[0], items).marked(call.marks()))
}

fn chunklist(call: &Call) -> Outcome {
    let size = match usize::try_from(call.integer(1)?) {
        Ok(0) => usize::MAX,
        Ok(size) => size,
        Err(_) => return Err(fault(1, "the size must not be negative")),
    };
    let chunks = call.items(0).chunks(size).map(|chunk| sequence_like(&call[0], chunk.to_vec()));
    Ok(Value::list(call[0].ty(), chunks.collect()).marked(call.marks()))
}

fn flatten(call: &Call) -> Outcome {
    if call[0].is_wholly_known() && !is_sequence(&call[0].ty()) {
        return Err(call.wrong_type(0, "a list, tuple or set"));
    }
    let mut flat = Flattened::default();
    flat.add(&call[0]);
    let result = if flat.length_unknown { Value::dynamic() } else { Value::tuple(flat.items) };
    Ok(result.marked(flat.marks))
}

#[derive(Default)]
struct Flattened {
    items: Vec<Value>,
    marks: Marks,
    length_unknown: bool,
}

impl Flattened {
    fn add(&mut self, sequence: &Value) {
        self.marks |= sequence.marks();
        let Some(items) = sequence.as_sequence().filter(|_| known_length(sequence).is_some())
        else {
            self.length_unknown = true;
            return;
        };
        for item in items {
            let ty = item.ty();
            if is_sequence(&ty) && !item.is_null() {
                self.add(item);
                continue;
            }
            // OpenTofu overlooks that a marked unknown of no type could be a list.
            self.length_unknown |=
                ty == Type::Dynamic && !item.is_known() && item.marks().is_empty();
            self.items.push(item.clone());
        }
    }
}

fn compact(call: &Call) -> Outcome {
    if !call[0].is_wholly_known() {
        return Ok(Value::unknown(call[0].ty()));
    }
    let kept = call.items(0).iter().filter(|item| item.as_str().is_some_and(|s| !s.is_empty()));
    Ok(Value::list(Type::String, kept.cloned().collect()))
}

fn sort(call: &Call) -> Outcome {
    if !call[0].is_wholly_known() {
        return Ok(unknown_with_length(call[0].ty(), call[0].length_bounds()));
    }
    let mut items = call.items(0).to_vec();
    if let Some(position) = items.iter().position(Value::is_null) {
        return Err(fault(0, format!("element {position} is null, which cannot be sorted")));
    }
    items.sort_unstable_by(|left, right| left.as_str().cmp(&right.as_str()));
    Ok(Value::list(Type::String, items))
}

fn range(call: &Call) -> Outcome {
    let zero = Number::from(0);
    let (mut next, end) = match call.arguments.len() {
        1 => (zero.clone(), call.number(0)),
        2 | 3 => (call.number(0), call.number(1)),
        given => return Err(wrong_count("range", "1, 2 or 3", given)),
    };
    let step = match call.arguments.len() {
        3 => call.number(2),
        _ => Number::from(if end < next { -1 } else { 1 }),
    };
    let onwards = if step < zero { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
    if next.cmp_exactly(&end) == onwards {
        return Err(fault(1, "the step leads away from this end"));
    }
    let mut numbers = Vec::new();
    while end.cmp(&next) == onwards {
        if step == zero {
            return Err(fault(2, "the step must not be zero"));
        }
        if numbers.len() == MAX_RANGE_LENGTH {
            return Err(failure(format!(
                "the range is past the limit of {MAX_RANGE_LENGTH} numbers"
            )));
        }
        numbers.push(Value::number(next.clone()));
        next = next.plus(&step).map_err(failure)?;
    }
    Ok(Value::list(Type::Number, numbers))
}
