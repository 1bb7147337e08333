//! What a family says about its traces.
//!
//! There are two designs of trace. In the [`Issue`] design (gfx9) tokens are whole bytes, one says which waves of a
//! SIMD issued, and a later one what. In the [`Packed`] design (gfx10 on) tokens are packed by the half byte and
//! one token is one instruction.

use super::token::{Field, Format, Kind};
use super::{Category, TokenFeatures, TraceInfo};

/// Which kind of trace a family writes, and how to tell it by its first bytes.
pub trait Dialect: 'static {
    /// The token layouts.
    const FORMAT: &'static Format;
    /// What each instruction code stands for.
    const CODES: &'static Codes;
    /// The rules that are not tables.
    const DESIGN: Design;
}

/// The design of a trace, with its parameters.
#[derive(Clone, Copy, Debug)]
pub enum Design {
    /// gfx9's.
    Issue(Issue),
    /// That of gfx10 and later.
    Packed(Packed),
}

/// The parameters of gfx9's design.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    /// The generation that the trace reports.
    pub generation: u8,
    /// The habits that a reader must allow for.
    pub features: TokenFeatures,
    /// The chip variants that the header can name, each with its granule of LDS in bytes. The last is written.
    pub variants: &'static [(u8, u16)],
}

/// The parameters of the design of gfx10 and later.
#[derive(Clone, Copy, Debug)]
pub struct Packed {
    /// The generation that the trace reports.
    pub generation: u8,
    /// The header versions, each with its granule of LDS in bytes. The last is written.
    pub versions: &'static [(u8, u16)],
    /// The habits that a reader must allow for.
    pub features: TokenFeatures,
    /// The header versions that also have [`TokenFeatures::COUNTS_SGPRS`].
    pub versions_counting_sgprs: &'static [u8],
    /// A `READY` token is dated a cycle before its place in the stream.
    pub ready_is_early: bool,
    /// A barrier's token comes when the wave arrives, so that its next token ends the wait.
    pub barrier_is_open_ended: bool,
    /// A `WAVE_START_EXT` can be followed by extension bytes.
    pub extension_bytes: bool,
    /// Compute register writes also carry the profiler's markers.
    pub userdata_in_compute_writes: bool,
    /// Shader data that holds an execution mask is dropped.
    pub drops_exec_data: bool,
    /// A token that the end of the buffer cuts is completed with zeros, not dropped.
    pub completes_cut_token: bool,
    /// Whether clock pairs that do not advance are averaged, before and within the buffer's last 128 bits.
    pub merges_realtime: [bool; 2],
    /// Vector registers for each unit in the dispatch's resource word.
    pub vgpr_granule: u8,
}

impl Packed {
    /// A stand-in for generic code of this design that is compiled, but never run, for a dialect of the other.
    pub(super) const UNUSED: Self = Self {
        generation: 0,
        versions: &[],
        features: TokenFeatures::empty(),
        versions_counting_sgprs: &[],
        ready_is_early: false,
        barrier_is_open_ended: false,
        extension_bytes: false,
        userdata_in_compute_writes: false,
        drops_exec_data: false,
        completes_cut_token: false,
        merges_realtime: [false; 2],
        vgpr_granule: 0,
    };
}

/// What an instruction code does to its wave, besides being an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    None,
    /// The next address comes in a token of its own.
    IndirectJump,
    /// The wave enters the trap handler.
    Trap,
    /// The wave leaves it.
    TrapReturn,
    /// The instruction is the neighbouring SIMD's.
    OtherSimd,
    /// The wave's last memory instruction will be issued again.
    Rewind,
    /// The latest instruction with this code was issued again.
    ReplayOf(u8),
    /// It loads the scale of the matrix instruction that follows.
    Scale,
}

/// What multiplies a code's cycles. The header gives these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    /// Nothing.
    Fixed,
    /// The cost of double precision.
    Double,
    /// That of the slow double-precision instructions.
    SlowDouble,
    /// That of a transcendental.
    Transcendental,
}

/// What one instruction code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub(super) category: Category,
    pub(super) cycles: u16,
    pub(super) effect: Effect,
    pub(super) rate: Rate,
    pub(super) is_matrix: bool,
    rising: bool,
    plain: bool,
}

impl Code {
    /// A code that stands for no instruction.
    pub const NONE: Self = Self::new(Category::NONE, 0);

