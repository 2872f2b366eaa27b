//! Providers installed for a working directory, in the layout that OpenTofu shares.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use loam_model::address::ProviderSource;
use loam_model::requirements::{Requirements, Version, VersionConstraints};

use super::filesystem_mirror::package_dir;
use super::lock_file::Lock;
use super::package::Found;
use super::{LockFile, Package, Resolver, unusable};
use crate::FetchError;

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
    pub warnings: Vec<String>,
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
                old.required(source)?;
            }
            self.install_one(source, constraints, old.guiding(source), mode).map(Some)
        })?;
        let mut installation = Installation::default();
        // Overridden and reattached providers keep their locks, for when they no longer are.
        let mut new = old.clone();
        new.providers.retain(|source, _| requirements.contains_key(source));
        for (source, (lock, package)) in
            installed.into_iter().filter_map(|(key, it)| Some((key, it?)))
        {
            installation.warnings.extend(package.warnings);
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
            let lock = locks.required(source)?;
            lock.check_version(source, constraints)?;
            let (version, dir) = (&lock.version, self.place(source, &lock.version));
            if !dir.is_dir() {
                let detail =
                    format!("{source} {version} is not in {}. Run `loam init`.", dir.display());
                return Err(FetchError::new("Provider is not installed", detail));
            }
            self.resolver.store.folder(source, &dir)?.accept(source, version, &lock.hashes)
        })
    }

    /// The package comes too, so that installing the others cannot evict it.
    fn install_one(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        old: Option<Lock>,
        mode: LockMode,
    ) -> Result<(Lock, Package), FetchError> {
        let (version, warnings) = match old.as_ref().filter(|_| mode != LockMode::Upgrade) {
            Some(lock) => {
                lock.check_version(source, constraints)?;
                (lock.version.clone(), Vec::new())
            }
            None => self.resolver.newest(source, constraints)?,
        };
        let same = old.filter(|lock| lock.version == version);
        let mut hashes = same.map(|lock| lock.hashes).unwrap_or_default();
        let found = match self.at_hand(source, &version, &hashes) {
            Some(found) => found,
            None => self.resolver.find(source, &version, &hashes)?,
        };
        let mut gained = found.facts.vouched.clone();
        gained.insert(found.facts.hash.clone());
        let mut package = found.accept(source, &version, &hashes)?;
        package.warnings.extend(warnings);
        hashes.extend(gained);
        let place = self.place(source, &version);
        link(&package.dir, &place).map_err(|error| unusable(source, &place, &error))?;
        // What OpenTofu has put in the plugin cache stays, since its own links lead there.
        if let Some(shared) = self.shared_place(source, &version)
            && package.entry.is_some()
            && (shared.is_symlink() || !shared.exists())
        {
            link(&package.dir, &shared).map_err(|error| unusable(source, &shared, &error))?;
        }
        Ok((Lock { version, constraints: constraints.clone(), hashes }, package))
    }

    /// What either program has installed already, if the lock file lists its hash.
    fn at_hand(
        &self,
        source: &ProviderSource,
        version: &Version,
        locked: &BTreeSet<String>,
    ) -> Option<Found> {
        let places = [Some(self.place(source, version)), self.shared_place(source, version)];
        let dirs = places.into_iter().flatten().filter(|_| !locked.is_empty());
        dirs.filter_map(|dir| self.resolver.store.folder(source, &dir).ok())
            .find(|found| locked.contains(&found.facts.hash))
    }

    fn place(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        package_dir(&self.data_dir.join("providers"), source, version)
    }

    fn shared_place(&self, source: &ProviderSource, version: &Version) -> Option<PathBuf> {
        Some(package_dir(self.resolver.config.plugin_cache_dir.as_ref()?, source, version))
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

/// Puts a link to `package` in the place of whatever is there.
fn link(package: &Path, place: &Path) -> io::Result<()> {
    // The mirror may be this very directory, which must then not be removed.
    if place.canonicalize().is_ok_and(|current| current == package) {
        return Ok(());
    }
    if place.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        fs::remove_dir_all(place)?;
    }
    let parent = place.parent().unwrap_or(place);
    fs::create_dir_all(parent)?;
    // In one step, since other processes link into the plugin cache too.
    let link = tempfile::Builder::new().make_in(parent, |path| symlink(package, path))?;
    Ok(link.persist(place)?)
}
