//! The packets that go around a dispatch. All are built once: only one dispatch is measured at a time, and its results
//! are read before the next is let in, so one set of commands and buffers serves them all.
//!
//! | Packets around a measured kernel | Wait for | Then |
//! |---|---|---|
//! | Two barriers | all before them | `progress` and `wake` fall: the queue has arrived |
//! | Barrier | `gate` | `gate` falls, which closes it again |
//! | Start counters, start the trace, announce code objects | | |
//! | The kernel | | `timing` is stamped |
//! | Stop the trace, read and stop counters | | |
//! | Two barriers | | `progress` and `wake` fall: the results are there |
//! | Barrier | `gate` | as before. It opens once the results are in their files |
//!
//! The host completes the program's own signal, with the kernel's times, just before it opens the second gate. So a
//! dispatch that the program has seen complete survives however the program then ends.
//!
//! A kernel that is not measured either passes the first gate too, which keeps it out of the way of those that are, or
//! runs freely and only marks when it begins and ends, so that a measurement that it overlaps can say so.

use crate::code::{self, Code, KernelUse};
use crate::results::{CounterSet, ResultWriter};
use crate::serialiser::{QueueId, Turn};
use std::error::Error;
use std::sync::Arc;
use wavetap_capture::launch::Launch;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_core::aql::{AqlPacket, Barrier, KernelLaunch, PacketType, Signal, View};
use wavetap_core::counters::{Layout, Request};
use wavetap_core::isa::OccupancyLimits;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{Announcement, CounterPackets, TracePackets, enable_counting};
use wavetap_host::device::{Allocator, Buffer};
use wavetap_hsa::sys::Executable;
use wavetap_record::inside::{Recorder, Setup, Trouble};

/// The vendor packet with which HIP waits for a value. It launches nothing.
const BARRIER_VALUE_FORMAT: u8 = 2;

/// A queue, as its packets know it.
#[derive(Clone, Copy, Debug)]
pub struct QueueSignals {
    pub id: QueueId,
    /// The signal that falls when a dispatch arrives at its gate, and when it is done.
    pub progress: Signal,
    /// The signal that wakes the host after each fall of `progress`. All queues of a GPU share it.
    pub wake: Signal,
    pub gate: Signal,
    /// The completion signal of a measured kernel.
    pub timing: Signal,
    /// The signal that falls when a kernel that passes no gate may begin.
    pub begun: Signal,
    /// The signal that falls when such a kernel has ended.
    pub ended: Signal,
}

/// A dispatch that takes a turn.
#[derive(Default)]
pub struct PendingDispatch {
    /// The dispatch's columns in rocprofv3's files.
    pub dispatch: Dispatch,
    /// The kernel, shape and resources of the launch.
    pub launch: Launch,
    /// The index of the set of counters that measures it.
    pub counters: Option<usize>,
    /// The commands that name the code objects, if the dispatch is traced. They must outlive it.
    pub trace: Option<Arc<Announcement>>,
    /// The signal that the program gave the kernel, or none.
    pub program_signal: Signal,
}

impl PendingDispatch {
    pub fn is_measured(&self) -> bool {
        self.counters.is_some() || self.trace.is_some()
    }
}

/// The way that a packet was rewritten.
#[expect(
    clippy::large_enum_variant,
    reason = "it is never stored, and a box would cost each dispatch an allocation"
)]
pub enum Handling {
    /// A packet that runs freely, and needs nothing from the host.
    Passed,
    /// A kernel that runs freely, with no packet to mark its beginning.
    StartUnmarked,
    /// A kernel that waits for its turn.
    Gated(Turn, PendingDispatch),
}

pub struct Injector {
    recorder: &'static Recorder,
    allocator: Arc<dyn Allocator>,
    /// The GPU's name in the CSV files.
    label: Arc<str>,
    gpu_id: u64,
    gfx: Arc<str>,
    limits: Option<OccupancyLimits>,
    /// The start, read and stop packets of each set.
    counters: Vec<[AqlPacket; 3]>,
    /// The dispatches that have been given a set.
    counted: u64,
    trace: Option<Arc<TracePackets>>,
    announced: Option<Announced>,
    /// The packet that lets a queue's waves count, with its commands.
    enable: (Box<dyn Buffer>, AqlPacket),
    /// The queues that have run it.
    enabled: Vec<QueueId>,
    gates_every_kernel: bool,
    has_several_queues: bool,
}

/// The latest announcement, and what it was built for.
struct Announced {
    generation: u64,
    executable: Executable,
    commands: Arc<Announcement>,
}

