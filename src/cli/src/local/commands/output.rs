use loam_lang::diagnostic::{did_you_mean, printable};
use loam_lang::value::convert;
use loam_lang::{Type, Value};
use loam_model::json::{self, Json};
use loam_model::render;
use loam_model::state::State;

use crate::local::directory::Directory;
use crate::local::state::StateFlag;
use crate::local::variables::VariableFlags;
use crate::local::{OrFail, Outcome, fail};

#[derive(clap::Args)]
pub struct Output {
    /// Print only this output's value, even if it is sensitive
    name: Option<String>,
    /// Print JSON, with sensitive values
    #[arg(long)]
    json: bool,
    /// Print one string, number or bool as it is, without quotes or a line end
    #[arg(long)]
    raw: bool,
    /// List sensitive values too
    #[arg(long)]
    show_sensitive: bool,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    _variables: VariableFlags,
}

const NOT_JSON: &str = "Cannot print the outputs as JSON";

impl Output {
    pub async fn run(self, directory: &Directory) -> Outcome {
        if self.raw && (self.json || self.name.is_none()) {
            return fail("Invalid use of -raw", "It needs the name of an output, and no -json.");
        }
        let ui = &directory.ui;
        let state = self.state.read(directory).await?.unwrap_or_else(State::empty);
        match &self.name {
            None if self.json => ui.line(json::outputs(&state).or_fail(NOT_JSON)?.pretty()),
            _ if state.outputs.is_empty() && !self.json => {
                ui.warn("The state has no outputs", "An output is stored by the next apply.");
            }
            None => ui.write(&listing(&state, self.show_sensitive)),
            Some(name) => ui.write(&self.single(name, &state)?),
        }
        Ok(())
    }

    fn single(&self, name: &str, state: &State) -> Outcome<String> {
        let Some(output) = state.outputs.get(name) else {
            let hint = did_you_mean(name, state.outputs.keys());
            let detail = format!("An output is stored by the next apply, unless it is null.{hint}");
            return fail(format!("The state has no output {name:?}"), detail);
        };
        if self.raw {
            return raw(name, &output.value);
        }
        if self.json {
            return Ok(format!("{}\n", Json::verbatim(output.value.to_json().or_fail(NOT_JSON)?)));
        }
        Ok(render::value(&output.value) + "\n")
    }
}

fn raw(name: &str, value: &Value) -> Outcome<String> {
    match convert(value, &Type::String).ok().as_ref().and_then(Value::as_str) {
        Some(text) => Ok(text.into()),
        None => fail(
            format!("Output {name:?} has no raw form"),
            format!("-raw prints a string, number or bool; for this {}, use -json.", value.ty()),
        ),
    }
}

/// A `name = value` line for each output.
pub fn listing(state: &State, show_sensitive: bool) -> String {
    let lines = state.outputs.iter().map(|(name, output)| {
        let is_hidden = output.sensitive && !show_sensitive;
        let value = if is_hidden { "<sensitive>".into() } else { render::value(&output.value) };
        format!("{} = {value}\n", printable(name))
    });
    lines.collect()
}
