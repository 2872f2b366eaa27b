//! `moved`, `removed` and `import` blocks.

use std::collections::HashMap;

use loam_lang::syntax::{Block, Expr};
use loam_lang::{Diagnostic, Diagnostics};
use loam_model::address::{ConfigResource, InstanceKey, Mode, ModulePath, Target};

use super::fields::{Fields, Shapes};
use super::forms::{self, Part};
use super::resource::leading_resource;
use super::{Draft, ProviderRef, duplicate, provisioner};
use crate::config::{Import, Moved, Provisioner, Removed};

const IN_REMOVED: Shapes = &[("lifecycle", &[]), ("provisioner", &["type"])];

pub(super) fn decode(blocks: &[Block], draft: &mut Draft, faults: &mut Diagnostics) {
    let mut imported = HashMap::new();
    for block in blocks {
        match &*block.kind.text {
            "moved" => draft.module.moved.extend(moved(block, faults)),
            "removed" => draft.module.removed.extend(removed(block, faults)),
            _ => {
                let Some((import, to)) = import(block, draft, faults) else { continue };
                if let Ok(to) = target(&to)
                    && let Some(first) = imported.insert(to.clone(), &block.header)
                {
                    let what = format!("An import to {to}");
                    faults.push(duplicate("import block", &what, first, &block.header));
                }
                draft.module.imports.push(import);
            }
        }
    }
}

fn target(expr: &Expr) -> Result<Target, Diagnostics> {
    Ok(Target::from_traversal(&forms::reference(expr, "address")?)?)
}

/// `None` for a module.
fn mode(target: &Target) -> Option<Mode> {
    match target {
        Target::Module(_) => None,
        Target::Resource(address) => Some(address.resource.mode),
        Target::Instance(address) => Some(address.resource.mode),
    }
}

fn moved(block: &Block, faults: &mut Diagnostics) -> Option<Moved> {
    let mut fields = Fields::of(block, &[], faults);
    let ends = ["from", "to"].map(|name| fields.require(name));
    fields.finish();
    let [from, to] = ends.map(|end| faults.absorb(target(&end?)));
    let (from, to) = (from?, to?);
    let detail = match (mode(&from), mode(&to)) {
        (Some(Mode::Ephemeral), _) | (_, Some(Mode::Ephemeral)) => {
            "An ephemeral resource is not in state, so there is nothing to move."
        }
        (Some(_), None) | (None, Some(_)) => "Both ends must be modules, or both resources.",
        _ => return Some(Moved { from, to, span: block.header.clone() }),
    };
    faults.push(Diagnostic::error("Invalid moved block", detail).at(&block.header));
    None
}

fn removed(block: &Block, faults: &mut Diagnostics) -> Option<Removed> {
    let mut fields = Fields::of(block, IN_REMOVED, faults);
    let from = fields.require("from").and_then(|expr| fields.faults.absorb(removable(&expr)));
    let destroy = fields.block("lifecycle").and_then(|block| {
        let mut lifecycle = Fields::of(&block, &[], fields.faults);
        let destroy = lifecycle.take("destroy");
        lifecycle.finish();
        destroy
    });
    let blocks = fields.blocks("provisioner");
    fields.finish();
    let provisioners: Vec<_> =
        blocks.iter().map(|it| provisioner::decode(it, None, faults)).collect();
    let destroy = faults.absorb(destroy.map(|it| forms::flag(&it, "destroy")).transpose())?;
    let from = from?;
    faults.extend(removal_fault(&from, destroy, &provisioners).map(|it| it.at(&block.header)));
    let span = block.header.clone();
    Some(Removed { from, destroy: destroy.unwrap_or(false), provisioners, span })
}

fn removable(expr: &Expr) -> Result<Target, Diagnostics> {
    let from = target(expr)?;
    let module = match &from {
        Target::Module(module) => Some(module),
        Target::Resource(address) if address.resource.mode == Mode::Managed => {
            Some(&address.module)
        }
        _ => None,
    };
    if module.is_some_and(|module| module.0.iter().all(|step| step.key == InstanceKey::None)) {
        return Ok(from);
    }
    Err(forms::must_be(expr, "address", "a module or a managed resource, without any keys").into())
}

fn removal_fault(
    from: &Target,
    destroy: Option<bool>,
    provisioners: &[Provisioner],
) -> Option<Diagnostic> {
    let invalid =
        |detail| Some(Diagnostic::error("Invalid provisioner in a removed block", detail));
    match destroy {
        _ if provisioners.iter().any(|it| !it.on_destroy) => invalid("It must set when = destroy."),
        _ if !provisioners.is_empty() && mode(from).is_none() => {
            invalid("Only a resource can have provisioners, and this block removes a module.")
        }
        None => Some(Diagnostic::warning(
            "Removed block does not say whether to destroy",
            "Its objects will be forgotten and left as they are. To make that plain, or to destroy \
             them, set \"destroy\" in a lifecycle block.",
        )),
        Some(false) if !provisioners.is_empty() => Some(Diagnostic::warning(
            "Provisioners will not run",
            "They run only when an object is destroyed, and this block sets destroy = false.",
        )),
        Some(_) => None,
    }
}

/// The block, and its `to` as written.
fn import(block: &Block, draft: &Draft, faults: &mut Diagnostics) -> Option<(Import, Expr)> {
    let mut fields = Fields::of(block, &[], faults);
    let (written, id) = (fields.require("to"), fields.require("id"));
    let (for_each, provider) = (fields.take("for_each"), fields.take("provider"));
    fields.finish();
    let provider = provider.and_then(|expr| ProviderRef::decode(&expr, faults));
    let written = faults.absorb(written?.as_native())?;
    let Some((to, keys)) = import_address(&written) else {
        let form = "the address of a resource instance, in which only the keys are computed";
        faults.push(forms::must_be(&written, "import address", form));
        return None;
    };
    faults.extend(provider.and_then(|provider| import_provider_fault(&to, &provider, draft)));
    Some((Import { to, keys, id: id?, for_each, span: block.header.clone() }, written))
}

fn import_address(expr: &Expr) -> Option<(ConfigResource, Vec<Option<Expr>>)> {
    let mut parts = forms::parts(expr)?.into_iter().peekable();
    let (mut calls, mut keys) = (vec![], vec![]);
    while parts.next_if(|part| part.attribute().is_some_and(|it| &**it == "module")).is_some() {
        calls.push(parts.next()?.attribute()?.clone());
        keys.push(parts.next_if(|part| part.attribute().is_none()).map(Part::into_key));
    }
    let mut parts: Vec<_> = parts.collect();
    keys.push(parts.pop_if(|part| part.attribute().is_none()).map(Part::into_key));
    let (resource, length) = leading_resource(parts.iter().map_while(Part::attribute))?;
    let to = ConfigResource { module: ModulePath(calls.into()), resource };
    (length == parts.len()).then_some((to, keys))
}

/// An import uses the provider of its resource, so the argument may only repeat that.
fn import_provider_fault(
    to: &ConfigResource,
    provider: &ProviderRef,
    draft: &Draft,
) -> Option<Diagnostic> {
    let chosen = draft.chosen_providers.get(&to.resource).map(|chosen| &chosen.local);
    let is_declared = draft.module.resources.contains_key(&to.resource);
    if to.module.is_root() && (!is_declared || chosen == Some(&provider.local)) {
        return None;
    }
    let detail = format!(
        "An import uses the provider of its resource. Leave this out, and choose the provider \
         where {to} is declared."
    );
    Some(Diagnostic::error("Invalid provider for an import", detail).at(&provider.span))
}
