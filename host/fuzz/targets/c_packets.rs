//! The C interface of the packet builders. An input is a [`Numbers`], then what the GPU is to have written.
//!
//! What was measured must be room enough to build and to parse.
#![no_main]
#![allow(unsafe_code)]

use c_packets as _;
use std::ffi::{CStr, CString, c_char};
use wavetap_fuzz::{GPUS, target};

const OK: u32 = 0;
const SHORT_BUFFER: u32 = 3;
const BLOCKS: [&CStr; 12] = [
    c"SQ", c"TA", c"TCC", c"GL2C", c"GRBM", c"SPI", c"TCP", c"CPC", c"GCEA", c"SDMA", c"RPB",
    c"none",
];

/// The numbers of the header's structs, in their order there.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Numbers {
    /// The commands', the results' and the trace's.
    addresses: [u64; 3],
    marker: [u64; 4],
    trace: [u64; 4],
    target: u32,
    shape: [u32; 6],
    tables: [u32; 31],
    /// The events, each with the index of a block in place of its name.
    events: [[u32; 4]; 4],
    sampled: [[u32; 2]; 2],
    /// The number of events and of the sampled counters.
    counts: [u32; 2],
    flags: u32,
    padding: u32,
}

#[repr(C)]
struct Gpu(*const c_char, [u32; 6], [u32; 31]);
#[repr(C)]
struct Event(*const c_char, [u32; 3]);
#[repr(C)]
struct Counters(*const Event, usize, u32);
#[repr(C)]
struct Trace([u64; 4], *const [u32; 2], usize);
#[repr(C)]
struct Commands(*mut u32, usize, u64);

type Sizes = [usize; 3];
type Stream = [u64; 10];
type Error = [u8; 256];

unsafe extern "C" {
    fn wavetap_counters_measure(_: &Gpu, _: &Counters, _: &mut Sizes, _: &mut Error) -> u32;
    fn wavetap_counters_build(
        _: &Gpu,
        _: &Counters,
        _: &Commands,
        _: u64,
        _: *mut Stream,
        _: &mut Error,
    ) -> u32;
    fn wavetap_counters_parse(
        _: &Gpu,
        _: &Counters,
        _: *const u8,
        _: usize,
        _: *mut u64,
        _: usize,
        _: &mut Error,
    ) -> u32;
    fn wavetap_trace_measure(_: &Gpu, _: &Trace, _: &mut Sizes, _: &mut Error) -> u32;
    fn wavetap_trace_build(
        _: &Gpu,
        _: &Trace,
        _: &Commands,
        _: u64,
        _: u64,
        _: *mut Stream,
        _: &mut Error,
    ) -> u32;
    fn wavetap_trace_parse(
        _: &Gpu,
        _: &Trace,
        _: *const u8,
        _: usize,
        _: u64,
        _: *mut u64,
        _: usize,
        _: &mut Error,
    ) -> u32;
    fn wavetap_marker_build(
        _: &Gpu,
        _: &[u64; 4],
        _: &Commands,
        _: *mut Stream,
        _: &mut Error,
    ) -> u32;
}

target!((0..GPUS.len() as u32).map(seed), run);

fn seed(target: u32) -> Vec<u8> {
    let numbers = Numbers {
        addresses: [0x1000, 0x10_0000, 0x100_0000],
        marker: [1, 0x4000, 0x100, 0],
        trace: [3, 4 << 20, 1 << 32, 3 << 32],
        target,
        shape: [1, 2, 1, 16, 0, 0],
        events: [[0, 0, 4, 0], [1, 1, 15, 0], [4, 0, 2, 0], [5, 0, 1, 0]],
        sampled: [[4, 15], [5, 3]],
        counts: [3, 1],
        ..Numbers::default()
    };
    // SAFETY: the struct is whole numbers, with no gaps.
    [
        &unsafe { std::mem::transmute::<Numbers, [u8; size_of::<Numbers>()]>(numbers) }[..],
        &[0; 64],
    ]
    .concat()
}

fn run(input: &[u8]) {
    let Some((numbers, written)) = input.split_first_chunk() else {
        return;
    };
    // SAFETY: any bytes are whole numbers.
    let numbers = unsafe { std::mem::transmute::<[u8; size_of::<Numbers>()], Numbers>(*numbers) };
    let target = CString::new(GPUS[numbers.target as usize % GPUS.len()]).unwrap();
    let gpu = Gpu(target.as_ptr(), numbers.shape, numbers.tables);
    let events = numbers
        .events
        .map(|[block, rest @ ..]| Event(BLOCKS[block as usize % BLOCKS.len()].as_ptr(), rest));
    let counters = Counters(
        events.as_ptr(),
        events.len().min(numbers.counts[0] as usize),
        numbers.flags,
    );
    let trace = Trace(
        numbers.trace,
        numbers.sampled.as_ptr(),
        numbers.sampled.len().min(numbers.counts[1] as usize),
    );
    let [address, output, data] = numbers.addresses;

    let mut sizes = [0; 3];
    let mut streams = [[0; 10]; 3];
    let error = &mut [0; 256];
    // Room for the commands, the GPU's output, and results of up to eight words.
    let room = |[dwords, bytes, results]: Sizes| {
        (
            vec![0; dwords],
            Vec::from_iter(written.iter().copied().chain([0]).cycle().take(bytes)),
            vec![0; 8 * results],
        )
    };
    let commands = |dwords: &mut [u32]| Commands(dwords.as_mut_ptr(), dwords.len(), address);
    let streams = streams.as_mut_ptr();
    // SAFETY: each struct is laid out as in the header, and each pointer has the room that is stated with it.
    unsafe {
        wavetap_marker_build(
            &gpu,
            &numbers.marker,
            &commands(&mut [0; 128]),
            streams,
            error,
        );
        if wavetap_counters_measure(&gpu, &counters, &mut sizes, error) == OK {
            let (mut dwords, bytes, mut results) = room(sizes);
            let bytes = bytes.as_ptr();
            let results = results.as_mut_ptr();
            let built = wavetap_counters_build(
                &gpu,
                &counters,
                &commands(&mut dwords),
                output,
                streams,
                error,
            );
            let parsed =
                wavetap_counters_parse(&gpu, &counters, bytes, sizes[1], results, sizes[2], error);
            assert!((built != SHORT_BUFFER || !output.is_multiple_of(8)) && parsed == OK);
        }
        if wavetap_trace_measure(&gpu, &trace, &mut sizes, error) == OK {
            let (mut dwords, bytes, mut results) = room(sizes);
            let bytes = bytes.as_ptr();
            let results = results.as_mut_ptr();
            let built = wavetap_trace_build(
                &gpu,
                &trace,
                &commands(&mut dwords),
                output,
                data,
                streams,
                error,
            );
            let parsed = wavetap_trace_parse(
                &gpu, &trace, bytes, sizes[1], data, results, sizes[2], error,
            );
            assert!(built != SHORT_BUFFER && parsed != SHORT_BUFFER);
        }
    }
}
