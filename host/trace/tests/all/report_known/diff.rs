//! Comparisons of constructed traces.

use super::*;

#[test]
fn a_diff_pairs_a_loop_that_moved_and_names_the_wait_that_grew() {
    let (before, after) = (gemm(1, 112), gemm(9, 312));
    let diff = before.diff(&after);
    let found = &diff.kernels[0].loops[0];
    assert_eq!(found.back_edges, [before.address(4), after.address(12)]);
    assert_eq!(
        (found.iteration_cycles.before, found.iteration_cycles.after),
        (128.0, 328.0)
    );
    let wait = found.waits[0].cycles;
    assert_eq!(
        (wait.before, wait.after, wait.verdict),
        (116.0, 316.0, Verdict::Higher)
    );
    assert_eq!(
        found.parts.exposed[&Cause::VectorMemory].verdict,
        Verdict::Higher
    );
    assert_eq!(found.parts.busy[&Pipe::Matrix].verdict, Verdict::Same);
    assert!(diff.changed && diff.worst_slowdown_percent > 150.0);
    assert_eq!(after.diff(&before).worst_slowdown_percent, 0.0);
    assert!(!before.diff(&before).changed);
}

#[test]
fn a_difference_within_the_spread_over_waves_is_no_change() {
    let run = |waits: [u64; 4]| {
        let waves = (0..4).zip(waits);
        waves.fold(
            Script::new(&[LOAD, VMCNT_0, END]),
            |script, (simd, wait)| script.straight([simd, 0], &[(1, wait)]),
        )
    };
    let uneven = run([8000, 9000, 9000, 10_000]);
    assert!(!uneven.diff(&run([9000, 10_000, 10_000, 11_000])).changed);
    assert!(run([10_000; 4]).diff(&run([11_000; 4])).changed);
}
