//! The waves of each compute unit of an engine, traced or not.

use super::SIMDS;
use super::occupancy::{Curve, Residents};
use crate::bins::bounded;
use crate::report::model::ComputeUnit;
use wavetap_core::sqtt::Occupancy;

/// The number of parts in a compute unit's timeline.
pub(in crate::report) const UNIT_PARTS: usize = 64;

#[derive(Debug)]
struct LiveUnit {
    residents: Residents,
    resident: u32,
    peak: u32,
    /// The time of its latest start or end.
    changed: i64,
    busy_cycles: u64,
    /// The SIMDs that have had a wave, a bit each.
    simds: u8,
}

impl LiveUnit {
    fn advance(&mut self, time: i64) {
        if self.resident > 0 {
            self.busy_cycles += (time - self.changed).max(0) as u64;
        }
        self.changed = self.changed.max(time);
    }
}

/// The sums of one compute unit.
#[derive(Clone, Debug)]
pub(in crate::report) struct UnitSums {
    /// Its entry in a report, without a timeline.
    pub unit: ComputeUnit,
    pub simds: u32,
    /// The waves that it still held when the trace ended.
    pub unended_waves: u32,
    /// Its wave-cycles in each of [`UNIT_PARTS`] equal parts of its engine's time.
    pub wave_cycles: Vec<f32>,
}

/// The compute units of one engine, by number.
#[derive(Debug, Default)]
pub(super) struct Units(Vec<Option<Box<LiveUnit>>>);

impl Units {
    pub(super) fn add(&mut self, change: &Occupancy) {
        // The decoder gives time 0 to waves that were resident before the trace began. They are another kernel's.
        if change.time == 0 {
            return;
        }
        let cu = usize::from(change.location.cu);
        if self.0.len() <= cu {
            self.0.resize_with(cu + 1, || None);
        }
        if !change.is_start() && self.0[cu].as_ref().is_none_or(|unit| unit.resident == 0) {
            return;
        }
        let unit = self.0[cu].get_or_insert_with(|| {
            Box::new(LiveUnit {
                residents: Residents::new(2 * UNIT_PARTS),
                resident: 0,
                peak: 0,
                changed: 0,
                busy_cycles: 0,
                simds: 0,
            })
        });
        unit.advance(bounded(change.time));
        unit.residents.add(change);
        if change.is_start() {
            unit.resident += 1;
            unit.peak = unit.peak.max(unit.resident);
            unit.simds |= 1 << (usize::from(change.location.simd) % SIMDS);
        } else {
            unit.resident -= 1;
        }
    }

    /// The units that ran a wave. `whole` is the curve of their `engine`, and `traced` its unit with instructions.
    pub(super) fn finish(self, engine: u32, whole: &Curve, traced: Option<u8>) -> Vec<UnitSums> {
        let end = whole.begin + whole.cycles as i64;
        let mut all = Vec::new();
        for (cu, unit) in (0..=u8::MAX).zip(self.0) {
            let Some(mut unit) = unit else {
                continue;
            };
            unit.advance(end);
            let Some(curve) = unit.residents.finish(end) else {
                continue;
            };
            let begin = (curve.begin - whole.begin).max(0) as u64;
            let area_until = |part: usize| {
                let cycle = whole.cycles as f64 * part as f64 / UNIT_PARTS as f64;
                curve.area_until((cycle - begin as f64).max(0.0))
            };
            let wave_cycles = (0..UNIT_PARTS)
                .map(|part| (area_until(part + 1) - area_until(part)).max(0.0) as f32)
                .collect();
            all.push(UnitSums {
                unit: ComputeUnit {
                    engine,
                    cu,
                    traced: traced == Some(cu),
                    waves: curve.waves,
                    peak_waves: unit.peak,
                    begin,
                    end: begin + curve.cycles,
                    busy_cycles: unit.busy_cycles,
                    timeline: Vec::new(),
                },
                simds: unit.simds.count_ones(),
                unended_waves: unit.resident,
                wave_cycles,
            });
        }
        all
    }
}
