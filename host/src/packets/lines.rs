//! A batch of requests, one a line.

use super::PacketsError;
use super::answer::{answer, refusal};
use crate::Families;
use crate::text::write_json;
use std::io::{self, BufRead, Read, Write};

/// Forty times the longest request that a chip has the slots for.
pub(super) const MAX_LINE_BYTES: usize = 4 << 20;

/// How a batch went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BatchSummary {
    /// The requests that were answered, refusals included.
    pub requests: usize,
    /// The requests that were refused.
    pub refused: usize,
}

/// Answers each line of `input` with one line of `output`, at once. Blank lines and comments get no answer.
pub fn answer_lines(
    mut input: impl BufRead,
    output: impl Write,
    families: &Families,
) -> io::Result<BatchSummary> {
    let mut output = io::BufWriter::new(output);
    let mut tally = BatchSummary::default();
    let mut bytes = Vec::new();
    while input
        .by_ref()
        .take(MAX_LINE_BYTES as u64)
        .read_until(b'\n', &mut bytes)?
        > 0
    {
        let too_long = bytes.len() == MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        let answer = if too_long {
            Some(refusal(PacketsError::LineTooLong))
        } else {
            content(&String::from_utf8_lossy(&bytes)).map(|line| answer(line, families))
        };
        if let Some(answer) = answer {
            tally.requests += 1;
            tally.refused += usize::from(answer.get("error").is_some());
            write_json(&mut output, &answer, false)?;
            output.flush()?;
        }
        if too_long {
            input.skip_until(b'\n')?;
        }
        bytes.clear();
    }
    Ok(tally)
}

/// The text of a line, unless it is blank or a comment.
pub(super) fn content(line: &str) -> Option<&str> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    (!line.is_empty() && !line.starts_with('#') && !line.starts_with("//")).then_some(line)
}
