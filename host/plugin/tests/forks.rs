//! A decoder in a plugin has the forks and seams of a linked one.
#![allow(unsafe_code)]

use wavetap_core::Gfx;
use wavetap_core::sqtt::{
    Category, Detail, Location, Piece, Records, Sink, Step, Survey, TraceFormats,
};
use wavetap_gfx9::Gfx9;
use wavetap_plugin::Imported;

wavetap_plugin::export!(Gfx9);

const WINDOW: usize = 16 << 10;

struct Discard;

impl Sink for Discard {
    fn records(&mut self, _: Records<'_>) {}

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        piece.ready
    }
}

/// Waves of 100 instructions, one after another.
fn trace() -> Vec<u8> {
    let wave = Location::default();
    let mut steps = vec![Step::dispatch(0, 0x1000, [64, 1, 1], [0, 0])];
    for start in (0..150).map(|number| 1000 * number) {
        steps.push(Step::wave_start(start + 4, wave, 0));
        steps.extend((1..=100).map(|at| Step::issue(start + 8 * at, wave, Category::VALU, 1)));
        steps.push(Step::wave_end(start + 900, wave));
    }
    Gfx9.write_trace(Gfx::new(9, 4, 2), wave, &steps).unwrap()
}

#[test]
fn a_fork_comes_to_the_state_of_the_decoder_that_skipped_nothing() {
    // SAFETY: this program exports the table itself.
    let plugin = unsafe { Imported::new(&WAVETAP_PLUGIN) }.unwrap();
    let trace = trace();
    let mut linked = Gfx9.decoder(&trace, Detail::PIECES).unwrap();
    let mut used = 0;
    for end in (1..=5).map(|windows| windows * WINDOW) {
        used += linked.feed(&trace[used..end], false, &mut Discard);
    }
    let expected = linked.seam().unwrap();

    let mut lead = plugin.decoder(&trace, Detail::PIECES).unwrap();
    let start = lead.feed(&trace[..WINDOW], false, &mut Discard);
    let skipped = plugin.survey(&trace, &trace[8..], start - 8..3 * WINDOW - 8);
    let seam_after = |skipped: &Survey| {
        let mut fork = lead.fork(skipped).unwrap();
        let mut used = 3 * WINDOW;
        for end in [4 * WINDOW, 5 * WINDOW] {
            used += fork.feed(&trace[used..end], false, &mut Discard);
        }
        fork.seam().unwrap()
    };
    let mut skipped = skipped.unwrap();
    let seam = seam_after(&skipped);
    assert!(seam.snapshot == expected.snapshot);
    assert_eq!(seam.summary, expected.summary);
    assert_eq!(seam.longest_life, expected.longest_life);

    skipped.counts.waves += 1;
    assert!(seam_after(&skipped).snapshot != expected.snapshot);
}
