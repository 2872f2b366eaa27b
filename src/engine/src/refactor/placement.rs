//! The instances in state as a tree, in which a move costs no more than what it moves.

use std::collections::BTreeMap;

use loam_lang::{Diagnostic, Diagnostics, Str};
use loam_model::address::{InstanceAddr, InstanceKey, ModuleInstance, Resource};
use loam_model::state::State;

use super::Moves;
use super::statement::{Block, Pattern, Statement, Step};

/// One module instance. Its maps may hold empty entries, left behind by moves.
#[derive(Default)]
pub(super) struct Placement {
    /// The address that each instance had at first.
    resources: BTreeMap<Resource, BTreeMap<InstanceKey, InstanceAddr>>,
    calls: BTreeMap<Str, BTreeMap<InstanceKey, Placement>>,
}

impl Placement {
    pub fn of(state: &State) -> Self {
        let mut root = Self::default();
        for instance in state.objects.keys().map(|object| &object.instance) {
            let module = root.descend(&Pattern::of_module(&instance.module).0);
            let instances = module.resources.entry(instance.resource.clone()).or_default();
            instances.insert(instance.key.clone(), instance.clone());
        }
        root
    }

    pub fn apply(&mut self, statement: &Statement, diagnostics: &mut Diagnostics) {
        let (calls, from) = statement.from.0.split_at(statement.depth);
        let to = &statement.to.0[statement.depth..];
        if from == to {
            return;
        }
        self.each_instance(&ModuleInstance::default(), calls, &mut |address, module| {
            if !module.relocate(from, to) {
                let (from, to) = (statement.from.within(address), statement.to.within(address));
                let detail = format!(
                    "The state already holds objects at {to}, so those at {from} stay where they \
                     are, and will be destroyed unless that address is declared."
                );
                diagnostics
                    .push(Diagnostic::warning("Move is blocked", detail).at(&statement.span));
            }
        });
    }

    pub fn moves(&self) -> Moves {
        let mut moves = Moves::new();
        self.collect_moves(&ModuleInstance::default(), &mut moves);
        moves
    }

    fn collect_moves(&self, module: &ModuleInstance, moves: &mut Moves) {
        for (resource, instances) in &self.resources {
            for (key, first) in instances {
                let (module, resource) = (module.clone(), resource.clone());
                let last = InstanceAddr { module, resource, key: key.clone() };
                moves.extend((last != *first).then(|| (last, first.clone())));
            }
        }
        for (name, instances) in &self.calls {
            for (key, inner) in instances {
                inner.collect_moves(&module.child(name, key.clone()), moves);
            }
        }
    }

    fn each_instance(
        &mut self,
        address: &ModuleInstance,
        calls: &[Step],
        visit: &mut impl FnMut(&ModuleInstance, &mut Self),
    ) {
        let [Step { block: Block::Call(name), .. }, rest @ ..] = calls else {
            return visit(address, self);
        };
        for (key, inner) in self.calls.get_mut(name).into_iter().flatten() {
            inner.each_instance(&address.child(name, key.clone()), rest, visit);
        }
    }

    /// The module instance to which the calls among `steps` lead.
    fn descend(&mut self, steps: &[Step]) -> &mut Self {
        steps.iter().fold(self, |module, step| match &step.block {
            Block::Call(name) => module.callee(name, step.key.clone().unwrap_or_default()),
            Block::Resource(_) => module,
        })
    }

    fn callee(&mut self, name: &Str, key: InstanceKey) -> &mut Self {
        self.calls.entry(name.clone()).or_default().entry(key).or_default()
    }

    /// Whether all that is at `from` could move. The rest stays.
    fn relocate(&mut self, from: &[Step], to: &[Step]) -> bool {
        let (Some((old, old_calls)), Some((new, new_calls))) = (from.split_last(), to.split_last())
        else {
            return true;
        };
        match (&old.block, &new.block) {
            (Block::Resource(old_resource), Block::Resource(new_resource)) => {
                let source = self.descend(old_calls).resources.entry(old_resource.clone());
                let moving = take(source.or_default(), old.key.as_ref());
                let there =
                    self.descend(new_calls).resources.entry(new_resource.clone()).or_default();
                let is_taken =
                    new.key.as_ref().map_or(!there.is_empty(), |it| there.contains_key(it));
                if is_taken && !moving.is_empty() {
                    let source = self.descend(old_calls).resources.entry(old_resource.clone());
                    source.or_default().extend(moving);
                    return false;
                }
                there.extend(
                    moving.into_iter().map(|(key, it)| (new.key.clone().unwrap_or(key), it)),
                );
                true
            }
            (Block::Call(old_name), Block::Call(new_name)) => {
                let source = self.descend(old_calls).calls.entry(old_name.clone()).or_default();
                let mut all_moved = true;
                for (key, mut moving) in take(source, old.key.as_ref()) {
                    let new_key = new.key.clone().unwrap_or_else(|| key.clone());
                    all_moved &=
                        self.descend(new_calls).callee(new_name, new_key).absorb(&mut moving);
                    self.descend(old_calls).callee(old_name, key).absorb(&mut moving);
                }
                all_moved
            }
            _ => true,
        }
    }

    /// Takes over the content of `other`, apart from the resources of those module instances
    /// that have resources on both sides. Tells whether it took everything.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let mut all_moved = !(self.has_resources() && other.has_resources());
        if !self.has_resources() {
            self.resources = std::mem::take(&mut other.resources);
        }
        for (name, instances) in &mut other.calls {
            for (key, inner) in instances {
                all_moved &= self.callee(name, key.clone()).absorb(inner);
            }
        }
        all_moved
    }

    fn has_resources(&self) -> bool {
        self.resources.values().any(|instances| !instances.is_empty())
    }
}

/// Removes the instance with this key, or all.
fn take<T>(
    instances: &mut BTreeMap<InstanceKey, T>,
    key: Option<&InstanceKey>,
) -> BTreeMap<InstanceKey, T> {
    match key {
        Some(key) => instances.remove_entry(key).into_iter().collect(),
        None => std::mem::take(instances),
    }
}
