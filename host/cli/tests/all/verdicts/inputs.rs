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
