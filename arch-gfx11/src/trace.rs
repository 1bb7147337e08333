//! The tokens and instruction codes of gfx10's and gfx11's thread traces.

use wavetap_core::sqtt::token::{Field as F, Format, Kind as K, Layout};
use wavetap_core::sqtt::{
    Category as C, Code, Codes, Design, Dialect, Effect, Packed, Rate, TokenFeatures,
};

/// The thread trace of gfx10.
#[derive(Clone, Copy, Debug)]
pub struct Gfx10Trace;

impl Dialect for Gfx10Trace {
    const FORMAT: &'static Format = &Format::EMPTY.with(GFX10_TOKENS);
    const CODES: &'static Codes = &SHARED_CODES.with(GFX10_CODES);
    const DESIGN: Design = Design::Packed(GFX10_DESIGN);
}

const GFX10_DESIGN: Packed = Packed {
    generation: 10,
    versions: &[(1, 1280), (2, 512)],
    features: TokenFeatures::OF_WGP.union(TokenFeatures::MASKS_AS_IMMEDIATES),
    versions_counting_sgprs: &[1],
    ready_is_early: true,
    barrier_is_open_ended: true,
    extension_bytes: false,
    userdata_in_compute_writes: true,
    drops_exec_data: false,
    completes_cut_token: true,
    merges_realtime: [false, true],
    vgpr_granule: 8,
};

/// The thread trace of gfx11 and gfx11.5.
#[derive(Clone, Copy, Debug)]
pub struct Gfx11Trace;

impl Gfx11Trace {
    /// The design's parameters, for later families to build on.
    pub const PACKED: Packed = Packed {
        generation: 11,
        versions: &[(3, 512)],
        userdata_in_compute_writes: false,
        drops_exec_data: true,
        ..GFX10_DESIGN
    };
}

impl Dialect for Gfx11Trace {
    const FORMAT: &'static Format = &Gfx10Trace::FORMAT.with(GFX11_TOKENS);
    const CODES: &'static Codes = &SHARED_CODES.with(GFX11_CODES);
    const DESIGN: Design = Design::Packed(Self::PACKED);
}

wavetap_core::trace_formats!(crate::Gfx11: 10 => Gfx10Trace, 11 => Gfx11Trace);

type Fields = &'static [(F, u8, u8)];

const TARGET: Fields = &[
    (F::VERSION, 7, 13),
    (F::SIMD, 13, 15),
    (F::CU, 15, 18),
    (F::ARRAY, 19, 20),
];
const PLACE: Fields = &[
    (F::ARRAY, 8, 9),
    (F::SIMD, 9, 11),
    (F::CU, 11, 14),
    (F::SLOT, 15, 20),
];
#[rustfmt::skip]
const START: Fields = &[
    (F::ARRAY, 7, 8), (F::SIMD, 8, 10), (F::CU, 10, 13), (F::SLOT, 13, 18),
    (F::QUEUE, 18, 21), (F::PIPE, 21, 23), (F::ME, 23, 24), (F::COUNT, 25, 32),
];
#[rustfmt::skip]
const NOTICES: Fields = &[
    (F::GC_RINSE, 17, 18), (F::SAVE_CONTEXT, 19, 20),
    (F::STALL_BEGIN, 20, 21), (F::STALL_END, 21, 22), (F::DIDT_BEGIN, 22, 23), (F::DIDT_END, 23, 24),
];

