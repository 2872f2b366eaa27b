use std::collections::{BTreeMap, BTreeSet};

use loam_model::address::Mode;
use loam_model::json::{self, ProviderDescription};
use loam_provider::ProviderSchema;

use crate::local::directory::Directory;
use crate::local::plugins::Plugins;
use crate::local::state::StateFlag;
use crate::local::variables::VariableFlags;
use crate::local::{OrFail, Outcome, fail};

#[derive(clap::Subcommand)]
pub enum Providers {
    /// Print the schemas of the providers that the configuration and the state use
    Schema {
        /// Required, since JSON is the only format
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        variables: VariableFlags,
    },
}

impl Providers {
    pub async fn run(self, directory: &Directory) -> Outcome {
        let Self::Schema { json: true, variables } = self else {
            return fail("The -json flag is required", "Schemas are printed only as JSON.");
        };
        let config = directory.load(&variables.inputs(directory)?).await?;
        let mut state = StateFlag::default().read(directory).await?;
        state.iter_mut().for_each(|state| config.adopt_providers(state));
        let plugins = Plugins::find(directory, &config, state.as_ref())?;

        // The built-in provider is no plugin, and is listed only where something uses it.
        let mut sources: BTreeSet<_> = plugins.pins.keys().collect();
        for module in &config.modules {
            sources.extend(module.required_providers.values().map(|required| &required.source));
            sources.extend(module.resources.values().map(|block| &block.provider.config.source));
        }
        let objects = state.iter().flat_map(|state| state.objects.values());
        sources.extend(objects.map(|object| &object.provider.config.source));

        let mut descriptions = BTreeMap::new();
        for source in sources {
            let description = describe(&*plugins.schema(source).await?);
            descriptions.insert(
                source.clone(),
                description.or_fail(format!("Invalid schema in {source}"))?,
            );
        }
        directory.ui.line(json::provider_schemas(&descriptions));
        Ok(())
    }
}

fn describe(provider: &ProviderSchema) -> Result<ProviderDescription, String> {
    let mut types = BTreeMap::<_, BTreeMap<_, _>>::new();
    for mode in [Mode::Managed, Mode::Data, Mode::Ephemeral] {
        for name in provider.type_names(mode) {
            let schema = provider.resource(mode, &name)?;
            types.entry(mode).or_default().extend(schema.map(|schema| (name, schema)));
        }
    }
    Ok(ProviderDescription {
        config: provider.config.clone(),
        types,
        functions: provider.functions.clone(),
    })
}
