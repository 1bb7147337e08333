//! One queue of a simulated GPU, with the tool's parts around it.

use crate::signals::{FIRST_HANDLE, Signals};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use wavetap_capture::launch::{self, Launch};
use wavetap_capture::rocprof_csv::CounterTable;
use wavetap_core::aql::{AqlPacket, Signal, View};
use wavetap_host::agent::System;
use wavetap_host::collect::Workload;
use wavetap_host::device::{Device, KernelTime};
use wavetap_host::{Families, job::Job, kernel::Kernel};
use wavetap_hsa::{Descriptor, sys::Executable};
use wavetap_record::inside::Recorder;
use wavetap_sim::Simulator;
use wavetap_tool::code::Code;
use wavetap_tool::describe::Origin;
use wavetap_tool::injector::{Handling, Injector, Output, prepare};
use wavetap_tool::packets::QueueSignals;
use wavetap_tool::results::{Conditions, ResultWriter};
use wavetap_tool::serialiser::QueueId;
use wavetap_tool::timer::KernelTimer;

pub(crate) const QUEUE: QueueSignals = QueueSignals {
    id: QueueId(1),
    progress: Signal(1),
    wake: Signal(2),
    gate: Signal(3),
    timing: Signal(4),
    begun: Signal(5),
    ended: Signal(6),
    holding: Signal(7),
    release: Signal(8),
};
pub(crate) const THEIRS: Signal = Signal(9);
pub(crate) const DEPENDENCY: Signal = Signal(10);

pub(crate) struct Rig {
    pub(crate) folder: TempDir,
    pub(crate) gpu: Arc<Simulator>,
    pub(crate) workload: Workload,
    pub(crate) recorder: &'static Recorder,
    pub(crate) code: Code,
    pub(crate) injector: Injector,
    pub(crate) results: ResultWriter,
    pub(crate) signals: Signals,
    pub(crate) timer: KernelTimer,
    pub(crate) queue: QueueSignals,
    pub(crate) origin: Origin,
}

impl Rig {
    pub(crate) fn new(keys: &[(&str, &str)]) -> Self {
        Self::on("gfx942", keys)
    }

    pub(crate) fn on(gfx: &str, keys: &[(&str, &str)]) -> Self {
        let families = Families::linked();
        let gfx = gfx.parse().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let gpu = Arc::new(Simulator::typical(&families, gfx).unwrap());
        let kernel = Kernel::minimal(families.get(gfx).unwrap().as_ref(), gfx).unwrap();
        let workload = Workload::new(&*gpu, &kernel).unwrap();
        let mut job = Job::default();
        for (key, value) in [("output_file", "a")].iter().chain(keys) {
            job.set(key, value).unwrap();
        }
        let system = System::with_agent(gpu.agent().clone());
        let recorder = Recorder::standalone(job, folder.path(), families, system).unwrap();
        let recorder = Box::leak(Box::new(recorder));
        let setup = recorder.setup(gpu.agent()).unwrap();
        let (injector, results) = prepare(recorder, gpu.agent(), &setup, gpu.clone()).unwrap();
        let signals = Signals::default();
        let mut rig = Self {
            timer: KernelTimer::new(Box::new(signals.clone()), results.time_writer()),
            signals,
            queue: QUEUE,
            origin: Origin::default(),
            folder,
            gpu,
            workload,
            recorder,
            code: Code::default(),
            injector,
            results,
        };
        rig.load(1, b"code", "gemm");
        rig
    }

    /// Puts a module of these bytes where the workload's kernel is, in place of the one before.
    pub(crate) fn load(&mut self, executable: u64, bytes: &[u8], symbol: &str) {
        self.code.remove(Executable(executable - 1));
        let executable = Executable(executable);
        let place = &self.workload.code()[0];
        let identity = self
            .recorder
            .note_code_object(self.gpu.agent(), Some(bytes));
        self.code
            .add_object(executable, identity, place.base, place.bytes);
        let id = self.recorder.kernels.next();
        self.code.add_kernel(
            executable,
            place.kernels[0].descriptor,
            id,
            symbol,
            Descriptor::default(),
        );
    }

    pub(crate) fn rewrite(&mut self, packet: AqlPacket) -> (Handling, Vec<AqlPacket>) {
        let mut packets = Vec::new();
        let mut output = Output {
            queue: &self.queue,
            timer: &self.timer,
            packets: &mut packets,
            releases: 0,
        };
        let handling = self
            .injector
            .rewrite(packet, &self.origin, &mut self.code, &mut output);
        (handling, packets)
    }

