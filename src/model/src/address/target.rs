//! Addresses that select many objects, as `-target` takes them.

use loam_lang::Diagnostic;
use loam_lang::syntax::Traversal;

use super::parse::Parts;
use super::{ConfigResource, InstanceAddr, InstanceKey, ModuleInstance, ResourceAddr};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// A last step without a key selects every instance of that call.
    Module(ModuleInstance),
    Resource(ResourceAddr),
    Instance(InstanceAddr),
}

impl Target {
    /// Reads an address as `moved`, `removed` and `import` blocks write it.
    pub fn from_traversal(traversal: &Traversal) -> Result<Self, Diagnostic> {
        Parts::read(traversal, Parts::target).map_err(|fault| {
            let detail = format!("This is not the address of a module or resource: {fault}.");
            Diagnostic::error("Invalid address", detail).at(&traversal.span)
        })
    }

    pub fn contains(&self, instance: &InstanceAddr) -> bool {
        match self {
            Self::Module(module) => {
                let Some((last, outer)) = module.0.split_last() else { return true };
                let next = instance.module.0.strip_prefix(outer).and_then(<[_]>::first);
                next.is_some_and(|step| {
                    step.name == last.name
                        && (last.key == InstanceKey::None || step.key == last.key)
                })
            }
            Self::Resource(ResourceAddr { module, resource }) => {
                *module == instance.module && *resource == instance.resource
            }
            Self::Instance(selected) => selected == instance,
        }
    }

    /// Whether it may select an instance of this block, all keys aside.
    pub fn touches(&self, resource: &ConfigResource) -> bool {
        match self {
            Self::Module(module) => resource.module.0.starts_with(&module.path().0),
            Self::Resource(selected) => selected.config() == *resource,
            Self::Instance(selected) => selected.config() == *resource,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` is whether the target contains the instance, and whether it touches its block.
    fn check(target: &str, instance: &str, expected: (bool, bool)) {
        let (target, instance): (Target, InstanceAddr) =
            (target.parse().unwrap(), instance.parse().unwrap());
        assert_eq!((target.contains(&instance), target.touches(&instance.config())), expected);
    }

    #[test]
    fn only_the_last_missing_key_stands_for_all() {
        check("a.b", "a.b[1]", (true, true));
        check("a.b[0]", "a.b[1]", (false, true));
        check("a.b", "data.a.b", (false, false));
        check("module.m", "module.m[0].module.n.a.b", (true, true));
        check("module.m[1]", "module.m[0].a.b", (false, true));
        check("module.m.module.n", "module.m[0].module.n.a.b", (false, true));
        check("module.m", "a.b", (false, false));
    }
}
