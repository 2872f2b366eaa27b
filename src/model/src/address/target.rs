//! Addresses that select many objects, as `-target` takes them.

use loam_lang::Diagnostic;
use loam_lang::syntax::Traversal;

use super::{ConfigResource, InstanceAddr, ModuleInstance, ResourceAddr};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// A last step without a key selects every instance of that call.
    Module(ModuleInstance),
    Resource(ResourceAddr),
    Instance(InstanceAddr),
}

impl Target {
    /// Reads an address as `moved`, `removed` and `import` blocks write it.
    pub fn from_traversal(_traversal: &Traversal) -> Result<Self, Diagnostic> {
        todo!()
    }

    pub fn contains(&self, _instance: &InstanceAddr) -> bool {
        todo!()
    }

    /// Whether it may select an instance of this block, all keys aside.
    pub fn touches(&self, _resource: &ConfigResource) -> bool {
        todo!()
    }
}
