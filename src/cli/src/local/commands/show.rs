use std::path::{Path, PathBuf};

use loam_model::json;
use loam_model::plan::{Plan, Schemas};
use loam_model::render;
use loam_model::state::State;

use crate::local::directory::Directory;
use crate::local::plugins::Plugins;
use crate::local::state::StateFlag;
use crate::local::variables::VariableFlags;
use crate::local::{OrFail, Outcome, fail};

#[derive(clap::Args)]
pub struct Show {
    /// A saved plan or a state file; by default, the directory's state
    #[arg(conflicts_with_all = ["plan", "state"])]
    file: Option<PathBuf>,
    /// Show this saved plan
    #[arg(long, value_name = "FILE", conflicts_with = "state")]
    plan: Option<PathBuf>,
    /// Show the directory's state
    #[arg(long)]
    state: bool,
    /// Print JSON, with sensitive values
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Show {
    pub async fn run(self, directory: &Directory) -> Outcome {
        let text = match self.file.as_ref().or(self.plan.as_ref()) {
            Some(path) => self.show_file(directory, path).await?,
            None => self.show_state(directory, StateFlag::default().read(directory).await?).await?,
        };
        directory.ui.line(text.trim_matches('\n'));
        Ok(())
    }

    async fn show_file(&self, directory: &Directory, path: &Path) -> Outcome<String> {
        let summary = format!("Cannot show {}", path.display());
        let bytes = std::fs::read(path).or_fail(&summary)?;
        if self.plan.is_none() && !Plan::is_plan_file(&bytes) {
            let state = State::from_json(&bytes).map_err(|it| format!("it is no plan, and {it}"));
            return self.show_state(directory, Some(state.or_fail(summary)?)).await;
        }
        let plan = Plan::from_bytes(&bytes).or_fail(&summary)?;
        if !self.json {
            return Ok(render::plan(&plan, directory.ui.colour()));
        }
        let declarations = loam_engine::declarations(&plan, &directory.root).await?;
        Ok(json::plan(&plan, declarations).or_fail(summary)?.into())
    }

    async fn show_state(&self, directory: &Directory, state: Option<State>) -> Outcome<String> {
        if state.is_none() && !self.json {
            return Ok("No state.".into());
        }
        let mut state = state.unwrap_or_else(State::empty);
        let schemas = self.schemas(directory, &mut state).await?;
        if !self.json {
            return Ok(render::state(&state, &schemas, directory.ui.colour()));
        }
        Ok(json::state(&state, &schemas).or_fail("Cannot show the state")?.into())
    }

    /// Without its schema, an object's sensitive attributes cannot be told.
    async fn schemas(&self, directory: &Directory, state: &mut State) -> Outcome<Schemas> {
        let mut schemas = Schemas::default();
        if state.objects.is_empty() {
            return Ok(schemas);
        }
        let config = directory.load(&self.variables.inputs(directory)?).await?;
        config.adopt_providers(state);
        let plugins = Plugins::find(directory, &config, Some(state))?;
        for (address, object) in &state.objects {
            let (source, resource) = (&object.provider.config.source, &address.instance.resource);
            let (mode, type_name) = (resource.mode, &resource.type_name);
            if schemas.get(source, mode, type_name).is_some() {
                continue;
            }
            let summary = format!("Cannot show {address}");
            match plugins.schema(source).await?.resource(mode, type_name).or_fail(&summary)? {
                Some(schema) => schemas.insert(source, mode, type_name, schema),
                None => return fail(summary, format!("{source} has no type {type_name:?}.")),
            }
        }
        Ok(schemas)
    }
}
