//! JSON read as expressions, with the spans and repeated keys that serde would lose.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::lexer::Mode;
use super::parser::{Parsed, Parser, too_deep};
use super::{Expr, ExprKind, MAX_NESTING};
use crate::{Diagnostic, Number, SourceFile, Span, Type, Value};

pub(super) fn parse(file: &Arc<SourceFile>) -> Parsed<Expr> {
    let text = file.text.strip_prefix('\u{feff}').unwrap_or(&file.text);
    let position = file.text.len() - text.len();
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let start = file.text.floor_char_boundary(position + offset);
        let span = Span::new(file, start..file.text.ceil_char_boundary(start + 1));
        return Err(invalid(error, &span));
    }
    Reader { file, position }.value(0)
}

fn invalid(cause: impl std::fmt::Display, span: &Span) -> Diagnostic {
    Diagnostic::error("Invalid JSON", format!("This cannot be read as JSON: {cause}.")).at(span)
}

/// Walks text that is already known to be JSON.
struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    position: usize,
}

impl<'a> Reader<'a> {
    /// The text from the next value or closing bracket on.
    fn rest(&mut self) -> &'a str {
        let rest = &self.file.text[self.position..];
        let rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.position = self.file.text.len() - rest.len();
        rest
    }

    fn take(&mut self, length: usize) -> Span {
        self.position += length;
        Span::new(self.file, self.position - length..self.position)
    }

    fn value(&mut self, depth: usize) -> Parsed<Expr> {
        let rest = self.rest();
        if rest.starts_with('"') {
            return string(self.take(string_length(rest.as_bytes())));
        }
        if !rest.starts_with(['[', '{']) {
            let length = rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len());
            return scalar(self.take(length));
        }
        let open = self.take(1);
        if depth == MAX_NESTING {
            return Err(too_deep(&open));
        }
        let (mut items, mut entries) = (vec![], vec![]);
        let is_array = rest.starts_with('[');
        while !self.rest().starts_with([']', '}']) {
            let item = self.value(depth + 1)?;
            if is_array { items.push(item) } else { entries.push((item, self.value(depth + 1)?)) }
        }
        let kind = if is_array { ExprKind::Tuple(items) } else { ExprKind::Object(entries) };
        Ok(Expr::new(kind, open.to(&self.take(1))))
    }
}

fn string_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    while bytes[length] != b'"' {
        length += if bytes[length] == b'\\' { 2 } else { 1 };
    }
    length + 1
}

fn scalar(span: Span) -> Parsed<Expr> {
    let value = match span.text() {
        "true" => Value::bool(true),
        "false" => Value::bool(false),
        "null" => Value::null(Type::Dynamic),
        number => Value::number(Number::parse(number).map_err(|error| invalid(error, &span))?),
    };
    Ok(Expr::new(ExprKind::Literal(value), span))
}

fn string(span: Span) -> Parsed<Expr> {
    let text: String = serde_json::from_str(span.text())
        .map_err(|_| invalid("the string holds half of a surrogate pair", &span))?;
    let template = if text.contains("${") || text.contains("%{") {
        parser_within(&text, &span, Mode::Template).whole_template().map_err(Into::into)
    } else {
        Ok(Expr::new(ExprKind::Literal(Value::string(&text)), span.clone()))
    };
    Ok(Expr::new(ExprKind::JsonString { text: text.into(), template }, span))
}

/// A parser for `text`, which was decoded from the JSON string at `span`.
pub(super) fn parser_within<'a>(text: &'a str, span: &'a Span, mode: Mode<'a>) -> Parser<'a> {
    let source = span.file.text.as_bytes();
    let mut position = span.range.start + 1;
    let mut offsets = Vec::with_capacity(text.len() + 1);
    for character in text.chars() {
        offsets.extend(std::iter::repeat_n(position, character.len_utf8()));
        position += match source.get(position..) {
            Some([b'\\', b'u', ..]) => 6 * character.len_utf16(),
            Some([b'\\', ..]) => 2,
            _ => character.len_utf8(),
        };
    }
    offsets.push(position);
    Parser::new(&span.file, text, Some(offsets), mode)
}
