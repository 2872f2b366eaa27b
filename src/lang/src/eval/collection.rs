//! Tuples and objects that are written out.

use super::{Evaluator, Fault};
use crate::syntax::{Expr, ExprKind, quote};
use crate::value::{Data, Entries, convert};
use crate::{Marks, Str, Type, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn tuple(&mut self, expr: &Expr, items: &'a [Expr]) -> Value {
        self.values(expr, items).map_or_else(Value::dynamic, Value::tuple)
    }

    /// `None` once they are too large together.
    pub(super) fn values(&mut self, whole: &Expr, exprs: &'a [Expr]) -> Option<Vec<Value>> {
        let (mut values, mut size) = (Vec::with_capacity(exprs.len()), 0);
        for expr in exprs {
            let value = self.value(expr);
            size += value.size();
            values.push(value);
            if !self.is_within_limits(size, 0, &whole.span) {
                return None;
            }
        }
        Some(values)
    }

    /// Of a repeated key the last counts, but JSON allows none.
    pub(super) fn object(&mut self, expr: &Expr, pairs: &'a [(Expr, Expr)]) -> Value {
        let (mut entries, mut marks, mut size) = (Entries::new(), Marks::NONE, 0);
        let mut has_all_keys = true;
        for (key_expr, value) in pairs {
            let key = self.written_key(key_expr, &mut marks);
            let value = self.value(value);
            size += value.size();
            has_all_keys &= self.is_within_limits(size, 0, &expr.span) && key.is_some();
            let Some(key) = key else { continue };
            let is_repeated = entries.insert(key.clone(), value).is_some();
            if is_repeated && matches!(*key_expr.kind, ExprKind::JsonString { .. }) {
                self.repeated_key(key_expr, key, marks, "");
            }
        }
        if has_all_keys { Value::object(entries).marked(marks) } else { Value::dynamic() }
    }

    fn written_key(&mut self, expr: &'a Expr, marks: &mut Marks) -> Option<Str> {
        if matches!(&*expr.kind, ExprKind::Reference(reference) if !reference.steps.is_empty()) {
            let detail = "Put this key in parentheses if it is a reference, or in quotes if not.";
            self.refuse(expr, "Ambiguous key", detail);
            return None;
        }
        let key = self.sound_value(expr)?;
        *marks |= key.marks();
        self.key(expr, &key)
    }

    /// `None` for a key that is unknown or at fault.
    pub(super) fn key(&mut self, expr: &'a Expr, key: &Value) -> Option<Str> {
        let detail = match convert(key, &Type::String).as_ref().map(Value::data) {
            Ok(Data::String(text)) => return Some(text.clone()),
            Ok(Data::Unknown(_)) => return None,
            Ok(_) => "A key cannot be null.".into(),
            Err(error) => format!("This cannot be a key: {error}."),
        };
        self.refuse(expr, "Invalid object key", detail);
        None
    }

    pub(super) fn repeated_key(
        &mut self,
        expr: &'a Expr,
        key: Str,
        marks: Marks,
        advice: &'static str,
    ) {
        let detail = format!("Two elements have the same key.{advice}");
        let fault = Fault::new("Duplicate object key", detail, &expr.span)
            .quoting(marks, move || format!("Two elements have the key {}.{advice}", quote(&key)));
        self.fail(expr, fault);
    }
}
