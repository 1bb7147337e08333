//! The `wavetap` program: arguments in, rendering out.

mod capture_args;
mod commands;
mod console;
mod failure;
mod remedies;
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

/// Makes glibc map each large block by itself, so that freeing it gives its memory back. By default it keeps blocks of up
/// to 32 MiB in a thread's heap, where the growing tables of a large kernel leave holes as large as themselves.
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
fn map_large_blocks() {
    const LARGE_BYTES: i32 = 8 << 20;
    // SAFETY: these only set limits, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BYTES);
    }
}

fn main() -> ExitCode {
    #[cfg(target_env = "gnu")]
    map_large_blocks();
    let cli = Cli::parse();
    if let Err(mistake) = wavetap_record::log::start() {
        console::warn(console::with_remedy(mistake));
    }
    // Without this, an interruption only leaves a hidden draft behind.
    let _ = wavetap_capture::output::clean_up_on_signals();
    let run = || {
        cli.command
            .run(&Families::with_plugins(&cli.plugin, console::warn)?)
    };
    run().map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;
    use wavetap_testkit::{Pinned, assert_pinned};

    fn list(command: &clap::Command, heading: &str, pinned: &mut Pinned) {
        let words = pinned.entry(heading.to_owned()).or_default();
        words.extend(
            command
                .get_subcommands()
                .map(|inner| inner.get_name().to_owned()),
        );
        for argument in command
            .get_arguments()
            .filter(|argument| !argument.is_hide_set())
        {
            let longs = argument
                .get_long()
                .into_iter()
                .chain(argument.get_all_aliases().unwrap_or_default());
            words.extend(longs.map(|long| format!("--{long}")));
            words.extend(argument.get_short().map(|short| format!("-{short}")));
            if argument.get_action().takes_values() {
                for choice in argument.get_possible_values() {
                    words.insert(format!("{}={}", argument.get_id(), choice.get_name()));
                }
            }
        }
        for inner in command.get_subcommands() {
            list(inner, &format!("{heading} {}", inner.get_name()), pinned);
        }
    }

    #[test]
    fn every_released_command_and_flag_is_still_there() {
        let mut pinned = Pinned::new();
        list(&Cli::command(), "wavetap", &mut pinned);
        assert_pinned("tests/released/flags.txt", &pinned);
    }
}
