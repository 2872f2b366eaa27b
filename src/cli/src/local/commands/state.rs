use loam_model::address::{InstanceAddr, Target};
use loam_model::state::{Attributes, StoredObject};

use crate::local::directory::Directory;
use crate::local::state::StateFlag;
use crate::local::variables::VariableFlags;
use crate::local::{Outcome, fail};

#[derive(clap::Subcommand)]
pub enum State {
    /// Print the address of each resource instance
    #[command(alias = "ls")]
    List {
        /// List only what is in these modules or resources
        #[arg(value_name = "ADDRESS")]
        filters: Vec<Target>,
        /// List only the instances whose `id` attribute has this value
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        state: StateFlag,
        #[command(flatten)]
        _variables: VariableFlags,
    },
}

impl State {
    pub async fn run(self, directory: &Directory) -> Outcome {
        let Self::List { filters, id, state, .. } = self;
        let Some(state) = state.read(directory).await? else {
            return fail("There is no state", "Nothing has been applied in this workspace.");
        };
        let has_match =
            |filter: &&Target| state.objects.keys().any(|it| filter.contains(&it.instance));
        if let Some(filter) = filters.iter().find(|filter| !has_match(filter)) {
            return fail(format!("The state holds no {filter}"), "Give no address to list it all.");
        }
        let mut instances: Vec<&InstanceAddr> = (state.objects.iter())
            .filter(|(_, object)| id.is_none() || id_of(object) == id)
            .map(|(address, _)| &address.instance)
            .filter(|address| filters.is_empty() || filters.iter().any(|it| it.contains(address)))
            .collect();
        instances.dedup();
        instances.sort_by_key(|address| address.module.0.len());
        directory.ui.write(&instances.iter().map(|it| format!("{it}\n")).collect::<String>());
        Ok(())
    }
}

fn id_of(object: &StoredObject) -> Option<String> {
    match &object.attributes {
        Attributes::Flat(flat) => flat.get("id").cloned(),
        Attributes::Json(json) => {
            Some(serde_json::from_str::<serde_json::Value>(json).ok()?["id"].as_str()?.into())
        }
    }
}
