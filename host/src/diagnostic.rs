//! Warnings and errors that a script can tell apart without reading their text.

use serde::Serialize;
use std::fmt;

/// A warning or an error with a stable code.
///
/// Its text states the cause in the library's terms. A program adds the remedy in terms of its own commands and
/// options, which it looks up by the code.
pub trait Diagnostic: fmt::Display {
    /// A name in `snake_case`, such as `trace_cut_off`, which stays the same from release to release.
    fn code(&self) -> &'static str;
}

/// A warning of any crate's, as results carry it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Warning {
    /// Its [stable code](Diagnostic::code).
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
