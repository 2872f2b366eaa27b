//! Marks that follow a value into everything derived from it.

use std::collections::HashMap;
use std::ops::{BitOr, BitOrAssign};

use super::{Data, Path, PathStep, Type, Value};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Marks(pub(super) u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub const EPHEMERAL: Self = Self(2);
    /// On a deprecated output of a module. It hides nothing and forbids nothing.
    pub const DEPRECATED: Self = Self(4);
    /// The marks that keep a value out of every message.
    pub const SECRET: Self = Self(Self::SENSITIVE.0 | Self::EPHEMERAL.0);
    const ALL: Self = Self(u8::MAX);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Marks taken off a value, by the path at which each sat.
pub type PathMarks = Vec<(Path, Marks)>;

impl Value {
    /// The marks on the value itself.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on the value and on everything in it.
    pub fn deep_marks(&self) -> Marks {
        match &self.data {
            Data::Sequence(sequence) => self.marks | sequence.inner_marks,
            Data::Mapping(mapping) => self.marks | mapping.inner_marks,
            _ => self.marks,
        }
    }

    #[must_use]
    pub fn marked(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// Without the marks on the value itself; its elements keep theirs.
    #[must_use]
    pub fn unmarked(mut self) -> Value {
        self.marks = Marks::NONE;
        self
    }

    pub fn unmarked_deep(&self) -> Value {
        self.without_marks_deep(Marks::ALL)
    }

    /// Without these marks, on the value or anywhere in it.
    pub fn without_marks_deep(&self, marks: Marks) -> Value {
        let mut value = self.clone().unmarked();
        if value.deep_marks().intersects(marks) {
            value = value.map_elements(|_, item| item.without_marks_deep(marks));
        }
        value.marked(self.marks.without(marks))
    }

    /// Where each mark sits, in order of attribute name and index.
    pub fn path_marks(&self) -> PathMarks {
        let mut found = vec![];
        self.find_marks(&mut Path::default(), &mut found);
        found
    }

    fn find_marks(&self, path: &mut Path, found: &mut PathMarks) {
        if !self.marks.is_empty() {
            found.push((path.clone(), self.marks));
        }
        if self.deep_marks().is_empty() {
            return;
        }
        for (step, item) in self.children().filter(|(_, item)| !item.deep_marks().is_empty()) {
            path.0.push(step);
            item.find_marks(path, found);
            path.0.pop();
        }
    }

    /// Where `mark` sits, in order of attribute name and index.
    pub fn paths_marked(&self, mark: Marks) -> Vec<Path> {
        let all = self.path_marks().into_iter();
        all.filter(|(_, marks)| marks.intersects(mark)).map(|(path, _)| path).collect()
    }

    /// Puts marks back. A path that leads nowhere is skipped; one into a set marks the set.
    pub fn with_path_marks(&self, marks: &[(Path, Marks)]) -> Value {
        self.with_marks_at(marks.iter().map(|(path, marks)| (&path.0[..], *marks)).collect())
    }

    fn with_marks_at(&self, targets: Vec<(&[PathStep], Marks)>) -> Value {
        let is_set = matches!(self.ty(), Type::Set(_));
        let mut own = Marks::NONE;
        let mut below: HashMap<PathStep, Vec<_>> = HashMap::new();
        for (steps, marks) in targets {
            match steps.split_first() {
                Some((step, rest)) if !is_set => {
                    below.entry(as_key(step.clone())).or_default().push((rest, marks));
                }
                _ => own |= marks,
            }
        }
        if below.is_empty() {
            return self.clone().marked(own);
        }
        let marked = self.map_elements(|step, item| match below.remove(&as_key(step)) {
            Some(targets) => item.with_marks_at(targets),
            None => item.clone(),
        });
        marked.marked(own)
    }
}

/// A path may have been recorded before an object was converted to a map, or the reverse.
fn as_key(step: PathStep) -> PathStep {
    if let PathStep::Attribute(name) = step { PathStep::Key(name) } else { step }
}
