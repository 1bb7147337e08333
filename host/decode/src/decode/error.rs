//! Why a trace cannot be decoded at all. Damage within one is a warning, not an error.

use std::path::PathBuf;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::{Families, Gfx, MissingFamily};

/// A trace cannot be read, or is no trace.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct DecodeError {
    /// The file.
    pub path: PathBuf,
    pub(super) problem: Problem,
}

impl Diagnostic for DecodeError {
    fn code(&self) -> &'static str {
        match self.problem {
            Problem::Io(_) => "trace_unreadable",
            Problem::TooShort(_) | Problem::Foreign(_) | Problem::Unrecognised(_) => "not_a_trace",
            Problem::Container => "trace_is_container",
            Problem::Missing(_) => "trace_of_missing_family",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot read it: {0}")]
    Io(#[from] std::io::Error),
    #[error("not a thread trace: it has {0} bytes, and a trace's header alone has 8")]
    TooShort(usize),
    #[error("not a thread trace: it is {0}")]
    Foreign(&'static str),
    #[error("not a thread trace: it is an .rgp capture of several")]
    Container,
    #[error("not a thread trace of any GPU that wavetap knows: it starts with {0:02x?}")]
    Unrecognised([u8; 8]),
    #[error("it looks like a thread trace, but a GPU such as {0}")]
    Missing(MissingFamily),
}

impl Problem {
    /// Why no family at hand took a file. The family that would know is absent, so this guesses, for the message only.
    pub(super) fn unrecognised(header: [u8; 8], families: &Families) -> Self {
        let start = u16::from_le_bytes([header[0], header[1]]);
        // The fields are the first token's kind, the trace version of gfx10 and later, and that of gfx9.
        let likely = match (start & 0x7f, start >> 7 & 0x3f, start >> 13) {
            (0 | 0x11, 0, 4..=6) => Gfx::new(9, 0, 10),
            (0x11, 1..=3, _) => Gfx::new(11, 0, 0),
            (0x11, 4, _) => Gfx::new(12, 0, 1),
            (0x11, 5, _) => Gfx::new(12, 5, 0),
            _ => return Self::Unrecognised(header),
        };
        families
            .get(likely)
            .err()
            .map_or(Self::Unrecognised(header), Self::Missing)
    }
}

/// What a file is, if it plainly is something else.
pub(super) fn foreign(header: [u8; 8]) -> Option<&'static str> {
    match header {
        [0x7f, b'E', b'L', b'F', ..] => Some("an ELF file"),
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Some("compressed; unpack it first")
        }
        [0, 0, 0, 0, 0, 0, 0, 0] => Some("blank, as the buffer of an engine that was not traced"),
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] => Some("text"),
        _ => header
            .iter()
            .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
            .then_some("text"),
    }
}
