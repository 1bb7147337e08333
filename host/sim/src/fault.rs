//! How the simulated GPU refuses a packet.

use wavetap_core::{GpuAddress, RegisterAddress};
use wavetap_host::device::DeviceError;

/// The reason that a packet did not complete. Hardware would often go on with garbage; the simulator stops and says why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Fault {
    /// The packet never completes, and the queue takes no other.
    #[error("the queue hangs")]
    Hang,

    #[error("{bytes} bytes at {address} are not mapped for this access")]
    StrayAddress { address: GpuAddress, bytes: u64 },

    #[error("this chip has no register at {0}")]
    UnknownRegister(RegisterAddress),

    #[error("the index {index:#010x} names a copy of {block} that does not exist")]
    NoSuchCopy { block: String, index: u32 },

    #[error("unknown PM4 opcode {0:#04x}")]
    UnknownOpcode(u8),

    #[error("this GPU's family cannot write traces")]
    NoTraceWriter,

    #[error("malformed packet: {0}")]
    Malformed(&'static str),
}

impl From<Fault> for DeviceError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault.to_string())
    }
}
