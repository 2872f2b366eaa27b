//! One object's change: what happens and why, then its differences.

use super::compare;
use super::layout::{self, Form};
use super::sensitive::marked;
use super::style::{Style, Tint, one_line, quoted};
use crate::address::{InstanceKey, Mode, Resource};
use crate::plan::{Action, ActionReason, ResourceChange, Schemas};

/// One change as a plan shows it, with a final newline. `None` where a plan shows nothing.
pub fn resource_change(change: &ResourceChange, schemas: &Schemas, colour: bool) -> Option<String> {
    is_shown(change).then(|| write(change, outcome(change), schemas, Style { colour }))
}

pub(super) fn drift(change: &ResourceChange, schemas: &Schemas, style: Style) -> String {
    let outcome = match change.action {
        Action::Update => "has changed",
        Action::Delete => "has been deleted",
        _ => outcome(change),
    };
    write(change, outcome, schemas, style)
}

/// Dropping a data source's stale result is bookkeeping, and ephemeral resources leave no trace.
pub(super) fn is_shown(change: &ResourceChange) -> bool {
    match change.mode() {
        Mode::Managed => change.does_something(),
        Mode::Data => change.action == Action::Read,
        Mode::Ephemeral => false,
    }
}

pub(super) fn symbol(action: Action) -> &'static str {
    match action {
        Action::NoOp | Action::Open => "",
        Action::Create => "+",
        Action::Read => "<=",
        Action::Update => "~",
        Action::DeleteThenCreate => "-/+",
        Action::CreateThenDelete => "+/-",
        Action::Delete => "-",
        Action::Forget => ".",
    }
}

/// `resource "null_resource" "a"`
pub(super) fn header(resource: &Resource) -> String {
    let keyword = if resource.mode == Mode::Data { "data" } else { "resource" };
    format!("{keyword} {} {}", quoted(&resource.type_name), quoted(&resource.name))
}

fn write(change: &ResourceChange, outcome: &str, schemas: &Schemas, style: Style) -> String {
    let address = style.paint(Tint::Bold, &one_line(&change.address));
    let mut lines = vec![match &change.moved_from {
        Some(old) if change.action == Action::NoOp => {
            format!("{} has moved to {address}", style.paint(Tint::Bold, &one_line(old)))
        }
        _ if change.action == Action::Delete || change.action.is_replace() => {
            format!("{address} {}", style.paint(Tint::Red, outcome))
        }
        _ => format!("{address} {outcome}"),
    }];
    lines.extend(notes(change).into_iter().map(|note| format!("({})", one_line(note))));
    if change.import_id.is_some() && change.action.is_replace() {
        lines.push(style.paint(Tint::Yellow, "Warning: the imported object will be destroyed"));
    }
    let comments: String = lines.iter().map(|line| format!("  # {line}\n")).collect();
    let symbol = style.symbol(symbol(change.action));
    let header = header(&change.address.instance.resource);
    format!("{comments}{symbol} {header} {}\n", body(change, schemas, style))
}

fn body(change: &ResourceChange, schemas: &Schemas, style: Style) -> String {
    let resource @ Resource { mode, type_name, .. } = &change.address.instance.resource;
    let Some(schema) = schemas.get(&change.provider.config.source, *mode, type_name) else {
        return "{} # not shown, for want of the provider's schema".into();
    };
    let (after, form) = match change.action {
        Action::Forget => (&change.before, Form::Listing),
        _ if change.import_id.is_some() => (&change.after, Form::Full),
        _ => (&change.after, Form::Concise),
    };
    let [before, after] = [&change.before, after].map(|it| marked(resource, &schema.block, it));
    let tree = compare::objects(&schema.block, &before, &after, &change.replace_paths);
    layout::write(&tree, form, style)
}

fn outcome(change: &ResourceChange) -> &'static str {
    match change.action {
        Action::NoOp | Action::Open => "will be imported",
        Action::Create => "will be created",
        Action::Read => "will be read during apply",
        Action::Update => "will be updated in-place",
        Action::Delete => "will be destroyed",
        Action::Forget => "will be removed from the state but will not be destroyed",
        Action::DeleteThenCreate | Action::CreateThenDelete => match change.reason {
            Some(ActionReason::ReplaceBecauseTainted) => "is tainted, so it must be replaced",
            Some(ActionReason::ReplaceByRequest) => "will be replaced, as requested",
            Some(ActionReason::ReplaceByTriggers) => {
                "will be replaced due to changes in replace_triggered_by"
            }
            _ => "must be replaced",
        },
    }
}

fn notes(change: &ResourceChange) -> Vec<String> {
    let mut notes = Vec::from_iter(cause(change));
    if change.address.deposed.is_some() {
        notes.push("left behind by a replacement that did not finish".into());
    }
    let is_bare = change.action == Action::NoOp;
    if let Some(old) = change.moved_from.as_ref().filter(|_| !is_bare) {
        notes.push(format!("moved from {old}"));
    }
    if let Some(id) = change.import_id.as_ref().filter(|_| !is_bare || change.moved_from.is_some())
    {
        notes.push(format!("imported from {}", quoted(id)));
    }
    notes
}

/// Why an object is read late or deleted. The cause of a replacement is in its outcome.
fn cause(change: &ResourceChange) -> Option<String> {
    use ActionReason::*;
    let instance = &change.address.instance;
    let key = &instance.key;
    Some(
        match change.reason.filter(|_| matches!(change.action, Action::Read | Action::Delete))? {
            ReadBecauseConfigUnknown => "config refers to values not yet known".into(),
            ReadBecauseDependencyPending => {
                "waits for changes to something that it depends on".into()
            }
            ReadBecauseCheckNested => "read again for the check block that holds it".into(),
            DeleteBecauseNoResourceConfig => {
                format!("because {} is not in configuration", instance.resource)
            }
            DeleteBecauseNoModule => format!("because {} is not in configuration", instance.module),
            DeleteBecauseNoMoveTarget => {
                format!("because it was moved to {instance}, which is not in configuration")
            }
            DeleteBecauseCountIndex => format!("because index {key} is out of range for count"),
            DeleteBecauseEachKey => format!("because key {key} is not in for_each map"),
            DeleteBecauseEnabledFalse => "because enabled is false".into(),
            DeleteBecauseWrongRepetition => match key {
                InstanceKey::None => "because resource uses count or for_each".into(),
                InstanceKey::Index(_) => "because resource does not use count".into(),
                InstanceKey::Name(_) => "because resource does not use for_each".into(),
            },
            ReplaceBecauseTainted
            | ReplaceBecauseCannotUpdate
            | ReplaceByRequest
            | ReplaceByTriggers => return None,
        },
    )
}
