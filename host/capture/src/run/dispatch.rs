//! A row of a run's table of dispatches.

use super::{RunProcess, Shape};
use crate::capture::TracedDispatch;
use crate::launch::{Disturbance, Launch};
use std::ops::Range;
use std::sync::Arc;
use wavetap_host::agent::Agent;

/// A kernel, which is its code and the shape of its launch. Many kernels can have one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    /// Its name as the file has it, mangled or not.
    pub symbol: Arc<str>,
    /// Its GPU, sizes, resources and code.
    pub shape: Shape,
}

impl Kernel {
    /// Whether two passes may have launched the same kernel. A fact that only one of them has tells nothing.
    fn matches(&self, other: &Self) -> bool {
        let name =
            |kernel: &Self| wavetap_host::text::demangle(kernel.symbol.trim_end_matches(".kd"));
        self.shape.matches(&other.shape)
            && (self.symbol == other.symbol || name(self) == name(other))
    }
}

/// One launch of a kernel, with all that any pass measured of it.
#[derive(Clone, Debug)]
pub struct RunDispatch<'a> {
    /// The process that launched it.
    pub process: &'a RunProcess,
    /// Its number within the process.
    pub id: u64,
    /// Its kernel. A trace of rocprofv3's names none until it is decoded.
    pub kernel: Option<Kernel>,
    /// Its GPU, if the process's table of GPUs is there.
    pub gpu: Option<&'a Agent>,
    /// Its queue, from 1.
    pub queue_id: Option<u64>,
    /// The number of passes that measured it.
    pub passes: u32,
    /// Its start and end in each pass that timed it, in nanoseconds.
    pub times_ns: Vec<Range<u64>>,
    /// Each counter's sum over the GPU, or `None` where it is undefined. Of several passes, the first with a value counts.
    pub counters: Vec<(Arc<str>, Option<f64>)>,
    /// Its thread traces, with their code objects.
    pub traced: Option<&'a TracedDispatch>,
    /// The reasons why its values may hold other work.
    pub disturbed: Vec<Disturbance>,
    /// Whether the simulator made any of it.
    pub simulated: bool,
}

impl<'a> RunDispatch<'a> {
    /// A dispatch of which one pass knows only the number.
    pub(super) fn new(process: &'a RunProcess, id: u64, simulated: bool) -> Self {
        Self {
            process,
            id,
            kernel: None,
            gpu: None,
            queue_id: None,
            passes: 1,
            times_ns: Vec::new(),
            counters: Vec::new(),
            traced: None,
            disturbed: Vec::new(),
            simulated,
        }
    }

    /// The value of the counter `name`, if it was collected and is defined.
    pub fn counter(&self, name: &str) -> Option<f64> {
        self.counters.iter().find(|(known, _)| **known == *name)?.1
    }

    /// Its duration: the mean over the passes that timed it.
    pub fn nanoseconds(&self) -> Option<f64> {
        if self.times_ns.is_empty() {
            return None;
        }
        let durations = self
            .times_ns
            .iter()
            .map(|time| (time.end - time.start) as f64);
        Some(durations.sum::<f64>() / self.times_ns.len() as f64)
    }

    /// Adds a pass's time. A file without timestamps has an empty one.
    pub(super) fn add_time(&mut self, time_ns: Range<u64>) {
        if !time_ns.is_empty() {
            self.times_ns.push(time_ns);
        }
    }

    /// Takes what `record` saw of the launch, which is more than a counter file's columns hold.
    pub(super) fn set_launch(&mut self, launch: &Launch) {
        let symbol = match self.kernel.take() {
            Some(kernel) => kernel.symbol,
            None => launch.kernel_name.clone(),
        };
        self.kernel = Some(Kernel {
            symbol,
            shape: Shape::of_launch(launch),
        });
        self.queue_id = Some(launch.queue_id);
        self.disturbed.clone_from(&launch.disturbed);
        if self.times_ns.is_empty()
            && let (Some(start), Some(end)) = (launch.start_ns, launch.end_ns)
        {
            self.add_time(start..end);
        }
    }

    /// Whether `other`, which has the same number in another pass, is the same launch.
    ///
    /// A program need not launch the same kernels each time, so the number alone does not say.
    pub(super) fn is_same_launch(&self, other: &Self) -> bool {
        match (&self.kernel, &other.kernel) {
            (Some(ours), Some(theirs)) => ours.matches(theirs),
            _ => false,
        }
    }

    /// Adds what a later pass measured of the same launch.
    pub(super) fn join(&mut self, later: Self) {
        debug_assert_eq!(self.id, later.id);
        self.passes += later.passes;
        self.times_ns.extend(later.times_ns);
        for (name, value) in later.counters {
            match self.counters.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => *known = known.or(value),
                None => self.counters.push((name, value)),
            }
        }
        self.gpu = self.gpu.or(later.gpu);
        self.traced = self.traced.or(later.traced);
        self.disturbed.extend(later.disturbed);
        self.disturbed.sort();
        self.disturbed.dedup();
        self.simulated |= later.simulated;
    }
}
