//! A value as up to three trees: its known parts, where it is unknown and where it is sensitive.

use loam_lang::{Marks, Type, Value};

use super::{Json, Written};

impl Json {
    /// `None` for an unknown. Inside a value, an unknown is null in a sequence and is left out of
    /// a mapping.
    pub fn known_parts(value: &Value) -> Written<Option<Json>> {
        if value.is_wholly_known() {
            return Ok(Some(Json::verbatim(value.to_json()?)));
        }
        if let Some(items) = value.as_sequence() {
            let items = items.iter().map(|it| Ok(Self::known_parts(it)?.unwrap_or(Json::null())));
            return Ok(Some(Json::array(items.collect::<Written<Vec<_>>>()?)));
        }
        let Some(entries) = value.as_mapping() else { return Ok(None) };
        let mut known = vec![];
        for (key, entry) in entries {
            known.extend(Self::known_parts(entry)?.map(|json| (key, json)));
        }
        Ok(Some(Json::object(known)))
    }
}

pub fn unknown_mask(value: &Value) -> Json {
    mask(value, |value| !value.is_known())
}

pub fn sensitive_mask(value: &Value) -> Json {
    mask(value, is_sensitive)
}

pub fn is_sensitive(value: &Value) -> bool {
    value.marks().contains(Marks::SENSITIVE)
}

/// The shape of `value`, with `true` for each part that passes `test`.
fn mask(value: &Value, test: fn(&Value) -> bool) -> Json {
    let (yes, no) = (Json::of(&true), Json::of(&false));
    if test(value) {
        return yes;
    }
    match value.ty() {
        _ if value.is_null() => no,
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
            Json::array(value.as_sequence().into_iter().flatten().map(|item| mask(item, test)))
        }
        Type::Map(_) | Type::Object(_) => {
            let entries = value.as_mapping().into_iter().flatten();
            let masks = entries.map(|(key, entry)| (key, mask(entry, test)));
            Json::object(masks.filter(|(_, mask)| *mask != no))
        }
        Type::Dynamic | Type::Bool | Type::Number | Type::String => no,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_splits_into_known_parts_and_two_masks() {
        let secret = Value::string("s").marked(Marks::SENSITIVE);
        let value = Value::object([
            ("items", Value::tuple(vec![Value::dynamic(), secret])),
            ("later", Value::unknown(Type::list(Type::String))),
            ("none", Value::null(Type::map(Type::String))),
        ]);
        let known = Json::known_parts(&value).unwrap().unwrap();
        assert_eq!(known.to_string(), r#"{"items":[null,"s"],"none":null}"#);
        assert_eq!(unknown_mask(&value).to_string(), r#"{"items":[true,false],"later":true}"#);
        assert_eq!(sensitive_mask(&value).to_string(), r#"{"items":[false,true],"later":[]}"#);
    }
}
