//! No panic crosses the table, in either direction.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use wavetap_core::catalogue::{CounterCatalogue, Product};
use wavetap_core::chip::{Chip, ChipTables};
use wavetap_core::isa::{
    Instruction, InstructionSets, KernelTables, OccupancyLimits, SampleKernels,
};
use wavetap_core::sqtt::{Decoder, Detail, Piece, Records, Sink, Summary, TraceFormats, TraceInfo};
use wavetap_core::{Family, Gfx, Target};
use wavetap_plugin::Imported;

/// A family that panics at nearly everything. Its decoder gets through one window, and then panics too.
struct Faulty;

wavetap_plugin::export!(Faulty);

impl Family for Faulty {
    fn name(&self) -> &str {
        "faulty"
    }

    fn targets(&self) -> &[Target] {
        &[]
    }
}

impl CounterCatalogue for Faulty {
    fn products(&self) -> &[Product] {
        &[]
    }

    fn sheets(&self) -> &[&str] {
        &[]
    }
}

impl ChipTables for Faulty {
    fn chip(&self, _: Gfx) -> Option<&'static Chip> {
        panic!("chip")
    }
}

impl InstructionSets for Faulty {
    fn classify(&self, _: Gfx, _: &[u8], _: &mut [Instruction]) -> usize {
        panic!("classify")
    }

    fn matrix_cycles(&self, _: Gfx, _: &Instruction) -> Option<u32> {
        panic!("matrix_cycles")
    }
}

impl KernelTables for Faulty {
    fn occupancy_limits(&self, _: Gfx) -> Option<OccupancyLimits> {
        panic!("occupancy_limits")
    }

    fn sample_kernels(&self, _: Gfx) -> Option<SampleKernels> {
        panic!("sample_kernels")
    }
}

impl TraceFormats for Faulty {
    fn recognise(&self, _: &[u8]) -> Option<TraceInfo> {
        panic!("recognise")
    }

    fn decoder(&self, _: &[u8], _: Detail) -> Option<Box<dyn Decoder>> {
        Some(Box::new(Self))
    }
}

impl Decoder for Faulty {
    fn feed(&mut self, window: &[u8], last: bool, sink: &mut dyn Sink) -> usize {
        assert!(!last, "the plugin's panic");
        sink.horizon(1);
        sink.horizon(2);
        window.len()
    }

    fn finish(&mut self, _: &mut dyn Sink) -> Summary {
        Summary::default()
    }
}

struct Horizons<F>(F);

impl<F: FnMut(i64)> Sink for Horizons<F> {
    fn records(&mut self, _: Records<'_>) {}

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        piece.ready
    }

    fn horizon(&mut self, time: i64) {
        self.0(time);
    }
}

fn imported() -> Imported {
    // SAFETY: this program exports the table itself.
    unsafe { Imported::new(&WAVETAP_PLUGIN) }.unwrap()
}

#[test]
fn a_call_that_panics_has_no_answer() {
    let family = imported();
    let gfx = Gfx::new(9, 4, 2);
    assert!(family.chip(gfx).is_none() && family.recognise(&[0; 8]).is_none());
    assert!(family.occupancy_limits(gfx).is_none() && family.sample_kernels(gfx).is_none());
    assert_eq!(
        family.classify(gfx, &[0; 4], &mut [Instruction::UNKNOWN]),
        0
    );
    assert_eq!(family.matrix_cycles(gfx, &Instruction::UNKNOWN), None);
}

#[test]
fn a_decoder_that_panics_keeps_what_it_gave_and_reports_where_it_stopped() {
    let mut decoder = imported().decoder(&[], Detail::PIECES).unwrap();
    let mut seen = Vec::new();
    let mut sink = Horizons(|time| seen.push(time));
    assert_eq!(
        (
            decoder.feed(&[0; 100], false, &mut sink),
            decoder.feed(&[0; 50], true, &mut sink)
        ),
        (100, 50)
    );
    let summary = decoder.finish(&mut sink);
    assert_eq!(
        (summary.damage.stops_decoding(), summary.damage_offset, seen),
        (true, 100, vec![1, 2])
    );
}

#[test]
fn a_panic_of_the_host_s_sink_comes_out_on_the_host_s_side() {
    let mut decoder = imported().decoder(&[], Detail::PIECES).unwrap();
    let mut sink = Horizons(|time| std::panic::panic_any(time));
    let panic =
        catch_unwind(AssertUnwindSafe(|| decoder.feed(&[0; 8], false, &mut sink))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&1i64));
}
