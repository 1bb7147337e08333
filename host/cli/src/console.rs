//! Results go to standard output; everything else to standard error.

use crate::failure::{Failure, Outcome};
use crate::remedies::remedy;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use wavetap_host::diagnostic::Warning;
use wavetap_host::text::{printable, write_json};

/// Prints a result. Unlike `println!`, this does not panic on a closed pipe or a full disk.
pub(crate) fn print(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    printed(render(&mut out).and_then(|()| out.flush()))
}

/// Judges a write to standard output. A reader that has seen enough, as `head` has, changes no exit status.
pub(crate) fn printed(written: io::Result<()>) -> Outcome {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::input(format!(
            "cannot write to standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

/// Prints text, in colour where standard output is a terminal that wants it.
pub(crate) fn print_screen(screen: &wavetap_trace::text::Screen) -> Outcome {
    let mut out = anstream::stdout().lock();
    printed(
        out.write_all(screen.ansi().as_bytes())
            .and_then(|()| out.flush()),
    )
}

/// Prints a result as JSON.
pub(crate) fn print_json(value: &impl serde::Serialize) -> Outcome {
    print(|out| write_json(out, value, true))
}

pub(crate) fn warn(message: impl Display) {
    tell("warning", message);
}

/// A library's warning or error, with this program's remedy for it.
pub(crate) fn with_remedy(diagnostic: impl Into<Warning>) -> Warning {
    let mut warning = diagnostic.into();
    if let Some(remedy) = remedy(warning.code) {
        let separator = if warning.message.ends_with('?') {
            " "
        } else {
            "; "
        };
        warning.message = format!("{}{separator}{remedy}", warning.message);
    }
    warning
}

pub(crate) fn tell(label: &str, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n  "));
}
