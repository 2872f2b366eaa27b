//! Following inheritance and `providers` arguments from each resource to a provider block.

use std::collections::BTreeMap;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::{Diagnostic, Diagnostics, Span};
use loam_model::address::{ModulePath, ProviderConfigAddr};

use crate::config::decode::LocalProvider;
use crate::config::tree::{Node, caller_of};
use crate::config::{
    Configuration, Module, ModuleId, ProviderBinding, ProviderBlock, ProviderKey, module_name,
};

type Bindings = BTreeMap<ProviderConfigAddr, ProviderBinding>;

impl Configuration {
    /// The block behind a provider configuration. The root's default ones need none.
    pub fn provider_block(
        &self,
        address: &ProviderConfigAddr,
    ) -> Option<(&Module, &ProviderBlock)> {
        let module = self.module(&address.module)?;
        Some((module, module.providers.iter().find(|block| block.address == *address)?))
    }

    /// What `address` stands for, if its module declares or is passed such a configuration.
    pub fn provider_binding(&self, address: &ProviderConfigAddr) -> Option<&ProviderBinding> {
        self.module(&address.module)?.bindings.get(address)
    }
}

/// Returns the faults that keep a valid module from being planned as the root.
pub fn bind(nodes: &mut [Node], deferred: &mut Diagnostics) -> Diagnostics {
    let mut lacking = vec![];
    for id in 0..nodes.len() {
        nodes[id].module.bindings = received(nodes, id, deferred);
        add_own_blocks(&mut nodes[id]);
        if id == 0 {
            lacking = add_implied(&mut nodes[id]);
        }
        let mut resources = std::mem::take(&mut nodes[id].module.resources);
        for (resource, block) in &mut resources {
            if let Some(found) = inherited(nodes, id, &block.provider.config) {
                let key = block.provider.key.take().or(found.key);
                block.provider = ProviderBinding { config: found.config, key };
            } else if let Some(chosen) = nodes[id].draft.chosen_providers.get(resource) {
                deferred.push(not_present(&nodes[id], &chosen.local, &chosen.span));
            }
        }
        nodes[id].module.resources = resources;
    }
    let resources = || nodes.iter().flat_map(|node| node.module.resources.values());
    lacking.retain(|(address, _)| resources().any(|block| block.provider.config == *address));
    lacking.into_iter().map(|(_, fault)| fault).collect()
}

fn address_in(node: &Node, local: &LocalProvider) -> ProviderConfigAddr {
    let source = node.draft.source_of(&local.name);
    ProviderConfigAddr { module: node.module.path.clone(), source, alias: local.alias.clone() }
}

fn itself(address: ProviderConfigAddr) -> ProviderBinding {
    ProviderBinding { config: address, key: None }
}

/// What the caller passes. As in OpenTofu, it cannot pass what it has merely inherited.
fn received(nodes: &[Node], id: ModuleId, deferred: &mut Diagnostics) -> Bindings {
    let mut bindings = Bindings::new();
    let Some((caller, call)) = caller_of(nodes, id) else { return bindings };
    for (local, passed) in &call.providers {
        let given = &passed.in_caller;
        let address = address_in(caller, &given.local);
        let mut binding = caller.module.bindings.get(&address).cloned().unwrap_or_else(|| {
            deferred.push(not_present(caller, &given.local, &given.span));
            itself(ProviderConfigAddr { module: ModulePath::default(), alias: None, ..address })
        });
        let key = given.key.clone().map(|key| ProviderKey::Passed { callee: id, key });
        binding.key = key.or(binding.key);
        bindings.insert(address_in(&nodes[id], local), binding);
    }
    bindings
}

fn add_own_blocks(node: &mut Node) {
    for block in &node.module.providers {
        node.module.bindings.insert(block.address.clone(), itself(block.address.clone()));
    }
    for (local, draft) in &node.draft.providers {
        let address = address_in(node, local);
        if node.module.bindings.contains_key(&address) {
            continue;
        }
        node.module.bindings.insert(address.clone(), itself(address.clone()));
        let (for_each, body) = (draft.for_each.clone(), draft.body.clone());
        node.module.providers.push(ProviderBlock {
            address,
            for_each,
            body,
            span: draft.span.clone(),
        });
    }
}

/// The root has a default configuration of all that it requires. It is validated as if it were
/// passed its `configuration_aliases`; the result holds a fault for each of those.
fn add_implied(root: &mut Node) -> Vec<(ProviderConfigAddr, Diagnostic)> {
    let draft = root.draft.clone();
    let mut add = |local: &LocalProvider| {
        let address = address_in(root, local);
        let earlier = root.module.bindings.insert(address.clone(), itself(address.clone()));
        earlier.is_none().then_some(address)
    };
    for name in draft.module.required_providers.keys() {
        add(&LocalProvider { name: name.clone(), alias: None });
    }
    let faults = draft.expected_providers.iter().filter_map(|(local, span)| {
        let detail =
            format!("The root module has no caller to pass it {local}. Add a block for it.");
        Some((add(local)?, Diagnostic::error("Missing provider configuration", detail).at(span)))
    });
    faults.collect()
}

/// Only default configurations are inherited, and the root's need no block.
fn inherited(nodes: &[Node], id: ModuleId, local: &ProviderConfigAddr) -> Option<ProviderBinding> {
    let within =
        |module: &ModulePath| ProviderConfigAddr { module: module.clone(), ..local.clone() };
    let find = |module: &Module| module.bindings.get(&within(&module.path)).cloned();
    let own = &nodes[id].module;
    if local.alias.is_some() {
        return find(own);
    }
    let mut enclosing =
        std::iter::successors(Some(own), |module| Some(&nodes[module.parent?].module));
    enclosing.find_map(find).or_else(|| Some(itself(within(&ModulePath::default()))))
}

fn not_present(node: &Node, local: &LocalProvider, span: &Span) -> Diagnostic {
    let known = node.draft.providers.keys().chain(node.draft.expected_providers.keys());
    let hint = did_you_mean(&local.to_string(), known.map(LocalProvider::to_string));
    let detail = format!(
        "There is no provider block for {local} in {}, and no caller passes one to it.{hint}",
        module_name(&node.module.path)
    );
    Diagnostic::error("Missing provider configuration", detail).at(span)
}
