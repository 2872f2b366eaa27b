//! One value, written as an expression that shows its type.

use std::collections::HashSet;

use loam_lang::diagnostic::printable;
use loam_lang::value::Data;
use loam_lang::{Marks, Type, Value};

use super::style::quoted;

/// A value as `console` and `output` print it, without a final newline.
pub fn value(value: &Value) -> String {
    write(value, "")
}

fn write(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let enclose = |open: char, lines: String, close: char| {
        let end = if lines.is_empty() { String::new() } else { format!("\n{indent}") };
        let literal = format!("{open}{lines}{end}{close}");
        match conversion(&value.ty()) {
            Some(function) => format!("{function}({literal})"),
            None => literal,
        }
    };
    match value.data() {
        Data::Unknown(_) => "(known after apply)".into(),
        _ if value.marks().contains(Marks::SENSITIVE) => "(sensitive value)".into(),
        _ if value.marks().contains(Marks::EPHEMERAL) => "(ephemeral value)".into(),
        Data::Null(ty) => null(ty),
        Data::Bool(flag) => flag.to_string(),
        Data::Number(number) => number.to_string(),
        Data::String(text) if text.contains('\n') => heredoc(&printable(text), indent),
        Data::String(text) => quoted(text),
        Data::Sequence(items) => {
            let lines = items.iter().map(|item| format!("\n{inner}{},", write(item, &inner)));
            enclose('[', lines.collect(), ']')
        }
        Data::Mapping(entries) => {
            let lines = entries
                .iter()
                .map(|(key, entry)| format!("\n{inner}{} = {}", quoted(key), write(entry, &inner)));
            enclose('{', lines.collect(), '}')
        }
    }
}

fn conversion(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Bool => Some("tobool"),
        Type::Number => Some("tonumber"),
        Type::String => Some("tostring"),
        Type::List(_) => Some("tolist"),
        Type::Set(_) => Some("toset"),
        Type::Map(_) => Some("tomap"),
        Type::Dynamic | Type::Tuple(_) | Type::Object(_) => None,
    }
}

fn null(ty: &Type) -> String {
    match (conversion(ty), ty.element()) {
        (Some(function), Some(element)) => format!("{function}(null) /* of {element} */"),
        (Some(function), None) => format!("{function}(null)"),
        _ if *ty == Type::Dynamic => "null".into(),
        _ => format!("null /* {ty} */"),
    }
}

fn heredoc(text: &str, indent: &str) -> String {
    let taken: HashSet<_> = text.split('\n').map(str::trim).collect();
    let mut marker = String::from("EOT");
    while taken.contains(&*marker) {
        marker.push('_');
    }
    let opener = if indent.is_empty() { "<<" } else { "<<-" };
    format!("{opener}{marker}\n{text}\n{marker}").replace('\n', &format!("\n{indent}"))
}
