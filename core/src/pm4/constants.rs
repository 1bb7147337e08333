//! The named values of packet fields.

use super::declare::{FieldType, Value};

constants! {
    /// What a packet does.
    Opcode {
        NOP = 0x10,
        DISPATCH_DIRECT = 0x15,
        ATOMIC_MEM = 0x1e,
        COND_EXEC = 0x22,
        PRED_EXEC = 0x23,
        WRITE_DATA = 0x37,
        WAIT_REG_MEM = 0x3c,
        INDIRECT_BUFFER = 0x3f,
        COPY_DATA = 0x40,
        EVENT_WRITE = 0x46,
        RELEASE_MEM = 0x49,
        DMA_DATA = 0x50,
        ACQUIRE_MEM = 0x58,
        SET_CONFIG_REG = 0x68,
        SET_SH_REG = 0x76,
        SET_UCONFIG_REG = 0x79,
    }

    /// An event that is sent down the pipeline.
    EventType {
        CS_PARTIAL_FLUSH = 0x07,
        ZPASS_DONE = 0x15,
        PERFCOUNTER_START = 0x17,
        PERFCOUNTER_STOP = 0x18,
        PERFCOUNTER_SAMPLE = 0x1b,
        SAMPLE_PIPELINESTAT = 0x1e,
        SAMPLE_STREAMOUTSTATS = 0x20,
        BOTTOM_OF_PIPE_TS = 0x28,
        THREAD_TRACE_START = 0x33,
        THREAD_TRACE_STOP = 0x34,
        THREAD_TRACE_FLUSH = 0x36,
        THREAD_TRACE_FINISH = 0x37,
    }

    /// What `COPY_DATA` reads.
    CopyFrom {
        REGISTER = 0,
        MEMORY = 1,
        L2 = 2,
        PERF_COUNTERS = 4,
        IMMEDIATE = 5,
        GPU_CLOCK = 9,
    }

    /// What `COPY_DATA` and `WRITE_DATA` write.
    CopyTo {
        REGISTER = 0,
        L2 = 2,
        PERF_COUNTERS = 4,
        MEMORY = 5,
    }

    /// The test that ends a `WAIT_REG_MEM`.
    Compare {
        ALWAYS = 0,
        LESS = 1,
        LESS_OR_EQUAL = 2,
        EQUAL = 3,
        NOT_EQUAL = 4,
        GREATER_OR_EQUAL = 5,
        GREATER = 6,
    }

    /// The operation of an `ATOMIC_MEM`.
    AtomicOp {
        SWAP_32 = 0x07,
        COMPARE_AND_SWAP_32 = 0x08,
        ADD_32 = 0x0f,
        SUBTRACT_32 = 0x10,
        SWAP_64 = 0x27,
        COMPARE_AND_SWAP_64 = 0x28,
        ADD_64 = 0x2f,
        SUBTRACT_64 = 0x30,
    }
}

impl Opcode {
    /// The type-3 header of a packet of `dwords` dwords, header included.
    pub(super) const fn header(self, dwords: u32) -> u32 {
        3 << 30 | (dwords - 2) << 16 | (self.0 as u32) << 8
    }

    pub(super) const fn of_header(header: u32) -> Self {
        Self((header >> 8) as u8)
    }
}

/// The length of the packet that begins with a type-3 `header`, in dwords.
pub(super) const fn packet_dwords(header: u32) -> usize {
    (header >> 16 & 0x3fff) as usize + 2
}

impl CopyFrom {
    /// Whether the source is a register.
    pub const fn is_register(self) -> bool {
        matches!(self, Self::REGISTER | Self::PERF_COUNTERS)
    }
}

impl CopyTo {
    /// Whether the destination is a register.
    pub const fn is_register(self) -> bool {
        matches!(self, Self::REGISTER | Self::PERF_COUNTERS)
    }
}
