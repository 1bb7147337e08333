//! Each kind of finding, on a kernel that must have it and on a like one that must not.

use super::*;
use wavetap_trace::report::{Finding, Limiter};

fn kinds(dispatch: &Dispatch) -> Vec<&'static str> {
    dispatch.findings.iter().map(|it| it.kind).collect()
}

/// The finding of `kind` on `with`. `without` must have none.
#[track_caller]
fn only_first_has(kind: &str, with: &Script, without: &Script) -> Finding {
    let other = without.dispatch();
    assert!(!kinds(&other).contains(&kind), "{:#?}", other.findings);
    let dispatch = with.dispatch();
    let found = dispatch.findings.iter().find(|it| it.kind == kind);
    let found = found.unwrap_or_else(|| panic!("{:#?}", dispatch.findings));
    assert!(found.gain_cycles <= dispatch.cycles);
    found.clone()
}

/// A full engine that runs `ops`, with `delays`, and then enough other work to dwarf a short delay.
fn before_work(ops: &[Op], delays: &[(usize, u64)]) -> Script {
    Script::new(&[ops, &[FMAC; 100], &[END]].concat()).everywhere(delays)
}

/// A workgroup that runs `body` 20 times, with the `delays` of each trip, and then stores.
pub(super) fn looping(body: &[Op], late: &[usize], delays: impl Fn(usize, usize) -> u64) -> Script {
    let words: usize = body.iter().map(|op| op.0.len()).sum();
    let mut script = Script::new(&[body, &[branch(-1 - words as i16), STORE, END]].concat());
    script.late = late.to_vec();
    let mut path = Vec::new();
    for trip in 0..20 {
        path.extend((0..=body.len()).map(|op| (op, delays(trip, op))));
    }
    path.extend([(body.len() + 1, 0), (body.len() + 2, 0)]);
    script.workgroup(START, &path)
}

/// A full engine that runs `body` 20 times, in which `slow` takes `cycles` longer.
fn looping_with(body: &[Op], slow: usize, cycles: u64) -> Script {
    looping(body, &[], |_, op| if op == slow { cycles } else { 0 }).on_all_units()
}

#[test]
fn a_long_wait_is_a_finding_of_its_kind_of_memory() {
    for (kind, limiter, access, wait) in [
        ("memory_latency", Limiter::MemoryLatency, LOAD, VMCNT_0),
        ("lds_latency", Limiter::Lds, DS_READ, LGKMCNT_0),
        ("scalar_latency", Limiter::Scalar, S_LOAD, LGKMCNT_0),
    ] {
        let body = [&[access, wait][..], &[FMAC; 40]].concat();
        let [slow, quick] = [600, 0].map(|cycles| looping_with(&body, 1, cycles));
        let finding = only_first_has(kind, &slow, &quick);
        assert_eq!(finding.address, Some(slow.address(1)));
        assert!((75.0..80.0).contains(&finding.gain_percent), "{finding:?}");
        assert_eq!(slow.dispatch().limiter, limiter);
    }
}

#[test]
fn a_long_stall_is_a_finding_of_its_pipe() {
    for (kind, op) in [
        ("memory_pipe", LOAD),
        ("lds_pipe", DS_READ),
        ("alu_stall", VALU),
    ] {
        let [slow, quick] = [400, 4].map(|cycles| before_work(&[SALU, op], &[(1, cycles)]));
        let finding = only_first_has(kind, &slow, &quick);
        assert_eq!(finding.address, Some(slow.address(1)));
    }
}

#[test]
fn a_wave_with_many_loads_in_flight_is_not_told_to_have_more() {
    let advice = |loads: usize| {
        let ops = [vec![LOAD; loads], vec![VMCNT_0]].concat();
        let finding = before_work(&ops, &[(loads, 4000)])
            .dispatch()
            .findings
            .remove(0);
        format!("{} {}", finding.evidence, finding.advice)
    };
    assert!(advice(1).contains("more loads"));
    assert!(advice(8).contains("sooner"));
    assert!(
        advice(128).contains("already issues 128 loads") && !advice(128).contains("more loads")
    );
}

