//! `wavetap packets`: requests to dwords, and dwords to readable packets.

use crate::console;
use crate::failure::{Failure, Outcome};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use wavetap_host::input::{InputError, decode_text, read_text};
use wavetap_host::packets::{self, Dump};
use wavetap_host::{Families, Gfx};

const MAX_INPUT_BYTES: u64 = 64 << 20;

const EXAMPLE: &str = r#"Example:
  echo '{"agent":{"gfx":"gfx90a"},"events":[{"block":"SQ","event":4}],"output_address":"0x10000"}' |
    wavetap packets build | wavetap packets dump"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Answer JSON requests for counters, traces and markers with dwords, one a line
    #[command(after_help = EXAMPLE)]
    Build {
        /// The requests [default: standard input]
        file: Option<PathBuf>,
        /// Print JSON, which this command always does
        #[arg(long)]
        json: bool,
    },
    /// List the PM4 or AQL packets in hexadecimal dwords, or in the answers of `build`
    #[command(after_help = EXAMPLE)]
    Dump {
        /// The dwords or answers [default: standard input]
        file: Option<PathBuf>,
        /// Name registers as on this GPU, such as gfx942
        #[arg(long, value_name = "GFX")]
        gpu: Option<Gfx>,
        /// Read raw little-endian dwords, not text
        #[arg(long)]
        binary: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let named = |file: Option<PathBuf>| file.filter(|file| file != Path::new("-"));
        match self.action {
            Action::Build { file, json: _ } => build(named(file), families),
            Action::Dump {
                file,
                gpu,
                binary,
                json,
            } => {
                let dump = match (named(file), binary) {
                    (file, true) => Dump::from_bytes(&read_bytes(file)?, gpu, families),
                    (Some(file), false) => {
                        Dump::from_text(&read_text(&file, MAX_INPUT_BYTES)?, gpu, families)
                    }
                    (None, false) => {
                        Dump::from_text(&decode_text(&read_bytes(None)?), gpu, families)
                    }
                };
                let dump = dump.map_err(|error| Failure::input(console::with_remedy(error)))?;
                show(dump, json)
            }
        }
    }
}

fn build(file: Option<PathBuf>, families: &Families) -> Outcome {
    let out = io::stdout().lock();
    let tally = match file {
        Some(file) => {
            packets::answer_lines(read_text(&file, MAX_INPUT_BYTES)?.as_bytes(), out, families)?
        }
        None => packets::answer_lines(io::stdin().lock(), out, families)?,
    };
    if tally.requests == 0 {
        console::warn("the input has no requests");
    } else if tally.refused > 0 {
        console::warn(format!(
            "{} of {} requests were refused; their answers say why",
            tally.refused, tally.requests
        ));
    }
    Ok(())
}

fn read_bytes(file: Option<PathBuf>) -> Outcome<Vec<u8>> {
    let name = file.as_deref().unwrap_or(Path::new("standard input"));
    let source: Box<dyn Read> = match &file {
        Some(file) => Box::new(File::open(file).map_err(|cause| InputError::new(name, cause))?),
        None => Box::new(io::stdin()),
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_INPUT_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| InputError::new(name, cause))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(InputError::new(
            name,
            format!("larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20),
        )
        .into());
    }
    Ok(bytes)
}

/// Prints as much of each stream as can be parsed, and then fails if one of them ends early.
fn show(mut dump: Dump, json: bool) -> Outcome {
    dump.notes = dump.notes.into_iter().map(console::with_remedy).collect();
    if json {
        console::print_json(&dump)?;
    } else {
        console::print(|out| {
            for listing in &dump.listings {
                write!(out, "{listing}")?;
            }
            Ok(())
        })?;
        for note in &dump.notes {
            console::tell("note", note);
        }
    }
    match dump.listings.iter().find_map(|listing| listing.error()) {
        Some(error) => Err(Failure::input(error)),
        None => Ok(()),
    }
}
