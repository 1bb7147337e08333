//! Reports on real captures, and on the sample kernel for each kind of trace.

use crate::sample::{Sample, TARGETS, open};
use std::path::Path;
use wavetap_host::Families;

use wavetap_testkit::{assembled_corpus, corpus, files};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{
    Analysis, Cause, Diff, Dispatch, Limiter, Query, Report, Selection, Verdict,
};

pub(crate) fn report_on(folder: &Path, query: &Query) -> Report {
    let capture = open(folder);
    let options = Options::new(&Families::linked());
    let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
    analysis.report(query).unwrap()
}

/// The changes from the first folder to the second, and back.
fn diffs(folders: [&Path; 2]) -> [Diff; 2] {
    let captures = folders.map(open);
    let options = Options::new(&Families::linked());
    let [a, b] = captures
        .each_ref()
        .map(|capture| Analysis::new(capture, &options, Selection::default()).unwrap());
    [a.diff(&b).unwrap(), b.diff(&a).unwrap()]
}

fn everything() -> Query {
    Query {
        top: usize::MAX,
        ..Query::default()
    }
}

/// Each SIMD of an engine has the same time, the waves' shares leave none of it over, and the lines have all of them.
fn assert_parts_add_up(dispatch: &Dispatch, name: &Path) {
    for simds in dispatch.simds.chunk_by(|a, b| a.engine == b.engine) {
        let waves = dispatch
            .slowest_waves
            .iter()
            .filter(|wave| wave.id.engine == simds[0].engine);
        let span = waves
            .clone()
            .map(|wave| wave.begin + wave.cycles)
            .max()
            .unwrap()
            - waves.map(|wave| wave.begin).min().unwrap();
        assert!(
            simds
                .iter()
                .all(|simd| simd.time.busy_cycles() + simd.time.exposed_cycles() == span),
            "{name:?}"
        );
    }
    let (time, counts) = (&dispatch.time, dispatch.health.counts);
    assert_eq!(time.exposed_by(Cause::Unattributed), 0, "{name:?}");
    if counts.stitched == counts.instructions && counts.unfinished_waves == 0 {
        let by_line: u64 = dispatch
            .hotspots
            .iter()
            .map(|cost| cost.exposed_cycles)
            .sum();
        let rounding = 10 + dispatch.hotspots.len() as u64 / 2 + time.cycles / 1000;
        assert!(
            by_line.abs_diff(time.exposed_cycles() - time.exposed_by(Cause::NoWave)) <= rounding,
            "{name:?}"
        );
    }
    for finding in &dispatch.findings {
        assert!(finding.gain_cycles <= dispatch.cycles, "{name:?}");
    }
    let mut findings = dispatch
        .findings
        .iter()
        .skip_while(|it| it.kind == "early_exit");
    if dispatch.limiter != Limiter::Unknown {
        let first = findings.next().map(|finding| finding.limiter);
        assert_eq!(first, Some(dispatch.limiter), "{name:?}");
    }
    let gains = findings.map(|finding| finding.gain_percent);
    assert!(gains.is_sorted_by(|a, b| a >= b), "{name:?}");
}

#[test]
fn the_parts_add_up_on_every_capture() {
    let Some(corpus) = corpus() else { return };
    for folder in files(&corpus.join("traces"), "") {
        let mut report = report_on(&folder, &everything());
        report
            .dispatches
            .iter()
            .for_each(|dispatch| assert_parts_add_up(dispatch, &folder));
        assert_eq!(report.dispatches.len() as u64, report.dispatch_count);
        assert!(
            report
                .warnings
                .iter()
                .all(|warning| !warning.contains("backwards")),
            "{folder:?}"
        );
        report.fit(Report::DEFAULT_BYTES);
        assert!(
            serde_json::to_vec_pretty(&report).unwrap().len() <= Report::DEFAULT_BYTES,
            "{folder:?}"
        );
    }
}

