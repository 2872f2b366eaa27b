//! The providers of a directory, and the rest of what the engine is given for a run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loam_engine::{Configuration, Context};
use loam_fetch::cache::Cache;
use loam_fetch::{CliConfig, FetchError, LocalDirectory, Resolver};
use loam_lang::{Diagnostic, Diagnostics};
use loam_model::address::ProviderSource;
use loam_model::requirements::PinnedProvider;
use loam_model::state::State;
use loam_provider::{
    Launch, PluginFactory, ProviderFactory, ProviderSchema, Reattach, SchemaCache,
};
use loam_runner::remote_state::Backends;

use super::directory::Directory;
use super::progress::Progress;
use super::{OrFail, Outcome, setting};

pub const DEFAULT_PARALLELISM: NonZeroUsize = NonZeroUsize::new(10).unwrap();

pub struct Plugins {
    pub context: Context,
    /// `None` for a provider that is overridden or already running.
    pub pins: BTreeMap<ProviderSource, Option<PinnedProvider>>,
}

impl Plugins {
    /// Checks what is installed against the lock file. Starts nothing.
    pub fn find(
        directory: &Directory,
        config: &Configuration,
        state: Option<&State>,
    ) -> Outcome<Self> {
        let requirements = config.requirements(state);
        let launch = Launch {
            environment: directory.environment.clone(),
            working_dir: directory.root.clone(),
            socket_dir: std::env::temp_dir(),
        };
        let mut plugins = Self { context: context(directory), pins: BTreeMap::new() };
        for (source, package) in installer(directory)?.installed(&requirements).map_err(faults)? {
            let mut factory =
                PluginFactory::new(source.clone(), package.executable, launch.clone());
            if let Some(pin) = &package.pin {
                let cache = SchemaCache::new(cache_dir(directory).join("schemas"));
                factory = factory.with_cache(cache, &pin.hash);
            }
            // The package stays safe from eviction until this process ends.
            std::mem::forget(package.entry);
            plugins.add(source, factory, package.pin);
        }
        for (source, reattach) in reattached()? {
            if requirements.contains_key(&source) {
                plugins.add(source.clone(), PluginFactory::reattached(source, reattach), None);
            }
        }
        Ok(plugins)
    }

    fn add(&mut self, source: ProviderSource, factory: PluginFactory, pin: Option<PinnedProvider>) {
        self.context.providers.insert(source.clone(), Arc::new(factory));
        self.pins.insert(source, pin);
    }

    /// Leaves no process running.
    pub async fn schema(&self, source: &ProviderSource) -> Outcome<Arc<ProviderSchema>> {
        let factory: Arc<dyn ProviderFactory> = match self.context.providers.get(source) {
            Some(factory) => factory.clone(),
            None => loam_engine::builtin_provider(self.context.remote_state.clone()),
        };
        let schema = factory.schema().await;
        factory.release().await;
        schema.map_err(|problem| Diagnostic::error(problem.summary, problem.detail).into())
    }
}

fn context(directory: &Directory) -> Context {
    Context {
        providers: BTreeMap::new(),
        events: Progress::start(directory.ui.clone()),
        remote_state: Arc::new(Backends {
            working_dir: directory.root.clone(),
            environment: directory.environment.clone(),
            allow_in_cluster: true,
        }),
        root_dir: directory.root.clone(),
        original_dir: directory.original.clone(),
        environment: directory.environment.clone(),
        parallelism: DEFAULT_PARALLELISM,
        interrupt: Default::default(),
    }
}

pub fn installer(directory: &Directory) -> Outcome<LocalDirectory> {
    let settings = settings(directory)?;
    if !settings.dev_overrides.is_empty() {
        let overrides = settings.dev_overrides.iter();
        let list: String =
            overrides.map(|(source, path)| format!("\n  {source}: {}", path.display())).collect();
        let detail = format!("No version or checksum is checked for these providers:{list}");
        directory.ui.warn("Development overrides replace some providers", detail);
    }
    // Whoever names a plugin cache, as CI does, expects the packages to be inside it.
    let root = settings.plugin_cache_dir.as_ref().map(|dir| dir.join(".loam"));
    let root = root.unwrap_or_else(|| cache_dir(directory));
    let cache = Cache::from_environment(root, &directory.environment);
    Ok(LocalDirectory {
        resolver: Resolver::new(settings, cache.map_err(|it| faults(vec![it]))?),
        root_dir: directory.root.clone(),
        data_dir: directory.data.clone(),
        reattached: reattached()?.into_keys().collect(),
    })
}

pub fn settings(directory: &Directory) -> Outcome<CliConfig> {
    let mut environment = directory.environment.clone();
    let is_named =
        |(name, path): &&mut (_, OsString)| name == "TF_CLI_CONFIG_FILE" && !path.is_empty();
    if let Some((_, path)) = environment.iter_mut().find(is_named) {
        // It is relative to where the command was typed, whatever `-chdir` says.
        *path = directory.original.join(&path).into();
        if !Path::new(path).exists() {
            let detail = format!("TF_CLI_CONFIG_FILE names {}.", path.display());
            directory.ui.warn("The CLI configuration file does not exist", detail);
            *path = "/dev/null".into();
        }
    }
    CliConfig::load(&environment, &directory.root).map_err(|fault| faults(vec![fault]))
}

/// Shared by all directories, so that a package is hashed and asked for its schema once.
fn cache_dir(directory: &Directory) -> PathBuf {
    let home = || Some(PathBuf::from(setting("HOME")?).join(".cache"));
    let shared = setting("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let shared = shared.filter(|dir| dir.is_absolute()).map(|dir| dir.join("loam"));
    shared.unwrap_or_else(|| directory.data.join("cache"))
}

fn reattached() -> Outcome<BTreeMap<ProviderSource, Reattach>> {
    let Some(json) = setting(Reattach::VARIABLE) else { return Ok(BTreeMap::new()) };
    Reattach::parse(&json).or_fail(format!("Invalid {}", Reattach::VARIABLE))
}

pub fn faults(errors: Vec<FetchError>) -> Diagnostics {
    errors.into_iter().map(|error| Diagnostic::error(error.summary, error.detail)).collect()
}
