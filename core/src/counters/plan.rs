//! Puts a request's events in order and gives each a slot.

use super::{Accumulate, Event, Request};
use crate::BuildError;
use crate::chip::{Attributes, Block, BlockId, Blocks, Features, Slot};
use crate::topology::Gpu;

/// More than any chip has slots.
pub(super) const MAX_COUNTERS: usize = 1280;

pub(super) type Entries = heapless::Vec<Entry, MAX_COUNTERS>;

/// A counter as a layout keeps it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    number: u32,
    /// Its place in the request, unless it was added here.
    event: Option<u16>,
    /// The row of its block in the chip's table.
    row: u8,
    instance: u8,
    slot: u8,
    accumulate: Accumulate,
}

/// A hardware counter that a layout programs.
#[derive(Clone, Copy, Debug)]
pub struct Counter<'a> {
    /// The index of its event in the request; `None` if the layout added it for its own needs.
    pub event: Option<usize>,
    /// Its block.
    pub block: &'a Block,
    /// Its instance.
    pub instance: u32,
    /// The event number that it selects, before masking.
    pub number: u32,
    /// Its slot.
    pub slot: u32,
}

impl Entry {
    #[inline]
    pub(super) fn counter(self, blocks: &[Block]) -> Counter<'_> {
        let event = self.event.map(usize::from);
        let block = &blocks[usize::from(self.row)];
        Counter {
            event,
            block,
            instance: self.instance.into(),
            number: self.number,
            slot: self.slot.into(),
        }
    }

    fn is_in(&self, rows: u64) -> bool {
        rows >> self.row & 1 != 0
    }

    fn is_plain_twin_of(self, other: Self) -> bool {
        (self.row, self.instance, self.number, self.accumulate)
            == (other.row, other.instance, other.number, Accumulate::No)
    }
}

impl Counter<'_> {
    /// Whether it is a special SPI event, which has cells but no slot and no value.
    #[inline]
    pub fn is_special(&self) -> bool {
        self.number >= Block::FIRST_SPECIAL_EVENT && self.block.has(Attributes::SPI)
    }

    #[inline]
    pub(super) fn registers(&self) -> Slot {
        self.block
            .slots_of(self.instance)
            .get(self.slot as usize)
            .copied()
            .unwrap_or_default()
    }

    pub(super) fn select_value(&self) -> u32 {
        self.block.select_base | self.number & self.block.event_mask
    }
}

/// Fills `entries` with what `request` programs, in order.
pub(super) fn plan(
    gpu: &Gpu<'_>,
    request: &Request<'_>,
    entries: &mut Entries,
) -> Result<(), BuildError> {
    let blocks: &[Block] = &gpu.chip().blocks;
    let mut row = 0;
    for (index, event) in request.events.iter().enumerate() {
        // Requests come block by block, so the last row is usually the right one.
        if blocks.get(row).is_none_or(|block| block.id != event.block) {
            row = row_of(blocks, event.block).ok_or(BuildError::UnknownBlock {
                gfx: gpu.topology().gfx,
                block: event.block,
            })?;
        }
        check(gpu, request, &blocks[row], event)?;
        let row = row as u8;
        let instance = event.instance as u8;
        let entry = Entry {
            number: event.number,
            event: Some(index as u16),
            row,
            instance,
            slot: 0,
            accumulate: event.accumulate,
        };
        add(entries, entry, request)?;
    }
    if entries
        .iter()
        .any(|entry| entry.accumulate != Accumulate::No)
    {
        arrange_sums(gpu, request, entries)?;
    }
    if gpu.chip().features.has(Features::GRBM_PRIMES_READS) {
        add_primer(blocks, request, entries)?;
    }
    if entries.is_empty() {
        return Err(BuildError::NoCounters);
    }
    deal_slots(gpu, entries)
}

fn row_of(blocks: &[Block], id: BlockId) -> Option<usize> {
    blocks.iter().position(|block| block.id == id)
}

#[inline]
fn add(entries: &mut Entries, entry: Entry, request: &Request<'_>) -> Result<(), BuildError> {
    entries.push(entry).map_err(|_| {
        let value = request.events.len().max(MAX_COUNTERS + 1) as u64;
        BuildError::OutOfRange {
            what: "the number of counters in one pass",
            value,
            min: 1,
            max: MAX_COUNTERS as u64,
        }
    })
}

fn check(
    gpu: &Gpu<'_>,
    request: &Request<'_>,
    block: &Block,
    event: &Event,
) -> Result<(), BuildError> {
    let gfx = gpu.topology().gfx;
    let instances = block.instance_count();
    if block.has(Attributes::UNVERIFIED) && !request.unverified_paths {
        Err(BuildError::UnverifiedBlock {
            gfx,
            block: block.name,
        })
    } else if event.instance >= instances {
        Err(BuildError::NoSuchInstance {
            gfx,
            block: block.name,
            instance: event.instance,
            instances,
        })
    } else if event.accumulate != Accumulate::No && !block.has(Attributes::ACCUMULATES) {
        Err(BuildError::CannotAccumulate {
            gfx,
            block: block.name,
        })
    } else {
        Ok(())
    }
}

