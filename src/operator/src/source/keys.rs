//! The credentials in a source's Secret, under the keys that Flux uses.

use std::collections::BTreeMap;

use loam_api::NameRef;
use loam_fetch::http::Url;
use loam_fetch::module::{Access, Login, Source};
use loam_fetch::{Secret, host_of};
use serde::Serialize;
use serde_json::json;

use crate::fault::{Fault, Reason};
use crate::inputs::{Kind, Objects, Reference};

const PRIVATE: [&str; 5] = ["password", "bearerToken", "token", "identity", ".dockerconfigjson"];
const PUBLIC: [&str; 4] = ["username", "known_hosts", "ca.crt", "caFile"];

#[derive(Clone, Default, Serialize)]
pub struct Keys {
    /// The source's own, such as `https://git.example.com`. No other gets a password or token.
    origin: String,
    values: BTreeMap<&'static str, String>,
}

impl Keys {
    pub fn read(secret: &NameRef, source: &Source, objects: &Objects) -> Result<Self, Fault> {
        const FIELD: &str = "the secretRef of spec.source";
        let object = Reference { kind: Kind::Secret, name: secret.name.clone() };
        let data = objects.data(&object, FIELD)?;
        let mut values = BTreeMap::new();
        for key in PRIVATE.into_iter().chain(PUBLIC).filter(|key| data.contains_key(*key)) {
            let text = objects.text(&object, key, FIELD)?;
            values.insert(key, text.trim_start_matches('\u{feff}').to_owned());
        }
        let has = |key| values.contains_key(key);
        let lack = if values.is_empty() {
            "none of the keys that a source uses. Give it username and password, bearerToken, \
             identity and known_hosts, .dockerconfigjson or ca.crt"
        } else if has("username") && !has("password") && !has("identity") && !has("token") {
            "a username and no password. Add the key password"
        } else if has("identity") && !has("known_hosts") {
            "an identity and no known_hosts. Add that key, with the output of ssh-keyscan"
        } else {
            return Ok(Self { origin: origin(source).unwrap_or_default(), values });
        };
        Err(Fault::new(Reason::InputInvalid, format!("The {object} has {lack}.")))
    }

    pub fn add_to(&self, access: &mut Access) {
        let get = |key| self.values.get(key).map(String::as_str);
        let line = |key| get(key).map(|text| text.trim_end_matches(['\r', '\n']));
        let (credentials, host) = (&mut access.credentials, self.host());
        credentials.ssh_key = get("identity").map(Secret::new);
        credentials.known_hosts = get("known_hosts").map(String::from);
        credentials.docker_config = get(".dockerconfigjson").map(Secret::new);
        if let Some(authority) = get("ca.crt").or(get("caFile")) {
            access.http.ca_pem = Some(authority.into());
        }
        if let Some(token) = get("bearerToken").or(get("token")) {
            credentials.add_login(&self.origin, Login::bearer(token));
            access.hosts.set_token(host, Secret::new(token.trim()));
        }
        // Beside an identity, a password is its passphrase, which no server should see.
        let password = line("password").filter(|_| get("identity").is_none());
        if let Some(password) = password.or(line("username").and(line("token"))) {
            let username = line("username").unwrap_or("x-access-token");
            credentials.add_login(&self.origin, Login::basic(username, password));
            let pull = json!({"auths": {host: {"username": username, "password": password}}});
            credentials.docker_config.get_or_insert(Secret::new(pull.to_string()));
        }
    }

    pub fn are_for(&self, host: &str) -> bool {
        self.host() == host
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        PRIVATE.iter().filter_map(|key| self.values.get(key)).map(String::as_str)
    }

    fn host(&self) -> &str {
        self.origin.split_once("://").map_or("", |(_, host)| host)
    }
}

fn origin(source: &Source) -> Option<String> {
    let url = match source {
        Source::Registry { module, .. } => return Some(format!("https://{}", module.host())),
        Source::Git { url, .. } | Source::Oci { url, .. } => url.replacen("oci://", "https://", 1),
        _ => return None,
    };
    let url = Url::parse(&url).ok()?;
    Some(format!("{}://{}", url.scheme(), host_of(&url)))
}
