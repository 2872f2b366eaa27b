//! Tests of rendering. Diffs are expected in OpenTofu's layout.

mod diffs;
mod plans;
mod secrets;

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::parse_expression;
use loam_lang::value::convert;
use loam_lang::{Marks, SourceFile, Type, Value};

use super::resource_change;
use crate::address::{InstanceAddr, Mode, ProviderInstanceAddr};
use crate::plan::{Action, ResourceChange, Schemas};
use crate::schema::{Attribute, Block, NestedBlock, Nesting, Schema};

const PROVIDER: &str = r#"provider["registry.opentofu.org/acme/test"]"#;

fn schema() -> Block {
    let text = Attribute::optional(Type::String);
    let secret = Attribute { sensitive: true, ..text.clone() };
    let nest = |nesting, attributes: Vec<(&str, &Attribute)>| {
        let attributes = attributes.into_iter().map(|(name, it)| (name.into(), it.clone()));
        let block = Block { attributes: attributes.collect(), ..Block::default() };
        NestedBlock { nesting, block: block.into(), min_items: 0, max_items: 0 }
    };
    let users = nest(Nesting::Map, vec![("role", &text), ("password", &secret)]);
    let attributes = [
        ("id", text.clone()),
        ("text", text.clone()),
        ("password", secret.clone()),
        ("any", Attribute::optional(Type::Dynamic)),
        ("list", Attribute::optional(Type::list(Type::String))),
        ("set", Attribute::optional(Type::set(Type::String))),
        ("map", Attribute::optional(Type::map(Type::String))),
        ("users", Attribute { ty: users.ty(), nested: Some(users), ..text.clone() }),
    ];
    let write_only = Attribute { write_only: true, ..text.clone() };
    let blocks = [
        ("rule", nest(Nesting::List, vec![("port", &text)])),
        ("key", nest(Nesting::Set, vec![("label", &text), ("material", &secret)])),
        ("login", nest(Nesting::Single, vec![("user", &text), ("token", &write_only)])),
    ];
    Block {
        attributes: attributes.map(|(name, it)| (name.into(), it)).into(),
        blocks: blocks.map(|(name, it)| (name.into(), it)).into(),
        ..Block::default()
    }
}

fn provider() -> ProviderInstanceAddr {
    PROVIDER.parse().unwrap()
}

fn schemas() -> Schemas {
    let mut schemas = Schemas::default();
    let schema = Schema { block: schema().into(), ..Schema::default() };
    schemas.insert(&provider().config.source, Mode::Managed, &"test".into(), schema.into());
    schemas
}

/// `"?"` is unknown, and a string that starts with `!` is sensitive.
fn value(text: &str) -> Value {
    fn decorated(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::unknown(Type::String),
            Some(text) if text.starts_with('!') => {
                Value::string(&text[1..]).marked(Marks::SENSITIVE)
            }
            _ => value.map_elements(|_, inner| decorated(inner)),
        }
    }
    decorated(&evaluate_constant(&parse_expression(&SourceFile::new("t", text)).unwrap()).unwrap())
}

fn object(text: &str) -> Value {
    fn optional(ty: &Type) -> Type {
        match ty {
            Type::Object(object) => {
                let mut object = (**object).clone();
                object.attributes.values_mut().for_each(|it| *it = optional(it));
                object.optional = object.attributes.keys().cloned().collect();
                Type::Object(object.into())
            }
            _ => ty.clone(),
        }
    }
    convert(&value(text), &optional(&schema().ty())).unwrap()
}

fn change(address: &str, action: Action, before: &str, after: &str) -> ResourceChange {
    ResourceChange {
        address: address.parse::<InstanceAddr>().unwrap().current(),
        moved_from: None,
        import_id: None,
        provider: provider(),
        action,
        reason: None,
        before: object(before),
        after: object(after),
        replace_paths: vec![],
        private: vec![],
    }
}

fn rendered(change: &ResourceChange) -> String {
    resource_change(change, &schemas(), false).unwrap()
}

/// `expected` is what is between the resource's braces, after a first line break.
#[track_caller]
fn check(before: &str, after: &str, expected: &str) {
    let text = rendered(&change("test.a", Action::Update, before, after));
    let head = "  # test.a will be updated in-place\n  ~ resource \"test\" \"a\" {";
    assert!(text == format!("{head}{expected}\n    }}\n"), "{text}");
}
