//! The comparison of times that come from timestamps.

use super::change::Change;
use crate::report::model::Spread;

/// Timestamps around a dispatch vary by this part of it, and by this many nanoseconds.
const NOISE_PART: f64 = 0.05;
const NOISE_NANOSECONDS: f64 = 2000.0;

/// The change in a dispatch's nanoseconds, if both sides have timestamps.
pub(super) fn nanoseconds(before: &Spread, after: &Spread) -> Option<Change> {
    Change::over_dispatches(before, after, NOISE_PART, NOISE_NANOSECONDS)
}
