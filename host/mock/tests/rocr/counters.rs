//! `record --pmc`.

use crate::machine::{Machine, TARGETS, TWO_RANKS};
use wavetap_capture::process::Process;
use wavetap_capture::sidecar::Sidecar;

/// Long enough that kernels of the two streams overlap unless they are serialised.
fn with_slow_kernels(gpu: &str) -> Machine {
    Machine::new(gpu).with("WAVETAP_MOCK_KERNEL_MICROS", "3000")
}

#[test]
fn each_dispatch_of_two_streams_gets_its_own_values_and_time() {
    for gpu in TARGETS {
        let machine = with_slow_kernels(gpu);
        let ran = machine.expect(0, "wavetap record --pmc SQ_WAVES -d out -o run -- $HIP 12");
        assert!(
            !ran.says("the program is done")
                .says("SIMULATED")
                .errors
                .contains("warning")
        );
        let mut dispatches: Vec<_> = machine
            .expect_rounds("out/run", 12)
            .into_iter()
            .map(|it| it.dispatch)
            .collect();
        assert_eq!(
            (
                dispatches.len(),
                dispatches[0].queue_id != dispatches[1].queue_id
            ),
            (24, true)
        );
        assert_eq!(
            (
                &*dispatches[0].agent,
                dispatches[0].grid_size,
                dispatches[0].workgroup_size
            ),
            ("Agent 1", 25_600, 64)
        );
        dispatches.sort_by_key(|it| it.start_ns);
        assert!(
            dispatches
                .iter()
                .all(|it| it.end_ns - it.start_ns > 2_900_000)
        );
        assert!(
            dispatches
                .windows(2)
                .all(|pair| pair[0].end_ns <= pair[1].start_ns + 100_000)
        );
        assert_eq!(
            machine.list("out"),
            [
                "run_agent_info.csv",
                "run_counter_collection.csv",
                "run_dispatches.jsonl",
                "run_process.json",
                "wavetap.json"
            ]
        );
        assert!(
            Sidecar::read(&machine.path("out"))
                .unwrap()
                .unwrap()
                .simulated
        );
    }
}

#[test]
fn kernels_that_are_filtered_out_do_not_leak_into_the_others() {
    let machine = with_slow_kernels("gfx942");
    machine.expect(0, "wavetap record --pmc SQ_WAVES --kernel-include-regex 'alp.a' --kernel-iteration-range '[2,[5-6]]' -T -o a -- $HIP 8");
    let counted = machine.counters("a").into_iter().map(|it| {
        (
            it.dispatch.dispatch_id,
            it.dispatch.kernel_name.to_string(),
            it.value("SQ_WAVES"),
        )
    });
    let expected = [(3, 401.0), (9, 404.0), (11, 405.0)]
        .map(|(id, groups)| (id, "alpha".into(), Some(groups)));
    assert_eq!(Vec::from_iter(counted), expected);
}

#[test]
fn a_stream_that_waits_for_the_other_s_event_does_not_deadlock() {
    let machine = with_slow_kernels("gfx1201");
    assert!(
        !machine
            .expect(
                0,
                "wavetap record --pmc SQ_WAVES --watchdog 5 -o a -- $HIP 10 events"
            )
            .errors
            .contains("warning")
    );
    machine.expect_rounds("a", 10);
}

#[test]
fn hip_s_own_kernels_and_code_that_replaces_other_code_have_their_names() {
    let machine = Machine::new("gfx90a");
    let names = |twist| {
        machine.expect(
            0,
            &format!("wavetap record --pmc SQ_WAVES -M -o a -- $HIP 1 {twist}"),
        );
        Vec::from_iter(
            machine
                .counters("a")
                .iter()
                .map(|it| it.dispatch.kernel_name.to_string()),
        )
    };
    assert_eq!(
        names("memset"),
        [
            "__amd_rocclr_fillBufferAligned",
            "_Z5alphaPf",
            "wavetap_minimal"
        ]
    );
    assert_eq!(
        names("reload"),
        ["_Z5alphaPf", "wavetap_minimal", "wavetap_minimal"]
    );
    let alpha = &machine.counters("a")[0].dispatch;
    assert_eq!((alpha.vgprs, alpha.accum_vgprs, alpha.sgprs), (8, 8, 16));
}

