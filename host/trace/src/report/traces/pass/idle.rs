//! Counts the issue slots in which no pipe of a SIMD works, up to any issue slot, in two loads.
//!
//! Counting the bits of the busy bitmap instead would take a dozen instructions on baseline x86-64, for every gap.

/// By a byte of busy issue slots, how many bits are clear below each of its bits, in a byte each.
static CLEAR_BELOW: [u64; 256] = {
    let mut table = [0; 256];
    let mut index = 0usize;
    while index < 256 * 8 {
        let busy = index / 8;
        let bit = index % 8;
        table[busy] |= ((!busy & ((1 << bit) - 1)).count_ones() as u64) << (8 * bit);
        index += 1;
    }
    table
};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The busy issue slots of one attribution. Every other issue slot since issue slot 0 counts as idle, so only
/// differences mean anything.
#[derive(Debug, Default)]
pub(super) struct IdleSlots {
    /// The idle issue slots before each word of 64 issue slots.
    before_word: Vec<i64>,
    /// The idle issue slots in each word before each of its issue slots.
    in_word: Vec<[[u8; 8]; 8]>,
    rows: Vec<Row>,
    busy: i64,
}

/// A row of consecutive words of the bitmap.
#[derive(Clone, Copy, Debug, Default)]
struct Row {
    /// The first issue slot.
    start: i64,
    /// The index of the first word.
    first_word: usize,
    /// The busy issue slots in all earlier rows.
    busy_before: i64,
}

/// A row of consecutive words, and the idle issue slots from there to the next row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch<'a> {
    start: i64,
    pub last_slot: i64,
    before_word: &'a [i64],
    in_word: &'a [u8],
    busy_by_end: i64,
}

impl IdleSlots {
    pub(super) fn clear(&mut self) {
        self.before_word.clear();
        self.in_word.clear();
        self.rows.clear();
        self.busy = 0;
    }

    /// Adds the bitmap of the issue slots from `start`, a multiple of 64 that is after all earlier ones.
    pub(super) fn extend(&mut self, start: i64, busy: &[u64]) {
        debug_assert!(start % 64 == 0);
        let words = self.in_word.len();
        let continues = |row: &Row| row.start + 64 * (words - row.first_word) as i64 == start;
        if !self.rows.last().is_some_and(continues) {
            self.rows.push(Row {
                start,
                first_word: words,
                busy_before: self.busy,
            });
        }
        let mut idle = start - self.busy;
        self.before_word.extend(busy.iter().map(|busy| {
            let before = idle;
            idle += i64::from(busy.count_zeros());
            before
        }));
        self.in_word.extend(busy.iter().map(|busy| {
            let before_byte = (count_by_byte(!busy).wrapping_mul(EACH_BYTE) << 8).to_le_bytes();
            let busy = busy.to_le_bytes();
            std::array::from_fn(|byte| {
                (u64::from(before_byte[byte]) * EACH_BYTE + CLEAR_BELOW[usize::from(busy[byte])])
                    .to_le_bytes()
            })
        }));
        self.busy = start + 64 * busy.len() as i64 - idle;
    }

    /// The stretch that holds `issue_slot`.
    pub(super) fn around(&self, issue_slot: i64) -> Stretch<'_> {
        let next = self.rows.partition_point(|row| row.start <= issue_slot);
        let row = self.rows[..next].last().copied().unwrap_or_default();
        let next_row = self.rows.get(next).copied().unwrap_or(Row {
            start: i64::MAX,
            first_word: self.in_word.len(),
            busy_before: self.busy,
        });
        let words = row.first_word..next_row.first_word;
        Stretch {
            start: row.start,
            last_slot: next_row.start - 1,
            before_word: &self.before_word[words.clone()],
            in_word: self.in_word[words].as_flattened().as_flattened(),
            busy_by_end: next_row.busy_before,
        }
    }
}

impl Stretch<'_> {
    /// The idle issue slots before `issue_slot`, which is in the stretch.
    #[inline(always)]
    pub(super) fn idle_before(&self, issue_slot: i64) -> i64 {
        self.in_row(issue_slot)
            .unwrap_or(issue_slot - self.busy_by_end)
    }

    /// The idle issue slots before `issue_slot`, if it is in the row.
    #[inline(always)]
    pub(super) fn in_row(&self, issue_slot: i64) -> Option<i64> {
        let offset = (issue_slot - self.start) as usize;
        Some(i64::from(*self.in_word.get(offset)?) + self.before_word[offset / 64])
    }

    /// The stretch without the issue slots of the row after `last_slot`.
    #[inline(always)]
    pub(super) fn until(self, last_slot: i64) -> Self {
        let length = self
            .in_word
            .len()
            .min((last_slot + 1 - self.start) as usize);
        Self {
            in_word: &self.in_word[..length],
            ..self
        }
    }
}

/// The number of bits that are set in each byte.
fn count_by_byte(bits: u64) -> u64 {
    let pairs = bits - (bits >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_slots_are_counted_within_rows_and_between_them() {
        let rows = [
            (128, [0xf0f0_0000_ffff_0001, u64::MAX]),
            (256, [0, 1 << 63]),
            (1024, [0x1234_5678_9abc_def0, 7]),
        ];
        let mut idle = IdleSlots::default();
        for (start, words) in rows.iter() {
            idle.extend(*start, words);
        }
        let mut count = 0;
        for issue_slot in 0..1300 {
            assert_eq!(
                idle.around(issue_slot).idle_before(issue_slot),
                count,
                "issue_slot {issue_slot}"
            );
            let row = rows
                .iter()
                .find(|(start, _)| (*start..start + 128).contains(&issue_slot));
            count += row.map_or(1, |(start, words)| {
                !words[(issue_slot - start) as usize / 64] >> (issue_slot % 64) & 1
            }) as i64;
        }
    }
}
