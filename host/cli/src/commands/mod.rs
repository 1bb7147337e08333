//! One module for each command, with its `Args` and their `run`.

mod agents;

use crate::failure::Outcome;
use wavetap_host::Families;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the GPUs of this machine
    Agents(agents::Args),
}

impl Command {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        match self {
            Self::Agents(args) => args.run(families),
        }
    }
}
