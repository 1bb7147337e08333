//! Counters and traces that the user asks for.

use crate::rig::{DEPENDENCY, Rig, THEIRS, words};
use wavetap_capture::launch::{Disturbance, Launch};
use wavetap_capture::rocprof_csv::CounterTable;
use wavetap_core::GpuAddress;
use wavetap_core::aql::{AqlPacket, Barrier, ClusterDispatch};
use wavetap_host::device::Device;
use wavetap_hsa::sys::Executable;
use wavetap_sim::Trouble;
use wavetap_tool::injector::Handling;
use wavetap_tool::results::Conditions;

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
    let (
        Handling {
            gated: Some((_, pending)),
            ..
        },
        packets,
    ) = rig.rewrite(packet.into())
    else {
        panic!("the kernel is not measured");
    };
    assert_eq!(
        words(&packets),
        "wait-then-report wake gate pm4 pm4 timed-kernel pm4 pm4 report wake gate"
    );
    assert_eq!(pending.launch.grid, [640, 1, 1]);
    assert_eq!(pending.launch.lds_bytes, 4096);
    assert_eq!(
        pending.timed.row.dispatch.lds_bytes, 0,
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
        assert!(handling.gated.is_none());
        assert_eq!(packets, [packet]);
    }
}

#[test]
fn spread_passes_take_turns_within_each_shape() {
    let names = "GRBM_GUI_ACTIVE GRBM_COUNT GRBM_SPI_BUSY GRBM_TA_BUSY";
    let mut rig = Rig::new(&[("pmc", names), ("spread_passes", "true")]);
    for workgroups in [5, 7, 5, 5, 7] {
        rig.launch(workgroups);
    }
    let table = CounterTable::read(&rig.folder.path().join("a_counter_collection.csv")).unwrap();
    let has_first = table
        .dispatches
        .iter()
        .map(|it| it.value("GRBM_GUI_ACTIVE").is_some());
    assert_eq!(Vec::from_iter(has_first), [true, true, false, true, false]);
}

#[test]
fn kernels_of_one_name_are_picked_by_the_order_of_their_first_launch() {
    let mut rig = Rig::new(&[("pmc", "SQ_WAVES"), ("kernel_variant", "2")]);
    rig.launch(1);
    for (executable, bytes) in [(2, b"tile"), (3, b"wide"), (4, b"tile")] {
        rig.load(executable, bytes, "gemm");
        rig.launch(executable as u32);
    }
    assert_eq!(rig.waves(), [Some(2.0), Some(4.0)]);
}

#[test]
fn outside_the_selected_regions_kernels_run_freely_and_their_launches_do_not_count() {
    let keys = [
        ("pmc", "SQ_WAVES"),
        ("selected_regions", "true"),
        ("kernel_iteration_range", "1"),
    ];
    let mut rig = Rig::new(&keys);
    assert_eq!(rig.launch(1), "their-kernel ended");
    rig.recorder.regions().resume().unwrap();
    rig.launch(2);
    assert_eq!(rig.waves(), [Some(2.0)]);
    assert_eq!(rig.launches()[0].dispatch_id, 2);
}
