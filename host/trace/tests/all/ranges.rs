//! A trace that is split among threads gives what one thread does.

use proptest::prelude::*;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use wavetap_core::sqtt::{Location, Records, Step, Summary};
use wavetap_host::agent::Agent;
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};
use wavetap_sim::{Launch, Model, Program};
use wavetap_testkit::{corpus, files};
use wavetap_trace::capture::{Capture, Trace, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::{
    Decoded, Detail, Divisible, Observer, Options, Snapshot, Stitched, decode, decode_in_ranges,
};
use wavetap_trace::report::{Analysis, Focus, Query, Selection};

const GPUS: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
const RANGE_BYTES: u64 = 64 << 10;
const RANGES: u64 = 6;

/// Every call that an observer gets, as bytes.
#[derive(Default, PartialEq)]
struct Calls {
    records: Snapshot,
    waves: Snapshot,
}

impl Observer for Calls {
    fn records(&mut self, records: Records<'_>) {
        self.records.add(records.to_raw());
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.waves.add_plain(&[piece.wave]);
        self.waves.add_plain(piece.instructions);
        self.waves.add((piece.first, piece.last, piece.gave_up));
        let places = Vec::from_iter(piece.lines.iter().map(|line| piece.program[*line].pc));
        self.waves.add_plain(&places);
    }

    fn horizon(&mut self, time: i64) {
        self.waves.add(time);
    }

    fn end(&mut self, summary: &Summary) {
        self.records.add_plain(&[*summary]);
    }
}

impl Divisible for Calls {
    type Sums = Snapshot;

    fn fork(&self) -> Option<Self> {
        Some(Self::default())
    }

    fn end_range(&mut self) -> Snapshot {
        std::mem::take(&mut self.waves)
    }

    fn add_range(&mut self, range: Snapshot) {
        self.waves.0.extend(range.0);
    }

    fn snapshot(&self, _: &[usize], _: &mut Snapshot) {}

    fn resume(&mut self, fork: Self) {
        self.add_range(fork.waves);
    }
}

fn options(threads: usize, range_bytes: u64) -> Options {
    Options::new(&Families::linked())
        .with_threads(threads)
        .with_range_bytes(range_bytes)
}

/// Checks that a split on each number of `threads` changes no call, and returns the fewest ranges that forks gave.
fn joined_ranges(dispatch: &TracedDispatch, threads: &[usize], range_bytes: u64) -> u64 {
    let facts = |it: &Decoded| (it.health, it.summary, format!("{:?}", it.warnings));
    let trace = &dispatch.traces[0];
    let mut expected = Calls::default();
    let serial = options(1, range_bytes);
    let whole = decode(dispatch, trace, &serial, Detail::PIECES, &mut expected).unwrap();
    let mut fewest = u64::MAX;
    for &threads in threads {
        let progress = Arc::new(AtomicU64::new(0));
        let counted = progress.clone();
        let options = options(threads, range_bytes).with_progress(move |bytes| {
            counted.fetch_add(bytes, Relaxed);
        });
        let mut calls = Calls::default();
        let split = decode_in_ranges(dispatch, trace, &options, &mut calls).unwrap();
        assert_eq!(facts(&split), facts(&whole), "{}", trace.name);
        assert!(calls == expected, "{} on {threads} threads", trace.name);
        assert_eq!(progress.load(Relaxed), trace.size());
        fewest = fewest.min(split.joined_ranges);
    }
    fewest
}

/// The fullest report of `dispatch`, and whether a fork had a part in it.
fn report(dispatch: &TracedDispatch, threads: usize, range_bytes: u64) -> (Value, bool) {
    let longest_step = Arc::new(AtomicU64::new(0));
    let noted = longest_step.clone();
    let options = options(threads, range_bytes).with_progress(move |bytes| {
        noted.fetch_max(bytes, Relaxed);
    });
    let capture = Capture::of(vec![dispatch.clone()]);
    let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
    let listing = Query {
        focus: Some(Focus::Listing),
        ..Query::default()
    };
    let report = analysis
        .report(&listing)
        .or_else(|_| analysis.report(&Query::default()));
    // Progress comes a window at a time, or a fork's whole share.
    let was_split = longest_step.load(Relaxed) > range_bytes / 2;
    (serde_json::to_value(report.unwrap()).unwrap(), was_split)
}

/// Checks that two reports differ at most by the rounding of their numbers.
fn assert_close(a: &Value, b: &Value, path: &str) {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            for (key, value) in a {
                assert_close(value, &b[key], &format!("{path}.{key}"));
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (a, b) in a.iter().zip(b) {
                assert_close(a, b, path);
            }
        }
        (Value::Number(a), Value::Number(b)) => {
            let [a, b] = [a, b].map(|number| number.as_f64().unwrap());
            assert!((a - b).abs() <= a.abs() / 1000.0, "{path}: {a} and {b}");
        }
        _ => assert_eq!(a, b, "{path}"),
    }
}

