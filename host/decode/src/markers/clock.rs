//! Takes the shader clock's bits out of markers, and with them the markers' delay on the way to the trace.
//!
//! A word's arrival less the clock that it carries is its delay, plus a constant for each SIMD. The least such
//! difference is taken as no delay.

use super::words::{WaveWords, Word};
use crate::code::{ClockBits, MarkerMap};
use std::collections::HashMap;
use wavetap_core::sqtt::{Pc, ShaderData};

/// A word that carried the clock.
struct Reading<'a> {
    word: &'a mut ShaderData,
    /// Its delay beyond that of its SIMD's first word.
    delay: i64,
    /// The delay that the clock's low bits, which it lacks, could explain.
    resolution: i64,
}

/// The marker and the clock in `data`, if it has both. An immediate has no room for the clock.
fn split(data: &ShaderData, map: &MarkerMap, clock: ClockBits) -> Option<(Word, i64)> {
    let marker_bits = u32::BITS - clock.count;
    let marker = Word(data.value & ((1 << marker_bits) - 1));
    let is_known = marker.is_bare_exit() || map.names.contains_key(&marker.id());
    let cycle = i64::from(data.value >> marker_bits) << clock.shift;
    (is_known && data.flags & ShaderData::IMMEDIATE == 0).then_some((marker, cycle))
}

/// Corrects the words of `waves`. If any carried the clock, it returns all in the order of their new times.
pub(super) fn correct<'a>(
    waves: &mut [WaveWords],
    map_at: impl Fn(Pc) -> Option<&'a MarkerMap>,
) -> Option<Vec<ShaderData>> {
    let mut by_simd = HashMap::<_, (i64, Vec<Reading<'_>>)>::new();
    for wave in waves.iter_mut() {
        let Some((map, clock)) = map_at(wave.entry).and_then(|map| Some((map, map.clock?))) else {
            continue;
        };
        let unused_bits = i64::BITS - clock.count - clock.shift;
        for word in &mut wave.words {
            let Some((marker, cycle)) = split(word, map, clock) else {
                continue;
            };
            let lag = word.time.wrapping_sub(cycle);
            let simd = (word.location.cu, word.location.simd);
            let (first_lag, readings) = by_simd.entry(simd).or_insert((lag, Vec::new()));
            word.value = marker.0;
            readings.push(Reading {
                word,
                delay: lag.wrapping_sub(*first_lag) << unused_bits >> unused_bits,
                resolution: (1 << clock.shift) - 1,
            });
        }
    }
    if by_simd.is_empty() {
        return None;
    }

    for (_, readings) in by_simd.into_values() {
        let least = readings.iter().map(|it| it.delay).min().unwrap_or(0);
        for reading in readings {
            let excess = (reading.delay - least - reading.resolution).max(0);
            reading.word.time = reading.word.time.saturating_sub(excess);
        }
    }
    for wave in waves.iter_mut() {
        let mut reached = wave.begin;
        for word in &mut wave.words {
            reached = reached.max(word.time);
            word.time = reached;
        }
    }
    let mut all = Vec::from_iter(waves.iter().flat_map(|wave| &wave.words).copied());
    all.sort_by_key(|word| word.time);
    Some(all)
}
