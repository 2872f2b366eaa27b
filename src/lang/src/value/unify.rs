//! Which types convert to which, and the type that several have in common.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{ConversionError, ObjectType, PathStep, Type};

type Result<T> = std::result::Result<T, ConversionError>;

/// The one type to which values of all these types convert, if there is one.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types)
}

fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    unify_listed(types.into_iter().collect())
}

fn unify_listed(mut types: Vec<&Type>) -> Option<Type> {
    types.dedup();
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let mut seen = HashSet::new();
    types.retain(|ty| seen.insert(*ty));
    let mut kinds: Vec<Kind> = types.iter().map(|ty| Kind::of(ty)).collect();
    kinds.sort();
    kinds.dedup();

    use Kind::*;
    let elements = || unify_all(types.iter().flat_map(|ty| ty.parts()));
    let accepted = |ty: Type| accepts_all(&ty, &types).then_some(ty);
    match kinds[..] {
        [List | Tuple | Set | Map | Object, Dynamic] => Some(Type::Dynamic),
        [List] => accepted(Type::list(elements()?)),
        [Set] => accepted(Type::set(elements()?)),
        [Map] => accepted(Type::map(elements()?)),
        [Tuple | Object] if have_one_shape(&types) => {
            accepted(unify_by_position(&types)?).or_else(|| as_collection(&types))
        }
        [Tuple | Object] => as_collection(&types),
        [List, Tuple] | [Map, Object] => with_collections(&types).or_else(|| most_general(&types)),
        _ if kinds.contains(&Tuple) && kinds.contains(&Object) => None,
        _ => most_general(&types),
    }
}

/// In order of preference, where a choice must be made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    String,
    Scalar,
    List,
    Tuple,
    Set,
    Map,
    Object,
    Dynamic,
}

impl Kind {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::String => Self::String,
            Type::Bool | Type::Number => Self::Scalar,
            Type::List(_) => Self::List,
            Type::Tuple(_) => Self::Tuple,
            Type::Set(_) => Self::Set,
            Type::Map(_) => Self::Map,
            Type::Object(_) => Self::Object,
            Type::Dynamic => Self::Dynamic,
        }
    }
}

fn accepts_all(to: &Type, types: &[&Type]) -> bool {
    types.iter().all(|from| converted_type(from, to).is_ok())
}

fn have_one_shape(types: &[&Type]) -> bool {
    types.windows(2).all(|pair| match pair {
        [Type::Tuple(left), Type::Tuple(right)] => left.len() == right.len(),
        [Type::Object(left), Type::Object(right)] => {
            left.attributes.keys().eq(right.attributes.keys())
        }
        _ => false,
    })
}

fn unify_by_position(types: &[&Type]) -> Option<Type> {
    let first = types.first()?;
    let mut rows: Vec<_> = types.iter().map(|ty| ty.parts()).collect();
    let columns = first.parts().map(|_| unify_all(rows.iter_mut().filter_map(Iterator::next)));
    let unified: Vec<Type> = columns.collect::<Option<_>>()?;
    Some(match first {
        Type::Object(object) => Type::object(object.attributes.keys().cloned().zip(unified)),
        _ => Type::tuple(unified),
    })
}

/// The list that holds all these tuples, or the map that holds all these objects.
fn as_collection(types: &[&Type]) -> Option<Type> {
    let element = unify_all(types.iter().flat_map(|ty| ty.parts()))?;
    let is_tuple = matches!(types.first()?, Type::Tuple(_));
    let collection = if is_tuple { Type::list(element) } else { Type::map(element) };
    accepts_all(&collection, types).then_some(collection)
}

/// Tuples beside lists, or objects beside maps.
fn with_collections(types: &[&Type]) -> Option<Type> {
    let (collections, structures): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| ty.element().is_some());
    let gathered = as_collection(&structures)?;
    unify_all(collections.into_iter().chain([&gathered]))
}

/// The most preferred of the types themselves to which all the others convert.
fn most_general(types: &[&Type]) -> Option<Type> {
    fn cost(ty: &Type) -> usize {
        Kind::of(ty) as usize + ty.parts().map(cost).sum::<usize>()
    }
    let mut candidates = types.to_vec();
    candidates.sort_by_cached_key(|ty| (Kind::of(ty), cost(ty)));
    // Trying primitives first turns down a hopeless candidate at once.
    let mut sources = types.to_vec();
    sources.sort_by_key(|ty| Reverse(ty.is_primitive()));
    candidates.into_iter().find(|to| accepts_all(to, &sources)).cloned()
}

