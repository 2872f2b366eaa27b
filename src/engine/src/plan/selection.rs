//! What a run covers, given `-target`, `-exclude` and `-destroy`.

use std::collections::{BTreeMap, BTreeSet};

use loam_model::address::{
    ConfigResource, InstanceAddr, InstanceKey, ModuleInstance, ModulePath, Target,
};
use loam_model::plan::{PlanMode, PlanOptions};
use loam_model::state::State;

use crate::program::{Ancestry, NodeId, Program, ResourceId};

pub struct Selection {
    targets: Vec<Target>,
    excludes: Vec<Target>,
    /// In a destroy, the instances to delete.
    doomed: Option<BTreeSet<InstanceAddr>>,
}

impl Selection {
    pub fn new(options: &PlanOptions, state: &State) -> Self {
        let (targets, excludes) = (options.targets.clone(), options.excludes.clone());
        let mut selection = Self { targets, excludes, doomed: None };
        if options.mode == PlanMode::Destroy {
            selection.doomed = Some(selection.doom(state));
        }
        selection
    }

    pub fn is_everything(&self) -> bool {
        self.targets.is_empty() && self.excludes.is_empty()
    }

    /// Whether the options themselves cover the instance, whatever needs it.
    pub fn names(&self, instance: &InstanceAddr) -> bool {
        let contains = |target: &Target| target.contains(instance);
        (self.targets.is_empty() || self.targets.iter().any(contains))
            && !self.excludes.iter().any(contains)
    }

    /// Whether the run works on this instance of an included block, or of one that is gone.
    pub fn covers(&self, instance: &InstanceAddr, has_block: bool) -> bool {
        if self.is_everything() || self.is_doomed(instance) || self.names(instance) {
            return true;
        }
        // A block that is there only because a target needs it is covered whole.
        let block = instance.config();
        has_block && !self.targets.is_empty() && !self.targets.iter().any(|it| it.touches(&block))
    }

    pub fn is_doomed(&self, instance: &InstanceAddr) -> bool {
        self.doomed.as_ref().is_some_and(|doomed| doomed.contains(instance))
    }

    /// The nodes to evaluate: what is selected, `extra`, and all that those need.
    pub fn nodes(&self, program: &Program, ancestry: &Ancestry, extra: &[NodeId]) -> Vec<bool> {
        let mut roots = extra.to_vec();
        if self.is_everything() {
            let everything = program.everything();
            roots.extend((0..everything.len()).filter(|node| everything[*node]));
            return program.closure(roots);
        }
        let resources = self.resources(program, ancestry);
        roots.extend(resources.iter().map(|id| program.resources[*id].node));
        let selected = program.closure(roots.iter().copied());
        // An output follows only where all that feeds it is in the run.
        roots.extend(program.modules[0].outputs.values().filter(|output| {
            let sources = ancestry.ancestors(**output);
            !sources.is_empty() && sources.iter().all(|id| selected[program.resources[*id].node])
        }));
        program.closure(roots)
    }

    fn resources(&self, program: &Program, ancestry: &Ancestry) -> BTreeSet<ResourceId> {
        let all = 0..program.resources.len();
        let address = |id: ResourceId| &program.resources[id].address;
        let touched = |targets: &[Target], id| targets.iter().any(|it| it.touches(address(id)));
        let is_selected = |id: &ResourceId| {
            if !self.targets.is_empty() {
                return touched(&self.targets, *id);
            }
            let is_whole = |target: &Target| has_no_keys(target) && target.touches(address(*id));
            let mut ancestors = ancestry.ancestors(program.resources[*id].node).iter();
            !self.excludes.iter().any(is_whole) && !ancestors.any(|it| touched(&self.excludes, *it))
        };
        let doomed = self.doomed.iter().flatten();
        let doomed = doomed.filter_map(|instance| program.find_resource(&instance.config()));
        all.filter(is_selected).chain(doomed).collect()
    }

    /// A target takes its dependents with it, and what is excluded keeps its dependencies.
    fn doom(&self, state: &State) -> BTreeSet<InstanceAddr> {
        let objects = || state.objects.iter().map(|(address, object)| (&address.instance, object));
        let mut doomed: BTreeSet<_> =
            objects().map(|it| it.0).filter(|it| self.names(it)).collect();
        let mut size = 0;
        while !self.is_everything() && std::mem::replace(&mut size, doomed.len()) != doomed.len() {
            let mut marked = Marked::default();
            if self.targets.is_empty() {
                for (instance, object) in objects().filter(|(it, _)| !doomed.contains(it)) {
                    object
                        .dependencies
                        .iter()
                        .for_each(|it| marked.add(it.clone(), &instance.module));
                }
                doomed.retain(|instance| !marked.has(&instance.config(), &instance.module));
            } else {
                doomed.iter().for_each(|instance| marked.add(instance.config(), &instance.module));
                let dependents = objects().filter(|(instance, object)| {
                    object.dependencies.iter().any(|it| marked.has(it, &instance.module))
                });
                doomed.extend(dependents.map(|(instance, _)| instance));
            }
        }
        doomed.into_iter().cloned().collect()
    }
}

/// Blocks, each with the module instances from which it was marked.
#[derive(Default)]
struct Marked(BTreeMap<ConfigResource, (BTreeSet<ModuleInstance>, BTreeSet<ModulePath>)>);

impl Marked {
    fn add(&mut self, block: ConfigResource, from: &ModuleInstance) {
        let (instances, paths) = self.0.entry(block).or_default();
        instances.insert(from.clone());
        paths.insert(from.path());
    }

    /// Two instances of one module have nothing to do with each other.
    fn has(&self, block: &ConfigResource, from: &ModuleInstance) -> bool {
        self.0.get(block).is_some_and(|(instances, paths)| {
            instances.contains(from) || paths.iter().any(|path| *path != from.path())
        })
    }
}

fn has_no_keys(target: &Target) -> bool {
    let module = match target {
        Target::Module(module) => module,
        Target::Resource(resource) => &resource.module,
        Target::Instance(_) => return false,
    };
    module.0.iter().all(|step| step.key == InstanceKey::None)
}
