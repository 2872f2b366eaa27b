//! The shapes that providers declare for their configuration, resources and functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::{Path, Str, Type, Value};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub version: u64,
    pub block: Arc<Block>,
    pub identity: Option<IdentitySchema>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IdentitySchema {
    pub version: u64,
    pub ty: Type,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub attributes: BTreeMap<Str, Attribute>,
    pub blocks: BTreeMap<Str, NestedBlock>,
    pub docs: Docs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    /// What a configured value is converted to. With `nested`, its optional attributes say so.
    pub ty: Type,
    /// Protocol 6's nested attributes. The inner block has attributes only.
    pub nested: Option<NestedBlock>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub docs: Docs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Arc<Block>,
    pub min_items: usize,
    /// Zero means no limit.
    pub max_items: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nesting {
    Single,
    Group,
    List,
    Set,
    Map,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Docs {
    pub description: String,
    pub markdown: bool,
    pub deprecated: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FunctionSignature {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub summary: String,
    pub docs: Docs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub docs: Docs,
}

impl Attribute {
    pub fn required(ty: Type) -> Self {
        Self { required: true, ..Self::of(ty) }
    }
    pub fn optional(ty: Type) -> Self {
        Self { optional: true, ..Self::of(ty) }
    }
    pub fn computed(ty: Type) -> Self {
        Self { computed: true, ..Self::of(ty) }
    }

    fn of(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            docs: Docs::default(),
        }
    }
}

impl Block {
    /// The object type of this block's values, with no attribute optional.
    pub fn ty(&self) -> Type {
        todo!()
    }

    /// The value of an empty body: null attributes, and no nested blocks.
    pub fn empty_value(&self) -> Value {
        todo!()
    }

    /// The paths in `value` that the schema calls sensitive, null ones included.
    pub fn sensitive_paths(&self, _value: &Value) -> Vec<Path> {
        todo!()
    }

    /// The paths in `value` that the schema calls write-only, null ones included.
    pub fn write_only_paths(&self, _value: &Value) -> Vec<Path> {
        todo!()
    }

    /// `value` with every write-only attribute null and unmarked.
    pub fn without_write_only(&self, _value: &Value) -> Value {
        todo!()
    }
}

impl NestedBlock {
    /// `Dynamic` for a list or map of blocks that hold a dynamically typed attribute.
    pub fn ty(&self) -> Type {
        todo!()
    }

    /// The value where no such block is written.
    pub fn empty_value(&self) -> Value {
        todo!()
    }
}
