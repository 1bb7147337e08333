//! Why a trace cannot be decoded at all. Damage within one is a warning, not an error.

use std::path::PathBuf;
use wavetap_host::Families;

/// A trace cannot be read, or is no trace.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct DecodeError {
    /// The file.
    pub path: PathBuf,
    pub(super) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot read it: {0}")]
    Io(#[from] std::io::Error),
    #[error("not a thread trace: it has {0} bytes, and a trace's header alone has 8")]
    TooShort(usize),
    #[error("not a thread trace: it is {0}")]
    Foreign(&'static str),
    #[error("not a thread trace of {known}: it starts with {header:02x?}")]
    Unrecognised { known: String, header: [u8; 8] },
}

impl Problem {
    pub(super) fn unrecognised(header: [u8; 8], families: &Families) -> Self {
        let names: Vec<_> = families.iter().map(|family| family.name()).collect();
        let known = match &names[..] {
            [] => "a family at hand (none is linked in; load one with --plugin or WAVETAP_PLUGIN_PATH)".to_owned(),
            names => format!("a family at hand ({}; others load with --plugin)", names.join(", ")),
        };
        Self::Unrecognised { known, header }
    }
}

/// What a file is, if it plainly is something else. The header test is loose enough for text to pass it by chance.
pub(super) fn foreign(header: [u8; 8]) -> Option<&'static str> {
    match header {
        [0x7f, b'E', b'L', b'F', ..] => Some("an ELF file"),
        _ if crate::capture::is_container(&header) => Some("an .rgp capture of several; decode and report read that"),
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("compressed; unpack it first"),
        [0, 0, 0, 0, 0, 0, 0, 0] => Some("blank, as the buffer of an engine that was not traced"),
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] => Some("text"),
        _ => header.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).then_some("text"),
    }
}
