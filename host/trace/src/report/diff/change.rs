//! One quantity before and after, and whether the difference is more than noise.

use crate::report::model::{Spread, tidy};
use serde::Serialize;

/// Whether a quantity changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It fell by more than its noise.
    Lower,
    /// It stayed within its noise.
    Same,
    /// It rose by more than its noise.
    Higher,
    /// A cut, damaged or disturbed measurement leaves the direction open.
    Unknown,
}

/// One quantity in both captures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Its usual value in the first.
    pub before: f64,
    /// Its usual value in the second.
    pub after: f64,
    /// The difference as a percentage of `before`, unless that is 0.
    pub percent: Option<f64>,
    /// The largest difference that two runs of one program are expected to show.
    pub noise: f64,
    /// Whether the difference is larger.
    pub verdict: Verdict,
}

impl Change {
    pub(super) fn new(before: f64, after: f64, noise: f64) -> Self {
        let verdict = match after - before {
            rise if rise > noise => Verdict::Higher,
            rise if -rise > noise => Verdict::Lower,
            _ => Verdict::Same,
        };
        let percent = (before != 0.0).then(|| tidy(100.0 * (after - before) / before.abs()));
        Self {
            before: tidy(before),
            after: tidy(after),
            percent,
            noise: tidy(noise),
            verdict,
        }
    }

    /// Two values that cannot be compared.
    pub(super) fn unknown(before: f64, after: f64) -> Self {
        Self {
            verdict: Verdict::Unknown,
            ..Self::new(before, after, 0.0)
        }
    }

    /// Whether the difference is more than noise.
    pub fn is_real(&self) -> bool {
        matches!(self.verdict, Verdict::Lower | Verdict::Higher)
    }

    /// The noise as a percentage of `before`, unless that is 0.
    pub fn noise_percent(&self) -> Option<f64> {
        (self.before != 0.0).then(|| tidy(100.0 * self.noise / self.before.abs()))
    }

    /// The key that ranks changes: a real difference as a part of the larger value, so that a halving equals a doubling.
    pub(crate) fn importance(&self) -> f64 {
        if !self.is_real() {
            return 0.0;
        }
        (self.after - self.before).abs() / self.before.abs().max(self.after.abs())
    }

    /// The percentage by which it rose, if that is more than noise.
    pub(super) fn real_rise(&self) -> Option<f64> {
        self.percent.filter(|_| self.verdict == Verdict::Higher)
    }
}

/// The standard error of the difference of two means, each with so many independent samples.
pub(super) fn error([(a, a_count), (b, b_count)]: [(&Spread, f64); 2]) -> f64 {
    (a.deviation.powi(2) / a_count.max(1.0) + b.deviation.powi(2) / b_count.max(1.0)).sqrt()
}
