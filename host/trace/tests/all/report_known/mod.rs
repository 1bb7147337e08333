//! Small gfx942 traces whose answers can be worked out on paper. An instruction takes one turn of four cycles.

mod diff;
mod findings;
mod gate_rates;
mod launches;
mod loops;
mod markers;
mod screens;
mod whole;

use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::Families;
use wavetap_host::kernel::Kernel;
use wavetap_trace::capture::{Capture, Trace, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{
    Analysis, Cause, Diff, DiffQuery, Dispatch, Focus, Kind, Pipe, Query, Report, Selection,
    Verdict,
};

const BASE: u64 = 0x7f00_0000_0000;
const START: u64 = 100;

/// An instruction's words, and how it shows in a trace.
type Op = (&'static [u32], Category);

const SALU: Op = (&[0xbe80_0080], Category::SALU);
const VALU: Op = (&[0x7e00_0280], Category::VALU);
const FMAC: Op = (&[0x7600_0301], Category::VALU);
const CONVERT: Op = (&[0x7e00_1700], Category::VALU);
/// `v_mfma_f32_32x32x8_f16`, which takes 32 cycles.
const MFMA: Op = (&[0xd3cc_0000, 0x0402_0100], Category::VALU);
const LOAD: Op = (&[0xdc50_8000, 0x007f_0000], Category::VMEM);
const WIDE_LOAD: Op = (&[0xdc5c_8000, 0x007f_0000], Category::VMEM);
const STORE: Op = (&[0xdc70_8000, 0x007f_0000], Category::VMEM);
const SCRATCH_LOAD: Op = (&[0xdc50_4000, 0], Category::VMEM);
const DS_READ: Op = (&[0xd86c_0000, 0], Category::LDS);
const S_LOAD: Op = (&[0xc002_0000, 0], Category::SMEM);
const VMCNT_0: Op = (&[0xbf8c_0f70], Category::IMMED);
const VMCNT_1: Op = (&[0xbf8c_0f71], Category::IMMED);
const VMCNT_2: Op = (&[0xbf8c_0f72], Category::IMMED);
const LGKMCNT_0: Op = (&[0xbf8c_c07f], Category::IMMED);
const LGKMCNT_1: Op = (&[0xbf8c_c17f], Category::IMMED);
const BOTH_0: Op = (&[0xbf8c_0070], Category::IMMED);
const BARRIER: Op = (&[0xbf8a_0000], Category::MESSAGE);
const TTRACEDATA: Op = (&[0xbf96_0000], Category::IMMED);
const END: Op = (&[0xbf81_0000], Category::MESSAGE);

/// `s_cbranch_scc1` to this many words after the next.
fn branch(words: i16) -> Op {
    (
        vec![0xbf85_0000 | u32::from(words as u16)].leak(),
        Category::NEXT,
    )
}

fn compare(before: &Capture, after: &Capture, fail_above: Option<f64>) -> Diff {
    let options = Options::new(&Families::linked()).with_threads(1);
    let analyse = |capture| Analysis::new(capture, &options, Selection::default()).unwrap();
    let query = DiffQuery {
        fail_above,
        listings: 1,
    };
    analyse(before).diff_with(&analyse(after), &query).unwrap()
}

struct Script {
    ops: Vec<Op>,
    kernel: Kernel,
    steps: Vec<Step>,
    /// The instructions whose delays pass before they are ready, and not as stalls.
    late: Vec<usize>,
    /// The place, start and end of each traced wave that has ended.
    lives: Vec<(Location, u64, u64)>,
    /// The code object's `.sqtt_funcmap`.
    marker_names: Option<String>,
}

impl Script {
    fn new(ops: &[Op]) -> Self {
        let (gfx, words) = (
            "gfx942".parse().unwrap(),
            Vec::from_iter(ops.iter().flat_map(|op| op.0).copied()),
        );
        let kernel = Kernel::new(
            Families::linked().get(gfx).unwrap().as_ref(),
            gfx,
            "known",
            &words,
        )
        .unwrap();
        let mut steps: Vec<_> = Step::code_object(0, 1, BASE, 1 << 16).collect();
        steps.push(Step::dispatch(
            0,
            BASE + kernel.entry(),
            [256, 1, 1],
            [0, 0],
        ));
        Self {
            ops: ops.to_vec(),
            kernel,
            steps,
            late: Vec::new(),
            lives: Vec::new(),
            marker_names: None,
        }
    }

    fn address(&self, op: usize) -> u64 {
        self.kernel.entry()
            + 4 * self.ops[..op]
                .iter()
                .map(|op| op.0.len() as u64)
                .sum::<u64>()
    }

    /// Adds a wave that runs `path`: each instruction with the cycles that it waits or stalls.
    fn wave(&mut self, [simd, slot]: [u8; 2], mut time: u64, path: &[(usize, u64)]) {
        let wave = Location { cu: 0, simd, slot };
        let begin = time;
        self.steps.push(Step::wave_start(time, wave, 0));
        for (index, &(op, delay)) in path.iter().enumerate() {
            let jumps = path.get(index + 1).is_some_and(|next| next.0 != op + 1);
            match self.ops[op] {
                END => {
                    self.steps.push(Step::wave_end(time + delay, wave));
                    self.lives.push((wave, begin, time + delay));
                }
                BARRIER => {
                    self.steps.extend([
                        Step::issue(time, wave, Category::MESSAGE, 4),
                        Step::immediate(time + 4 + delay, wave),
                    ]);
                    time += 4;
                }
                (_, Category::IMMED) => self.steps.push(Step::immediate(time + delay, wave)),
                (_, category) => {
                    if delay > 0 && !self.late.contains(&op) {
                        self.steps.push(Step::stall(time, wave));
                    }
                    self.steps.push(Step::issue(
                        time + delay,
                        wave,
                        if jumps { Category::JUMP } else { category },
                        4,
                    ));
                }
            }
            time += delay + 4;
        }
    }

    /// Adds a wave that runs every instruction once.
    fn straight(mut self, place: [u8; 2], delays: &[(usize, u64)]) -> Self {
        let delay = |op| {
            delays
                .iter()
                .find(|(delayed, _)| *delayed == op)
                .map_or(0, |(_, cycles)| *cycles)
        };
        self.wave(
            place,
            START,
            &Vec::from_iter((0..self.ops.len()).map(|op| (op, delay(op)))),
        );
        self
    }

    /// Adds a wave that is not traced.
    fn untraced(&mut self, wave: Location, begin: u64, end: u64) {
        self.steps.push(Step::wave_start(begin, wave, 0));
        self.steps.push(Step::wave_end(end, wave));
    }

    /// Has each of `units` do as the traced compute unit did.
    fn copied_to(mut self, units: std::ops::Range<u8>) -> Self {
        for cu in units {
            for (wave, begin, end) in self.lives.clone() {
                self.untraced(Location { cu, ..wave }, begin, end);
            }
        }
        self
    }

    /// Has all nine compute units of an MI300X's engine do the same.
    fn on_all_units(self) -> Self {
        self.copied_to(1..9)
    }

    /// Adds a wave on each SIMD that runs `path`.
    fn workgroup(mut self, start: u64, path: &[(usize, u64)]) -> Self {
        for simd in 0..4 {
            self.wave([simd, 0], start, path);
        }
        self
    }

    /// A full engine on which each SIMD runs every instruction once.
    fn everywhere(self, delays: &[(usize, u64)]) -> Self {
        let script = (0..4).fold(self, |script, simd| script.straight([simd, 0], delays));
        script.on_all_units()
    }

    fn trace(&self) -> Vec<u8> {
        let gfx = "gfx942".parse().unwrap();
        let families = Families::linked();
        let mut steps = self.steps.clone();
        steps.sort_by_key(Step::time);
        let family = families.get(gfx).unwrap();
        family
            .write_trace(gfx, Location::default(), &steps)
            .unwrap()
    }

    /// The dispatch `id` of this code, with these traces of its engines.
    fn traced(&self, id: u64, traces: Vec<Vec<u8>>) -> TracedDispatch {
        let names = self.marker_names.iter();
        let sections = Vec::from_iter(names.map(|it| (".sqtt_funcmap", it.clone().into_bytes())));
        let elf = wavetap_testkit::with_sections(self.kernel.elf(), &sections);
        let code = CodeObject::parse(elf).unwrap();
        let engines = (0..).zip(traces);
        let traces = engines.map(|(engine, bytes)| Trace::in_memory("known.att", engine, bytes));
        TracedDispatch::new(id, traces.collect(), [(1, code, None)])
    }

    fn capture(&self) -> Capture {
        Capture::of(vec![self.traced(1, vec![self.trace()])])
    }

    fn diff(&self, after: &Self) -> Diff {
        compare(&self.capture(), &after.capture(), None)
    }

    fn report_with_warnings(&self, query: &Query) -> Report {
        let capture = self.capture();
        let options = Options::new(&Families::linked());
        let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
        analysis.report(query).unwrap()
    }

    fn report(&self, query: &Query) -> Report {
        let report = self.report_with_warnings(query);
        assert_eq!(report.warnings.iter().next(), None);
        report
    }

    fn dispatch(&self) -> Dispatch {
        self.report(&Query::default()).dispatches.remove(0)
    }
}

#[test]
fn a_load_that_no_other_wave_hides_is_exposed_at_its_wait() {
    let script = Script::new(&[LOAD, SALU, VMCNT_0, VALU, END]).straight([0, 0], &[(2, 400)]);
    let dispatch = script.dispatch();
    let (time, hotspot) = (&dispatch.simds[0].time, &dispatch.hotspots[0]);
    assert_eq!(
        (
            time.cycles,
            time.busy_cycles(),
            time.exposed_by(Cause::VectorMemory)
        ),
        (420, 12, 404)
    );
    assert_eq!(
        (
            hotspot.site.address,
            hotspot.exposed_cycles,
            hotspot.site.text.as_str()
        ),
        (script.address(2), 404, "s_waitcnt vmcnt(0)")
    );
    let load = &dispatch.waits[0].awaited[0];
    assert_eq!(
        (load.site.address, load.distance_instructions),
        (script.address(0), 2.0)
    );
    assert_eq!(
        (load.distance_cycles, load.latency_cycles),
        (8.0, Some(412.0))
    );
    assert_eq!(dispatch.time.exposed_by(Cause::NoWave), 3 * 420);
}

/// One wave waits 404 cycles for a load, while another on `simd` runs `work` vector instructions.
fn load_beside_work(simd: u8, work: usize) -> (Script, Dispatch) {
    let mut script = Script::new(
        &[
            vec![branch(4), LOAD, VMCNT_0, END],
            vec![VALU; work],
            vec![END],
        ]
        .concat(),
    );
    script.wave([0, 0], START, &[(0, 0), (1, 0), (2, 400), (3, 0)]);
    script.wave(
        [simd, 1],
        START + 4,
        &Vec::from_iter([0].into_iter().chain(4..5 + work).map(|op| (op, 0))),
    );
    let dispatch = script.dispatch();
    (script, dispatch)
}

#[test]
fn a_load_that_another_wave_on_the_simd_hides_costs_nothing() {
    let (_, dispatch) = load_beside_work(0, 110);
    let wait = &dispatch.waits[0].cost;
    assert_eq!(
        (
            wait.waited_cycles,
            wait.exposed_cycles,
            dispatch.time.exposed_by(Cause::VectorMemory)
        ),
        (404, 0, 0)
    );
    assert_eq!(dispatch.time.busy_in(Pipe::Vector), 440);
    assert_eq!(load_beside_work(1, 110).1.waits[0].cost.exposed_cycles, 404);
}

#[test]
fn a_load_that_is_half_hidden_costs_the_other_half() {
    // The other wave ends in the turn after its work, which the two share.
    assert_eq!(
        load_beside_work(0, 50).1.waits[0].cost.exposed_cycles,
        404 - 200 - 2
    );
}

#[test]
fn waves_that_wait_at_once_share_the_exposed_cycles() {
    let mut script = Script::new(&[branch(4), LOAD, VMCNT_0, END, DS_READ, LGKMCNT_0, END]);
    script.wave([0, 0], START, &[(0, 0), (1, 0), (2, 404), (3, 0)]);
    script.wave([0, 1], START + 4, &[(0, 0), (4, 0), (5, 400), (6, 0)]);
    let time = script.dispatch().time;
    assert_eq!(
        [Cause::VectorMemory, Cause::Lds].map(|cause| time.exposed_by(cause)),
        [202, 202]
    );
}

#[test]
fn a_skewed_barrier_gives_its_skew_and_what_held_the_last_wave_up() {
    let script = Script::new(&[LOAD, VMCNT_0, BARRIER, END]).straight([0, 0], &[(1, 20), (2, 300)]);
    let script = script
        .straight([1, 0], &[(1, 120), (2, 200)])
        .straight([2, 0], &[(1, 320)]);
    let dispatch = script.dispatch();
    let [barrier] = &dispatch.barriers[..] else {
        panic!("{:?}", dispatch.barriers)
    };
    assert_eq!(
        (
            barrier.cost.executions,
            barrier.skew_cycles.count,
            barrier.skew_cycles.mean
        ),
        (3, 1, 300.0)
    );
    assert_eq!((barrier.cycles.min, barrier.cycles.max), (4.0, 304.0));
    assert_eq!(barrier.late_at.as_ref().unwrap().address, script.address(1));
    assert_eq!(dispatch.time.exposed_by(Cause::Barrier), 500 + 3 * 8);
}

#[test]
fn a_wait_takes_the_oldest_accesses_and_scalar_loads_only_at_zero() {
    let ops = [
        LOAD, LOAD, S_LOAD, DS_READ, DS_READ, VMCNT_1, LGKMCNT_1, LGKMCNT_0, VMCNT_0, END,
    ];
    let script = Script::new(&ops).straight([0, 0], &[(5, 400), (6, 40), (7, 80), (8, 20)]);
    let dispatch = script.dispatch();
    let awaited = |op| {
        let wait = dispatch
            .waits
            .iter()
            .find(|wait| wait.cost.site.address == script.address(op))
            .unwrap();
        Vec::from_iter(wait.awaited.iter().map(|access| access.site.address))
    };
    let expected = [&[0][..], &[3], &[2, 4], &[1]]
        .map(|ops| Vec::from_iter(ops.iter().map(|op| script.address(*op))));
    assert_eq!([5, 6, 7, 8].map(awaited), expected);
}

#[test]
fn a_wait_for_both_memories_is_put_down_to_the_lds_only_if_it_ends_soon() {
    let cause = |cycles| {
        Script::new(&[LOAD, DS_READ, BOTH_0, END])
            .straight([0, 0], &[(2, cycles)])
            .dispatch()
            .waits[0]
            .cost
            .cause
    };
    assert_eq!(
        [60, 600].map(cause),
        [Some(Cause::Lds), Some(Cause::VectorMemory)]
    );
}

/// 20 trips of a load, a wait that takes `wait` cycles more than a turn, and a matrix instruction, on every SIMD.
fn gemm(padding: usize, wait: u64) -> Script {
    let mut script = Script::new(
        &[
            vec![SALU; padding],
            vec![LOAD, VMCNT_0, MFMA, branch(-6), SALU, END],
        ]
        .concat(),
    );
    let trip = [0, wait, 0, 0]
        .into_iter()
        .enumerate()
        .map(|(op, delay)| (padding + op, delay));
    let path = (0..padding)
        .map(|op| (op, 0))
        .chain(trip.cycle().take(80))
        .chain([(padding + 4, 40), (padding + 5, 0)]);
    (0..4).for_each(|simd| script.wave([simd, 0], START, &Vec::from_iter(path.clone())));
    script
}

#[test]
fn the_matrix_unit_works_for_its_published_cycles_and_hides_what_goes_on_meanwhile() {
    let dispatch = gemm(1, 112).dispatch();
    assert!(dispatch.matrix_modelled);
    assert_eq!(dispatch.time.busy_in(Pipe::Matrix), 4 * 20 * 32);
    // Each wait but the first has 20 of its 116 cycles in the shadow of the matrix instruction before.
    assert_eq!(
        dispatch.loops[0].time.exposed_by(Cause::VectorMemory),
        4 * (116 + 19 * 96)
    );
    assert_eq!(dispatch.loops[0].matrix_percent.unwrap().round(), 25.0);
}

#[test]
fn one_wave_is_described_whatever_hid_its_delays() {
    let query = Query {
        wave: Some("0.0".parse().unwrap()),
        ..Query::default()
    };
    let (script, _) = load_beside_work(0, 110);
    let wave = script.report(&query).dispatches.remove(0).wave.unwrap();
    assert_eq!(
        (
            wave.wave.cycles,
            wave.active_cycles,
            wave.waited[&Cause::VectorMemory]
        ),
        (416, 8, 404)
    );
    assert_eq!(
        (
            wave.delays[0].begin - wave.wave.begin,
            wave.delays[0].cycles
        ),
        (8, 404)
    );
}

#[test]
fn regions_end_with_their_wave_and_counter_samples_add_up() {
    let mut script = Script::new(&[TTRACEDATA, VALU, TTRACEDATA, END]);
    for (start, stall) in [(100, 40), (1000, 80)] {
        script.wave([0, 0], start, &[(0, 0), (1, stall), (2, 0), (3, 0)]);
        let values = [(start, 1), (start + stall + 8, 2)];
        script.steps.extend(
            values.map(|(time, value)| Step::shader_data(time, Location::default(), value)),
        );
        script
            .steps
            .push(Step::counters(start, 0, 1, [1, 2, 3, stall as u16]));
    }
    let dispatch = script.dispatch();
    let [region] = &dispatch.regions[..] else {
        panic!("{:?}", dispatch.regions)
    };
    assert_eq!(
        (region.from, region.to, region.cycles.min, region.cycles.max),
        (1, 2, 48.0, 88.0)
    );
    let last = dispatch.trace_counters.last().unwrap();
    assert_eq!((last.index, last.total, last.peak), (7, 120, 80));
}

#[test]
fn a_counter_sample_is_spread_over_the_period_before_it() {
    let mut script = Script::new(&[LOAD, VMCNT_0, END]).straight([0, 0], &[(1, 3192)]);
    let begin = script.dispatch().slowest_waves[0].begin;
    script.steps.extend((1..=8).map(|part| {
        Step::counters(
            begin + 400 * part,
            0,
            0,
            [400, if part == 3 { 80 } else { 0 }, 0, 0],
        )
    }));
    let counters = script.dispatch().trace_counters;
    assert!(
        counters
            .iter()
            .all(|counter| counter.timeline.iter().sum::<u64>() == counter.total)
    );
    assert!(
        counters[0]
            .timeline
            .iter()
            .all(|part| part.abs_diff(100) <= 5),
        "{counters:?}"
    );
    assert!(
        counters[1].timeline[8..12]
            .iter()
            .all(|part| part.abs_diff(20) <= 2),
        "{counters:?}"
    );
}

#[test]
fn occupancy_follows_the_waves_over_time() {
    let script = (0..4).fold(Script::new(&[LOAD, VMCNT_0, END]), |script, simd| {
        script
            .straight([simd, 0], &[(1, 3192)])
            .straight([simd, 1], &[(1, 1592)])
    });
    let occupancy = script.dispatch().occupancy;
    assert_eq!(
        (occupancy.waves, occupancy.peak, occupancy.workgroup_size),
        (8, 2, Some(256))
    );
    assert!((occupancy.mean - 1.5).abs() < 0.01);
    assert_eq!(
        (
            occupancy.timeline[14],
            occupancy.timeline[17],
            occupancy.room()
        ),
        (2.0, 1.0, Some(8.0))
    );
}
