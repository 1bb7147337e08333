//! One line of what `doctor` or `selftest` found.

use std::fmt::Display;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All is well.
    Passed,
    /// Something may not work, or may mislead.
    Warning,
    /// Profiling will not work, or its numbers are wrong.
    Failed,
    /// The check was not tried.
    Skipped,
}

/// A finding, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Check {
    /// The subject of the check.
    pub name: String,
    /// How it came out.
    pub verdict: Verdict,
    /// The check's observation.
    pub detail: String,
    /// The command that mends it.
    pub fix: Option<String>,
}

impl Check {
    /// A finding with no fix.
    pub fn new(name: impl Display, verdict: Verdict, detail: impl Display) -> Self {
        Self {
            name: name.to_string(),
            verdict,
            detail: detail.to_string(),
            fix: None,
        }
    }

    pub(crate) fn with_fix(self, fix: impl Display) -> Self {
        Self {
            fix: Some(fix.to_string()),
            ..self
        }
    }
}
