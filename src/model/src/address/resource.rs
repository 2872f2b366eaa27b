//! Resources, from the block in a module down to one object in state.

use loam_lang::Str;
use serde::{Deserialize, Serialize};

use super::{InstanceKey, ModuleInstance, ModulePath};

/// Ordered as in a state file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Data,
    Ephemeral,
    Managed,
}

/// A block within its module: `data.local_file.a`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

/// A block within the whole configuration, without keys: `module.m.null_resource.a`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub resource: Resource,
}

/// A block within one module instance: `module.m[0].null_resource.a`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceAddr {
    pub module: ModuleInstance,
    pub resource: Resource,
}

/// `module.m[0].null_resource.a["k"]`
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddr {
    pub module: ModuleInstance,
    pub resource: Resource,
    pub key: InstanceKey,
}

/// Eight hex digits that tell an instance's replaced objects apart until they are deleted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeposedKey(pub Str);

/// An instance's current object, or a deposed one: `null_resource.a (deposed object 1a2b3c4d)`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectAddr {
    pub instance: InstanceAddr,
    pub deposed: Option<DeposedKey>,
}

impl ResourceAddr {
    pub fn instance(&self, key: InstanceKey) -> InstanceAddr {
        InstanceAddr { module: self.module.clone(), resource: self.resource.clone(), key }
    }

    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl InstanceAddr {
    pub fn resource_addr(&self) -> ResourceAddr {
        ResourceAddr { module: self.module.clone(), resource: self.resource.clone() }
    }

    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn current(&self) -> ObjectAddr {
        ObjectAddr { instance: self.clone(), deposed: None }
    }
}

impl DeposedKey {
    pub fn random() -> Self {
        Self(format!("{:08x}", rand::random::<u32>()).into())
    }
}
