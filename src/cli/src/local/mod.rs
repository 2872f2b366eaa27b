//! The commands that work on a directory and its local state, as OpenTofu's do.

mod commands;
mod directory;
mod interrupt;
mod modules;
mod planning;
mod plugins;
mod progress;
mod state;
mod ui;
mod variables;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use loam_lang::{Diagnostic, Diagnostics};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

pub use self::commands::Command;
use self::directory::Directory;
use self::ui::Ui;

/// `Err` holds at least one error.
type Outcome<T = ()> = Result<T, Diagnostics>;

#[derive(clap::Args)]
pub struct Options {
    /// Work in this directory
    #[arg(long, value_name = "DIR")]
    chdir: Option<PathBuf>,
    /// Print no colours, even on a terminal
    #[arg(long, global = true, display_order = 900)]
    no_color: bool,
    /// Print each warning as one line
    #[arg(long, global = true, display_order = 900)]
    compact_warnings: bool,
}

pub async fn run(command: Command, options: Options) -> ExitCode {
    let ui = Arc::new(Ui::new(command.audience(), &options));
    let outcome = async {
        start_logging()?;
        command.run(&Directory::enter(options.chdir.as_deref(), ui.clone())?).await
    };
    ui.finish(outcome.await)
}

fn start_logging() -> Outcome {
    let level = match setting("TF_LOG").map(|level| level.to_lowercase()).as_deref() {
        None | Some("off") => return Ok(()),
        Some(level @ ("error" | "warn" | "info" | "debug")) => level.to_owned(),
        // OpenTofu too takes any other word, such as the common `1`, for the finest level.
        Some(_) => "trace".to_owned(),
    };
    let writer = match setting("TF_LOG_PATH") {
        None => BoxMakeWriter::new(std::io::stderr),
        Some(path) => {
            let file = std::fs::File::options().create(true).append(true).open(&path);
            BoxMakeWriter::new(Mutex::new(file.or_fail(format!("Cannot write the log {path}"))?))
        }
    };
    // Libraries stay silent, since they may log requests with their credentials.
    let filter = EnvFilter::new(format!("loam={level}"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer).init();
    Ok(())
}

/// An environment variable that is set and not empty.
fn setting(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

fn fail<T>(summary: impl Into<String>, detail: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(summary, detail).into())
}

trait OrFail<T> {
    /// Makes the error the detail of a diagnostic.
    fn or_fail(self, summary: impl Into<String>) -> Outcome<T>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, summary: impl Into<String>) -> Outcome<T> {
        self.or_else(|error| {
            let mut sentence = format!("{}.", error.to_string().trim_end_matches('.'));
            if let Some(first) = sentence.get_mut(..1) {
                first.make_ascii_uppercase();
            }
            fail(summary, sentence)
        })
    }
}
