//! Surveys a stretch of a trace: its time, its traced waves' starts, and the tokens whose effect outlasts any wave.
//!
//! A token's length is in its first byte, so a walk from token to token waits for two loads at each. The stretch is
//! therefore cut into parts, whose walks take turns.

use super::{issue, packed};
use crate::sqtt::scan::{MARGIN_BYTES, field};
use crate::sqtt::token::{Field, Format, Kind, Layout, Token, Writer, padded};
use crate::sqtt::{Design, Dialect, Survey, SurveyCounts, recognise};
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;

const PARTS: usize = 4;
/// The most cycles that a timestamp is given, or taken from one. The field of every family holds them.
const MAX_ELAPSED: u64 = u32::MAX as u64;

/// [`TraceFormats::survey`](crate::sqtt::TraceFormats::survey) for the dialect `D`.
pub fn survey<D: Dialect>(trace: &[u8], window: &[u8], stretch: Range<usize>) -> Option<Survey> {
    let bytes = window.get(stretch.clone())?.len();
    let surveyor = Surveyor::<D> {
        window,
        header: u64::from_le_bytes(*trace.first_chunk()?),
        traced_cu: recognise::<D>(trace)?.cu,
        dialect: PhantomData,
    };
    // gfx9's tokens start at even bytes.
    let edge = |part: usize| match part {
        PARTS => stretch.end,
        _ => stretch.start + bytes / (2 * PARTS) * 2 * part,
    };
    let mut walks: [Walk; PARTS] = core::array::from_fn(|part| {
        let lead_in = edge(part).saturating_sub(Survey::LEAD_IN_BYTES);
        Walk::new(8 * lead_in, edge(part))
    });
    surveyor.finish(&mut walks);
    for (part, walk) in walks.iter_mut().enumerate() {
        *walk = Walk::new(walk.bit(), edge(part + 1));
    }
    surveyor.finish(&mut walks);

    let mut counts = SurveyCounts {
        bytes: bytes as u64,
        overrun_bits: (walks[PARTS - 1].bit() - 8 * stretch.end) as u64,
        waves: 0,
    };
    let mut tokens = Vec::new();
    for mut walk in walks {
        Surveyor::<D>::write_time(&mut walk);
        counts.waves += walk.waves;
        tokens.extend(walk.kept.finish());
    }
    // A decoder leaves a window's last bytes for the next. Zeros are padding in both designs.
    tokens.resize(tokens.len() + MARGIN_BYTES, 0);
    Some(Survey { counts, tokens })
}

/// The walk over one part of a window.
struct Walk {
    /// The bit of the next token, under the cycles of the latest usual ones. So one addition passes a token.
    cursor: u64,
    /// The first byte whose tokens belong to the next part.
    end: usize,
    /// The other cycles that are not yet in `kept`.
    cycles: u64,
    waves: u64,
    kept: Writer<Vec<u8>>,
}

/// What passing a token adds to a cursor.
const fn stride(token: Token<'_>) -> u64 {
    token.delta() << u32::BITS | token.bits() as u64
}

impl Walk {
    fn new(bit: usize, end: usize) -> Self {
        Self {
            cursor: bit as u64,
            end,
            cycles: 0,
            waves: 0,
            kept: Writer::new(Vec::new()),
        }
    }

    fn bit(&self) -> usize {
        self.cursor as u32 as usize
    }
}

/// How to pass a token that only takes time, by its first byte.
struct Strides {
    /// A token that has any of these bits needs a closer look.
    unusual: [u32; 256],
    strides: [u64; 256],
}

impl Strides {
    const fn new(format: &Format, design: Design) -> Self {
        const FIRST_BYTE: u32 = 0xff;
        let mut table = Self {
            unusual: [0; 256],
            strides: [0; 256],
        };
        let mut byte = 0;
        while byte < 256 {
            let token = format.token(byte as u128);
            let blank = Token { raw: 0, ..token };
            let late_delta = blank.after(u64::MAX).raw as u32 & !FIRST_BYTE;
            table.unusual[byte] = match (design, token.kind()) {
                (Design::Issue(_), Kind::MISC) => {
                    late_delta | blank.with(Field::CODE, u64::MAX).raw as u32
                }
                (_, Kind::WAVE_START | Kind::WAVE_START_EXT) => FIRST_BYTE,
                (_, kind) if can_last(kind) => FIRST_BYTE,
                _ => late_delta,
            };
            table.strides[byte] = stride(token);
            byte += 1;
        }
        table
    }
}

/// Whether tokens of `kind` can change what a decoder does after the present waves have ended.
const fn can_last(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::HEADER | Kind::MISC | Kind::REG | Kind::REG_CS | Kind::TIMESTAMP
    )
}

struct Surveyor<'a, D> {
    window: &'a [u8],
    header: u64,
    traced_cu: u8,
    dialect: PhantomData<D>,
}

