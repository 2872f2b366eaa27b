//! `terraform_data`, which keeps a value in state and manages nothing.

use loam_lang::{Path, Type, Value};
use loam_model::schema::{Attribute, Block};
use loam_model::state::{Attributes, StoredObject};
use loam_provider::{Object, Planned, Problem};

use super::{attribute, block_of, problem_with, with_attribute};

const TRIGGERS: &str = "triggers_replace";

pub fn schema() -> Block {
    block_of([
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
        (TRIGGERS, Attribute::optional(Type::Dynamic)),
    ])
}

pub fn validate(config: &Value) -> Vec<Problem> {
    let set = ["id", "output"].into_iter().filter(|name| !attribute(config, name).is_null());
    let refuse = |name| {
        let summary = format!("{name:?} attribute is read-only");
        problem_with(name, &summary, "It gets its value when the resource is applied.")
    };
    set.map(refuse).collect()
}

pub fn plan(prior: &Value, proposed: &Value) -> Planned {
    let changed = |name| attribute(prior, name) != attribute(proposed, name);
    let input = attribute(proposed, "input");
    let mut requires_replace = vec![];
    let value = if proposed.is_null() {
        proposed.clone()
    } else if prior.is_null() || changed(TRIGGERS) {
        requires_replace.extend((!prior.is_null()).then(|| Path::attribute(TRIGGERS)));
        let output = if input.is_null() { input } else { Value::unknown(input.ty()) };
        let fresh = with_attribute(proposed, "id", Value::unknown(Type::String).not_null());
        with_attribute(&fresh, "output", output)
    } else if changed("input") {
        with_attribute(proposed, "output", Value::unknown(input.ty()))
    } else {
        proposed.clone()
    };
    Planned { object: value.into(), requires_replace, legacy_type_system: false }
}

pub fn apply(planned: &Value) -> Value {
    let mut result = planned.clone();
    if !attribute(planned, "output").is_known() {
        result = with_attribute(&result, "output", attribute(planned, "input"));
    }
    if !attribute(planned, "id").is_known() {
        result = with_attribute(&result, "id", Value::string(uuid::Uuid::new_v4().to_string()));
    }
    result
}

pub fn imported(id: &str) -> Value {
    with_attribute(&schema().empty_value(), "id", Value::string(id))
}

/// A `null_resource` keeps its id, and its triggers become an object.
pub fn moved_from(type_name: &str, stored: &StoredObject) -> Result<Object, Problem> {
    if type_name != "null_resource" {
        let detail = format!("Only a null_resource can become a terraform_data, not {type_name}.");
        return Err(Problem::error("Unsupported move", detail));
    }
    let source_schema = block_of([
        ("id", Attribute::computed(Type::String)),
        ("triggers", Attribute::optional(Type::map(Type::String))),
    ]);
    let source = decode(stored, &source_schema)?;
    let mut value = with_attribute(&schema().empty_value(), "id", attribute(&source, "id"));
    if let Some(triggers) = attribute(&source, "triggers").as_mapping() {
        value = with_attribute(&value, TRIGGERS, Value::object(triggers.clone()));
    }
    Ok(Object { private: stored.private.clone(), ..value.into() })
}

pub fn decode(stored: &StoredObject, schema: &Block) -> Result<Value, Problem> {
    let unreadable = |detail| Problem::error("Unreadable object in state", detail);
    let Attributes::Json(json) = &stored.attributes else {
        return Err(unreadable(
            "Its attributes are in the flat form of versions before 0.12.".into(),
        ));
    };
    Value::from_typed_json(json, &schema.ty()).map_err(|error| unreadable(error.to_string()))
}
