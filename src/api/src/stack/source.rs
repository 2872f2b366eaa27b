//! Where a Stack's module comes from.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{exactly_one_of, file_names, object_name, relative_path};
use crate::{GoDuration, NameRef};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one_of(&["inline", "configMap", "git", "oci", "registry", "flux"]))]
pub struct Source {
    /// The module's files: text by file name. A name may have directories, for child modules.
    #[schemars(transform = file_names, extend("minProperties" = 1, "maxProperties" = 256))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inline: Option<BTreeMap<String, String>>,
    /// A ConfigMap whose keys are the module's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<NameRef>,
    /// A Git repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitSource>,
    /// An OCI artifact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oci: Option<OciSource>,
    /// A module in a module registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<RegistrySource>,
    /// The artifact of a Flux source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flux: Option<FluxSource>,
    /// The root module's directory within the source.
    #[serde(default = "top_directory")]
    #[schemars(transform = relative_path)]
    pub path: String,
}

impl Default for Source {
    fn default() -> Self {
        Self {
            inline: None,
            config_map: None,
            git: None,
            oci: None,
            registry: None,
            flux: None,
            path: top_directory(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitSource {
    /// The repository's address, over HTTPS or SSH.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// A branch, tag or commit. By default, the repository's HEAD.
    #[serde(rename = "ref")]
    #[schemars(length(min = 1, max = 255))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// How often to ask where the ref points.
    #[serde(default = "git_interval")]
    pub interval: GoDuration,
    /// A Secret with credentials for the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<NameRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciSource {
    /// The repository's address, starting with oci://.
    #[schemars(length(max = 2048), pattern("^oci://.+$"))]
    pub url: String,
    /// A tag or digest. By default, latest.
    #[serde(rename = "ref")]
    #[schemars(length(min = 1, max = 255))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// How often to ask where the tag points.
    #[serde(default = "registry_interval")]
    pub interval: GoDuration,
    /// An image pull Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<NameRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegistrySource {
    /// The module's address, as [HOST/]NAMESPACE/NAME/SYSTEM.
    #[schemars(length(min = 1, max = 1024))]
    pub address: String,
    /// A version constraint. By default, the newest version.
    #[schemars(length(min = 1, max = 255))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// How often to ask for the newest version that fits.
    #[serde(default = "registry_interval")]
    pub interval: GoDuration,
    /// A Secret with a token for the registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<NameRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FluxSource {
    /// The kind of the Flux source.
    pub kind: FluxKind,
    /// Its name, in the Stack's namespace.
    #[schemars(transform = object_name)]
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FluxKind {
    GitRepository,
    #[serde(rename = "OCIRepository")]
    OciRepository,
    Bucket,
}

impl FluxKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitRepository => "GitRepository",
            Self::OciRepository => "OCIRepository",
            Self::Bucket => "Bucket",
        }
    }
}

fn top_directory() -> String {
    ".".to_owned()
}

fn git_interval() -> GoDuration {
    GoDuration::minutes(1)
}

fn registry_interval() -> GoDuration {
    GoDuration::minutes(5)
}
