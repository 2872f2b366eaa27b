//! The messages that `plan -json` and `apply -json` print, one on each line.

use std::time::Duration;

use loam_lang::{Report, Severity};

use super::diagnostic::diagnostic;
use super::plan::{importing, is_sensitive_output, reported_changes, reported_drift};
use super::state::outputs_showing;
use super::{Json, OPENTOFU_VERSION, Object, Written};
use crate::address::{InstanceAddr, ObjectAddr};
use crate::event::{Activity, Event};
use crate::plan::{Action, ActionReason, Plan, ResourceChange, Summary};
use crate::state::State;

const UI_VERSION: &str = "1.2";

#[derive(Debug)]
pub struct Message {
    level: &'static str,
    kind: &'static str,
    /// For people.
    text: String,
    fields: Object,
}

impl Message {
    fn new(kind: &'static str, text: impl Into<String>, fields: Object) -> Self {
        Self { level: "info", kind, text: text.into(), fields }
    }

    pub fn line(self, now: jiff::Timestamp) -> Json {
        self.fields
            .field("type", self.kind)
            .field("@level", self.level)
            .field("@message", &self.text)
            .field("@module", "tofu.ui")
            .field("@timestamp", &format!("{now:.6}"))
            .into()
    }

    /// The first message of a run.
    pub fn version(text: &str) -> Self {
        let fields = Object::new().field("tofu", OPENTOFU_VERSION).field("ui", UI_VERSION);
        Self::new("version", text, fields)
    }

    pub fn log(text: &str) -> Self {
        Self::new("log", text, Object::new())
    }

    pub fn diagnostic(report: &Report) -> Self {
        let (level, word) = match report.severity {
            Severity::Error => ("error", "Error"),
            Severity::Warning => ("warn", "Warning"),
        };
        let fields = Object::new().json("diagnostic", diagnostic(report));
        Self { level, ..Self::new("diagnostic", format!("{word}: {}", report.summary), fields) }
    }

    /// The drift, the changes, their summary and the changes to outputs.
    pub fn plan(plan: &Plan) -> Vec<Self> {
        let drift = reported_drift(plan).map(|it| Self::change("resource_drift", "Drifted:", it));
        let mut messages: Vec<_> = drift.chain(Self::planned_changes(plan)).collect();
        let Summary { create, update, replace, delete, .. } = plan.summary();
        let (add, remove) = (create + replace, delete + replace);
        let text = format!("Plan: {add} to add, {update} to change, {remove} to destroy.");
        messages.push(Self::summary("plan", &text, plan.summary()));
        let outputs = plan.outputs.iter().map(|(name, change)| {
            let fields = Object::new().field("sensitive", &is_sensitive_output(change));
            (name, fields.field("action", action_name(change.action)))
        });
        if !plan.outputs.is_empty() {
            messages.push(Self::with_outputs(plan.outputs.len(), Json::object(outputs)));
        }
        messages
    }

    pub fn planned_changes(plan: &Plan) -> impl Iterator<Item = Self> {
        let changes = reported_changes(plan).filter(|change| change.does_something());
        changes.map(|change| Self::change("planned_change", "Plan to", change))
    }

    fn change(kind: &'static str, words: &str, change: &ResourceChange) -> Self {
        let action = match change.action {
            Action::NoOp if change.moved_from.is_some() => "move",
            Action::NoOp if change.import_id.is_some() => "import",
            action => action_name(action),
        };
        let fields = about(&change.address)
            .json_if_some("previous_resource", change.moved_from.as_ref().map(resource))
            .field("action", action)
            .json_if_some("reason", change.reason.map(reason_name))
            .json_if_some("importing", importing(change));
        let text = format!("{}: {words} {action}", change.address);
        Self::new(kind, text, Object::new().json("change", fields))
    }

    /// `operation` is `plan`, `apply` or `destroy`.
    pub fn summary(operation: &str, text: &str, summary: Summary) -> Self {
        let changes = Object::new()
            .field("add", &(summary.create + summary.replace))
            .field("change", &summary.update)
            .field("import", &summary.import)
            .field("remove", &(summary.delete + summary.replace))
            .field("forget", &summary.forget)
            .field("operation", operation);
        Self::new("change_summary", text, Object::new().json("changes", changes))
    }

