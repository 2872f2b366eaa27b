//! The `loam` binary: flags and printing. The work is done in the other crates.

mod arguments;
mod runtime;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Plans and applies Terraform and OpenTofu modules, locally or as a Kubernetes operator.
#[derive(Parser)]
#[command(name = "loam", after_help = "Every flag takes one dash or two.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the version of Loam
    Version,
}

fn main() -> ExitCode {
    let cli: Cli = match arguments::parse() {
        Ok(cli) => cli,
        Err(status) => return status,
    };
    match cli.command {
        Command::Version => runtime::block_on(|| async {
            println!("Loam v{}", env!("CARGO_PKG_VERSION"));
            ExitCode::SUCCESS
        }),
    }
}
