//! YAML laid out as OpenTofu lays it out, since any other text would show as a change in a plan.

use crate::Value;
use crate::value::{Data, Entries};

/// A quoted string is folded at the first space past this column.
const FOLD_COLUMN: usize = 80;
/// A longer key is written after `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

pub(super) fn encode(value: &Value) -> String {
    let mut writer = Writer::default();
    match value.data() {
        Data::Sequence(_) | Data::Mapping(_) => writer.node(value, 0),
        _ => writer.node(value, 2),
    }
    writer.start_line(0);
    if matches!(value.data(), Data::Null(_) | Data::Bool(_) | Data::Number(_)) {
        writer.output.push_str("...\n");
    }
    writer.output
}

#[derive(Default)]
struct Writer {
    output: String,
    column: usize,
    /// The line holds more than indentation and the markers `-`, `?` and `:`.
    has_content: bool,
}

impl Writer {
    fn push(&mut self, text: &str) {
        self.output.push_str(text);
        self.column += text.chars().count();
        self.has_content = true;
    }

    fn line_break(&mut self, c: char) {
        self.output.push(c);
        (self.column, self.has_content) = (0, false);
    }

    /// After a marker, this stays on the marker's line.
    fn start_line(&mut self, indent: usize) {
        if self.has_content {
            self.line_break('\n');
        }
        self.output.extend(std::iter::repeat_n(' ', indent.saturating_sub(self.column)));
        self.column = self.column.max(indent);
    }

    fn marker(&mut self, marker: &str, indent: usize) {
        self.start_line(indent);
        self.push(marker);
        self.has_content = false;
    }

    /// Begins a scalar, with a space after any marker or key.
    fn word(&mut self, text: &str) {
        if self.column > 0 && !self.output.ends_with(' ') {
            self.push(" ");
        }
        self.push(text);
    }

    /// `indent` is where the node's own lines begin.
    fn node(&mut self, value: &Value, indent: usize) {
        match value.data() {
            Data::Null(_) | Data::Unknown(_) => self.word("null"),
            Data::Bool(value) => self.word(&value.to_string()),
            Data::Number(number) => self.word(&number.to_string()),
            Data::String(text) => self.string(text, indent),
            Data::Sequence(items) if items.is_empty() => self.word("[]"),
            Data::Mapping(entries) if entries.is_empty() => self.word("{}"),
            Data::Sequence(items) => items.iter().for_each(|item| {
                self.marker("-", indent);
                self.node(item, indent + 2);
            }),
            Data::Mapping(entries) => self.mapping(entries, indent),
        }
    }

    fn mapping(&mut self, entries: &Entries, indent: usize) {
        for (key, value) in entries {
            if key.len() > LONGEST_SIMPLE_KEY || key.contains(is_break) {
                self.marker("?", indent);
                self.string(key, indent + 2);
                self.marker(":", indent);
                self.node(value, indent + 2);
                continue;
            }
            self.start_line(indent);
            self.quoted(key, None);
            self.push(":");
            self.node(value, if value.as_sequence().is_some() { indent } else { indent + 2 });
        }
    }

    fn string(&mut self, text: &str, indent: usize) {
        let mut lines = text.split(is_break);
        let suits_block = text.chars().all(is_printable) && !lines.any(|line| line.ends_with(' '));
        if text.contains('\n') && suits_block {
            self.block(text, indent);
        } else {
            self.quoted(text, Some(indent));
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        let trailing_breaks = text.chars().rev().take_while(|c| is_break(*c)).count();
        let keeps_breaks = trailing_breaks > 1 || text == "\n";
        self.word(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        if keeps_breaks || trailing_breaks == 0 {
            self.push(if keeps_breaks { "+" } else { "-" });
        }
        self.line_break('\n');
        for line in text.split_inclusive(is_break) {
            let content = line.trim_end_matches(is_break);
            if !content.is_empty() {
                self.start_line(indent);
                self.push(content);
            }
            line[content.len()..].chars().for_each(|c| self.line_break(c));
        }
    }

    /// Long text is folded only where there is an indent to continue at.
    fn quoted(&mut self, text: &str, fold_indent: Option<usize>) {
        self.word("\"");
        // After a leading byte order mark, OpenTofu escapes every character.
        if text.starts_with('\u{FEFF}') {
            return self.push(&(text.chars().map(escaped).collect::<String>() + "\""));
        }
        for (position, c) in text.char_indices() {
            let (before, after) = (&text[..position], &text[position + c.len_utf8()..]);
            let may_fold =
                c == ' ' && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match fold_indent {
                Some(indent) if may_fold && self.column > FOLD_COLUMN => {
                    self.start_line(indent);
                    // A space that begins a folded line needs an escape to count.
                    self.push(if after.starts_with(' ') { "\\" } else { "" });
                }
                _ if is_printable(c) && !is_break(c) && c != '"' && c != '\\' => {
                    self.push(c.encode_utf8(&mut [0; 4]));
                }
                _ => self.push(&escaped(c)),
            }
        }
        self.push("\"");
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Tabs and all that lies past the basic plane, such as emoji, are escaped.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{FFFD}') && c != '\u{FEFF}'
}

fn escaped(c: char) -> String {
    let letter = match c {
        '\0' => '0',
        '\u{7}'..='\u{D}' => char::from(b"abtnvfr"[c as usize - 7]),
        '\u{1B}' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{A0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{FF}' => return format!("\\x{:02X}", c as u32),
        ..='\u{FFFF}' => return format!("\\u{:04X}", c as u32),
        _ => return format!("\\U{:08X}", c as u32),
    };
    format!("\\{letter}")
}
