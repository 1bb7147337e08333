//! The one pass over a trace, which attributes every cycle of the traced SIMDs. Its memory does not grow with the
//! trace.
//!
//! Time is counted in *issue slots* ([`clock`]), and a *line* is the index of an instruction in the stitched program.
//! Line 0 stands for all instructions that have no address.
//!
//! A wave's delay costs nothing while another wave keeps the SIMD busy, and that wave may be decoded later. So the
//! pass, which [`engine`] drives, has two halves:
//!
//! 1. *Following* a wave ([`wave`]) marks its work in the SIMD's bitmaps ([`busy`]) and leaves its delays as [`gaps`].
//!    On the way it links [`waits`] to their accesses, times loop [`iterations`] and notes stays at [`barriers`].
//!    It also samples [`delays`], and notes the memory pipe's [`stalls`].
//! 2. *Attribution* ([`simd`]) starts once no wave can add to a stretch of time. It counts the [`idle`] issue slots in
//!    the stretch, and charges the gaps with their shares.
//!
//! [`occupancy`], [`units`], [`readings`], [`regions`] and [`sampled`] sum the records that are not instructions.
//! [`scopes`] sums the time between markers, which an earlier pass has read.

mod barriers;
mod busy;
mod clock;
mod delays;
mod engine;
mod facts;
mod fast_path;
mod gaps;
mod histogram;
mod idle;
mod iterations;
mod line;
mod lines;
mod occupancy;
mod readings;
mod reason;
mod regions;
mod sampled;
mod scopes;
mod simd;
mod stalls;
mod steps;
mod sums;
mod units;
mod waits;
mod watch;
mod wave;

pub(in crate::report) use busy::PIPES;
pub(in crate::report) use engine::{
    EngineAnalysis, EngineSums, MAX_HELD, MAX_HELD_SLOTS, keep_slowest,
};
pub(in crate::report) use facts::kind;
pub(in crate::report) use histogram::{Histogram, Trips};
pub(in crate::report) use occupancy::Curve;
pub(in crate::report) use reason::{REASONS, Reason};
pub(in crate::report) use regions::{MAX_REGIONS, RegionSums};
pub(in crate::report) use sampled::{Sampled, trace_counters};
pub(in crate::report) use scopes::{MAX_SCOPES, Path, ScopeSums};
pub(in crate::report) use sums::{BarrierSums, ExtraSums, Iterations, PhaseSums, Sums, WaitLink};
pub(in crate::report) use units::{UNIT_PARTS, UnitSums};
pub(in crate::report) use watch::{Wait, Watched};

use crate::report::model::WaveId;
use clock::Clock;
use std::sync::Arc;
use wavetap_core::{Family, Gfx};

/// A GPU and its family.
pub(in crate::report) type Gpu = (Gfx, Arc<dyn Family>);

/// The SIMDs of a compute unit, or of an RDNA workgroup processor.
const SIMDS: usize = 4;
/// The detail that a pass keeps of single waves. The rest of its result does not depend on what is asked.
#[derive(Clone, Copy, Debug)]
pub(in crate::report) struct PassOptions {
    /// The wave whose delays are kept.
    pub wave: Option<WaveId>,
    /// The number of slowest waves, and of that wave's longest delays, that are kept.
    pub top: usize,
}

impl Default for PassOptions {
    /// Enough waves for a page or a comparison, so that those need no second pass.
    fn default() -> Self {
        Self {
            wave: None,
            top: 256,
        }
    }
}

impl PassOptions {
    pub(super) fn for_query(query: &crate::report::Query) -> Self {
        Self {
            wave: query.wave,
            top: query.top,
        }
    }
}
