//! How gfx12's thread trace differs from gfx11's.

use wavetap_core::sqtt::token::{Field as F, Format, Kind as K, Layout};
use wavetap_core::sqtt::{
    Category as C, Code, Codes, Design, Dialect, Effect, Packed, Rate, TokenFeatures,
};
use wavetap_gfx11::trace::Gfx11Trace;

/// The thread trace of gfx12.
#[derive(Clone, Copy, Debug)]
pub struct Gfx12Trace;

impl Gfx12Trace {
    /// The design's parameters, for later families to build on.
    pub const PACKED: Packed = Packed {
        generation: 12,
        versions: &[(4, 512)],
        features: Gfx11Trace::PACKED
            .features
            .union(TokenFeatures::STARTS_AT_NULL),
        ready_is_early: false,
        barrier_is_open_ended: false,
        extension_bytes: true,
        drops_exec_data: false,
        completes_cut_token: false,
        merges_realtime: [true, false],
        ..Gfx11Trace::PACKED
    };
}

impl Dialect for Gfx12Trace {
    const FORMAT: &'static Format = &Gfx11Trace::FORMAT.with(TOKENS);
    const CODES: &'static Codes = &Gfx11Trace::CODES.with(CODES);
    const DESIGN: Design = Design::Packed(Self::PACKED);
}

wavetap_core::trace_formats!(crate::Gfx12: 12 => Gfx12Trace);

#[rustfmt::skip]
const START: &[(F, u8, u8)] = &[
    (F::ARRAY, 7, 8), (F::SIMD, 8, 10), (F::CU, 10, 14), (F::SLOT, 15, 20), (F::PIPE, 20, 22), (F::ME, 22, 23), (F::COUNT, 25, 32),
];
const PLACE: &[(F, u8, u8)] = &[
    (F::ARRAY, 10, 11),
    (F::SIMD, 11, 13),
    (F::CU, 13, 17),
    (F::SLOT, 17, 22),
];

#[rustfmt::skip]
const TOKENS: &[Layout] = &[
    Layout::new(K::TIMESTAMP,         "0000001", 64).fields(&[(F::REALTIME, 7, 8), (F::LOST, 8, 9), (F::DATA, 12, 64)]),
    Layout::new(K::HEADER,            "0010001", 64).fields(&[
        (F::VERSION, 7, 13), (F::SIMD, 13, 15), (F::CU, 15, 18), (F::ARRAY, 19, 20), (F::DP_RATE, 28, 31), (F::DP_DERATE, 33, 36),
        (F::DOUBLE_BUFFERED, 43, 44), (F::SILENT_BARRIER_WAITS, 59, 60),
    ]),
    Layout::new(K::INST,                  "010", 20).delta(3, 6).fields(&[(F::HALF, 6, 7), (F::SLOT, 7, 12), (F::CODE, 12, 20)]),
    Layout::new(K::NEW_PC,            "0100001", 72).delta(8, 11).fields(&[(F::SLOT, 11, 16), (F::PC, 16, 71), (F::ERROR, 71, 72)]),
    Layout::new(K::WAVE_START,          "01100", 32).delta(5, 7).fields(START),
    Layout::new(K::WAVE_START_EXT,      "11100", 40).delta(5, 7).fields(START)
        .fields(&[(F::LDS_FORM, 32, 33), (F::GROUP, 33, 38), (F::LAST, 38, 39), (F::DYNAMIC_VGPRS, 39, 40)]),
    Layout::new(K::WAVE_ALLOC,          "00101", 24).delta(5, 8),
    Layout::new(K::WAVE_END,            "10101", 20).delta(5, 8).fields(&[(F::ARRAY, 8, 9), (F::SIMD, 9, 11), (F::CU, 11, 15), (F::SLOT, 15, 20)]),
    Layout::new(K::SHADER_DATA,       "0000110", 56).delta(7, 10).fields(PLACE).fields(&[(F::DATA, 22, 54), (F::SOURCE, 54, 56)]),
    Layout::new(K::SHADER_DATA_SHORT, "1000110", 32).delta(7, 10).fields(PLACE).fields(&[(F::DATA, 22, 30), (F::SOURCE, 30, 32)]),
    Layout::new(K::EXEC_COUNT1,       "1100110", 24).delta(7, 10).fields(&[(F::SLOT, 10, 15), (F::LANES, 15, 22), (F::BY_VALU, 22, 23)]),
    Layout::new(K::EXEC_COUNT3,        "010110", 48).delta(6, 9).fields(&[
        (F::SLOT,  9, 14), (F::LANES, 14, 21), (F::BY_VALU, 21, 22),
        (F::SLOT, 22, 27), (F::LANES, 27, 34), (F::BY_VALU, 34, 35),
        (F::SLOT, 35, 40), (F::LANES, 40, 47), (F::BY_VALU, 47, 48),
    ]),
];

#[rustfmt::skip]
const CODES: &[(usize, usize, Code)] = &[
    ( 10,  10, Code::new(C::VALU, 1)),
    ( 15,  15, Code::new(C::VALU, 16)),
    ( 16,  17, Code::NONE),
    ( 90, 101, Code::NONE),
    (112, 113, Code::NONE),
    (118, 118, Code::new(C::BVH, 6)),             // BVH stack
    (120, 120, Code::new(C::LDS, 10).effect(Effect::OtherSimd)),
    (121, 121, Code::new(C::BVH, 10)),            // BVH stack
    (122, 122, Code::new(C::MESSAGE, 1)),         // barrier signal
    (135, 137, Code::new(C::SALU, 1)),            // VGPR allocation, lock, unlock
    (138, 138, Code::new(C::MESSAGE, 1)),         // barrier join
    (140, 140, Code::new(C::VALU, 8)),            // WMMA
    (141, 141, Code::new(C::VALU, 16)),           // WMMA
    (142, 142, Code::new(C::VALU, 32)),           // WMMA
    (143, 143, Code::new(C::VALU, 64)),           // WMMA
    (146, 146, Code::new(C::VALU, 1).times(Rate::Double)),
    (147, 147, Code::new(C::VALU, 1).times(Rate::SlowDouble)),
    (150, 151, Code::new(C::SMEM, 1)),            // prefetch
    (152, 152, Code::new(C::SALU, 3)),            // float
    (153, 153, Code::new(C::VALU, 1)),            // scalar transcendental
    (155, 155, Code::new(C::SALU, 2)),
    (156, 156, Code::new(C::SALU, 5)),
    (188, 221, Code::new(C::VMEM, 1).rising().effect(Effect::OtherSimd)),
    (222, 255, Code::new(C::VMEM, 1).rising()),   // block store
];
