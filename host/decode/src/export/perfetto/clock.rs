//! Puts the cycles of every engine on one clock.
//!
//! Each engine counts cycles from its own start, at a rate that changes. Its trace pairs some of them with readings
//! of a constant-rate clock that the whole GPU shares.
//!
//! | The traces have | Time is |
//! |---|---|
//! | Two or more readings of the real-time clock | Nanoseconds of that clock, which all engines and dispatches of a GPU share. Cycles are interpolated between readings at least 512 ticks apart |
//! | Readings, but not the clock's rate, as is usual | The same, at 100 MHz. On a GPU with another rate, times are off by that factor |
//! | Readings on some engines only | The others follow the next engine that has some, and say so. They may be off by the difference between the engines' starts |
//! | No readings | One nanosecond for each cycle, from each engine's own start |

use wavetap_core::sqtt::Realtime;

/// The rate of that clock on MI300, MI350 and RDNA. Most traces do not state it.
pub(super) const USUAL_HZ: u64 = 100_000_000;
/// A reading can be several ticks late, so two that are closer than this give a poor rate.
const MIN_TICKS: u64 = 512;
/// Times have 32 binary places until they are written.
const FRACTION_BITS: u32 = 32;

/// From `cycle` on, time runs from `time` at `rate` a cycle.
#[derive(Clone, Copy)]
struct Stretch {
    cycle: i64,
    time: i128,
    rate: i128,
}

#[derive(Clone)]
pub(super) struct Clock {
    stretches: Vec<Stretch>,
    /// The engine whose readings it follows, if that is another.
    pub(super) borrowed_from: Option<u32>,
}

impl Clock {
    fn exact(&self, cycle: i64) -> i128 {
        let stretch = self.stretches[self
            .stretches
            .partition_point(|it| it.cycle <= cycle)
            .saturating_sub(1)];
        stretch.time.saturating_add(
            (i128::from(cycle) - i128::from(stretch.cycle)).saturating_mul(stretch.rate),
        )
    }

    /// The nanosecond of `cycle`. A later cycle never has an earlier one.
    pub(super) fn at(&self, cycle: i64) -> u64 {
        (self.exact(cycle) >> FRACTION_BITS).clamp(0, i128::from(i64::MAX / 2)) as u64
    }
}

/// The first and last of the pairs that advance both clocks, and those between that are far enough apart.
fn spaced(pairs: &[Realtime]) -> Vec<Realtime> {
    let mut kept = Vec::<Realtime>::new();
    let mut latest = None::<Realtime>;
    for &pair in pairs {
        if latest.is_some_and(|latest| pair.time <= latest.time || pair.ticks <= latest.ticks) {
            continue;
        }
        latest = Some(pair);
        if kept
            .last()
            .is_none_or(|last| pair.ticks - last.ticks >= MIN_TICKS)
        {
            kept.push(pair);
        }
    }
    if kept.last() != latest.as_ref() {
        kept.truncate(kept.len().max(2) - 1);
        kept.extend(latest);
    }
    kept
}

fn stretches(pairs: &[Realtime], hz: u64) -> Vec<Stretch> {
    let time = |pair: &Realtime| {
        ((i128::from(pair.ticks) * 1_000_000_000) << FRACTION_BITS) / i128::from(hz)
    };
    let pairs = spaced(pairs);
    let mut stretches: Vec<_> = pairs
        .iter()
        .map(|it| Stretch {
            cycle: it.time,
            time: time(it),
            rate: 0,
        })
        .collect();
    for later in 1..stretches.len() {
        let from = stretches[later - 1];
        let to = stretches[later];
        let rate = (to.time - from.time) / (i128::from(to.cycle) - i128::from(from.cycle));
        stretches[later - 1].rate = rate;
        stretches[later].rate = rate;
    }
    stretches
}

