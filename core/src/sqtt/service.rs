//! A family's traces, as a host sees them.

use super::TraceInfo;
#[cfg(feature = "alloc")]
use super::{ChunkScanner, Location, Piece, Records, Seam, Step, Summary, Survey, named::named};
#[cfg(feature = "alloc")]
use {
    crate::Gfx,
    alloc::{boxed::Box, vec::Vec},
    core::ops::Range,
};

/// The thread traces of one family.
pub trait TraceFormats {
    /// What the first eight bytes of `trace` say, if this family wrote it.
    fn recognise(&self, trace: &[u8]) -> Option<TraceInfo>;

    /// A decoder for the trace that starts with these bytes, if this family wrote it.
    #[cfg(feature = "alloc")]
    fn decoder(&self, _trace: &[u8], _detail: Detail) -> Option<Box<dyn Decoder>> {
        None
    }

    /// The survey of the tokens that start in `stretch` of `window`, a part of the trace that starts with the bytes
    /// `trace`. `None` if this family did not write it.
    ///
    /// The window starts at an even byte, and has at most 16 MiB. Where the trace allows, it has
    /// [`Survey::LEAD_IN_BYTES`] before the stretch and [`Survey::OVERRUN_BYTES`] after it.
    #[cfg(feature = "alloc")]
    fn survey(&self, _trace: &[u8], _window: &[u8], _stretch: Range<usize>) -> Option<Survey> {
        None
    }

    /// A scanner at the start of the trace that starts with these bytes, if this family wrote it and is linked in.
    #[cfg(feature = "alloc")]
    fn chunk_scanner(&self, _trace: &[u8]) -> Option<ChunkScanner> {
        None
    }

    /// A trace of `steps`, which are in order of time, as `gfx` would write it when tracing the compute unit and,
    /// where it traces only one, the SIMD of `target`. `None` if the family cannot write traces.
    #[cfg(feature = "alloc")]
    fn write_trace(&self, _gfx: Gfx, _target: Location, _steps: &[Step]) -> Option<Vec<u8>> {
        None
    }
}

#[cfg(feature = "alloc")]
named! {
    /// What a [`Decoder`] gives.
    Detail {
        /// Waves in pieces and records in small batches, in flat memory.
        PIECES = 0,
        /// Each wave in one piece with its timeline, and records in the order and batches of AMD's decoder.
        WHOLE_WAVES = 1,
        /// Only tokens.
        TOKENS = 2,
    }
}

/// Turns one engine's trace into waves and records, a window at a time.
#[cfg(feature = "alloc")]
pub trait Decoder: Send {
    /// Decodes from the start of `window`, which begins with the first byte that no earlier call used, and returns
    /// how many bytes it used. That is all of them if `last` is set, and some if there are more than twice
    /// [`Limit::LOOK_AHEAD_BYTES`](super::Limit::LOOK_AHEAD_BYTES).
    fn feed(&mut self, window: &[u8], last: bool, sink: &mut dyn Sink) -> usize;

    /// Hands on all that is still held. Call it once, after the last window.
    fn finish(&mut self, sink: &mut dyn Sink) -> Summary;

    /// A decoder for the bytes after `skipped`, which begins with the first byte that this one has not used. It knows
    /// none of the waves that started earlier. `None` unless this one gives [pieces](Detail::PIECES) and can go on.
    fn fork(&self, _skipped: &Survey) -> Option<Box<dyn Decoder>> {
        None
    }

    /// Its state after the last window, or `None` if it has no forks. A fork's first seam ends its warm-up.
    ///
    /// Two decoders can reach the same state only if their latest windows ended at the same bytes.
    fn seam(&mut self) -> Option<Seam> {
        None
    }
}

/// Takes what a [`Decoder`] finds.
#[cfg(feature = "alloc")]
pub trait Sink {
    /// Takes a batch of records.
    fn records(&mut self, records: Records<'_>);

    /// Takes the ready instructions of `piece`, and returns how many it took: `piece.ready`, or one more.
    fn piece(&mut self, piece: Piece<'_>) -> usize;

    /// Takes a watermark: every wave and instruction that begins before `time` has been handed on.
    fn horizon(&mut self, _time: i64) {}
}

/// Implements [`TraceFormats`] for a family from its [`Dialect`](super::Dialect)s, each with the major number of
/// the GPUs that write it. The crate must have an `alloc` feature that turns on that of `wavetap-core`.
#[macro_export]
macro_rules! trace_formats {
    ($family:ty: $($major:literal => $dialect:ty),+) => {
        impl $crate::sqtt::TraceFormats for $family {
            fn recognise(&self, trace: &[u8]) -> Option<$crate::sqtt::TraceInfo> {
                None$(.or_else(|| $crate::sqtt::recognise::<$dialect>(trace)))+
            }

            #[cfg(feature = "alloc")]
            fn decoder(&self, trace: &[u8], detail: $crate::sqtt::Detail) -> Option<$crate::sqtt::BoxedDecoder> {
                None$(.or_else(|| $crate::sqtt::decoder::<$dialect>(trace, detail)))+
            }

            #[cfg(feature = "alloc")]
            fn survey(
                &self,
                trace: &[u8],
                window: &[u8],
                stretch: ::core::ops::Range<usize>,
            ) -> Option<$crate::sqtt::Survey> {
                None$(.or_else(|| $crate::sqtt::survey::<$dialect>(trace, window, stretch.clone())))+
            }

            #[cfg(feature = "alloc")]
            fn chunk_scanner(&self, trace: &[u8]) -> Option<$crate::sqtt::ChunkScanner> {
                None$(.or_else(|| $crate::sqtt::ChunkScanner::new::<$dialect>(trace)))+
            }

            #[cfg(feature = "alloc")]
            fn write_trace(
                &self,
                gfx: $crate::Gfx,
                target: $crate::sqtt::Location,
                steps: &[$crate::sqtt::Step],
            ) -> Option<$crate::sqtt::TraceBytes> {
                match gfx.major {
                    $($major => Some($crate::sqtt::write_trace::<$dialect>(target, steps)),)+
                    _ => None,
                }
            }
        }
    };
}
