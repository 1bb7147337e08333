//! Warnings about many traces, kept short.

use crate::capture::Trace;

/// How many different warnings are kept.
const MAX_KEPT: usize = 20;

#[derive(Clone, Debug)]
struct Warning {
    text: String,
    /// The first trace that it is about.
    trace: Option<String>,
    count: u64,
}

/// Warnings for the user. One that several traces share is said once, and past 20 they are only counted.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    kept: Vec<Warning>,
    dropped: u64,
}

impl Warnings {
    fn keep(&mut self, warning: Warning) {
        if let Some(same) = self.kept.iter_mut().find(|kept| kept.text == warning.text) {
            same.count += warning.count;
        } else if self.kept.len() < MAX_KEPT {
            self.kept.push(warning);
        } else {
            self.dropped += warning.count;
        }
    }

    /// Adds a warning, unless it is there already.
    pub fn add(&mut self, text: String) {
        self.keep(Warning {
            text,
            trace: None,
            count: 1,
        });
    }

    /// Adds the warnings about one trace.
    pub fn about(&mut self, trace: &Trace, texts: Vec<String>) {
        texts.into_iter().for_each(|text| {
            self.keep(Warning {
                text,
                trace: Some(trace.name.clone()),
                count: 1,
            })
        });
    }

    /// Adds all warnings of `other`.
    pub fn merge(&mut self, other: Self) {
        self.dropped += other.dropped;
        other
            .kept
            .into_iter()
            .for_each(|warning| self.keep(warning));
    }

    /// Each warning as a sentence.
    pub fn iter(&self) -> impl Iterator<Item = String> {
        let kept = self
            .kept
            .iter()
            .map(|Warning { text, trace, count }| match (trace, count) {
                (None, _) => text.clone(),
                (Some(trace), 1) => format!("{trace}: {text}"),
                (Some(trace), count) => format!("{trace} and {} more: {text}", count - 1),
            });
        kept.chain((self.dropped > 0).then(|| format!("and {} more warnings", self.dropped)))
    }
}

impl serde::Serialize for Warnings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
