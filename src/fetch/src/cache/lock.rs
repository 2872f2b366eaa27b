//! Locks on files that others may remove: such a lock counts only if its file is still in place.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub fn lock_shared(path: &Path) -> io::Result<File> {
    loop {
        let file = File::open(path)?;
        file.lock_shared()?;
        if is_at(&file, path) {
            return Ok(file);
        }
    }
}

pub fn lock_if_free(path: &Path) -> Option<File> {
    let file = File::options().write(true).open(path).ok()?;
    (file.try_lock().is_ok() && is_at(&file, path)).then_some(file)
}

fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.metadata()), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

/// The sole right to a folder, which is removed with it.
pub struct Claim {
    pub dir: PathBuf,
    _lock: File,
}

impl Claim {
    /// The folder does not exist at first.
    pub fn wait(parent: &Path, name: &str) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let dir = parent.canonicalize()?.join(name);
        let path = dir.with_extension("lock");
        loop {
            let lock = File::create(&path)?;
            lock.lock()?;
            if is_at(&lock, &path) {
                if dir.exists() {
                    fs::remove_dir_all(&dir)?;
                }
                return Ok(Self { dir, _lock: lock });
            }
        }
    }

    /// Takes over from a process that died.
    pub fn abandoned(lock_file: &Path) -> Option<Self> {
        Some(Self { _lock: lock_if_free(lock_file)?, dir: lock_file.with_extension("") })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // While anything is left, the lock file stays and leads the next sweep to it.
        if fs::remove_dir_all(&self.dir).is_ok() || !self.dir.exists() {
            _ = fs::remove_file(self.dir.with_extension("lock"));
        }
    }
}
