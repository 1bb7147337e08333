//! The values of the keys that say when a program is profiled.

use super::KeyError;
use super::setting::{Setting, Word, wrong_kind};
use crate::document::Value;
use serde::{Deserialize, Serialize};

/// The parts of a unit in which a [`Period`] counts, so that fractions stay exact.
const PARTS: u64 = 1_000_000_000;

/// One triple of `collection_period`: wait, collect, and do both again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    delay: u128,
    length: u128,
    /// 0 is for ever.
    repeats: u64,
}

impl Period {
    /// Whether `periods`, which follow each other, collect at `elapsed_ns` after the start of the first.
    ///
    /// ```
    /// use wavetap_host::job::{Job, Period, TimeUnit};
    ///
    /// let mut job = Job::default();
    /// job.set("collection-period", "1:0.5:2")?;
    /// let collects = |ms: u64| Period::collects(job.collection_period.as_ref().unwrap(), TimeUnit::Seconds, ms * 1_000_000);
    /// assert_eq!([900, 1000, 1500, 2600, 4100].map(collects), [false, true, false, true, false]);
    /// # Ok::<(), wavetap_host::job::JobError>(())
    /// ```
    pub fn collects(periods: &[Self], unit: TimeUnit, elapsed_ns: u64) -> bool {
        let mut elapsed = u128::from(elapsed_ns) * u128::from(PARTS) / unit.nanoseconds();
        for period in periods {
            let cycle = period.delay + period.length;
            let whole = cycle.saturating_mul(period.repeats.into());
            if period.repeats == 0 || elapsed < whole {
                return elapsed % cycle >= period.delay;
            }
            elapsed -= whole;
        }
        false
    }
}

impl Word for Period {
    fn parse(word: &str) -> Result<Self, KeyError> {
        let misfit = || wrong_kind("DELAY:LENGTH:REPEATS, as in 10:0.5:1", &format!("`{word}`"));
        let parts = |text: &str| match text.parse::<f64>() {
            Ok(units @ 0.0..1e18) => Ok((units * PARTS as f64).round() as u128),
            _ => Err(misfit()),
        };
        let [delay, length, repeats] = Vec::from_iter(word.split(':'))[..] else {
            return Err(misfit());
        };
        let period = Self {
            delay: parts(delay)?,
            length: parts(length)?,
            repeats: repeats.parse().map_err(|_| misfit())?,
        };
        if period.length == 0 {
            return Err(wrong_kind("a length above 0", &format!("`{word}`")));
        }
        Ok(period)
    }
}

/// The unit of the times in a [`Period`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the unit of its name")]
pub enum TimeUnit {
    Hours,
    Minutes,
    #[default]
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

impl TimeUnit {
    fn nanoseconds(self) -> u128 {
        match self {
            Self::Hours => 3_600_000_000_000,
            Self::Minutes => 60_000_000_000,
            Self::Seconds => 1_000_000_000,
            Self::Milliseconds => 1_000_000,
            Self::Microseconds => 1_000,
            Self::Nanoseconds => 1,
        }
    }
}

impl Setting for TimeUnit {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match String::read(value)?.trim().to_ascii_lowercase().as_str() {
            "hour" => Ok(Self::Hours),
            "min" => Ok(Self::Minutes),
            "sec" => Ok(Self::Seconds),
            "msec" => Ok(Self::Milliseconds),
            "usec" => Ok(Self::Microseconds),
            "nsec" => Ok(Self::Nanoseconds),
            other => Err(wrong_kind(
                "hour, min, sec, msec, usec or nsec",
                &format!("`{other}`"),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collects(text: &str, milliseconds: u64) -> bool {
        let periods: Vec<Period> = Setting::read(&text.into()).unwrap();
        Period::collects(&periods, TimeUnit::Milliseconds, milliseconds * 1_000_000)
    }

    #[test]
    fn triples_follow_each_other_and_no_repeats_means_for_ever() {
        let collecting = Vec::from_iter((0..14).filter(|&at| collects("2:1:2 0:2:1 3:1:0", at)));
        assert_eq!(collecting, [2, 5, 6, 7, 11]);
        assert!(collects("3:1:0", 4_000_003));
    }

    #[test]
    fn a_triple_needs_three_numbers_and_a_length() {
        for bad in ["1:2", "1:2:3:4", "-1:2:1", "1:0:1", "1:2:0.5", "nan:1:1"] {
            assert!(Period::parse(bad).is_err(), "{bad}");
        }
    }
}
