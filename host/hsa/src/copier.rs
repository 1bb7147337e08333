//! Copies between a GPU's memory and the host on a queue of our own.
//!
//! The runtime's copies share their rings with the program's, and a ring runs in order. A copy of the program's that
//! waits for a kernel would hold up ours, while that kernel waits for ours to end. The command processor's DMA engine,
//! driven from a queue that nobody else has, waits for nothing of the program's.

use crate::{Gpu, SideQueue};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wavetap_core::aql::AqlPacket;
use wavetap_core::chip::Chip;
use wavetap_core::pm4::Stream;
use wavetap_core::topology::{self, Xcc};
use wavetap_core::{BuildError, GpuAddress};
use wavetap_host::device::{Allocator, Buffer, DeviceError, Purpose};

/// The bytes of one trip to the GPU, which takes milliseconds unless the GPU hangs.
const STAGING_BYTES: usize = 8 << 20;
/// Mesa keeps each DMA command below 32 KiB from gfx11 on.
const COMMAND_BYTES: usize = 16 << 10;
/// Seven for each command, and room for the guard around them.
const MAX_COMMAND_DWORDS: usize = 8 * STAGING_BYTES / COMMAND_BYTES;
const TIMEOUT: Duration = Duration::from_secs(10);

/// An [`Allocator`] for use inside another program: its trace buffers are read without the runtime's copy queues.
pub struct OwnQueueAllocator {
    gpu: Gpu,
    tables: topology::Gpu<'static>,
}

impl OwnQueueAllocator {
    /// An allocator on `gpu`, whose commands are built from `tables`.
    pub fn new(gpu: &Gpu, tables: topology::Gpu<'static>) -> Self {
        Self {
            gpu: gpu.clone(),
            tables,
        }
    }
}

impl Allocator for OwnQueueAllocator {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        let memory = self.gpu.allocate(purpose, bytes)?;
        if purpose != Purpose::Trace {
            return Ok(memory);
        }
        // All that a copy needs is made now, so that reading never calls for the runtime's locks.
        let copier = Copier {
            chip: self.tables.chip(),
            has_several_xccs: self.tables.xccs().count() > 1,
            queue: SideQueue::new(&self.gpu)?,
            commands: self
                .gpu
                .allocate(Purpose::Commands, 4 * MAX_COMMAND_DWORDS)?,
            staging: self
                .gpu
                .allocate(Purpose::Shared, bytes.min(STAGING_BYTES))?,
            is_stuck: false,
        };
        let parts = Arc::new(Parts {
            copier: Mutex::new(copier),
            memory,
        });
        Ok(Box::new(CopiedBuffer(parts)))
    }
}

struct Copier {
    chip: &'static Chip,
    has_several_xccs: bool,
    queue: SideQueue,
    commands: Box<dyn Buffer>,
    staging: Box<dyn Buffer>,
    /// A copy did not end in time, and still may.
    is_stuck: bool,
}

impl Copier {
    fn copy(&mut self, from: GpuAddress, to: GpuAddress, bytes: usize) -> Result<(), DeviceError> {
        if self.is_stuck {
            return Err(DeviceError::Timeout(TIMEOUT));
        }
        let mut dwords = [0; MAX_COMMAND_DWORDS];
        let (commands, packet) = self
            .build(&mut dwords, from, to, bytes)
            .map_err(|cause| DeviceError::Runtime(cause.to_string()))?;
        self.commands.write(0, bytemuck::cast_slice(commands))?;
        let outcome = self.queue.run(packet, TIMEOUT);
        self.is_stuck = outcome.is_err();
        outcome
    }

    fn build<'a>(
        &self,
        dwords: &'a mut [u32],
        from: GpuAddress,
        to: GpuAddress,
        bytes: usize,
    ) -> Result<(&'a [u32], AqlPacket), BuildError> {
        let write_copies = |stream: &mut Stream<'_>| {
            for offset in (0..bytes).step_by(COMMAND_BYTES) {
                let at = |start: GpuAddress| GpuAddress(start.0 + offset as u64);
                let left = bytes - offset;
                // The engine works in order, so it is enough to wait for the last.
                if left > COMMAND_BYTES {
                    stream.dma(at(from), at(to), COMMAND_BYTES, false);
                } else {
                    stream.dma_and_wait(at(from), at(to), left);
                }
            }
        };
        let mut stream = Stream::new(self.chip, dwords);
        // Every XCC runs a queue's commands, and one is enough to copy.
        if self.has_several_xccs {
            stream.only_on(Xcc(0), write_copies);
        } else {
            write_copies(&mut stream);
        }
        let commands = stream.finish()?;
        let packet = AqlPacket::pm4(self.chip, self.commands.address(), commands.len())?;
        Ok((commands, packet))
    }
}

struct Parts {
    copier: Mutex<Copier>,
    memory: Box<dyn Buffer>,
}

/// A buffer in the GPU's memory, with the means to copy it.
struct CopiedBuffer(Arc<Parts>);

impl CopiedBuffer {
    fn copier(&self) -> MutexGuard<'_, Copier> {
        self.0.copier.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The address of each piece of a range that passes through the staging buffer.
    fn pieces(
        &self,
        offset: usize,
        length: usize,
    ) -> Result<impl Iterator<Item = GpuAddress> + use<>, DeviceError> {
        let range = DeviceError::check_bounds(offset, length, self.bytes())?;
        let start = self.address().0;
        Ok(range
            .step_by(STAGING_BYTES)
            .map(move |offset| GpuAddress(start + offset as u64)))
    }
}

impl Buffer for CopiedBuffer {
    fn address(&self) -> GpuAddress {
        self.0.memory.address()
    }

    fn bytes(&self) -> usize {
        self.0.memory.bytes()
    }

    fn read(&self, offset: usize, out: &mut [u8]) -> Result<(), DeviceError> {
        let mut copier = self.copier();
        let staging = copier.staging.address();
        for (from, piece) in self
            .pieces(offset, out.len())?
            .zip(out.chunks_mut(STAGING_BYTES))
        {
            copier.copy(from, staging, piece.len())?;
            copier.staging.read(0, piece)?;
        }
        Ok(())
    }

    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError> {
        let mut copier = self.copier();
        let staging = copier.staging.address();
        for (to, piece) in self
            .pieces(offset, data.len())?
            .zip(data.chunks(STAGING_BYTES))
        {
            copier.staging.write(0, piece)?;
            copier.copy(staging, to, piece.len())?;
        }
        Ok(())
    }
}

impl Drop for CopiedBuffer {
    /// Buffers that a stuck copy may still use are left to the end of the process.
    fn drop(&mut self) {
        if self.copier().is_stuck {
            std::mem::forget(Arc::clone(&self.0));
        }
    }
}
