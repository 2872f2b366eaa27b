//! The `source` of a module call, in OpenTofu's notation. No error quotes an address, since it may
//! hold a password.

use std::fmt;

use url::{Url, form_urlencoded};

use super::{RegistryModule, Source, invalid};
use crate::FetchError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    /// Starts with `./` or `../`, and stays in the caller's package.
    Local(String),
    Package(PackageAddress),
}

#[derive(Clone, PartialEq, Eq)]
pub struct PackageAddress {
    pub source: Source,
    /// What follows `//`; empty for the top of the package.
    pub subdir: String,
    /// The package with its shorthands spelled out.
    normal: String,
}

impl Address {
    /// `version` is the call's constraint, which only a registry address may have.
    pub fn parse(text: &str, version: Option<&str>) -> Result<Self, FetchError> {
        let slashed = text.replace('\\', "/");
        let address = if slashed.starts_with("./") || slashed.starts_with("../") {
            let path = clean(&slashed);
            Self::Local(if path.starts_with("../") { path } else { format!("./{path}") })
        } else if let Some(address) = PackageAddress::in_registry(text, version)? {
            return Ok(Self::Package(address));
        } else {
            Self::Package(PackageAddress::direct(text)?)
        };
        match version {
            Some(version) if !version.trim().is_empty() => Err(invalid(
                "Only a registry address can have a version. For Git, end the address with \
                 ?ref=TAG instead.",
            )),
            _ => Ok(address),
        }
    }

    /// The form in which OpenTofu records it, with any credentials that were written in it.
    pub(super) fn normal(&self) -> String {
        match self {
            Self::Local(path) => path.clone(),
            Self::Package(it) if it.subdir.is_empty() => it.normal.clone(),
            Self::Package(it) => {
                let (base, query) = split_query(&it.normal);
                format!("{base}//{}{query}", it.subdir)
            }
        }
    }
}

impl PackageAddress {
    fn in_registry(text: &str, version: Option<&str>) -> Result<Option<Self>, FetchError> {
        let (package, subdir) = split_subdir(text);
        let Some(module) = RegistryModule::parse(&package) else { return Ok(None) };
        let normal = module.to_string();
        let source = Source::Registry { module, constraints: version.unwrap_or("").into() };
        Ok(Some(Self { source, subdir: inside(subdir)?, normal }))
    }

    /// Any address that is neither a local path nor in a registry.
    pub(super) fn direct(text: &str) -> Result<Self, FetchError> {
        let (package, subdir) = split_subdir(text);
        let (forced, rest) = split_getter(&package);
        let Spelled { getter, url, dir } = spell_out(rest)?;
        let getter = forced.or(getter);
        let normal = getter.map_or(url.clone(), |getter| format!("{getter}::{url}"));
        let scheme = url.split(':').next().unwrap_or_default().to_ascii_lowercase();
        let source = match getter.unwrap_or(&scheme) {
            "git" => git(&url)?,
            "http" | "https" => Source::Http { url },
            "oci" => oci(&url)?,
            "file" => Source::File { url },
            "hg" => return Err(unsupported("Mercurial")),
            "s3" => return Err(unsupported("Amazon S3")),
            "gcs" => return Err(unsupported("Google Cloud Storage")),
            "ssh" => return Err(invalid("Put git:: before the ssh:// URL of a repository.")),
            other => return Err(unsupported(&format!("{other:?}"))),
        };
        Ok(Self { source, subdir: inside(&format!("{dir}/{subdir}"))?, normal })
    }
}

impl fmt::Debug for PackageAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}//{}", self.source, self.subdir)
    }
}

/// What a shorthand stands for.
struct Spelled {
    getter: Option<&'static str>,
    url: String,
    dir: String,
}

fn spell_out(text: &str) -> Result<Spelled, FetchError> {
    let (base, query) = split_query(text);
    let plain = |url| Ok(Spelled { getter: None, url, dir: String::new() });
    if base.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) {
        return plain(text.into());
    }
    if base.starts_with('/') {
        return plain(format!("file://{text}"));
    }
    if let Some((host, path)) = base.strip_prefix("git@").and_then(|rest| rest.split_once(':')) {
        let url = format!("ssh://git@{host}/{}{}", path.trim_start_matches('/'), sorted(query));
        return Ok(Spelled { getter: Some("git"), url, dir: String::new() });
    }
    match base.split('/').collect::<Vec<_>>()[..] {
        [host @ ("github.com" | "bitbucket.org"), owner, name, ref dir @ ..] => {
            let name = name.strip_suffix(".git").unwrap_or(name);
            let url = format!("https://{host}/{owner}/{name}.git{query}");
            Ok(Spelled { getter: Some("git"), url, dir: dir.join("/") })
        }
        [host @ ("github.com" | "bitbucket.org"), ..] => {
            Err(invalid(format!("Write a repository there as {host}/OWNER/NAME.")))
        }
        [host, ..] if host.ends_with(".amazonaws.com") => Err(unsupported("Amazon S3")),
        [host, ..] if host.ends_with(".googleapis.com") => Err(unsupported("Google Cloud Storage")),
        _ => Err(invalid(
            "The source is of no known kind. A local path starts with \"./\" or \"../\", a \
             registry address is [HOST/]NAMESPACE/NAME/SYSTEM, and a repository is git::URL.",
        )),
    }
}

