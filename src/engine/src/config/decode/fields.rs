//! Reading a body piece by piece. What is left over is refused, or kept for a provider's schema.

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::{Attribute, Block, Body, Expr, Traversal};
use loam_lang::{Diagnostic, Diagnostics, Span};

use super::forms;

/// Types of nested blocks, each with what its labels mean.
pub(super) type Shapes = &'static [(&'static str, &'static [&'static str])];

pub(super) struct Fields<'a> {
    pub faults: &'a mut Diagnostics,
    body: Body,
    header: Span,
    shapes: Shapes,
    /// The arguments that were looked for, to suggest in place of a misspelt one.
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub fn of(block: &Block, shapes: Shapes, faults: &'a mut Diagnostics) -> Self {
        Self::of_body(&block.body, &block.header, shapes, faults)
    }

    /// Blocks with the wrong number of labels are reported and dropped.
    pub fn of_body(
        body: &Body,
        header: &Span,
        shapes: Shapes,
        faults: &'a mut Diagnostics,
    ) -> Self {
        let mut body = body.with_blocks(|kind| Some(labels_of(shapes, kind)?.len()), faults);
        body.blocks.retain(|block| {
            let labels = labels_of(shapes, &block.kind.text);
            let wrong = labels.filter(|labels| labels.len() != block.labels.len());
            faults.extend(wrong.map(|labels| wrong_labels(block, labels)));
            wrong.is_none()
        });
        Self { faults, body, header: header.clone(), shapes, asked: vec![] }
    }

    pub fn attribute(&mut self, name: &'static str) -> Option<Attribute> {
        self.asked.push(name);
        let attributes = self.body.attributes.extract_if(.., |it| &*it.name.text == name).collect();
        let mut found = Body { attributes, ..Body::empty(self.header.clone()) };
        found.drop_repeated_attributes(self.faults);
        found.attributes.pop()
    }

    pub fn take(&mut self, name: &'static str) -> Option<Expr> {
        self.attribute(name).map(|attribute| attribute.value)
    }

    pub fn require(&mut self, name: &'static str) -> Option<Expr> {
        let value = self.take(name);
        if value.is_none() {
            let detail = format!("This block must set {name:?}.");
            let fault = Diagnostic::error("Missing required argument", detail);
            self.faults.push(fault.at(&self.header));
        }
        value
    }

    pub fn flag(&mut self, name: &'static str) -> Option<bool> {
        let value = self.take(name)?;
        self.faults.absorb(forms::flag(&value, name))
    }

    pub fn text(&mut self, name: &'static str) -> Option<String> {
        let value = self.take(name)?;
        self.faults.absorb(forms::text(&value, name))
    }

    pub fn depends_on(&mut self) -> Vec<Traversal> {
        let Some(list) = self.take("depends_on") else { return vec![] };
        forms::references(&list, "depends_on", self.faults)
    }

    pub fn blocks(&mut self, kind: &str) -> Vec<Block> {
        self.body.blocks.extract_if(.., |block| &*block.kind.text == kind).collect()
    }

    /// A block of which there may be only one.
    pub fn block(&mut self, kind: &str) -> Option<Block> {
        at_most_one(self.blocks(kind), self.faults)
    }

    /// Refuses arguments and blocks that bear these names.
    pub fn refuse(&mut self, names: &[&'static str], summary: &str, reason: &str) {
        for name in names {
            let mut spans = vec![];
            if labels_of(self.shapes, name).is_some() {
                spans.extend(self.blocks(name).into_iter().map(|block| block.header));
            } else {
                spans.extend(self.attribute(name).map(|attribute| attribute.name.span));
            }
            let fault = Diagnostic::error(summary, format!("{name:?} {reason}."));
            self.faults.extend(spans.iter().map(|span| fault.clone().at(span)));
        }
    }

    pub fn refuse_reserved(&mut self, names: &[&'static str]) {
        self.refuse(names, "Reserved name", "is kept for the language's future use here");
    }

    /// What is left, joined by the content of the `_` block, where no name has a special meaning.
    pub fn into_rest(mut self) -> Body {
        if let Some(escaped) = self.block("_") {
            self.body.attributes.extend(escaped.body.attributes.iter().cloned());
            self.body.blocks.extend(escaped.body.blocks.iter().cloned());
            if self.body.attributes.iter().all(|attribute| !attribute.from_json) {
                self.body.drop_repeated_attributes(self.faults);
            }
        }
        self.body
    }

    /// For a body whose arguments may have any names.
    pub fn into_attributes(mut self) -> Vec<Attribute> {
        self.body.drop_repeated_attributes(self.faults);
        let attributes = std::mem::take(&mut self.body.attributes);
        self.faults.extend(self.body.blocks.iter().map(block_among_arguments));
        attributes
    }

    /// For a body of known blocks, in their order.
    pub fn into_blocks(mut self) -> Vec<Block> {
        let is_known = |block: &mut Block| labels_of(self.shapes, &block.kind.text).is_some();
        let blocks = self.body.blocks.extract_if(.., is_known).collect();
        self.finish();
        blocks
    }

    /// Refuses whatever has not been taken.
    pub fn finish(self) {
        let kinds = || self.shapes.iter().map(|(kind, _)| *kind);
        for Attribute { name, from_json, .. } in &self.body.attributes {
            let hint = if labels_of(self.shapes, &name.text).is_some() {
                " It is a block, so write it without \"=\".".to_owned()
            } else {
                let kinds = kinds().filter(|_| *from_json);
                did_you_mean(&name.text, self.asked.iter().copied().chain(kinds))
            };
            let detail = format!("There is no argument {:?} here.{hint}", name.text);
            self.faults.push(Diagnostic::error("Unsupported argument", detail).at(&name.span));
        }
        for block @ Block { kind, .. } in &self.body.blocks {
            if self.asked.contains(&&*kind.text) {
                self.faults.push(block_among_arguments(block));
                continue;
            }
            let hint = did_you_mean(&kind.text, kinds());
            let detail = format!("There is no block type {:?} here.{hint}", kind.text);
            self.faults.push(Diagnostic::error("Unsupported block type", detail).at(&kind.span));
        }
    }
}

fn labels_of(shapes: Shapes, kind: &str) -> Option<&'static [&'static str]> {
    shapes.iter().find(|(known, _)| *known == kind).map(|(_, labels)| *labels)
}

fn wrong_labels(block: &Block, labels: &[&str]) -> Diagnostic {
    let summary =
        if block.labels.len() < labels.len() { "Missing block label" } else { "Extra block label" };
    let form: String = labels.iter().map(|label| format!(" {:?}", label.to_uppercase())).collect();
    let detail = format!("Such a block opens as: {}{form} {{", block.kind.text);
    Diagnostic::error(summary, detail).at(&block.header)
}

pub(super) fn block_among_arguments(block: &Block) -> Diagnostic {
    let detail = format!("To set {:?} as an argument, put \"=\" after it.", block.kind.text);
    Diagnostic::error("Unsupported block type", detail).at(&block.kind.span)
}

/// The first of `blocks`. Any other is a fault.
pub(super) fn at_most_one(blocks: Vec<Block>, faults: &mut Diagnostics) -> Option<Block> {
    let mut blocks = blocks.into_iter();
    let first = blocks.next()?;
    faults.extend(blocks.map(|again| {
        let detail = format!("There may be only one, and the first is at {}.", first.header);
        Diagnostic::error(format!("Duplicate {} block", again.kind.text), detail).at(&again.header)
    }));
    Some(first)
}
