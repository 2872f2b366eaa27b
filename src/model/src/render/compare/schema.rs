//! Compares blocks and nested attributes by their schema.

use loam_lang::{Path, Str, Value};

use super::{Pair, any_edit};
use crate::render::align;
use crate::render::tree::{Blocks, Edit, Mapping, Node, Sequence, Shape};
use crate::schema::{Attribute, Block, NestedBlock, Nesting};

/// Compares two versions of a resource's object.
pub fn objects(schema: &Block, before: &Value, after: &Value, forcing: &[Path]) -> Node {
    Pair::new(before, after, forcing).block(schema)
}

impl Pair<'_> {
    fn block(&self, schema: &Block) -> Node {
        self.guarded(true, &|pair| {
            // The old SDK writes "" for null, so that is no change worth showing.
            let attributes = pair.attributes(schema, |it| it.is_null() || it.as_str() == Some(""));
            let of_kind = |(kind, nested): (&Str, &NestedBlock)| {
                let items = pair.entry(kind).without(Value::is_null).blocks(nested);
                (!items.is_empty()).then(|| Blocks { kind: kind.clone(), items })
            };
            let blocks: Vec<_> = schema.blocks.iter().filter_map(of_kind).collect();
            let differs = any_edit(attributes.iter().map(|(_, node)| node))
                || any_edit(blocks.iter().flat_map(|it| &it.items).map(|(_, node)| node));
            Node::new(pair.edit(differs), Shape::Block { attributes, blocks })
        })
    }

    fn blocks(&self, nested: &NestedBlock) -> Vec<(Option<Str>, Node)> {
        if self.is_absent() {
            return vec![];
        }
        let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
        if is_single || self.sides().any(|it| !it.marks().is_empty()) {
            return vec![(None, self.block(&nested.block))];
        }
        if self.after.is_some_and(|it| !it.is_known()) {
            let unknown = Node::new(Edit::Add, Shape::Unknown(None)).forcing(self.forces_within());
            return self.old_side().blocks(nested).into_iter().chain([(None, unknown)]).collect();
        }
        self.members(nested, |member| member.block(&nested.block))
    }

    /// The objects of a list, set or map. A replacement that the whole forces shows on each.
    fn members(
        &self,
        nested: &NestedBlock,
        compare: impl Fn(&Pair) -> Node,
    ) -> Vec<(Option<Str>, Node)> {
        let (before, after) = self.sequences();
        let (matches, forces) = match nested.nesting {
            Nesting::Set => (align::set(before, after), self.forces_within()),
            _ => (align::by_position(before, after), self.forces_here()),
        };
        let items = matches.into_iter().map(|at| (None, self.item(at)));
        let entries = self.keys().into_iter().map(|key| (Some(key.clone()), self.entry(key)));
        let member = |(key, pair)| {
            let node = compare(&pair);
            let is_edited = node.edit != Edit::Keep;
            (key, node.forcing(forces && is_edited))
        };
        items.chain(entries).map(member).collect()
    }

    fn attributes(&self, schema: &Block, is_nothing: fn(&Value) -> bool) -> Vec<(Str, Node)> {
        let compare = |(name, attribute): (&Str, &Attribute)| {
            let pair = self.entry(name).without(is_nothing);
            let node = if attribute.write_only {
                Node::new(Edit::Keep, Shape::WriteOnly).forcing(pair.forces_within())
            } else {
                (!pair.is_absent()).then(|| pair.attribute(attribute))?
            };
            Some((name.clone(), node))
        };
        let mut attributes: Vec<_> = schema.attributes.iter().filter_map(compare).collect();
        // A write-only value is never kept, so it is taken to change whenever a neighbour does.
        let edit = self.edit(any_edit(attributes.iter().map(|(_, node)| node)));
        for (_, node) in attributes.iter_mut().filter(|it| matches!(it.1.shape, Shape::WriteOnly)) {
            let forces_alone = edit == Edit::Keep && node.forces_replacement;
            node.edit = if forces_alone { Edit::Change } else { edit };
        }
        attributes
    }

    fn attribute(&self, attribute: &Attribute) -> Node {
        let Some(nested) = &attribute.nested else {
            return self.typed(&attribute.ty);
        };
        if matches!(nested.nesting, Nesting::Single | Nesting::Group) {
            return self.nested_object(&nested.block);
        }
        self.guarded(false, &|pair| {
            let members = pair.members(nested, |it| it.nested_object(&nested.block)).into_iter();
            if nested.nesting == Nesting::Map {
                let entries = members.filter_map(|(key, node)| Some((key?, node)));
                return pair.entries(Mapping::NestedMap, entries.collect());
            }
            pair.items(Sequence::Bare, members.map(|(_, node)| node).collect())
        })
    }

    fn nested_object(&self, schema: &Block) -> Node {
        self.guarded(false, &|pair| {
            if pair.sides().all(Value::is_null) {
                return pair.words();
            }
            pair.entries(Mapping::NestedObject, pair.attributes(schema, Value::is_null))
        })
    }
}
