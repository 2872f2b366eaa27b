//! Providers installed for a working directory, in the layout that OpenTofu shares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use loam_model::address::ProviderSource;
use loam_model::requirements::{Requirements, Version, VersionConstraints};

use crate::lock_file::Lock;
use crate::mirror::{self, Stored};
use crate::resolver::{Checked, check_locked_version, inconsistent_lock, unusable};
use crate::{FetchError, LockFile, Package, Resolver};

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
        requirements: &Requirements,
        mode: LockMode,
    ) -> Result<Installation, Vec<FetchError>> {
        let old = LockFile::read(&self.root_dir).map_err(|error| vec![error])?;
        let installed = self.for_each(requirements, |source, constraints| {
            if self.resolver.overridden(source).is_some() {
                return Ok(None);
            }
            if mode == LockMode::ReadOnly {
                required_lock(&old, source)?;
            }
            self.install_one(source, constraints, old.guiding(source), mode).map(Some)
        })?;
        let mut installation = Installation::default();
        // Overridden and reattached providers keep their locks, for when they no longer are.
        let mut new = old.clone();
        new.providers.retain(|source, _| requirements.contains_key(source));
        for (source, lock) in installed.into_iter().filter_map(|(key, it)| Some((key, it?))) {
            installation.versions.insert(source.clone(), lock.version.clone());
            new.providers.insert(source, lock);
        }
        if mode != LockMode::ReadOnly && new != old {
            new.write(&self.root_dir).map_err(|error| vec![error])?;
            installation.lock_file_changed = true;
        }
        Ok(installation)
    }

    /// Every other command: checks the lock file, and what is installed against it.
    pub fn installed(
        &self,
        requirements: &Requirements,
    ) -> Result<BTreeMap<ProviderSource, Package>, Vec<FetchError>> {
        let locks = LockFile::read(&self.root_dir).map_err(|error| vec![error])?;
        self.for_each(requirements, |source, constraints| {
            if let Some(overridden) = self.resolver.overridden(source) {
                return overridden;
            }
            let lock = required_lock(&locks, source)?;
            check_locked_version(source, lock, constraints)?;
            self.check_installed(source, lock).map(Package::from)
        })
    }

    fn install_one(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        old: Option<Lock>,
        mode: LockMode,
    ) -> Result<Lock, FetchError> {
        let binding = old.as_ref().filter(|_| mode != LockMode::Upgrade);
        if let Some(lock) = binding {
            check_locked_version(source, lock, constraints)?;
        }
        let hashes_of = |version: &Version| {
            let same = old.as_ref().filter(|lock| lock.version == *version);
            same.map(|lock| lock.hashes.clone()).unwrap_or_default()
        };
        // What OpenTofu has installed here serves too, even where no mirror has it.
        let verifiable = binding.filter(|lock| lock.hashes.iter().any(|it| it.starts_with("h1:")));
        let package = match verifiable.and_then(|lock| self.check_installed(source, lock).ok()) {
            Some(package) => package,
            None => {
                let (version, stored) = self.resolver.select(source, constraints, binding)?;
                let package =
                    self.resolver.check(source, &version, &stored, &hashes_of(&version))?;
                let place = self.package_dir(source, &version);
                link(&package.dir, &place).map_err(|error| unusable(source, &place, &error))?;
                package
            }
        };
        let mut hashes = hashes_of(&package.pin.version);
        hashes.insert(package.pin.hash);
        Ok(Lock { version: package.pin.version, constraints: constraints.clone(), hashes })
    }

    fn check_installed(&self, source: &ProviderSource, lock: &Lock) -> Result<Checked, FetchError> {
        let (version, dir) = (&lock.version, self.package_dir(source, &lock.version));
        if !dir.is_dir() {
            let detail =
                format!("{source} {version} is not in {}. Run `loam init`.", dir.display());
            return Err(FetchError::new("Provider is not installed", detail));
        }
        self.resolver.check(source, version, &Stored::Unpacked(dir), &lock.hashes)
    }

    fn package_dir(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        mirror::package_dir(&self.data_dir.join("providers"), source, version)
    }

    /// Works on all providers at once, since hashing one takes long, and collects every error.
    fn for_each<T: Send>(
        &self,
        requirements: &Requirements,
        work: impl Fn(&ProviderSource, &VersionConstraints) -> Result<T, FetchError> + Sync,
    ) -> Result<BTreeMap<ProviderSource, T>, Vec<FetchError>> {
        let (mut results, mut errors, work) = (BTreeMap::new(), Vec::new(), &work);
        std::thread::scope(|scope| {
            let workers: Vec<_> = requirements
                .iter()
                .filter(|(source, _)| !source.is_builtin() && !self.reattached.contains(source))
                .map(|(source, constraints)| {
                    (source, scope.spawn(move || work(source, constraints)))
                })
                .collect();
            for (source, worker) in workers {
                match worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                    Ok(result) => _ = results.insert(source.clone(), result),
                    Err(error) => errors.push(error),
                }
            }
        });
        if errors.is_empty() { Ok(results) } else { Err(errors) }
    }
}

fn required_lock<'a>(locks: &'a LockFile, source: &ProviderSource) -> Result<&'a Lock, FetchError> {
    locks.providers.get(source).ok_or_else(|| {
        inconsistent_lock(format!(
            "{source} is required, and {} has no version for it. Run `loam init` to choose one.",
            LockFile::NAME
        ))
    })
}

/// Puts a link to `package` in the place of whatever is there.
fn link(package: &Path, place: &Path) -> io::Result<()> {
    // The mirror may be this very directory, which must then not be removed.
    if place.canonicalize().is_ok_and(|current| current == package) {
        return Ok(());
    }
    if place.symlink_metadata().is_ok() {
        fs::remove_dir_all(place)?;
    }
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    std::os::unix::fs::symlink(package, place)
}
