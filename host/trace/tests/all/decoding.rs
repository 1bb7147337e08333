//! What the decoder's tests share: traces written token by token, and stitched to a listing.

use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::stitch::Stitcher;
use wavetap_core::sqtt::token::{Field, Kind, Token, Writer};
use wavetap_core::sqtt::{
    Category, Detail, Dialect, Event, Limit, Location, Occupancy, Pc, Piece, Realtime, Records,
    Sink, Span, Step, Summary, Wave, decoder, recognise, write_trace,
};

/// Where listings are loaded.
pub(crate) const BASE: u64 = 0x7f00_0000_1000;
pub(crate) const SLOT_0: Location = Location {
    cu: 0,
    simd: 0,
    slot: 0,
};

pub(crate) fn token<D: Dialect>(kind: Kind, fields: &[(Field, u64)]) -> Token<'static> {
    fields.iter().fold(
        D::FORMAT.layout(kind).unwrap().token(),
        |token, &(field, value)| token.with(field, value),
    )
}

/// A trace in which a wave starts at [`BASE`] in [`SLOT_0`] at cycle 100, followed by `tokens`.
pub(crate) fn after_start<D: Dialect>(tokens: &[Token<'_>]) -> Vec<u8> {
    let steps = [
        Step::dispatch(0, BASE, [64, 1, 1], [0, 0]),
        Step::wave_start(100, SLOT_0, 0),
    ];
    let mut writer = Writer::new(write_trace::<D>(SLOT_0, &steps));
    tokens.iter().for_each(|token| writer.push(*token));
    [writer.finish(), vec![0; 32]].concat()
}

/// Category, time, stall, duration and the index of the line.
pub(crate) type Row = (Category, i64, i64, i64, Option<u64>);

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Found {
    /// By serial number.
    pub(crate) waves: Vec<(Wave, Vec<Row>)>,
    pub(crate) timelines: Vec<Vec<Span>>,
    pub(crate) occupancy: Vec<Occupancy>,
    pub(crate) events: Vec<Event>,
    pub(crate) realtime: Vec<Realtime>,
    pub(crate) summary: Summary,
    /// The most instructions that the decoder held of one wave.
    pub(crate) most_held: usize,
}

impl Found {
    /// The line of each instruction of the first wave.
    pub(crate) fn lines(&self) -> Vec<Option<u64>> {
        self.waves[0].1.iter().map(|row| row.4).collect()
    }
}

struct Collector<'a> {
    stitcher: Stitcher,
    listing: Vec<Instruction>,
    horizon: i64,
    found: &'a mut Found,
}

impl Sink for Collector<'_> {
    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Occupancy(batch) => self.found.occupancy.extend(batch),
            Records::Events(batch) => self.found.events.extend(batch),
            Records::Realtime(batch) => self.found.realtime.extend(batch),
            _ => {}
        }
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        self.found.most_held = self.found.most_held.max(piece.instructions.len());
        let index = |pc: Pc| {
            Some(
                pc.address
                    .checked_sub(if pc.code_object == 0 { BASE } else { 0 })?
                    / 4,
            )
        };
        let stitched = self.stitcher.stitch(piece, &mut |pc| {
            self.listing.get(index(pc)? as usize).copied()
        });
        let (waves, serial) = (&mut self.found.waves, stitched.wave.serial as usize);
        waves.resize(waves.len().max(serial + 1), Default::default());
        waves[serial].0 = stitched.wave;
        for (one, line) in stitched.instructions.iter().zip(stitched.lines) {
            assert!(
                self.listing.len() < 2 || one.time() >= self.horizon,
                "{one:?} came after {}",
                self.horizon
            );
            waves[serial].1.push((
                one.category(),
                one.time(),
                one.stall(),
                one.duration(),
                index(stitched.program[*line].pc),
            ));
        }
        self.found
            .timelines
            .extend(Some(stitched.timeline.to_vec()).filter(|timeline| !timeline.is_empty()));
        stitched.taken
    }

    fn horizon(&mut self, time: i64) {
        // The second half of a scaled matrix instruction is dated a turn back.
        self.horizon = time - 4;
    }
}

/// Decodes `trace`, `step` more bytes at a time, against `listing`, whose instructions are all four bytes long.
pub(crate) fn decode_by<D: Dialect>(
    trace: &[u8],
    listing: &[&str],
    detail: Detail,
    step: usize,
) -> Found {
    let (info, mut found) = (recognise::<D>(trace).unwrap(), Found::default());
    let listing = listing
        .iter()
        .map(|text| {
            wavetap_host::Families::linked()
                .listing_reader(info.generation)
                .unwrap()
                .read(text, 4)
                .unwrap()
        })
        .collect();
    let mut sink = Collector {
        stitcher: Stitcher::new(info),
        listing,
        horizon: i64::MIN,
        found: &mut found,
    };
    let (mut decoder, mut used) = (decoder::<D>(trace, detail).unwrap(), 0);
    for end in (step.max(8)..trace.len()).step_by(step) {
        used += decoder.feed(&trace[used..end], false, &mut sink);
        assert!(end - used <= 2 * Limit::LOOK_AHEAD_BYTES);
    }
    assert_eq!(
        decoder.feed(&trace[used..], true, &mut sink),
        trace.len() - used
    );
    let mut summary = decoder.finish(&mut sink);
    sink.stitcher.finish(&mut summary);
    Found { summary, ..found }
}

/// The whole waves of `trace`. It also checks that decoding in pieces gives the same.
pub(crate) fn decode<D: Dialect>(trace: &[u8], listing: &[&str]) -> Found {
    let whole = decode_by::<D>(trace, listing, Detail::WHOLE_WAVES, usize::MAX);
    assert_eq!(
        decode_by::<D>(trace, listing, Detail::PIECES, 1000).waves,
        whole.waves
    );
    whole
}

/// Runs a generic function for every dialect.
macro_rules! for_each_dialect {
    ($test:ident($($argument:expr),*)) => {{
        $test::<wavetap_gfx9::trace::Gfx9Trace>($($argument),*);
        $test::<wavetap_gfx11::trace::Gfx10Trace>($($argument),*);
        $test::<wavetap_gfx11::trace::Gfx11Trace>($($argument),*);
        $test::<wavetap_gfx12::trace::Gfx12Trace>($($argument),*);
        $test::<wavetap_mi400::trace::Mi400Trace>($($argument),*);
    }};
}
pub(crate) use for_each_dialect;
