//! Registry hosts: their tokens, and where they offer each service.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use crate::cache::Scope;
use crate::http::{Http, Reply, Request, Url};
use crate::{Environment, FetchError, Secret};

/// Addresses by service, such as `modules.v1`.
pub(crate) type Services = BTreeMap<String, String>;

/// What the CLI configuration and `TF_TOKEN_*` say about hosts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hosts {
    tokens: BTreeMap<String, Secret>,
    /// From `host` blocks, which take the place of discovery.
    services: BTreeMap<String, Services>,
    /// The name in a `credentials_helper` block.
    pub(crate) helper: Option<String>,
}

impl Hosts {
    pub fn token(&self, host: &str) -> Option<&Secret> {
        self.tokens.get(&normal_host(host))
    }

    pub fn set_token(&mut self, host: &str, token: Secret) {
        self.tokens.insert(normal_host(host), token);
    }

    pub(crate) fn set_services(&mut self, host: &str, services: Services) {
        self.services.insert(normal_host(host), services);
    }

    /// In a variable's name, `_` stands for a dot and `__` for a hyphen.
    pub fn add_tokens_from(&mut self, environment: &Environment) {
        for (name, token) in environment.iter().filter(|(_, token)| !token.is_empty()) {
            if let Some(host) = name.to_str().and_then(|name| name.strip_prefix("TF_TOKEN_")) {
                let host = host.replace("__", "-").replace('_', ".");
                self.set_token(&host, Secret::new(token.to_string_lossy()));
            }
        }
    }
}

/// Lower case, in punycode, and without the default port.
fn normal_host(host: &str) -> String {
    Url::parse(&format!("https://{host}")).map_or_else(|_| host.into(), |url| host_of(&url).into())
}

/// With its port, unless that is the default.
pub fn host_of(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

type Discovered = Arc<OnceLock<Result<Services, FetchError>>>;

/// Talks to registries. It remembers what it discovers, failures too, so make one for each job.
#[derive(Debug, Clone)]
pub struct Registries {
    pub http: Http,
    hosts: Arc<Hosts>,
    discovered: Arc<Mutex<HashMap<String, Discovered>>>,
}

impl Registries {
    pub fn new(http: Http, hosts: Hosts) -> Self {
        Self { http, hosts: hosts.into(), discovered: Arc::default() }
    }

    /// The base address of `providers.v1` or `modules.v1`. It ends in a slash.
    pub fn service(&self, host: &str, service: &str) -> Result<Url, FetchError> {
        let host = normal_host(host);
        let services = match self.hosts.services.get(&host) {
            Some(services) => services.clone(),
            None => {
                let mut all = self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
                let cell = all.entry(host.clone()).or_default().clone();
                drop(all);
                cell.get_or_init(|| self.discover(&host)).clone()?
            }
        };
        let url = services.get(service).and_then(|it| discovery_url(&host).ok()?.join(it).ok());
        let mut url =
            url.filter(|it| matches!(it.scheme(), "http" | "https")).ok_or_else(|| {
                let detail =
                    format!("{host} does not offer {service}. Check the host in the address.");
                FetchError::new("Host is not a registry", detail)
            })?;
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(url)
    }

    /// Asks with the token of `host`. A refusal is an error that says where the token belongs.
    pub fn get(&self, host: &str, url: Url) -> Result<Reply, FetchError> {
        let token = self.hosts.token(host);
        let reply = self.http.send(&Request::get(url).bearer(token))?;
        if !reply.is_denied() {
            return Ok(reply);
        }
        let cause = match (token, &self.hosts.helper) {
            (Some(_), _) => "refused the token".into(),
            (None, None) => "needs a token".into(),
            (None, Some(name)) => format!("needs a token, and Loam does not run the helper {name}"),
        };
        let detail = format!(
            "{host} {cause} ({}). Put a valid one in a credentials block of the CLI configuration, \
             or in the host's TF_TOKEN_ variable; for a Stack, in its source's Secret.",
            reply.status
        );
        Err(FetchError::new("Access denied", detail))
    }

    /// The scope for what is fetched from `host`.
    pub fn scope(&self, host: &str) -> Scope {
        let services = self.hosts.services.get(&normal_host(host)).into_iter().flatten();
        let token = self.hosts.token(host).map_or("", Secret::expose);
        let authority = self.http.settings().ca_pem.as_deref().unwrap_or_default();
        Scope::of([token, authority].into_iter().chain(services.map(|(_, url)| url.as_str())))
    }

    fn discover(&self, host: &str) -> Result<Services, FetchError> {
        let Some(reply) = self.get(host, discovery_url(host)?)?.found()? else {
            return Ok(Services::new());
        };
        let document: BTreeMap<String, serde_json::Value> = reply.json()?;
        let address = |(service, value): (_, serde_json::Value)| {
            Some((service, reply.resolve(value.as_str()?).ok()?.into()))
        };
        Ok(document.into_iter().filter_map(address).collect())
    }
}

fn discovery_url(host: &str) -> Result<Url, FetchError> {
    Url::parse(&format!("https://{host}/.well-known/terraform.json"))
        .map_err(|error| FetchError::new("Invalid host name", format!("{host:?}: {error}.")))
}
