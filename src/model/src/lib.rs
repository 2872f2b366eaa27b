//! Addresses, schemas, state, plans and how they are shown.
//!
//! Plain data and its formats: nothing here evaluates, starts a process or knows Kubernetes.

pub mod address;
mod bytes;
pub mod event;
pub mod journal;
pub mod json;
pub mod plan;
pub mod render;
pub mod requirements;
pub mod schema;
pub mod state;
