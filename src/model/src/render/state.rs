//! Everything in a state.

use loam_lang::{Marks, Str, Value};

use super::change::header;
use super::compare;
use super::layout::{self, Form};
use super::sensitive::marked;
use super::style::{Style, name, one_line};
use crate::address::ObjectAddr;
use crate::plan::Schemas;
use crate::state::{Attributes, State, StoredObject, StoredOutput};

/// Every object and output in state.
pub fn state(state: &State, schemas: &Schemas, colour: bool) -> String {
    if state.is_empty() {
        return "The state is empty.\n".into();
    }
    let style = Style { colour };
    let objects = state.objects.iter().map(|(address, it)| object(address, it, schemas, style));
    let mut paragraphs: Vec<_> = objects.collect();
    if !state.outputs.is_empty() {
        paragraphs.push("\nOutputs:\n".into());
        paragraphs.push(state.outputs.iter().map(|(key, it)| output(key, it, style)).collect());
    }
    paragraphs.join("\n")
}

fn object(address: &ObjectAddr, object: &StoredObject, schemas: &Schemas, style: Style) -> String {
    let status = match &address.deposed {
        Some(key) => format!(" (deposed object {})", one_line(&key.0)),
        None if object.tainted => " (tainted)".into(),
        None => String::new(),
    };
    // Only the schema tells which attributes are sensitive, so without it none can be shown.
    let body = body(address, object, schemas, style)
        .unwrap_or("{} # not shown, for want of a schema that fits what is stored".into());
    let instance = &address.instance;
    format!("# {}:{status}\n{} {body}\n", one_line(instance), header(&instance.resource))
}

fn body(
    address: &ObjectAddr,
    object: &StoredObject,
    schemas: &Schemas,
    style: Style,
) -> Option<String> {
    let resource = &address.instance.resource;
    let schema = schemas.get(&object.provider.config.source, resource.mode, &resource.type_name)?;
    let Attributes::Json(json) = &object.attributes else {
        return None;
    };
    let marks: Vec<_> =
        object.sensitive_paths.iter().map(|path| (path.clone(), Marks::SENSITIVE)).collect();
    let value = Value::from_typed_json(json, &schema.block.ty()).ok()?.with_path_marks(&marks);
    let value = marked(resource, &schema.block, &value);
    Some(layout::write(&compare::objects(&schema.block, &value, &value, &[]), Form::Listing, style))
}

fn output(key: &Str, output: &StoredOutput, style: Style) -> String {
    let marks = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
    let value = output.value.clone().marked(marks);
    let tree = compare::values(&value, &value, &value.ty());
    format!("{} = {}\n", name(key), layout::write(&tree, Form::Listing, style))
}
