//! The operator, on a real API server with real providers.

mod approval;
mod bad_input;
mod inputs;
mod outputs;
mod replan;
mod restarts;
mod state;
mod story;
mod support;
