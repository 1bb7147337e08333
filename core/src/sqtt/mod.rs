//! Thread traces (SQTT): bytes to [tokens](token), tokens to waves, waves to addresses.
//!
//! A family describes its traces as a [`Dialect`]. [`tokens`] reads one with no allocator. With the `alloc` feature a
//! `Decoder` builds waves and records in flat memory, and `stitch` gives each instruction its address.
//!
//! There are two designs of trace. On gfx9 one token says which waves issued and a later one what; from gfx10 on one
//! token is one instruction. A family supplies a `Dialect`: its design, token layouts and instruction codes, each as
//! its predecessor's with the differences. The family is told from the first eight bytes.
//!
//! # Damage
//!
//! Everything before the damage is kept, and a warning gives its byte.
//!
//! | Damage | Decoding |
//! |---|---|
//! | A gfx9 file ends inside a token, or a token names a slot or an instruction that does not exist | stops |
//! | The clock passes 2^60 cycles | stops |
//! | A token that the format lacks | goes on |
//! | The GPU reports lost tokens | goes on |
//! | A later file ends inside a token, as real buffers do | no warning, unless waves are left without an end |
//!
//! # Limits
//!
//! A few of AMD's rules look back or ahead without bound. They have caps here, so that memory stays flat, and passing a
//! cap is a warning. No trace of the test corpus passes one. The first two do not apply to outputs that hold whole
//! waves.
//!
//! | Rule | Cap |
//! |---|---|
//! | A replay, rewind or new address changes earlier instructions | 256 instructions back, and 65,536 cycles after the wave's end |
//! | A load marker comes after its waves started | until the wave's first piece, of 256 instructions or more, is stitched |
//! | Instructions that wait for their category (gfx9) | 16 a wave |
//! | A time reset looks for its timestamp (gfx9) | 64 KiB |
//! | A barrier wait is judged by what follows (gfx12) | 256 instructions |
//! | Code objects loaded at once | 65,536 |
//! | Changes of the counter interval that fill in zero samples | 16 |
//!
//! # Speed
//!
//! The loops are safe, portable Rust. Compiling them for AVX2 and BMI2 gains too little to choose code at run time. A
//! host can decode parts of one trace at the same time, with `Decoder::fork`.

// Without an allocator, the parts of the records and tables that only wave building reads are unused.
#![cfg_attr(not(feature = "alloc"), allow(dead_code, unused_imports))]

mod dialect;
pub(crate) mod named;
mod record;
mod scan;
#[cfg(feature = "alloc")]
mod seam;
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
#[cfg(feature = "alloc")]
pub use seam::{Seam, Snapshot, Survey, SurveyCounts};
pub use service::TraceFormats;
#[cfg(feature = "alloc")]
pub use service::{Decoder, Detail, Sink};
pub use summary::{Damage, Limit, Summary, TokenFeatures, TraceInfo};
pub use wave::{Anchor, Executed, Piece, Span, State, Wave};
#[cfg(feature = "alloc")]
pub use write::Step;

pub use dialect::{Code, Codes, Design, Effect, Issue, Packed, Rate};
#[cfg(feature = "alloc")]
pub use waves::{BoxedDecoder, ChunkScanner, ChunkTokens, CutPoint, decoder, survey};
#[cfg(feature = "alloc")]
pub use write::{TraceBytes, write_trace};