#[test]
fn a_wait_for_all_drains_a_pipeline_only_if_the_counted_wait_before_it_takes_nothing() {
    let drained = looping_with(&[VMCNT_2, FMAC, VMCNT_0, LOAD, LOAD, FMAC], 2, 400);
    let ladder = looping_with(&[VMCNT_1, FMAC, VMCNT_0, LOAD, LOAD, FMAC], 2, 400);
    let finding = only_first_has("drained_pipeline", &drained, &ladder);
    assert_eq!(finding.address, Some(drained.address(2)));
    assert_eq!(kinds(&drained.dispatch())[0], "drained_pipeline");
    assert!(!kinds(&drained.dispatch()).contains(&"memory_latency"));

    let pipelined = looping_with(&[VMCNT_2, FMAC, LOAD, LOAD, FMAC], 0, 400);
    assert_eq!(kinds(&pipelined.dispatch())[0], "memory_latency");
}

#[test]
fn a_wait_for_scratch_memory_is_a_spill() {
    let [spilling, loading] =
        [SCRATCH_LOAD, LOAD].map(|load| looping_with(&[load, VMCNT_0, FMAC], 1, 400));
    only_first_has("spills", &spilling, &loading);
    let dispatch = spilling.dispatch();
    assert!(!kinds(&dispatch).contains(&"memory_latency"));
    assert_eq!(dispatch.work.unwrap().traced.scratch_bytes, 4 * 20 * 256);
}

/// Each wave reads 1 KiB in a trip of `cycles`. 1,152 waves at 2,100 MHz reach an MI300X's 5,325 GB/s at 465.
pub(super) fn stream(work: Op, cycles: u64) -> Script {
    let body = [&[WIDE_LOAD, VMCNT_0][..], &[work; 30]].concat();
    looping_with(&body, 1, cycles - 132)
}

#[test]
fn a_stream_near_the_memorys_peak_is_told_only_to_move_fewer_bytes() {
    let fast = stream(CONVERT, 560);
    only_first_has("memory_bandwidth", &fast, &stream(CONVERT, 1200));
    let dispatch = fast.dispatch();
    assert_eq!(dispatch.limiter, Limiter::MemoryBandwidth);
    assert_eq!(kinds(&dispatch), ["memory_bandwidth"]);
}

#[test]
fn a_kernel_that_asks_for_far_more_than_the_peak_is_served_by_caches() {
    assert!(!kinds(&stream(CONVERT, 200).dispatch()).contains(&"memory_bandwidth"));
}

#[test]
fn a_gain_ends_where_the_memorys_limit_begins() {
    // A trip of 800 cycles is 72% of the rate that a stream reaches, and 84% of it is the wait.
    let finding = stream(FMAC, 800).dispatch().findings.remove(0);
    assert_eq!(finding.kind, "memory_latency");
    assert!((26.0..30.0).contains(&finding.gain_percent), "{finding:?}");
}

#[test]
fn arithmetic_gains_nothing_while_the_memory_pipe_is_always_stalled() {
    let ops = [&[branch(3), LOAD, END][..], &[CONVERT; 500], &[END]].concat();
    let beside_stall = |cycles| {
        let mut script = Script::new(&ops);
        let working = Vec::from_iter([0].into_iter().chain(3..ops.len()).map(|op| (op, 0)));
        for simd in 0..3 {
            script.wave([simd, 0], START, &working);
        }
        script.wave([3, 0], START, &[(0, 0), (1, cycles), (2, 0)]);
        script.on_all_units()
    };
    only_first_has("vector_work", &beside_stall(40), &beside_stall(4000));
    assert_eq!(beside_stall(4000).dispatch().limiter, Limiter::MemoryPipe);
}

