//! The simulator's own facts about each generation, independent of the packet builders.
//!
//! The builders have the same facts in the families' tables. They are stated again here, from the register headers of
//! the Linux amdgpu driver and from AMD's aqlprofile, so that a wrong table meets hardware that disagrees with it.
//! A generation that is newer than any here, such as a plugin's, is taken for gfx12.

use wavetap_core::Gfx;
use wavetap_core::chip::{Control, Field};

/// The bits of `GRBM_GFX_INDEX` that every generation has in the same place.
pub(crate) mod index {
    pub(crate) const ALL_ARRAYS: u32 = 1 << 29;
    pub(crate) const ALL_INSTANCES: u32 = 1 << 30;
    pub(crate) const ALL_ENGINES: u32 = 1 << 31;
    /// The value after power-up.
    pub(crate) const BROADCAST: u32 = 0xe000_0000;
    /// The position of a WGP's number in the instance field.
    pub(crate) const WGP_SHIFT: u32 = 2;
}

/// `CP_PERFMON_CNTL`, and an I/O die's `AID_PERFMON_CNTL`.
pub(crate) mod perfmon {
    /// The field that resets, starts and stops.
    pub(crate) const STATE: u32 = 0xf;
    pub(crate) const RESET: u32 = 0;
    pub(crate) const START: u32 = 1;
    pub(crate) const SAMPLE: u32 = 1 << 10;
}

/// The `PERFCOUNTER_RSLT_CNTL` of a block whose slots share one result.
pub(crate) mod result_control {
    pub(crate) const SLOT: u32 = 0xf;
    pub(crate) const ENABLE_ANY: u32 = 1 << 24;
    pub(crate) const CLEAR_ALL: u32 = 1 << 25;
}

/// The facts of one chip.
#[derive(Debug)]
pub(crate) struct Hardware {
    pub(crate) index: IndexLayout,
    pub(crate) trace: TraceUnit,
    pub(crate) xccs_per_io_die: u32,
    /// The WGPs of the even and the odd shader arrays, where the design fixes them.
    pub(crate) wgps_per_array: Option<[u32; 2]>,
    /// The SQ event `ACCUM_PREV_HIRES`, on a chip that has it.
    pub(crate) fine_accumulator: Option<u32>,
    /// The bytes in which `COMPUTE_PGM_RSRC2` counts a workgroup's LDS.
    pub(crate) lds_granule: u32,
    /// The bytes in a line of the first vector cache.
    pub(crate) l1_line_bytes: u32,
}

/// The SQ event `ACCUM_PREV`.
pub(crate) const ACCUMULATOR: u32 = 1;

/// The fields of `GRBM_GFX_INDEX`.
#[derive(Debug)]
pub(crate) struct IndexLayout {
    pub(crate) instance: Field,
    pub(crate) array: Field,
    pub(crate) engine: Field,
    /// The position of a block's instance, below the number of its WGP.
    pub(crate) wgp_instance_shift: u32,
}

/// The `SQ_THREAD_TRACE_*` registers of a shader engine.
#[derive(Debug)]
pub(crate) struct TraceUnit {
    pub(crate) design: TraceDesign,
    /// The register that turns the trace on.
    pub(crate) switch: Control,
    /// The field of that register that is not 0 while it is on.
    pub(crate) mode: Field,
    /// The buffer's pages in the size register. Any bits below them are the top of its address.
    pub(crate) pages: Field,
    /// The traced compute unit or WGP, in `MASK`.
    pub(crate) unit: Field,
    /// The traced SIMDs, in `MASK`.
    pub(crate) simds: Field,
    /// The bit of `STATUS` that is set while the trace runs.
    pub(crate) busy: u32,
    /// The register and the bit that say that the first buffer is full.
    pub(crate) full: Option<(Control, u32)>,
    /// The pointer in `WPTR`.
    pub(crate) pointer: Field,
    /// The pointer counts from address 0, and not from the start of the buffer.
    pub(crate) pointer_is_address: bool,
}

/// The two designs of the trace unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TraceDesign {
    /// The unit traces a mask of SIMDs for every queue, and writes neither a header nor clock readings. `TOKEN_MASK` names the
    /// tokens that are wanted.
    Gfx9,
    /// The unit traces one SIMD for the queues that ask. `TOKEN_MASK` names the tokens that are left out.
    Rdna,
}

const WIDE_INDEX: IndexLayout = IndexLayout {
    instance: Field::bits(0, 7),
    array: Field::bits(8, 15),
    engine: Field::bits(16, 23),
    wgp_instance_shift: 1,
};

