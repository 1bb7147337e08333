//! The descriptions of a launch that go into the files.

use crate::code::{self, KernelUse};
use crate::roctx::OpenRanges;
use crate::serialiser::QueueId;
use std::sync::Arc;
use wavetap_capture::launch::Launch;
use wavetap_capture::rocprof_csv::{Dispatch, KernelRow};
use wavetap_core::aql::KernelLaunch;
use wavetap_core::isa::OccupancyLimits;
use wavetap_host::agent::Agent;
use wavetap_record::inside::Recorder;

/// The moment and the thread of a submission.
#[derive(Clone, Default)]
pub struct Origin {
    pub thread: u32,
    pub now_ns: u64,
    /// The thread's ROCTx ranges, if it has any.
    pub ranges: Option<OpenRanges>,
}

/// One launch inside the regions that are collected.
pub(crate) struct Submission<'a> {
    pub(crate) dispatch_id: u64,
    pub(crate) correlation_id: u64,
    pub(crate) packet: KernelLaunch,
    pub(crate) kernel: KernelUse,
    pub(crate) queue: QueueId,
    pub(crate) origin: &'a Origin,
}

/// The facts that all launches on one GPU share.
pub(crate) struct Describer {
    recorder: &'static Recorder,
    /// The GPU's name in the CSV files.
    label: Arc<str>,
    gpu_id: u64,
    gfx: Arc<str>,
    limits: Option<OccupancyLimits>,
}

impl Describer {
    pub(crate) fn new(
        recorder: &'static Recorder,
        agent: &Agent,
        limits: Option<OccupancyLimits>,
    ) -> Self {
        Self {
            recorder,
            label: recorder.label(agent).into(),
            gpu_id: agent.node.gpu_id.into(),
            gfx: agent.gfx.to_string().into(),
            limits,
        }
    }

    fn registers(&self, kernel: &KernelUse) -> [u32; 3] {
        let registers = |limits| code::registers(&kernel.facts.descriptor, limits);
        self.limits.as_ref().map_or([0; 3], registers)
    }

    /// The launch's columns in rocprofv3's files.
    pub(crate) fn row(&self, it: &Submission<'_>) -> KernelRow {
        let facts = &it.kernel.facts;
        let [vgprs, agprs, sgprs] = self.registers(&it.kernel);
        let grid = it.packet.grid.map(|size| size.max(1));
        let workgroup = it.packet.workgroup.map(|size| u64::from(size.max(1)));
        let name = match &it.origin.ranges {
            Some(ranges) if self.recorder.job().kernel_rename == Some(true) => &ranges.innermost,
            _ => &facts.name,
        };
        let dispatch = Dispatch {
            dispatch_id: it.dispatch_id,
            correlation_id: it.correlation_id,
            agent: self.label.clone(),
            queue_id: it.queue.0,
            process_id: self.recorder.pid().into(),
            thread_id: it.origin.thread.into(),
            kernel_id: facts.id,
            kernel_name: name.clone(),
            grid_size: grid.into_iter().fold(1, u64::saturating_mul),
            workgroup_size: workgroup.into_iter().product(),
            // rocprofv3's column has only the static part.
            lds_bytes: facts.descriptor.lds_bytes.into(),
            scratch_bytes: it.packet.private_segment_bytes.into(),
            vgprs: vgprs.into(),
            accum_vgprs: agprs.into(),
            sgprs: sgprs.into(),
            start_ns: 0,
            end_ns: 0,
        };
        KernelRow {
            dispatch,
            workgroup,
            grid,
        }
    }

    /// The line of a launch that is counted or traced.
    pub(crate) fn launch(&self, it: &Submission<'_>) -> Launch {
        let facts = &it.kernel.facts;
        let [vgprs, agprs, sgprs] = self.registers(&it.kernel);
        Launch {
            dispatch_id: it.dispatch_id,
            gpu_id: self.gpu_id,
            gfx: self.gfx.clone(),
            kernel_name: facts.symbol.clone(),
            kernel_id: facts.id,
            code_object_id: facts.code.as_ref().map(|code| code.id),
            code_hash: facts.code.as_ref().and_then(|code| code.hash.clone()),
            kernel_address: it.packet.kernel_object.0,
            grid: it.packet.grid.map(|size| size.max(1)),
            workgroup: it.packet.workgroup.map(|size| size.max(1).into()),
            vgprs,
            agprs,
            sgprs,
            lds_bytes: it.packet.group_segment_bytes,
            scratch_bytes: it.packet.private_segment_bytes,
            queue_id: it.queue.0,
            launch_number: it.kernel.number,
            ..Launch::default()
        }
    }
}
