//! Thread trace: its sizes, its streams and markers, and what each engine wrote.

use crate::boundary::{
    Array, Failure, Message, Out, Status, defined, fill, given, report, slice, slice_mut,
};
use crate::gpu::{CommandMemory, Device, Stream, open, write_commands};
use std::mem::MaybeUninit;
use wavetap_core::GpuAddress;
use wavetap_core::aql::AqlPacket;
use wavetap_core::trace_control::{self, Buffers, Trace, TraceCounter};

const OCCUPANCY_ONLY: u32 = 1;
const NO_TIMESTAMPS: u32 = 2;

const UNLOAD: u32 = 1;
const FROM_START: u32 = 2;

/// `wavetap_trace`.
#[repr(C)]
struct TraceRequest {
    engine_mask: u64,
    buffer_bytes: u64,
    target_cu: u32,
    simd_select: u32,
    flags: u32,
    counter_period: u32,
    /// Each is an event and a SIMD mask.
    counters: Array<[u32; 2]>,
}

/// `wavetap_trace_sizes`.
#[repr(C)]
struct Sizes {
    command_dwords: usize,
    control_bytes: usize,
    engines: usize,
}

/// `wavetap_engine_trace`.
#[repr(C)]
struct EngineTrace {
    offset: u64,
    bytes: u64,
    start_clock: u64,
    stop_clock: u64,
    header: [u8; 8],
    header_bytes: u32,
    engine: u32,
    flags: u32,
}

/// `wavetap_marker`.
#[repr(C)]
struct Marker {
    id: u64,
    address: GpuAddress,
    bytes: u64,
    flags: u32,
}

impl From<trace_control::EngineTrace> for EngineTrace {
    fn from(traced: trace_control::EngineTrace) -> Self {
        let failed = traced.error || traced.overrun.is_some();
        let dropped = traced.dropped.is_some_and(|count| count > 0);
        Self {
            offset: traced.offset,
            bytes: traced.bytes,
            start_clock: traced.start_clock,
            stop_clock: traced.stop_clock,
            header: traced.header.unwrap_or(0).to_le_bytes(),
            header_bytes: traced
                .header
                .map_or(0, |header| size_of_val(&header) as u32),
            engine: traced.engine.0.into(),
            flags: u32::from(traced.full) | u32::from(failed) << 1 | u32::from(dropped) << 2,
        }
    }
}

fn lay_out(
    device: Option<&Device>,
    asked: Option<&TraceRequest>,
) -> Result<Trace<'static>, Failure> {
    let gpu = open(device)?;
    let asked = given(asked, "trace")?;
    let flags = defined(asked.flags, OCCUPANCY_ONLY | NO_TIMESTAMPS, "trace->flags")?;
    let mut settings = trace_control::Settings::default();
    settings.engine_mask = asked.engine_mask;
    settings.buffer_bytes = asked.buffer_bytes;
    settings.target_cu = asked.target_cu;
    settings.simd_select = asked.simd_select;
    settings.occupancy_only = flags & OCCUPANCY_ONLY != 0;
    settings.timestamps = flags & NO_TIMESTAMPS == 0;
    for &[event, simd_mask] in asked.counters.get("trace->counters")? {
        settings.add_counter(TraceCounter::new(event, simd_mask))?;
        settings.counter_period = Some(asked.counter_period);
    }
    Ok(Trace::new(&gpu, &settings)?)
}

