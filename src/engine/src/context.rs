//! What a caller supplies for one run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use loam_lang::Value;
use loam_model::address::ProviderSource;
use loam_model::event::Event;
use loam_model::journal::JournalEntry;
use loam_model::state::State;
use loam_provider::ProviderFactory;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Context {
    /// A package for each of [`Configuration::requirements`](crate::Configuration::requirements).
    /// The engine adds the built-in provider.
    pub providers: BTreeMap<ProviderSource, Arc<dyn ProviderFactory>>,
    pub events: Arc<dyn EventSink>,
    pub remote_state: Arc<dyn RemoteStateReader>,
    /// The root module's directory, as an absolute path.
    pub root_dir: PathBuf,
    /// The value of `path.cwd`.
    pub original_dir: PathBuf,
    /// The whole environment of provisioners.
    pub environment: Vec<(OsString, OsString)>,
    /// How many operations may run at once.
    pub parallelism: NonZeroUsize,
    /// Once cancelled, nothing new starts, running calls are stopped and awaited, and the run fails.
    pub interrupt: CancellationToken,
}

pub trait EventSink: Send + Sync {
    fn event(&self, event: Event);

    /// A function such as `file` or `fileset` looked at this file or directory.
    fn file_read(&self, _path: &std::path::Path) {}
}

#[async_trait]
pub trait JournalSink: Send + Sync {
    /// Returns once the batch is safe. Calls never overlap, and a batch counts whole or not at
    /// all. After an error no new operation starts.
    async fn append(&self, batch: &[JournalEntry]) -> Result<(), String>;
}

/// Serves `terraform_remote_state`.
#[async_trait]
pub trait RemoteStateReader: Send + Sync {
    /// Checks the backend's name and the `config` argument, which may hold unknowns.
    fn validate(&self, backend: &str, config: &Value) -> Result<(), String>;

    /// `None` where that workspace has no state.
    async fn read(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<State>, String>;
}
