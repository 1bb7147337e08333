//! Sums of samples, and the error of a share of them.
//!
//! Samples are not independent: the driver interrupts the same wave slot of every compute unit at once, and those
//! waves are often in step. So each burst goes to one of a few groups, chosen by its time, and the scatter among the
//! groups gives a second estimate of the error. The larger of that and the binomial one counts.

use crate::report::model::{SampleShare, tidy};
use wavetap_capture::pc_samples::PcSample;
use wavetap_core::sampling::{StallReason, WaveState};

const GROUP_BITS: u32 = 4;
const GROUPS: usize = 1 << GROUP_BITS;
/// A burst lasts about 4 µs on gfx1201. Samples within one stretch of 33 µs share a group.
const BURST_BITS: u32 = 15;
/// The half-widths of 95% of the normal distribution, and of Student's with one degree fewer than the groups.
const NORMAL_95: f64 = 1.96;
const STUDENT_95: f64 = 2.131;

/// A number of samples, split into the groups.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Grouped([u64; GROUPS]);

impl Grouped {
    pub(super) fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours += theirs;
        }
    }

    /// These samples as a part of `whole`, which holds them.
    pub(super) fn share_of(&self, whole: &Self) -> SampleShare {
        let count = self.count();
        let all = whole.count().max(1) as f64;
        let fraction = count as f64 / all;

        // The farther end of Wilson's interval, which unlike the usual formula is not empty at 0% and 100%.
        let widening = NORMAL_95 * NORMAL_95 / all;
        let centre = (fraction + widening / 2.0) / (1.0 + widening);
        let variance = fraction * (1.0 - fraction) / all + widening / (4.0 * all);
        let binomial = (centre - fraction).abs() + NORMAL_95 * variance.sqrt() / (1.0 + widening);

        let groups = whole.0.iter().filter(|size| **size > 0).count() as f64;
        let residuals = self.0.iter().zip(whole.0);
        let squares = residuals.map(|(part, size)| (*part as f64 - fraction * size as f64).powi(2));
        let scatter = (squares.sum::<f64>() * groups / (groups - 1.0).max(1.0)).sqrt() / all;
        SampleShare {
            count,
            percent: tidy(100.0 * fraction),
            error_percent: tidy(100.0 * binomial.max(STUDENT_95 * scatter).min(1.0)),
        }
    }
}

impl SampleShare {
    /// The share of something that none of `samples` found.
    pub(in crate::report) fn none_of(samples: u64) -> Self {
        let mut whole = Grouped::default();
        whole.0[0] = samples;
        Grouped::default().share_of(&whole)
    }
}

/// The mean of a value that not every sample has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mean {
    sum: u64,
    count: u64,
}

impl Mean {
    fn add(&mut self, value: Option<u64>) {
        if let Some(value) = value {
            self.sum += value;
            self.count += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    pub(super) fn get(&self) -> Option<f64> {
        (self.count > 0).then(|| tidy(self.sum as f64 / self.count as f64))
    }
}

/// The state of a sampled wave, as far as the report tells states apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// The method does not tell.
    Unknown,
    Issued,
    Stalled(StallReason),
}

/// The sums of some samples.
#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    pub(super) count: u64,
    /// The samples in each state. An instruction is seen in two or three.
    pub(super) by_state: Vec<(State, Grouped)>,
    pub(super) lanes: Mean,
    pub(super) waves: Mean,
}

impl Counts {
    pub(super) fn add(&mut self, sample: &PcSample) {
        if sample.count == 0 {
            return;
        }
        let state = match sample.state {
            None => State::Unknown,
            Some(WaveState::Issued(_)) => State::Issued,
            Some(WaveState::Stalled(reason)) => State::Stalled(reason),
        };
        self.count += sample.count;
        self.in_state(state).0[sample.timestamp_ns.map_or(0, group)] += sample.count;
        self.lanes
            .add(sample.exec_mask.map(|mask| mask.count_ones().into()));
        self.waves.add(sample.wave_count.map(u64::from));
    }

    fn in_state(&mut self, state: State) -> &mut Grouped {
        let known = self.by_state.iter().position(|(known, _)| *known == state);
        let place = known.unwrap_or_else(|| {
            self.by_state.push((state, Grouped::default()));
            self.by_state.len() - 1
        });
        &mut self.by_state[place].1
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        for (state, samples) in &other.by_state {
            self.in_state(*state).merge(samples);
        }
        self.lanes.merge(other.lanes);
        self.waves.merge(other.waves);
    }

    /// Its samples in every state.
    pub(super) fn all(&self) -> Grouped {
        let mut all = Grouped::default();
        for (_, samples) in &self.by_state {
            all.merge(samples);
        }
        all
    }
}

/// The group of a sample with this time. The time is mixed well, since both the interval and the program are periodic.
fn group(timestamp_ns: u64) -> usize {
    const ODD_MIXERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xd6e8_feb8_6659_fd93];
    let mut bits = timestamp_ns >> BURST_BITS;
    for mixer in ODD_MIXERS {
        bits = (bits ^ bits >> 32).wrapping_mul(mixer);
    }
    (bits >> (u64::BITS - GROUP_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_core::sampling::Method;

    /// The share of 100 bursts of `width` samples, in which all waves are at one instruction three times in ten.
    fn share_in_bursts(seed: &mut u64, width: u64) -> SampleShare {
        let mut part = Counts::default();
        let mut whole = Counts::default();
        for burst in 0..100 {
            *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let sample = PcSample {
                count: width,
                timestamp_ns: Some(burst * 1_000_000),
                ..PcSample::new(Method::HostTrap)
            };
            whole.add(&sample);
            if (*seed >> 33) % 10 < 3 {
                part.add(&sample);
            }
        }
        part.all().share_of(&whole.all())
    }

    #[test]
    fn the_error_bar_holds_the_truth_19_times_in_20_even_if_all_units_are_in_step() {
        let mut seed = 1;
        for width in [1, 64] {
            let shares = (0..1000).map(|_| share_in_bursts(&mut seed, width));
            let held = shares.filter(|it| (it.percent - 30.0).abs() <= it.error_percent);
            let held = held.count();
            assert!((925..=990).contains(&held), "{held} for bursts of {width}");
        }
    }

    #[test]
    fn no_samples_of_a_hundred_leave_room_for_4_percent() {
        let mut whole = Grouped::default();
        whole.0[0] = 100;
        assert_eq!(Grouped::default().share_of(&whole).error_percent, 3.699);
    }
}
