//! The rate of the shader clock, from a trace's readings of the constant-rate clock.

use wavetap_core::sqtt::Realtime;

/// The rate of that clock on MI300, MI350 and RDNA. Most traces do not state it.
const USUAL_HZ: u64 = 100_000_000;
const MAX_READINGS: usize = 1024;
/// A reading can be several ticks late, so two that are closer than this give a poor rate.
const MIN_TICKS: u64 = 200;
/// A rate outside this comes from damage, or from a clock that stopped between the readings.
const PLAUSIBLE_MHZ: std::ops::Range<f64> = 100.0..5000.0;

/// Some of an engine's readings, the first and the latest among them.
#[derive(Debug, Default)]
pub(super) struct Readings {
    kept: Vec<Realtime>,
    /// The least time between two that are kept, but for the latest.
    spacing: i64,
}

impl Readings {
    pub(super) fn add(&mut self, reading: Realtime) {
        let is_stale = |last: &Realtime| reading.time <= last.time || reading.ticks <= last.ticks;
        if reading.time < 0 || self.kept.last().is_some_and(is_stale) {
            return;
        }
        if let [.., before, last] = self.kept[..]
            && last.time - before.time < self.spacing
        {
            self.kept.pop();
        }
        if self.kept.len() == MAX_READINGS {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.spacing = (reading.time - self.kept[0].time) / (MAX_READINGS as i64 / 2);
        }
        self.kept.push(reading);
    }

    /// The clock's mean rate between the readings around the cycles `begin` and `end`. `stated_hz` may be 0.
    pub(super) fn megahertz(&self, [begin, end]: [i64; 2], stated_hz: u64) -> Option<f64> {
        let last = self.kept.len().checked_sub(1)?;
        let after_begin = self.kept.partition_point(|it| it.time <= begin);
        let mut from = after_begin.saturating_sub(1);
        let before_end = self.kept.partition_point(|it| it.time < end);
        let mut to = before_end.clamp(from, last);
        while self.kept[to].ticks - self.kept[from].ticks < MIN_TICKS {
            if to < last {
                to += 1;
            } else {
                from = from.checked_sub(1)?;
            }
        }
        let hertz = if stated_hz == 0 { USUAL_HZ } else { stated_hz };
        let seconds = (self.kept[to].ticks - self.kept[from].ticks) as f64 / hertz as f64;
        let megahertz = (self.kept[to].time - self.kept[from].time) as f64 / seconds / 1e6;
        PLAUSIBLE_MHZ.contains(&megahertz).then_some(megahertz)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_that_around_the_waves_however_many_readings_there_are() {
        let mut readings = Readings::default();
        let mut time = 0;
        for step in 0..100_000 {
            readings.add(Realtime {
                time,
                ticks: 10 * step,
            });
            time += if step < 50_000 { 50 } else { 200 };
        }
        assert!(readings.kept.len() <= MAX_READINGS);
        let rate = |span| readings.megahertz(span, 0).map(f64::round);
        assert_eq!(rate([100_000, 200_000]), Some(500.0));
        assert_eq!(rate([5_000_000, 6_000_000]), Some(2000.0));
    }

    #[test]
    fn readings_that_are_too_close_give_no_rate() {
        let mut readings = Readings::default();
        readings.add(Realtime { time: 0, ticks: 8 });
        readings.add(Realtime {
            time: 48,
            ticks: 24,
        });
        assert_eq!(readings.megahertz([0, 48], 0), None);
    }
}
