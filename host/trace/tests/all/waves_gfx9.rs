//! gfx9's rules that no real trace at hand exercises.

use crate::decoding::{BASE, Found, SLOT_0, after_start, token};
use wavetap_core::sqtt::token::{Field as F, Kind as K, Token};
use wavetap_core::sqtt::{Category as C, Damage, Detail, EventKind, Limit, Pc, Step, write_trace};
use wavetap_gfx9::trace::Gfx9Trace as D;

const SALU: u64 = 1;
const LOAD: u64 = 2;
const VALU: u64 = 5;
const SET_PC: u64 = 7;
const MESSAGE: u64 = 15;
const LOAD_AGAIN: u64 = 21;

fn misc(code: u64) -> Token<'static> {
    token::<D>(K::MISC, &[(F::CODE, code)])
}

fn status(status: u64) -> Token<'static> {
    token::<D>(K::ISSUE, &[(F::MASK, status)]).after(4)
}

/// An instruction that issues four cycles on.
fn inst(code: u64) -> [Token<'static>; 2] {
    [status(2), token::<D>(K::INST, &[(F::CODE, code)])]
}

fn end() -> Token<'static> {
    token::<D>(K::WAVE_END, &[]).after(4)
}

fn decode(parts: &[&[Token<'_>]], listing: &[&str]) -> Found {
    crate::decoding::decode::<D>(&after_start::<D>(&parts.concat()), listing)
}

#[test]
fn a_stall_belongs_to_the_next_instruction_and_a_wait_starts_where_the_last_ended() {
    let found = decode(
        &[
            &[status(1), misc(0).after(16)],
            &inst(VALU),
            &[misc(0).after(40), status(3), end()],
        ],
        &["v_add_f32 v0, v0, v0", "s_waitcnt vmcnt(0)"],
    );
    assert_eq!(
        found.waves[0].1,
        [
            (C::VALU, 104, 20, 24, Some(0)),
            (C::IMMED, 128, 44, 44, Some(1))
        ]
    );
    assert_eq!((found.waves[0].0.begin, found.waves[0].0.end), (100, 176));
    assert_eq!(
        found.timelines[0]
            .iter()
            .map(|span| span.cycles())
            .sum::<i64>(),
        76
    );
}

#[test]
fn a_replay_lengthens_the_load_that_it_repeats() {
    let parts: &[&[_]] = &[
        &inst(LOAD),
        &inst(VALU),
        &[misc(0).after(100)],
        &inst(LOAD_AGAIN),
        &[end()],
    ];
    let found = decode(parts, &["global_load_dword v0, v0, off", "v_nop"]);
    assert_eq!(
        found.waves[0].1,
        [
            (C::VMEM, 104, 108, 112, Some(0)),
            (C::VALU, 108, 0, 4, Some(1))
        ]
    );
}

#[test]
fn a_replay_from_beyond_the_held_instructions_is_a_stated_limit() {
    let between = inst(VALU).repeat(20 * Limit::HELD_INSTRUCTIONS);
    let trace =
        after_start::<D>(&[&inst(LOAD)[..], &between, &inst(LOAD_AGAIN), &[end()]].concat());
    let passed = |detail| {
        Vec::from_iter(
            crate::decoding::decode_by::<D>(&trace, &[], detail, 4096)
                .summary
                .limits_passed(),
        )
    };
    assert_eq!(
        (passed(Detail::PIECES), passed(Detail::WHOLE_WAVES)),
        (vec![Limit::LOOK_BACK], vec![])
    );
}

#[test]
fn neighbours_reported_in_the_wrong_order_are_swapped() {
    let parts: &[&[_]] = &[&inst(SALU), &inst(SALU), &inst(VALU), &[end()]];
    let found = decode(parts, &["s_mov_b32 s0, 0", "v_nop", "s_mov_b32 s1, 0"]);
    assert_eq!(
        found.waves[0].1[1..],
        [(C::VALU, 112, 0, 4, Some(1)), (C::SALU, 108, 0, 4, Some(2))]
    );
}

#[test]
fn an_indirect_jump_goes_where_its_token_says() {
    let new_pc = token::<D>(K::NEW_PC, &[(F::PC, BASE / 4 + 2)]);
    let found = decode(
        &[&inst(SET_PC), &inst(VALU), &[new_pc, end()]],
        &["s_setpc_b64 s[0:1]", "v_nop", "v_nop"],
    );
    assert_eq!(found.lines(), [Some(0), Some(2)]);
}

#[test]
fn a_barrier_is_two_instructions_and_a_scaled_matrix_two_turns() {
    let parts: &[&[_]] = &[
        &inst(SALU),
        &inst(MESSAGE),
        &[status(3), misc(0).after(8)],
        &inst(VALU),
        &[end()],
    ];
    let found = decode(
        parts,
        &[
            "s_mov_b32 s0, 0",
            "s_barrier",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3]",
        ],
    );
    assert_eq!(found.lines(), [Some(0), Some(1), Some(1), Some(2)]);
    assert_eq!(found.waves[0].1[3], (C::VALU, 120, 0, 12, Some(2)));
}

#[test]
fn a_saved_wave_resumes_at_its_new_address() {
    let switch = token::<D>(K::WAVE_START, &[(F::COUNT, 66)]).after(4);
    let back = [
        switch,
        token::<D>(K::INST, &[(F::CODE, SET_PC)]),
        token::<D>(K::NEW_PC, &[(F::PC, BASE / 4 + 1)]),
    ];
    let parts: &[&[_]] = &[
        &inst(VALU),
        &[misc(6), switch],
        &inst(SALU),
        &back,
        &inst(VALU),
        &[end()],
    ];
    let found = decode(parts, &["v_nop", "v_nop"]);
    assert_eq!(
        found.waves[0].1,
        [
            (C::VALU, 104, 0, 4, Some(0)),
            (C::CONTEXT, 108, 0, 12, None),
            (C::VALU, 120, 0, 4, Some(1))
        ]
    );
    assert_eq!(
        (found.waves[0].0.contexts, found.events[0].kind),
        (1, EventKind::SAVE_CONTEXT)
    );
}

#[test]
fn a_reset_takes_the_clock_from_the_timestamp_that_follows() {
    let stamp = |value| token::<D>(K::TIMESTAMP, &[(F::DATA, value)]).after(4);
    let parts: &[&[_]] = &[
        &[misc(1), stamp(5000)],
        &inst(VALU),
        &[misc(1)],
        &inst(VALU),
        &[stamp(6002)],
        &inst(VALU),
    ];
    let times: Vec<_> = decode(parts, &[]).waves[0]
        .1
        .iter()
        .map(|row| row.1)
        .collect();
    assert_eq!(times, [100, 1100, 1104]);
}

#[test]
fn a_marker_that_comes_after_the_wave_started_still_names_its_code() {
    let mut steps = vec![
        Step::dispatch(0, BASE, [64, 1, 1], [0, 0]),
        Step::wave_start(100, SLOT_0, 0),
    ];
    steps.extend(Step::code_object(104, 7, BASE, 0x100));
    let late = |steps: &[Step], detail| {
        crate::decoding::decode_by::<D>(&write_trace::<D>(SLOT_0, steps), &[], detail, 4096)
    };
    assert_eq!(late(&steps, Detail::PIECES).occupancy[0].pc, Pc::new(7, 0));

    steps.splice(
        2..2,
        (0..9000).map(|turn| Step::issue(104 + 4 * turn, SLOT_0, C::VALU, 4)),
    );
    assert!(
        late(&steps, Detail::PIECES)
            .summary
            .limits_passed()
            .eq([Limit::LATE_MARKER])
    );
    assert_eq!(
        late(&steps, Detail::WHOLE_WAVES).occupancy[0].pc,
        Pc::new(7, 0)
    );
}

#[test]
fn damage_keeps_what_came_before_and_says_where_it_is() {
    let good = [inst(VALU), inst(VALU)].concat();
    let offset = after_start::<D>(&good).len() as u64 - 32;
    let found = decode(
        &[&good, &[token::<D>(K::INST, &[(F::SLOT, 12)])], &good],
        &[],
    );
    assert_eq!(
        (
            found.summary.damage,
            found.summary.damage_offset,
            found.waves[0].1.len()
        ),
        (Damage::BAD_SLOT, offset, 2)
    );

    let cut = &after_start::<D>(&[&good[..], &good].concat())[..offset as usize + 3];
    let found = crate::decoding::decode::<D>(cut, &[]);
    assert_eq!(
        (
            found.summary.damage,
            found.summary.damage_offset,
            found.waves[0].1.len()
        ),
        (Damage::CUT_TOKEN, offset, 2)
    );
    assert!(!found.waves[0].0.is_finished());
}
