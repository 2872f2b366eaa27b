//! OpenTofu reads some layouts that the YAML specification, and so our parser, forbids. The parser
//! says where it stopped, and spaces that mean nothing at that place make the text conform.

use saphyr_parser::ScanError;

const PADDING: &str = "        ";

/// The text with spaces added where `error` arose; `None` if OpenTofu refuses that too.
pub(super) fn respaced(text: &str, error: &ScanError) -> Option<String> {
    let (before, rest) = text.split_at(offset_of(text, error)?);
    match error.info() {
        "invalid indentation"
        | "invalid indentation in flow construct"
        | "comments must be separated from other tokens by whitespace" => {
            Some([before, PADDING, rest].concat())
        }
        "invalid indentation in quoted scalar" => {
            let (quoted, after) = rest.split_at(closing_quote(rest)?);
            Some([before, &quoted.replace('\n', &format!("\n{PADDING}")), after].concat())
        }
        _ => None,
    }
}

fn offset_of(text: &str, error: &ScanError) -> Option<usize> {
    let earlier_lines = text.split_inclusive('\n').take(error.marker().line().checked_sub(1)?);
    let start: usize = earlier_lines.map(str::len).sum();
    let (column, _) = text[start..].char_indices().nth(error.marker().col())?;
    Some(start + column)
}

/// `text` begins with the opening quote.
fn closing_quote(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut position = 1;
    loop {
        position += match (bytes[0], bytes.get(position..)?) {
            (b'"', [b'\\', _, ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
            (quote, [next, ..]) if *next == quote => return Some(position),
            _ => 1,
        };
    }
}
