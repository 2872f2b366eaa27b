//! Follows registries and pages to the place that holds the files.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::Url;

use super::address::inside;
use super::git::Remote;
use super::oci::Repository;
use super::web::Archive;
use super::{Revision, Source, Sources, invalid};
use crate::FetchError;

const MAX_HOPS: usize = 10;

pub(super) enum Place {
    Git { remote: Remote, reference: Option<String>, ssh_key: Option<String> },
    Oci { repository: Repository, reference: Option<String> },
    Archive(Archive),
    Directory(PathBuf),
}

impl Sources {
    /// Notes in `revision` the directories that are named on the way.
    pub(super) fn locate(
        &self,
        source: &Source,
        mut revision: Revision,
    ) -> Result<(Place, Revision), FetchError> {
        let mut current = source.clone();
        for _ in 0..=MAX_HOPS {
            let place = match current {
                Source::Registry { module, .. } => {
                    let version = revision.version.as_ref();
                    let version = version.ok_or_else(|| invalid("The revision has no version."))?;
                    let next = module.location(&self.registries, version)?;
                    (current, revision.subdir) = (next.source, next.subdir);
                    continue;
                }
                Source::Http { url } => {
                    let url = parse(&url, &["https", "http"])?;
                    let Some(archive) = Archive::at(&url)? else {
                        let next = self.ask_page(url)?;
                        revision.top = inside(&format!("{}/{}", next.subdir, revision.top))?;
                        current = next.source;
                        continue;
                    };
                    Place::Archive(archive)
                }
                Source::Artifact { url, digest } => {
                    Place::Archive(Archive::artifact(parse(&url, &["https", "http"])?, digest))
                }
                Source::Git { url, reference, ssh_key } => {
                    let remote = Remote::parse(&url)?;
                    remote.check_reach(self.access.reach)?;
                    Place::Git { remote, reference, ssh_key: ssh_key.map(decode_key).transpose()? }
                }
                Source::Oci { url, reference } => {
                    Place::Oci { repository: Repository::at(&parse(&url, &["oci"])?)?, reference }
                }
                Source::File { url } => {
                    self.access.reach.allow_path()?;
                    on_this_machine(&url)?
                }
            };
            return Ok((place, revision));
        }
        Err(invalid(format!("{source} leads through over {MAX_HOPS} pages. Is there a loop?")))
    }
}

pub(super) fn on_this_machine(url: &str) -> Result<Place, FetchError> {
    let url = parse(url, &["file"])?;
    if let Some(archive) = Archive::at(&url)? {
        return Ok(Place::Archive(archive));
    }
    let dir = url.to_file_path().ok().filter(|path| path.is_dir());
    dir.map(Place::Directory).ok_or_else(|| invalid(format!("{} is not a directory.", url.path())))
}

pub(super) fn parse(url: &str, schemes: &[&str]) -> Result<Url, FetchError> {
    let url =
        Url::parse(url).map_err(|error| invalid(format!("The URL is not valid: {error}.")))?;
    if !schemes.contains(&url.scheme()) {
        return Err(invalid(format!("The URL must start with {}://.", schemes[0])));
    }
    Ok(url)
}

fn decode_key(key: String) -> Result<String, FetchError> {
    let text = BASE64_STANDARD.decode(key).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.ok_or_else(|| invalid("The sshkey must be a private key in base64."))
}
