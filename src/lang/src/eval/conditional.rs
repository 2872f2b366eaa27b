//! `condition ? a : b`. Both branches give their types and marks; only the taken one its faults.

use super::{Evaluator, Fault};
use crate::syntax::Expr;
use crate::value::{Refinements, convert, unify};
use crate::{Marks, Number, Path, PathStep, Type, Value};

const INCONSISTENT: &str = "Inconsistent conditional result types";

impl<'a> Evaluator<'a> {
    pub(super) fn conditional(
        &mut self,
        condition: &'a Expr,
        if_true: &'a Expr,
        if_false: &'a Expr,
    ) -> Value {
        let (yes, yes_faults) = self.attempt(if_true);
        let (no, no_faults) = self.attempt(if_false);
        let Some(ty) = result_type(&yes, &no) else {
            return self.inconsistent(if_true, if_false, yes, no);
        };
        let Some(choice) = self.condition(condition) else { return Value::unknown(ty) };
        let marks = choice.marks() | yes.marks() | no.marks();
        let (expr, taken, faults) = match choice.as_bool() {
            Some(true) => (if_true, yes, yes_faults),
            Some(false) => (if_false, no, no_faults),
            None => return either(&yes, &no, ty).marked(marks),
        };
        self.faults.extend(faults);
        self.branch_as(expr, &taken, ty).marked(marks)
    }

    /// A bool, or an unknown of any type.
    fn condition(&mut self, expr: &'a Expr) -> Option<Value> {
        let value = self.value(expr);
        let detail = match convert(&value, &Type::Bool) {
            _ if !value.is_known() => return Some(value),
            _ if value.is_null() => "A condition must be true or false, and this is null.".into(),
            Ok(value) => return Some(value),
            Err(error) => format!("This cannot be a condition: {error}."),
        };
        self.refuse(expr, "Invalid condition", detail);
        None
    }

    fn branch_as(&mut self, expr: &'a Expr, value: &Value, ty: Type) -> Value {
        convert(value, &ty).unwrap_or_else(|error| {
            let detail = "This result does not convert to the type that both must share";
            let fault = Fault::new(INCONSISTENT, format!("{detail}."), &expr.span);
            self.fail(
                expr,
                fault.quoting(value.deep_marks(), move || format!("{detail}: {error}.")),
            );
            Value::unknown(ty)
        })
    }

    fn inconsistent(&mut self, if_true: &'a Expr, if_false: &Expr, yes: Value, no: Value) -> Value {
        let detail = "The two results must convert to one type";
        let marks: Marks = yes.deep_marks() | no.deep_marks();
        let fault =
            Fault::new(INCONSISTENT, format!("{detail}."), &if_true.span.to(&if_false.span));
        let explain =
            move || format!("{detail}, but {}.", conflict(&yes.ty(), &no.ty(), Path::default()));
        self.fail(if_true, fault.quoting(marks, explain))
    }
}

fn result_type(yes: &Value, no: &Value) -> Option<Type> {
    let plain_null = Value::null(Type::Dynamic);
    match [yes.ty(), no.ty()] {
        [_, other] if *yes == plain_null => Some(other),
        [other, _] if *no == plain_null => Some(other),
        [Type::Dynamic, _] | [_, Type::Dynamic] => Some(Type::Dynamic),
        both => unify(&both),
    }
}

/// What can be said of a result that will be one of the two.
fn either(yes: &Value, no: &Value, ty: Type) -> Value {
    if yes.is_null() && no.is_null() {
        return Value::null(ty);
    }
    let (first, second) = (yes.certainties(), no.certainties());
    let mut both =
        Refinements { not_null: first.not_null && second.not_null, ..Default::default() };
    if yes.ty() == no.ty() {
        both.min = looser(first.min, second.min, Number::lt);
        both.max = looser(first.max, second.max, Number::gt);
        let lengths =
            [(yes, first.min_length, first.max_length), (no, second.min_length, second.max_length)];
        // OpenTofu knows nothing here of the length of a set whose elements may merge.
        let [first, second] =
            lengths.map(
                |(value, min, max)| {
                    if value.is_known() && max != Some(min) { (0, None) } else { (min, max) }
                },
            );
        both.min_length = first.0.min(second.0);
        both.max_length = first.1.zip(second.1).map(|(first, second)| first.max(second));
    }
    Value::refined(ty, both)
}

type Bound = Option<(Number, bool)>;

fn looser(first: Bound, second: Bound, is_looser: fn(&Number, &Number) -> bool) -> Bound {
    let (first, second) = (first?, second?);
    if first.0 == second.0 {
        return Some((first.0, first.1 || second.1));
    }
    Some(if is_looser(&first.0, &second.0) { first } else { second })
}

/// Says where two types that have none in common part ways.
fn conflict(yes: &Type, no: &Type, path: Path) -> String {
    let pairs: Vec<(PathStep, &Type, &Type)> = match (yes, no) {
        (Type::Object(object), _) => (object.attributes.iter())
            .filter_map(|(name, ty)| {
                Some((PathStep::Attribute(name.clone()), ty, no.at_key(name)?))
            })
            .collect(),
        _ => (yes.parts().enumerate())
            .filter_map(|(index, ty)| Some((PathStep::Index(index), ty, no.at_index(index)?)))
            .collect(),
    };
    let is_hopeless = |yes: &Type, no: &Type| unify(&[yes.clone(), no.clone()]).is_none();
    if let Some((step, yes, no)) = pairs.into_iter().find(|(_, yes, no)| is_hopeless(yes, no)) {
        return conflict(yes, no, path.child(step));
    }
    let place = if path.0.is_empty() { String::new() } else { format!("at {path} ") };
    let difference = match (yes, no) {
        (Type::Object(first), Type::Object(second)) => {
            let (first, second) = (&first.attributes, &second.attributes);
            let mut names = first.keys().chain(second.keys());
            let lone = names.find(|name| first.contains_key(*name) != second.contains_key(*name));
            lone.map(|name| format!("only one has the attribute {name:?}"))
        }
        (Type::Tuple(first), Type::Tuple(second)) => {
            Some(format!("they are tuples of {} and {} mixed elements", first.len(), second.len()))
        }
        _ => None,
    };
    let kinds =
        || format!("the first is {} and the second {}", yes.with_article(), no.with_article());
    format!("{place}{}", difference.unwrap_or_else(kinds))
}