#[test]
fn a_metric_too_large_for_one_pass_is_joined_from_several_runs() {
    let machine = Machine::new("gfx90a");
    let events = [
        "INSTS",
        "INSTS_VALU",
        "INSTS_SALU",
        "INSTS_SMEM",
        "INSTS_LDS",
        "INSTS_BRANCH",
        "INSTS_VMEM",
        "INSTS_MFMA",
        "WAVES",
    ];
    let names = events.map(|event| format!("SQ_{event}"));
    let sum = names
        .iter()
        .map(|name| format!("reduce({name},sum)"))
        .collect::<Vec<_>>()
        .join("+");
    let definition = format!(
        "{{name: Nine, description: x, definitions: [{{architectures: [gfx90a], expression: '{sum}'}}]}}"
    );
    std::fs::write(
        machine.path("more.yaml"),
        format!("rocprofiler-sdk: {{counters-schema-version: 1, counters: [{definition}]}}"),
    )
    .unwrap();
    machine
        .expect(
            0,
            &format!(
                "wavetap record -E more.yaml --pmc Nine {} -d out -o a -- $HIP 3",
                names.join(",")
            ),
        )
        .says("run 2 of 2");
    for dispatch in machine.expect_rounds("out/a", 3) {
        assert_eq!(dispatch.values.len(), 10);
        assert_eq!(
            dispatch.value("Nine").unwrap(),
            names
                .iter()
                .map(|name| dispatch.value(name).unwrap())
                .sum::<f64>()
        );
    }
    assert_eq!(
        machine.list("out"),
        [
            "a_agent_info.csv",
            "a_counter_collection.csv",
            "a_dispatches.jsonl",
            "a_process.json",
            "wavetap.json"
        ]
    );

    let growing = format!(
        "wavetap record --pmc {} -d out -o b -- sh -c 'echo >> runs; $HIP $(wc -l < runs)'",
        names.join(",")
    );
    machine
        .expect(0, &growing)
        .says("2 dispatches")
        .says("have no match");
    assert_eq!(machine.counters("out/part_2/b").len(), 4);
}

#[test]
fn job_files_get_rocprofv3_s_folders_and_groups_take_turns() {
    let machine = Machine::new("gfx942");
    std::fs::write(
        machine.path("in.txt"),
        "\u{feff}# two jobs\r\npmc: SQ_WAVES\r\npmc:\tGRBM_COUNT\r\n",
    )
    .unwrap();
    machine.expect(0, "wavetap record -i in.txt -d out -o a -- $HIP 1");
    machine.expect_rounds("out/pmc_1/a", 1);
    assert!(machine.counters("out/pmc_2/a")[0].value("GRBM_COUNT") > Some(0.0));

    std::fs::write(
        machine.path("in.yaml"),
        "jobs: [{pmc_groups: [[SQ_WAVES], [SQ_INSTS_VALU]], pmc_group_interval: 2}]",
    )
    .unwrap();
    machine.expect(0, "wavetap record -i in.yaml -o b -- $HIP 3");
    let names = Vec::from_iter(
        machine
            .counters("b")
            .iter()
            .map(|it| it.values[0].0.to_string()),
    );
    assert_eq!(
        names,
        [
            "SQ_WAVES",
            "SQ_WAVES",
            "SQ_INSTS_VALU",
            "SQ_INSTS_VALU",
            "SQ_WAVES",
            "SQ_WAVES"
        ]
    );
}

#[test]
fn a_gpu_that_lacks_a_counter_matters_only_if_the_program_uses_it() {
    let machine = Machine::new("gfx1201,gfx90a");
    machine.expect(
        0,
        "wavetap record --pmc SQ_WAVES SQ_INSTS_MFMA -A type-relative -o a -- $HIP 2 second-gpu",
    );
    assert_eq!(&*machine.expect_rounds("a", 2)[0].dispatch.agent, "GPU 1");
    machine
        .expect(
            2,
            "wavetap record --pmc SQ_WAVES GL2C_HIT -- $HIP 1 second-gpu",
        )
        .says("GPU 1 (gfx90a) is not profiled");
}