/// Builds all that `setup` needs on a GPU.
pub fn prepare(
    recorder: &'static Recorder,
    agent: &Agent,
    setup: &Setup,
    allocator: Arc<dyn Allocator>,
) -> Result<(Injector, ResultWriter), Box<dyn Error>> {
    let gpu = agent.gpu(recorder.families())?;
    let mut sets = Vec::new();
    let mut counters = Vec::new();
    for group in &setup.groups {
        let pass = &group.plan.passes()[recorder.pass()];
        let request = Request::new(pass.events());
        let packets = CounterPackets::new(&*allocator, &Layout::new(&gpu, &request)?)?;
        counters.push([packets.start(), packets.read(), packets.stop()]);
        sets.push(CounterSet::new(packets, pass, group.hides_canary));
    }
    let trace = match &setup.trace {
        Some(trace) => Some(Arc::new(TracePackets::new(&*allocator, trace)?)),
        None => None,
    };
    let injector = Injector {
        recorder,
        label: recorder.label(agent).into(),
        gpu_id: agent.node.gpu_id.into(),
        gfx: agent.gfx.to_string().into(),
        limits: recorder
            .families()
            .get(agent.gfx)?
            .occupancy_limits(agent.gfx),
        counters,
        counted: 0,
        trace: trace.clone(),
        announced: None,
        enable: enable_counting(&*allocator, &gpu)?,
        enabled: Vec::new(),
        gates_every_kernel: !sets.is_empty() || recorder.job().att_serialize_all == Some(true),
        has_several_queues: false,
        allocator,
    };
    Ok((
        injector,
        ResultWriter::new(recorder, agent.clone(), sets, trace),
    ))
}

fn barrier<const N: usize>(wait_for: [Signal; N], then: Signal) -> AqlPacket {
    AqlPacket::from(Barrier::all_of(wait_for)).with_signal(then)
}

impl QueueSignals {
    /// Tells the host that all earlier packets are complete, and that `dependency` has fallen.
    fn report(&self, dependency: Signal) -> [AqlPacket; 2] {
        [
            barrier([dependency], self.progress).fenced(),
            barrier([], self.wake).after_earlier_packets(),
        ]
    }

    fn pass_gate(&self) -> AqlPacket {
        barrier([self.gate], self.gate).fenced()
    }
}

impl Injector {
    /// Appends what stands for `packet` to `out`.
    pub fn rewrite(
        &mut self,
        packet: AqlPacket,
        queue: &QueueSignals,
        thread: u32,
        code: &mut Code,
        out: &mut Vec<AqlPacket>,
    ) -> Handling {
        let Some(launch) = packet.launch() else {
            self.check_known(&packet);
            out.push(packet);
            return Handling::Passed;
        };
        let dispatch_id = self.recorder.dispatches.next();
        let kernel = code.launch(launch.kernel_object, self.recorder);
        // With nowhere to save results, measuring would only slow the program.
        if !self.recorder.can_write() {
            out.push(packet);
            return Handling::Passed;
        }
        let selection = self.recorder.selection();
        let is_counted =
            kernel.is_selected && !self.counters.is_empty() && selection.counts(kernel.number);
        let is_traced =
            kernel.is_selected && self.trace.is_some() && selection.traces(kernel.number);
        tracing::trace!(
            dispatch_id,
            queue = queue.id.0,
            name = &*kernel.facts.name,
            is_counted,
            is_traced,
            "launched"
        );
        // A kernel that waits for other work would keep that work at its gate for ever.
        if kernel.facts.waits || !(is_counted || is_traced || self.gates_every_kernel) {
            return self.let_run(packet, launch.dependency, queue, out);
        }

        let mut pending = self.describe(dispatch_id, &launch, &kernel, queue.id, thread);
        pending.program_signal = packet.completion_signal;
        if is_counted {
            pending.counters = Some(self.next_set());
        }
        if is_traced {
            pending.trace = self.announcement(code, kernel.executable);
        }
        // The dependency comes before the gate, so that the kernel never holds the GPU's turn while it waits.
        out.extend(queue.report(launch.dependency));
        out.push(queue.pass_gate());
        if !pending.is_measured() {
            out.push(packet);
            out.extend(queue.report(Signal::default()));
            return Handling::Gated(Turn::Shared, pending);
        }
        if !self.enabled.contains(&queue.id) {
            self.enabled.push(queue.id);
            out.push(self.enable.1);
        }
        self.surround(
            packet.after_earlier_packets().with_signal(queue.timing),
            &pending,
            out,
        );
        out.extend(queue.report(Signal::default()));
        out.push(queue.pass_gate());
        Handling::Gated(Turn::Alone, pending)
    }

    /// Says whether the GPU has more than one queue. Only then is a packet spent on marking where a kernel begins.
    pub fn set_several_queues(&mut self, has_several_queues: bool) {
        self.has_several_queues = has_several_queues;
    }

    pub fn forget(&mut self, queue: QueueId) {
        self.enabled.retain(|&enabled| enabled != queue);
    }

