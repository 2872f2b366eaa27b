//! Reads the `provider_installation` block.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl::{Block, Body, Expression, Structure};
use loam_model::address::ProviderSource;

use super::{CliConfig, Location, Method, Pattern};
use crate::http::Url;

pub const BLOCK: &str = "provider_installation";

/// Returns whether the file has such a block.
pub fn add(file: &Body, working_dir: &Path, config: &mut CliConfig) -> Result<bool, String> {
    if file.attributes().any(|attribute| attribute.key() == BLOCK) {
        return Err(format!("{BLOCK} is a block, and takes no equals sign"));
    }
    let block = match file.blocks().filter(|it| it.identifier() == BLOCK).collect::<Vec<_>>()[..] {
        [] => return Ok(false),
        [block] => block,
        _ => return Err(format!("there is more than one {BLOCK} block")),
    };
    for structure in block.body() {
        match structure {
            Structure::Block(block) => config.methods.push(method(block, working_dir)?),
            Structure::Attribute(attribute) if attribute.key() == "dev_overrides" => {
                config.dev_overrides = dev_overrides(attribute.expr(), working_dir)?;
            }
            Structure::Attribute(attribute) => {
                return Err(format!("{BLOCK} takes no argument {:?}", attribute.key()));
            }
        }
    }
    Ok(true)
}

fn method(block: &Block, working_dir: &Path) -> Result<Method, String> {
    let kind = block.identifier();
    let argument = |name| block.body().attributes().find(|it| it.key() == name).map(|it| it.expr());
    let required = |name| string(argument(name).ok_or(format!("{kind} needs a {name}"))?, name);
    let (location, own_argument) = match kind {
        "filesystem_mirror" => {
            (Location::FilesystemMirror(working_dir.join(required("path")?)), "path")
        }
        "network_mirror" => {
            let url = Url::parse(required("url")?).ok().filter(|url| url.scheme() == "https");
            (Location::NetworkMirror(url.ok_or("a network_mirror's url must be HTTPS")?), "url")
        }
        "oci_mirror" => (Location::OciMirror, "repository_template"),
        "direct" => (Location::Direct, ""),
        _ => return Err(format!("{kind:?} is not a way to install providers")),
    };
    let known = [own_argument, "include", "exclude"];
    if let Some(other) = block.body().iter().map(name).find(|it| !known.contains(it)) {
        return Err(format!("{kind} takes no argument {other:?}"));
    }
    let patterns = |name| match argument(name) {
        None => Ok(Vec::new()),
        Some(Expression::Array(items)) => {
            items.iter().map(|item| Pattern::parse(string(item, "a pattern")?)).collect()
        }
        Some(_) => Err(format!("{name} must be a list")),
    };
    Ok(Method { location, include: patterns("include")?, exclude: patterns("exclude")? })
}

fn dev_overrides(
    expression: &Expression,
    working_dir: &Path,
) -> Result<BTreeMap<ProviderSource, PathBuf>, String> {
    let Expression::Object(entries) = expression else {
        return Err("dev_overrides must be a block".into());
    };
    let entry = |(key, dir): (&hcl::ObjectKey, _)| {
        let source = String::from(key.clone()).parse::<ProviderSource>();
        let source = source.map_err(|error| format!("in dev_overrides, {error}"))?;
        Ok((source, working_dir.join(string(dir, "an override's directory")?)))
    };
    entries.iter().map(entry).collect()
}

fn name(structure: &Structure) -> &str {
    match structure {
        Structure::Attribute(attribute) => attribute.key(),
        Structure::Block(block) => block.identifier(),
    }
}

fn string<'a>(expression: &'a Expression, what: &str) -> Result<&'a str, String> {
    match expression {
        Expression::String(text) => Ok(text),
        _ => Err(format!("{what} must be a plain string")),
    }
}
