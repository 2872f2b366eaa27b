//! The object that the engine proposes to a provider as the start of its plan.

use std::collections::{HashMap, VecDeque};

use loam_lang::{Type, Value};
use loam_model::schema::{Attribute, Block, NestedBlock, Nesting};

use super::{fingerprint, holds_one_object, name_of, part, part_or_null, parts};

/// The configuration, with the prior's values for computed attributes that it leaves unset.
pub fn proposed_object(schema: &Block, prior: &Value, config: &Value) -> Value {
    config.map_elements(|step, configured| {
        let Some(before) = part(prior, &step) else {
            return configured.clone();
        };
        let name = name_of(&step);
        match (schema.attributes.get(name), schema.nested(name)) {
            (Some(attribute), _) if attribute.computed && configured.is_null() => {
                if was_configured(attribute, before) { configured } else { before }.clone()
            }
            (_, Some(nested)) => proposed_nested(nested, before, configured),
            _ => configured.clone(),
        }
    })
}

/// The configuration, with unknowns for computed attributes that it leaves unset. It stands for a
/// data source or ephemeral resource that cannot be read yet.
pub fn deferred_object(schema: &Block, config: &Value) -> Value {
    config.map_elements(|step, configured| {
        let name = name_of(&step);
        match (schema.attributes.get(name), schema.nested(name)) {
            (Some(attribute), _) if attribute.computed && configured.is_null() => {
                Value::unknown(attribute.ty.without_optional())
            }
            // OpenTofu leaves the elements of sets and maps as they were configured.
            (_, Some(nested)) if !matches!(nested.nesting, Nesting::Set | Nesting::Map) => {
                super::map_objects(nested, configured, |it| deferred_object(&nested.block, it))
            }
            _ => configured.clone(),
        }
    })
}

fn proposed_nested(nested: &NestedBlock, prior: &Value, config: &Value) -> Value {
    match nested.nesting {
        Nesting::Single | Nesting::Group => proposed_object(&nested.block, prior, config),
        Nesting::List | Nesting::Map => config.map_elements(|step, configured| {
            proposed_object(&nested.block, &part_or_null(prior, &step), configured)
        }),
        Nesting::Set => proposed_set(&nested.block, prior, config),
    }
}

/// Set elements have no keys, so each takes the first prior element that it could have produced.
fn proposed_set(schema: &Block, prior: &Value, config: &Value) -> Value {
    let settled = |object: &Value| {
        let attributes = schema.attributes.iter();
        let plain = attributes.filter(|(_, it)| !it.computed && it.nested.is_none());
        fingerprint(plain.map(|(name, _)| object.get(name)))
    };
    let mut unclaimed = HashMap::<_, VecDeque<&Value>>::new();
    for (_, before) in parts(prior) {
        unclaimed.entry(settled(before)).or_default().push_back(before);
    }
    config.map_elements(|_, configured| {
        let partner = unclaimed.get_mut(&settled(configured)).and_then(|candidates| {
            let position = candidates.iter().position(|it| could_yield(schema, configured, it));
            candidates.remove(position?)
        });
        partner.map_or(configured.clone(), |before| proposed_object(schema, before, configured))
    })
}

/// Whether `prior` differs from `config` only in computed attributes that `config` leaves unset.
fn could_yield(schema: &Block, config: &Value, prior: &Value) -> bool {
    parts(prior).all(|(step, before)| {
        let Some(configured) = part(config, &step) else {
            return false;
        };
        if configured == before {
            return true;
        }
        if matches!(configured.ty(), Type::Set(_)) {
            return false;
        }
        let name = name_of(&step);
        match schema.nested(name) {
            Some(nested) if holds_one_object(nested) => {
                could_yield(&nested.block, configured, before)
            }
            Some(nested) => parts(before).all(|(step, before)| {
                part(configured, &step).is_some_and(|it| could_yield(&nested.block, it, before))
            }),
            None => {
                configured.is_null() && schema.attributes.get(name).is_some_and(|it| it.computed)
            }
        }
    })
}

/// An optional attribute that holds something no provider can compute was once in the
/// configuration, so its absence now is a change.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    attribute.optional && attribute.nested.as_ref().is_some_and(|it| holds_argument(it, prior))
}

fn holds_argument(nested: &NestedBlock, value: &Value) -> bool {
    let in_object = |object: &Value| {
        nested.block.attributes.iter().any(|(name, attribute)| {
            object.get(name).filter(|inner| !inner.is_null()).is_some_and(|inner| {
                !attribute.computed
                    || attribute.nested.as_ref().is_some_and(|it| holds_argument(it, inner))
            })
        })
    };
    if holds_one_object(nested) {
        return in_object(value);
    }
    parts(value).any(|(_, object)| in_object(object))
}
