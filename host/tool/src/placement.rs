//! Whether a trace caught the kernel at work, and if not, where to trace it next.
//!
//! A trace has the instructions of one compute unit, but the starts and ends of waves on all units of its engine.

use std::collections::{BTreeMap, HashMap};
use wavetap_core::Family;
use wavetap_core::sqtt::{Detail, Location, Piece, Records, Sink, TraceInfo};

/// A longer trace has plenty of instructions, and is not looked into.
const MAX_BYTES: usize = 8 << 20;
/// Waves that are this many times shorter than those of another unit are taken to have left early.
const EARLY_EXIT_RATIO: i64 = 8;
/// In a [`Location`], marks a unit of the second shader array, which cannot be the target.
const SECOND_ARRAY: u8 = 0x80;

/// The values of a trace's `target_cu` and `simd_select`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub cu: u32,
    pub simd_select: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The traced unit did the kernel's work.
    Hit,
    /// It had no wave, or only ones that left early. This unit had the longest, if any had one.
    Missed(Option<Target>),
}

/// The longest life of a wave on each SIMD.
#[derive(Default)]
struct Lives {
    starts: HashMap<Location, i64>,
    longest: BTreeMap<(u8, u8), i64>,
}

impl Lives {
    fn add(&mut self, location: Location, time: i64, is_start: bool) {
        if is_start {
            self.starts.insert(location, time);
        } else if let Some(start) = self.starts.remove(&location) {
            let longest = self
                .longest
                .entry((location.cu, location.simd))
                .or_default();
            *longest = (*longest).max(time - start);
        }
    }

    fn judge(&self, traced: TraceInfo) -> Placement {
        let is_traced =
            |cu: u8, simd: u8| cu == traced.cu && traced.simds.unbounded_shr(simd.into()) & 1 == 1;
        // A wave without an end ran for as long as the buffer lasted.
        if self.starts.keys().any(|wave| is_traced(wave.cu, wave.simd)) {
            return Placement::Hit;
        }
        let mut on_target = None;
        let mut best = None;
        for (&(cu, simd), &cycles) in &self.longest {
            if is_traced(cu, simd) {
                on_target = on_target.max(Some(cycles));
            } else if cu & SECOND_ARRAY == 0 {
                best = best.max(Some((cycles, cu, simd)));
            }
        }
        let elsewhere = best.map_or(0, |(cycles, ..)| cycles);
        if on_target.is_some_and(|cycles| cycles.saturating_mul(EARLY_EXIT_RATIO) >= elsewhere) {
            return Placement::Hit;
        }
        Placement::Missed(best.map(|(_, cu, simd)| {
            Target {
                cu: cu.into(),
                simd_select: if traced.is_of_wgp() {
                    simd
                } else {
                    traced.simds
                }
                .into(),
            }
        }))
    }
}

impl Sink for Lives {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Occupancy(waves) = records {
            for wave in waves {
                self.add(wave.location, wave.time, wave.is_start());
            }
        }
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        piece.ready
    }
}

/// The placement of one engine's `trace`.
pub fn judge(family: &dyn Family, trace: &[u8]) -> Placement {
    if trace.len() > MAX_BYTES {
        return Placement::Hit;
    }
    let (Some(info), Some(mut decoder)) = (
        family.recognise(trace),
        family.decoder(trace, Detail::PIECES),
    ) else {
        return Placement::Missed(None);
    };
    let mut lives = Lives::default();
    decoder.feed(trace, true, &mut lives);
    decoder.finish(&mut lives);
    lives.judge(info)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The placement of a trace of CU 1, with a wave of each of these lengths on each of these units.
    fn placement(waves: &[(u8, i64)]) -> Placement {
        let mut lives = Lives::default();
        for &(cu, cycles) in waves {
            let location = Location {
                cu,
                simd: 2,
                slot: 0,
            };
            lives.add(location, 100, true);
            lives.add(location, 100 + cycles, false);
        }
        lives.judge(TraceInfo {
            cu: 1,
            simds: 0xf,
            ..TraceInfo::default()
        })
    }

    #[test]
    fn a_unit_with_no_wave_or_only_early_exits_gives_way_to_the_one_with_the_longest() {
        let unit = |cu| {
            Placement::Missed(Some(Target {
                cu,
                simd_select: 0xf,
            }))
        };
        assert_eq!(placement(&[(0, 500), (3, 900)]), unit(3));
        assert_eq!(
            placement(&[(1, 60), (4, 9000), (SECOND_ARRAY | 2, 20_000)]),
            unit(4)
        );
        assert_eq!(placement(&[(1, 60), (1, 5000), (4, 9000)]), Placement::Hit);
        assert_eq!(placement(&[(1, 60)]), Placement::Hit);
        assert_eq!(placement(&[]), Placement::Missed(None));
    }
}