/// A sum counts the slot before it, so each must follow the plain event that it sums.
fn arrange_sums(
    gpu: &Gpu<'_>,
    request: &Request<'_>,
    entries: &mut Entries,
) -> Result<(), BuildError> {
    let blocks: &[Block] = &gpu.chip().blocks;
    let order = |entry: &Entry| {
        (
            blocks[usize::from(entry.row)].id,
            entry.instance,
            entry.number,
            entry.accumulate,
            entry.event,
        )
    };
    entries.sort_unstable_by_key(order);
    for index in 0..entries.len() {
        let entry = entries[index];
        if entry.accumulate != Accumulate::No
            && !(index > 0 && entries[index - 1].is_plain_twin_of(entry))
        {
            add(
                entries,
                Entry {
                    event: None,
                    accumulate: Accumulate::No,
                    ..entry
                },
                request,
            )?;
        }
    }
    entries.sort_unstable_by_key(order);
    let [low, high] = gpu.chip().counters.accumulate_events;
    for entry in entries {
        entry.number = match entry.accumulate {
            Accumulate::No => entry.number,
            Accumulate::Low => low,
            Accumulate::High => high,
        };
    }
    Ok(())
}

fn add_primer(
    blocks: &[Block],
    request: &Request<'_>,
    entries: &mut Entries,
) -> Result<(), BuildError> {
    match blocks
        .iter()
        .position(|block| block.has(Attributes::GRBM))
        .map(|row| row as u8)
    {
        Some(row) if entries.iter().all(|entry| entry.row != row) => add(
            entries,
            Entry {
                number: 0,
                event: None,
                row,
                instance: 0,
                slot: 0,
                accumulate: Accumulate::No,
            },
            request,
        ),
        _ => Ok(()),
    }
}

fn deal_slots(gpu: &Gpu<'_>, entries: &mut [Entry]) -> Result<(), BuildError> {
    let blocks: &[Block] = &gpu.chip().blocks;
    let mut rows = entries
        .iter()
        .fold(0u64, |rows, entry| rows | 1 << entry.row);
    while rows != 0 {
        let block = &blocks[rows.trailing_zeros() as usize];
        let in_line = rows & rows_where(blocks, |other| takes_turns(block, other));
        let borrowers = rows_where(blocks, |other| {
            other.pool == block.id && !takes_turns(block, other)
        });
        let even_taken = if borrowers == 0 {
            0
        } else {
            entries
                .iter()
                .filter(|entry| entry.is_in(borrowers))
                .count()
        };
        if let Err(unserved) = deal(
            blocks,
            entries.iter_mut().filter(|entry| entry.is_in(in_line)),
            even_taken,
        ) {
            return Err(too_many(gpu, entries, &unserved));
        }
        rows &= !in_line;
    }
    Ok(())
}

/// Whether two blocks are dealt slots from the same row of registers, in turn.
fn takes_turns(block: &Block, other: &Block) -> bool {
    block.pool == other.pool
        && block.has(Attributes::EVEN_SLOTS) == other.has(Attributes::EVEN_SLOTS)
}

/// A bit for each block of the table that passes `test`.
fn rows_where(blocks: &[Block], test: impl Fn(&Block) -> bool) -> u64 {
    const { assert!(Blocks::MAX <= u64::BITS as usize) };
    blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| test(block))
        .fold(0, |rows, (row, _)| rows | 1 << row)
}

/// Deals each instance's slots out in order, passing over the first `even_taken` even ones. The error is the first
/// counter that gets none.
fn deal<'b, 'e>(
    blocks: &'b [Block],
    entries: impl Iterator<Item = &'e mut Entry>,
    even_taken: usize,
) -> Result<(), Counter<'b>> {
    let mut dealt = [0u8; Block::MAX_INSTANCES];
    for entry in entries {
        let counter = entry.counter(blocks);
        let dealt = &mut dealt[usize::from(entry.instance)];
        let turn = usize::from(*dealt);
        let slot = if turn < even_taken {
            2 * turn + 1
        } else {
            turn + even_taken
        };
        if !counter.is_special() {
            if slot >= counter.block.slot_count() as usize {
                return Err(counter);
            }
            *dealt += 1;
        }
        entry.slot = slot as u8;
    }
    Ok(())
}

#[cold]
fn too_many(gpu: &Gpu<'_>, entries: &[Entry], counter: &Counter<'_>) -> BuildError {
    let block = counter.block;
    let competes = |other: &Counter<'_>| {
        let same = if block.has(Attributes::EVEN_SLOTS) {
            other.block.id == block.id
        } else {
            other.block.pool == block.pool
        };
        same && other.instance == counter.instance && !other.is_special()
    };
    let asked = entries
        .iter()
        .map(|entry| entry.counter(&gpu.chip().blocks))
        .filter(competes)
        .count() as u32;
    BuildError::TooManyCounters {
        gfx: gpu.topology().gfx,
        block: block.name,
        slots: block.slot_count(),
        asked,
    }
}
