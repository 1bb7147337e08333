use super::caller::*;
use crate::FAMILIES;
use crate::exports::*;
use crate::layouts::*;
use proptest::prelude::*;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::kernel::Kernel;

fn load(handle: HandleId, elf: &[u8]) -> Status {
    // SAFETY: the bytes are a slice.
    unsafe {
        rocprof_trace_decoder_codeobj_load(
            handle,
            ID,
            BASE,
            0x4000,
            elf.as_ptr().cast(),
            elf.len() as u64,
        )
    }
}

#[test]
fn each_trace_is_delivered_before_the_next_is_lent_and_the_generation_comes_once() {
    use RecordType::*;
    for gfx in GPUS {
        let mut caller = Caller::with(&[&trace(gfx, 1), &trace(gfx, 1)]);
        caller.answer = Some(Status::ERROR);
        assert_eq!(caller.parse_data(), Status::SUCCESS);
        // From gfx10 on a finished wave waits for its slot's next use, or for the end.
        let each = if gfx.major == 9 {
            [Event, Dispatch, Wave, Occupancy]
        } else {
            [Event, Dispatch, Occupancy, Wave]
        };
        let expected = [
            &[(1, Gfxip)][..],
            &each.map(|kind| (1, kind)),
            &each.map(|kind| (2, kind)),
        ]
        .concat();
        assert_eq!(caller.order, expected, "{gfx}");
        assert_eq!(
            caller.waves,
            [program_addresses(), program_addresses()],
            "{gfx}"
        );
    }
}

#[test]
fn text_is_asked_for_once_a_call_with_room_that_only_grows() {
    let mut caller = Caller::with(&[&trace(GPUS[3], 2), &trace(GPUS[3], 2)]);
    assert_eq!(caller.parse_data(), Status::SUCCESS);
    assert_eq!(
        caller.asked,
        [
            (ENTRY, 64),
            (ENTRY + 4, 64),
            (ENTRY + 4, 90),
            (ENTRY + 8, 90)
        ]
    );
}

#[test]
fn a_callback_that_claims_success_and_writes_nothing_gives_no_instruction() {
    extern "C" fn first_only(
        text: *mut c_char,
        size: *mut u64,
        room: *mut u64,
        pc: Pc,
        data: *mut c_void,
    ) -> Status {
        if pc.address == ENTRY {
            give(text, size, room, pc, data)
        } else {
            Status::SUCCESS
        }
    }
    let mut caller = Caller::with(&[&trace_of(
        GPUS[2],
        &launch(0, ENTRY, 1, &[Category::SALU; 2]),
    )]);
    // SAFETY: the callbacks stay within their room.
    unsafe {
        rocprof_trace_decoder_parse_data(
            Some(lend),
            Some(take),
            Some(first_only),
            caller.userdata(),
        )
    };
    assert_eq!(
        Vec::from_iter(caller.waves[0].iter().map(|pc| pc.address)),
        [ENTRY, 0, 0]
    );
}

#[test]
fn damage_ends_the_call_after_the_records_from_before_it() {
    let mut steps = launch(0, ENTRY, 1, &[Category::SALU, Category::VALU]);
    steps.push(Step::wave_start(200, Location { slot: 12, ..WAVE }, 0));
    let mut caller = Caller::with(&[&trace_of(GPUS[0], &steps), &trace(GPUS[0], 1)]);
    assert_eq!(caller.parse_data(), Status::INVALID_SHADER_DATA);
    assert_eq!(caller.waves, [program_addresses()]);
    assert_eq!(caller.order.last(), Some(&(1, RecordType::Occupancy)));
}

#[test]
fn what_has_no_header_or_only_one_is_invalid_and_a_cut_token_is_not() {
    let whole = trace(GPUS[0], 1);
    for bytes in [&whole[..7], &whole[..8], &[0xff; 64]] {
        let mut caller = Caller::with(&[bytes]);
        assert_eq!(
            (caller.parse_data(), caller.order.len()),
            (Status::INVALID_SHADER_DATA, 0)
        );
    }
    assert_eq!(Caller::with(&[&whole[..13]]).parse_data(), Status::SUCCESS);
}

#[test]
fn a_handle_stitches_from_loaded_code_unless_it_has_a_text_callback() {
    for gfx in GPUS {
        let kernel = Kernel::sample(FAMILIES.get(gfx).unwrap().as_ref(), gfx).unwrap();
        let handle = HandleId::create();
        let trace = trace_of(gfx, &launch(0, kernel.entry(), 1, &[Category::SMEM]));
        let first_address = || {
            let mut caller = Caller::default();
            assert_eq!(caller.parse(handle, &trace), Status::SUCCESS);
            caller.waves[0][0].address
        };
        assert_eq!(
            (load(handle, b"no code object"), first_address()),
            (Status::ERROR, 0)
        );
        assert_eq!(
            (load(handle, kernel.elf()), first_address()),
            (Status::SUCCESS, kernel.entry()),
            "{gfx}"
        );

        let mut texts = Caller::default();
        // SAFETY: `texts` outlives the setting.
        unsafe { rocprof_trace_decoder_set_isa_callback(handle, Some(give), texts.userdata()) };
        first_address();
        // SAFETY: null is allowed.
        unsafe { rocprof_trace_decoder_set_isa_callback(handle, None, null_mut()) };
        assert_eq!(
            (texts.asked[0].0, first_address()),
            (kernel.entry(), kernel.entry())
        );

        assert_eq!(
            (
                rocprof_trace_decoder_codeobj_unload(handle, ID),
                first_address()
            ),
            (Status::SUCCESS, 0)
        );
        assert_eq!(
            rocprof_trace_decoder_codeobj_unload(handle, ID),
            Status::ERROR
        );
    }
}