/// Three waves wait at a barrier for a fourth, which runs `extra` first and is delayed for `cycles` at its last.
fn late_for_barrier(extra: &[Op], cycles: u64) -> Script {
    let words: usize = extra.iter().map(|op| op.0.len()).sum();
    let ops = [&[branch(words as i16)], extra, &[BARRIER, END]].concat();
    let barrier = extra.len() + 1;
    let mut script = Script::new(&ops);
    let delay = |op| if op == extra.len() { cycles } else { 0 };
    script.wave(
        [0, 0],
        START,
        &Vec::from_iter((0..ops.len()).map(|op| (op, delay(op)))),
    );
    for simd in 1..4 {
        let wait = 4 * extra.len() as u64 + cycles;
        script.wave(
            [simd, 0],
            START,
            &[(0, 0), (barrier, wait), (barrier + 1, 0)],
        );
    }
    script.on_all_units()
}

#[test]
fn a_barrier_is_a_finding_unless_a_wait_for_memory_made_the_last_wave_late() {
    let by_memory = late_for_barrier(&[LOAD, VMCNT_0], 4000);
    let finding = only_first_has("barrier", &late_for_barrier(&[FMAC; 100], 0), &by_memory);
    assert!(finding.advice.starts_with("Even out"), "{finding:?}");
    assert!(by_memory.dispatch().findings[0].gain_percent > 95.0);
}

/// Two groups of waves, a barrier apart. Each loads while the other multiplies for 400 cycles.
pub(super) fn ping_pong() -> Script {
    let ops = [
        branch(1),
        BARRIER,
        LOAD,
        BARRIER,
        MFMA,
        FMAC,
        BARRIER,
        branch(-8),
        STORE,
        END,
    ];
    let mut script = Script::new(&ops);
    let trip = [(2, 0), (3, 396), (4, 0), (5, 392), (6, 4), (7, 0)];
    let trips = || {
        trip.into_iter()
            .cycle()
            .take(6 * 20)
            .chain([(8, 0), (9, 0)])
    };
    for simd in 0..2 {
        script.wave(
            [simd, 0],
            START,
            &Vec::from_iter([(0, 0)].into_iter().chain(trips())),
        );
        let behind = [(0, 0), (1, 400), (2, 4)]
            .into_iter()
            .chain(trips().skip(1));
        script.wave([simd + 2, 0], START, &Vec::from_iter(behind));
    }
    script.on_all_units()
}

#[test]
fn groups_that_take_turns_are_not_told_to_even_out_their_work() {
    let script = ping_pong();
    let dispatch = script.dispatch();
    let finding = dispatch
        .findings
        .iter()
        .find(|it| it.kind == "barrier")
        .unwrap();
    assert!(finding.evidence.contains("matrix section"), "{finding:?}");
    assert!(finding.advice.contains("on purpose"), "{finding:?}");
    let barrier = &dispatch.barriers[0];
    assert_eq!(barrier.cost.site.address, script.address(3));
    assert_eq!(
        (barrier.meets, &barrier.late_at),
        (Some(script.address(6)), &None)
    );
}

#[test]
fn one_miss_on_the_first_trip_is_told_from_an_instruction_that_is_always_late() {
    let body = [FMAC; 20];
    let cold = looping(
        &body,
        &[5],
        |trip, op| if (trip, op) == (0, 5) { 1600 } else { 0 },
    );
    let slow = looping(&body, &[5], |_, op| if op == 5 { 80 } else { 0 });
    let [cold, slow] = [cold, slow].map(Script::on_all_units);
    let finding = only_first_has("cold_code", &cold, &slow);
    assert!(finding.evidence.contains("1,600 cycles"), "{finding:?}");
    assert_eq!(
        only_first_has("dependency", &slow, &cold).address,
        Some(slow.address(5))
    );
}

