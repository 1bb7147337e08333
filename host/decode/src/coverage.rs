//! Says which compute units ran waves, when the one that was traced in detail ran none.

use crate::capture::{Capture, TracedDispatch};
use crate::decode::{Detail, Observer, Options, decode};
use std::collections::BTreeSet;
use wavetap_core::sqtt::{Location, Records, TraceInfo};

const MOST_NAMED: usize = 5;
/// In a [`Location`], marks a unit of the second shader array, which cannot be the target.
const SECOND_ARRAY: u8 = 0x80;

/// Wave starts are recorded for every unit of a traced engine.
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
            self.places
                .extend((cu & SECOND_ARRAY == 0).then_some((cu, simd)));
        }
    }

    fn has_enough(&self) -> bool {
        self.hit
    }
}

/// A warning, with the remedy, for each dispatch that had no wave on a traced SIMD.
///
/// A dispatch that had one is read no further than that wave's start.
pub fn missed_targets(capture: &Capture, options: &Options) -> Vec<String> {
    let mut warnings = Vec::from_iter(
        options
            .map(capture.dispatches(), |it| missed(it, options))
            .into_iter()
            .flatten(),
    );
    if warnings.len() > MOST_NAMED {
        let others = warnings.split_off(MOST_NAMED).len();
        warnings.push(format!(
            "{others} more dispatches had no wave on the traced unit"
        ));
    }
    warnings
}

fn missed(dispatch: &TracedDispatch, options: &Options) -> Option<String> {
    let mut starts = Starts::default();
    for trace in &dispatch.traces {
        // A trace that cannot be decoded is reported by whoever wants its content.
        decode(dispatch, trace, options, Detail::PIECES, &mut starts)
            .ok()
            .filter(|_| !starts.hit)?;
    }
    let target = starts.target?;
    let units = BTreeSet::from_iter(starts.places.iter().map(|&(cu, _)| cu));
    let listed = Vec::from_iter(units.iter().map(u8::to_string)).join(", ");
    let (unit, traced) = (if target.is_of_wgp() { "WGP" } else { "CU" }, target.cu);
    let remedy = match starts.places.iter().min_by_key(|&&(_, simd)| !traces_simd(target, simd)) {
        None => {
            "none ran where the traced engines could show it; widen --att-shader-engine-mask, or launch more".into()
        }
        Some(&(cu, simd)) if traces_simd(target, simd) => {
            format!("waves ran on {unit} {listed}, so try --att-target-cu {cu}")
        }
        Some(&(cu, simd)) => {
            let select = if target.is_of_wgp() { simd } else { 0xf };
            format!(
                "waves ran on other SIMDs of {unit} {listed}, so try --att-target-cu {cu} --att-simd-select {select}"
            )
        }
    };
    Some(format!(
        "dispatch {}: no wave ran on the traced SIMDs of {unit} {traced}; {remedy}",
        dispatch.id
    ))
}
