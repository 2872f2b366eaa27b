//! Schemas on disk, so that no provider is started only to repeat what it has said before.

use std::io::{self, Write};
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::{Buf, Bytes};
use prost::Message;

use crate::schema::RawSchema;

/// Changes whenever `proto/tfplugin.proto` gains a field of a schema, which older entries lack.
const FORMAT: &str = "v1";

/// A file for each package hash, holding a checksum and the provider's replies.
///
/// An entry appears by a rename, so it needs no lock. A damaged one counts as missing.
#[derive(Debug, Clone)]
pub struct SchemaCache {
    dir: PathBuf,
    writable: bool,
}

impl SchemaCache {
    /// The directory is made when the first entry is written.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), writable: true }
    }

    pub fn read_only(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), writable: false }
    }

    /// The one file that holds this package's schema.
    pub fn entry_path(&self, package_hash: &str) -> PathBuf {
        self.dir.join(format!("{}.{FORMAT}", BASE64_URL_SAFE_NO_PAD.encode(package_hash)))
    }

    /// Whether there is an undamaged entry. Reads all of it.
    pub fn contains(&self, package_hash: &str) -> bool {
        self.load(package_hash).is_some()
    }

    pub(crate) fn load(&self, package_hash: &str) -> Option<RawSchema> {
        let mut entry = Bytes::from(std::fs::read(self.entry_path(package_hash)).ok()?);
        let checksum = entry.try_get_u32().ok()?;
        if entry.is_empty() || checksum != crc32fast::hash(&entry) {
            return None;
        }
        RawSchema::decode(entry).ok()
    }

    pub(crate) fn store(&self, package_hash: &str, schema: &RawSchema) -> io::Result<()> {
        if !self.writable {
            return Ok(());
        }
        let encoded = schema.encode_to_vec();
        std::fs::create_dir_all(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&crc32fast::hash(&encoded).to_be_bytes())?;
        file.write_all(&encoded)?;
        file.persist(self.entry_path(package_hash))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HASH: &str = "h1:a/../b+=";

    fn schema(size: usize) -> RawSchema {
        let mut schema = RawSchema { protocol: 6, ..RawSchema::default() };
        schema.schemas.resource_schemas.insert("a".into(), vec![7; size].into());
        schema
    }

    #[test]
    fn a_damaged_entry_counts_as_missing() {
        let dir = tempfile::tempdir().unwrap();
        let cache = SchemaCache::new(dir.path().join("new"));
        cache.store(HASH, &schema(100)).unwrap();
        assert_eq!(cache.load(HASH), Some(schema(100)));
        let mut flipped = std::fs::read(cache.entry_path(HASH)).unwrap();
        flipped[50] ^= 1;
        for damaged in [&flipped[..], &flipped[..60], &[0; 4], &[]] {
            std::fs::write(cache.entry_path(HASH), damaged).unwrap();
            assert!(!cache.contains(HASH));
        }
    }

    #[test]
    fn a_reader_never_sees_half_of_a_write() {
        let dir = tempfile::tempdir().unwrap();
        let cache = SchemaCache::new(dir.path());
        std::thread::scope(|scope| {
            for writer in 1..=4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.store(HASH, &schema(writer * 50_000)).unwrap();
                        assert!(cache.contains(HASH));
                    }
                });
            }
        });
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_read_only_cache_writes_nothing() {
        let dir = tempfile::tempdir().unwrap();
        SchemaCache::read_only(dir.path()).store(HASH, &schema(1)).unwrap();
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}
