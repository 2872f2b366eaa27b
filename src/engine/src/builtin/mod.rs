//! The provider that needs no plugin: `terraform_data`, `terraform_remote_state` and its functions.

use std::sync::Arc;

use loam_provider::ProviderFactory;

use crate::RemoteStateReader;

pub fn builtin_provider(_remote_state: Arc<dyn RemoteStateReader>) -> Arc<dyn ProviderFactory> {
    todo!()
}