const GFX12_INDEX: IndexLayout = IndexLayout {
    instance: Field::bits(0, 6),
    array: Field::bits(8, 9),
    engine: Field::bits(16, 19),
    wgp_instance_shift: 0,
};

const GFX9_TRACE: TraceUnit = TraceUnit {
    design: TraceDesign::Gfx9,
    switch: Control::SQ_THREAD_TRACE_MODE,
    mode: Field::bits(21, 22),
    pages: Field::bits(0, 21),
    unit: Field::bits(0, 4),
    simds: Field::bits(8, 11),
    busy: 1 << 30,
    full: Some((Control::SQ_THREAD_TRACE_STATUS, 1 << 31)),
    pointer: Field::bits(0, 29),
    pointer_is_address: false,
};

const GFX10_TRACE: TraceUnit = TraceUnit {
    design: TraceDesign::Rdna,
    switch: Control::SQ_THREAD_TRACE_CTRL,
    mode: Field::bits(0, 1),
    pages: Field::bits(8, 29),
    unit: Field::bits(4, 7),
    simds: Field::bits(0, 1),
    busy: 1 << 25,
    full: None,
    pointer: Field::bits(0, 28),
    pointer_is_address: false,
};

const GFX11_0_TRACE: TraceUnit = TraceUnit {
    pointer_is_address: true,
    ..GFX10_TRACE
};

const GFX12_TRACE: TraceUnit = TraceUnit {
    pages: Field::bits(0, 21),
    full: Some((Control::SQ_THREAD_TRACE_STATUS2, 1)),
    ..GFX10_TRACE
};

impl Hardware {
    pub(crate) fn of(gfx: Gfx) -> Self {
        let version = (gfx.major, gfx.minor, gfx.step);
        Self {
            index: match version {
                (..=11, ..) => WIDE_INDEX,
                _ => GFX12_INDEX,
            },
            trace: match version {
                (..=9, ..) => GFX9_TRACE,
                (11, 0, _) => GFX11_0_TRACE,
                (10 | 11, ..) => GFX10_TRACE,
                _ => GFX12_TRACE,
            },
            xccs_per_io_die: match version {
                (9, 4 | 5, _) => 2,
                (12, 5, _) => 4,
                _ => 1,
            },
            wgps_per_array: match version {
                (12, 5, _) => Some([9, 8]),
                _ => None,
            },
            fine_accumulator: match version {
                (9, 0, 8) => Some(158),
                (9, 0, 10) => Some(185),
                (9, 4, _) => Some(184),
                (9, 5, _) => Some(200),
                _ => None,
            },
            l1_line_bytes: match version {
                (9, 0, _) => 64,
                _ => 128,
            },
            lds_granule: match version {
                (9, 5, _) => 1280,
                (12, 5, _) => 1024,
                _ => 512,
            },
        }
    }
}

impl TraceUnit {
    /// Whether `TOKEN_MASK` with this `value` lets through the starts and ends of waves.
    pub(crate) fn writes_waves(&self, value: u32) -> bool {
        const GFX9_START_AND_END: u32 = 1 << 3 | 1 << 6;
        const RDNA_START_AND_END: u32 = 1 << 4;
        match self.design {
            TraceDesign::Gfx9 => value & GFX9_START_AND_END == GFX9_START_AND_END,
            TraceDesign::Rdna => value & RDNA_START_AND_END == 0,
        }
    }

    /// Whether `TOKEN_MASK` with this `value` lets through instructions.
    pub(crate) fn writes_instructions(&self, value: u32) -> bool {
        const GFX9_INST_AND_ISSUE: u32 = 1 << 10 | 1 << 13;
        const RDNA_VALU_IMMEDIATE_AND_INST: u32 = 1 << 2 | 1 << 6 | 1 << 8;
        match self.design {
            TraceDesign::Gfx9 => value & GFX9_INST_AND_ISSUE == GFX9_INST_AND_ISSUE,
            TraceDesign::Rdna => value & RDNA_VALU_IMMEDIATE_AND_INST == 0,
        }
    }

    /// The register and the bits of it that include compute waves in the trace.
    pub(crate) fn compute_stage(&self) -> (Control, u32) {
        match self.design {
            TraceDesign::Gfx9 => (Control::SQ_THREAD_TRACE_MODE, 0b111 << 18),
            TraceDesign::Rdna => (Control::SQ_THREAD_TRACE_MASK, 1 << 16),
        }
    }
}