#[test]
fn a_handle_with_a_lender_ignores_the_bytes_it_is_given() {
    let handle = HandleId::create();
    let mut lender = Caller::with(&[&trace(GPUS[4], 3)]);
    let mut caller = Caller::default();
    assert_eq!(
        (caller.parse(handle, &[]), caller.order.len()),
        (Status::SUCCESS, 0)
    );
    // SAFETY: `lender` outlives the handle's use.
    unsafe { rocprof_trace_decoder_set_se_data_callback(handle, Some(lend), lender.userdata()) };
    assert_eq!(
        (caller.parse(handle, b"no trace"), caller.waves.len()),
        (Status::SUCCESS, 3)
    );
}

#[test]
fn threads_share_a_handle_while_its_code_is_replaced() {
    let handle = HandleId::create();
    let gfx = GPUS[3];
    let kernel = Kernel::sample(FAMILIES.get(gfx).unwrap().as_ref(), gfx).unwrap();
    let trace = trace_of(gfx, &launch(0, kernel.entry(), 1, &[Category::SMEM]));
    let work = || {
        for _ in 0..20 {
            let mut caller = Caller::default();
            assert_eq!(
                [load(handle, kernel.elf()), caller.parse(handle, &trace)],
                [Status::SUCCESS; 2]
            );
            assert_eq!(caller.waves[0][0].address, kernel.entry());
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(work);
        }
    });
}

#[test]
fn null_pointers_and_dead_handles_are_invalid_arguments() {
    let live = HandleId::create();
    let dead = HandleId::create();
    let mut caller = Caller::default();
    assert_eq!(rocprof_trace_decoder_destroy_handle(dead), Status::SUCCESS);
    // SAFETY: every pointer is null or valid.
    let answers = unsafe {
        [
            rocprof_trace_decoder_destroy_handle(dead),
            rocprof_trace_decoder_create_handle(null_mut()),
            rocprof_trace_decoder_get_version(null_mut()),
            rocprof_trace_decoder_parse_data(None, Some(take), Some(give), caller.userdata()),
            rocprof_trace_decoder_parse_data(Some(lend), None, Some(give), caller.userdata()),
            rocprof_trace_decoder_parse_data(Some(lend), Some(take), None, caller.userdata()),
            rocprof_trace_decoder_parse(live, null(), 8, Some(take), caller.userdata()),
            rocprof_trace_decoder_parse(live, null(), 0, None, null_mut()),
            rocprof_trace_decoder_codeobj_load(live, 1, 0, 0, null(), 8),
            rocprof_trace_decoder_codeobj_unload(dead, 1),
            rocprof_trace_decoder_set_isa_callback(dead, None, null_mut()),
            rocprof_trace_decoder_set_se_data_callback(dead, None, null_mut()),
            caller.parse(dead, &trace(GPUS[0], 1)),
            caller.scan(dead, 0, &trace(GPUS[0], 1)),
        ]
    };
    assert_eq!(answers, [Status::INVALID_ARGUMENT; 14]);
}

#[test]
fn a_panic_becomes_an_error() {
    assert_eq!(guarded(|| panic!("a bug")), Status::ERROR);
}

#[test]
fn a_dump_names_each_token_and_its_fields() {
    extern "C" fn note(time: i64, kind: *const c_char, fields: *const c_char, lines: *mut c_void) {
        // SAFETY: both texts are terminated, and `lines` is the test's vector.
        let (kind, fields, lines) = unsafe {
            (
                CStr::from_ptr(kind),
                CStr::from_ptr(fields),
                &mut *lines.cast::<Vec<_>>(),
            )
        };
        lines.push(format!("{time} {kind:?} {fields:?}"));
    }
    let trace = trace(GPUS[2], 1);
    let mut lines = Vec::<String>::new();
    // SAFETY: the bytes are a slice, and the callback gets the vector that it expects.
    unsafe {
        rocprof_trace_decoder_dump_data(
            trace.as_ptr().cast(),
            trace.len() as u64,
            Some(note),
            (&raw mut lines).cast(),
        )
    };
    assert!(
        lines.contains(&r#"124 "VALU" "half=0 slot=2""#.to_owned()),
        "{lines:?}"
    );
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(200))]

    #[test]
    fn any_bytes_after_a_header_decode_or_are_invalid(gpu in 0..GPUS.len(), kept in 8..200usize, noise: Vec<u8>) {
        let bytes = [&trace(GPUS[gpu], 2)[..kept], &noise].concat();
        prop_assert!(matches!(Caller::with(&[&bytes]).parse_data(), Status::SUCCESS | Status::INVALID_SHADER_DATA));
        prop_assert_eq!(Caller::default().scan(HandleId::create(), 0, &bytes), Status::SUCCESS);
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(200))]
    #[test]
    fn a_lightly_damaged_gfx9_trace_gives_every_wave_from_before_the_damage(
        damage in prop::collection::vec((any::<prop::sample::Index>(), 1..=u8::MAX), 1..5),
    ) {
        let mut bytes = trace(GPUS[0], 60);
        let mut first = usize::MAX;
        for (place, flipped) in damage {
            let at = 8 + place.index(bytes.len() - 8);
            bytes[at] ^= flipped;
            first = first.min(at);
        }
        let mut damaged = Caller::with(&[&bytes]);
        let mut intact = Caller::with(&[&bytes[..first]]);
        prop_assert!(matches!(damaged.parse_data(), Status::SUCCESS | Status::INVALID_SHADER_DATA));

        intact.parse_data();
        // The damage may be within the last one.
        intact.waves.pop();
        prop_assert!(intact.waves.len() + 3 >= 60 * first / bytes.len());
        prop_assert!(damaged.waves.starts_with(&intact.waves));
    }
}
