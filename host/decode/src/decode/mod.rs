//! Decodes a trace in one pass: tokens, waves and addresses go to an [`Observer`] as they are made.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_decode::capture::Capture;
//! use wavetap_decode::decode::{Detail, Observer, Options, Stitched, decode};
//!
//! struct Longest(i64);
//!
//! impl Observer for Longest {
//!     fn piece(&mut self, piece: &Stitched<'_>) {
//!         self.0 = piece.instructions.iter().fold(self.0, |longest, one| longest.max(one.duration()));
//!     }
//! }
//!
//! let (capture, options) = (Capture::open(&["results".into()], &[])?, Options::new(&Families::linked()));
//! let (dispatch, mut longest) = (&capture.traced()?[0], Longest(0));
//! let decoded = decode(dispatch, &dispatch.traces[0], &options, Detail::PIECES, &mut longest)?;
//! println!("the longest of {} instructions took {} cycles", decoded.health.instructions, longest.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod in_order;
mod locate;
mod options;
mod placed;
mod relay;
mod unknown_opcodes;
mod windows;

pub use error::DecodeError;
#[doc(hidden)]
pub use in_order::{Delivery, InOrder, Info};
pub use options::Options;
pub use placed::Code;
pub use wavetap_core::sqtt::Detail;
pub use wavetap_core::sqtt::stitch::Stitched;

use crate::capture::{Trace, TracedDispatch};
use locate::Locator;
use placed::Placement;
use std::ops::AddAssign;
use wavetap_core::sqtt::stitch::{LineId, Program, Stitcher};
use wavetap_core::sqtt::{
    Category, Damage, Executed, Pc, Piece, Records, Sink, Summary, TraceInfo,
};
use windows::Opened;

/// Takes what decoding finds.
pub trait Observer {
    /// Learns what the trace's header says, before anything else.
    fn begin(&mut self, _info: TraceInfo) {}

    /// Learns of a code object, before the first piece that runs in it.
    fn code(&mut self, _code: &Code) {}

    /// Takes a batch of records.
    fn records(&mut self, _records: Records<'_>) {}

    /// Takes the next instructions of a wave.
    fn piece(&mut self, _piece: &Stitched<'_>) {}

    /// Learns that every wave and instruction that begins before `time` has come.
    fn horizon(&mut self, _time: i64) {}

    /// Learns how decoding went, after everything else.
    fn end(&mut self, _summary: &Summary) {}

    /// Whether decoding may as well stop, as when the output can take no more.
    fn has_enough(&self) -> bool {
        false
    }
}

/// Both observers get everything.
impl<A: Observer, B: Observer> Observer for (A, B) {
    fn begin(&mut self, info: TraceInfo) {
        self.0.begin(info);
        self.1.begin(info);
    }

    fn code(&mut self, code: &Code) {
        self.0.code(code);
        self.1.code(code);
    }

    fn records(&mut self, records: Records<'_>) {
        self.0.records(records);
        self.1.records(records);
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.0.piece(piece);
        self.1.piece(piece);
    }

    fn horizon(&mut self, time: i64) {
        self.0.horizon(time);
        self.1.horizon(time);
    }

    fn end(&mut self, summary: &Summary) {
        self.0.end(summary);
        self.1.end(summary);
    }

    fn has_enough(&self) -> bool {
        self.0.has_enough() || self.1.has_enough()
    }
}

/// An observer that may be absent.
impl<A: Observer> Observer for Option<A> {
    fn begin(&mut self, info: TraceInfo) {
        self.iter_mut().for_each(|observer| observer.begin(info));
    }

    fn code(&mut self, code: &Code) {
        self.iter_mut().for_each(|observer| observer.code(code));
    }

    fn records(&mut self, records: Records<'_>) {
        self.iter_mut()
            .for_each(|observer| observer.records(records));
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.iter_mut().for_each(|observer| observer.piece(piece));
    }

    fn horizon(&mut self, time: i64) {
        self.iter_mut().for_each(|observer| observer.horizon(time));
    }

    fn end(&mut self, summary: &Summary) {
        self.iter_mut().for_each(|observer| observer.end(summary));
    }

    fn has_enough(&self) -> bool {
        self.as_ref().is_some_and(A::has_enough)
    }
}

/// Counts that say how much of a trace can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Health {
    /// Bytes of trace.
    pub bytes: u64,
    /// Waves whose instructions were traced.
    pub waves: u64,
    /// Those of them that the trace has no end for.
    pub unfinished_waves: u64,
    /// Instructions executed.
    pub instructions: u64,
    /// Those of them that have an address.
    pub stitched: u64,
    /// Lines of code that were passed over because no instruction matched them.
    pub mismatches: u64,
}

impl AddAssign for Health {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.waves += other.waves;
        self.unfinished_waves += other.unfinished_waves;
        self.instructions += other.instructions;
        self.stitched += other.stitched;
        self.mismatches += other.mismatches;
    }
}

/// What is left of a trace once it is decoded.
#[derive(Debug)]
pub struct Decoded {
    /// What its header says.
    pub info: TraceInfo,
    /// How decoding went.
    pub summary: Summary,
    /// How much was decoded.
    pub health: Health,
    /// The lines that its waves reached.
    pub program: Program,
    /// What the user should know, a sentence each. They do not name the trace.
    pub warnings: Vec<String>,
    placements: Vec<Placement>,
}

