//! Values that only an apply can tell, and what is known of them already.

use std::cmp::Ordering;
use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use super::{Data, Entries, Number, Type, Value, normalise};
use crate::Str;

/// A longer list of known length stays one unknown, rather than a list of unknowns.
const MAX_SPELT_OUT_LENGTH: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unknown {
    pub ty: Type,
    pub refinements: Refinements,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Refinements {
    pub not_null: bool,
    pub prefix: Option<Str>,
    /// Bounds of a number, each with whether it is inclusive.
    pub min: Option<(Number, bool)>,
    pub max: Option<(Number, bool)>,
    pub min_length: usize,
    pub max_length: Option<usize>,
}

impl Value {
    /// An unknown with refinements, or the known value where they leave only one.
    /// Refinements that say nothing about a value of this type are dropped.
    pub fn refined(ty: Type, given: Refinements) -> Value {
        let mut kept = Refinements { not_null: given.not_null, ..Default::default() };
        match ty {
            Type::Dynamic => kept.not_null = false,
            Type::String => kept.prefix = given.prefix.filter(|prefix| !prefix.is_empty()),
            Type::Number => {
                kept.min = given.min.filter(|(min, _)| *min != Number::infinity(true));
                kept.max = given.max.filter(|(max, _)| *max != Number::infinity(false));
            }
            Type::List(_) | Type::Set(_) | Type::Map(_) => {
                (kept.min_length, kept.max_length) = (given.min_length, given.max_length);
            }
            Type::Bool | Type::Tuple(_) | Type::Object(_) => {}
        }
        let unknown = Unknown { ty, refinements: kept };
        unknown.only_outcome().unwrap_or_else(|| Value::new(Data::Unknown(Arc::new(unknown))))
    }

    /// An unknown string, not null, made by appending something to `start`. What is appended may
    /// combine with the last character, so that counts only if it is plain punctuation.
    pub fn unknown_after(start: &str) -> Value {
        let start = normalise(start);
        let is_closed =
            |last: &str| last.len() == 1 && " \t!\"#$%&'()*+,-./:;?@[\\]^_{|}~".contains(last);
        let open_end = start.grapheme_indices(true).next_back().filter(|(_, it)| !is_closed(it));
        let prefix = Some(start[..open_end.map_or(start.len(), |(offset, _)| offset)].into());
        Value::refined(Type::String, Refinements { not_null: true, prefix, ..Default::default() })
    }

    /// Notes that an unknown will not be null. Any other value is unchanged.
    #[must_use]
    pub fn not_null(self) -> Value {
        let Data::Unknown(unknown) = &self.data else { return self };
        let refinements = Refinements { not_null: true, ..unknown.refinements.clone() };
        Value::refined(unknown.ty.clone(), refinements).marked(self.marks)
    }

    /// This value with every unknown in it replaced by a null of the same type.
    pub fn unknown_as_null(&self) -> Value {
        match &self.data {
            Data::Unknown(unknown) => Value::null(unknown.ty.clone()).marked(self.marks),
            _ if self.is_wholly_known() => self.clone(),
            _ => self.map_elements(|_, item| item.unknown_as_null()),
        }
    }

    /// What is certain of the value, known or not, as to nullness, magnitude and length.
    pub fn certainties(&self) -> Refinements {
        match &self.data {
            Data::Unknown(unknown) => unknown.refinements.clone(),
            Data::Null(_) => Refinements::default(),
            _ => {
                let bound = self.as_number().map(|number| (number.clone(), true));
                let (min_length, max_length) = self.length_bounds();
                let (min, max) = (bound.clone(), bound);
                Refinements { not_null: true, prefix: None, min, max, min_length, max_length }
            }
        }
    }

    /// The fewest and the most elements that it can have. A set's unknown elements may merge.
    pub fn length_bounds(&self) -> (usize, Option<usize>) {
        match &self.data {
            Data::Unknown(unknown) => unknown.length_bounds(),
            Data::Sequence(items) if items.has_unknown && matches!(items.ty, Type::Set(_)) => {
                (1, Some(items.len()))
            }
            Data::Sequence(items) => (items.len(), Some(items.len())),
            Data::Mapping(entries) => (entries.len(), Some(entries.len())),
            _ => (0, None),
        }
    }
}

impl Unknown {
    pub(super) fn length_bounds(&self) -> (usize, Option<usize>) {
        match &self.ty {
            Type::Tuple(elements) => (elements.len(), Some(elements.len())),
            Type::Object(object) => (object.attributes.len(), Some(object.attributes.len())),
            _ => (self.refinements.min_length, self.refinements.max_length),
        }
    }

    /// Whether it is certain not to turn out as the known value `candidate`.
    pub(super) fn rules_out(&self, candidate: &Value) -> bool {
        let known = &self.refinements;
        let is_beyond = |number: &Number, bound: &Option<(Number, bool)>, side: Ordering| {
            bound.as_ref().is_some_and(|(limit, inclusive)| {
                number.cmp(limit) == side || (!inclusive && number == limit)
            })
        };
        match &candidate.data {
            Data::Null(_) => known.not_null,
            _ if !candidate.ty().conforms_to(&self.ty) => true,
            Data::String(text) => known.prefix.as_ref().is_some_and(|it| !text.starts_with(&**it)),
            Data::Number(number) => {
                is_beyond(number, &known.min, Ordering::Less)
                    || is_beyond(number, &known.max, Ordering::Greater)
            }
            _ => {
                let (fewest, most) = candidate.length_bounds();
                most.is_some_and(|most| most < known.min_length)
                    || known.max_length.is_some_and(|limit| fewest > limit)
            }
        }
    }

    fn only_outcome(&self) -> Option<Value> {
        let known = &self.refinements;
        if !known.not_null {
            return None;
        }
        if let (Some((min, true)), Some((max, true))) = (&known.min, &known.max) {
            return (min == max).then(|| Value::number(min.clone()));
        }
        let length = known.max_length.filter(|length| *length == known.min_length)?;
        let element = self.ty.element()?.clone();
        let items = || vec![Value::unknown(element.clone()); length];
        match (&self.ty, length) {
            (Type::List(_), 0..=MAX_SPELT_OUT_LENGTH) => {
                Some(Value::list(element.clone(), items()))
            }
            (Type::Set(_), 0 | 1) => Some(Value::set(element.clone(), items())),
            (Type::Map(_), 0) => Some(Value::map(element, Entries::new())),
            _ => None,
        }
    }
}
