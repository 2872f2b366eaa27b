//! A provider package, from which plugin processes are started.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use loam_model::address::ProviderSource;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::spawn_blocking;

use crate::connection::Connection;
use crate::plugin::Plugin;
use crate::schema::RawSchema;
use crate::{Launch, Problem, Provider, ProviderFactory, ProviderSchema, Reattach, SchemaCache};

pub struct PluginFactory {
    source: ProviderSource,
    origin: Origin,
    /// With the package's hash.
    cache: Option<(SchemaCache, String)>,
    schema: OnceCell<Result<Arc<ProviderSchema>, Problem>>,
    /// The process that gave the schema, until it becomes an instance.
    spare: Mutex<Option<Connection>>,
}

enum Origin {
    Executable(PathBuf, Launch),
    Running(Reattach),
}

impl PluginFactory {
    pub fn new(source: ProviderSource, executable: PathBuf, launch: Launch) -> Self {
        Self::from_origin(source, Origin::Executable(executable, launch))
    }

    pub fn reattached(source: ProviderSource, reattach: Reattach) -> Self {
        Self::from_origin(source, Origin::Running(reattach))
    }

    /// Takes the schema from the cache. Where it is missing and the cache is writable,
    /// [`ProviderFactory::schema`] fills it in.
    #[must_use]
    pub fn with_cache(self, cache: SchemaCache, package_hash: &str) -> Self {
        Self { cache: Some((cache, package_hash.into())), ..self }
    }

    fn from_origin(source: ProviderSource, origin: Origin) -> Self {
        Self { source, origin, cache: None, schema: OnceCell::new(), spare: Mutex::default() }
    }

    async fn connect(&self) -> Result<Connection, Problem> {
        match &self.origin {
            Origin::Executable(path, launch) => {
                Connection::launch(&self.source, path, launch).await
            }
            Origin::Running(reattach) => Connection::attach(&self.source, reattach).await,
        }
    }

    async fn load_schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        if let Some(schema) = self.cached_schema().await {
            return Ok(Arc::new(schema));
        }
        let connection = self.connect().await?;
        let raw = connection.schema().await?;
        let schema =
            raw.clone().try_into().map_err(|it: String| connection.unusable_schema(&it))?;
        self.cache_schema(raw).await;
        *self.spare.lock().await = Some(connection);
        Ok(Arc::new(schema))
    }

    async fn cached_schema(&self) -> Option<ProviderSchema> {
        let (cache, hash) = self.cache.clone()?;
        spawn_blocking(move || cache.load(&hash)?.try_into().ok()).await.ok()?
    }

    /// A cache that cannot be written costs time, and nothing else.
    async fn cache_schema(&self, raw: RawSchema) {
        let Some((cache, hash)) = self.cache.clone() else { return };
        if let Ok(Err(error)) = spawn_blocking(move || cache.store(&hash, &raw)).await {
            tracing::warn!(provider = %self.source, %error, "the schema could not be cached");
        }
    }
}

#[async_trait]
impl ProviderFactory for PluginFactory {
    async fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        self.schema.get_or_init(|| self.load_schema()).await.clone()
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        let schema = self.schema().await?;
        if let Some(connection) = self.spare.lock().await.take() {
            return Ok(Arc::new(Plugin::new(connection, schema)));
        }
        let connection = self.connect().await?;
        if !schema.capabilities.schema_call_optional {
            connection.schema().await?;
        }
        Ok(Arc::new(Plugin::new(connection, schema)))
    }

    async fn release(&self) {
        let spare = self.spare.lock().await.take();
        if let Some(connection) = spare {
            connection.close().await;
        }
    }
}
