//! Values for root variables: from the environment, files, flags and a person's answers.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches};
use loam_engine::config::Origin;
use loam_engine::{Configuration, Inputs};
use loam_lang::diagnostic::printable;

use super::directory::Directory;
use super::ui::Ui;
use super::{OrFail, Outcome, fail, setting};

/// `-var` and `-var-file`, in the order in which they were typed.
#[derive(Default)]
pub struct VariableFlags(Vec<Given>);

enum Given {
    Assignment(String),
    File(PathBuf),
}

impl VariableFlags {
    /// In OpenTofu's order of precedence.
    pub fn inputs(&self, directory: &Directory) -> Outcome<Inputs> {
        let mut inputs = Inputs::default();
        for (name, value) in &directory.environment {
            if let Some(name) = name.to_str().and_then(|name| name.strip_prefix("TF_VAR_")) {
                let text = str::from_utf8(value.as_encoded_bytes());
                let text = text.or_fail(format!("Cannot read TF_VAR_{name}"))?;
                inputs.set_text(name, text, Origin::Environment, false);
            }
        }
        directory.ui.check(inputs.add_default_files(&directory.root))?;
        self.0.iter().try_for_each(|given| given.add_to(&mut inputs, &directory.ui))?;
        Ok(inputs)
    }
}

impl Given {
    fn add_to(&self, inputs: &mut Inputs, ui: &Ui) -> Outcome {
        match self {
            Self::File(path) => {
                let name = path.to_string_lossy();
                let text = std::fs::read_to_string(path);
                let text = text.or_fail(format!("Cannot read the variable file {name}"))?;
                ui.check(inputs.add_file(&name, &text))
            }
            Self::Assignment(assignment) => {
                let Some((name, text)) = assignment.split_once('=') else {
                    return fail("Invalid -var flag", "It must have the form -var NAME=VALUE.");
                };
                inputs.set_text(name, text, Origin::Explicit("a -var flag".into()), false);
                Ok(())
            }
        }
    }
}

/// Whether a person may be asked, given the value of `-input`.
pub fn may_ask(input: bool, ui: &Ui) -> bool {
    let is_off = |text: String| matches!(text.to_lowercase().as_str(), "0" | "f" | "false");
    input && !ui.is_stream() && !setting("TF_INPUT").is_some_and(is_off)
}

/// A variable that gets no answer stays missing, which the engine then reports.
pub async fn ask_for_missing(config: &Configuration, inputs: &mut Inputs, ui: &Ui) {
    for variable in config.missing_variables(inputs) {
        let about = variable.description.as_ref().map(|text| format!("  {}\n", printable(text)));
        let prompt = format!("var.{}\n{}  Value: ", variable.name, about.unwrap_or_default());
        let answer = ui.ask(&prompt, variable.sensitive || variable.ephemeral).await;
        ui.line("");
        let Some(answer) = answer else { return };
        inputs.set_text(&variable.name, &answer, Origin::Explicit("the prompt".into()), false);
    }
}

// Derived flags would lose the order between the two kinds.
impl clap::Args for VariableFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        command
            .arg(flag("var").value_name("NAME=VALUE").help("Set a variable"))
            .arg(flag("var-file").value_name("FILE").help("Set the variables in a file"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |name, given: fn(String) -> Given| {
            let values = matches.get_many::<String>(name).into_iter().flatten().cloned();
            matches.indices_of(name).into_iter().flatten().zip(values.map(given))
        };
        let files = placed("var-file", |path| Given::File(path.into()));
        let mut all: Vec<_> = placed("var", Given::Assignment).chain(files).collect();
        all.sort_by_key(|(position, _)| *position);
        Ok(Self(all.into_iter().map(|(_, given)| given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
