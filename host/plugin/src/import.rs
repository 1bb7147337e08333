//! The host's end: a [`Family`] over a plugin's C functions.
#![allow(unsafe_code)]

use crate::table::{
    DecoderHandle, Description, HEADER, Header, Piece, Receiver, Sink, Slice, SliceMut, Stretch,
    Table, VERSION,
};
use bytemuck::Zeroable;
use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use wavetap_core::catalogue::{CounterCatalogue, Product};
use wavetap_core::chip::{Chip, ChipTables};
use wavetap_core::isa::{
    Instruction, InstructionSets, KernelTables, OccupancyLimits, SampleKernels,
};
use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::sqtt::{
    self, Damage, Decoder, Detail, Location, Records, Seam, Step, Summary, Survey, TraceFormats,
    TraceInfo,
};
use wavetap_core::{Family, Gfx, Target};

/// The reason that a table cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The symbol is not a plugin table.
    #[error("it is not a wavetap plugin")]
    NotAPlugin,
    /// The table has another ABI version.
    #[error(
        "it has plugin ABI version {0}, and this program has version {VERSION}; rebuild it for this release"
    )]
    Version(u32),
    /// The table has this ABI version, but another layout.
    #[error(
        "it was built from another revision of plugin ABI version {VERSION}; rebuild it for this release"
    )]
    Layout,
    /// The plugin failed to describe itself.
    #[error("it failed to describe itself")]
    Broken,
}

/// A family that a plugin serves.
///
/// If the plugin panics, the call has no answer; a decoder reports damage where it happened.
pub struct Imported {
    table: Table,
    name: &'static str,
    targets: &'static [Target],
    products: &'static [Product],
    peaks: &'static [Peaks],
    sampling: &'static [Sampling],
    sheets: Vec<&'static str>,
}

impl Imported {
    /// Checks a plugin's table and takes it up.
    ///
    /// # Safety
    ///
    /// `table` is what a library exports under [`SYMBOL`](crate::SYMBOL), in any version of this ABI, and the library
    /// is never unloaded.
    pub unsafe fn new(table: *const Table) -> Result<Self, Refusal> {
        // SAFETY: a table of any version starts with a header.
        match unsafe { table.cast::<Header>().read_unaligned() } {
            header if header.magic != HEADER.magic => return Err(Refusal::NotAPlugin),
            header if header.version != VERSION => return Err(Refusal::Version(header.version)),
            header if header != HEADER => return Err(Refusal::Layout),
            _ => {}
        }
        // SAFETY: the header says that the table has our layout.
        let table = unsafe { *table };
        let mut about = Description {
            name: Slice::new(&[]),
            targets: Slice::new(&[]),
            products: Slice::new(&[]),
            peaks: Slice::new(&[]),
            sampling: Slice::new(&[]),
        };
        // SAFETY: here and below, a table's functions get that table's family, and their library is still loaded.
        if !unsafe { (table.describe)(table.family, &mut about) } {
            return Err(Refusal::Broken);
        }
        let text =
            |bytes: Slice<'static, u8>| str::from_utf8(bytes.get()).map_err(|_| Refusal::Broken);
        let sheets = (0..).map_while(|index| {
            let mut sheet = Slice::new(&[]);
            // SAFETY: as above.
            unsafe { (table.sheet)(table.family, index, &mut sheet) }.then(|| text(sheet))
        });
        let name = text(about.name)?;
        let sheets = sheets.collect::<Result<_, _>>()?;
        Ok(Self {
            table,
            name,
            targets: about.targets.get(),
            products: about.products.get(),
            peaks: about.peaks.get(),
            sampling: about.sampling.get(),
            sheets,
        })
    }
}

impl Family for Imported {
    fn name(&self) -> &str {
        self.name
    }

    fn targets(&self) -> &[Target] {
        self.targets
    }

    fn peaks(&self) -> &[Peaks] {
        self.peaks
    }

    fn sampling(&self) -> &[Sampling] {
        self.sampling
    }
}

impl CounterCatalogue for Imported {
    fn products(&self) -> &[Product] {
        self.products
    }

    fn sheets(&self) -> &[&str] {
        &self.sheets
    }
}

impl ChipTables for Imported {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        // SAFETY: as in `new`.
        unsafe { (self.table.chip)(self.table.family, gfx) }
    }
}

