//! Chooses a provider's version, finds its package and checks it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use loam_model::address::ProviderSource;
use loam_model::requirements::{PinnedProvider, Version, VersionConstraints};

use crate::archive::{Format, Limits};
use crate::cache::{Cache, Scope};
use crate::cli_config::Location;
use crate::hash::Hasher;
use crate::lock_file::Lock;
use crate::mirror::{self, Stored};
use crate::{CliConfig, FetchError, LockFile, archive};

/// A provider that is ready to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    /// Absolute and free of links, as is `executable`, which is inside it unless it was a link.
    pub dir: PathBuf,
    pub executable: PathBuf,
    /// `None` under `dev_overrides`. Its hash is the key of the schema cache.
    pub pin: Option<PinnedProvider>,
}

/// Finds providers in the mirrors, and checks them.
#[derive(Debug, Clone)]
pub struct Resolver {
    config: CliConfig,
    hasher: Hasher,
    cache: Cache,
}

/// A package from a mirror, which therefore has a version and a hash.
pub(crate) struct Checked {
    pub dir: PathBuf,
    executable: PathBuf,
    pub pin: PinnedProvider,
}

impl From<Checked> for Package {
    fn from(Checked { dir, executable, pin }: Checked) -> Self {
        Self { dir, executable, pin: Some(pin) }
    }
}

impl Resolver {
    /// The hashes of unchanged packages are kept beside the cache's entries.
    pub fn new(config: CliConfig, cache: Cache) -> Self {
        Self { config, hasher: Hasher { memo_dir: cache.root.join("hashes") }, cache }
    }

    /// The version in `lock`, checked against its hashes, or else the newest allowed.
    pub fn resolve(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        lock: Option<&LockFile>,
    ) -> Result<Package, FetchError> {
        if let Some(overridden) = self.overridden(source) {
            return overridden;
        }
        let lock = lock.and_then(|lock| lock.guiding(source));
        if let Some(lock) = &lock {
            check_locked_version(source, lock, constraints)?;
        }
        let (version, stored) = self.select(source, constraints, lock.as_ref())?;
        let hashes = lock.map(|lock| lock.hashes).unwrap_or_default();
        self.check(source, &version, &stored, &hashes).map(Package::from)
    }

    /// Exactly the package that a plan was made with.
    pub fn resolve_pinned(
        &self,
        source: &ProviderSource,
        pin: &PinnedProvider,
    ) -> Result<Package, FetchError> {
        let (version, constraints) = (pin.version.clone(), VersionConstraints::default());
        let lock = Lock { version, constraints, hashes: BTreeSet::new() };
        let (version, stored) = self.select(source, &lock.constraints, Some(&lock))?;
        let found = self.check(source, &version, &stored, &lock.hashes)?;
        if found.pin != *pin {
            let detail = format!(
                "The plan was made with a package of {source} {version} that had the hash {}, and \
                 the mirror's now has {}. Plan again.",
                pin.hash, found.pin.hash
            );
            return Err(FetchError::new("Provider has changed since the plan", detail));
        }
        Ok(found.into())
    }

    pub(crate) fn overridden(
        &self,
        source: &ProviderSource,
    ) -> Option<Result<Package, FetchError>> {
        let dir = self.config.dev_overrides.get(source)?;
        let package = || {
            let executable = mirror::executable(dir, source)?;
            Ok(Package { dir: dir.canonicalize()?, executable, pin: None })
        };
        Some(package().map_err(|error| unusable(source, dir, &error)))
    }

    /// The locked version or else the newest allowed, from the first mirror that has it.
    pub(crate) fn select(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        lock: Option<&Lock>,
    ) -> Result<(Version, Stored), FetchError> {
        let mut available = BTreeMap::new();
        for location in self.config.locations(source) {
            let Location::FilesystemMirror(dir) = location else { continue };
            let packages =
                mirror::packages(dir, source).map_err(|it| unusable(source, dir, &it))?;
            for (version, stored) in packages {
                available.entry(version).or_insert(stored);
            }
        }
        let fits =
            |version| lock.map_or_else(|| constraints.allows(version), |it| it.version == *version);
        match available.iter().rfind(|(version, _)| fits(version)) {
            Some((version, stored)) => Ok((version.clone(), stored.clone())),
            None => {
                let wanted =
                    lock.map_or_else(|| constraints.to_string(), |it| it.version.to_string());
                Err(self.not_found(source, &wanted, available.keys()))
            }
        }
    }

