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
//! runs freely and only marks when it begins and ends, so that a measurement that it overlaps can say so. Either
//! way it may be [timed](crate::timer). A trace of several dispatches is a [span](crate::span).

use crate::choice::Chooser;
use crate::code::Code;
use crate::describe::{Describer, Origin, Submission};
use crate::packets::QueueSignals;
use crate::results::{CounterSet, ResultWriter};
use crate::sampler::{RingSlots, SampledLaunch};
use crate::schedule::{Choice, Schedule};
use crate::serialiser::{QueueId, Turn};
use crate::span::{OpenSpan, SharedSpan};
use crate::timer::KernelTimer;
use crate::times::TimedLaunch;
use crate::{lock, roctx};
use std::error::Error;
use std::sync::{Arc, Mutex};
use wavetap_capture::launch::Launch;
use wavetap_core::aql::{AqlPacket, PacketType, Signal, View};
use wavetap_core::counters::{Layout, Request};
use wavetap_core::topology::Gpu;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{Announcement, CounterPackets, TracePackets, enable_counting};
use wavetap_host::device::{Allocator, Buffer};
use wavetap_hsa::sys::Executable;
use wavetap_record::inside::{Recorder, Setup, SetupPass, Trouble};

/// The vendor packet with which HIP waits for a value. It launches nothing.
const BARRIER_VALUE_FORMAT: u8 = 2;

/// The queue that a packet is rewritten for, and the packets that will go to it.
pub struct Output<'a> {
    pub queue: &'a QueueSignals,
    pub timer: &'a KernelTimer,
    pub packets: &'a mut Vec<AqlPacket>,
    /// The times that these packets wait for a release by the host.
    pub releases: u64,
}

impl Output<'_> {
    /// Appends a packet whose signal the GPU completes.
    fn push_own(&mut self, packet: AqlPacket) {
        if packet.header.barrier() && self.timer.take_need_for_release() {
            self.packets.extend(self.queue.wait_for_release());
            self.releases += 1;
        }
        self.packets.push(packet);
    }

    /// Tells the host that a measured dispatch is done, and waits until its results are saved.
    fn push_end_of_turn(&mut self) {
        self.packets.extend(self.queue.report(Signal::default()));
        self.packets.push(self.queue.pass_gate());
    }
}

/// A dispatch that takes a turn.
pub struct PendingDispatch {
    /// The dispatch's columns in rocprofv3's files, and what its row in the kernel trace needs.
    pub timed: TimedLaunch,
    /// The kernel, shape and resources of the launch.
    pub launch: Launch,
    pub choice: Choice,
    /// The commands that name the code objects, if the dispatch is traced. They must outlive it.
    pub announcement: Option<Arc<Announcement>>,
    /// The dispatches that its trace runs on through.
    pub span: Option<SharedSpan>,
    /// The signal that the program gave the kernel, if the host is to complete it with the results.
    pub program_signal: Signal,
}

/// The way that a packet was rewritten.
#[derive(Default)]
pub struct Handling {
    /// The dispatch, if it waits for its turn.
    pub gated: Option<(Turn, PendingDispatch)>,
    /// Whether it is a kernel that runs freely, with no packet to mark its beginning.
    pub is_start_unmarked: bool,
}

pub struct Injector {
    recorder: &'static Recorder,
    allocator: Arc<dyn Allocator>,
    gpu: Gpu<'static>,
    chooser: Chooser,
    describer: Describer,
    /// The start, read and stop packets of each set.
    counters: Vec<[AqlPacket; 3]>,
    trace: Option<TraceControl>,
    announced: Option<Announced>,
    span: Option<OpenSpan>,
    /// The packet that lets a queue's waves count, with its commands.
    enable: (Box<dyn Buffer>, AqlPacket),
    /// The queues that have run it.
    enabled: Vec<QueueId>,
    is_measuring: bool,
    gates_every_kernel: bool,
    has_several_queues: bool,
    /// The table that each kernel is entered in, if the GPU is sampled.
    slots: Option<&'static RingSlots>,
}

