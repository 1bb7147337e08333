//! The rules of gfx10 and later, on traces written token by token.

use crate::decoding::{BASE, Found, after_start, decode, token};
use wavetap_core::sqtt::token::{Field as F, Kind as K, Token};
use wavetap_core::sqtt::{Category as C, Damage, Dialect, EventKind};
use wavetap_gfx11::trace::Gfx11Trace as Gfx11;
use wavetap_gfx12::trace::Gfx12Trace as Gfx12;
use wavetap_mi400::trace::Mi400Trace as Mi400;

const SET_PC: u64 = 5;
const TRAP: u64 = 6;
const MESSAGE: u64 = 9;
const VALU: u64 = 12;
const BARRIER: u64 = 19;
const LOAD: u64 = 33;
const REPLAY: u64 = 79;
const TRAP_RETURN: u64 = 117;
const WMMA: u64 = 178;
const SCALE: u64 = 183;

/// An instruction that issues a cycle on.
fn inst<D: Dialect>(code: u64) -> Token<'static> {
    token::<D>(K::INST, &[(F::CODE, code)]).after(1)
}

fn later<D: Dialect>(kind: K, cycles: u64) -> Token<'static> {
    token::<D>(kind, &[(F::MASK, 1)]).after(cycles)
}

fn run<D: Dialect>(tokens: &[Token<'_>], listing: &[&str]) -> Found {
    decode::<D>(&after_start::<D>(tokens), listing)
}

#[test]
fn a_ready_token_is_a_cycle_early_before_gfx12() {
    fn stalls<D: Dialect>() -> Vec<i64> {
        let tokens = [
            later::<D>(K::VALU, 5),
            later::<D>(K::READY, 0),
            later::<D>(K::VALU, 3),
        ];
        run::<D>(&tokens, &[]).waves[0]
            .1
            .iter()
            .map(|row| row.2)
            .collect()
    }
    assert_eq!(
        (stalls::<Gfx11>(), stalls::<Gfx12>()),
        (vec![1, 0], vec![0, 3])
    );
}

#[test]
fn a_barrier_lasts_until_the_next_token_before_gfx12_and_the_end_has_no_token() {
    let tokens = [
        inst::<Gfx11>(BARRIER),
        later::<Gfx11>(K::VALU, 7),
        later::<Gfx11>(K::WAVE_END, 6),
    ];
    let rows = &run::<Gfx11>(
        &tokens,
        &["s_barrier", "s_delay_alu 0", "v_nop", "s_endpgm"],
    )
    .waves[0]
        .1;
    assert_eq!(
        rows[..],
        [
            (C::MESSAGE, 101, 0, 7, Some(0)),
            (C::VALU, 108, 0, 1, Some(2)),
            (C::MESSAGE, 109, 0, 5, Some(3))
        ]
    );
}

#[test]
fn a_new_address_has_all_its_bits_and_ends_a_trap() {
    let new_pc = |address: u64| token::<Gfx12>(K::NEW_PC, &[(F::PC, address / 4)]);
    let (trap, back, valu) = (
        inst::<Gfx12>(TRAP),
        inst::<Gfx12>(TRAP_RETURN),
        inst::<Gfx12>(VALU),
    );
    let tokens = [
        valu,
        trap,
        valu,
        back,
        new_pc(BASE + 8),
        inst::<Gfx12>(SET_PC),
        new_pc(BASE | 1 << 56),
        valu,
    ];
    let found = run::<Gfx12>(
        &tokens,
        &[
            "v_nop",
            "s_trap 2",
            "s_setpc_b64 s[0:1]",
            "s_load_b32 s0, s[0:1]",
        ],
    );
    assert_eq!(found.lines(), [Some(0), None, Some(2), None]);
    assert_eq!(found.waves[0].1[1], (C::CONTEXT, 102, 0, 3, None));
}

#[test]
fn a_loss_is_reported_at_the_next_idle_token_and_clock_pairs_are_kept() {
    let stamp = |fields: &[_]| token::<Gfx12>(K::TIMESTAMP, fields);
    let realtime = stamp(&[(F::REALTIME, 1), (F::DATA, 777)]);
    let tokens = [
        stamp(&[(F::LOST, 1), (F::DATA, 50)]),
        realtime,
        inst::<Gfx12>(VALU),
        later::<Gfx12>(K::WAVE_ALLOC, 2),
    ];
    let found = run::<Gfx12>(&tokens, &[]);
    assert_eq!(
        (found.events[0].kind, found.events[0].time),
        (EventKind::PACKET_LOSS, 153)
    );
    assert_eq!(
        (found.realtime[0].time, found.realtime[0].ticks),
        (150, 777)
    );
    assert!(found.summary.lost_data());
}

#[test]
fn a_clock_that_runs_away_stops_decoding() {
    let found = run::<Gfx12>(
        &[token::<Gfx12>(K::TIMESTAMP, &[(F::DATA, u64::MAX)]); 300],
        &[],
    );
    assert_eq!(found.summary.damage, Damage::CLOCK_OVERFLOW);
}

#[test]
fn a_short_valu_token_names_its_wave_by_recency() {
    let second = |kind, code| token::<Mi400>(kind, &[(F::SLOT, 1), (F::CODE, code)]).after(1);
    let short = |selector| {
        token::<Mi400>(K::VALU, &[])
            .with(F::SELECTOR, 15)
            .with(F::SELECTOR, selector)
    };
    let tokens = [
        second(K::WAVE_START, 0),
        inst::<Mi400>(VALU),
        second(K::INST, VALU),
        short(1),
        short(4),
        short(3),
    ];
    let times: Vec<Vec<_>> = run::<Mi400>(&tokens, &[])
        .waves
        .iter()
        .map(|wave| wave.1.iter().map(|row| row.1).collect())
        .collect();
    assert_eq!(times, [vec![102, 106, 110], vec![103, 105]]);
}

#[test]
fn only_the_low_byte_of_a_code_says_whether_its_wave_becomes_the_latest() {
    let second = |kind, code| token::<Mi400>(kind, &[(F::SLOT, 1), (F::CODE, code)]).after(1);
    let lengths = |code| {
        let tokens = [
            second(K::WAVE_START, 0),
            inst::<Mi400>(VALU),
            second(K::INST, code),
            token::<Mi400>(K::VALU, &[]).with(F::SELECTOR, 0),
        ];
        Vec::from_iter(
            run::<Mi400>(&tokens, &[])
                .waves
                .iter()
                .map(|wave| wave.1.len()),
        )
    };
    assert_eq!(
        (lengths(256 + VALU), lengths(256 + LOAD)),
        (vec![1, 2], vec![2, 1])
    );
}

#[test]
fn a_scaled_matrix_instruction_starts_a_cycle_before_its_token() {
    let tokens = [VALU, SCALE, WMMA, VALU].map(inst::<Mi400>);
    let rows = Vec::from_iter(
        run::<Mi400>(&tokens, &[]).waves[0]
            .1
            .iter()
            .map(|row| (row.1, row.3)),
    );
    assert_eq!(rows, [(101, 1), (102, 9), (104, 1)]);
}

#[test]
fn a_replay_takes_back_the_load_and_the_waits_after_it() {
    let (load, wait) = (inst::<Mi400>(LOAD), later::<Mi400>(K::IMMED_ONE, 4));
    let found = run::<Mi400>(
        &[inst::<Mi400>(VALU), load, wait, inst::<Mi400>(REPLAY), load],
        &["v_nop", "global_load_b32 v0, v0"],
    );
    assert_eq!(found.waves[0].1[1..], [(C::VMEM, 101, 7, 8, Some(1))]);
}

/// A kernel that repeats a barrier and four `s_nop`s, traced with or without tokens for its barrier waits.
fn barrier_waits(leave_tokens: bool) -> Found {
    let (immed, signal) = (later::<Gfx12>(K::IMMED_ONE, 3), inst::<Gfx12>(MESSAGE));
    let round = [&[signal][..], &vec![immed; 4 + usize::from(leave_tokens)]].concat();
    let mut trace =
        after_start::<Gfx12>(&[&round.repeat(3)[..], &[later::<Gfx12>(K::WAVE_END, 5)]].concat());
    let header = token::<Gfx12>(K::HEADER, &[(F::VERSION, 4), (F::SILENT_BARRIER_WAITS, 1)]);
    trace[..8].copy_from_slice(&header.raw().to_le_bytes()[..8]);
    let round = [
        "s_barrier_signal -1",
        "s_barrier_wait 0xffff",
        "s_nop 0",
        "s_nop 0",
        "s_nop 0",
        "s_nop 0",
    ];
    decode::<Gfx12>(&trace, &[&round.repeat(3)[..], &["s_endpgm"]].concat())
}

#[test]
fn every_barrier_wait_gets_one_instruction_whether_or_not_it_left_a_token() {
    for leave_tokens in [true, false] {
        assert_eq!(
            barrier_waits(leave_tokens).lines(),
            Vec::from_iter((0..19).map(Some)),
            "{leave_tokens}"
        );
    }
}
