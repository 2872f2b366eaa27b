//! Walks over an entry's files, following no link.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::digest_of;
use crate::hash::sha256;

/// What a file is counted as at least, so that many small ones are bounded too.
const BLOCK_BYTES: u64 = 4096;

/// Covers names, contents, links and whether a file is executable.
pub fn digest(dir: &Path) -> io::Result<String> {
    let mut entries = dir.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(|entry| entry.file_name());
    let mut digests = Vec::new();
    for entry in entries {
        let (path, metadata) = (entry.path(), entry.metadata()?);
        let (kind, content) = if metadata.is_dir() {
            ("folder", digest(&path)?.into_bytes())
        } else if metadata.is_symlink() {
            ("link", fs::read_link(&path)?.into_os_string().into_vec())
        } else {
            let kind = if metadata.permissions().mode() & 0o100 == 0 { "file" } else { "program" };
            (kind, sha256(&File::open(&path)?)?.into_bytes())
        };
        digests.push(digest_of([kind.as_bytes(), entry.file_name().as_bytes(), &content]));
    }
    Ok(digest_of(digests))
}

/// Flushes the files and returns their size. An empty file after a power cut would read as a
/// module that asks for its resources to be deleted.
pub fn save(dir: &Path) -> io::Result<u64> {
    let mut size = BLOCK_BYTES;
    for entry in dir.read_dir()? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            size += save(&entry.path())?;
        } else if metadata.is_file() {
            File::open(entry.path())?.sync_all()?;
            size += metadata.len().next_multiple_of(BLOCK_BYTES);
        }
    }
    File::open(dir)?.sync_all()?;
    Ok(size)
}
