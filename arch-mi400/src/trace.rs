//! How MI400's thread trace differs from gfx12's.

use wavetap_core::sqtt::token::{Field as F, Format, Kind as K, Layout};
use wavetap_core::sqtt::{Category as C, Code, Codes, Design, Dialect, Effect, Packed, Rate};
use wavetap_gfx12::trace::Gfx12Trace;

/// The thread trace of MI400.
#[derive(Clone, Copy, Debug)]
pub struct Mi400Trace;

impl Dialect for Mi400Trace {
    const FORMAT: &'static Format = &Gfx12Trace::FORMAT.with(TOKENS).in_whole_bytes();
    const CODES: &'static Codes = &Gfx12Trace::CODES.with(CODES);
    const DESIGN: Design = Design::Packed(Packed {
        versions: &[(5, 1024)],
        completes_cut_token: true,
        merges_realtime: [true, true],
        vgpr_granule: 16,
        ..Gfx12Trace::PACKED
    });
}

wavetap_core::trace_formats!(crate::Mi400: 12 => Mi400Trace);

const INSTRUCTION: &[(F, u8, u8)] = &[(F::HALF, 6, 7), (F::SLOT, 7, 12), (F::CODE, 12, 21)];
const PLACE: &[(F, u8, u8)] = &[
    (F::ARRAY, 10, 11),
    (F::SIMD, 11, 13),
    (F::CU, 13, 17),
    (F::SLOT, 17, 22),
];

#[rustfmt::skip]
const TOKENS: &[Layout] = &[
    Layout::new(K::HEADER,       "0010001", 64).fields(&[
        (F::VERSION, 7, 13), (F::SIMD, 13, 15), (F::CU, 15, 19), (F::ARRAY, 19, 20),
        (F::DOUBLE_BUFFERED, 43, 44), (F::FAST_TRANSCENDENTALS, 60, 61),
    ]),
    Layout::new(K::INST,            "1010", 24).delta(3, 6).fields(INSTRUCTION),
    Layout::new(K::INST,            "0010", 24).delta(4, 6).fields(INSTRUCTION),
    // The selector's low bits are the delta: two of them for the three latest waves, one for the other two.
    Layout::new(K::VALU,             "011",  8).delta(4, 6).plus(1).fields(&[(F::SELECTOR, 4, 8)]),
    Layout::new(K::VALU,        "11xxx011",  8).delta(4, 5).plus(1).fields(&[(F::SELECTOR, 4, 8)]),
    Layout::new(K::IMMED_ONE,       "1101", 16).delta(7, 10).fields(&[(F::SLOT, 10, 15)]),
    Layout::new(K::WAVE_END,       "10101", 24).delta(5, 8).fields(PLACE),
    Layout::new(K::WAVE_END,     "1000001", 24).delta(7, 10).fields(PLACE),
    Layout::new(K::MISC,         "1010001", 24).delta(7, 10).fields(&[
        (F::SPM_SAMPLE, 10, 11), (F::GC_RINSE, 11, 12), (F::SAVE_CONTEXT, 12, 13),
        (F::STALL_BEGIN, 13, 14), (F::STALL_END, 14, 15), (F::DIDT_BEGIN, 15, 16), (F::DIDT_END, 16, 17),
        (F::CLUSTER_FIRST, 17, 18), (F::CLUSTER_LAST, 18, 19), (F::ID, 19, 23),
    ]),
    Layout::new(K::TIME,            "1000",  8).delta(4, 8).plus(1),
    Layout::new(K::TIME,            "1110",  8).delta(4, 8).plus(1),
    Layout::new(K::MEDIUM_TIME, "10100110", 16).delta(8, 16),
    Layout::new(K::LDS_CONFIG,  "00100110", 24).delta(8, 10)
        .fields(&[(F::CU, 10, 14), (F::SPLIT, 14, 17), (F::CU, 17, 21), (F::SPLIT, 21, 24)]),
];

#[rustfmt::skip]
const CODES: &[(usize, usize, Code)] = &[
    ( 11,  11, Code::new(C::VALU, 1).times(Rate::Transcendental)),
    ( 16,  16, Code::new(C::VALU, 32)),
    ( 17,  17, Code::new(C::VALU, 8)),
    ( 26,  27, Code::new(C::FLAT, 1).rising()),   // read
    ( 79,  79, Code::NONE.effect(Effect::Rewind)),
    (118, 118, Code::NONE),
    (121, 121, Code::NONE),
    (140, 147, Code::NONE),
    (157, 159, Code::new(C::VMEM, 1)),            // multicast, async load, prefetch
    (160, 161, Code::new(C::VMEM, 2)),            // async load, store
    (162, 162, Code::new(C::VMEM, 3)),            // async store
    (163, 163, Code::new(C::VMEM, 5)),            // async store
    (169, 169, Code::new(C::VALU, 1)),
    (170, 171, Code::new(C::VMEM, 1)),            // tensor
    (173, 173, Code::new(C::LDS, 1)),             // async barrier
    (174, 174, Code::new(C::MESSAGE, 1)),         // cluster barrier signal
    (175, 175, Code::new(C::VALU, 16)),
    (176, 176, Code::new(C::VALU, 32)),
    (177, 177, Code::new(C::VALU, 16)),           // WMMA
    (178, 178, Code::new(C::VALU, 8)),            // WMMA
    (179, 179, Code::new(C::VALU, 16)),           // WMMA
    (180, 180, Code::new(C::VALU, 1)),
    (181, 181, Code::new(C::VALU, 4)),
    (182, 182, Code::new(C::VALU, 2)),
    (183, 183, Code::NONE.effect(Effect::Scale)),
    (184, 184, Code::new(C::VALU, 4)),            // WMMA
    (187, 187, Code::new(C::VALU, 32)),
    (222, 511, Code::new(C::VMEM, 1).rising()),   // block store
];
