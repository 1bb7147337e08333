//! What is known of a trace before it is decoded, and after.

use super::named::named;
use bytemuck::{Pod, Zeroable};
use core::fmt;

/// What a trace's first bytes say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TraceInfo {
    /// The major number of the GPUs that write it: 9 to 12.
    pub generation: u8,
    /// The version in its header.
    pub version: u8,
    /// The compute unit whose instructions are traced, as in a [`Location`](super::Location).
    pub cu: u8,
    /// One bit for each traced SIMD.
    pub simds: u8,
    /// The cycles between two chances of a SIMD to issue. All times are multiples of it.
    pub issue_cycles: u8,
    /// The bytes at the start that the capturing software wrote, not the GPU.
    pub header_bytes: u8,
    /// Bytes of LDS for each unit in a dispatch's resource word.
    pub lds_granule: u16,
    /// The habits of its GPUs that a reader must allow for.
    pub features: TokenFeatures,
}

flags! {
    /// The habits of a trace that differ between generations. A family states them in its [`Design`](super::Design).
    pub TokenFeatures: u16 {
        /// The trace follows one SIMD of a WGP, and not the SIMDs of a compute unit.
        OF_WGP = 0,
        /// Two neighbouring instructions can be reported in the wrong order.
        SWAPS_NEIGHBOURS = 1,
        /// An instruction with no active lane shows as an immediate.
        MASKS_AS_IMMEDIATES = 2,
        /// A wave without a start address is taken to begin at address 0, as in AMD's decoder.
        STARTS_AT_NULL = 3,
        /// A dispatch's count of scalar registers is read from its resource word, and is not fixed.
        COUNTS_SGPRS = 4,
    }
}

impl TraceInfo {
    /// Whether it follows one SIMD of a WGP, as from gfx10 on, and not the SIMDs of a compute unit.
    pub const fn is_of_wgp(self) -> bool {
        self.features.has(TokenFeatures::OF_WGP)
    }
}

named! {
    /// What was wrong with a trace's bytes.
    Damage {
        /// Nothing.
        NONE = 0,
        /// The trace ends inside a token.
        CUT_TOKEN = 1,
        /// A token names a wave slot that does not exist. Decoding stopped there.
        BAD_SLOT = 2,
        /// A token describes an instruction that never issued. Decoding stopped there.
        NO_SUCH_INSTRUCTION = 3,
        /// A token that the format does not have. Decoding went on.
        UNKNOWN_TOKEN = 4,
        /// The clock ran past 2^60 cycles. Decoding stopped there.
        CLOCK_OVERFLOW = 5,
    }
}

impl Damage {
    /// What is wrong, as a phrase.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::NONE => "nothing is wrong",
            Self::CUT_TOKEN => "the file ends inside a token",
            Self::BAD_SLOT => "a token names a wave slot that does not exist",
            Self::NO_SUCH_INSTRUCTION => "a token describes an instruction that never issued",
            Self::UNKNOWN_TOKEN => "a token is not one of this format's",
            Self::CLOCK_OVERFLOW => "the clock overflows",
            _ => "the family's decoder cannot read on",
        }
    }

    /// Whether the bytes after the damage were left unread.
    pub const fn stops_decoding(self) -> bool {
        !matches!(self, Self::NONE | Self::UNKNOWN_TOKEN)
    }
}

named! {
    /// A cap that keeps the decoder's memory flat. A real trace is not expected to pass one.
    Limit {
        /// A token changed an instruction or address that had been handed on.
        LOOK_BACK = 0,
        /// A time reset had no timestamp near enough.
        LOOK_AHEAD = 1,
        /// A code object was announced after instructions in it had been handed on.
        LATE_MARKER = 2,
        /// Too many code objects were loaded at once.
        CODE_OBJECTS = 3,
        /// The counter interval was announced too often for the omitted samples to be filled in each time.
        ZERO_SAMPLES = 4,
        /// The instructions after a barrier wait did not show whether it left a token.
        BARRIER_WAIT = 5,
    }
}

