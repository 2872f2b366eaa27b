//! Type expressions, such as `list(object({ port = optional(number, 80) }))`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ConversionError, Data, ObjectType, Type, Value, convert};
use crate::diagnostic::did_you_mean;
use crate::eval::evaluate_constant;
use crate::syntax::{Expr, ExprKind};
use crate::{Diagnostic, Diagnostics, Str};

const KEYWORDS: [&str; 9] =
    ["string", "number", "bool", "any", "list", "set", "map", "object", "tuple"];

/// A type and the defaults of its optional attributes.
#[derive(Debug, Clone)]
pub struct TypeConstraint {
    pub ty: Type,
    defaults: Option<Arc<Defaults>>,
}

/// Follows the type's shape, as far as it leads to a default.
#[derive(Debug)]
enum Defaults {
    Elements(Arc<Defaults>),
    Positions(Vec<Option<Arc<Defaults>>>),
    Attributes { values: BTreeMap<Str, Value>, nested: BTreeMap<Str, Arc<Defaults>> },
}

impl From<Type> for TypeConstraint {
    fn from(ty: Type) -> Self {
        Self { ty, defaults: None }
    }
}

impl TypeConstraint {
    pub fn any() -> Self {
        Type::Dynamic.into()
    }

    /// Reads a variable's `type`, in either syntax.
    pub fn parse(expr: &Expr) -> Result<Self, Diagnostics> {
        let expr = expr.as_native()?;
        match expr.as_keyword().as_deref() {
            Some("list") => return Ok(Type::list(Type::Dynamic).into()),
            Some("map") => return Ok(Type::map(Type::Dynamic).into()),
            _ => {}
        }
        let mut reader = Reader::default();
        let constraint = reader.constraint(&expr);
        if reader.faults.is_empty() { Ok(constraint) } else { Err(reader.faults) }
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, ConversionError> {
        convert(&fill(value, self.defaults.as_ref()), &self.ty)
    }
}

/// A null stays null: only an object that is there gets defaults.
fn fill(value: &Value, defaults: Option<&Arc<Defaults>>) -> Value {
    let filled = match (defaults.map(Arc::as_ref), value.data()) {
        (Some(Defaults::Elements(each)), Data::Sequence(items)) if !items.is_empty() => {
            Value::tuple(items.iter().map(|item| fill(item, Some(each))).collect())
        }
        (Some(Defaults::Elements(each)), Data::Mapping(entries)) if !entries.is_empty() => {
            Value::object(entries.iter().map(|(key, item)| (key.clone(), fill(item, Some(each)))))
        }
        (Some(Defaults::Positions(all)), Data::Sequence(items)) if items.len() == all.len() => {
            Value::tuple(
                items.iter().zip(all).map(|(item, own)| fill(item, own.as_ref())).collect(),
            )
        }
        (Some(Defaults::Attributes { values, nested }), Data::Mapping(entries)) => {
            let mut entries = BTreeMap::clone(entries);
            for (name, default) in values {
                let given = entries.remove(name).filter(|given| !given.is_null());
                let given = given.map(|it| if default.is_null() { it } else { it.not_null() });
                entries.insert(name.clone(), given.unwrap_or_else(|| default.clone()));
            }
            Value::object(
                entries.iter().map(|(name, it)| (name.clone(), fill(it, nested.get(name)))),
            )
        }
        _ => return value.clone(),
    };
    // A collection stays one if its elements still have a type in common.
    let kind = match value.ty() {
        Type::List(_) => Type::list(Type::Dynamic),
        Type::Set(_) => Type::set(Type::Dynamic),
        Type::Map(_) => Type::map(Type::Dynamic),
        _ => Type::Dynamic,
    };
    convert(&filled, &kind).unwrap_or(filled).marked(value.marks())
}

#[derive(Default)]
struct Reader {
    faults: Diagnostics,
}

impl Reader {
    fn constraint(&mut self, expr: &Expr) -> TypeConstraint {
        let (name, arguments) = match (expr.as_keyword(), &*expr.kind) {
            (Some(keyword), _) => (keyword, None),
            (_, ExprKind::Call(call)) => (call.name.text.clone(), Some(&call.arguments[..])),
            (_, ExprKind::Literal(value)) if value.as_str().is_some() => {
                return self.refuse(expr, "Types are written without quotes, as in list(string).");
            }
            _ => return self.refuse(expr, "A type such as string or list(number) is required."),
        };
        match (&*name, arguments) {
            ("string", None) => Type::String.into(),
            ("number", None) => Type::Number.into(),
            ("bool", None) => Type::Bool.into(),
            ("any", None) => TypeConstraint::any(),
            ("list", Some([element])) => self.collection(element, Type::list),
            ("set", Some([element])) => self.collection(element, Type::set),
            ("map", Some([element])) => self.collection(element, Type::map),
            ("object", Some([attributes])) if let ExprKind::Object(all) = &*attributes.kind => {
                self.object(all)
            }
            ("tuple", Some([elements])) if let ExprKind::Tuple(all) = &*elements.kind => {
                self.tuple(all)
            }
            _ => self.refuse(expr, &usage(&name)),
        }
    }

