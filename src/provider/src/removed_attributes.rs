//! A provider may drop an attribute without raising its schema's version, and then expects never
//! to see that attribute again.

use std::collections::BTreeMap;

use loam_lang::Type;
use serde_json::value::{RawValue, to_raw_value};

/// The stored JSON without the attributes that `ty` lacks; `None` where it needs no change.
/// Whatever else does not fit `ty` is left for the provider to judge.
pub fn strip(json: &str, ty: &Type) -> Option<Box<RawValue>> {
    if !holds_objects(ty) {
        return None;
    }
    let stripped = match ty {
        Type::List(element) | Type::Set(element) => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let new: Vec<_> = items.iter().map(|item| strip(item.get(), element)).collect();
            new.iter().find(|item| item.is_some())?;
            let merged = new.iter().zip(items).map(|(new, old)| new.as_deref().unwrap_or(old));
            to_raw_value(&merged.collect::<Vec<_>>())
        }
        Type::Map(element) => return strip_entries(json, |_| Some(element)),
        Type::Object(object) => return strip_entries(json, |name| object.attributes.get(name)),
        _ => return None,
    };
    stripped.ok()
}

fn strip_entries<'a>(
    json: &str,
    type_of: impl Fn(&str) -> Option<&'a Type>,
) -> Option<Box<RawValue>> {
    let entries: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let kept: Vec<_> = entries
        .iter()
        .filter_map(|(key, old)| Some((key, *old, strip(old.get(), type_of(key)?))))
        .collect();
    if kept.len() == entries.len() && kept.iter().all(|(_, _, new)| new.is_none()) {
        return None;
    }
    let merged = kept.iter().map(|(key, old, new)| (key, new.as_deref().unwrap_or(old)));
    to_raw_value(&merged.collect::<BTreeMap<_, _>>()).ok()
}

fn holds_objects(ty: &Type) -> bool {
    matches!(ty, Type::Object(_)) || ty.element().is_some_and(holds_objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(json: &str, expected: Option<&str>) {
        let inner = Type::object([("n", Type::Number)]);
        let ty = Type::object([("any", Type::Dynamic), ("deep", Type::map(Type::set(inner)))]);
        assert_eq!(strip(json, &ty).as_deref().map(RawValue::get), expected);
    }

    #[test]
    fn attributes_go_at_any_depth_and_numbers_keep_their_digits() {
        check(
            r#"{"deep":{"k":[{"n":1},{"n":12345678901234567890123,"old":1}]},"old":[]}"#,
            Some(r#"{"deep":{"k":[{"n":1},{"n":12345678901234567890123}]}}"#),
        );
    }

    #[test]
    fn dynamic_values_nulls_and_misfits_are_left_alone() {
        check(r#"{"any":{"value":1,"type":"number"},"deep":{"a":null,"b":"text"}}"#, None);
    }
}