impl Limit {
    /// How many of a wave's latest instructions are kept back for later tokens to change.
    pub const HELD_INSTRUCTIONS: usize = 256;
    /// How long a finished wave is kept back.
    pub const HELD_CYCLES: i64 = 1 << 16;
    /// How far a time reset looks for its timestamp, and so the least input that always lets decoding advance.
    pub const LOOK_AHEAD_BYTES: usize = 1 << 16;
    /// How many code objects can be loaded at once.
    pub const LOADED_CODE_OBJECTS: usize = 1 << 16;

    /// Says what passing the cap means.
    pub fn describe(self) -> impl fmt::Display {
        struct Text(Limit);
        impl fmt::Display for Text {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    Limit::LOOK_BACK => write!(
                        f,
                        "a token refers more than {} instructions or, after a wave's end, {} cycles back, and was ignored",
                        Limit::HELD_INSTRUCTIONS,
                        Limit::HELD_CYCLES
                    ),
                    Limit::LOOK_AHEAD => write!(
                        f,
                        "a time reset has no timestamp within {} bytes, so later times may run short",
                        Limit::LOOK_AHEAD_BYTES
                    ),
                    Limit::LATE_MARKER => {
                        f.write_str("a code object was announced only after waves had run in it")
                    }
                    Limit::CODE_OBJECTS => {
                        write!(
                            f,
                            "more than {} code objects are loaded; the rest are ignored",
                            Limit::LOADED_CODE_OBJECTS
                        )
                    }
                    Limit::ZERO_SAMPLES => f.write_str(
                        "the counter interval keeps changing, so some zero samples are missing",
                    ),
                    Limit::BARRIER_WAIT => write!(
                        f,
                        "{} instructions did not show whether an s_barrier_wait left a token, so it was taken to leave none",
                        Limit::HELD_INSTRUCTIONS
                    ),
                    other => write!(f, "the family's decoder passed its limit {other}"),
                }
            }
        }
        Text(self)
    }
}

/// How the decoding of a trace went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    /// The clock at the last token.
    pub end_time: i64,
    /// The rate of the constant-rate clock in Hz, or 0 if the trace does not say.
    pub realtime_hz: u64,
    /// The byte at which [`damage`](Self::damage) was found.
    pub damage_offset: u64,
    /// The matrix instructions of each traced SIMD, where tokens mark them, as on gfx9. Otherwise all are 0.
    pub matrix_instructions: [u64; 4],
    /// The cycles between samples of in-trace counters, or 0 if the trace does not say.
    pub counter_interval: u32,
    pub(super) limits: u16,
    pub(super) lost: u8,
    /// The damage that stopped decoding, or else the first.
    pub damage: Damage,
}

impl Summary {
    /// Whether the GPU dropped tokens.
    pub const fn lost_data(&self) -> bool {
        self.lost != 0
    }

    /// The caps that were passed.
    pub fn limits_passed(&self) -> impl Iterator<Item = Limit> + use<> {
        let limits = self.limits;
        (0..16).filter(move |bit| limits >> bit & 1 != 0).map(Limit)
    }

    /// This summary of a trace up to a seam, together with the `later` one from there on.
    pub fn followed_by(mut self, later: Self) -> Self {
        if later.damage != Damage::NONE {
            self.damaged(later.damage, later.damage_offset);
        }
        let matrix = |simd| self.matrix_instructions[simd] + later.matrix_instructions[simd];
        Self {
            matrix_instructions: core::array::from_fn(matrix),
            limits: self.limits | later.limits,
            damage: self.damage,
            damage_offset: self.damage_offset,
            ..later
        }
    }

    /// Clears what [`followed_by`](Self::followed_by) takes from the earlier summary.
    pub(super) fn start_afresh(&mut self) {
        self.matrix_instructions = [0; 4];
        self.limits = 0;
        self.damage = Damage::NONE;
        self.damage_offset = 0;
    }

    pub(super) fn pass(&mut self, limit: Limit) {
        self.limits |= 1 << limit.0;
    }

    pub(super) fn damaged(&mut self, damage: Damage, offset: u64) {
        if self.damage == Damage::NONE || !self.damage.stops_decoding() && damage.stops_decoding() {
            self.damage = damage;
            self.damage_offset = offset;
        }
    }
}