    /// An instruction that takes `cycles`. In the [`Issue`] design they are the steps of the issue rotation by which
    /// the token that names the instruction trails it.
    pub const fn new(category: Category, cycles: u16) -> Self {
        Self {
            category,
            cycles,
            effect: Effect::None,
            rate: Rate::Fixed,
            is_matrix: false,
            rising: false,
            plain: category.0 != Category::NONE.0,
        }
    }

    /// Whether it adds an instruction and does nothing else.
    #[inline(always)]
    pub(super) const fn is_plain(&self) -> bool {
        self.plain
    }

    /// Each code of a range takes a cycle more than the one before.
    pub const fn rising(self) -> Self {
        Self {
            rising: true,
            ..self
        }
    }

    /// The code marks a matrix instruction.
    pub const fn matrix(self) -> Self {
        Self {
            is_matrix: true,
            ..self
        }
    }

    /// The code has an effect.
    pub const fn effect(self, effect: Effect) -> Self {
        Self {
            effect,
            plain: false,
            ..self
        }
    }

    /// The cycles are multiplied by a rate.
    pub const fn times(self, rate: Rate) -> Self {
        Self { rate, ..self }
    }
}

/// A family's instruction codes. It starts from its predecessor's and overwrites what differs.
#[derive(Clone, Debug)]
pub struct Codes(pub(super) [Code; 512]);

impl Codes {
    /// No code stands for anything.
    pub const EMPTY: Self = Self([Code::NONE; 512]);

    /// These codes with rows of first code, last code and meaning.
    pub const fn with(&self, mut rows: &[(usize, usize, Code)]) -> Self {
        let mut codes = self.0;
        while let [(first, last, code), rest @ ..] = rows {
            let mut index = *first;
            while index <= *last {
                codes[index] = *code;
                codes[index].cycles += if code.rising {
                    (index - *first) as u16
                } else {
                    0
                };
                index += 1;
            }
            rows = rest;
        }
        Self(codes)
    }
}

/// The header that capturing software puts before a trace of the [`Issue`] design.
pub(super) mod issue_header {
    use crate::sqtt::token::Bits;

    pub(in crate::sqtt) const BYTES: usize = 8;
    pub(in crate::sqtt) const MAGIC: Bits = Bits { start: 0, len: 13 };
    pub(in crate::sqtt) const VARIANT: Bits = Bits { start: 13, len: 3 };
    pub(in crate::sqtt) const SIMDS: Bits = Bits { start: 16, len: 4 };
    pub(in crate::sqtt) const CU: Bits = Bits { start: 20, len: 5 };
    pub(in crate::sqtt) const DOUBLE_BUFFERED: Bits = Bits { start: 32, len: 1 };

    pub(in crate::sqtt) fn fits(header: u64) -> bool {
        matches!(MAGIC.of(header), 0 | 0x11) && matches!(VARIANT.of(header), 4..=6)
    }
}

/// What the first bytes of `trace` say, if it is written in the dialect `D`.
pub fn recognise<D: Dialect>(trace: &[u8]) -> Option<TraceInfo> {
    let header = u64::from_le_bytes(*trace.first_chunk()?);
    let lds_granule =
        |known: &[(u8, u16)], found| Some(known.iter().find(|row| u64::from(row.0) == found)?.1);
    match D::DESIGN {
        Design::Issue(design) if issue_header::fits(header) => Some(TraceInfo {
            generation: design.generation,
            features: design.features,
            version: issue_header::VARIANT.of(header) as u8,
            cu: issue_header::CU.of(header) as u8,
            simds: issue_header::SIMDS.of(header) as u8,
            issue_cycles: 4,
            header_bytes: issue_header::BYTES as u8,
            lds_granule: lds_granule(design.variants, issue_header::VARIANT.of(header))?,
        }),
        Design::Packed(design)
            if !issue_header::fits(header)
                && D::FORMAT.layout_at(trace[0]).kind == Kind::HEADER =>
        {
            let field = |field| D::FORMAT.bits(Kind::HEADER, field).of(header);
            let version = field(Field::VERSION) as u8;
            let mut features = design.features;
            if design.versions_counting_sgprs.contains(&version) {
                features |= TokenFeatures::COUNTS_SGPRS;
            }
            Some(TraceInfo {
                generation: design.generation,
                features,
                version,
                cu: (field(Field::ARRAY) << 7 | field(Field::CU)) as u8,
                simds: 1 << field(Field::SIMD),
                issue_cycles: 1,
                header_bytes: 0,
                lds_granule: lds_granule(design.versions, field(Field::VERSION))?,
            })
        }
        _ => None,
    }
}
