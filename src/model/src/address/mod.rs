//! Addresses of the things in a configuration and in state.
//!
//! Each prints as OpenTofu prints it, parses back from that text, and is stored as that text.

mod module;
mod parse;
mod provider;
mod resource;
mod target;
mod text;

pub use self::module::{InstanceKey, ModuleInstance, ModulePath, ModuleStep};
pub use self::parse::AddressError;
pub use self::provider::{ProviderConfigAddr, ProviderInstanceAddr, ProviderSource};
pub use self::resource::{
    ConfigResource, DeposedKey, InstanceAddr, Mode, ObjectAddr, Resource, ResourceAddr,
};
pub use self::target::Target;
