//! Addresses in the GPU's memory and register spaces.

use crate::BuildError;
use bytemuck::{Pod, Zeroable};
use core::fmt;

/// A byte address in the GPU's virtual memory.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct GpuAddress(pub u64);

impl GpuAddress {
    /// Cache flushes and trace buffers carry no more address bits than these.
    const LIMIT: u64 = 1 << 48;

    /// The address `bytes` further on.
    #[must_use]
    pub const fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// Checks that packets can name `bytes` bytes from here.
    #[inline]
    pub(crate) fn check(
        self,
        what: &'static str,
        alignment: u32,
        bytes: u64,
    ) -> Result<(), BuildError> {
        if !self.0.is_multiple_of(alignment.into()) {
            return Err(BuildError::Misaligned {
                what,
                address: self,
                alignment,
            });
        }
        match self.0.checked_add(bytes) {
            Some(end) if end <= Self::LIMIT => Ok(()),
            _ => Err(BuildError::AddressTooHigh {
                what,
                address: self,
            }),
        }
    }
}

/// A register's address as packets give it, in dwords.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct RegisterAddress(pub u32);

macro_rules! print_as_hex {
    ($($address:ty),*) => {$(
        impl fmt::Display for $address {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl fmt::Debug for $address {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

print_as_hex!(GpuAddress, RegisterAddress);
