//! Providers that run already, as under a debugger or in a provider's own tests.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;

use loam_model::address::ProviderSource;
use serde::Deserialize;

use crate::proto::Protocol;

/// A provider that someone else started, and that Loam only connects to.
#[derive(Debug, Clone)]
pub struct Reattach {
    pub(crate) protocol: Protocol,
    pub(crate) address: Address,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "Network", content = "String", rename_all = "lowercase")]
pub(crate) enum Address {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    protocol: String,
    /// Providers from before protocol 6 leave it out.
    #[serde(default)]
    protocol_version: u32,
    addr: Address,
}

impl Reattach {
    pub const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

    /// Reads the value of [`Self::VARIABLE`].
    pub fn parse(json: &str) -> Result<BTreeMap<ProviderSource, Self>, String> {
        if json.trim().is_empty() {
            return Ok(BTreeMap::new());
        }
        let entries: BTreeMap<String, Entry> = serde_json::from_str(json)
            .map_err(|error| format!("{} is malformed: {error}", Self::VARIABLE))?;
        let parse = |(name, entry): (String, Entry)| {
            let refused = |cause| format!("{} cannot use {name:?}: {cause}", Self::VARIABLE);
            let source = name.parse::<ProviderSource>().map_err(|it| refused(it.to_string()))?;
            Ok((source, Self::from_entry(entry).map_err(refused)?))
        };
        entries.into_iter().map(parse).collect()
    }

    fn from_entry(entry: Entry) -> Result<Self, String> {
        if entry.protocol != "grpc" {
            return Err(format!("it speaks {:?}, and Loam speaks only gRPC", entry.protocol));
        }
        let protocol = match entry.protocol_version {
            0 => Protocol::Five,
            version => version.try_into()?,
        };
        Ok(Self { protocol, address: entry.addr })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(fields: &str) -> Result<Reattach, String> {
        let mut all = Reattach::parse(&format!(r#"{{"hashicorp/null":{{"Pid":1,{fields}}}}}"#))?;
        Ok(all.remove(&ProviderSource::implied("null")).unwrap())
    }

    #[test]
    fn the_protocol_is_5_unless_stated() {
        let found = parse(r#""Protocol":"grpc","Addr":{"Network":"unix","String":"/s"}"#).unwrap();
        assert_eq!((found.protocol, found.address), (Protocol::Five, Address::Unix("/s".into())));
    }

    #[test]
    fn what_loam_cannot_speak_is_named() {
        let address = r#""Addr":{"Network":"tcp","String":"127.0.0.1:1"}"#;
        let refusal = |fields| parse(&format!("{fields},{address}")).unwrap_err();
        assert!(refusal(r#""Protocol":"netrpc""#).contains("netrpc"));
        assert!(refusal(r#""Protocol":"grpc","ProtocolVersion":4"#).contains("protocol 4"));
    }
}
