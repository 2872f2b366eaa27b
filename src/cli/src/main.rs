//! The `loam` binary: flags and printing. The work is done in the other crates.

mod arguments;
mod local;
mod runtime;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Plans and applies Terraform and OpenTofu modules, locally or as a Kubernetes operator.
#[derive(Parser)]
#[command(name = "loam", version, after_help = "Every flag takes one dash or two.")]
struct Cli {
    #[command(flatten)]
    options: local::Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Local(Box<local::Command>),
}

fn main() -> ExitCode {
    let cli: Cli = match arguments::parse() {
        Ok(cli) => cli,
        Err(status) => return status,
    };
    match cli.command {
        Command::Local(command) => runtime::block_on(|| local::run(*command, cli.options)),
    }
}
