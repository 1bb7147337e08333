//! Commands that move and change data.

use super::{
    AtomicMem, AtomicOp, CopyData, CopyFrom, CopyTo, DmaData, RegisterPath, Stream, WriteData,
    WriteData64,
};
use crate::chip::Pm4Encoding;
use crate::{BuildError, GpuAddress};

/// An atomic operation on 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic<T> {
    /// Adds one.
    Increment,
    /// Subtracts one.
    Decrement,
    /// Adds a value.
    Add(T),
    /// Subtracts a value.
    Subtract(T),
    /// Stores a value.
    Swap(T),
    /// Stores `new` if memory holds `expected`.
    CompareAndSwap {
        /// What memory must hold.
        expected: T,
        /// What is stored then.
        new: T,
        /// Whether the queue tries again until it succeeds.
        blocking: bool,
    },
}

/// What a copy reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A register, and for a wide copy the next one too.
    Register(RegisterPath),
    /// Memory.
    Memory(GpuAddress),
    /// A value.
    Immediate(u64),
    /// The GPU's clock.
    Clock,
}

/// What a copy writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A register, and for a wide copy the next one too.
    Register(RegisterPath),
    /// Memory.
    Memory(GpuAddress),
}

/// How a copy is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyOptions {
    pub(super) wide: bool,
    pub(super) confirm: bool,
}

impl CopyOptions {
    /// 32 bits.
    pub const DWORD: Self = Self {
        wide: false,
        confirm: false,
    };
    /// 64 bits.
    pub const QWORD: Self = Self {
        wide: true,
        confirm: false,
    };

    /// With the next packet waiting for the write to land.
    #[must_use]
    pub const fn confirmed(self) -> Self {
        Self {
            confirm: true,
            ..self
        }
    }
}

fn dma_packet(
    encoding: &Pm4Encoding,
    source: GpuAddress,
    destination: GpuAddress,
    bytes: usize,
) -> Result<DmaData, BuildError> {
    const MAX_BYTES: u64 = 0x1f_fffe;
    BuildError::check_range("the bytes of one DMA copy", bytes as u64, 0, MAX_BYTES)?;
    source.check("the source of a DMA copy", 1, bytes as u64)?;
    destination.check("the destination of a DMA copy", 1, bytes as u64)?;
    let policy = encoding.streaming_policy as usize;
    DmaData::new()
        .with_source(source)?
        .with_destination(destination)?
        .with_bytes(bytes)?
        .with_read_policy(policy)?
        .with_write_policy(policy)
}

