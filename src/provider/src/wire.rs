//! Between the protocol's messages and the values, objects and problems of the interface.

use std::time::{Duration, SystemTime};

use loam_lang::{Path, PathStep, Severity, Type, Value};
use loam_model::address::ProviderSource;
use loam_model::state::{Attributes, StoredIdentity};

use crate::proto::tfplugin::attribute_path::step::Selector;
use crate::proto::tfplugin::{self, DynamicValue, diagnostic};
use crate::schema::ResourceType;
use crate::{Lease, Object, Problem, Reply, msgpack};

/// Encodes and decodes for one provider, which its problems name.
#[derive(Clone, Copy)]
pub struct Codec<'a>(pub &'a ProviderSource);

impl Codec<'_> {
    /// Always `Some`, as the fields of messages want it.
    pub fn encode(self, value: &Value, ty: &Type) -> Result<Option<DynamicValue>, Problem> {
        let msgpack = msgpack::encode(value, ty).map_err(|error| self.misfit(error))?;
        Ok(Some(DynamicValue { msgpack, json: Vec::new() }))
    }

    /// A value that the provider left out is null.
    pub fn decode(self, encoded: Option<DynamicValue>, ty: &Type) -> Result<Value, Problem> {
        let DynamicValue { msgpack, json } = encoded.unwrap_or_default();
        if !msgpack.is_empty() {
            return msgpack::decode(&msgpack, ty).map_err(|error| self.invalid_reply(error));
        }
        if json.is_empty() {
            return Ok(Value::null(ty.clone()));
        }
        Value::from_typed_json(&String::from_utf8_lossy(&json), ty)
            .map_err(|error| self.invalid_reply(error))
    }

    pub fn misfit(self, cause: impl std::fmt::Display) -> Problem {
        let detail = format!("This does not fit the schema of the provider {}: {cause}.", self.0);
        Problem::error("Value cannot be sent to the provider", detail)
    }

    fn invalid_reply(self, cause: impl std::fmt::Display) -> Problem {
        let source = self.0;
        let detail = format!(
            "The provider {source} returned a value that does not fit its own schema: {cause}. \
             This is a fault in the provider."
        );
        Problem::error("Provider returned an invalid value", detail)
    }
}

/// The codec for one resource type.
#[derive(Clone, Copy)]
pub struct ResourceCodec<'a> {
    pub codec: Codec<'a>,
    pub declared: &'a ResourceType,
}

impl ResourceCodec<'_> {
    pub fn encode(self, value: &Value) -> Result<Option<DynamicValue>, Problem> {
        self.codec.encode(value, &self.declared.ty)
    }

    pub fn decode(self, encoded: Option<DynamicValue>) -> Result<Value, Problem> {
        self.codec.decode(encoded, &self.declared.ty)
    }

    pub fn object(
        self,
        value: Option<DynamicValue>,
        private: Vec<u8>,
        identity: Option<tfplugin::Identity>,
    ) -> Result<Object, Problem> {
        Ok(Object {
            value: self.decode(value)?,
            private,
            identity: self.decode_identity(identity)?,
        })
    }

    pub fn encode_identity(
        self,
        identity: Option<&StoredIdentity>,
    ) -> Result<Option<tfplugin::Identity>, Problem> {
        let Some((identity, schema)) = identity.zip(self.declared.schema.identity.as_ref()) else {
            return Ok(None);
        };
        let value = Value::from_typed_json(&identity.json, &schema.ty)
            .map_err(|error| self.codec.misfit(format!("the stored identity: {error}")))?;
        Ok(Some(tfplugin::Identity { identity_data: self.codec.encode(&value, &schema.ty)? }))
    }

    /// An identity counts once it identifies something. Providers refuse to change one, so a blank
    /// from a failed create, or a plan's unknowns, must not be handed back to them.
    pub fn decode_identity(
        self,
        identity: Option<tfplugin::Identity>,
    ) -> Result<Option<StoredIdentity>, Problem> {
        let Some((identity, schema)) = identity.zip(self.declared.schema.identity.as_ref()) else {
            return Ok(None);
        };
        let value = self.codec.decode(identity.identity_data, &schema.ty)?;
        let is_blank = value.as_mapping().is_none_or(|it| it.values().all(Value::is_null));
        if is_blank || !value.is_wholly_known() {
            return Ok(None);
        }
        let json = value.to_typed_json(&schema.ty).map_err(|it| self.codec.invalid_reply(it))?;
        Ok(Some(StoredIdentity { schema_version: schema.version, json: json.into() }))
    }
}

impl<T> Reply<T> {
    /// `result` runs only where there is no error, since a provider may then leave anything in it.
    pub(crate) fn from_diagnostics(
        diagnostics: impl IntoIterator<Item = tfplugin::Diagnostic>,
        result: impl FnOnce() -> Result<T, Problem>,
    ) -> Self {
        let mut reply = Self { value: None, problems: problems(diagnostics) };
        if reply.first_error().is_none() {
            reply.value = result().map_err(|problem| reply.problems.push(problem)).ok();
        }
        reply
    }

    pub(crate) fn first_error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.severity == Severity::Error)
    }
}

pub fn problems(diagnostics: impl IntoIterator<Item = tfplugin::Diagnostic>) -> Vec<Problem> {
    let problem = |diagnostic: tfplugin::Diagnostic| Problem {
        severity: match diagnostic.severity() {
            diagnostic::Severity::Warning => Severity::Warning,
            diagnostic::Severity::Error | diagnostic::Severity::Invalid => Severity::Error,
        },
        summary: diagnostic.summary,
        detail: diagnostic.detail,
        attribute: diagnostic.attribute.map(path).filter(|path| !path.0.is_empty()),
    };
    diagnostics.into_iter().map(problem).collect()
}

/// The protocol cannot name an element of a set, so a path ends there.
pub fn path(path: tfplugin::AttributePath) -> Path {
    let steps = path.steps.into_iter().map_while(|step| match step.selector? {
        Selector::AttributeName(name) => Some(PathStep::Attribute(name.into())),
        Selector::ElementKeyString(key) => Some(PathStep::Key(key.into())),
        Selector::ElementKeyInt(index) => index.try_into().ok().map(PathStep::Index),
    });
    Path(steps.collect())
}

pub fn raw_attributes(attributes: &Attributes) -> tfplugin::RawState {
    match attributes {
        Attributes::Json(json) => raw_json(json),
        Attributes::Flat(flat) => {
            tfplugin::RawState { json: Vec::new(), flatmap: flat.clone().into_iter().collect() }
        }
    }
}

pub fn raw_json(json: &str) -> tfplugin::RawState {
    tfplugin::RawState { json: json.into(), ..Default::default() }
}

pub fn lease(private: Vec<u8>, renew_at: Option<tfplugin::Timestamp>) -> Lease {
    // Go's zero time, in the year 1, means never.
    let renew_at = renew_at.and_then(|at| {
        let since_epoch = Duration::from_secs(at.seconds.try_into().ok()?)
            + Duration::from_nanos(at.nanos.try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    });
    Lease { private, renew_at }
}
