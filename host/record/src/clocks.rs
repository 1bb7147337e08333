//! What a GPU at its stock performance level can be asked for.
//!
//! RDNA gates the clocks of idle blocks, so counters there read zero with no error. A trace is still whole, but its
//! cycles are of a clock that varies.

use crate::request::Request;
use crate::setup::Setup;
use wavetap_host::agent::Agent;
use wavetap_hsa::{GatedClocks, check_performance_level};

/// What the performance level costs a setup.
#[derive(Debug)]
pub enum ClockTrouble {
    /// The counters were taken out. A trace, if there is one, goes on.
    NoCounters(GatedClocks),
    /// The counters were taken out, but the user had not asked for them.
    NoAutomaticCounters(GatedClocks),
    /// Only a trace was asked for, and it goes on.
    VaryingClock(GatedClocks),
}

impl ClockTrouble {
    /// Takes out of `setup` what `agent` cannot do at its performance level.
    pub(crate) fn apply(setup: &mut Setup, agent: &Agent, request: &Request) -> Option<Self> {
        if request.settings.ignore_performance_level {
            return None;
        }
        let gated = check_performance_level(agent).err()?;
        if setup.groups.is_empty() {
            return setup.trace.is_some().then_some(Self::VaryingClock(gated));
        }
        setup.groups.clear();
        if request.is_automatic {
            return Some(Self::NoAutomaticCounters(gated));
        }
        Some(Self::NoCounters(gated))
    }
}

impl std::fmt::Display for ClockTrouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoCounters(gated) => write!(
                f,
                "no counters are read: {gated}, or give --ignore-performance-level"
            ),
            Self::NoAutomaticCounters(gated) => write!(
                f,
                "counters would read zero at the performance level `{}`, so the results have only times and traces; for \
                 counters and a steady clock run `{}`",
                gated.level,
                gated.remedy()
            ),
            Self::VaryingClock(gated) => write!(
                f,
                "the performance level is `{}`, so the clock varies while kernels are traced; for steady cycle counts \
                 run `{}`",
                gated.level,
                gated.remedy()
            ),
        }
    }
}
