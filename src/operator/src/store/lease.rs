//! The Lease that locks a state, as OpenTofu's `kubernetes` backend takes and frees it.

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use kube::api::PostParams;
use loam_model::json::OPENTOFU_VERSION;
use serde_json::{Value, json};

use super::{Result, StateName, Store, StoreError, has_code};
use crate::locked;
use crate::text::{cut, random_id};

const INFO_ANNOTATION: &str = "app.terraform.io/lock-info";
const HOLDER_PREFIX: &str = "loam-";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LockStatus {
    Free,
    /// By whom. Loam never takes such a lock.
    Held(String),
    /// By a controller that is gone, or a run that could not finish.
    Abandoned,
}

/// Marks a lock as held in this process until it is dropped.
pub(super) struct Claim {
    store: Store,
    name: StateName,
    holder: String,
}

impl Store {
    pub async fn lock_status(&self, name: &StateName) -> Result<LockStatus> {
        let lease = self.leases.get_opt(&name.lease()).await?.unwrap_or_default();
        Ok(match holder(&lease) {
            None => LockStatus::Free,
            Some(id) if !id.starts_with(HOLDER_PREFIX) => LockStatus::Held(describe(&lease, id)),
            Some(id) if locked(&self.held).contains(&name.lease()) => {
                LockStatus::Held(describe(&lease, id))
            }
            Some(_) => LockStatus::Abandoned,
        })
    }

    pub(super) async fn take_lease(&self, name: &StateName, who: &str) -> Result<Claim> {
        if !locked(&self.held).insert(name.lease()) {
            return Err(StoreError::Locked);
        }
        let id = format!("{HOLDER_PREFIX}{}", random_id());
        let claim = Claim { store: self.clone(), name: name.clone(), holder: id.clone() };
        let mut lease = self.leases.get_opt(&name.lease()).await?.unwrap_or_default();
        if holder(&lease).is_some_and(|id| !id.starts_with(HOLDER_PREFIX)) {
            return Err(StoreError::Locked);
        }
        let info = json!({
            "ID": id,
            "Operation": "OperationTypeApply",
            "Info": "",
            "Who": who,
            "Version": OPENTOFU_VERSION,
            "Created": jiff::Timestamp::now(),
            "Path": "",
        });
        lease.metadata.name = Some(name.lease());
        lease.labels_mut().extend(name.labels());
        lease.annotations_mut().insert(INFO_ANNOTATION.into(), info.to_string());
        lease.spec.get_or_insert_default().holder_identity = Some(id);
        let options = PostParams::default();
        let written = match lease.metadata.resource_version {
            Some(_) => self.leases.replace(&name.lease(), &options, &lease).await,
            None => self.leases.create(&options, &lease).await,
        };
        match written {
            Ok(_) => Ok(claim),
            Err(error) if has_code(&error, 409) => Err(StoreError::Locked),
            Err(error) => Err(error.into()),
        }
    }
}

impl Claim {
    /// Leaves the Lease alone if someone has taken it meanwhile.
    pub(super) async fn release(self) -> Result<()> {
        let (leases, name) = (&self.store.leases, self.name.lease());
        let mut lease = leases.get_opt(&name).await?.unwrap_or_default();
        if holder(&lease) == Some(&self.holder) {
            lease.annotations_mut().remove(INFO_ANNOTATION);
            lease.spec.get_or_insert_default().holder_identity = None;
            leases.replace(&name, &PostParams::default(), &lease).await?;
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        locked(&self.store.held).remove(&self.name.lease());
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref()
}

fn describe(lease: &Lease, id: &str) -> String {
    let info = lease.annotations().get(INFO_ANNOTATION);
    let info: Value = info.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let text = match (info["Who"].as_str(), info["Created"].as_str()) {
        (Some(who), Some(since)) => format!("{who} since {since} (lock id {id})"),
        _ => format!("lock id {id:?}"),
    };
    cut(&text, 500)
}
