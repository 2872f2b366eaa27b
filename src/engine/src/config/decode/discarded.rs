//! Warnings about attributes that conversion to a variable's type would drop without a word.

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::{Expr, ExprKind};
use loam_lang::{Diagnostic, Diagnostics, Type};

pub fn discarded_attributes(expr: &Expr, ty: &Type, faults: &mut Diagnostics) {
    let mut look = |expr: &Expr, ty: &Type| discarded_attributes(expr, ty, faults);
    match (&*expr.kind, ty) {
        (ExprKind::Tuple(items), Type::List(element) | Type::Set(element)) => {
            items.iter().for_each(|item| look(item, element));
        }
        (ExprKind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            items.iter().zip(types.iter()).for_each(|(item, ty)| look(item, ty));
        }
        (ExprKind::For(each), Type::List(element) | Type::Set(element)) if each.key.is_none() => {
            look(&each.value, element);
        }
        (ExprKind::For(each), Type::Map(element)) if each.key.is_some() => {
            look(&each.value, element)
        }
        (ExprKind::Object(entries), Type::Map(element)) => {
            let fixed = entries.iter().filter(|(key, _)| literal_key(key).is_some());
            fixed.for_each(|(_, value)| look(value, element));
        }
        (ExprKind::Object(entries), Type::Object(object)) => {
            for (key, value) in entries {
                let Some(name) = literal_key(key) else { continue };
                if let Some(ty) = object.attributes.get(name) {
                    discarded_attributes(value, ty, faults);
                    continue;
                }
                let hint = did_you_mean(name, object.attributes.keys());
                let detail = format!("The variable's type has no attribute {name:?} here.{hint}");
                faults.push(Diagnostic::warning("Attribute is discarded", detail).at(&key.span));
            }
        }
        _ => {}
    }
}

fn literal_key(key: &Expr) -> Option<&str> {
    match &*key.kind {
        ExprKind::Literal(value) => value.as_str(),
        _ => None,
    }
}