fn git(url: &str) -> Result<Source, FetchError> {
    let (base, query) = split_query(url);
    let (mut reference, mut ssh_key) = (None, None);
    for (name, value) in pairs(query) {
        match &*name {
            "ref" => reference = Some(value.into_owned()).filter(|it| !it.is_empty()),
            // Base64 is often pasted with its plus signs unescaped.
            "sshkey" => ssh_key = Some(value.replace(' ', "+")),
            // No history is kept, at any depth.
            "depth" => {}
            _ => {
                return Err(invalid("A Git address takes only ref, depth and sshkey after \"?\"."));
            }
        }
    }
    Ok(Source::Git { url: base.into(), reference, ssh_key })
}

fn oci(url: &str) -> Result<Source, FetchError> {
    let (base, query) = split_query(url);
    let reference = match &pairs(query).collect::<Vec<_>>()[..] {
        [] => None,
        [(name, tag)] if name == "tag" && !tag.contains(':') => Some(tag.to_string()),
        [(name, digest)] if name == "digest" && digest.contains(':') => Some(digest.to_string()),
        _ => {
            return Err(invalid(
                "An OCI address ends with either ?tag=TAG or ?digest=sha256:HEX, or with neither.",
            ));
        }
    };
    Ok(Source::Oci { url: base.into(), reference })
}

fn unsupported(kind: &str) -> FetchError {
    let detail = format!(
        "Loam does not fetch modules from {kind} sources. Use Git, an HTTP archive, an OCI \
         artifact or a module registry."
    );
    FetchError::new("Unsupported module source", detail)
}

/// A location that a server gave, which may be relative to the URL that was asked.
pub(super) fn follow(asked: &Url, location: &str) -> Result<PackageAddress, FetchError> {
    if !["/", "./", "../"].iter().any(|start| location.starts_with(start)) {
        return PackageAddress::direct(location);
    }
    let url = asked.join(location).map_err(|error| invalid(format!("Bad location: {error}.")))?;
    PackageAddress::direct(url.as_str())
}

/// `PACKAGE//SUBDIR?QUERY` gives `PACKAGE?QUERY` and `SUBDIR`.
fn split_subdir(text: &str) -> (String, &str) {
    let (base, query) = split_query(text);
    let start = base.find("://").map_or(0, |at| at + "://".len());
    match base[start..].split_once("//") {
        Some((package, subdir)) => (format!("{}{package}{query}", &base[..start]), subdir),
        None => (text.into(), ""),
    }
}

/// The query keeps its question mark.
fn split_query(text: &str) -> (&str, &str) {
    text.split_at(text.find('?').unwrap_or(text.len()))
}

fn split_getter(text: &str) -> (Option<&str>, &str) {
    match text.split_once("::") {
        Some((getter, rest)) if is_scheme(getter) => (Some(getter), rest),
        _ => (None, text),
    }
}

fn is_scheme(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '+')
}

fn pairs(query: &str) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(query.trim_start_matches('?').as_bytes())
}

fn sorted(query: &str) -> String {
    let mut pairs: Vec<_> = pairs(query).collect();
    pairs.sort();
    let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if text.is_empty() { text } else { format!("?{text}") }
}

/// A directory of a package in its shortest form, which is empty for the top.
pub(super) fn inside(subdir: &str) -> Result<String, FetchError> {
    match clean(subdir.trim_start_matches('/')) {
        path if path == "." => Ok(String::new()),
        path if path == ".." || path.starts_with("../") => {
            Err(invalid(format!("The directory {subdir:?} is outside the package.")))
        }
        path => Ok(path),
    }
}

/// Resolves `.` and `..` in the text alone.
pub(super) fn clean(path: &str) -> String {
    let mut parts = vec![];
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        rest if path.starts_with('/') => format!("/{rest}"),
        rest if rest.is_empty() => ".".into(),
        rest => rest,
    }
}
