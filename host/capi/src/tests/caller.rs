//! A caller with its callbacks, and traces for it.

use crate::FAMILIES;
use crate::exports::*;
use crate::layouts::*;
use std::ffi::{c_char, c_void};
use wavetap_core::Gfx;
use wavetap_core::sqtt::{Category, Location, Step};

/// A GPU for each format of trace.
pub(super) const GPUS: [Gfx; 5] = [
    Gfx::new(9, 4, 2),
    Gfx::new(10, 3, 0),
    Gfx::new(11, 0, 0),
    Gfx::new(12, 0, 1),
    Gfx::new(12, 5, 0),
];
pub(super) const ID: u64 = 7;
pub(super) const BASE: u64 = 0x7f12_3400_0000;
pub(super) const ENTRY: u64 = 0x1100;
pub(super) const WAVE: Location = Location {
    cu: 1,
    simd: 0,
    slot: 2,
};

/// A program of four-byte instructions, the second with more text than is first given room for.
const PROGRAM: [&str; 3] = [
    "s_mov_b32 s0, 0",
    "v_add_f32_dpp v100, v101, v102 quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf bound_ctrl:1",
    "s_endpgm",
];

/// A launch at `time` of `threads` threads from `entry`, whose one wave issues `categories`.
pub(super) fn launch(time: u64, entry: u64, threads: u32, categories: &[Category]) -> Vec<Step> {
    let mut steps = vec![
        Step::dispatch(time, BASE + entry, [threads, 1, 1], [3, 4]),
        Step::wave_start(time + 8, WAVE, 0),
    ];
    steps.extend(
        (2..)
            .zip(categories)
            .map(|(turn, category)| Step::issue(time + 8 * turn, WAVE, *category, 1)),
    );
    steps.push(Step::wave_end(time + 80, WAVE));
    steps
}

/// A trace of `steps`, after the code object's marker.
pub(super) fn trace_of(gfx: Gfx, steps: &[Step]) -> Vec<u8> {
    let steps =
        Vec::from_iter(Step::code_object(0, ID as u32, BASE, 0x4000).chain(steps.iter().copied()));
    FAMILIES
        .get(gfx)
        .unwrap()
        .write_trace(gfx, WAVE, &steps)
        .unwrap()
}

/// A trace of launches of the program, with 1, 2 and so on threads.
pub(super) fn trace(gfx: Gfx, launches: u32) -> Vec<u8> {
    let one = |threads| {
        launch(
            100 * u64::from(threads),
            ENTRY,
            threads,
            &[Category::SALU, Category::VALU],
        )
    };
    trace_of(gfx, &Vec::from_iter((1..=launches).flat_map(one)))
}

/// The addresses of a wave that ran the program.
pub(super) fn program_addresses() -> Vec<Pc> {
    Vec::from_iter((0..3).map(|line| Pc {
        address: ENTRY + 4 * line,
        code_object_id: ID,
    }))
}

#[derive(Debug, Default)]
pub(super) struct Caller {
    pub(super) traces: Vec<Vec<u8>>,
    lent: usize,
    /// Each delivery, with how many traces had been lent by then.
    pub(super) order: Vec<(usize, RecordType)>,
    pub(super) waves: Vec<Vec<Pc>>,
    pub(super) dispatches: Vec<Dispatch>,
    /// Each address that text was asked for, with the room on offer.
    pub(super) asked: Vec<(u64, u64)>,
    pub(super) answer: Option<Status>,
}

/// The caller that a callback was registered with.
fn caller<'a>(userdata: *mut c_void) -> &'a mut Caller {
    // SAFETY: every test passes a live `Caller`, and callbacks do not overlap.
    unsafe { &mut *userdata.cast() }
}

pub(super) extern "C" fn lend(buffer: *mut *mut u8, size: *mut u64, userdata: *mut c_void) -> u64 {
    let caller = caller(userdata);
    let Some(trace) = caller.traces.get_mut(caller.lent) else {
        return 0;
    };
    caller.lent += 1;
    // SAFETY: the library gives room for both.
    unsafe { (*buffer, *size) = (trace.as_mut_ptr(), trace.len() as u64) };
    1
}

pub(super) extern "C" fn take(
    kind: RecordType,
    records: *mut c_void,
    _: u64,
    userdata: *mut c_void,
) -> Status {
    let caller = caller(userdata);
    caller.order.push((caller.lent, kind));
    // SAFETY: the library gives one record of the named kind.
    unsafe {
        if kind == RecordType::Wave {
            let wave = *records.cast::<Wave>();
            let instructions = std::slice::from_raw_parts(
                wave.instructions_array,
                wave.instructions_size as usize,
            );
            caller.waves.push(
                instructions
                    .iter()
                    .map(|instruction| instruction.pc)
                    .collect(),
            );
        } else if kind == RecordType::Dispatch {
            caller.dispatches.push(*records.cast());
        }
    }
    caller.answer.unwrap_or(Status::SUCCESS)
}

pub(super) extern "C" fn give(
    text: *mut c_char,
    size: *mut u64,
    room: *mut u64,
    pc: Pc,
    userdata: *mut c_void,
) -> Status {
    // SAFETY: the library gives both numbers, and as much room for text as it says.
    unsafe {
        caller(userdata).asked.push((pc.address, *room));
        let Some(line) = PROGRAM.get((pc.address.wrapping_sub(ENTRY) / 4) as usize) else {
            return Status::ERROR;
        };
        if room.replace(line.len() as u64) < line.len() as u64 {
            return Status::OUT_OF_RESOURCES;
        }
        text.copy_from(line.as_ptr().cast(), line.len());
        *size = 4;
    }
    Status::SUCCESS
}

impl Caller {
    pub(super) fn with(traces: &[&[u8]]) -> Self {
        Self {
            traces: traces.iter().map(|trace| trace.to_vec()).collect(),
            ..Self::default()
        }
    }

    pub(super) fn userdata(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    pub(super) fn parse_data(&mut self) -> Status {
        // SAFETY: the callbacks keep the contract.
        unsafe {
            rocprof_trace_decoder_parse_data(Some(lend), Some(take), Some(give), self.userdata())
        }
    }

    pub(super) fn parse(&mut self, handle: HandleId, trace: &[u8]) -> Status {
        // SAFETY: as above, and the bytes are a slice.
        unsafe {
            rocprof_trace_decoder_parse(
                handle,
                trace.as_ptr().cast(),
                trace.len() as u64,
                Some(take),
                self.userdata(),
            )
        }
    }

    pub(super) fn scan(&mut self, handle: HandleId, number: u64, chunk: &[u8]) -> Status {
        let data = chunk.as_ptr().cast();
        let size = chunk.len() as u64;
        // SAFETY: as above.
        unsafe {
            rocprof_trace_decoder_quick_scan(
                handle,
                number,
                data,
                size,
                Some(take),
                self.userdata(),
            )
        }
    }
}
