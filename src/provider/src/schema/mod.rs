//! Everything that one provider declares. A resource type is decoded when it is first asked for.

mod decode;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use loam_lang::{Str, Type};
use loam_model::address::Mode;
use loam_model::schema::{Block, FunctionSignature, Schema};

use self::decode::Decoder;
use crate::proto::{Protocol, tfplugin};

#[derive(Debug, Default)]
pub struct ProviderSchema {
    pub config: Arc<Block>,
    pub provider_meta: Option<Arc<Block>>,
    pub functions: BTreeMap<Str, FunctionSignature>,
    pub capabilities: Capabilities,
    types: BTreeMap<Mode, HashMap<String, Entry>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// The provider wants a plan call for deletes too.
    pub plan_destroy: bool,
    pub move_resource_state: bool,
    /// A process works without having been asked for its schema.
    pub schema_call_optional: bool,
}

/// A provider's replies about its schemas, as they came and as the cache holds them.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct RawSchema {
    #[prost(uint32, tag = "1")]
    pub protocol: u32,
    #[prost(message, required, tag = "2")]
    pub schemas: tfplugin::SchemaReply,
    #[prost(message, required, tag = "3")]
    pub identities: tfplugin::IdentitySchemasReply,
}

#[derive(Debug)]
enum Entry {
    Given(ResourceType),
    Encoded {
        decoder: Decoder,
        schema: Bytes,
        identity: Option<tfplugin::IdentitySchema>,
        decoded: OnceLock<Result<ResourceType, String>>,
    },
}

/// A schema with the type of its values, which is too costly to derive for each call.
#[derive(Debug)]
pub(crate) struct ResourceType {
    pub schema: Arc<Schema>,
    pub ty: Type,
}

impl From<Schema> for ResourceType {
    fn from(schema: Schema) -> Self {
        Self { ty: schema.block.ty(), schema: Arc::new(schema) }
    }
}

impl ProviderSchema {
    /// `Ok(None)` where the provider has no such type; `Err` where its schema is malformed.
    pub fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<Arc<Schema>>, String> {
        Ok(self.resource_type(mode, type_name)?.map(|it| it.schema.clone()))
    }

    /// In alphabetical order.
    pub fn type_names(&self, mode: Mode) -> Vec<Str> {
        let names = self.types.get(&mode).into_iter().flat_map(HashMap::keys);
        let mut names: Vec<Str> = names.map(|name| name.as_str().into()).collect();
        names.sort();
        names
    }

    /// Adds a type to the schema of a provider that runs in this process.
    pub fn insert(&mut self, mode: Mode, type_name: &str, schema: Schema) {
        self.types.entry(mode).or_default().insert(type_name.into(), Entry::Given(schema.into()));
    }

    pub(crate) fn resource_type(
        &self,
        mode: Mode,
        type_name: &str,
    ) -> Result<Option<&ResourceType>, String> {
        match self.types.get(&mode).and_then(|types| types.get(type_name)) {
            None => Ok(None),
            Some(Entry::Given(given)) => Ok(Some(given)),
            Some(Entry::Encoded { decoder, schema, identity, decoded }) => decoded
                .get_or_init(|| decoder.resource(schema.clone(), identity.as_ref()).map(Into::into))
                .as_ref()
                .map(Some)
                .map_err(|cause| format!("the schema of {type_name} is malformed: {cause}")),
        }
    }
}

impl TryFrom<RawSchema> for ProviderSchema {
    type Error = String;

    fn try_from(raw: RawSchema) -> Result<Self, String> {
        let decoder = Decoder(Protocol::try_from(raw.protocol)?);
        let entries = |schemas: HashMap<String, Bytes>, mut identities: HashMap<String, _>| {
            let entry = |(name, schema)| {
                let identity = identities.remove(&name);
                (name, Entry::Encoded { decoder, schema, identity, decoded: OnceLock::new() })
            };
            schemas.into_iter().map(entry).collect()
        };
        let reply = raw.schemas;
        let flags = reply.server_capabilities.unwrap_or_default();
        let function = |(name, function): (String, _)| match decode::function(function) {
            Ok(signature) => Ok((name.into(), signature)),
            Err(cause) => Err(format!("function {name}: {cause}")),
        };
        let meta = reply.provider_meta.and_then(|schema| schema.block);
        Ok(Self {
            config: decoder.block(reply.provider.and_then(|schema| schema.block))?,
            provider_meta: meta.map(|block| decoder.block(Some(block))).transpose()?,
            functions: reply.functions.into_iter().map(function).collect::<Result<_, _>>()?,
            capabilities: Capabilities {
                plan_destroy: flags.plan_destroy,
                move_resource_state: flags.move_resource_state,
                schema_call_optional: flags.get_provider_schema_optional,
            },
            types: BTreeMap::from([
                (Mode::Managed, entries(reply.resource_schemas, raw.identities.identity_schemas)),
                (Mode::Data, entries(reply.data_source_schemas, HashMap::new())),
                (Mode::Ephemeral, entries(reply.ephemeral_resource_schemas, HashMap::new())),
            ]),
        })
    }
}
