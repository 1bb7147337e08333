//! Warnings and errors that a script can tell apart without reading their text.

use serde::Serialize;
use std::fmt;

/// A warning or an error with a stable code.
///
/// The message for the user states the cause in the library's terms. A program adds the remedy in terms of its own commands and
/// options, which it looks up by the code.
pub trait Diagnostic: fmt::Display {
    /// A name in `snake_case`, such as `trace_cut_off`, which stays the same from release to release.
    fn code(&self) -> &'static str;
}

/// A warning of any crate's, as results carry it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Warning {
    /// The [stable code](Diagnostic::code).
    pub code: &'static str,
    /// Its text.
    pub message: String,
}

impl Warning {
    /// The same warning, about a file or a dispatch that is named before its text.
    #[must_use]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            ..self
        }
    }
}

impl<T: Diagnostic> From<T> for Warning {
    fn from(diagnostic: T) -> Self {
        Self {
            code: diagnostic.code(),
            message: diagnostic.to_string(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The texts of `warnings`, for the keys of JSON that are lists of strings.
pub fn texts(warnings: &[Warning]) -> Vec<&str> {
    warnings
        .iter()
        .map(|warning| warning.message.as_str())
        .collect()
}

/// Writes a flattened field as two keys: `notes` with the texts, and `diagnostics` with their codes too.
pub(crate) fn serialize_notes<S: serde::Serializer>(
    notes: &[Warning],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeMap;
    let mut map = serializer.serialize_map(Some(2))?;
    map.serialize_entry("notes", &texts(notes))?;
    map.serialize_entry("diagnostics", notes)?;
    map.end()
}
