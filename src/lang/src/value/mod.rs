//! Values: typed, possibly null, unknown or marked, immutable and shared.
//!
//! Cloning is O(1). A collection caches its type and whether anything in it is unknown or marked,
//! so that asking costs O(1) too.

mod constraint;
mod convert;
mod json;
mod marks;
mod number;
mod path;
mod types;
mod unknown;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

pub use self::constraint::TypeConstraint;
pub use self::convert::{ConversionError, convert, unify};
pub use self::json::JsonError;
pub use self::marks::{Marks, PathMarks};
pub use self::number::Number;
pub use self::path::{Path, PathStep};
pub use self::types::{ObjectType, Type};
pub use self::unknown::{Refinements, Unknown};
use crate::Str;

/// `==` compares structure, types and marks, and takes like unknowns for equal. The language's
/// own equality is [`Value::equals`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Value {
    data: Data,
    marks: Marks,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Data {
    Null(Type),
    Unknown(Arc<Unknown>),
    Bool(bool),
    Number(Number),
    String(Str),
    /// A list, tuple or set. A set is kept in OpenTofu's order.
    Sequence(Arc<Collection<Vec<Value>>>),
    /// A map or object.
    Mapping(Arc<Collection<Entries>>),
}

pub type Entries = BTreeMap<Str, Value>;

#[derive(Debug, PartialEq, Eq)]
pub struct Collection<T> {
    items: T,
    ty: Type,
    has_unknown: bool,
    inner_marks: Marks,
}

impl<T> Collection<T> {
    fn new(items: T, ty: Type) -> Arc<Self>
    where
        T: Elements,
    {
        let has_unknown = items.elements().any(|item| !item.is_wholly_known());
        let inner_marks = items.elements().fold(Marks::NONE, |all, item| all | item.deep_marks());
        Arc::new(Self { items, ty, has_unknown, inner_marks })
    }
}

impl<T> std::ops::Deref for Collection<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.items
    }
}

trait Elements {
    fn elements(&self) -> impl Iterator<Item = &Value>;
}

impl Elements for Vec<Value> {
    fn elements(&self) -> impl Iterator<Item = &Value> {
        self.iter()
    }
}

impl Elements for Entries {
    fn elements(&self) -> impl Iterator<Item = &Value> {
        self.values()
    }
}

/// Strings and keys are always in Unicode's composed form.
pub fn normalise(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

impl Value {
    fn new(data: Data) -> Self {
        Self { data, marks: Marks::NONE }
    }

    pub fn null(ty: Type) -> Self {
        Self::new(Data::Null(ty))
    }

    pub fn unknown(ty: Type) -> Self {
        Self::new(Data::Unknown(Arc::new(Unknown { ty, refinements: Refinements::default() })))
    }

    /// An unknown of unknown type.
    pub fn dynamic() -> Self {
        Self::unknown(Type::Dynamic)
    }

    pub fn bool(value: bool) -> Self {
        Self::new(Data::Bool(value))
    }

    pub fn number(value: impl Into<Number>) -> Self {
        Self::new(Data::Number(value.into()))
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        Self::new(Data::String(normalise(text.as_ref()).into()))
    }

    /// Where `element` holds `Type::Dynamic` and there are items, their own type is taken.
    pub fn list(element: Type, items: Vec<Value>) -> Self {
        let ty = Type::list(element_type(element, items.iter()));
        Self::new(Data::Sequence(Collection::new(items, ty)))
    }

    /// Sorts the items, drops repeated ones and moves their marks to the set.
    pub fn set(_element: Type, _items: Vec<Value>) -> Self {
        todo!()
    }

    pub fn tuple(items: Vec<Value>) -> Self {
        let ty = Type::tuple(items.iter().map(Value::ty));
        Self::new(Data::Sequence(Collection::new(items, ty)))
    }

    pub fn map<K: Into<Str>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let entries = collect_entries(entries);
        let ty = Type::map(element_type(element, entries.values()));
        Self::new(Data::Mapping(Collection::new(entries, ty)))
    }

    pub fn object<K: Into<Str>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let entries = collect_entries(entries);
        let ty = Type::object(entries.iter().map(|(name, value)| (name.clone(), value.ty())));
        Self::new(Data::Mapping(Collection::new(entries, ty)))
    }

    /// A collection of this one's kind with each element replaced. Anything else is unchanged.
    pub fn map_elements(&self, _replace: impl FnMut(PathStep, &Value) -> Value) -> Value {
        todo!()
    }

    /// What is inside, whatever the marks. So it is with every accessor: callers carry marks over.
    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Null(ty) => ty.clone(),
            Data::Unknown(unknown) => unknown.ty.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::String(_) => Type::String,
            Data::Sequence(sequence) => sequence.ty.clone(),
            Data::Mapping(mapping) => mapping.ty.clone(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Known at the top; elements may still be unknown.
    pub fn is_known(&self) -> bool {
        !matches!(self.data, Data::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        match &self.data {
            Data::Unknown(_) => false,
            Data::Sequence(sequence) => !sequence.has_unknown,
            Data::Mapping(mapping) => !mapping.has_unknown,
            _ => true,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Data::Number(number) = &self.data { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    /// The elements of a known list, tuple or set.
    pub fn as_sequence(&self) -> Option<&[Value]> {
        if let Data::Sequence(sequence) = &self.data { Some(&sequence.items) } else { None }
    }

    /// The entries of a known map or object.
    pub fn as_mapping(&self) -> Option<&Entries> {
        if let Data::Mapping(mapping) = &self.data { Some(&mapping.items) } else { None }
    }

    /// An attribute of a known object, or an element of a known map.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_mapping()?.get(name)
    }

    /// The language's `==`: a bool, unknown where it cannot be told yet, with both sides' marks.
    pub fn equals(&self, _other: &Value) -> Value {
        todo!()
    }

    /// Words for a diagnostic: `"x"`, `a list of string with 2 elements`, `a sensitive value`.
    pub fn describe(&self) -> String {
        todo!()
    }
}

fn collect_entries<K: Into<Str>>(entries: impl IntoIterator<Item = (K, Value)>) -> Entries {
    let normalised = |key: Str| match normalise(&key) {
        Cow::Borrowed(_) => key,
        Cow::Owned(composed) => composed.into(),
    };
    entries.into_iter().map(|(key, value)| (normalised(key.into()), value)).collect()
}

fn element_type<'a>(declared: Type, items: impl Iterator<Item = &'a Value>) -> Type {
    if !declared.has_dynamic() {
        return declared;
    }
    items.map(Value::ty).find(|ty| *ty != Type::Dynamic).unwrap_or(declared)
}

/// Exact and self-describing: keeps types, unknowns and marks. Plans are stored this way.
impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, _serializer: S) -> Result<S::Ok, S::Error> {
        todo!()
    }
}

impl<'de> serde::Deserialize<'de> for Value {
    fn deserialize<D: serde::Deserializer<'de>>(_deserializer: D) -> Result<Self, D::Error> {
        todo!()
    }
}
