//! The tokens and instruction codes of gfx9's thread trace. MI300 and MI350 write the same.

use wavetap_core::sqtt::token::{Field as F, Format, Kind as K, Layout};
use wavetap_core::sqtt::{
    Category as C, Code, Codes, Design, Dialect, Effect, Issue, TokenFeatures,
};

/// The thread trace of every gfx9 chip.
#[derive(Clone, Copy, Debug)]
pub struct Gfx9Trace;

impl Dialect for Gfx9Trace {
    const FORMAT: &'static Format = &Format::EMPTY.with(&TOKENS);
    const CODES: &'static Codes = &Codes::EMPTY.with(CODES);
    /// MI300, MI350 and the rest. Many tools write the last on every chip, so it says little.
    const DESIGN: Design = Design::Issue(Issue {
        generation: 9,
        features: TokenFeatures::SWAPS_NEIGHBOURS.union(TokenFeatures::COUNTS_SGPRS),
        variants: &[(5, 512), (6, 1280), (4, 512)],
    });
}

wavetap_core::trace_formats!(crate::Gfx9: 9 => Gfx9Trace);

const fn token(kind: K, prefix: &str, bytes: u8) -> Layout {
    Layout::new(kind, prefix, 8 * bytes).delta(4, 5).unit(4)
}

const PLACE: &[(F, u8, u8)] = &[
    (F::ARRAY, 5, 6),
    (F::CU, 6, 10),
    (F::SLOT, 10, 14),
    (F::SIMD, 14, 16),
];
const PIPE: &[(F, u8, u8)] = &[(F::PIPE, 5, 7), (F::ME, 7, 9)];
const WAVE: &[(F, u8, u8)] = &[(F::SLOT, 5, 9), (F::SIMD, 9, 11)];
const COMPUTE_WRITE: &[(F, u8, u8)] = &[(F::ADDRESS, 9, 16), (F::DATA, 16, 48)];

#[rustfmt::skip]
const TOKENS: [Layout; 16] = [
    token(K::MISC,        "0000", 2).delta(4, 12).fields(&[(F::ARRAY, 12, 13), (F::CODE, 13, 16)]),
    token(K::TIMESTAMP,   "0001", 8).fields(&[(F::DATA, 16, 64)]),
    token(K::REG,         "0010", 8).fields(PIPE)
        .fields(&[(F::CLASS, 10, 13), (F::VALID, 15, 16), (F::ADDRESS, 16, 32), (F::DATA, 32, 64)]),
    token(K::WAVE_START,  "0011", 4).fields(PLACE)
        .fields(&[(F::PIPE, 16, 18), (F::ME, 18, 20), (F::COUNT, 22, 29), (F::GROUP, 29, 32)]),
    token(K::WAVE_ALLOC,  "0100", 2).fields(PLACE),
    // The privileged form.
    token(K::REG_CS,      "1111", 6).fields(PIPE).fields(COMPUTE_WRITE),
    token(K::REG_CS,      "0101", 6).fields(PIPE).fields(COMPUTE_WRITE),
    token(K::WAVE_END,    "0110", 2).fields(PLACE),
    // Events of the two graphics pipes and of compute.
    token(K::EVENT,       "0111", 2),
    token(K::EVENT,       "1000", 2),
    token(K::EVENT,       "1001", 2),
    token(K::INST,        "1010", 2).fields(WAVE).fields(&[(F::CODE, 11, 16)]),
    token(K::NEW_PC,      "1011", 8).fields(WAVE).fields(&[(F::ERROR, 15, 16), (F::PC, 16, 64)]),
    token(K::SHADER_DATA, "1100", 6).fields(PLACE).fields(&[(F::DATA, 16, 48)]),
    token(K::ISSUE,       "1101", 4).fields(&[(F::SIMD, 5, 7), (F::MASK, 8, 28)]),
    token(K::PERF,        "1110", 8).fields(&[(F::ARRAY, 5, 6), (F::CU, 6, 10), (F::BANK, 10, 12)])
        .fields(&[(F::DATA, 12, 25), (F::DATA, 25, 38), (F::DATA, 38, 51), (F::DATA, 51, 64)]),
];

const fn replay(code: u8) -> Code {
    Code::NONE.effect(Effect::ReplayOf(code))
}

#[rustfmt::skip]
const CODES: &[(usize, usize, Code)] = &[
    ( 0,  0, Code::new(C::SMEM, 5)),    // read
    ( 1,  1, Code::new(C::SALU, 5)),    // 32-bit
    ( 2,  3, Code::new(C::VMEM, 0)),    // read, write
    ( 4,  4, Code::new(C::FLAT, 0)),    // write
    ( 5,  5, Code::new(C::VALU, 2)),    // 32-bit
    ( 6,  6, Code::new(C::LDS, 1)),
    ( 7,  7, Code::new(C::SALU, 0).effect(Effect::IndirectJump)),
    (12, 12, Code::new(C::JUMP, 1)),
    (13, 13, Code::new(C::NEXT, 1)),
    (14, 14, Code::new(C::FLAT, 0)),    // read
    (15, 15, Code::new(C::MESSAGE, 1)),
    (16, 16, Code::new(C::SMEM, 5)),    // write
    (17, 17, Code::new(C::SALU, 5)),    // 64-bit
    (18, 18, Code::new(C::VALU, 2)),    // 64-bit
    (19, 19, replay(0)),
    (20, 20, replay(16)),
    (21, 21, replay(2)),
    (22, 22, replay(3)),
    (23, 23, replay(4)),
    (24, 24, replay(14)),
    (28, 28, Code::new(C::VALU, 2).matrix()),
    (29, 29, Code::new(C::CONTEXT, 0).effect(Effect::Trap)),
];
