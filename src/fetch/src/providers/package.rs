//! A provider's files, and how they compare with a lock file.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use loam_model::address::ProviderSource;
use loam_model::requirements::{PinnedProvider, Version};
use serde::{Deserialize, Serialize};

use super::{LockFile, unusable};
use crate::FetchError;
use crate::cache::Entry;

/// A provider that is ready to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Package {
    /// Absolute and free of links, as is `executable`, which is inside it unless it was a link.
    pub dir: PathBuf,
    pub executable: PathBuf,
    /// `None` under `dev_overrides`. Its hash is the key of the schema cache.
    pub pin: Option<PinnedProvider>,
    pub warnings: Vec<String>,
    /// Keeps a package in the cache from eviction. Another process gets its own from `Cache::hold`.
    #[serde(skip)]
    pub entry: Option<Entry>,
}

/// An unpacked package, hashed but not yet compared with anything.
pub struct Found {
    pub dir: PathBuf,
    pub entry: Option<Entry>,
    pub facts: Facts,
}

/// For a package in the cache, these are the note of its key.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    /// `h1:`
    pub hash: String,
    /// `zh:`, where it came from an archive.
    pub archive_hash: Option<String>,
    /// What a lock file gains beside `hash`.
    pub vouched: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl Facts {
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.hash).chain(&self.archive_hash)
    }

    /// A `zh:` hash says nothing about a directory, and a later scheme nothing about either.
    pub fn contradict(&self, allowed: &BTreeSet<String>) -> bool {
        let scheme = |hash: &str| hash.split(':').next().map(String::from);
        let comparable = |it: &String| self.hashes().any(|own| scheme(own) == scheme(it));
        allowed.iter().any(comparable) && !self.hashes().any(|own| allowed.contains(own))
    }
}

impl Found {
    /// Refuses a package that the lock file's hashes rule out.
    pub fn accept(
        self,
        source: &ProviderSource,
        version: &Version,
        locked: &BTreeSet<String>,
    ) -> Result<Package, FetchError> {
        let Self { dir, entry, facts } = self;
        if facts.contradict(locked) {
            let detail = format!(
                "The package of {source} {version} has the hash {}, which {} does not list. \
                 Either the package was altered, or the lock file was made on another platform \
                 or from another build. If you trust the package, add its hash.",
                facts.hash,
                LockFile::NAME
            );
            let summary = "Provider does not match the lock file's checksums";
            return Err(FetchError::new(summary, detail));
        }
        let executable = executable(&dir, source).map_err(|it| unusable(source, &dir, &it))?;
        let pin = Some(PinnedProvider { version: version.clone(), hash: facts.hash });
        Ok(Package { dir, executable, pin, warnings: facts.warnings, entry })
    }
}

/// The file named `terraform-provider-TYPE`, perhaps with a version or an extension after it.
pub fn executable(dir: &Path, source: &ProviderSource) -> io::Result<PathBuf> {
    let stem = format!("terraform-provider-{}", source.name);
    let is_executable = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let rest = name.strip_prefix(&stem);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    let first = dir.read_dir()?.flatten().map(|entry| entry.path()).filter(is_executable).min();
    first.ok_or_else(|| io::Error::other(format!("it has no file named {stem}")))?.canonicalize()
}
