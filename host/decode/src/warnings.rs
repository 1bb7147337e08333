//! Warnings about many traces, kept short.

use crate::capture::Trace;
use serde::ser::{Serialize, SerializeMap, Serializer};
use wavetap_host::diagnostic::Warning;

/// How many different warnings are kept.
const MAX_KEPT: usize = 20;

#[derive(Clone, Debug)]
struct Repeated {
    warning: Warning,
    /// The first trace that it is about.
    trace: Option<String>,
    count: u64,
}

/// Warnings for the user. One that several traces share is said once, and past 20 they are only counted.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    kept: Vec<Repeated>,
    dropped: u64,
}

impl Warnings {
    fn keep(&mut self, new: Repeated) {
        if let Some(same) = self
            .kept
            .iter_mut()
            .find(|kept| kept.warning == new.warning)
        {
            same.count += new.count;
        } else if self.kept.len() < MAX_KEPT {
            self.kept.push(new);
        } else {
            self.dropped += new.count;
        }
    }

    /// Adds a warning, unless it is there already.
    pub fn push(&mut self, warning: impl Into<Warning>) {
        self.keep(Repeated {
            warning: warning.into(),
            trace: None,
            count: 1,
        });
    }

    /// Adds a warning that has no code of its own.
    pub fn add(&mut self, message: String) {
        self.push(Warning {
            code: "other",
            message,
        });
    }

    /// Adds the warnings about one trace.
    pub fn about(&mut self, trace: &Trace, warnings: Vec<Warning>) {
        for warning in warnings {
            self.keep(Repeated {
                warning,
                trace: Some(trace.name.clone()),
                count: 1,
            });
        }
    }

    /// Adds all warnings of `other`.
    pub fn merge(&mut self, other: Self) {
        self.dropped += other.dropped;
        for repeated in other.kept {
            self.keep(repeated);
        }
    }

    /// Passes each warning through `change`, as a program does to add its remedies.
    pub fn rewrite(&mut self, change: impl Fn(Warning) -> Warning) {
        for kept in &mut self.kept {
            kept.warning = change(kept.warning.clone());
        }
    }

    /// Each warning with its code, and with the traces that it is about named in its text.
    pub fn diagnostics(&self) -> impl Iterator<Item = Warning> {
        let kept = self.kept.iter().map(|kept| {
            let warning = kept.warning.clone();
            match (&kept.trace, kept.count) {
                (None, _) => warning,
                (Some(trace), 1) => warning.about(trace),
                (Some(trace), count) => warning.about(format!("{trace} and {} more", count - 1)),
            }
        });
        let dropped = (self.dropped > 0).then(|| Warning {
            code: "more_warnings",
            message: format!("and {} more warnings", self.dropped),
        });
        kept.chain(dropped)
    }

    /// Each warning as a sentence.
    pub fn iter(&self) -> impl Iterator<Item = String> {
        self.diagnostics().map(|warning| warning.message)
    }

    /// Writes the two JSON keys `warnings` and `diagnostics`, for a field that is flattened.
    pub fn serialize_both<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serializer.serialize_map(Some(2))?;
        keys.serialize_entry("warnings", self)?;
        keys.serialize_entry("diagnostics", &Vec::from_iter(self.diagnostics()))?;
        keys.end()
    }
}

impl Serialize for Warnings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
