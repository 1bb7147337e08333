//! The order of the output buffer's cells, which the read stream and the results both follow.
//!
//! First come the counters outside the XCCs, one cell each. Then, for each XCC, each counter's copies by engine, array
//! and WGP. Last, for each I/O die, its chiplet counters.

use super::layout::CELL_BYTES;
use super::{Counter, Layout};
use crate::BuildError;
use crate::chip::{Attributes, Block};
use crate::topology::Gpu;

/// Where on a device a value was counted. A dimension that the block does not have is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Coordinates {
    /// The compute die.
    pub xcc: Option<u8>,
    /// The I/O die, for a block of which each has a copy.
    pub io_die: Option<u8>,
    /// The shader engine, counted within its XCC.
    pub engine: Option<u8>,
    /// The shader array.
    pub array: Option<u8>,
    /// The workgroup processor.
    pub wgp: Option<u8>,
    /// The instance, as in the request.
    pub instance: u8,
}

/// How much of a cell the read stream writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Nothing: the WGP is fused off, or the event is a special one.
    Absent,
    /// The low half, as the counter has 32 bits.
    Bits32,
    /// All of it.
    Bits64,
}

/// What one 64-bit cell of the output buffer stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// Its place in the buffer, in cells.
    pub index: usize,
    /// The index of its event in the request.
    pub event: usize,
    /// Where it is counted.
    pub at: Coordinates,
    /// How much of it is written.
    pub width: Width,
}

impl Cell {
    /// Its value in `output`; `None` if no packet writes it or `output` is too short.
    #[inline]
    pub fn value(&self, output: &[u8]) -> Option<u64> {
        let bytes = output.get(self.index.checked_mul(CELL_BYTES as usize)?..)?;
        match self.width {
            Width::Absent => None,
            Width::Bits32 => bytes
                .first_chunk()
                .map(|&low| u32::from_le_bytes(low).into()),
            Width::Bits64 => bytes.first_chunk().map(|&both| u64::from_le_bytes(both)),
        }
    }
}

/// One value of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// The index of the event in the request.
    pub event: usize,
    /// Where it was counted.
    pub at: Coordinates,
    /// The count; `None` where nothing was measured.
    pub value: Option<u64>,
}

/// The part of the output that a block's cells are in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Region {
    Device,
    Xcc,
    Chiplet,
}

impl Region {
    #[inline]
    pub(super) fn of(block: &Block) -> Self {
        match block {
            _ if block.has(Attributes::IO_DIE) => Self::Device,
            _ if block.has(Attributes::CHIPLET) => Self::Chiplet,
            _ => Self::Xcc,
        }
    }
}

/// One copy of a block within its die.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) engine: u32,
    pub(super) array: u32,
    pub(super) wgp: u32,
}

/// The copies of a block within its die, in the order of their cells.
#[derive(Clone)]
pub(super) struct Places {
    next: Place,
    end: Place,
}

impl Places {
    #[inline]
    pub(super) fn of(block: &Block, gpu: &Gpu<'_>) -> Self {
        let size = |dimension, size| {
            if block.has(dimension) && Region::of(block) == Region::Xcc {
                size
            } else {
                1
            }
        };
        let end = Place {
            engine: size(Attributes::PER_SE, gpu.engines_per_xcc()),
            array: size(Attributes::PER_SA, gpu.topology().arrays_per_engine),
            wgp: size(Attributes::PER_WGP, gpu.wgps_per_array()),
        };
        Self {
            next: Place::default(),
            end,
        }
    }

    pub(super) fn total(&self) -> usize {
        (self.end.engine * self.end.array * self.end.wgp) as usize
    }
}

impl Iterator for Places {
    type Item = Place;

