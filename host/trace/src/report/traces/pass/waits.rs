//! Links each wait to the accesses that it needs, by following a wave's counters.

use super::facts::Facts;
use super::line::LineState;
use super::reason::Reason;
use super::sums::WaitLink;
use crate::decode::Snapshot;
use crate::report::model::Cause;
use std::hint::select_unpredictable;
use std::ops::Range;
use wavetap_core::isa::{Instruction, WaitCounter};

/// No counter goes higher, so an access with this many behind it is complete.
const MAX_IN_FLIGHT: usize = 64;
/// A wait that takes no longer found its counters ready.
const UNBLOCKED_CYCLES: i64 = 4;
/// A wait for several kinds of access that ends this soon after an LDS access was issued is put down to the LDS.
const LDS_CYCLES: i64 = 128;

/// A point in a wave's life.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Moment {
    pub cycle: i64,
    /// The number of earlier instructions. It wraps.
    pub ordinal: u32,
    pub line: u32,
}

/// Each counter has a queue of the accesses that complete in order, and one of those that may not.
pub(super) fn queue(counter: WaitCounter, out_of_order: bool) -> u8 {
    2 * counter as u8 + u8::from(out_of_order)
}

/// As many as a mask has bits, so that no index needs a check.
const QUEUES: usize = u32::BITS as usize;
const _: () = assert!(2 * WaitCounter::COUNT <= QUEUES);

/// A wait lasts until each of some queues holds no more accesses than it allows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    /// The queues, a bit each.
    queues: u32,
    /// The accesses that may stay in flight, by counter.
    allowed: [u8; QUEUES / 2],
}

impl Needs {
    pub(super) fn of(wait: &Instruction) -> Self {
        let mut needs = Self::default();
        for (counter, allowed) in wait.waits() {
            // Only a count of 0 proves that an access which can overtake others is complete.
            needs.queues |=
                1 << queue(counter, false) | u32::from(allowed == 0) << queue(counter, true);
            needs.allowed[counter as usize] = allowed;
        }
        needs
    }
}

/// One wave's accesses in flight.
#[derive(Debug, Default)]
pub(super) struct InFlight {
    /// The queues that are not empty, a bit each.
    filled: u32,
    lengths: [u8; QUEUES],
    /// Where in its ring the next access of each queue goes. It wraps.
    ends: [u8; QUEUES],
    rings: [Option<Box<[Moment; MAX_IN_FLIGHT]>>; QUEUES],
}

#[cold]
#[inline(never)]
fn new_ring() -> Box<[Moment; MAX_IN_FLIGHT]> {
    Box::new([Moment::default(); MAX_IN_FLIGHT])
}