impl Decoded {
    /// The code that holds `pc`, and the ELF address in it. Every line of the program has one, and so has every
    /// dispatch's entry whose code is known.
    pub fn locate(&self, pc: Pc) -> Option<(&Code, u64)> {
        self.placements
            .iter()
            .find_map(|placement| Some((&placement.code, placement.address(pc)?)))
    }
}

/// Names the kind of GPU that wrote a trace.
#[doc(hidden)]
pub fn describe(info: TraceInfo) -> String {
    let version = if info.is_of_wgp() {
        format!(" (trace version {})", info.version)
    } else {
        String::new()
    };
    format!("gfx{}{version}", info.generation)
}

/// A context switch is no instruction of the program.
fn has_address(executed: Executed) -> bool {
    executed.category() != Category::CONTEXT
}

struct Driver<'a> {
    stitcher: Stitcher,
    locator: Locator<'a>,
    health: Health,
    /// How many of the locator's placements the observer knows of.
    announced: usize,
    observer: &'a mut dyn Observer,
}

impl Sink for Driver<'_> {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Dispatches(dispatches) = records {
            // Only markers say for certain which code an entry is in. Other addresses wait for a wave to test.
            for dispatch in dispatches
                .iter()
                .filter(|dispatch| dispatch.entry.code_object != 0)
            {
                self.locator.find(dispatch.entry);
            }
        }
        self.observer.records(records);
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        if !self.stitcher.is_under_way(piece.wave.serial) {
            self.locator.prepare(&piece);
        }
        let stitched = self.stitcher.stitch(piece, &mut self.locator);
        let health = &mut self.health;
        health.waves += u64::from(stitched.last);
        health.unfinished_waves += u64::from(stitched.last && !stitched.wave.is_finished());
        health.instructions += stitched.lines.len() as u64;
        health.stitched += stitched
            .lines
            .iter()
            .map(|line| u32::from(*line != LineId::NONE))
            .sum::<u32>() as u64;
        health.mismatches += u64::from(stitched.mismatches);
        self.locator.placements[self.announced..]
            .iter()
            .for_each(|placement| self.observer.code(&placement.code));
        self.announced = self.locator.placements.len();
        self.observer.piece(&stitched);
        stitched.taken
    }

    fn horizon(&mut self, time: i64) {
        self.observer.horizon(time);
    }
}

/// Decodes one of `dispatch`'s traces into `observer`.
///
/// A damaged trace is no error: the observer gets everything before the damage, and a warning says where it is.
pub fn decode(
    dispatch: &TracedDispatch,
    trace: &Trace,
    options: &Options,
    detail: Detail,
    observer: &mut dyn Observer,
) -> Result<Decoded, DecodeError> {
    let _span = tracing::debug_span!("decode", trace = trace.name).entered();
    let opened = Opened::new(trace, options, detail)?;
    let info = opened.info;
    let locator = Locator::new(&options.families, opened.header, info, &dispatch.code);
    observer.begin(info);
    let mut driver = Driver {
        stitcher: Stitcher::new(info),
        locator,
        health: Health::default(),
        announced: 0,
        observer,
    };
    let (mut summary, bytes) = opened.run(&mut driver, |driver| driver.observer.has_enough())?;
    let Driver {
        stitcher,
        locator,
        health,
        observer,
        ..
    } = driver;
    let program = stitcher.finish(&mut summary);
    let health = Health { bytes, ..health };
    observer.end(&summary);
    let mut all_warnings = dispatch.warnings.to_vec();
    all_warnings.extend(warnings(&summary, &health, locator.warnings));
    all_warnings.extend(unknown_opcodes::warning(&program, &locator.placements));
    Ok(Decoded {
        info,
        summary,
        health,
        program,
        warnings: all_warnings,
        placements: locator.placements,
    })
}

fn warnings(summary: &Summary, health: &Health, about_code: Vec<String>) -> Vec<String> {
    let mut warnings = Vec::new();
    let (what, offset) = (summary.damage.describe(), summary.damage_offset);
    if summary.damage.stops_decoding() {
        warnings.push(format!(
            "decoding stopped at byte {offset} of {}, as {what}; all before it is kept",
            health.bytes
        ));
    } else if summary.damage != Damage::NONE {
        warnings.push(format!(
            "at byte {offset} {what}; what follows may be misread"
        ));
    }
    if health.unfinished_waves > 0 {
        warnings.push(format!(
            "{} of {} traced waves have no end: the trace stops at cycle {}, byte {}; \
             if its buffer filled, raise --att-buffer-size",
            health.unfinished_waves,
            health.waves,
            summary.end_time,
            if summary.damage.stops_decoding() {
                offset
            } else {
                health.bytes
            },
        ));
    }
    if summary.lost_data() {
        warnings.push(
            "the GPU dropped tokens, so some times and addresses are wrong; trace fewer SIMDs or counters".to_owned(),
        );
    }
    warnings.extend(
        summary
            .limits_passed()
            .map(|limit| limit.describe().to_string()),
    );
    if about_code.is_empty() && (health.stitched < health.instructions || health.mismatches > 0) {
        warnings.push(format!(
            "{} of {} instructions have no address, and {} lines of code matched none; \
             the code object may not be the one that ran, or waves were interrupted",
            health.instructions - health.stitched,
            health.instructions,
            health.mismatches,
        ));
    }
    warnings.extend(about_code);
    warnings
}
