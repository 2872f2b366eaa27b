//! Providers' schemas as `providers schema -json` prints them.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::Str;

use super::{Json, Object};
use crate::address::{Mode, ProviderSource};
use crate::schema::{Attribute, Block, Docs, FunctionSignature, NestedBlock, Parameter, Schema};

const FORMAT_VERSION: &str = "1.0";

/// All that one provider declares, with every type decoded.
#[derive(Debug, Default)]
pub struct ProviderDescription {
    pub config: Arc<Block>,
    pub types: BTreeMap<Mode, BTreeMap<Str, Arc<Schema>>>,
    pub functions: BTreeMap<Str, FunctionSignature>,
}

pub fn provider_schemas(providers: &BTreeMap<ProviderSource, ProviderDescription>) -> Json {
    let providers = providers.iter().map(|(source, it)| (source.to_string(), provider(it)));
    Object::new()
        .field("format_version", FORMAT_VERSION)
        .json_if_set("provider_schemas", Json::object(providers))
        .into()
}

fn provider(provider: &ProviderDescription) -> Object {
    let types = |mode| {
        let types = provider.types.get(&mode).into_iter().flatten();
        Json::object(types.map(|(name, schema)| (name, versioned(schema.version, &schema.block))))
    };
    Object::new()
        .json("provider", versioned(0, &provider.config))
        .json_if_set("resource_schemas", types(Mode::Managed))
        .json_if_set("data_source_schemas", types(Mode::Data))
        .json_if_set("ephemeral_resource_schemas", types(Mode::Ephemeral))
        .json_if_set("functions", by_name(&provider.functions, function))
}

fn by_name<T>(entries: &BTreeMap<Str, T>, write: fn(&T) -> Object) -> Json {
    Json::object(entries.iter().map(|(name, entry)| (name, write(entry))))
}

fn versioned(version: u64, body: &Block) -> Object {
    Object::new().field("version", &version).json("block", block(body))
}

fn block(block: &Block) -> Object {
    let fields = Object::new()
        .json_if_set("attributes", by_name(&block.attributes, attribute))
        .json_if_set("block_types", by_name(&block.blocks, nested_block));
    documented(fields, &block.docs)
}

fn nested_block(nested: &NestedBlock) -> Object {
    Object::new()
        .field("nesting_mode", &nested.nesting)
        .json("block", block(&nested.block))
        .field_if_set("min_items", &nested.min_items)
        .field_if_set("max_items", &nested.max_items)
}

fn attribute(it: &Attribute) -> Object {
    let shape = match &it.nested {
        None => Object::new().field("type", &it.ty),
        Some(nested) => Object::new().json(
            "nested_type",
            Object::new()
                .json_if_set("attributes", by_name(&nested.block.attributes, attribute))
                .field("nesting_mode", &nested.nesting),
        ),
    };
    documented(shape, &it.docs)
        .field_if_set("required", &it.required)
        .field_if_set("optional", &it.optional)
        .field_if_set("computed", &it.computed)
        .field_if_set("sensitive", &it.sensitive)
        .field_if_set("write_only", &it.write_only)
}

fn documented(fields: Object, docs: &Docs) -> Object {
    fields
        .field_if_set("description", &docs.description)
        .field("description_kind", if docs.markdown { "markdown" } else { "plain" })
        .field_if_set("deprecated", &docs.deprecated)
}

fn function(function: &FunctionSignature) -> Object {
    Object::new()
        .field("description", &function.docs.description)
        .field("summary", &function.summary)
        .field("return_type", &function.returns)
        .json_if_set("parameters", Json::array(function.parameters.iter().map(parameter)))
        .json_if_some("variadic_parameter", function.variadic.as_ref().map(parameter))
}

fn parameter(parameter: &Parameter) -> Object {
    Object::new()
        .field("name", &parameter.name)
        .field("description", &parameter.docs.description)
        .field("type", &parameter.ty)
        .field_if_set("is_nullable", &parameter.allow_null)
}
