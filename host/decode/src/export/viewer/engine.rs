//! The files of one shader engine: its waves, counters, shader data and the neighbouring SIMD's instructions.

use super::folder::Draft;
use super::states::StateChanges;
use super::wait_lists::WaitLists;
use crate::capture::IndexEntry;
use crate::decode::{Observer, Stitched};
use crate::export::Rows;
use crate::export::first_pass::Engine;
use crate::export::listing::Listing;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use wavetap_capture::output::WriteError;
use wavetap_core::sqtt::{
    CounterSample, Location, Occupancy, OtherSimd, Records, ShaderData, Summary,
};

/// What the files for all engines need of one.
#[derive(Default)]
pub(super) struct Written {
    pub(super) number: u32,
    /// By SIMD, slot and ordinal.
    pub(super) waves: BTreeMap<u8, BTreeMap<u8, BTreeMap<usize, IndexEntry>>>,
    pub(super) shader_data: Vec<IndexEntry>,
    pub(super) other_simd: Vec<IndexEntry>,
    pub(super) occupancy: Vec<Occupancy>,
    pub(super) states: StateChanges,
}

pub(super) struct EngineWriter<'a> {
    draft: &'a Draft,
    engine: &'a Engine<'a>,
    listing: &'a Listing,
    /// The row of each line.
    rows: Vec<u32>,
    counters: Vec<CounterSample>,
    written: Written,
    failure: Option<WriteError>,
}

#[derive(Serialize)]
struct WaveFile<W> {
    duration: i64,
    name: String,
    num_insts: usize,
    num_stitched: usize,
    wave: W,
}

#[derive(Serialize)]
struct WaveBody<I, T, W> {
    begin: i64,
    cu: u8,
    end: i64,
    id: usize,
    instructions: I,
    simd: u8,
    slot: u8,
    timeline: T,
    waitcnt: W,
}

impl<'a> EngineWriter<'a> {
    pub(super) fn new(draft: &'a Draft, engine: &'a Engine<'a>, listing: &'a Listing) -> Self {
        let written = Written {
            number: engine.trace.engine,
            ..Written::default()
        };
        Self {
            draft,
            engine,
            listing,
            rows: Vec::new(),
            counters: Vec::new(),
            written,
            failure: None,
        }
    }

    fn wave(&mut self, piece: &Stitched<'_>) -> Result<(), WriteError> {
        let Location { cu, simd, slot } = piece.wave.location;
        let begin = piece.wave.begin;
        let end = piece.wave.end;
        self.listing
            .number(piece.program, &self.engine.decoded, &mut self.rows);
        let rows = piece.lines.iter().map(|line| self.rows[line.index()]);
        let mut waits = WaitLists::new(self.engine.decoded.info.generation);
        for (line, row) in piece.lines.iter().zip(rows.clone()) {
            waits.execute(&piece.program[*line].instruction, row);
        }
        let instructions = piece.instructions.iter().zip(rows.clone());
        let instructions = instructions
            .map(|(it, row)| (it.time(), it.category().0, it.stall(), it.duration(), row));
        let timeline = Rows(
            piece
                .timeline
                .iter()
                .map(|span| (span.state().0, span.cycles())),
        );
        let waitcnt = Rows(
            waits
                .lists()
                .map(|(wait, awaited)| (wait, Rows(awaited.iter().map(|row| (row, 0))))),
        );

        let earlier = self
            .written
            .waves
            .entry(simd)
            .or_default()
            .entry(slot)
            .or_default();
        let id = earlier.len();
        let engine = self.written.number;
        let name = format!("se{engine}_sm{simd}_sl{slot}_wv{id}.json");
        let file = WaveFile {
            duration: end - begin,
            name: format!("SE{engine}"),
            num_insts: piece.instructions.len(),
            num_stitched: rows.filter(|row| *row != 0).count(),
            wave: WaveBody {
                begin,
                cu,
                end,
                id,
                instructions: Rows(instructions),
                simd,
                slot,
                timeline,
                waitcnt,
            },
        };
        self.draft.json(&name, &file)?;
        earlier.insert(id, (name, begin, end));
        self.written.states.add(begin, piece.timeline);
        Ok(())
    }

    fn shader_data(&mut self, batch: &[ShaderData]) -> Result<(), WriteError> {
        let (Some(first), Some(last)) = (batch.first(), batch.last()) else {
            return Ok(());
        };
        let name = format!(
            "shaderdata_{}_{}.json",
            self.written.number,
            self.written.shader_data.len()
        );
        let row = |it: &ShaderData| {
            (
                it.time,
                it.value,
                it.location.cu,
                it.location.simd,
                it.location.slot,
                it.flags,
            )
        };
        let file = json!({
            "type": "shaderdata",
            "begin_time": first.time,
            "end_time": last.time,
            "records_count": batch.len(),
            "records_schema": ["time", "value", "cu", "simd", "wave_id", "flags"],
            "records": Rows(batch.iter().map(row)),
        });
        self.draft.json(&name, &file)?;
        self.written.shader_data.push((name, first.time, last.time));
        Ok(())
    }

    fn other_simd(&mut self, batch: &[OtherSimd]) -> Result<(), WriteError> {
        let (Some(first), Some(last)) = (batch.first(), batch.last()) else {
            return Ok(());
        };
        let name = format!(
            "other_simd_se{}_{}.json",
            self.written.number,
            self.written.other_simd.len()
        );
        let end = last.time + i64::from(last.cycles);
        let file = json!({
            "type": "OTHER_SIMD_INSTRUCTIONS",
            "begin_time": first.time,
            "end_time": end,
            "wgp": first.cu,
            "instructions_count": batch.len(),
            "instructions_schema": ["time", "duration", "category"],
            "instructions": Rows(batch.iter().map(|it| (it.time, it.cycles, it.category.0))),
        });
        self.draft.json(&name, &file)?;
        self.written.other_simd.push((name, first.time, end));
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Written, WriteError> {
        self.failure.map_or(Ok(()), Err)?;
        if !self.counters.is_empty() {
            let rows = self.counters.iter().map(
                |&CounterSample {
                     time,
                     values: [a, b, c, d],
                     cu,
                     bank,
                     ..
                 }| (time, a, b, c, d, cu, bank),
            );
            let name = format!("se{}_perfcounter.json", self.written.number);
            self.draft
                .json(&name, &BTreeMap::from([("data", Rows(rows))]))?;
        }
        Ok(self.written)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Self) -> Result<(), WriteError>) {
        if self.failure.is_none() {
            self.failure = write(self).err();
        }
    }
}

impl Observer for EngineWriter<'_> {
    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Occupancy(batch) => self.written.occupancy.extend(batch),
            Records::Counters(batch) => self.counters.extend(batch),
            Records::ShaderData(batch) if self.engine.unpacked_words().is_none() => {
                self.attempt(|writer| writer.shader_data(batch));
            }
            Records::OtherSimd(batch) => self.attempt(|writer| writer.other_simd(batch)),
            _ => {}
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        // rocprofv3 leaves out a wave that has nothing to show, and so does not count it in the names.
        if !piece.instructions.is_empty() || piece.timeline.len() >= 3 {
            self.attempt(|writer| writer.wave(piece));
        }
    }

    fn end(&mut self, _summary: &Summary) {
        if let Some(words) = self.engine.unpacked_words() {
            self.attempt(|writer| writer.shader_data(words));
        }
    }

    fn has_enough(&self) -> bool {
        self.failure.is_some()
    }
}
