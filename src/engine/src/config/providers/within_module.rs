//! Faults in how one module names and repeats providers.

use std::collections::BTreeMap;

use loam_lang::syntax::{Expr, is_identifier};
use loam_lang::{Diagnostic, Diagnostics, Marks, Span, Type, Value};
use loam_model::address::{Mode, ProviderSource};

use crate::config::Repetition;
use crate::config::decode::{Draft, ProviderRef, check_local_name, implied_provider};

pub fn check_module(draft: &Draft, faults: &mut Diagnostics) {
    check_local_names(draft, faults);
    for (resource, chosen) in &draft.chosen_providers {
        let block = &draft.module.resources[resource];
        // Only managed objects outlive their block, and then need the provider instance.
        let repetition = (resource.mode == Mode::Managed).then_some(&block.repetition);
        faults.extend(key_fault(draft, chosen, repetition));
    }
    for call in draft.calls.values() {
        let passed = call.providers.values().map(|passed| &passed.in_caller);
        faults.extend(passed.filter_map(|it| key_fault(draft, it, Some(&call.repetition))));
    }
}

fn check_local_names(draft: &Draft, faults: &mut Diagnostics) {
    let required = &draft.module.required_providers;
    let mut uses: Vec<_> = required.iter().map(|(name, it)| (name.to_string(), &it.span)).collect();
    uses.extend(draft.providers.iter().map(|(local, it)| (local.name.to_string(), &it.span)));
    for (resource, block) in &draft.module.resources {
        if !draft.chosen_providers.contains_key(resource) && is_identifier(&resource.type_name) {
            let name = implied_provider(resource);
            faults.absorb(check_local_name(&name, &block.type_span));
            uses.push((name, &block.type_span));
        }
    }
    let mut names: BTreeMap<ProviderSource, &str> = BTreeMap::new();
    for (name, span) in &uses {
        let source = draft.source_of(name);
        let first = *names.entry(source.clone()).or_insert(name);
        if first != name {
            let detail = format!("{source} goes by {name:?} here, but is required as {first:?}.");
            faults.push(Diagnostic::warning("Provider has two local names", detail).at(span));
        }
    }
}

fn key_fault(draft: &Draft, used: &ProviderRef, user: Option<&Repetition>) -> Option<Diagnostic> {
    let local = &used.local;
    let for_each = draft.providers.get(local).and_then(|block| block.for_each.as_ref());
    match (for_each, &used.key, user) {
        (Some(_), None, _) if local.alias.is_some() => {
            let detail = format!("{local} has for_each, so choose an instance: {local}[KEY].");
            Some(Diagnostic::error("Missing provider instance key", detail).at(&used.span))
        }
        (None, Some(key), _) => {
            let detail = format!("This module has no block for {local} that sets for_each.");
            Some(Diagnostic::error("Unexpected provider instance key", detail).at(&key.span))
        }
        (Some(own), Some(_), Some(Repetition::ForEach(users)))
            if is_same_collection(own, users) =>
        {
            let detail = format!(
                "Removing an element would remove an instance of {local} together with the \
                 objects that only it can destroy. Let the provider's collection outlast this one."
            );
            Some(Diagnostic::warning("Provider shares its for_each", detail).at(&users.span))
        }
        _ => None,
    }
}

/// Whether both are the same but for layout, and not constant. OpenTofu does not compare JSON.
fn is_same_collection(one: &Expr, other: &Expr) -> bool {
    let is_layout = |character: char| character.is_whitespace() || "(),".contains(character);
    let [one_text, other_text] = [one, other].map(|expr| expr.span.text().replace(is_layout, ""));
    one_text == other_text && !one.references().is_empty() && !one.span.file.name.ends_with(".json")
}

/// Checks the value of a provider block's `for_each`.
pub fn check_for_each(value: &Value, span: &Span) -> Result<(), Diagnostic> {
    let keys = value.as_sequence().unwrap_or_default();
    let reason = if value.marks().contains(Marks::SENSITIVE) {
        "must not be sensitive, as its keys are shown"
    } else if value.marks().contains(Marks::EPHEMERAL) {
        "must not be ephemeral, as its keys are stored"
    } else if !value.is_known() || !keys.iter().all(Value::is_known) {
        "must be the same in every run"
    } else if value.is_null() {
        "must not be null"
    } else if !matches!(value.ty(), Type::Map(_) | Type::Object(_) | Type::Set(_)) {
        "must be a map or a set of strings"
    } else if keys.iter().any(|key| key.as_str().is_none()) {
        "may be a set only of strings, none of them null"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error("Invalid for_each", format!("A provider's for_each {reason}.")).at(span))
}