    /// Takes a dispatch all the way, and returns a word for each packet that stood for it.
    pub(crate) fn run(&mut self, packet: AqlPacket, conditions: Conditions) -> String {
        let (handling, packets) = self.rewrite(packet);
        let measured = handling
            .gated
            .filter(|(_, pending)| pending.choice.is_measured());
        if let Some((_, pending)) = &measured {
            self.results.aim(pending.choice);
        }
        self.gpu.run(&packets, Duration::from_secs(1)).unwrap();
        for packet in packets
            .iter()
            .filter(|packet| packet.completion_signal.0 >= FIRST_HANDLE)
        {
            self.signals
                .end_kernel(packet.completion_signal, 1000, 3000);
        }
        self.timer.collect();
        if let Some((_, pending)) = measured {
            assert_eq!(pending.program_signal, packet.completion_signal);
            self.results.save(pending, conditions);
        }
        words(&packets)
    }

    pub(crate) fn launch(&mut self, workgroups: u32) -> String {
        self.run(
            self.workload.dispatch(workgroups).with_signal(THEIRS),
            Conditions {
                time: Some(KernelTime::new(1000, 4000)),
                now_ns: 5000,
                ..Conditions::default()
            },
        )
    }

    pub(crate) fn waves(&self) -> Vec<Option<f64>> {
        let table =
            CounterTable::read(&self.folder.path().join("a_counter_collection.csv")).unwrap();
        Vec::from_iter(
            table
                .dispatches
                .iter()
                .map(|dispatch| dispatch.value("SQ_WAVES")),
        )
    }

    /// The cells of these columns in each row of the kernel trace.
    pub(crate) fn kernel_trace(&self, columns: &[&str]) -> Vec<String> {
        let Ok(text) = std::fs::read_to_string(self.folder.path().join("a_kernel_trace.csv"))
        else {
            return Vec::new();
        };
        let mut rows = text
            .lines()
            .map(|line| Vec::from_iter(line.split(',').map(|cell| cell.trim_matches('"'))));
        let header = rows.next().unwrap();
        let place = |name: &&str| header.iter().position(|heading| heading == name).unwrap();
        rows.map(|row| Vec::from_iter(columns.iter().map(|name| row[place(name)])).join(" "))
            .collect()
    }

    pub(crate) fn launches(&self) -> Vec<Launch> {
        let reader = launch::Reader::open(&launch::path(&self.folder.path().join("a"))).unwrap();
        reader.map(Result::unwrap).collect()
    }
}

pub(crate) fn words(packets: &[AqlPacket]) -> String {
    let word = |packet: &AqlPacket| {
        let signal = packet.completion_signal;
        match packet.view() {
            View::Pm4(_) => "pm4",
            _ if packet.launch().is_some() && signal == THEIRS => "their-kernel",
            _ if packet.launch().is_some() && signal == QUEUE.timing => "timed-kernel",
            _ if packet.launch().is_some() && signal == QUEUE.ended => "kernel-then-ended",
            _ if packet.launch().is_some() && signal.0 >= FIRST_HANDLE => "pooled-kernel",
            View::BarrierAnd(_) if signal == THEIRS => "their-barrier",
            View::BarrierAnd(_) if signal == QUEUE.holding && packet.header.barrier() => "hold",
            View::BarrierAnd(barrier) if [barrier.signals[0], signal] == [QUEUE.release; 2] => {
                "release"
            }
            View::BarrierAnd(barrier) if [barrier.signals[0], signal] == [QUEUE.gate; 2] => "gate",
            View::BarrierAnd(barrier)
                if barrier.signals[0] == DEPENDENCY && signal == QUEUE.progress =>
            {
                "wait-then-report"
            }
            View::BarrierAnd(_) if signal == QUEUE.progress => "report",
            View::BarrierAnd(_) if signal == QUEUE.wake => "wake",
            View::BarrierAnd(_) if signal == QUEUE.begun && !packet.header.barrier() => "begun",
            View::BarrierAnd(_) if signal == QUEUE.ended && packet.header.barrier() => "ended",
            _ => "?",
        }
    };
    Vec::from_iter(packets.iter().map(word)).join(" ")
}
