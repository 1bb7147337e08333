//! Says which compute units ran waves, when the one that was traced in detail ran none.

use crate::capture::{Capture, TracedDispatch};
use crate::decode::{Detail, Observer, Options, decode};
use std::collections::BTreeSet;
use std::fmt;
use wavetap_core::sqtt::{Location, Records, TraceInfo};
use wavetap_host::diagnostic::Diagnostic;

/// In a [`Location`], marks a unit of the second shader array, which cannot be the target.
const SECOND_ARRAY: u8 = 0x80;

/// A dispatch none of whose waves ran on a traced SIMD.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissedTarget {
    /// The dispatch's number.
    pub dispatch: u64,
    /// The unit and the SIMDs that were traced.
    pub target: TraceInfo,
    /// The units of the traced engines that ran waves and can be traced.
    pub busy_units: BTreeSet<u8>,
    /// A unit and SIMD that ran a wave, by preference one of the traced SIMDs.
    pub better: Option<(u8, u8)>,
}

impl MissedTarget {
    /// Whether `simd` is among the traced SIMDs.
    pub fn traces_simd(&self, simd: u8) -> bool {
        traces_simd(self.target, simd)
    }
}

impl fmt::Display for MissedTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.target.is_of_wgp() { "WGP" } else { "CU" };
        let busy = Vec::from_iter(self.busy_units.iter().map(u8::to_string)).join(", ");
        write!(
            f,
            "dispatch {}: no wave ran on the traced SIMDs of {unit} {}; ",
            self.dispatch, self.target.cu
        )?;
        match self.better {
            None => write!(f, "none ran where the traced engines could show it"),
            Some((_, simd)) if self.traces_simd(simd) => write!(f, "waves ran on {unit} {busy}"),
            Some(_) => write!(f, "waves ran on other SIMDs of {unit} {busy}"),
        }
    }
}

impl Diagnostic for MissedTarget {
    fn code(&self) -> &'static str {
        "target_missed"
    }
}

/// The places where waves started, which are recorded for every unit of a traced engine.
#[derive(Default)]
struct Starts {
    target: Option<TraceInfo>,
    hit: bool,
    places: BTreeSet<(u8, u8)>,
}

fn traces_simd(target: TraceInfo, simd: u8) -> bool {
    target.simds.unbounded_shr(simd.into()) & 1 == 1
}

impl Observer for Starts {
    fn begin(&mut self, info: TraceInfo) {
        self.target = Some(info);
    }

    fn records(&mut self, records: Records<'_>) {
        let (Records::Occupancy(waves), Some(target)) = (records, self.target) else {
            return;
        };
        for Location { cu, simd, .. } in waves.iter().map(|wave| wave.location) {
            self.hit |= cu == target.cu && traces_simd(target, simd);
            if cu & SECOND_ARRAY == 0 {
                self.places.insert((cu, simd));
            }
        }
    }

    fn has_enough(&self) -> bool {
        self.hit
    }
}

/// The dispatches that had no wave on a traced SIMD.
///
/// A dispatch that had one is read no further than that wave's start.
pub fn missed_targets(capture: &Capture, options: &Options) -> Vec<MissedTarget> {
    let found = options.map(capture.dispatches(), |dispatch| missed(dispatch, options));
    found.into_iter().flatten().collect()
}

fn missed(dispatch: &TracedDispatch, options: &Options) -> Option<MissedTarget> {
    let mut starts = Starts::default();
    for trace in &dispatch.traces {
        // A trace that cannot be decoded is reported by whoever wants its content.
        decode(dispatch, trace, options, Detail::PIECES, &mut starts).ok()?;
        if starts.hit {
            return None;
        }
    }
    let target = starts.target?;
    let places = starts.places.iter().copied();
    Some(MissedTarget {
        dispatch: dispatch.id,
        target,
        busy_units: places.clone().map(|(cu, _)| cu).collect(),
        better: places.min_by_key(|&(_, simd)| !traces_simd(target, simd)),
    })
}