#[derive(Clone, Copy)]
struct TraceControl {
    start: AqlPacket,
    stop: AqlPacket,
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
    let family = recorder.families().get(agent.gfx)?;
    let mut sets = Vec::new();
    let mut counters = Vec::new();
    for SetupPass { pass, hides_canary } in setup.collected_passes() {
        let request = Request::new(pass.events());
        let packets = CounterPackets::new(&*allocator, &Layout::new(&gpu, &request)?)?;
        counters.push([packets.start(), packets.read(), packets.stop()]);
        sets.push(CounterSet::new(packets, pass, hides_canary));
    }
    let trace = match &setup.trace {
        Some(trace) => Some(TracePackets::new(&*allocator, trace)?),
        None => None,
    };
    let schedule = recorder
        .is_automatic()
        .then(|| Arc::new(Mutex::new(Schedule::new(sets.len(), trace.is_some()))));
    // An automatic run measures few launches, and the others are to run as they would without it.
    let counts_on_request = !sets.is_empty() && !recorder.is_automatic();
    let injector = Injector {
        recorder,
        chooser: Chooser::new(recorder, sets.len(), trace.is_some(), schedule.clone()),
        describer: Describer::new(recorder, agent, family.occupancy_limits(agent.gfx)),
        counters,
        trace: trace.as_ref().map(|trace| TraceControl {
            start: trace.bare_start(),
            stop: trace.stop(),
        }),
        announced: None,
        span: None,
        enable: enable_counting(&*allocator, &gpu)?,
        enabled: Vec::new(),
        is_measuring: !sets.is_empty() || trace.is_some(),
        gates_every_kernel: counts_on_request || recorder.job().att_serialize_all == Some(true),
        has_several_queues: false,
        slots: None,
        allocator,
        gpu,
    };
    let results = ResultWriter::new(recorder, agent, family.clone(), sets, trace, schedule);
    Ok((injector, results))
}

impl Injector {
    /// Appends what stands for `packet` to `out`.
    pub fn rewrite(
        &mut self,
        packet: AqlPacket,
        origin: &Origin,
        code: &mut Code,
        out: &mut Output<'_>,
    ) -> Handling {
        let Some(launch) = packet.launch() else {
            self.check_known(&packet);
            out.push_own(packet);
            return Handling::default();
        };
        let dispatch_id = self.recorder.dispatches.next();
        let first = out.packets.len();
        let mut sampled = SampledLaunch {
            dispatch_id,
            submitted_ns: origin.now_ns,
            ..SampledLaunch::default()
        };
        // With nowhere to save results, measuring would only slow the program.
        let handling = if self.recorder.can_write() && self.is_in_region(origin) {
            let submission = Submission {
                dispatch_id,
                correlation_id: self.recorder.correlations.next(),
                packet: launch,
                kernel: code.launch(launch.kernel_object, self.recorder),
                queue: out.queue.id,
                origin,
            };
            sampled.correlation_id = submission.correlation_id;
            sampled.is_wanted = true;
            sampled.is_timed = self.recorder.times_kernels();
            self.rewrite_kernel(packet, submission, code, out)
        } else {
            self.end_span_before(out);
            self.let_run(packet, launch.dependency, None, out)
        };
        if let Some(slots) = self.slots
            && let Some(kernel) = out.packets[first..]
                .iter()
                .position(|it| it.launch().is_some())
        {
            out.packets
                .insert(first + kernel + 1, slots.marker(sampled));
        }
        handling
    }

    /// Appends what stands for a kernel inside the regions that are collected.
    fn rewrite_kernel(
        &mut self,
        packet: AqlPacket,
        submission: Submission<'_>,
        code: &Code,
        out: &mut Output<'_>,
    ) -> Handling {
        let (launch, origin) = (submission.packet, submission.origin);
        let mut choice = Choice::default();
        if self.is_measuring {
            choice = self
                .chooser
                .choose(&submission.kernel, &launch, origin.now_ns);
        }
        tracing::trace!(
            dispatch_id = submission.dispatch_id,
            queue = out.queue.id.0,
            name = &*submission.kernel.facts.name,
            ?choice,
            "launched"
        );

        if self
            .span
            .as_ref()
            .is_some_and(|open| open.queue == out.queue.id)
        {
            return self.continue_span(packet, &submission, choice, code, out);
        }
        let keeps_away =
            self.is_measuring && self.gates_every_kernel && !submission.kernel.facts.waits;
        if !choice.is_measured() && !keeps_away {
            let timed = self
                .recorder
                .times_kernels()
                .then(|| self.timed(&submission, choice));
            return self.let_run(packet, launch.dependency, timed, out);
        }
        // This dispatch's turn would not come while a span on another queue waits for its next.
        self.cut_span();
        self.gate(packet, &submission, choice, code, out)
    }

