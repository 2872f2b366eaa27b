use loam_lang::value::{Data, Entries, ObjectType, Refinements};
use loam_lang::{Number, PathStep, Type, Value};
use rmp::encode::{self as write, ByteBuf};

use super::{Error, MAX_REFINEMENTS_SIZE, REFINED_UNKNOWN, refinement};

const MAX_PREFIX_SIZE: usize = 256;

/// Marks are ignored.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::default();
    writer.value(value, ty)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory cannot fail, so the results of `rmp`'s calls are dropped.
#[derive(Default)]
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), Error> {
        if *ty == Type::Dynamic && value.ty() != Type::Dynamic {
            return self.with_its_type(value);
        }
        match (value.data(), ty) {
            (Data::Null(_), _) => _ = write::write_nil(&mut self.0),
            (Data::Unknown(unknown), _) => self.unknown(&unknown.refinements),
            (Data::Bool(value), Type::Bool) => self.bool(*value),
            (Data::Number(number), Type::Number) => self.number(number),
            (Data::String(text), Type::String) => self.string(text),
            (Data::Sequence(items), Type::List(element) | Type::Set(element)) => {
                self.array(items, std::iter::repeat(&**element))?;
            }
            (Data::Sequence(items), Type::Tuple(types)) if items.len() == types.len() => {
                self.array(items, types.iter())?;
            }
            (Data::Mapping(entries), Type::Map(element)) => self.map(entries, element)?,
            (Data::Mapping(entries), Type::Object(object)) => self.object(entries, object)?,
            _ => return Err(Error::new(format!("expected {ty}, found {}", value.ty()))),
        }
        Ok(())
    }

    fn with_its_type(&mut self, value: &Value) -> Result<(), Error> {
        let ty = value.ty();
        _ = write::write_array_len(&mut self.0, 2);
        _ = write::write_bin(&mut self.0, &serde_json::to_vec(&ty).map_err(Error::new)?);
        self.value(value, &ty)
    }

    fn array<'a>(
        &mut self,
        items: &[Value],
        types: impl Iterator<Item = &'a Type>,
    ) -> Result<(), Error> {
        _ = write::write_array_len(&mut self.0, items.len() as u32);
        items.iter().zip(types).enumerate().try_for_each(|(index, (item, ty))| {
            self.value(item, ty).map_err(|error| error.under(PathStep::Index(index)))
        })
    }

    fn map(&mut self, entries: &Entries, element: &Type) -> Result<(), Error> {
        _ = write::write_map_len(&mut self.0, entries.len() as u32);
        entries.iter().try_for_each(|(key, value)| {
            self.string(key);
            self.value(value, element).map_err(|error| error.under(PathStep::Key(key.clone())))
        })
    }

    fn object(&mut self, entries: &Entries, object: &ObjectType) -> Result<(), Error> {
        if !entries.keys().eq(object.attributes.keys()) {
            return Err(Error::new("the object's attributes are not those of the schema"));
        }
        _ = write::write_map_len(&mut self.0, entries.len() as u32);
        object.attributes.iter().zip(entries.values()).try_for_each(|((name, ty), value)| {
            self.string(name);
            self.value(value, ty).map_err(|error| error.under(PathStep::Attribute(name.clone())))
        })
    }

    fn bool(&mut self, value: bool) {
        _ = write::write_bool(&mut self.0, value);
    }

    fn string(&mut self, text: &str) {
        _ = write::write_str(&mut self.0, text);
    }

    fn number(&mut self, number: &Number) {
        if let Some(integer) = number.to_i64() {
            _ = write::write_sint(&mut self.0, integer);
        } else if number.is_infinite() {
            _ = write::write_f64(&mut self.0, number.to_f64());
        } else if let Some(float) = number.to_exact_f64().filter(|_| !number.is_integer()) {
            _ = write::write_f64(&mut self.0, float);
        } else {
            self.string(&number.to_string());
        }
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let (extension, payload) = match refinements_payload(refinements) {
            Some(payload) => (REFINED_UNKNOWN, payload),
            None => (0, vec![0]),
        };
        _ = write::write_ext_meta(&mut self.0, payload.len() as u32, extension);
        self.0.as_mut_vec().extend(payload);
    }
}

/// `None` where there is nothing to say or too much: to say less of an unknown is always safe.
fn refinements_payload(refinements: &Refinements) -> Option<Vec<u8>> {
    let (mut entries, mut count) = (Writer::default(), 0);
    let mut add = |key, write_value: &dyn Fn(&mut Writer)| {
        count += 1;
        _ = write::write_uint(&mut entries.0, key);
        write_value(&mut entries);
    };
    if refinements.not_null {
        add(refinement::IS_NULL, &|writer| writer.bool(false));
    }
    if let Some(prefix) = &refinements.prefix {
        let prefix = &prefix[..prefix.floor_char_boundary(MAX_PREFIX_SIZE)];
        add(refinement::PREFIX, &|writer| writer.string(prefix));
    }
    for (key, bound) in [(refinement::MIN, &refinements.min), (refinement::MAX, &refinements.max)] {
        let Some((number, inclusive)) = bound else { continue };
        add(key, &|writer| {
            _ = write::write_array_len(&mut writer.0, 2);
            writer.number(number);
            writer.bool(*inclusive);
        });
    }
    if refinements.min_length > 0 {
        add(refinement::MIN_LENGTH, &|writer| writer.number(&refinements.min_length.into()));
    }
    if let Some(length) = refinements.max_length {
        add(refinement::MAX_LENGTH, &|writer| writer.number(&length.into()));
    }
    let mut payload = Vec::new();
    _ = write::write_map_len(&mut payload, count);
    payload.extend(entries.0.into_vec());
    (count > 0 && payload.len() <= MAX_REFINEMENTS_SIZE).then_some(payload)
}
