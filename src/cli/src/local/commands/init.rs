use loam_fetch::{LockFile, LockMode};

use crate::local::directory::{Directory, has_files};
use crate::local::modules::Modules;
use crate::local::plugins::{faults, installer};
use crate::local::state::StateFlag;
use crate::local::variables::VariableFlags;
use crate::local::{Outcome, fail};

#[derive(clap::Args)]
pub struct Init {
    /// Choose the newest allowed versions, whatever the lock file says, and fetch modules anew
    #[arg(long)]
    upgrade: bool,
    /// With =false, use the modules that are installed and fetch none
    #[arg(long, default_value_t = true)]
    get: bool,
    /// Fail instead of changing the lock file
    #[arg(long, value_name = "MODE", value_parser = ["readonly"])]
    lockfile: Option<String>,
    /// With =false, look at neither the backend block nor the state
    #[arg(long, default_value_t = true)]
    backend: bool,
    #[command(flatten)]
    variables: VariableFlags,
    // Scripts pass these. They hold already: init asks nothing, locks nothing and remembers no
    // backend.
    #[arg(long, hide = true)]
    input: bool,
    #[arg(long, hide = true)]
    lock: bool,
    #[arg(long, hide = true)]
    lock_timeout: Option<String>,
    #[arg(long, hide = true)]
    reconfigure: bool,
}

impl Init {
    pub async fn run(self, directory: &Directory) -> Outcome {
        let mode = match (self.upgrade, self.lockfile.is_some()) {
            (true, true) => {
                return fail(
                    "Conflicting flags",
                    "-upgrade changes what -lockfile=readonly keeps.",
                );
            }
            (true, false) => LockMode::Upgrade,
            (false, true) => LockMode::ReadOnly,
            (false, false) => LockMode::Keep,
        };
        let ui = &directory.ui;
        let modules = if self.get {
            Modules::installing(directory, self.upgrade)?
        } else {
            Modules::installed(directory)?
        };
        let config = directory.load_from(&modules, &self.variables.inputs(directory)?).await;
        modules.finish()?;
        let config = config?;
        let state = if self.backend { StateFlag::default().read(directory).await? } else { None };
        if !has_files(&config) && state.is_none() {
            ui.line("This directory holds no configuration, so there is nothing to install.");
            return Ok(());
        }
        let requirements = config.requirements(state.as_ref());
        let installation = installer(directory)?.install(&requirements, mode).map_err(faults)?;
        for warning in installation.warnings {
            ui.warn("A provider needs attention", warning);
        }
        for (source, version) in &installation.versions {
            ui.line(format!("Using {source} {version}"));
        }
        if installation.lock_file_changed {
            ui.line(format!("Wrote {}; commit it to keep these versions.", LockFile::NAME));
        }
        ui.line("Initialised.");
        Ok(())
    }
}
