//! The counters that were sampled into a trace, in all and over time.

use crate::bins::{Bins, bounded, overlaps};
use crate::report::model::{PARTS, TraceCounter};
use wavetap_core::sqtt::CounterSample;

/// Four banks of four.
const BANKS: usize = 4;
const COUNTERS: usize = 4 * BANKS;
const COMPUTE_UNITS: usize = 16;
const BINS: usize = 16 * PARTS;

/// The samples of one shader engine.
#[derive(Debug)]
pub(in crate::report) struct Sampled {
    /// The largest of each counter that has any.
    peaks: [Option<u16>; COUNTERS],
    bins: Bins<[u64; COUNTERS]>,
    /// The time of the latest sample, by compute unit and bank.
    latest: [[Option<i64>; BANKS]; COMPUTE_UNITS],
    /// The least time between two of those. Not every capture states the period.
    period: Option<i64>,
    /// The start of the engine's first wave.
    pub begin: i64,
}

impl Default for Sampled {
    fn default() -> Self {
        Self {
            peaks: [None; COUNTERS],
            bins: Bins::new(BINS),
            latest: Default::default(),
            period: None,
            begin: 0,
        }
    }
}

impl Sampled {
    pub(super) fn add(&mut self, sample: &CounterSample) {
        let bank = usize::from(sample.bank);
        let time = bounded(sample.time);
        let Some(latest) = self.latest[usize::from(sample.cu) % COMPUTE_UNITS].get_mut(bank) else {
            return;
        };
        let since = latest
            .replace(time)
            .map(|before| time - before)
            .filter(|since| *since > 0);
        self.period = self.period.into_iter().chain(since).min();
        for (counter, value) in (4 * bank..).zip(sample.values) {
            self.peaks[counter] = self.peaks[counter].max(Some(value));
            // Zeros go on before and after the dispatch, and would only widen the bins.
            if value > 0 {
                self.bins.at(time).0[counter] += u64::from(value);
            }
        }
    }

    /// Adds a counter to the `parts` of a dispatch of `cycles`. A sample counts the period before it, and what is
    /// outside the dispatch goes to the nearer end.
    fn spread(&self, counter: usize, cycles: u64, parts: &mut [f64; PARTS]) {
        let cycles = cycles.max(1) as i64;
        let place = |cycle: i64| PARTS as f64 * cycle as f64 / cycles as f64;
        for (within, bin) in self.bins.iter() {
            let from = (within.start - self.period.unwrap_or(1) - self.begin).clamp(0, cycles - 1);
            let to = (within.end - 1 - self.begin).clamp(from + 1, cycles);
            for (sum, part) in overlaps(parts, place(from), place(to)) {
                *sum += bin[counter] as f64 * part;
            }
        }
    }
}

/// Each counter that any of a dispatch's `engines` sampled.
pub(in crate::report) fn trace_counters(
    engines: &[Sampled],
    names: &[String],
    cycles: u64,
) -> Vec<TraceCounter> {
    let counter = |index: usize| {
        let peak = engines
            .iter()
            .filter_map(|engine| engine.peaks[index])
            .max()?;
        let total = engines
            .iter()
            .flat_map(|engine| engine.bins.iter())
            .map(|(_, bin)| bin[index])
            .sum();
        let mut parts = [0.0; PARTS];
        for engine in engines.iter() {
            engine.spread(index, cycles, &mut parts);
        }
        // Rounded as a running sum, so that rounding loses nothing.
        let mut running = 0.0;
        let mut given = 0;
        let timeline = parts.map(|part| {
            running += part;
            let before = std::mem::replace(&mut given, running.round() as u64);
            given.saturating_sub(before)
        });
        Some(TraceCounter {
            index: index as u32,
            name: names.get(index).cloned(),
            total,
            peak,
            timeline: timeline.into(),
        })
    };
    (0..COUNTERS).filter_map(counter).collect()
}
