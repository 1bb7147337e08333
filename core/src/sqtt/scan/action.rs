//! What a token does to which wave and to the clock, found by adding an entry for each of its first three bytes.
//!
//! The kinds of token come in no order that a processor can predict, so nothing here branches on them.

use crate::sqtt::token::{Bits, Field, Format, Kind, Layout};

/// A token's delta (four bytes), operation (two), kind and slot. It is made as one number, and kept as bytes so that
/// each part is one load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub(in crate::sqtt) struct Action([u8; 8]);

/// The operations that follow the instruction codes.
pub(in crate::sqtt) mod op {
    pub(in crate::sqtt) const IMMED: usize = 512;
    pub(in crate::sqtt) const READY: usize = 513;
    /// The token is of no use to a wave or a record.
    pub(in crate::sqtt) const NOTHING: usize = 514;
    pub(in crate::sqtt) const OTHER: usize = 515;
    /// A vector instruction with no code. Its low byte is that of one with a code.
    pub(in crate::sqtt) const VALU: usize = 512 + 10;
    pub(in crate::sqtt) const COUNT: usize = VALU + 1;
}

/// A byte of a mask adds this to the slot for each bit that is set, up to two, and the first byte takes one away. So
/// only a mask with a single bit gives a slot that exists.
const ONE_BIT: u64 = 64;

const fn sum(delta: u64, op: usize, kind: Kind, slot: u64) -> u64 {
    delta | (op as u64) << 32 | (kind.0 as u64) << 48 | slot << 56
}

impl Action {
    /// The slot of a token that concerns no wave.
    pub(in crate::sqtt) const NO_SLOT: usize = 32;

    /// An action that is only a kind.
    pub(super) const fn bare(kind: Kind) -> Self {
        Self(sum(0, op::OTHER, kind, Self::NO_SLOT as u64).to_le_bytes())
    }

    #[inline(always)]
    pub(super) const fn delta(self) -> i64 {
        u64::from_le_bytes(self.0) as u32 as i64
    }

    /// An instruction code, or one of [`op`].
    #[inline(always)]
    pub(in crate::sqtt) const fn op(self) -> usize {
        u16::from_le_bytes([self.0[4], self.0[5]]) as usize
    }

    #[inline(always)]
    pub(in crate::sqtt) const fn kind(self) -> Kind {
        Kind(self.0[6])
    }

    #[inline(always)]
    pub(super) const fn set_slot(&mut self, slot: u8) {
        self.0[7] = slot;
    }

    /// The slot, or at first a place in the list of VALU waves if the token has a selector. Above
    /// [`NO_SLOT`](Self::NO_SLOT) if the token has a mask that does not name exactly one.
    #[inline(always)]
    pub(in crate::sqtt) const fn slot(self) -> u8 {
        self.0[7]
    }
}

/// What the second and third bytes of one kind of token add to its action.
type Page = [[u64; 256]; 2];

/// The kinds that have a page: they are frequent, and have operands or a delta beyond their first byte.
const PAGED: [Kind; 12] = [
    Kind::INST,
    Kind::VALU,
    Kind::IMMED_ONE,
    Kind::IMMED_MASK,
    Kind::READY,
    Kind::MISC,
    Kind::EVENT,
    Kind::EVENT_SYNC,
    Kind::UTIL_COUNTER,
    Kind::EXEC_COUNT1,
    Kind::EXEC_COUNT3,
    Kind::MEDIUM_TIME,
];

/// The last is empty, for the other kinds.
pub(super) type Pages = [Page; PAGED.len() + 1];

pub(super) const fn pages(format: &Format) -> Pages {
    let mut pages = [[[0; 256]; 2]; PAGED.len() + 1];
    let mut row = 0;
    while row < PAGED.len() {
        if let Some(layout) = format.layout(PAGED[row]) {
            let reading = Reading::of(layout);
            let mut byte = 0;
            while byte < 256 {
                pages[row][0][byte] = reading.part(byte << 8);
                pages[row][1][byte] = reading.part(byte << 16);
                byte += 1;
            }
        }
        row += 1;
    }
    pages
}

