//! Addresses as text: printing them, and storing them in that form.

use std::fmt::{self, Display, Formatter};

use loam_lang::syntax::quote;

use super::*;

impl Display for InstanceKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", quote(name)),
        }
    }
}

impl Display for ModulePath {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut steps = self.0.iter().enumerate();
        steps.try_for_each(|(depth, name)| write!(f, "{}module.{name}", dot(depth == 0)))
    }
}

impl Display for ModuleInstance {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, ModuleStep { name, key })| {
            write!(f, "{}module.{name}{key}", dot(depth == 0))
        })
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let prefix = match self.mode {
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
            Mode::Managed => "",
        };
        write!(f, "{prefix}{}.{}", self.type_name, self.name)
    }
}

impl Display for ConfigResource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, dot(self.module.is_root()), self.resource)
    }
}

impl Display for ResourceAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, dot(self.module.is_root()), self.resource)
    }
}

impl Display for InstanceAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}{}", self.module, dot(self.module.is_root()), self.resource, self.key)
    }
}

impl Display for ObjectAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.deposed {
            None => write!(f, "{}", self.instance),
            Some(DeposedKey(key)) => write!(f, "{} (deposed object {key})", self.instance),
        }
    }
}

impl Display for ProviderSource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

impl Display for ProviderConfigAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}provider[\"{}\"]", self.module, dot(self.module.is_root()), self.source)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl Display for ProviderInstanceAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.config, self.key)
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}

fn dot(at_start: bool) -> &'static str {
    if at_start { "" } else { "." }
}

macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

stored_as_text!(
    InstanceKey,
    ModulePath,
    ModuleInstance,
    Resource,
    ConfigResource,
    ResourceAddr,
    InstanceAddr,
    ObjectAddr,
    ProviderSource,
    ProviderConfigAddr,
    ProviderInstanceAddr,
    Target
);
