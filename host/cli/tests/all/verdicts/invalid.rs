//! Values that cannot be true are called invalid, and nothing is worked out from them.

use super::*;

/// The first kernel's invalid names, and the codes of the warnings.
fn invalid(gfx: Option<&str>, launches: &[Launch]) -> (Vec<String>, Vec<String>) {
    let report = report(gfx, launches);
    let kernel = &report["counters"][0];
    let names: Vec<_> = kernel["invalid"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    for name in &names {
        assert!(kernel["values"][name]["count"].as_u64().unwrap_or(0) == 0);
    }
    // A metric is still given where events beside it have its true value.
    let metrics = kernel["metrics"].as_object().unwrap();
    assert!(
        names
            .iter()
            .all(|name| name == "FETCH_SIZE" || !metrics.contains_key(name))
    );
    let codes = column(&report["diagnostics"], "code");
    (names, codes.into_iter().map(str::to_owned).collect())
}

#[track_caller]
fn assert_invalid(gfx: Option<&str>, launches: &[Launch], names: &[&str], codes: &[&str]) {
    let found = invalid(gfx, launches);
    assert_eq!(found.0, names);
    assert_eq!(found.1, codes);
}

#[test]
fn zeros_under_gated_clocks_are_invalid_and_a_kernels_true_zero_is_not() {
    let no_clock = Launch::of(&[
        ("GRBM_COUNT", 0.0),
        ("SQ_INSTS_VALU", 0.0),
        ("SQ_WAVES", 2048.0),
    ]);
    assert_invalid(
        None,
        &[no_clock],
        &["GRBM_COUNT", "SQ_INSTS_VALU"],
        &["gated_counters"],
    );
    let reads = |kernel, count| Launch {
        kernel,
        ..Launch::of(&[("GL2C_EA_RDREQ_sum", count)])
    };
    assert_invalid(
        Some("gfx1201"),
        &[reads("a", 0.0), reads("b", 0.0)],
        &["GL2C_EA_RDREQ_sum"],
        &["gated_counters"],
    );
    assert_invalid(
        Some("gfx1201"),
        &[reads("a", 0.0), reads("b", 3.0)],
        &[],
        &[],
    );
    assert_eq!(
        answer("gfx1201", &[reads("a", 0.0)])["read_bytes"],
        Value::Null
    );
    assert_eq!(
        answer("gfx1201", &[reads("a", 0.0), reads("b", 3.0)])["read_bytes"],
        0
    );
}

#[test]
fn a_run_with_gated_clocks_cannot_be_compared_with_one_without() {
    let with_clock = |cycles| capture(None, &[Launch::of(&[("GRBM_COUNT", cycles)])]);
    let [gated, ungated] = [0.0, 5000.0].map(with_clock);
    let line = format!("diff . {} --fail-above 50", ungated.path().display());
    let (status, output, _) = crate::common::run(gated.path(), &line);
    assert!(
        status == 4 && output.contains("gated only in the first"),
        "{output}"
    );
}

#[test]
fn amds_fetch_size_is_checked_against_the_requests_beside_it() {
    let fetched = |kib| Launch::of(&[("FETCH_SIZE", kib)]);
    let gfx12 = |kib| fetched(kib).with(&[("GL2C_EA_RDREQ_sum", 4096.0)]);
    for gfx in [None, Some("gfx1201")] {
        assert_invalid(gfx, &[gfx12(0.0)], &["FETCH_SIZE"], &["counter_invalid"]);
        assert_invalid(gfx, &[gfx12(3.0)], &["FETCH_SIZE"], &["counter_invalid"]);
        assert_invalid(gfx, &[gfx12(1024.0)], &[], &[]);
    }
    assert_eq!(answer("gfx1201", &[gfx12(0.0)])["read_bytes"], MIB);
    assert_invalid(
        Some("gfx1201"),
        &[fetched(0.0)],
        &["FETCH_SIZE"],
        &["counter_invalid"],
    );

    let halved = fetched(256.0).with(&[("TCC_EA0_RDREQ_sum", 4096.0)]);
    assert_invalid(
        Some("gfx950"),
        std::slice::from_ref(&halved),
        &["FETCH_SIZE"],
        &["counter_invalid"],
    );
    assert_invalid(
        Some("gfx950"),
        &[halved.clone().with(&[("TCC_EA0_RDREQ_128B", 0.0)])],
        &[],
        &[],
    );
    assert_invalid(Some("gfx942"), &[halved], &[], &[]);
    assert_invalid(
        Some("gfx950"),
        &[fetched(256.0)],
        &[],
        &["counter_unchecked"],
    );
}

#[test]
fn shares_and_rates_beyond_the_possible_are_invalid() {
    let gfx = Some("gfx942");
    assert_invalid(
        gfx,
        &[Launch::of(&[("L2CacheHit", 180.0)])],
        &["L2CacheHit"],
        &["counter_invalid"],
    );
    let overworked = quiet().with(&[("SQ_ACTIVE_INST_VALU", busy(300.0))]);
    let names = ["VALUBusy", "ValuPipeIssueUtil", "vector_cycles"];
    assert_invalid(
        gfx,
        std::slice::from_ref(&overworked),
        &names,
        &["counter_invalid"],
    );
    assert_eq!(answer("gfx942", &[overworked])["limiter"], Value::Null);
    assert_invalid(
        gfx,
        &[quiet().with(&reading(900.0))],
        &["memory"],
        &["counter_invalid"],
    );
    // The cache in front of the memory is faster than the memory.
    assert_invalid(gfx, &[quiet().with(&reading(200.0))], &[], &[]);
    assert_invalid(
        gfx,
        &[Launch {
            nanoseconds: 1_000_000_007,
            ..quiet()
        }],
        &["nanoseconds"],
        &["counter_invalid"],
    );
}
