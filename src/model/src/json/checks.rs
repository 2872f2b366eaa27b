//! The results of conditions, as plans and state show them.

use super::{Json, Object};
use crate::address::InstanceAddr;
use crate::plan::{CheckInstance, CheckKind, CheckResult, CheckResults};

pub fn checks(results: &CheckResults) -> Json {
    Json::array(results.iter().map(|(address, result)| check(address, result)))
}

fn check(address: &str, result: &CheckResult) -> Object {
    let parts = Parts::of(address, result.kind);
    let kind = match result.kind {
        CheckKind::Output => Json::of("output_value"),
        kind => Json::of(&kind),
    };
    let resource = parts.resource.as_ref().map(|address| &address.resource);
    let address = Object::new()
        .json("kind", kind)
        .field_if_set("mode", &resource.map(|resource| resource.mode))
        .field_if_set("module", &parts.module)
        .field("name", &parts.name)
        .field("to_display", address)
        .field_if_set("type", &resource.map(|resource| &resource.type_name));
    let instances = result.instances.iter().map(|(address, it)| instance(address, result.kind, it));
    Object::new()
        .json("address", address)
        .field("status", &result.status)
        .json_if_set("instances", Json::array(instances))
}

fn instance(address: &str, kind: CheckKind, instance: &CheckInstance) -> Object {
    let parts = Parts::of(address, kind);
    let address = Object::new()
        .json_if_some("instance_key", parts.resource.and_then(|address| address.key.to_json()))
        .field_if_set("module", &parts.module)
        .field("to_display", address);
    let mut failures: Vec<_> = instance.failures.iter().collect();
    failures.sort();
    let problems = failures.into_iter().map(|message| Object::new().field("message", message));
    Object::new()
        .json("address", address)
        .field("status", &instance.status)
        .json_if_set("problems", Json::array(problems))
}

struct Parts {
    module: String,
    name: String,
    resource: Option<InstanceAddr>,
}

impl Parts {
    /// Whatever is not a resource ends in two names, as `module.m[0].var.size` does.
    fn of(address: &str, kind: CheckKind) -> Self {
        if let (CheckKind::Resource, Ok(address)) = (kind, address.parse::<InstanceAddr>()) {
            let (module, name) = (address.module.to_string(), address.resource.name.to_string());
            return Self { module, name, resource: Some(address) };
        }
        let mut names = address.rsplitn(3, '.').map(String::from);
        let name = names.next().unwrap_or_default();
        Self { module: names.nth(1).unwrap_or_default(), name, resource: None }
    }
}
