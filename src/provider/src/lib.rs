//! Provider plugins: processes and protocols 5 and 6.
//!
//! Nothing here knows of configuration or plans. Values cross this boundary without marks.

mod cache;
mod connection;
mod factory;
mod interface;
pub mod msgpack;
mod plugin;
mod process;
pub mod proto;
mod reattach;
mod removed_attributes;
mod schema;
mod wire;

pub use self::cache::SchemaCache;
pub use self::factory::PluginFactory;
pub use self::interface::*;
pub use self::process::Launch;
pub use self::reattach::Reattach;
pub use self::schema::{Capabilities, ProviderSchema};
