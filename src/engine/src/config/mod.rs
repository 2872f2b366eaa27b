//! A configuration: the tree of modules, decoded as far as is possible without provider schemas.

mod blocks;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use loam_lang::{Diagnostics, Span, Str, Value};
use loam_model::address::{ModulePath, ProviderConfigAddr, ProviderSource};
use loam_model::plan::{ConfigurationSnapshot, ModuleFiles, Plan};
use loam_model::requirements::Requirements;
use loam_model::state::State;

pub use self::blocks::*;

#[derive(Debug)]
pub struct Configuration {
    /// The root comes first, and each module before those that it calls. A module that is called
    /// from two places stands twice.
    pub modules: Vec<Module>,
    pub workspace: String,
    pub snapshot: ConfigurationSnapshot,
}

/// A position in [`Configuration::modules`].
pub type ModuleId = usize;

/// Finds the files of modules.
#[async_trait]
pub trait ModuleLoader: Send + Sync {
    async fn root(&self) -> Result<ModuleFiles, String>;

    /// Called once for each module call, after its source is evaluated.
    async fn module(&self, request: ModuleRequest<'_>) -> Result<ModuleFiles, String>;
}

#[derive(Debug, Clone, Copy)]
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub version: Option<&'a str>,
    /// The `dir` of the calling module.
    pub caller_dir: &'a str,
}

/// Loads modules from local paths and refuses every other kind of source by name.
pub struct LocalModules {
    pub root_dir: std::path::PathBuf,
}

#[async_trait]
impl ModuleLoader for LocalModules {
    async fn root(&self) -> Result<ModuleFiles, String> {
        todo!()
    }
    async fn module(&self, _request: ModuleRequest<'_>) -> Result<ModuleFiles, String> {
        todo!()
    }
}

pub struct LoadOptions<'a> {
    /// For the variables that module sources use.
    pub inputs: &'a Inputs,
    pub root_dir: &'a Path,
    pub workspace: &'a str,
    /// Objects of arguments for providers that the root module does not configure, by local name.
    pub provider_settings: BTreeMap<Str, Value>,
}

/// Values for root variables, as given. A later one for a name replaces an earlier one.
#[derive(Debug, Clone, Default)]
pub struct Inputs {}

/// Where an input came from, which decides what happens if no variable has its name.
#[derive(Debug, Clone)]
pub enum Origin {
    /// `TF_VAR_*`: passed over.
    Environment,
    /// One of many in a file, a ConfigMap or a Secret: a warning. The text names the source.
    Bulk(String),
    /// Set on its own, by `-var` or in a Stack: an error. The text names the source.
    Explicit(String),
}

impl Inputs {
    /// Text that is a string for a primitive or untyped variable, and an expression otherwise.
    /// Where `sensitive`, the value is marked and no diagnostic quotes the text.
    pub fn set_text(&mut self, _name: &str, _text: &str, _origin: Origin, _sensitive: bool) {
        todo!()
    }

    pub fn set_value(&mut self, _name: &str, _value: Value, _origin: Origin) {
        todo!()
    }

    /// A variable file; JSON if its name ends in `.json`.
    pub fn add_file(&mut self, _name: &str, _text: &str) -> Diagnostics {
        todo!()
    }

    /// `terraform.tfvars`, its JSON form and the `*.auto.tfvars` files of a directory, in order.
    pub fn add_default_files(&mut self, _dir: &Path) -> Diagnostics {
        todo!()
    }
}

impl Configuration {
    /// There is a configuration exactly when there is no error.
    pub async fn load(
        _loader: &dyn ModuleLoader,
        _options: LoadOptions<'_>,
    ) -> (Option<Arc<Self>>, Diagnostics) {
        todo!()
    }

    /// The configuration that a plan holds, and its root variables. Only ephemeral ones are taken
    /// from `inputs`; an explicit input that differs from the plan's value is an error.
    pub async fn for_apply(
        _plan: &Plan,
        _inputs: &Inputs,
        _root_dir: &Path,
    ) -> (Option<(Arc<Self>, BTreeMap<Str, Value>)>, Diagnostics) {
        todo!()
    }

    pub fn root(&self) -> &Module {
        &self.modules[0]
    }

    pub fn module(&self, _path: &ModulePath) -> Option<&Module> {
        todo!()
    }

    /// The plugins that the configuration and the objects in `state` need.
    pub fn requirements(&self, _state: Option<&State>) -> Requirements {
        todo!()
    }

    /// Where a provider is first required or used, for a diagnostic.
    pub fn provider_span(&self, _source: &ProviderSource) -> Option<&Span> {
        todo!()
    }

    /// The block behind a provider configuration. The root's default ones need none.
    pub fn provider_block(
        &self,
        _address: &ProviderConfigAddr,
    ) -> Option<(&Module, &ProviderBlock)> {
        todo!()
    }

    /// The values of the root variables that were given, checked against their types but not yet
    /// converted. A required one without a value is an error.
    pub fn root_values(
        &self,
        _inputs: &Inputs,
        _diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Str, Value> {
        todo!()
    }

    /// The required root variables that `inputs` lacks, for a caller that can ask for them.
    pub fn missing_variables(&self, _inputs: &Inputs) -> Vec<&Variable> {
        todo!()
    }
}
