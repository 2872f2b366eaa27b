//! From the protocol's description of a schema to the model's.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use loam_lang::value::ObjectType;
use loam_lang::{Str, Type};
use loam_model::schema::{
    Attribute, Block, Docs, FunctionSignature, IdentitySchema, NestedBlock, Nesting, Parameter,
    Schema,
};
use prost::Message;

use crate::proto::{Protocol, tfplugin, tfplugin5, tfplugin6};

#[derive(Debug, Clone, Copy)]
pub struct Decoder(pub Protocol);

impl Decoder {
    pub fn resource(
        self,
        encoded: Bytes,
        identity: Option<&tfplugin::IdentitySchema>,
    ) -> Result<Schema, String> {
        let schema: tfplugin::Schema = message(encoded)?;
        Ok(Schema {
            version: natural(schema.version)?,
            block: self.block(schema.block)?,
            identity: identity.map(identity_schema).transpose()?,
        })
    }

    pub fn block(self, block: Option<tfplugin::Block>) -> Result<Arc<Block>, String> {
        let block = block.unwrap_or_default();
        let blocks = block.block_types.into_iter().map(|nested| self.nested_block(nested));
        Ok(Arc::new(Block {
            attributes: self.attributes(block.attributes)?,
            blocks: blocks.collect::<Result<_, _>>()?,
            docs: docs(block.description, block.description_kind, block.deprecated),
        }))
    }

    fn nested_block(self, nested: tfplugin::NestedBlock) -> Result<(Str, NestedBlock), String> {
        let block = NestedBlock {
            nesting: nesting(nested.nesting())?,
            block: self.block(nested.block)?,
            min_items: natural(nested.min_items)?,
            max_items: natural(nested.max_items)?,
        };
        Ok((nested.type_name.into(), block))
    }

    fn attributes(self, encoded: Vec<Bytes>) -> Result<BTreeMap<Str, Attribute>, String> {
        encoded.into_iter().map(|encoded| self.attribute(encoded)).collect()
    }

    fn attribute(self, encoded: Bytes) -> Result<(Str, Attribute), String> {
        let common: tfplugin::Attribute = message(encoded.clone())?;
        let (nested, write_only) = match self.0 {
            Protocol::Five => (None, message::<tfplugin5::AttributeExtension>(encoded)?.write_only),
            Protocol::Six => {
                let extension: tfplugin6::AttributeExtension = message(encoded)?;
                (extension.nested_type, extension.write_only)
            }
        };
        let nested = nested.map(|nested| self.nested_attributes(nested)).transpose()?;
        let ty = match &nested {
            Some(nested) => type_of_nested_attributes(nested),
            None => ty(&common.r#type).map_err(|cause| format!("{}: {cause}", common.name))?,
        };
        let attribute = Attribute {
            ty,
            nested,
            required: common.required,
            optional: common.optional,
            computed: common.computed,
            sensitive: common.sensitive,
            write_only,
            docs: docs(common.description, common.description_kind, common.deprecated),
        };
        Ok((common.name.into(), attribute))
    }

    fn nested_attributes(self, nested: tfplugin6::NestedAttributes) -> Result<NestedBlock, String> {
        let nesting = nesting(nested.nesting())?;
        let block = Block { attributes: self.attributes(nested.attributes)?, ..Block::default() };
        Ok(NestedBlock { nesting, block: Arc::new(block), min_items: 0, max_items: 0 })
    }
}

fn type_of_nested_attributes(nested: &NestedBlock) -> Type {
    let attributes = || nested.block.attributes.iter();
    let optional = attributes().filter(|(_, it)| it.optional || it.computed);
    let object = Type::Object(Arc::new(ObjectType {
        attributes: attributes().map(|(name, it)| (name.clone(), it.ty.clone())).collect(),
        optional: optional.map(|(name, _)| name.clone()).collect(),
    }));
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::list(object),
        Nesting::Set => Type::set(object),
        Nesting::Map => Type::map(object),
    }
}

fn identity_schema(schema: &tfplugin::IdentitySchema) -> Result<IdentitySchema, String> {
    let attributes = schema.identity_attributes.iter().map(|it| Ok((&*it.name, ty(&it.r#type)?)));
    let attributes: Result<Vec<_>, String> = attributes.collect();
    Ok(IdentitySchema { version: natural(schema.version)?, ty: Type::object(attributes?) })
}

pub fn function(function: tfplugin::Function) -> Result<FunctionSignature, String> {
    let deprecated = !function.deprecation_message.is_empty();
    Ok(FunctionSignature {
        parameters: function.parameters.into_iter().map(parameter).collect::<Result<_, _>>()?,
        variadic: function.variadic_parameter.map(parameter).transpose()?,
        returns: ty(&function.r#return.unwrap_or_default().r#type)?,
        summary: function.summary,
        docs: docs(function.description, function.description_kind, deprecated),
    })
}

fn parameter(parameter: tfplugin::function::Parameter) -> Result<Parameter, String> {
    Ok(Parameter {
        name: parameter.name,
        ty: ty(&parameter.r#type)?,
        allow_null: parameter.allow_null_value,
        allow_unknown: parameter.allow_unknown_values,
        docs: docs(parameter.description, parameter.description_kind, false),
    })
}

fn nesting(nesting: tfplugin::Nesting) -> Result<Nesting, String> {
    match nesting {
        tfplugin::Nesting::Single => Ok(Nesting::Single),
        tfplugin::Nesting::Group => Ok(Nesting::Group),
        tfplugin::Nesting::List => Ok(Nesting::List),
        tfplugin::Nesting::Set => Ok(Nesting::Set),
        tfplugin::Nesting::Map => Ok(Nesting::Map),
        tfplugin::Nesting::Invalid => Err("a block nests in a way that Loam does not know".into()),
    }
}

fn docs(description: String, kind: i32, deprecated: bool) -> Docs {
    Docs { description, markdown: kind == tfplugin::TextKind::Markdown as i32, deprecated }
}

fn ty(json: &[u8]) -> Result<Type, String> {
    serde_json::from_slice(json).map_err(|error| format!("invalid type: {error}"))
}

fn natural<T: TryFrom<i64>>(number: i64) -> Result<T, String> {
    number.try_into().map_err(|_| format!("{number} is no valid version or count"))
}

fn message<T: Message + Default>(encoded: Bytes) -> Result<T, String> {
    T::decode(encoded).map_err(|error| error.to_string())
}
