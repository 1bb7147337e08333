//! MI400's list of the waves that last issued a vector instruction.

use core::hint::select_unpredictable;

/// The five waves that last issued a VALU instruction, latest first, a byte each. A short `VALU` token names one.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValuWaves(u64);

impl ValuWaves {
    /// An empty entry reads as the last slot.
    pub(super) const EMPTY: Self = Self(0xff_ffff_ffff);
    /// The instruction codes that also put their wave first.
    pub(super) const CODES: core::ops::RangeInclusive<u8> = 10..=14;

    #[inline(always)]
    pub(super) fn selected(self, selector: u64) -> u8 {
        const SHIFTS: [u8; 16] = [0, 0, 0, 0, 8, 8, 8, 8, 16, 16, 16, 16, 24, 24, 32, 32];
        (self.0 >> SHIFTS[selector as usize % 16]) as u8
    }

    #[inline(always)]
    pub(super) fn touched(self, slot: u8) -> Self {
        const LOW_BITS: u64 = 0x7f_7f7f_7f7f;
        let difference = self.0 ^ (u64::from(slot) * 0x01_0101_0101);
        let matches = !(((difference & LOW_BITS) + LOW_BITS) | difference) & 0x80_8080_8080;
        // The last match is removed, or else the last entry.
        let removed = select_unpredictable(matches == 0, 39, (matches | 1).ilog2()) - 7;
        let (before, after) = (self.0 & ((1 << removed) - 1), self.0 & u64::MAX << (removed + 8));
        select_unpredictable(matches & 0x80 != 0, self, Self(after | before << 8 | u64::from(slot)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(256))]
        #[test]
        fn touching_moves_a_slot_to_the_front(slots in prop::collection::vec(prop_oneof![0..8u8, Just(0xff)], 0..40)) {
            let (mut list, mut plain) = (ValuWaves::EMPTY, std::vec![0xff; 5]);
            for slot in slots {
                list = list.touched(slot);
                if plain[0] != slot {
                    plain.remove(plain.iter().rposition(|&entry| entry == slot).unwrap_or(4));
                    plain.insert(0, slot);
                }
                prop_assert_eq!(&[0, 7, 8, 13, 14].map(|selector| list.selected(selector))[..], &plain[..]);
            }
        }
    }
}
