//! Provider installation, lock files and caches.
//!
//! Everything here blocks on files: async callers use a blocking thread.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use loam_model::address::ProviderSource;
use loam_model::requirements::{PinnedProvider, Requirements, Version, VersionConstraints};

/// A fault in the shape of a diagnostic.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{summary}: {detail}")]
pub struct FetchError {
    pub summary: String,
    pub detail: String,
}

/// Where providers come from.
#[derive(Debug, Clone, Default)]
pub struct CliConfig {
    /// Directories whose executables are used as they are, whatever version is required or locked.
    pub dev_overrides: BTreeMap<ProviderSource, PathBuf>,
}

impl CliConfig {
    /// Reads the file that `TF_CLI_CONFIG_FILE` names, or else those in OpenTofu's default places.
    /// Relative paths start from `working_dir`.
    pub fn load(
        _environment: &[(OsString, OsString)],
        _working_dir: &Path,
    ) -> Result<Self, FetchError> {
        todo!()
    }
}

/// `.terraform.lock.hcl`
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LockFile {}

impl LockFile {
    pub const NAME: &str = ".terraform.lock.hcl";

    /// The lock file in a root module's directory; an empty one where there is none.
    pub fn read(_root_dir: &Path) -> Result<Self, FetchError> {
        todo!()
    }

    pub fn parse(_text: &str) -> Result<Self, FetchError> {
        todo!()
    }
}

/// A provider that is ready to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    /// Absolute and free of links, as is `executable`, which is inside it.
    pub dir: PathBuf,
    pub executable: PathBuf,
    /// `None` under `dev_overrides`. Its hash is the key of the schema cache.
    pub pin: Option<PinnedProvider>,
}

/// Finds providers in the mirrors, and checks them.
#[derive(Debug, Clone)]
pub struct Resolver {}

impl Resolver {
    /// `cache_dir` holds the hashes of unchanged packages, and archives unpacked by `resolve`.
    pub fn new(_config: CliConfig, _cache_dir: PathBuf) -> Self {
        todo!()
    }

    /// The version in `lock`, checked against its hashes, or else the newest allowed.
    pub fn resolve(
        &self,
        _source: &ProviderSource,
        _constraints: &VersionConstraints,
        _lock: Option<&LockFile>,
    ) -> Result<Package, FetchError> {
        todo!()
    }

    /// Exactly the package that a plan was made with.
    pub fn resolve_pinned(
        &self,
        _source: &ProviderSource,
        _pin: &PinnedProvider,
    ) -> Result<Package, FetchError> {
        todo!()
    }
}

/// A root module on a local disk, with its lock file and installed providers.
#[derive(Debug, Clone)]
pub struct LocalDirectory {
    pub resolver: Resolver,
    pub root_dir: PathBuf,
    /// Usually `.terraform` in `root_dir`.
    pub data_dir: PathBuf,
    /// Providers that are already running. Like the built-in one, they are left out of all results.
    pub reattached: BTreeSet<ProviderSource>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LockMode {
    /// Keeps the locked versions and adds what is missing.
    #[default]
    Keep,
    /// `-upgrade`
    Upgrade,
    /// `-lockfile=readonly`
    ReadOnly,
}

/// What `init` did.
#[derive(Debug, Clone, Default)]
pub struct Installation {
    pub versions: BTreeMap<ProviderSource, Version>,
    pub lock_file_changed: bool,
}

impl LocalDirectory {
    /// `init`: installs each provider and writes the lock file.
    pub fn install(
        &self,
        _requirements: &Requirements,
        _mode: LockMode,
    ) -> Result<Installation, Vec<FetchError>> {
        todo!()
    }

    /// Every other command: checks the lock file, and what is installed against it.
    pub fn installed(
        &self,
        _requirements: &Requirements,
    ) -> Result<BTreeMap<ProviderSource, Package>, Vec<FetchError>> {
        todo!()
    }
}
