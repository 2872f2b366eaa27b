//! What `plan`, `apply` and `destroy` share: their flags, and the way to a plan.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use loam_engine::Configuration;
use loam_lang::{Diagnostics, Str, Value};
use loam_model::address::{InstanceAddr, Mode, Target};
use loam_model::json::stream::Message;
use loam_model::plan::{Plan, PlanMode, PlanOptions};
use loam_model::render;
use loam_model::state::State;

use super::directory::{Directory, has_files};
use super::interrupt::Interrupts;
use super::plugins::{DEFAULT_PARALLELISM, Plugins};
use super::state::StateFile;
use super::ui::{Audience, Ui};
use super::variables::{VariableFlags, ask_for_missing, may_ask};
use super::{OrFail, Outcome, fail};

/// The flags that decide what a plan holds.
#[derive(clap::Args)]
pub struct PlanFlags {
    /// Plan to delete everything in state
    #[arg(long)]
    pub destroy: bool,
    /// Plan only to record what changed outside
    #[arg(long)]
    refresh_only: bool,
    /// With =false, trust state and do not read the real objects
    #[arg(long, default_value_t = true)]
    refresh: bool,
    /// Plan only this module or resource, and what it needs
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Target>,
    /// Like -target, for each address in a file
    #[arg(long, value_name = "FILE")]
    target_file: Vec<PathBuf>,
    /// Leave out this module or resource, and what needs it
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Target>,
    /// Like -exclude, for each address in a file
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
    /// Replace this instance even if nothing forces that
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<InstanceAddr>,
}

impl PlanFlags {
    pub fn options(&self) -> Outcome<PlanOptions> {
        let conflict = |detail: &str| fail("Conflicting flags", detail);
        let mode = match (self.destroy, self.refresh_only, self.refresh) {
            (true, true, _) => return conflict("A plan either destroys or is -refresh-only."),
            (_, true, false) => return conflict("-refresh=false leaves -refresh-only no work."),
            (true, ..) => PlanMode::Destroy,
            (_, true, _) => PlanMode::RefreshOnly,
            _ => PlanMode::Normal,
        };
        let targets = with_files(&self.target, &self.target_file)?;
        let excludes = with_files(&self.exclude, &self.exclude_file)?;
        if !targets.is_empty() && !excludes.is_empty() {
            return conflict("Use either -target and -target-file, or -exclude and -exclude-file.");
        }
        if mode != PlanMode::Normal && !self.replace.is_empty() {
            return conflict("-replace has no meaning where a plan only destroys or refreshes.");
        }
        if let Some(address) = self.replace.iter().find(|it| it.resource.mode != Mode::Managed) {
            let detail =
                format!("Only a managed resource can be replaced, which {address} is not.");
            return fail("Invalid -replace flag", detail);
        }
        let (skip_refresh, replace) = (!self.refresh, self.replace.clone());
        Ok(PlanOptions { mode, skip_refresh, targets, excludes, replace, ..Default::default() })
    }
}

/// A file has an address on each line, apart from blank ones and comments.
fn with_files(typed: &[Target], files: &[PathBuf]) -> Outcome<Vec<Target>> {
    let mut targets = typed.to_vec();
    for path in files {
        let (name, count_before) = (path.display(), targets.len());
        let text = std::fs::read_to_string(path).or_fail(format!("Cannot read {name}"))?;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                targets.push(line.parse().or_fail(format!("Invalid address on {name}:{number}"))?);
            }
        }
        if targets.len() == count_before {
            let detail = "An empty list would select everything. Leave the flag out to mean that.";
            return fail(format!("No address in {name}"), detail);
        }
    }
    Ok(targets)
}

/// The flags that decide how a run goes.
#[derive(clap::Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With =false, fail instead of asking a question
    #[arg(long, default_value_t = true)]
    pub input: bool,
    /// Print a JSON message on each line
    #[arg(long)]
    json: bool,
    /// How many operations may run at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PARALLELISM)]
    parallelism: NonZeroUsize,
    /// With =false, do not lock the state
    #[arg(long, default_value_t = true)]
    lock: bool,
    /// How long to wait for the lock, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    lock_timeout: Duration,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = if text == "0" { "0s" } else { text }.parse::<jiff::SignedDuration>().ok();
    parsed.and_then(|it| it.try_into().ok()).ok_or("write a duration such as 30s or 1h30m")
}

impl RunFlags {
    pub fn audience(&self) -> Audience {
        if self.json { Audience::Stream } else { Audience::Person }
    }
}

/// A configuration with its variables, providers and locked state.
pub struct Run {
    pub ui: Arc<Ui>,
    pub config: Arc<Configuration>,
    pub variables: BTreeMap<Str, Value>,
    pub file: StateFile,
    pub plugins: Plugins,
    pub interrupts: Interrupts,
}

impl Run {
    /// `operation` tells others who holds the lock.
    pub async fn open(
        directory: &Directory,
        (config, variables): (Arc<Configuration>, BTreeMap<Str, Value>),
        flags: &RunFlags,
        operation: &'static str,
    ) -> Outcome<Self> {
        let ui = directory.ui.clone();
        let interrupts = Interrupts::listen(ui.clone())?;
        let patience = flags.lock.then_some(flags.lock_timeout);
        let opening = StateFile::open(directory, &config, operation, patience);
        let file = interrupts.until_first(opening).await??;
        let mut plugins = Plugins::find(directory, &config, file.state())?;
        plugins.context.parallelism = flags.parallelism;
        plugins.context.interrupt = interrupts.first.clone();
        Ok(Self { ui, config, variables, file, plugins, interrupts })
    }

    /// Plans the directory's configuration, and shows the plan.
    pub async fn plan(
        directory: &Directory,
        options: PlanOptions,
        flags: &RunFlags,
        operation: &'static str,
    ) -> Outcome<(Self, Plan)> {
        let loaded = load(directory, options.mode, flags).await?;
        let run = Self::open(directory, loaded, flags, operation).await?;
        let empty = State::empty();
        let (state, context) = (run.file.state().unwrap_or(&empty), &run.plugins.context);
        let planning =
            loam_engine::plan(&run.config, state, run.variables.clone(), options, context);
        let mut plan = run.ui.unpack(run.interrupts.until_second(planning).await?)?;
        let pins = run.plugins.pins.clone().into_iter();
        plan.providers = pins.filter_map(|(source, pin)| Some((source, pin?))).collect();
        if run.ui.is_stream() {
            Message::plan(&plan).into_iter().for_each(|message| run.ui.send(message));
        } else {
            run.ui.line(format!("\n{}", render::plan(&plan, run.ui.colour()).trim_matches('\n')));
        }
        run.ui.show_warnings();
        Ok((run, plan))
    }
}

async fn load(
    directory: &Directory,
    mode: PlanMode,
    flags: &RunFlags,
) -> Outcome<(Arc<Configuration>, BTreeMap<Str, Value>)> {
    let mut inputs = flags.variables.inputs(directory)?;
    let config = directory.load(&inputs).await?;
    if !has_files(&config) && mode != PlanMode::Destroy {
        let detail = format!(
            "{} holds no .tf or .tofu file. To delete all that is in state, use -destroy.",
            directory.root.display()
        );
        return fail("No configuration files", detail);
    }
    if may_ask(flags.input, &directory.ui) {
        ask_for_missing(&config, &mut inputs, &directory.ui).await;
    }
    let mut diagnostics = Diagnostics::new();
    let variables = config.root_values(&inputs, &mut diagnostics);
    directory.ui.check(diagnostics)?;
    Ok((config, variables))
}
