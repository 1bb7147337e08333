//! Each limiter and each finding, where it must appear and where it must not.

use super::*;

fn assert_verdict(launch: Launch, limiter: &str, findings: &[&str]) {
    let kernel = answer("gfx942", &[launch]);
    assert_eq!(kernel["limiter"], limiter, "{}", kernel["verdict"]);
    assert_eq!(column(&kernel["findings"], "kind"), findings);
}

#[test]
fn the_busiest_unit_is_the_limiter() {
    for (counters, name, limiter) in [
        (&reading(80.0)[..], "memory", "memory_bandwidth"),
        (
            &[("SQ_ACTIVE_INST_VALU", busy(80.0))],
            "vector",
            "vector_alu",
        ),
        (
            &[("SQ_VALU_MFMA_BUSY_CYCLES", 4.0 * busy(80.0))],
            "matrix",
            "matrix",
        ),
        (&[("SQ_LDS_IDX_ACTIVE", busy(80.0))], "lds", "lds"),
        (&[("SQ_ACTIVE_INST_SCA", busy(80.0))], "scalar", "scalar"),
        (
            &[("TCP_TOTAL_CACHE_ACCESSES", busy(80.0))],
            "l1",
            "memory_pipe",
        ),
    ] {
        let kernel = answer("gfx942", &[quiet().with(counters)]);
        assert_eq!(kernel["limiter"], limiter);
        assert_eq!(kernel["units"][0]["unit"], name);
        assert_eq!(kernel["units"][0]["percent"], 80.0, "{name}");
        assert_eq!(column(&kernel["findings"], "kind"), [limiter]);
    }
}

#[test]
fn without_a_busy_unit_the_waves_say_why() {
    let waiting = quiet().with(&[("SQ_WAIT_ANY", busy(360.0))]);
    let starved = quiet().with(&[("SQ_BUSY_CU_CYCLES", busy(40.0))]);
    assert_verdict(quiet(), "instruction_latency", &["instruction_latency"]);
    assert_verdict(waiting.clone(), "memory_latency", &["memory_latency"]);
    assert_verdict(
        waiting.clone().with(&[("TA_TA_BUSY", busy(95.0))]),
        "memory_pipe",
        &["memory_pipe"],
    );
    assert_verdict(starved.clone(), "imbalance", &["imbalance"]);
    assert_verdict(
        Launch {
            workgroups: 32,
            ..starved
        },
        "small_grid",
        &["small_grid"],
    );
    assert_verdict(
        Launch {
            vgprs: 256,
            ..waiting
        },
        "memory_latency",
        &["memory_latency", "low_occupancy"],
    );
}

#[test]
fn a_short_kernel_is_set_against_its_own_time_and_not_the_profilers() {
    // The GPU is active for 100 µs, of which the kernel takes 5.
    let mut short = Launch {
        nanoseconds: 5_000,
        ..quiet()
    };
    for (name, value) in &mut short.counters {
        if *name != "GRBM_GUI_ACTIVE" {
            *value /= 20.0;
        }
    }
    let kernel = answer("gfx942", &[short.clone()]);
    assert_eq!(unit(&kernel, "vector")["percent"], 10.0);
    assert_eq!(kernel["metrics"]["VALUBusy"]["value"], 0.5);
    assert_verdict(
        short.with(&[("SQ_BUSY_CU_CYCLES", busy(2.0))]),
        "wave_launch",
        &["short_kernel"],
    );
}

#[test]
fn waste_is_named_only_where_ending_it_could_help() {
    let wastes = [
        ("SQ_LDS_IDX_ACTIVE", busy(40.0)),
        ("SQ_LDS_BANK_CONFLICT", busy(30.0)),
        ("SQ_ACTIVE_INST_VALU", busy(20.0)),
        ("SQ_THREAD_CYCLES_VALU", 16.0 * busy(20.0)),
    ];
    let wasteful = Launch {
        vgprs: 256,
        ..quiet().with(&wastes)
    };
    assert_verdict(
        wasteful.clone(),
        "lds",
        &["lds", "bank_conflicts", "divergence"],
    );
    assert_verdict(
        wasteful.with(&reading(95.0)),
        "memory_bandwidth",
        &["memory_bandwidth"],
    );

    let accesses = |lookups: f64| {
        let counters = [
            ("TA_TOTAL_WAVEFRONTS", 1e5),
            ("TCP_TOTAL_CACHE_ACCESSES", 1e5 * lookups),
        ];
        quiet().with(&reading(60.0)).with(&counters)
    };
    assert_verdict(accesses(16.0), "memory_bandwidth", &["memory_bandwidth"]);
    assert_verdict(
        accesses(64.0),
        "memory_bandwidth",
        &["memory_bandwidth", "uncoalesced"],
    );
    assert_verdict(
        Launch {
            scratch_bytes: 64,
            ..accesses(16.0)
        },
        "memory_bandwidth",
        &["memory_bandwidth", "scratch"],
    );
    for (ratio, findings) in [
        (1.1, &["memory_bandwidth"][..]),
        (
            2.0,
            &["memory_bandwidth", "xcc_imbalance", "channel_imbalance"],
        ),
    ] {
        let uneven = accesses(16.0).with(&[("XccImbalance", ratio), ("ChannelImbalance", ratio)]);
        assert_verdict(uneven, "memory_bandwidth", findings);
    }
}

