//! A dispatch's waves, as the page holds them.

use super::listing::Listing;
use super::recorder::{KeptWave, Recorder};
use super::steps::{STATES, base64};
use crate::decode::Decoded;
use crate::report::Ride;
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
    turn: i64,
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
        let (at, finished) = (wave.location, wave.is_finished());
        Self(
            wave.serial,
            at.simd,
            at.slot,
            cycles.start,
            cycles.end,
            finished,
            instructions,
            kept,
            base64(&steps),
        )
    }
}

impl Timeline {
    pub(super) fn new(mut rides: Vec<Ride<Recorder>>, listing: &Listing) -> Self {
        // An engine that was not asked for instructions still reports waves, which would look idle.
        rides.retain(|ride| ride.decoded.health.instructions > 0);
        let spans = rides.iter().filter_map(|ride| ride.observer.span.as_ref());
        let cycles = spans
            .map(|span| span.end - span.start)
            .max()
            .unwrap_or(0)
            .max(1);
        let (mut activity, mut engines) = (vec![[0.0; STATES]; COLUMNS], Vec::new());
        for Ride {
            engine,
            observer,
            decoded,
            ..
        } in rides
        {
            let (Some(span), Some(first)) = (observer.span, observer.waves.first()) else {
                continue;
            };
            observer
                .activity
                .spread(&span, cycles as f64 / COLUMNS as f64, &mut activity);
            engines.push(Engine {
                engine,
                cu: first.wave.location.cu,
                turn: observer.turn,
                begin: span.start,
                end: span.end,
                cut_at: observer.cut_at,
                rows: rows(&decoded, listing),
                waves: observer.waves.into_iter().map(Wave::from).collect(),
            });
        }
        activity
            .iter_mut()
            .flatten()
            .for_each(|waves| *waves = (*waves * 100.0).round() / 100.0);
        Self {
            cycles,
            activity,
            engines,
        }
    }
}

fn rows(decoded: &Decoded, listing: &Listing) -> Vec<[usize; 3]> {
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
