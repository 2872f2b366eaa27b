//! State as `show -json` prints it, and outputs as `output -json` does.

use std::collections::BTreeMap;

use loam_lang::value::JsonError;
use loam_lang::{Marks, Value};

use super::checks::checks;
use super::value::sensitive_mask;
use super::{Json, OPENTOFU_VERSION, Object, Written};
use crate::address::{InstanceAddr, ModuleInstance, ModuleStep, ObjectAddr, ProviderInstanceAddr};
use crate::plan::Schemas;
use crate::state::{Attributes, State, StoredObject, StoredOutput};

const FORMAT_VERSION: &str = "1.0";

pub fn state(state: &State, schemas: &Schemas) -> Written {
    let document = Object::new().field("format_version", FORMAT_VERSION);
    if state.is_empty() {
        return Ok(document.into());
    }
    let mut root = ModuleTree::default();
    for (address, object) in &state.objects {
        root.add(&address.instance.module, resource(address, object, schemas)?);
    }
    let mut outputs = Object::new();
    for (name, output) in &state.outputs {
        let value = Json::known_parts(&output.value)?;
        let fields = output_flags(output).json_if_some("value", value);
        outputs = outputs.json(name, fields.field("type", &output.value.ty()));
    }
    Ok(document
        .field("terraform_version", OPENTOFU_VERSION)
        .json("values", root.with_outputs(outputs))
        .json_if_set("checks", checks(&state.checks))
        .into())
}

pub fn outputs(state: &State) -> Written {
    outputs_showing(state, |_| true)
}

/// Every output, with its value where `shows` says so.
pub(super) fn outputs_showing(state: &State, shows: fn(&StoredOutput) -> bool) -> Written {
    let mut outputs = Object::new();
    for (name, output) in &state.outputs {
        let value = Json::known_parts(&output.value)?.filter(|_| shows(output));
        let fields = output_flags(output).field("type", &output.value.ty());
        outputs = outputs.json(name, fields.json_if_some("value", value));
    }
    Ok(outputs.into())
}

fn output_flags(output: &StoredOutput) -> Object {
    Object::new()
        .field("sensitive", &output.sensitive)
        .field_if_set("deprecated", &output.deprecated)
}

fn resource(address: &ObjectAddr, object: &StoredObject, schemas: &Schemas) -> Written<Object> {
    let value = decode(&address.instance, object, schemas)?;
    Ok(naming(
        Object::new().field("address", &address.instance),
        &address.instance,
        &object.provider,
    )
    .field("schema_version", &object.schema_version)
    .json_if_set("values", Json::verbatim(value.to_json()?))
    .json("sensitive_values", sensitive_mask(&value))
    .field_if_set("depends_on", &object.dependencies)
    .field_if_set("tainted", &object.tainted)
    .field_if_set("deposed_key", &address.deposed))
}

/// An object that an older provider stored is shown as it was stored, under its own version.
fn decode(address: &InstanceAddr, object: &StoredObject, schemas: &Schemas) -> Written<Value> {
    let resource = &address.resource;
    let schema = schemas.get(&object.provider.config.source, resource.mode, &resource.type_name);
    let schema = schema.ok_or_else(|| JsonError(format!("there is no schema for {address}")))?;
    let value = match &object.attributes {
        Attributes::Json(json) => {
            Value::from_typed_json(json, &schema.block.ty()).or_else(|_| Value::from_json(json))?
        }
        Attributes::Flat(flat) => {
            Value::object(flat.iter().map(|(key, text)| (&**key, Value::string(text))))
        }
    };
    let paths =
        schema.block.sensitive_paths(&value).into_iter().chain(object.sensitive_paths.clone());
    Ok(value.with_path_marks(&paths.map(|path| (path, Marks::SENSITIVE)).collect::<Vec<_>>()))
}

/// Adds the fields that name a resource instance within its module.
pub(super) fn naming(
    fields: Object,
    address: &InstanceAddr,
    provider: &ProviderInstanceAddr,
) -> Object {
    fields
        .field("mode", &address.resource.mode)
        .field("type", &address.resource.type_name)
        .field("name", &address.resource.name)
        .json_if_some("index", address.key.to_json())
        .field("provider_name", &provider.config.source)
}

/// Resources, nested by the module instances that hold them.
#[derive(Default)]
pub(super) struct ModuleTree {
    resources: Vec<Object>,
    /// By address.
    children: BTreeMap<String, ModuleTree>,
}

impl ModuleTree {
    pub fn add(&mut self, module: &ModuleInstance, resource: Object) {
        let (mut tree, mut address) = (self, ModuleInstance::default());
        for ModuleStep { name, key } in module.0.iter() {
            address = address.child(name, key.clone());
            tree = tree.children.entry(address.to_string()).or_default();
        }
        tree.resources.push(resource);
    }

    pub fn with_outputs(self, outputs: Object) -> Object {
        Object::new().json_if_set("outputs", outputs).json("root_module", self.module(""))
    }

    fn module(self, address: &str) -> Object {
        let children = self.children.into_iter().map(|(address, child)| child.module(&address));
        Object::new()
            .json_if_set("resources", Json::array(self.resources))
            .field_if_set("address", address)
            .json_if_set("child_modules", Json::array(children))
    }
}
