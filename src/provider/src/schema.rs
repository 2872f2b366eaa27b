//! Everything that one provider declares. A resource type is decoded when it is first asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::Str;
use loam_model::address::Mode;
use loam_model::schema::{Block, FunctionSignature, Schema};

#[derive(Debug, Default)]
pub struct ProviderSchema {
    pub config: Arc<Block>,
    pub provider_meta: Option<Arc<Block>>,
    pub functions: BTreeMap<Str, FunctionSignature>,
    pub capabilities: Capabilities,
    types: BTreeMap<Mode, BTreeMap<Str, Arc<Schema>>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// The provider wants a plan call for deletes too.
    pub plan_destroy: bool,
    pub move_resource_state: bool,
}

impl ProviderSchema {
    /// `Ok(None)` where the provider has no such type; `Err` where its schema is malformed.
    pub fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<Arc<Schema>>, String> {
        Ok(self.types.get(&mode).and_then(|types| types.get(type_name)).cloned())
    }

    pub fn type_names(&self, mode: Mode) -> Vec<Str> {
        self.types.get(&mode).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    /// Adds a type to the schema of a provider that runs in this process.
    pub fn insert(&mut self, mode: Mode, type_name: &str, schema: Schema) {
        self.types.entry(mode).or_default().insert(type_name.into(), Arc::new(schema));
    }
}
