//! The numbers and structs of the C interface. Every byte that C would leave as padding is a field here, and is 0.

use std::ffi::CStr;

/// `rocprofiler_thread_trace_decoder_status_t`. It is no enum, since a callback can return any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(pub(crate) u32);

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const ERROR: Self = Self(1);
    pub(crate) const OUT_OF_RESOURCES: Self = Self(2);
    pub(crate) const INVALID_ARGUMENT: Self = Self(3);
    pub(crate) const INVALID_SHADER_DATA: Self = Self(4);
    pub(crate) const NOT_IMPLEMENTED: Self = Self(5);

    pub(crate) fn name(self) -> &'static CStr {
        match self {
            Self::SUCCESS => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_SUCCESS",
            Self::ERROR => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR",
            Self::OUT_OF_RESOURCES => {
                c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_OUT_OF_RESOURCES"
            }
            Self::INVALID_ARGUMENT => {
                c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_ARGUMENT"
            }
            Self::INVALID_SHADER_DATA => {
                c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_SHADER_DATA"
            }
            Self::NOT_IMPLEMENTED => {
                c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_NOT_IMPLEMENTED"
            }
            _ => c"STATUS_UNKNOWN",
        }
    }
}

/// `rocprofiler_thread_trace_decoder_record_type_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum RecordType {
    Gfxip = 0,
    Occupancy = 1,
    PerfEvent = 2,
    Wave = 3,
    Info = 4,
    Event = 5,
    ShaderData = 6,
    Realtime = 7,
    RtFrequency = 8,
    InstOtherSimd = 9,
    Dispatch = 10,
}

/// Declares C structs, each with the size that callers were compiled for.
macro_rules! structs {
    ($($name:ident, $bytes:literal { $($(#[$doc:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(C)]
        pub(crate) struct $name {
            $($(#[$doc])* pub(crate) $field: $type),*
        }

        const _: () = assert!(size_of::<$name>() == $bytes && 0 $(+ size_of::<$type>())* == $bytes);
    )*};
}

structs! {
    HandleId, 8 { id: u64 }

    Version, 24 { size: u64, major: u32, minor: u32, patch: u32, padding: u32 }

    Pc, 16 { address: u64, code_object_id: u64 }

    Occupancy, 32 {
        pc: Pc, time: i64, reserved: u8, cu: u8, simd: u8, wave_id: u8,
        /// From bit 0: start (1 bit), me_id (3), pipe_id (4), is_ext (1), workgroup_id (7), cluster_id (5).
        bits: u32,
    }

    Wave, 64 {
        cu: u8, simd: u8, wave_id: u8, contexts: u8, dispatcher: u8, workgroup_id: u8, cluster_id: u8, reserved: u8,
        size: u64, begin_time: i64, end_time: i64, timeline_size: u64, instructions_size: u64,
        timeline_array: *mut WaveState, instructions_array: *mut Inst,
    }

    WaveState, 8 { state: i32, duration: i32 }

    Inst, 32 {
        /// The category in the low byte, under the stall.
        bits: u32,
        duration: i32, time: i64, pc: Pc,
    }

    PerfEvent, 24 { time: i64, events: [u16; 4], cu: u8, bank: u8, padding: [u8; 6] }

    Realtime, 24 { shader_clock: i64, realtime_clock: u64, reserved: u64 }

    ShaderData, 24 { time: i64, value: u64, cu: u8, simd: u8, wave_id: u8, flags: u8, reserved: u32 }

    InstOtherSimd, 24 { size: u64, time: i64, cycles: u16, wgp: u8, category: u8, padding: u32 }

    Event, 40 { size: u64, time: i64, kind: u32, me_id: u8, pipe_id: u8, flags: u16, payload: u64, byte_offset: u64 }

    Dispatch, 80 {
        size: u64, time: i64, me_id: u8, pipe_id: u8, user_sgprs: u16, flags: u32, vgprs: u32, sgprs: u32,
        lds_size: u32, thread_dim: [u32; 3], dispatch_pkt_addr: u64, byte_offset: u64, entry_point: Pc,
    }
}
