//! What `spec.source` asks to be fetched.

use std::time::Duration;

use loam_api::{FluxSource, NameRef};
use loam_fetch::module::{Address, PackageAddress, Source};

use crate::fault::{Fault, Reason};

#[derive(Clone)]
pub enum Wanted {
    Polled { source: Source, subdir: String, interval: Duration },
    Flux(FluxSource),
}

impl Wanted {
    /// `None` where the files are in the cluster.
    pub fn of(spec: &loam_api::Source) -> Result<Option<Self>, Fault> {
        let (source, subdir, interval) = if let Some(git) = &spec.git {
            let (url, reference) = (git.url.trim().into(), trimmed(&git.reference));
            (Source::Git { url, reference, ssh_key: None }, String::new(), &git.interval)
        } else if let Some(oci) = &spec.oci {
            let (url, reference) = (oci.url.trim().into(), trimmed(&oci.reference));
            (Source::Oci { url, reference }, String::new(), &oci.interval)
        } else if let Some(registry) = &spec.registry {
            let package = in_registry(registry)?;
            (package.source, package.subdir, &registry.interval)
        } else {
            return Ok(spec.flux.clone().map(Self::Flux));
        };
        Ok(Some(Self::Polled { source, subdir, interval: interval.get() }))
    }

    /// Names the place without credentials, ref or version.
    pub fn place(&self) -> String {
        match self {
            Self::Polled { source, .. } => source.to_string(),
            Self::Flux(flux) => format!("{}/{}", flux.kind.name(), flux.name),
        }
    }

    /// Differs between any two sources or refs.
    pub fn digest(&self) -> String {
        crate::text::digest(match self {
            Self::Polled { source, subdir, .. } => serde_json::json!([source, subdir]).to_string(),
            Self::Flux(_) => self.place(),
        })
    }
}

pub fn secret(spec: &loam_api::Source) -> &Option<NameRef> {
    let git = spec.git.as_ref().map(|git| &git.secret_ref);
    let oci = spec.oci.as_ref().map(|oci| &oci.secret_ref);
    let registry = spec.registry.as_ref().map(|registry| &registry.secret_ref);
    git.or(oci).or(registry).unwrap_or(&None)
}

fn in_registry(spec: &loam_api::RegistrySource) -> Result<PackageAddress, Fault> {
    match Address::parse(spec.address.trim(), spec.version.as_deref()) {
        Ok(Address::Package(it)) if matches!(it.source, Source::Registry { .. }) => Ok(it),
        _ => Err(Fault::new(
            Reason::InputInvalid,
            "spec.source.registry.address is not in a registry. Write \
             [HOST/]NAMESPACE/NAME/SYSTEM, and perhaps //DIRECTORY after it.",
        )),
    }
}

fn trimmed(text: &Option<String>) -> Option<String> {
    text.as_ref().map(|text| text.trim().into())
}