    /// Unpacks the package if need be, and compares it with `allowed`.
    pub(crate) fn check(
        &self,
        source: &ProviderSource,
        version: &Version,
        stored: &Stored,
        allowed: &BTreeSet<String>,
    ) -> Result<Checked, FetchError> {
        let (Stored::Unpacked(path) | Stored::Archive(path)) = stored;
        let unusable = |error| unusable(source, path, &error);
        let (dir, archive_hash) = self.unpack(stored).map_err(unusable)?;
        let hash = self.hasher.directory(&dir).map_err(unusable)?;
        // A zh hash says nothing about a directory, and a later scheme nothing about either.
        let found = || std::iter::once(&hash).chain(&archive_hash);
        let comparable = |it: &String| found().any(|found| it.starts_with(&found[.."h1:".len()]));
        if allowed.iter().any(comparable) && !found().any(|hash| allowed.contains(hash)) {
            let detail = format!(
                "The package of {source} {version} in {} has the hash {hash}, which {} does not \
                 list. Either the package was altered, or the lock file was made on another \
                 platform or from another build. If you trust the package, add its hash.",
                path.display(),
                LockFile::NAME
            );
            return Err(FetchError::new(
                "Provider does not match the lock file's checksums",
                detail,
            ));
        }
        let executable = mirror::executable(&dir, source).map_err(unusable)?;
        Ok(Checked { dir, executable, pin: PinnedProvider { version: version.clone(), hash } })
    }

    /// The package's directory and, where it came from an archive, that archive's hash.
    fn unpack(&self, stored: &Stored) -> io::Result<(PathBuf, Option<String>)> {
        match stored {
            Stored::Unpacked(dir) => Ok((dir.canonicalize()?, None)),
            Stored::Archive(path) => {
                let digest = self.hasher.file(path)?;
                let entry = self.cache.get_or_fill(&Scope::public(), &digest, |staging| {
                    archive::unpack(path, Format::Zip, &staging.tree, Limits::PROVIDER)
                        .map_err(|error| FetchError::new("Invalid archive", error.to_string()))
                });
                Ok((entry.map_err(io::Error::other)?.dir, Some(format!("zh:{digest}"))))
            }
        }
    }

    fn not_found<'a>(
        &self,
        source: &ProviderSource,
        wanted: &str,
        available: impl Iterator<Item = &'a Version>,
    ) -> FetchError {
        let versions: Vec<_> = available.map(Version::to_string).collect();
        let platform = mirror::platform();
        let mut detail = match &versions[..] {
            [] => format!("No filesystem mirror has {source} for {platform}."),
            _ => {
                format!("{source} must match {wanted:?}; the mirrors have {}.", versions.join(", "))
            }
        };
        let notes = self.config.locations(source).map(|location| match location {
            Location::FilesystemMirror(dir) => format!("\n  - looked in {}", dir.display()),
            Location::Remote(method) => format!(
                "\n  - Loam does not support the installation method {method:?} yet; put the \
                 provider in a filesystem_mirror and name that in the file TF_CLI_CONFIG_FILE"
            ),
        });
        match notes.collect::<String>() {
            notes if notes.is_empty() => detail += " No installation method includes it.",
            notes => detail += &notes,
        }
        let summary =
            if versions.is_empty() { "Provider not found" } else { "Provider version not found" };
        FetchError::new(summary, detail)
    }
}

pub(crate) fn check_locked_version(
    source: &ProviderSource,
    lock: &Lock,
    constraints: &VersionConstraints,
) -> Result<(), FetchError> {
    if constraints.is_empty() || constraints.allows(&lock.version) {
        return Ok(());
    }
    Err(inconsistent_lock(format!(
        "{} locks {source} at {}, and the configuration requires \"{constraints}\". Run \
         `loam init -upgrade` to choose a version afresh and update the lock file.",
        LockFile::NAME,
        lock.version
    )))
}

pub(crate) fn inconsistent_lock(detail: String) -> FetchError {
    FetchError::new("Lock file does not fit the configuration", detail)
}

pub(crate) fn unusable(source: &ProviderSource, path: &Path, error: &io::Error) -> FetchError {
    let detail = format!("{} cannot serve for {source}: {error}.", path.display());
    FetchError::new("Provider package cannot be used", detail)
}
