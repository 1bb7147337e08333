//! The gate on real reruns and on real steps of tuning, against what their authors measured.

use crate::sample::open;
use wavetap_host::Families;
use wavetap_testkit::{assembled_corpus, skip};
use wavetap_trace::decode::Options;
use wavetap_trace::report::{Analysis, Diff, DiffQuery, DoubtKind, Outcome, Selection};

const SMALL_ATTENTION: [&str; 2] = [
    "elsewhere/flydsl/flash_attn_func/att_viewer/small/ui_output_agent_32235_dispatch_44",
    "elsewhere/flydsl/flash_attn_func/att_viewer/small/ui_output_agent_58550_dispatch_44_after_loc_fix",
];

/// The comparison of each of `names` with each other, with their places. It is empty if the corpus lacks one.
fn every_pair(names: &[&str], limit: f64) -> Vec<(usize, usize, Diff)> {
    let Some(corpus) = assembled_corpus() else {
        return Vec::new();
    };
    if let Some(name) = names.iter().find(|name| !corpus.join(name).exists()) {
        skip(&format!("the corpus has no {name}"));
        return Vec::new();
    }
    let captures = Vec::from_iter(names.iter().map(|name| open(&corpus.join(name))));
    let options = Options::new(&Families::linked());
    let analyse = |capture| Analysis::new(capture, &options, Selection::default()).unwrap();
    let analyses = Vec::from_iter(captures.iter().map(analyse));
    let query = DiffQuery {
        fail_above: Some(limit),
        ..DiffQuery::default()
    };
    let mut diffs = Vec::new();
    for (i, before) in analyses.iter().enumerate() {
        for (j, after) in analyses.iter().enumerate().filter(|(j, _)| *j != i) {
            diffs.push((i, j, before.diff_with(after, &query).unwrap()));
        }
    }
    diffs
}

#[test]
fn real_reruns_pass_in_both_directions() {
    let attention = ["1", "2", "3"].map(|run| format!("elsewhere/attention-repeats/{run}"));
    let reads = ["1", "2", "3", "4", "5"].map(|run| format!("elsewhere/gfx1201-sweeps/rep{run}"));
    let equal_steps = ["elsewhere/fp4-pingpong-1", "elsewhere/fp4-pingpong-2"];
    for (names, limit) in [
        (&attention.each_ref().map(String::as_str)[..], 3.0),
        (&reads.each_ref().map(String::as_str), 3.0),
        (&SMALL_ATTENTION, 3.0),
        (&equal_steps, 5.0),
    ] {
        for (i, j, diff) in every_pair(names, limit) {
            assert_eq!(diff.outcome, Outcome::Same, "{} {}", names[i], names[j]);
        }
    }
}

#[test]
fn each_step_that_lost_bandwidth_fails_and_each_that_gained_passes() {
    // Their authors measured 2,471, 2,755 and 3,090 GB/s.
    let steps = [
        "traces/gfx950-triton_fp4_bn64",
        "elsewhere/fp4-3stage-drained",
        "traces/gfx950-triton_fp4_bn64_3stage",
    ];
    for (i, j, diff) in every_pair(&steps, 5.0) {
        let expected = if j < i {
            Outcome::Worse
        } else {
            Outcome::Better
        };
        assert_eq!(
            (diff.outcome, diff.code_changed),
            (expected, Some(true)),
            "{i} {j}"
        );
    }
}

#[test]
fn a_larger_problem_is_not_called_slower() {
    for sizes in [
        [
            "traces/gfx950-triton_fp4_bn64",
            "traces/gfx950-triton_fp4_pingpong",
        ],
        [SMALL_ATTENTION[0], "elsewhere/attention-repeats/1"],
    ] {
        for (before, _, diff) in every_pair(&sizes, 5.0) {
            if before == 0 {
                assert_eq!(diff.outcome, Outcome::CannotTell);
                assert_eq!(diff.doubts[0].kind, DoubtKind::WorkDiffers);
            } else {
                assert_eq!(diff.outcome, Outcome::Worse);
            }
        }
    }
}

#[test]
fn a_listing_and_its_machine_code_are_not_called_different_code() {
    for (_, _, diff) in every_pair(
        &[
            "elsewhere/fp4-as-published",
            "traces/gfx950-triton_fp4_pingpong",
        ],
        3.0,
    ) {
        assert_eq!((diff.outcome, diff.code_changed), (Outcome::Same, None));
    }
}
