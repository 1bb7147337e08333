//! The chips of this family, as the packet builders see them.

use crate::blocks;
use wavetap_core::chip::{
    Chip, ChipTables, Control as C, Controls, CounterValues, Features, Field, IndexFields, IpBases,
    Pm4Encoding, Pm4Features as D, Segment as S, TraceFeatures as T, TraceTables,
};
use wavetap_core::{Family, Gfx};

/// Navi 21. Its tables also serve gfx1031 to gfx1036.
pub static GFX1030: Chip = Chip {
    gfx: Gfx::new(10, 3, 0),
    max_xccs: 1,
    xccs_per_io_die: 1,
    wgps_per_array: [0; 2],
    features: Features::GRBM_PRIMES_READS,
    bases: IpBases {
        gc: [0x1260, 0xa000, 0x1_c000, 0x240_2c00, 0],
        athub: [0xc00, 0x240_8c00, 0, 0, 0],
        aigc: [0; 5],
    },
    encoding: Pm4Encoding {
        features: D::GCR_CONTROL,
        streaming_policy: 1,
        register_write_policy: 0,
        memory_write_policy: 0,
        memory_destination: 2,
        poll_interval: 4,
        flush_range: 0x1_8000,
        // L2 goes with its metadata cache, and the vector caches with GL1.
        flush_caches: [
            1 << 4 | 1 << 5 | 1 << 14 | 1 << 15,
            1 << 8 | 1 << 9,
            1 << 7,
            1 << 0,
        ],
        release_actions: 1 << 12 | 1 << 13 | 1 << 21 | 1 << 22,
    },
    controls: Controls::new(&[
        (C::GRBM_GFX_INDEX, S::GC1.at(0x2200)),
        (C::COMPUTE_PERFCOUNT_ENABLE, S::GC0.at(0x1bab)),
        (C::CP_PERFMON_CNTL, S::GC1.at(0x3808)),
        (C::COMPUTE_THREAD_TRACE_ENABLE, S::GC0.at(0x1bbe)),
        (C::SQ_PERFCOUNTER_CTRL, S::GC1.at(0x39e0)),
        (C::SQ_THREAD_TRACE_MASK, S::GC0.at(0x10e5)),
        (C::SQ_THREAD_TRACE_TOKEN_MASK, S::GC0.at(0x10e6)),
        (C::SQ_THREAD_TRACE_BUF0_BASE, S::GC0.at(0x10e0)),
        (C::SQ_THREAD_TRACE_BUF0_SIZE, S::GC0.at(0x10e1)),
        (C::SQ_THREAD_TRACE_CTRL, S::GC0.at(0x10e7)),
        (C::SQ_THREAD_TRACE_STATUS, S::GC0.at(0x10e8)),
        (C::SQ_THREAD_TRACE_DROPPED_CNTR, S::GC0.at(0x10e9)),
        (C::SQ_THREAD_TRACE_WPTR, S::GC0.at(0x10e4)),
        (C::GUS_PERFCOUNTER_RSLT_CNTL, S::GC1.at(0x3e05)),
        (C::SQ_THREAD_TRACE_USERDATA_0, S::GC1.at(0x2340)),
        (C::SQ_THREAD_TRACE_USERDATA_1, S::GC1.at(0x2341)),
        (C::SQ_THREAD_TRACE_USERDATA_2, S::GC1.at(0x2342)),
        (C::SQ_THREAD_TRACE_USERDATA_3, S::GC1.at(0x2343)),
        (C::GUS_PERFCOUNTER2_LO, S::GC1.at(0x3640)),
        (C::GUS_PERFCOUNTER2_HI, S::GC1.at(0x3641)),
        (C::GCR_GENERAL_CNTL, S::GC0.at(0x1580)),
    ]),
    index: IndexFields {
        instance: Field::bits(0, 7),
        array: Field::bits(8, 15),
        engine: Field::bits(16, 23),
        wgp_instance_shift: 1,
    },
    counters: CounterValues {
        perfmon_stop: 2,
        stages_for_caches: 0x7f,
        stages_for_sq: 0x57,
        accumulate_events: [1, 1],
    },
    trace: TraceTables {
        features: T::empty(),
        mask: 0x1_0000,
        mask_cu: Field::bits(4, 7),
        mask_simd: Field::bits(0, 1),
        tokens: 0x0008_0683,
        occupancy_tokens: 0x0308_07cf,
        idle_tokens: 0x0300_07ff,
        idle_bytes: 4096,
        off: 0x8042_3f40,
        mode: Field::bits(0, 1),
        size: Field::bits(8, 29),
        several_buffers: 1 << 5,
        buffer_limit_log2: 34,
        status_finish_pending: 0x3fc,
        status_busy: 1 << 25,
        status_error: 1 << 24,
        status_full: 0,
        write_pointer_mask: 0x1fff_ffff,
    },
    blocks: blocks::RDNA2,
};

