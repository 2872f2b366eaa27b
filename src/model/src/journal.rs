//! The record of an apply: small entries that, folded in order, turn the old state into the new.

use std::sync::Arc;

use loam_lang::Str;
use serde::{Deserialize, Serialize};

use crate::address::ObjectAddr;
use crate::plan::{Action, CheckResults};
use crate::state::{State, StoredObject, StoredOutput};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalEntry {
    /// A provider is about to be asked for this. Until `Finished`, its outcome is in doubt.
    Started {
        address: ObjectAddr,
        action: Action,
    },
    /// Follows the entries that hold the outcome, in the same batch.
    Finished {
        address: ObjectAddr,
    },
    /// `None` removes the object.
    Object {
        address: ObjectAddr,
        object: Option<Arc<StoredObject>>,
    },
    /// `None` removes the output.
    Output {
        name: Str,
        output: Option<StoredOutput>,
    },
    Checks(CheckResults),
}

impl State {
    pub fn fold(&mut self, entry: &JournalEntry) {
        match entry {
            JournalEntry::Started { .. } | JournalEntry::Finished { .. } => {}
            JournalEntry::Object { address, object: Some(object) } => {
                self.objects.insert(address.clone(), object.clone());
            }
            JournalEntry::Object { address, object: None } => {
                self.objects.remove(address);
            }
            JournalEntry::Output { name, output: Some(output) } => {
                self.outputs.insert(name.clone(), output.clone());
            }
            JournalEntry::Output { name, output: None } => {
                self.outputs.remove(name);
            }
            JournalEntry::Checks(checks) => self.checks = checks.clone(),
        }
    }

    /// The entries that give this state the objects of `other`.
    pub fn object_changes_to(&self, other: &State) -> Vec<JournalEntry> {
        let gone = self.objects.keys().filter(|address| !other.objects.contains_key(address));
        let changed = other
            .objects
            .iter()
            .filter(|(address, object)| self.objects.get(address) != Some(object));
        gone.map(|address| (address, None))
            .chain(changed.map(|(address, object)| (address, Some(object.clone()))))
            .map(|(address, object)| JournalEntry::Object { address: address.clone(), object })
            .collect()
    }
}
