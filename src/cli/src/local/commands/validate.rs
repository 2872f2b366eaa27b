use std::process::ExitCode;

use loam_model::json;

use crate::local::Outcome;
use crate::local::directory::Directory;
use crate::local::plugins::Plugins;
use crate::local::variables::VariableFlags;

#[derive(clap::Args)]
pub struct Validate {
    /// Print the verdict and the diagnostics as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Validate {
    pub async fn run(self, directory: &Directory) -> Outcome<ExitCode> {
        let (ui, outcome) = (&directory.ui, self.check(directory).await);
        if !self.json {
            outcome?;
            ui.line("Success! The configuration is valid.");
            return Ok(ExitCode::SUCCESS);
        }
        let mut diagnostics = ui.take_warnings();
        diagnostics.absorb(outcome);
        ui.line(json::validation(&diagnostics.reports()).pretty());
        Ok(ExitCode::from(u8::from(diagnostics.has_errors())))
    }

    async fn check(&self, directory: &Directory) -> Outcome {
        let config = directory.load(&self.variables.inputs(directory)?).await?;
        let plugins = Plugins::find(directory, &config, None)?;
        directory.ui.check(loam_engine::validate(&config, &plugins.context).await)
    }
}
