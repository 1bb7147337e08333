//! The packets around a dispatch and the files that come of them, on the simulator. It needs no runtime.

use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use wavetap_capture::launch::{self, Disturbance, Launch};
use wavetap_capture::rocprof_csv::CounterTable;
use wavetap_core::GpuAddress;
use wavetap_core::aql::{AqlPacket, Barrier, ClusterDispatch, Signal, View};
use wavetap_host::agent::System;
use wavetap_host::collect::Workload;
use wavetap_host::device::Device;
use wavetap_host::{Families, job::Job, kernel::Kernel};
use wavetap_hsa::{Descriptor, sys::Executable};
use wavetap_record::inside::Recorder;
use wavetap_sim::{Simulator, Trouble};
use wavetap_tool::code::Code;
use wavetap_tool::injector::{Handling, Injector, QueueSignals, prepare};
use wavetap_tool::results::{Conditions, ResultWriter};
use wavetap_tool::serialiser::QueueId;

const QUEUE: QueueSignals = QueueSignals {
    id: QueueId(1),
    progress: Signal(1),
    wake: Signal(2),
    gate: Signal(3),
    timing: Signal(4),
    begun: Signal(5),
    ended: Signal(6),
};
const THEIRS: Signal = Signal(9);
const DEPENDENCY: Signal = Signal(10);

struct Rig {
    folder: TempDir,
    gpu: Arc<Simulator>,
    workload: Workload,
    recorder: &'static Recorder,
    code: Code,
    injector: Injector,
    results: ResultWriter,
}

