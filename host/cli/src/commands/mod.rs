//! One module for each command, with its `Args` and their `run`.

use crate::failure::Outcome;
use wavetap_host::Families;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        match self {}
    }
}
