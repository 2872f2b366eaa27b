//! The moves between `[0]` and no key that follow from adding or dropping `count`.

use std::collections::BTreeSet;

use loam_lang::Span;
use loam_model::address::{InstanceAddr, InstanceKey, ModuleInstance};
use loam_model::state::State;

use super::order::Ends;
use super::statement::{Pattern, Statement};
use crate::config::{Configuration, Repetition};

/// Nothing is implied for what a `moved` block mentions.
pub(super) fn statements(
    config: &Configuration,
    state: &State,
    written: &[Statement],
) -> Vec<Statement> {
    let instances: BTreeSet<_> = state.objects.keys().map(|object| &object.instance).collect();
    let modules: BTreeSet<_> = instances.iter().map(|instance| &instance.module).collect();
    let of_resources = instances.iter().filter_map(|instance| of_resource(config, instance));
    let of_modules = modules.iter().filter_map(|module| of_module(config, module));
    let written = Ends::of(written);
    of_resources.chain(of_modules).filter(|implied| !written.mention(&implied.from)).collect()
}

fn of_resource(config: &Configuration, instance: &InstanceAddr) -> Option<Statement> {
    let block = config.module(&instance.module.path())?.resources.get(&instance.resource)?;
    let key = new_key(&instance.key, &block.repetition)?;
    Some(rekeying(Pattern::of_instance(instance), key, &block.span))
}

fn of_module(config: &Configuration, instance: &ModuleInstance) -> Option<Statement> {
    let last = instance.0.last()?;
    let call = &config.modules[config.module(&instance.path())?.parent?].calls[&last.name];
    let key = new_key(&last.key, &call.repetition)?;
    Some(rekeying(Pattern::of_module(instance), key, &call.span))
}

fn new_key(stored: &InstanceKey, repetition: &Repetition) -> Option<InstanceKey> {
    match (stored, repetition) {
        (InstanceKey::None, Repetition::Count(_)) => Some(InstanceKey::Index(0)),
        (InstanceKey::Index(0), Repetition::Single | Repetition::Enabled(_)) => {
            Some(InstanceKey::None)
        }
        _ => None,
    }
}

fn rekeying(from: Pattern, key: InstanceKey, span: &Span) -> Statement {
    let mut to = from.clone();
    if let Some(last) = to.0.last_mut() {
        last.key = Some(key);
    }
    Statement { from, to, depth: 0, span: span.clone() }
}
