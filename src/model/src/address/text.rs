//! Addresses as text.

use super::*;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddressError(pub String);

macro_rules! as_text {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { todo!() }
        }
        impl std::str::FromStr for $name {
            type Err = AddressError;
            fn from_str(_text: &str) -> Result<Self, AddressError> { todo!() }
        }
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

as_text!(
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
