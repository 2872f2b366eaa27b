//! `provisioner` and `connection` blocks.

use loam_lang::syntax::{Block, Body};
use loam_lang::{Diagnostic, Diagnostics};

use super::fields::{Fields, Shapes};
use super::forms;
use super::lifecycle::is_instance_key;
use crate::config::Provisioner;

const NESTED: Shapes = &[("connection", &[]), ("lifecycle", &[]), ("_", &[])];
const WITHDRAWN: &[&str] = &["chef", "habitat", "puppet", "salt-masterless"];

/// The provisioners of a resource.
pub(super) fn all(resource: &mut Fields<'_>) -> Vec<Provisioner> {
    let connection = resource.block("connection");
    let blocks = resource.blocks("provisioner");
    blocks.iter().map(|block| decode(block, connection.as_ref(), resource.faults)).collect()
}

pub(super) fn decode(
    block: &Block,
    shared_connection: Option<&Block>,
    faults: &mut Diagnostics,
) -> Provisioner {
    let kind = block.labels[0].clone();
    if WITHDRAWN.contains(&&*kind.text) {
        let detail = format!("The {:?} provisioner is no longer part of the language.", kind.text);
        faults.push(Diagnostic::error("Unsupported provisioner", detail).at(&kind.span));
    }
    let mut fields = Fields::of(block, NESTED, faults);
    fields.refuse_reserved(&["lifecycle"]);
    let own_connection = fields.block("connection");
    let connections = shared_connection.into_iter().chain(&own_connection);
    let provisioner = Provisioner {
        kind,
        connections: connections.map(|block| Body::clone(&block.body)).collect(),
        on_destroy: choice(&mut fields, "when", "create", "destroy"),
        continue_on_failure: choice(&mut fields, "on_failure", "fail", "continue"),
        body: fields.into_rest(),
    };
    if provisioner.on_destroy {
        let bodies = [&provisioner.body].into_iter().chain(&provisioner.connections);
        faults.extend(bodies.flat_map(references_that_may_be_gone));
    }
    provisioner
}

/// Whether the argument is the keyword `other` rather than `usual`.
fn choice(fields: &mut Fields<'_>, name: &'static str, usual: &str, other: &str) -> bool {
    let Some(expr) = fields.take(name) else { return false };
    let keyword = forms::unquoted(&expr, fields.faults).as_keyword();
    if !keyword.as_deref().is_some_and(|keyword| keyword == usual || keyword == other) {
        let form = format!("the word {usual} or {other}");
        fields.faults.push(forms::must_be(&expr, &format!("{name:?} argument"), &form));
    }
    keyword.as_deref() == Some(other)
}

fn references_that_may_be_gone(body: &Body) -> impl Iterator<Item = Diagnostic> {
    let references = body.attributes.iter().flat_map(|attribute| attribute.value.references());
    references
        .filter(|it| !matches!(&*it.root.text, "self" | "path" | "terraform" | "tofu"))
        .filter(|it| !is_instance_key(it))
        .map(|reference| {
            let detail = "Anything else may be gone by then, so it may refer only to self, \
                          count.index, each.key, path and terraform.";
            Diagnostic::error("Invalid reference in a destroy-time provisioner", detail)
                .at(&reference.span)
        })
}
