//! Expressions that are read for their form, or as constants.

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Expr, ExprKind, Name, Step, StepKind, Traversal, is_identifier};
use loam_lang::value::convert;
use loam_lang::{Diagnostic, Diagnostics, Str, Type, Value};

pub(super) fn flag(expr: &Expr, name: &str) -> Result<bool, Diagnostics> {
    let flag = convert(&evaluate_constant(expr)?, &Type::Bool).ok().and_then(|it| it.as_bool());
    flag.ok_or_else(|| must_be(expr, name, "true or false").into())
}

pub(super) fn text(expr: &Expr, name: &str) -> Result<String, Diagnostics> {
    let value = convert(&evaluate_constant(expr)?, &Type::String).ok();
    let text = value.as_ref().and_then(Value::as_str).map(str::to_owned);
    text.ok_or_else(|| must_be(expr, name, "a string").into())
}

/// The items of a list that is written out, as opposed to computed.
pub(super) fn list<'a>(expr: &'a Expr, name: &str, faults: &mut Diagnostics) -> &'a [Expr] {
    let ExprKind::Tuple(items) = &*expr.kind else {
        faults.push(must_be(expr, name, "a list that is written out in brackets"));
        return &[];
    };
    items
}

pub(super) fn must_be(expr: &Expr, name: &str, form: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid {name}"), format!("This must be {form}.")).at(&expr.span)
}

/// A name followed by attributes and literal keys, in either syntax.
pub(super) fn reference(expr: &Expr, name: &str) -> Result<Traversal, Diagnostics> {
    let native = expr.as_native()?;
    let form = "a plain reference: names joined by dots, with literal keys only";
    Ok(traversal(&native).ok_or_else(|| must_be(expr, name, form))?)
}

/// To the parser, the provider name `null` and an object's bare key are literals.
fn traversal(expr: &Expr) -> Option<Traversal> {
    let (source, steps) = match &*expr.kind {
        ExprKind::Reference(reference) => return Some(reference.clone()),
        ExprKind::Relative { source, steps } => (source, steps.clone()),
        _ => (expr, vec![]),
    };
    let root = Name { text: source.as_keyword()?, span: source.span.clone() };
    Some(Traversal { root, steps, span: expr.span.clone() })
}

/// The text of a native string without interpolations.
pub(super) fn quoted(expr: &Expr) -> Option<&str> {
    match &*expr.kind {
        ExprKind::Literal(value) if expr.span.text().starts_with('"') => value.as_str(),
        _ => None,
    }
}

/// Before version 0.12, references and keywords were written in quotes, as they are in JSON.
pub(super) fn unquoted(expr: &Expr, faults: &mut Diagnostics) -> Expr {
    let Some(text) = quoted(expr) else { return expr.clone() };
    let detail = format!("Remove the quotes, and write {text} alone.");
    faults.push(Diagnostic::warning("Quotes are deprecated here", detail).at(&expr.span));
    let kind = ExprKind::JsonString { text: text.into(), template: Ok(expr.clone()) };
    Expr::new(kind, expr.span.clone())
}

pub(super) fn references(expr: &Expr, name: &str, faults: &mut Diagnostics) -> Vec<Traversal> {
    let items = list(expr, name, faults).iter().filter_map(|item| {
        let item = unquoted(item, faults);
        faults.absorb(reference(&item, name))
    });
    items.collect()
}

pub(super) fn attribute_name(step: &Step) -> Option<&Str> {
    match &step.kind {
        StepKind::Attribute(name) => Some(name),
        StepKind::Index(_) => None,
    }
}

/// The `a` of `var.a.b`.
pub fn first_attribute(reference: &Traversal) -> Option<&Str> {
    attribute_name(reference.steps.first()?)
}

/// One part of a reference whose keys may be computed.
pub(super) enum Part {
    Fixed(Step),
    Computed(Expr),
}

impl Part {
    pub fn attribute(&self) -> Option<&Str> {
        match self {
            Self::Fixed(step) => attribute_name(step),
            Self::Computed(_) => None,
        }
    }

    /// An attribute counts as the key that is its name.
    pub fn into_key(self) -> Expr {
        let (key, span) = match self {
            Self::Computed(key) => return key,
            Self::Fixed(Step { kind: StepKind::Index(key), span }) => (key, span),
            Self::Fixed(Step { kind: StepKind::Attribute(name), span }) => {
                (Value::string(name), span)
            }
        };
        Expr::new(ExprKind::Literal(key), span)
    }
}

/// The parts of something like `a.b[each.key].c`. The first is an attribute.
pub(super) fn parts(expr: &Expr) -> Option<Vec<Part>> {
    let fixed = |steps: &[Step]| steps.iter().cloned().map(Part::Fixed).collect::<Vec<_>>();
    let (mut parts, more) = match &*expr.kind {
        ExprKind::Relative { source, steps } => (parts(source)?, fixed(steps)),
        ExprKind::Index { collection, key } => {
            (parts(collection)?, vec![Part::Computed(key.clone())])
        }
        _ => {
            let Traversal { root, steps, .. } = traversal(expr)?;
            let kind = StepKind::Attribute(root.text);
            (vec![Part::Fixed(Step { kind, span: root.span })], fixed(&steps))
        }
    };
    parts.extend(more);
    Some(parts)
}

pub(super) fn check_name(name: &Name, what: &str, faults: &mut Diagnostics) {
    if !is_identifier(&name.text) {
        let detail = format!(
            "{:?} is not a name. Use letters, digits, \"_\" and \"-\", and start with a letter or \
             \"_\".",
            name.text
        );
        faults.push(Diagnostic::error(format!("Invalid {what} name"), detail).at(&name.span));
    }
}