/// The sample kernel on a simulated GPU.
struct Sample {
    gfx: Gfx,
    kernel: Kernel,
    /// The header, the code object's marker and the launch.
    head: Vec<u8>,
    /// The tokens of one round of waves.
    round: Vec<u8>,
}

static SAMPLES: LazyLock<HashMap<&str, Sample>> =
    LazyLock::new(|| GPUS.map(|gfx| (gfx, Sample::new(gfx, 3))).into());

impl Sample {
    fn new(gfx: &str, trips: u32) -> Self {
        let families = Families::linked();
        let gfx = gfx.parse().unwrap();
        let family = families.get(gfx).unwrap();
        let kernel = Kernel::sample(family.as_ref(), gfx).unwrap();
        let model = Model::new(&families, &Agent::typical(&families, gfx).unwrap()).unwrap();
        let program = Program::new(&model, kernel.elf(), kernel.name(), trips).unwrap();
        let steps = model.trace_steps(&program, &Launch::filling(&model, &program, 2));
        // A reading of the clock and the launch follow the marker, and another reading comes last.
        let head = Step::code_object(0, 0, 0, 0).count() + 2;
        let write = |steps| family.write_trace(gfx, Location::default(), steps).unwrap();
        Self {
            gfx,
            head: write(&steps[..head]),
            round: write(&steps[head..steps.len() - 1]).split_off(8),
            kernel,
        }
    }

    /// A trace of the one launch, with as many rounds as fill `ranges`.
    fn trace(&self, ranges: u64) -> Vec<u8> {
        let rounds = (ranges * RANGE_BYTES) as usize / self.round.len();
        [self.head.clone(), self.round.repeat(rounds.max(1))].concat()
    }

    fn dispatch(&self, trace: Vec<u8>) -> TracedDispatch {
        let code = CodeObject::parse(self.kernel.elf().to_vec()).unwrap();
        let trace = Trace::in_memory("long.att", 0, trace);
        TracedDispatch::new(1, vec![trace], [(1, code, None)])
    }
}

#[test]
fn forks_decode_most_of_a_trace_of_short_waves() {
    for gfx in GPUS {
        let sample = &SAMPLES[gfx];
        let dispatch = sample.dispatch(sample.trace(RANGES));
        let joined = joined_ranges(&dispatch, &[2, 16], RANGE_BYTES);
        assert!(joined >= 2, "{gfx}: {joined}");
    }
}

#[test]
fn a_report_is_the_same_on_any_number_of_threads_and_close_to_that_of_one_range() {
    for gfx in ["gfx942", "gfx1100", "gfx1201"] {
        let sample = &SAMPLES[gfx];
        let dispatch = sample.dispatch(sample.trace(RANGES));
        let (serial, _) = report(&dispatch, 1, RANGE_BYTES);
        for threads in [2, 16] {
            let (split, was_split) = report(&dispatch, threads, RANGE_BYTES);
            assert!(was_split && split == serial, "{gfx} on {threads} threads");
        }
        assert_close(&serial, &report(&dispatch, 1, 1 << 30).0, gfx);
    }
}

