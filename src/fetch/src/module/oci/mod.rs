//! Modules as OCI artifacts, in OpenTofu's layout or Flux's.

mod docker_config;
mod session;

use std::fmt;

use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

pub(super) use self::session::Client;
use super::checksum::Checksum;
use super::{invalid, too_large, web};
use crate::archive::{Format, Limits};
use crate::cache::Staging;
use crate::http::{Reply, Request};
use crate::{FetchError, host_of};

/// An index is asked for too, so that it can be refused by name.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.index.v1+json";

/// In order of preference. The last two are what older Flux and general tools push.
const LAYER_TYPES: [(&str, Format); 4] = [
    ("archive/zip", Format::Zip),
    ("application/vnd.cncf.flux.content.v1.tar+gzip", Format::TarGz),
    ("application/vnd.oci.image.layer.v1.tar+gzip", Format::TarGz),
    ("application/vnd.docker.image.rootfs.diff.tar.gzip", Format::TarGz),
];

pub(super) struct Repository {
    host: String,
    name: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

impl Repository {
    pub fn at(url: &Url) -> Result<Self, FetchError> {
        let name = url.path().trim_matches('/');
        let allowed =
            |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "._-/".contains(it);
        let is_bare =
            url.username().is_empty() && url.password().is_none() && url.query().is_none();
        if !(is_bare && url.has_host() && !name.is_empty() && name.chars().all(allowed)) {
            return Err(invalid(
                "An OCI repository is oci://HOST/NAME, in lower case. Its tag or digest and its \
                 credentials are given apart from that.",
            ));
        }
        Ok(Self { host: host_of(url).to_ascii_lowercase(), name: name.into() })
    }

    fn url(&self, kind: &str, reference: &str) -> Result<Url, FetchError> {
        let host = if self.host == "docker.io" { "registry-1.docker.io" } else { &self.host };
        Url::parse(&format!("https://{host}/v2/{}/{kind}/{reference}", self.name))
            .map_err(|error| invalid(format!("{self} is not a valid address: {error}.")))
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}/{}", self.host, self.name)
    }
}

impl Client<'_> {
    /// The digest of the manifest that a tag names now. A digest stands for itself.
    pub fn resolve(&mut self, reference: Option<&str>) -> Result<String, FetchError> {
        let tag = reference.unwrap_or("latest");
        if tag.contains(':') {
            return parse_digest(tag).map(|_| tag.into());
        }
        let is_plain = tag.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
        if !is_plain || !(1..=128).contains(&tag.len()) || tag.starts_with(['.', '-']) {
            return Err(invalid(format!("{tag:?} is neither an OCI tag nor a digest.")));
        }
        if let Some(digest) = self.manifest(tag, Request::head)?.header("Docker-Content-Digest") {
            return parse_digest(digest).map(|_| digest.into());
        }
        Ok(format!("sha256:{:x}", Sha256::digest(self.manifest(tag, Request::get)?.body)))
    }

    pub fn pull(&mut self, digest: &str, staging: &Staging) -> Result<(), FetchError> {
        let artifact = format!("{}@{digest}", self.repository);
        let checksum = parse_digest(digest)?;
        let reply = self.manifest(digest, Request::get)?;
        checksum.check(&*reply.body, &format!("The manifest in {}", self.repository))?;
        let manifest: Manifest = reply.json()?;
        let (layer, format) = manifest.module_layer().ok_or_else(|| {
            let detail = format!(
                "{artifact} must be an image manifest with one layer of type {} or {}.",
                LAYER_TYPES[0].0, LAYER_TYPES[1].0
            );
            FetchError::new("Artifact is not a module", detail)
        })?;
        if layer.size > Limits::MODULE.bytes {
            return Err(too_large(artifact));
        }
        let checksum = parse_digest(&layer.digest)?;
        let file = staging.scratch.join("layer");
        let request = Request::get(self.repository.url("blobs", &layer.digest)?);
        self.send(request, |http, it| http.download(it, &file, Limits::MODULE.bytes))?.success()?;
        checksum.check_file(&file, &format!("The layer in {}", self.repository))?;
        web::unpack(&file, format, &artifact, &staging.tree)
    }

    fn manifest(
        &mut self,
        reference: &str,
        method: fn(Url) -> Request,
    ) -> Result<Reply, FetchError> {
        let request = method(self.repository.url("manifests", reference)?).accept(MANIFEST_TYPES);
        let reply = self.send(request, |http, request| http.send(request))?;
        if reply.is_not_found() {
            let detail = format!(
                "{} has no tag or digest {reference:?}. Check it, and that it has been pushed.",
                self.repository
            );
            return Err(FetchError::new("Unknown OCI reference", detail));
        }
        reply.success()
    }
}

impl Manifest {
    fn module_layer(&self) -> Option<(&Layer, Format)> {
        let layers_of = |wanted| self.layers.iter().filter(move |layer| layer.media_type == wanted);
        let (kind, format) =
            LAYER_TYPES.into_iter().find(|(kind, _)| layers_of(*kind).count() > 0)?;
        match layers_of(kind).collect::<Vec<_>>()[..] {
            [only] => Some((only, format)),
            _ => None,
        }
    }
}

fn parse_digest(digest: &str) -> Result<Checksum, FetchError> {
    let is_strong = digest.starts_with("sha256:") || digest.starts_with("sha512:");
    Checksum::parse(digest).ok().filter(|_| is_strong).ok_or_else(|| {
        invalid(format!("{digest:?} is not a digest. Write sha256: and 64 hexadecimal digits."))
    })
}
