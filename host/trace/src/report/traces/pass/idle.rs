//! Counts the turns in which no pipe of a SIMD works, up to any turn, in two loads.
//!
//! Counting the bits of the busy bitmap instead would take a dozen instructions on baseline x86-64, for every gap.

/// By a byte of busy turns, how many bits are clear below each of its bits, in a byte each.
static CLEAR_BELOW: [u64; 256] = {
    let (mut table, mut index) = ([0; 256], 0usize);
    while index < 256 * 8 {
        let (busy, bit) = (index / 8, index % 8);
        table[busy] |= ((!busy & ((1 << bit) - 1)).count_ones() as u64) << (8 * bit);
        index += 1;
    }
    table
};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The busy turns of one settling. Every other turn since turn 0 counts as idle, so only differences mean anything.
#[derive(Debug, Default)]
pub(super) struct IdleTurns {
    /// The idle turns before each word of 64 turns.
    before_word: Vec<i64>,
    /// The idle turns in each word before each of its turns.
    in_word: Vec<[[u8; 8]; 8]>,
    /// For each row of consecutive words: its first turn, the place of its first word, and the busy turns before it.
    rows: Vec<(i64, usize, i64)>,
    busy: i64,
}

/// A row of consecutive words, and the idle turns from there to the next row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch<'a> {
    start: i64,
    pub last_turn: i64,
    before_word: &'a [i64],
    in_word: &'a [u8],
    busy_by_end: i64,
}

impl IdleTurns {
    pub(super) fn clear(&mut self) {
        self.before_word.clear();
        self.in_word.clear();
        self.rows.clear();
        self.busy = 0;
    }

    /// Adds the bitmap of the turns from `start`, a multiple of 64 that is after all earlier ones.
    pub(super) fn extend(&mut self, start: i64, busy: &[u64]) {
        if self.rows.last().is_none_or(|(first, place, _)| {
            first + 64 * (self.in_word.len() - place) as i64 != start
        }) {
            self.rows.push((start, self.in_word.len(), self.busy));
        }
        let mut idle = start - self.busy;
        self.before_word.extend(busy.iter().map(|busy| {
            let before = idle;
            idle += i64::from(busy.count_zeros());
            before
        }));
        self.in_word.extend(busy.iter().map(|busy| {
            let (before_byte, busy) = (
                (count_by_byte(!busy).wrapping_mul(EACH_BYTE) << 8).to_le_bytes(),
                busy.to_le_bytes(),
            );
            std::array::from_fn(|byte| {
                (u64::from(before_byte[byte]) * EACH_BYTE + CLEAR_BELOW[usize::from(busy[byte])])
                    .to_le_bytes()
            })
        }));
        self.busy = start + 64 * busy.len() as i64 - idle;
    }

    /// The stretch that holds `turn`.
    pub(super) fn around(&self, turn: i64) -> Stretch<'_> {
        let (earlier, later) = self
            .rows
            .split_at(self.rows.partition_point(|(start, ..)| *start <= turn));
        let (start, first, _) = earlier.last().copied().unwrap_or_default();
        let (end, after, busy_by_end) =
            later
                .first()
                .copied()
                .unwrap_or((i64::MAX, self.in_word.len(), self.busy));
        Stretch {
            start,
            last_turn: end - 1,
            before_word: &self.before_word[first..after],
            in_word: self.in_word[first..after].as_flattened().as_flattened(),
            busy_by_end,
        }
    }
}

impl Stretch<'_> {
    /// The idle turns before `turn`, which is in the stretch.
    #[inline(always)]
    pub(super) fn idle_before(&self, turn: i64) -> i64 {
        self.in_row(turn).unwrap_or(turn - self.busy_by_end)
    }

    /// The same, for a turn in the row.
    #[inline(always)]
    pub(super) fn in_row(&self, turn: i64) -> Option<i64> {
        let offset = (turn - self.start) as usize;
        Some(i64::from(*self.in_word.get(offset)?) + self.before_word[offset / 64])
    }

    /// Without the turns of the row after `last_turn`.
    #[inline(always)]
    pub(super) fn until(self, last_turn: i64) -> Self {
        Self {
            in_word: &self.in_word[..self
                .in_word
                .len()
                .min((last_turn + 1 - self.start) as usize)],
            ..self
        }
    }
}

/// How many bits are set in each byte.
fn count_by_byte(bits: u64) -> u64 {
    let pairs = bits - (bits >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_turns_are_counted_within_rows_and_between_them() {
        let rows = [
            (128, [0xf0f0_0000_ffff_0001, u64::MAX]),
            (256, [0, 1 << 63]),
            (1024, [0x1234_5678_9abc_def0, 7]),
        ];
        let mut idle = IdleTurns::default();
        rows.iter()
            .for_each(|(start, words)| idle.extend(*start, words));
        let mut count = 0;
        for turn in 0..1300 {
            assert_eq!(idle.around(turn).idle_before(turn), count, "turn {turn}");
            let row = rows
                .iter()
                .find(|(start, _)| (*start..start + 128).contains(&turn));
            count += row.map_or(1, |(start, words)| {
                !words[(turn - start) as usize / 64] >> (turn % 64) & 1
            }) as i64;
        }
    }
}
