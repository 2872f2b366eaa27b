use std::sync::Arc;

use loam_model::plan::{ExecutionGraph, Operation};

use super::rig::{CHAIN, Rig};

fn two_layers(count: usize) -> String {
    format!(
        "resource \"fake_item\" \"a\" {{\n count = {count}\n input = \"a\"\n}}\n\
         resource \"fake_item\" \"b\" {{\n count = {count}\n input = \"${{fake_item.a[count.index].input}}b\"\n}}\n"
    )
}

#[tokio::test]
async fn graphs_of_no_one_and_many_instances_pass_their_check_and_finish() {
    for count in [0, 1, 5] {
        let mut rig = Rig::new(&two_layers(count)).await;
        let plan = rig.plan().await;
        assert_eq!(rig.apply(plan, &Arc::default()).await, [""; 0]);
        assert_eq!(rig.applied(), [vec!["a"; count], vec!["ab"; count]].concat());
        assert_eq!(rig.state.objects.len(), 2 * count);
        assert_eq!(rig.plan().await.graph, ExecutionGraph::default());
    }
}

#[tokio::test]
async fn edges_grow_with_the_instances_and_not_with_their_product() {
    let edges = Rig::new(&two_layers(200)).await.plan().await.graph.edges.len();
    // Each has one edge from its provider's opening, one to its closing, and one with the join.
    assert_eq!(edges, 3 * 400);
}

#[tokio::test]
async fn a_graph_is_checked_before_it_is_walked() {
    let damages: [fn(&mut ExecutionGraph); 4] = [
        |graph| graph.edges.push((graph.edges[0].1, graph.edges[0].0)),
        |graph| graph.edges.push((0, 99)),
        |graph| graph.operations.push(Operation::Remove("fake_item.a".parse().unwrap())),
        |graph| {
            let apply = graph.operations.iter_mut().find(|it| matches!(it, Operation::Apply(_)));
            *apply.unwrap() = Operation::Join("lost".into());
        },
    ];
    for damage in damages {
        let mut rig = Rig::new(CHAIN).await;
        let mut plan = rig.plan().await;
        damage(&mut plan.graph);
        assert_eq!(rig.apply(plan, &Arc::default()).await, ["Damaged plan"]);
        assert!(rig.applied().is_empty() && rig.state.is_empty());
    }
}
