//! The execution graph: the operations that a plan needs, and their order.
//!
//! Joins stand for the configuration's objects, so that N operations precede M through N + M
//! edges. Those that order nothing are dropped at the end.

mod deletes;
mod reduce;

use std::collections::{BTreeMap, HashMap};

use loam_lang::Diagnostic;
use loam_model::address::{InstanceKey, ProviderInstanceAddr};
use loam_model::plan::{Action, ExecutionGraph, Operation, ResourceChange};
use loam_model::state::State;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::program::{Ancestry, NodeId, NodeKind, Program, ResourceId};

/// How much an edge matters. On a cycle, the weakest give way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bond {
    /// A check reads last, or the configuration has a dependency that no object has yet.
    Preferred,
    /// Between one object's delete and another's create or update.
    Mixed,
    /// Between deletes by different providers, of which one may be configured from the other.
    AcrossProviders,
    Required,
}

type Graph = DiGraph<Operation, Bond>;

/// The operations of one change.
struct Steps<'a> {
    change: &'a ResourceChange,
    resource: Option<ResourceId>,
    /// Creates, updates, reads or opens.
    make: Option<NodeIndex>,
    remove: Option<NodeIndex>,
}

struct Builder<'a> {
    program: &'a Program,
    ancestry: &'a Ancestry,
    graph: Graph,
    /// By resource: passed once all that the resource needs is there.
    ready: Vec<NodeIndex>,
    /// By node: what ends a provider or an ephemeral resource.
    closers: BTreeMap<NodeId, Vec<NodeIndex>>,
    /// The operations that open and close each provider instance in use.
    providers: BTreeMap<&'a ProviderInstanceAddr, (NodeIndex, NodeIndex)>,
}

/// `states` are the state as it was read, and as the changes start from it.
pub fn build(
    program: &Program,
    ancestry: &Ancestry,
    changes: &[ResourceChange],
    states: [&State; 2],
) -> Result<ExecutionGraph, Diagnostic> {
    let mut graph = Graph::new();
    // The join of each node has the node's own index.
    for node in 0..program.nodes.len() {
        graph.add_node(Operation::Join(program.describe(node)));
    }
    let ready = program.resources.iter().map(|it| format!("{} (ready)", it.address));
    let ready = ready.map(|name| graph.add_node(Operation::Join(name))).collect();
    let (closers, providers) = (BTreeMap::new(), BTreeMap::new());
    let mut builder = Builder { program, ancestry, graph, ready, closers, providers };
    let steps: Vec<_> = changes.iter().map(|change| builder.add_change(change)).collect();
    builder.follow_references(&steps);
    builder.close_after_users();
    builder.read_checks_last(&steps);
    builder.order_deletes(&steps, states);
    reduce::reduce(builder.graph)
}

impl<'a> Builder<'a> {
    fn require(&mut self, first: NodeIndex, second: NodeIndex) {
        self.graph.add_edge(first, second, Bond::Required);
    }

    fn join(&mut self, name: String) -> NodeIndex {
        self.graph.add_node(Operation::Join(name))
    }

    fn add_change(&mut self, change: &'a ResourceChange) -> Steps<'a> {
        let (make, remove) = change.operations();
        let [make, remove] = [make, remove].map(|it| it.map(|it| self.graph.add_node(it)));
        let resource = self.program.find_resource(&change.address.instance.config());
        match (change.action, make.zip(remove)) {
            (Action::CreateThenDelete, Some((make, remove))) => self.require(make, remove),
            (_, Some((make, remove))) => self.require(remove, make),
            _ => {}
        }
        let mut calls: Vec<_> = make.into_iter().chain(remove).collect();
        if let Some((make, id)) = make.zip(resource) {
            let node = self.program.resources[id].node;
            self.require(self.ready[id], make);
            self.require(make, NodeIndex::new(node));
            if change.action == Action::Open {
                let close =
                    self.graph.add_node(Operation::CloseEphemeral(change.address.instance.clone()));
                self.require(make, close);
                self.closers.entry(node).or_default().push(close);
                calls.push(close);
            }
        }
        for call in calls.into_iter().filter(|_| change.action != Action::Forget) {
            let (open, close) = self.provider(&change.provider);
            self.require(open, call);
            self.require(call, close);
        }
        Steps { change, resource, make, remove }
    }

    fn provider(&mut self, address: &'a ProviderInstanceAddr) -> (NodeIndex, NodeIndex) {
        if let Some(known) = self.providers.get(address) {
            return *known;
        }
        let open = self.graph.add_node(Operation::OpenProvider(address.clone()));
        let close = self.graph.add_node(Operation::CloseProvider(address.clone()));
        if let Some(id) = self.program.find_provider(&address.config) {
            let node = self.program.providers[id].node;
            self.require(NodeIndex::new(node), open);
            self.closers.entry(node).or_default().push(close);
        }
        self.providers.insert(address, (open, close));
        (open, close)
    }

    /// A literal key waits for that instance, and any other reference for the whole resource.
    fn follow_references(&mut self, steps: &[Steps]) {
        let mut by_key: HashMap<(ResourceId, &InstanceKey), Vec<NodeIndex>> = HashMap::new();
        for Steps { change, resource, make, .. } in steps {
            if let Some((id, make)) = resource.zip(*make) {
                by_key.entry((id, &change.address.instance.key)).or_default().push(make);
            }
        }
        for (id, node) in self.program.nodes.iter().enumerate() {
            let done = NodeIndex::new(id);
            let start = self.program.resource_at(id).map_or(done, |it| self.ready[it]);
            if start != done {
                self.require(start, done);
            }
            for need in &node.needs {
                let Some(instance) = self.program.resource_at(need.node).zip(need.key.as_ref())
                else {
                    self.require(NodeIndex::new(need.node), start);
                    continue;
                };
                self.require(self.ready[instance.0], start);
                by_key.get(&instance).into_iter().flatten().for_each(|it| self.require(*it, start));
            }
        }
    }

    /// For ephemeral resources. A provider has its edges from the operations that call it.
    fn close_after_users(&mut self) {
        let closers = std::mem::take(&mut self.closers);
        for (node, closes) in &closers {
            if matches!(self.program.nodes[*node].kind, NodeKind::Provider(_)) {
                continue;
            }
            let unused = self.join(format!("{} (unused)", self.program.describe(*node)));
            closes.iter().for_each(|close| self.require(unused, *close));
            for user in self.ancestry.users(*node) {
                self.require(NodeIndex::new(*user), unused);
                closers.get(user).into_iter().flatten().for_each(|it| self.require(*it, unused));
            }
        }
    }

    fn read_checks_last(&mut self, steps: &[Steps]) {
        let changed = self.join("changes".into());
        for step in steps {
            let is_in_check =
                step.resource.is_some_and(|id| self.program.block(id).check.is_some());
            for operation in step.make.into_iter().chain(step.remove) {
                match is_in_check {
                    true => self.graph.add_edge(changed, operation, Bond::Preferred),
                    false => self.graph.add_edge(operation, changed, Bond::Required),
                };
            }
        }
    }
}