    pub fn outputs(state: &State) -> Written<Self> {
        let outputs = outputs_showing(state, |output| !output.sensitive)?;
        Ok(Self::with_outputs(state.outputs.len(), outputs))
    }

    fn with_outputs(count: usize, outputs: Json) -> Self {
        Self::new("outputs", format!("Outputs: {count}"), Object::new().json("outputs", outputs))
    }

    pub fn event(event: &Event, text: &str) -> Self {
        use Activity::{Close, Import, Open, Refresh, Renew};
        let (kind, hook) = match event {
            Event::Started { address, activity, id } => {
                let kind = match activity {
                    Refresh => "refresh_start",
                    Open | Renew | Close => "ephemeral_action_started",
                    Import => return Self::log(text),
                    _ => "apply_start",
                };
                (kind, with_id(doing(address, *activity), id))
            }
            Event::Finished { address, activity, id, elapsed, error } => {
                let kind = match activity {
                    Refresh => "refresh_complete",
                    Open | Renew | Close => "ephemeral_action_complete",
                    Import => return Self::log(text),
                    _ if error.is_some() => "apply_errored",
                    _ => "apply_complete",
                };
                let seconds = applied_action(*activity).map(|_| Json::of(&elapsed.as_secs()));
                let hook = with_id(doing(address, *activity), id);
                (kind, hook.json_if_some("elapsed_seconds", seconds))
            }
            Event::ProvisionerOutput { address, provisioner, line } => {
                let hook = about(address).field("provisioner", provisioner).field("output", line);
                ("provision_progress", hook)
            }
        };
        Self::new(kind, text, Object::new().json("hook", hook))
    }

    /// An operation is still running.
    pub fn progress(
        address: &ObjectAddr,
        activity: Activity,
        elapsed: Duration,
        text: &str,
    ) -> Self {
        if applied_action(activity).is_none() {
            return Self::log(text);
        }
        let hook = doing(address, activity).field("elapsed_seconds", &elapsed.as_secs());
        Self::new("apply_progress", text, Object::new().json("hook", hook))
    }
}

fn about(address: &ObjectAddr) -> Object {
    Object::new().json("resource", resource(&address.instance))
}

fn doing(address: &ObjectAddr, activity: Activity) -> Object {
    about(address).field_if_set("action", &applied_action(activity).map(action_name))
}

fn with_id(hook: Object, id: &Option<String>) -> Object {
    hook.field_if_set("id_key", &id.as_ref().map(|_| "id")).field_if_set("id_value", id)
}

fn resource(address: &InstanceAddr) -> Object {
    let InstanceAddr { module, resource, key } = address;
    Object::new()
        .field("addr", address)
        .field("module", module)
        .field("resource", &format!("{resource}{key}"))
        .field("implied_provider", &resource.type_name.split('_').next())
        .field("resource_type", &resource.type_name)
        .field("resource_name", &resource.name)
        .json("resource_key", key.to_json().unwrap_or(Json::null()))
}

fn applied_action(activity: Activity) -> Option<Action> {
    match activity {
        Activity::Read => Some(Action::Read),
        Activity::Create => Some(Action::Create),
        Activity::Update => Some(Action::Update),
        Activity::Delete => Some(Action::Delete),
        Activity::Forget => Some(Action::Forget),
        _ => None,
    }
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
        Action::Open => "open",
    }
}

fn reason_name(reason: ActionReason) -> Json {
    match reason {
        ActionReason::ReplaceBecauseTainted => Json::of("tainted"),
        ActionReason::ReplaceBecauseCannotUpdate => Json::of("cannot_update"),
        ActionReason::ReplaceByRequest => Json::of("requested"),
        ActionReason::ReplaceByTriggers => Json::of("replace_triggered_by"),
        as_in_a_plan => Json::of(&as_in_a_plan),
    }
}
