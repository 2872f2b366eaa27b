//! A file for each command.

mod apply;
mod console;
mod graph;
mod init;
mod output;
mod plan;
mod providers;
mod show;
mod state;
mod validate;
mod version;

use std::process::ExitCode;

use super::Outcome;
use super::directory::Directory;
use super::ui::Audience;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install the providers that the configuration needs
    Init(init::Init),
    /// Check the configuration, without state or credentials
    Validate(validate::Validate),
    /// Show what an apply would change
    Plan(plan::Plan),
    /// Make the changes of a new or saved plan
    Apply(apply::Apply),
    /// Delete everything in state
    Destroy(apply::Apply),
    /// Print the state or a saved plan
    Show(show::Show),
    /// Print the root module's outputs
    Output(output::Output),
    /// Evaluate expressions against the state
    Console(console::Console),
    /// Print the references among objects, for Graphviz
    Graph(graph::Graph),
    /// Describe the providers
    #[command(subcommand)]
    Providers(providers::Providers),
    /// Look into the state
    #[command(subcommand)]
    State(state::State),
    /// Print the version of Loam
    Version(version::Version),
}

impl Command {
    pub(super) fn audience(&self) -> Audience {
        match self {
            Self::Init(_) | Self::Validate(_) => Audience::Person,
            Self::Plan(plan) => plan.run.audience(),
            Self::Apply(apply) | Self::Destroy(apply) => apply.run.audience(),
            _ => Audience::Program,
        }
    }

    pub(super) async fn run(self, directory: &Directory) -> Outcome<ExitCode> {
        match self {
            Self::Plan(plan) => return plan.run(directory).await,
            Self::Validate(validate) => return validate.run(directory).await,
            Self::Init(init) => init.run(directory).await?,
            Self::Apply(apply) => apply.run(directory).await?,
            Self::Destroy(apply) => apply.destroy(directory).await?,
            Self::Show(show) => show.run(directory).await?,
            Self::Output(output) => output.run(directory).await?,
            Self::Console(console) => console.run(directory).await?,
            Self::Graph(graph) => graph.run(directory).await?,
            Self::Providers(providers) => providers.run(directory).await?,
            Self::State(state) => state.run(directory).await?,
            Self::Version(version) => version.run(directory),
        }
        Ok(ExitCode::SUCCESS)
    }
}
