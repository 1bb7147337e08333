//! Gives the rows of one pass their GPUs and kernels.

use super::row::{Counter, Row, Table};
use super::{Kernel, Pass, RunDispatch, RunProcess, Shape};
use crate::rocprof_csv::Dispatch;
use std::collections::HashMap;
use std::sync::Arc;
use wavetap_host::agent::Agent;

/// All that the columns say about a kernel, apart from its id and what a launch chooses.
#[derive(PartialEq, Eq, Hash)]
struct LoadedKernel {
    process_id: u64,
    agent: Arc<str>,
    symbol: Arc<str>,
    resources: Shape,
}

/// Whether a counter has a value for each instance. Some versions of rocprof-compute add the L2's channels up into
/// fewer columns of unequal weight, which would look like an imbalance.
fn has_true_instances(pass: &Pass, counter: &Counter) -> bool {
    let channels = pass
        .workload
        .as_ref()
        .and_then(|workload| workload.l2_channels);
    let count = counter.instances.len() as u64;
    count > 0
        && (!counter.name.starts_with("TCC_") || channels.is_none_or(|channels| channels == count))
}

/// A GPU that a table names.
#[derive(Clone)]
struct NamedGpu<'a> {
    agent: &'a Agent,
    target: Arc<str>,
    /// Whether the table has half of each kernel's vector [registers](super::registers).
    halves_registers: bool,
}

impl<'a> NamedGpu<'a> {
    fn find(pass: &'a Pass, label: &str) -> Option<Self> {
        let agent = pass.gpu(label)?;
        let is_own = pass.description.is_some() || pass.simulated;
        let outline = pass.outline().filter(|_| !is_own);
        Some(Self {
            agent,
            target: agent.gfx.to_string().into(),
            halves_registers: outline.is_some_and(|it| it.registers.are_halved(label, agent.gfx)),
        })
    }
}

/// The GPUs and kernels that one table has named so far.
#[derive(Default)]
pub(super) struct Kernels<'a> {
    /// By the label in the file, the GPU.
    gpus: HashMap<Arc<str>, Option<NamedGpu<'a>>>,
    /// By kernel id, the [`Shape::code`] of the kernels that the other columns do not tell apart.
    loads: HashMap<LoadedKernel, HashMap<u64, Arc<str>>>,
}

impl<'a> Kernels<'a> {
    pub(super) fn dispatch(
        &mut self,
        process: &'a RunProcess,
        pass: &'a Pass,
        table: Table,
        row: Row,
    ) -> RunDispatch<'a> {
        let columns = &row.dispatch;
        let entry = self.gpus.entry(columns.agent.clone());
        let found = entry.or_insert_with_key(|label| NamedGpu::find(pass, label));
        let halves_registers = found.as_ref().is_some_and(|gpu| gpu.halves_registers);
        let (gpu, target) = found.clone().map(|gpu| (gpu.agent, gpu.target)).unzip();
        let mut kernel = Kernel {
            symbol: columns.kernel_name.clone(),
            shape: Shape {
                grid: row.grid,
                workgroup: row.workgroup,
                code: Some(self.load(columns)),
                ..Shape::of_row(columns, target)
            },
        };
        if halves_registers {
            // The halved count is of both kinds together.
            kernel.shape.vgprs = Some(columns.vgprs.saturating_mul(2));
            kernel.shape.agprs = None;
        }

        let mut dispatch = RunDispatch::new(process, columns.dispatch_id, pass.simulated);
        if table == Table::Times {
            dispatch.timed_kernel = Some(kernel.clone());
        }
        dispatch.kernel = Some(kernel);
        dispatch.gpu = gpu;
        dispatch.queue_id = (columns.queue_id > 0).then_some(columns.queue_id);
        dispatch.thread_id = (columns.thread_id > 0).then_some(columns.thread_id);
        dispatch.correlation_id = (columns.correlation_id > 0).then_some(columns.correlation_id);
        dispatch.add_time(columns.start_ns..columns.end_ns);
        for counter in row.counters {
            let sum = counter.sum();
            if sum.is_some() && has_true_instances(pass, &counter) {
                dispatch
                    .instances
                    .push((counter.name.clone(), counter.instances));
            }
            dispatch.counters.push((counter.name, sum));
        }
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
