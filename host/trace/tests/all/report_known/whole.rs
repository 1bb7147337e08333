//! The grid, the work, distributions, phases and caveats.

use super::findings::{in_turn, looping, partial_round, ping_pong, stream};
use super::*;
use wavetap_trace::report::{CaveatKind, Limiter};

fn caveats(dispatch: &Dispatch) -> Vec<CaveatKind> {
    dispatch.caveats.iter().map(|caveat| caveat.kind).collect()
}

/// The first dispatch of `capture`, whatever the warnings.
fn analysed(capture: &Capture) -> Dispatch {
    let options = Options::new(&Families::linked());
    let analysis = Analysis::new(capture, &options, Selection::default()).unwrap();
    analysis
        .report(&Query::default())
        .unwrap()
        .dispatches
        .remove(0)
}

fn without_code(script: &Script) -> Dispatch {
    let traces = script.capture().run().traced[0].traces.clone();
    analysed(&Capture::of(vec![TracedDispatch::new(1, traces, [])]))
}

#[test]
fn the_grid_counts_every_compute_unit_with_or_without_code() {
    let script = partial_round();
    for dispatch in [script.dispatch(), without_code(&script)] {
        let grid = dispatch.grid.unwrap();
        assert_eq!(
            (grid.waves, grid.workgroups, grid.rounds),
            (116, Some(29), 3.222)
        );
        assert_eq!(
            (grid.compute_units_used, grid.compute_units_available),
            (9, Some(9))
        );
        // 29 workgroups of 4,000 cycles, on 9 compute units for 16,024.
        assert_eq!(
            (grid.idle_percent, grid.traced_are_typical),
            (19.57, Some(true))
        );
    }
}

#[test]
fn a_page_gets_each_compute_units_waves_over_time() {
    let query = Query {
        always_lists: true,
        ..Query::default()
    };
    let grid = partial_round()
        .report(&query)
        .dispatches
        .remove(0)
        .grid
        .unwrap();
    let at = |cu: usize, part: usize| grid.compute_units[cu].timeline[part];
    assert_eq!([at(0, 8), at(0, 56), at(1, 56)], [4.0, 0.0, 4.0]);
}

#[test]
fn a_traced_unit_that_ends_long_before_the_others_is_called_untypical() {
    let mut script = in_turn(1, 0);
    for (cu, simd) in (1..9).flat_map(|cu| (0..4).map(move |simd| (cu, simd))) {
        script.untraced(
            Location { cu, simd, slot: 0 },
            START,
            START + 10_000 * u64::from(cu),
        );
    }
    let dispatch = script.dispatch();
    assert_eq!(
        (dispatch.limiter, dispatch.findings[0].kind),
        (Limiter::Imbalance, "tail")
    );
    assert!(
        dispatch.caveats[0].text.contains("shortest of 9"),
        "{:?}",
        dispatch.caveats
    );
}

#[test]
fn work_comes_from_opcodes_and_runs_and_is_extended_to_every_engine() {
    let body = [WIDE_LOAD, DS_READ, MFMA, FMAC];
    let dispatch = looping(&body, &[], |_, _| 0).on_all_units().dispatch();
    let work = dispatch.work.unwrap();
    let traced = work.traced;
    assert_eq!(
        [traced.read_bytes, traced.written_bytes, traced.lds_bytes],
        [80 * 1024, 4 * 256, 80 * 256]
    );
    assert_eq!(
        [traced.matrix_flops, traced.vector_flops],
        [80 * 16_384, 80 * 128]
    );
    let all = work.dispatch.unwrap();
    assert_eq!(
        (all.waves, all.amounts.read_bytes),
        (32 * 36, 32 * 9 * 80 * 1024)
    );
    assert!(all.extended_from_engines && all.clock_assumed && dispatch.chip.unwrap().assumed);
    assert_eq!(dispatch.microseconds, None);
}

#[test]
fn work_has_the_share_of_packed_arithmetic() {
    const PACKED_FMA_F32: Op = (&[0xd3b0_4000, 0x1c12_0500], Category::VALU);
    let dispatch = looping(&[PACKED_FMA_F32, FMAC, FMAC], &[], |_, _| 0).dispatch();
    assert_eq!(
        dispatch.work.unwrap().packed_percent,
        [("f32", 50.0)].into()
    );
}

