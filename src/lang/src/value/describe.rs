//! Values in words, for diagnostics.

use super::{Data, Marks, Type, Value};
use crate::syntax::quote;

const MAX_QUOTED_CHARACTERS: usize = 200;

impl Value {
    /// Words for a diagnostic: `"x"`, `a list of string with 2 elements`, `a sensitive value`.
    pub fn describe(&self) -> String {
        if self.marks.contains(Marks::SENSITIVE) {
            return "a sensitive value".into();
        }
        if self.marks.contains(Marks::EPHEMERAL) {
            return "an ephemeral value".into();
        }
        let ty = self.ty();
        match &self.data {
            Data::Null(_) => "null".into(),
            Data::Unknown(_) if ty == Type::Dynamic => "a value known only after apply".into(),
            Data::Unknown(_) => format!("{}, known only after apply", ty.with_article()),
            Data::Bool(value) => value.to_string(),
            Data::Number(number) => number.to_string(),
            Data::String(text) => match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
                Some((end, _)) => format!("{}… ({} bytes)", quote(&text[..end]), text.len()),
                None => quote(text),
            },
            Data::Sequence(items) => describe_collection(&ty, items.len()),
            Data::Mapping(entries) => describe_collection(&ty, entries.len()),
        }
    }
}

fn describe_collection(ty: &Type, length: usize) -> String {
    let part = if matches!(ty, Type::Object(_)) { "attribute" } else { "element" };
    match length {
        0 => format!("an empty {ty}"),
        1 => format!("{} with 1 {part}", ty.with_article()),
        _ => format!("{} with {length} {part}s", ty.with_article()),
    }
}
