//! The packets that go around a dispatch. All are built once: only one dispatch is measured at a time, and its results
//! are read before the next is let in, so one set of commands and buffers serves them all.
//!
//! | Packet | Waits for | Then |
//! |---|---|---|
//! | Barrier | all before it | `progress` falls: the queue has arrived |
//! | Barrier | `gate` | `gate` falls, which closes it again |
//! | Start counters, start the trace, announce code objects | | |
//! | The kernel | | `timing` is stamped |
//! | Stop the trace, read and stop counters | | |
//! | Barrier | | `progress` falls: the results are there |
//! | Barrier | `gate` | as before. It opens once the results are in their files |
//! | Barrier | | the program's own signal falls |
//!
//! So a dispatch that the program has seen complete survives however the program then ends.

use crate::code::{self, Code, Launch};
use crate::harvester::{CounterSet, Harvester};
use crate::serialiser::{QueueId, Turn};
use std::error::Error;
use std::sync::Arc;
use wavetap_core::aql::{AqlPacket, Barrier, KernelDispatch, PacketType, Signal, View};
use wavetap_core::counters::{Layout, Request};
use wavetap_core::isa::OccupancyLimits;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{Announcement, CounterPackets, TracePackets, enable_counting};
use wavetap_host::device::{Allocator, Buffer};
use wavetap_host::rocprof_csv::Dispatch;
use wavetap_record::inside::{Recorder, Setup, Severity};

/// The vendor packet with which HIP waits for a value. It launches nothing.
const BARRIER_VALUE_FORMAT: u8 = 2;

/// A queue, as its packets know it.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub id: QueueId,
    pub progress: Signal,
    pub gate: Signal,
    pub timing: Signal,
}

/// A dispatch that takes a turn.
#[derive(Default)]
pub struct Ticket {
    pub dispatch: Dispatch,
    /// Which set of counters it is measured with.
    pub counters: Option<usize>,
    /// If it is traced, the commands that name the code objects, which must outlive it.
    pub trace: Option<Arc<Announcement>>,
}

pub struct Injector {
    recorder: &'static Recorder,
    allocator: Arc<dyn Allocator>,
    label: Arc<str>,
    limits: Option<OccupancyLimits>,
    /// Start, read and stop.
    counters: Vec<[AqlPacket; 3]>,
    counted: u64,
    trace: Option<Arc<TracePackets>>,
    announced: Option<(u64, Arc<Announcement>)>,
    enable: (Box<dyn Buffer>, AqlPacket),
    enabled: Vec<QueueId>,
    gates_every_kernel: bool,
}

/// Builds all that `setup` needs on a GPU.
pub fn prepare(
    recorder: &'static Recorder,
    agent: &Agent,
    setup: &Setup,
    allocator: Arc<dyn Allocator>,
) -> Result<(Injector, Harvester), Box<dyn Error>> {
    let gpu = agent.gpu(recorder.families())?;
    let sets = setup.groups.iter().map(|group| {
        let pass = &group.plan.passes()[recorder.pass()];
        let packets = CounterPackets::new(
            &*allocator,
            &Layout::new(&gpu, &Request::new(pass.events()))?,
        )?;
        Ok(CounterSet::new(packets, pass, group.hides_canary))
    });
    let sets = sets.collect::<Result<Vec<_>, Box<dyn Error>>>()?;
    let trace = setup
        .trace
        .as_ref()
        .map(|trace| TracePackets::new(&*allocator, trace))
        .transpose()?
        .map(Arc::new);
    let injector = Injector {
        recorder,
        label: recorder.label(agent).into(),
        limits: recorder
            .families()
            .get(agent.gfx)?
            .occupancy_limits(agent.gfx),
        counters: sets
            .iter()
            .map(|set| [set.packets.start(), set.packets.read(), set.packets.stop()])
            .collect(),
        counted: 0,
        trace: trace.clone(),
        announced: None,
        enable: enable_counting(&*allocator, &gpu)?,
        enabled: Vec::new(),
        gates_every_kernel: !sets.is_empty() || recorder.job().att_serialize_all == Some(true),
        allocator,
    };
    Ok((
        injector,
        Harvester::new(recorder, agent.clone(), sets, trace),
    ))
}

fn barrier<const N: usize>(wait_for: [Signal; N], then: Signal) -> AqlPacket {
    AqlPacket::from(Barrier::all_of(wait_for))
        .fenced()
        .with_signal(then)
}

impl Injector {
    /// Appends what stands for `packet` to `out`. A dispatch that must wait for its turn gets a ticket.
    pub fn rewrite(
        &mut self,
        packet: AqlPacket,
        lane: &Lane,
        thread: u32,
        code: &mut Code,
        out: &mut Vec<AqlPacket>,
    ) -> Option<(Turn, Ticket)> {
        let View::KernelDispatch(&kernel) = packet.view() else {
            self.check_known(&packet);
            out.push(packet);
            return None;
        };
        let ticket = self.ticket(&kernel, lane, thread, code);
        let (report, pass_gate) = (barrier([], lane.progress), barrier([lane.gate], lane.gate));
        if ticket.counters.is_none() && ticket.trace.is_none() {
            if !self.gates_every_kernel || !self.recorder.can_write() {
                out.push(packet);
                return None;
            }
            out.extend([report, pass_gate, packet, report]);
            return Some((Turn::Shared, ticket));
        }
        out.extend([report, pass_gate]);
        if !self.enabled.contains(&lane.id) {
            self.enabled.push(lane.id);
            out.push(self.enable.1);
        }
        self.surround(kernel, &ticket, lane, out);
        out.extend([report, pass_gate]);
        out.extend(
            (kernel.completion_signal != Signal::default())
                .then(|| barrier([], kernel.completion_signal)),
        );
        Some((Turn::Alone, ticket))
    }

