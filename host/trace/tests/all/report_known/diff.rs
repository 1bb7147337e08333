//! Comparisons of constructed traces.

use super::*;
use wavetap_trace::report::{DoubtKind, Edit, Outcome, WorkUnit};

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

/// A loop of a load, a wait and `tile` matrix instructions. Each SIMD has a wave, with these trips.
fn tiled(tile: usize, trips: [usize; 4], wait: u64) -> Script {
    let back = branch(-4 - 2 * tile as i16);
    let mut script = Script::new(
        &[
            vec![LOAD, VMCNT_0],
            vec![MFMA; tile],
            vec![back, STORE, END],
        ]
        .concat(),
    );
    let trip = Vec::from_iter((0..tile + 3).map(|op| (op, if op == 1 { wait } else { 0 })));
    for (simd, trips) in (0..).zip(trips) {
        let path = [trip.repeat(trips), vec![(tile + 3, 0), (tile + 4, 0)]].concat();
        script.wave([simd, 0], START, &path);
    }
    script
}

/// The outcome under a limit of 5%, and the first doubt.
fn gate(before: &Capture, after: &Capture) -> (Outcome, Option<DoubtKind>) {
    let diff = compare(before, after, Some(5.0));
    (diff.outcome, diff.doubts.first().map(|doubt| doubt.kind))
}

/// The capture with the first `percent` of the script's trace.
fn cut(script: &Script, percent: usize) -> Capture {
    let mut trace = script.trace();
    trace.truncate(trace.len() * percent / 100);
    Capture::of(vec![script.traced(1, vec![trace])])
}

const WORSE: (Outcome, Option<DoubtKind>) = (Outcome::Worse, None);
const BETTER: (Outcome, Option<DoubtKind>) = (Outcome::Better, None);

fn doubt(kind: DoubtKind) -> (Outcome, Option<DoubtKind>) {
    (Outcome::CannotTell, Some(kind))
}

#[test]
fn unequal_waves_are_not_noise() {
    let [usual, rerun, slower] =
        [1000, 1008, 1100].map(|wait| tiled(1, [1, 1, 5, 50], wait).capture());
    assert_eq!(gate(&usual, &rerun), (Outcome::Same, None));
    assert_eq!(gate(&usual, &slower), WORSE);
    assert_eq!(gate(&slower, &usual), BETTER);
}

#[test]
fn a_cut_trace_passes_only_where_it_cannot_hide_a_regression() {
    let [fast, slow] = [1000, 2000].map(|wait| tiled(1, [50; 4], wait));
    let hidden = compare(&fast.capture(), &cut(&slow, 30), Some(5.0));
    assert_eq!(hidden.kernels[0].cycles.verdict, Verdict::Unknown);
    assert!(hidden.kernels[0].loops.is_empty());
    assert_eq!(
        hidden.kernels[0].health.map(|side| side.cut_off),
        [false, true]
    );
    assert_eq!(
        gate(&fast.capture(), &cut(&slow, 30)),
        doubt(DoubtKind::CutOff)
    );
    assert_eq!(gate(&fast.capture(), &cut(&slow, 80)), WORSE);
    assert_eq!(
        gate(&cut(&slow, 30), &fast.capture()),
        doubt(DoubtKind::CutOff)
    );
    assert_eq!(gate(&cut(&slow, 80), &fast.capture()), BETTER);
    assert_eq!(
        gate(&cut(&slow, 50), &cut(&slow, 50)),
        doubt(DoubtKind::CutOff)
    );
}

#[test]
fn a_trace_without_waves_is_not_a_faster_kernel() {
    let kernel = tiled(1, [50; 4], 1000).capture();
    let mut elsewhere = Script::new(&[END]);
    let other_unit = Location {
        cu: 3,
        ..Location::default()
    };
    elsewhere.untraced(other_unit, START, 2 * START);
    for empty in [elsewhere.capture(), Script::new(&[END]).capture()] {
        assert_eq!(gate(&kernel, &empty), doubt(DoubtKind::Empty));
        assert_eq!(gate(&empty, &kernel), doubt(DoubtKind::Empty));
    }
}

