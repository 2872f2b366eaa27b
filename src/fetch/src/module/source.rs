//! Where a package of modules is, and which of its states is meant.

use std::fmt;

use loam_model::requirements::Version;
use serde::{Deserialize, Serialize};
use url::Url;

use super::RegistryModule;
use super::git::Remote;
use crate::http::shown;

/// A URL here may hold credentials. They are serialised, but never printed.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Git {
        /// `https://…`, `ssh://…` or `USER@HOST:PATH`, with no query.
        url: String,
        /// A branch, tag or commit; by default, the repository's `HEAD`.
        reference: Option<String>,
        /// In base64, as in an address.
        ssh_key: Option<String>,
    },
    Oci {
        /// `oci://HOST/REPOSITORY`
        url: String,
        /// A tag, or `sha256:HEX`; by default, `latest`.
        reference: Option<String>,
    },
    Registry {
        module: RegistryModule,
        /// Empty allows any release.
        constraints: String,
    },
    /// An archive, or a page that names another source.
    Http { url: String },
    /// A gzipped tar file with a known digest, such as Flux serves.
    Artifact { url: String, digest: String },
    /// A directory or an archive on this machine.
    File { url: String },
}

/// One state of a source. It holds no credentials.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Revision {
    /// For a module in a registry.
    pub version: Option<Version>,
    /// A commit, or the digest of a manifest or an archive.
    pub id: String,
    /// The directory that a page named, which is all that there is of the package.
    pub(super) top: String,
    /// Where in the package a registry said that the module is.
    pub(super) subdir: String,
}

impl Source {
    /// Names a revision's files in the cache, whichever ref or constraint led to them.
    pub(super) fn key(&self, revision: &Revision) -> String {
        let place = match self {
            Self::Git { url, ssh_key, .. } => format!("git {url:?} {ssh_key:?}"),
            Self::Oci { url, .. } => format!("oci {url:?}"),
            Self::Registry { module, .. } => format!("registry {module}"),
            Self::Http { url } | Self::File { url } => format!("archive {url:?}"),
            Self::Artifact { url, .. } => format!("artifact {url:?}"),
        };
        format!("module {place} {revision}")
    }

    pub(super) fn states_checksum(&self) -> bool {
        let Self::Http { url } = self else { return false };
        let states = |url: Url| {
            url.query_pairs().any(|(name, value)| name == "checksum" && !value.starts_with("file:"))
        };
        Url::parse(url).is_ok_and(states)
    }
}

/// The place alone, without credentials, ref or version.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self {
            Self::Git { url, .. } => Remote::parse(url).ok().map(|remote| remote.to_string()),
            Self::Registry { module, .. } => Some(module.to_string()),
            Self::Oci { url, .. }
            | Self::Http { url }
            | Self::Artifact { url, .. }
            | Self::File { url } => Url::parse(url).ok().as_ref().map(shown),
        };
        f.write_str(place.as_deref().unwrap_or("an invalid URL"))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({self})")
    }
}

impl Revision {
    pub(super) fn of(id: String) -> Self {
        Self { id, ..Self::default() }
    }
}

/// `ID`, or `VERSION@ID`.
impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(f, "{version}@{}", self.id),
            None => f.write_str(&self.id),
        }
    }
}
