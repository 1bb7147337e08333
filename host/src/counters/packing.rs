//! Packs sets of signals into as few passes as it can, keeping each set whole.
//!
//! This is bin packing in which items may overlap. Each set goes where it takes the fewest scarce slots. That is tried
//! in the order of the request, and then in a few orders with large sets first.

use super::formula::CounterSignal;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use wavetap_core::chip::{Attributes, Blocks, Chip};

/// Signals that are counted together. One that accumulates comes with its level.
pub(super) type Signals = BTreeSet<CounterSignal>;

/// The orders that are tried before settling for more passes than the lower bound.
const MAX_ATTEMPTS: usize = 24;
/// No more orders are tried once sets have been held against passes this often.
const MAX_EFFORT: usize = 200_000;

/// Slots, for each row of the chip's table of blocks.
type Slots = [usize; Blocks::MAX];

/// The slots that one signal takes.
struct SlotDemand {
    /// The row of its block, and that of the block whose slots it shares, if there is one.
    rows: Vec<usize>,
    /// The signals that cannot be in its pass.
    rivals: Vec<usize>,
}

/// A chip's limits on a pass, for the signals of one request. Within it a signal is a position in `signals`.
pub(super) struct Packer {
    signals: Vec<CounterSignal>,
    needs: Vec<SlotDemand>,
    capacity: Slots,
    /// The slots that all the signals take together.
    demand: Slots,
}

#[derive(Clone)]
struct Bin {
    holds: Vec<bool>,
    used: Slots,
}

impl Packer {
    /// A packer for sets that are made of `signals`.
    pub(super) fn new(chip: &Chip, signals: Signals) -> Self {
        let signals = Vec::from_iter(signals);
        let row = |id| chip.blocks.iter().position(|block| block.id == id);
        let rows = |signal: &CounterSignal| {
            let pool = chip
                .block(signal.block)
                .map(|block| block.pool)
                .filter(|&pool| pool != signal.block);
            [signal.block]
                .into_iter()
                .chain(pool)
                .filter_map(row)
                .collect()
        };
        let mut needs: Vec<_> = signals
            .iter()
            .map(|signal| SlotDemand {
                rows: rows(signal),
                rivals: Vec::new(),
            })
            .collect();
        for (sum, accumulating) in signals
            .iter()
            .enumerate()
            .filter(|(_, signal)| signal.accumulate.is_some())
        {
            for (other, _) in signals
                .iter()
                .enumerate()
                .filter(|(_, other)| disturbs(chip, other, accumulating))
            {
                needs[sum].rivals.push(other);
                needs[other].rivals.push(sum);
            }
        }
        let capacity = std::array::from_fn(|row| {
            chip.blocks
                .get(row)
                .map_or(0, |block| block.slot_count() as usize)
        });
        let mut demand = [0; Blocks::MAX];
        for &row in needs.iter().flat_map(|need| &need.rows) {
            demand[row] += 1;
        }
        Self {
            signals,
            needs,
            capacity,
            demand,
        }
    }

    /// Whether one pass can count `set`.
    pub(super) fn fits(&self, set: &Signals) -> bool {
        self.cost(&self.empty(), &self.positions(set)).is_some()
    }

    /// The fewest passes that could count all the signals, if any could go with any other.
    pub(super) fn lower_bound(&self) -> usize {
        self.demand
            .iter()
            .zip(self.capacity)
            .map(|(demand, slots)| demand.div_ceil(slots.max(1)))
            .fold(1, usize::max)
    }

