//! The plugin's end: C functions over a [`Family`].
//!
//! Every function here requires handles that came from this table, and a decoder's handle to be open and in one
//! thread's hands. [`Imported`](crate::Imported) sees to that.
#![allow(unsafe_code)]

use crate::table::{
    DecoderHandle, Description, FamilyHandle, HEADER, Piece, Receiver, Sink, Slice, SliceMut,
    Stretch, Table,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavetap_core::chip::Chip;
use wavetap_core::isa::{Instruction, OccupancyLimits, SampleKernels};
use wavetap_core::sqtt::{
    self, Decoder, Detail, Location, Records, Step, Summary, Survey, SurveyCounts, TraceInfo,
};
use wavetap_core::{Family, Gfx};

impl Table {
    /// The table of `family`. [`export!`](crate::export!) calls this.
    pub const fn new(family: &'static &'static dyn Family) -> Self {
        Self {
            header: HEADER,
            family: std::ptr::from_ref(family).cast(),
            describe,
            sheet,
            chip,
            classify,
            classify_text,
            matrix_cycles,
            occupancy_limits,
            sample_kernels,
            recognise,
            write_trace,
            open_decoder,
            feed,
            finish,
            close_decoder,
            survey,
            fork,
            seam,
        }
    }
}

/// The result of `call`, or `None` if it panics. The panic's message has gone to standard error by then.
fn guarded<T>(call: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(call)).ok().flatten()
}

