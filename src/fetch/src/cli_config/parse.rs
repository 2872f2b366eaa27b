//! Reads the `provider_installation` block. A file's other settings do not concern Loam.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl::{Block, Body, Expression, Structure};
use loam_model::address::ProviderSource;

use super::{CliConfig, Location, Method, Pattern, old_syntax};

const BLOCK: &str = "provider_installation";

/// `None` where the file has no such block.
pub fn parse(text: &str, working_dir: &Path) -> Result<Option<CliConfig>, String> {
    if text.trim_start().starts_with('{') {
        return refuse_in_json(text).map(|()| None);
    }
    let body = old_syntax::parse(text)?;
    if body.attributes().any(|attribute| attribute.key() == BLOCK) {
        return Err(format!("{BLOCK} is a block, and takes no equals sign"));
    }
    match body.blocks().filter(|block| block.identifier() == BLOCK).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [block] => installation(block.body(), working_dir).map(Some),
        _ => Err(format!("there is more than one {BLOCK} block")),
    }
}

/// JSON files hold the credentials that `login` stores, and seldom anything else.
fn refuse_in_json(text: &str) -> Result<(), String> {
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    match json.get(BLOCK) {
        Some(_) => Err(format!("Loam reads {BLOCK} only in the native syntax, not in JSON")),
        None => Ok(()),
    }
}

fn installation(body: &Body, working_dir: &Path) -> Result<CliConfig, String> {
    let mut config = CliConfig::default();
    for structure in body {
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
    Ok(config)
}

fn method(block: &Block, working_dir: &Path) -> Result<Method, String> {
    let kind = block.identifier();
    let argument = |name| block.body().attributes().find(|it| it.key() == name).map(|it| it.expr());
    let location = match kind {
        "filesystem_mirror" => {
            if let Some(other) = block.body().iter().map(name).find(|it| !is_mirror_argument(it)) {
                return Err(format!("filesystem_mirror takes no argument {other:?}"));
            }
            let path = argument("path").ok_or("filesystem_mirror needs a path")?;
            Location::FilesystemMirror(working_dir.join(string(path, "path")?))
        }
        "direct" | "network_mirror" | "oci_mirror" => Location::Remote(kind.into()),
        _ => return Err(format!("{kind:?} is not a way to install providers")),
    };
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

fn is_mirror_argument(name: &str) -> bool {
    matches!(name, "path" | "include" | "exclude")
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
