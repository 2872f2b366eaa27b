//! Where the concurrent parts of a run leave their diagnostics.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use loam_lang::{Diagnostic, Diagnostics};
use parking_lot::Mutex;

/// Work stopped for a reason that has been reported. Whatever needs its result stops in silence,
/// so that one fault gives one error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Halted;

pub type Outcome<T> = Result<T, Halted>;

/// Keeps each distinct diagnostic once, in an order that does not depend on scheduling.
#[derive(Default)]
pub struct Reporter {
    found: Mutex<BTreeMap<Identity, Diagnostic>>,
    /// The summary of the first error about each address, or about none.
    first_errors: Mutex<HashMap<Option<String>, String>>,
}

/// The place, the summary, the detail and, for an error, the object at fault.
type Identity = (Option<(String, usize)>, String, String, Option<String>);

impl Reporter {
    pub fn push(&self, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            let mut first_errors = self.first_errors.lock();
            first_errors.entry(diagnostic.address.clone()).or_insert(diagnostic.summary.clone());
        }
        let identity = (
            diagnostic.span.as_ref().map(|span| (span.file.name.clone(), span.range.start)),
            diagnostic.summary.clone(),
            diagnostic.detail.clone(),
            diagnostic.address.clone().filter(|_| diagnostic.is_error()),
        );
        match self.found.lock().entry(identity) {
            Entry::Vacant(entry) => drop(entry.insert(diagnostic)),
            Entry::Occupied(mut entry) => {
                let kept = entry.get();
                if (&diagnostic.address, &diagnostic.values) < (&kept.address, &kept.values) {
                    entry.insert(diagnostic);
                }
            }
        }
    }

    /// Reports them all, and halts if any is an error.
    pub fn check(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Outcome<()> {
        let mut outcome = Ok(());
        for diagnostic in diagnostics {
            if diagnostic.is_error() {
                outcome = Err(Halted);
            }
            self.push(diagnostic);
        }
        outcome
    }

    pub fn fail(&self, faults: impl Into<Diagnostics>) -> Halted {
        faults.into().into_iter().for_each(|fault| self.push(fault));
        Halted
    }

    pub fn has_errors(&self) -> bool {
        !self.first_errors.lock().is_empty()
    }

    pub fn first_error_about(&self, address: &str) -> String {
        let found = self.first_errors.lock().get(&Some(address.to_owned())).cloned();
        found.unwrap_or_else(|| "Not completed".into())
    }

    pub fn take(&self) -> Diagnostics {
        std::mem::take(&mut *self.found.lock()).into_values().collect()
    }
}
