//! The configuration that a plan holds, as the `configuration` part of OpenTofu's JSON plan.

mod expression;
mod relevance;

use std::collections::BTreeMap;
use std::path::Path;

use loam_lang::syntax::{Body, Traversal};
use loam_lang::{Diagnostics, Type};
use loam_model::address::{Mode, ModulePath, ProviderConfigAddr};
use loam_model::json::{Declarations, Json, Object};
use loam_model::plan::{Plan, Schemas};

use self::expression::{body, expression, reference};
use crate::config::{
    LoadOptions, Module, ModuleCall, Origin, Output, Repetition, ResourceBlock, Variable,
};
use crate::{Configuration, Inputs};

/// Needs no provider, and no file beside the plan.
pub async fn declarations(plan: &Plan, root_dir: &Path) -> Result<Declarations, Diagnostics> {
    let mut inputs = Inputs::default();
    for (name, value) in &plan.variables {
        inputs.set_value(name, value.clone(), Origin::Environment);
    }
    let options = LoadOptions {
        inputs: &inputs,
        root_dir,
        workspace: &plan.workspace,
        provider_settings: plan.configuration.provider_settings.clone(),
    };
    let (config, diagnostics) = Configuration::load(&plan.configuration, options).await;
    let config = config.ok_or(diagnostics)?;
    let describer = Describer { config: &config, schemas: &plan.schemas };
    let configuration = Object::new()
        .json_if_set("provider_config", describer.providers())
        .json("root_module", describer.module(config.root()));
    let variables = config.root().variables.iter();
    Ok(Declarations {
        defaults: variables
            .filter_map(|(name, it)| Some((name.clone(), it.default.clone()?)))
            .collect(),
        configuration: configuration.into(),
        relevant_attributes: relevance::relevant_attributes(&config, plan),
    })
}

struct Describer<'a> {
    config: &'a Configuration,
    schemas: &'a Schemas,
}

impl Describer<'_> {
    /// Those that have a block, and the default ones that are required or used without.
    fn providers(&self) -> Json {
        let mut bodies = BTreeMap::<ProviderConfigAddr, Option<&Body>>::new();
        for required in self.config.root().required_providers.values() {
            let (module, source) = (ModulePath::default(), required.source.clone());
            bodies.insert(ProviderConfigAddr { module, source, alias: None }, None);
        }
        for module in &self.config.modules {
            bodies.extend(module.providers.iter().map(|it| (it.address.clone(), Some(&it.body))));
            for block in module.resources.values() {
                bodies.entry(block.provider.config.clone()).or_default();
            }
        }
        Json::object(bodies.iter().map(|(address, settings)| {
            let (name, constraints) = self.requirement(address);
            let fields = Object::new()
                .field("name", name)
                .field("full_name", &address.source)
                .field_if_set("alias", &address.alias)
                .field_if_set("version_constraint", &constraints)
                .field_if_set("module_address", &address.module)
                .json_if_set("expressions", settings.map_or(Json::null(), |it| body(it, None)));
            (self.provider_key(address), fields)
        }))
    }

    /// The provider's local name and version constraints where it is configured.
    fn requirement<'a>(&'a self, address: &'a ProviderConfigAddr) -> (&'a str, String) {
        let module = self.config.module(&address.module);
        let mut required = module.into_iter().flat_map(|module| &module.required_providers);
        match required.find(|(_, required)| required.source == address.source) {
            Some((name, required)) => (name, required.constraints.to_string()),
            None => (&address.source.name, String::new()),
        }
    }

    fn provider_key(&self, address: &ProviderConfigAddr) -> String {
        let separator = if address.module.is_root() { "" } else { ":" };
        let alias = address.alias.as_ref().map(|alias| format!(".{alias}")).unwrap_or_default();
        format!("{}{separator}{}{alias}", address.module, self.requirement(address).0)
    }

    fn module(&self, module: &Module) -> Object {
        let mut resources: Vec<_> = module.resources.values().collect();
        resources.sort_by_key(|block| block.resource.mode != Mode::Managed);
        let outputs = module.outputs.iter().map(|(name, it)| (name, output(it)));
        let calls = module.calls.iter().map(|(name, it)| (name, self.call(it)));
        let variables = module.variables.iter().map(|(name, it)| (name, variable(it)));
        Object::new()
            .json_if_set("outputs", Json::object(outputs))
            .json_if_set(
                "resources",
                Json::array(resources.into_iter().map(|it| self.resource(it))),
            )
            .json_if_set("module_calls", Json::object(calls))
            .json_if_set("variables", Json::object(variables))
    }

    fn resource(&self, block: &ResourceBlock) -> Object {
        let (resource, provider) = (&block.resource, &block.provider.config);
        let schema = self.schemas.get(&provider.source, resource.mode, &resource.type_name);
        let provisioners = block.provisioners.iter().map(|provisioner| {
            let fields = Object::new().field("type", &provisioner.kind.text);
            fields.json_if_set("expressions", body(&provisioner.body, None))
        });
        let fields = Object::new()
            .field("address", resource)
            .field("mode", &resource.mode)
            .field("type", &resource.type_name)
            .field("name", &resource.name)
            .field("provider_config_key", &self.provider_key(provider))
            .json_if_set("provisioners", Json::array(provisioners))
            .json_if_set("expressions", body(&block.body, schema.map(|schema| &*schema.block)))
            .json_if_some("schema_version", schema.map(|schema| Json::of(&schema.version)));
        depending(repeating(fields, &block.repetition), &block.depends_on)
    }

    fn call(&self, call: &ModuleCall) -> Object {
        let arguments = call.arguments.iter().map(|(name, value)| (name, expression(value)));
        let fields = Object::new()
            .field("source", &call.source)
            .json_if_set("expressions", Json::object(arguments));
        let callee = self.module(&self.config.modules[call.callee]);
        depending(repeating(fields, &call.repetition).json("module", callee), &call.depends_on)
    }
}

fn output(output: &Output) -> Object {
    let fields = Object::new()
        .field_if_set("sensitive", &output.sensitive)
        .field_if_set("ephemeral", &output.ephemeral)
        .field_if_set("deprecated", &output.deprecated)
        .json("expression", expression(&output.value));
    depending(fields, &output.depends_on).field_if_set("description", &output.description)
}

fn variable(variable: &Variable) -> Object {
    let default = variable.default.as_ref().and_then(|value| value.to_json().ok());
    Object::new()
        .field_if_set("type", &Some(&variable.constraint.ty).filter(|ty| **ty != Type::Dynamic))
        .json_if_some("default", default.map(Json::verbatim))
        .field_if_set("description", &variable.description)
        .field_if_set("required", &variable.default.is_none())
        .field_if_set("sensitive", &variable.sensitive)
        .field_if_set("ephemeral", &variable.ephemeral)
        .field_if_set("deprecated", &variable.deprecated)
}

fn repeating(fields: Object, repetition: &Repetition) -> Object {
    match repetition {
        Repetition::Count(count) => fields.json_if_set("count_expression", expression(count)),
        Repetition::ForEach(each) => fields.json_if_set("for_each_expression", expression(each)),
        Repetition::Single | Repetition::Enabled(_) => fields,
    }
}

fn depending(fields: Object, depends_on: &[Traversal]) -> Object {
    let whole = |it: &Traversal| Json::of(&reference(it, it.steps.len()));
    fields.json_if_set("depends_on", Json::array(depends_on.iter().map(whole)))
}
