//! The chips of this family, as the packet builders see them.

use crate::blocks;
use wavetap_core::chip::{
    Chip, ChipTables, Control as C, CounterValues, Field, IndexFields, Pm4Encoding,
    Pm4Features as D, Register, Segment as S, TraceFeatures as T, TraceTables,
};
use wavetap_core::{Family, Gfx};
use wavetap_gfx11::GFX1100;

/// Navi 44.
pub static GFX1200: Chip = Chip {
    gfx: Gfx::new(12, 0, 0),
    encoding: Pm4Encoding {
        features: D::of(&[D::GCR_CONTROL, D::WIDE_COUNTER_COPY]),
        streaming_policy: 3,
        register_write_policy: 3,
        memory_write_policy: 3,
        poll_interval: 4,
        release_actions: 1 << 21 | 1 << 22,
        ..GFX1100.encoding
    },
    controls: GFX1100.controls.with(&[
        (C::SQ_THREAD_TRACE_STATUS2, S::GC1.at(0x39f5)),
        (C::SQ_THREAD_TRACE_BUF1_SIZE, S::GC1.at(0x39e9)),
        (C::SQ_THREAD_TRACE_BUF1_BASE_LO, S::GC1.at(0x39ea)),
        (C::SQ_THREAD_TRACE_BUF1_BASE_HI, S::GC1.at(0x39eb)),
        (C::SPI_SQG_EVENT_CTL, S::GC1.at(0x2448)),
        (C::SQ_THREAD_TRACE_BUF0_BASE_LO, S::GC1.at(0x39e7)),
        (C::SQ_THREAD_TRACE_BUF0_BASE_HI, S::GC1.at(0x39e8)),
        (C::SQ_THREAD_TRACE_BUF0_SIZE, S::GC1.at(0x39e6)),
        (C::SQ_THREAD_TRACE_BUF0_BASE, Register::NONE),
        (C::GUS_PERFCOUNTER_RSLT_CNTL, Register::NONE),
        (C::GUS_PERFCOUNTER2_LO, Register::NONE),
        (C::GUS_PERFCOUNTER2_HI, Register::NONE),
    ]),
    index: IndexFields {
        instance: Field::bits(0, 6),
        array: Field::bits(8, 9),
        engine: Field::bits(16, 19),
        wgp_instance_shift: 0,
    },
    counters: CounterValues {
        perfmon_stop: 0x402,
        ..GFX1100.counters
    },
    trace: TraceTables {
        features: T::of(&[T::SWAPS_BUFFERS, T::FINISH_EVENT, T::FLUSHES_CONTROL]),
        tokens: 0x8c1f_4003,
        occupancy_tokens: 0x831f_432f,
        idle_tokens: 0,
        idle_bytes: 0,
        off: 0x86b1_d940,
        size: Field::bits(0, 21),
        buffer_limit_log2: 34,
        status_full: 0b11,
        ..GFX1100.trace
    },
    blocks: blocks::NAVI44,
    ..GFX1100
};

/// Navi 48.
pub static GFX1201: Chip = Chip {
    gfx: Gfx::new(12, 0, 1),
    blocks: blocks::NAVI48,
    ..GFX1200
};

impl ChipTables for crate::Gfx12 {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        let chip = if gfx.step == 0 { &GFX1200 } else { &GFX1201 };
        self.targets()
            .iter()
            .any(|target| target.gfx == gfx)
            .then_some(chip)
    }
}