/// The type that a value of type `from` has once converted to `to`, with each `any` filled in.
/// An error means that no such value converts, not even a null or an empty one.
pub fn converted_type(from: &Type, to: &Type) -> Result<Type> {
    if *to == Type::Dynamic || from == to {
        return Ok(from.clone());
    }
    let element = |wanted: &Type| converted_element_type(from, to, wanted);
    match (from, to) {
        (Type::Dynamic, _) => Ok(to.without_optional()),
        (Type::Bool | Type::Number, Type::String) | (Type::String, Type::Bool | Type::Number) => {
            Ok(to.clone())
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::List(wanted)) => {
            element(wanted).map(Type::list)
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::Set(wanted)) => {
            element(wanted).map(Type::set)
        }
        (Type::Map(_) | Type::Object(_), Type::Map(wanted)) => element(wanted).map(Type::map),
        (Type::Map(_) | Type::Object(_), Type::Object(wanted)) => converted_object(from, wanted),
        (Type::Tuple(given), Type::Tuple(wanted)) => {
            check_tuple_length(from, to)?;
            let pairs = given.iter().zip(wanted.iter()).enumerate();
            let types = pairs.map(|(index, (given, wanted))| {
                converted_type(given, wanted).map_err(|error| error.inside(PathStep::Index(index)))
            });
            Ok(Type::tuple(types.collect::<Result<Vec<_>>>()?))
        }
        _ => Err(ConversionError::mismatch(from, to)),
    }
}

fn converted_element_type(from: &Type, to: &Type, wanted: &Type) -> Result<Type> {
    if let Some(given) = from.element() {
        return converted_type(given, wanted).map_err(|error| ConversionError {
            message: format!("the elements do not fit: {error}"),
            path: Default::default(),
        });
    }
    let wanted = element_target(from, to, wanted)?;
    let types: Vec<_> =
        from.parts().map(|ty| converted_type(ty, &wanted)).collect::<Result<_>>()?;
    Ok(unify(&types).unwrap_or_else(|| wanted.without_optional()))
}

/// The type to which each element goes when `from` becomes `to`, a collection of `wanted`.
pub(super) fn element_target(from: &Type, to: &Type, wanted: &Type) -> Result<Type> {
    if let Some(given) = from.element() {
        converted_element_type(from, to, wanted)?;
        return Ok(if *wanted == Type::Dynamic { given } else { wanted }.clone());
    }
    if *wanted != Type::Dynamic || from.parts().next().is_none() {
        return Ok(wanted.clone());
    }
    let unified = unify_all(from.parts()).ok_or_else(ConversionError::mixed)?;
    let is_undecided = unified == Type::Dynamic && from.parts().any(|ty| *ty != Type::Dynamic);
    if is_undecided && !matches!(to, Type::Map(_)) {
        return Err(ConversionError::mixed());
    }
    Ok(unified)
}

fn converted_object(from: &Type, wanted: &ObjectType) -> Result<Type> {
    let attributes = wanted.attributes.iter().map(|(name, ty)| {
        let is_optional = wanted.optional.contains(name);
        let given = match from {
            Type::Object(object) => object.attributes.get(name),
            _ => from.element(),
        };
        let converted = match given.map(|given| converted_type(given, ty)) {
            Some(Ok(converted)) => converted,
            // A map whose elements do not fit an optional attribute may simply lack that key.
            Some(Err(_)) if is_optional && from.element().is_some() => ty.without_optional(),
            Some(Err(error)) => return Err(error.inside(PathStep::Attribute(name.clone()))),
            None if is_optional => ty.without_optional(),
            None => return Err(ConversionError::missing(name)),
        };
        Ok((name.clone(), converted))
    });
    Ok(Type::object(attributes.collect::<Result<Vec<_>>>()?))
}

pub(super) fn check_tuple_length(from: &Type, to: &Type) -> Result<()> {
    let (Type::Tuple(given), Type::Tuple(wanted)) = (from, to) else {
        return Err(ConversionError::mismatch(from, to));
    };
    let (given, wanted) = (given.len(), wanted.len());
    if given == wanted {
        return Ok(());
    }
    Err(ConversionError::new(format!("a tuple of length {wanted} is required, not {given}")))
}
