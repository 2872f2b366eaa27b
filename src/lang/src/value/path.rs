//! Paths from a value to something inside it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::Str;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<PathStep>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathStep {
    /// Of an object.
    Attribute(Str),
    /// Of a map.
    Key(Str),
    /// Of a list or tuple, or the position in a set.
    Index(usize),
}

impl Path {
    pub fn attribute(name: impl Into<Str>) -> Self {
        Self(vec![PathStep::Attribute(name.into())])
    }

    #[must_use]
    pub fn child(&self, step: PathStep) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// What the path leads to, if anything. `Attribute` and `Key` each serve for maps and objects.
    pub fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(value, |value, step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => value.get(name),
            PathStep::Index(index) => value.as_sequence()?.get(*index),
        })
    }
}

/// `tags["a"].ports[0]`
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            PathStep::Attribute(name) if position == 0 => write!(f, "{name}"),
            PathStep::Attribute(name) => write!(f, ".{name}"),
            PathStep::Key(key) => write!(f, "[{}]", crate::syntax::quote(key)),
            PathStep::Index(index) => write!(f, "[{index}]"),
        })
    }
}