    /// Appends a kernel that passes no gate, with the marks of its beginning and its end.
    fn let_run(
        &self,
        kernel: AqlPacket,
        dependency: Signal,
        queue: &QueueSignals,
        out: &mut Vec<AqlPacket>,
    ) -> Handling {
        // With no barrier bit, the mark waits only for what the program's own barriers wait for.
        if self.has_several_queues {
            out.push(barrier([dependency], queue.begun));
        }
        if kernel.completion_signal == Signal::default() {
            out.push(kernel.with_signal(queue.ended));
        } else {
            out.push(kernel);
            out.push(barrier([], queue.ended).after_earlier_packets());
        }
        if self.has_several_queues {
            Handling::Passed
        } else {
            Handling::StartUnmarked
        }
    }

    fn surround(&self, kernel: AqlPacket, pending: &PendingDispatch, out: &mut Vec<AqlPacket>) {
        let counters = pending.counters.map(|set| self.counters[set]);
        let trace = self.trace.as_ref().zip(pending.trace.as_ref());
        if let Some([start, ..]) = counters {
            out.push(start);
        }
        if let Some((trace, announcement)) = trace {
            out.extend(trace.start_with(announcement));
        }
        out.push(kernel);
        if let Some((trace, _)) = trace {
            out.push(trace.stop());
        }
        if let Some([_, read, stop]) = counters {
            out.extend([read, stop]);
        }
    }

    fn describe(
        &self,
        dispatch_id: u64,
        packet: &KernelLaunch,
        kernel: &KernelUse,
        queue: QueueId,
        thread: u32,
    ) -> PendingDispatch {
        let facts = &kernel.facts;
        let [vgprs, agprs, sgprs] = self
            .limits
            .map_or([0; 3], |limits| code::registers(&facts.descriptor, &limits));
        let launch = Launch {
            dispatch_id,
            gpu_id: self.gpu_id,
            gfx: self.gfx.clone(),
            kernel_name: facts.symbol.clone(),
            kernel_id: facts.id,
            code_object_id: facts.code.as_ref().map(|code| code.id),
            code_hash: facts.code.as_ref().and_then(|code| code.hash.clone()),
            kernel_address: packet.kernel_object.0,
            grid: packet.grid.map(|size| size.max(1)),
            workgroup: packet.workgroup.map(|size| size.max(1).into()),
            vgprs,
            agprs,
            sgprs,
            lds_bytes: packet.group_segment_bytes,
            scratch_bytes: packet.private_segment_bytes,
            queue_id: queue.0,
            launch_number: kernel.number,
            ..Launch::default()
        };
        let dispatch = Dispatch {
            dispatch_id,
            correlation_id: dispatch_id,
            agent: self.label.clone(),
            queue_id: queue.0,
            process_id: self.recorder.pid().into(),
            thread_id: thread.into(),
            kernel_id: facts.id,
            kernel_name: facts.name.clone(),
            grid_size: launch.grid.into_iter().fold(1, u64::saturating_mul),
            workgroup_size: launch.workgroup.into_iter().map(u64::from).product(),
            // rocprofv3's column has only the static part.
            lds_bytes: facts.descriptor.lds_bytes.into(),
            scratch_bytes: launch.scratch_bytes.into(),
            vgprs: vgprs.into(),
            accum_vgprs: agprs.into(),
            sgprs: sgprs.into(),
            ..Dispatch::default()
        };
        PendingDispatch {
            dispatch,
            launch,
            ..PendingDispatch::default()
        }
    }

    /// Groups of counters take turns.
    fn next_set(&mut self) -> usize {
        let interval = self.recorder.job().pmc_group_interval.unwrap_or(1).max(1);
        let turn = self.counted / u64::from(interval);
        self.counted += 1;
        (turn % self.counters.len() as u64) as usize
    }

    /// The commands that name the code objects for a kernel of `executable`. They are built anew only when needed.
    fn announcement(&mut self, code: &Code, executable: Executable) -> Option<Arc<Announcement>> {
        if let Some(announced) = &self.announced
            && announced.generation == code.generation()
            && announced.executable == executable
        {
            return Some(announced.commands.clone());
        }
        match self
            .trace
            .as_ref()?
            .announcement(&*self.allocator, code.objects_for(executable))
        {
            Ok(commands) => {
                let commands = Arc::new(commands);
                self.announced = Some(Announced {
                    generation: code.generation(),
                    executable,
                    commands: commands.clone(),
                });
                Some(commands)
            }
            Err(why) => {
                self.recorder.notice(Trouble::NotTraced(why.to_string()));
                None
            }
        }
    }

    /// A later runtime may launch kernels with yet another vendor packet.
    fn check_known(&self, packet: &AqlPacket) {
        let format = (packet.dwords()[0] >> 16) as u8;
        if packet.view() == View::Other
            && packet.header.kind() == PacketType::VENDOR
            && format != BARRIER_VALUE_FORMAT
        {
            self.recorder.notice(Trouble::UnknownPacket(format));
        }
    }
}
