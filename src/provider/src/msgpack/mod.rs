//! Values in the protocol's msgpack. The layout follows the schema's type, not the value's.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use std::fmt;

use loam_lang::{Path, PathStep};

pub use self::decode::decode;
pub use self::encode::encode;

/// The extension type of an unknown with refinements. Any other stands for a plain unknown.
const REFINED_UNKNOWN: i8 = 12;

/// Providers refuse refinements that take more bytes than this.
const MAX_REFINEMENTS_SIZE: usize = 1024;

/// The keys of a refined unknown's map.
mod refinement {
    pub const IS_NULL: u64 = 1;
    pub const PREFIX: u64 = 2;
    pub const MIN: u64 = 3;
    pub const MAX: u64 = 4;
    pub const MIN_LENGTH: u64 = 5;
    pub const MAX_LENGTH: u64 = 6;
}

/// A value that does not fit its type. Never quotes the value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    path: Path,
    message: String,
}

impl Error {
    fn new(message: impl ToString) -> Self {
        Self { path: Path::default(), message: message.to_string() }
    }

    fn under(mut self, step: PathStep) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
