//! The messages and the service of `proto/runner.proto`.

#![expect(clippy::allow_attributes, reason = "the generated code has them")]

include!(concat!(env!("OUT_DIR"), "/loam.runner.v1.rs"));

/// The limit for a message in either direction. The largest hold a whole state file.
pub const MAX_MESSAGE_BYTES: usize = 512 << 20;
