//! Values for root variables as they were given, before any declaration is known.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Block, Expr, parse_expression, parse_json, parse_native};
use loam_lang::{Diagnostic, Diagnostics, Marks, SourceFile, Str, Value};
use loam_model::plan::Plan;

use super::Variable;
use super::loader::read_text;

/// Values for root variables, as given. A later one for a name replaces an earlier one.
#[derive(Clone, Default)]
pub struct Inputs {
    pub(super) given: BTreeMap<Str, Input>,
}

/// Where an input came from, which decides what happens if no variable has its name.
#[derive(Debug, Clone)]
pub enum Origin {
    /// `TF_VAR_*`: passed over.
    Environment,
    /// One of many in a file, a ConfigMap or a Secret: a warning. The text names the source.
    Bulk(String),
    /// Set on its own, by `-var` or in a Stack: an error. The text names the source.
    Explicit(String),
}

#[derive(Clone)]
pub(super) struct Input {
    form: Form,
    pub origin: Origin,
}

#[derive(Clone)]
enum Form {
    Text { text: String, sensitive: bool },
    Expression(Expr),
    Value(Value),
}

impl Inputs {
    /// Text that is a string for a primitive or untyped variable, and an expression otherwise.
    /// Where `sensitive`, the value is marked and no diagnostic quotes the text.
    pub fn set_text(&mut self, name: &str, text: &str, origin: Origin, sensitive: bool) {
        self.set(name, Form::Text { text: text.to_owned(), sensitive }, origin);
    }

    pub fn set_value(&mut self, name: &str, value: Value, origin: Origin) {
        self.set(name, Form::Value(value), origin);
    }

    fn set(&mut self, name: &str, form: Form, origin: Origin) {
        self.given.insert(name.into(), Input { form, origin });
    }

    /// A variable file. It is JSON if its name ends in `.json`, or if the name does not tell and
    /// the text opens with a brace.
    pub fn add_file(&mut self, name: &str, text: &str) -> Diagnostics {
        let is_json = name.ends_with(".json")
            || (!name.ends_with(".tfvars") && text.trim_start().starts_with('{'));
        let parse = if is_json { parse_json } else { parse_native };
        let mut diagnostics = Diagnostics::new();
        let mut body = parse(&SourceFile::new(name, text), &mut diagnostics);
        body.drop_repeated_attributes(&mut diagnostics);
        diagnostics.extend(body.blocks.iter().map(block_in_variable_file));
        for attribute in body.attributes {
            let origin = Origin::Bulk(name.to_owned());
            self.set(&attribute.name.text, Form::Expression(attribute.value), origin);
        }
        diagnostics
    }

    /// `terraform.tfvars`, its JSON form and the `*.auto.tfvars` files of a directory, in order.
    pub fn add_default_files(&mut self, dir: &Path) -> Diagnostics {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter_map(|name| Some((default_file_rank(&name)?, name)))
            .collect();
        names.sort();
        let mut diagnostics = Diagnostics::new();
        for (_, name) in names {
            match read_text(&dir.join(&name)) {
                Ok(text) => diagnostics.extend(self.add_file(&name, &text)),
                Err(error) => diagnostics.push(Diagnostic::error(
                    "Unreadable variable file",
                    format!("The file {name} cannot be read: {error}."),
                )),
            }
        }
        diagnostics
    }

    /// The values with which `plan` was made: its own, and the ephemeral ones from here.
    pub(super) fn under_plan(&self, plan: &Plan) -> Inputs {
        let mut inputs = self.clone();
        inputs.given.retain(|name, _| plan.ephemeral_variables.contains(name));
        for (name, value) in &plan.variables {
            inputs.set_value(name, value.clone(), Origin::Explicit("the saved plan".into()));
        }
        inputs
    }
}

/// Names only, as the values may be secret.
impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.given.keys()).finish()
    }
}

fn default_file_rank(name: &str) -> Option<u8> {
    match name.strip_suffix(".json").unwrap_or(name) {
        "terraform.tfvars" => Some(0),
        name if name.ends_with(".auto.tfvars") => Some(1),
        _ => None,
    }
}

fn block_in_variable_file(block: &Block) -> Diagnostic {
    let detail = if &*block.kind.text == "variable" {
        "Variables are declared in .tf files. Here, write only NAME = VALUE."
    } else {
        "Only lines of the form NAME = VALUE belong here. Is the \"=\" missing?"
    };
    Diagnostic::error("Block in a variable file", detail).at(&block.header)
}

impl Input {
    /// The value for `variable`, checked against its type but not converted.
    pub fn value_for(&self, variable: &Variable) -> Result<Value, Diagnostics> {
        let is_secret = variable.sensitive || variable.ephemeral || self.is_sensitive();
        let invalid = |reason: &str| {
            let (name, source) = (&variable.name, self.origin.source(&variable.name));
            let detail = format!("The value that {source} gives for var.{name} {reason}.");
            let span = match &self.form {
                Form::Expression(expr) if !is_secret => &expr.span,
                _ => &variable.span,
            };
            Diagnostic::error("Invalid value for variable", detail).at(span).into()
        };
        let value = match self.read(variable) {
            Err(_) if is_secret => return Err(invalid("is not a well-formed constant")),
            other => other?,
        };
        let ty = &variable.constraint.ty;
        match variable.constraint.apply(&value) {
            Ok(_) => Ok(value),
            Err(_) if is_secret => Err(invalid(&format!("does not fit its type, {ty}"))),
            Err(error) => Err(invalid(&format!("does not fit its type: {error}"))),
        }
    }

    pub fn is_malformed(&self) -> bool {
        matches!(&self.form, Form::Expression(expr) if evaluate_constant(expr).is_err())
    }

    fn is_sensitive(&self) -> bool {
        match &self.form {
            Form::Text { sensitive, .. } => *sensitive,
            Form::Expression(_) => false,
            Form::Value(value) => !value.deep_marks().is_empty(),
        }
    }

    fn read(&self, variable: &Variable) -> Result<Value, Diagnostics> {
        let (text, sensitive) = match &self.form {
            Form::Value(value) => return Ok(value.clone()),
            Form::Expression(expr) => return evaluate_constant(expr),
            Form::Text { text, sensitive } => (text, *sensitive),
        };
        let value = if variable.takes_plain_text {
            Value::string(text)
        } else {
            let file = SourceFile::new(format!("<value for var.{}>", variable.name), text);
            evaluate_constant(&parse_expression(&file)?)?
        };
        Ok(if sensitive { value.marked(Marks::SENSITIVE) } else { value })
    }
}

impl Origin {
    /// What gave a value to the variable `name`.
    pub(super) fn source(&self, name: &str) -> String {
        match self {
            Self::Environment => format!("TF_VAR_{name}"),
            Self::Bulk(source) | Self::Explicit(source) => source.clone(),
        }
    }
}