#[test]
fn a_unit_that_was_not_counted_leaves_the_limiter_open_unless_another_is_near_its_peak() {
    let partly = |percent| {
        quiet()
            .without("SQ_ACTIVE_INST_VALU")
            .with(&reading(percent))
    };
    let kernel = answer("gfx942", &[partly(55.0)]);
    assert_eq!(
        (&kernel["limiter"], unit(&kernel, "vector")),
        (&Value::Null, &Value::Null)
    );
    assert_eq!(
        answer("gfx942", &[partly(85.0)])["limiter"],
        "memory_bandwidth"
    );
    let (_, screen, _) = run(capture(Some("gfx942"), &[partly(55.0)]).path(), "report .");
    assert!(
        screen.contains("For a verdict: wavetap record --pmc verdict -- PROGRAM"),
        "{screen}"
    );
}

#[test]
fn operations_are_set_against_the_peak_of_their_type() {
    // Half of the 1,307.4 TFLOP/s of an MI300X, for 100 µs.
    let flops = 304.0 * 2048.0 * CYCLES / 2.0;
    let kernel = answer(
        "gfx942",
        &[quiet().with(&[("SQ_INSTS_VALU_MFMA_MOPS_BF16", flops / 512.0)])],
    );
    let operations = &kernel["operations"][0];
    assert_eq!(
        (&operations["unit"], &operations["number_type"]),
        (&"matrix".into(), &"bf16".into())
    );
    assert_eq!(operations["per_second"], 653.7216e12);
    assert_eq!(operations["peak"]["per_second"], 1307.4432e12);
}

#[test]
fn the_demo_of_every_family_has_a_verdict_from_the_preset_and_nothing_invalid() {
    let folder = tempfile::tempdir().unwrap();
    for (gfx, most_passes) in [
        ("gfx90a", 4),
        ("gfx942", 4),
        ("gfx950", 4),
        ("gfx1030", 2),
        ("gfx1100", 2),
        ("gfx1151", 2),
        ("gfx1201", 2),
        ("gfx1250", 2),
    ] {
        let plan = json(
            folder.path(),
            &format!("counters plan --gpu {gfx} verdict --json"),
        );
        assert!(
            plan["passes"].as_array().unwrap().len() <= most_passes,
            "{gfx}"
        );
        let kernel = json(folder.path(), &format!("demo --gpu {gfx} --json"))["verdict"].take();
        assert!(
            kernel["counted_limiter"].is_string(),
            "{gfx}: {}",
            kernel["verdict"]
        );
        assert_eq!(kernel["invalid"], serde_json::json!({}), "{gfx}");
        assert_eq!(kernel["missing_counters"], serde_json::json!([]), "{gfx}");
    }
}

#[test]
fn the_first_pass_of_the_preset_is_enough_for_a_limiter() {
    let folder = tempfile::tempdir().unwrap();
    for gfx in [
        "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
    ] {
        let plan = json(
            folder.path(),
            &format!("counters plan --gpu {gfx} verdict --json"),
        );
        let first_pass = plan["passes"][0]["counters"].as_array().unwrap();
        assert_eq!(
            run(folder.path(), &format!("demo --gpu {gfx} -d {gfx}")).0,
            0
        );
        let file = folder
            .path()
            .join(gfx)
            .join("simulated_counter_collection.csv");
        let rows = std::fs::read_to_string(&file).unwrap();
        let is_kept = |row: &&str| {
            row.contains("Counter_Name")
                || first_pass
                    .iter()
                    .any(|name| row.contains(&name.to_string()))
        };
        let kept: Vec<_> = rows.lines().filter(is_kept).collect();
        std::fs::write(&file, kept.join("\n")).unwrap();
        let kernel = json(folder.path(), &format!("report {gfx} --json"))["counters"][0].take();
        assert!(
            kernel["counted_limiter"].is_string(),
            "{gfx}: {}",
            kernel["verdict"]
        );
    }
}
