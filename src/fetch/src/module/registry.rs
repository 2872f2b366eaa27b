//! The module registry protocol.

use std::fmt;

use loam_model::address::ProviderSource;
use loam_model::requirements::{Version, VersionConstraints};
use serde::{Deserialize, Serialize};
use url::Url;

use super::address::follow;
use super::web::LOCATION_HEADER;
use super::{PackageAddress, invalid};
use crate::http::Reply;
use crate::{FetchError, Registries, host_of};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RegistryModule {
    host: String,
    /// `NAMESPACE/NAME/SYSTEM`
    path: String,
}

#[derive(Deserialize)]
struct Listing {
    modules: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    versions: Vec<Release>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Location {
    location: Option<String>,
}

impl RegistryModule {
    /// `[HOST/]NAMESPACE/NAME/SYSTEM`
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.split('/').collect();
        let (host, [namespace, name, system]) = match parts[..] {
            [namespace, name, system] => (ProviderSource::DEFAULT_HOST, [namespace, name, system]),
            [host, namespace, name, system] => (host, [namespace, name, system]),
            _ => return None,
        };
        let is_name = |name: &str| {
            name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
                && name.trim_matches(['-', '_']) == name
                && (1..=64).contains(&name.len())
        };
        let is_system = system.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
        let is_host = host.contains('.')
            && !host.contains(['@', '?', '#', '\\'])
            && !matches!(host, "github.com" | "bitbucket.org");
        let url = Url::parse(&format!("https://{host}")).ok()?;
        (is_host && is_system && [namespace, name, system].into_iter().all(is_name)).then(|| Self {
            host: host_of(&url).into(),
            path: format!("{namespace}/{name}/{system}"),
        })
    }

    /// With its port, as tokens are keyed.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub(super) fn newest(
        &self,
        registries: &Registries,
        wanted: &str,
    ) -> Result<Version, FetchError> {
        let constraints = constraints(wanted)?;
        let reply = self.ask(registries, "versions")?;
        if reply.is_not_found() {
            let detail = format!(
                "The registry has no module {self}. Check the address; a private module may look \
                 like this without a token."
            );
            return Err(FetchError::new("Module not found", detail));
        }
        let listing: Listing = reply.success()?.json()?;
        let releases = listing.modules.iter().take(1).flat_map(|module| &module.versions);
        let versions: Vec<_> = releases.filter_map(|it| parse_version(&it.version)).collect();
        if let Some(version) = versions.iter().filter(|it| constraints.allows(it)).max() {
            return Ok(version.clone());
        }
        let detail = match versions.iter().max() {
            None => format!("{self} has no versions. Publish one."),
            Some(newest) => format!(
                "No release of {self} matches {wanted:?}; the newest version is {newest}. Change \
                 the constraint. A pre-release must be named exactly."
            ),
        };
        Err(FetchError::new("No such module version", detail))
    }

    pub(super) fn location(
        &self,
        registries: &Registries,
        version: &Version,
    ) -> Result<PackageAddress, FetchError> {
        let reply = self.ask(registries, &format!("{version}/download"))?.success()?;
        let header = reply.header(LOCATION_HEADER).map(String::from);
        let location = match reply.json::<Location>() {
            Ok(body) => body.location.filter(|it| !it.is_empty()).or(header),
            Err(error) => Some(header.ok_or(error)?),
        };
        let location = location.ok_or_else(|| reply.invalid("it gives no location"))?;
        follow(&reply.url, &location).map_err(|error| {
            error.context(&format!("The location of {self} {version} is unusable."))
        })
    }

    fn ask(&self, registries: &Registries, what: &str) -> Result<Reply, FetchError> {
        let service = registries.service(&self.host, "modules.v1")?;
        let url = service.join(&format!("{}/{what}", self.path));
        registries.get(&self.host, url.map_err(|error| invalid(format!("{self}: {error}.")))?)
    }
}

impl fmt::Display for RegistryModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

pub(super) fn constraints(text: &str) -> Result<VersionConstraints, FetchError> {
    VersionConstraints::parse_lenient(text)
        .map_err(|cause| FetchError::new("Invalid version constraint", format!("{cause}.")))
}

/// Takes a leading `v`, and zeros for the numbers that are left out.
pub(super) fn parse_version(text: &str) -> Option<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let zeros = ".0".repeat(3_usize.saturating_sub(numbers.split('.').count()));
    format!("{numbers}{zeros}{suffix}").parse().ok()
}
