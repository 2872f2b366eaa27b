//! A registry of modules and providers that is a network mirror too. OpenTofu can install from it.

mod authority;
mod proxy;
mod server;
mod signer;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

pub use self::authority::Authority;
pub use self::proxy::Proxy;
pub(crate) use self::server::Listener;
pub use self::server::{Fault, Request, Response, Server};
pub use self::signer::Signer;
use crate::testbed;

/// Documents are under `/v1/` and `/mirror/`, and archives, checksums and signatures in `/files/`.
pub struct Registry {
    server: Server,
    content: Arc<Mutex<Content>>,
}

#[derive(Default)]
struct Content {
    files: BTreeMap<String, Vec<u8>>,
    tokens: Vec<String>,
}

/// Where the parts of a provider's release are served.
pub struct Release {
    pub document: String,
    pub archive: String,
    pub sums: String,
    pub signature: String,
}

impl Registry {
    pub fn start() -> Self {
        Self::with_tls(Authority::shared().server_config.clone())
    }

    /// One whose certificate is its own authority, and that certificate in PEM.
    pub fn self_signed(name: &str) -> (Self, String) {
        let mut params = rcgen::CertificateParams::new([name.into()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        (Self::with_tls(authority::server_config(&certificate, &key)), certificate.pem())
    }

    fn with_tls(tls: Arc<rustls::ServerConfig>) -> Self {
        let content = Arc::new(Mutex::new(Content::default()));
        let shared = content.clone();
        let server = Server::with_tls(tls, move |request| shared.lock().unwrap().answer(request));
        let registry = Self { server, content };
        registry.edit("/.well-known/terraform.json", |it| {
            *it = json!({"modules.v1": "/v1/modules/", "providers.v1": "/v1/providers/"});
        });
        registry
    }

    /// From now on, documents need this token or another that was allowed.
    pub fn allow_token(&self, token: &str) {
        self.content.lock().unwrap().tokens.push(format!("Bearer {token}"));
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.content.lock().unwrap().files.insert(path.into(), content.into());
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.content.lock().unwrap().files.get(path).cloned()
    }

    /// Changes a JSON document, which is null at first.
    pub fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let known = self.file(path).map(|bytes| serde_json::from_slice(&bytes).unwrap());
        let mut document = known.unwrap_or_default();
        change(&mut document);
        self.put(path, document.to_string());
    }

    /// `address` is `NAMESPACE/NAME/SYSTEM`.
    pub fn publish_module(&self, address: &str, version: &str, files: &[(&str, &str)]) {
        let archive = format!("/files/{address}/{version}.zip");
        self.put(&archive, zip(files));
        self.publish_module_at(address, version, &self.url(&archive));
    }

    /// A version that is kept elsewhere, such as at `git::https://…`.
    pub fn publish_module_at(&self, address: &str, version: &str, location: &str) {
        self.edit(&format!("/v1/modules/{address}/{version}/download"), |it| {
            it["location"] = location.into();
        });
        self.edit(&format!("/v1/modules/{address}/versions"), |it| {
            it["modules"] = it["modules"].as_array().map_or(json!([{}]), |all| json!(all));
            push(&mut it["modules"][0]["versions"], json!({"version": version}));
        });
    }

    /// `address` is `NAMESPACE/TYPE`. The shared key signs the release.
    pub fn publish_provider(&self, address: &str, version: &str, archive: Vec<u8>) -> Release {
        let (os, arch) = platform();
        let stem = format!("terraform-provider-{}_{version}", address.rsplit('/').next().unwrap());
        let filename = format!("{stem}_{os}_{arch}.zip");
        let release = Release {
            document: format!("/v1/providers/{address}/{version}/download/{os}/{arch}"),
            archive: format!("/files/{address}/{filename}"),
            sums: format!("/files/{address}/{stem}_SHA256SUMS"),
            signature: format!("/files/{address}/{stem}_SHA256SUMS.sig"),
        };
        let (shasum, other) = (sha256(&archive), sha256(stem.as_bytes()));
        self.put(&release.sums, format!("{shasum}  {filename}\n{other}  {stem}_plan9_386.zip\n"));
        self.put(&release.archive, archive);
        self.edit(&release.document, |it| {
            *it = json!({
                "protocols": ["5.0"], "os": os, "arch": arch, "filename": filename,
                "download_url": release.archive, "shasum": shasum,
                "shasums_url": release.sums, "shasums_signature_url": release.signature,
            });
        });
        self.sign(&release, Signer::shared());
        self.edit(&format!("/v1/providers/{address}/versions"), |it| {
            let platforms = [json!({"os": os, "arch": arch})];
            push(&mut it["versions"], json!({"version": version, "platforms": platforms}));
        });
        release
    }

    /// Signs the release's checksums afresh, and lists that key alone.
    pub fn sign(&self, release: &Release, signer: &Signer) {
        let sums = String::from_utf8(self.file(&release.sums).unwrap()).unwrap();
        self.put(&release.signature, signer.sign(&sums));
        self.list_keys(release, &[signer]);
    }

    pub fn list_keys(&self, release: &Release, signers: &[&Signer]) {
        let keys: Vec<_> =
            signers.iter().map(|it| json!({"ascii_armor": it.public_key()})).collect();
        self.edit(&release.document, |it| it["signing_keys"] = json!({"gpg_public_keys": keys}));
    }

    /// Adds `HOST/NAMESPACE/TYPE` to the network mirror at `/mirror/`.
    pub fn mirror_provider(&self, source: &str, version: &str, archive: Vec<u8>, hashes: &[&str]) {
        let (os, arch) = platform();
        let url = format!("/files/{source}/{version}.zip");
        self.put(&url, archive);
        self.edit(&format!("/mirror/{source}/{version}.json"), |it| {
            it["archives"][format!("{os}_{arch}")] = json!({"url": url, "hashes": hashes});
        });
        self.edit(&format!("/mirror/{source}/index.json"), |it| {
            it["versions"][version] = json!({})
        });
    }
}

impl Deref for Registry {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Content {
    fn answer(&self, request: &Request) -> Response {
        let path = request.path.split('?').next().unwrap();
        let is_file = path.starts_with("/files/");
        let is_open = self.tokens.is_empty() || is_file || path.starts_with("/.well-known/");
        let given = request.header("authorization").unwrap_or_default();
        if !is_open && !self.tokens.iter().any(|token| token == given) {
            // Some servers do echo it, and no message may repeat that.
            return Response::new(401, format!("{given} is not valid"));
        }
        match self.files.get(path) {
            Some(body) if is_file => Response::new(200, body.clone()),
            Some(body) => {
                Response::new(200, body.clone()).header("Content-Type", "application/json")
            }
            None => Response::new(404, ""),
        }
    }
}

/// An archive of executable files, uncompressed because that is quick.
pub fn zip(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, options.unix_permissions(0o755)).unwrap();
        writer.write_all(content.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The archive of one of the test bed's providers, such as `null`.
pub fn provider_archive(name: &str) -> Vec<u8> {
    let executable = testbed::package(name).read_dir().unwrap().next().unwrap().unwrap();
    zip(&[(executable.file_name().to_str().unwrap(), std::fs::read(executable.path()).unwrap())])
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// That of the test bed's providers.
fn platform() -> (String, String) {
    let package = testbed::package("null");
    let (os, arch) = package.file_name().unwrap().to_str().unwrap().split_once('_').unwrap();
    (os.into(), arch.into())
}

fn push(list: &mut Value, item: Value) {
    *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
}
