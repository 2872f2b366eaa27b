//! What follows from the references: who comes before whom, and who uses whom.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use loam_model::address::{ConfigResource, Mode};

use super::{NodeId, NodeKind, Program, ResourceId};

/// Sorted, and shared by the nodes of a chain that adds nothing to it.
type Set = Arc<[usize]>;

pub struct Ancestry {
    /// By node: the resources that it needs, however indirectly.
    ancestors: Vec<Set>,
    /// By resource: the same as addresses, made when first asked for.
    dependencies: Vec<OnceLock<Arc<[ConfigResource]>>>,
    create_before_destroy: Vec<bool>,
    /// By node: the resources and providers that keep this provider or ephemeral resource open.
    users: Vec<Vec<NodeId>>,
}

impl Ancestry {
    /// For a program without cycles. Only planning evaluates `import` blocks, so only then does
    /// an object depend on where its id came from.
    pub fn of(program: &Program, is_planning: bool) -> Self {
        let passes_on =
            |node: NodeId| is_planning || !matches!(program.nodes[node].kind, NodeKind::Import(_));
        let ancestors = gather(program, |node| (program.resource_at(node), passes_on(node)));
        let mut create_before_destroy = vec![false; program.resources.len()];
        for (id, resource) in program.resources.iter().enumerate() {
            // Without this, a dependency's delete would come both before and after the create.
            if program.block(id).create_before_destroy {
                let forced = ancestors[resource.node].iter().chain([&id]);
                forced.for_each(|other| create_before_destroy[*other] = true);
            }
        }
        let dependencies = program.resources.iter().map(|_| OnceLock::new()).collect();
        Self { ancestors, dependencies, create_before_destroy, users: users(program) }
    }

    pub fn ancestors(&self, node: NodeId) -> &[ResourceId] {
        &self.ancestors[node]
    }

    /// What state records for each instance of a resource.
    pub fn dependencies(&self, program: &Program, id: ResourceId) -> &Arc<[ConfigResource]> {
        self.dependencies[id].get_or_init(|| {
            let ancestors = self.ancestors(program.resources[id].node).iter();
            ancestors.map(|other| program.resources[*other].address.clone()).collect()
        })
    }

    pub fn creates_before_destroying(&self, id: ResourceId) -> bool {
        self.create_before_destroy[id]
    }

    pub fn users(&self, node: NodeId) -> &[NodeId] {
        &self.users[node]
    }

    /// The resources whose pending changes put off reading or opening this one.
    pub fn read_after(&self, program: &Program, id: ResourceId) -> BTreeSet<ResourceId> {
        let (resource, block) = (&program.resources[id], program.block(id));
        let mut found = BTreeSet::new();
        if !block.preconditions.is_empty() || !block.postconditions.is_empty() {
            found.extend(self.ancestors(resource.node));
        }
        let direct = [resource.node, resource.keys].map(|node| &program.nodes[node].needs);
        let referenced = direct.into_iter().flatten().filter_map(|it| program.resource_at(it.node));
        found.extend(referenced.filter(|other| program.mode(*other) == Mode::Managed));
        for node in &resource.depends_on {
            match program.resource_at(*node) {
                Some(other) => found.extend([other]),
                None => found.extend(self.ancestors(*node)),
            }
        }
        let modules = std::iter::successors(Some(resource.module), |it| program.module(*it).parent);
        for node in modules.flat_map(|module| &program.modules[module].depends_on) {
            found.extend(program.resource_at(*node).iter().chain(self.ancestors(*node)));
        }
        found.retain(|other| program.mode(*other) != program.mode(id));
        found
    }
}

fn users(program: &Program) -> Vec<Vec<NodeId>> {
    // An ephemeral value flows on through locals, variables and outputs, and no further.
    let held_open = gather(program, |node| match program.nodes[node].kind {
        NodeKind::Resource(id) => ((program.mode(id) == Mode::Ephemeral).then_some(node), false),
        NodeKind::Provider(_) => (Some(node), false),
        _ => (None, true),
    });
    let mut users = vec![vec![]; program.nodes.len()];
    for (user, node) in program.nodes.iter().enumerate() {
        if matches!(node.kind, NodeKind::Resource(_) | NodeKind::Provider(_)) {
            held_open[user].iter().for_each(|used| users[*used].push(user));
        }
    }
    users
}

/// For each node, what its needs hand it. `offer` gives a node's own item, and whether it also
/// passes on what it was handed.
fn gather(program: &Program, offer: impl Fn(NodeId) -> (Option<usize>, bool)) -> Vec<Set> {
    let mut sets: Vec<Set> = vec![Set::default(); program.nodes.len()];
    for &node in &program.order {
        let (mut items, mut inherited) = (vec![], vec![]);
        for need in &program.nodes[node].needs {
            let (item, passes_on) = offer(need.node);
            items.extend(item);
            inherited.extend(Some(&sets[need.node]).filter(|set| passes_on && !set.is_empty()));
        }
        inherited.sort_by_key(|set| set.as_ptr());
        inherited.dedup_by_key(|set| set.as_ptr());
        sets[node] = match inherited[..] {
            [only] if items.is_empty() => only.clone(),
            _ => {
                items.extend(inherited.iter().flat_map(|set| set.iter()));
                items.sort();
                items.dedup();
                items.into()
            }
        };
    }
    sets
}
