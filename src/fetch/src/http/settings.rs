//! How servers are reached and trusted.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::{NoProxy, Proxy};
use serde::{Deserialize, Serialize};

use crate::{Environment, FetchError, Secret, number, variable};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpSettings {
    /// A proxy's address may hold a password.
    pub https_proxy: Option<Secret>,
    pub http_proxy: Option<Secret>,
    pub no_proxy: String,
    /// Authorities to trust beside the system's, or in their place when `ca_dirs` is set too.
    pub ca_file: Option<PathBuf>,
    pub ca_dirs: Vec<PathBuf>,
    /// More authorities, in PEM.
    pub ca_pem: Option<String>,
    /// The longest that a server may stay silent. A download may take longer as a whole.
    pub timeout: Duration,
    /// Attempts after the first.
    pub retries: u32,
    /// Every request fails at once. It tells whether the cache alone can serve a job.
    pub offline: bool,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            https_proxy: None,
            http_proxy: None,
            no_proxy: String::new(),
            ca_file: None,
            ca_dirs: Vec::new(),
            ca_pem: None,
            timeout: Duration::from_secs(30),
            retries: 3,
            offline: false,
        }
    }
}

impl HttpSettings {
    /// Reads the variables that OpenTofu reads.
    pub fn from_environment(environment: &Environment) -> Result<Self, FetchError> {
        let either_case = |name: &str| {
            let value = variable(environment, name).or(variable(environment, &name.to_lowercase()));
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let ca_dirs = variable(environment, "SSL_CERT_DIR").map(std::env::split_paths);
        let seconds = number(environment, "TF_REGISTRY_CLIENT_TIMEOUT")?.filter(|it| *it > 0);
        let default = Self::default();
        Ok(Self {
            https_proxy: either_case("HTTPS_PROXY").map(Secret::new),
            http_proxy: either_case("HTTP_PROXY").map(Secret::new),
            no_proxy: either_case("NO_PROXY").unwrap_or_default(),
            ca_file: variable(environment, "SSL_CERT_FILE").map(PathBuf::from),
            ca_dirs: ca_dirs.into_iter().flatten().collect(),
            timeout: seconds.map_or(default.timeout, |it| Duration::from_secs(it.into())),
            retries: number(environment, "TF_REGISTRY_DISCOVERY_RETRY")?.unwrap_or(default.retries),
            ..default
        })
    }

    /// As in Go, loopback is never proxied, and `*.a.com` means `.a.com`.
    pub(crate) fn proxy_exceptions(&self) -> String {
        format!("localhost,127.0.0.0/8,::1,{}", self.no_proxy.replace("*.", "."))
    }

    pub(super) fn proxies(&self) -> Result<Vec<Proxy>, FetchError> {
        let exceptions = self.proxy_exceptions();
        let https = self.https_proxy.iter().map(|it| ("HTTPS_PROXY", Proxy::https(it.expose())));
        let http = self.http_proxy.iter().map(|it| ("HTTP_PROXY", Proxy::http(it.expose())));
        let finish = |(name, proxy): (_, reqwest::Result<Proxy>)| match proxy {
            Ok(proxy) => Ok(proxy.no_proxy(NoProxy::from_string(&exceptions))),
            Err(_) => Err(FetchError::new(
                "Invalid proxy",
                format!("{name} must be an address such as http://proxy.example.com:3128."),
            )),
        };
        https.chain(http).map(finish).collect()
    }
}