impl InstructionSets for Imported {
    fn classify(&self, gfx: Gfx, code: &[u8], out: &mut [Instruction]) -> usize {
        // SAFETY: as in `new`.
        unsafe {
            (self.table.classify)(self.table.family, gfx, Slice::new(code), SliceMut::new(out))
        }
        .min(out.len())
    }

    fn classify_text(&self, gfx: Gfx, text: &str, size: u32) -> Option<Instruction> {
        let text = Slice::new(text.as_bytes());
        // SAFETY: as in `new`.
        filled(|instruction| unsafe {
            (self.table.classify_text)(self.table.family, gfx, text, size, instruction)
        })
    }

    fn matrix_cycles(&self, gfx: Gfx, instruction: &Instruction) -> Option<u32> {
        // SAFETY: as in `new`.
        filled(|cycles| unsafe {
            (self.table.matrix_cycles)(self.table.family, gfx, instruction, cycles)
        })
    }
}

impl KernelTables for Imported {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        // SAFETY: as in `new`.
        filled(|limits| unsafe { (self.table.occupancy_limits)(self.table.family, gfx, limits) })
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        // SAFETY: as in `new`.
        filled(|kernels| unsafe { (self.table.sample_kernels)(self.table.family, gfx, kernels) })
    }
}

/// The value that `call` writes, if it says that it has an answer.
fn filled<T: Zeroable>(call: impl FnOnce(&mut T) -> bool) -> Option<T> {
    let mut answer = T::zeroed();
    call(&mut answer).then_some(answer)
}

impl TraceFormats for Imported {
    fn recognise(&self, trace: &[u8]) -> Option<TraceInfo> {
        // SAFETY: as in `new`.
        filled(|info| unsafe { (self.table.recognise)(self.table.family, Slice::new(trace), info) })
    }

    fn decoder(&self, trace: &[u8], detail: Detail) -> Option<Box<dyn Decoder>> {
        // SAFETY: as in `new`.
        let handle =
            unsafe { (self.table.open_decoder)(self.table.family, Slice::new(trace), detail) };
        PluginDecoder::boxed(self.table, handle, 0)
    }

    fn survey(&self, trace: &[u8], window: &[u8], stretch: Range<usize>) -> Option<Survey> {
        let stretch = Stretch {
            trace: Slice::new(trace),
            window: Slice::new(window),
            start: stretch.start,
            end: stretch.end,
        };
        let mut counts = Zeroable::zeroed();
        // SAFETY: as in `new`.
        let tokens = received(|tokens| unsafe {
            (self.table.survey)(self.table.family, stretch, &mut counts, tokens)
        })?;
        Some(Survey { counts, tokens })
    }

    fn write_trace(&self, gfx: Gfx, target: Location, steps: &[Step]) -> Option<Vec<u8>> {
        // SAFETY: as in `new`.
        received(|trace| unsafe {
            (self.table.write_trace)(self.table.family, gfx, target, Slice::new(steps), trace)
        })
    }
}

/// The bytes that `call` sends, if it says that it has an answer.
fn received(call: impl FnOnce(&Receiver) -> bool) -> Option<Vec<u8>> {
    unsafe extern "C" fn take(all: *mut c_void, bytes: Slice<'_, u8>) {
        // SAFETY: the context is the vector below, which nothing else uses during the call.
        unsafe { &mut *all.cast::<Vec<u8>>() }.extend_from_slice(bytes.get());
    }
    let mut all = Vec::<u8>::new();
    let receiver = Receiver {
        context: (&raw mut all).cast(),
        take,
    };
    call(&receiver).then_some(all)
}

struct PluginDecoder {
    table: Table,
    handle: DecoderHandle,
    /// The bytes that it has decoded.
    offset: u64,
    /// After a panic its state cannot be trusted, so it is only closed.
    failed: bool,
}

// SAFETY: behind the handle is a `Box<dyn Decoder>`, which is `Send`, and nothing else points at it.
unsafe impl Send for PluginDecoder {}

/// No damage that a built-in decoder reports: it reads "the family's decoder cannot read on".
const PANICKED: Damage = Damage(u8::MAX);

impl PluginDecoder {
    /// The decoder behind `handle`, unless that is null. It starts at the byte `offset`.
    fn boxed(table: Table, handle: DecoderHandle, offset: u64) -> Option<Box<dyn Decoder>> {
        if handle.is_null() {
            return None;
        }
        Some(Box::new(Self {
            table,
            handle,
            offset,
            failed: false,
        }))
    }
}

