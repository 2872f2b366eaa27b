//! The functions that turn values into the text of a `.tfvars` file, and back.
//!
//! hcl-rs does not write this text: it neither aligns `=` nor holds numbers of any size, and the
//! result often becomes a file's content, where any difference from OpenTofu's would be a change.

use std::collections::BTreeMap;

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{is_identifier, parse_native, quote};
use loam_lang::value::Data;
use loam_lang::{Diagnostics, SourceFile, Str, Type, Value};
use loam_model::schema::{Docs, FunctionSignature, Parameter};
use loam_provider::FunctionError;

pub fn signatures() -> BTreeMap<Str, FunctionSignature> {
    let functions = [
        ("decode_tfvars", "content", Type::String, Type::Dynamic, "Reads a .tfvars file's text"),
        ("encode_expr", "expr", Type::Dynamic, Type::String, "Writes a value as an expression"),
        ("encode_tfvars", "input", Type::Dynamic, Type::String, "Writes an object as .tfvars text"),
    ];
    let describe = |(name, parameter, ty, returns, summary): (&str, &str, Type, Type, &str)| {
        let docs = Docs::default();
        let (allow_null, allow_unknown) = (false, false);
        let only =
            Parameter { name: parameter.into(), ty, allow_null, allow_unknown, docs: docs.clone() };
        let (parameters, summary) = (vec![only], summary.into());
        (name.into(), FunctionSignature { parameters, variadic: None, returns, summary, docs })
    };
    functions.into_iter().map(describe).collect()
}

pub fn call(name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
    let result = match (name, arguments) {
        ("decode_tfvars", [text]) => decode_tfvars(text.as_str().unwrap_or_default()),
        ("encode_expr", [value]) => encode_expr(value),
        ("encode_tfvars", [value]) => encode_tfvars(value),
        _ => Err(format!("there is no function {name} of {} arguments", arguments.len())),
    };
    result.map_err(|message| FunctionError { message, argument: None })
}

fn decode_tfvars(text: &str) -> Result<Value, String> {
    let mut faults = Diagnostics::new();
    let body = parse_native(&SourceFile::new("<tfvars>", text), &mut faults);
    let mut entries = vec![];
    for attribute in &body.attributes {
        let value = faults.absorb(evaluate_constant(&attribute.value));
        entries.extend(value.map(|value| (attribute.name.text.clone(), value)));
    }
    // The text may be sensitive, and a fault's detail would quote it.
    if let Some(fault) = faults.iter().find(|fault| fault.is_error()) {
        let line = fault.span.as_ref().map_or(1, |span| span.line());
        return Err(format!(
            "line {line} of the text is not valid in a .tfvars file: {}",
            fault.summary
        ));
    }
    match body.blocks.first() {
        Some(block) => Err(format!("line {} of the text opens a block", block.header.line())),
        None => Ok(Value::object(entries)),
    }
}

fn encode_expr(value: &Value) -> Result<Value, String> {
    let mut writer = Writer::default();
    writer.value(value)?;
    Ok(writer.finish())
}

fn encode_tfvars(value: &Value) -> Result<Value, String> {
    let (Type::Object(_), Some(entries)) = (value.ty(), value.as_mapping()) else {
        return Err("the input must be an object".into());
    };
    if !entries.keys().all(|name| is_identifier(name)) {
        return Err("each attribute's name must be a valid variable name".into());
    }
    let mut writer = Writer::default();
    entries.iter().try_for_each(|(name, value)| writer.assignment(name.to_string(), value))?;
    Ok(writer.finish())
}

/// Lays text out as `tofu fmt` does.
#[derive(Default)]
struct Writer {
    lines: Vec<Line>,
    current: Line,
}

#[derive(Default)]
struct Line {
    name: Option<String>,
    text: String,
    /// How many more brackets the line opens than it closes.
    opened: isize,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<(), String> {
        match value.data() {
            Data::Unknown(_) => return Err("the value is not wholly known".into()),
            Data::Null(_) => self.write("null", 0),
            Data::Bool(flag) => self.write(&flag.to_string(), 0),
            Data::Number(number) => self.write(&number.to_string(), 0),
            Data::String(text) => self.write(&quote(text), 0),
            Data::Sequence(items) => {
                self.write("[", 1);
                for (position, item) in items.iter().enumerate() {
                    self.write(if position == 0 { "" } else { ", " }, 0);
                    self.value(item)?;
                }
                self.write("]", -1);
            }
            Data::Mapping(entries) => {
                self.write("{", 1);
                if !entries.is_empty() {
                    self.end_line();
                }
                for (key, entry) in entries.iter() {
                    let name = if is_identifier(key) { key.to_string() } else { quote(key) };
                    self.assignment(name, entry)?;
                }
                self.write("}", -1);
            }
        }
        Ok(())
    }

    fn assignment(&mut self, name: String, value: &Value) -> Result<(), String> {
        self.current.name = Some(name);
        self.value(value)?;
        self.end_line();
        Ok(())
    }

    fn write(&mut self, text: &str, opened: isize) {
        self.current.text.push_str(text);
        self.current.opened += opened;
    }

    fn end_line(&mut self) {
        self.lines.push(std::mem::take(&mut self.current));
    }

    fn finish(mut self) -> Value {
        self.end_line();
        let aligns = |line: &Line| line.name.is_some() && line.opened == 0;
        let (mut levels, mut text) = (vec![], vec![]);
        for run in self.lines.chunk_by(|above, below| aligns(above) && aligns(below)) {
            let names = run.iter().filter_map(|line| line.name.as_ref());
            let width = names.map(|name| name.chars().count()).max().unwrap_or_default();
            for line in run {
                let indent = "  ".repeat(depth(&mut levels, line.opened));
                let name = line.name.as_ref().map(|name| format!("{name:width$} = "));
                text.push(format!("{indent}{}{}", name.unwrap_or_default(), line.text));
            }
        }
        Value::string(text.join("\n"))
    }
}

/// A line's depth. All the brackets that one line opens make one level, until all are closed.
fn depth(levels: &mut Vec<isize>, opened: isize) -> usize {
    if opened > 0 {
        levels.push(opened);
        return levels.len() - 1;
    }
    let mut remaining = opened;
    while let Some(level) = levels.pop_if(|_| remaining < 0) {
        remaining += level;
    }
    if remaining > 0 {
        levels.push(remaining);
    }
    levels.len()
}
