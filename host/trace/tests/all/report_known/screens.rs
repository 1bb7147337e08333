//! The text of whole reports. `UPDATE_EXPECT=1` rewrites the files in `screens/`.

use super::findings::{guarded, partial_round, ping_pong, stream};
use super::*;
use expect_test::expect_file;
use wavetap_trace::report::{Caveat, CaveatKind};
use wavetap_trace::{Hints, text};

pub(super) fn screen(script: &Script, all: bool) -> String {
    let report = script.report(&Query::default());
    let extent = text::Extent { all, top: None };
    let screen = text::report(&report, None, extent, Hints::default());
    // A style runs from an escape to the next `m`.
    let mut parts = screen.ansi().split('\x1b');
    let mut plain = parts.next().unwrap().to_owned();
    plain.extend(parts.map(|part| part.split_once('m').unwrap().1));
    plain
}

#[test]
fn a_stream_at_the_memorys_limit() {
    expect_file!["screens/stream.txt"].assert_eq(&screen(&stream(CONVERT, 560), false));
}

#[test]
fn a_grid_with_a_partial_round() {
    expect_file!["screens/tail.txt"].assert_eq(&screen(&partial_round(), false));
}

#[test]
fn waves_that_leave_early() {
    expect_file!["screens/early_exit.txt"].assert_eq(&screen(&guarded(true), false));
}

#[test]
fn rankings_give_way_when_the_screen_is_full() {
    let mut report = ping_pong().report(&Query::default());
    let lines = |report: &Report| {
        let screen = text::report(report, None, text::Extent::default(), Hints::default());
        Vec::from_iter(screen.ansi().lines().map(str::to_owned))
    };
    let has_loops = |lines: &[String]| lines.iter().any(|line| line.contains("mix: "));
    let roomy = lines(&report);
    assert!(has_loops(&roomy));
    let caveat = guarded(true).dispatch().caveats.remove(0);
    let note = Caveat {
        kind: CaveatKind::Untypical,
        ..caveat
    };
    // Each takes two lines.
    report.dispatches[0].caveats = vec![note; (52 - roomy.len()) / 2];
    let full = lines(&report);
    assert!(full.len() <= 46 && !has_loops(&full), "{full:#?}");
}

#[test]
fn every_section_of_a_ping_pong_kernel() {
    expect_file!["screens/ping_pong.txt"].assert_eq(&screen(&ping_pong(), true));
}
