//! Events at the start and the end of each activity.

use std::time::Instant;

use loam_lang::Value;
use loam_model::address::ObjectAddr;
use loam_model::event::{Activity, Event};

use crate::report::Halted;
use crate::run::Run;

/// An activity that has been announced, and whose end must be too.
pub struct Progress<'a> {
    run: &'a Run,
    address: ObjectAddr,
    activity: Activity,
    started: Instant,
}

impl<'a> Progress<'a> {
    pub fn begin(run: &'a Run, address: &ObjectAddr, activity: Activity, value: &Value) -> Self {
        let id = shown_id(value);
        run.context.events.event(Event::Started { address: address.clone(), activity, id });
        Self { run, address: address.clone(), activity, started: Instant::now() }
    }

    /// `Ok` holds the object's value by now.
    pub fn end(self, outcome: Result<&Value, &Halted>) {
        let Self { run, address, activity, started } = self;
        let (id, elapsed) = (outcome.ok().and_then(shown_id), started.elapsed());
        let error = outcome.is_err().then(|| run.reporter.first_error_about(&address.to_string()));
        run.context.events.event(Event::Finished { address, activity, id, elapsed, error });
    }
}

fn shown_id(value: &Value) -> Option<String> {
    let id = value.get("id").filter(|id| (id.marks() | value.marks()).is_empty())?;
    id.as_str().map(str::to_owned)
}
