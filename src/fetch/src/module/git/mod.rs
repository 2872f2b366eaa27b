//! Git repositories, through the `git` program.

mod checkout;
mod failure;
mod program;
mod remote;

use std::collections::HashMap;

pub(super) use self::program::Git;
pub(super) use self::remote::Remote;
use super::invalid;
use crate::FetchError;

impl Git<'_> {
    /// The commit that a branch or tag names now, or by default the repository's `HEAD`. The id of
    /// a commit, whole or abbreviated, stands for itself.
    pub fn resolve(&self, remote: &Remote, reference: Option<&str>) -> Result<String, FetchError> {
        let reference = reference.unwrap_or("HEAD");
        check_reference(reference)?;
        if is_whole_id(reference) {
            return Ok(reference.to_ascii_lowercase());
        }
        let names = full_names(reference);
        let peeled: Vec<_> =
            names.iter().flat_map(|it| [format!("{it}^{{}}"), it.clone()]).collect();
        let url = remote.to_string();
        let mut arguments = vec!["ls-remote"];
        if reference != "HEAD" && !reference.starts_with("refs/") {
            // Spares the server from listing the refs of every pull request.
            arguments.extend(["--heads", "--tags"]);
        }
        arguments.extend(["--", &url]);
        arguments.extend(peeled.iter().map(String::as_str));
        let listing = self.run(remote, None, &arguments)?;
        let lines = listing.lines().filter_map(|line| line.split_once('\t'));
        let commits: HashMap<_, _> = lines.map(|(commit, name)| (name, commit)).collect();
        match peeled.iter().find_map(|name| commits.get(name.as_str())) {
            Some(commit) => Ok((*commit).into()),
            None if is_id(reference) => Ok(reference.to_ascii_lowercase()),
            None => Err(unknown_reference(remote, reference)),
        }
    }
}

/// In git's order, where a tag hides a branch of the same name.
fn full_names(reference: &str) -> Vec<String> {
    if reference == "HEAD" || reference.starts_with("refs/") {
        return vec![reference.into()];
    }
    let names = ["refs", "refs/tags", "refs/heads"].map(|space| format!("{space}/{reference}"));
    // OpenTofu looks in a clone, where a branch has this name too.
    let cloned = reference.strip_prefix("origin/").map(|branch| format!("refs/heads/{branch}"));
    names.into_iter().chain(cloned).collect()
}

fn check_reference(reference: &str) -> Result<(), FetchError> {
    let is_special = |it: char| it.is_control() || " ~^:?*[\\".contains(it);
    if reference.is_empty() || reference.starts_with('-') || reference.contains(is_special) {
        return Err(invalid(format!(
            "{reference:?} is not a valid Git ref. Name a branch, a tag or a commit."
        )));
    }
    Ok(())
}

fn is_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.chars().all(|it| it.is_ascii_hexdigit())
}

fn is_whole_id(text: &str) -> bool {
    is_id(text) && matches!(text.len(), 40 | 64)
}

fn unknown_reference(remote: &Remote, reference: &str) -> FetchError {
    let detail = format!(
        "{remote} has no branch, tag or commit {reference:?}. Check the ref, and that it has been \
         pushed."
    );
    FetchError::new("Unknown Git ref", detail)
}