impl Decoder for PluginDecoder {
    fn feed(&mut self, window: &[u8], last: bool, sink: &mut dyn sqtt::Sink) -> usize {
        let mut used = 0;
        // SAFETY: the handle is open and came from this table, and `&mut self` keeps other threads away.
        let feed = |sink: &Sink| unsafe {
            (self.table.feed)(self.handle, Slice::new(window), last, sink, &mut used)
        };
        self.failed = self.failed || !lend(sink, feed);
        self.offset += used as u64;
        if self.failed {
            window.len()
        } else {
            used.min(window.len())
        }
    }

    fn finish(&mut self, sink: &mut dyn sqtt::Sink) -> Summary {
        let mut summary = Summary::default();
        let finished = !self.failed
            && lend(sink, |sink| {
                // SAFETY: as in `feed`.
                unsafe { (self.table.finish)(self.handle, sink, &mut summary) }
            });
        if !finished {
            summary.damage = PANICKED;
            summary.damage_offset = self.offset;
        }
        summary
    }

    fn fork(&self, skipped: &Survey) -> Option<Box<dyn Decoder>> {
        if self.failed {
            return None;
        }
        let tokens = Slice::new(&skipped.tokens);
        // SAFETY: the handle is open and came from this table, and no other thread has it, as `Self` is not `Sync`.
        let handle = unsafe { (self.table.fork)(self.handle, &skipped.counts, tokens) };
        Self::boxed(self.table, handle, self.offset + skipped.counts.bytes)
    }

    fn seam(&mut self) -> Option<Seam> {
        if self.failed {
            return None;
        }
        let mut seam = Seam::default();
        // SAFETY: as in `feed`.
        seam.snapshot.0 = received(|state| unsafe {
            (self.table.seam)(
                self.handle,
                &mut seam.summary,
                &mut seam.longest_life,
                state,
            )
        })?;
        Some(seam)
    }
}

impl Drop for PluginDecoder {
    fn drop(&mut self) {
        // SAFETY: the handle is open, came from this table, and is not used again.
        unsafe { (self.table.close_decoder)(self.handle) }
    }
}

/// A sink while a plugin has it. If it panics, the panic waits here until the plugin has returned.
struct BorrowedSink<'a> {
    sink: &'a mut dyn sqtt::Sink,
    panic: Option<Box<dyn Any + Send>>,
}

fn lend(sink: &mut dyn sqtt::Sink, call: impl FnOnce(&Sink) -> bool) -> bool {
    let mut lent = BorrowedSink { sink, panic: None };
    let done = call(&Sink {
        context: (&raw mut lent).cast(),
        records,
        piece,
        horizon,
    });
    lent.panic.map_or(done, |panic| resume_unwind(panic))
}

fn deliver<T>(context: *mut c_void, call: impl FnOnce(&mut dyn sqtt::Sink) -> T) -> Option<T> {
    // SAFETY: the context is the `BorrowedSink` of the `lend` that is running, which leaves it alone until the plugin returns.
    let lent = unsafe { &mut *context.cast::<BorrowedSink<'_>>() };
    if lent.panic.is_some() {
        return None;
    }
    catch_unwind(AssertUnwindSafe(|| call(lent.sink)))
        .map_err(|panic| lent.panic = Some(panic))
        .ok()
}

unsafe extern "C" fn records(context: *mut c_void, kind: u32, bytes: Slice<'_, u8>) {
    deliver(context, |sink| {
        Records::from_raw(kind, bytes.get()).map(|records| sink.records(records))
    });
}

unsafe extern "C" fn piece(context: *mut c_void, piece: Piece<'_>) -> usize {
    let Piece {
        wave,
        instructions,
        ready,
        anchors,
        timeline,
        last,
    } = piece;
    let piece = sqtt::Piece::new(
        *wave,
        instructions.get(),
        (!last).then_some(ready),
        anchors.get(),
        timeline.get(),
    );
    deliver(context, |sink| sink.piece(piece)).unwrap_or(ready)
}

unsafe extern "C" fn horizon(context: *mut c_void, time: i64) {
    deliver(context, |sink| sink.horizon(time));
}
