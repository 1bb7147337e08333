//! Reads thread-trace captures and their code objects, decodes them, and says where the cycles went.
//!
//! [`capture`] finds the files and [`code`] reads the code objects among them. [`decode`] streams a trace's waves to
//! an observer, such as the one in [`stats`]. [`report`] says where the cycles went, [`text`] and [`html`] show that,
//! and [`export`] writes files for other tools.
//!
//! This writes the trace of one short wave, and decodes it. [`Capture::open`](capture::Capture::open) finds real ones.
//!
//! ```
//! use wavetap_core::sqtt::{Category, Location, Step};
//! use wavetap_host::Families;
//! use wavetap_trace::capture::{Trace, TracedDispatch};
//! use wavetap_trace::decode::{Detail, Options, decode};
//! use wavetap_trace::stats::Summer;
//!
//! let (families, gfx, wave) = (Families::linked(), "gfx1201".parse()?, Location::default());
//! let steps = [Step::wave_start(10, wave, 0), Step::issue(20, wave, Category::VALU, 1), Step::wave_end(30, wave)];
//! let bytes = families.get(gfx)?.write_trace(gfx, wave, &steps).expect("the family writes traces");
//!
//! let dispatch = TracedDispatch::new(1, vec![Trace::in_memory("short.att", 0, bytes)], []);
//! let decoded = decode(&dispatch, &dispatch.traces[0], &Options::new(&families), Detail::PIECES, &mut Summer::default())?;
//! assert_eq!((decoded.health.waves, decoded.health.instructions), (1, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.

mod bins;
mod hints;

pub mod html;
pub mod report;
pub mod text;

pub use hints::Hints;
pub use wavetap_capture::{capture, code, run};
pub use wavetap_decode::{Warnings, coverage, decode, export, launches, markers, stats};
