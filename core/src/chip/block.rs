//! Counter blocks: the units of a chip that count events.

use super::{Name, Register, Segment};
use bytemuck::{Pod, Zeroable};
use core::ops::{Deref, Range};

/// A block's number in AMD's profiling ABI. It is the same on every chip that has the block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct BlockId(pub u32);

flags! {
    /// Where a block's copies are, and how it is armed and read.
    pub Attributes: u32 {
        /// There is a copy in each shader engine.
        PER_SE = 0,
        /// There is a copy in each shader array.
        PER_SA = 1,
        /// There is a copy in each workgroup processor. It is programmed by broadcast, so all of its instances count
        /// the same events.
        PER_WGP = 2,
        /// An instance is a compute unit of the engine, so a device may have fewer than the table allows.
        PER_CU = 3,
        /// It follows `CP_PERFMON_CNTL`, and asking for it makes the sequences write that register.
        PERFMON = 4,
        /// It is a shader sequencer: each slot has a control register that says which shader stages count.
        SQ = 5,
        /// It is a cache, and counts for the shader stages in `SQ_PERFCOUNTER_CTRL`.
        TC = 6,
        /// Its result registers must be zeroed by hand.
        CLEAN = 7,
        /// It is the block whose counter primes reads: see [`Features`](super::Features::GRBM_PRIMES_READS).
        GRBM = 8,
        /// It has special events, from [`Block::FIRST_SPECIAL_EVENT`] up, that take no slot and give no value.
        SPI = 9,
        /// Its slots share one pair of result registers. A control register clears them, runs them and picks one.
        SHARED_RESULT = 10,
        /// Its shared result is started slot by slot, on the instance that `GRBM_GFX_INDEX` names.
        MC = 11,
        /// Its shared result is started after all selects, with the request path's.
        RPB = 12,
        /// Its shared result is started after all selects, with the address translation cache's.
        ATC = 13,
        /// Its shared result is started after all selects, on every XCC.
        UTCL2 = 14,
        /// It is a DMA engine, started after all selects.
        SDMA = 15,
        /// Its shared result is started only on request: AMD's builder never starts it.
        GUS = 16,
        /// It is outside the XCCs, and gives one value for the device. With several XCCs it is reached by SMN address.
        IO_DIE = 17,
        /// There is a copy on each I/O die, reached by chiplet addressing and steered by `GRBMA_GFX_INDEX`.
        CHIPLET = 18,
        /// Its instances are in two halves, and bit 4 of the instance field picks the half.
        TWO_GROUPS = 19,
        /// Each instance has registers of its own.
        EXPLICIT_INSTANCE = 20,
        /// One register holds all the selects of an instance, ten bits for each: enable, clear and the event.
        PACKED_SELECT = 21,
        /// A slot can sum the slot before it over time.
        ACCUMULATES = 22,
        /// Its slots are the even ones of its [`pool`](Block::pool).
        EVEN_SLOTS = 23,
        /// AMD's tables leave it out, so it has no reference stream and a request must opt in.
        UNVERIFIED = 24,
        /// AMD's tables list it, but this chip does not have its registers there. It should not be offered to users.
        NOT_ON_CHIP = 25,
    }
}

/// The registers of one hardware counter. `control` and `hi` may be [`Register::NONE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    /// Takes the event to count.
    pub select: Register,
    /// The stage mask of an [`SQ`](Attributes::SQ) block, or the control of a shared result.
    pub control: Register,
    /// The low half of the count.
    pub lo: Register,
    /// The high half of the count.
    pub hi: Register,
}