#[test]
fn the_main_loop_of_a_ping_pong_gemm_is_found() {
    let Some(corpus) = assembled_corpus() else {
        return;
    };
    let dispatch = report_on(
        &corpus.join("traces/gfx950-triton_fp4_pingpong"),
        &Query::default(),
    )
    .dispatches
    .remove(0);
    let found = &dispatch.loops[0];
    assert_eq!(
        (
            found.back_edge,
            found.iterations,
            found.iteration_cycles.count,
            found.trips
        ),
        (9688, 1736, 1736, 31.0)
    );
    assert_eq!(
        (dispatch.occupancy.peak, dispatch.occupancy.room()),
        (2, Some(2.0))
    );
}

#[test]
fn a_third_pipeline_stage_shows_as_a_shorter_wait_in_the_main_loop() {
    let Some(corpus) = assembled_corpus() else {
        return;
    };
    let [two, three] =
        ["", "_3stage"].map(|end| corpus.join(format!("traces/gfx950-triton_fp4_bn64{end}")));
    let [mut forward, back] = diffs([&two, &three]);
    let found = forward.kernels.remove(0).loops.remove(0);
    assert_eq!(
        (found.back_edges, found.iteration_cycles.verdict),
        ([9376, 9424], Verdict::Lower)
    );
    let wait = found
        .waits
        .iter()
        .find(|wait| wait.cycles.verdict == Verdict::Lower)
        .unwrap();
    let texts = [&wait.before, &wait.after].map(|site| site.as_ref().unwrap().text.as_str());
    assert_eq!(
        texts,
        [
            "s_waitcnt vmcnt(0) lgkmcnt(0)",
            "s_waitcnt vmcnt(6) lgkmcnt(0)"
        ]
    );
    assert!(back.worst_slowdown_percent > 30.0);
}

#[test]
fn two_runs_of_one_program_do_not_differ_in_either_direction() {
    let Some(corpus) = corpus() else { return };
    let reruns = files(&corpus.join("traces"), "_run1");
    assert!(!reruns.is_empty());
    for rerun in reruns {
        let first = Path::new(rerun.to_str().unwrap().trim_end_matches("_run1"));
        for diff in diffs([first, &rerun]) {
            assert!(
                !diff.changed
                    && diff.kernels[0]
                        .waits
                        .iter()
                        .all(|wait| !wait.cycles.is_real()),
                "{rerun:?}"
            );
        }
    }
}

#[test]
fn the_sample_kernels_loop_is_found_on_every_kind_of_trace() {
    for gfx in TARGETS {
        let folder = tempfile::tempdir().unwrap();
        Sample::new(gfx).save(folder.path());
        let report = report_on(folder.path(), &everything());
        let dispatch = &report.dispatches[0];
        assert_parts_add_up(dispatch, Path::new(gfx));
        let iterations = dispatch.health.counts.waves * 3;
        assert_eq!(
            (
                dispatch.loops[0].iterations,
                dispatch.loops[0].iteration_cycles.count
            ),
            (iterations, iterations),
            "{gfx}"
        );
        assert_eq!(dispatch.loops[0].matrix_percent.is_some(), gfx != "gfx1030");
        assert_eq!(
            dispatch.hotspots[0].cause,
            Some(Cause::VectorMemory),
            "{gfx}"
        );
    }
}

/// These traces have the header of a chip that counts LDS in 512 bytes, so only the code object tells the unit.
#[test]
fn real_mi350_launches_count_their_lds_in_1280_bytes() {
    let Some(corpus) = assembled_corpus() else {
        return;
    };
    for (name, lds_bytes) in [("gfx950-gemm", 1280), ("gfx950-wave_gemm_perf", 37_120)] {
        let folder = corpus.join("traces").join(name);
        let dispatch = report_on(&folder, &Query::default()).dispatches.remove(0);
        assert_eq!(dispatch.occupancy.lds_bytes, Some(lds_bytes), "{name}");
        let hotspot = &dispatch.hotspots[0].site;
        let ending = format!("code_object_id_{}.out", hotspot.code_object);
        let object = CodeObject::open(&files(&folder, &ending)[0]).unwrap();
        let stated = object
            .kernel_at(hotspot.address)
            .unwrap()
            .lds_bytes
            .unwrap();
        assert_eq!(stated.next_multiple_of(1280), lds_bytes, "{name}");
    }
}
