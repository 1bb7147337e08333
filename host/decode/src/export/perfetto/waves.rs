//! A track for each wave slot, with a slice for each wave and under it one for each instruction.

use super::proto::{Interned, Kind, Label, Table, Track, Value};
use super::{Canvas, rank};
use crate::code::demangle;
use crate::decode::Stitched;
use crate::export::listing::kernel_name;
use std::collections::HashMap;
use wavetap_core::sqtt::stitch::LineId;
use wavetap_core::sqtt::{Category, Executed, Location};

struct Slot {
    track: Track,
    /// The wave whose slice is open.
    wave: Option<u64>,
    /// The cycle of the latest event. Slices must nest, so no later one comes before it.
    reached: i64,
    /// When the instruction whose slice is open ends, unless the next starts sooner.
    open_until: Option<i64>,
}

impl Slot {
    fn advance(&mut self, canvas: &Canvas<'_, '_>, cycle: i64) -> u64 {
        self.reached = self.reached.max(cycle);
        canvas.clock.at(self.reached)
    }

    /// From gfx10 on a wave's instructions overlap, so each slice is cut where the next begins.
    fn end_instruction(&mut self, canvas: &mut Canvas<'_, '_>, at_latest: i64) {
        if let Some(end) = self.open_until.take() {
            let time = self.advance(canvas, end.min(at_latest));
            canvas.out.end(self.track, time);
        }
    }
}

/// What is the same for every execution of a row.
#[derive(Clone, Copy)]
struct RowLabel {
    category: Category,
    label: Label,
    address: Option<u64>,
    source: Option<Interned>,
}

/// The names of a slice's arguments.
struct Names {
    cycle: Interned,
    duration: Interned,
    stall: Interned,
    address: Interned,
    source: Interned,
}

pub(super) struct WaveTracks {
    /// A slot has more than one track only if the trace has two waves in it at once.
    slots: HashMap<Location, Vec<Slot>>,
    rows: Vec<u32>,
    labels: Vec<Option<RowLabel>>,
    names: Names,
}

impl WaveTracks {
    pub(super) fn new(canvas: &mut Canvas<'_, '_>) -> Self {
        let [cycle, duration, stall, address, source] =
            ["cycle", "cycles", "stall_cycles", "address", "source"]
                .map(|it| canvas.out.intern(Table::ArgumentName, it));
        Self {
            slots: Default::default(),
            rows: Vec::new(),
            labels: Default::default(),
            names: Names {
                cycle,
                duration,
                stall,
                address,
                source,
            },
        }
    }

    pub(super) fn add(&mut self, canvas: &mut Canvas<'_, '_>, piece: &Stitched<'_>) {
        canvas
            .first_pass
            .listing
            .number(piece.program, &canvas.engine.decoded, &mut self.rows);
        self.labels.resize(self.rows.len(), None);
        let mut slot = self.take_slot(canvas, piece);
        for (executed, line) in piece.instructions.iter().zip(piece.lines) {
            slot.end_instruction(canvas, executed.time());
            self.begin_instruction(canvas, &mut slot, *executed, *line);
        }
        if piece.last {
            slot.end_instruction(canvas, piece.wave.end);
            let time = slot.advance(canvas, piece.wave.end);
            canvas.out.end(slot.track, time);
            slot.wave = None;
        }
        self.slots
            .entry(piece.wave.location)
            .or_default()
            .push(slot);
    }

    /// The slot in which the wave's slice is open.
    fn take_slot(&mut self, canvas: &mut Canvas<'_, '_>, piece: &Stitched<'_>) -> Slot {
        let wave = piece.wave;
        let at = piece.wave.location;
        let slots = self.slots.entry(at).or_default();
        if let Some(own) = slots.iter().position(|slot| slot.wave == Some(wave.serial)) {
            return slots.swap_remove(own);
        }
        // A wave's end is dated a little after its token, and so may follow the start of the next.
        let slack = i64::from(canvas.engine.decoded.info.issue_cycles).max(4);
        let free = slots
            .iter()
            .position(|slot| slot.wave.is_none() && slot.reached <= wave.begin + slack);
        let mut slot = free.map(|free| slots.swap_remove(free)).unwrap_or_else(|| {
            let rank = rank::WAVES + u32::from_be_bytes([0, at.cu, at.simd, at.slot]);
            let name = format!("CU {} SIMD {} slot {}", at.cu, at.simd, at.slot);
            Slot {
                track: canvas.out.track(Some(canvas.group), rank, &name),
                wave: None,
                reached: 0,
                open_until: None,
            }
        });
        let entry = piece
            .lines
            .iter()
            .find(|line| **line != LineId::NONE)
            .map(|line| piece.program[*line].pc);
        let name = entry.map_or_else(
            || "wave".to_owned(),
            |entry| demangle(&kernel_name(&canvas.engine.decoded, entry)),
        );
        let label = canvas.out.label("wave", &name);
        let time = slot.advance(canvas, wave.begin);
        canvas.out.mark(
            slot.track,
            time,
            Kind::Begin,
            label,
            &[(self.names.cycle, Value::Number(wave.begin))],
        );
        Slot {
            wave: Some(wave.serial),
            ..slot
        }
    }

    fn begin_instruction(
        &mut self,
        canvas: &mut Canvas<'_, '_>,
        slot: &mut Slot,
        executed: Executed,
        line: LineId,
    ) {
        let known = &mut self.labels[line.index()];
        let row = known.filter(|row| row.category == executed.category());
        let row = *known.insert(
            row.unwrap_or_else(|| describe(canvas, self.rows[line.index()], executed.category())),
        );
        let names = &self.names;
        let mut arguments = [(names.cycle, Value::Number(executed.time())); 5];
        let others = [
            Some((names.duration, Value::Number(executed.duration()))),
            Some((names.stall, Value::Number(executed.stall()))),
            row.address
                .map(|address| (names.address, Value::Address(address))),
            row.source.map(|source| (names.source, Value::Text(source))),
        ];
        let count = arguments[1..]
            .iter_mut()
            .zip(others.into_iter().flatten())
            .map(|(to, from)| *to = from)
            .count();
        let time = slot.advance(canvas, executed.time());
        canvas.out.mark(
            slot.track,
            time,
            Kind::Begin,
            row.label,
            &arguments[..=count],
        );
        slot.open_until = Some(executed.end());
    }
}

/// An instruction without an address is named for its category.
fn describe(canvas: &mut Canvas<'_, '_>, row: u32, category: Category) -> RowLabel {
    let kind = category.to_string();
    let row = match row {
        0 => None,
        row => canvas.first_pass.listing.rows.get(row as usize),
    };
    let source = row
        .map(|row| &row.source)
        .filter(|source| !source.is_empty());
    RowLabel {
        category,
        label: canvas.out.label(&kind, row.map_or(&kind, |row| &row.text)),
        address: row.map(|row| row.address),
        source: source.map(|source| canvas.out.intern(Table::ArgumentText, source)),
    }
}
