//! Calls of functions, and the two that take expressions: `try` and `can`.

use super::fault::Noted;
use super::{Evaluator, Fault, is_concealed};
use crate::functions::{self, CallError};
use crate::syntax::{Call, Expr};
use crate::{Marks, Type, Value};

const WRONG_COUNT: &str = "Wrong number of arguments";

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, expr: &'a Expr, call: &'a Call) -> Value {
        let Some(scope) = self.scope else {
            return self.refuse(
                expr,
                "Function call not allowed",
                "Only a constant is allowed here.",
            );
        };
        let name = &*call.name.text;
        match name.strip_prefix("core::").unwrap_or(name) {
            "try" if !call.expand_last => return self.first_success(expr, &call.arguments),
            "can" if !call.expand_last => return self.succeeds(expr, &call.arguments),
            "try" | "can" => {}
            _ if name.starts_with("provider::") => {}
            // An expansion of unknown length would otherwise hide a misspelt name.
            _ => {
                if let Err(error) = functions::check_defined(name) {
                    return self.call_failed(expr, call, error);
                }
            }
        }
        let Some(arguments) = self.arguments(expr, call) else { return Value::dynamic() };
        let result = match name.strip_prefix("core::").unwrap_or(name) {
            "try" => arguments.first().map(if_wholly_known).ok_or_else(|| needs_arguments(name)),
            "can" => match &arguments[..] {
                [only] => Ok(success_of(only)),
                _ => Err(needs_arguments(name)),
            },
            _ if name.starts_with("provider::") => {
                scope.host().call_provider_function(name, &arguments)
            }
            _ => functions::call(name, &arguments, scope.host()),
        };
        result.unwrap_or_else(|error| self.call_failed(expr, call, error))
    }

    /// `None` where one is at fault, or it is not known how many there are.
    fn arguments(&mut self, expr: &Expr, call: &'a Call) -> Option<Vec<Value>> {
        let earlier = self.faults.len();
        let (plain, expanded) = match call.arguments.split_last() {
            Some((last, plain)) if call.expand_last => (plain, self.expansion(last)?),
            _ => (&call.arguments[..], vec![]),
        };
        let mut arguments = self.values(expr, plain)?;
        arguments.extend(expanded);
        (self.faults.len() == earlier).then_some(arguments)
    }

    fn expansion(&mut self, expr: &'a Expr) -> Option<Vec<Value>> {
        let value = self.sound_value(expr)?;
        let found = match value.ty() {
            _ if value.is_null() => "null".into(),
            Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
                let items = value.as_sequence()?.iter();
                return Some(items.map(|item| item.clone().marked(value.marks())).collect());
            }
            other => other.with_article(),
        };
        let detail =
            format!("Only a list, set or tuple can stand before ..., and this is {found}.");
        self.refuse(expr, "Invalid expansion of arguments", detail);
        None
    }

    fn call_failed(&mut self, expr: &'a Expr, call: &'a Call, error: CallError) -> Value {
        let name = &call.name.text;
        let (culprit, summary, lead, cause) = match error {
            CallError::Argument(position, cause) => {
                let argument = call.arguments.get(position).or(call.arguments.last());
                let lead = format!("Argument {} of {name} is not valid", position + 1);
                (argument.unwrap_or(expr), "Invalid function argument", lead, cause)
            }
            CallError::Failed(cause) => {
                (expr, "Error in function call", format!("The call of {name} failed"), cause)
            }
            CallError::Arity(cause) => return self.refuse(expr, WRONG_COUNT, sentence(cause)),
            CallError::Undefined(cause) => {
                return self
                    .fail(expr, Fault::new("Unknown function", sentence(cause), &call.name.span));
            }
            CallError::Nested(faults) if is_concealed(&self.bindings) => {
                let lead =
                    format!("The template that {name} was given has {} faults", faults.len());
                (expr, "Error in function call", lead, String::new())
            }
            CallError::Nested(faults) => {
                for fault in faults {
                    self.fail(expr, fault);
                }
                return Value::dynamic();
            }
        };
        let withheld =
            format!("{lead}. The cause is withheld, as it might quote a sensitive value.");
        let fault = Fault::new(summary, withheld, &culprit.span);
        // Functions keep the arguments that are marked out of their messages themselves.
        self.fail(culprit, fault.quoting(Marks::NONE, move || sentence(format!("{lead}: {cause}"))))
    }

    fn first_success(&mut self, expr: &'a Expr, attempts: &'a [Expr]) -> Value {
        let mut failures: Vec<Noted> = vec![];
        for attempt in attempts {
            let (value, faults) = self.attempt(attempt);
            if faults.is_empty() {
                return if_wholly_known(&value);
            }
            failures.extend(faults);
        }
        if failures.is_empty() {
            return self.refuse(expr, WRONG_COUNT, "try takes at least one expression.");
        }
        let causes: Vec<_> = failures.iter().map(|it| it.fault.summary().to_lowercase()).collect();
        let detail = format!("Every expression given to try failed: {}.", causes.join("; "));
        self.refuse(expr, "No expression succeeded", detail);
        self.faults.extend(failures);
        Value::dynamic()
    }

    fn succeeds(&mut self, expr: &'a Expr, arguments: &'a [Expr]) -> Value {
        let [attempt] = arguments else {
            return self.refuse(expr, WRONG_COUNT, "can takes exactly one expression.");
        };
        let (value, faults) = self.attempt(attempt);
        if faults.is_empty() { success_of(&value) } else { Value::bool(false) }
    }
}

/// An expression with unknown parts may yet fail, and then `try` gives something else.
fn if_wholly_known(value: &Value) -> Value {
    if value.is_wholly_known() { value.clone() } else { Value::dynamic() }
}

fn success_of(value: &Value) -> Value {
    if value.is_wholly_known() { Value::bool(true) } else { Value::unknown(Type::Bool) }
}

fn needs_arguments(name: &str) -> CallError {
    CallError::Arity(format!("{name} cannot take this many arguments"))
}

fn sentence(text: String) -> String {
    if text.ends_with(['.', '?']) { text } else { text + "." }
}
