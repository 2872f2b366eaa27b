//! `terraform_remote_state`, which reads the outputs of another state.

use loam_lang::{Type, Value};
use loam_model::schema::{Attribute, Block};
use loam_provider::Problem;

use super::{attribute, block_of, problem_with, with_attribute};
use crate::RemoteStateReader;

const INVALID_BACKEND: &str = "Invalid backend configuration";

pub fn schema() -> Block {
    block_of([
        ("backend", Attribute::required(Type::String)),
        ("config", Attribute::optional(Type::Dynamic)),
        ("defaults", Attribute::optional(Type::Dynamic)),
        ("outputs", Attribute::computed(Type::Dynamic)),
        ("workspace", Attribute::optional(Type::String)),
    ])
}

pub fn validate(reader: &dyn RemoteStateReader, arguments: &Value) -> Vec<Problem> {
    let (backend, config) = (attribute(arguments, "backend"), attribute(arguments, "config"));
    let has_keys = |it: &Value| matches!(it.ty(), Type::Dynamic | Type::Map(_) | Type::Object(_));
    let mut problems = vec![];
    if !has_keys(&config) {
        problems.push(problem_with("config", INVALID_BACKEND, "`config` must be an object."));
    } else if backend.is_null() {
        problems.push(problem_with("backend", INVALID_BACKEND, "`backend` must not be null."));
    } else if let Some(Err(reason)) = backend.as_str().map(|name| reader.validate(name, &config)) {
        problems.push(problem_with("backend", INVALID_BACKEND, reason));
    }
    if !has_keys(&attribute(arguments, "defaults")) {
        let detail = "`defaults` must be an object.";
        problems.push(problem_with("defaults", "Invalid default values", detail));
    }
    problems
}

/// As in OpenTofu, an output that is sensitive there is not sensitive here.
pub async fn read(reader: &dyn RemoteStateReader, arguments: &Value) -> Result<Value, Problem> {
    if let Some(problem) = validate(reader, arguments).into_iter().next() {
        return Err(problem);
    }
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let backend = text("backend").unwrap_or_default();
    let workspace = text("workspace").unwrap_or("default");
    let state = reader.read(backend, &attribute(arguments, "config"), workspace).await;
    let state = state.map_err(|why| problem_with("backend", "Unable to read remote state", why))?;
    let Some(state) = state else {
        let detail = format!("The {backend} backend holds no state for that workspace.");
        return Err(problem_with("workspace", "Unable to find remote state", detail));
    };
    let mut outputs = attribute(arguments, "defaults").as_mapping().cloned().unwrap_or_default();
    outputs.extend(state.outputs.into_iter().map(|(name, output)| (name, output.value)));
    Ok(with_attribute(arguments, "outputs", Value::object(outputs)))
}
