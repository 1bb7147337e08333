//! Reads wavetap's files that have a JSON object, with the format's version, on each line.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use wavetap_host::input::InputError;

/// Template arguments make names of kilobytes, but a file without line ends must not fill memory.
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct JsonLines {
    path: PathBuf,
    version: u32,
    /// What a line is, for messages.
    subject: &'static str,
    file: BufReader<File>,
    line: Vec<u8>,
    line_number: u64,
}

impl JsonLines {
    pub(crate) fn open(
        path: &Path,
        version: u32,
        subject: &'static str,
    ) -> Result<Self, InputError> {
        let file = File::open(path).map_err(|cause| InputError::new(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            version,
            subject,
            file: BufReader::new(file),
            line: Vec::new(),
            line_number: 0,
        })
    }

    /// The next line's value. A last line that a killed writer left unfinished is passed over.
    pub(crate) fn next_value<T: DeserializeOwned>(&mut self) -> Result<Option<T>, InputError> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let length = (&mut self.file)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut self.line)
                .map_err(|cause| InputError::new(&self.path, cause))?;
            if length == 0 {
                return Ok(None);
            }
            if length as u64 == MAX_LINE_BYTES {
                return Err(self.error(format!("longer than {} MiB", MAX_LINE_BYTES >> 20)));
            }
            let text = self.line.strip_prefix("\u{feff}".as_bytes());
            let text = text.unwrap_or(&self.line).trim_ascii();
            if !text.is_empty() {
                return self.parse(text);
            }
        }
    }

    /// The version is judged first, since a later one may have any shape.
    fn parse<T: DeserializeOwned>(&self, text: &[u8]) -> Result<Option<T>, InputError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let malformed = |cause| self.error(format!("not {}: {cause}", self.subject));
        let version = match serde_json::from_slice::<Versioned>(text) {
            Ok(versioned) => versioned.version,
            Err(cause) if cause.is_eof() && !self.line.ends_with(b"\n") => return Ok(None),
            Err(cause) => return Err(malformed(cause)),
        };
        if version != self.version {
            return Err(self.error(format!(
                "its version is {version} and this wavetap reads {}; use a newer wavetap",
                self.version
            )));
        }
        serde_json::from_slice(text).map(Some).map_err(malformed)
    }

    fn error(&self, problem: String) -> InputError {
        InputError::new(&self.path, format!("line {}: {problem}", self.line_number))
    }
}
