//! Functions on paths, which work on the text alone and follow no links.

use super::signature::{Call, Function, Outcome, failure, fault};
use crate::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::of_text("basename", basename),
        Function::of_text("dirname", dirname),
        Function::of_text("abspath", abspath),
        Function::of_text("pathexpand", |call| expand_home(call).map(Value::string)),
    ]
}

fn basename(call: &Call) -> Outcome {
    let path = call.text(0);
    let fallback = if path.is_empty() { "." } else { "/" };
    Ok(Value::string(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(fallback)))
}

fn dirname(call: &Call) -> Outcome {
    Ok(Value::string(clean(call.text(0).trim_end_matches(|c| c != '/'))))
}

fn abspath(call: &Call) -> Outcome {
    let path = std::path::absolute(call.host.base_dir().join(clean(call.text(0))));
    Ok(Value::string(clean(&path.map_err(failure)?.to_string_lossy())))
}

/// The first argument, with a leading `~` replaced.
pub(super) fn expand_home(call: &Call) -> Outcome<String> {
    let Some(rest) = call.text(0).strip_prefix('~') else { return Ok(call.text(0).into()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(fault(0, "only the current user's home directory can be named with ~"));
    }
    let home = call.host.home_dir().ok_or_else(|| fault(0, "there is no home directory for ~"))?;
    Ok(clean(&format!("{}/{rest}", home.display())))
}

/// The shortest spelling: no empty or `.` parts, and `..` only at the start of a relative path.
pub(super) fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut kept = Vec::new();
    for name in names(path) {
        match name {
            ".." if kept.last().is_some_and(|last| *last != "..") => _ = kept.pop(),
            ".." if is_absolute => {}
            _ => kept.push(name),
        }
    }
    match kept.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".into(),
        joined => joined,
    }
}

/// The way from one clean path to another.
pub(super) fn relative(from: &str, to: &str) -> String {
    let shared = names(from).zip(names(to)).take_while(|(left, right)| left == right).count();
    let upwards = names(from).skip(shared).map(|_| "..");
    clean(&upwards.chain(names(to).skip(shared)).collect::<Vec<_>>().join("/"))
}

pub(super) fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}
