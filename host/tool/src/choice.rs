//! What is measured of each launch: what the user asked for, or what the [schedule](crate::schedule) picks.

use crate::code::KernelUse;
use crate::lock;
use crate::schedule::{Choice, MAX_SHAPES, ShapeKey, SharedSchedule};
use std::collections::HashMap;
use wavetap_core::aql::KernelLaunch;
use wavetap_record::inside::Recorder;

/// The way in which sets of counters take turns.
enum Turns {
    /// Over all counted dispatches. The number is that of those so far.
    ByDispatch(u64),
    /// Over the launches of each shape, which has its next set here.
    ByShape(HashMap<ShapeKey, usize>),
    Scheduled(SharedSchedule),
}

pub(crate) struct Chooser {
    recorder: &'static Recorder,
    sets: usize,
    traces: bool,
    turns: Turns,
}

impl Chooser {
    pub(crate) fn new(
        recorder: &'static Recorder,
        sets: usize,
        traces: bool,
        schedule: Option<SharedSchedule>,
    ) -> Self {
        let turns = match schedule {
            Some(schedule) => Turns::Scheduled(schedule),
            None if recorder.job().spread_passes == Some(true) => Turns::ByShape(HashMap::new()),
            None => Turns::ByDispatch(0),
        };
        Self {
            recorder,
            sets,
            traces,
            turns,
        }
    }

    pub(crate) fn choose(
        &mut self,
        kernel: &KernelUse,
        launch: &KernelLaunch,
        now_ns: u64,
    ) -> Choice {
        // A kernel that waits for other work would keep that work at its gate for ever.
        if !kernel.is_selected || kernel.facts.waits {
            return Choice::default();
        }
        let selection = self.recorder.selection();
        let is_in_range = selection.counts(kernel.number);
        let is_counted = is_in_range && self.sets > 0;
        let counters = match &mut self.turns {
            Turns::Scheduled(schedule) if is_in_range => {
                return lock(schedule).launch(&kernel.facts, launch, now_ns);
            }
            Turns::ByDispatch(counted) if is_counted => {
                let interval = self.recorder.job().pmc_group_interval.unwrap_or(1).max(1);
                let turn = *counted / u64::from(interval);
                *counted += 1;
                Some((turn % self.sets as u64) as usize)
            }
            Turns::ByShape(next_sets) if is_counted => {
                if next_sets.len() == MAX_SHAPES {
                    next_sets.clear();
                }
                let next = next_sets
                    .entry(ShapeKey::new(&kernel.facts, launch))
                    .or_default();
                Some(std::mem::replace(next, (*next + 1) % self.sets))
            }
            _ => None,
        };
        Choice {
            counters,
            is_traced: self.traces && selection.traces(kernel.number),
            ..Choice::default()
        }
    }
}
