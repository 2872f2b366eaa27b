//! Credentials as `docker login` and pull Secrets store them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::Repository;
use crate::module::{Access, Login, Reach};
use crate::{FetchError, read_text};

const DOCKER_HUB: &str = "docker.io";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: BTreeMap<String, Auth>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: Option<String>,
}

/// The aliases are the names that a credential helper prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Auth {
    /// `USER:PASSWORD` in base64.
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
    identitytoken: String,
    registrytoken: String,
}

pub(super) fn login(access: &Access, repository: &Repository) -> Result<Option<Login>, FetchError> {
    if let Some(json) = &access.credentials.docker_config {
        return Config::parse(json.expose(), "The pull Secret")?.login(access, repository);
    }
    for path in own_files(access) {
        let name = path.display().to_string();
        let text = read_text(&path).map_err(|error| unusable(format!("{name}: {error}.")))?;
        let Some(json) = text else { continue };
        if let Some(login) = Config::parse(&json, &name)?.login(access, repository)? {
            return Ok(Some(login));
        }
    }
    Ok(None)
}

fn own_files(access: &Access) -> impl Iterator<Item = PathBuf> {
    let files = [
        access.path_under("XDG_RUNTIME_DIR", "containers/auth.json"),
        access
            .path_under("XDG_CONFIG_HOME", "containers/auth.json")
            .or(access.path_under("HOME", ".config/containers/auth.json")),
        access
            .path_under("DOCKER_CONFIG", "config.json")
            .or(access.path_under("HOME", ".docker/config.json")),
    ];
    files.into_iter().flatten()
}

impl Config {
    fn parse(json: &str, name: &str) -> Result<Self, FetchError> {
        // The parser's own message may quote a password.
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
            unusable(format!(
                "{name} is not Docker's JSON, at line {}. Make it anew.",
                error.line()
            ))
        })
    }

    fn login(&self, access: &Access, repository: &Repository) -> Result<Option<Login>, FetchError> {
        let wanted = format!("{}/{}/", normal_key(&repository.host), repository.name);
        let entries = self.auths.iter().map(|(key, auth)| (normal_key(key) + "/", auth));
        let best = entries.filter(|(key, _)| wanted.starts_with(key)).max_by_key(|it| it.0.len());
        if let Some(login) = best.map(|(_, auth)| auth.login()).transpose()?.flatten() {
            return Ok(Some(login));
        }
        match self.cred_helpers.get(&repository.host).or(self.creds_store.as_ref()) {
            Some(helper) if access.reach == Reach::ThisMachine && !helper.is_empty() => {
                ask_helper(access, helper, &repository.host)
            }
            _ => Ok(None),
        }
    }
}

/// `HOST[/REPOSITORY]`. Old clients wrote a URL, whose path means nothing.
fn normal_key(key: &str) -> String {
    let key = match key.split_once("://") {
        Some((_, rest)) => rest.split('/').next().unwrap_or(rest),
        None => key.trim_end_matches('/'),
    };
    let is_hub = matches!(key, "index.docker.io" | "registry-1.docker.io");
    if is_hub { DOCKER_HUB.into() } else { key.to_ascii_lowercase() }
}

impl Auth {
    fn login(&self) -> Result<Option<Login>, FetchError> {
        if !self.registrytoken.is_empty() {
            return Ok(Some(Login::bearer(&self.registrytoken)));
        }
        let pair = BASE64_STANDARD.decode(self.auth.trim()).map_err(|_| {
            unusable("An auth field must be USER:PASSWORD in base64. Make it anew.".into())
        })?;
        let pair = String::from_utf8_lossy(&pair);
        let (user, password) = pair.split_once(':').unwrap_or((&self.username, &self.password));
        let password = if self.identitytoken.is_empty() { password } else { &self.identitytoken };
        Ok((!password.is_empty()).then(|| Login::basic(user, password)))
    }
}

fn ask_helper(access: &Access, helper: &str, host: &str) -> Result<Option<Login>, FetchError> {
    let program = format!("docker-credential-{helper}");
    let server = if host == DOCKER_HUB { "https://index.docker.io/v1/" } else { host };
    let mut command = Command::new(&program);
    command.arg("get").env_clear().envs(access.environment.iter().cloned());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let output = command.spawn().and_then(|mut child| {
        // A helper may answer without reading.
        _ = child.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
        child.wait_with_output()
    });
    let output = output.map_err(|error| unusable(format!("{program} cannot be run: {error}.")))?;
    // It fails where it has nothing for the host, which may well be public.
    serde_json::from_slice::<Auth>(&output.stdout).map_or(Ok(None), |auth| auth.login())
}

fn unusable(detail: String) -> FetchError {
    FetchError::new("Invalid Docker configuration", detail)
}
