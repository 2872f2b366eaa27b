//! `variable` and `output` blocks.

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Block, Expr};
use loam_lang::value::TypeConstraint;
use loam_lang::{Diagnostic, Diagnostics, Value};

use super::conditions::conditions;
use super::discarded::discarded_attributes;
use super::fields::Fields;
use super::forms;
use crate::config::{Output, Variable};

/// These mean something else in a `module` block.
const RESERVED_NAMES: &[&str] = &[
    "source",
    "version",
    "count",
    "for_each",
    "depends_on",
    "providers",
    "provider",
    "lifecycle",
    "locals",
    "_",
];

pub(super) fn variable(block: &Block, faults: &mut Diagnostics) -> Variable {
    let name = &block.labels[0];
    forms::check_name(name, "variable", faults);
    if RESERVED_NAMES.contains(&&*name.text) {
        let detail = format!("{:?} has a meaning of its own in a module block.", name.text);
        faults.push(Diagnostic::error("Reserved variable name", detail).at(&name.span));
    }
    let mut fields = Fields::of(block, &[("validation", &[])], faults);
    let typed = fields.take("type").and_then(|expr| fields.faults.absorb(constraint(&expr)));
    let mut variable = Variable {
        name: name.text.clone(),
        description: fields.text("description"),
        takes_plain_text: typed.as_ref().is_none_or(|it| it.ty.is_primitive()),
        constraint: typed.unwrap_or_else(TypeConstraint::any),
        default: None,
        sensitive: fields.flag("sensitive").unwrap_or(false),
        ephemeral: fields.flag("ephemeral").unwrap_or(false),
        nullable: fields.flag("nullable").unwrap_or(true),
        deprecated: deprecation(&mut fields),
        validations: conditions(&mut fields, "validation"),
        span: block.header.clone(),
    };
    let default = fields.take("default");
    fields.finish();
    if let Some(expr) = default {
        discarded_attributes(&expr, &variable.constraint.ty, faults);
        // A faulty default still makes the variable optional, lest a second fault follow.
        let value = faults.absorb(default_value(&expr, &variable));
        variable.default = Some(value.unwrap_or_else(Value::dynamic));
    }
    check_validations(&variable, faults);
    variable
}

fn constraint(expr: &Expr) -> Result<TypeConstraint, Diagnostics> {
    if forms::quoted(expr).is_some() {
        let form = "written without quotes, as in string, list(string) or map(string)";
        return Err(forms::must_be(expr, "type", form).into());
    }
    TypeConstraint::parse(expr)
}

fn default_value(expr: &Expr, variable: &Variable) -> Result<Value, Diagnostics> {
    let reason = match variable.constraint.apply(&evaluate_constant(expr)?) {
        Ok(value) if variable.nullable || !value.is_null() => return Ok(value),
        Ok(_) => "is null, though the variable is not nullable".to_owned(),
        Err(error) => format!("does not fit its type: {error}"),
    };
    let detail = format!("The default of var.{} {reason}.", variable.name);
    Err(Diagnostic::error("Invalid default value", detail).at(&expr.span).into())
}

fn check_validations(variable: &Variable, faults: &mut Diagnostics) {
    for validation in &variable.validations {
        let references = validation.condition.references();
        let tests_it = references.iter().any(|reference| {
            &*reference.root.text == "var"
                && forms::first_attribute(reference) == Some(&variable.name)
        });
        if !tests_it && !references.is_empty() {
            let detail = format!("It must test var.{}, but does not refer to it.", variable.name);
            faults.push(
                Diagnostic::error("Invalid condition", detail).at(&validation.condition.span),
            );
        }
    }
}

pub(super) fn output(block: &Block, faults: &mut Diagnostics) -> Option<Output> {
    forms::check_name(&block.labels[0], "output", faults);
    let mut fields = Fields::of(block, &[("precondition", &[]), ("postcondition", &[])], faults);
    fields.refuse(&["postcondition"], "Unsupported block type", "is for resources only");
    let description = fields.text("description");
    let value = fields.require("value");
    let sensitive = fields.flag("sensitive").unwrap_or(false);
    let ephemeral = fields.flag("ephemeral").unwrap_or(false);
    let deprecated = deprecation(&mut fields);
    let depends_on = fields.depends_on();
    let preconditions = conditions(&mut fields, "precondition");
    fields.finish();
    let span = block.header.clone();
    Some(Output {
        description,
        value: value?,
        sensitive,
        ephemeral,
        deprecated,
        depends_on,
        preconditions,
        span,
    })
}

fn deprecation(fields: &mut Fields<'_>) -> Option<String> {
    let expr = fields.take("deprecated")?;
    let message = fields.faults.absorb(forms::text(&expr, "deprecation message"))?;
    if message.trim().is_empty() {
        let form = "a text that says what to use instead";
        fields.faults.push(forms::must_be(&expr, "deprecation message", form));
    }
    Some(message)
}
