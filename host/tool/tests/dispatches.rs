//! The packets around a dispatch and the files that come of them, on the simulator. It needs no runtime.

use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use wavetap_core::aql::{AqlPacket, Barrier, Signal, View};
use wavetap_host::agent::System;
use wavetap_host::collect::Workload;
use wavetap_host::device::{Device, KernelTime};
use wavetap_host::rocprof_csv::CounterTable;
use wavetap_host::{Families, job::Job, kernel::Kernel};
use wavetap_record::inside::Recorder;
use wavetap_sim::{Simulator, Trouble};
use wavetap_tool::code::Code;
use wavetap_tool::harvester::Harvester;
use wavetap_tool::injector::{Injector, Lane, prepare};
use wavetap_tool::serialiser::{Done, QueueId, Turn};

const LANE: Lane = Lane {
    id: QueueId(1),
    progress: Signal(1),
    gate: Signal(2),
    timing: Signal(3),
};
const THEIRS: Signal = Signal(9);

struct Rig {
    folder: TempDir,
    gpu: Arc<Simulator>,
    workload: Workload,
    code: Code,
    injector: Injector,
    harvester: Harvester,
}

impl Rig {
    fn new(keys: &[(&str, &str)]) -> Self {
        let (families, gfx, folder) = (
            Families::linked(),
            "gfx942".parse().unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let gpu = Arc::new(Simulator::typical(&families, gfx).unwrap());
        let workload = Workload::new(
            &*gpu,
            &Kernel::minimal(families.get(gfx).unwrap().as_ref(), gfx).unwrap(),
        )
        .unwrap();
        let (mut job, system, mut code) = (
            Job::default(),
            System::with_agent(gpu.agent().clone()),
            Code::default(),
        );
        [("output_file", "a")]
            .iter()
            .chain(keys)
            .for_each(|(key, value)| job.set(key, value).unwrap());
        code.add_object(<_>::default(), workload.code()[0].clone());
        let recorder = Box::leak(Box::new(
            Recorder::standalone(job, folder.path(), families, system).unwrap(),
        ));
        let setup = recorder.setup(gpu.agent()).unwrap();
        let (injector, harvester) = prepare(recorder, gpu.agent(), &setup, gpu.clone()).unwrap();
        Self {
            folder,
            gpu,
            workload,
            code,
            injector,
            harvester,
        }
    }

    /// Takes a dispatch all the way, and returns its turn and a word for each packet that stood for it.
    fn launch(&mut self, workgroups: u32, disturbed: bool) -> (Option<Turn>, String) {
        let (packet, mut packets) = (
            self.workload.dispatch(workgroups).with_signal(THEIRS),
            Vec::new(),
        );
        let (turn, ticket) = self
            .injector
            .rewrite(packet, &LANE, 1, &mut self.code, &mut packets)
            .unzip();
        self.gpu.run(&packets, Duration::from_secs(1)).unwrap();
        ticket.into_iter().for_each(|dispatch| {
            self.harvester.save(
                Done {
                    dispatch,
                    disturbed,
                },
                KernelTime::default(),
            )
        });
        let word = |packet: &AqlPacket| match (packet.view(), packet.completion_signal) {
            (View::Pm4(_), Signal(0)) => "pm4",
            (View::KernelDispatch(_), THEIRS) => "their-kernel",
            (View::KernelDispatch(_), signal) if signal == LANE.timing => "timed-kernel",
            (View::BarrierAnd(barrier), signal)
                if [barrier.signals[0], signal] == [LANE.gate; 2] =>
            {
                "gate"
            }
            (View::BarrierAnd(_), signal) if signal == LANE.progress => "report",
            (View::BarrierAnd(_), THEIRS) => "their-signal",
            _ => "?",
        };
        (turn, Vec::from_iter(packets.iter().map(word)).join(" "))
    }

    fn waves(&self) -> Vec<Option<f64>> {
        let table =
            CounterTable::read(&self.folder.path().join("a_counter_collection.csv")).unwrap();
        table
            .dispatches
            .iter()
            .map(|dispatch| dispatch.value("SQ_WAVES"))
            .collect()
    }
}

#[test]
fn the_program_s_signal_comes_last_and_nothing_is_allocated_for_a_dispatch() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES")]);
    let allocations = rig.gpu.allocations();
    assert_eq!(
        rig.launch(5, false).1,
        "report gate pm4 pm4 timed-kernel pm4 pm4 report gate their-signal"
    );
    assert_eq!(
        rig.launch(7, false),
        (
            Some(Turn::Alone),
            "report gate pm4 timed-kernel pm4 pm4 report gate their-signal".into()
        )
    );
    assert_eq!(
        (rig.waves(), rig.gpu.allocations()),
        (vec![Some(5.0), Some(7.0)], allocations)
    );
}

#[test]
fn a_kernel_that_is_left_out_is_gated_for_counters_and_for_a_trace_only_on_request() {
    let left_out = |key, value| {
        Rig::new(&[
            ("kernel_iteration_range", "2"),
            ("att", "true"),
            (key, value),
        ])
        .launch(1, false)
    };
    let gated = (
        Some(Turn::Shared),
        "report gate their-kernel report".to_owned(),
    );
    assert_eq!(
        [
            left_out("pmc", "SQ_WAVES"),
            left_out("att_serialize_all", "true")
        ],
        [gated.clone(), gated]
    );
    assert_eq!(
        left_out("att_serialize_all", "false"),
        (None, "their-kernel".into())
    );
}

#[test]
fn what_was_disturbed_or_gated_has_no_value_and_no_trace() {
    let mut rig = Rig::new(&[
        ("pmc", "SQ_WAVES"),
        ("att", "true"),
        ("kernel_iteration_range", "1-2"),
    ]);
    rig.launch(400, true);
    rig.gpu
        .with_engine(|engine| engine.set_trouble(Some(Trouble::GatedCounters)));
    rig.launch(400, false);
    assert_eq!(rig.waves(), [None, None]);
    assert_eq!(
        wavetap_testkit::files(rig.folder.path(), ".att"),
        [rig.folder.path().join("a_1_shader_engine_0_2.att")]
    );
}

#[test]
fn packets_that_are_no_dispatch_pass_unchanged() {
    let (mut rig, mut unknown) = (Rig::new(&[("pmc", "SQ_WAVES")]), [7; 16]);
    unknown[0] = 3 << 16;
    for packet in [Barrier::any_of([THEIRS]).into(), AqlPacket::from(unknown)] {
        let mut packets = Vec::new();
        assert!(
            rig.injector
                .rewrite(packet, &LANE, 1, &mut rig.code, &mut packets)
                .is_none()
        );
        assert_eq!(packets, [packet]);
    }
}
