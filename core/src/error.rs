//! Why packets could not be built.

use crate::chip::{BlockId, Name};
use crate::pm4::EventType;
use crate::{Gfx, GpuAddress};

/// Why packets could not be built. Each case names the limit that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum BuildError {
    #[error("{what} must be aligned to {alignment} bytes, and {address} is not")]
    Misaligned {
        what: &'static str,
        address: GpuAddress,
        alignment: u32,
    },

    #[error("{what} at {address} does not end within the 48 address bits that packets carry")]
    AddressTooHigh {
        what: &'static str,
        address: GpuAddress,
    },

    #[error(
        "the commands take {needed} dwords and the buffer holds {capacity}; ask for the sizes before building"
    )]
    Full { needed: usize, capacity: usize },

    #[error("{what} must be from {min} to {max}, not {value}")]
    OutOfRange {
        what: &'static str,
        value: u64,
        min: u64,
        max: u64,
    },

    #[error("{packet} reaches registers {first:#x} to {last:#x}, not {register:#x}")]
    RegisterOutOfReach {
        packet: &'static str,
        register: u32,
        first: u32,
        last: u32,
    },

    #[error(
        "a guard cannot lie inside another, nor be split inside a condition; close the first before the second"
    )]
    TangledGuards,

    #[error(
        "{event} gives no answer; query ZPASS_DONE, SAMPLE_PIPELINESTAT or SAMPLE_STREAMOUTSTATS"
    )]
    NotAQuery { event: EventType },

    #[error("impossible topology: {what} must be from {min} to {max} on {gfx}, not {value}")]
    Topology {
        gfx: Gfx,
        what: &'static str,
        value: u32,
        min: u32,
        max: u32,
    },

    #[error("impossible topology: {shader_engines} shader engines do not divide among {xccs} XCCs")]
    UnevenEngines { shader_engines: u32, xccs: u32 },

    #[error("no counters were asked for; name at least one event")]
    NoCounters,

    #[error("{gfx} has no counter block with id {}", .block.0)]
    UnknownBlock { gfx: Gfx, block: BlockId },

    #[error(
        "{block} on {gfx} has no reference stream, so it is off; the request option unverified_paths turns it on"
    )]
    UnverifiedBlock { gfx: Gfx, block: Name },

    #[error("{block} has instances 0 to {} on {gfx}, and {instance} was asked for", .instances.saturating_sub(1))]
    NoSuchInstance {
        gfx: Gfx,
        block: Name,
        instance: u32,
        instances: u32,
    },

    #[error(
        "{block} has {slots} counter slots on {gfx} and {asked} were asked for; \
         split them over several passes"
    )]
    TooManyCounters {
        gfx: Gfx,
        block: Name,
        slots: u32,
        asked: u32,
    },

    #[error("{block} cannot accumulate on {gfx}; ask for the plain event")]
    CannotAccumulate { gfx: Gfx, block: Name },

    #[error("{what} takes {needed} bytes, and {given} were given")]
    ShortBuffer {
        what: &'static str,
        needed: usize,
        given: usize,
    },

    #[error("these dwords are not this layout's read stream for the output buffer at {output}")]
    NotAReadStream { output: GpuAddress },

    #[error(
        "a trace buffer of {bytes} bytes is too small for {engines} shader engine(s) on {gfx}; give at least {min}"
    )]
    TraceBufferTooSmall {
        gfx: Gfx,
        bytes: u64,
        engines: u32,
        min: u64,
    },

    #[error(
        "a trace buffer of {bytes} bytes is too large for {engines} shader engine(s) on {gfx}; give at most {max}"
    )]
    TraceBufferTooLarge {
        gfx: Gfx,
        bytes: u64,
        engines: u32,
        max: u64,
    },

    #[error("{gfx} cannot swap trace buffers; use one buffer")]
    CannotSwap { gfx: Gfx },

    #[error(
        "swapping trace buffers works on exactly one shader engine, and the mask names {engines}"
    )]
    SwapNeedsOneEngine { engines: u32 },

    #[error("the trace has {buffers} buffer(s), and {addresses} address(es) were given")]
    WrongBufferCount { buffers: u32, addresses: usize },

    #[error("the tables of {gfx} lack the register {register}")]
    MissingRegister { gfx: Gfx, register: &'static str },
}

impl BuildError {
    #[inline]
    pub(crate) fn check_range(
        what: &'static str,
        value: u64,
        min: u64,
        max: u64,
    ) -> Result<(), Self> {
        if (min..=max).contains(&value) {
            Ok(())
        } else {
            Err(Self::OutOfRange {
                what,
                value,
                min,
                max,
            })
        }
    }
}
