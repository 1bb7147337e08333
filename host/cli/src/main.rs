//! The `wavetap` program: arguments in, rendering out.

mod capture_args;
mod commands;
mod console;
mod failure;
mod log;
mod screen;
mod table;
mod tool;

use clap::Parser;
use std::process::ExitCode;
use wavetap_host::Families;

/// Profiles AMD GPUs and says where a kernel's cycles went.
#[derive(Parser)]
#[command(name = "wavetap", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Load a GPU family from this library, ahead of the built-in ones [env: WAVETAP_PLUGIN_PATH, for folders]
    #[arg(long, value_name = "FILE", global = true, display_order = 1000)]
    plugin: Vec<std::path::PathBuf>,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    log::start();
    // Without this, an interruption only leaves a hidden draft behind.
    let _ = wavetap_host::output::clean_up_on_signals();
    let run = || cli.command.run(&Families::with_plugins(&cli.plugin, console::warn)?);
    run().map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
