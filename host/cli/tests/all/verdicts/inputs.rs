//! Whatever counters a file has, and whichever launches carry them, values are ratios of sums.

use super::*;

fn hits(hit: f64, miss: f64) -> Launch {
    Launch::of(&[("TCC_HIT_sum", hit), ("TCC_MISS_sum", miss)])
}

#[test]
fn a_ratio_is_of_sums_even_beside_the_files_own() {
    let launches = [
        hits(900.0, 100.0).with(&[("L2CacheHit", 90.0)]),
        hits(0.0, 9000.0).with(&[("L2CacheHit", 0.0)]),
    ];
    let kernel = answer("gfx942", &launches);
    assert_eq!(
        kernel["metrics"]["L2CacheHit"],
        serde_json::json!({ "value": 9.0, "unit": "%", "launches": 2 })
    );
    assert_eq!(kernel["values"]["L2CacheHit"]["mean"], 45.0);
}

#[test]
fn passes_that_are_spread_over_launches_each_keep_their_own_time_and_count() {
    let slow = Launch {
        nanoseconds: 200_000,
        ..Launch::of(&[
            ("SQ_THREAD_CYCLES_VALU", 32.0 * busy(10.0)),
            ("TA_TA_BUSY", 2.0 * busy(30.0)),
        ])
    };
    let launches = [
        quiet().with(&reading(80.0)),
        slow,
        quiet().with(&reading(60.0)),
    ];
    let kernel = answer("gfx942", &launches);
    let figure =
        |value: f64, launches: u64| serde_json::json!({ "value": value, "launches": launches });
    assert_eq!(
        (
            &unit(&kernel, "memory")["percent"],
            &unit(&kernel, "memory")["launches"]
        ),
        (&70.0.into(), &2.into())
    );
    assert_eq!(kernel["figures"]["memory_pipe_percent"], figure(30.0, 1));
    // No launch has both inputs of this one.
    assert_eq!(kernel["figures"]["active_lanes_percent"], figure(50.0, 1));
    let (_, screen, _) = run(capture(Some("gfx942"), &launches).path(), "report .");
    assert!(
        screen.contains("of 4.31 TB/s (from 2 of 3)") && screen.contains("30% (from 1 of 3)"),
        "{screen}"
    );
}

#[test]
fn a_files_own_metrics_serve_where_it_has_no_events() {
    let metrics = [
        ("FetchSize", 4096.0),
        ("WRITE_SIZE", 1024.0),
        ("VALUBusy", 85.0),
        ("MfmaUtil", 0.0),
    ];
    let kernel = answer("gfx90a", &[Launch::of(&metrics)]);
    assert_eq!(
        (
            kernel["read_bytes"].as_f64(),
            kernel["written_bytes"].as_f64()
        ),
        (Some(4.0 * MIB), Some(MIB))
    );
    assert_eq!(
        (&kernel["limiter"], &unit(&kernel, "vector")["percent"]),
        (&"vector_alu".into(), &85.0.into())
    );
    assert_eq!(kernel["gpu"]["clock_is_measured"], false);
}

#[test]
fn each_chip_has_its_own_sizes_of_request() {
    for (gfx, counters, read, written) in [
        (
            "gfx90a",
            &[("TCC_EA_RDREQ", 10.0), ("TCC_EA_RDREQ_32B", 2.0)][..],
            Some(576),
            None,
        ),
        (
            "gfx942",
            &[("TCC_EA0_RDREQ", 10.0), ("TCC_BUBBLE", 8.0)],
            Some(1152),
            None,
        ),
        (
            "gfx950",
            &[
                ("TCC_EA0_RDREQ", 10.0),
                ("TCC_BUBBLE", 0.0),
                ("TCC_EA0_RDREQ_32B", 0.0),
            ],
            None,
            None,
        ),
        (
            "gfx950",
            &[("TCC_EA0_RDREQ", 10.0), ("TCC_EA0_RDREQ_128B", 8.0)],
            Some(1152),
            None,
        ),
        (
            "gfx1250",
            &[
                ("GC_EA_SE_SARB_DRAM_RD_SIZE_REQ_sum", 10.0),
                ("GC_EA_SE_SARB_DRAM_WR_SIZE_REQ_sum", 4.0),
                ("GL2C_WRITE_SECTORS_sum", 100.0),
            ],
            Some(320),
            Some(128),
        ),
        (
            "gfx1201",
            &[
                ("GL2C_EA_RDREQ", 10.0),
                ("GL2C_EA_WRREQ", 4.0),
                ("GL2C_EA_WRREQ_64B", 1.0),
            ],
            Some(2560),
            Some(832),
        ),
    ] {
        let kernel = answer(gfx, &[Launch::of(counters)]);
        assert_eq!(
            (
                kernel["read_bytes"].as_u64(),
                kernel["written_bytes"].as_u64()
            ),
            (read, written),
            "{gfx}"
        );
    }
}

#[test]
fn without_the_gpu_only_what_every_possible_one_agrees_on_is_given() {
    let launch = hits(30.0, 10.0).with(&[("SQ_ACTIVE_INST_VALU", 1e6), ("TCP_TCC_READ_REQ", 10.0)]);
    let kernel = report(None, &[launch])["counters"][0].take();
    assert_eq!(kernel["figures"]["l2_hit_percent"]["value"], 75.0);
    assert_eq!(
        (&kernel["figures"]["l2_read_bytes"], &kernel["limiter"]),
        (&Value::Null, &Value::Null)
    );
    assert_eq!(kernel["units"], serde_json::json!([]));
}