/// One kind of counter block. A family lists its blocks; it does not restate the sequences.
///
/// ```
/// use wavetap_core::chip::{Attributes, Block, Segment};
///
/// const TCC: Block = Block::new("TCC", 12)
///     .instances(16)
///     .is(&[Attributes::PERFMON, Attributes::TC])
///     .slots(Segment::GC1, &[[0x3b80, 0x3380, 0x3381], [0x3b82, 0x3382, 0x3383]]);
///
/// assert_eq!((TCC.instance_count(), TCC.slot_count()), (16, 2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    /// Its name, such as `TCC`.
    pub name: Name,
    /// Its number in requests.
    pub id: BlockId,
    /// The block whose slots it uses up: itself, or one that it shares them with. A request fits if on each instance
    /// neither a block's own slots nor those of its pool are exceeded.
    pub pool: BlockId,
    /// Where its copies are, and how it is armed and read.
    pub attributes: Attributes,
    /// The bits of an event number that reach the hardware. Zero where AMD's builder drops the number.
    pub event_mask: u32,
    /// What a select register gets beside the event.
    pub select_base: u32,
    pub(super) register_names: Name,
    instance_count: u16,
    slot_count: u8,
    rows: u8,
    table: [Slot; Block::MAX_SLOTS],
}

impl Block {
    /// The most slots that a block's table holds.
    pub(crate) const MAX_SLOTS: usize = 16;
    /// The most instances that `GRBM_GFX_INDEX` tells apart on every generation.
    pub(crate) const MAX_INSTANCES: usize = 128;
    /// The first of an [`SPI`](Attributes::SPI) block's special events.
    pub const FIRST_SPECIAL_EVENT: u32 = 0x100_0000;

    /// A block with one instance, ten bits of event number, and no slots yet.
    pub const fn new(name: &str, id: u32) -> Self {
        let no_slot = Slot {
            select: Register::NONE,
            control: Register::NONE,
            lo: Register::NONE,
            hi: Register::NONE,
        };
        Self {
            name: Name::new(name),
            id: BlockId(id),
            pool: BlockId(id),
            attributes: Attributes::empty(),
            event_mask: 0x3ff,
            select_base: 0,
            register_names: Name::new(""),
            instance_count: 1,
            slot_count: 0,
            rows: 0,
            table: [no_slot; Self::MAX_SLOTS],
        }
    }

    /// Whether it has any of `attributes`.
    pub const fn has(&self, attributes: Attributes) -> bool {
        self.attributes.has(attributes)
    }

    /// How many instances a request may name.
    pub fn instance_count(&self) -> u32 {
        u32::from(self.instance_count).min(Self::MAX_INSTANCES as u32)
    }

    /// How many events one instance counts at once.
    pub fn slot_count(&self) -> u32 {
        u32::from(self.slot_count).min(Self::MAX_SLOTS as u32)
    }

    /// The slots of `instance`.
    #[inline]
    pub fn slots_of(&self, instance: u32) -> &[Slot] {
        let all = self.all_slots();
        let count = self.slot_count() as usize;
        // Each I/O die repeats the same registers, so a table lists one die's instances.
        let first = if all.len() > count {
            (instance as usize).wrapping_mul(count) % all.len()
        } else {
            0
        };
        all.get(first..first + count).unwrap_or_default()
    }

    pub(super) fn all_slots(&self) -> &[Slot] {
        self.table.get(..self.rows.into()).unwrap_or_default()
    }
}

/// The words of a table. They are meant for constants, where a row too many fails the build.
impl Block {
    /// With this many instances.
    #[must_use]
    pub const fn instances(mut self, count: u16) -> Self {
        self.instance_count = count;
        self
    }

    /// With these attributes too.
    #[must_use]
    pub const fn is(mut self, attributes: &[Attributes]) -> Self {
        self.attributes = Attributes::of(&[self.attributes, Attributes::of(attributes)]);
        self
    }

    /// With a select value of `base | event & event_mask`.
    #[must_use]
    pub const fn select(mut self, base: u32, event_mask: u32) -> Self {
        self.select_base = base;
        self.event_mask = event_mask;
        self
    }

    /// With a slot for each row of `[select, lo, hi]` offsets. A `hi` of 0 makes a 32-bit counter.
    #[must_use]
    pub const fn slots(mut self, segment: Segment, rows: &[[u32; 3]]) -> Self {
        let mut row = 0;
        while row < rows.len() {
            let [select, lo, hi] = rows[row];
            let hi = if hi == 0 {
                Register::NONE
            } else {
                segment.at(hi)
            };
            self.table[row] = Slot {
                select: segment.at(select),
                control: Register::NONE,
                lo: segment.at(lo),
                hi,
            };
            row += 1;
        }
        self.rows = row as u8;
        self.slot_count = row as u8;
        self
    }

