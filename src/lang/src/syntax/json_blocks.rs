//! Blocks in JSON, which look like any other property until a schema names them.

use std::sync::Arc;

use super::{Attribute, Block, Body, Expr, ExprKind, Name};
use crate::value::normalise;
use crate::{Diagnostic, Diagnostics};

impl Body {
    /// Turns the JSON properties that name blocks into blocks. `label_count` answers for block
    /// types only. Native items are left as they are.
    ///
    /// Repeated properties that stay attributes are kept, since a later call may yet know them
    /// as blocks; see [`Body::drop_repeated_attributes`].
    pub fn with_blocks(
        &self,
        label_count: impl Fn(&str) -> Option<usize>,
        diagnostics: &mut Diagnostics,
    ) -> Body {
        let mut body = Body { blocks: self.blocks.clone(), ..Body::empty(self.span.clone()) };
        for attribute in &self.attributes {
            match attribute.from_json.then(|| label_count(&attribute.name.text)).flatten() {
                Some(label_count) => {
                    let (kind, blocks) = (&attribute.name, &mut body.blocks);
                    Unpacker { kind, label_count, blocks, diagnostics }
                        .unpack(&attribute.value, &[]);
                }
                None => body.attributes.push(attribute.clone()),
            }
        }
        body
    }
}

struct Unpacker<'a> {
    kind: &'a Name,
    label_count: usize,
    blocks: &'a mut Vec<Block>,
    diagnostics: &'a mut Diagnostics,
}

impl Unpacker<'_> {
    fn unpack(&mut self, value: &Expr, labels: &[Name]) {
        if labels.len() < self.label_count {
            return self.unpack_label(value, labels);
        }
        for content in one_or_many(value) {
            self.blocks.push(Block {
                kind: self.kind.clone(),
                labels: labels.to_vec(),
                body: Arc::new(body_of(content, self.diagnostics)),
                header: labels.last().unwrap_or(self.kind).span.clone(),
            });
        }
    }

    fn unpack_label(&mut self, value: &Expr, labels: &[Name]) {
        let kind = &self.kind.text;
        let meaning = format!("whose keys are the labels of {kind:?} blocks");
        let Some(properties) = self.diagnostics.absorb(properties(value, &meaning)) else { return };
        if properties.is_empty() {
            let detail = format!("A {kind:?} block needs a label here, as the key of a property.");
            self.diagnostics.push(Diagnostic::error("Missing block label", detail).at(&value.span));
        }
        for (label, inner) in properties {
            self.unpack(inner, &[labels, &[label]].concat());
        }
    }
}

/// The body that an object, or an array of objects, stands for. A `//` property is a comment.
pub(super) fn body_of(value: &Expr, diagnostics: &mut Diagnostics) -> Body {
    let properties = diagnostics.absorb(properties(value, "that holds arguments and blocks"));
    let attributes = (properties.into_iter().flatten())
        .filter(|(name, _)| &*name.text != "//")
        .map(|(name, value)| Attribute { name, value: value.clone(), from_json: true })
        .collect();
    Body { attributes, blocks: vec![], span: value.span.clone() }
}

fn one_or_many(value: &Expr) -> &[Expr] {
    match &*value.kind {
        ExprKind::Literal(literal) if literal.is_null() => &[],
        ExprKind::Tuple(items) => items,
        _ => std::slice::from_ref(value),
    }
}

fn properties<'a>(value: &'a Expr, meaning: &str) -> Result<Vec<(Name, &'a Expr)>, Diagnostic> {
    let mut properties = vec![];
    for object in one_or_many(value) {
        let ExprKind::Object(entries) = &*object.kind else {
            let detail = format!("Expected a JSON object {meaning}.");
            return Err(Diagnostic::error("Wrong type of JSON value", detail).at(&object.span));
        };
        for (key, value) in entries {
            if let ExprKind::JsonString { text, .. } = &*key.kind {
                properties
                    .push((Name { text: normalise(text).into(), span: key.span.clone() }, value));
            }
        }
    }
    Ok(properties)
}
