//! Writes a tree of differences in the concise form that OpenTofu's users know.

use loam_lang::Str;

use super::style::{Style, Tint, name, quoted};
use super::tree::{Blocks, Edit, Hidden, Mapping, Node, Sequence, Shape};

/// Shown even when unchanged, since they tell a reader which object this is.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// What changes, and counts of the rest.
    Concise,
    /// Everything, with what changes marked.
    Full,
    /// Everything, with no column of symbols.
    Listing,
}

/// The node's text, from the middle of a line and without a final newline.
pub fn write(node: &Node, form: Form, style: Style) -> String {
    let mut page = Page { text: String::new(), style, has_symbols: form != Form::Listing };
    page.node(node, Place { depth: 0, shows_all: form != Form::Concise, says_null: true });
    page.text
}

/// The notice that goes above a value whose sensitivity changes.
fn warning(node: &Node) -> Option<String> {
    let Shape::Hidden(Hidden { was_sensitive, stays_sensitive, same_value, .. }) = node.shape
    else {
        return None;
    };
    let turn = if was_sensitive { "stops being" } else { "becomes" };
    let note = if same_value { " The value is unchanged." } else { "" };
    (node.edit == Edit::Change && was_sensitive != stays_sensitive)
        .then(|| format!("this value {turn} sensitive with this change.{note}"))
}

struct Page {
    text: String,
    style: Style,
    has_symbols: bool,
}

#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    shows_all: bool,
    /// Whether what is removed ends in `-> null`.
    says_null: bool,
}

impl Place {
    fn inside(self, says_null: bool) -> Self {
        Self { depth: self.depth + 1, says_null, ..self }
    }

    fn showing_all(self, also: bool) -> Self {
        Self { shows_all: self.shows_all || also, ..self }
    }

    fn hides(self, node: &Node) -> bool {
        node.edit == Edit::Keep && !self.shows_all
    }
}

impl Page {
    fn node(&mut self, node: &Node, place: Place) {
        let side = Place { says_null: false, ..place };
        match &node.shape {
            Shape::Word(word) if word == "null" => {
                self.painted(Tint::Grey, word);
                self.end(node, side);
            }
            Shape::Word(word) => self.word(word, node, place),
            Shape::WriteOnly => self.word("(write-only attribute)", node, place),
            Shape::Hidden(Hidden { is_block: false, .. }) => {
                self.word("(sensitive value)", node, place);
            }
            Shape::Hidden(_) => self.enclosed(["{", "}"], node, side, |page| {
                page.line(place.depth + 1, Edit::Keep);
                page.painted(Tint::Grey, "# (sensitive contents hidden)");
            }),
            Shape::Swap(before, after) => {
                self.node(before, side);
                self.arrow();
                self.node(after, side);
                self.end(node, side);
            }
            Shape::Unknown(before) => {
                if let Some(before) = before {
                    self.node(before, side);
                    self.arrow();
                }
                self.word("(known after apply)", node, side);
            }
            Shape::Lines(lines) => self.enclosed(["<<-EOT", "EOT"], node, place, |page| {
                for (edit, line) in lines {
                    page.line(place.depth + 1, *edit);
                    page.text.push_str(line);
                }
            }),
            Shape::Json(inner) => self.json(inner, node, place),
            Shape::Items(_, items) if items.is_empty() => self.word("[]", node, place),
            Shape::Items(kind, items) => self.enclosed(["[", "]"], node, place, |page| {
                page.items(*kind, items, place.inside(false));
            }),
            Shape::Entries(_, entries) if entries.is_empty() => self.word("{}", node, place),
            Shape::Entries(kind, entries) => self.enclosed(["{", "}"], node, place, |page| {
                let says_null = match kind {
                    Mapping::Object | Mapping::NestedMap => false,
                    Mapping::NestedObject => true,
                    Mapping::Map => node.edit != Edit::Remove,
                };
                page.entries(*kind, entries, place.inside(says_null));
            }),
            Shape::Block { attributes, blocks } if attributes.is_empty() && blocks.is_empty() => {
                self.word("{}", node, side);
            }
            Shape::Block { attributes, blocks } => self.enclosed(["{", "}"], node, side, |page| {
                let inside = place.inside(place.says_null);
                page.entries(Mapping::NestedObject, attributes, inside);
                page.blocks(blocks, !attributes.is_empty(), inside);
            }),
        }
    }

    fn items(&mut self, kind: Sequence, items: &[Node], place: Place) {
        let is_edited = |index: usize| items.get(index).is_some_and(|it| it.edit != Edit::Keep);
        let mut hidden = 0;
        for (index, item) in items.iter().enumerate() {
            let adjoins_edit = is_edited(index + 1) || index.checked_sub(1).is_some_and(is_edited);
            let is_context = kind == Sequence::List && item.edit == Edit::Keep && adjoins_edit;
            if place.hides(item) && !is_context {
                hidden += 1;
                continue;
            }
            if kind == Sequence::List {
                self.count(std::mem::take(&mut hidden), "element", place);
            }
            self.member("", item, place.showing_all(is_context));
            self.text.push(',');
        }
        self.count(hidden, "element", place);
    }

