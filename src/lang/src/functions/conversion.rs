//! Functions that convert between types.

use super::CallError;
use super::signature::{Call, Function, Outcome, any, failure};
use crate::value::convert;
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let conversion = |name, body| {
        let source = any().or_null().or_unknown().with_marks();
        Function::new(name, [source], Type::Dynamic, body).nullable().remembered()
    };
    let anything = || any().or_null().or_unknown();
    vec![
        conversion("tobool", |call| to(call, Type::Bool)),
        conversion("tonumber", |call| to(call, Type::Number)),
        conversion("tostring", |call| to(call, Type::String)),
        conversion("tolist", |call| to(call, Type::list(Type::Dynamic))),
        conversion("toset", |call| to(call, Type::set(Type::Dynamic))),
        conversion("tomap", |call| to(call, Type::map(Type::Dynamic))),
        Function::new("type", [anything()], Type::Dynamic, reveal_type).nullable(),
        Function::new("list", [], Type::Dynamic, |_| retired("tolist([a, b])"))
            .variadic(anything()),
        Function::new("map", [], Type::Dynamic, |_| retired("tomap({ a = b })"))
            .variadic(anything()),
    ]
}

fn to(call: &Call, ty: Type) -> Outcome {
    let converted = convert(&call[0], &ty).map_err(|error| {
        let source =
            if call[0].as_str().is_some() { call.shown(0) } else { call[0].ty().to_string() };
        call.fault_with_cause(0, &format!("cannot convert {source} to {ty}"), error)
    })?;
    // OpenTofu forgets all that it knew of an unknown here: element type, refinements and marks.
    Ok(if call[0].is_known() { converted } else { Value::unknown(ty) })
}

fn reveal_type(call: &Call) -> Outcome {
    call.host.reveal_type(&call[0].ty()).ok_or_else(|| {
        CallError::Undefined("The function \"type\" exists only in the console.".into())
    })
}

fn retired(replacement: &str) -> Outcome {
    Err(failure(format!(
        "this function was removed from the language; write {replacement} instead"
    )))
}
