//! The controller's side of a runner: starting one, and answering its calls.

mod launcher;
mod progress;
mod providers;
mod session;

pub use self::launcher::{Launcher, ProcessLauncher};
pub use self::progress::Progress;
pub use self::providers::{Choice, Providers};
pub use self::session::Session;