#[test]
fn another_problem_fails_only_where_a_unit_of_work_costs_more() {
    let small = tiled(1, [10; 4], 1000).capture();
    let large = tiled(1, [80; 4], 1000).capture();
    assert_eq!(gate(&small, &large), doubt(DoubtKind::WorkDiffers));
    assert_eq!(gate(&large, &small), doubt(DoubtKind::WorkDiffers));
    assert_eq!(gate(&small, &tiled(1, [80; 4], 1200).capture()), WORSE);
    assert_eq!(gate(&large, &tiled(1, [10; 4], 1200).capture()), WORSE);
    let work = compare(&small, &large, None).timing[0].work.unwrap();
    assert_eq!((work.unit, work.ratio), (WorkUnit::MatrixOperation, 8.0));
}

#[test]
fn more_waves_on_the_traced_unit_are_not_more_work() {
    let run = |traced_rounds: u64, other_rounds: u64| {
        let mut script = Script::new(&[LOAD, VMCNT_0, MFMA, STORE, END]);
        let path = [(0, 0), (1, 9980), (2, 0), (3, 0), (4, 0)];
        for round in 0..traced_rounds {
            script = script.workgroup(START + 10_000 * round, &path);
        }
        for (round, simd) in
            (0..other_rounds).flat_map(|round| (0..4).map(move |simd| (round, simd)))
        {
            let begin = START + 10_000 * round;
            script.untraced(
                Location {
                    cu: 1,
                    simd,
                    slot: 0,
                },
                begin,
                begin + 9996,
            );
        }
        script.capture()
    };
    let diff = compare(&run(3, 4), &run(4, 3), Some(5.0));
    assert_eq!(
        (diff.outcome, diff.timing[0].work.unwrap().ratio),
        (Outcome::Same, 1.0)
    );
    assert!(
        diff.kernels[0]
            .parts
            .exposed
            .values()
            .all(|part| !part.is_real())
    );
}

#[test]
fn a_larger_tile_is_judged_by_the_cost_of_each_matrix_instruction() {
    // An iteration takes 1,000 and then 2,200 cycles.
    let diff = tiled(1, [40; 4], 984).diff(&tiled(2, [20; 4], 2180));
    let cost = diff.kernels[0].loops[0].cost();
    assert_eq!((cost.before, cost.after), (1000.0, 1100.0));
    assert!(!diff.timing[0].work.unwrap().differs);
}

#[test]
fn the_parts_of_a_traced_simd_add_up_to_the_time_that_it_ran() {
    let run = |wait| {
        let mut script = tiled(1, [10; 4], wait);
        let other_unit = Location {
            cu: 1,
            ..Location::default()
        };
        script.untraced(other_unit, START, START + 100_000);
        script
    };
    let kernel = run(984).diff(&run(988)).kernels.remove(0);
    let parts = kernel
        .parts
        .busy
        .values()
        .chain(kernel.parts.exposed.values());
    let ran: f64 = parts.map(|part| part.before).sum();
    assert_eq!((kernel.cycles.before, ran.round()), (100_000.0, 10_008.0));
}

#[test]
fn an_edit_that_did_nothing_differs_from_one_that_was_not_compiled() {
    assert_eq!(gemm(1, 112).diff(&gemm(1, 312)).code_changed, Some(false));
    let edited = gemm(1, 112).diff(&gemm(2, 112));
    assert_eq!(
        (edited.code_changed, edited.outcome),
        (Some(true), Outcome::Same)
    );
}

#[test]
fn listings_align_around_an_added_and_a_moved_instruction() {
    let before =
        Script::new(&[VALU, FMAC, CONVERT, LOAD, VMCNT_0, END]).straight([0, 0], &[(4, 400)]);
    let after =
        Script::new(&[LOAD, VALU, FMAC, CONVERT, SALU, VMCNT_0, END]).straight([0, 0], &[(5, 100)]);
    let listing = before.diff(&after).kernels.remove(0).listing;
    let edits = Vec::from_iter(listing.iter().map(|row| row.edit));
    use Edit::{Added, Moved, Same};
    assert_eq!(edits, [Moved, Same, Same, Same, Moved, Added, Same, Same]);
    let wait = listing[6]
        .sides
        .each_ref()
        .map(|side| side.as_ref().unwrap().cycles);
    assert_eq!(wait, [404.0, 104.0]);
}

#[test]
fn without_code_far_fewer_instructions_are_another_problem() {
    let without_code = |trips| {
        let trace = Trace::in_memory("known.att", 0, tiled(1, [trips; 4], 1000).trace());
        Capture::of(vec![TracedDispatch::new(1, vec![trace], [])])
    };
    let [small, large] = [10, 80].map(without_code);
    assert_eq!(gate(&large, &small), doubt(DoubtKind::WorkDiffers));
    assert_eq!(gate(&small, &without_code(12)), WORSE);
}
