//! Results go to standard output; everything else to standard error.

use crate::failure::Outcome;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use wavetap_host::text::printable;

/// Prints a result. Unlike `println!`, this fails without a panic on a closed pipe or a full disk.
pub(crate) fn print(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    render(&mut out)?;
    Ok(out.flush()?)
}

/// Prints a result as JSON.
pub(crate) fn print_json(value: &impl serde::Serialize) -> Outcome {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

pub(crate) fn warn(message: impl Display) {
    tell("warning", message);
}

pub(crate) fn tell(label: &str, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n  "));
}