    /// With `count` slots from the row `first` on. Selects are `select_step` apart, and each result takes two dwords.
    #[must_use]
    pub const fn slot_run(
        self,
        segment: Segment,
        count: usize,
        first: [u32; 3],
        select_step: u32,
    ) -> Self {
        let mut rows = [first; Self::MAX_SLOTS];
        let mut row = 1;
        while row < count {
            let [select, lo, hi] = rows[row - 1];
            rows[row] = [
                select + select_step,
                lo + 2,
                if hi == 0 { 0 } else { hi + 2 },
            ];
            row += 1;
        }
        self.slots(segment, rows.split_at(count).0)
    }

    /// With a further slot for each offset in `selects`, all behind one `[control, lo, hi]`.
    #[must_use]
    pub const fn shared_slots(
        mut self,
        segment: Segment,
        selects: Range<u32>,
        [control, lo, hi]: [u32; 3],
    ) -> Self {
        const ENABLE: u32 = 1 << 28;
        let control = segment.at(control);
        let lo = segment.at(lo);
        let hi = segment.at(hi);
        let mut select = selects.start;
        while select < selects.end {
            self.table[self.rows as usize] = Slot {
                select: segment.at(select),
                control,
                lo,
                hi,
            };
            self.rows += 1;
            select += 1;
        }
        self.slot_count = self.rows;
        self.select(ENABLE, 0xff).is(&[Attributes::SHARED_RESULT])
    }

    /// With `register` as the control of every slot.
    #[must_use]
    pub const fn control(mut self, register: Register) -> Self {
        let mut row = 0;
        while row < self.rows as usize {
            self.table[row].control = register;
            row += 1;
        }
        self
    }

    /// With its slots dealt out in order, `count` to each instance.
    #[must_use]
    pub const fn slots_per_instance(mut self, count: u8) -> Self {
        self.slot_count = count;
        self.is(&[Attributes::EXPLICIT_INSTANCE])
    }

    /// Using up the slots of `pool`.
    #[must_use]
    pub const fn shares_slots_with(mut self, pool: &Self) -> Self {
        self.pool = pool.id;
        self
    }

    /// With register names that begin as `pattern`, where `#` is the slot and `@` the instance. Without this they
    /// begin with the block's name and `_PERFCOUNTER#`.
    #[must_use]
    pub const fn registers_named(mut self, pattern: &str) -> Self {
        self.register_names = Name::new(pattern);
        self
    }
}

/// A chip's blocks. It derefs to a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Blocks {
    count: u32,
    table: [Block; Blocks::MAX],
}

impl Blocks {
    /// The most blocks that a chip has.
    pub const MAX: usize = 36;

    /// A chip that has `blocks`.
    pub const fn new(blocks: &[Block]) -> Self {
        Self {
            count: 0,
            table: [Block::new("", 0); Self::MAX],
        }
        .with(blocks)
    }

    /// These blocks, with each of `blocks` added, or put in the place of the one that has its id.
    #[must_use]
    pub const fn with(mut self, mut blocks: &[Block]) -> Self {
        while let [block, rest @ ..] = blocks {
            let mut row = 0;
            while row < self.count && self.table[row as usize].id.0 != block.id.0 {
                row += 1;
            }
            self.table[row as usize] = *block;
            self.count += (row == self.count) as u32;
            blocks = rest;
        }
        self
    }

    /// The block called `name`, for a table that takes it over from a relative.
    ///
    /// # Panics
    ///
    /// If there is none, which in a constant fails the build. [`Chip::block_named`](super::Chip::block_named) is for
    /// names that are known only at run time.
    pub const fn take(&self, name: &str) -> Block {
        let mut row = 0;
        while !self.table[row].name.is(&Name::new(name)) {
            row += 1;
        }
        self.table[row]
    }
}

impl Deref for Blocks {
    type Target = [Block];

    fn deref(&self) -> &[Block] {
        self.table.get(..self.count as usize).unwrap_or_default()
    }
}