#[test]
fn each_rank_writes_its_own_files_with_the_launcher_inside_or_outside() {
    for gpu in TARGETS {
        // Ranks that shared a GPU would disturb each other, or not, by chance.
        let machine = with_slow_kernels(&format!("{gpu},{gpu}"));
        let program = "sh -c 'ROCR_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK $HIP 3'";
        let job = "--pmc SQ_WAVES --att --kernel-iteration-range 1-3 -d out -o r%rank%of%size%";
        machine
            .expect(0, &format!("{TWO_RANKS} wavetap record {job} -- {program}"))
            .says("wavetap report");
        for rank in 0..2 {
            let prefix = format!("out/r{rank}of2");
            assert_eq!(machine.expect_rounds(&prefix, 3).len(), 6);
            assert_eq!(
                Process::read(&machine.path(&prefix)).unwrap().unwrap().rank,
                Some(rank)
            );
        }
        let run = |prefix| Process::read(&machine.path(prefix)).unwrap().unwrap().run;
        assert_eq!(run("out/r0of2"), run("out/r1of2"));
        let report = crate::traces::expect_stitched(&machine, "out", 12);
        assert!(
            report["kernels"][0]["ranks"].is_object() && report["counters"][0]["ranks"].is_object()
        );
    }
    let machine = Machine::new("gfx90a");
    machine
        .expect(
            0,
            &format!("wavetap record --pmc SQ_WAVES -d out -o same -- {TWO_RANKS} $HIP 2"),
        )
        .says("put %rank%");
    let files = machine.list("out");
    let prefixes: Vec<_> = files
        .iter()
        .filter_map(|file| file.strip_suffix("_process.json"))
        .collect();
    assert_eq!(
        Vec::from_iter(
            prefixes
                .iter()
                .map(|prefix| machine.expect_rounds(&format!("out/{prefix}"), 2).len())
        ),
        [4, 4]
    );
}

#[test]
fn child_processes_are_followed_even_if_they_overwrite_the_runtime_s_variable() {
    let machine = Machine::new("gfx90a");
    machine.expect(
        0,
        "wavetap record --pmc SQ_WAVES -d out -- sh -c '$HIP 1 hide-tools; cd /; cd - > /dev/null; $HIP 2 fork'",
    );
    let folder = format!("out/{}", Process::current().hostname);
    let files = machine.list(&folder);
    let mut counts = Vec::from_iter(files.iter().filter_map(|file| {
        Some(
            machine
                .counters(&format!("{folder}/{}", file.strip_suffix("_process.json")?))
                .len(),
        )
    }));
    counts.sort_unstable();
    assert_eq!(counts, [2, 4]);
}

#[test]
fn a_second_process_on_one_gpu_is_warned_of() {
    let machine = Machine::new("gfx90a").with("WAVETAP_MOCK_FAULT", "hang=2");
    let second = "until [ -e a_counter_collection.csv ]; do sleep 0.1; done; WAVETAP_MOCK_FAULT= $HSA 1; kill $!";
    let ran = machine.expect(
        0,
        &format!("wavetap record --pmc SQ_WAVES -o a -- sh -c '$HSA 2 & {second}'"),
    );
    ran.says("another process uses the same gfx90a")
        .says("DISTURBED");
}

#[test]
fn a_plain_hsa_program_may_overflow_its_queue_restart_the_runtime_and_end_either_way() {
    for (gpu, twist) in TARGETS
        .into_iter()
        .zip(["", "no-shut-down", "described", ""])
    {
        let shim = Machine::program("newer_runtime");
        let machine = Machine::new(gpu).with("NEWER_RUNTIME", &shim).with(
            "HSA_TOOLS_LIB",
            if twist == "described" { &shim } else { "" },
        );
        machine
            .expect(
                0,
                &format!("wavetap record --pmc SQ_WAVES -o a -- $HSA 100 {twist}"),
            )
            .says("the program is done");
        let launched = (1..=100)
            .chain(1..=100)
            .map(|groups| Some((64 * groups / machine.wave_size) as f64));
        assert!(
            machine
                .counters("a")
                .iter()
                .map(|it| it.value("SQ_WAVES"))
                .eq(launched),
            "{gpu}"
        );
    }
}

#[test]
fn an_empty_result_is_explained() {
    let machine = Machine::new("gfx90a");
    let record =
        |status, rest| machine.expect(status, &format!("wavetap record --pmc SQ_WAVES {rest}"));
    record(3, "-- true").says("never loaded");
    record(2, "--kernel-include-regex conv -- $HIP 3")
        .says("no kernel matched")
        .says("3 x alpha(float*)");
    record(2, "--kernel-iteration-range 9 -- $HIP 3").says("no launch is within");
    record(2, "-- $HSA 2 cooperative")
        .says("cooperative launches")
        .says("the program is done");
    record(2, "SQ_WAVS -- touch started").says("did you mean SQ_WAVES");
    assert!(!machine.path("started").exists());

    let gated = Machine::new("gfx1201").with("WAVETAP_MOCK_FAULT", "gated");
    gated
        .expect(3, "wavetap record --pmc SQ_WAVES -o a -- $HIP 1")
        .says("clocks were gated");
    assert!(
        gated
            .counters("a")
            .iter()
            .all(|it| it.values.len() == 1 && it.value("SQ_WAVES").is_none())
    );
}
