//! Finds and checks the providers that runners ask for, and fills the shared cache.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use loam_fetch::cache::Cache;
use loam_fetch::{CliConfig, FetchError, LockFile, Package, Resolver};
use loam_model::address::ProviderSource;
use loam_model::requirements::{PinnedProvider, Version, VersionConstraints};
use loam_provider::SchemaCache;
use loam_runner::api::{self, task::Work};
use tokio::sync::OnceCell;

use super::{Launcher, Session};
use crate::text::digest;
use crate::{blocking, locked};

const SCHEMA_TIMEOUT: Duration = Duration::from_mins(2);

pub struct Providers {
    resolver: Resolver,
    cache_dir: PathBuf,
    launcher: Arc<dyn Launcher>,
    /// By package hash, set once the schema is known to be in the cache.
    schemas: Mutex<HashMap<String, Arc<OnceCell<()>>>>,
}

/// Which versions a run gets.
pub enum Choice {
    /// For a plan: those of the lock file, else these where they still fit, else the newest.
    Prefer(BTreeMap<ProviderSource, Version>),
    /// For an apply: the very packages of its plan.
    Exactly(BTreeMap<ProviderSource, PinnedProvider>),
}

impl Providers {
    pub fn new(cache_dir: &Path, launcher: Arc<dyn Launcher>) -> Result<Self, String> {
        let environment: Vec<_> = std::env::vars_os().collect();
        let working_dir = std::env::current_dir().map_err(|error| error.to_string())?;
        let config =
            CliConfig::load(&environment, &working_dir).map_err(|error| error.to_string())?;
        let cache = Cache::from_environment(cache_dir.to_owned(), &environment);
        Ok(Self {
            resolver: Resolver::new(config, cache.map_err(|error| error.to_string())?),
            cache_dir: cache_dir.to_owned(),
            launcher,
            schemas: Mutex::default(),
        })
    }

    pub async fn grant(
        &self,
        request: api::ProviderRequest,
        choice: Arc<Choice>,
    ) -> Result<api::Package, FetchError> {
        let (resolver, source) = (self.resolver.clone(), request.source.clone());
        let Package { executable, pin, .. } =
            blocking(move || resolve(&resolver, &request, &choice)).await?;
        let package = api::Package {
            executable: executable.to_string_lossy().into_owned(),
            version: pin.as_ref().map(|pin| pin.version.to_string()).unwrap_or_default(),
            hash: pin.map(|pin| pin.hash).unwrap_or_default(),
            schema_cache: self.cache_dir.join("schemas").to_string_lossy().into_owned(),
        };
        if !package.hash.is_empty() {
            let cell = locked(&self.schemas).entry(package.hash.clone()).or_default().clone();
            // Without an entry the runner asks the provider itself, and reports any fault.
            let _ = cell.get_or_try_init(|| self.cache_schema(source, &package)).await;
        }
        Ok(package)
    }

    /// The first of a plan's providers that can no longer be had as it was.
    pub async fn first_changed(
        &self,
        pins: BTreeMap<ProviderSource, PinnedProvider>,
    ) -> Option<ProviderSource> {
        let resolver = self.resolver.clone();
        let changed = move |(source, pin): &(_, _)| resolver.resolve_pinned(source, pin).is_err();
        blocking(move || pins.into_iter().find(changed).map(|(source, _)| source)).await
    }

    /// Has a child with no module and no credentials ask the provider.
    async fn cache_schema(&self, source: String, package: &api::Package) -> Result<(), ()> {
        let is_cached = || {
            let (cache, hash) =
                (SchemaCache::read_only(&package.schema_cache), package.hash.clone());
            blocking(move || cache.contains(&hash))
        };
        if is_cached().await {
            return Ok(());
        }
        let work = Work::CacheSchema(api::CacheSchema { source, package: Some(package.clone()) });
        let session = Session {
            directory: self.cache_dir.join("work").join(&digest(&package.hash)[..20]),
            work: Mutex::new(Some(work)),
            ..Session::default()
        };
        let _ = tokio::time::timeout(SCHEMA_TIMEOUT, self.launcher.run(Arc::new(session))).await;
        is_cached().await.then_some(()).ok_or(())
    }
}

fn resolve(
    resolver: &Resolver,
    request: &api::ProviderRequest,
    choice: &Choice,
) -> Result<Package, FetchError> {
    let invalid = |detail: String| FetchError::new("Invalid provider request", detail);
    let source =
        request.source.parse::<ProviderSource>().map_err(|error| invalid(error.to_string()))?;
    let mut constraints = VersionConstraints::parse(&request.constraints).map_err(invalid)?;
    match choice {
        Choice::Exactly(pins) => match pins.get(&source) {
            Some(pin) => resolver.resolve_pinned(&source, pin),
            None => Some(resolver.resolve(&source, &constraints, None)?)
                .filter(|overridden| overridden.pin.is_none())
                .ok_or_else(|| invalid(format!("The plan was not made with {source}."))),
        },
        Choice::Prefer(versions) => {
            let lock = request.lock_file.as_deref().map(LockFile::parse).transpose()?;
            let is_locked = lock.as_ref().is_some_and(|lock| lock.contains(&source));
            if let Some(version) =
                versions.get(&source).filter(|it| !is_locked && constraints.allows(it))
            {
                constraints
                    .merge(&VersionConstraints::parse(&version.to_string()).map_err(invalid)?);
            }
            resolver.resolve(&source, &constraints, lock.as_ref())
        }
    }
}