/// Navi 31. Its tables also serve gfx1101 to gfx1103.
pub static GFX1100: Chip = Chip {
    gfx: Gfx::new(11, 0, 0),
    features: Features::empty(),
    encoding: Pm4Encoding {
        poll_interval: 0x10,
        ..GFX1030.encoding
    },
    controls: GFX1030.controls.with(&[
        (C::SQ_PERFCOUNTER_CTRL2, S::GC1.at(0x39e2)),
        (C::SQ_THREAD_TRACE_MASK, S::GC1.at(0x39ed)),
        (C::SQ_THREAD_TRACE_TOKEN_MASK, S::GC1.at(0x39ee)),
        (C::SQ_THREAD_TRACE_BUF0_BASE, S::GC1.at(0x39e8)),
        (C::SQ_THREAD_TRACE_BUF0_SIZE, S::GC1.at(0x39e9)),
        (C::SQ_THREAD_TRACE_CTRL, S::GC1.at(0x39ec)),
        (C::SQ_THREAD_TRACE_STATUS, S::GC1.at(0x39f4)),
        (C::SQ_THREAD_TRACE_DROPPED_CNTR, S::GC1.at(0x39fa)),
        (C::SQ_THREAD_TRACE_WPTR, S::GC1.at(0x39ef)),
        (C::SQG_PERFCOUNTER_CTRL, S::GC1.at(0x39d8)),
        (C::GCR_GENERAL_CNTL, S::GC1.at(0x1990)),
    ]),
    counters: CounterValues {
        stages_for_caches: 0x55,
        stages_for_sq: 0x55,
        ..GFX1030.counters
    },
    trace: TraceTables {
        features: T::of(&[
            T::SET_REGISTERS,
            T::FLUSHES_CONTROL,
            T::ABSOLUTE_WRITE_POINTER,
        ]),
        tokens: 0x0c1f_0003,
        occupancy_tokens: 0x831f_032f,
        idle_tokens: 0x0f00_07ff,
        off: 0x8042_3940,
        buffer_limit_log2: 29,
        ..GFX1030.trace
    },
    blocks: blocks::RDNA3,
    ..GFX1030
};

/// Strix Halo. Its tables also serve the rest of gfx115x.
pub static GFX1151: Chip = Chip {
    gfx: Gfx::new(11, 5, 1),
    // Only gfx11.0 has a write pointer that is an address.
    trace: TraceTables {
        features: T::of(&[T::SET_REGISTERS, T::FLUSHES_CONTROL]),
        ..GFX1100.trace
    },
    blocks: blocks::RDNA3_5,
    ..GFX1100
};

impl ChipTables for crate::Gfx11 {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        let chip = match (gfx.major, gfx.minor) {
            (10, _) => &GFX1030,
            (_, 0) => &GFX1100,
            _ => &GFX1151,
        };
        self.targets()
            .iter()
            .any(|target| target.gfx == gfx)
            .then_some(chip)
    }
}
