//! Text files that users bring: their encoding, their size limit, and the error that names them.

use crate::diagnostic::Diagnostic;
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
    /// The fault, and its place in the file.
    pub problem: String,
}

impl Diagnostic for InputError {
    fn code(&self) -> &'static str {
        "unusable_file"
    }
}

impl InputError {
    /// Names the file that `problem` is about.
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
    read_versioned_up_to(path, known, what, 1 << 20)
}

/// The same as [`read_versioned`], for a file of up to `max_bytes`.
pub fn read_versioned_up_to<T: DeserializeOwned>(
    path: &Path,
    known: u32,
    what: &str,
    max_bytes: u64,
) -> Result<Option<T>, InputError> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let text = read_text(path, max_bytes)?;
    let malformed = |cause| InputError::new(path, format!("not {what}: {cause}"));
    let Versioned { version } = serde_json::from_str(&text).map_err(malformed)?;
    if !(1..=known).contains(&version) {
        let problem =
            format!("its version is {version} and this wavetap reads {known}; use a newer wavetap");
        return Err(InputError::new(path, problem));
    }
    serde_json::from_str(&text).map(Some).map_err(malformed)
}

/// The [text](decode_text) of a file of up to `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, InputError> {
    let bytes = File::open(path)
        .and_then(|file| read_bytes(file, max_bytes))
        .map_err(|cause| InputError::new(path, cause))?;
    Ok(decode_text(&bytes))
}

/// The text in `bytes`, with `\n` for every kind of line end.
///
/// The encoding is UTF-8, or UTF-16 after a byte order mark. Other bytes become U+FFFD, so that a comment in Latin-1
/// does no harm.
pub fn decode_text(bytes: &[u8]) -> String {
    let (text, _encoding, _has_replacements) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A stream in the encodings of [`decode_text`], as UTF-8. Line ends stay as they are.
pub fn decoding_reader(stream: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(stream)
}

/// A regular file that is too large is refused unread.
fn read_bytes(file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text_whole_and_streamed() {
        let text = "µs,1\n";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode_text(bytes), text);
            assert_eq!(io::read_to_string(decoding_reader(bytes)).unwrap(), text);
        }
    }

    #[test]
    fn line_ends_become_one_kind_and_a_stray_byte_spoils_only_itself() {
        assert_eq!(decode_text(b"a\r\nb\rc\xb5\n"), "a\nb\nc\u{fffd}\n");
    }
}
