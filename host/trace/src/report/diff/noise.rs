//! The difference that a rerun would show.
//!
//! The spread over waves is no guide: waves differ because their work does, and do so again in every run.
//!
//! | The captures have | Noise |
//! |---|---|
//! | Three launches or more | Three standard errors of the median, from the quartiles or from all launches but the slowest |
//! | As many in both, which differ alike | The same, for the change from each launch to its counterpart |
//! | Fewer, on several engines | Two standard deviations of an engine's change |
//! | Neither | The floor |
//!
//! The floor always applies, since launches and engines of one run share its temperature and its placement in memory.
//! `docs/figures.md` has the real reruns that its sizes come from.

use super::change::Change;
use super::model::NoiseSource;
use crate::report::model::{Accumulator, Durations, Engine, Quartiles};
use std::f64::consts::{FRAC_PI_2, SQRT_2};

/// A deviation from few samples is itself rough, and a program has many kernels; hence three errors, not two.
pub(super) const STANDARD_ERRORS: f64 = 3.0;
/// The slowest engine varies less than any one engine, so two deviations are enough there.
const ENGINE_DEVIATIONS: f64 = 2.0;

/// The launches from which their spread can be told from one cold launch.
pub(super) const REPEATED: u64 = 3;
/// The launches from which the upper quartile is clear of the slowest.
const FOR_QUARTILES: u64 = 5;

/// The floor as a part of the time, with and without repeated launches on both sides.
const REPEATED_FLOOR: f64 = 0.015;
const SINGLE_FLOOR: f64 = 0.025;

/// The times of a kernel's launches, in a form that one cold launch does not move.
#[derive(Clone, Debug)]
pub(super) struct Launches {
    /// The first of them, in their order.
    listed: Vec<f64>,
    pub count: u64,
    /// Their median. Of two it is the faster, since a cold launch is only ever slower.
    pub usual: f64,
    /// Their standard deviation, if they are repeated.
    deviation: Option<f64>,
    /// The mean and the standard deviation of all but the slowest.
    warm_mean: f64,
    warm_deviation: f64,
    slowest: f64,
}

impl Launches {
    pub(super) fn new(durations: &Durations, listed: &[f64]) -> Option<Self> {
        let all = durations.spread;
        if all.count == 0 || all.min <= 0.0 && all.max <= 0.0 {
            return None;
        }
        let mut launches = Self {
            listed: listed.to_vec(),
            count: all.count,
            usual: all.min,
            deviation: None,
            warm_mean: all.min,
            warm_deviation: 0.0,
            slowest: all.max,
        };
        if all.count < REPEATED {
            return Some(launches);
        }
        let count = all.count as f64;
        let warm = count - 1.0;
        let squares = all.deviation.powi(2) * warm - (all.max - all.mean).powi(2) * count / warm;
        launches.warm_mean = ((all.mean * count - all.max) / warm).max(all.min);
        // Leaving out the slowest narrows the rest by about this factor.
        launches.warm_deviation = (squares.max(0.0) / (warm - 1.0)).sqrt() * count / warm;
        launches.usual = match durations.quartiles {
            Some(quartiles) => quartiles.median,
            None if all.count < FOR_QUARTILES => {
                (all.mean * count - all.min - all.max) / (count - 2.0)
            }
            None => launches.warm_mean,
        };
        launches.deviation = match durations.quartiles {
            Some(quartiles) if all.count >= FOR_QUARTILES => Some(deviation_of(&quartiles, count)),
            _ => Some(launches.warm_deviation),
        };
        Some(launches).filter(|launches| launches.usual > 0.0)
    }

    pub(super) fn of_times(listed: &[f64]) -> Option<Self> {
        let mut times = listed.to_vec();
        times.sort_by(f64::total_cmp);
        let last = times.len().checked_sub(1)?;
        let quantile = |part: f64| {
            let rank = part * last as f64;
            let lower = times[rank.floor() as usize];
            lower + (times[rank.ceil() as usize] - lower) * rank.fract()
        };
        let durations = Durations {
            spread: Accumulator::from_iter(times.iter().copied()).spread(),
            quartiles: Some(Quartiles {
                lower_quartile: quantile(0.25),
                median: quantile(0.5),
                upper_quartile: quantile(0.75),
            }),
        };
        Self::new(&durations, listed)
    }

