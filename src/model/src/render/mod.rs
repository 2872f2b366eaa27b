//! Plans, state, values and events as text for people. Nothing sensitive is shown.

use loam_lang::Value;

use crate::event::Event;
use crate::plan::{Plan, Schemas};
use crate::state::State;

/// The drift, the changes, the summary line and the changes to outputs.
pub fn plan(_plan: &Plan, _colour: bool) -> String {
    todo!()
}

/// Every object and output in state.
pub fn state(_state: &State, _schemas: &Schemas, _colour: bool) -> String {
    todo!()
}

/// A value as `console` and `output` print it, without a final newline.
pub fn value(_value: &Value) -> String {
    todo!()
}

/// One line of progress, without a final newline. `None` for an event that people need not see.
pub fn event(_event: &Event) -> Option<String> {
    todo!()
}