impl InFlight {
    pub(super) fn clear(&mut self) {
        self.filled = 0;
        self.lengths = [0; QUEUES];
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            filled,
            lengths,
            // `behind` reads these.
            ends: _,
            rings: _,
        } = self;
        out.add(filled);
        for (queue, &length) in lengths.iter().enumerate() {
            out.add_each((0..length).map(|younger| self.behind(queue, younger)));
        }
    }

    #[inline(always)]
    pub(super) fn issue(&mut self, facts: &Facts, access: Moment) {
        debug_assert!(facts.queues == 0 || matches!(facts.step, 1 | 2));
        let mut queues = facts.queues;
        self.filled |= queues;
        while queues != 0 {
            let queue = queues.trailing_zeros() as usize % QUEUES;
            let ring = self.rings[queue].get_or_insert_with(new_ring);
            let end = self.ends[queue];
            // An access that counts twice takes two places. Writing both ends spares a branch.
            self.ends[queue] = end.wrapping_add(facts.step);
            ring[usize::from(end) % MAX_IN_FLIGHT] = access;
            ring[usize::from(self.ends[queue].wrapping_sub(1)) % MAX_IN_FLIGHT] = access;
            self.lengths[queue] = (self.lengths[queue] + facts.step).min(MAX_IN_FLIGHT as u8);
            queues &= queues - 1;
        }
    }

    /// Completes what the `wait` that lasts until the cycle `end` needs, and says what held it up, or else `idle`.
    #[inline(always)]
    pub(super) fn wait(
        &mut self,
        wait: Moment,
        end: i64,
        idle: Reason,
        lines: &mut [LineState],
    ) -> Reason {
        let queues = lines[wait.line as usize].needs.queues & self.filled;
        let decisive = match queues {
            0 => None,
            _ if queues & (queues - 1) == 0 => self.complete(queues.trailing_zeros(), &wait, lines),
            _ => self.complete_several(queues, &wait, end, lines),
        };
        let sums = lines[wait.line as usize].extra();
        sums.cycles.add((end - wait.cycle) as f64);
        let Some(access) = decisive else { return idle };
        let blocked = end - wait.cycle > UNBLOCKED_CYCLES;
        let latency = select_unpredictable(blocked, (end - access.cycle).max(0) as u64, 0);
        sums.blocked += u64::from(blocked);
        let memory = Reason::of(lines[access.line as usize].facts.memory);
        link(lines, &access, &wait, blocked, latency);
        select_unpredictable(blocked, memory, idle)
    }

    /// Takes what `wait` needs out of one queue. The youngest of those is returned, and the others are linked to it.
    #[inline(always)]
    fn complete(&mut self, queue: u32, wait: &Moment, lines: &mut [LineState]) -> Option<Moment> {
        let queue = queue as usize % QUEUES;
        let length = self.lengths[queue];
        let allowed = lines[wait.line as usize].needs.allowed[queue / 2];
        if length <= allowed {
            return None;
        }
        self.lengths[queue] = allowed;
        self.filled ^= u32::from(allowed == 0) << queue;
        if length > allowed + 1 {
            self.link_all(queue, allowed + 1..length, wait, lines);
        }
        self.behind(queue, allowed)
    }

    /// Completes each of `queues`. The access returned is the likeliest to have ended the wait.
    #[inline(never)]
    fn complete_several(
        &mut self,
        mut queues: u32,
        wait: &Moment,
        end: i64,
        lines: &mut [LineState],
    ) -> Option<Moment> {
        let mut decisive = None;
        while queues != 0 {
            if let Some(youngest) = self.complete(queues.trailing_zeros(), wait, lines)
                && let Some(rival) = decisive.replace(youngest)
            {
                let rank = |it: &Moment| {
                    (
                        likelihood(lines[it.line as usize].facts.memory, end - it.cycle),
                        it.cycle,
                    )
                };
                let (winner, loser) = if rank(&rival) > rank(&youngest) {
                    (rival, youngest)
                } else {
                    (youngest, rival)
                };
                link(lines, &loser, wait, false, 0);
                decisive = Some(winner);
            }
            queues &= queues - 1;
        }
        decisive
    }

    #[inline(never)]
    fn link_all(&self, queue: usize, places: Range<u8>, wait: &Moment, lines: &mut [LineState]) {
        for access in places.filter_map(|place| self.behind(queue, place)) {
            link(lines, &access, wait, false, 0);
        }
    }

    /// The access that has `younger` ones behind it.
    #[inline(always)]
    fn behind(&self, queue: usize, younger: u8) -> Option<Moment> {
        let place = usize::from(self.ends[queue]).wrapping_sub(usize::from(younger) + 1);
        Some(self.rings[queue].as_ref()?[place % MAX_IN_FLIGHT])
    }
}

#[inline(always)]
fn link(lines: &mut [LineState], access: &Moment, wait: &Moment, blocked: bool, latency: u64) {
    let instructions = wait.ordinal.wrapping_sub(access.ordinal).into();
    let cycles = (wait.cycle - access.cycle).max(0) as u64;
    let more = WaitLink {
        count: 1,
        instructions,
        cycles,
        blocked: blocked.into(),
        latency,
    };
    lines[access.line as usize]
        .extra()
        .awaited_by
        .update(wait.line, |sums| sums.add(&more));
}

/// The rank of an access of this kind and age as the last of several to complete. The trace does not say which was,
/// so the slowest kind of memory is blamed, unless an LDS access is so young that it can hardly have finished earlier.
fn likelihood(memory: Cause, age: i64) -> u8 {
    match memory {
        Cause::Lds if age <= LDS_CYCLES => 4,
        Cause::VectorMemory => 3,
        Cause::ScalarMemory => 2,
        Cause::Lds => 1,
        _ => 0,
    }
}
