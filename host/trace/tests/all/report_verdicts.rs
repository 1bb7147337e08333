//! Verdicts on real captures, against what their authors measured.

use crate::report_corpus::report_on;
use wavetap_testkit::{assembled_corpus, corpus};
use wavetap_trace::report::{CaveatKind, Dispatch, Finding, Limiter, Pipe, Query};

/// The subject of the report on a capture that needs its code, or `None` if the corpus lacks it.
fn with_code(name: &str) -> Option<Dispatch> {
    let folder = assembled_corpus()?.join(name);
    if !folder.exists() {
        eprintln!("skipped: the corpus has no {name}");
        return None;
    }
    let report = report_on(&folder, &Query::default());
    report.dispatches.into_iter().max_by_key(|it| it.cycles)
}

fn finding<'a>(dispatch: &'a Dispatch, kind: &str) -> Option<&'a Finding> {
    dispatch.findings.iter().find(|it| it.kind == kind)
}

#[test]
fn each_capture_has_the_limiter_and_the_first_finding_that_its_authors_found() {
    use Limiter::*;
    for (name, limiter, kind) in [
        (
            "traces/gfx950-torch_mul",
            MemoryBandwidth,
            "memory_bandwidth",
        ),
        ("traces/gfx950-torch_copy", MemoryPipe, "memory_pipe"),
        (
            "traces/gfx950-triton_fp4_bn64",
            MemoryLatency,
            "memory_latency",
        ),
        (
            "traces/gfx950-triton_fp4_bn64_3stage",
            MemoryLatency,
            "memory_latency",
        ),
        ("traces/gfx950-triton_fp4_pingpong", Imbalance, "tail"),
        ("traces/gfx950-wave_gemm_perf", SmallGrid, "small_grid"),
        (
            "elsewhere/fp4-3stage-drained",
            MemoryLatency,
            "drained_pipeline",
        ),
        ("elsewhere/flydsl/mla_decode", Unknown, "early_exit"),
        (
            "elsewhere/flydsl/vec_add",
            MemoryBandwidth,
            "memory_bandwidth",
        ),
        (
            "elsewhere/flydsl/quant",
            MemoryBandwidth,
            "memory_bandwidth",
        ),
        ("elsewhere/flydsl/hgemm_splitk", SmallGrid, "small_grid"),
        (
            "elsewhere/flydsl/blockscale_preshuffle_gemm",
            SmallGrid,
            "small_grid",
        ),
        (
            "elsewhere/flydsl/preshuffle_gemm",
            MemoryLatency,
            "memory_latency",
        ),
    ] {
        if let Some(dispatch) = with_code(name) {
            assert_eq!(
                (dispatch.limiter, dispatch.findings[0].kind),
                (limiter, kind),
                "{name}"
            );
        }
    }
}

#[test]
fn a_multiplication_streams_at_the_memorys_peak() {
    let Some(dispatch) = with_code("traces/gfx950-torch_mul") else {
        return;
    };
    assert_eq!(
        (dispatch.microseconds, dispatch.clock_mhz),
        (Some(30.48), Some(2310.0))
    );
    let rate = dispatch.work.unwrap().dispatch.unwrap().bytes_per_second;
    assert_eq!((rate.unwrap() / 1e11).round(), 83.0);
}

#[test]
fn a_ping_pong_product_has_its_problems_operations_and_a_tail() {
    let Some(dispatch) = with_code("traces/gfx950-triton_fp4_pingpong") else {
        return;
    };
    assert!(
        finding(&dispatch, "barrier")
            .unwrap()
            .evidence
            .contains("matrix section")
    );
    assert_eq!(dispatch.verdict.utilisation[&Limiter::Matrix].round(), 24.0);
    let grid = dispatch.grid.unwrap();
    assert_eq!((grid.rounds, grid.idle_percent.round()), (3.25, 17.0));
    let flops = dispatch
        .work
        .unwrap()
        .dispatch
        .unwrap()
        .amounts
        .matrix_flops;
    assert_eq!(flops, 2 * 128 * 106_496 * 16_384);
}

#[test]
fn imbalance_and_matrix_instructions_show_without_code() {
    let Some(corpus) = corpus() else { return };
    let folder = corpus.join("traces/gfx942-mla_decode");
    let dispatch = report_on(&folder, &Query::default()).dispatches.remove(0);
    assert_eq!(dispatch.limiter, Limiter::Imbalance);
    assert_eq!((10.0 * dispatch.grid.unwrap().idle_percent).round(), 488.0);
    let caveats = Vec::from_iter(dispatch.caveats.iter().map(|caveat| caveat.kind));
    assert_eq!(caveats, [CaveatKind::NoCode, CaveatKind::Untypical]);
    assert!(dispatch.time.busy_in(Pipe::Matrix) > 0);
}

#[test]
fn the_tokens_mark_as_many_matrix_instructions_as_the_code_has() {
    let Some(corpus) = corpus() else { return };
    let trace = corpus.join("traces/gfx950-triton_fp4_pingpong/62448_50282_shader_engine_0_20.att");
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(&trace, folder.path().join(trace.file_name().unwrap())).unwrap();
    let dispatch = report_on(folder.path(), &Query::default())
        .dispatches
        .remove(0);
    // 32 waves make 32 trips of 32 instructions, and each issues for 4 cycles.
    assert_eq!(dispatch.time.busy_in(Pipe::Matrix), 32 * 32 * 32 * 4);
    assert_eq!(dispatch.occupancy.lds_bytes, Some(139_520));
}

#[test]
fn a_cold_miss_and_useful_arithmetic_are_named_as_such() {
    if let Some(dispatch) = with_code("traces/gfx1201-handwritten") {
        assert_eq!(finding(&dispatch, "cold_code").unwrap().address, Some(508));
        assert!(finding(&dispatch, "dependency").is_none_or(|it| it.address != Some(508)));
    }
    if let Some(dispatch) = with_code("traces/gfx1100-gemm_old") {
        let evidence = &finding(&dispatch, "vector_work").unwrap().evidence;
        assert!(evidence.contains("58 are single and 3 dual"), "{evidence}");
    }
}

#[test]
fn a_burst_of_loads_is_not_told_to_have_more_in_flight() {
    if let Some(dispatch) = with_code("traces/gfx942-aster_load_r1_d1_w1") {
        let latency = finding(&dispatch, "memory_latency").unwrap();
        assert!(latency.evidence.contains("128 loads"), "{latency:?}");
        assert!(!latency.advice.contains("more loads"), "{latency:?}");
    }
}

#[test]
fn the_draining_wait_is_found_only_before_its_authors_removed_it() {
    for (name, address) in [
        ("elsewhere/fp4-3stage-drained", Some(8752)),
        ("traces/gfx950-triton_fp4_bn64_3stage", None),
    ] {
        if let Some(dispatch) = with_code(name) {
            let found = finding(&dispatch, "drained_pipeline");
            assert_eq!(found.and_then(|it| it.address), address, "{name}");
        }
    }
}
