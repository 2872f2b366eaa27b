//! The calls about the provider itself, its data source, its ephemeral resource and its function.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use loam_lang::{Type, Value};
use loam_provider::msgpack;
use loam_provider::proto::tfplugin::*;
use prost::Message;

use crate::conduct::{Conduct, STOPPED, error};
use crate::log::{Call, PROVIDER_NAME};
use crate::schema::{CONFIG, ITEM, LEASE, LOOKUP, META, Shape, encode, set, text};
use crate::{has_quirk, protocol, schema_version};

static GAVE_SCHEMA: AtomicBool = AtomicBool::new(false);

pub fn schema(_: Empty) -> SchemaReply {
    Call::new("Schema").write();
    GAVE_SCHEMA.store(true, Ordering::Relaxed);
    let entry = |name: &str, shape: &Shape, version| {
        [(name.into(), shape.schema(version).encode_to_vec().into())].into()
    };
    let string = || br#""string""#.to_vec();
    let parameter = |name: &str| function::Parameter {
        name: name.into(),
        r#type: string(),
        ..Default::default()
    };
    let join = Function {
        parameters: vec![parameter("separator")],
        variadic_parameter: Some(parameter("parts")),
        r#return: Some(function::Return { r#type: string() }),
        ..Default::default()
    };
    SchemaReply {
        provider: Some(CONFIG.schema(0)),
        provider_meta: Some(META.schema(0)),
        resource_schemas: entry("recorder_item", &ITEM, schema_version()),
        data_source_schemas: entry("recorder_lookup", &LOOKUP, 0),
        ephemeral_resource_schemas: entry("recorder_lease", &LEASE, 0),
        functions: [("join".into(), join)].into(),
        server_capabilities: Some(ServerCapabilities {
            plan_destroy: true,
            get_provider_schema_optional: !has_quirk("needs-schema-call"),
            move_resource_state: true,
        }),
        diagnostics: Vec::new(),
    }
}

pub fn validate_config(request: ValidateConfigRequest) -> ValidateConfigReply {
    let config = CONFIG.decode(&request.config);
    Call::about("ValidateProvider", &config).value("config", &config).write();
    let prepared = CONFIG.encode(&set(&config, "name", Value::string("prepared")));
    let is_invalid = text(&config, "name") == Some("invalid");
    ValidateConfigReply {
        prepared_config: prepared.filter(|_| protocol() == 5),
        diagnostics: is_invalid.then(|| error("The name is invalid")).into_iter().collect(),
    }
}

pub fn configure(request: ConfigureRequest) -> Diagnostics {
    assert!(!has_quirk("needs-schema-call") || GAVE_SCHEMA.load(Ordering::Relaxed));
    let config = CONFIG.decode(&request.config);
    *PROVIDER_NAME.lock().unwrap() = text(&config, "name").map(String::from);
    let call = Call::about("Configure", &config).value("config", &config);
    call.with("version", request.terraform_version).write();
    Diagnostics::default()
}

pub fn validate(request: ValidateRequest) -> Diagnostics {
    let config = match &*request.type_name {
        "recorder_item" => ITEM.decode(&request.config),
        "recorder_lookup" => LOOKUP.decode(&request.config),
        _ => LEASE.decode(&request.config),
    };
    Call::about("Validate", &config).value("config", &config).write();
    let mut diagnostics = Conduct::perform("validate", &config).diagnostics("validate");
    let allowed = request.client_capabilities.is_some_and(|it| it.write_only_attributes_allowed);
    if !allowed && text(&config, "secret").is_some() {
        diagnostics.push(error("The client does not know write-only attributes"));
    }
    Diagnostics { diagnostics }
}

pub fn read_data(request: ReadDataRequest) -> ValueReply {
    let config = LOOKUP.decode(&request.config);
    Call::about("ReadData", &config).value("config", &config).meta(&request.provider_meta).write();
    let diagnostics = Conduct::perform("read", &config).diagnostics("read");
    let result = set(&config, "result", config.get("value").unwrap().clone());
    ValueReply { value: LOOKUP.encode(&result), diagnostics }
}

pub fn open(request: OpenRequest) -> OpenReply {
    let config = LEASE.decode(&request.config);
    Call::about("Open", &config).write();
    let name = text(&config, "name").unwrap();
    let period = config.get("renew_ms").and_then(|it| it.as_number()?.to_i64()?.try_into().ok());
    let lease = Lease { name: name.into(), period, renewals: 0 };
    OpenReply {
        result: LEASE.encode(&set(&config, "token", Value::string(format!("token-of-{name}")))),
        renew_at: lease.renew_at(),
        private: lease.encode_to_vec(),
        diagnostics: Vec::new(),
    }
}

pub fn renew(request: LeaseRequest) -> RenewReply {
    let mut lease = Lease::logged("Renew", &request);
    lease.renewals += 1;
    RenewReply { renew_at: lease.renew_at(), private: lease.encode_to_vec(), diagnostics: vec![] }
}

pub fn close(request: LeaseRequest) -> Diagnostics {
    Lease::logged("Close", &request);
    Diagnostics::default()
}

/// An ephemeral resource's private data.
#[derive(prost::Message)]
struct Lease {
    #[prost(string, tag = "1")]
    name: String,
    /// In milliseconds.
    #[prost(uint64, optional, tag = "2")]
    period: Option<u64>,
    #[prost(uint64, tag = "3")]
    renewals: u64,
}

impl Lease {
    fn logged(call: &str, request: &LeaseRequest) -> Self {
        let lease = Self::decode(&*request.private).unwrap();
        Call::new(call).with("name", &*lease.name).with("renewals", lease.renewals).write();
        lease
    }

    fn renew_at(&self) -> Option<Timestamp> {
        let at = UNIX_EPOCH.elapsed().unwrap() + Duration::from_millis(self.period?);
        Some(Timestamp { seconds: at.as_secs() as i64, nanos: at.subsec_nanos() as i32 })
    }
}

pub fn join(request: FunctionRequest) -> FunctionReply {
    Call::new("Function").with("name", request.name).write();
    let decode = |it: &DynamicValue| msgpack::decode(&it.msgpack, &Type::String).unwrap();
    let arguments: Vec<_> = request.arguments.iter().map(decode).collect();
    let texts: Vec<_> = arguments.iter().map(|it| it.as_str().unwrap()).collect();
    let error = texts.iter().position(|text| text.is_empty()).map(|index| function_reply::Error {
        text: "nothing may be empty".into(),
        function_argument: Some(index as i64),
    });
    FunctionReply {
        result: encode(&Value::string(texts[1..].join(texts[0])), &Type::String),
        error,
    }
}

pub fn stop(_: Empty) -> StopReply {
    Call::new("Stop").write();
    STOPPED.store(true, Ordering::Relaxed);
    StopReply::default()
}

pub fn shut_down(_: Empty) -> Empty {
    Call::new("Shutdown").write();
    if !has_quirk("ignores-shutdown") {
        std::process::exit(0);
    }
    Empty {}
}
