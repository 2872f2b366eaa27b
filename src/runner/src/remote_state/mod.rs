//! Reads the state of another configuration, for `terraform_remote_state`.

mod kubernetes;
mod local;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use loam_engine::RemoteStateReader;
use loam_lang::diagnostic::did_you_mean;
use loam_lang::value::convert;
use loam_lang::{Type, Value};
use loam_model::state::State;

/// The `local` and `kubernetes` backends, with no credentials but the module's own.
#[derive(Debug, Clone)]
pub struct Backends {
    /// Where relative paths start: the root module's directory.
    pub working_dir: PathBuf,
    /// The environment that providers get. `KUBE_*` and `HOME` are read from it.
    pub environment: Vec<(OsString, OsString)>,
    /// Whether this process's service account is the module's to use.
    pub allow_in_cluster: bool,
}

#[async_trait]
impl RemoteStateReader for Backends {
    fn validate(&self, backend: &str, config: &Value) -> Result<(), String> {
        Backend::named(backend)?.arguments(config).map(drop)
    }

    async fn read(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<State>, String> {
        let backend = Backend::named(backend)?;
        let arguments = backend.arguments(config)?;
        match backend {
            Backend::Local => local::read(self, &arguments, workspace).await,
            Backend::Kubernetes => kubernetes::read(self, &arguments, workspace).await.map(Some),
        }
    }
}

#[derive(Clone, Copy)]
enum Backend {
    Local,
    Kubernetes,
}

impl Backend {
    fn named(name: &str) -> Result<Self, String> {
        match name {
            "local" | "_local" => Ok(Self::Local),
            "kubernetes" => Ok(Self::Kubernetes),
            _ => Err(format!(
                "Loam reads state from the backends \"local\" and \"kubernetes\", not from {name:?}."
            )),
        }
    }

    /// An object of the arguments that are set, each converted to its type.
    fn arguments(self, config: &Value) -> Result<Value, String> {
        let (declared, required) = match self {
            Self::Local => (local::arguments(), None),
            Self::Kubernetes => (kubernetes::arguments(), Some("secret_suffix")),
        };
        let given = config.as_mapping().into_iter().flatten();
        let converted =
            given.map(|(name, value)| Ok((name.clone(), typed(name, value, &declared)?)));
        let converted: Vec<_> = converted.collect::<Result<_, String>>()?;
        let arguments = Value::object(converted.into_iter().filter(|(_, it)| !it.is_null()));
        match required.filter(|name| config.is_known() && arguments.get(name).is_none()) {
            Some(name) => Err(format!("This backend needs the argument {name:?}.")),
            None => Ok(arguments),
        }
    }
}

fn typed(name: &str, value: &Value, declared: &[(&str, Type)]) -> Result<Value, String> {
    let Some((_, ty)) = declared.iter().find(|(known, _)| *known == name) else {
        let hint = did_you_mean(name, declared.iter().map(|(known, _)| known));
        return Err(format!("This backend has no argument {name:?}.{hint}"));
    };
    convert(value, ty).map_err(|error| format!("The argument {name:?} is unsuitable: {error}."))
}

/// An empty string counts as unset, as in OpenTofu's backends.
fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str().filter(|text| !text.is_empty())
}
