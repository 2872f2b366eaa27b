//! Loads a Stack's modules.

use std::path::PathBuf;

use async_trait::async_trait;
use loam_engine::config::{LocalModules, ModuleLoader, ModuleRequest};
use loam_model::plan::ModuleFiles;

use crate::directory::within;

/// Local modules that cannot name a directory outside the Stack's source.
pub struct SourceModules {
    pub local: LocalModules,
    /// The root module's directory within the source.
    pub path: PathBuf,
}

#[async_trait]
impl ModuleLoader for SourceModules {
    async fn root(&self) -> Result<ModuleFiles, String> {
        self.local.root().await
    }

    async fn module(&self, request: ModuleRequest<'_>) -> Result<ModuleFiles, String> {
        let target = self.path.join(request.caller_dir).join(request.source.replace('\\', "/"));
        match within(&target) {
            Some(_) => self.local.module(request).await,
            None => Err(format!("{:?} is outside the Stack's source.", request.source)),
        }
    }
}
