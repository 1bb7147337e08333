//! The kernel of each dispatch of the processes that have PC samples.

use crate::code::demangle;
use crate::report::identity::KernelKey;
use std::collections::HashMap;
use std::ops::Range;
use wavetap_capture::pc_samples::PcSample;
use wavetap_capture::run::{Kernel, RunDispatch, RunProcess, Shape};

/// A sample that is further than this from all of a process's dispatches is from another run.
const MAX_CLOCK_GAP_NS: u64 = 10_000_000_000;

/// Dispatches with consecutive numbers that ran one kernel.
struct Stretch {
    first: u64,
    length: u32,
    kernel: u32,
}

impl Stretch {
    fn end(&self) -> u64 {
        self.first.saturating_add(self.length.into())
    }
}

/// The dispatches of one process.
pub(super) struct ProcessNames<'a> {
    process: &'a RunProcess,
    /// In rising order.
    stretches: Vec<Stretch>,
    /// The time from its first dispatch to its last.
    clock_ns: Option<Range<u64>>,
}

#[derive(Default)]
pub(super) struct DispatchNames<'a> {
    processes: Vec<ProcessNames<'a>>,
    kernels: Vec<KernelKey>,
    indexes: HashMap<Kernel, u32>,
}

pub(super) fn kernel_name(symbol: &str) -> std::sync::Arc<str> {
    demangle(symbol.trim_end_matches(".kd")).into()
}

impl<'a> DispatchNames<'a> {
    /// An empty table for each of `processes`.
    pub(super) fn new(processes: impl Iterator<Item = &'a RunProcess>) -> Self {
        let empty = |process| ProcessNames {
            process,
            stretches: Vec::new(),
            clock_ns: None,
        };
        Self {
            processes: processes.map(empty).collect(),
            ..Self::default()
        }
    }

    fn place(&self, process: &RunProcess) -> Option<usize> {
        let mut all = self.processes.iter();
        all.position(|known| std::ptr::eq(known.process, process))
    }

    pub(super) fn add(&mut self, dispatch: &RunDispatch<'a>) {
        let kernel = dispatch.timed_kernel.as_ref().or(dispatch.kernel.as_ref());
        let (Some(place), Some(kernel), true) = (
            self.place(dispatch.process),
            kernel,
            dispatch.counts_as_launch,
        ) else {
            return;
        };
        let any_grid = Kernel {
            symbol: kernel.symbol.clone(),
            shape: Shape {
                grid: None,
                grid_size: None,
                ..kernel.shape.clone()
            },
        };
        let kernel = *self.indexes.entry(any_grid).or_insert_with_key(|kernel| {
            self.kernels.push(KernelKey {
                name: Some(kernel_name(&kernel.symbol)),
                shape: kernel.shape.clone(),
            });
            self.kernels.len() as u32 - 1
        });
        self.processes[place].add(dispatch, kernel);
    }

    pub(super) fn of(&self, process: &RunProcess) -> Option<&ProcessNames<'a>> {
        Some(&self.processes[self.place(process)?])
    }

    /// The kernel with an index that [`ProcessNames::kernel_of`] gave.
    pub(super) fn kernel(&self, index: u32) -> &KernelKey {
        &self.kernels[index as usize]
    }
}

impl ProcessNames<'_> {
    fn add(&mut self, dispatch: &RunDispatch<'_>, kernel: u32) {
        // Passes run one after another, so only a process of one pass has one clock.
        if let (Some(time), [_]) = (&dispatch.own_pass_ns, &self.process.passes[..]) {
            let clock = self.clock_ns.get_or_insert(time.clone());
            *clock = clock.start.min(time.start)..clock.end.max(time.end);
        }
        match self.stretches.last_mut() {
            Some(last) if dispatch.id < last.end() => {}
            Some(last)
                if last.kernel == kernel && dispatch.id == last.end() && last.length < u32::MAX =>
            {
                last.length += 1;
            }
            _ => self.stretches.push(Stretch {
                first: dispatch.id,
                length: 1,
                kernel,
            }),
        }
    }

    /// The index of the kernel of `sample`'s dispatch.
    pub(super) fn kernel_of(&self, sample: &PcSample) -> Option<u32> {
        if let Some((clock, time)) = self.clock_ns.as_ref().zip(sample.timestamp_ns)
            && clock
                .start
                .saturating_sub(time)
                .max(time.saturating_sub(clock.end))
                > MAX_CLOCK_GAP_NS
        {
            return None;
        }
        let id = sample.dispatch_id;
        let place = self
            .stretches
            .partition_point(|stretch| stretch.end() <= id);
        let stretch = self.stretches.get(place)?;
        (stretch.first <= id && id != 0).then_some(stretch.kernel)
    }
}
