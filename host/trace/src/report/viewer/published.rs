//! rocprofv3's folder as people publish it: traces and a viewer folder, but no code objects.

use crate::capture::TracedDispatch;
use crate::decode::Options;
use crate::report::traces::{DispatchAnalysis, PassOptions};

/// The codes of the decoder's warnings that only say that there is no code.
const ABOUT_MISSING_CODE: [&str; 2] = ["code_object_missing", "no_code_object"];

/// `decoded`, or if its code is missing, the analysis of the dispatch's viewer folder, which lists that code.
///
/// A viewer folder does not record what the GPU dropped, so that still comes from the traces.
pub(in crate::report) fn with_listed_code(
    decoded: DispatchAnalysis,
    dispatch: &TracedDispatch,
    options: &Options,
    pass: PassOptions,
) -> DispatchAnalysis {
    let traced = decoded.health.counts;
    let Some(folder) = &dispatch.viewer_folder else {
        return decoded;
    };
    if traced.instructions == 0 || traced.stitched > 0 {
        return decoded;
    }
    let Ok(mut listed) = super::analyse(folder, options, pass) else {
        return decoded;
    };
    // With other waves the folder is of another run, or has been thinned out.
    if listed.health.counts.stitched == 0 || listed.health.counts.waves != traced.waves {
        return decoded;
    }
    listed.health.lossy_traces = decoded.health.lossy_traces;
    listed.health.damaged_traces = listed
        .health
        .damaged_traces
        .max(decoded.health.damaged_traces);
    listed.health.counts.bytes = traced.bytes;
    listed.health.losses_unknown = false;
    for warning in decoded.warnings.diagnostics() {
        if !ABOUT_MISSING_CODE.contains(&warning.code) {
            listed.warnings.push(warning);
        }
    }
    if let Some(launch) = decoded.launch {
        listed.set_launch(launch, options.families());
    }
    listed.traced_launches = decoded.traced_launches;
    listed.info.lds_granule = decoded.info.lds_granule;
    listed.stopped_early = decoded.stopped_early;
    if listed.megahertz.count == 0 {
        listed.megahertz = decoded.megahertz;
    }
    listed.process = decoded.process;
    listed.rank = decoded.rank;
    listed.simulated |= decoded.simulated;
    listed
}
