//! What must be hidden although it bears no mark.

use loam_lang::{Marks, Path, PathStep, Value};

use crate::address::Resource;
use crate::schema::Block;

/// `object` with a mark on everything that may not be shown.
pub fn marked(resource: &Resource, schema: &Block, object: &Value) -> Value {
    let mut paths = schema.sensitive_paths(object);
    // Its `output` is a copy of its `input` that has lost the marks.
    if &*resource.type_name == "terraform_data"
        && let Some(input) = object.get("input")
    {
        let in_output =
            |Path(steps)| Path([vec![PathStep::Attribute("output".into())], steps].concat());
        paths.extend(input.paths_marked(Marks::SENSITIVE).into_iter().map(in_output));
    }
    let marks: Vec<_> = paths.into_iter().map(|path| (path, Marks::SENSITIVE)).collect();
    object.with_path_marks(&marks)
}