fn ask<T>(handle: FamilyHandle, call: impl FnOnce(&'static dyn Family) -> Option<T>) -> Option<T> {
    // SAFETY: the handle is the one that `Table::new` made of a `&'static &'static dyn Family`.
    let family = unsafe { *handle.cast::<&'static dyn Family>() };
    guarded(|| call(family))
}

fn drive<T>(handle: DecoderHandle, call: impl FnOnce(&mut dyn Decoder) -> T) -> Option<T> {
    // SAFETY: the handle is a box that `into_handle` leaked, which is still open and which no other thread is using.
    let decoder = unsafe { &mut *handle.cast::<Box<dyn Decoder>>() };
    guarded(|| Some(call(decoder.as_mut())))
}

fn answer<T>(out: &mut T, value: Option<T>) -> bool {
    value.map(|value| *out = value).is_some()
}

fn send(out: &Receiver, bytes: &[u8]) {
    // SAFETY: the host made `out` for the running call, with the context that its function takes.
    unsafe { (out.take)(out.context, Slice::new(bytes)) }
}

fn into_handle(decoder: Option<Box<dyn Decoder>>) -> DecoderHandle {
    decoder.map_or(std::ptr::null_mut(), |decoder| {
        Box::into_raw(Box::new(decoder)).cast()
    })
}

unsafe extern "C" fn describe(family: FamilyHandle, out: &mut Description) -> bool {
    let description = ask(family, |family| {
        let name = Slice::new(family.name().as_bytes());
        Some(Description {
            name,
            targets: Slice::new(family.targets()),
            products: Slice::new(family.products()),
            peaks: Slice::new(family.peaks()),
            sampling: Slice::new(family.sampling()),
        })
    });
    answer(out, description)
}

unsafe extern "C" fn sheet(
    family: FamilyHandle,
    index: usize,
    out: &mut Slice<'static, u8>,
) -> bool {
    answer(
        out,
        ask(family, |family| {
            Some(Slice::new(family.sheets().get(index)?.as_bytes()))
        }),
    )
}

unsafe extern "C" fn chip(family: FamilyHandle, gfx: Gfx) -> Option<&'static Chip> {
    ask(family, |family| family.chip(gfx))
}

unsafe extern "C" fn classify(
    family: FamilyHandle,
    gfx: Gfx,
    code: Slice<'_, u8>,
    out: SliceMut<'_, Instruction>,
) -> usize {
    ask(family, |family| {
        Some(family.classify(gfx, code.get(), out.get()))
    })
    .unwrap_or(0)
}

unsafe extern "C" fn classify_text(
    family: FamilyHandle,
    gfx: Gfx,
    text: Slice<'_, u8>,
    size: u32,
    out: &mut Instruction,
) -> bool {
    let instruction = ask(family, |family| {
        family.classify_text(gfx, str::from_utf8(text.get()).ok()?, size)
    });
    answer(out, instruction)
}

unsafe extern "C" fn matrix_cycles(
    family: FamilyHandle,
    gfx: Gfx,
    instruction: &Instruction,
    out: &mut u32,
) -> bool {
    answer(
        out,
        ask(family, |family| family.matrix_cycles(gfx, instruction)),
    )
}

unsafe extern "C" fn occupancy_limits(
    family: FamilyHandle,
    gfx: Gfx,
    out: &mut OccupancyLimits,
) -> bool {
    answer(out, ask(family, |family| family.occupancy_limits(gfx)))
}

unsafe extern "C" fn sample_kernels(
    family: FamilyHandle,
    gfx: Gfx,
    out: &mut SampleKernels,
) -> bool {
    answer(out, ask(family, |family| family.sample_kernels(gfx)))
}

unsafe extern "C" fn recognise(
    family: FamilyHandle,
    trace: Slice<'_, u8>,
    out: &mut TraceInfo,
) -> bool {
    answer(out, ask(family, |family| family.recognise(trace.get())))
}

unsafe extern "C" fn write_trace(
    family: FamilyHandle,
    gfx: Gfx,
    target: Location,
    steps: Slice<'_, Step>,
    out: &Receiver,
) -> bool {
    let trace = ask(family, |family| {
        family.write_trace(gfx, target, steps.get())
    });
    let Some(trace) = trace else {
        return false;
    };
    send(out, &trace);
    true
}

unsafe extern "C" fn open_decoder(
    family: FamilyHandle,
    trace: Slice<'_, u8>,
    detail: Detail,
) -> DecoderHandle {
    into_handle(ask(family, |family| family.decoder(trace.get(), detail)))
}

unsafe extern "C" fn survey(
    family: FamilyHandle,
    stretch: Stretch<'_>,
    counts: &mut SurveyCounts,
    tokens: &Receiver,
) -> bool {
    let survey = ask(family, |family| {
        let bytes = stretch.start..stretch.end;
        family.survey(stretch.trace.get(), stretch.window.get(), bytes)
    });
    let Some(survey) = survey else {
        return false;
    };
    *counts = survey.counts;
    send(tokens, &survey.tokens);
    true
}

unsafe extern "C" fn fork(
    decoder: DecoderHandle,
    counts: &SurveyCounts,
    tokens: Slice<'_, u8>,
) -> DecoderHandle {
    let skipped = Survey {
        counts: *counts,
        tokens: tokens.get().to_vec(),
    };
    into_handle(drive(decoder, |decoder| decoder.fork(&skipped)).flatten())
}

unsafe extern "C" fn seam(
    decoder: DecoderHandle,
    summary: &mut Summary,
    longest_life: &mut u64,
    snapshot: &Receiver,
) -> bool {
    let Some(seam) = drive(decoder, |decoder| decoder.seam()).flatten() else {
        return false;
    };
    *summary = seam.summary;
    *longest_life = seam.longest_life;
    send(snapshot, &seam.snapshot.0);
    true
}

unsafe extern "C" fn feed(
    decoder: DecoderHandle,
    window: Slice<'_, u8>,
    last: bool,
    sink: &Sink,
    used: &mut usize,
) -> bool {
    answer(
        used,
        drive(decoder, |decoder| {
            decoder.feed(window.get(), last, &mut HostSink(sink))
        }),
    )
}

unsafe extern "C" fn finish(decoder: DecoderHandle, sink: &Sink, out: &mut Summary) -> bool {
    answer(
        out,
        drive(decoder, |decoder| decoder.finish(&mut HostSink(sink))),
    )
}

unsafe extern "C" fn close_decoder(decoder: DecoderHandle) {
    // SAFETY: the handle is a box that `into_handle` leaked, and the host does not use it again.
    let decoder = unsafe { Box::from_raw(decoder.cast::<Box<dyn Decoder>>()) };
    let _ = catch_unwind(AssertUnwindSafe(|| drop(decoder)));
}

struct HostSink<'a>(&'a Sink);

impl sqtt::Sink for HostSink<'_> {
    fn records(&mut self, records: Records<'_>) {
        let (kind, bytes) = records.to_raw();
        // SAFETY: the host made the sink for the running call, with the context that its functions take.
        unsafe { (self.0.records)(self.0.context, kind, Slice::new(bytes)) }
    }

    fn piece(&mut self, piece: sqtt::Piece<'_>) -> usize {
        let piece = Piece {
            wave: &piece.wave,
            instructions: SliceMut::new(piece.instructions),
            ready: piece.ready,
            anchors: Slice::new(piece.anchors),
            timeline: Slice::new(piece.timeline),
            last: piece.last,
        };
        // SAFETY: as in `records`.
        unsafe { (self.0.piece)(self.0.context, piece) }
    }

    fn horizon(&mut self, time: i64) {
        // SAFETY: as in `records`.
        unsafe { (self.0.horizon)(self.0.context, time) }
    }
}