#[test]
fn readings_of_the_constant_clock_give_microseconds_and_the_rates() {
    let mut script = stream(FMAC, 1000);
    script
        .steps
        .extend([Step::realtime(40, 5000), Step::realtime(30_040, 7000)]);
    let dispatch = script.dispatch();
    assert_eq!(
        (dispatch.clock_mhz, dispatch.microseconds),
        (Some(1500.0), Some(13.34))
    );
    let work = dispatch.work.unwrap();
    // One load of 1 KiB is in flight for all of a trip but its arithmetic.
    assert!((880..910).contains(&work.bytes_in_flight), "{work:?}");
    let all = work.dispatch.unwrap();
    assert_eq!((all.bytes_per_second.unwrap() / 1e10).round(), 179.0);
    assert!(!all.clock_assumed);
}

#[test]
fn distributions_keep_the_first_trip_apart() {
    let delay = |trip: usize, op| match (trip, op) {
        (0, 1) => 2000,
        (5 | 10 | 15, 1) => 400,
        (_, 1) => 100,
        _ => 0,
    };
    let dispatch = looping(&[LOAD, VMCNT_0], &[], delay).dispatch();
    let wait = dispatch.waits[0].cost.delay.unwrap();
    assert_eq!(
        (wait.median, wait.p90, wait.first_trip),
        (104.0, 404.0, Some(2004.0))
    );
    let trip = dispatch.loops[0].iteration_distribution.unwrap();
    assert_eq!(
        (trip.median, trip.p90, trip.first_trip),
        (112.0, 412.0, Some(2012.0))
    );
}

#[test]
fn a_branch_has_its_target_and_the_times_that_it_was_taken() {
    let script = looping(&[FMAC], &[], |_, _| 0);
    let branch = script.dispatch().branches.remove(0);
    assert_eq!(
        (branch.site.target, branch.executions, branch.taken),
        (Some(script.address(0)), 80, 76)
    );
}

#[test]
fn each_group_of_waves_has_its_own_phases() {
    let script = ping_pong();
    let phases = script.dispatch().phases;
    for group in [script.address(1), script.address(3)] {
        let of_group = |from| {
            phases
                .iter()
                .find(|it| (it.group, it.from) == (group, from))
                .unwrap()
        };
        let multiplying = of_group(script.address(3));
        assert_eq!((multiplying.waves, multiplying.count), (2, 40));
        assert_eq!(
            (multiplying.cycles, multiplying.mix[&Kind::Matrix]),
            (404.0, 1)
        );
        let loading = of_group(script.address(6));
        assert_eq!(
            (loading.wait_cycles, loading.mix[&Kind::VectorMemory]),
            (400.0, 1)
        );
    }
}

#[test]
fn an_extra_barrier_after_a_common_one_sets_a_group_apart() {
    let mut script = Script::new(&[BARRIER, branch(1), BARRIER, FMAC, BARRIER, END]);
    for (simd, ran) in [&[0, 1, 2, 3, 4, 5][..], &[0, 1, 3, 4, 5], &[0, 1, 3, 4, 5]]
        .into_iter()
        .enumerate()
    {
        script.wave(
            [simd as u8, 0],
            START,
            &Vec::from_iter(ran.iter().map(|op| (*op, 0))),
        );
    }
    let phases = script.dispatch().phases;
    let mut groups = Vec::from_iter(phases.iter().map(|phase| (phase.group, phase.waves)));
    groups.sort();
    groups.dedup();
    assert_eq!(groups, [(script.address(0), 2), (script.address(2), 1)]);
}

#[test]
fn workgroups_that_leave_different_barriers_together_do_not_meet() {
    let mut script = Script::new(&[BARRIER, FMAC, BARRIER, END]);
    let path = [(0, 0), (1, 388), (2, 0), (3, 0)];
    for simd in 0..2 {
        script.wave([simd, 0], START, &path);
        script.wave([simd + 2, 0], START + 400, &path);
    }
    let barriers = script.dispatch().barriers;
    assert_eq!(
        Vec::from_iter(barriers.iter().map(|barrier| barrier.meets)),
        [None, None]
    );
}

