//! `resource`, `data` and `ephemeral` blocks.

use loam_lang::syntax::{Block, Traversal};
use loam_lang::{Diagnostic, Diagnostics, Str};
use loam_model::address::{Mode, ModulePath, ProviderConfigAddr, Resource};

use super::fields::{Fields, Shapes};
use super::lifecycle::{self, Lifecycle};
use super::{Draft, ProviderRef, forms, provisioner};
use crate::config::{Condition, ProviderBinding, ProviderKey, ResourceBlock};

const NESTED: Shapes = &[
    ("lifecycle", &[]),
    ("locals", &[]),
    ("_", &[]),
    ("connection", &[]),
    ("provisioner", &["type"]),
];
/// A data source's schema may have blocks named `connection` or `provisioner`.
const NESTED_IN_DATA: Shapes = NESTED.split_at(3).0;

/// The block, and its `provider` argument as written.
pub(super) fn decode(
    block: &Block,
    mode: Mode,
    check: Option<&Str>,
    draft: &Draft,
    faults: &mut Diagnostics,
) -> (ResourceBlock, Option<ProviderRef>) {
    let (type_name, name) = (&block.labels[0], &block.labels[1]);
    forms::check_name(type_name, "resource type", faults);
    forms::check_name(name, "resource", faults);
    let resource = Resource { mode, type_name: type_name.text.clone(), name: name.text.clone() };

    let shapes = if mode == Mode::Data { NESTED_IN_DATA } else { NESTED };
    let mut fields = Fields::of(block, shapes, faults);
    fields.refuse_reserved(&["locals"]);
    if check.is_some() {
        let (names, reason) = (["count", "for_each", "lifecycle"], "is not allowed inside a check");
        fields.refuse(&names, "Unsupported in a check's data source", reason);
    }
    if mode == Mode::Ephemeral {
        lifecycle::refuse_unless_managed(&mut fields, &["connection", "provisioner"]);
    }
    let mut lifecycle = Lifecycle::of_resource(&mut fields, mode);
    let conditions = lifecycle.preconditions.iter().chain(&lifecycle.postconditions);
    fields.faults.extend(conditions.filter_map(|condition| self_reference(condition, &resource)));
    let chosen = fields.take("provider").and_then(|expr| ProviderRef::decode(&expr, fields.faults));
    let decoded = ResourceBlock {
        repetition: lifecycle::repetition(&mut fields, lifecycle.enabled.take()),
        provider: local_binding(&resource, chosen.as_ref(), draft),
        depends_on: fields.depends_on(),
        preconditions: lifecycle.preconditions,
        postconditions: lifecycle.postconditions,
        create_before_destroy: lifecycle.create_before_destroy,
        prevent_destroy: lifecycle.prevent_destroy,
        ignore_changes: lifecycle.ignore_changes,
        replace_triggered_by: lifecycle.replace_triggered_by,
        provisioners: if mode == Mode::Managed { provisioner::all(&mut fields) } else { vec![] },
        body: fields.into_rest(),
        check: check.cloned(),
        span: block.header.clone(),
        type_span: type_name.span.clone(),
        resource,
    };
    (decoded, chosen)
}

/// The local name of the provider that a resource uses unless it chooses one.
pub fn implied_provider(resource: &Resource) -> String {
    resource.type_name.split('_').next().unwrap_or_default().to_lowercase()
}

fn local_binding(
    resource: &Resource,
    chosen: Option<&ProviderRef>,
    draft: &Draft,
) -> ProviderBinding {
    let name = chosen.map_or_else(|| implied_provider(resource), |it| it.local.name.to_string());
    let alias = chosen.and_then(|it| it.local.alias.clone());
    ProviderBinding {
        config: ProviderConfigAddr {
            module: ModulePath::default(),
            source: draft.source_of(&name),
            alias,
        },
        key: chosen.and_then(|it| it.key.clone()).map(ProviderKey::Own),
    }
}

fn self_reference(condition: &Condition, resource: &Resource) -> Option<Diagnostic> {
    let mut references = condition.condition.references();
    references.extend(condition.error_message.references());
    let found = references.into_iter().find(|it| resource_in(it).as_ref() == Some(resource))?;
    let detail = format!("{resource} cannot name itself. A postcondition may use \"self\".");
    Some(Diagnostic::error("Self-reference in a condition", detail).at(&found.span))
}

fn resource_in(reference: &Traversal) -> Option<Resource> {
    let steps = reference.steps.iter().map_while(forms::attribute_name);
    leading_resource([&reference.root.text].into_iter().chain(steps)).map(|(resource, _)| resource)
}

/// The resource with which a reference starts, and how many names that takes.
pub(super) fn leading_resource<'a>(
    mut names: impl Iterator<Item = &'a Str>,
) -> Option<(Resource, usize)> {
    let first = names.next()?;
    let (mode, type_name, length) = match &**first {
        "var" | "local" | "module" | "path" | "terraform" | "tofu" | "self" | "count" | "each" => {
            return None;
        }
        "data" => (Mode::Data, names.next()?, 3),
        "ephemeral" => (Mode::Ephemeral, names.next()?, 3),
        "resource" => (Mode::Managed, names.next()?, 3),
        _ => (Mode::Managed, first, 2),
    };
    Some((Resource { mode, type_name: type_name.clone(), name: names.next()?.clone() }, length))
}
