//! Thread traces (SQTT): bytes to [tokens](token), tokens to waves, waves to addresses.
//!
//! A family describes its traces as a [`Dialect`]. [`tokens`] reads one with no allocator. With the `alloc` feature a
//! `Decoder` builds waves and records in flat memory, and `stitch` gives each instruction its address.

// Without an allocator, the parts of the records and tables that only wave building reads are unused.
#![cfg_attr(not(feature = "alloc"), allow(dead_code, unused_imports))]

mod dialect;
mod named;
mod record;
mod scan;
mod service;
#[cfg(feature = "alloc")]
pub mod stitch;
mod summary;
pub mod token;
mod wave;
#[cfg(feature = "alloc")]
mod waves;
#[cfg(feature = "alloc")]
mod write;

pub use dialect::{Dialect, recognise};
pub use record::{
    Category, CounterSample, Dispatch, Event, EventKind, Location, Occupancy, Origin, OtherSimd,
    Pc, Realtime, Records, ShaderData, TimedToken,
};
pub use scan::{Tokens, tokens};
pub use service::TraceFormats;
#[cfg(feature = "alloc")]
pub use service::{Decoder, Detail, Sink};
pub use summary::{Damage, Limit, Summary, TokenFeatures, TraceInfo};
pub use wave::{Anchor, Executed, Piece, Span, State, Wave};
#[cfg(feature = "alloc")]
pub use write::Step;

pub use dialect::{Code, Codes, Design, Effect, Issue, Packed, Rate};
#[cfg(feature = "alloc")]
pub use waves::{BoxedDecoder, ChunkScanner, ChunkTokens, CutPoint, decoder};
#[cfg(feature = "alloc")]
pub use write::{TraceBytes, write_trace};
