//! Ties each wait to the accesses that it needs, by following a wave's counters.

use super::line::{Facts, Line, Tie};
use crate::report::model::Cause;
use std::collections::VecDeque;
use wavetap_core::isa::WaitCounter;

/// No counter goes higher, so an access with this many behind it is complete.
const MOST_IN_FLIGHT: usize = 64;
/// A wait that takes no longer found its counters ready.
const UNBLOCKED_CYCLES: i64 = 4;
/// A wait for several kinds of access that ends this soon after an LDS access was issued is put down to the LDS.
const LDS_CYCLES: i64 = 128;

/// A point in a wave's life.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub cycle: i64,
    /// How many instructions came before. It wraps.
    pub ordinal: u32,
    pub line: u32,
}

/// One wave's accesses in flight, for each counter: those that complete in order, and those that may not.
#[derive(Debug, Default)]
pub(super) struct InFlight([[VecDeque<Moment>; 2]; WaitCounter::COUNT]);

impl InFlight {
    pub(super) fn clear(&mut self) {
        self.0.as_flattened_mut().iter_mut().for_each(VecDeque::clear);
    }

    #[inline]
    pub(super) fn issue(&mut self, facts: Facts, access: Moment) {
        let mut counters = facts.counters;
        while let Some(queues) = self.0.get_mut(counters.trailing_zeros() as usize) {
            let queue = &mut queues[usize::from(facts.out_of_order)];
            for _ in 0..facts.step {
                if queue.len() == MOST_IN_FLIGHT {
                    queue.pop_front();
                }
                queue.push_back(access);
            }
            counters &= counters - 1;
        }
    }

    /// Completes what the `wait` that lasts until the cycle `end` needs, and says what held it up, if anything did.
    pub(super) fn wait(&mut self, wait: Moment, end: i64, lines: &mut [Line]) -> Option<Cause> {
        let mut decisive: Option<((u8, i64), Moment)> = None;
        for index in 0..lines[wait.line as usize].waits.len() {
            let (counter, allowed) = lines[wait.line as usize].waits[index];
            let [ordered, unordered] = &mut self.0[usize::from(counter)];
            // Only a count of 0 proves that an access which can overtake others is complete.
            for (queue, left) in
                [(ordered, usize::from(allowed)), (unordered, if allowed == 0 { 0 } else { usize::MAX })]
            {
                let mut youngest = None;
                while queue.len() > left
                    && let Some(access) = queue.pop_front()
                {
                    let instructions = wait.ordinal.wrapping_sub(access.ordinal).into();
                    let cycles = (wait.cycle - access.cycle).max(0) as u64;
                    tie(lines, access, wait, Tie { count: 1, instructions, cycles, ..Tie::default() });
                    youngest = Some(access);
                }
                if let Some(access) = youngest {
                    let rank = (suspicion(lines[access.line as usize].facts.memory, end - access.cycle), access.cycle);
                    decisive = decisive.filter(|(best, _)| *best > rank).or(Some((rank, access)));
                }
            }
        }
        let sums = lines[wait.line as usize].sums.rare();
        sums.cycles.add((end - wait.cycle) as f64);
        let (_, access) = decisive.filter(|_| end - wait.cycle > UNBLOCKED_CYCLES)?;
        sums.blocked += 1;
        tie(lines, access, wait, Tie { blocked: 1, latency: (end - access.cycle).max(0) as u64, ..Tie::default() });
        Some(lines[access.line as usize].facts.memory)
    }
}

#[inline(always)]
fn tie(lines: &mut [Line], access: Moment, wait: Moment, more: Tie) {
    lines[access.line as usize].sums.rare().awaited_by.update(wait.line, |sums| sums.add(&more));
}

/// How likely an access of this kind and age is to be the last of several to complete. The trace does not say.
fn suspicion(memory: Cause, age: i64) -> u8 {
    match memory {
        Cause::Lds if age <= LDS_CYCLES => 4,
        Cause::VectorMemory => 3,
        Cause::ScalarMemory => 2,
        Cause::Lds => 1,
        _ => 0,
    }
}
