//! MI400's list of the waves that last issued a vector instruction.

use crate::sqtt::scan::Action;

/// What each slot that an [`Action`] can have stands for: itself, or an entry of the list. One load then serves both.
#[derive(Debug)]
pub(super) struct Names([[u8; 8]; 32]);

impl Names {
    pub(super) fn new() -> Self {
        let mut names = Self(bytemuck::cast::<[u8; 256], _>(core::array::from_fn(|slot| slot as u8)));
        names.list(ValuWaves::EMPTY);
        names
    }

    #[inline(always)]
    pub(super) fn named(&self, action: Action) -> u8 {
        self.0.as_flattened()[usize::from(action.slot())]
    }

    #[inline(always)]
    pub(super) fn listed(&self) -> ValuWaves {
        ValuWaves(u64::from_le_bytes(self.0[Action::LISTED / 8]))
    }

    #[inline(always)]
    pub(super) fn list(&mut self, waves: ValuWaves) {
        self.0[Action::LISTED / 8] = waves.entries();
    }
}

/// The waves that last issued a VALU instruction, latest first, a byte each. A short `VALU` token names one of the
/// first five.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValuWaves(u64);

const ONES: u64 = u64::MAX / 0xff;
/// An empty entry reads as the last slot.
const NOBODY: u8 = 0x7f;

impl ValuWaves {
    const EMPTY: Self = Self(NOBODY as u64 * ONES);

    /// Whether an instruction with `code` puts its wave first too. AMD's decoder looks only at the low byte.
    pub(super) const fn is_touched_by(code: usize) -> bool {
        matches!(code as u8, 10..=14)
    }

    #[inline(always)]
    const fn entries(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    /// The list with `slot`, which may be an empty entry, first.
    pub(super) fn touched(self, slot: u8) -> Self {
        if slot == NOBODY { self.touched_empty() } else { self.touched_if(u64::MAX, slot) }
    }

    /// The list with the real `slot` first if `condition` is all ones, and the same list if it is 0.
    #[inline(always)]
    pub(super) fn touched_if(self, condition: u64, slot: u8) -> Self {
        // A slot is listed once at most. It is removed, or else the last entry is.
        let found = (self.0 ^ (u64::from(slot) * ONES)).wrapping_sub(ONES) & ONES << 7;
        let moved = (found ^ found.wrapping_sub(1)) & condition;
        Self(self.0 ^ (self.0 ^ (self.0 << 8 | u64::from(slot))) & moved)
    }

    /// Of several empty entries, it is the last that moves to the front.
    #[cold]
    fn touched_empty(self) -> Self {
        let mut entries = self.entries();
        if entries[0] != NOBODY {
            let last = entries[..5].iter().rposition(|entry| *entry == NOBODY).unwrap_or(4);
            entries[..=last].rotate_right(1);
            entries[0] = NOBODY;
        }
        Self(u64::from_le_bytes(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(256))]
        #[test]
        fn touching_moves_a_slot_to_the_front(slots in prop::collection::vec(prop_oneof![0..12u8, Just(NOBODY)], 0..40)) {
            let (mut list, mut plain) = (ValuWaves::EMPTY, std::vec![NOBODY; 5]);
            for slot in slots {
                prop_assert_eq!(list.touched_if(0, slot).0, list.0);
                list = list.touched(slot);
                if plain[0] != slot {
                    plain.remove(plain.iter().rposition(|&entry| entry == slot).unwrap_or(4));
                    plain.insert(0, slot);
                }
                prop_assert_eq!(&list.entries()[..5], &plain[..]);
            }
        }
    }
}
