//! State: the objects that exist, and the root module's outputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::{Path, Str, Value};
use serde::{Deserialize, Serialize};

use crate::address::{ConfigResource, ObjectAddr, ProviderInstanceAddr};
use crate::plan::CheckResults;

/// Cloning shares the objects. With serde it is the state file's document.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub lineage: String,
    /// Raised by whoever stores the state, and only when its content has changed.
    pub serial: u64,
    pub objects: BTreeMap<ObjectAddr, Arc<StoredObject>>,
    pub outputs: BTreeMap<Str, StoredOutput>,
    pub checks: CheckResults,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredObject {
    pub provider: ProviderInstanceAddr,
    pub tainted: bool,
    pub schema_version: u64,
    pub attributes: Attributes,
    pub sensitive_paths: Vec<Path>,
    pub private: Vec<u8>,
    /// Transitive, sorted by their text, and shared by a block's instances.
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
    pub identity: Option<StoredIdentity>,
    pub unknown_fields: UnknownFields,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attributes {
    /// Compact JSON, which only the provider's schema can turn into a value.
    Json(Str),
    /// As versions before 0.12 stored them.
    Flat(BTreeMap<String, String>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredIdentity {
    pub schema_version: u64,
    pub json: Str,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredOutput {
    /// Known, unmarked and not null.
    pub value: Value,
    pub sensitive: bool,
    pub deprecated: Option<String>,
}

/// Fields that another program wrote, by name, as JSON text. They survive a rewrite.
pub type UnknownFields = BTreeMap<String, String>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StateError(pub String);

impl State {
    /// No objects, serial 0 and a new lineage.
    pub fn empty() -> Self {
        todo!()
    }

    /// Reads a state file of version 4.
    pub fn from_json(_bytes: &[u8]) -> Result<Self, StateError> {
        todo!()
    }

    pub fn to_json(&self) -> Vec<u8> {
        todo!()
    }

    /// Whether the two differ in nothing but their serials.
    pub fn same_content(&self, _other: &State) -> bool {
        todo!()
    }
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, _serializer: S) -> Result<S::Ok, S::Error> {
        todo!()
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: serde::Deserializer<'de>>(_deserializer: D) -> Result<Self, D::Error> {
        todo!()
    }
}