#[rustfmt::skip]
const GFX10_TOKENS: &[Layout] = &[
    Layout::new(K::NOP,                   "0000",  4),
    Layout::new(K::TIME,                  "1000",  8).delta(4, 8).plus(4),
    Layout::new(K::TIMESTAMP,          "0000001", 64).fields(&[(F::ELAPSED, 14, 15), (F::REALTIME, 15, 16), (F::DATA, 16, 64)]),
    Layout::new(K::HEADER,             "0010001", 64).fields(TARGET).fields(&[(F::DP_RATE, 28, 32), (F::DP_DERATE, 33, 36)]),
    Layout::new(K::INST,                   "010", 20).delta(4, 7).fields(&[(F::HALF, 7, 8), (F::SLOT, 8, 13), (F::CODE, 13, 20)]),
    Layout::new(K::VALU,                   "011", 12).delta(3, 6).fields(&[(F::HALF, 6, 7), (F::SLOT, 7, 12)]),
    Layout::new(K::IMMED_ONE,             "1101", 12).delta(4, 7).fields(&[(F::SLOT, 7, 12)]),
    Layout::new(K::IMMED_MASK,           "00100", 24).delta(5, 8).fields(&[(F::MASK, 8, 24)]),
    Layout::new(K::READY,                "10100", 24).delta(5, 8).fields(&[(F::MASK, 8, 24)]),
    Layout::new(K::NEW_PC,             "0100001", 64).delta(8, 11).fields(&[(F::SLOT, 11, 16), (F::PC, 16, 62), (F::ERROR, 62, 63)]),
    Layout::new(K::WAVE_START,           "01100", 32).delta(5, 7).fields(START),
    Layout::new(K::WAVE_START_EXT,       "11100", 48).delta(5, 7).fields(START),
    Layout::new(K::WAVE_ALLOC,           "00101", 20).delta(5, 8),
    Layout::new(K::WAVE_END,             "10101", 20).delta(5, 8).fields(PLACE),
    Layout::new(K::SHADER_DATA,          "00110", 52).delta(5, 8).fields(PLACE).fields(&[(F::EXEC_FORM, 14, 15), (F::DATA, 20, 52)]),
    Layout::new(K::SHADER_DATA_SHORT,    "10110", 28).delta(5, 8).fields(PLACE).fields(&[(F::EXEC_FORM, 14, 15), (F::DATA, 20, 28)]),
    Layout::new(K::UTIL_COUNTER,       "0110001", 64).delta(7, 9).fields(&[
        (F::DATA, 9, 17), (F::DATA, 17, 25), (F::DATA, 25, 33), (F::DATA, 33, 41), (F::DATA, 41, 49), (F::DATA, 49, 57),
        (F::ID, 57, 63), (F::ARRAY, 63, 64),
    ]),
    Layout::new(K::MISC,               "1010001", 24).delta(7, 16).fields(&[(F::LOST, 16, 17)]).fields(NOTICES),
    Layout::new(K::EVENT,             "01100001", 24).delta(8, 11).fields(&[
        (F::BOTTOM_OF_PIPE, 11, 12), (F::CLASS, 12, 14), (F::PIPE, 14, 16), (F::ME, 16, 18), (F::ID, 18, 24),
    ]),
    Layout::new(K::EVENT_SYNC,        "11100001", 32).delta(8, 11),
    Layout::new(K::REG,                   "1001", 64).delta(4, 7).fields(&[
        (F::PIPE, 7, 9), (F::ME, 9, 11), (F::CONTEXT, 12, 15), (F::COMPUTE, 15, 16), (F::ADDRESS, 16, 32), (F::DATA, 32, 64),
    ]),
    Layout::new(K::REG_INIT,           "1110001", 64).delta(7, 10).fields(&[
        (F::VMID, 10, 14), (F::PIPE, 14, 16), (F::ME, 16, 18), (F::CODE, 18, 20), (F::DATA, 20, 52), (F::ID, 52, 62),
    ]),
    // AMD's decoder lacks these two, which rocprofv3 turns off. Their layout is tinygrad's finding.
    Layout::new(K::ALU_EXEC,              "1110",  8).delta(4, 6).fields(&[(F::UNIT, 6, 8)]),
    Layout::new(K::VMEM_EXEC,             "1111",  8).delta(4, 6).fields(&[(F::UNIT, 6, 8)]),
];

#[rustfmt::skip]
const GFX11_TOKENS: &[Layout] = &[
    Layout::new(K::TIMESTAMP,    "0000001", 48).fields(&[(F::LOST, 8, 9), (F::REALTIME, 9, 10), (F::DATA, 12, 48)]),
    Layout::new(K::HEADER,       "0010001", 64).fields(TARGET).fields(&[(F::DP_RATE, 28, 31), (F::DP_DERATE, 33, 36)]),
    Layout::new(K::UTIL_COUNTER, "0110001", 48).delta(7, 9),
    Layout::new(K::MISC,         "1010001", 24).delta(7, 16).fields(&[(F::SPM_SAMPLE, 16, 17)]).fields(NOTICES),
];

