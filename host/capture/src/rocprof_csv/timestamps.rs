//! Timestamps as files have them after pandas or a spreadsheet has written them.

use std::ops::Range;

/// A duration must be this many steps of its timestamps' last digit, which keeps its error within 5%.
const MIN_STEPS: u64 = 20;

/// A clock that has run for 17 minutes, so that a real reading of it has 13 digits.
const LONG_UPTIME_NS: u64 = 1_000_000_000_000;

/// A spreadsheet keeps six digits of a long number, and may write the others as zeros. One real timestamp in ten
/// million ends in this many.
const ROUNDED_STEP_NS: u64 = 10_000_000;

/// The multiple to which a spreadsheet may have rounded a timestamp that is written in full.
pub(crate) fn timestamp_step(nanoseconds: u64) -> u64 {
    if nanoseconds >= LONG_UPTIME_NS {
        ROUNDED_STEP_NS
    } else {
        1
    }
}

/// The warning about timestamps that have lost the digits which held the durations.
#[cfg(feature = "readers")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the times of {0} rows are invalid and left out: their timestamps were rounded, as a spreadsheet does when it saves"
)]
pub(crate) struct TimestampsRounded(pub(crate) u64);

#[cfg(feature = "readers")]
impl wavetap_host::diagnostic::Diagnostic for TimestampsRounded {
    fn code(&self) -> &'static str {
        "timestamps_rounded"
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timestamp {
    pub(super) nanoseconds: u64,
    /// The worth of its last digit.
    step: u64,
}

impl Timestamp {
    /// Reads `716535240679793`, `1248227792617386.5` or `8.1097E+14`, with a decimal point or comma.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<u8>().ok()?.into()),
            None => (text, 0),
        };
        let (whole, decimals) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
        if !decimals.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let mut digits: u64 = whole.parse().ok()?;
        for digit in decimals.bytes().take(exponent) {
            digits = digits.checked_mul(10)?.checked_add((digit - b'0').into())?;
        }
        let step = 10u64.checked_pow(exponent.saturating_sub(decimals.len()) as u32)?;
        Some(Self {
            nanoseconds: digits.checked_mul(step)?,
            step,
        })
    }

    /// Its value, if no digit is lost.
    #[cfg(feature = "readers")]
    pub(super) fn exact(self) -> Option<u64> {
        (self.step == 1).then_some(self.nanoseconds)
    }

    /// The time from `self` to `end`, unless rounding has spoilt it.
    pub(super) fn until(self, end: Self) -> Option<Range<u64>> {
        let is_padded = |time: Self| {
            let step = timestamp_step(time.nanoseconds);
            step > 1 && time.nanoseconds.is_multiple_of(step)
        };
        if is_padded(self) && is_padded(end) && self.step == 1 {
            return None;
        }
        // Trailing zeros are left out, so the timestamp with more digits shows how many were kept.
        let step = self.step.min(end.step);
        let duration = end.nanoseconds.saturating_sub(self.nanoseconds);
        (step == 1 || duration / MIN_STEPS >= step).then_some(self.nanoseconds..end.nanoseconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn duration(start: &str, end: &str) -> Option<u64> {
        let time = Timestamp::parse(start)
            .unwrap()
            .until(Timestamp::parse(end).unwrap())?;
        Some(time.end - time.start)
    }

    #[test]
    fn timestamps_that_kept_their_digits_give_a_duration() {
        assert_eq!(duration("716535240679793", "716535240694833"), Some(15_040));
        assert_eq!(
            duration("1248227792617386.5", "1248227792639148.5"),
            Some(21_762)
        );
        assert_eq!(
            duration("1.3386742234691896e+16", "1.33867422347005e+16"),
            Some(8_604)
        );
        assert_eq!(duration("0.0", "5000.0"), Some(5_000));
    }

    #[test]
    fn rounded_timestamps_give_none_even_if_they_differ() {
        for (start, end) in [
            ("8.1097E+14", "8.1097E+14"),
            ("8.1097E+14", "8.10971E+14"),
            ("8,10969E+14", "8,1097E+14"),
            ("810970000000000", "810971000000000"),
        ] {
            assert_eq!(duration(start, end), None, "{start}");
        }
    }

    #[test]
    fn other_text_is_no_timestamp() {
        for text in ["", "-5", "1e30", "1.2.3", "1,234,567", "soon"] {
            assert!(Timestamp::parse(text).is_none(), "{text}");
        }
    }
}
