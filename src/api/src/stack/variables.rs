//! The values of a Stack's variables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{any_json, dns_label, exactly_one_of, identifier, object_name};
use crate::{KeyRef, NameRef};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one_of(&["configMapRef", "secretRef"]))]
pub struct VariablesFrom {
    /// A ConfigMap whose keys are variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map_ref: Option<NameRef>,
    /// A Secret whose keys are variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<NameRef>,
    /// Whether the values are sensitive. By default those from a Secret are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitive: Option<bool>,
}

// CEL cannot see a field that has no type, so `oneOf` says that exactly one is set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("oneOf" = [{"required": ["value"]}, {"required": ["valueFrom"]}]))]
pub struct Variable {
    /// The name of a variable of the root module.
    #[schemars(transform = identifier)]
    pub name: String,
    /// The value: any JSON, null included. Set exactly one of value and valueFrom.
    #[schemars(transform = any_json, extend("nullable" = true))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<serde_json::Value>,
    /// Where to read the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_from: Option<VariableSource>,
    /// Whether the value is sensitive. By default one from a Secret is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitive: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one_of(&["secretKeyRef", "configMapKeyRef", "stackOutput"]))]
pub struct VariableSource {
    /// A key of a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_key_ref: Option<KeyRef>,
    /// A key of a ConfigMap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map_key_ref: Option<KeyRef>,
    /// An output of another Stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_output: Option<StackOutputRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StackOutputRef {
    /// The other Stack's name.
    #[schemars(transform = object_name)]
    pub name: String,
    /// Its namespace, by default this Stack's. A Stack elsewhere must share its outputs.
    #[schemars(transform = dns_label)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The output's name.
    #[schemars(transform = identifier)]
    pub output: String,
}
