//! Marks that follow a value into everything derived from it.

use std::ops::{BitOr, BitOrAssign};

use super::{Data, Path, Value};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub const EPHEMERAL: Self = Self(2);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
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
        todo!()
    }

    pub fn path_marks(&self) -> PathMarks {
        todo!()
    }

    /// Where `mark` sits, in order of attribute name and index.
    pub fn paths_marked(&self, _mark: Marks) -> Vec<Path> {
        todo!()
    }

    /// Puts marks back. A path that leads nowhere is skipped; one into a set marks the set.
    pub fn with_path_marks(&self, _marks: &[(Path, Marks)]) -> Value {
        todo!()
    }
}
