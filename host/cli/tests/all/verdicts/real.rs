//! Real profiles, against what their programs and timings show.

use super::*;
use std::collections::HashMap;
use std::path::Path;

fn kernels(corpus: &Path, folder: &str) -> Vec<Value> {
    let mut report = json(corpus, &format!("report {folder} --json --top 1000"));
    serde_json::from_value(report["counters"].take()).unwrap()
}

fn is_within(value: &Value, expected: f64, percent: f64) -> bool {
    (value.as_f64().unwrap() / expected - 1.0).abs() <= percent / 100.0
}

/// The `T` of `benchmark_func<T, 256, 8u, N>`.
fn element_type(kernel: &Value) -> Option<&str> {
    let (_, arguments) = kernel["name"].as_str()?.split_once("benchmark_func<")?;
    Some(arguments.split_once(", 256")?.0).filter(|name| *name != "short")
}

#[test]
fn mixbench_is_bound_by_memory_while_its_time_is_flat_and_then_by_the_alu() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let kernels = kernels(&corpus, "counters/workloads/gfx90a-mixbench");
    let time = |kernel: &Value| kernel["nanoseconds"]["mean"].as_f64().unwrap();
    let sweep = || {
        kernels
            .iter()
            .filter_map(|kernel| Some((element_type(kernel)?, kernel)))
    };
    let mut least = HashMap::new();
    for (element, kernel) in sweep() {
        let so_far = least.entry(element).or_insert(f64::MAX);
        *so_far = time(kernel).min(*so_far);
    }
    let (mut by_memory, mut by_alu) = (0, 0);
    for (element, kernel) in sweep() {
        let is_wide = element == "double" || element.starts_with("HIP_vector_type");
        assert!(is_within(
            &kernel["read_bytes"],
            if is_wide { 256.0 } else { 128.0 } * MIB,
            1.0
        ));
        let slowdown = time(kernel) / least[element];
        by_memory += u32::from(slowdown <= 1.05 && kernel["limiter"] == "memory_bandwidth");
        by_alu += u32::from(slowdown >= 1.5 && kernel["limiter"] == "vector_alu");
    }
    assert_eq!((by_memory, by_alu), (97, 43));

    // What rocprof-compute 3.3.0 prints for this dispatch.
    let kernel = kernels
        .iter()
        .find(|kernel| kernel["first_dispatch"] == 163)
        .unwrap();
    for (ours, theirs) in [
        (&kernel["operations"][0]["per_second"], 19_938.64e9),
        (&unit(kernel, "vector")["percent"], 98.15),
        (&unit(kernel, "scalar")["percent"], 6.68),
        (&unit(kernel, "memory")["bytes_per_second"], 155.63e9),
        (
            &unit(kernel, "memory")["peak"]["rated_per_second"],
            1638.4e9,
        ),
        (
            &kernel["figures"]["waves_per_simd"]["value"],
            3186.46 / 416.0,
        ),
        (&kernel["figures"]["l1_hit_percent"]["value"], 50.0),
        (&kernel["metrics"]["EaRdLatency"]["value"], 259.17),
    ] {
        assert!(is_within(ours, theirs, 0.1), "{ours} is not {theirs}");
    }
    assert_eq!(unit(kernel, "memory")["peak"]["is_measured"], true);
}

#[test]
fn every_vcopy_reads_8_mib_or_says_which_counter_it_lacks() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    for gpu in [
        "gfx908",
        "gfx90a",
        "gfx942-mi300a",
        "gfx942-mi300x",
        "gfx950",
    ] {
        let kernel = &kernels(&corpus, &format!("counters/workloads/{gpu}-vcopy"))[0];
        if gpu == "gfx950" {
            assert_eq!(
                (&kernel["read_bytes"], &kernel["limiter"]),
                (&Value::Null, &Value::Null)
            );
            assert_eq!(kernel["missing_counters"][0], "TCC_EA0_RDREQ_128B");
        } else {
            assert!(is_within(&kernel["read_bytes"], 8.0 * MIB, 2.0), "{gpu}");
            assert!(
                kernel["limiter"].as_str().unwrap().starts_with("memory_"),
                "{gpu}"
            );
        }
    }
    let rounded = &kernels(&corpus, "counters/workloads/gfx942-mi300x-vcopy-rounded")[0];
    assert!(is_within(&rounded["read_bytes"], 8.0 * MIB, 2.0));
    assert_eq!(rounded["units"], serde_json::json!([]));
    let long = &kernels(&corpus, "counters/workloads/gfx942-mi300x-vcopy-long")[0];
    assert!(is_within(&long["read_bytes"], 8.0 * MIB, 2.0));
    assert!(is_within(
        &long["figures"]["l2_hit_percent"]["value"],
        34.30,
        0.1
    ));
    let both_ways = 1157.18e9 + 1155.62e9;
    assert!(is_within(
        &unit(long, "memory")["bytes_per_second"],
        both_ways,
        1.0
    ));
    assert!(is_within(&long["metrics"]["VALUBusy"]["value"], 1.06, 1.0));
}
