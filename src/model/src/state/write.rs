//! Writing a state file, byte for byte as OpenTofu does.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use loam_lang::{Path, PathStep, Str};

use super::{Attributes, FORMAT_VERSION, Place, State, StoredObject, StoredOutput, UnknownFields};
use crate::address::{InstanceKey, ObjectAddr, Resource};
use crate::json::{Json, OPENTOFU_VERSION, Object};
use crate::plan::{CheckInstance, CheckResult};

type Instance<'a> = (&'a ObjectAddr, &'a StoredObject);

impl State {
    pub fn to_json(&self) -> Vec<u8> {
        format!("{}\n", self.document()).into_bytes()
    }

    pub(super) fn document(&self) -> Json {
        let outputs =
            self.outputs.iter().filter_map(|(name, it)| Some((name, self.output(name, it)?)));
        let checks = self.checks.iter().map(|(address, result)| self.check(address, result));
        let checks = if self.checks.is_empty() { Json::null() } else { Json::array(checks) };
        let file = Object::new()
            .field("version", &FORMAT_VERSION)
            .field("terraform_version", OPENTOFU_VERSION)
            .field("serial", &self.serial)
            .field("lineage", &self.lineage)
            .json("outputs", Json::object(outputs))
            .json("resources", self.resources())
            .json("check_results", checks);
        self.with_unknown(file, &Place::File)
    }

    /// JSON has no infinity. An output that holds one is left out, so that the objects are saved.
    fn output(&self, name: &Str, output: &StoredOutput) -> Option<Json> {
        let ty = output.value.ty();
        let fields = Object::new()
            .json("value", Json::verbatim(output.value.to_typed_json(&ty).ok()?))
            .field("type", &ty)
            .field_if_set("sensitive", &output.sensitive)
            .field_if_set("deprecated", &output.deprecated);
        Some(self.with_unknown(fields, &Place::Output(name.clone())))
    }

    /// Modules are ordered by their text, so that `module.m[10]` precedes `module.m[2]`.
    fn resources(&self) -> Json {
        let mut resources = BTreeMap::<(String, &Resource), Vec<Instance<'_>>>::new();
        for (address, object) in &self.objects {
            let key = (address.instance.module.to_string(), &address.instance.resource);
            resources.entry(key).or_default().push((address, object));
        }
        Json::array(resources.values().map(|instances| self.resource(instances)))
    }

    fn resource(&self, instances: &[Instance<'_>]) -> Json {
        let (address, first) = (instances[0].0.instance.resource_addr(), instances[0].1);
        let is_shared = first.provider.key == InstanceKey::None
            && instances.iter().all(|(_, object)| object.provider == first.provider);
        let fields = Object::new()
            .field_if_set("module", &address.module)
            .field("mode", &address.resource.mode)
            .field("type", &address.resource.type_name)
            .field("name", &address.resource.name)
            .field_if_set("provider", &is_shared.then_some(&first.provider))
            .json("instances", Json::array(instances.iter().map(|it| instance(*it, !is_shared))));
        self.with_unknown(fields, &Place::Resource(address))
    }

    fn check(&self, address: &str, result: &CheckResult) -> Json {
        let instances =
            result.instances.iter().map(|(address, it)| self.check_instance(address, it));
        let instances =
            if result.instances.is_empty() { Json::null() } else { Json::array(instances) };
        let fields = Object::new()
            .field("object_kind", &result.kind)
            .field("config_addr", address)
            .field("status", &result.status)
            .json("objects", instances);
        self.with_unknown(fields, &Place::Check(address.into()))
    }

    fn check_instance(&self, address: &str, instance: &CheckInstance) -> Json {
        let fields = Object::new()
            .field("object_addr", address)
            .field("status", &instance.status)
            .field_if_set("failure_messages", &instance.failures);
        self.with_unknown(fields, &Place::CheckInstance(address.into()))
    }

    fn with_unknown(&self, fields: Object, place: &Place) -> Json {
        append(fields, self.unknown_fields.get(place).unwrap_or(&UnknownFields::new()).iter())
    }
}

fn append<'a>(fields: Object, more: impl Iterator<Item = (&'a String, &'a String)>) -> Json {
    more.fold(fields, |fields, (name, json)| fields.json(name, Json::verbatim(json))).into()
}

fn instance((address, object): Instance<'_>, names_provider: bool) -> Json {
    let mut fields = Object::new()
        .json_if_some("index_key", address.instance.key.to_json())
        .field_if_set("status", &object.tainted.then_some("tainted"))
        .field_if_set("deposed", &address.deposed)
        .field_if_set("provider", &names_provider.then_some(&object.provider))
        .field("schema_version", &object.schema_version);
    fields = match &object.attributes {
        Attributes::Json(json) => fields.json("attributes", Json::verbatim(&**json)),
        Attributes::Flat(flat) => fields.field("attributes_flat", flat),
    };
    fields = fields
        .json("sensitive_attributes", Json::array(object.sensitive_paths.iter().map(path)))
        .field_if_set("private", &STANDARD.encode(&object.private))
        .field_if_set("dependencies", &object.dependencies)
        .field_if_set("create_before_destroy", &object.create_before_destroy);
    if let Some(identity) = &object.identity {
        fields = fields
            .json("identity", Json::verbatim(&*identity.json))
            .field("identity_schema_version", &identity.schema_version);
    }
    // Terraform writes the version also where there is no identity, and there may be one by now.
    let is_written = |name: &str| object.identity.is_some() && name == "identity_schema_version";
    append(fields, object.unknown_fields.iter().filter(|(name, _)| !is_written(name)))
}

fn path(path: &Path) -> Json {
    let index = |key: Json, ty: &str| Object::new().json("value", key).field("type", ty).into();
    Json::array(path.0.iter().map(|step| {
        let (kind, value) = match step {
            PathStep::Attribute(name) => ("get_attr", Json::of(name)),
            PathStep::Key(key) => ("index", index(Json::of(key), "string")),
            PathStep::Index(position) => ("index", index(Json::of(position), "number")),
        };
        Object::new().field("type", kind).json("value", value)
    }))
}

impl InstanceKey {
    pub fn to_json(&self) -> Option<Json> {
        match self {
            Self::None => None,
            Self::Index(index) => Some(Json::of(index)),
            Self::Name(name) => Some(Json::of(name)),
        }
    }
}
