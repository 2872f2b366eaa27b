//! Reading a state file. Whatever is not wholly understood is refused, never taken for empty.
//!
//! Messages name the faulty field and never quote its value, which may be a secret.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use loam_lang::value::normalise;
use loam_lang::{Path, PathStep, Str, Type, Value};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::*;
use crate::address::{AddressError, DeposedKey, InstanceKey, Mode, Resource};
use crate::json::Json;
use crate::plan::{CheckInstance, CheckResult};

type Fault = String;

impl State {
    /// Reads a state file of version 4.
    pub fn from_json(bytes: &[u8]) -> Result<Self, StateError> {
        let mut file = parse_file(bytes).map_err(StateError)?;
        check_format(&mut file).map_err(StateError)?;
        let mut reader = Reader { state: State::empty(), dependencies: HashMap::new() };
        reader
            .file(file)
            .map_err(|fault| StateError(format!("the state is malformed: {fault}")))?;
        Ok(reader.state)
    }
}

fn parse_file(bytes: &[u8]) -> Result<Fields<'_>, Fault> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(|error| {
        if bytes.trim_ascii().is_empty() {
            "the state file is blank".into()
        } else if std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some()) {
            "the state is not UTF-8 text".into()
        } else if error.is_eof() || matches!(bytes.last(), Some(b'.' | b'-')) {
            format!("the state is cut short: its JSON breaks off after {} bytes", bytes.len())
        } else if error.is_data() {
            "the state is not a JSON object".into()
        } else {
            format!("the state is not valid JSON: {error}")
        }
    })
}

fn check_format(file: &mut Fields<'_>) -> Result<(), Fault> {
    if file.0.contains_key("encryption_version") || file.0.contains_key("encrypted_data") {
        return Err("the state is encrypted, which Loam does not support; have OpenTofu write it \
                    with the `unencrypted` method first"
            .into());
    }
    match file.optional::<u64>("version")? {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version @ ..FORMAT_VERSION) => Err(format!(
            "the state has the old format version {version}, and Loam reads version \
             {FORMAT_VERSION}; apply once with OpenTofu to upgrade it"
        )),
        Some(version) => Err(format!(
            "the state has format version {version}, which is newer than the version \
             {FORMAT_VERSION} that Loam reads"
        )),
        None => Err("this is not a state file: it has no \"version\"".into()),
    }
}

/// The fields of one JSON object that have not been read yet.
#[derive(Deserialize)]
struct Fields<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    fn optional<T: Deserialize<'a>>(&mut self, name: &str) -> Result<Option<T>, Fault> {
        let Some(json) = self.0.remove(name) else { return Ok(None) };
        serde_json::from_str(json.get()).map_err(|_| format!("{name:?} has an invalid value"))
    }

    fn required<T: Deserialize<'a>>(&mut self, name: &str) -> Result<T, Fault> {
        self.optional(name)?.ok_or_else(|| format!("{name:?} is missing"))
    }

    fn or_default<T: Deserialize<'a> + Default>(&mut self, name: &str) -> Result<T, Fault> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    fn json(&mut self, name: &str) -> Result<Option<Str>, Fault> {
        Ok(self.optional::<&RawValue>(name)?.map(|json| compact(json).into()))
    }

    fn address<T: FromStr<Err = AddressError>>(&mut self, name: &str) -> Result<Option<T>, Fault> {
        let text = self.optional::<String>(name)?.filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|AddressError(fault)| fault)).transpose()
    }

    fn rest(self) -> UnknownFields {
        self.0.into_iter().map(|(name, json)| (name, compact(json))).collect()
    }
}

fn compact(json: &RawValue) -> String {
    Json::compacted(json.get()).into()
}

struct Reader<'a> {
    state: State,
    /// By their JSON text, so that the instances of a block share one list.
    dependencies: HashMap<&'a str, Arc<[ConfigResource]>>,
}

