//! Finds and checks the providers that runners ask for, and fills the shared cache.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use loam_fetch::cache::Cache;
use loam_fetch::{CliConfig, FetchError, Package, ProviderJob, Wanted, fetch_provider};
use loam_model::address::ProviderSource;
use loam_model::requirements::{PinnedProvider, Version};
use loam_provider::SchemaCache;
use loam_runner::api::{self, task::Work};
use tokio::sync::OnceCell;

use super::{Launcher, Session};
use crate::text::digest;
use crate::{blocking, locked};

const SCHEMA_TIMEOUT: Duration = Duration::from_mins(2);

pub struct Providers {
    config: CliConfig,
    cache: Cache,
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
            config,
            cache: cache.map_err(|error| error.to_string())?,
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
        let source = request.source.parse::<ProviderSource>();
        let source =
            source.map_err(|it| FetchError::new("Invalid provider request", it.to_string()))?;
        let wanted = match &*choice {
            Choice::Exactly(pins) => Wanted::ForApply(pins.get(&source).cloned()),
            Choice::Prefer(versions) => Wanted::ForPlan {
                constraints: request.constraints,
                lock_file: request.lock_file,
                earlier: versions.get(&source).cloned(),
            },
        };
        let Package { executable, pin, .. } = self.fetch(source, wanted).await?;
        let package = api::Package {
            executable: executable.to_string_lossy().into_owned(),
            version: pin.as_ref().map(|pin| pin.version.to_string()).unwrap_or_default(),
            hash: pin.map(|pin| pin.hash).unwrap_or_default(),
            schema_cache: self.cache_dir.join("schemas").to_string_lossy().into_owned(),
        };
        if !package.hash.is_empty() {
            let cell = locked(&self.schemas).entry(package.hash.clone()).or_default().clone();
            // Without an entry the runner asks the provider itself, and reports any fault.
            let _ = cell.get_or_try_init(|| self.cache_schema(request.source, &package)).await;
        }
        Ok(package)
    }

    /// The first of a plan's providers that can no longer be had as it was.
    pub async fn first_changed(
        &self,
        pins: BTreeMap<ProviderSource, PinnedProvider>,
    ) -> Option<ProviderSource> {
        for (source, pin) in pins {
            let outcome = self.fetch(source.clone(), Wanted::ForApply(Some(pin))).await;
            if outcome.is_err_and(|error| !error.transient) {
                return Some(source);
            }
        }
        None
    }

    async fn fetch(&self, source: ProviderSource, wanted: Wanted) -> Result<Package, FetchError> {
        let job =
            ProviderJob { config: self.config.clone(), cache: self.cache.clone(), source, wanted };
        blocking(move || fetch_provider(job)).await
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
