//! Every record of a trace as one line of JSON, under the field names of AMD's C structs.

use crate::capture::TracedDispatch;
use crate::decode::{Delivery, Info, Stitched};
use std::io::{self, Write};
use wavetap_core::sqtt::{Location, Origin, Pc, Records};

/// The version of this format, which the first line carries.
const VERSION: u32 = 1;

/// Writes `{"record":"kind"` and then each number under its name, and leaves the object open.
macro_rules! open {
    ($out:expr, $kind:literal $(, $name:ident = $value:expr)*) => {
        write!($out, concat!(r#"{{"record":""#, $kind, "\"" $(, ",\"", stringify!($name), "\":{}")*) $(, $value)*)
    };
}

/// The same, as a whole line.
macro_rules! record {
    ($out:expr, $($rest:tt)*) => {
        open!($out, $($rest)*).and_then(|()| $out.write_all(b"}\n"))
    };
}

struct Address(Pc);

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            r#"{{"address":{},"code_object_id":{}}}"#,
            self.0.address, self.0.code_object
        )
    }
}

/// Whether a file that starts like this is one of ours.
pub(super) fn is_records(start: &str) -> bool {
    start.starts_with(r#"{"record":"gfxip","#)
}

/// The first record, which has the marks that hold for all the others.
fn write_first(out: &mut impl Write, major: u8, dispatch: &TracedDispatch) -> io::Result<()> {
    let mut first = serde_json::json!({ "record": "gfxip", "gfxip": major, "version": VERSION });
    if dispatch.simulated {
        first["simulated"] = true.into();
    }
    if !dispatch.disturbed().is_empty() {
        first["disturbed"] = serde_json::json!(dispatch.disturbed());
    }
    writeln!(out, "{first}")
}

pub(super) fn write(
    out: &mut impl Write,
    delivery: Delivery<'_>,
    dispatch: &TracedDispatch,
) -> io::Result<()> {
    match delivery {
        Delivery::Generation(major) => write_first(out, major, dispatch),
        Delivery::RealtimeHz(hertz) => record!(out, "rt_frequency", rt_frequency = hertz),
        Delivery::Records(records) => write_records(out, records),
        Delivery::Wave(wave) => write_wave(out, wave),
        Delivery::Info(info) => {
            let name = match info {
                Info::DataLost => r#""DATA_LOST""#,
                Info::StitchIncomplete => r#""STITCH_INCOMPLETE""#,
                Info::WaveIncomplete => r#""WAVE_INCOMPLETE""#,
            };
            record!(out, "info", info = info as u8, name = name)
        }
    }
}

#[rustfmt::skip]
fn write_records(out: &mut impl Write, records: Records<'_>) -> io::Result<()> {
    match records {
        Records::Occupancy(batch) => batch.iter().try_for_each(|r| record!(
            out, "occupancy", pc = Address(r.pc), time = r.time, cu = r.location.cu, simd = r.location.simd,
            wave_id = r.location.slot, start = u8::from(r.is_start()), me_id = r.origin.me, pipe_id = r.origin.pipe,
            is_ext = u8::from(r.is_extended()), workgroup_id = r.origin.workgroup, cluster_id = r.origin.cluster
        )),
        Records::Dispatches(batch) => batch.iter().try_for_each(|r| record!(
            out, "dispatch", time = r.time, me_id = r.me, pipe_id = r.pipe, user_sgprs = r.user_sgprs, flags = r.flags,
            vgprs = r.vgprs, sgprs = r.sgprs, lds_size = r.lds_bytes, thread_dim_x = r.workgroup[0],
            thread_dim_y = r.workgroup[1], thread_dim_z = r.workgroup[2], dispatch_pkt_addr = 0, byte_offset = 0,
            entry_point = Address(r.entry)
        )),
        Records::Events(batch) => batch.iter().try_for_each(|r| record!(
            out, "event", time = r.time, type = r.kind.0, me_id = r.me, pipe_id = r.pipe, flags = r.flags,
            payload = r.payload, byte_offset = 0
        )),
        Records::Counters(batch) => batch.iter().try_for_each(|r| record!(
            out, "perfevent", time = r.time, events0 = r.values[0], events1 = r.values[1], events2 = r.values[2],
            events3 = r.values[3], CU = r.cu, bank = r.bank
        )),
        Records::ShaderData(batch) => batch.iter().try_for_each(|r| record!(
            out, "shaderdata", time = r.time, value = r.value, cu = r.location.cu, simd = r.location.simd,
            wave_id = r.location.slot, flags = r.flags
        )),
        Records::Realtime(batch) => batch.iter().try_for_each(|r| record!(
            out, "realtime", shader_clock = r.time, realtime_clock = r.ticks
        )),
        Records::OtherSimd(batch) => batch.iter().try_for_each(|r| record!(
            out, "inst_other_simd", time = r.time, cycles = r.cycles, wgp = r.cu, category = r.category.0
        )),
        _ => Ok(()),
    }
}

#[rustfmt::skip]
fn write_wave(out: &mut impl Write, piece: &Stitched<'_>) -> io::Result<()> {
    let wave = piece.wave;
    let Location { cu, simd, slot } = piece.wave.location;
    let Origin { me, pipe, workgroup, cluster, .. } = wave.origin;
    open!(
        out, "wave", cu = cu, simd = simd, wave_id = slot, contexts = wave.contexts, dispatcher = me << 4 | pipe,
        workgroup_id = workgroup, cluster_id = cluster, begin_time = wave.begin, end_time = wave.end,
        timeline_size = piece.timeline.len(), instructions_size = piece.instructions.len()
    )?;
    out.write_all(br#","timeline_array":"#)?;
    write_rows(out, piece.timeline.iter().map(|span| (span.state().0, span.cycles())))?;
    out.write_all(br#","instructions_array":"#)?;
    write_rows(out, piece.instructions.iter().zip(piece.lines).map(|(one, line)| {
        let Pc { code_object, address } = piece.program[*line].pc;
        (one.time(), one.stall(), one.duration(), one.category().0, code_object, address)
    }))?;
    out.write_all(b"}\n")
}

fn write_rows(
    out: &mut impl Write,
    rows: impl Iterator<Item: serde::Serialize> + Clone,
) -> io::Result<()> {
    Ok(serde_json::to_writer(out, &super::Rows(rows))?)
}