    #[inline]
    fn next(&mut self) -> Option<Place> {
        let place @ Place { engine, array, wgp } = self.next;
        self.next = match place {
            _ if engine == self.end.engine => return None,
            _ if wgp + 1 < self.end.wgp => Place {
                wgp: wgp + 1,
                ..place
            },
            _ if array + 1 < self.end.array => Place {
                engine,
                array: array + 1,
                wgp: 0,
            },
            _ => Place {
                engine: engine + 1,
                array: 0,
                wgp: 0,
            },
        };
        Some(place)
    }
}

impl<'a> Layout<'a> {
    /// What each cell of the request's events stands for, in the order of the buffer.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let nowhere = Coordinates::default();
        let xccs = self.gpu.xccs().map(move |xcc| {
            (
                Region::Xcc,
                Coordinates {
                    xcc: Some(xcc.0),
                    ..nowhere
                },
            )
        });
        let io_dies = (0..).zip(self.gpu.io_die_leaders());
        let chiplets = io_dies.map(move |(die, _)| {
            (
                Region::Chiplet,
                Coordinates {
                    io_die: Some(die),
                    ..nowhere
                },
            )
        });
        let dies = [(Region::Device, nowhere)]
            .into_iter()
            .chain(xccs)
            .chain(chiplets);
        let counters = dies
            .flat_map(|(region, die)| self.counters_in(region).map(move |counter| (counter, die)));
        let cells = counters.flat_map(|(counter, die)| self.cells_of(counter, die));
        cells.enumerate().filter_map(|(index, (event, at, width))| {
            Some(Cell {
                index,
                event: event?,
                at,
                width,
            })
        })
    }

    /// The values in an `output` buffer that the read stream has filled.
    pub fn results(&self, output: &[u8]) -> Result<impl Iterator<Item = Sample>, BuildError> {
        if output.len() < self.output_bytes() {
            return Err(BuildError::ShortBuffer {
                what: "the counter output",
                needed: self.output_bytes(),
                given: output.len(),
            });
        }
        Ok(self.cells().map(|cell| Sample {
            event: cell.event,
            at: cell.at,
            value: cell.value(output),
        }))
    }

    pub(super) fn counters_in(&self, region: Region) -> impl Iterator<Item = Counter<'a>> {
        self.counters()
            .filter(move |counter| Region::of(counter.block) == region)
    }

    /// Whether `block` has a copy at a place, which it does unless that is a fused-off WGP.
    #[inline]
    pub(super) fn exists(&self, block: &Block) -> impl Fn(Place) -> bool + use<'_, 'a> {
        let per_wgp = block.has(Attributes::PER_WGP);
        move |place| !per_wgp || self.gpu.has_wgp(place.engine, place.array, place.wgp)
    }

    pub(super) fn count_cells(&self) -> usize {
        let xccs = self.gpu.xccs().count();
        let io_dies = self.gpu.io_die_leaders().count();
        let cells = |block| match Region::of(block) {
            Region::Device => 1,
            Region::Xcc => xccs * Places::of(block, &self.gpu).total(),
            Region::Chiplet => io_dies,
        };
        self.counters().map(|counter| cells(counter.block)).sum()
    }

    fn cells_of(
        &self,
        counter: Counter<'a>,
        die: Coordinates,
    ) -> impl Iterator<Item = (Option<usize>, Coordinates, Width)> {
        let width = match counter.registers().hi.exists() {
            _ if counter.is_special() => Width::Absent,
            true => Width::Bits64,
            false => Width::Bits32,
        };
        let exists = self.exists(counter.block);
        Places::of(counter.block, &self.gpu).map(move |place| {
            let along =
                |dimension, position: u32| counter.block.has(dimension).then_some(position as u8);
            let at = Coordinates {
                engine: along(Attributes::PER_SE, place.engine),
                array: along(Attributes::PER_SA, place.array),
                wgp: along(Attributes::PER_WGP, place.wgp),
                instance: counter.instance as u8,
                ..die
            };
            (
                counter.event,
                at,
                if exists(place) { width } else { Width::Absent },
            )
        })
    }
}
