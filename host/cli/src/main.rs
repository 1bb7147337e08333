//! The `wavetap` program: arguments in, rendering out.
#![allow(dead_code, unused)]

mod commands;
mod console;
mod failure;
mod table;

use clap::Parser;
use std::process::ExitCode;
use wavetap_host::Families;

/// Profiles AMD GPUs and says where a kernel's cycles went.
#[derive(Parser)]
#[command(name = "wavetap", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.command.run(&Families::linked()).map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