#[test]
fn time_after_taken_branches_is_a_fetch() {
    let after_branch = |cycles| {
        let delay = |trip, op| if trip > 0 && op == 0 { cycles } else { 0 };
        looping(&[FMAC; 20], &[0], delay).on_all_units()
    };
    let finding = only_first_has("fetch", &after_branch(40), &after_branch(0));
    assert!(finding.advice.starts_with("Unroll"), "{finding:?}");
}

#[test]
fn a_slow_end_is_a_finding() {
    let [slow, quick] = [400, 0].map(|cycles| before_work(&[STORE], &[(101, cycles)]));
    only_first_has("wave_end", &slow, &quick);
}

/// `rounds` workgroups in turn, `gap` cycles apart. Each takes 4,000 cycles.
pub(super) fn in_turn(rounds: u64, gap: u64) -> Script {
    let mut script = Script::new(&[LOAD, VMCNT_0, STORE, END]);
    for round in 0..rounds {
        let path = [(0, 0), (1, 3988), (2, 0), (3, 0)];
        script = script.workgroup(START + round * (4000 + gap), &path);
    }
    script
}

#[test]
fn gaps_between_workgroups_are_a_finding() {
    let [apart, close] = [2000, 8].map(|gap| in_turn(3, gap).on_all_units());
    only_first_has("no_wave", &apart, &close);
}

/// Three workgroups on each compute unit, and a fourth on two of the nine.
pub(super) fn partial_round() -> Script {
    let mut script = in_turn(3, 8).on_all_units();
    for (cu, simd) in (1..3).flat_map(|cu| (0..4).map(move |simd| (cu, simd))) {
        script.untraced(
            Location { cu, simd, slot: 0 },
            START + 12_024,
            START + 16_024,
        );
    }
    script
}

#[test]
fn a_partial_last_round_is_a_tail() {
    let finding = only_first_has("tail", &partial_round(), &in_turn(3, 8).on_all_units());
    // Seven of nine compute units wait for a quarter of the time.
    assert_eq!(finding.gain_percent.round(), 19.0);
    assert!(finding.evidence.contains("3.22 rounds"), "{finding:?}");
}

#[test]
fn workgroups_of_different_lengths_are_not_told_to_make_whole_rounds() {
    let mut script = Script::new(&[LOAD, VMCNT_0, STORE, END]);
    for (start, wait) in [(0, 1000), (1100, 1000), (2200, 14_000)] {
        script = script.workgroup(START + start, &[(0, 0), (1, wait), (2, 0), (3, 0)]);
    }
    for (cu, simd) in (1..9).flat_map(|cu| (0..4).map(move |simd| (cu, simd))) {
        script.untraced(Location { cu, simd, slot: 0 }, START, START + 8000);
    }
    let finding = script.dispatch().findings.remove(0);
    assert_eq!(finding.kind, "tail");
    assert!(finding.advice.contains("long workgroups"), "{finding:?}");
}

#[test]
fn a_grid_that_leaves_compute_units_empty_is_small() {
    let few = || looping(&[FMAC; 20], &[], |_, _| 0);
    let small = few().copied_to(1..3);
    let finding = only_first_has("small_grid", &small, &few().on_all_units());
    assert!(
        finding
            .evidence
            .contains("3 workgroups on 3 of their 9 CUs"),
        "{finding:?}"
    );
    assert_eq!(small.dispatch().limiter, Limiter::SmallGrid);
    // Workgroups that queue for few compute units had no others.
    assert!(!kinds(&in_turn(3, 8).copied_to(1..3).dispatch()).contains(&"small_grid"));
}

#[test]
fn a_small_grid_is_not_also_told_to_give_each_wave_more_work() {
    let script = || Script::new(&[STORE, FMAC, END]).workgroup(START, &[(0, 0), (1, 0), (2, 400)]);
    only_first_has(
        "wave_end",
        &script().on_all_units(),
        &script().copied_to(1..2),
    );
}

