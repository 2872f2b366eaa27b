//! The network mirror protocol. A mirror signs nothing, so only a lock file can catch it lying.

use std::collections::{BTreeMap, BTreeSet};

use loam_model::address::ProviderSource;
use loam_model::requirements::Version;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Listing, Offer, platform};
use crate::http::{Reply, Url};
use crate::{FetchError, Registries, host_of};

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Release {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<BTreeSet<String>>,
}

pub fn list(
    registries: &Registries,
    mirror: &Url,
    source: &ProviderSource,
) -> Result<Listing, FetchError> {
    let Some(reply) = ask(registries, mirror, source, "index")? else {
        return Ok(Listing::default());
    };
    let versions = reply.json::<Index>()?.versions.keys().flat_map(|it| it.parse()).collect();
    Ok(Listing { versions, warnings: Vec::new() })
}

pub fn offer(
    registries: &Registries,
    mirror: &Url,
    source: &ProviderSource,
    version: &Version,
) -> Result<Option<Offer>, FetchError> {
    let Some(reply) = ask(registries, mirror, source, &version.to_string())? else {
        return Ok(None);
    };
    let Some(archive) = reply.json::<Release>()?.archives.remove(&platform()) else {
        return Ok(None);
    };
    Ok(Some(Offer {
        url: reply.resolve(&archive.url)?,
        expected: archive.hashes.unwrap_or_default(),
        signed: BTreeSet::new(),
        warnings: Vec::new(),
    }))
}

/// `None` where the mirror has no such document.
fn ask(
    registries: &Registries,
    mirror: &Url,
    source: &ProviderSource,
    document: &str,
) -> Result<Option<Reply>, FetchError> {
    let mut url = mirror.clone();
    url.set_path(&format!("{}/{source}/{document}.json", mirror.path().trim_end_matches('/')));
    registries.get(host_of(mirror), url)?.found()
}
