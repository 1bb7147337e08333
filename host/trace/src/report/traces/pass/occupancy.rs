//! Resident waves over time.

use super::SIMDS;
use crate::bins::{Bins, Sums, bounded};
use wavetap_core::sqtt::{Location, Occupancy};

const BINS: usize = 512;

/// The starts and ends within a bin. They can come in any order.
#[derive(Clone, Copy, Debug, Default)]
struct Bin {
    /// Starts less ends.
    net: i64,
    /// The same, each times its time. It wraps, and the areas made from it do not.
    moment: i64,
}

impl Sums for Bin {
    fn merge(&mut self, other: &Self) {
        self.net += other.net;
        self.moment = self.moment.wrapping_add(other.moment);
    }
}

/// The waves of one shader engine.
#[derive(Debug)]
pub(super) struct Residents {
    bins: Bins<Bin>,
    span: Option<[i64; 2]>,
    /// Waves that were there before the trace began.
    initial: i64,
    /// The waves on each SIMD of each compute unit that has had any.
    resident: Vec<Option<[u32; SIMDS]>>,
    peak: u32,
    waves: u64,
}

/// The wave-cycles that an engine had spent by each time.
#[derive(Clone, Debug)]
pub(in crate::report) struct Curve {
    /// Cycles since the first wave's start, with the wave-cycles until then. The first is at 0.
    pub points: Vec<(f64, f64)>,
    /// That start, on the trace's clock.
    pub begin: i64,
    pub cycles: u64,
    /// Whether waves still ran when the trace ended.
    pub is_cut_off: bool,
    pub simds: u64,
    pub peak: u32,
    pub waves: u64,
}

impl Curve {
    pub(in crate::report) fn area_until(&self, cycle: f64) -> f64 {
        let next = self.points.partition_point(|(at, _)| *at <= cycle);
        let (from, area) = self.points[next.saturating_sub(1)];
        self.points.get(next).map_or(area, |(to, more)| {
            area + (more - area) * (cycle - from) / (to - from)
        })
    }
}

impl Default for Residents {
    fn default() -> Self {
        Self::new(BINS)
    }
}

impl Residents {
    pub(super) fn new(bins: usize) -> Self {
        Self {
            bins: Bins::new(bins),
            span: None,
            initial: 0,
            resident: Vec::new(),
            peak: 0,
            waves: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.span.is_none()
    }

    pub(super) fn add(&mut self, change: &Occupancy) {
        self.count(change.location, change.is_start());
        let step = if change.is_start() { 1 } else { -1 };
        // The decoder gives time 0 to waves that were resident before the trace began.
        if change.time == 0 {
            self.initial += step;
        } else {
            self.place(bounded(change.time), step);
        }
    }

    pub(super) fn add_wave(&mut self, location: Location, begin: i64, end: i64) {
        self.count(location, true);
        self.place(begin, 1);
        self.place(end, -1);
    }

    fn count(&mut self, location: Location, starts: bool) {
        let cu = usize::from(location.cu);
        if self.resident.len() <= cu {
            self.resident.resize(cu + 1, None);
        }
        let resident =
            &mut self.resident[cu].get_or_insert_default()[usize::from(location.simd) % SIMDS];
        *resident = if starts {
            resident.saturating_add(1)
        } else {
            resident.saturating_sub(1)
        };
        self.peak = self.peak.max(*resident);
        self.waves += u64::from(starts);
    }

    #[inline]
    fn place(&mut self, time: i64, step: i64) {
        let [begin, end] = self.span.get_or_insert([time; 2]);
        *begin = time.min(*begin);
        *end = time.max(*end);
        self.bins.at(time).0.merge(&Bin {
            net: step,
            moment: step * time,
        });
    }

    /// Waves without an end are taken to last until `end_of_trace`.
    pub(super) fn finish(mut self, end_of_trace: i64) -> Option<Curve> {
        let is_cut_off = self.initial + self.bins.iter().map(|(_, bin)| bin.net).sum::<i64>() > 0;
        if is_cut_off {
            self.place(bounded(end_of_trace).max(self.span?[1]), 0);
        }
        let [begin, end] = self.span?;
        let mut net = self.initial;
        let mut moment = self.initial.wrapping_mul(begin);
        let mut points = vec![(0.0, 0.0)];
        for (cycles, bin) in self.bins.iter() {
            net += bin.net;
            moment = moment.wrapping_add(bin.moment);
            let edge = cycles.end.min(end);
            points.push((
                (edge - begin) as f64,
                net.wrapping_mul(edge).wrapping_sub(moment) as f64,
            ));
        }
        let simds = (SIMDS * self.resident.iter().flatten().count()) as u64;
        Some(Curve {
            points,
            begin,
            cycles: (end - begin) as u64,
            is_cut_off,
            simds,
            peak: self.peak,
            waves: self.waves,
        })
    }
}
