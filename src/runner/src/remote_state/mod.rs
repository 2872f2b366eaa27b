//! Reads the state of another configuration, for `terraform_remote_state`.

use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use loam_engine::RemoteStateReader;
use loam_lang::Value;
use loam_model::state::State;

/// The `local` and `kubernetes` backends, with no credentials but the module's own.
#[derive(Debug, Clone)]
pub struct Backends {
    /// Where relative paths start: the root module's directory.
    pub working_dir: PathBuf,
    /// The environment that providers get. `KUBE_*` and `HOME` are read from it.
    pub environment: Vec<(OsString, OsString)>,
    /// Whether this process's service account is the module's to use.
    pub allow_in_cluster: bool,
}

#[async_trait]
impl RemoteStateReader for Backends {
    fn validate(&self, _backend: &str, _config: &Value) -> Result<(), String> {
        todo!()
    }

    async fn read(
        &self,
        _backend: &str,
        _config: &Value,
        _workspace: &str,
    ) -> Result<Option<State>, String> {
        todo!()
    }
}
