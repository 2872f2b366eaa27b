//! Diagnostics as `validate -json` and the messages of a run hold them.

use loam_lang::diagnostic::Location;
use loam_lang::{Report, Severity};

use super::{Json, Object};

const FORMAT_VERSION: &str = "1.0";

pub fn validation(reports: &[Report]) -> Json {
    let errors = reports.iter().filter(|report| report.severity == Severity::Error).count();
    Object::new()
        .field("format_version", FORMAT_VERSION)
        .field("valid", &(errors == 0))
        .field("error_count", &errors)
        .field("warning_count", &(reports.len() - errors))
        .json("diagnostics", Json::array(reports.iter().map(diagnostic)))
        .into()
}

pub(super) fn diagnostic(report: &Report) -> Object {
    let location = report.location.as_ref();
    Object::new()
        .field("severity", &report.severity)
        .field("summary", &report.summary)
        .field("detail", &report.detail)
        .field_if_set("address", &report.address)
        .json_if_some("range", location.map(range))
        .json_if_some("snippet", location.map(|location| snippet(location, &report.values)))
}

fn range(location: &Location) -> Object {
    let position = |line: usize, column: usize, byte: usize| {
        Object::new().field("line", &line).field("column", &column).field("byte", &byte)
    };
    Object::new()
        .field("filename", &location.file)
        .json("start", position(location.line, location.column, location.bytes.start))
        .json("end", position(location.end_line, location.end_column, location.bytes.end))
}

fn snippet(location: &Location, values: &[String]) -> Object {
    let values = values.iter().map(|line| {
        let (traversal, statement) = line.split_at(line.find(" is ").unwrap_or(0));
        Object::new().field("traversal", traversal).field("statement", statement.trim_start())
    });
    Object::new()
        .json("context", Json::null())
        .field("code", &location.excerpt)
        .field("start_line", &location.line)
        .field("highlight_start_offset", &location.highlight.start)
        .field("highlight_end_offset", &location.highlight.end)
        .json("values", Json::array(values))
}
