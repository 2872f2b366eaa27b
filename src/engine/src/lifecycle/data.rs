//! Reading a data source, which inside a `check` block may fail without failing the run.

use loam_lang::{Diagnostics, Marks, Severity, Value};
use loam_model::event::Activity;

use super::Client;
use crate::contract;
use crate::evaluator::Instance;
use crate::report::{Halted, Outcome};

impl Client<'_> {
    /// `None` where the read has failed inside a `check` block, and so has failed that check.
    pub async fn read_data(
        &self,
        instance: &Instance<'_>,
        config: &Value,
    ) -> Outcome<Option<Value>> {
        let progress = self.begin(Activity::Read, &self.null());
        let mut faults = Diagnostics::new();
        let value = self.try_read(config, &mut faults).await;
        if instance.block.check.is_some() {
            for fault in faults.iter_mut().filter(|fault| fault.is_error()) {
                let parts = [&fault.summary, &fault.detail].map(String::as_str);
                instance.fail_check(parts.join(": ").trim_end_matches(": ").into());
                fault.severity = Severity::Warning;
            }
        }
        let outcome = self.run.reporter.check(faults);
        progress.end(value.as_ref().ok_or(&Halted));
        outcome.map(|()| value)
    }

    async fn try_read(&self, config: &Value, faults: &mut Diagnostics) -> Option<Value> {
        let plain = config.unmarked_deep();
        let mut problems = self.validate(&plain).await;
        let mut value = None;
        if problems.iter().all(|problem| problem.severity != Severity::Error) {
            let reply = self.provider.read_data(self.type_name(), &plain, self.meta.as_ref()).await;
            problems.extend(reply.problems);
            value = reply.value;
        }
        faults.extend(problems.into_iter().map(|problem| self.diagnose(problem)));
        if faults.has_errors() {
            return None;
        }
        let value = value.filter(|value| !value.is_null() && value.is_wholly_known());
        if value.is_none() {
            faults.push(self.diagnose(self.bug("Invalid result", "read a null or unknown value")));
        }
        Some(self.marked(&value?, config.paths_marked(Marks::SENSITIVE)))
    }

    /// What stands for a data source or an ephemeral resource until it can be read.
    pub fn deferred(&self, config: &Value) -> Value {
        let value = contract::deferred_object(self.schema(), &config.unmarked_deep());
        self.marked(&value, config.paths_marked(Marks::SENSITIVE))
    }
}
