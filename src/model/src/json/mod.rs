//! OpenTofu's JSON formats for plans, state, outputs, schemas and the messages of a run.
//!
//! As in OpenTofu, plans, state and outputs hold sensitive values in the clear, flagged beside
//! them. The messages of a run hold none.

mod checks;
mod diagnostic;
mod plan;
mod schema;
mod state;
pub mod stream;
mod text;
mod value;

pub use self::diagnostic::validation;
pub use self::plan::{Declarations, plan};
pub use self::schema::{ProviderDescription, provider_schemas};
pub use self::state::{outputs, state};
pub use self::text::{Json, Object};

/// The release of OpenTofu whose formats Loam writes.
pub const OPENTOFU_VERSION: &str = "1.11.5";

/// The one value that JSON cannot hold is an infinite number.
type Written<T = Json> = Result<T, loam_lang::value::JsonError>;
