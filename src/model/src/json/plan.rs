//! A plan as `show -json` prints it.

use std::collections::BTreeMap;

use loam_lang::{Path, PathStep, Str, Value};

use super::checks::checks;
use super::state::{ModuleTree, naming, state};
use super::value::{is_sensitive, sensitive_mask, unknown_mask};
use super::{Json, OPENTOFU_VERSION, Object, Written};
use crate::address::Mode;
use crate::plan::{Action, CheckResults, OutputChange, Plan, PlanMode, ResourceChange};
use crate::state::State;

const FORMAT_VERSION: &str = "1.2";

/// What only the loaded configuration can tell.
#[derive(Debug)]
pub struct Declarations {
    /// The defaults of the root module's variables.
    pub defaults: BTreeMap<Str, Value>,
    pub configuration: Json,
    pub relevant_attributes: Json,
}

pub fn plan(plan: &Plan, declarations: Declarations) -> Written {
    let mut variables = declarations.defaults;
    variables.extend(plan.variables.clone());
    let variables = each(&variables, |value| {
        Ok(Object::new().json_if_some("value", Json::known_parts(value)?))
    })?;
    // The last run's check results give way to the plan's own.
    let prior = State { checks: CheckResults::new(), ..plan.prior_state.clone() };
    let prior_state = Some(&prior).filter(|state| !state.is_empty());
    Ok(Object::new()
        .field("format_version", FORMAT_VERSION)
        .field("terraform_version", OPENTOFU_VERSION)
        .json_if_set("variables", variables)
        .json("planned_values", planned_values(plan)?)
        .json_if_set("resource_drift", resource_changes(reported_drift(plan))?)
        .json_if_set("resource_changes", resource_changes(reported_changes(plan))?)
        .json_if_set("output_changes", each(&plan.outputs, output_change)?)
        .json_if_some("prior_state", prior_state.map(|it| state(it, &plan.schemas)).transpose()?)
        .json("configuration", declarations.configuration)
        .json_if_set("relevant_attributes", declarations.relevant_attributes)
        .json_if_set("checks", checks(&plan.checks))
        .field("timestamp", &format!("{:.0}", plan.timestamp))
        .field("errored", &false)
        .into())
}

/// A move counts as drift only where the plan has no change in which to show it.
pub(super) fn reported_drift(plan: &Plan) -> impl Iterator<Item = &ResourceChange> {
    let shows_moves = plan.options.mode == PlanMode::RefreshOnly;
    plan.drift.iter().filter(move |change| shows_moves || change.action != Action::NoOp)
}

/// Dropping a data source from state acts on nothing.
pub(super) fn reported_changes(plan: &Plan) -> impl Iterator<Item = &ResourceChange> {
    plan.changes.iter().filter(|it| (it.mode(), it.action) != (Mode::Data, Action::Delete))
}

fn each<'a, T: 'a>(
    entries: impl IntoIterator<Item = (&'a Str, &'a T)>,
    write: impl Fn(&T) -> Written<Object>,
) -> Written<Object> {
    entries.into_iter().try_fold(Object::new(), |all, (name, it)| Ok(all.json(name, write(it)?)))
}

fn planned_values(plan: &Plan) -> Written<Object> {
    let remains =
        |it: &&ResourceChange| it.address.deposed.is_none() && it.action != Action::Delete;
    let mut changes: Vec<_> = plan.changes.iter().filter(remains).collect();
    changes.sort_by_cached_key(|change| change.address.to_string());
    let mut root = ModuleTree::default();
    for change in changes {
        let (address, provider) = (&change.address.instance, &change.provider);
        let schema =
            plan.schemas.get(&provider.config.source, change.mode(), &address.resource.type_name);
        let resource = naming(Object::new().field("address", address), address, provider)
            .field("schema_version", &schema.map_or(0, |schema| schema.version))
            .json_if_set("values", Json::known_parts(&change.after)?.unwrap_or(Json::null()))
            .json("sensitive_values", sensitive_mask(&change.after));
        root.add(&address.module, resource);
    }
    let outputs = plan.outputs.iter().filter(|(_, change)| change.action != Action::Delete);
    Ok(root.with_outputs(each(outputs, planned_output)?))
}

fn planned_output(change: &OutputChange) -> Written<Object> {
    let fields = Object::new().field("sensitive", &is_sensitive_output(change));
    if !change.after.is_wholly_known() {
        return Ok(fields);
    }
    let value = Json::known_parts(&change.after)?;
    Ok(fields.field("type", &change.after.ty()).json_if_some("value", value))
}

pub(super) fn is_sensitive_output(change: &OutputChange) -> bool {
    is_sensitive(&change.before) || is_sensitive(&change.after)
}

fn output_change(change: &OutputChange) -> Written<Object> {
    let sensitive = is_sensitive_output(change);
    Ok(values(change.action, &change.before, &change.after, Json::of(&false))?
        .field("before_sensitive", &sensitive)
        .field("after_sensitive", &sensitive))
}

/// Those of outer modules come first.
fn resource_changes<'a>(changes: impl Iterator<Item = &'a ResourceChange>) -> Written {
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|change| change.address.instance.module.0.len());
    Ok(Json::array(changes.into_iter().map(resource_change).collect::<Written<Vec<_>>>()?))
}

fn resource_change(change: &ResourceChange) -> Written<Object> {
    let address = &change.address.instance;
    let details = values(change.action, &change.before, &change.after, Object::new().into())?
        .json("before_sensitive", sensitive_mask(&change.before))
        .json("after_sensitive", sensitive_mask(&change.after))
        .json_if_set("replace_paths", Json::array(change.replace_paths.iter().map(path)))
        .json_if_some("importing", importing(change));
    let fields = Object::new()
        .field("address", address)
        .field_if_set("previous_address", &change.moved_from)
        .field_if_set("module_address", &address.module);
    Ok(naming(fields, address, &change.provider)
        .field_if_set("deposed", &change.address.deposed)
        .json("change", details)
        .field_if_set("action_reason", &change.reason))
}

pub(super) fn importing(change: &ResourceChange) -> Option<Object> {
    change.import_id.as_ref().map(|id| Object::new().field_if_set("id", id))
}

/// `all_known` is the mask of a value without unknowns, which differs for resources and outputs.
fn values(action: Action, before: &Value, after: &Value, all_known: Json) -> Written<Object> {
    Ok(Object::new()
        .field("actions", steps(action))
        .json_if_some("before", Json::known_parts(before)?)
        .json_if_some("after", Json::known_parts(after)?)
        .json(
            "after_unknown",
            if after.is_wholly_known() { all_known } else { unknown_mask(after) },
        ))
}

fn steps(action: Action) -> &'static [&'static str] {
    match action {
        Action::NoOp => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Delete => &["delete"],
        Action::Forget => &["forget"],
        Action::Open => &["open"],
    }
}

fn path(path: &Path) -> Json {
    Json::array(path.0.iter().map(|step| match step {
        PathStep::Attribute(name) | PathStep::Key(name) => Json::of(name),
        PathStep::Index(index) => Json::of(index),
    }))
}
