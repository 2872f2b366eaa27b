//! Earlier versions of a state, each a gzipped state file.

use kube::ResourceExt;
use kube::api::ListParams;

use super::{GROUP_LABEL, Head, KIND_LABEL, Result, StateName, Store};

const KIND: &str = "history";

impl Store {
    /// Adds the version that was just replaced, and drops all but the last `keep`.
    pub(super) async fn keep_history(&self, name: &StateName, old: &Head, keep: u32) -> Result<()> {
        if old.state.serial == 0 && old.state.is_empty() {
            return Ok(());
        }
        let id = name.id();
        if keep > 0 {
            let secret = format!("loam-history-{id}-{:010}", old.state.serial);
            self.put(&secret, KIND, &id, &old.packed).await?;
        }
        let selector = format!("{KIND_LABEL}={KIND},{GROUP_LABEL}={id}");
        let listed = self.secrets.list_metadata(&ListParams::default().labels(&selector)).await?;
        let mut versions: Vec<_> =
            listed.iter().map(|secret| (secret.creation_timestamp(), secret.name_any())).collect();
        versions.sort();
        for (_, secret) in versions.iter().rev().skip(keep as usize) {
            self.remove(secret).await?;
        }
        Ok(())
    }
}
