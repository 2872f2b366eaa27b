//! Walking the execution graph. It alone starts operations.

use std::collections::HashSet;
use std::sync::Arc;

use loam_model::plan::{ExecutionGraph, Operation, ResourceChange};
use petgraph::graph::DiGraph;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::report::Outcome;

/// Refuses a graph that could not finish, or that does more or less than the changes say.
pub fn check(graph: &ExecutionGraph, changes: &[ResourceChange]) -> Result<(), String> {
    let size = graph.operations.len();
    if graph.edges.iter().any(|(first, second)| *first.max(second) as usize >= size) {
        return Err("an edge leads to no operation".into());
    }
    if petgraph::algo::toposort(&DiGraph::<(), ()>::from_edges(&graph.edges), None).is_err() {
        return Err("its operations wait for each other in a cycle".into());
    }
    let operations = changes.iter().map(ResourceChange::operations);
    let mut wanted: HashSet<_> =
        operations.flat_map(|(make, remove)| make.into_iter().chain(remove)).collect();
    for operation in &graph.operations {
        let acts = matches!(
            operation,
            Operation::Apply(_) | Operation::Remove(_) | Operation::OpenEphemeral(_)
        );
        if acts && !wanted.remove(operation) {
            return Err(format!("no change calls for the operation {operation}"));
        }
    }
    match wanted.iter().map(Operation::to_string).min() {
        Some(operation) => Err(format!("it lacks the operation {operation}")),
        None => Ok(()),
    }
}

pub trait Executor: Send + Sync + 'static {
    /// `before` tells whether all the operations that it waits for have succeeded.
    fn execute(
        &self,
        position: usize,
        before: Outcome<()>,
    ) -> impl Future<Output = Outcome<()>> + Send;
}

/// Hands over every operation of a checked graph once, after all those before it have ended.
pub async fn walk(graph: &ExecutionGraph, executor: Arc<impl Executor>) {
    let size = graph.operations.len();
    let (mut waiting_for, mut next) = (vec![0_usize; size], vec![vec![]; size]);
    for (first, second) in &graph.edges {
        waiting_for[*second as usize] += 1;
        next[*first as usize].push(*second as usize);
    }
    let mut before = vec![Ok(()); size];
    let mut ready: Vec<usize> = (0..size).filter(|it| waiting_for[*it] == 0).collect();
    let mut running = JoinSet::new();
    loop {
        for position in ready.drain(..) {
            let (executor, before) = (executor.clone(), before[position]);
            let work = async move { (position, executor.execute(position, before).await) };
            running.spawn(work.in_current_span());
        }
        let Some(ended) = running.join_next().await else { return };
        let Ok((position, outcome)) = ended else { continue };
        for &successor in &next[position] {
            before[successor] = before[successor].and(outcome);
            waiting_for[successor] -= 1;
            ready.extend((waiting_for[successor] == 0).then_some(successor));
        }
    }
}
