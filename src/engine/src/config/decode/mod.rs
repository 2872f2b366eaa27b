//! From the files of one module to its blocks. Nothing here looks at another module.

mod call;
mod conditions;
mod declarations;
mod discarded;
mod fields;
mod forms;
mod lifecycle;
mod named_values;
mod overrides;
mod provider;
mod provisioner;
mod refactoring;
mod resource;
mod settings;

use std::collections::BTreeMap;

use loam_lang::syntax::Block;
use loam_lang::{Diagnostic, Diagnostics, Span, Str};
use loam_model::address::{Mode, ProviderSource, Resource};
use loam_model::plan::ModuleFiles;

pub(super) use self::call::CallDraft;
use self::declarations::Declarations;
pub(super) use self::declarations::is_configuration_file;
pub(super) use self::discarded::discarded_attributes;
pub(super) use self::forms::first_attribute;
pub(super) use self::provider::{LocalProvider, ProviderDraft, ProviderRef, check_local_name};
pub(super) use self::resource::implied_provider;
pub(super) use self::settings::lenient_constraints;
use super::{Check, Local, Module, providers};

/// A module before it has a place in the tree.
#[derive(Default)]
pub(super) struct Draft {
    /// Without calls and provider blocks. Resources name their providers as this module sees them.
    pub module: Module,
    pub calls: BTreeMap<Str, CallDraft>,
    pub providers: BTreeMap<LocalProvider, ProviderDraft>,
    /// The entries of every `configuration_aliases`.
    pub expected_providers: BTreeMap<LocalProvider, Span>,
    /// The `provider` arguments of resources.
    pub chosen_providers: BTreeMap<Resource, ProviderRef>,
    /// A file could not be parsed, so what seems to be missing may not be.
    pub is_partial: bool,
}

impl Draft {
    pub fn of(files: &ModuleFiles, faults: &mut Diagnostics) -> Self {
        let declarations = Declarations::of(files, faults);
        let mut draft = Self { is_partial: declarations.is_partial, ..Self::default() };
        draft.module.dir.clone_from(&files.dir);
        settings::decode(&declarations.settings, &mut draft, faults);
        for (name, local) in declarations.locals {
            draft.module.locals.insert(name, Local { value: local.value, span: local.name.span });
        }
        for block in &declarations.named {
            draft.add_named(block, faults);
        }
        refactoring::decode(&declarations.unnamed, &mut draft, faults);
        if !draft.is_partial {
            providers::check_module(&draft, faults);
        }
        draft
    }

    /// The provider that a local name means in this module.
    pub fn source_of(&self, local_name: &str) -> ProviderSource {
        let required = self.module.required_providers.get(local_name);
        required.map_or_else(|| ProviderSource::implied(local_name), |it| it.source.clone())
    }

    fn add_named(&mut self, block: &Block, faults: &mut Diagnostics) {
        let name = block.labels[0].text.clone();
        match &*block.kind.text {
            "variable" => {
                self.module.variables.insert(name, named_values::variable(block, faults));
            }
            "output" => {
                self.module
                    .outputs
                    .extend(named_values::output(block, faults).map(|it| (name, it)));
            }
            "module" => self.calls.extend(call::decode(block, faults).map(|it| (name, it))),
            "provider" => self.providers.extend(provider::decode(block, faults)),
            "check" => {
                let (data, assertions) = conditions::check(block, faults);
                let data = data.map(|it| self.add_resource(&it, Mode::Data, Some(&name), faults));
                let span = block.header.clone();
                self.module.checks.insert(name, Check { data, assertions, span });
            }
            kind => {
                let mode = match kind {
                    "data" => Mode::Data,
                    "ephemeral" => Mode::Ephemeral,
                    _ => Mode::Managed,
                };
                self.add_resource(block, mode, None, faults);
            }
        }
    }

    fn add_resource(
        &mut self,
        block: &Block,
        mode: Mode,
        check: Option<&Str>,
        faults: &mut Diagnostics,
    ) -> Resource {
        let (decoded, chosen) = resource::decode(block, mode, check, self, faults);
        let address = decoded.resource.clone();
        self.chosen_providers.extend(chosen.map(|chosen| (address.clone(), chosen)));
        // Only the data source of a check can have slipped past the declarations.
        if let Some(first) = self.module.resources.insert(address.clone(), decoded) {
            faults.push(duplicate("data source", &address.to_string(), &first.span, &block.header));
        }
        address
    }
}

fn duplicate(what: &str, name: &str, first: &Span, again: &Span) -> Diagnostic {
    let detail = format!("{name} was already declared at {first}.");
    Diagnostic::error(format!("Duplicate {what}"), detail).at(again)
}
