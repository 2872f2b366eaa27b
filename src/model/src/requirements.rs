//! Which providers a configuration needs, and which were chosen.

use std::collections::BTreeMap;

pub use semver::Version;
use serde::{Deserialize, Serialize};

use crate::address::ProviderSource;

pub type Requirements = BTreeMap<ProviderSource, VersionConstraints>;

/// Constraints in OpenTofu's notation, such as `>= 1.2, != 1.4.0, ~> 1.3`. Empty allows any release.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VersionConstraints(Vec<()>);

impl VersionConstraints {
    pub fn parse(_text: &str) -> Result<Self, String> {
        todo!()
    }
    pub fn allows(&self, _version: &Version) -> bool {
        todo!()
    }
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
    /// Requires what `other` requires as well.
    pub fn merge(&mut self, _other: &Self) {
        todo!()
    }
}

/// The normal form that a lock file holds.
impl std::fmt::Display for VersionConstraints {
    fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

/// The package that a plan was made with, and so must be applied with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedProvider {
    pub version: Version,
    /// `h1:…`
    pub hash: String,
}
