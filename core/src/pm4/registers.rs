//! Commands that write and read registers.

use super::{
    CopyData, CopyOptions, Destination, SetConfigReg, SetShReg, SetUconfigReg, Source, Stream,
};
use crate::chip::Pm4Features;
use crate::{BuildError, GpuAddress, RegisterAddress};
use core::ops::Range;

pub(super) const CONFIG: Range<u32> = 0x2000..0x2c00;
pub(super) const SH: Range<u32> = 0x2c00..0x3000;
pub(super) const UCONFIG: Range<u32> = 0xc000..0x1_0000;
const PRIVILEGED: Range<u32> = 0x2000..0xa000;

/// The bits of an operand from here up say which die a register is on.
const DIE_SHIFT: u32 = 30;

/// How a `COPY_DATA` reaches a register. Paths of one kind are ordered as their operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum RegisterPath {
    /// On the XCC that runs the packet.
    Local(RegisterAddress),
    /// On one of MI300's four I/O dies, over the system management network.
    Smn {
        io_die: u8,
        address: RegisterAddress,
    },
    /// On one of MI400's two I/O dies.
    Chiplet {
        io_die: u8,
        address: RegisterAddress,
    },
}

impl From<RegisterAddress> for RegisterPath {
    fn from(address: RegisterAddress) -> Self {
        Self::Local(address)
    }
}

impl RegisterPath {
    /// The register's address on its die.
    pub const fn address(self) -> RegisterAddress {
        match self {
            Self::Local(address) | Self::Smn { address, .. } | Self::Chiplet { address, .. } => {
                address
            }
        }
    }

    /// The path that a packet's operand stands for. The SMN and chiplet forms overlap, and a chip has only one.
    pub(crate) fn from_operand(operand: u64, has_chiplets: bool) -> Option<Self> {
        let address = RegisterAddress(operand as u32 & ((1 << DIE_SHIFT) - 1));
        match (operand >> DIE_SHIFT, has_chiplets) {
            (0, _) => Some(Self::Local(address)),
            (die @ 4..=7, false) => Some(Self::Smn {
                io_die: die as u8 - 4,
                address,
            }),
            (die @ (5 | 9), true) => Some(Self::Chiplet {
                io_die: die as u8 / 4 - 1,
                address,
            }),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn operand(self) -> Result<u64, BuildError> {
        let die = match self {
            Self::Local(_) => 0,
            Self::Smn { io_die, .. } => {
                BuildError::check_range("the I/O die of an SMN address", io_die.into(), 0, 3)?;
                4 | u64::from(io_die)
            }
            Self::Chiplet { io_die, .. } => {
                BuildError::check_range("the I/O die of a chiplet address", io_die.into(), 0, 1)?;
                1 | u64::from(io_die + 1) << 2
            }
        };
        Ok(
            die << DIE_SHIFT
                | u64::from(offset_in("COPY_DATA", 0..1 << DIE_SHIFT, self.address())?),
        )
    }
}

#[inline]
fn offset_in(
    packet: &'static str,
    range: Range<u32>,
    RegisterAddress(register): RegisterAddress,
) -> Result<u32, BuildError> {
    if range.contains(&register) {
        return Ok(register - range.start);
    }
    Err(BuildError::RegisterOutOfReach {
        packet,
        register,
        first: range.start,
        last: range.end - 1,
    })
}

impl SetUconfigReg {
    #[inline]
    pub(super) fn to(register: RegisterAddress) -> Result<Self, BuildError> {
        Self::new().with_register(offset_in("SET_UCONFIG_REG", UCONFIG, register)?)
    }
}

/// The packets that copy one counter to a cell, made once and used for each cell.
#[derive(Clone, Copy, Default)]
pub(crate) struct CounterCopy {
    low: CopyData,
    high: Option<CopyData>,
}

impl Stream<'_> {
    /// Writes a register of the config range with `SET_CONFIG_REG`.
    pub fn set_config(&mut self, register: RegisterAddress, value: u32) {
        let offset = offset_in("SET_CONFIG_REG", CONFIG, register);
        self.build(|_| {
            SetConfigReg::new()
                .with_register(offset?)?
                .with_value(value)
        });
    }

    /// Writes a register of the queue's shader state with `SET_SH_REG`.
    pub fn set_sh(&mut self, register: RegisterAddress, value: u32) {
        let offset = offset_in("SET_SH_REG", SH, register);
        self.build(|_| SetShReg::new().with_register(offset?)?.with_value(value));
    }

    /// Writes a register of the user-config range with `SET_UCONFIG_REG`.
    #[inline]
    pub fn set_uconfig(&mut self, register: RegisterAddress, value: u32) {
        self.build(|_| SetUconfigReg::to(register)?.with_value(value));
    }

    /// Writes any register, privileged or on another die, with `COPY_DATA`.
    pub fn set_privileged(&mut self, register: impl Into<RegisterPath>, value: u32) {
        self.copy(
            Source::Immediate(value.into()),
            Destination::Register(register.into()),
            CopyOptions::DWORD,
        );
    }

    /// Writes a register with the packet that this generation takes for its address.
    #[inline]
    pub fn set_register(&mut self, register: RegisterAddress, value: u32) {
        let copy = if self
            .encoding
            .features
            .has(Pm4Features::COPY_OUTSIDE_UCONFIG)
        {
            !UCONFIG.contains(&register.0)
        } else {
            PRIVILEGED.contains(&register.0)
        };
        if copy {
            self.set_privileged(register, value)
        } else {
            self.set_uconfig(register, value)
        }
    }

    #[inline]
    pub(super) fn needs_perf_counter_space(&self, register: RegisterPath) -> bool {
        self.perf_counter_space && PRIVILEGED.contains(&register.address().0)
    }

    /// How to copy the counter in `low` and `high` to cells that are aligned as `cell` is.
    #[inline(always)]
    pub(crate) fn counter_copy(
        &mut self,
        low: RegisterPath,
        high: Option<RegisterPath>,
        cell: GpuAddress,
    ) -> CounterCopy {
        let at_once = self.encoding.features.has(Pm4Features::WIDE_COUNTER_COPY)
            && cell.0.is_multiple_of(8)
            && !matches!(low, RegisterPath::Chiplet { .. })
            && high.is_some_and(|high| high.address().0 == low.address().0 + 1);
        let options = CopyOptions {
            wide: at_once,
            confirm: false,
        };
        let low = self.copy_packet(Source::Register(low), Destination::Memory(cell), options);
        let high = if at_once { None } else { high };
        let high = high.map(|high| {
            self.copy_packet(Source::Register(high), Destination::Memory(cell), options)
        });
        match (low, high.transpose()) {
            (Ok(low), Ok(high)) => CounterCopy { low, high },
            (Err(error), _) | (_, Err(error)) => {
                self.fail(error);
                CounterCopy::default()
            }
        }
    }

    #[inline]
    pub(crate) fn copy_counter(&mut self, copy: &CounterCopy, cell: GpuAddress) {
        self.build(|_| copy.low.with_destination(cell.0));
        if let Some(high) = copy.high {
            self.build(|_| high.with_destination(cell.offset(4).0));
        }
    }
}
