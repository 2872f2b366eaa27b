//! Expressions as their constant value or their references, and bodies as trees of those.

use std::collections::BTreeMap;

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Block, Body, Expr, ExprKind, StepKind, Traversal};
use loam_lang::value::convert;
use loam_lang::{Diagnostics, Str, Type, Value};
use loam_model::json::{Json, Object};
use loam_model::schema::{self, Nesting};

/// Without a schema, nested blocks are taken for lists. The format has no room for `dynamic` ones.
pub fn body(content: &Body, schema: Option<&schema::Block>) -> Json {
    let nested = |name: &str| schema?.blocks.get(name);
    let content = with_nested_blocks(content, schema);
    let mut by_kind = BTreeMap::<&str, Vec<&Block>>::new();
    for block in content.blocks.iter().filter(|block| &*block.kind.text != "dynamic") {
        by_kind.entry(&block.kind.text).or_default().push(block);
    }
    let blocks = by_kind.into_iter().map(|(kind, blocks)| {
        let inner = |block: &&Block| body(&block.body, nested(kind).map(|it| &*it.block));
        let labelled = |block: &&Block| Some((block.labels.first()?.text.clone(), inner(block)));
        if let Some(attribute) = schema.and_then(|it| it.attributes.get(kind))
            && let Type::List(element) | Type::Set(element) = &attribute.ty
        {
            let expr = spelled_out(&blocks, element);
            let ty = Type::list((**element).clone());
            let constant = evaluate_constant(&expr).ok().and_then(|it| convert(&it, &ty).ok());
            return (kind, described(&expr, constant));
        }
        let json = match nested(kind).map(|it| it.nesting) {
            Some(Nesting::Single | Nesting::Group) => inner(&blocks[0]),
            Some(Nesting::Map) => Json::object(blocks.iter().filter_map(labelled)),
            _ => Json::array(blocks.iter().map(inner)),
        };
        (kind, json)
    });
    let attributes = content.attributes.iter().map(|it| (&*it.name.text, expression(&it.value)));
    Json::object(attributes.chain(blocks).collect::<BTreeMap<_, _>>())
}

/// In JSON syntax, only the schema tells a block from an argument.
pub fn with_nested_blocks(body: &Body, schema: Option<&schema::Block>) -> Body {
    let label_count = |name: &str| match name {
        "dynamic" => Some(1),
        _ => schema?.blocks.get(name).map(|it| usize::from(it.nesting == Nesting::Map)),
    };
    body.with_blocks(label_count, &mut Diagnostics::new())
}

/// The list of objects that an attribute's blocks stand for. There is at least one block.
fn spelled_out(blocks: &[&Block], element: &Type) -> Expr {
    let expr = |kind| Expr::new(kind, blocks[0].header.clone());
    let value = |body: &Body, name: &Str, ty: &Type| {
        let given = body.attributes.iter().find(|it| it.name.text == *name);
        let inner: Vec<_> = body.blocks.iter().filter(|it| it.kind.text == *name).collect();
        match (given, ty) {
            (Some(given), _) => given.value.clone(),
            (_, Type::List(ty) | Type::Set(ty)) if !inner.is_empty() => spelled_out(&inner, ty),
            _ => expr(ExprKind::Literal(Value::null(ty.clone()))),
        }
    };
    let Type::Object(object) = element else { return expr(ExprKind::Invalid) };
    let objects = blocks.iter().map(|block| {
        let entries = object.attributes.iter().map(|(name, ty)| {
            (expr(ExprKind::Literal(Value::string(name))), value(&block.body, name, ty))
        });
        expr(ExprKind::Object(entries.collect()))
    });
    expr(ExprKind::Tuple(objects.collect()))
}

pub fn expression(expr: &Expr) -> Json {
    described(expr, evaluate_constant(expr).ok())
}

fn described(expr: &Expr, constant: Option<Value>) -> Json {
    let constant = constant.and_then(|value| value.to_json().ok());
    let references = expr.references().into_iter().flat_map(|traversal| {
        let lengths = shortest(traversal)..=traversal.steps.len();
        lengths.rev().map(|length| Json::of(&reference(traversal, length)))
    });
    Object::new()
        .json_if_some("constant_value", constant.map(Json::verbatim))
        .json_if_set("references", Json::array(references))
        .into()
}

/// A reference is listed with each of its beginnings that has at least this many steps.
fn shortest(traversal: &Traversal) -> usize {
    match (&*traversal.root.text, &traversal.steps[..]) {
        ("self", _) => 0,
        ("data" | "ephemeral", _) => 2,
        ("module", [_, key, _, ..]) if matches!(key.kind, StepKind::Index(_)) => 2,
        _ => 1,
    }
}

/// The root and the first `length` steps.
pub fn reference(traversal: &Traversal, length: usize) -> String {
    let steps = traversal.steps[..length].iter().map(|step| match &step.kind {
        StepKind::Attribute(name) => format!(".{name}"),
        StepKind::Index(key) => format!("[{}]", key.to_json().unwrap_or_default()),
    });
    traversal.root.text.to_string() + &steps.collect::<String>()
}
