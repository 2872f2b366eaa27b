//! The `local-exec` provisioner.

mod process;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::Name;
use loam_lang::{Diagnostic, Type, Value};
use loam_model::schema::{Attribute, Block};
use tokio::process::Command;

use crate::Context;
use crate::builtin::block_of;

/// How much of the output's end an error repeats.
const QUOTED_BYTES: usize = 8 * 1024;

/// The arguments of this kind of provisioner, or why it is refused.
pub fn schema(kind: &Name) -> Result<Arc<Block>, Diagnostic> {
    let detail = match &*kind.text {
        "local-exec" => {
            return Ok(Arc::new(block_of([
                ("command", Attribute::required(Type::String)),
                ("interpreter", Attribute::optional(Type::list(Type::String))),
                ("working_dir", Attribute::optional(Type::String)),
                ("environment", Attribute::optional(Type::map(Type::String))),
                ("quiet", Attribute::optional(Type::Bool)),
            ])));
        }
        name @ ("remote-exec" | "file") => format!(
            "Loam opens no SSH or WinRM connections, so it cannot run the {name:?} provisioner. \
             Use cloud-init, or call ssh or scp from a \"local-exec\" provisioner."
        ),
        name => format!(
            "Loam has no provisioner {name:?}; it runs only \"local-exec\".{}",
            did_you_mean(name, ["local-exec"])
        ),
    };
    Err(Diagnostic::error("Unsupported provisioner", detail).at(&kind.span))
}

pub fn connection_schema() -> Arc<Block> {
    const TEXTS: &str = "agent_identity bastion_certificate bastion_host bastion_host_key \
        bastion_password bastion_private_key bastion_user cacert certificate host host_key password \
        private_key proxy_host proxy_scheme proxy_user_name proxy_user_password script_path \
        target_platform timeout type user";
    let groups = [
        (TEXTS, Type::String),
        ("bastion_port port proxy_port", Type::Number),
        ("agent https insecure use_ntlm", Type::Bool),
    ];
    let attributes = groups.into_iter().flat_map(|(names, ty)| {
        names.split_whitespace().map(move |name| (name.into(), Attribute::optional(ty.clone())))
    });
    Arc::new(Block { attributes: attributes.collect(), ..Block::default() })
}

/// Runs the command, passing on each line of output. Where `config` has any mark, neither the
/// command nor its output is shown, in lines or in the error. An interrupt ends the command.
pub async fn run(
    config: &Value,
    context: &Context,
    output: &(dyn Fn(String) + Send + Sync),
) -> Result<(), Diagnostic> {
    let words = command_line(config)?;
    let is_secret = !config.deep_marks().is_empty();
    let is_quiet = config.get("quiet").and_then(Value::as_bool) == Some(true);
    output(match (is_secret, is_quiet) {
        (true, _) => "(output suppressed: the configuration is sensitive or ephemeral)".into(),
        (_, true) => "Executing: (suppressed by quiet = true)".into(),
        _ => {
            let quoted: Vec<_> = words.iter().map(|word| format!("{word:?}")).collect();
            format!("Executing: [{}]", quoted.join(" "))
        }
    });

    let mut tail = Tail::default();
    let on_line = |line: String| {
        if !is_secret {
            tail.push(&line);
            output(line);
        }
    };
    let outcome = match command(&words, config, context) {
        Ok(command) => process::run(command, &context.interrupt, on_line).await,
        Err(reason) => Err(reason),
    };
    outcome.map_err(|reason| {
        let script = words.last().filter(|_| !is_secret && !is_quiet);
        let script = script.map(|script| format!(" `{script}`")).unwrap_or_default();
        let detail = format!("The command{script} {reason}.{}", tail.paragraph());
        Diagnostic::error("local-exec provisioner error", detail)
    })
}

/// The interpreter and its arguments, the last of which is the command.
fn command_line(config: &Value) -> Result<Vec<&str>, Diagnostic> {
    let invalid = |detail| Diagnostic::error("Invalid local-exec provisioner command", detail);
    if !config.is_wholly_known() {
        return Err(invalid("The provisioner's arguments are not all known."));
    }
    let script = config.get("command").and_then(Value::as_str).filter(|text| !text.is_empty());
    let script = script.ok_or_else(|| invalid("The command is null or empty."))?;
    let interpreter = config.get("interpreter").and_then(Value::as_sequence).unwrap_or_default();
    let mut words: Vec<_> = interpreter.iter().filter_map(Value::as_str).collect();
    if interpreter.is_empty() {
        words = vec!["/bin/sh", "-c"];
    }
    words.push(script);
    Ok(words)
}

fn command(words: &[&str], config: &Value, context: &Context) -> Result<Command, String> {
    let directory = config.get("working_dir").and_then(Value::as_str).unwrap_or_default();
    let directory = context.root_dir.join(directory);
    if !directory.is_dir() {
        return Err("could not start: its working_dir is not a directory".into());
    }
    let variables = config.get("environment").and_then(Value::as_mapping).into_iter().flatten();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(directory);
    command.env_clear().envs(context.environment.iter().cloned());
    command.envs(variables.filter_map(|(name, value)| Some((&**name, value.as_str()?))));
    Ok(command)
}

/// The end of the output.
#[derive(Default)]
struct Tail(VecDeque<u8>);

impl Tail {
    fn push(&mut self, line: &str) {
        self.0.extend(line.bytes().chain([b'\n']));
        self.0.drain(..self.0.len().saturating_sub(QUOTED_BYTES));
    }

    fn paragraph(&mut self) -> String {
        match String::from_utf8_lossy(self.0.make_contiguous()).trim_end() {
            "" => String::new(),
            text => format!("\n\nIts output ends with:\n{text}"),
        }
    }
}