    /// From now on each kernel is followed by a marker that enters it in `slots`.
    pub fn set_ring_slots(&mut self, slots: &'static RingSlots) {
        self.slots = Some(slots);
    }

    /// Says whether the GPU has more than one queue. Only then is a packet spent on marking where a kernel begins.
    pub fn set_several_queues(&mut self, has_several_queues: bool) {
        self.has_several_queues = has_several_queues;
    }

    /// From now on kernels are only timed.
    pub fn stop_measuring(&mut self) {
        self.is_measuring = false;
        self.cut_span();
    }

    pub fn has_open_span(&self) -> bool {
        self.span.is_some()
    }

    /// Leaves it to the monitor to stop the trace that waits for more dispatches, if there is one.
    pub fn cut_span(&mut self) {
        if let Some(open) = self.span.take() {
            lock(&open.span).is_cut = true;
        }
    }

    pub fn forget(&mut self, queue: QueueId) {
        self.enabled.retain(|&enabled| enabled != queue);
    }

    fn is_in_region(&self, origin: &Origin) -> bool {
        let is_in_range = || {
            origin
                .ranges
                .as_ref()
                .is_some_and(|ranges| ranges.is_included)
                || roctx::is_included_range_started()
        };
        self.recorder.regions().is_collecting()
            && (!self.recorder.selection().filters_by_range() || is_in_range())
    }

    fn timed(&self, submission: &Submission<'_>, choice: Choice) -> TimedLaunch {
        TimedLaunch {
            row: self.describer.row(submission),
            ranges: submission
                .origin
                .ranges
                .as_ref()
                .map(|ranges| ranges.path.clone()),
            shape: choice.shape,
            is_measured: choice.is_measured(),
            submitted_ns: submission.origin.now_ns,
            slots: self.slots,
        }
    }

    /// Appends a kernel that passes no gate. A measurement on another queue needs to know when it begins and ends.
    fn let_run(
        &self,
        kernel: AqlPacket,
        dependency: Signal,
        timed: Option<TimedLaunch>,
        out: &mut Output<'_>,
    ) -> Handling {
        if self.is_measuring && self.has_several_queues {
            out.packets.push(out.queue.mark_beginning(dependency));
        }
        if let Some(timed) = timed.and_then(|launch| out.timer.time(kernel, launch, true)) {
            out.packets.push(timed);
        } else if !self.is_measuring {
            out.push_own(kernel);
        } else if kernel.completion_signal == Signal::default() {
            out.push_own(kernel.with_signal(out.queue.ended));
        } else {
            out.push_own(kernel);
            out.packets.push(out.queue.mark_end());
        }
        Handling {
            gated: None,
            is_start_unmarked: !self.has_several_queues,
        }
    }

    /// Appends a kernel that waits for its turn.
    fn gate(
        &mut self,
        kernel: AqlPacket,
        submission: &Submission<'_>,
        mut choice: Choice,
        code: &Code,
        out: &mut Output<'_>,
    ) -> Handling {
        let mut announcement = None;
        if choice.is_traced {
            announcement = self.announcement(code, submission.kernel.executable);
            choice.is_traced = announcement.is_some();
        }
        let mut pending = PendingDispatch {
            timed: self.timed(submission, choice),
            launch: self.describer.launch(submission),
            choice,
            announcement,
            span: None,
            program_signal: Signal::default(),
        };
        // The dependency comes before the gate, so that the kernel never holds the GPU's turn while it waits.
        out.packets
            .extend(out.queue.report(submission.packet.dependency));
        out.packets.push(out.queue.pass_gate());
        if !choice.is_measured() {
            let timed = self.recorder.times_kernels().then(|| pending.timed.clone());
            match timed.and_then(|launch| out.timer.time(kernel, launch, false)) {
                Some(timed) => out.packets.push(timed),
                None => out.push_own(kernel),
            }
            out.packets.extend(out.queue.report(Signal::default()));
            return Handling {
                gated: Some((Turn::Shared, pending)),
                is_start_unmarked: false,
            };
        }

        self.push_starts(&pending, out);
        let mut handling = Handling::default();
        if let Some(announcement) = &pending.announcement
            && let Some(dispatches @ 2..) = self.recorder.job().att_consecutive_kernels
        {
            let span = pending.span.insert(SharedSpan::default());
            self.span = Some(OpenSpan {
                queue: out.queue.id,
                first_dispatch: submission.dispatch_id,
                remaining: dispatches - 1,
                latest_announcement: announcement.clone(),
                span: span.clone(),
            });
            let timed = self.recorder.times_kernels().then(|| pending.timed.clone());
            handling = self.let_run(kernel, Signal::default(), timed, out);
        } else {
            pending.program_signal = kernel.completion_signal;
            out.packets
                .push(kernel.after_earlier_packets().with_signal(out.queue.timing));
            self.push_stops(choice, out);
        }
        handling.gated = Some((Turn::Alone, pending));
        handling
    }

