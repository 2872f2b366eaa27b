//! Conversion of values between types.

use std::fmt;

use super::unify::{self, converted_type, unify};
use super::{
    Data, Entries, Marks, Number, ObjectType, Path, PathStep, Refinements, Type, Unknown, Value,
};

/// Never quotes a value, nor a key of a sensitive one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConversionError {
    pub path: Path,
    pub message: String,
}

type Result<T> = std::result::Result<T, ConversionError>;

impl ConversionError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into() }
    }

    pub(super) fn mismatch(from: &Type, to: &Type) -> Self {
        Self::new(format!("{} is required, not {}", to.with_article(), from.with_article()))
    }

    pub(super) fn missing(attribute: &str) -> Self {
        Self::new(format!("the attribute {attribute:?} is required"))
    }

    pub(super) fn mixed() -> Self {
        Self::new("all elements must have the same type")
    }

    pub(super) fn inside(mut self, step: PathStep) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

/// The path, if there is one, and the message.
impl fmt::Display for ConversionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "at {}, ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConversionError {}

/// Keeps marks, and is O(1) where the value already has the type or the type is `Dynamic`.
pub fn convert(value: &Value, to: &Type) -> Result<Value> {
    let from = value.ty();
    if *to == Type::Dynamic || from.is_same_as(to) {
        return Ok(value.clone());
    }
    match reshape(value, &from, to) {
        Ok(converted) => Ok(converted.marked(value.marks)),
        Err(mut error) => {
            if value.marks.intersects(Marks::SECRET) {
                let first_key = error.path.0.iter().position(|s| matches!(s, PathStep::Key(_)));
                error.path.0.truncate(first_key.unwrap_or(usize::MAX));
            }
            Err(error)
        }
    }
}

fn reshape(value: &Value, from: &Type, to: &Type) -> Result<Value> {
    match (&value.data, to) {
        (Data::Null(_), _) => Ok(Value::null(converted_type(from, to)?)),
        (Data::Unknown(unknown), _) => Ok(retyped_unknown(unknown, converted_type(from, to)?)),
        (Data::Bool(value), Type::String) => Ok(Value::string(value.to_string())),
        (Data::Number(number), Type::String) => Ok(Value::string(number.to_string())),
        (Data::String(text), Type::Number) => {
            Number::parse(text).map(Value::number).map_err(|error| ConversionError::new(error.0))
        }
        (Data::String(text), Type::Bool) => match &**text {
            "true" | "1" => Ok(Value::bool(true)),
            "false" | "0" => Ok(Value::bool(false)),
            _ => Err(ConversionError::new(r#"a bool is required, or "true" or "false""#)),
        },
        // Unknown elements of a set may merge, so neither its length nor its order is known.
        (Data::Sequence(items), Type::List(_)) if value.length_bounds().0 != items.len() => {
            Ok(Value::unknown(converted_type(from, to)?))
        }
        (Data::Sequence(items), Type::List(element) | Type::Set(element)) => {
            to_list_or_set(items, from, to, element)
        }
        (Data::Sequence(items), Type::Tuple(types)) => {
            unify::check_tuple_length(from, to)?;
            convert_items(items, types.iter()).map(Value::tuple)
        }
        (Data::Mapping(entries), Type::Map(element)) => to_map(entries, from, to, element),
        (Data::Mapping(entries), Type::Object(object)) => {
            if matches!(from, Type::Map(_)) {
                converted_type(from, to)?;
            }
            to_object(entries, object)
        }
        _ => Err(ConversionError::mismatch(from, to)),
    }
}

fn to_list_or_set(items: &[Value], from: &Type, to: &Type, element: &Type) -> Result<Value> {
    let is_list = matches!(to, Type::List(_));
    let is_from_tuple = matches!(from, Type::Tuple(_));
    let element = unify::element_target(from, to, element)?;
    let mut items = convert_items(items, std::iter::repeat(&element))?;
    if !(is_list && is_from_tuple) {
        items = items.into_iter().map(without_marks_if_null).collect();
    }
    let element = common_type(element, items.iter_mut().collect(), is_list && is_from_tuple)?;
    Ok(if is_list { Value::list(element, items) } else { Value::set(element, items) })
}

fn to_map(entries: &Entries, from: &Type, to: &Type, element: &Type) -> Result<Value> {
    let element = unify::element_target(from, to, element)?;
    let converted = entries.iter().map(|(key, item)| {
        let item = convert(item, &element).map_err(|e| e.inside(PathStep::Key(key.clone())))?;
        Ok((key.clone(), item))
    });
    let mut entries: Vec<_> = converted.collect::<Result<_>>()?;
    let may_unify = !matches!(element, Type::Dynamic | Type::Tuple(_));
    let items = entries.iter_mut().map(|(_, item)| item).collect();
    Ok(Value::map(common_type(element, items, may_unify)?, entries))
}

/// Attributes that the type lacks are dropped.
fn to_object(entries: &Entries, object: &ObjectType) -> Result<Value> {
    let attributes = object.attributes.iter().map(|(name, ty)| {
        let value = match entries.get(name) {
            Some(value) => {
                convert(value, ty).map_err(|e| e.inside(PathStep::Attribute(name.clone())))?
            }
            None if object.optional.contains(name) => Value::null(ty.without_optional()),
            None => return Err(ConversionError::missing(name)),
        };
        Ok((name.clone(), without_marks_if_null(value)))
    });
    Ok(Value::object(attributes.collect::<Result<Vec<_>>>()?))
}

fn convert_items<'a>(items: &[Value], types: impl Iterator<Item = &'a Type>) -> Result<Vec<Value>> {
    let pairs = items.iter().zip(types).enumerate();
    pairs
        .map(|(index, (item, ty))| convert(item, ty).map_err(|e| e.inside(PathStep::Index(index))))
        .collect()
}

/// OpenTofu forgets a null element's marks here, and plans show it.
fn without_marks_if_null(value: Value) -> Value {
    if value.is_null() { value.unmarked() } else { value }
}

/// Where `wanted` holds `any`, items that were converted to it may still differ in type.
fn common_type(wanted: Type, mut items: Vec<&mut Value>, may_unify: bool) -> Result<Type> {
    if items.is_empty() || !wanted.has_dynamic() {
        return Ok(wanted.without_optional());
    }
    if may_unify {
        let types: Vec<_> = items.iter().map(|item| item.ty()).collect();
        let unified = unify(&types).ok_or_else(ConversionError::mixed)?;
        for item in &mut items {
            **item = convert(item, &unified)?;
        }
    }
    let mut types = items.iter().map(|item| item.ty()).filter(|ty| *ty != Type::Dynamic);
    let first = types.next().unwrap_or(Type::Dynamic);
    if types.all(|ty| ty == first) { Ok(first) } else { Err(ConversionError::mixed()) }
}

/// Only what is known of nullness and length survives a change of type.
fn retyped_unknown(unknown: &Unknown, ty: Type) -> Value {
    let (mut min_length, max_length) = unknown.length_bounds();
    if matches!(ty, Type::Set(_)) {
        min_length = min_length.min(1);
    }
    let not_null = unknown.refinements.not_null;
    Value::refined(ty, Refinements { not_null, min_length, max_length, ..Default::default() })
}
