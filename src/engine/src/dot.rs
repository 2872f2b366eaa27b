//! The references among a configuration's objects, in Graphviz's language.

use std::collections::BTreeSet;

use crate::program::{NodeId, NodeKind, Program};

/// An arrow points from an object to one that it needs.
pub fn render(program: &Program) -> String {
    let included = program.everything();
    let is_shown = |node: &NodeId| {
        let frames_root =
            matches!(program.nodes[*node].kind, NodeKind::Expansion | NodeKind::Module)
                && program.nodes[*node].module == 0;
        included[*node] && !frames_root
    };
    let name =
        |node| format!("\"{}\"", program.describe(node).replace('\\', "\\\\").replace('"', "\\\""));
    let (mut nodes, mut edges) = (BTreeSet::new(), BTreeSet::new());
    for node in (0..program.nodes.len()).filter(is_shown) {
        let shape = match program.nodes[node].kind {
            NodeKind::Resource(_) => "box",
            NodeKind::Provider(_) => "diamond",
            NodeKind::Keys(_) | NodeKind::Expansion | NodeKind::Module => "ellipse",
            _ => "note",
        };
        nodes.insert(format!("  {} [shape = {shape}]\n", name(node)));
        let needs = program.nodes[node].needs.iter().map(|need| need.node).filter(is_shown);
        edges.extend(needs.map(|need| format!("  {} -> {}\n", name(node), name(need))));
    }
    format!("digraph {{\n{}}}\n", nodes.into_iter().chain(edges).collect::<String>())
}
