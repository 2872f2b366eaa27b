//! Ephemeral resources: opened, renewed while they are in use, and closed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use loam_lang::{Marks, Type, Value};
use loam_model::address::{InstanceAddr, ObjectAddr};
use loam_model::event::Activity;
use loam_provider::{Lease, Problem, Provider};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{Client, Progress, diagnose};
use crate::report::Outcome;
use crate::run::Run;

/// A provider that always asks for renewal at once must not be called in a tight loop.
const LEAST_RENEWAL_WAIT: Duration = Duration::from_millis(10);

/// Those that are open in one phase.
#[derive(Default)]
pub struct Ephemerals(Mutex<BTreeMap<InstanceAddr, Open>>);

struct Open {
    closing: CancellationToken,
    keeper: JoinHandle<()>,
}

impl Ephemerals {
    pub async fn open(&self, client: &Client<'_>, config: &Value) -> Outcome<Value> {
        let plain = config.unmarked_deep();
        client.report(client.validate(&plain).await)?;
        let null = client.null();
        let progress = client.begin(Activity::Open, &null);
        let opened =
            client.accept(client.provider.open_ephemeral(client.type_name(), &plain).await);
        progress.end(opened.as_ref().map(|_| &null));
        let (value, lease) = opened?;
        let keeper = Keeper {
            run: client.run.clone(),
            provider: client.provider.clone(),
            address: client.address.clone(),
        };
        let closing = CancellationToken::new();
        let keeper = tokio::spawn(keeper.keep(lease, closing.clone()));
        self.0.lock().insert(client.address.instance.clone(), Open { closing, keeper });
        if value.is_null() || !value.is_wholly_known() {
            return Err(client.provider_bug("Invalid result", "opened a null or unknown value"));
        }
        Ok(client.marked(&value, config.paths_marked(Marks::SENSITIVE)).marked(Marks::EPHEMERAL))
    }

    /// Does nothing for one that is not open.
    pub async fn close(&self, address: &InstanceAddr) {
        let open = self.0.lock().remove(address);
        if let Some(Open { closing, keeper }) = open {
            closing.cancel();
            keeper.await.ok();
        }
    }
}

struct Keeper {
    run: Arc<Run>,
    provider: Arc<dyn Provider>,
    address: ObjectAddr,
}

impl Keeper {
    async fn keep(self, mut lease: Lease, closing: CancellationToken) {
        let type_name = &self.address.instance.resource.type_name;
        while let Some(renew_at) = lease.renew_at.take() {
            let wait = renew_at.duration_since(SystemTime::now()).unwrap_or_default();
            let due = tokio::time::sleep(wait.max(LEAST_RENEWAL_WAIT));
            if closing.run_until_cancelled(due).await.is_none() {
                break;
            }
            let progress = self.begin(Activity::Renew);
            let reply = self.provider.renew_ephemeral(type_name, &lease.private).await;
            if self.end(progress, reply.problems).is_ok() {
                lease = reply.value.unwrap_or(lease);
            }
        }
        closing.cancelled().await;
        let progress = self.begin(Activity::Close);
        self.end(progress, self.provider.close_ephemeral(type_name, &lease.private).await).ok();
    }

    fn begin(&self, activity: Activity) -> Progress<'_> {
        Progress::begin(&self.run, &self.address, activity, &Value::null(Type::Dynamic))
    }

    fn end(&self, progress: Progress, problems: Vec<Problem>) -> Outcome<()> {
        let faults = problems.into_iter().map(|it| diagnose(it, None).about(&self.address));
        let (outcome, null) = (self.run.reporter.check(faults), Value::null(Type::Dynamic));
        progress.end(outcome.as_ref().map(|()| &null));
        outcome
    }
}
