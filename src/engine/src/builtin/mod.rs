//! The provider that needs no plugin: `terraform_data`, `terraform_remote_state` and its functions.

mod data;
mod functions;
mod remote_state;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use loam_lang::{Path, Str, Type, Value};
use loam_model::address::{Mode, ProviderSource};
use loam_model::schema::{Attribute, Block, Schema};
use loam_model::state::StoredObject;
use loam_provider::{
    Applied, Change, FunctionError, Lease, Object, Planned, Problem, Provider, ProviderFactory,
    ProviderSchema, Reply,
};

use crate::RemoteStateReader;

pub fn builtin_provider(remote_state: Arc<dyn RemoteStateReader>) -> Arc<dyn ProviderFactory> {
    let schema = |block| Schema { block: Arc::new(block), ..Schema::default() };
    let mut all = ProviderSchema::default();
    all.insert(Mode::Managed, "terraform_data", schema(data::schema()));
    all.insert(Mode::Data, "terraform_remote_state", schema(remote_state::schema()));
    all.functions = functions::signatures();
    all.capabilities.move_resource_state = true;
    Arc::new(Builtin { schema: Arc::new(all), remote_state })
}

/// Has one type of each mode, so the type's name need not be looked at.
#[derive(Clone)]
struct Builtin {
    schema: Arc<ProviderSchema>,
    remote_state: Arc<dyn RemoteStateReader>,
}

#[async_trait]
impl ProviderFactory for Builtin {
    async fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        Ok(self.schema.clone())
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(self.clone()))
    }

    async fn release(&self) {}
}

#[async_trait]
impl Provider for Builtin {
    async fn validate_config(&self, _config: &Value) -> Vec<Problem> {
        vec![]
    }

    async fn configure(&self, _config: &Value) -> Vec<Problem> {
        vec![]
    }

    async fn validate_resource(&self, mode: Mode, _type: &str, config: &Value) -> Vec<Problem> {
        match mode {
            Mode::Managed => data::validate(config),
            Mode::Data => remote_state::validate(&*self.remote_state, config),
            Mode::Ephemeral => vec![no_ephemeral_resources()],
        }
    }

    async fn upgrade(&self, _type: &str, stored: &StoredObject) -> Reply<Object> {
        reply(data::decode(stored, &data::schema()).map(Object::from))
    }

    async fn move_object(
        &self,
        _type: &str,
        (_, from_type): (&ProviderSource, &str),
        stored: &StoredObject,
    ) -> Reply<Object> {
        reply(data::moved_from(from_type, stored))
    }

    async fn import(&self, type_name: &str, id: &str) -> Reply<Vec<(String, Object)>> {
        Reply::ok(vec![(type_name.into(), data::imported(id).into())])
    }

    async fn read(&self, _type: &str, current: &Object, _meta: Option<&Value>) -> Reply<Object> {
        Reply::ok(current.value.clone().into())
    }

    async fn plan(&self, change: Change<'_>) -> Reply<Planned> {
        Reply::ok(data::plan(change.prior, change.new))
    }

    async fn apply(&self, change: Change<'_>) -> Reply<Applied> {
        Reply::ok(Applied { object: data::apply(change.new).into(), legacy_type_system: false })
    }

    async fn read_data(&self, _type: &str, config: &Value, _meta: Option<&Value>) -> Reply<Value> {
        reply(remote_state::read(&*self.remote_state, config).await)
    }

    async fn open_ephemeral(&self, _type: &str, _config: &Value) -> Reply<(Value, Lease)> {
        Reply::failed(no_ephemeral_resources())
    }

    async fn renew_ephemeral(&self, _type: &str, _private: &[u8]) -> Reply<Lease> {
        Reply::failed(no_ephemeral_resources())
    }

    async fn close_ephemeral(&self, _type: &str, _private: &[u8]) -> Vec<Problem> {
        vec![no_ephemeral_resources()]
    }

    async fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        functions::call(name, arguments)
    }

    async fn stop(&self) {}

    async fn close(&self) {}
}

fn no_ephemeral_resources() -> Problem {
    Problem::error("Invalid ephemeral resource", "The built-in provider has none.")
}

fn reply<T>(result: Result<T, Problem>) -> Reply<T> {
    result.map_or_else(Reply::failed, Reply::ok)
}

fn problem_with(attribute: &str, summary: &str, detail: impl Into<String>) -> Problem {
    let attribute = Some(Path::attribute(attribute));
    Problem { attribute, ..Problem::error(summary, detail) }
}

/// Null where the object has no such attribute.
fn attribute(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::null(Type::Dynamic))
}

fn with_attribute(object: &Value, name: &str, value: Value) -> Value {
    let entries = object.as_mapping().into_iter().flatten();
    let entries = entries.map(|(name, value)| (name.clone(), value.clone()));
    Value::object(entries.chain([(Str::from(name), value)]))
}

pub(crate) fn block_of<const N: usize>(attributes: [(&str, Attribute); N]) -> Block {
    let attributes = attributes.into_iter().map(|(name, it)| (name.into(), it)).collect();
    Block { attributes, ..Block::default() }
}
