//! The runner API, and one plan or apply from request to result.

pub mod remote_state;
