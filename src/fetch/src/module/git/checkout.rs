//! Writes the files of one commit and its submodules. No `.git` is among them.

use std::collections::HashMap;
use std::path::Path;

use super::program::Repository;
use super::{Git, Remote, failure, is_id, is_whole_id, unknown_reference};
use crate::FetchError;
use crate::archive::Limits;
use crate::cache::Staging;
use crate::module::{local_fault, too_large};

const MAX_SUBMODULE_DEPTH: usize = 8;

/// Where the repositories of one package are kept, and what they hold so far.
struct Package<'a> {
    scratch: &'a Path,
    bytes: u64,
    files: usize,
}

struct Submodule {
    path: String,
    commit: String,
}

impl Git<'_> {
    pub fn check_out(
        &self,
        remote: &Remote,
        commit: &str,
        staging: &Staging,
    ) -> Result<(), FetchError> {
        let dir = staging.tree.canonicalize().map_err(local_fault)?;
        let mut package = Package { scratch: &staging.scratch, bytes: 0, files: 0 };
        self.check_out_nested(remote, commit, &dir, 0, &mut package)
    }

    fn check_out_nested(
        &self,
        remote: &Remote,
        commit: &str,
        dir: &Path,
        depth: usize,
        package: &mut Package<'_>,
    ) -> Result<(), FetchError> {
        let repository = Repository::new(package.scratch, dir)?;
        let run = |arguments: &[&str]| self.run(remote, Some(&repository), arguments);
        let commit = self.download(remote, &repository, commit)?;
        let submodules = package.count(remote, &run(&["ls-tree", "-r", "-l", "-z", &commit])?)?;
        run(&["checkout", "--quiet", "--detach", &commit, "--"])?;
        if submodules.is_empty() {
            return Ok(());
        }
        let listing = run(&["config", "--list", "-z", "--blob", &format!("{commit}:.gitmodules")])?;
        let settings: HashMap<_, _> =
            listing.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let sections: HashMap<_, _> = settings
            .iter()
            .filter_map(|(key, path)| {
                Some((path.trim_end_matches('/'), key.strip_suffix(".path")?))
            })
            .collect();
        for Submodule { path, commit } in submodules {
            let setting = |name| settings.get(&*format!("{}.{name}", sections.get(&*path)?));
            let faulty = |cause: &str| {
                let detail = format!("The submodule {path:?} of {remote} {cause}.");
                FetchError::new("Invalid Git submodule", detail)
            };
            if setting("update") == Some(&"none") {
                continue;
            }
            let url = setting("url").ok_or_else(|| faulty("has no URL in .gitmodules"))?;
            let nested = remote.submodule(url).map_err(|error| {
                faulty(&format!("cannot be fetched. {}", error.detail.trim_end_matches('.')))
            })?;
            let place = dir.join(&path);
            if place.canonicalize().ok().as_ref() != Some(&place) {
                return Err(faulty("is behind a link"));
            }
            if depth == MAX_SUBMODULE_DEPTH {
                return Err(faulty(&format!("is nested more than {MAX_SUBMODULE_DEPTH} deep")));
            }
            self.check_out_nested(&nested, &commit, &place, depth + 1, package)?;
        }
        Ok(())
    }

    /// Gives the commit's whole id.
    fn download(
        &self,
        remote: &Remote,
        repository: &Repository,
        commit: &str,
    ) -> Result<String, FetchError> {
        if !is_id(commit) {
            return Err(unknown_reference(remote, commit));
        }
        let run = |arguments: &[&str]| self.run(remote, Some(repository), arguments);
        let format =
            if commit.len() > 40 { "--object-format=sha256" } else { "--object-format=sha1" };
        run(&["init", "--quiet", "--template=", format])?;
        run(&["remote", "add", "--", "origin", &remote.to_string()])?;
        let fetch = |what: &[&str]| {
            run(&[&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"], what].concat())
        };
        if is_whole_id(commit) {
            match fetch(&["--depth=1", "origin", commit]) {
                Ok(_) => return Ok(commit.into()),
                // Some servers give only what a ref names, and some only whole histories.
                Err(error) if error.summary == failure::OTHER => {}
                Err(error) => return Err(error),
            }
        }
        fetch(&["origin", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"])?;
        let objects = run(&["rev-parse", &format!("--disambiguate={commit}")])?;
        match objects.lines().collect::<Vec<_>>()[..] {
            [] => Err(unknown_reference(remote, commit)),
            [whole] => Ok(whole.into()),
            _ => {
                let detail =
                    format!("Several ids in {remote} start with {commit}. Write it whole.");
                Err(FetchError::new("Ambiguous Git ref", detail))
            }
        }
    }
}

impl Package<'_> {
    /// Adds a long listing of `ls-tree`, and gives the submodules in it.
    fn count(&mut self, remote: &Remote, listing: &str) -> Result<Vec<Submodule>, FetchError> {
        let mut submodules = Vec::new();
        for (facts, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            self.files += 1;
            match facts.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "commit", id, _] => {
                    submodules.push(Submodule { path: path.into(), commit: id.into() });
                }
                [.., bytes] => self.bytes = self.bytes.saturating_add(bytes.parse().unwrap_or(0)),
                [] => {}
            }
        }
        if self.bytes > Limits::MODULE.bytes || self.files > Limits::MODULE.entries {
            return Err(too_large(remote));
        }
        Ok(submodules)
    }
}
