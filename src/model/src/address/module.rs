//! Modules, as declared and as expanded.

use std::sync::Arc;

use loam_lang::{Str, Value};

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    #[default]
    None,
    Index(usize),
    Name(Str),
}

impl InstanceKey {
    /// The key that a known string or whole number stands for.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(name) => Some(Self::Name(name.into())),
            None => value.as_number()?.to_usize().map(Self::Index),
        }
    }
}

/// The names of the calls from the root module down; empty for the root.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(pub Arc<[Str]>);

impl ModulePath {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn child(&self, name: &Str) -> Self {
        Self(self.0.iter().chain([name]).cloned().collect())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: Str,
    pub key: InstanceKey,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleInstance(pub Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn child(&self, name: &Str, key: InstanceKey) -> Self {
        Self(self.0.iter().cloned().chain([ModuleStep { name: name.clone(), key }]).collect())
    }

    pub fn path(&self) -> ModulePath {
        ModulePath(self.0.iter().map(|step| step.name.clone()).collect())
    }
}
