//! Providers, their configurations and the instances of those.

use loam_lang::Str;

use super::{InstanceKey, ModulePath};

/// `registry.opentofu.org/hashicorp/null`. Parsing also takes `hashicorp/null` and `null`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource {
    pub host: Str,
    pub namespace: Str,
    pub name: Str,
}

impl ProviderSource {
    pub const DEFAULT_HOST: &str = "registry.opentofu.org";

    /// The provider of `terraform_data` and `terraform_remote_state`, which has no plugin.
    pub fn builtin() -> Self {
        Self { host: "terraform.io".into(), namespace: "builtin".into(), name: "terraform".into() }
    }

    /// The provider that a local name means where `required_providers` does not list it.
    pub fn implied(local_name: &str) -> Self {
        if local_name == "terraform" {
            return Self::builtin();
        }
        Self {
            host: Self::DEFAULT_HOST.into(),
            namespace: "hashicorp".into(),
            name: local_name.into(),
        }
    }

    pub fn is_builtin(&self) -> bool {
        &*self.host == "terraform.io" && &*self.namespace == "builtin"
    }
}

/// `module.m.provider["registry.opentofu.org/hashicorp/null"].alias`
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderConfigAddr {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Str>,
}

/// A configuration, followed by `["key"]` where it has `for_each`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderInstanceAddr {
    pub config: ProviderConfigAddr,
    pub key: InstanceKey,
}