    fn push_starts(&mut self, pending: &PendingDispatch, out: &mut Output<'_>) {
        if !self.enabled.contains(&out.queue.id) {
            self.enabled.push(out.queue.id);
            out.packets.push(self.enable.1);
        }
        if let Some(set) = pending.choice.counters {
            let [start, ..] = self.counters[set];
            out.packets.push(start);
        }
        if let Some((trace, announcement)) = self.trace.zip(pending.announcement.as_ref()) {
            out.packets.push(trace.start);
            out.packets.extend(announcement.packet());
        }
    }

    fn push_stops(&self, choice: Choice, out: &mut Output<'_>) {
        if choice.is_traced {
            out.packets.extend(self.trace.map(|trace| trace.stop));
        }
        if let Some(set) = choice.counters {
            let [_, read, stop] = self.counters[set];
            out.packets.extend([read, stop]);
        }
        out.push_end_of_turn();
    }

    /// Appends a kernel to the span that is open on its queue.
    fn continue_span(
        &mut self,
        kernel: AqlPacket,
        submission: &Submission<'_>,
        choice: Choice,
        code: &Code,
        out: &mut Output<'_>,
    ) -> Handling {
        // HIP loads a module at its first launch, which is often inside the span.
        let announcement = self.announcement(code, submission.kernel.executable);
        let mut is_last = false;
        if let Some(open) = &mut self.span {
            if let Some(announcement) = announcement
                && !Arc::ptr_eq(&announcement, &open.latest_announcement)
            {
                out.packets.extend(announcement.packet());
                lock(&open.span).announcements.push(announcement.clone());
                open.latest_announcement = announcement;
            }
            if choice.is_traced {
                open.remaining = self.recorder.job().att_consecutive_kernels.unwrap_or(1);
            }
            is_last = open.add(self.describer.launch(submission));
        }
        let timed = self
            .recorder
            .times_kernels()
            .then(|| self.timed(submission, choice));
        let handling = self.let_run(kernel, submission.packet.dependency, timed, out);
        if is_last {
            self.end_span_before(out);
        }
        handling
    }

    /// Ends the open span, if there is one, so that it does not take the next packet of `out`.
    fn end_span_before(&mut self, out: &mut Output<'_>) {
        if self
            .span
            .take_if(|open| open.queue == out.queue.id)
            .is_some()
        {
            out.packets.extend(self.trace.map(|trace| trace.stop));
            out.push_end_of_turn();
        }
    }

    /// The commands that name the code objects for a kernel of `executable`. They are built anew only when needed.
    fn announcement(&mut self, code: &Code, executable: Executable) -> Option<Arc<Announcement>> {
        if let Some(announced) = &self.announced
            && announced.generation == code.generation()
            && announced.executable == executable
        {
            return Some(announced.commands.clone());
        }
        // An automatic run keeps no code but the traced kernel's own.
        let built = if self.recorder.is_automatic() {
            Announcement::new(&*self.allocator, &self.gpu, code.objects_of(executable))
        } else {
            Announcement::new(&*self.allocator, &self.gpu, code.objects_for(executable))
        };
        match built {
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