    fn entries(&mut self, kind: Mapping, entries: &[(Str, Node)], place: Place) {
        let is_map = matches!(kind, Mapping::Map | Mapping::NestedMap);
        let labels: Vec<_> =
            entries.iter().map(|(key, _)| if is_map { quoted(key) } else { name(key) }).collect();
        let widths = labels.iter().map(|label| label.chars().count());
        let width = widths.max().filter(|_| kind != Mapping::NestedMap).unwrap_or_default();
        let mut hidden = 0;
        for ((key, entry), label) in entries.iter().zip(labels) {
            let place = place.showing_all(!is_map && IDENTIFYING.contains(&&**key));
            if place.hides(entry) {
                hidden += 1;
                continue;
            }
            self.member(&assignment(&label, width), entry, place);
            let is_object =
                matches!(entry.shape, Shape::Entries(Mapping::Object | Mapping::NestedObject, _));
            if is_map && is_object {
                self.text.push(',');
            }
        }
        self.count(hidden, if is_map { "element" } else { "attribute" }, place);
    }

    fn blocks(&mut self, all: &[Blocks], follows_attributes: bool, place: Place) {
        let mut hidden = 0;
        for Blocks { kind, items } in all {
            let shown: Vec<_> = items.iter().filter(|(_, block)| !place.hides(block)).collect();
            hidden += items.len() - shown.len();
            if follows_attributes && !shown.is_empty() {
                self.text.push('\n');
            }
            for (label, block) in shown {
                let label = label.as_ref().map(|label| quoted(label) + " ").unwrap_or_default();
                self.member(&format!("{} {label}", name(kind)), block, place);
            }
        }
        if hidden > 0 {
            self.text.push('\n');
        }
        self.count(hidden, "block", place);
    }

    fn json(&mut self, inner: &Node, node: &Node, place: Place) {
        let only_spacing = node.edit == Edit::Change && inner.edit == Edit::Keep;
        let note = if only_spacing { " # whitespace changes" } else { "" };
        let inside = place.inside(false).showing_all(only_spacing);
        let mut content = Page { text: String::new(), ..*self };
        content.node(inner, inside);
        if !content.text.contains('\n') {
            return self.word(&format!("jsonencode({}){note}", content.text), node, place);
        }
        self.text.push_str(&format!("jsonencode({note}"));
        self.line(inside.depth, if inner.edit == Edit::Change { Edit::Change } else { Edit::Keep });
        self.text.push_str(&content.text);
        self.forces(node);
        self.line(place.depth, Edit::Keep);
        self.text.push(')');
        self.null(node, place);
    }

    fn enclosed(
        &mut self,
        [open, close]: [&str; 2],
        node: &Node,
        place: Place,
        content: impl FnOnce(&mut Self),
    ) {
        self.text.push_str(open);
        self.forces(node);
        content(self);
        self.line(place.depth, Edit::Keep);
        self.text.push_str(close);
        self.null(node, place);
    }

    /// A line that starts with the node's symbol and `label`.
    fn member(&mut self, label: &str, node: &Node, place: Place) {
        if let Some(warning) = warning(node) {
            self.text.push_str(&format!("\n{}  # ", "    ".repeat(place.depth)));
            self.painted(Tint::Yellow, "Warning");
            self.text.push_str(&format!(": {warning}"));
        }
        self.line(place.depth, node.edit);
        self.text.push_str(label);
        self.node(node, place);
    }

    fn count(&mut self, hidden: usize, noun: &str, place: Place) {
        if hidden > 0 {
            let plural = if hidden == 1 { "" } else { "s" };
            self.line(place.depth, Edit::Keep);
            self.painted(Tint::Grey, &format!("# ({hidden} unchanged {noun}{plural} hidden)"));
        }
    }

    fn line(&mut self, depth: usize, edit: Edit) {
        self.text.push('\n');
        self.text.push_str(&"    ".repeat(depth));
        if self.has_symbols {
            self.text.push_str(&self.style.symbol(edit.symbol()));
            self.text.push(' ');
        }
    }

    fn word(&mut self, word: &str, node: &Node, place: Place) {
        self.text.push_str(word);
        self.end(node, place);
    }

    fn end(&mut self, node: &Node, place: Place) {
        self.null(node, place);
        self.forces(node);
    }

    fn null(&mut self, node: &Node, place: Place) {
        if node.edit == Edit::Remove && place.says_null {
            self.painted(Tint::Grey, " -> null");
        }
    }

    fn forces(&mut self, node: &Node) {
        if node.forces_replacement {
            self.painted(Tint::Red, " # forces replacement");
        }
    }

    fn arrow(&mut self) {
        self.painted(Tint::Yellow, " -> ");
    }

    fn painted(&mut self, tint: Tint, text: &str) {
        self.text.push_str(&self.style.paint(tint, text));
    }
}

/// `label = `, padded to line up with its neighbours. A very long key would pad every other line.
pub fn assignment(label: &str, width: usize) -> String {
    const MAX_PADDING: usize = 200;
    let width = width.min(MAX_PADDING);
    format!("{label:width$} = ")
}
