//! A trace that is split among threads, against the same trace on one. An input is the trace's head, a part that is
//! repeated, and a part that comes once in a fork's warm-up and once in its share.
#![no_main]

use std::sync::LazyLock;
use wavetap_fuzz::sample::{Sample, capture};
use wavetap_fuzz::{GPUS, join, options, split};
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::{Decoded, Detail, Options, decode, decode_in_ranges};
use wavetap_trace::report::{Analysis, Focus, Query, Selection};
use wavetap_trace::stats::Summer;

const RANGE_BYTES: usize = 16 << 10;

static SAMPLES: LazyLock<[Sample; 6]> = LazyLock::new(|| GPUS.map(Sample::new));
static ONE_AND_MANY: LazyLock<[Options; 2]> = LazyLock::new(|| {
    let short_ranges = || options().with_range_bytes(RANGE_BYTES as u64);
    [1, 4].map(|threads| short_ranges().with_threads(threads))
});

wavetap_fuzz::target!(seeds(), |input| _ = run(input));

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for sample in &*SAMPLES {
        let [head, waves] = sample.head_and_waves();
        let rare = sample.rare_trace().split_off(8);
        let plain = join(&[&head, &waves, &Vec::new()]);
        assert!(run(&plain) > Some(0), "no fork joins on {}", sample.gfx);
        seeds.push(plain);
        seeds.push(join(&[&head, &waves, &rare]));
        seeds.push(join(&[&head, &rare, &waves]));
    }
    seeds
}

/// Returns the number of ranges that forks gave.
fn run(input: &[u8]) -> Option<u64> {
    let [head, repeated, seldom] = split(input);
    let wrote_it = |sample: &&Sample| {
        let info = sample.family().recognise(head);
        info.is_some_and(|info| info.generation == sample.gfx.major)
    };
    let sample = SAMPLES.iter().find(wrote_it)?;
    let mut trace = head.to_vec();
    for eighths in [15, 29, 36] {
        while !repeated.is_empty() && trace.len() < RANGE_BYTES * eighths / 8 {
            trace.extend(repeated);
        }
        trace.extend(seldom);
    }
    let capture = capture(&trace, sample.kernel.elf());
    let joined_ranges = compare_statistics(&capture);
    let [one, many] = ONE_AND_MANY.each_ref().map(|it| report(&capture, it));
    assert_eq!(one, many);
    joined_ranges
}

fn compare_statistics(capture: &Capture) -> Option<u64> {
    let dispatch = &capture.dispatches()[0];
    let trace = &dispatch.traces[0];
    let [one, many] = &*ONE_AND_MANY;
    let mut serial = Summer::default();
    let whole = decode(dispatch, trace, one, Detail::PIECES, &mut serial).ok()?;
    let mut divided = Summer::default();
    let joined = decode_in_ranges(dispatch, trace, many, &mut divided).unwrap();
    let facts = |it: &Decoded| format!("{:?}", (it.health, it.summary, it.activity, &it.warnings));
    assert_eq!(facts(&joined), facts(&whole));
    assert_eq!(divided.by_line(), serial.by_line());
    Some(joined.joined_ranges)
}

fn report(capture: &Capture, options: &Options) -> Option<String> {
    let analysis = Analysis::new(capture, options, Selection::default()).ok()?;
    let listing = Query {
        focus: Some(Focus::Listing),
        ..Query::default()
    };
    let report = analysis
        .report(&listing)
        .or_else(|_| analysis.report(&Query::default()));
    serde_json::to_string(&report.ok()?).ok()
}
