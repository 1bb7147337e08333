//! A dispatch's waves, as the page holds them.

use super::listing::Listing;
use super::recorder::{KeptWave, Recorder};
use super::steps::STATES;
use crate::decode::Decoded;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};

use serde::Serialize;
use wavetap_core::sqtt::Pc;

/// How many columns the overview has.
const COLUMNS: usize = 512;

#[derive(Debug, Serialize)]
pub(super) struct Timeline {
    /// The longest of the engines' spans.
    cycles: i64,
    /// For each of some equal parts of that time, the mean number of waves in each state.
    activity: Vec<[f64; STATES]>,
    engines: Vec<Engine>,
}

/// Times are on its trace's own clock.
#[derive(Debug, Serialize)]
struct Engine {
    engine: u32,
    cu: u8,
    issue_cycles: i64,
    begin: i64,
    end: i64,
    cut_at: Option<i64>,
    /// Runs of a first line of the trace's program, its row in the listing, and a count.
    rows: Vec<[usize; 3]>,
    waves: Vec<Wave>,
}

/// Number, SIMD, slot, start, end, whether it finished, instructions, how many of those are kept, and their steps.
#[derive(Debug, Serialize)]
struct Wave(u64, u8, u8, i64, i64, bool, u64, u64, String);

impl From<KeptWave> for Wave {
    fn from(
        KeptWave {
            wave,
            cycles,
            instructions,
            kept,
            steps,
        }: KeptWave,
    ) -> Self {
        let at = wave.location;
        let finished = wave.is_finished();
        Self(
            wave.serial,
            at.simd,
            at.slot,
            cycles.start,
            cycles.end,
            finished,
            instructions,
            kept,
            BASE64_STANDARD_NO_PAD.encode(steps),
        )
    }
}

/// One engine's waves, and the listing's rows for the lines of its program.
pub(super) struct RecordedEngine {
    pub engine: u32,
    pub recorder: Recorder,
    pub rows: Vec<[usize; 3]>,
}

impl Timeline {
    pub(super) fn new(recorded: Vec<RecordedEngine>) -> Self {
        let spans = recorded.iter().filter_map(|one| one.recorder.span.as_ref());
        let cycles = spans.map(|span| span.end - span.start).fold(1, i64::max);
        let mut activity = vec![[0.0; STATES]; COLUMNS];
        let mut engines = Vec::new();
        for RecordedEngine {
            engine,
            recorder,
            rows,
        } in recorded
        {
            let (Some(span), Some(first)) = (recorder.span, recorder.waves.first()) else {
                continue;
            };
            recorder
                .activity
                .spread(&span, cycles as f64 / COLUMNS as f64, &mut activity);
            engines.push(Engine {
                engine,
                cu: first.wave.location.cu,
                issue_cycles: recorder.issue_cycles,
                begin: span.start,
                end: span.end,
                cut_at: recorder.cut_at,
                rows,
                waves: recorder.waves.into_iter().map(Wave::from).collect(),
            });
        }
        // More decimals would only lengthen the page.
        for waves in activity.as_flattened_mut() {
            *waves = (*waves * 100.0).round() / 100.0;
        }
        Self {
            cycles,
            activity,
            engines,
        }
    }
}

/// The listing's rows for the lines of a trace's program, as [`Engine::rows`] has them.
pub(super) fn rows(decoded: &Decoded, listing: &Listing) -> Vec<[usize; 3]> {
    let mut runs = Vec::<[usize; 3]>::new();
    for (line, known) in decoded.program.lines().iter().enumerate().skip(1) {
        let row = decoded
            .locate(known.pc)
            .and_then(|(code, address)| listing.row_at(Pc::new(code.id, address)));
        match (row, runs.last_mut()) {
            (None, _) => {}
            (Some(row), Some([first, start, count]))
                if (*first + *count, *start + *count) == (line, row) =>
            {
                *count += 1
            }
            (Some(row), _) => runs.push([line, row, 1]),
        }
    }
    runs
}
