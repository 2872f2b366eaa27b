//! The types of values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::Str;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// `any` in a constraint; in a value, a type that is not known.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    Object(Arc<ObjectType>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub attributes: BTreeMap<Str, Type>,
    /// The attributes that a conversion fills with null. Empty in the type of any value.
    pub optional: BTreeSet<Str>,
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(Arc::new(elements.into_iter().collect()))
    }

    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        let attributes = attributes.into_iter().map(|(name, ty)| (name.into(), ty)).collect();
        Self::Object(Arc::new(ObjectType { attributes, optional: BTreeSet::new() }))
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The type of a list's, set's or tuple's element at this position.
    pub fn at_index(&self, index: usize) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) => Some(element),
            Self::Tuple(elements) => elements.get(index),
            _ => None,
        }
    }

    /// The type of a map's element or an object's attribute.
    pub fn at_key(&self, key: &str) -> Option<&Type> {
        match self {
            Self::Map(element) => Some(element),
            Self::Object(object) => object.attributes.get(key),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> impl Iterator<Item = &Type> {
        let (listed, named) = match self {
            Self::Tuple(elements) => (&elements[..], None),
            Self::Object(object) => (&[][..], Some(object.attributes.values())),
            _ => (self.element().map_or(&[][..], std::slice::from_ref), None),
        };
        listed.iter().chain(named.into_iter().flatten())
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    pub fn has_dynamic(&self) -> bool {
        *self == Self::Dynamic || self.parts().any(Self::has_dynamic)
    }

    /// This type with no attribute optional, at any depth.
    pub fn without_optional(&self) -> Type {
        match self {
            _ if !self.has_optional() => self.clone(),
            Self::List(element) => Self::list(element.without_optional()),
            Self::Set(element) => Self::set(element.without_optional()),
            Self::Map(element) => Self::map(element.without_optional()),
            Self::Object(object) => {
                let names = object.attributes.keys().cloned();
                Self::object(names.zip(self.parts().map(Self::without_optional)))
            }
            _ => Self::tuple(self.parts().map(Self::without_optional)),
        }
    }

    fn has_optional(&self) -> bool {
        matches!(self, Self::Object(object) if !object.optional.is_empty())
            || self.parts().any(Self::has_optional)
    }

    /// Whether a value of this type fits `constraint` with no conversion.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        *constraint == Self::Dynamic || self.matches(constraint, Self::conforms_to)
    }

    /// Equal but for which attributes are optional.
    pub(super) fn is_same_as(&self, other: &Type) -> bool {
        self.matches(other, Self::is_same_as)
    }

    fn matches(&self, other: &Type, parts_match: fn(&Type, &Type) -> bool) -> bool {
        let same_shape = match (self, other) {
            (Self::Tuple(left), Self::Tuple(right)) if Arc::ptr_eq(left, right) => return true,
            (Self::Object(left), Self::Object(right)) if Arc::ptr_eq(left, right) => return true,
            (Self::Tuple(left), Self::Tuple(right)) => left.len() == right.len(),
            (Self::Object(left), Self::Object(right)) => {
                left.attributes.keys().eq(right.attributes.keys())
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        };
        same_shape && self.parts().zip(other.parts()).all(|(left, right)| parts_match(left, right))
    }

    /// Words for a message: `a list of string`, `an object`.
    pub fn with_article(&self) -> String {
        match self {
            Self::Dynamic => "a value of any type".into(),
            Self::Object(_) => "an object".into(),
            _ => format!("a {self}"),
        }
    }
}

/// Words for a message: `list of string`, `object`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic => f.write_str("any type"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Set(element) => write!(f, "set of {element}"),
            Self::Map(element) => write!(f, "map of {element}"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
