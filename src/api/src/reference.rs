//! References to objects in the Stack's own namespace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{data_key, object_name};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NameRef {
    /// The object's name, in the Stack's namespace.
    #[schemars(transform = object_name)]
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    /// The object's name, in the Stack's namespace.
    #[schemars(transform = object_name)]
    pub name: String,
    /// The key in the object's data.
    #[schemars(transform = data_key)]
    pub key: String,
}
