//! Turns the rows of one counter file into dispatches.

use super::{Kernel, Pass, RunDispatch, RunProcess, Shape};
use crate::rocprof_csv::{Dispatch, DispatchCounters};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wavetap_host::agent::Agent;

/// All that the columns say about a kernel, apart from its grid and its id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LoadedKernel {
    process_id: u64,
    agent: Arc<str>,
    symbol: Arc<str>,
    resources: Shape,
}

/// The GPUs and kernels that one counter file has named so far.
#[derive(Default)]
pub(super) struct CounterRows<'a> {
    /// By the label in the file, the GPU and its target.
    gpus: HashMap<Arc<str>, Option<(&'a Agent, Arc<str>)>>,
    /// By kernel id, the [`Shape::code`] of the kernels that the other columns do not tell apart.
    loads: BTreeMap<LoadedKernel, HashMap<u64, Arc<str>>>,
}

impl<'a> CounterRows<'a> {
    pub(super) fn dispatch(
        &mut self,
        process: &'a RunProcess,
        pass: &'a Pass,
        counted: DispatchCounters,
    ) -> RunDispatch<'a> {
        let row = &counted.dispatch;
        let found = self.gpus.entry(row.agent.clone()).or_insert_with(|| {
            let gpu = pass.gpus.find(&row.agent)?;
            Some((gpu, gpu.gfx.to_string().into()))
        });
        let (gpu, target) = found.clone().unzip();
        let shape = Shape {
            code: Some(self.load(row)),
            ..Shape::of_row(row, target)
        };

        let mut dispatch = RunDispatch::new(process, row.dispatch_id, pass.simulated);
        dispatch.kernel = Some(Kernel {
            symbol: row.kernel_name.clone(),
            shape,
        });
        dispatch.gpu = gpu;
        dispatch.queue_id = (row.queue_id > 0).then_some(row.queue_id);
        dispatch.add_time(row.start_ns..row.end_ns);
        dispatch.counters = counted.values;
        dispatch
    }

    /// The columns say nothing about code, and an autotuner's candidates can agree in all of them but the kernel id.
    /// So each id is taken for other code. Ids differ between ranks and passes, but their order does not.
    fn load(&mut self, row: &Dispatch) -> Arc<str> {
        let kernel = LoadedKernel {
            process_id: row.process_id,
            agent: row.agent.clone(),
            symbol: row.kernel_name.clone(),
            resources: Shape {
                grid_size: None,
                ..Shape::of_row(row, None)
            },
        };
        let loads = self.loads.entry(kernel).or_default();
        let number = loads.len() + 1;
        let code = loads
            .entry(row.kernel_id)
            .or_insert_with(|| format!("{}{number}", Shape::LOAD).into());
        code.clone()
    }
}