    /// The deviation as a part of the time.
    fn variation(&self) -> Option<f64> {
        Some(self.deviation? / self.usual)
    }

    /// The variance of `usual`, as a multiple of a launch's.
    fn variance_factor(&self) -> f64 {
        if self.count < REPEATED {
            1.0
        } else {
            FRAC_PI_2 / self.count as f64
        }
    }
}

/// The standard deviation of normal samples that have these quartiles.
fn deviation_of(quartiles: &Quartiles, count: f64) -> f64 {
    /// The deviations between the quartiles of a normal distribution.
    const WIDTH: f64 = 1.349;
    /// The quartiles of `n` samples are nearer by about `n / (n + SHORTFALL)`.
    const SHORTFALL: f64 = 1.7;
    (quartiles.upper_quartile - quartiles.lower_quartile) / WIDTH * (count + SHORTFALL) / count
}

/// The things that stand in for repeated launches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fallback {
    /// The floor of a short kernel, in the unit of the times.
    pub least: f64,
    /// The floor of this kernel as a part of its time, if that is above the usual one.
    pub least_part: f64,
    /// The noise that the engines show, as a part of the time.
    pub engines: Option<f64>,
}

/// The change in the usual launch, and the source of its noise.
pub(super) fn compare(
    [before, after]: &[Launches; 2],
    fallback: Fallback,
) -> (Change, NoiseSource) {
    let mut usual_after = after.usual;
    let mut estimates = Vec::new();
    // A side with few launches is taken to vary as the other does.
    if let Some(either) = before.variation().or(after.variation()) {
        let variance =
            |side: &Launches| side.variation().unwrap_or(either).powi(2) * side.variance_factor();
        let mut error = (variance(before) + variance(after)).sqrt();
        if let Some((usual, paired_error)) = launch_by_launch(before, after, error) {
            usual_after = usual;
            error = paired_error;
        }
        estimates.push((
            STANDARD_ERRORS * error * before.usual,
            NoiseSource::Launches,
        ));
    } else if let Some(part) = fallback.engines {
        estimates.push((part * before.usual, NoiseSource::Engines));
    }
    // A lone launch may be as cold as the other side's slowest.
    for (lone, other) in [(before, after), (after, before)] {
        if lone.count == 1 {
            estimates.push((other.slowest - other.usual, NoiseSource::Launches));
        }
    }

    let floor = if before.usual == after.usual {
        // Times that agree to the last digit are one measurement, or a simulator's.
        0.0
    } else if before.count.min(after.count) >= REPEATED {
        REPEATED_FLOOR.max(fallback.least_part) * before.usual
    } else {
        (SINGLE_FLOOR.max(fallback.least_part) * before.usual).max(fallback.least)
    };
    let larger = |a: (f64, NoiseSource), b: (f64, NoiseSource)| if b.0 > a.0 { b } else { a };
    let (noise, source) = estimates
        .into_iter()
        .fold((floor, NoiseSource::Floor), larger);
    (Change::new(before.usual, usual_after, noise), source)
}

/// The first side's usual time after the median change from a launch to its counterpart, and that change's standard
/// error; if this is clearly less than `unpaired_error`.
///
/// A program gives one kernel unequal work, such as the layers of a model, and does so in the same order in every run.
fn launch_by_launch(
    before: &Launches,
    after: &Launches,
    unpaired_error: f64,
) -> Option<(f64, f64)> {
    /// Few launches can agree by chance, so the error must be less by a factor of `1 + MARGIN / launches`.
    const MARGIN: f64 = 30.0;
    if before.count != after.count {
        return None;
    }
    let pairs = before
        .listed
        .iter()
        .zip(&after.listed)
        .filter(|(first, _)| **first > 0.0);
    let changed = Launches::of_times(&Vec::from_iter(pairs.map(|(a, b)| before.usual * (b / a))))?;
    let error = changed.variation()? * changed.variance_factor().sqrt();
    let is_clear = error * (1.0 + MARGIN / changed.count as f64) < unpaired_error;
    is_clear.then_some((changed.usual, error))
}

