//! The error for a file that users bring.

use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A file cannot be read, or does not say what it should.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct InputError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong, and where in the file.
    pub problem: String,
}

impl InputError {
    /// Names the file that `problem` is about.
    #[doc(hidden)]
    pub fn new(path: &Path, problem: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}

/// One of wavetap's own JSON files, if it is there. `what` names its content for an error.
///
/// The version is judged first, since a later one may have any shape.
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    known: u32,
    what: &str,
) -> Result<Option<T>, InputError> {
    const MAX_BYTES: u64 = 1 << 20;
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let text = read_text(path, MAX_BYTES)?;
    let malformed = |cause| InputError::new(path, format!("not {what}: {cause}"));
    let Versioned { version } = serde_json::from_str(&text).map_err(malformed)?;
    if !(1..=known).contains(&version) {
        let problem =
            format!("its version is {version} and this wavetap reads {known}; use a newer wavetap");
        return Err(InputError::new(path, problem));
    }
    serde_json::from_str(&text).map(Some).map_err(malformed)
}

/// The text of a file of up to `max_bytes`, with `\n` for every kind of line end.
///
/// It is UTF-8, or UTF-16 with a byte order mark. Other bytes become U+FFFD, so that a comment in Latin-1 does no harm.
#[doc(hidden)]
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, InputError> {
    let bytes = File::open(path).and_then(|file| read_bytes(file, max_bytes));
    let mut bytes = bytes.map_err(|cause| InputError::new(path, cause))?;
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => {
            bytes.drain(
                ..if bytes.starts_with("\u{feff}".as_bytes()) {
                    3
                } else {
                    0
                },
            );
            String::from_utf8(bytes)
                .unwrap_or_else(|other| String::from_utf8_lossy(other.as_bytes()).into_owned())
        }
    };
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

/// A regular file that is too large is refused unread.
fn read_bytes(file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    if size <= max_bytes {
        bytes.try_reserve_exact(size as usize)?;
        if file.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 <= max_bytes {
            return Ok(bytes);
        }
    }
    let limit = if max_bytes >> 20 > 0 {
        format!("{} MiB", max_bytes >> 20)
    } else {
        format!("{} KiB", max_bytes >> 10)
    };
    Err(io::Error::other(format!(
        "larger than the limit of {limit}"
    )))
}
