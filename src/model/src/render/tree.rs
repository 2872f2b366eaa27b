//! The difference between two values, ready to be laid out.

use loam_lang::Str;

pub struct Node {
    pub edit: Edit,
    pub forces_replacement: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Keep,
    Add,
    Remove,
    Change,
}

pub enum Shape {
    /// A value that fits one line, as it is written.
    Word(String),
    /// `before -> after`
    Swap(Box<Node>, Box<Node>),
    /// `before -> (known after apply)`
    Unknown(Option<Box<Node>>),
    Lines(Vec<(Edit, String)>),
    /// What a string of JSON holds.
    Json(Box<Node>),
    Hidden(Hidden),
    WriteOnly,
    Items(Sequence, Vec<Node>),
    Entries(Mapping, Vec<(Str, Node)>),
    Block {
        attributes: Vec<(Str, Node)>,
        blocks: Vec<Blocks>,
    },
}

/// A sensitive value.
#[derive(Clone, Copy)]
pub struct Hidden {
    pub is_block: bool,
    pub was_sensitive: bool,
    pub stays_sensitive: bool,
    pub same_value: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequence {
    /// Shown with an unchanged neighbour on each side of a change.
    List,
    /// Shown without.
    Bare,
}

/// "Nested" kinds come from attributes that have a schema of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    Object,
    NestedObject,
    Map,
    NestedMap,
}

/// The nested blocks of one type, each with its label if it has one.
pub struct Blocks {
    pub kind: Str,
    pub items: Vec<(Option<Str>, Node)>,
}

impl Node {
    pub fn new(edit: Edit, shape: Shape) -> Self {
        Self { edit, forces_replacement: false, shape }
    }

    pub fn forcing(mut self, forces_replacement: bool) -> Self {
        self.forces_replacement |= forces_replacement;
        self
    }
}

impl Edit {
    /// What becomes of a whole, given whether each side exists and whether anything in it differs.
    pub fn of(had: bool, has: bool, differs: bool) -> Self {
        match (had, has) {
            (false, true) => Self::Add,
            (true, false) => Self::Remove,
            _ if differs => Self::Change,
            _ => Self::Keep,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Keep => "",
            Self::Add => "+",
            Self::Remove => "-",
            Self::Change => "~",
        }
    }
}