#[rustfmt::skip]
const SHARED_CODES: Codes = Codes::EMPTY.with(&[
    (  0,   0, Code::new(C::SALU, 1)),
    (  1,   2, Code::new(C::SMEM, 1)),            // read, write
    (  3,   3, Code::new(C::JUMP, 1)),
    (  4,   4, Code::new(C::NEXT, 1)),
    (  5,   5, Code::new(C::SALU, 1).effect(Effect::IndirectJump)),
    (  6,   6, Code::new(C::CONTEXT, 1).effect(Effect::Trap)),
    (  7,   7, Code::new(C::SALU, 1)),            // skipped for want of active lanes
    (  8,   8, Code::new(C::CONTEXT, 1)),         // fatal halt
    (  9,   9, Code::new(C::MESSAGE, 1)),
    ( 11,  11, Code::new(C::VALU, 4)),            // transcendental
    ( 18,  18, Code::new(C::VALU, 1)),            // interpolation
    ( 19,  19, Code::new(C::IMMED, 1)),           // barrier
    ( 41,  41, Code::new(C::LDS, 1)),             // read
    ( 42,  46, Code::new(C::LDS, 1).rising()),    // write
    ( 47,  48, Code::new(C::VMEM, 1).rising()),   // buffer read
    ( 49,  54, Code::new(C::VMEM, 1).rising()),   // buffer write
    ( 55,  66, Code::new(C::VMEM, 1).rising()),   // image sample
    ( 68,  71, Code::new(C::VMEM, 1).rising()),   // image read
    ( 72,  78, Code::new(C::VMEM, 2).rising()),   // image write
    (103, 104, Code::new(C::BVH, 8).rising()),
    (105, 106, Code::new(C::BVH, 11).rising()),
    (110, 111, Code::new(C::LDS, 1)),             // direct and parameter load
    (112, 113, Code::new(C::SALU, 1)),            // subvector loop
    (117, 117, Code::NONE.effect(Effect::TrapReturn)),
]);

#[rustfmt::skip]
const GFX10_CODES: &[(usize, usize, Code)] = &[
    (10, 10, Code::new(C::VALU, 1)),
    (12, 12, Code::new(C::VALU, 1).times(Rate::Double)),
    (13, 13, Code::new(C::VALU, 2).times(Rate::Double)),
    (14, 14, Code::new(C::VALU, 4).times(Rate::Double)),
    (15, 15, Code::new(C::VALU, 16).times(Rate::Double)),
    (16, 17, Code::new(C::VALU, 1).times(Rate::Double)),
    (30, 34, Code::new(C::FLAT, 1).rising()),
    (35, 35, Code::new(C::VMEM, 1)),              // global read
    (36, 40, Code::new(C::VMEM, 1).rising()),     // global write
];

#[rustfmt::skip]
const GFX11_CODES: &[(usize, usize, Code)] = &[
    ( 10,  10, Code::new(C::VALU, 1).times(Rate::Double)),
    ( 12,  12, Code::new(C::VALU, 1)),
    ( 13,  13, Code::new(C::VALU, 2)),
    ( 14,  14, Code::new(C::VALU, 4)),
    ( 15,  15, Code::new(C::VALU, 1).times(Rate::Double)),
    ( 16,  17, Code::new(C::VALU, 1)),
    ( 28,  32, Code::new(C::FLAT, 2).rising()),
    ( 33,  34, Code::new(C::VMEM, 1).rising()),   // global read
    ( 35,  40, Code::new(C::VMEM, 1).rising()),   // global write
    ( 80,  84, Code::new(C::LDS, 1).rising().effect(Effect::OtherSimd)),
    ( 85,  89, Code::new(C::FLAT, 2).rising().effect(Effect::OtherSimd)),
    ( 90, 101, Code::new(C::VMEM, 1).rising().effect(Effect::OtherSimd)),
    (114, 114, Code::new(C::SALU, 1)),            // writes the execution mask
    (115, 115, Code::new(C::VALU, 1)),            // the same
    (116, 116, Code::new(C::VALU, 2)),            // the same
    (118, 118, Code::new(C::LDS, 6)),             // BVH stack
    (119, 119, Code::new(C::LDS, 6).effect(Effect::OtherSimd)),
];