#[test]
fn forks_learn_of_launches_and_code_objects_that_come_later() {
    for gfx in ["gfx942", "gfx1201"] {
        let sample = &SAMPLES[gfx];
        let families = Families::linked();
        let family = families.get(sample.gfx).unwrap();
        let mut steps = Vec::from_iter(Step::code_object(0, 9, 0x1000, 0x1000));
        steps.push(Step::realtime(5000, 1 << 30));
        let other = family.write_trace(sample.gfx, Location::default(), &steps);
        let mut trace = sample.trace(2);
        trace.extend(&other.unwrap()[8..]);
        trace.extend(&sample.trace(RANGES - 2)[8..]);
        let joined = joined_ranges(&sample.dispatch(trace), &[16], RANGE_BYTES);
        assert!(joined >= 3, "{gfx}: {joined}");
    }
}

#[test]
fn waves_that_outlive_every_warm_up_are_left_to_the_lead() {
    let sample = Sample::new("gfx942", 400);
    assert!(sample.round.len() as u64 > 4 * RANGE_BYTES);
    let dispatch = sample.dispatch(sample.trace(1));
    assert_eq!(joined_ranges(&dispatch, &[4], RANGE_BYTES), 0);
}

#[test]
fn forks_after_one_that_was_wrong_still_count() {
    let sample = &SAMPLES["gfx942"];
    let family = Families::linked().get(sample.gfx).unwrap().clone();
    // A wave on another compute unit lives from before the second fork's warm-up into its share.
    let wave = Location {
        cu: 15,
        simd: 0,
        slot: 9,
    };
    let mut trace = sample.head.clone();
    for (halves, step) in [
        (5, Step::wave_start(4, wave, 0)),
        (7, Step::wave_end(4, wave)),
    ] {
        while (trace.len() as u64) < halves * RANGE_BYTES / 2 - RANGE_BYTES / 4 {
            trace.extend(&sample.round);
        }
        let tokens = family.write_trace(sample.gfx, Location::default(), &[step]);
        trace.extend(&tokens.unwrap()[8..]);
    }
    while (trace.len() as u64) < RANGES * RANGE_BYTES - RANGE_BYTES / 2 {
        trace.extend(&sample.round);
    }
    // The lead takes the first two ranges, and that of the fork which was wrong.
    let joined = joined_ranges(&sample.dispatch(trace), &[16], RANGE_BYTES);
    assert_eq!(joined, RANGES - 3);
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(6))]
    #[test]
    fn damage_gives_the_same_on_any_number_of_threads(
        gfx in prop::sample::select(&GPUS[..]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12),
        cut in 0..3000usize,
    ) {
        let sample = &SAMPLES[gfx];
        let mut trace = sample.trace(RANGES);
        trace.truncate(trace.len() - cut);
        for (at, byte) in changes {
            *at.get_mut(&mut trace[8..]) = byte;
        }
        let dispatch = sample.dispatch(trace);
        joined_ranges(&dispatch, &[16], RANGE_BYTES);
        prop_assert_eq!(report(&dispatch, 1, RANGE_BYTES).0, report(&dispatch, 16, RANGE_BYTES).0);
    }
}

#[test]
fn real_traces_that_are_joined_into_long_ones_split_without_a_change() {
    let Some(corpus) = corpus() else { return };
    let mut captures_that_split = 0;
    for name in ["gfx950-torch_mul", "gfx1100-gemm", "gfx1201-gemm"] {
        let folder = corpus.join("traces").join(name);
        let capture = Capture::open(std::slice::from_ref(&folder), &[]).unwrap();
        let read = |path| std::fs::read(path).unwrap();
        let traces = files(&folder, ".att").into_iter().map(read);
        let longest = traces.max_by_key(Vec::len).unwrap();
        let copies = (16 * RANGE_BYTES as usize).div_ceil(longest.len());
        let mut dispatch = capture.dispatches()[0].clone();
        dispatch.traces = vec![Trace::in_memory(name, 0, longest.repeat(copies))];
        captures_that_split += u32::from(joined_ranges(&dispatch, &[4], 2 * RANGE_BYTES) > 0);
    }
    assert_eq!(captures_that_split, 3);
}
