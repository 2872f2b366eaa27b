use crate::local::Outcome;
use crate::local::directory::Directory;
use crate::local::plugins::Plugins;
use crate::local::variables::VariableFlags;

#[derive(clap::Args)]
pub struct Graph {
    #[command(flatten)]
    variables: VariableFlags,
}

impl Graph {
    pub async fn run(self, directory: &Directory) -> Outcome {
        let config = directory.load(&self.variables.inputs(directory)?).await?;
        let plugins = Plugins::find(directory, &config, None)?;
        directory
            .ui
            .line(loam_engine::reference_graph(&config, &plugins.context).await?.trim_end());
        Ok(())
    }
}
