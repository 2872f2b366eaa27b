//! Changing a state under its lock.

use std::sync::Arc;

use loam_model::state::State;

use super::blob::damaged;
use super::lease::Claim;
use super::{Head, Journal, Notes, Result, StateName, Store, StoreError};
use crate::record::StateVersion;

/// Each address in doubt is named in an annotation, whose size is limited.
const MAX_IN_DOUBT: usize = 500;

/// Dropped without [`StateLock::release`], the lock is abandoned, and the next holder recovers it.
pub struct StateLock {
    store: Store,
    name: StateName,
    claim: Claim,
    /// How many earlier versions to keep.
    history: u32,
    pub head: Option<Head>,
}

impl StateLock {
    /// Takes the lock, and folds in whatever journal its last holder left.
    pub async fn acquire(store: &Store, name: StateName, who: &str, history: u32) -> Result<Self> {
        let claim = store.take_lease(&name, who).await?;
        let head = store.read_head(&name).await?;
        let mut lock = Self { store: store.clone(), name, claim, history, head };
        if let Some(head) = lock.head.clone().filter(|head| head.notes.journal_base.is_some()) {
            let journal = Journal::new(store, &lock.name, head.notes.epoch);
            journal.seal().await?;
            lock.head = Some(lock.fold(&head, &journal, next_epoch(&head.notes)).await?);
        }
        Ok(lock)
    }

    pub fn version(&self) -> Option<StateVersion> {
        self.head.as_ref().map(|head| head.version.clone())
    }

    /// Starts a new epoch. Where there is no state yet, an empty one of `lineage` is stored.
    pub async fn open_journal(
        &mut self,
        lineage: &str,
        edit: impl FnOnce(&mut Notes),
    ) -> Result<Arc<Journal>> {
        let mut notes = self.next_notes(edit);
        let epoch = notes.epoch;
        let opened = |version: &StateVersion| {
            notes.journal_base = Some(version.digest.clone());
            notes
        };
        self.head = Some(match &self.head {
            Some(head) => self.store.write_notes(head, opened(&head.version)).await?,
            None => {
                let state = State { lineage: lineage.to_owned(), ..State::empty() };
                self.store.write_head(&self.name, None, state, opened).await?
            }
        });
        Ok(Arc::new(Journal::new(&self.store, &self.name, epoch)))
    }

    /// Folds our own journal into the head, trying for as long as it takes.
    pub async fn commit(&mut self, journal: &Journal) -> Result<()> {
        let epoch = self.head.as_ref().map(|head| head.notes.epoch).unwrap_or_default();
        let mut known = self.head.clone();
        let this = &*self;
        let committed = this.store.persist(|| {
            let known = known.take();
            async move {
                let head = match known {
                    Some(head) => Some(head),
                    None => this.store.read_head(&this.name).await?,
                };
                match head.ok_or_else(|| damaged("the state was deleted during the apply"))? {
                    head if head.notes.epoch != epoch => Err(StoreError::Fenced),
                    // The reply to an earlier attempt was lost.
                    head if head.notes.journal_base.is_none() => Ok(head),
                    head => this.fold(&head, journal, epoch).await,
                }
            }
        });
        self.head = Some(committed.await?);
        Ok(())
    }

    /// Stores a change that needed no provider, and so no journal.
    pub async fn save(&mut self, state: State, edit: impl FnOnce(&mut Notes)) -> Result<()> {
        if let Some(head) = &self.head {
            self.head = Some(self.write(head, state, self.next_notes(edit)).await?);
        }
        Ok(())
    }

    pub async fn release(self) -> Result<()> {
        self.claim.release().await
    }

    async fn fold(&self, head: &Head, journal: &Journal, epoch: i64) -> Result<Head> {
        let on_base = head.notes.journal_base.as_ref() == Some(&head.version.digest);
        let mut state = State::clone(&head.state);
        let mut in_doubt = journal.fold_into(&mut state, on_base);
        in_doubt.extend(head.notes.in_doubt.iter().cloned());
        let in_doubt = in_doubt.into_iter().take(MAX_IN_DOUBT).collect();
        let notes = Notes { epoch, journal_base: None, in_doubt, ..head.notes.clone() };
        let head = self.write(head, state, notes).await?;
        // Where the journal lost to another writer, it is the only record of those results.
        if on_base && let Err(error) = journal.delete().await {
            tracing::warn!("cannot delete a folded journal: {error}");
        }
        Ok(head)
    }

    async fn write(&self, head: &Head, mut state: State, notes: Notes) -> Result<Head> {
        if state.same_content(&head.state) {
            return self.store.write_notes(head, notes).await;
        }
        state.serial = head.state.serial + 1;
        let written = self.store.write_head(&self.name, Some(head), state, |_| notes).await?;
        if let Err(error) = self.store.keep_history(&self.name, head, self.history).await {
            tracing::warn!("cannot keep the previous state: {error}");
        }
        Ok(written)
    }

    fn next_notes(&self, edit: impl FnOnce(&mut Notes)) -> Notes {
        let mut notes = self.head.as_ref().map(|head| head.notes.clone()).unwrap_or_default();
        notes.epoch = next_epoch(&notes);
        edit(&mut notes);
        notes
    }
}

/// The clock keeps a head restored from a backup from repeating an epoch that is sealed.
fn next_epoch(notes: &Notes) -> i64 {
    (notes.epoch + 1).max(jiff::Timestamp::now().as_millisecond())
}