    fn collection(&mut self, element: &Expr, wrap: fn(Type) -> Type) -> TypeConstraint {
        let element = self.constraint(element);
        let defaults = element.defaults.map(|each| Arc::new(Defaults::Elements(each)));
        TypeConstraint { ty: wrap(element.ty), defaults }
    }

    fn tuple(&mut self, elements: &[Expr]) -> TypeConstraint {
        let elements = elements.iter().map(|element| self.constraint(element));
        let (types, all): (Vec<_>, Vec<_>) = elements.map(|it| (it.ty, it.defaults)).unzip();
        let defaults = all.iter().any(Option::is_some).then(|| Arc::new(Defaults::Positions(all)));
        TypeConstraint { ty: Type::tuple(types), defaults }
    }

    fn object(&mut self, attributes: &[(Expr, Expr)]) -> TypeConstraint {
        let mut object = ObjectType::default();
        let (mut values, mut nested) = (BTreeMap::new(), BTreeMap::new());
        for (key, expr) in attributes {
            let Some(name) = key.as_keyword() else {
                self.refuse(key, "An attribute's name must be a bare word, without quotes.");
                continue;
            };
            if object.attributes.contains_key(&name) {
                self.refuse(key, &format!("The attribute {name:?} is declared twice."));
            }
            let (type_expr, default) = match &*expr.kind {
                ExprKind::Call(call)
                    if &*call.name.text == "optional" && matches!(call.arguments.len(), 1 | 2) =>
                {
                    object.optional.insert(name.clone());
                    (&call.arguments[0], call.arguments.get(1))
                }
                _ => (expr, None),
            };
            let attribute = self.constraint(type_expr);
            let default = default.and_then(|expr| self.default_value(expr, &attribute.ty));
            values.extend(default.map(|value| (name.clone(), value)));
            nested.extend(attribute.defaults.map(|defaults| (name.clone(), defaults)));
            object.attributes.insert(name, attribute.ty);
        }
        let has_defaults = !values.is_empty() || !nested.is_empty();
        let defaults = has_defaults.then(|| Arc::new(Defaults::Attributes { values, nested }));
        TypeConstraint { ty: Type::Object(Arc::new(object)), defaults }
    }

    fn default_value(&mut self, expr: &Expr, ty: &Type) -> Option<Value> {
        let value = self.faults.absorb(evaluate_constant(expr))?;
        self.faults.absorb(convert(&value, ty).map_err(|error| {
            let detail = format!("The default does not fit the attribute's type: {error}.");
            Diagnostic::error("Invalid default for an optional attribute", detail).at(&expr.span)
        }))
    }

    fn refuse(&mut self, expr: &Expr, detail: &str) -> TypeConstraint {
        self.faults.push(Diagnostic::error("Invalid type", detail).at(&expr.span));
        TypeConstraint::any()
    }
}

fn usage(name: &str) -> String {
    match name {
        "string" | "number" | "bool" | "any" => format!("The type {name} takes no arguments."),
        "list" | "set" | "map" => format!("Give the one type of the elements: {name}(string)."),
        "object" => "Give the attributes in braces: object({ name = string }).".into(),
        "tuple" => "Give the types of the elements in brackets: tuple([string, number]).".into(),
        "optional" => "Only an attribute of an object can be optional, written as \
                       optional(TYPE) or optional(TYPE, DEFAULT)."
            .into(),
        _ => format!("There is no type named {name:?}.{}", did_you_mean(name, KEYWORDS)),
    }
}