/// The change in the mean of all launches but the slowest, if they are repeated. Unlike the median, it sees a slowdown
/// of only some launches.
pub(super) fn compare_means([before, after]: &[Launches; 2], least_part: f64) -> Option<Change> {
    if before.count.min(after.count) < REPEATED {
        return None;
    }
    let variance = |side: &Launches| side.warm_deviation.powi(2) / (side.count - 1) as f64;
    let noise = STANDARD_ERRORS * (variance(before) + variance(after)).sqrt();
    let floor = REPEATED_FLOOR.max(least_part) * before.warm_mean;
    Some(Change::new(
        before.warm_mean,
        after.warm_mean,
        noise.max(floor),
    ))
}

/// The logarithms of the times of the engines that ran a wave, slowest first.
fn log_times(engines: &[Engine]) -> Vec<f64> {
    let busy = engines.iter().filter(|engine| engine.cycles > 0);
    let mut times = Vec::from_iter(busy.map(|engine| (engine.cycles as f64).ln()));
    times.sort_by(|a, b| b.total_cmp(a));
    times
}

/// The noise that the engines of two dispatches show, as a part of the time, if both ran on several.
///
/// The engines of one dispatch differ by chance and by unequal work. Their changes differ by chance and by the edit.
/// Each is thus an upper bound on chance, and the least is taken. Workgroups can land on other engines in a rerun, so
/// engines pair by their rank in time.
pub(super) fn of_engines(engines: [&[Engine]; 2]) -> Option<f64> {
    let [before, after] = engines.map(log_times);
    if before.len().min(after.len()) < 2 {
        return None;
    }
    let changes = Vec::from_iter(before.iter().zip(&after).map(|(a, b)| b - a));
    let deviation = |values: &[f64]| {
        Accumulator::from_iter(values.iter().copied())
            .spread()
            .deviation
    };
    let within = SQRT_2 * deviation(&before).min(deviation(&after));
    Some(ENGINE_DEVIATIONS * within.min(deviation(&changes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(before: &[f64], after: &[f64]) -> Change {
        let launches = [before, after].map(|times| Launches::of_times(times).unwrap());
        let fallback = Fallback {
            least: 0.0,
            least_part: 0.0,
            engines: None,
        };
        compare(&launches, fallback).0
    }

    #[test]
    fn one_cold_launch_moves_neither_the_time_nor_the_noise() {
        for count in 2..9 {
            let warm = Vec::from_iter((0..count).map(|step| 1000.0 + f64::from(step)));
            let mut cold = warm.clone();
            cold[0] = 50_000.0;
            let found = change(&warm, &cold);
            assert!(
                found.percent.unwrap() < 0.2 && found.noise <= 25.0,
                "{found:?}"
            );
        }
    }

    #[test]
    fn launches_with_unequal_work_are_held_against_their_counterparts() {
        let layers = [1000.0, 9000.0, 3000.0, 1000.0, 9000.0, 3000.0];
        let slower = change(&layers, &[1101.0, 9890.0, 3305.0, 1098.0, 9920.0, 3299.0]);
        assert!(
            slower.is_real() && (slower.percent.unwrap() - 10.0).abs() < 0.1,
            "{slower:?}"
        );
        let shuffled = change(&layers, &[3300.0, 1100.0, 9900.0, 9900.0, 3300.0, 1100.0]);
        assert!(shuffled.noise_percent().unwrap() > 100.0, "{shuffled:?}");
    }

    #[test]
    fn a_lone_launch_may_be_the_cold_one() {
        assert!(!change(&[3000.0, 1000.0, 1001.0, 1002.0], &[2900.0]).is_real());
        assert!(change(&[1003.0, 1000.0, 1001.0, 1002.0], &[2900.0]).is_real());
    }

    #[test]
    fn engines_with_unequal_work_are_not_noisy_but_engines_that_scatter_are() {
        let noise = |sides: [[u64; 4]; 2]| {
            let engine = |cycles| Engine {
                engine: 0,
                cycles,
                waves: 1,
            };
            let [before, after] = sides.map(|times| times.map(engine));
            of_engines([&before, &after]).unwrap()
        };
        assert!(noise([[800, 400, 200, 100], [200, 400, 1600, 800]]) < 0.001);
        assert!(noise([[1000; 4], [1500, 1000, 1000, 1000]]) < 0.001);
        assert!(noise([[1000, 990, 800, 790], [1200, 1000, 990, 700]]) > 0.2);
    }
}
