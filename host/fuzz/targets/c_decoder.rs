//! The C interface of the decoder. An input is a trace, the lines that the text callback answers with, and two
//! offsets that bound a chunk and a cut.
#![no_main]
#![allow(unsafe_code)]

use c_decoder as _;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;
use wavetap_fuzz::sample::Sample;
use wavetap_fuzz::{GPUS, join, split, target};

const SUCCESS: u32 = 0;
const OUT_OF_RESOURCES: u32 = 2;
const INVALID_SHADER_DATA: u32 = 4;
const LISTING: &str =
    "s_load_dword s0, s[0:1]\nv_mov_b32 v0, 0\ns_setpc_b64 s[0:1]\ns_cbranch_scc1 65533\ns_endpgm";

#[repr(C)]
struct Pc {
    address: u64,
    code_object: u64,
}

type Records = extern "C" fn(u32, *mut c_void, u64, *mut c_void) -> u32;
type Text = extern "C" fn(*mut u8, &mut u64, &mut u64, Pc, &Vec<&[u8]>) -> u32;
type Token = extern "C" fn(i64, *const c_char, *const c_char, *mut c_void);

unsafe extern "C" {
    safe fn rocprof_trace_decoder_create_handle(handle: &mut u64) -> u32;
    safe fn rocprof_trace_decoder_destroy_handle(handle: u64) -> u32;
    fn rocprof_trace_decoder_codeobj_load(
        handle: u64,
        id: u64,
        at: u64,
        size: u64,
        elf: *const u8,
        n: usize,
    ) -> u32;
    fn rocprof_trace_decoder_set_isa_callback(handle: u64, text: Text, lines: *const c_void)
    -> u32;
    fn rocprof_trace_decoder_parse(
        handle: u64,
        data: *const u8,
        n: usize,
        take: Records,
        user: *mut c_void,
    ) -> u32;
    fn rocprof_trace_decoder_dump_data(
        data: *const u8,
        n: usize,
        take: Token,
        user: *mut c_void,
    ) -> u32;
    fn rocprof_trace_decoder_quick_scan(
        handle: u64,
        chunk: u64,
        data: *const u8,
        n: usize,
        take: Records,
        user: *mut c_void,
    ) -> u32;
    fn rocprof_trace_decoder_build_standalone(
        handle: u64,
        chunk: u64,
        data: *const u8,
        n: usize,
        begin: usize,
        end: usize,
        out: *mut u8,
        room: &mut usize,
    ) -> u32;
}

static SAMPLES: LazyLock<[Sample; GPUS.len()]> = LazyLock::new(|| GPUS.map(Sample::new));

target!(SAMPLES.iter().flat_map(seeds), run);

fn seeds(sample: &Sample) -> [Vec<u8>; 2] {
    [
        join(&[&sample.trace()[..], &[], &[8, 1]]),
        join(&[&sample.rare_trace(), LISTING.as_bytes(), &[2, 0]]),
    ]
}

extern "C" fn take(_: u32, _: *mut c_void, _: u64, _: *mut c_void) -> u32 {
    SUCCESS
}

extern "C" fn take_token(_: i64, _: *const c_char, _: *const c_char, _: *mut c_void) {}

/// The lines repeat through a small stretch of addresses.
extern "C" fn give(
    text: *mut u8,
    size: &mut u64,
    room: &mut u64,
    pc: Pc,
    lines: &Vec<&[u8]>,
) -> u32 {
    let line = if pc.code_object == 1 && pc.address < 1 << 13 {
        lines[pc.address as usize / 4 % lines.len()]
    } else {
        &[]
    };
    if std::mem::replace(room, line.len() as u64) < line.len() as u64 {
        return OUT_OF_RESOURCES;
    }
    // SAFETY: the library gave that much room.
    unsafe { text.copy_from(line.as_ptr(), line.len()) };
    *size = 4;
    SUCCESS
}

fn parse(handle: u64, trace: &[u8]) {
    // SAFETY: the bytes are a slice, and the callback reads nothing.
    let status = unsafe {
        rocprof_trace_decoder_parse(handle, trace.as_ptr(), trace.len(), take, null_mut())
    };
    assert!(matches!(status, SUCCESS | INVALID_SHADER_DATA));
}

/// Scans `trace` as two chunks, and parses a cut of the second.
fn scan_and_cut(handle: u64, trace: &[u8], boundary: usize, begin: usize) {
    let Some((first @ [_, ..], second)) = trace.split_at_checked(boundary) else {
        return;
    };
    let data = second.as_ptr();
    let size = second.len();
    let mut cut = vec![0; trace.len() + 4096];
    let mut room = cut.len();
    // SAFETY: each pointer comes with its slice's length.
    let status = unsafe {
        rocprof_trace_decoder_quick_scan(handle, 0, first.as_ptr(), first.len(), take, null_mut());
        rocprof_trace_decoder_quick_scan(handle, 1, data, size, take, null_mut());
        rocprof_trace_decoder_build_standalone(
            handle,
            1,
            data,
            size,
            begin,
            size,
            cut.as_mut_ptr(),
            &mut room,
        )
    };
    if status == SUCCESS {
        parse(handle, &cut[..room]);
    }
}

fn run(input: &[u8]) {
    let [trace, listing, offsets] = split(input);
    let mut handle = 0;
    let lines = Vec::from_iter(listing.split(|byte| *byte == b'\n'));
    let writer = SAMPLES.iter().find(|it| {
        it.family()
            .recognise(trace)
            .is_some_and(|info| info.generation == it.gfx.major)
    });
    let elf = writer.unwrap_or(&SAMPLES[0]).kernel.elf();
    rocprof_trace_decoder_create_handle(&mut handle);
    // SAFETY: each pointer comes with its slice's length, and `lines` outlives the handle.
    unsafe {
        rocprof_trace_decoder_dump_data(
            trace.as_ptr(),
            trace.len().min(256),
            take_token,
            null_mut(),
        );
        assert_eq!(
            rocprof_trace_decoder_codeobj_load(handle, 1, 0, 1 << 16, elf.as_ptr(), elf.len()),
            SUCCESS
        );
        if !listing.is_empty() {
            rocprof_trace_decoder_set_isa_callback(handle, give, (&raw const lines).cast());
        }
    }
    parse(handle, trace);
    if let [boundary, begin] = *offsets {
        scan_and_cut(handle, trace, 8 * usize::from(boundary), begin.into());
    }
    rocprof_trace_decoder_destroy_handle(handle);
}
