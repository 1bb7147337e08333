//! A dispatch's traces as tables. `python/wavetap/_trace.py` has the NumPy type of each row.

use bytemuck::{Pod, Zeroable, cast_slice};
use std::collections::HashMap;
use wavetap_core::sqtt::stitch::Line;
use wavetap_core::sqtt::{Location, Records};
use wavetap_trace::capture::TracedDispatch;
use wavetap_trace::decode::{DecodeError, Decoded, Detail, Observer, Options, Stitched, decode};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wave {
    begin: i64,
    end: i64,
    first: i64,
    count: i64,
    engine: u32,
    location: Location,
    finished: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Instruction {
    time: i64,
    duration: i32,
    stall: i32,
    wave: u32,
    line: u32,
    category: u8,
    padding: [u8; 7],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Occupancy {
    time: i64,
    engine: u32,
    location: Location,
    start: u8,
}

/// A code object and an ELF address.
type Place = [u64; 2];

#[derive(Default)]
pub(crate) struct Tables {
    waves: Vec<Wave>,
    instructions: Vec<Instruction>,
    lines: Vec<Place>,
    occupancy: Vec<Occupancy>,
    pub(crate) texts: Vec<String>,
    pub(crate) warnings: Vec<String>,
    line_at: HashMap<Place, u32>,
    engine: u32,
}

impl Tables {
    /// Decodes the traces of `engines`. One that is no trace is a warning, unless all are.
    pub(crate) fn decode(
        dispatch: &TracedDispatch,
        engines: &[u32],
        options: &Options,
    ) -> Result<Self, DecodeError> {
        // Line 0 stands for no address.
        let mut tables = Self {
            lines: vec![[0; 2]],
            texts: vec![String::new()],
            ..Self::default()
        };
        let mut used = false;
        let mut refusal = None;
        for trace in dispatch
            .traces
            .iter()
            .filter(|trace| engines.contains(&trace.engine))
        {
            let first = tables.instructions.len();
            tables.engine = trace.engine;
            match decode(dispatch, trace, options, Detail::WHOLE_WAVES, &mut tables) {
                Ok(decoded) => {
                    tables.renumber_lines(first, &decoded, options);
                    tables.warnings.extend(
                        decoded
                            .warnings
                            .iter()
                            .map(|text| format!("{}: {text}", trace.name)),
                    );
                    used = true;
                }
                // Rows from before a failed read have lines that nothing can name any more.
                Err(error) if tables.instructions.len() > first => return Err(error),
                Err(error) => {
                    tables.warnings.push(error.to_string());
                    refusal.get_or_insert(error);
                }
            }
        }
        match refusal {
            Some(error) if !used => Err(error),
            _ => Ok(tables),
        }
    }

    pub(crate) fn bytes(&self) -> [&[u8]; 4] {
        [
            cast_slice(&self.waves),
            cast_slice(&self.instructions),
            cast_slice(&self.lines),
            cast_slice(&self.occupancy),
        ]
    }

    /// Each trace numbers the lines in its own way. This gives the instructions from `first` on the dispatch's numbers.
    fn renumber_lines(&mut self, first: usize, decoded: &Decoded, options: &Options) {
        let numbers = decoded
            .program
            .lines()
            .iter()
            .skip(1)
            .map(|line| self.number(line, decoded, options));
        let numbers = Vec::from_iter(
            [0].into_iter()
                .chain(numbers.map(Option::unwrap_or_default)),
        );
        for instruction in &mut self.instructions[first..] {
            instruction.line = numbers[instruction.line as usize];
        }
    }

    fn number(&mut self, line: &Line, decoded: &Decoded, options: &Options) -> Option<u32> {
        let (code, address) = decoded.locate(line.pc)?;
        Some(*self.line_at.entry([code.id, address]).or_insert_with(|| {
            self.lines.push([code.id, address]);
            self.texts
                .push(code.text(address, &line.instruction, options.disassembler()));
            self.lines.len() as u32 - 1
        }))
    }
}

impl Observer for Tables {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Occupancy(batch) = records {
            self.occupancy.extend(batch.iter().map(|record| Occupancy {
                time: record.time,
                engine: self.engine,
                location: record.location,
                start: record.is_start().into(),
            }));
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        let wave = self.waves.len() as u32;
        self.waves.push(Wave {
            begin: piece.wave.begin,
            end: piece.wave.end,
            first: self.instructions.len() as i64,
            count: piece.instructions.len() as i64,
            engine: self.engine,
            location: piece.wave.location,
            finished: piece.wave.is_finished().into(),
        });
        self.instructions
            .extend(
                piece
                    .instructions
                    .iter()
                    .zip(piece.lines)
                    .map(|(executed, line)| Instruction {
                        time: executed.time(),
                        duration: executed.duration() as i32,
                        stall: executed.stall() as i32,
                        wave,
                        line: line.index() as u32,
                        category: executed.category().0,
                        padding: [0; 7],
                    }),
            );
    }
}