#[test]
fn the_user_can_ask_for_metrics_and_formulas() {
    let folder = capture(Some("gfx942"), &[hits(300.0, 100.0).with(&[("MINE", 7.0)])]);
    let definition = "rocprofiler-sdk:\n  counters:\n  - {name: Misses, description: x, definitions: \
                      [{architectures: [gfx942], expression: 'reduce(TCC_MISS,sum)'}]}\n";
    std::fs::write(folder.path().join("extra.yaml"), definition).unwrap();
    let line = "report . -m l2cachehit -m Rate=TCC_HIT/nanoseconds -m 2*MINE -m 1/(MINE-7) -m VALUInsts -m Misses -E extra.yaml";
    let metrics =
        json(folder.path(), &format!("{line} --json"))["counters"][0]["user_metrics"].take();
    assert_eq!(
        column(&metrics, "name")[..3],
        ["l2cachehit", "Rate", "2*MINE"]
    );
    let values = Vec::from_iter(
        metrics
            .as_array()
            .unwrap()
            .iter()
            .map(|metric| metric["value"].as_f64()),
    );
    assert_eq!(
        values,
        [Some(75.0), Some(0.003), Some(14.0), None, None, Some(100.0)]
    );
    let (_, screen, _) = run(folder.path(), line);
    for text in [
        "l2cachehit = 75 %",
        "1/(MINE-7) = undefined",
        "wavetap record --pmc SQ_INSTS_VALU SQ_WAVES -- PROGRAM",
    ] {
        assert!(screen.contains(text), "{screen}");
    }
    for (formula, error) in [("L2CacheHti", "L2CacheHit"), ("1+", "expected a number")] {
        let (status, _, errors) = run(folder.path(), &format!("report . -m {formula}"));
        assert!(status == 2 && errors.contains(error), "{errors}");
    }
}

#[test]
fn a_first_launch_is_used_only_for_what_later_ones_did_not_count() {
    let waves = ("SQ_WAVE_CYCLES", busy(400.0));
    let cold = Launch {
        nanoseconds: 400_000,
        ..quiet().with(&reading(80.0)).with(&[waves])
    };
    let second_pass = hits(30.0, 10.0).with(&[("SQ_WAVE_CYCLES", busy(100.0))]);
    let recorded = |launches: &[Launch]| {
        let folder = capture(Some("gfx942"), launches);
        let line = |number| {
            let launch = wavetap_capture::launch::Launch {
                dispatch_id: number,
                launch_number: number,
                grid: [2_560_000, 1, 1],
                workgroup: [256, 1, 1],
                gfx: "gfx942".into(),
                ..Default::default()
            };
            launch.line()
        };
        let lines: String = (1..=launches.len() as u64).map(line).collect();
        std::fs::write(folder.path().join("r_dispatches.jsonl"), lines).unwrap();
        json(folder.path(), "report . --json")["counters"][0].take()
    };
    let early = recorded(&[cold.clone(), second_pass.clone()]);
    assert_eq!(unit(&early, "memory")["percent"], 20.0);
    assert_eq!(early["figures"]["waiting_percent"]["value"], 10.0);

    let late = recorded(&[cold, second_pass, quiet().with(&reading(80.0))]);
    let memory = unit(&late, "memory");
    assert_eq!(memory["percent"], 80.0);
    assert_eq!(memory["launches"], 1);
    assert_eq!(late["values"]["TCC_BUBBLE"]["count"], 2);
}

#[test]
fn registers_that_rocprofv3_halved_are_doubled() {
    let registers = |gfx, counts: [u32; 2]| {
        let launches = [("a", counts[0]), ("b", counts[1])].map(|(kernel, vgprs)| Launch {
            kernel,
            vgprs,
            ..quiet()
        });
        let report = report(Some(gfx), &launches);
        assert_eq!(report["timing"][0]["shape"], report["counters"][0]["shape"]);
        report["counters"][0]["shape"]["vgprs"].clone()
    };
    assert_eq!(registers("gfx950", [128, 4]), 256);
    assert_eq!(registers("gfx950", [128, 8]), 128);
    assert_eq!(registers("gfx1250", [128, 8]), 256);
    assert_eq!(registers("gfx942", [128, 4]), 128);
}

/// The counts are those of a copy of 8 MiB in AMD's profile of a Radeon 8050S.
#[test]
fn a_copy_on_rdna_has_writes_of_64_bytes_and_global_accesses_that_count_as_flat() {
    let copy = Launch::of(&[
        ("GL2C_HIT_sum", 65_536.0),
        ("GL2C_MISS_sum", 131_072.0),
        ("GL2C_MC_WRREQ_sum", 131_072.0),
        ("SQ_INSTS_FLAT_sum", 65_536.0),
        ("SQ_INSTS_TEX_LOAD_sum", 0.0),
        ("SQ_INSTS_TEX_STORE_sum", 0.0),
        ("TCP_REQ_sum", 0.0),
    ]);
    let kernel = answer("gfx1151", std::slice::from_ref(&copy));
    assert_eq!(unit(&kernel, "l2")["bytes_per_second"], 16.0 * MIB / 1e-4);
    assert!(kernel["invalid"]["TCP_REQ_sum"].is_string());
    let kernel = answer("gfx1201", &[copy.with(&[("TCP_REQ_sum", 131_072.0)])]);
    assert_eq!(kernel["figures"]["coalescing_percent"]["value"], 100.0);
}
