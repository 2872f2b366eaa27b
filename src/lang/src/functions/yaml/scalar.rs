//! What a YAML scalar stands for. OpenTofu takes booleans from YAML 1.1 and numbers from 1.2.

use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::ScalarStyle;

use crate::functions::dates::Moment;
use crate::functions::encoding::from_base64;
use crate::value::convert;
use crate::{Number, Type, Value};

/// `tag` is the name of one of YAML's own tags, such as `int`.
pub(super) fn resolve(text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, String> {
    let unfit = || format!("{text:?} is not a valid !!{}", tag.unwrap_or("int"));
    match tag {
        Some("str") => return Ok(Value::string(text)),
        Some("binary") => {
            return from_base64(text).map(|_| Value::string(text)).map_err(|_| unfit());
        }
        None | Some("bool" | "int" | "float" | "null" | "timestamp") => {}
        Some(other) => return Err(format!("the tag !!{other} is not supported")),
    }
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
    // The look of the text counts for more than the tag, and quotes for more than either.
    let may_be_special =
        text.is_empty() || text.starts_with(|c: char| "+-.~0123456789yYnNtTfFoO".contains(c));
    if is_quoted && (may_be_special || tag.is_none()) {
        return Ok(Value::string(text));
    }
    if tag.is_none() && matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err("the language has no NaN".into());
    }
    let may_be_time = matches!(tag, None | Some("timestamp"));
    let value = match (keyword(text).or_else(|| timestamp(text).filter(|_| may_be_time)), tag) {
        (Some(value), _) => value,
        _ if is_number(text) => number(text).ok_or_else(unfit)?,
        (None, None) => return Ok(Value::string(text)),
        (None, Some("null")) => Value::null(Type::Dynamic),
        (None, Some("int" | "float")) => number(&text.replace('_', "")).ok_or_else(unfit)?,
        (None, Some(_)) => return Err(unfit()),
    };
    if style == ScalarStyle::Plain || tag.is_some() {
        return Ok(value);
    }
    // A block scalar is a string, but only after it has been read like a plain one.
    convert(&value, &Type::String).map_err(|error| error.to_string())
}

fn keyword(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::bool(false))
        }
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::null(Type::Dynamic)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            Some(Value::number(Number::infinity(false)))
        }
        "-.inf" | "-.Inf" | "-.INF" => Some(Value::number(Number::infinity(true))),
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let decimal = r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?";
        Regex::new(&format!(r"(?-u)^({decimal}|0o[0-7]+|0x[[:xdigit:]]+)$")).expect("it is valid")
    });
    SYNTAX.is_match(text)
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let radix = match unsigned.get(..2) {
        Some("0b" | "0B") => 2,
        Some("0o" | "0O") => 8,
        Some("0x" | "0X") => 16,
        _ => return Number::parse(text).ok().map(Value::number),
    };
    let magnitude = Number::from(u64::from_str_radix(&unsigned[2..], radix).ok()?);
    Some(Value::number(if text.starts_with('-') { magnitude.negated() } else { magnitude }))
}

/// A date, a date and time with `T` and a zone, or a date and time with spaces and no zone.
fn timestamp(text: &str) -> Option<Value> {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)";
        let time = r"(?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?)([.,]\d+)?";
        let zone = r"(?<zone>Z|[+-]\d\d:\d\d)";
        Regex::new(&format!(r"(?-u)^{date}(((?<t>[Tt])| +){time}{zone}?)?$")).expect("it is valid")
    });
    let groups = SYNTAX.captures(text)?;
    if groups.name("t").is_some() != groups.name("zone").is_some() {
        return None;
    }
    Moment::from_groups(&groups).map(|moment| moment.to_value())
}
