//! Provider plugins: processes and protocols 5 and 6.
//!
//! Nothing here knows of configuration or plans. Values cross this boundary without marks.

mod factory;
mod interface;
mod schema;

pub use self::factory::{Launch, PluginFactory, Reattach, SchemaCache};
pub use self::interface::*;
pub use self::schema::{Capabilities, ProviderSchema};