impl<'a> Reader<'a> {
    fn file(&mut self, mut file: Fields<'a>) -> Result<(), Fault> {
        file.optional::<String>("terraform_version")?;
        self.state.serial = file.or_default("serial")?;
        self.state.lineage = file.or_default("lineage")?;
        for (name, output) in file.or_default::<BTreeMap<Str, Fields<'a>>>("outputs")? {
            self.output(&name, output).map_err(|fault| format!("in output {name:?}, {fault}"))?;
        }
        for (index, mut fields) in file.or_default::<Vec<_>>("resources")?.into_iter().enumerate() {
            let address = resource_address(&mut fields)
                .map_err(|fault| format!("in resource number {}, {fault}", index + 1))?;
            self.resource(&address, fields).map_err(|fault| format!("in {address}, {fault}"))?;
        }
        for check in file.or_default::<Vec<_>>("check_results")? {
            self.check(check).map_err(|fault| format!("in \"check_results\", {fault}"))?;
        }
        self.keep(Place::File, file);
        Ok(())
    }

    fn keep(&mut self, place: Place, fields: Fields<'_>) {
        if !fields.0.is_empty() {
            self.state.unknown_fields.insert(place, fields.rest());
        }
    }

    fn output(&mut self, name: &Str, mut fields: Fields<'a>) -> Result<(), Fault> {
        let ty = Type::from_json(fields.required::<&RawValue>("type")?.get())
            .map_err(|_| r#""type" has an invalid value"#)?;
        let json = fields.optional::<&RawValue>("value")?.map_or("null", RawValue::get);
        let output = StoredOutput {
            value: Value::from_typed_json(json, &ty)
                .map_err(|_| "the value does not fit its type")?,
            sensitive: fields.or_default("sensitive")?,
            deprecated: fields.optional("deprecated")?,
        };
        self.state.outputs.insert(name.clone(), output);
        self.keep(Place::Output(name.clone()), fields);
        Ok(())
    }

    fn resource(&mut self, address: &ResourceAddr, mut fields: Fields<'a>) -> Result<(), Fault> {
        // Old versions wrote this, which the instances' keys tell too. Kept, it would go stale.
        fields.0.remove("each");
        let provider = fields.address("provider")?;
        for mut instance in fields.or_default::<Vec<Fields<'a>>>("instances")? {
            let address = object_address(address, &mut instance)?;
            let object = self.object(instance, provider.as_ref())?;
            // OpenTofu 1.11 may leave entries for ephemeral resources, which stand for nothing.
            if address.instance.resource.mode != Mode::Ephemeral
                && self.state.objects.insert(address.clone(), Arc::new(object)).is_some()
            {
                return Err(format!("{address} is listed twice"));
            }
        }
        self.keep(Place::Resource(address.clone()), fields);
        Ok(())
    }

    fn object(
        &mut self,
        mut fields: Fields<'a>,
        shared_provider: Option<&ProviderInstanceAddr>,
    ) -> Result<StoredObject, Fault> {
        let provider = fields.address("provider")?.or_else(|| shared_provider.cloned());
        let paths: Vec<Vec<Fields<'a>>> = fields.or_default("sensitive_attributes")?;
        let private = STANDARD.decode(fields.or_default::<String>("private")?);
        Ok(StoredObject {
            provider: provider.ok_or("\"provider\" is missing")?,
            tainted: match fields.or_default::<String>("status")?.as_str() {
                "" => false,
                "tainted" => true,
                _ => return Err("\"status\" has an invalid value".into()),
            },
            schema_version: fields.or_default("schema_version")?,
            attributes: match (fields.json("attributes")?, fields.optional("attributes_flat")?) {
                (Some(json), _) if json.starts_with('{') => Attributes::Json(json),
                (Some(_), _) => return Err("\"attributes\" is not an object".into()),
                (None, Some(flat)) => Attributes::Flat(flat),
                (None, None) => Attributes::Json("{}".into()),
            },
            sensitive_paths: paths.into_iter().map(path).collect::<Result<_, _>>()?,
            private: private.map_err(|_| "\"private\" is not base64")?,
            dependencies: self.dependencies(&mut fields)?,
            create_before_destroy: fields.or_default("create_before_destroy")?,
            identity: match fields.json("identity")? {
                Some(json) => {
                    let schema_version = fields.or_default("identity_schema_version")?;
                    Some(StoredIdentity { schema_version, json })
                }
                None => None,
            },
            unknown_fields: fields.rest(),
        })
    }

    fn dependencies(&mut self, fields: &mut Fields<'a>) -> Result<Arc<[ConfigResource]>, Fault> {
        let text = fields.0.get("dependencies").map_or("", |json| json.get());
        if let Some(shared) = self.dependencies.get(text) {
            fields.0.remove("dependencies");
            return Ok(shared.clone());
        }
        // Terraform 0.12 wrote keys into these addresses.
        let listed: Vec<ResourceAddr> = fields.or_default("dependencies")?;
        let list: Arc<[_]> = listed.iter().map(ResourceAddr::config).collect();
        self.dependencies.insert(text, list.clone());
        Ok(list)
    }

    fn check(&mut self, mut fields: Fields<'a>) -> Result<(), Fault> {
        let mut instances = BTreeMap::new();
        for mut instance in fields.or_default::<Vec<Fields<'a>>>("objects")? {
            let address: String = instance.required("object_addr")?;
            let status = instance.required("status")?;
            let failures = instance.or_default("failure_messages")?;
            instances.insert(address.clone(), CheckInstance { status, failures });
            self.keep(Place::CheckInstance(address), instance);
        }
        let address: String = fields.required("config_addr")?;
        let (kind, status) = (fields.required("object_kind")?, fields.required("status")?);
        self.state.checks.insert(address.clone(), CheckResult { kind, status, instances });
        self.keep(Place::Check(address), fields);
        Ok(())
    }
}

fn resource_address(fields: &mut Fields<'_>) -> Result<ResourceAddr, Fault> {
    let resource = Resource {
        mode: fields.required("mode")?,
        type_name: fields.required("type")?,
        name: fields.required("name")?,
    };
    // Plans and journals hold addresses as text, so each must read back.
    resource.to_string().parse::<Resource>().map_err(|AddressError(fault)| fault)?;
    Ok(ResourceAddr { module: fields.address("module")?.unwrap_or_default(), resource })
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Key {
    Index(usize),
    Name(String),
}

fn object_address(resource: &ResourceAddr, fields: &mut Fields<'_>) -> Result<ObjectAddr, Fault> {
    let key = match fields.optional("index_key")? {
        None => InstanceKey::None,
        Some(Key::Index(index)) => InstanceKey::Index(index),
        Some(Key::Name(name)) => InstanceKey::Name(normalise(&name).into()),
    };
    let deposed = fields.optional::<Str>("deposed")?.filter(|key| !key.is_empty());
    Ok(ObjectAddr { instance: resource.instance(key), deposed: deposed.map(DeposedKey) })
}

fn path(steps: Vec<Fields<'_>>) -> Result<Path, Fault> {
    let mut path = Path::default();
    for mut step in steps {
        path.0.push(match step.required::<String>("type")?.as_str() {
            "get_attr" => PathStep::Attribute(step.required("value")?),
            "index" => match step.required::<Fields<'_>>("value")?.required("value") {
                Ok(Key::Index(index)) => PathStep::Index(index),
                Ok(Key::Name(key)) => PathStep::Key(key.into()),
                // The key is an element of a set, which is then sensitive as a whole.
                Err(_) => break,
            },
            _ => return Err("\"sensitive_attributes\" has an invalid step".into()),
        });
    }
    Ok(path)
}
