//! What an apply writes to state besides the results of its operations.

use std::collections::BTreeSet;

use loam_model::address::Mode;
use loam_model::journal::JournalEntry;
use loam_model::plan::{Action, CheckStatus, PlanMode};
use loam_model::state::State;

use super::Applier;
use crate::plan::{Selection, stored_output};

impl Applier {
    /// What planning found out: refreshed, moved and imported objects, and known outputs.
    pub(super) fn opening_entries(&self, state: &State) -> Vec<JournalEntry> {
        let prior = &self.plan.prior_state;
        let is_deleted =
            |name| self.plan.outputs.get(name).is_some_and(|it| it.action == Action::Delete);
        let names: BTreeSet<_> = state.outputs.keys().chain(prior.outputs.keys()).collect();
        let outputs = names.into_iter().filter_map(|name| {
            let output = prior.outputs.get(name).filter(|_| !is_deleted(name));
            let is_new = output != state.outputs.get(name);
            is_new.then(|| JournalEntry::Output { name: name.clone(), output: output.cloned() })
        });
        state.object_changes_to(prior).into_iter().chain(outputs).collect()
    }

    pub(super) fn closing_entries(&self) -> Vec<JournalEntry> {
        let (plan, declared) = (&self.plan, &self.run.program.module(0).outputs);
        let outputs = plan.outputs.iter().filter_map(|(name, change)| {
            let value = match plan.options.mode {
                _ if change.after.is_wholly_known() => return None,
                PlanMode::RefreshOnly => &change.after,
                _ => self.evaluator.root_output(name)?,
            };
            Some(JournalEntry::Output {
                name: name.clone(),
                output: stored_output(declared.get(name)?, value),
            })
        });
        let mut entries: Vec<_> = outputs.collect();
        if plan.options.mode == PlanMode::Destroy && self.run.is_sound().is_ok() {
            let selection = Selection::new(&plan.options, &plan.prior_state);
            let data = plan.prior_state.objects.keys().filter(|address| {
                address.instance.resource.mode == Mode::Data
                    && selection.is_doomed(&address.instance)
            });
            entries.extend(
                data.map(|address| JournalEntry::Object { address: address.clone(), object: None }),
            );
        }
        let mut checks = plan.checks.clone();
        if plan.options.mode == PlanMode::Normal {
            let mut results = self.evaluator.checks.results();
            // Data sources that planning read are not checked again.
            results.retain(|_, it| !it.instances.is_empty() || it.status != CheckStatus::Pass);
            checks.extend(results);
        }
        entries.push(JournalEntry::Checks(checks));
        entries
    }
}
