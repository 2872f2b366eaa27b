//! `format` and `formatlist`.

mod numeric;
mod verb;

use self::verb::Verb;
use super::collections::{is_sequence, known_length};
use super::graphemes::graphemes;
use super::limits::check_text_length;
use super::signature::{Call, Function, Outcome, any, fault, string};
use crate::value::{Data, convert};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let operand = || any().or_null().or_unknown();
    vec![
        Function::of_text("format", format).variadic(operand()),
        Function::new("formatlist", [string()], Type::list(Type::String), formatlist)
            .variadic(operand()),
    ]
}

fn format(call: &Call) -> Outcome {
    let operands = &call.arguments[1..];
    if operands.iter().all(Value::is_wholly_known) {
        return fill(call, operands).map(Value::string);
    }
    let prefix = call.text(0).split_once('%').map_or("", |(prefix, _)| prefix);
    Ok(Value::unknown_after(prefix))
}

/// Sequences give one operand to each row, and any other value is repeated.
fn formatlist(call: &Call) -> Outcome {
    let Some(rows) = row_count(call)? else { return Ok(Value::unknown(Type::list(Type::String))) };
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for row in 0..rows {
        let pick = |value: &Value| value.as_sequence().map_or(value, |items| &items[row]).clone();
        let operands: Vec<Value> = call.arguments[1..].iter().map(pick).collect();
        if !operands.iter().all(Value::is_wholly_known) {
            lines.push(Value::unknown(Type::String).not_null());
            continue;
        }
        let line = fill(call, &operands)?;
        bytes += line.len();
        check_text_length(bytes)?;
        lines.push(Value::string(line));
    }
    Ok(Value::list(Type::String, lines))
}

/// `None` while an operand that is or may be a sequence is unknown.
fn row_count(call: &Call) -> Outcome<Option<usize>> {
    let (mut rows, mut is_known) = (None, true);
    for (position, operand) in call.arguments.iter().enumerate().skip(1) {
        let ty = operand.ty();
        if operand.is_null() || !(is_sequence(&ty) || ty == Type::Dynamic) {
            continue;
        }
        let length = known_length(operand);
        is_known &= operand.is_known() && length.is_some();
        if let Some((length, rows)) = length.zip(rows).filter(|(length, rows)| length != rows) {
            return Err(fault(
                position,
                format!("its length is {length}, but an earlier list's is {rows}"),
            ));
        }
        rows = rows.or(length);
    }
    Ok(is_known.then_some(rows.unwrap_or(1)))
}

fn fill(call: &Call, operands: &[Value]) -> Outcome<String> {
    let malformed = |cause| call.fault_with_cause(0, "the format is not valid", cause);
    let (mut output, mut rest) = (String::new(), call.text(0));
    let (mut position, mut highest) = (0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        output.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            output.push('%');
            rest = after;
            continue;
        }
        let verb = Verb::parse(after).map_err(malformed)?;
        rest = &after[verb.text.len()..];
        position = verb.position.unwrap_or(position + 1);
        highest = highest.max(position);
        let operand = operands.get(position - 1).ok_or_else(|| {
            malformed(format!("%{} needs value {position}, which was not given", verb.text))
        })?;
        output += &apply(&verb, operand).map_err(|cause| {
            call.fault_with_cause(
                position,
                &format!("the value does not suit %{}", verb.letter),
                cause,
            )
        })?;
        check_text_length(output.len())?;
    }
    if highest < operands.len() {
        return Err(fault(highest + 1, "the format has no verb for this value"));
    }
    Ok(output + rest)
}

fn apply(verb: &Verb, operand: &Value) -> Result<String, String> {
    let wanted = match verb.letter {
        'v' => Type::Dynamic,
        't' => Type::Bool,
        's' | 'q' => Type::String,
        _ => Type::Number,
    };
    let operand = convert(operand, &wanted).map_err(|error| error.to_string())?;
    let json = |value: &Value| value.to_json().map_err(|error| error.to_string());
    let text = match (verb.letter, operand.data()) {
        ('v', Data::String(text)) if !verb.has_flag('#') => text.to_string(),
        ('v', Data::Number(number)) if !verb.has_flag('#') => numeric::shortest(number),
        ('v', _) => json(&operand)?,
        ('s', Data::String(text)) => truncated(verb, text),
        ('q', Data::String(text)) => json(&Value::string(truncated(verb, text)))?,
        (_, Data::Bool(value)) => return Ok(value.to_string()),
        ('b' | 'd' | 'o' | 'x' | 'X', Data::Number(number)) => {
            return numeric::integer(verb, number);
        }
        (_, Data::Number(number)) => return Ok(numeric::float(verb, number)),
        _ => return Err("it is null".into()),
    };
    Ok(padded(verb, text))
}

/// A precision of zero keeps everything, as in OpenTofu.
fn truncated(verb: &Verb, text: &str) -> String {
    match verb.precision {
        None | Some(0) => text.into(),
        Some(precision) => graphemes(text).take(precision).collect(),
    }
}

fn padded(verb: &Verb, text: String) -> String {
    let missing = verb.width - graphemes(&text).take(verb.width).count();
    let padding = if verb.has_flag('0') { "0" } else { " " }.repeat(missing);
    if verb.has_flag('-') { text + &padding } else { padding + &text }
}
