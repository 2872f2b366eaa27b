//! A provider package, from which plugin processes are started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use loam_model::address::ProviderSource;

use crate::{Problem, Provider, ProviderFactory, ProviderSchema};

/// What a plugin process starts with.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The whole environment, apart from the handshake's own variables.
    pub environment: Vec<(OsString, OsString)>,
    pub working_dir: PathBuf,
    /// An existing directory, with a path of any length. Each plugin gets a private folder in it.
    pub socket_dir: PathBuf,
}

/// Schemas on disk, a file for each package hash.
#[derive(Debug, Clone)]
pub struct SchemaCache {}

impl SchemaCache {
    /// The directory is made when the first entry is written.
    pub fn new(_dir: impl Into<PathBuf>) -> Self {
        todo!()
    }

    pub fn read_only(_dir: impl Into<PathBuf>) -> Self {
        todo!()
    }

    /// The one file that holds this package's schema.
    pub fn entry_path(&self, _package_hash: &str) -> PathBuf {
        todo!()
    }

    /// Whether there is an undamaged entry. Reads all of it.
    pub fn contains(&self, _package_hash: &str) -> bool {
        todo!()
    }
}

/// A provider that someone else started, and that Loam only connects to.
#[derive(Debug, Clone)]
pub struct Reattach {}

impl Reattach {
    pub const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

    /// Reads the value of [`Self::VARIABLE`].
    pub fn parse(_json: &str) -> Result<BTreeMap<ProviderSource, Self>, String> {
        todo!()
    }
}

pub struct PluginFactory {}

impl PluginFactory {
    pub fn new(_source: ProviderSource, _executable: PathBuf, _launch: Launch) -> Self {
        todo!()
    }

    pub fn reattached(_source: ProviderSource, _reattach: Reattach) -> Self {
        todo!()
    }

    /// Takes the schema from the cache. Where it is missing and the cache is writable,
    /// [`ProviderFactory::schema`] fills it in.
    #[must_use]
    pub fn with_cache(self, _cache: SchemaCache, _package_hash: &str) -> Self {
        todo!()
    }
}

#[async_trait]
impl ProviderFactory for PluginFactory {
    async fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        todo!()
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        todo!()
    }

    async fn release(&self) {
        todo!()
    }
}