/// A kernel whose waves may branch over its body.
pub(super) fn guarded(leaves: bool) -> Script {
    let ops = [
        &[S_LOAD, LGKMCNT_0, branch(42)][..],
        &[FMAC; 40],
        &[STORE, END],
    ]
    .concat();
    let ran = (0..ops.len()).filter(|op| !leaves || !(3..ops.len() - 1).contains(op));
    let path = Vec::from_iter(ran.map(|op| (op, if op == 1 { 400 } else { 0 })));
    Script::new(&ops).workgroup(START, &path).on_all_units()
}

#[test]
fn waves_that_leave_before_the_body_get_no_other_advice() {
    let early = guarded(true);
    let finding = only_first_has("early_exit", &early, &guarded(false));
    assert_eq!(finding.address, Some(early.address(2)));
    assert!(
        finding.evidence.contains("4 of 45 instructions"),
        "{finding:?}"
    );
    let dispatch = early.dispatch();
    assert_eq!(
        (dispatch.limiter, kinds(&dispatch)),
        (Limiter::Unknown, vec!["early_exit"])
    );
}

#[test]
fn waves_that_hand_their_results_to_their_workgroup_did_not_leave_early() {
    let skipping_after = |first: Op, second: Op| {
        let ops = [&[first, second, branch(42)][..], &[FMAC; 40], &[STORE, END]].concat();
        let path = [0, 1, 2, ops.len() - 1].map(|op| (op, 0));
        Script::new(&ops).workgroup(START, &path).on_all_units()
    };
    let reducing = skipping_after(DS_READ, BARRIER);
    only_first_has("early_exit", &skipping_after(SALU, SALU), &reducing);
}

#[test]
fn overlapping_arithmetic_with_matrix_instructions_gains_no_more_than_those_last() {
    let body = [vec![MFMA], vec![FMAC; 80]].concat();
    let dispatch = looping_with(&body, 0, 0).dispatch();
    let finding = &dispatch.findings[0];
    assert_eq!(
        (dispatch.limiter, finding.kind),
        (Limiter::VectorAlu, "matrix_overhead")
    );
    // The matrix instruction takes 32 cycles of a trip's 328, and the branch 4.
    assert!((9.0..12.0).contains(&finding.gain_percent), "{finding:?}");
}

/// A loop of one matrix instruction, of 32 cycles, and `others`.
fn matrix_loop(others: usize) -> Script {
    looping_with(&[vec![MFMA], vec![VALU; others]].concat(), 0, 0)
}

#[test]
fn a_matrix_loop_is_limited_by_its_unit_unless_other_instructions_outlast_it() {
    let dense = matrix_loop(6);
    let diluted = matrix_loop(40);
    only_first_has("matrix_work", &dense, &diluted);
    only_first_has("matrix_overhead", &diluted, &dense);
    let limiters = [dense, diluted].map(|script| script.dispatch().limiter);
    assert_eq!(limiters, [Limiter::Matrix, Limiter::VectorAlu]);
}

#[test]
fn vector_and_scalar_work_are_findings_of_their_own() {
    let [vector, scalar] = [CONVERT, SALU].map(|op| looping_with(&[op; 100], 0, 0));
    let finding = only_first_has("vector_work", &vector, &scalar);
    assert!(finding.evidence.contains("conversions"), "{finding:?}");
    only_first_has("scalar_work", &scalar, &vector);
}

#[test]
fn multiply_adds_are_the_useful_work_and_at_best_go_two_at_a_time() {
    let finding = looping_with(&[FMAC; 100], 0, 0)
        .dispatch()
        .findings
        .remove(0);
    assert!(finding.title.contains("useful"), "{finding:?}");
    assert!(finding.evidence.contains("100 are single"), "{finding:?}");
    assert!((45.0..=50.0).contains(&finding.gain_percent), "{finding:?}");
}
