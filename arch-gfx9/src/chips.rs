//! The chips of this family, as the packet builders see them.

use crate::blocks;
use wavetap_core::chip::{
    Chip, ChipTables, Control as C, Controls, CounterValues, Features, Field, IndexFields, IpBases,
    Pm4Encoding, Pm4Features as D, Segment as S, TraceFeatures as T, TraceTables,
};
use wavetap_core::{Family, Gfx};

/// MI50. Its tables also serve gfx900 and the Vega APUs.
pub static GFX906: Chip = Chip {
    gfx: Gfx::new(9, 0, 6),
    max_xccs: 1,
    xccs_per_io_die: 1,
    wgps_per_array: [0; 2],
    features: Features::FIXED_BASES,
    bases: IpBases {
        gc: [0x2000, 0xa000, 0, 0, 0],
        athub: [0xc20, 0, 0, 0, 0],
        aigc: [0; 5],
    },
    encoding: Pm4Encoding {
        features: D::of(&[D::WIDE_COUNTER_COPY, D::COPY_OUTSIDE_UCONFIG]),
        streaming_policy: 1,
        register_write_policy: 0,
        memory_write_policy: 1,
        memory_destination: 5,
        poll_interval: 4,
        flush_range: 0x28c4_0000,
        flush_caches: [1 << 18 | 1 << 23, 1 << 22, 1 << 27, 1 << 29],
        release_actions: 1 << 15 | 1 << 17,
    },
    controls: Controls::new(&[
        (C::GRBM_GFX_INDEX, S::GC1.at(0x2200)),
        (C::COMPUTE_PERFCOUNT_ENABLE, S::GC0.at(0xe0b)),
        (C::RLC_PERFMON_CLK_CNTL, S::GC1.at(0x3cbf)),
        (C::CP_PERFMON_CNTL, S::GC1.at(0x3808)),
        (C::SQ_PERFCOUNTER_CTRL, S::GC1.at(0x39e0)),
        (C::SQ_PERFCOUNTER_MASK, S::GC1.at(0x39e1)),
        (C::SQ_THREAD_TRACE_MASK, S::GC1.at(0x2332)),
        (C::SQ_THREAD_TRACE_PERF_MASK, S::GC1.at(0x2334)),
        (C::SQ_THREAD_TRACE_TOKEN_MASK, S::GC1.at(0x2333)),
        (C::SQ_THREAD_TRACE_TOKEN_MASK2, S::GC1.at(0x2338)),
        (C::SQ_THREAD_TRACE_MODE, S::GC1.at(0x2336)),
        (C::SQ_THREAD_TRACE_BASE, S::GC1.at(0x2330)),
        (C::SQ_THREAD_TRACE_BASE2, S::GC1.at(0x2337)),
        (C::SQ_THREAD_TRACE_SIZE, S::GC1.at(0x2331)),
        (C::SQ_THREAD_TRACE_CTRL, S::GC1.at(0x2335)),
        (C::SQ_THREAD_TRACE_HIWATER, S::GC1.at(0x233b)),
        (C::SQ_THREAD_TRACE_STATUS, S::GC1.at(0x233a)),
        (C::SQ_THREAD_TRACE_CNTR, S::GC1.at(0x233c)),
        (C::SQ_THREAD_TRACE_WPTR, S::GC1.at(0x2339)),
        (C::SQ_THREAD_TRACE_USERDATA_0, S::GC1.at(0x2340)),
        (C::SQ_THREAD_TRACE_USERDATA_1, S::GC1.at(0x2341)),
        (C::SQ_THREAD_TRACE_USERDATA_2, S::GC1.at(0x2342)),
        (C::SQ_THREAD_TRACE_USERDATA_3, S::GC1.at(0x2343)),
        // The status register's address, less the start of its range and its low two bits.
        (C::SQ_THREAD_TRACE_STATUS_POLL, S::ABSOLUTE.at(0x338)),
    ]),
    index: IndexFields {
        instance: Field::bits(0, 7),
        array: Field::bits(8, 15),
        engine: Field::bits(16, 23),
        wgp_instance_shift: 0,
    },
    counters: CounterValues {
        perfmon_stop: 2,
        stages_for_caches: 0xffff_007f,
        stages_for_sq: 0xffff_0057,
        accumulate_events: [0; 2],
    },
    trace: TraceTables {
        features: T::of(&[
            T::COUNTERS,
            T::SWAPS_BUFFERS,
            T::CLOCK_AS_USER_DATA,
            T::SET_REGISTERS,
            T::FLUSHES_CONTROL,
            T::HOST_HEADER,
        ]),
        mask: 0xc080,
        mask_cu: Field::bits(0, 4),
        mask_simd: Field::bits(8, 11),
        tokens: 0x000f_bd6f,
        occupancy_tokens: 0x000f_916f,
        idle_tokens: 0,
        idle_bytes: 0,
        off: 0x0204_0000,
        mode: Field::bits(21, 22),
        size: Field::bits(0, 21),
        several_buffers: 1 << 31,
        buffer_limit_log2: 34,
        status_finish_pending: 0x3ff,
        status_busy: 1 << 30,
        status_error: 1 << 28,
        status_full: 1 << 31,
        write_pointer_mask: 0x3fff_ffff,
    },
    blocks: blocks::VEGA,
};

/// MI100.
pub static GFX908: Chip = Chip {
    gfx: Gfx::new(9, 0, 8),
    counters: CounterValues {
        accumulate_events: [1, 158],
        ..GFX906.counters
    },
    blocks: blocks::MI100,
    ..GFX906
};

/// MI200: one die of it.
pub static GFX90A: Chip = Chip {
    gfx: Gfx::new(9, 0, 10),
    counters: CounterValues {
        accumulate_events: [1, 185],
        ..GFX906.counters
    },
    blocks: blocks::MI200,
    ..GFX906
};

impl ChipTables for crate::Gfx9 {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        let chip = match gfx.step {
            8 => &GFX908,
            10 => &GFX90A,
            _ => &GFX906,
        };
        self.targets()
            .iter()
            .any(|target| target.gfx == gfx)
            .then_some(chip)
    }
}
