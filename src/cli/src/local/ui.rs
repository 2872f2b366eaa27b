//! All that a command prints or asks. A closed stream never stops the work.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use indicatif::{MultiProgress, ProgressDrawTarget};
use loam_lang::{Diagnostic, Diagnostics, Report};
use loam_model::json::stream::Message;

use super::{Options, Outcome, setting};

pub const NAME_AND_VERSION: &str = concat!("Loam v", env!("CARGO_PKG_VERSION"));

/// Who reads standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    /// It takes one document, so warnings go to standard error.
    Program,
    /// It takes JSON messages, diagnostics among them.
    Stream,
}

pub struct Ui {
    pub audience: Audience,
    /// The lines that live progress redraws, on a terminal.
    pub live: Option<MultiProgress>,
    allows_colour: bool,
    compact_warnings: bool,
    warnings: Mutex<Warnings>,
    write_fault: OnceLock<io::Error>,
}

#[derive(Default)]
struct Warnings {
    waiting: Diagnostics,
    /// An apply repeats many of its plan's warnings.
    shown: HashSet<String>,
}

impl Ui {
    pub fn new(audience: Audience, options: &Options) -> Self {
        let is_plain = setting("TERM").is_some_and(|name| name == "dumb");
        let is_live = audience == Audience::Person && io::stdout().is_terminal() && !is_plain;
        let ui = Self {
            audience,
            live: is_live.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stdout())),
            allows_colour: !options.no_color && setting("NO_COLOR").is_none() && !is_plain,
            compact_warnings: options.compact_warnings,
            warnings: Mutex::default(),
            write_fault: OnceLock::new(),
        };
        if ui.is_stream() {
            ui.send(Message::version(NAME_AND_VERSION));
        }
        ui
    }

    pub fn is_stream(&self) -> bool {
        self.audience == Audience::Stream
    }

    pub fn colour(&self) -> bool {
        self.allows_colour && io::stdout().is_terminal()
    }

    /// Writes exactly `text` to standard output.
    pub fn write(&self, text: &str) {
        let written = self.above_progress(|| {
            let mut stdout = io::stdout().lock();
            stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
        });
        // A reader such as `head` that has seen enough is no fault.
        if let Some(fault) = written.err().filter(|fault| fault.kind() != ErrorKind::BrokenPipe) {
            let _ = self.write_fault.set(fault);
        }
    }

    pub fn write_to_stderr(&self, text: &str) {
        let _ = self.above_progress(|| io::stderr().write_all(text.as_bytes()));
    }

    fn above_progress<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.live {
            Some(live) => live.suspend(write),
            None => write(),
        }
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.write(&format!("{text}\n"));
    }

    pub fn send(&self, message: Message) {
        self.line(message.line(jiff::Timestamp::now()));
    }

    /// A line for a person, or the message that stands for it.
    pub fn say(&self, text: &str, message: impl FnOnce(&str) -> Message) {
        if self.is_stream() { self.send(message(text.trim())) } else { self.line(text) }
    }

    /// Fails if there is an error. Warnings wait, so that they follow the plan and are seen.
    pub fn check(&self, diagnostics: Diagnostics) -> Outcome {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.warnings().waiting.extend(diagnostics);
        Ok(())
    }

    /// For a step that has a result exactly when it has no error.
    pub fn unpack<T>(&self, (result, diagnostics): (Option<T>, Diagnostics)) -> Outcome<T> {
        match result {
            Some(result) => self.check(diagnostics).map(|()| result),
            None => Err(diagnostics),
        }
    }

    pub fn warn(&self, summary: impl Into<String>, detail: impl Into<String>) {
        self.warnings().waiting.push(Diagnostic::warning(summary, detail));
    }

    pub fn take_warnings(&self) -> Diagnostics {
        std::mem::take(&mut self.warnings().waiting)
    }

    fn warnings(&self) -> MutexGuard<'_, Warnings> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn show_warnings(&self) {
        self.show(Diagnostics::new());
    }

    /// Prints the waiting warnings, then `diagnostics`, with the errors last.
    pub fn show(&self, diagnostics: Diagnostics) {
        let (errors, mut warnings): (Vec<_>, Vec<_>) =
            self.take_warnings().into_iter().chain(diagnostics).partition(Diagnostic::is_error);
        warnings.retain(|warning| self.warnings().shown.insert(format!("{warning:?}")));
        if self.is_stream() {
            let reports = warnings.iter().chain(&errors).map(Report::from);
            return reports.for_each(|report| self.send(Message::diagnostic(&report)));
        }
        for (warning, repeats) in without_repeats(&warnings) {
            self.show_warning(warning, repeats);
        }
        for error in &errors {
            let text = Report::from(error).render(self.allows_colour && io::stderr().is_terminal());
            self.write_to_stderr(&format!("\n{text}"));
        }
    }

    fn show_warning(&self, warning: &Diagnostic, repeats: usize) {
        let mut report = Report::from(warning);
        if repeats > 0 {
            report.summary += &format!(" (and {repeats} more like it)");
        }
        if self.compact_warnings {
            let place = warning.span.as_ref().map(|span| format!(", on {span}"));
            let summary = report.summary + &place.unwrap_or_default();
            report = Report::from(&Diagnostic::warning(summary, ""));
        }
        match self.audience {
            Audience::Person => self.write(&format!("\n{}", report.render(self.colour()))),
            _ => self.write_to_stderr(&format!("\n{}", report.render(false))),
        }
    }

    /// `None` once the input has ended.
    pub async fn ask(&self, prompt: &str, hidden: bool) -> Option<String> {
        self.write(prompt);
        let read = move || {
            if hidden && io::stdin().is_terminal() && io::stdout().is_terminal() {
                return console::Term::stdout().read_secure_line().ok();
            }
            io::stdin().lines().next()?.ok()
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    pub fn finish(&self, outcome: Outcome<ExitCode>) -> ExitCode {
        let mut errors = Diagnostics::new();
        let status = errors.absorb(outcome);
        self.show(errors);
        if let Some(fault) = self.write_fault.get() {
            self.write_to_stderr(&format!("Error: Cannot write to standard output\n\n{fault}.\n"));
            return ExitCode::FAILURE;
        }
        status.unwrap_or(ExitCode::FAILURE)
    }
}

/// The first of the warnings that differ only in their instance, and how many others there are.
fn without_repeats(warnings: &[Diagnostic]) -> Vec<(&Diagnostic, usize)> {
    let (mut distinct, mut positions) = (Vec::new(), HashMap::new());
    for warning in warnings {
        let place = warning.span.as_ref().map(|span| (&span.file.name, &span.range));
        let position =
            *positions.entry((&warning.summary, &warning.detail, place)).or_insert(distinct.len());
        match distinct.get_mut(position) {
            Some((_, repeats)) => *repeats += 1,
            None => distinct.push((warning, 0)),
        }
    }
    distinct
}