    /// At least one pass, such that each of `sets`, which must [fit](Self::fits), lies within one.
    ///
    /// Unless that costs a pass, earlier sets are in earlier passes, so that a kernel with too few launches for all
    /// passes gets what was named first.
    pub(super) fn pack(&self, sets: &[&Signals]) -> Vec<Signals> {
        let in_order: Vec<_> = sets.iter().map(|set| self.positions(set)).collect();
        let mut best = self.fill(in_order.iter().map(Vec::as_slice), false);
        let mut sets: Vec<_> = BTreeSet::from_iter(sets)
            .iter()
            .map(|set| self.positions(set))
            .zip(0..)
            .collect();
        for attempt in 0..MAX_ATTEMPTS {
            if best.len() <= self.lower_bound() || attempt * sets.len() * best.len() > MAX_EFFORT {
                break;
            }
            // Single signals only fill gaps, so they are always last.
            sets.sort_by_cached_key(|(set, at)| match set.len() {
                size @ 2.. => Reverse(4 * size + scrambled(*at, attempt) % (attempt + 1)),
                _ => Reverse(0),
            });
            let bins = self.fill(sets.iter().map(|(set, _)| &set[..]), attempt % 2 == 1);
            if bins.len() < best.len() {
                best = bins;
            }
        }
        let held = |bin: &Bin| {
            self.signals
                .iter()
                .zip(&bin.holds)
                .filter(|pair| *pair.1)
                .map(|pair| *pair.0)
                .collect()
        };
        best.iter().map(held).collect()
    }

    /// With `spread`, a set that shares nothing goes to the emptiest pass, which leaves room for those that overlap it.
    fn fill<'a>(&self, sets: impl Iterator<Item = &'a [usize]>, spread: bool) -> Vec<Bin> {
        let mut bins = vec![self.empty(); self.lower_bound()];
        for set in sets {
            let rows = || set.iter().flat_map(|&signal| &self.needs[signal].rows);
            let crowding = |bin: &Bin| {
                if spread {
                    rows().map(|&row| bin.used[row] * self.scarcity(row)).sum()
                } else {
                    0
                }
            };
            let choices = bins
                .iter()
                .zip(0..)
                .filter_map(|(bin, at)| Some((self.cost(bin, set)?, crowding(bin), at)));
            let at = choices.min().map_or(bins.len(), |(_, _, at)| at);
            if at == bins.len() {
                bins.push(self.empty());
            }
            for &signal in set {
                if !std::mem::replace(&mut bins[at].holds[signal], true) {
                    for &row in &self.needs[signal].rows {
                        bins[at].used[row] += 1;
                        debug_assert!(
                            bins[at].used[row] <= self.capacity[row],
                            "every set fits an empty pass"
                        );
                    }
                }
            }
        }
        bins
    }

    /// The cost of adding `set` to `bin`, weighted by the scarcity of the slots; `None` if it does not fit.
    fn cost(&self, bin: &Bin, set: &[usize]) -> Option<usize> {
        let mut used = bin.used;
        let mut cost = 0;
        for &signal in set.iter().filter(|&&signal| !bin.holds[signal]) {
            let SlotDemand { rows, rivals } = &self.needs[signal];
            for &row in rows {
                used[row] += 1;
                if used[row] > self.capacity[row] {
                    return None;
                }
                cost += self.scarcity(row);
            }
            if rivals
                .iter()
                .any(|rival| bin.holds[*rival] || set.contains(rival))
            {
                return None;
            }
        }
        Some(cost)
    }

    /// The weight of a slot in this row. Squaring it makes the block that needs the most passes decide.
    fn scarcity(&self, row: usize) -> usize {
        self.demand[row].div_ceil(self.capacity[row].max(1)).pow(2)
    }

    fn empty(&self) -> Bin {
        Bin {
            holds: vec![false; self.signals.len()],
            used: [0; Blocks::MAX],
        }
    }

    fn positions(&self, set: &Signals) -> Vec<usize> {
        set.iter()
            .filter_map(|signal| self.signals.binary_search(signal).ok())
            .collect()
    }
}

/// An accumulating slot sums the one before it, so nothing may come between it and its level: neither the other
/// resolution of that level, nor a block that takes every other slot.
fn disturbs(chip: &Chip, other: &CounterSignal, accumulating: &CounterSignal) -> bool {
    let other_resolution = other.accumulate.is_some()
        && other != accumulating
        && other.level() == accumulating.level();
    other_resolution
        || chip
            .block(other.block)
            .is_some_and(|block| block.has(Attributes::EVEN_SLOTS))
}

/// A fixed scramble, so that a request always gets the same plan.
fn scrambled(position: u64, attempt: usize) -> usize {
    ((position + 1)
        .wrapping_mul(2 * attempt as u64 + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        >> 40) as usize
}