/// Where the parts of its action lie in one kind of token.
struct Reading<'a> {
    layout: &'a Layout,
    op: usize,
    code: Bits,
    slot: Bits,
    mask: Bits,
}

impl<'a> Reading<'a> {
    const fn of(layout: &'a Layout) -> Self {
        let op = match layout.kind {
            Kind::INST => 0,
            Kind::VALU => op::VALU,
            Kind::IMMED_ONE | Kind::IMMED_MASK => op::IMMED,
            Kind::READY => op::READY,
            Kind::ALU_EXEC | Kind::VMEM_EXEC | Kind::EXEC_COUNT1 | Kind::EXEC_COUNT3 => op::NOTHING,
            Kind::UTIL_COUNTER | Kind::EVENT_SYNC | Kind::WAVE_ALLOC | Kind::MEDIUM_TIME => {
                op::NOTHING
            }
            _ => op::OTHER,
        };
        if matches!(op, op::NOTHING | op::OTHER) {
            return Self {
                layout,
                op,
                code: Bits::NONE,
                slot: Bits::NONE,
                mask: Bits::NONE,
            };
        }
        Self {
            layout,
            op,
            code: layout.find(Field::CODE),
            slot: layout.find(Field::SLOT),
            mask: layout.find(Field::MASK),
        }
    }

    /// What the bits `raw`, which lie in one byte, add to an action.
    const fn part(&self, raw: usize) -> u64 {
        let raw = raw as u64;
        let mask = self.mask.of(raw);
        let masked = match mask.count_ones() {
            0 => 0,
            1 => ONE_BIT + mask.trailing_zeros() as u64,
            _ => 2 * ONE_BIT,
        };
        let delta = self.layout.delta.of(raw) << self.layout.delta_shift;
        sum(
            delta,
            self.code.of(raw) as usize,
            Kind(0),
            self.slot.of(raw) + masked,
        )
    }

    /// What a token's first byte adds.
    const fn first(&self, byte: usize) -> u64 {
        const PLACES: [u64; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4];
        let selector = self.layout.find(Field::SELECTOR);
        let slot = if matches!(self.op, op::NOTHING | op::OTHER) {
            Action::NO_SLOT as u64
        } else if self.mask.len != 0 {
            256 - ONE_BIT
        } else if selector.len != 0 {
            PLACES[selector.of(byte as u64) as usize]
        } else {
            0
        };
        sum(
            self.layout.least_delta as u64,
            self.op,
            self.layout.kind,
            slot,
        ) + self.part(byte)
    }
}

/// The actions of a format's tokens, by their first byte.
#[derive(Debug)]
pub(super) struct Actions {
    first: [u64; 256],
    pages: [&'static Page; 256],
}

impl Actions {
    pub(super) const fn new(format: &Format, pages: &'static Pages) -> Self {
        let mut actions = Self {
            first: [0; 256],
            pages: [&pages[0]; 256],
        };
        let mut byte = 0;
        while byte < 256 {
            let layout = format.layout_at(byte as u8);
            actions.first[byte] = Reading::of(layout).first(byte);
            actions.pages[byte] = &pages[row(layout.kind)];
            byte += 1;
        }
        actions
    }

    /// Whether the actions of the tokens of `layout` have their whole delta.
    pub(super) const fn have_delta(format: &Format, layout: &Layout) -> bool {
        const fn beyond(layout: &Layout) -> u64 {
            layout.delta.max() << layout.delta.start >> 8
        }
        match format.layout(layout.kind) {
            Some(paged) if row(layout.kind) < PAGED.len() => beyond(layout) == beyond(paged),
            _ => beyond(layout) == 0,
        }
    }

    /// The action of the token `raw`, whose first byte is `first`.
    #[inline(always)]
    pub(super) fn of(&self, first: usize, raw: u64) -> Action {
        let [second, third] = self.pages[first];
        let rest = second[usize::from((raw >> 8) as u8)]
            .wrapping_add(third[usize::from((raw >> 16) as u8)]);
        Action(self.first[first].wrapping_add(rest).to_le_bytes())
    }
}

const fn row(kind: Kind) -> usize {
    let mut row = 0;
    while row < PAGED.len() && PAGED[row].0 != kind.0 {
        row += 1;
    }
    row
}
