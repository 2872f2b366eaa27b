//! What the engine asks of a provider, whichever protocol it speaks.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use loam_lang::{Path, Severity, Value};
use loam_model::address::{Mode, ProviderSource};
use loam_model::state::{StoredIdentity, StoredObject};

use crate::ProviderSchema;

/// One provider package, from which any number of instances can be started.
#[async_trait]
pub trait ProviderFactory: Send + Sync {
    /// Loaded once. A process that had to be started for it becomes the next `start`.
    async fn schema(&self) -> Result<Arc<ProviderSchema>, Problem>;

    /// A new, unconfigured instance.
    async fn start(&self) -> Result<Arc<dyn Provider>, Problem>;

    /// Shuts down a process that was started for the schema and not used since.
    async fn release(&self);
}

/// One instance, which takes one configuration. A crash or a broken reply is an error `Problem`.
#[async_trait]
pub trait Provider: Send + Sync {
    async fn validate_config(&self, config: &Value) -> Vec<Problem>;
    async fn configure(&self, config: &Value) -> Vec<Problem>;
    async fn validate_resource(&self, mode: Mode, type_name: &str, config: &Value) -> Vec<Problem>;

    /// Decodes a stored object, and its identity, under the current schema.
    async fn upgrade(&self, type_name: &str, stored: &StoredObject) -> Reply<Object>;
    /// Turns an object of another type, from `stored.provider`, into one of `type_name`.
    async fn move_object(
        &self,
        type_name: &str,
        from: (&ProviderSource, &str),
        stored: &StoredObject,
    ) -> Reply<Object>;
    /// The objects that the id stands for, each with its type.
    async fn import(&self, type_name: &str, id: &str) -> Reply<Vec<(String, Object)>>;
    /// A null value means that the object is gone.
    async fn read(&self, type_name: &str, current: &Object, meta: Option<&Value>) -> Reply<Object>;
    async fn plan(&self, change: Change<'_>) -> Reply<Planned>;
    /// May return an object together with errors: what a failed change left behind.
    async fn apply(&self, change: Change<'_>) -> Reply<Applied>;

    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Reply<Value>;

    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Reply<(Value, Lease)>;
    async fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Reply<Lease>;
    async fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Vec<Problem>;

    /// The arguments already have the types of the function's parameters.
    async fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError>;

    /// Asks running calls to end soon. They still reply.
    async fn stop(&self);
    /// Ends the process and waits for it. Dropping an instance kills it.
    async fn close(&self);
}

/// A provider's diagnostic. The engine finds the place in the configuration from `attribute`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub attribute: Option<Path>,
}

impl Problem {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            attribute: None,
        }
    }
}

/// `value` is `None` only together with an error.
#[derive(Debug)]
pub struct Reply<T> {
    pub value: Option<T>,
    pub problems: Vec<Problem>,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), problems: Vec::new() }
    }

    pub fn failed(problem: Problem) -> Self {
        Self { value: None, problems: vec![problem] }
    }
}

/// A resource's value, and the provider's opaque data that travels with it.
#[derive(Debug, Clone)]
pub struct Object {
    pub value: Value,
    pub private: Vec<u8>,
    pub identity: Option<StoredIdentity>,
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Change<'a> {
    pub type_name: &'a str,
    /// Null for a create.
    pub prior: &'a Value,
    /// Proposed, when planning; planned, when applying. Null for a delete.
    pub new: &'a Value,
    pub config: &'a Value,
    pub private: &'a [u8],
    pub identity: Option<&'a StoredIdentity>,
    /// The module's `provider_meta` block.
    pub meta: Option<&'a Value>,
}

#[derive(Debug, Clone)]
pub struct Planned {
    pub object: Object,
    pub requires_replace: Vec<Path>,
    pub legacy_type_system: bool,
}

#[derive(Debug, Clone)]
pub struct Applied {
    pub object: Object,
    pub legacy_type_system: bool,
}

/// What keeps an ephemeral resource open.
#[derive(Debug, Clone, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Debug, Clone)]
pub struct FunctionError {
    pub message: String,
    pub argument: Option<usize>,
}
