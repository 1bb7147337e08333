//! The check of PC sampling, by each method that the machine has.

use crate::recorded::RecordChecks;
use crate::{Finding, judged};
use std::error::Error;
use wavetap_core::sampling::Method;
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_hsa::{Runtime, SamplingOffer, SamplingSession, Verdict};
use wavetap_record::{Options, ToolLibrary};
use wavetap_trace::capture::Capture;
use wavetap_trace::decode;
use wavetap_trace::report::{Analysis, Cause, KernelSamples, Query, Selection};

/// The workload lasts milliseconds, so these are short. AMD advises no fewer cycles.
const MICROSECONDS: u64 = 10;
const CYCLES: u64 = 1 << 16;
/// The share of samples that may be misplaced. A wrong bit would misplace far more.
const TOLERANCE_PERCENT: f64 = 5.0;

pub(crate) fn check(
    outside: &RecordChecks<'_>,
    families: &Families,
    agent: &Agent,
    tool: &ToolLibrary,
) -> Finding {
    let runtime = Runtime::open()?;
    let mut verdict = Verdict::Skipped;
    let mut details = Vec::new();
    for method in Method::ALL {
        let offer = SamplingOffer::find(agent, families, method);
        let offer =
            offer.and_then(|offer| SamplingSession::check_runtime(&runtime).map(|()| offer));
        let detail = match offer {
            Err(why) => why.to_string(),
            Ok(offer) => match record(outside, families, tool, method, offer)? {
                None => format!("{method} took no sample of so short a workload"),
                Some(kernel) => {
                    if let Some(fault) = fault(&kernel) {
                        return judged(false, format!("{method}: {fault}"));
                    }
                    verdict = Verdict::Passed;
                    format!(
                        "{} {method} samples fit the kernel's code",
                        kernel.share.count
                    )
                }
            },
        };
        details.push(detail);
    }
    details.dedup();
    Ok((verdict, details.join("; ")))
}

/// The kernel with most samples.
fn record(
    outside: &RecordChecks<'_>,
    families: &Families,
    tool: &ToolLibrary,
    method: Method,
    offer: SamplingOffer,
) -> Result<Option<KernelSamples>, Box<dyn Error>> {
    let interval = offer.nearest(match method {
        Method::HostTrap => MICROSECONDS,
        Method::Stochastic => CYCLES,
    });
    let mut options = Options::default();
    options.set("pc-sampling-method", method.name())?;
    options.set("pc-sampling-interval", &interval.to_string())?;
    let files = outside.launch(options, method.name(), tool, 1)?;
    let capture = Capture::open(&files, &[])?;
    let options = decode::Options::new(families);
    let report =
        Analysis::new(&capture, &options, Selection::default())?.report(&Query::default())?;
    Ok(report.samples.into_iter().next())
}

fn fault(kernel: &KernelSamples) -> Option<String> {
    // Samples that name no dispatch, or no code, make an entry of their own.
    let elsewhere = 100.0 - kernel.share.percent;
    let misplaced_waits = kernel
        .stalls
        .get(&Cause::UnknownWait)
        .map_or(0.0, |share| share.percent);
    if kernel.name.is_none() || !kernel.has_addresses {
        Some("most samples are in no code object".to_owned())
    } else if elsewhere > TOLERANCE_PERCENT {
        Some(format!(
            "{elsewhere:.0}% of the samples name none of the kernel's dispatches"
        ))
    } else if misplaced_waits > TOLERANCE_PERCENT {
        Some(format!(
            "{misplaced_waits:.0}% of the samples wait for a counter where the code does not"
        ))
    } else {
        None
    }
}
