//! MI400's list of the waves that last issued a vector instruction.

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
        const ONES: u64 = 0x01_0101_0101;
        if slot == u8::MAX {
            return self.touched_empty();
        }
        // A slot is listed once at most. It is removed, or else the last entry is.
        let difference = self.0 ^ (u64::from(slot) * ONES);
        let found = difference.wrapping_sub(ONES) & !difference & ONES << 7 | 1 << 39;
        let moved = found ^ (found - 1);
        Self(self.0 & !moved | (self.0 << 8 | u64::from(slot)) & moved)
    }

    /// Of several empty entries, it is the last that moves to the front.
    #[cold]
    fn touched_empty(self) -> Self {
        let mut entries = self.0.to_le_bytes();
        if entries[0] != u8::MAX {
            let last = entries[..5].iter().rposition(|entry| *entry == u8::MAX).unwrap_or(4);
            entries[..=last].rotate_right(1);
            entries[0] = u8::MAX;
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
