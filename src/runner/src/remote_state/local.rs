//! The `local` backend: a state file on this machine.

use std::io::ErrorKind;

use loam_lang::{Type, Value};
use loam_model::state::State;

use super::{Backends, text};

const FILE_NAME: &str = "terraform.tfstate";

pub fn arguments() -> Vec<(&'static str, Type)> {
    vec![("path", Type::String), ("workspace_dir", Type::String)]
}

pub async fn read(
    backends: &Backends,
    arguments: &Value,
    workspace: &str,
) -> Result<Option<State>, String> {
    let path = if matches!(workspace, "default" | "") {
        backends.working_dir.join(text(arguments, "path").unwrap_or(FILE_NAME))
    } else {
        let workspaces = text(arguments, "workspace_dir").unwrap_or("terraform.tfstate.d");
        backends.working_dir.join(workspaces).join(workspace).join(FILE_NAME)
    };
    let unreadable = |cause: &dyn std::fmt::Display| format!("{}: {cause}.", path.display());
    match tokio::fs::read(&path).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(&error)),
        Ok(bytes) if bytes.is_empty() => Ok(None),
        Ok(bytes) => State::from_json(&bytes).map(Some).map_err(|error| unreadable(&error)),
    }
}
