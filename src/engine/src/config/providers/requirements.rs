//! The providers that must be installed.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::{Diagnostic, Diagnostics, Span};
use loam_model::address::ProviderSource;
use loam_model::requirements::{Requirements, VersionConstraints};
use loam_model::state::State;

use crate::config::decode::implied_provider;
use crate::config::tree::Node;
use crate::config::{Configuration, RequiredProvider};

const TERRAFORM_HOST: &str = "registry.terraform.io";

impl Configuration {
    /// The plugins that the configuration and the objects in `state` need.
    pub fn requirements(&self, state: Option<&State>) -> Requirements {
        let declared = self.providers.iter();
        let mut requirements: Requirements =
            declared.map(|(source, it)| (source.clone(), it.constraints.clone())).collect();
        for object in state.iter().flat_map(|state| state.objects.values()) {
            let stored = &object.provider.config.source;
            requirements
                .entry(successor(&self.providers, stored).unwrap_or_else(|| stored.clone()))
                .or_default();
        }
        requirements.retain(|source, _| !source.is_builtin());
        requirements
    }

    /// Where a provider is first required or used, for a diagnostic.
    pub fn provider_span(&self, source: &ProviderSource) -> Option<&Span> {
        self.providers.get(source).map(|required| &required.span)
    }

    /// Gives the objects that Terraform stored the providers of OpenTofu's registry, unless the
    /// configuration names Terraform's.
    pub fn adopt_providers(&self, state: &mut State) {
        for object in state.objects.values_mut() {
            if let Some(source) = successor(&self.providers, &object.provider.config.source) {
                Arc::make_mut(object).provider.config.source = source;
            }
        }
    }
}

/// The provider in OpenTofu's registry that takes over from one that Terraform stored.
pub(super) fn successor(
    required: &BTreeMap<ProviderSource, RequiredProvider>,
    stored: &ProviderSource,
) -> Option<ProviderSource> {
    (&*stored.host == TERRAFORM_HOST && !required.contains_key(stored))
        .then(|| ProviderSource { host: ProviderSource::DEFAULT_HOST.into(), ..stored.clone() })
}

/// A provider whose functions are called is among these, as it must be in `required_providers`.
pub fn requirements(
    nodes: &[Node],
    faults: &mut Diagnostics,
) -> BTreeMap<ProviderSource, RequiredProvider> {
    let mut all = BTreeMap::new();
    let mut need =
        |source: ProviderSource, constraints: Option<&VersionConstraints>, span: &Span| {
            faults.extend(builtin_fault(&source, constraints).map(|fault| fault.at(span)));
            let required = all.entry(source.clone()).or_insert_with(|| RequiredProvider {
                source,
                constraints: VersionConstraints::default(),
                span: span.clone(),
            });
            constraints.into_iter().for_each(|constraints| required.constraints.merge(constraints));
        };
    for Node { module, draft } in nodes {
        for required in module.required_providers.values() {
            need(required.source.clone(), Some(&required.constraints), &required.span);
        }
        for (local, block) in &draft.providers {
            need(draft.source_of(&local.name), block.version.as_ref(), &block.span);
        }
        for block in module.resources.values() {
            need(block.provider.config.source.clone(), None, &block.type_span);
        }
        // The provider of a resource that is declared has been counted with it.
        for import in module.imports.iter().filter(|import| import.to.module.is_root()) {
            if !module.resources.contains_key(&import.to.resource) {
                need(draft.source_of(&implied_provider(&import.to.resource)), None, &import.span);
            }
        }
    }
    all
}

fn builtin_fault(
    source: &ProviderSource,
    constraints: Option<&VersionConstraints>,
) -> Option<Diagnostic> {
    let detail = if !source.is_builtin() {
        return None;
    } else if *source != ProviderSource::builtin() {
        format!("The only one is {}.", ProviderSource::builtin())
    } else if constraints.is_some_and(|constraints| !constraints.is_empty()) {
        "It has no versions, so remove the constraint.".to_owned()
    } else {
        return None;
    };
    Some(Diagnostic::error("Invalid use of a built-in provider", detail))
}