#[unsafe(no_mangle)]
extern "C" fn wavetap_trace_measure(
    device: Option<&Device>,
    settings: Option<&TraceRequest>,
    sizes: Out<'_, Sizes>,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        let trace = lay_out(device, settings)?;
        let trace_control::Sizes {
            commands,
            control_bytes,
            ..
        } = trace.sizes()?;
        given(sizes, "sizes")?.write(Sizes {
            command_dwords: commands,
            control_bytes,
            engines: trace.parts().count(),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn wavetap_trace_build(
    device: Option<&Device>,
    settings: Option<&TraceRequest>,
    commands: Option<&CommandMemory>,
    control: GpuAddress,
    data: GpuAddress,
    streams: Out<'_, [Stream; 2]>,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        let trace = lay_out(device, settings)?;
        let built = write_commands(commands, |dwords, address| {
            trace.build(dwords, address, &Buffers::new(control, &[data]))
        })?;
        given(streams, "streams")?.write([
            Stream::new(built.start, built.start_dwords),
            Stream::new(built.stop, built.stop_dwords),
        ]);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wavetap_trace_parse(
    device: Option<&Device>,
    settings: Option<&TraceRequest>,
    control: *const u8,
    control_bytes: usize,
    data: GpuAddress,
    engines: *mut MaybeUninit<EngineTrace>,
    capacity: usize,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        // SAFETY: the caller lends both buffers for the call.
        let (control, room) = unsafe {
            (
                slice(control, control_bytes, "control")?,
                slice_mut(engines, capacity, "engines")?,
            )
        };
        fill(
            room,
            lay_out(device, settings)?
                .results(control, data)?
                .map(EngineTrace::from),
            "engines",
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn wavetap_marker_build(
    device: Option<&Device>,
    marker: Option<&Marker>,
    commands: Option<&CommandMemory>,
    stream: Out<'_, Stream>,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        let gpu = open(device)?;
        let &Marker {
            id,
            address,
            bytes,
            flags,
        } = given(marker, "marker")?;
        let marker = match defined(flags, UNLOAD | FROM_START, "marker->flags")? & UNLOAD {
            0 => trace_control::Marker::load(id, address, bytes),
            _ => trace_control::Marker::unload(id),
        };
        let built = write_commands(commands, |dwords, address| {
            let length = marker
                .from_start(flags & FROM_START != 0)
                .write(&gpu, dwords)?;
            Ok(Stream::new(
                AqlPacket::pm4(gpu.chip(), address, length)?,
                0..length,
            ))
        })?;
        given(stream, "stream")?.write(built);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::boundary::c::{array, call};

    #[test]
    fn a_trace_is_the_builders_and_only_gfx9s_engines_need_a_header() {
        let control = GpuAddress(0x20_0000);
        let data = GpuAddress(0x1_0000_0000);
        let mut native = trace_control::Settings::default();
        native.engine_mask = 2;
        native.buffer_bytes = 1 << 26;
        native.target_cu = 1;
        native.simd_select = 3;
        let counters = array(Vec::new());
        let asked = TraceRequest {
            engine_mask: 2,
            buffer_bytes: 1 << 26,
            target_cu: 1,
            simd_select: 3,
            flags: 0,
            counter_period: 0,
            counters,
        };
        for device in Device::of_each_family() {
            let gpu = open(Some(&device)).unwrap();
            let device = Some(&device);
            let asked = Some(&asked);
            let sizes =
                call(|sizes, error| wavetap_trace_measure(device, asked, sizes, error)).unwrap();
            let mut dwords = vec![0; sizes.command_dwords];
            let mut expected = vec![0; sizes.command_dwords];
            let memory = CommandMemory::of(&mut dwords);
            call(|out, error| {
                wavetap_trace_build(device, asked, Some(&memory), control, data, out, error)
            })
            .unwrap();
            let trace = Trace::new(&gpu, &native).unwrap();
            trace
                .build(
                    &mut expected,
                    CommandMemory::ADDRESS,
                    &Buffers::new(control, &[data]),
                )
                .unwrap();
            assert_eq!((dwords, sizes.engines), (expected, 1));

            let records = vec![0; sizes.control_bytes];
            // SAFETY: both buffers are as large as is said.
            let parse = |engine: Out<'_, EngineTrace>, error: Out<'_, Message>| unsafe {
                wavetap_trace_parse(
                    device,
                    asked,
                    records.as_ptr(),
                    records.len(),
                    data,
                    engine.unwrap(),
                    1,
                    error,
                )
            };
            let engine = call(parse).unwrap();
            assert_eq!(
                (engine.engine, engine.header_bytes),
                (1, if gpu.topology().gfx.major == 9 { 8 } else { 0 })
            );
        }
    }
}
