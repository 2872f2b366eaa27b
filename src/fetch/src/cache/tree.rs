//! Walks over an entry's files, following no link.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use super::digest_of;
use crate::hash::sha256;

/// What a file is counted as at least, so that many small ones are bounded too.
const BLOCK_BYTES: u64 = 4096;
const FLUSHING_THREADS: usize = 16;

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

/// Returns the size, and adds every file and folder to `paths`.
pub fn measure(dir: &Path, paths: &mut Vec<PathBuf>) -> io::Result<u64> {
    let mut size = BLOCK_BYTES;
    for entry in dir.read_dir()? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            size += measure(&entry.path(), paths)?;
        } else if metadata.is_file() {
            paths.push(entry.path());
            size += metadata.len().next_multiple_of(BLOCK_BYTES);
        }
    }
    paths.push(dir.into());
    Ok(size)
}

/// An empty file after a power cut would read as a module that asks for its resources to be
/// deleted. Flushes that wait together share the file system's commits.
pub fn flush(paths: &[PathBuf]) -> io::Result<()> {
    let flush = |paths: &[PathBuf]| paths.iter().try_for_each(|it| File::open(it)?.sync_all());
    thread::scope(|scope| {
        let shares = paths.chunks(paths.len() / FLUSHING_THREADS + 1);
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || flush(share))).collect();
        workers
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