/// A clock for each of `engines`, or `None` if no engine has the two readings that give a rate.
pub(super) fn common(engines: &[(u32, &[Realtime])], hz: u64) -> Option<Vec<Clock>> {
    let mut own: Vec<_> = engines
        .iter()
        .map(|(_, pairs)| stretches(pairs, hz))
        .collect();
    let rate = own.iter().find(|stretches| stretches.len() > 1)?[0].rate;
    for stretches in &mut own {
        if let [only] = &mut stretches[..] {
            only.rate = rate;
        }
    }
    let clock = |index: usize| {
        // Where only one engine of a die has readings, it is the die's last.
        let source = (index..own.len())
            .chain((0..index).rev())
            .find(|source| !own[*source].is_empty())?;
        Some(Clock {
            stretches: own[source].clone(),
            borrowed_from: (source != index).then(|| engines[source].0),
        })
    };
    let mut clocks = (0..own.len()).map(clock).collect::<Option<Vec<_>>>()?;
    // Perfetto has no times before zero.
    let early = clocks.iter().map(|clock| clock.exact(0)).fold(0, i128::min);
    for stretch in clocks.iter_mut().flat_map(|clock| &mut clock.stretches) {
        stretch.time = stretch.time.saturating_sub(early);
    }
    Some(clocks)
}

/// The clock on which each cycle is shown as a nanosecond.
pub(super) fn of_cycles() -> Clock {
    Clock {
        stretches: vec![Stretch {
            cycle: 0,
            time: 0,
            rate: 1 << FRACTION_BITS,
        }],
        borrowed_from: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn pairs(list: &[(i64, u64)]) -> Vec<Realtime> {
        let pair = |&(time, ticks)| Realtime { time, ticks };
        list.iter().map(pair).collect()
    }

    #[test]
    fn engines_that_started_apart_and_change_speed_meet_on_one_clock() {
        let steady = pairs(&[(0, 10_000), (40_000, 12_000)]);
        let slowing = pairs(&[(5_000, 10_000), (25_000, 11_000), (35_000, 12_000)]);
        let clocks = common(&[(0, &steady), (1, &slowing)], USUAL_HZ).unwrap();
        assert_eq!(
            [10_000, 30_000, 42_000].map(|cycle| clocks[0].at(cycle)),
            [105_000, 115_000, 121_000]
        );
        assert_eq!(
            [15_000, 30_000, 36_000].map(|cycle| clocks[1].at(cycle)),
            [105_000, 115_000, 121_000]
        );
    }

    #[test]
    fn the_jitter_of_close_readings_does_not_stretch_instructions() {
        let jittery = pairs(&[(0, 1000), (6, 1008), (400, 1016), (2000, 1100)]);
        assert_eq!(common(&[(0, &jittery)], USUAL_HZ).unwrap()[0].at(6), 10_003);
    }

    #[test]
    fn an_engine_without_a_rate_or_readings_follows_another() {
        let full = pairs(&[(0, 1000), (20_000, 2000)]);
        let single = pairs(&[(0, 5000)]);
        let clocks = common(&[(0, &single), (2, &[]), (3, &full), (4, &[])], USUAL_HZ).unwrap();
        let seen: Vec<_> = clocks
            .iter()
            .map(|clock| (clock.at(200), clock.borrowed_from))
            .collect();
        assert_eq!(
            seen,
            [
                (50_100, None),
                (10_100, Some(3)),
                (10_100, None),
                (10_100, Some(3))
            ]
        );
        assert!(common(&[(0, &single), (1, &[])], USUAL_HZ).is_none());
    }

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(300))]

        #[test]
        fn time_never_runs_backwards(list: Vec<(i64, u64)>, hz in 1..u64::MAX, slow: bool, a: i64, b: i64) {
            for clock in common(&[(0, &pairs(&list))], if slow { 1 } else { hz }).into_iter().flatten() {
                prop_assert!(clock.at(a.min(b)) <= clock.at(a.max(b)));
            }
        }
    }
}
