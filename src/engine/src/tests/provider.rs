//! A provider in this process, whose calls a test can watch.

use std::sync::Arc;

use async_trait::async_trait;
use loam_lang::{Str, Type, Value};
use loam_model::address::{Mode, ProviderSource};
use loam_model::schema::{Attribute, Block, Schema};
use loam_model::state::{Attributes, StoredObject};
use loam_provider::{
    Applied, Change, FunctionError, Lease, Object, Planned, Problem, Provider, ProviderFactory,
    ProviderSchema, Reply,
};
use parking_lot::Mutex;

/// Has `fake_item` and the ephemeral `fake_token`, each with an `input` that it leaves as it is.
#[derive(Clone, Default)]
pub struct Fake {
    pub token_is_required: bool,
    /// `configure TOKEN` and `apply INPUT`.
    pub calls: Arc<Mutex<Vec<String>>>,
}

fn block(name: &str, attribute: Attribute) -> Arc<Block> {
    Arc::new(Block { attributes: [(Str::from(name), attribute)].into(), ..Block::default() })
}

fn text<'a>(value: &'a Value, name: &str) -> &'a str {
    value.get(name).and_then(Value::as_str).unwrap_or("-")
}

fn unsupported<T>() -> Reply<T> {
    Reply::failed(Problem::error("Unsupported", ""))
}

#[async_trait]
impl ProviderFactory for Fake {
    async fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        let token = if self.token_is_required { Attribute::required } else { Attribute::optional };
        let mut all = ProviderSchema::default();
        all.config = block("token", token(Type::String));
        let schema = Schema {
            block: block("input", Attribute::optional(Type::String)),
            ..Schema::default()
        };
        all.insert(Mode::Managed, "fake_item", schema.clone());
        all.insert(Mode::Ephemeral, "fake_token", schema);
        Ok(Arc::new(all))
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(self.clone()))
    }

    async fn release(&self) {}
}

#[async_trait]
impl Provider for Fake {
    async fn validate_config(&self, _: &Value) -> Vec<Problem> {
        vec![]
    }

    async fn configure(&self, config: &Value) -> Vec<Problem> {
        self.calls.lock().push(format!("configure {}", text(config, "token")));
        vec![]
    }

    async fn validate_resource(&self, _: Mode, _: &str, _: &Value) -> Vec<Problem> {
        vec![]
    }

    async fn upgrade(&self, _: &str, stored: &StoredObject) -> Reply<Object> {
        let Attributes::Json(json) = &stored.attributes else { return unsupported() };
        let ty = Type::object([("input", Type::String)]);
        Reply::ok(Value::from_typed_json(json, &ty).unwrap().into())
    }

    async fn move_object(
        &self,
        _: &str,
        _: (&ProviderSource, &str),
        _: &StoredObject,
    ) -> Reply<Object> {
        unsupported()
    }

    async fn import(&self, _: &str, _: &str) -> Reply<Vec<(String, Object)>> {
        unsupported()
    }

    async fn read(&self, _: &str, current: &Object, _: Option<&Value>) -> Reply<Object> {
        Reply::ok(current.clone())
    }

    async fn plan(&self, change: Change<'_>) -> Reply<Planned> {
        // Each call ends after a different number of turns, which shuffles the schedule.
        for _ in 0..rand::random_range(0..8) {
            tokio::task::yield_now().await;
        }
        let object = change.new.clone().into();
        Reply::ok(Planned { object, requires_replace: vec![], legacy_type_system: false })
    }

    async fn apply(&self, change: Change<'_>) -> Reply<Applied> {
        self.calls.lock().push(format!("apply {}", text(change.new, "input")));
        Reply::ok(Applied { object: change.new.clone().into(), legacy_type_system: false })
    }

    async fn read_data(&self, _: &str, _: &Value, _: Option<&Value>) -> Reply<Value> {
        unsupported()
    }

    async fn open_ephemeral(&self, _: &str, config: &Value) -> Reply<(Value, Lease)> {
        Reply::ok((config.clone(), Lease::default()))
    }

    async fn renew_ephemeral(&self, _: &str, _: &[u8]) -> Reply<Lease> {
        unsupported()
    }

    async fn close_ephemeral(&self, _: &str, _: &[u8]) -> Vec<Problem> {
        vec![]
    }

    async fn call_function(&self, _: &str, _: &[Value]) -> Result<Value, FunctionError> {
        Err(FunctionError { message: "unsupported".into(), argument: None })
    }

    async fn stop(&self) {}

    async fn close(&self) {}
}
