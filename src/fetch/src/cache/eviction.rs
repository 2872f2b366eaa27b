//! Frees space. What cannot be removed now is tried again at the next fill.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::lock::{Claim, lock_if_free};
use super::{Cache, Entry, Scope, key_name};

impl Cache {
    /// Removes an entry that was found damaged, even if it is in use.
    pub fn discard(&self, entry: &Entry) {
        _ = entry.dir.parent().map(|place| self.remove(place));
    }

    /// Makes the next `get_or_fill` for this key fetch afresh.
    pub fn forget(&self, scope: &Scope, key: &str) {
        _ = fs::remove_file(self.root.join("keys").join(key_name(scope, key)));
    }

    /// Removes what killed processes left half done.
    pub(super) fn sweep(&self) {
        let locks = self.list("staging").filter(|path| path.extension().is_some());
        locks.for_each(|path| drop(Claim::abandoned(&path)));
    }

    /// Removes the least recently used entries until the rest fit.
    pub(super) fn evict(&self) {
        let describe = |place: PathBuf| {
            let used = place.join("size").metadata().ok()?.modified().ok()?;
            let size: u64 = fs::read_to_string(place.join("size")).ok()?.parse().ok()?;
            Some((used, size, place))
        };
        let mut entries: Vec<_> = self.list("entries").filter_map(describe).collect();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        if total <= self.max_bytes {
            return;
        }
        entries.sort();
        for (_, size, place) in entries {
            if total > self.max_bytes
                && let Some(_unused) = lock_if_free(&place.join("size"))
                && self.remove(&place).is_ok()
            {
                total -= size;
            }
        }
        self.forget_stale_keys();
    }

    /// Moves the entry away first, so that nobody sees a part of it.
    fn remove(&self, place: &Path) -> io::Result<()> {
        let address = place.file_name().unwrap_or_default().to_string_lossy();
        let claim = Claim::wait(&self.root.join("staging"), &address)?;
        fs::rename(place, &claim.dir)
    }

    fn forget_stale_keys(&self) {
        for path in self.list("keys") {
            let record = fs::read_to_string(&path).unwrap_or_default();
            if let Some((address, _)) = record.split_once('\n')
                && !self.root.join("entries").join(address).exists()
            {
                _ = fs::remove_file(path);
            }
        }
    }

    fn list(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        self.root.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }
}
