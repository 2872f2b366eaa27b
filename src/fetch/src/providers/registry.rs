//! The provider registry protocol, which the `direct` method speaks.

use std::collections::BTreeSet;

use loam_model::address::ProviderSource;
use loam_model::requirements::Version;
use serde::Deserialize;

use super::signature::{self, SignaturePolicy, Standing};
use super::{Listing, Offer, target};
use crate::http::{Reply, Request};
use crate::{FetchError, Registries};

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Listed>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Deserialize)]
struct Release {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    #[serde(default)]
    shasums_signature_url: String,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

pub fn list(registries: &Registries, source: &ProviderSource) -> Result<Listing, FetchError> {
    let Some(reply) = ask(registries, source, "versions")? else { return Ok(Listing::default()) };
    let Versions { versions, warnings } = reply.json()?;
    let quote = |warning| format!("The registry says of {source}: {warning}");
    Ok(Listing {
        versions: versions.iter().flatten().filter_map(|it| it.version.parse().ok()).collect(),
        warnings: warnings.iter().flatten().map(quote).collect(),
    })
}

/// Checks the chain from the signature to the archive's checksum, before any archive is fetched.
pub fn offer(
    registries: &Registries,
    source: &ProviderSource,
    version: &Version,
    policy: SignaturePolicy,
) -> Result<Option<Offer>, FetchError> {
    let (os, arch) = target();
    let path = format!("{version}/download/{os}/{arch}");
    let Some(reply) = ask(registries, source, &path)? else { return Ok(None) };
    let release: Release = reply.json()?;
    if (&*release.os, &*release.arch) != (os, arch) {
        return Err(reply.invalid("it describes a package for another platform"));
    }
    check_protocols(release.protocols.as_deref().unwrap_or_default())?;
    // These are often kept on another host, so they are asked for without the token.
    let file = |address: &str| {
        let request = Request::get(reply.resolve(address)?);
        Ok(registries.http.send(&request)?.success()?.body)
    };
    let sums = file(&release.shasums_url)?;
    let keys = release.signing_keys.and_then(|it| it.gpg_public_keys).unwrap_or_default();
    let may_be_unsigned = *source.host == *ProviderSource::DEFAULT_HOST && !policy.refuse_unsigned;
    let warning = match &keys[..] {
        [] if may_be_unsigned => Some("is not signed: the registry lists no key for it".into()),
        [] => return Err(untrusted("the registry lists no key for it")),
        _ => check_signature(&sums, &file(&release.shasums_signature_url)?, &keys, policy)?,
    };
    Ok(Some(Offer {
        url: reply.resolve(&release.download_url)?,
        expected: [zip_hash(&release.shasum)].into(),
        signed: hashes_in(&sums, &release.filename, &release.shasum)?,
        warnings: warning.iter().map(|clause| format!("{source} {version} {clause}.")).collect(),
    }))
}

/// `None` where the registry has no such thing.
fn ask(
    registries: &Registries,
    source: &ProviderSource,
    path: &str,
) -> Result<Option<Reply>, FetchError> {
    let mut url = registries.service(&source.host, "providers.v1")?;
    url.set_path(&format!("{}{}/{}/{path}", url.path(), source.namespace, source.name));
    registries.get(&source.host, url)?.found()
}

fn check_protocols(protocols: &[String]) -> Result<(), FetchError> {
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    if protocols.is_empty() || protocols.iter().any(is_spoken) {
        return Ok(());
    }
    let detail = format!(
        "It speaks plugin protocol {}, and Loam speaks 5 and 6. Require another version.",
        protocols.join(" or ")
    );
    Err(FetchError::new("Provider is not compatible", detail))
}

/// Returns a warning, if one is due.
fn check_signature(
    sums: &[u8],
    signature: &[u8],
    keys: &[Key],
    policy: SignaturePolicy,
) -> Result<Option<String>, FetchError> {
    let keys = keys.iter().map(|key| key.ascii_armor.as_str());
    let (standing, key) = signature::verify(sums, signature, keys).map_err(untrusted)?;
    let expired = format!("its key {key} or its signature has expired");
    match standing {
        Standing::Valid => Ok(None),
        Standing::Expired if policy.refuse_expired => Err(untrusted(&expired)),
        Standing::Expired => Ok(Some(format!("is signed, but {expired}"))),
        Standing::Revoked => Err(untrusted(&format!("its key {key} has been revoked"))),
    }
}

fn untrusted(cause: &str) -> FetchError {
    let detail = format!("It is refused because {cause}. Tell the provider's publisher.");
    FetchError::new("Provider's signature is not valid", detail)
}

/// Every hash in the list, which must give `shasum` for `filename`.
fn hashes_in(sums: &[u8], filename: &str, shasum: &str) -> Result<BTreeSet<String>, FetchError> {
    let sums = String::from_utf8_lossy(sums);
    let lines = || {
        let pairs = sums.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
        pairs.filter(|(sum, _)| sum.len() == 64 && sum.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    if !lines().any(|(sum, name)| name.trim() == filename && sum.eq_ignore_ascii_case(shasum)) {
        let detail = format!(
            "The registry's checksum for {filename:?} is not the one in the release's own list. \
             Tell the registry's operator."
        );
        return Err(FetchError::new("Provider's checksum is wrong", detail));
    }
    Ok(lines().map(|(sum, _)| zip_hash(sum)).collect())
}

fn zip_hash(sha256: &str) -> String {
    format!("zh:{}", sha256.to_lowercase())
}
