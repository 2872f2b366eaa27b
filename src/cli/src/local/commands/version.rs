use loam_model::json::{Json, OPENTOFU_VERSION, Object};

use crate::local::directory::Directory;
use crate::local::ui::NAME_AND_VERSION;

#[derive(clap::Args)]
pub struct Version {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Version {
    pub fn run(self, directory: &Directory) {
        if !self.json {
            return directory
                .ui
                .line(format!("{NAME_AND_VERSION}, following OpenTofu {OPENTOFU_VERSION}"));
        }
        let versions = Object::new()
            .field("loam_version", env!("CARGO_PKG_VERSION"))
            .field("terraform_version", OPENTOFU_VERSION);
        directory.ui.line(Json::from(versions).pretty());
    }
}
