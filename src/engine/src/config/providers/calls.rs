//! Faults in how providers pass from a module to those that it calls.

use loam_lang::{Diagnostic, Diagnostics, Severity, Span};
use loam_model::address::ProviderSource;

use crate::config::decode::{CallDraft, Draft, LocalProvider};
use crate::config::tree::{Node, caller_of};

pub fn check_calls(nodes: &[Node], faults: &mut Diagnostics) {
    for (id, node) in nodes.iter().enumerate().filter(|(_, node)| !node.draft.is_partial) {
        let call = caller_of(nodes, id);
        check_passed_on(&node.draft, call.map(|(_, call)| call), faults);
        if let Some((caller, call)) = call {
            check_received(&caller.draft, call, &node.draft, faults);
            check_own_blocks(nodes, node, faults);
        }
    }
}

fn is_configured(draft: &Draft, local: &LocalProvider) -> bool {
    draft.providers.get(local).is_some_and(|block| !block.is_empty())
}

fn is_required(draft: &Draft, local: &LocalProvider) -> bool {
    local.alias.is_none() && draft.module.required_providers.contains_key(&local.name)
}

fn undeclared(local: &LocalProvider, place: &str, span: &Span) -> Diagnostic {
    let how = if local.alias.is_some() { "configuration_aliases" } else { "required_providers" };
    let detail = format!("{place} does not list {local} in {how}.");
    Diagnostic::warning("Undeclared provider", detail).at(span)
}

/// Looks at the right-hand sides of the `providers` arguments within a module.
fn check_passed_on(draft: &Draft, own_call: Option<&CallDraft>, faults: &mut Diagnostics) {
    for passed in draft.calls.values().flat_map(|call| call.providers.values()) {
        let (local, span) = (&passed.in_caller.local, &passed.in_caller.span);
        if local.alias.is_some() || is_configured(draft, local) {
            continue;
        }
        if !is_required(draft, local) {
            faults.push(undeclared(local, "This module", span));
        } else if let Some(call) = own_call.filter(|call| !call.providers.contains_key(local)) {
            let detail =
                format!("The module passes {local} on at {span}, so list it in providers.");
            faults.push(Diagnostic::warning("Provider is not passed", detail).at(&call.span));
        }
    }
}

fn check_received(caller: &Draft, call: &CallDraft, callee: &Draft, faults: &mut Diagnostics) {
    for local in callee.expected_providers.keys() {
        if !is_configured(callee, local) && !call.providers.contains_key(local) {
            let detail = format!("The module expects {local}, so list it in providers.");
            faults.push(Diagnostic::error("Provider is not passed", detail).at(&call.span));
        }
    }
    for (local, passed) in &call.providers {
        let given = &passed.in_caller.local;
        let (offered, wanted) = (caller.source_of(&given.name), callee.source_of(&local.name));
        let is_declared = is_required(callee, local)
            || callee.expected_providers.contains_key(local)
            || callee.providers.get(local).is_some_and(|block| block.is_empty());
        if is_configured(callee, local) {
            let detail = format!("The module configures {local} itself, and takes no other.");
            faults.push(Diagnostic::error("Provider cannot be passed", detail).at(&passed.span));
        } else if offered != wanted {
            let detail =
                format!("Here {given} is {offered}, but the module's {local} is {wanted}.");
            faults.push(Diagnostic::error("Provider type mismatch", detail).at(&passed.span));
        }
        if !is_declared && offered == wanted {
            let mut fault = undeclared(local, "The called module", &passed.span);
            // Only a provider that its name implies can be guessed.
            if wanted != ProviderSource::implied(&wanted.name) {
                fault.severity = Severity::Error;
            }
            faults.push(fault);
        }
    }
}

/// Provider blocks in a module that is not the root.
fn check_own_blocks(nodes: &[Node], node: &Node, faults: &mut Diagnostics) {
    let blocks = &node.draft.providers;
    for (local, block) in blocks.iter().filter(|(_, block)| block.is_empty()) {
        let detail = format!("To be passed {local}, a module lists it in required_providers.");
        let summary = "An empty provider block in a child module is deprecated";
        faults.push(Diagnostic::warning(summary, detail).at(&block.span));
    }
    let Some(block) = blocks.values().find(|block| !block.is_empty()) else { return };
    let mut calls = std::iter::successors(caller_of(nodes, node.module.id), |(caller, _)| {
        caller_of(nodes, caller.module.id)
    });
    if let Some(span) = calls.find_map(|(_, call)| restriction(call)) {
        let detail = format!(
            "{} configures a provider at {}, so no call that leads to it may use count, for_each, \
             enabled or depends_on. Let its caller pass the configuration instead.",
            node.module.path, block.span
        );
        faults.push(Diagnostic::error("Module has its own provider block", detail).at(span));
    }
}

fn restriction(call: &CallDraft) -> Option<&Span> {
    let dependency = call.depends_on.first().map(|reference| &reference.span);
    call.repetition.expression().map(|expr| &expr.span).or(dependency)
}