impl<D: Dialect> Surveyor<'_, D> {
    const STRIDES: &'static Strides = &Strides::new(D::FORMAT, D::DESIGN);
    const IN_WHOLE_BYTES: bool = D::FORMAT.is_in_whole_bytes();
    /// The token that is written for time.
    const TIME: Option<&'static Layout> = D::FORMAT.layout(match D::DESIGN {
        Design::Issue(_) => Kind::MISC,
        Design::Packed(_) => Kind::TIMESTAMP,
    });

    /// Takes each of `walks` to its end: together until one is there, and then one by one.
    fn finish(&self, walks: &mut [Walk; PARTS]) {
        self.advance(walks);
        for walk in walks {
            self.advance(core::array::from_mut(walk));
        }
    }

    /// Goes on until one of `walks` is at its end.
    fn advance<const N: usize>(&self, walks: &mut [Walk; N]) {
        loop {
            let stopped = self.pass_usual(walks);
            let walk = &mut walks[stopped];
            if walk.bit() / 8 >= walk.end {
                return;
            }
            self.pass_any(walk);
        }
    }

    /// Passes tokens that only take time, and returns the walk that came to another one, or to its end.
    #[inline(never)]
    fn pass_usual<const N: usize>(&self, walks: &mut [Walk; N]) -> usize {
        const LOAD: usize = size_of::<u32>();
        let window = self.window;
        let mut cursors = walks.each_ref().map(|walk| walk.cursor);
        // A load's bounds check is also the test for the end.
        let parts = walks
            .each_ref()
            .map(|walk| &window[..window.len().min(walk.end + LOAD - 1)]);
        let stopped = 'walk: loop {
            for index in 0..N {
                let bit = cursors[index] as u32 as usize;
                let Some(&[a, b, c, d]) = parts[index].get(bit / 8..bit / 8 + LOAD) else {
                    break 'walk index;
                };
                let shift = if Self::IN_WHOLE_BYTES { 0 } else { bit % 8 };
                let raw = u32::from_le_bytes([a, b, c, d]) >> shift;
                let first = usize::from(raw as u8);
                if raw & Self::STRIDES.unusual[first] != 0 {
                    break 'walk index;
                }
                cursors[index] += Self::STRIDES.strides[first];
            }
        };
        for (walk, cursor) in walks.iter_mut().zip(cursors) {
            walk.cursor = cursor;
        }
        stopped
    }

    fn token_at(&self, bit: usize) -> Token<'static> {
        let rest = self.window.get(bit / 8..).unwrap_or_default();
        D::FORMAT.token(padded((rest, bit % 8)))
    }

    /// Passes any one token.
    fn pass_any(&self, walk: &mut Walk) {
        let token = self.token_at(walk.bit());
        walk.cursor += u64::from(token.bits());
        if let Some(cycles) = Self::only_time(token) {
            walk.cycles += cycles;
        } else {
            Self::write_time(walk);
            walk.kept.push(token);
        }
        if matches!(token.kind(), Kind::WAVE_START | Kind::WAVE_START_EXT) {
            walk.waves += u64::from(self.starts_traced_wave(token.raw as u64));
        }
        if token.kind() == Kind::WAVE_START_EXT {
            self.pass_extension(walk);
        }
    }

    /// The cycles of `token`, if they are all that lasts of it.
    fn only_time(token: Token<'_>) -> Option<u64> {
        let raw = token.raw as u64;
        match (D::DESIGN, token.kind()) {
            (Design::Issue(_), Kind::MISC) if field!(raw, MISC.CODE) == 0 => Some(token.delta()),
            (Design::Packed(_), Kind::TIMESTAMP) => {
                let cycles = field!(raw, TIMESTAMP.DATA);
                let is_plain = Self::time_token(cycles).is_some_and(|plain| plain.raw == token.raw);
                (is_plain && cycles <= MAX_ELAPSED).then_some(cycles)
            }
            (_, kind) => (!can_last(kind)).then_some(token.delta()),
        }
    }

    /// The token that adds `cycles` to the clock, or as many of them as it can.
    fn time_token(cycles: u64) -> Option<Token<'static>> {
        let token = Self::TIME?.token();
        Some(match D::DESIGN {
            Design::Issue(_) => token.after(cycles),
            Design::Packed(_) => token
                .with(Field::ELAPSED, 1)
                .with(Field::DATA, cycles.min(MAX_ELAPSED)),
        })
    }

    /// Writes tokens for the time that `walk` has passed.
    fn write_time(walk: &mut Walk) {
        let mut cycles = core::mem::take(&mut walk.cycles) + (walk.cursor >> u32::BITS);
        walk.cursor = walk.bit() as u64;
        while let Some(token) = Self::time_token(cycles)
            && let added @ 1.. = token.delta() + token.get(Field::DATA)
        {
            walk.kept.push(token);
            cycles -= added;
        }
    }

    fn starts_traced_wave(&self, raw: u64) -> bool {
        match D::DESIGN {
            Design::Issue(_) => issue::Builder::<D>::starts_traced_wave(raw, self.traced_cu),
            Design::Packed(_) => packed::Builder::<D>::starts_traced_wave(raw, self.header),
        }
    }

    /// Passes the bytes that extend a `WAVE_START_EXT`, as the scanner does.
    fn pass_extension(&self, walk: &mut Walk) {
        if !matches!(D::DESIGN, Design::Packed(design) if design.extension_bytes) {
            return;
        }
        while walk.bit() / 8 < self.window.len() {
            let token = self.token_at(walk.bit());
            walk.cursor += match token.kind() {
                _ if token.raw & 1 != 0 => 8,
                Kind::NOP => u64::from(token.bits()),
                _ => return,
            };
        }
    }
}
