use std::borrow::Cow;

use loam_lang::value::{Entries, ObjectType, Refinements};
use loam_lang::{Number, PathStep, Str, Type, Value};
use rmp::{Marker, decode as read};

use super::{Error, REFINED_UNKNOWN, refinement};

/// A dynamic slot brings its own type, so the schema alone does not bound the recursion.
const MAX_DEPTH: usize = 256;

pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Error> {
    Reader { rest: bytes, depth: 0 }.value(ty)
}

struct Reader<'a> {
    rest: &'a [u8],
    depth: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type) -> Result<Value, Error> {
        use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
        match self.peek()? {
            Marker::Null => self.take(1).map(|_| Value::null(ty.without_optional())),
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                self.unknown(ty.without_optional())
            }
            _ if self.depth == MAX_DEPTH => {
                Err(Error::new(format!("values nest more than {MAX_DEPTH} deep")))
            }
            _ => {
                self.depth += 1;
                let value = self.known(ty);
                self.depth -= 1;
                value
            }
        }
    }

    fn known(&mut self, ty: &Type) -> Result<Value, Error> {
        Ok(match ty {
            Type::Dynamic => self.with_its_type()?,
            Type::Bool => Value::bool(self.bool()?),
            Type::Number => Value::number(self.number()?),
            Type::String => Value::string(self.string()?),
            Type::List(element) => Value::list(element.without_optional(), self.elements(element)?),
            Type::Set(element) => Value::set(element.without_optional(), self.elements(element)?),
            Type::Map(element) => Value::map(element.without_optional(), self.entries(element)?),
            Type::Tuple(types) => {
                self.array_of(types.len())?;
                Value::tuple(self.items(types.iter())?)
            }
            Type::Object(object) => self.object(object)?,
        })
    }

    fn with_its_type(&mut self) -> Result<Value, Error> {
        self.array_of(2)?;
        let ty = serde_json::from_slice(self.bytes()?).map_err(expected("a type"))?;
        self.value(&ty)
    }

    fn elements(&mut self, element: &Type) -> Result<Vec<Value>, Error> {
        let length = read::read_array_len(&mut self.rest).map_err(expected("an array"))?;
        let items = self.items(std::iter::repeat_n(element, length as usize))?;
        of_one_type(element, items.iter())?;
        Ok(items)
    }

    fn items<'t>(&mut self, types: impl Iterator<Item = &'t Type>) -> Result<Vec<Value>, Error> {
        let item = |(index, ty)| self.value(ty).map_err(|it| it.under(PathStep::Index(index)));
        types.enumerate().map(item).collect()
    }

    fn entries(&mut self, element: &Type) -> Result<Entries, Error> {
        let mut entries = Entries::new();
        for _ in 0..self.map_length()? {
            let key: Str = self.string()?.into();
            let value = self.value(element).map_err(|it| it.under(PathStep::Key(key.clone())))?;
            entries.insert(key, value);
        }
        of_one_type(element, entries.values())?;
        Ok(entries)
    }

    fn object(&mut self, object: &ObjectType) -> Result<Value, Error> {
        let mut entries = Entries::new();
        for _ in 0..self.map_length()? {
            let name = self.string()?;
            let Some((name, ty)) = object.attributes.get_key_value(&*name) else {
                return Err(Error::new(format!("the schema has no attribute {name:?}")));
            };
            let value = self.value(ty).map_err(|it| it.under(PathStep::Attribute(name.clone())))?;
            entries.insert(name.clone(), value);
        }
        if entries.len() < object.attributes.len()
            && let Some(name) = object.attributes.keys().find(|name| !entries.contains_key(*name))
        {
            return Err(Error::new(format!("the attribute {name:?} is missing")));
        }
        Ok(Value::object(entries))
    }

    fn unknown(&mut self, ty: Type) -> Result<Value, Error> {
        let extension = read::read_ext_meta(&mut self.rest).map_err(expected("an unknown"))?;
        let mut payload = Reader { rest: self.take(extension.size as usize)?, depth: 0 };
        if extension.typeid != REFINED_UNKNOWN || ty == Type::Dynamic {
            return Ok(Value::unknown(ty));
        }
        let mut refinements = Refinements::default();
        for _ in 0..payload.map_length()? {
            match payload.integer()? {
                refinement::IS_NULL if payload.bool()? => return Ok(Value::null(ty)),
                refinement::IS_NULL => refinements.not_null = true,
                refinement::PREFIX => refinements.prefix = Some(payload.string()?.into()),
                refinement::MIN => refinements.min = Some(payload.bound()?),
                refinement::MAX => refinements.max = Some(payload.bound()?),
                refinement::MIN_LENGTH => refinements.min_length = payload.integer()? as usize,
                refinement::MAX_LENGTH => {
                    refinements.max_length = Some(payload.integer()? as usize);
                }
                // A later kind of refinement: to know less of an unknown is always safe.
                _ => break,
            }
        }
        Ok(Value::refined(ty, refinements))
    }

    fn bound(&mut self) -> Result<(Number, bool), Error> {
        self.array_of(2)?;
        Ok((self.number()?, self.bool()?))
    }

    fn number(&mut self) -> Result<Number, Error> {
        let number = match self.peek()? {
            Marker::F32 => read::read_f32(&mut self.rest).ok().and_then(|it| from_float(it.into())),
            Marker::F64 => read::read_f64(&mut self.rest).ok().and_then(from_float),
            Marker::U64 => Some(self.integer()?.into()),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                Number::parse(&self.string()?).ok()
            }
            _ => read::read_int::<i64, _>(&mut self.rest).ok().map(Number::from),
        };
        number.ok_or_else(|| Error::new("expected a number"))
    }

    fn integer(&mut self) -> Result<u64, Error> {
        read::read_int(&mut self.rest).map_err(expected("a whole number"))
    }

    fn bool(&mut self) -> Result<bool, Error> {
        read::read_bool(&mut self.rest).map_err(expected("a bool"))
    }

    /// Go's strings may hold any bytes. Those that are no text get replaced, as in OpenTofu's state.
    fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        self.bytes().map(String::from_utf8_lossy)
    }

    fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let length = match self.peek()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => read::read_bin_len(&mut self.rest),
            _ => read::read_str_len(&mut self.rest),
        };
        self.take(length.map_err(expected("a string"))? as usize)
    }

    fn map_length(&mut self) -> Result<u32, Error> {
        read::read_map_len(&mut self.rest).map_err(expected("a map"))
    }

    fn array_of(&mut self, length: usize) -> Result<(), Error> {
        match read::read_array_len(&mut self.rest) {
            Ok(found) if found as usize == length => Ok(()),
            _ => Err(Error::new(format!("expected an array of {length} elements"))),
        }
    }

    fn peek(&self) -> Result<Marker, Error> {
        self.rest.first().map(|byte| Marker::from_u8(*byte)).ok_or_else(cut_short)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..length).ok_or_else(cut_short)
    }
}

/// OpenTofu prints and compares a float by its shortest text, so 0.1 stays 0.1.
fn from_float(float: f64) -> Option<Number> {
    if float.is_finite() { Number::parse(&float.to_string()).ok() } else { Number::from_f64(float) }
}

fn of_one_type<'a>(element: &Type, items: impl Iterator<Item = &'a Value>) -> Result<(), Error> {
    if !element.has_dynamic() {
        return Ok(());
    }
    let mut types = items.filter(|item| item.is_known() && !item.is_null()).map(Value::ty);
    match types.next() {
        Some(first) if types.any(|ty| ty != first) => {
            Err(Error::new("the elements of a collection differ in type"))
        }
        _ => Ok(()),
    }
}

fn expected<E>(what: &str) -> impl FnOnce(E) -> Error {
    move |_| Error::new(format!("expected {what}"))
}

fn cut_short() -> Error {
    Error::new("the data ends too soon")
}
