//! The journal of an apply: Secrets that are only ever created, named by epoch and sequence.
//!
//! A Lease cannot fence a Secret. So a successor seals an epoch by creating its next segment, and
//! the old writer's next append fails.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use loam_model::journal::JournalEntry;
use loam_model::state::State;

use super::blob::{DATA_KEY, damaged, data, gunzip, gzip, secret};
use super::{Result, StateName, Store, StoreError, has_code};
use crate::{blocking, locked};

/// Starts each segment, before its gzipped JSON. A seal has no content at all.
const MAGIC: &[u8] = b"loam journal 1\n";

pub struct Journal {
    store: Store,
    group: String,
    batches: Mutex<Vec<Vec<JournalEntry>>>,
    /// How many of them `append` has stored.
    durable: AtomicUsize,
}

impl Journal {
    pub(super) fn new(store: &Store, name: &StateName, epoch: i64) -> Self {
        let group = format!("{}-{epoch}", name.id());
        Self {
            store: store.clone(),
            group,
            batches: Mutex::default(),
            durable: AtomicUsize::new(0),
        }
    }

    /// Returns once the batch is durable. It is folded into the head even if that never happens.
    pub async fn append(&self, json: bytes::Bytes) -> Result<()> {
        let (entries, bytes) =
            blocking(move || (parse(&json), [MAGIC, &gzip(&json)].concat())).await;
        let entries = entries?;
        let sequence = {
            let mut batches = locked(&self.batches);
            batches.push(entries);
            batches.len() - 1
        };
        // A successor stops reading at a gap or a seal, so nothing after one is durable.
        if self.durable.load(Ordering::SeqCst) != sequence {
            return Err(damaged("an earlier part of the journal was not saved"));
        }
        let value = self.store.persist(|| self.store.pack(&self.group, &bytes)).await?;
        let segment = secret(&self.segment(sequence), "journal", &self.group, &value);
        // An attempt whose reply was lost leaves our own segment in the way.
        if self.store.persist(|| self.create_or_get(&segment)).await?.data != segment.data {
            return Err(StoreError::Fenced);
        }
        self.durable.store(sequence + 1, Ordering::SeqCst);
        Ok(())
    }

    /// Reads what another process wrote, and stops it from writing more.
    pub(super) async fn seal(&self) -> Result<()> {
        for sequence in 0.. {
            let name = self.segment(sequence);
            // The seal is in no journal's group, so that it outlasts the segments.
            let segment = self.create_or_get(&secret(&name, "seal", "seals", &[])).await?;
            let bytes = self.store.unpack(data(&segment, DATA_KEY).unwrap_or_default()).await?;
            if bytes.is_empty() {
                break;
            }
            let entries =
                blocking(move || parse(&gunzip(bytes.strip_prefix(MAGIC).unwrap_or(&[]))?));
            let entries = entries.await.map_err(|_| damaged(format!("{name} is damaged")))?;
            locked(&self.batches).push(entries);
        }
        Ok(())
    }

    /// Folds the entries into `state`, and returns the addresses whose outcome is in doubt.
    pub(super) fn fold_into(&self, state: &mut State, on_base: bool) -> BTreeSet<String> {
        let batches = locked(&self.batches);
        if on_base {
            fold(state, batches.iter().flatten())
        } else {
            merge(state, batches.iter().flatten())
        }
    }

    pub(super) async fn delete(&self) -> Result<()> {
        self.store.delete_group(&self.group).await
    }

    fn segment(&self, sequence: usize) -> String {
        format!("loam-journal-{}-{sequence}", self.group)
    }

    async fn create_or_get(&self, segment: &Secret) -> Result<Secret> {
        let (secrets, name) = (&self.store.secrets, segment.metadata.name.as_deref());
        match secrets.create(&PostParams::default(), segment).await {
            Err(error) if has_code(&error, 409) => {
                Ok(secrets.get(name.unwrap_or_default()).await?)
            }
            created => Ok(created?),
        }
    }
}

fn parse(json: &[u8]) -> Result<Vec<JournalEntry>> {
    // The parser's own message may quote a sensitive value.
    serde_json::from_slice(json).map_err(|_| damaged("a journal entry is unreadable"))
}

fn fold<'a>(
    state: &mut State,
    entries: impl Iterator<Item = &'a JournalEntry>,
) -> BTreeSet<String> {
    let mut unfinished = BTreeSet::new();
    for entry in entries {
        state.fold(entry);
        match entry {
            JournalEntry::Started { address, .. } => drop(unfinished.insert(address)),
            JournalEntry::Finished { address } => drop(unfinished.remove(address)),
            _ => {}
        }
    }
    unfinished.into_iter().map(ToString::to_string).collect()
}

/// For a state that someone wrote past the lock. Their objects stay, the journal's are added, and
/// wherever the two disagree the address is in doubt.
fn merge<'a>(
    state: &mut State,
    entries: impl Iterator<Item = &'a JournalEntry>,
) -> BTreeSet<String> {
    let mut ours = state.clone();
    let mut in_doubt = fold(&mut ours, entries);
    let mut added = BTreeMap::new();
    for entry in state.object_changes_to(&ours) {
        match entry {
            JournalEntry::Object { address, .. } if state.objects.contains_key(&address) => {
                in_doubt.insert(address.to_string());
            }
            JournalEntry::Object { address, object: Some(object) } => {
                added.insert(address, object);
            }
            _ => {}
        }
    }
    state.objects.append(&mut added);
    in_doubt
}

#[cfg(test)]
mod tests {
    use loam_model::plan::Action;

    use super::*;

    fn state(objects: &[(&str, &str)]) -> State {
        let resources = objects.iter().map(|(name, id)| {
            serde_json::json!({
                "mode": "managed", "type": "null_resource", "name": name,
                "provider": "provider[\"registry.opentofu.org/hashicorp/null\"]",
                "instances": [{"schema_version": 0, "attributes": {"id": id}}],
            })
        });
        let resources: Vec<_> = resources.collect();
        let file =
            serde_json::json!({"version": 4, "lineage": "l", "serial": 1, "resources": resources});
        State::from_json(file.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn what_started_and_never_finished_is_in_doubt() {
        let started = |name: &str| JournalEntry::Started {
            address: name.parse().unwrap(),
            action: Action::Create,
        };
        let mut entries = vec![started("null_resource.a"), started("null_resource.b")];
        entries.extend(state(&[]).object_changes_to(&state(&[("a", "1")])));
        entries.push(JournalEntry::Finished { address: "null_resource.a".parse().unwrap() });

        let mut folded = state(&[]);
        assert_eq!(fold(&mut folded, entries.iter()), ["null_resource.b".to_owned()].into());
        assert_eq!(folded, state(&[("a", "1")]));
    }

    #[test]
    fn a_write_past_the_lock_is_not_overwritten() {
        let entries = state(&[]).object_changes_to(&state(&[("both", "ours"), ("ours", "1")]));
        let mut merged = state(&[("both", "theirs"), ("theirs", "2")]);
        assert_eq!(merge(&mut merged, entries.iter()), ["null_resource.both".to_owned()].into());
        assert_eq!(merged, state(&[("both", "theirs"), ("ours", "1"), ("theirs", "2")]));
    }
}
