//! The provider's schemas, each with the type of its values.

use std::sync::LazyLock;

use loam_lang::{Str, Type, Value};
use loam_provider::msgpack;
use loam_provider::proto::tfplugin::{self, DynamicValue, Nesting, TextKind};
use loam_provider::proto::{tfplugin5, tfplugin6};
use prost::Message;

use crate::protocol;

pub static CONFIG: LazyLock<Shape> = LazyLock::new(|| {
    Shape::of([optional("name"), optional("token").with(|it| it.sensitive = true)])
});

pub static META: LazyLock<Shape> = LazyLock::new(|| Shape::of([optional("tag")]));

pub static IDENTITY: LazyLock<Shape> = LazyLock::new(|| Shape::of([optional("key")]));

pub static ITEM: LazyLock<Shape> = LazyLock::new(|| {
    let name = required("name").with(|it| {
        it.description = "The item's name in the **log**.".into();
        it.description_kind = TextKind::Markdown.into();
    });
    let flat = [
        name,
        computed("id"),
        computed("note"),
        optional("value"),
        optional("trigger"),
        optional("old").with(|it| it.deprecated = true),
        Attribute { write_only: true, ..optional("secret") },
        optional("anything").of(Type::Dynamic),
        optional("legacy").of(Type::Bool),
        optional("on").of(Type::map(Type::String)),
    ];
    let port = Shape::of([
        required("number").of(Type::Number),
        optional("label").with(|it| it.computed = true),
        optional("password").with(|it| it.sensitive = true),
    ]);
    let ports = optional("ports").of(Type::list(port.ty.clone()));
    let rule = Type::object([("from", Type::String), ("to", Type::String)]);
    let structured = match protocol() {
        5 => optional("rules").of(Type::set(rule)),
        _ => Attribute { list_of: Some(port), ..ports },
    };
    Shape::of(flat.into_iter().chain([structured]))
});

pub static LOOKUP: LazyLock<Shape> = LazyLock::new(|| {
    let on = optional("on").of(Type::map(Type::String));
    Shape::of([required("name"), optional("value"), computed("result"), on])
});

pub static LEASE: LazyLock<Shape> = LazyLock::new(|| {
    Shape::of([required("name"), optional("renew_ms").of(Type::Number), computed("token")])
});

pub struct Shape {
    pub ty: Type,
    block: tfplugin::Block,
}

impl Shape {
    fn of(attributes: impl IntoIterator<Item = Attribute>) -> Self {
        let attributes: Vec<_> = attributes.into_iter().collect();
        let ty = Type::object(attributes.iter().map(|it| (&*it.common.name, it.ty.clone())));
        let attributes = attributes.into_iter().map(|it| it.encode().into()).collect();
        Self { ty, block: tfplugin::Block { attributes, ..Default::default() } }
    }

    pub fn schema(&self, version: i64) -> tfplugin::Schema {
        tfplugin::Schema { version, block: Some(self.block.clone()) }
    }

    /// Panics where the value is missing, which fails the call.
    pub fn decode(&self, encoded: &Option<DynamicValue>) -> Value {
        msgpack::decode(&encoded.as_ref().expect("a value is sent").msgpack, &self.ty).unwrap()
    }

    pub fn encode(&self, value: &Value) -> Option<DynamicValue> {
        encode(value, &self.ty)
    }

    /// Panics at an attribute that the shape lacks.
    pub fn parse(&self, json: &[u8]) -> Value {
        Value::from_typed_json(str::from_utf8(json).unwrap(), &self.ty).unwrap()
    }
}

struct Attribute {
    common: tfplugin::Attribute,
    ty: Type,
    write_only: bool,
    list_of: Option<Shape>,
}

fn optional(name: &str) -> Attribute {
    attribute(name).with(|it| it.optional = true)
}

fn required(name: &str) -> Attribute {
    attribute(name).with(|it| it.required = true)
}

fn computed(name: &str) -> Attribute {
    attribute(name).with(|it| it.computed = true)
}

fn attribute(name: &str) -> Attribute {
    let common = tfplugin::Attribute { name: name.into(), ..Default::default() };
    Attribute { common, ty: Type::String, write_only: false, list_of: None }
}

impl Attribute {
    fn of(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    fn with(mut self, change: impl FnOnce(&mut tfplugin::Attribute)) -> Self {
        change(&mut self.common);
        self
    }

    fn encode(self) -> Vec<u8> {
        let Self { mut common, ty, write_only, list_of } = self;
        if list_of.is_none() {
            common.r#type = serde_json::to_vec(&ty).unwrap();
        }
        let nested_type = list_of.map(|shape| tfplugin6::NestedAttributes {
            attributes: shape.block.attributes,
            nesting: Nesting::List.into(),
        });
        let extension = match protocol() {
            5 => tfplugin5::AttributeExtension { write_only }.encode_to_vec(),
            _ => tfplugin6::AttributeExtension { nested_type, write_only }.encode_to_vec(),
        };
        [common.encode_to_vec(), extension].concat()
    }
}

pub fn encode(value: &Value, ty: &Type) -> Option<DynamicValue> {
    Some(DynamicValue { msgpack: msgpack::encode(value, ty).unwrap(), json: Vec::new() })
}

pub fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

/// The object with one attribute replaced. A null stays null.
pub fn set(object: &Value, name: &str, value: Value) -> Value {
    let Some(entries) = object.as_mapping() else { return object.clone() };
    Value::object(entries.clone().into_iter().chain([(Str::from(name), value)]))
}
