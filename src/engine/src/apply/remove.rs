//! Deleting and forgetting objects.

use loam_lang::Value;
use loam_model::address::ObjectAddr;
use loam_model::event::Activity;
use loam_model::journal::JournalEntry;
use loam_model::plan::{Action, ResourceChange};
use loam_model::state::StoredObject;
use loam_provider::Object;
use tokio::sync::SemaphorePermit;

use super::change::object_entry;
use super::{Applier, Work};
use crate::lifecycle::{Client, Progress};
use crate::report::Outcome;

impl Applier {
    pub(super) async fn remove(&self, work: &Work) -> Outcome<()> {
        let change = self.change(work);
        let Some(stored) = self.plan.prior_state.objects.get(&change.address) else {
            return Ok(());
        };
        let deposed = work.deposed.clone().or_else(|| change.address.deposed.clone());
        let address = ObjectAddr { instance: change.address.instance.clone(), deposed };
        let permit = self.run.permit().await?;
        let is_forgotten = change.action == Action::Forget;
        let activity = if is_forgotten { Activity::Forget } else { Activity::Delete };
        let progress = Progress::begin(&self.run, &address, activity, &change.before);
        let outcome = if is_forgotten {
            drop(permit);
            self.journal.write(vec![JournalEntry::Object { address, object: None }]).await
        } else {
            Box::pin(self.delete(address, stored, change, permit)).await
        };
        let gone = Value::null(change.before.ty());
        progress.end(outcome.as_ref().map(|()| &gone));
        outcome
    }

    async fn delete(
        &self,
        address: ObjectAddr,
        stored: &StoredObject,
        change: &ResourceChange,
        permit: SemaphorePermit<'_>,
    ) -> Outcome<()> {
        let client = Client::for_stored(&self.evaluator, &address, &change.provider).await?;
        if !stored.tainted && address.deposed.is_none() {
            self.provision_doomed(&address, &change.before).await?;
        }
        // In a replacement, the planned private data belongs to the new object.
        let private =
            if change.action == Action::Delete { &change.private } else { &stored.private };
        let nothing = Object {
            value: client.null(),
            private: private.clone(),
            identity: stored.identity.clone(),
        };
        let (aftermath, ending) =
            self.call(&client, Action::Delete, &change.before, &nothing, &nothing.value).await?;
        drop(permit);
        let result = match aftermath.object {
            Some(rest) => Some(object_entry(&address, client.store(&rest).in_place_of(stored))),
            None => {
                aftermath.outcome.is_ok().then_some(JournalEntry::Object { address, object: None })
            }
        };
        self.journal.write(result.into_iter().chain(ending).collect()).await.and(aftermath.outcome)
    }
}
