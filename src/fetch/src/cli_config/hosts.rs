//! Reads the `credentials`, `credentials_helper` and `host` blocks, in either syntax.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::hosts::Services;
use crate::{Hosts, Secret};

/// No message quotes a value, since it may be a token.
pub fn add(settings: &Value, hosts: &mut Hosts) -> Result<(), String> {
    for (host, block) in labelled(settings, "credentials")? {
        let token = block["token"].as_str().ok_or(format!("credentials {host:?} needs a token"))?;
        hosts.set_token(&host, Secret::new(token));
    }
    for (host, block) in labelled(settings, "host")? {
        let services = block["services"].as_object();
        let services = services.ok_or(format!("host {host:?} needs a map of services"))?;
        let address = |(name, url): (&String, &Value)| Some((name.clone(), url.as_str()?.into()));
        hosts.set_services(&host, services.iter().filter_map(address).collect::<Services>());
    }
    if let Some(name) = labelled(settings, "credentials_helper")?.into_keys().next() {
        hosts.helper = Some(name);
    }
    Ok(())
}

/// Of blocks with the same label, the last.
fn labelled(settings: &Value, kind: &str) -> Result<BTreeMap<String, Value>, String> {
    let blocks = Option::<BTreeMap<String, Value>>::deserialize(&settings[kind]);
    let mut blocks =
        blocks.map_err(|_| format!("{kind} must be a block with a label"))?.unwrap_or_default();
    for block in blocks.values_mut() {
        if let Some(last) = block.as_array_mut().and_then(Vec::pop) {
            *block = last;
        }
        if !block.is_object() {
            return Err(format!("{kind} must be a block with a label"));
        }
    }
    Ok(blocks)
}
