//! OpenTofu's JSON formats for plans, state, outputs and schemas.
//!
//! As in OpenTofu, these hold sensitive values in the clear, flagged beside them.

mod text;

pub use self::text::{Json, Object};

/// The release of OpenTofu whose formats Loam writes.
pub const OPENTOFU_VERSION: &str = "1.11.5";
