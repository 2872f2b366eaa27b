//! What a fetch may reach, and with which credentials.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::cache::Scope;
use crate::http::{HttpSettings, Request};
use crate::{CliConfig, Environment, FetchError, Hosts, Secret, number, variable};

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub reach: Reach,
    pub credentials: Credentials,
    /// Tokens for module registries.
    pub hosts: Hosts,
    /// Proxies and authorities, for git too unless it has the user's settings.
    pub http: HttpSettings,
    /// For all the work of one `resolve` or `fetch`.
    pub git_timeout: Duration,
    pub(super) environment: Vec<(OsString, OsString)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// For Stacks: no path of this machine is a source, and none of its settings is read.
    Network,
    /// For local commands: paths too, and the user's settings for git, ssh, netrc and docker.
    ThisMachine,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    /// For Git and archives, by origin.
    logins: BTreeMap<String, Login>,
    /// A private key without a passphrase.
    pub ssh_key: Option<Secret>,
    /// Lines as in OpenSSH's file.
    pub known_hosts: Option<String>,
    /// The JSON of a pull Secret.
    pub docker_config: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Login {
    /// Most Git hosts take a token as the password.
    Basic {
        username: Secret,
        password: Secret,
    },
    Bearer(Secret),
}

impl Access {
    const DEFAULT_GIT_SECONDS: u32 = 600;

    /// With the proxies, authorities and registry tokens of `config`, and no other credentials.
    pub fn new(
        reach: Reach,
        config: &CliConfig,
        environment: &Environment,
    ) -> Result<Self, FetchError> {
        let seconds = number(environment, "LOAM_GIT_TIMEOUT")?.unwrap_or(Self::DEFAULT_GIT_SECONDS);
        let is_kept = |(name, _): &&(OsString, _)| reach == Reach::ThisMachine || name == "PATH";
        Ok(Self {
            reach,
            credentials: Credentials::default(),
            hosts: config.hosts.clone(),
            http: config.http.clone(),
            git_timeout: Duration::from_secs(seconds.into()),
            environment: environment.iter().filter(is_kept).cloned().collect(),
        })
    }

    /// Equal for those who would be given the same files, and so may share them.
    pub fn scope(&self) -> Scope {
        let identity = (self.reach, &self.credentials, &self.hosts, &self.http.ca_pem);
        Scope::of(serde_json::to_vec(&identity))
    }

    /// One of the user's own variables.
    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        variable(&self.environment, name).filter(|_| self.reach == Reach::ThisMachine)
    }

    pub(super) fn path_under(&self, variable: &str, path: &str) -> Option<PathBuf> {
        Some(Path::new(self.variable(variable)?).join(path))
    }
}

impl Reach {
    pub(super) fn allow_path(self) -> Result<(), FetchError> {
        if self == Self::ThisMachine {
            return Ok(());
        }
        let detail = "A path on this machine cannot be a source here. Use the URL of a server.";
        Err(FetchError::new("Source is not allowed", detail.into()))
    }
}

impl Credentials {
    /// Gives `login` to the scheme, host and port of `url`, and to nobody else.
    pub fn add_login(&mut self, url: &str, login: Login) {
        if let Ok(url) = Url::parse(url) {
            self.logins.insert(url.origin().ascii_serialization(), login);
        }
    }

    /// A password that is written in a URL comes first.
    pub(super) fn choose(&self, origin: &str, written: Option<Login>) -> Option<Login> {
        match written {
            Some(login) if !login.secret().is_empty() => Some(login),
            name_alone => self.logins.get(origin).cloned().or(name_alone),
        }
    }
}

impl Login {
    /// Drops the line break that a Secret made from a file ends with.
    pub fn basic(username: &str, password: &str) -> Self {
        let line = |text: &str| Secret::new(text.trim_end_matches(['\r', '\n']));
        Self::Basic { username: line(username), password: line(password) }
    }

    pub fn bearer(token: &str) -> Self {
        Self::Bearer(Secret::new(token.trim()))
    }

    pub(super) fn take_from(url: &mut Url) -> Option<Self> {
        if url.username().is_empty() && url.password().is_none() {
            return None;
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let login = Self::basic(&decode(url.username()), &decode(url.password().unwrap_or("")));
        _ = url.set_password(None).and(url.set_username(""));
        Some(login)
    }

    pub(super) fn secret(&self) -> &str {
        let (Self::Basic { password: secret, .. } | Self::Bearer(secret)) = self;
        secret.expose()
    }

    pub(super) fn username(&self) -> &str {
        if let Self::Basic { username, .. } = self { username.expose() } else { "" }
    }

    pub(super) fn sign(login: Option<&Self>, request: Request) -> Request {
        match login {
            Some(Self::Basic { username, password }) => request.basic(username.expose(), password),
            Some(Self::Bearer(token)) => request.bearer(Some(token)),
            None => request,
        }
    }
}
