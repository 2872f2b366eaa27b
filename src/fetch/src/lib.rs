//! Provider installation, lock files and caches.
//!
//! Everything here blocks on files: async callers use a blocking thread.

mod archive;
mod cli_config;
mod hash;
mod local;
mod lock_file;
mod mirror;
mod resolver;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use self::cli_config::CliConfig;
pub use self::local::{Installation, LocalDirectory, LockMode};
pub use self::lock_file::LockFile;
pub use self::resolver::{Package, Resolver};

/// A fault in the shape of a diagnostic.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{summary}: {detail}")]
pub struct FetchError {
    pub summary: String,
    pub detail: String,
}

impl FetchError {
    fn new(summary: &str, detail: String) -> Self {
        Self { summary: summary.into(), detail }
    }
}

/// A file's text without its byte order mark; `None` where there is no such file.
fn read_text(path: &Path) -> io::Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Replaces a file in one step, so that no reader sees half of it.
fn write_text(dir: &Path, name: &str, text: &str) -> io::Result<()> {
    std::fs::create_dir_all(dir)?;
    let readable = std::fs::Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.persist(dir.join(name))?;
    Ok(())
}
