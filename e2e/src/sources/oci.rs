//! Real `docker-registry` behind TLS.

use std::fs::{self, File};
use std::path::Path;
use std::time::UNIX_EPOCH;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Files, PASSWORD, USER, basic, tar, write_files};
use crate::registry::{Authority, Request, Response, Server, sha256, zip};
use crate::{Process, Scratch, eventually, testbed};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const SERVICE: &str = "modules";

pub struct OciRegistry {
    /// With its port.
    pub host: String,
    client: Client,
    tokens: Option<Server>,
    _process: Process,
    home: Scratch,
}

/// How it asks for [`USER`] and [`PASSWORD`].
#[derive(Clone, Copy, PartialEq)]
pub enum OciAuth {
    None,
    Basic,
    /// Through a token server, which gives anyone the repositories under `public/`.
    Token,
}

#[derive(Clone, Copy)]
pub enum Layout {
    OpenTofu,
    Flux,
    /// Something that is no module.
    Other,
}

impl OciRegistry {
    pub fn start(auth: OciAuth) -> Self {
        let (home, authority) = (Scratch::create(), Authority::shared());
        let dir = home.path();
        let tokens = (auth == OciAuth::Token).then(|| token_server(dir));
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": dir.join("storage")}},
            "http": {"addr": "127.0.0.1:0", "tls": {"certificate": "tls.crt", "key": "tls.key"}},
        });
        if auth == OciAuth::Basic {
            let line = format!("{USER}:{}", bcrypt::hash_with_salt(PASSWORD, 4, [0; 16]).unwrap());
            write_files(dir, &[("users", &line)]);
            config["auth"]["htpasswd"] = json!({"realm": SERVICE, "path": "users"});
        }
        if let Some(tokens) = &tokens {
            config["auth"]["token"] = json!({
                "realm": tokens.url("/token"), "service": SERVICE, "issuer": SERVICE,
                "rootcertbundle": "issuer.crt",
            });
        }
        let (certificate, key) = (&*authority.server_certificate, &*authority.server_key);
        write_files(
            dir,
            &[("tls.crt", certificate), ("tls.key", key), ("config", &config.to_string())],
        );
        let log = File::create(dir.join("log")).unwrap();
        let mut command = testbed::command(Path::new("docker-registry"), dir);
        command.args(["serve", "config"]).stdout(log.try_clone().unwrap()).stderr(log);
        let mut process = Process::spawn(&mut command);
        let host = eventually("docker-registry", || {
            let log = fs::read_to_string(dir.join("log")).unwrap();
            assert_eq!(process.exit_status(), None, "{log}");
            let rest = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once(','));
            rest.map(|(host, _)| host.to_owned()).ok_or(log.clone())
        });
        let trusted = reqwest::Certificate::from_pem(authority.pem.as_bytes()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap();
        Self { host, client, tokens, _process: process, home }
    }

    pub fn url(&self, repository: &str) -> String {
        format!("oci://{}/{repository}", self.host)
    }

    /// As in `~/.docker/config.json` and a pull Secret.
    pub fn docker_config(&self, password: &str) -> String {
        let auth = BASE64_STANDARD.encode(format!("{USER}:{password}"));
        json!({"auths": {&self.host: {"auth": auth}}}).to_string()
    }

    /// Gives the manifest's digest.
    pub fn push(&self, repository: &str, tag: &str, layout: Layout, files: &Files<'_>) -> String {
        let blob = |media_type, content| self.upload(repository, media_type, content);
        let mut manifest = match layout {
            Layout::OpenTofu => json!({
                "artifactType": "application/vnd.opentofu.modulepkg",
                "config": blob("application/vnd.oci.empty.v1+json", "{}".into()),
                "layers": [blob("archive/zip", zip(files))],
            }),
            Layout::Flux => json!({
                "config": blob("application/vnd.cncf.flux.config.v1+json", "{}".into()),
                "layers": [blob("application/vnd.cncf.flux.content.v1.tar+gzip", tar("tgz", files))],
            }),
            Layout::Other => json!({
                "config": blob("application/vnd.oci.empty.v1+json", "{}".into()),
                "layers": [blob("text/plain", "text".into())],
            }),
        };
        (manifest["schemaVersion"], manifest["mediaType"]) = (2.into(), MANIFEST_TYPE.into());
        let put = self.client.put(format!("https://{}/v2/{repository}/manifests/{tag}", self.host));
        let put = put.header("Content-Type", MANIFEST_TYPE).body(manifest.to_string());
        self.send(repository, put).headers()["Docker-Content-Digest"].to_str().unwrap().into()
    }

    /// Changes a stored manifest or layer behind the registry's back.
    pub fn damage(&self, digest: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let hex = digest.trim_start_matches("sha256:");
        let path = format!("storage/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]);
        let mut content = fs::read(self.home.path().join(&path)).unwrap();
        change(&mut content);
        fs::write(self.home.path().join(path), content).unwrap();
    }

    /// How many times a layer was asked for.
    pub fn downloads(&self) -> usize {
        let log = fs::read_to_string(self.home.path().join("log")).unwrap();
        log.lines().filter(|line| line.contains("\"GET /v2/") && line.contains("/blobs/")).count()
    }

    fn upload(&self, repository: &str, media_type: &str, content: Vec<u8>) -> Value {
        let (digest, size) = (format!("sha256:{}", sha256(&content)), content.len());
        let post =
            self.client.post(format!("https://{}/v2/{repository}/blobs/uploads/", self.host));
        let opened = self.send(repository, post);
        let location = opened.headers()["Location"].to_str().unwrap();
        self.send(repository, self.client.put(format!("{location}&digest={digest}")).body(content));
        json!({"mediaType": media_type, "digest": digest, "size": size})
    }

    fn send(&self, repository: &str, request: RequestBuilder) -> reqwest::blocking::Response {
        let mut authorization = basic(USER, PASSWORD);
        if let Some(tokens) = &self.tokens {
            let ask =
                self.client.get(tokens.url(&format!("/token?scope=repository:{repository}:push")));
            let grant = ask.header("Authorization", authorization).send().unwrap().text().unwrap();
            let grant: Value = serde_json::from_str(&grant).unwrap();
            authorization = format!("Bearer {}", grant["token"].as_str().unwrap());
        }
        request.header("Authorization", authorization).send().unwrap().error_for_status().unwrap()
    }
}

