//! Packs sets of signals into as few passes as it can, keeping each set whole.

use super::formula::Signal;
use std::collections::BTreeSet;
use wavetap_core::chip::{Attributes, Block, Chip};

/// Signals that are counted together. One that accumulates comes with its level.
pub(super) type Signals = BTreeSet<Signal>;

/// The orders that are tried before settling for more passes than the lower bound.
const ATTEMPTS: u64 = 16;

/// A chip's limits on what one pass counts.
pub(super) struct Slots<'a> {
    pub(super) chip: &'a Chip,
}

impl Slots<'_> {
    /// Whether one pass can count `signals`.
    pub(super) fn fit(&self, signals: &Signals) -> bool {
        self.additions(&Signals::new(), signals).is_some()
    }

    /// The fewest passes that could count `signals`, if any could go with any other.
    pub(super) fn lower_bound(&self, signals: &Signals) -> usize {
        let passes = |block: &Block| self.used(block, signals.iter()).div_ceil(block.slot_count().max(1) as usize);
        self.chip.blocks.iter().map(passes).max().unwrap_or(0)
    }

    /// Passes such that each of `sets`, which must [fit](Self::fit), lies within one.
    pub(super) fn pack(&self, sets: &BTreeSet<Signals>) -> Vec<Signals> {
        let bound = self.lower_bound(&sets.iter().flatten().copied().collect());
        let mut best: Option<Vec<Signals>> = None;
        for attempt in 0..ATTEMPTS {
            // Large sets go first, while there is room. Later attempts shuffle those of like size.
            let mut order: Vec<_> = sets.iter().zip(0..).collect();
            order.sort_by_key(|&(set, at)| match set.len() as u64 {
                size @ 2.. => std::cmp::Reverse(4 * size + scrambled(at, attempt) % (attempt + 1)),
                _ => std::cmp::Reverse(0),
            });
            let passes = self.best_fit(order.into_iter().map(|(set, _)| set));
            best = best.filter(|best| best.len() <= passes.len()).or(Some(passes));
            if best.as_ref().is_some_and(|best| best.len() <= bound || sets.len() * best.len() > 100_000) {
                break;
            }
        }
        best.unwrap_or_default()
    }

    /// Puts each set where it needs the fewest new slots.
    fn best_fit<'s>(&self, sets: impl Iterator<Item = &'s Signals>) -> Vec<Signals> {
        let mut passes: Vec<Signals> = Vec::new();
        for set in sets {
            let costs = passes.iter().enumerate().filter_map(|(at, pass)| Some((self.additions(pass, set)?, at)));
            match costs.min() {
                Some((_, at)) => passes[at].extend(set),
                None => passes.push(set.clone()),
            }
        }
        passes
    }

    /// How many of `set` are new to `pass`, if it has room for them.
    fn additions(&self, pass: &Signals, set: &Signals) -> Option<usize> {
        let new: Vec<_> = set.iter().filter(|signal| !pass.contains(signal)).collect();
        let all = || pass.iter().chain(new.iter().copied());
        let has_room =
            |id| self.chip.block(id).is_some_and(|block| self.used(block, all()) <= block.slot_count() as usize);
        let fits = |signal: &Signal| {
            has_room(signal.block)
                && self.chip.block(signal.block).is_some_and(|block| block.pool == block.id || has_room(block.pool))
                && !all().any(|other| self.disturbs(other, signal) || self.disturbs(signal, other))
        };
        new.iter().all(|signal| fits(signal)).then_some(new.len())
    }

    /// The slots of `block` that `signals` take, its own and those of the blocks that share them.
    fn used<'s>(&self, block: &Block, signals: impl Iterator<Item = &'s Signal>) -> usize {
        let sharing: Vec<_> = self.chip.blocks.iter().filter(|other| other.pool == block.id).map(|b| b.id).collect();
        signals.filter(|signal| signal.block == block.id || sharing.contains(&signal.block)).count()
    }

    /// An accumulating slot sums the one before it, so nothing may come between it and its level: neither the other
    /// resolution of that level, nor a block that takes every other slot.
    fn disturbs(&self, other: &Signal, accumulating: &Signal) -> bool {
        accumulating.accumulate.is_some()
            && (other.accumulate.is_some() && other != accumulating && other.level() == accumulating.level()
                || self.chip.block(other.block).is_some_and(|block| block.has(Attributes::EVEN_SLOTS)))
    }
}

/// A fixed scramble, so that a request always gets the same plan.
fn scrambled(position: u64, attempt: u64) -> u64 {
    (position + 1).wrapping_mul(2 * attempt + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
}
