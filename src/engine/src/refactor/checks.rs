//! Faults in `moved` and `removed` blocks that show only against what is declared.

use std::collections::BTreeMap;

use loam_lang::{Diagnostic, Diagnostics, Span};
use loam_model::address::{InstanceAddr, ModuleInstance, ModulePath, ModuleStep, Target};

use super::Declared;
use super::statement::{Block, Pattern, Statement};
use crate::config::{Configuration, Module, Removed};

/// Finds what can be told only after expansion: a source that still exists, ambiguous moves, and
/// a `removed` block whose subject is still declared.
pub fn check(config: &Configuration, declared: &Declared) -> Diagnostics {
    let root = ModuleInstance::default();
    let mut instances = BTreeMap::from([(root.path(), vec![&root])]);
    for instance in declared.modules.iter().filter(|instance| !instance.is_root()) {
        instances.entry(instance.path()).or_default().push(instance);
    }
    let mut checker =
        Checker { config, declared, by_source: BTreeMap::new(), by_destination: BTreeMap::new() };
    let mut faults = Diagnostics::new();
    for module in &config.modules {
        for moved in &module.moved {
            let statement = Statement::of(module, moved);
            let mut instances = instances.get(&module.path).into_iter().flatten();
            let fault =
                instances.find_map(|instance| checker.fault(&statement, instance, &moved.span));
            faults.extend(fault.map(|fault| fault.at(&moved.span)));
        }
        faults.extend(module.removed.iter().filter_map(|it| still_declared(config, module, it)));
    }
    faults
}

struct Checker<'a> {
    config: &'a Configuration,
    declared: &'a Declared,
    /// The other end of the first move from, or to, each address.
    by_source: BTreeMap<Pattern, (Pattern, &'a Span)>,
    by_destination: BTreeMap<Pattern, (Pattern, &'a Span)>,
}

impl<'a> Checker<'a> {
    fn fault(
        &mut self,
        statement: &Statement,
        module: &ModuleInstance,
        span: &'a Span,
    ) -> Option<Diagnostic> {
        let (from, to) = (statement.from.within(module), statement.to.within(module));
        if from == to {
            return Some(Diagnostic::error(
                "Pointless move",
                format!("{from} is moved to itself."),
            ));
        }
        if self.is_declared(&from) {
            let detail = format!("{from} is moved to {to}, so it must no longer be declared.");
            return Some(Diagnostic::error("Moved object still exists", detail));
        }
        let ambiguous = |detail| Some(Diagnostic::error("Ambiguous moves", detail));
        let (other, place) = self.by_source.entry(from.clone()).or_insert((to.clone(), span));
        if *other != to {
            return ambiguous(format!("{from} moves to {to} here, but to {other} at {place}."));
        }
        let (other, place) = self.by_destination.entry(to.clone()).or_insert((from.clone(), span));
        if *other != from {
            return ambiguous(format!("{to} comes from {from} here, but from {other} at {place}."));
        }
        None
    }

    /// A block counts as declared even if it has no instances.
    fn is_declared(&self, pattern: &Pattern) -> bool {
        let Some((last, calls)) = pattern.0.split_last() else { return false };
        let steps = calls.iter().filter_map(|step| match &step.block {
            Block::Call(name) => Some(ModuleStep { name: name.clone(), key: step.key.clone()? }),
            Block::Resource(_) => None,
        });
        let module = ModuleInstance(steps.collect());
        let exists = module.is_root() || self.declared.modules.contains(&module);
        let Some(blocks) = self.config.module(&module.path()).filter(|_| exists) else {
            return false;
        };
        match (last.block.clone(), last.key.clone()) {
            (Block::Call(name), None) => blocks.calls.contains_key(&name),
            (Block::Call(name), Some(key)) => {
                self.declared.modules.contains(&module.child(&name, key))
            }
            (Block::Resource(resource), None) => blocks.resources.contains_key(&resource),
            (Block::Resource(resource), Some(key)) => {
                self.declared.instances.contains(&InstanceAddr { module, resource, key })
            }
        }
    }
}

fn still_declared(
    config: &Configuration,
    module: &Module,
    removed: &Removed,
) -> Option<Diagnostic> {
    let below = |inner: &ModuleInstance| {
        config.module(&ModulePath([&module.path.0[..], &inner.path().0[..]].concat().into()))
    };
    let span = match &removed.from {
        Target::Module(from) => {
            &config.modules[below(from)?.parent?].calls[&from.0.last()?.name].span
        }
        Target::Resource(from) => &below(&from.module)?.resources.get(&from.resource)?.span,
        Target::Instance(_) => return None,
    };
    let detail =
        format!("{} is still declared at {span}. Delete that block or this.", removed.from);
    Some(Diagnostic::error("Removed object still exists", detail).at(&removed.span))
}