/// Writes the certificate that its tokens are checked against to `issuer.crt`.
fn token_server(dir: &Path) -> Server {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    write_files(dir, &[("issuer.crt", &certificate.pem())]);
    let header = json!({"alg": "ES256", "x5c": [BASE64_STANDARD.encode(certificate.der())]});
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.serialized_der());
    let key = key.unwrap();
    Server::start(move |request| {
        let Some(claims) = claims(request) else { return Response::new(401, "") };
        let parts = [&header, &claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()));
        let signed = parts.join(".");
        let signature = key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap();
        let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
        Response::new(200, json!({"token": token}).to_string())
    })
}

fn claims(request: &Request) -> Option<Value> {
    let url = reqwest::Url::parse(&format!("https://localhost{}", request.path)).unwrap();
    let (_, scope) = url.query_pairs().find(|(name, _)| name == "scope").unwrap_or_default();
    let repository = scope.split(':').nth(1).unwrap_or_default();
    let actions = match request.header("authorization") {
        Some(given) if given == basic(USER, PASSWORD) => vec!["pull", "push"],
        Some(_) => return None,
        None if repository.starts_with("public/") => vec!["pull"],
        None => vec![],
    };
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    Some(json!({
        "iss": SERVICE, "aud": SERVICE, "nbf": now, "exp": now + 600,
        "access": [{"type": "repository", "name": repository, "actions": actions}],
    }))
}
