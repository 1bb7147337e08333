//! wavetap as a GPU runtime or firmware would embed it: a static library with no `std` and no allocator.
//!
//! It has no `#[global_allocator]`, so it would not build if `wavetap-core` or any arch crate needed one.
//! `main.c` calls it.

#![no_std]

use core::slice;
use wavetap_core::chip::Chip;
use wavetap_core::counters::{Event, Layout, Request};
use wavetap_core::sqtt::{Dialect, tokens};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_core::{Gfx, GpuAddress};

/// The SQ event that counts launched waves, on every one of these chips.
const SQ_WAVES: u32 = 4;

const CHIPS: [&Chip; 5] = [
    &wavetap_gfx9::GFX90A,
    &wavetap_mi300::GFX942,
    &wavetap_gfx11::GFX1100,
    &wavetap_gfx12::GFX1201,
    &wavetap_mi400::GFX1250,
];

/// A device, as the caller's driver describes it.
#[repr(C)]
pub struct Device {
    gfx: Gfx,
    xccs: u32,
    shader_engines: u32,
    arrays_per_engine: u32,
    compute_units: u32,
}

/// The AQL packets that go before and after a kernel.
#[repr(C)]
pub struct Packets {
    start: [u32; 16],
    read: [u32; 16],
    stop: [u32; 16],
    output_bytes: usize,
}

/// Makes the packets that count a kernel's waves into the buffer at `output`. Returns false if it cannot.
///
/// # Safety
///
/// `commands` points to `capacity` dwords, which the GPU sees at the same address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn count_waves(
    device: &Device,
    commands: *mut u32,
    capacity: usize,
    output: u64,
    packets: &mut Packets,
) -> bool {
    let address = GpuAddress(commands.addr() as u64);
    // SAFETY: the caller promises that this is its buffer.
    let commands = unsafe { slice::from_raw_parts_mut(commands, capacity) };
    build(device, commands, address, GpuAddress(output))
        .map(|built| *packets = built)
        .is_some()
}

fn build(
    device: &Device,
    commands: &mut [u32],
    address: GpuAddress,
    output: GpuAddress,
) -> Option<Packets> {
    let &Device {
        gfx,
        xccs,
        shader_engines,
        arrays_per_engine,
        compute_units,
    } = device;
    let chip = CHIPS.into_iter().find(|chip| chip.gfx == gfx)?;
    let gpu = Gpu::new(
        chip,
        &Topology::new(gfx, xccs, shader_engines, arrays_per_engine, compute_units),
    )
    .ok()?;
    let events = [Event::new(chip.block_named("SQ")?.id, 0, SQ_WAVES)];
    let mut layout = Layout::empty(&gpu);
    layout.plan(&Request::new(&events)).ok()?;
    let built = layout.build(commands, address, output).ok()?;
    let [start, read, stop] =
        [built.start, built.read, built.stop].map(|packet| *packet.fenced().dwords());
    Some(Packets {
        start,
        read,
        stop,
        output_bytes: layout.output_bytes(),
    })
}

/// Counts the tokens of a thread trace from any family. Returns -1 if it is from none.
///
/// # Safety
///
/// `trace` points to `bytes` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn count_tokens(trace: *const u8, bytes: usize) -> isize {
    fn count<D: Dialect>(trace: &[u8]) -> Option<isize> {
        tokens::<D>(trace).map(|tokens| tokens.count() as isize)
    }

    // SAFETY: the caller promises that this is its trace.
    let trace = unsafe { slice::from_raw_parts(trace, bytes) };
    let dialects = [
        count::<wavetap_gfx9::trace::Gfx9Trace>,
        count::<wavetap_gfx11::trace::Gfx10Trace>,
        count::<wavetap_gfx11::trace::Gfx11Trace>,
        count::<wavetap_gfx12::trace::Gfx12Trace>,
        count::<wavetap_mi400::trace::Mi400Trace>,
    ];
    dialects
        .into_iter()
        .find_map(|count| count(trace))
        .unwrap_or(-1)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}

/// The precompiled `core` of a hosted target refers to this, though nothing unwinds here.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}