impl Stream<'_> {
    /// Changes 32 bits at `address`, which is aligned to 8 bytes even so.
    pub fn atomic32(&mut self, address: GpuAddress, operation: Atomic<u32>) {
        use AtomicOp as Op;
        self.atomic(
            address,
            operation,
            [
                Op::ADD_32,
                Op::SUBTRACT_32,
                Op::SWAP_32,
                Op::COMPARE_AND_SWAP_32,
            ],
        );
    }

    /// Changes 64 bits at `address`.
    pub fn atomic64(&mut self, address: GpuAddress, operation: Atomic<u64>) {
        use AtomicOp as Op;
        self.atomic(
            address,
            operation,
            [
                Op::ADD_64,
                Op::SUBTRACT_64,
                Op::SWAP_64,
                Op::COMPARE_AND_SWAP_64,
            ],
        );
    }

    /// Writes 32 bits, and waits for them to land.
    pub fn write32(&mut self, address: GpuAddress, value: u32) {
        self.build(|encoding| {
            address.check("the target of a write", 4, 4)?;
            let packet = WriteData::new()
                .with_to(CopyTo::MEMORY)?
                .with_address(address)?
                .with_value(value)?;
            packet
                .with_confirm(true)?
                .with_policy(encoding.streaming_policy as usize)
        });
    }

    /// Writes 64 bits as two dwords, and waits for them to land.
    pub fn write64(&mut self, address: GpuAddress, value: u64) {
        self.build(|encoding| {
            address.check("the target of a write", 4, 8)?;
            let packet = WriteData64::new()
                .with_to(CopyTo::MEMORY)?
                .with_address(address)?
                .with_value(value)?;
            packet
                .with_confirm(true)?
                .with_policy(encoding.streaming_policy as usize)
        });
    }

    /// Stores 64 bits in host memory: in one piece if the link has PCIe atomics, else as two dwords.
    pub fn update_host_address(&mut self, address: GpuAddress, value: u64, pcie_atomics: bool) {
        if pcie_atomics {
            self.atomic64(address, Atomic::Swap(value))
        } else {
            self.write64(address, value)
        }
    }

    /// Copies `bytes` bytes with the command processor's DMA engine; with `wait`, after earlier writes have landed.
    pub fn dma(&mut self, source: GpuAddress, destination: GpuAddress, bytes: usize, wait: bool) {
        self.build(|encoding| dma_packet(encoding, source, destination, bytes)?.with_wait(wait));
    }

    /// Copies `bytes` bytes in the same way, and holds the next command until the copy has ended.
    ///
    /// The DMA engine otherwise runs beside the queue, so a completion signal would not cover its work.
    pub fn dma_and_wait(&mut self, source: GpuAddress, destination: GpuAddress, bytes: usize) {
        self.build(|encoding| dma_packet(encoding, source, destination, bytes)?.with_sync(true));
    }

    /// Copies 32 or 64 bits.
    pub fn copy(&mut self, source: Source, destination: Destination, options: CopyOptions) {
        let packet = self.copy_packet(source, destination, options);
        self.build(|_| packet);
    }

    #[inline(always)]
    pub(super) fn copy_packet(
        &self,
        from: Source,
        to: Destination,
        options: CopyOptions,
    ) -> Result<CopyData, BuildError> {
        let (bytes, largest) = if options.wide {
            (8, u64::MAX)
        } else {
            (4, u32::MAX.into())
        };
        let memory = |what, address: GpuAddress| {
            address.check(what, bytes, bytes.into()).map(|()| address.0)
        };
        let policy = match (from, to) {
            (Source::Immediate(_), Destination::Register(_)) => self.encoding.register_write_policy,
            _ => self.encoding.memory_write_policy,
        };
        let (from, source) = match from {
            Source::Register(path) if self.needs_perf_counter_space(path) => {
                (CopyFrom::PERF_COUNTERS, path.operand()?)
            }
            Source::Register(path) => (CopyFrom::REGISTER, path.operand()?),
            Source::Memory(address) => (CopyFrom::MEMORY, memory("the source of a copy", address)?),
            Source::Immediate(value) => {
                BuildError::check_range("the value of a 32-bit copy", value, 0, largest)?;
                (CopyFrom::IMMEDIATE, value)
            }
            Source::Clock => (CopyFrom::GPU_CLOCK, 0),
        };
        let (to, destination) = match to {
            Destination::Register(path) if self.needs_perf_counter_space(path) => {
                (CopyTo::PERF_COUNTERS, path.operand()?)
            }
            Destination::Register(path) => (CopyTo::REGISTER, path.operand()?),
            Destination::Memory(address) => (
                CopyTo(self.encoding.memory_destination as u8),
                memory("the destination of a copy", address)?,
            ),
        };
        let packet = CopyData::new()
            .with_from(from)?
            .with_source(source)?
            .with_to(to)?
            .with_destination(destination)?;
        let packet = packet
            .with_wide(options.wide)?
            .with_confirm(options.confirm)?;
        packet
            .with_read_policy(policy as usize)?
            .with_write_policy(policy as usize)
    }

    fn atomic<T: Into<u64>>(
        &mut self,
        address: GpuAddress,
        atomic: Atomic<T>,
        [add, subtract, swap, compare]: [AtomicOp; 4],
    ) {
        const RETRY_INTERVAL: usize = 128;
        let (operation, source, expected, blocking) = match atomic {
            Atomic::Increment => (add, 1, 0, false),
            Atomic::Decrement => (subtract, 1, 0, false),
            Atomic::Add(value) => (add, value.into(), 0, false),
            Atomic::Subtract(value) => (subtract, value.into(), 0, false),
            Atomic::Swap(value) => (swap, value.into(), 0, false),
            Atomic::CompareAndSwap {
                expected,
                new,
                blocking,
            } => (compare, new.into(), expected.into(), blocking),
        };
        self.build(|encoding| {
            address.check("the target of an atomic", 8, 8)?;
            let packet = AtomicMem::new()
                .with_operation(operation)?
                .with_address(address)?;
            let packet = packet.with_source(source)?.with_compare(expected)?;
            let packet = packet.with_policy(encoding.streaming_policy as usize)?;
            if blocking {
                packet.with_command(1)?.with_interval(RETRY_INTERVAL)
            } else {
                Ok(packet)
            }
        });
    }
}