#[test]
fn a_complete_trace_has_no_caveat() {
    let dispatch = in_turn(1, 0).on_all_units().dispatch();
    assert_eq!((caveats(&dispatch), dispatch.cut_off), (vec![], false));
}

#[test]
fn a_trace_without_a_traced_wave_or_without_instructions_gives_no_verdict() {
    let mut missed = Script::new(&[END]);
    missed.untraced(
        Location {
            cu: 3,
            simd: 0,
            slot: 0,
        },
        START,
        5000,
    );
    // On gfx9 even a wave's end is an instruction.
    let gfx = "gfx1100".parse().unwrap();
    let wave = Location::default();
    let steps = [Step::wave_start(START, wave, 0), Step::wave_end(5000, wave)];
    let trace = Families::linked()
        .get(gfx)
        .unwrap()
        .write_trace(gfx, wave, &steps);
    let traces = vec![Trace::in_memory("silent.att", 0, trace.unwrap())];
    let silent = Capture::of(vec![TracedDispatch::new(1, traces, [])]);
    for (capture, kind) in [
        (missed.capture(), CaveatKind::NoTracedWave),
        (silent, CaveatKind::NoInstructions),
    ] {
        let dispatch = analysed(&capture);
        assert_eq!(
            (caveats(&dispatch), dispatch.limiter),
            (vec![kind], Limiter::Unknown)
        );
        assert!(dispatch.findings.is_empty() && dispatch.work.is_none());
    }
}

#[test]
fn a_trace_without_a_traced_wave_names_a_compute_unit_that_had_one() {
    let mut script = Script::new(&[END]);
    for (cu, end) in [(3, 9000), (5, 5000)] {
        let wave = Location {
            cu,
            simd: 0,
            slot: 0,
        };
        script.untraced(wave, START, end);
    }
    let text = &analysed(&script.capture()).caveats[0].text;
    assert!(text.contains("CU 3 of engine 0"), "{text}");
}

#[test]
fn a_stream_that_is_cut_off_keeps_its_verdict() {
    for (trip, limiter) in [
        (560, Limiter::MemoryBandwidth),
        (1200, Limiter::MemoryLatency),
    ] {
        let mut script = stream(CONVERT, trip);
        script.steps.retain(|step| step.time() < START + 12 * trip);
        let dispatch = analysed(&script.capture());
        assert_eq!((dispatch.cut_off, dispatch.limiter), (true, limiter));
    }
}

#[test]
fn without_code_there_is_no_work_but_the_launch_gives_the_lds() {
    let mut script = in_turn(1, 0).on_all_units();
    let entry = BASE + script.kernel.entry();
    script
        .steps
        .push(Step::dispatch(8, entry, [256, 1, 1], [0, 16 << 15]));
    let dispatch = without_code(&script);
    assert_eq!(
        (caveats(&dispatch), dispatch.limiter),
        (vec![CaveatKind::NoCode], Limiter::Unknown)
    );
    assert_eq!(
        (dispatch.work, dispatch.occupancy.lds_bytes),
        (None, Some(8192))
    );
}

#[test]
fn a_trace_that_is_cut_off_gives_a_lower_bound_and_no_tail() {
    let mut script = partial_round();
    script.steps.retain(|step| step.time() < START + 10_000);
    let dispatch = analysed(&script.capture());
    assert!(dispatch.cut_off && dispatch.caveats[0].text.contains("at least"));
    assert!(
        dispatch
            .findings
            .iter()
            .all(|finding| finding.kind != "tail")
    );
    assert_eq!(dispatch.work.unwrap().dispatch, None);
}

#[test]
fn the_time_after_one_engine_s_cut_is_not_idle() {
    let mut script = Script::new(&[LOAD, VMCNT_0, END]).everywhere(&[(1, 40_000)]);
    let mut traced = script.capture().dispatches()[0].clone();
    script.steps.retain(|step| step.time() < START + 10_000);
    script.steps.push(Step::realtime(START + 10_000, 1));
    let mut cut = script.capture().dispatches()[0].traces[0].clone();
    cut.engine = 1;
    traced.traces.push(cut);

    let dispatch = analysed(&Capture::of(vec![traced]));
    assert!(dispatch.cut_off && dispatch.occupancy.mean > 0.99);
    assert!(dispatch.grid.unwrap().idle_percent < 1.0);
}
