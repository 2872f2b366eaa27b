//! The `local-exec` provisioner.

use std::sync::Arc;

use loam_lang::syntax::Name;
use loam_lang::{Diagnostic, Value};
use loam_model::schema::Block;

use crate::Context;

/// The arguments of this kind of provisioner, or why it is refused.
pub fn schema(_kind: &Name) -> Result<Arc<Block>, Diagnostic> {
    todo!()
}

/// Runs the command, passing on each line of output. Where `config` has any mark, neither the
/// command nor its output is shown, in lines or in the error. An interrupt ends the command.
pub async fn run(
    _config: &Value,
    _context: &Context,
    _output: &(dyn Fn(String) + Send + Sync),
) -> Result<(), Diagnostic> {
    todo!()
}
