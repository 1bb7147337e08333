//! Carries a stitcher's effect on a wave from one piece to the next.
//!
//! A stitcher may take or change the first instruction that is not ready. A decoder on another thread is ahead, and
//! cannot learn of that. So no decoder does, and its pieces are the same on any number of threads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use wavetap_core::sqtt::{Anchor, Executed, Piece};

/// What was done to the first instruction that was not ready.
#[derive(Clone, Copy, Debug, Hash)]
enum Carried {
    Taken,
    Changed(Executed),
}

/// What is carried for each wave, by its serial number.
#[derive(Debug, Default, Hash)]
pub(super) struct Carry(BTreeMap<u64, Carried>);

impl Carry {
    /// Gives `piece` to `take`, with the effect of the last call for its wave. `take` says how many instructions it
    /// took. Those that are not ready are left as they were.
    pub(super) fn pass(&mut self, piece: Piece<'_>, take: impl FnOnce(Piece<'_>) -> usize) {
        let Piece {
            wave,
            mut instructions,
            mut ready,
            last,
            ..
        } = piece;
        if ready == 0 && !last && self.0.contains_key(&wave.serial) {
            return;
        }
        let mut anchors = Cow::Borrowed(piece.anchors);
        match (self.0.remove(&wave.serial), instructions.first_mut()) {
            (Some(Carried::Changed(changed)), Some(first)) => *first = changed,
            (Some(Carried::Taken), Some(_)) => {
                anchors = after_first(piece.anchors).into();
                instructions = &mut instructions[1..];
                ready -= 1;
            }
            _ => {}
        }
        let next = instructions.get(ready).copied();
        let taken = take(Piece {
            wave,
            instructions,
            ready,
            anchors: &anchors,
            timeline: piece.timeline,
            last,
        });
        let Some(next) = next else {
            return;
        };
        let changed = std::mem::replace(&mut instructions[ready], next);
        if taken > ready {
            self.0.insert(wave.serial, Carried::Taken);
        } else if changed != next {
            self.0.insert(wave.serial, Carried::Changed(changed));
        }
    }
}

/// The `anchors` of a piece that has lost its first instruction.
fn after_first(anchors: &[Anchor]) -> Vec<Anchor> {
    let later = anchors.iter().skip_while(|anchor| anchor.index == 0);
    Vec::from_iter(later.map(|anchor| Anchor {
        index: anchor.index.saturating_sub(1),
        pc: anchor.pc,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use wavetap_core::sqtt::{Category, Pc, Wave};

    /// Does to the first instruction that is not ready what its time says: takes it, changes it, or nothing.
    #[derive(Debug, Default, PartialEq)]
    struct Greedy(Vec<(Executed, bool)>);

    impl Greedy {
        fn piece(&mut self, piece: Piece<'_>) -> usize {
            let mut taken = piece.ready;
            match piece.instructions.get_mut(taken) {
                Some(next) if next.time() % 3 == 0 => taken += 1,
                Some(next) if next.time() % 3 == 1 => {
                    *next = Executed::new(Category::LDS, next.time(), 0, 1)
                }
                _ => {}
            }
            let is_anchored = |index| {
                piece
                    .anchors
                    .iter()
                    .any(|anchor| anchor.index == index as u64)
            };
            self.0
                .extend((0..taken).map(|index| (piece.instructions[index], is_anchored(index))));
            taken
        }
    }

    /// Hands on a wave of 40 instructions, every other with an anchor, in pieces that end at `ends`.
    fn hand_on(ends: &[usize], mut take: impl FnMut(Piece<'_>) -> usize) {
        let mut list =
            Vec::from_iter((0..40).map(|time| Executed::new(Category::VALU, time, 0, 1)));
        let mut from = 0;
        for end in ends.iter().map(Some).chain([None]) {
            let anchor = |index: usize| Anchor {
                index: (index - from) as u64,
                pc: Pc::NULL,
            };
            let anchors = Vec::from_iter((from..40).filter(|index| index % 2 == 0).map(anchor));
            let ready = end.map(|end| end - from);
            from += take(Piece::new(
                Wave::default(),
                &mut list[from..],
                ready,
                &anchors,
                &[],
            ));
        }
    }

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]
        #[test]
        fn what_is_done_to_the_next_instruction_lasts_without_the_decoder_knowing(
            ends in prop::sample::subsequence(Vec::from_iter(1..39), 0..20),
        ) {
            let mut direct = Greedy::default();
            let mut carried = Greedy::default();
            let mut carry = Carry::default();
            hand_on(&ends, |piece| direct.piece(piece));
            hand_on(&ends, |piece| {
                let ready = piece.ready;
                carry.pass(piece, |piece| carried.piece(piece));
                ready
            });
            prop_assert_eq!(direct.0.len(), 40);
            prop_assert_eq!(carried, direct);
        }
    }
}
