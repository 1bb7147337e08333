//! A row of a run's table of dispatches.

use super::{RunProcess, Shape};
use crate::capture::TracedDispatch;
use crate::launch::{Disturbance, Launch};
use std::ops::Range;
use std::sync::Arc;
use wavetap_host::agent::Agent;

/// A kernel, which is its code and the shape of its launch. Many kernels can have one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// Its kernel as the table of all launches has it. That says less than `record` saw of a launch that it measured,
    /// but it says the same of every launch.
    pub timed_kernel: Option<Kernel>,
    /// Its GPU, if the process's table of GPUs is there.
    pub gpu: Option<&'a Agent>,
    /// Its queue, from 1.
    pub queue_id: Option<u64>,
    /// The thread that launched it.
    pub thread_id: Option<u64>,
    /// The number of the call, or the [range](super::MarkerRange), that launched it.
    pub correlation_id: Option<u64>,
    /// Whether it adds to the number of its process's launches. Passes can launch different kernels, so where one
    /// [timed them all](RunProcess::timing_pass), only that pass's do.
    pub counts_as_launch: bool,
    /// The number of passes that counted or traced it.
    pub passes: u32,
    /// Its start and end in each of those that timed it, in nanoseconds.
    pub times_ns: Vec<Range<u64>>,
    /// Its start and end in a pass that neither counted nor traced it.
    pub undisturbed_ns: Option<Range<u64>>,
    /// Its start and end in the first pass in which it [counts as a launch](Self::counts_as_launch). Unlike the times of
    /// different passes, those of one process's launches here lie on one clock.
    pub own_pass_ns: Option<Range<u64>>,
    /// Each counter's sum over the GPU, or `None` where it is undefined. Of several passes, the first with a value counts.
    pub counters: Vec<(Arc<str>, Option<f64>)>,
    /// The values of each instance, such as each L2 channel, for the counters whose files have them.
    pub instances: Vec<(Arc<str>, Vec<f64>)>,
    /// Its thread traces, with their code objects.
    pub traced: Option<&'a TracedDispatch>,
    /// The reasons why its values may hold other work.
    pub disturbed: Vec<Disturbance>,
    /// Whether `record` saw that it was its kernel's first launch, which finds the caches cold.
    pub is_first_launch: bool,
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
            timed_kernel: None,
            thread_id: None,
            correlation_id: None,
            counts_as_launch: true,
            passes: 1,
            undisturbed_ns: None,
            own_pass_ns: None,
            instances: Vec::new(),
            times_ns: Vec::new(),
            counters: Vec::new(),
            traced: None,
            disturbed: Vec::new(),
            is_first_launch: false,
            simulated,
        }
    }

    /// The value of the counter `name`, if it was collected and is defined.
    pub fn counter(&self, name: &str) -> Option<f64> {
        self.counters.iter().find(|(known, _)| **known == *name)?.1
    }

    /// The values of the instances of the counter `name`, in the file's order, if it has them.
    pub fn instances_of(&self, name: &str) -> Option<&[f64]> {
        let (_, values) = self.instances.iter().find(|(known, _)| **known == *name)?;
        Some(values)
    }

    /// Its duration while it was counted or traced: the median over the passes that timed it. Some passes of a real
    /// profile take four times as long as the others, though their kernel counts no more cycles.
    pub fn nanoseconds(&self) -> Option<f64> {
        let duration = |time: &Range<u64>| time.end - time.start;
        if let [only] = &self.times_ns[..] {
            return Some(duration(only) as f64);
        }
        let mut durations: Vec<_> = self.times_ns.iter().map(duration).collect();
        durations.sort_unstable();
        let upper = *durations.get(durations.len() / 2)?;
        let lower = durations[(durations.len() - 1) / 2];
        Some(f64::midpoint(lower as f64, upper as f64))
    }

    /// Adds a pass's time. A file without timestamps has an empty one.
    pub(super) fn add_time(&mut self, time_ns: Range<u64>) {
        if !time_ns.is_empty() {
            self.times_ns.push(time_ns);
        }
    }

    /// Notes that its pass only timed it.
    pub(super) fn set_undisturbed(&mut self) {
        self.passes = 0;
        self.undisturbed_ns = self.times_ns.pop();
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
        self.is_first_launch = launch.launch_number == 1;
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
    pub(super) fn join(&mut self, mut later: Self) {
        debug_assert_eq!(self.id, later.id);
        if self.passes == 0 && later.passes > 0 {
            self.kernel.clone_from(&later.kernel);
        }
        if later.counts_as_launch && !self.counts_as_launch {
            self.counts_as_launch = true;
            self.timed_kernel = later.timed_kernel.take();
            self.thread_id = later.thread_id;
            self.correlation_id = later.correlation_id;
            self.own_pass_ns = later.own_pass_ns.take();
            self.undisturbed_ns = later.undisturbed_ns.take().or(self.undisturbed_ns.take());
        }
        self.passes += later.passes;
        self.times_ns.append(&mut later.times_ns);
        self.complete(later);
    }

    /// Takes what it lacks from another account of the same launch.
    pub(super) fn complete(&mut self, other: Self) {
        if self.times_ns.is_empty() {
            self.times_ns = other.times_ns;
        }
        if self.undisturbed_ns.is_none() {
            self.undisturbed_ns = other.undisturbed_ns;
        }
        if self.timed_kernel.is_none() {
            self.timed_kernel = other.timed_kernel;
        }
        for (name, value) in other.counters {
            match self.counters.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => *known = known.or(value),
                None => self.counters.push((name, value)),
            }
        }
        for (name, values) in other.instances {
            if self.instances_of(&name).is_none() {
                self.instances.push((name, values));
            }
        }
        self.gpu = self.gpu.or(other.gpu);
        self.traced = self.traced.or(other.traced);
        self.disturbed.extend(other.disturbed);
        self.disturbed.sort();
        self.disturbed.dedup();
        self.is_first_launch |= other.is_first_launch;
        self.simulated |= other.simulated;
    }
}
