//! Decoding in windows and pieces gives what decoding whole does, in bounded memory, whatever the bytes.

use crate::decoding::{BASE, SLOT_0, after_start, decode, decode_by, for_each_dialect, token};
use proptest::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use wavetap_core::sqtt::token::{Field as F, Kind as K, Token};
use wavetap_core::sqtt::{
    Category as C, Detail, Dialect, Executed, Limit, Location, Records, Step, write_trace,
};
use wavetap_gfx9::trace::Gfx9Trace;
use wavetap_host::Families;
use wavetap_trace::capture::{Trace, TracedDispatch};
use wavetap_trace::decode::{self, Observer, Options, Stitched};

const LOOP: [&str; 6] = [
    "global_load_dword v0, v0, off",
    "v_nop",
    "s_waitcnt vmcnt(0)",
    "ds_read_b32 v0, v0",
    "s_cbranch_scc1 65531",
    "s_endpgm",
];

/// `waves` that take turns at `trips` of [`LOOP`], with pauses that repeat `pauses`.
fn looping<D: Dialect>(waves: u8, trips: usize, pauses: &[u8]) -> Vec<u8> {
    let (mut pauses, mut time) = (pauses.iter().cycle(), 0);
    let mut now = || (time += 4 * (1 + u64::from(*pauses.next().unwrap())), time).1;
    let slots = || (0..waves).map(|slot| Location { slot, ..SLOT_0 });
    let mut steps = vec![Step::dispatch(0, BASE, [64, 1, 1], [0, 0])];
    steps.extend(slots().map(|wave| Step::wave_start(now(), wave, 0)));
    for trip in 1..=trips {
        for category in [
            C::VMEM,
            C::VALU,
            C::IMMED,
            C::LDS,
            if trip == trips { C::NEXT } else { C::JUMP },
        ] {
            for wave in slots() {
                steps.extend((category == C::LDS).then(|| Step::stall(now(), wave)));
                steps.push(if category == C::IMMED {
                    Step::immediate(now(), wave)
                } else {
                    Step::issue(now(), wave, category, 1)
                });
            }
        }
    }
    steps.extend(slots().map(|wave| Step::wave_end(now(), wave)));
    write_trace::<D>(SLOT_0, &steps)
}

fn stitches_in_pieces<D: Dialect>(waves: u8, pauses: &[u8]) {
    let found = decode::<D>(&looping::<D>(waves, 400, pauses), &LOOP);
    assert_eq!(found.waves.len(), usize::from(waves));
    assert_eq!(
        found.lines(),
        Vec::from_iter((0..5).cycle().take(2000).chain([5]).map(Some))
    );
}

fn survives_damage<D: Dialect>(changes: &[(prop::sample::Index, u8)], step: usize) {
    let mut trace = looping::<D>(3, 20, &[0, 3, 200]);
    changes
        .iter()
        .for_each(|(at, byte)| *at.get_mut(&mut trace[8..]) = *byte);
    let whole = decode_by::<D>(&trace, &LOOP[..1], Detail::WHOLE_WAVES, usize::MAX);
    assert_eq!(
        decode_by::<D>(&trace, &LOOP[..1], Detail::WHOLE_WAVES, step),
        whole
    );
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(4))]
    #[test]
    fn long_waves_stitch_in_pieces_as_they_do_whole(waves in 1..4u8, pauses in prop::collection::vec(0..40u8, 1..12)) {
        for_each_dialect!(stitches_in_pieces(waves, &pauses));
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(60))]
    #[test]
    fn damage_never_panics_and_windows_never_matter(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..40), step in 1..300usize) {
        for_each_dialect!(survives_damage(&changes, step));
    }
}

/// Tokens of gfx9 for two waves in any order, with now and then any other token. None names a slot that does not exist.
fn gfx9_token() -> impl Strategy<Value = Token<'static>> {
    let make = |kind, fields: &[_]| token::<Gfx9Trace>(kind, fields);
    let any_kind = prop::sample::select(
        &[
            K::WAVE_START,
            K::WAVE_END,
            K::NEW_PC,
            K::PERF,
            K::SHADER_DATA,
        ][..],
    );
    let token = prop_oneof![
        20 => (0..16u64).prop_map(move |mask| make(K::ISSUE, &[(F::MASK, mask)])),
        // Its second half looks like the start of another.
        3 => (0..16u64).prop_map(move |mask| make(K::ISSUE, &[(F::MASK, 0xd00 | mask)])),
        20 => (0..2u64, 0..7u64).prop_map(move |(slot, code)| make(K::INST, &[(F::SLOT, slot), (F::CODE, code)])),
        10 => Just(make(K::MISC, &[])),
        1 => (0..32u64).prop_map(move |code| make(K::INST, &[(F::CODE, code)])),
        2 => (any_kind, 0..2u64).prop_map(move |(kind, slot)| make(kind, &[(F::SLOT, slot), (F::DATA, u64::MAX)])),
    ];
    (token, prop_oneof![4 => 0..8u64, 1 => 0..40u64])
        .prop_map(|(token, cycles)| token.after(cycles))
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(60))]
    #[test]
    fn gfx9_decodes_in_bulk_as_it_does_token_by_token(tokens in prop::collection::vec(gfx9_token(), 100..600)) {
        // Windows this short never hold a chunk.
        let [by_token, in_bulk] = [16, usize::MAX]
            .map(|step| decode_by::<Gfx9Trace>(&after_start::<Gfx9Trace>(&tokens), &[], Detail::WHOLE_WAVES, step));
        prop_assert_eq!(by_token, in_bulk);
    }
}

#[test]
fn an_endless_wave_is_held_no_longer_at_ten_times_the_length() {
    fn check<D: Dialect>() {
        let held = |trips| {
            decode_by::<D>(
                &looping::<D>(1, trips, &[0]),
                &LOOP,
                Detail::PIECES,
                1 << 16,
            )
            .most_held
        };
        assert!(
            [1200, 12_000]
                .map(held)
                .iter()
                .all(|held| *held <= 32 * Limit::HELD_INSTRUCTIONS)
        );
    }
    check::<Gfx9Trace>();
    check::<wavetap_gfx12::trace::Gfx12Trace>();
}

#[test]
fn one_trace_decodes_the_same_on_two_threads() {
    #[derive(Default, PartialEq)]
    struct Everything(BTreeMap<u64, Vec<Executed>>, Vec<u8>);

    impl Observer for Everything {
        fn records(&mut self, records: Records<'_>) {
            self.1.extend(records.to_raw().1);
        }

        fn piece(&mut self, piece: &Stitched<'_>) {
            self.0
                .entry(piece.wave.serial)
                .or_default()
                .extend(piece.instructions);
        }
    }

    let trace = Trace::in_memory("long.att", 0, looping::<Gfx9Trace>(3, 9000, &[0, 1]));
    let dispatch = TracedDispatch::new(1, vec![trace], []);
    let [one, two] = [1, 2].map(|threads| {
        let readers = Arc::new(Mutex::new(HashSet::new()));
        let (mut all, seen) = (Everything::default(), readers.clone());
        let note = move |_| seen.lock().unwrap().extend([std::thread::current().id()]);
        let options = Options::new(&Families::linked())
            .with_threads(threads)
            .with_progress(note);
        let decoded = decode::decode(
            &dispatch,
            &dispatch.traces[0],
            &options,
            Detail::PIECES,
            &mut all,
        )
        .unwrap();
        assert_eq!(
            (readers.lock().unwrap().len(), decoded.health.instructions),
            (threads, 3 * (5 * 9000 + 1))
        );
        (all, decoded.health, decoded.summary)
    });
    assert!(one == two);
}