impl Rig {
    fn new(keys: &[(&str, &str)]) -> Self {
        let families = Families::linked();
        let gfx = "gfx942".parse().unwrap();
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
        let mut rig = Self {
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
    fn load(&mut self, executable: u64, bytes: &[u8], symbol: &str) {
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

    fn rewrite(&mut self, packet: AqlPacket) -> (Handling, Vec<AqlPacket>) {
        let mut packets = Vec::new();
        let handling = self
            .injector
            .rewrite(packet, &QUEUE, 1, &mut self.code, &mut packets);
        (handling, packets)
    }

    /// Takes a dispatch all the way, and returns a word for each packet that stood for it.
    fn run(&mut self, packet: AqlPacket, conditions: Conditions) -> String {
        let (handling, packets) = self.rewrite(packet);
        self.gpu.run(&packets, Duration::from_secs(1)).unwrap();
        if let Handling::Gated(_, pending) = handling
            && pending.is_measured()
        {
            assert_eq!(pending.program_signal, packet.completion_signal);
            self.results.save(pending, conditions);
        }
        words(&packets)
    }

    fn launch(&mut self, workgroups: u32) -> String {
        self.run(
            self.workload.dispatch(workgroups).with_signal(THEIRS),
            Conditions::default(),
        )
    }

    fn waves(&self) -> Vec<Option<f64>> {
        let table =
            CounterTable::read(&self.folder.path().join("a_counter_collection.csv")).unwrap();
        Vec::from_iter(
            table
                .dispatches
                .iter()
                .map(|dispatch| dispatch.value("SQ_WAVES")),
        )
    }

    fn launches(&self) -> Vec<Launch> {
        let reader = launch::Reader::open(&launch::path(&self.folder.path().join("a"))).unwrap();
        reader.map(Result::unwrap).collect()
    }
}

fn words(packets: &[AqlPacket]) -> String {
    let word = |packet: &AqlPacket| {
        let signal = packet.completion_signal;
        match packet.view() {
            View::Pm4(_) => "pm4",
            _ if packet.launch().is_some() && signal == THEIRS => "their-kernel",
            _ if packet.launch().is_some() && signal == QUEUE.timing => "timed-kernel",
            _ if packet.launch().is_some() && signal == QUEUE.ended => "kernel-then-ended",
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

#[test]
fn no_packet_completes_the_program_s_signal_and_nothing_is_allocated_for_a_dispatch() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES")]);
    let allocations = rig.gpu.allocations();
    assert_eq!(
        rig.launch(5),
        "report wake gate pm4 pm4 timed-kernel pm4 pm4 report wake gate"
    );
    assert_eq!(
        rig.launch(7),
        "report wake gate pm4 timed-kernel pm4 pm4 report wake gate"
    );
    assert_eq!(rig.waves(), [Some(5.0), Some(7.0)]);
    assert_eq!(rig.gpu.allocations(), allocations);
}

#[test]
fn a_kernel_that_is_left_out_is_gated_for_counters_and_for_a_trace_only_on_request() {
    let left_out = |key, value| {
        Rig::new(&[
            ("kernel_iteration_range", "2"),
            ("att", "true"),
            (key, value),
        ])
        .launch(1)
    };
    let gated = "report wake gate their-kernel report wake";
    assert_eq!(left_out("pmc", "SQ_WAVES"), gated);
    assert_eq!(left_out("att_serialize_all", "true"), gated);
    assert_eq!(left_out("att_serialize_all", "false"), "their-kernel ended");
}

#[test]
fn a_kernel_that_passes_no_gate_costs_no_packet_while_its_queue_is_the_only_one() {
    let mut rig = Rig::new(&[("kernel_iteration_range", "9"), ("att", "true")]);
    let packet = rig.workload.dispatch(1);
    assert_eq!(rig.run(packet, Conditions::default()), "kernel-then-ended");
    rig.injector.set_several_queues(true);
    assert_eq!(
        rig.run(packet, Conditions::default()),
        "begun kernel-then-ended"
    );
}

#[test]
fn hip_s_waiting_kernels_are_never_gated() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES"), ("att", "true")]);
    rig.load(2, b"blit", "__amd_rocclr_streamOpsWait");
    assert_eq!(rig.launch(1), "their-kernel ended");
}

#[test]
fn a_launch_of_format_3_waits_for_its_dependency_before_it_asks_for_a_turn() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES")]);
    let kernel = rig.workload.code()[0].kernels[0].descriptor;
    let mut packet = ClusterDispatch::new(kernel, GpuAddress(0), [2, 1, 1], [64, 1, 1]);
    packet.clusters_x = 5;
    packet.group_segment_bytes = 4096;
    packet.dependency = DEPENDENCY;
    let (Handling::Gated(_, pending), packets) = rig.rewrite(packet.into()) else {
        panic!("the kernel is not measured");
    };
    assert_eq!(
        words(&packets),
        "wait-then-report wake gate pm4 pm4 timed-kernel pm4 pm4 report wake gate"
    );
    assert_eq!(pending.launch.grid, [640, 1, 1]);
    assert_eq!(pending.launch.lds_bytes, 4096);
    assert_eq!(
        pending.dispatch.lds_bytes, 0,
        "rocprofv3's column leaves dynamic LDS out"
    );
}

#[test]
fn a_reloaded_module_is_saved_once_and_counts_on_while_other_code_of_the_same_name_starts_anew() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES"), ("att", "true")]);
    rig.launch(400);
    for (executable, bytes) in [(2, b"code"), (3, b"tile"), (4, b"code")] {
        rig.load(executable, bytes, "gemm");
        rig.launch(400);
    }
    let facts = |it: &Launch| (it.code_object_id.unwrap(), it.launch_number, it.traced);
    assert_eq!(
        Vec::from_iter(rig.launches().iter().map(facts)),
        [(1, 1, true), (1, 2, false), (2, 1, true), (1, 3, false)]
    );
    assert_eq!(wavetap_testkit::files(rig.folder.path(), ".out").len(), 2);
}

#[test]
fn code_that_is_loaded_twice_at_once_is_announced_where_the_kernel_will_run() {
    let mut rig = Rig::new(&[("att", "true")]);
    let identity = rig
        .recorder
        .note_code_object(rig.gpu.agent(), Some(b"code"));
    rig.code
        .add_object(Executable(7), identity, GpuAddress(0x7000), 16);
    let bases = |executable| {
        Vec::from_iter(
            rig.code
                .objects_for(Executable(executable))
                .map(|it| it.base),
        )
    };
    assert_eq!(bases(7), [GpuAddress(0x7000)]);
    assert_eq!(bases(1), [rig.workload.code()[0].base]);
}

#[test]
fn what_ran_with_open_gates_or_gated_clocks_has_no_value() {
    let mut rig = Rig::new(&[
        ("pmc", "SQ_WAVES"),
        ("att", "true"),
        ("kernel_iteration_range", "1-2"),
    ]);
    let open_gates = Conditions {
        gates_were_open: true,
        ..Conditions::default()
    };
    rig.run(rig.workload.dispatch(400), open_gates);
    rig.gpu
        .with_engine(|engine| engine.set_trouble(Some(Trouble::GatedCounters)));
    rig.launch(400);
    assert_eq!(rig.waves(), [None, None]);
    assert_eq!(
        wavetap_testkit::files(rig.folder.path(), ".att"),
        [rig.folder.path().join("a_1_shader_engine_0_2.att")]
    );
    assert_eq!(rig.launches()[0].disturbed, [Disturbance::OtherStream]);
}

#[test]
fn every_disturbed_value_is_marked_however_many_warnings_there_have_been() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES")]);
    for _ in 0..30 {
        let disturbances = vec![Disturbance::OtherProcess];
        rig.run(
            rig.workload.dispatch(3),
            Conditions {
                disturbances,
                ..Conditions::default()
            },
        );
    }
    assert_eq!(rig.waves(), [Some(3.0); 30]);
    let marked = rig
        .launches()
        .into_iter()
        .filter(|it| it.disturbed == [Disturbance::OtherProcess]);
    assert_eq!(marked.count(), 30);
}

#[test]
fn packets_that_are_no_dispatch_pass_unchanged() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES")]);
    let mut unknown = [7; 16];
    unknown[0] = 9 << 16;
    for packet in [Barrier::any_of([THEIRS]).into(), AqlPacket::from(unknown)] {
        let (handling, packets) = rig.rewrite(packet);
        assert!(matches!(handling, Handling::Passed));
        assert_eq!(packets, [packet]);
    }
}