    pub fn forget(&mut self, queue: QueueId) {
        self.enabled.retain(|&enabled| enabled != queue);
    }

    fn surround(
        &self,
        mut kernel: KernelDispatch,
        ticket: &Ticket,
        lane: &Lane,
        out: &mut Vec<AqlPacket>,
    ) {
        (kernel.header, kernel.completion_signal) = (kernel.header.with_barrier(), lane.timing);
        let counters = ticket.counters.map(|set| &self.counters[set]);
        let trace = self.trace.as_ref().zip(ticket.trace.as_ref());
        out.extend(counters.map(|[start, ..]| start));
        out.extend(
            trace
                .into_iter()
                .flat_map(|(trace, announcement)| trace.start_with(announcement)),
        );
        out.push(kernel.into());
        out.extend(trace.map(|(trace, _)| trace.stop()));
        out.extend(
            counters
                .into_iter()
                .flat_map(|[_, read_and_stop @ ..]| read_and_stop),
        );
    }

    fn ticket(
        &mut self,
        packet: &KernelDispatch,
        lane: &Lane,
        thread: u32,
        code: &mut Code,
    ) -> Ticket {
        let launch = code.launch(packet.kernel_object, self.recorder);
        let (selection, selected) = (
            self.recorder.selection(),
            launch.selected && self.recorder.can_write(),
        );
        let (counted, traced) = (
            selected && selection.counts(launch.number),
            selected && selection.traces(launch.number),
        );
        Ticket {
            dispatch: self.describe(packet, &launch, lane, thread),
            counters: counted.then(|| self.next_set()).flatten(),
            trace: traced.then(|| self.announcement(code)).flatten(),
        }
    }

    fn describe(
        &self,
        packet: &KernelDispatch,
        launch: &Launch,
        lane: &Lane,
        thread: u32,
    ) -> Dispatch {
        let descriptor = &launch.kernel.descriptor;
        let mut it = Dispatch::default();
        it.dispatch_id = self.recorder.dispatches.next();
        (it.correlation_id, it.agent, it.queue_id) =
            (it.dispatch_id, self.label.clone(), lane.id.0);
        (it.process_id, it.thread_id) = (self.recorder.pid().into(), thread.into());
        (it.kernel_id, it.kernel_name) = (launch.kernel.id, launch.name.clone());
        it.grid_size = packet
            .grid
            .into_iter()
            .map(|size| size.max(1).into())
            .fold(1, u64::saturating_mul);
        it.workgroup_size = packet
            .workgroup
            .into_iter()
            .map(|size| u64::from(size.max(1)))
            .product();
        (it.lds_bytes, it.scratch_bytes) = (
            descriptor.lds_bytes.into(),
            packet.private_segment_bytes.into(),
        );
        [it.vgprs, it.accum_vgprs, it.sgprs] = self
            .limits
            .map_or([0; 3], |limits| code::registers(descriptor, &limits));
        it
    }

    /// Groups of counters take turns.
    fn next_set(&mut self) -> Option<usize> {
        let turn =
            self.counted / u64::from(self.recorder.job().pmc_group_interval.unwrap_or(1).max(1));
        self.counted += 1;
        turn.checked_rem(self.counters.len() as u64)
            .map(|set| set as usize)
    }

    /// It is built anew only when code has come or gone since the last trace.
    fn announcement(&mut self, code: &Code) -> Option<Arc<Announcement>> {
        let trace = self.trace.as_ref()?;
        if self
            .announced
            .as_ref()
            .is_none_or(|(generation, _)| *generation != code.generation())
        {
            let built = trace.announcement(&*self.allocator, code.objects());
            let built = built.map_err(|why| {
                self.recorder
                    .notice(Severity::Failed, format!("a dispatch is not traced: {why}"))
            });
            self.announced = Some((code.generation(), Arc::new(built.ok()?)));
        }
        self.announced
            .as_ref()
            .map(|(_, announcement)| announcement.clone())
    }

    /// Newer runtimes can launch a kernel with a vendor packet.
    fn check_known(&self, packet: &AqlPacket) {
        let format = (packet.dwords()[0] >> 16) as u8;
        if packet.view() == View::Other
            && packet.header.kind() == PacketType::VENDOR
            && format != BARRIER_VALUE_FORMAT
        {
            let what = format!(
                "the program sends vendor packets of format {format}, which wavetap does not know"
            );
            self.recorder.notice(
                Severity::Warning,
                format!("{what}; kernels launched that way are neither profiled nor serialised"),
            );
        }
    }
}
