//! The files of a fetched package.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::address::inside;
use super::{Reach, Revision, local_fault};
use crate::FetchError;
use crate::archive::link_stays_inside;
use crate::cache::Entry;

/// It stays in the cache while this lives. One that came from another process does not: keep it
/// with [`Cache::hold`](crate::cache::Cache::hold).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// The top of the package. Others use it too, so nothing may be written there.
    pub root: PathBuf,
    /// Where in the package its registry said that the module is.
    subdir: String,
    #[serde(skip)]
    _entry: Option<Entry>,
}

impl Tree {
    pub(super) fn new(entry: Entry, revision: &Revision, reach: Reach) -> Result<Self, FetchError> {
        let mut root = entry.dir.clone();
        if !revision.top.is_empty() {
            root.push(find(&root, &revision.top)?);
            check_links(&root, reach)?;
        }
        Ok(Self { root, subdir: revision.subdir.clone(), _entry: Some(entry) })
    }

    /// The directory, counted from `root`, of the module that an address names after `//`, or a
    /// Stack in `path`. It is empty for the top.
    pub fn module_dir(&self, subdir: &str) -> Result<String, FetchError> {
        find(&self.root, &format!("{}/{}", self.subdir, inside(subdir)?))
    }

    /// Makes `dir` a copy that may be written to.
    pub fn copy_to(&self, dir: &Path) -> Result<(), FetchError> {
        copy(&self.root, dir).map_err(local_fault)
    }
}

/// A `*` in `pattern` must fit exactly one directory, as for the one at the top of an archive.
pub(super) fn find(root: &Path, pattern: &str) -> Result<String, FetchError> {
    let pattern = inside(pattern)?;
    let mut found = vec![PathBuf::new()];
    for step in pattern.split('/').filter(|step| !step.is_empty()) {
        let entries = found.iter().flat_map(|dir| {
            let names = root.join(dir).read_dir().into_iter().flatten().flatten();
            // Links could make a pattern fit without end.
            let names = names.filter(|it| !(step.contains('*') && it.path().is_symlink()));
            let names = names.map(|entry| entry.file_name());
            names.filter(|name| fits(step, &name.to_string_lossy())).map(|name| dir.join(name))
        });
        found = entries.filter(|path| root.join(path).is_dir()).collect();
    }
    let cause = match &found[..] {
        [only] => return Ok(only.to_string_lossy().into_owned()),
        [] => "has no directory",
        _ => "has several directories like",
    };
    let detail = format!("The package {cause} {pattern:?}. Check the path and the revision.");
    Err(FetchError::new("Module directory not found", detail))
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let skip = |rest, piece| str::split_once(rest, piece).map(|(_, rest)| rest);
    between.and_then(|rest| middle.split('*').try_fold(rest, skip)).is_some()
}

pub(super) fn check_links(root: &Path, reach: Reach) -> Result<(), FetchError> {
    if reach == Reach::ThisMachine {
        return Ok(());
    }
    let mut pending = vec![PathBuf::new()];
    while let Some(dir) = pending.pop() {
        for entry in root.join(&dir).read_dir().map_err(local_fault)? {
            let entry = entry.map_err(local_fault)?;
            let (path, kind) =
                (dir.join(entry.file_name()), entry.file_type().map_err(local_fault)?);
            if kind.is_dir() {
                pending.push(path);
            } else if kind.is_symlink()
                && !link_stays_inside(&path, &fs::read_link(entry.path()).map_err(local_fault)?)
            {
                let detail = format!("The link {path:?} leads out of the package. Remove it.");
                return Err(FetchError::new("Source is not allowed", detail));
            }
        }
    }
    Ok(())
}

/// Links are copied as links.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let (kind, place) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy(&entry.path(), &place)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, place)?;
        } else {
            fs::copy(entry.path(), place)?;
        }
    }
    Ok(())
}
