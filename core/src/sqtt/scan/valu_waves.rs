//! MI400's list of the waves that last issued a vector instruction.

use super::{Scanned, op};

/// By the low byte of an operation, which is all that AMD's decoder looks at: 1 if it puts its wave first.
const TOUCHES: [usize; 256] = {
    let mut table = [0; 256];
    let mut code = 10;
    while code <= 14 {
        table[code] = 1;
        code += 1;
    }
    assert!(table[op::VALU % 256] == 1);
    table
};

/// The waves that last issued a VALU instruction, latest first, a byte each. A short `VALU` token names one of the
/// first five.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValuWaves(u64);

const ONES: u64 = u64::MAX / 0xff;
/// An empty entry reads as the last slot.
const NOBODY: u8 = 0x7f;

impl ValuWaves {
    pub(super) const EMPTY: Self = Self(NOBODY as u64 * ONES);

    /// The entries that a token can name.
    pub(super) fn named(self) -> [u8; 5] {
        core::array::from_fn(|place| self.0.to_le_bytes()[place])
    }

    /// Gives the short `VALU` tokens of `block` their slots in place of their places in the list.
    pub(super) fn resolve(&mut self, block: &mut [Scanned]) {
        for tokens in block.chunks_mut(256) {
            self.resolve_256(tokens);
        }
    }

    #[inline(never)]
    fn resolve_256(&mut self, block: &mut [Scanned]) {
        // Which tokens touch the list cannot be predicted, so they are picked out without a branch.
        let mut touching = [0; 256];
        let mut count = 0;
        for (index, token) in block.iter().enumerate() {
            touching[count % 256] = index as u8;
            count += TOUCHES[token.action.op() % 256];
        }
        let mut list = *self;
        for &index in &touching[..count] {
            let action = &mut block[usize::from(index)].action;
            let listed = list.0.wrapping_shr(8 * u32::from(action.slot())) as u8;
            let slot =
                core::hint::select_unpredictable(action.op() == op::VALU, listed, action.slot());
            list = list.touched(slot);
            action.set_slot(slot % 32);
        }
        *self = list;
    }

    /// The list with `slot`, which may be an empty entry, first.
    #[inline(always)]
    fn touched(self, slot: u8) -> Self {
        if slot == NOBODY {
            return self.touched_empty();
        }
        // A slot is listed once at most. It is removed, or else the last entry is.
        let found = (self.0 ^ (u64::from(slot) * ONES)).wrapping_sub(ONES) & ONES << 7;
        let moved = found ^ found.wrapping_sub(1);
        Self(self.0 ^ (self.0 ^ (self.0 << 8 | u64::from(slot))) & moved)
    }

    /// Of several empty entries, it is the last that moves to the front.
    #[cold]
    fn touched_empty(self) -> Self {
        let mut entries = self.0.to_le_bytes();
        if entries[0] != NOBODY {
            let last = entries[..5]
                .iter()
                .rposition(|entry| *entry == NOBODY)
                .unwrap_or(4);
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
            let mut list = ValuWaves::EMPTY;
            let mut plain = std::vec![NOBODY; 5];
            for slot in slots {
                list = list.touched(slot);
                if plain[0] != slot {
                    plain.remove(plain.iter().rposition(|&entry| entry == slot).unwrap_or(4));
                    plain.insert(0, slot);
                }
                prop_assert_eq!(&list.0.to_le_bytes()[..5], &plain[..]);
            }
        }
    }
}
