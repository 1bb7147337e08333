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

mod batch;
mod carry;
mod classified;
mod driver;
mod error;
mod health;
mod in_order;
mod locate;
mod one_launch;
mod options;
mod placed;
mod ranges;
mod relay;
mod unknown_opcodes;
mod warning;
mod windows;

pub use error::DecodeError;
pub use health::{Activity, Health, compare_engines};
pub use in_order::{Delivery, InOrder, Info};
pub use options::Options;
pub use placed::Code;
pub use ranges::{Divisible, decode_in_ranges};
pub use wavetap_core::sqtt::stitch::Stitched;
pub use wavetap_core::sqtt::{Detail, Snapshot};

use crate::capture::{Trace, TracedDispatch};
use driver::Driver;
use one_launch::OneLaunch;
use placed::Placement;
use wavetap_core::sqtt::stitch::Program;
use wavetap_core::sqtt::{Category, Executed, Pc, Records, Summary, TraceInfo};
use wavetap_host::diagnostic::Warning;
use windows::Feeder;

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
        if let Some(observer) = self {
            observer.begin(info);
        }
    }

    fn code(&mut self, code: &Code) {
        if let Some(observer) = self {
            observer.code(code);
        }
    }

    fn records(&mut self, records: Records<'_>) {
        if let Some(observer) = self {
            observer.records(records);
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        if let Some(observer) = self {
            observer.piece(piece);
        }
    }

    fn horizon(&mut self, time: i64) {
        if let Some(observer) = self {
            observer.horizon(time);
        }
    }

    fn end(&mut self, summary: &Summary) {
        if let Some(observer) = self {
            observer.end(summary);
        }
    }

    fn has_enough(&self) -> bool {
        self.as_ref().is_some_and(A::has_enough)
    }
}

/// The results of decoding a trace, beyond what its observer took.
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
    /// What the user should know. The texts do not name the trace.
    pub warnings: Vec<Warning>,
    /// The launches and waves of the whole engine, for [`compare_engines`].
    pub activity: Activity,
    /// How many of its ranges were taken from other threads, by [`decode_in_ranges`]. No result depends on it.
    pub joined_ranges: u64,
    placements: Vec<Placement>,
}

impl Decoded {
    /// The code objects that the trace led to.
    pub fn code(&self) -> impl Iterator<Item = &Code> {
        self.placements.iter().map(|placement| &placement.code)
    }

    /// The code that holds `pc`, and the ELF address in it. Every line of the program has one, and so has every
    /// dispatch's entry whose code is known.
    pub fn locate(&self, pc: Pc) -> Option<(&Code, u64)> {
        self.placements
            .iter()
            .find_map(|placement| Some((&placement.code, placement.address(pc)?)))
    }
}

/// Names the kind of GPU that wrote a trace.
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
    let _busy = options.occupy();
    let mut feeder = Feeder::open(trace, options, detail)?;
    let mut driver = Driver::new(feeder.opened, dispatch);
    observer.begin(feeder.opened.info);
    let mut sink = OneLaunch::new(driver.sink(observer), dispatch.only);
    feeder.run(u64::MAX, &mut sink, |sink| sink.inner.observer.has_enough())?;
    let mut summary = feeder.decoder.finish(&mut sink);
    if dispatch.only.is_some() {
        // The tokens' marks are counted for the whole trace.
        summary.matrix_instructions = Default::default();
    }
    Ok(driver.finish(&feeder, summary, dispatch, observer))
}
