//! One module for each command, with its `Args` and their `run`.

mod agents;
mod counters;
mod decode;
mod demo;
mod diff;
mod doctor;
mod manuals;
mod packets;
mod record;
mod report;
mod tokens;

use crate::failure::Outcome;
use wavetap_host::Families;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Profile a sample kernel on a simulated GPU; needs nothing installed
    Demo(demo::Args),
    /// Profile a HIP or HSA program, with rocprofv3's flags
    Record(record::Args),
    /// Say where the cycles of a capture went, and what to change
    Report(report::Args),
    /// Compare two captures, kernel by kernel and loop by loop
    Diff(diff::Args),
    /// Decode a capture into files for other tools
    Decode(decode::Args),
    /// List the tokens of a trace
    Tokens(tokens::Args),
    /// List the GPUs of this machine
    Agents(agents::Args),
    /// Say what stands between this machine and a profile, and how to fix it
    Doctor(doctor::Doctor),
    /// Check on this GPU that the numbers can be trusted; use a machine that can bear a GPU reset
    Selftest(doctor::Selftest),
    /// List a GPU's counters, or plan the passes that a set of them needs
    #[command(subcommand)]
    Counters(counters::Args),
    /// Build PM4 and AQL packets from JSON requests, or list those in dwords
    Packets(packets::Args),
    /// Print the completion script for a shell
    Completions(manuals::Completions),
    /// Write the manual pages
    Manual(manuals::Pages),
}

impl Command {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        match self {
            Self::Demo(args) => args.run(families),
            Self::Record(args) => args.run(families),
            Self::Report(args) => args.run(families),
            Self::Diff(args) => args.run(families),
            Self::Decode(args) => args.run(families),
            Self::Tokens(args) => args.run(families),
            Self::Agents(args) => args.run(families),
            Self::Doctor(args) => args.run(families),
            Self::Selftest(args) => args.run(families),
            Self::Counters(args) => args.run(families),
            Self::Packets(args) => args.run(families),
            Self::Completions(args) => args.run(),
            Self::Manual(args) => args.run(),
        }
    }
}
