//! Text from and for users. This file keeps kernel names and paths from acting as anything but text.

mod names;
mod numbers;

pub use names::{demangle, shortened};
pub use numbers::{NumberError, grouped, number};

pub(crate) use names::closest;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

/// Whether a terminal would act on `c` instead of showing it.
fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` for a terminal: control characters and direction overrides are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_terminal_control) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_terminal_control(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// `text` for a CSV cell: what a spreadsheet would run as a formula gets a leading apostrophe.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// `text` in at most `width` characters, ending in `…` if it was cut.
pub fn clipped(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        text.to_owned()
    } else {
        text.chars()
            .take(width.saturating_sub(1))
            .chain(['…'])
            .collect()
    }
}

/// `path` as one word of a command that the user may paste into a shell.
///
/// ```
/// use wavetap_host::text::shell_word;
///
/// assert_eq!(shell_word("out/a.co".as_ref()), "out/a.co");
/// assert_eq!(shell_word("-$(it's)".as_ref()), r"'./-$(it'\''s)'");
/// assert_eq!(shell_word("a\x1b".as_ref()), r"$'a\x1b'");
/// ```
pub fn shell_word(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let bytes = [
        if bytes.starts_with(b"-") {
            &b"./"[..]
        } else {
            b""
        },
        bytes,
    ]
    .concat();
    match str::from_utf8(&bytes) {
        Ok(text)
            if !text.is_empty()
                && text
                    .chars()
                    .all(|c| c.is_alphanumeric() || "/._-+,:@".contains(c)) =>
        {
            text.into()
        }
        Ok(text) if !text.contains(is_terminal_control) => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", bytes.escape_ascii()),
    }
}

/// Writes `value` as JSON, `indented` or on one line, and a line end. What a terminal would act on is escaped too.
pub fn write_json(
    out: &mut dyn Write,
    value: &impl serde::Serialize,
    indented: bool,
) -> io::Result<()> {
    struct Inert<'a>(&'a mut dyn Write);

    impl Write for Inert<'_> {
        /// The serialiser gives whole characters, and has escaped those below the space.
        fn write(&mut self, json: &[u8]) -> io::Result<usize> {
            let is_left = |c: char| c > ' ' && is_terminal_control(c);
            for piece in String::from_utf8_lossy(json).split_inclusive(is_left) {
                match piece.strip_suffix(is_left).zip(piece.chars().next_back()) {
                    Some((before, c)) => write!(self.0, "{before}\\u{:04x}", u32::from(c))?,
                    None => self.0.write_all(piece.as_bytes())?,
                }
            }
            Ok(json.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let write = if indented {
        serde_json::to_writer_pretty
    } else {
        serde_json::to_writer
    };
    write(Inert(out), value)?;
    writeln!(out)
}

/// The text of the innermost [source](std::error::Error::source) of an error.
///
/// libloading, for one, says only "dlopen failed", and keeps the dynamic loader's reason in the source.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_and_formulas_become_plain_text() {
        assert_eq!(printable("gemm\x1b[2J<é>\n"), "gemm\\u{1b}[2J<é>\\n");
        assert_eq!(inert_cell("=cmd()"), "'=cmd()");
        assert_eq!(inert_cell("a=b"), "a=b");
    }
}
