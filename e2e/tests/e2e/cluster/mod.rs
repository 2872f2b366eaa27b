//! The operator, on a real API server with real providers.

mod approval;
mod bad_input;
mod host;
mod infrastructure;
mod inputs;
mod outputs;
mod replan;
mod restarts;
mod sources;
mod state;
mod story;
mod support;
