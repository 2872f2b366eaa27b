//! Allowances for providers built on the old SDK, whose types are looser than the protocol's.

use loam_lang::{Str, Value};
use loam_model::schema::{Attribute, Block, NestedBlock, Nesting};

use super::{map_objects, name_of};

/// Mends what the old SDK gets wrong about nested blocks, such as null for an empty collection.
pub fn normalise_blocks(schema: &Block, value: &Value) -> Value {
    if schema.blocks.is_empty() {
        return value.clone();
    }
    value.map_elements(|step, inner| match schema.blocks.get(name_of(&step)) {
        // The old SDK has neither maps of blocks nor dynamic types.
        Some(nested) if nested.nesting != Nesting::Map && !nested.ty().has_dynamic() => {
            normalise_nested(nested, inner)
        }
        _ => inner.clone(),
    })
}

fn normalise_nested(nested: &NestedBlock, value: &Value) -> Value {
    if value.is_null() {
        return nested.empty_value();
    }
    if !value.is_known() {
        return placeholder(nested);
    }
    map_objects(nested, value, |object| normalise_blocks(&nested.block, object))
}

/// Blocks cannot be unknown, so one block of unknown attributes stands for any number of them.
fn placeholder(nested: &NestedBlock) -> Value {
    let unknown =
        |(name, it): (&Str, &Attribute)| (name.clone(), Value::unknown(it.ty.without_optional()));
    let blocks = nested.block.blocks.iter().map(|(name, it)| (name.clone(), placeholder(it)));
    let object = Value::object(nested.block.attributes.iter().map(unknown).chain(blocks));
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Value::list(object.ty(), vec![object]),
        Nesting::Set => Value::set(object.ty(), vec![object]),
        Nesting::Map => nested.empty_value(),
    }
}
