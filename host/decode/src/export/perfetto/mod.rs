//! A dispatch as a native Perfetto trace, written as it is decoded.

mod clock;
mod markers;
mod proto;
mod records;
mod waves;

use super::ExportError;
use super::first_pass::{Engine, FirstPass};
use super::listing::marked;
use crate::decode::{Detail, Observer, Stitched};
use clock::Clock;
use proto::{Track, Writer};
use records::RecordTracks;
use std::path::Path;
use waves::WaveTracks;
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_core::sqtt::Records;

/// Where the tracks of an engine come, from the top.
mod rank {
    pub(super) const EVENTS: u32 = 0;
    pub(super) const OCCUPANCY: u32 = 1;
    pub(super) const OCCUPANCY_BY_UNIT: u32 = 2;
    pub(super) const COUNTERS: u32 = 3;
    pub(super) const SHADER_DATA: u32 = 4;
    pub(super) const OTHER_SIMD: u32 = 5;
    pub(super) const MARKERS: u32 = 6;
    pub(super) const WAVES: u32 = 7;
}

/// What all tracks of one engine are drawn with.
struct Canvas<'a, 'w> {
    out: &'a mut Writer<'w>,
    first_pass: &'a FirstPass<'a>,
    engine: &'a Engine<'a>,
    clock: &'a Clock,
    group: Track,
}

struct EngineTracks<'a, 'w> {
    canvas: Canvas<'a, 'w>,
    waves: WaveTracks,
    records: RecordTracks<'a>,
}

impl Observer for EngineTracks<'_, '_> {
    fn records(&mut self, records: Records<'_>) {
        self.records.add(&mut self.canvas, records);
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.waves.add(&mut self.canvas, piece);
    }

    fn has_enough(&self) -> bool {
        self.canvas.out.has_failed()
    }
}

/// Each engine's clock, and what the user must know to read times off it.
fn clocks(first_pass: &FirstPass<'_>) -> (Vec<Clock>, String) {
    let stated = first_pass
        .engines
        .iter()
        .map(|engine| engine.decoded.summary.realtime_hz)
        .find(|hz| *hz > 0);
    let pairs: Vec<_> = first_pass
        .engines
        .iter()
        .map(|engine| (engine.trace.engine, &engine.early_records.clock[..]))
        .collect();
    match (
        clock::common(&pairs, stated.unwrap_or(clock::USUAL_HZ)),
        stated,
    ) {
        (Some(clocks), Some(_)) => (clocks, "real time".to_owned()),
        (Some(clocks), None) => (
            clocks,
            format!(
                "real time, if its clock is {} MHz",
                clock::USUAL_HZ / 1_000_000
            ),
        ),
        (None, _) => (
            vec![clock::of_cycles(); pairs.len()],
            "1 ns is 1 cycle, and engines are not aligned".to_owned(),
        ),
    }
}

/// Whether a file that starts like this is one of ours: the packet that clears sequence 1, then a dispatch's track.
pub(super) fn is_timeline(start: &str) -> bool {
    start.starts_with("\x0a\x04\x50\x01\x68\x01") && start.contains("Dispatch ")
}

pub(super) fn write(first_pass: &FirstPass<'_>, path: &Path) -> Result<(), ExportError> {
    let mut file = OutputFile::create(path)?;
    let mut out = Writer::new(&mut file);
    let (clocks, scale) = clocks(first_pass);
    let counter_names = first_pass.counter_names();
    let title = marked(
        &format!("Dispatch {} ({scale})", first_pass.dispatch.id),
        first_pass.dispatch,
    );
    let root = out.track(None, 0, &title);
    for (engine, clock) in first_pass.engines.iter().zip(&clocks) {
        let borrowed = clock
            .borrowed_from
            .map(|other| format!(" (by the clock of {other})"))
            .unwrap_or_default();
        let group = out.track(
            Some(root),
            engine.trace.engine,
            &format!("Engine {}{borrowed}", engine.trace.engine),
        );
        let mut canvas = Canvas {
            out: &mut out,
            first_pass,
            engine,
            clock,
            group,
        };
        if let Some(markers) = &engine.markers {
            markers::draw(&mut canvas, markers);
        }
        let waves = WaveTracks::new(&mut canvas);
        let records = RecordTracks::new(&mut canvas, &counter_names);
        first_pass.replay(
            engine,
            Detail::PIECES,
            &mut EngineTracks {
                canvas,
                waves,
                records,
            },
        )?;
    }
    out.finish().map_err(|cause| WriteError::new(path, cause))?;
    Ok(file.finish()?)
}
