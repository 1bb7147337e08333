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
}

/// One quantity in both captures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Its mean in the first.
    pub before: f64,
    /// Its mean in the second.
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

    /// The change in a quantity that was measured once a dispatch, unless a side has no value. The noise is at least
    /// `min_part` of the larger mean, and at least `min_noise`.
    pub(super) fn over_dispatches(
        before: &Spread,
        after: &Spread,
        min_part: f64,
        min_noise: f64,
    ) -> Option<Self> {
        if before.count == 0 || after.count == 0 {
            return None;
        }
        let larger = before.mean.abs().max(after.mean.abs());
        let noise = noise_over_dispatches(before, after)
            .max(min_part * larger)
            .max(min_noise);
        Some(Self::new(before.mean, after.mean, noise))
    }

    /// Whether the difference is more than noise.
    pub fn is_real(&self) -> bool {
        self.verdict != Verdict::Same
    }
}

/// The standard error of the difference of two means, each with so many independent samples.
pub(super) fn error([(a, a_count), (b, b_count)]: [(&Spread, f64); 2]) -> f64 {
    (a.deviation.powi(2) / a_count.max(1.0) + b.deviation.powi(2) / b_count.max(1.0)).sqrt()
}

/// The noise of a quantity that was measured once a dispatch. Its deviation is itself rough, hence three errors.
pub(super) fn noise_over_dispatches(a: &Spread, b: &Spread) -> f64 {
    // A single dispatch is taken to vary as those of the other side do.
    let [a_like, b_like] =
        [(a, b), (b, a)].map(|(own, other)| if own.count > 1 { own } else { other });
    3.0 * error([(a_like, a.count as f64), (b_like, b.count as f64)])
}
