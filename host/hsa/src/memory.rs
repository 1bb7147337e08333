//! Buffers, each from the pool that its purpose needs.
#![allow(unsafe_code)]

use crate::runtime::{answer, call, gather, gathered};
use crate::{Gpu, Signal, sys};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use wavetap_core::GpuAddress;
use wavetap_host::device::{Allocator, Buffer, DeviceError, Purpose};

const PAGE: usize = 4096;
/// The GPU's memory is copied in pieces of this size, each of which takes milliseconds unless the GPU hangs.
const PIECE: usize = 16 << 20;
const COPY_TIMEOUT: Duration = Duration::from_secs(10);
const KERNARG: u32 = sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
const FINE: u32 = sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
const COARSE: u32 = sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;

impl Gpu {
    /// Runtimes list their pools in different orders, so a pool is known by its flags alone.
    fn pool(&self, purpose: Purpose) -> Result<sys::Pool, DeviceError> {
        let (owner, choices): (_, &[u32]) = match purpose {
            Purpose::Commands | Purpose::Shared => (self.nearest_cpu()?, &[FINE]),
            Purpose::Results => (self.nearest_cpu()?, &[FINE | KERNARG, FINE]),
            Purpose::Trace => (self.handle, &[COARSE]),
        };
        // SAFETY: the callback and its data belong together.
        let pools = gathered(|all| unsafe {
            call!(
                self.runtime,
                hsa_amd_agent_iterate_memory_pools(owner, gather, all)
            )
        })?;
        let with_flags = |&flags| {
            pools
                .iter()
                .copied()
                .find(|&pool| self.usable_flags(pool) == Some(flags))
        };
        let missing = || {
            DeviceError::Runtime(format!(
                "the HSA runtime has no memory pool for {purpose:?} on this GPU"
            ))
        };
        choices.iter().find_map(with_flags).ok_or_else(missing)
    }

    /// The flags of a global pool that can be allocated from, and that this GPU may be given access to.
    fn usable_flags(&self, pool: sys::Pool) -> Option<u32> {
        let runtime = &self.runtime;
        let info = |attribute| {
            // SAFETY: none of the attributes below is wider than the zeroed, little-endian answer.
            unsafe {
                answer::<u32>(|to| {
                    call!(runtime, hsa_amd_memory_pool_get_info(pool, attribute, to))
                })
            }
            .ok()
        };
        if info(sys::HSA_AMD_MEMORY_POOL_INFO_SEGMENT)? != sys::HSA_AMD_SEGMENT_GLOBAL {
            return None;
        }
        if info(sys::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)? == 0 {
            return None;
        }

        let attribute = sys::HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS;
        // SAFETY: this attribute is an enumeration of 32 bits.
        let access = unsafe {
            answer::<u32>(|to| {
                call!(
                    runtime,
                    hsa_amd_agent_memory_pool_get_info(self.handle, pool, attribute, to)
                )
            })
        };
        if access.ok()? == sys::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED {
            return None;
        }
        info(sys::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)
    }
}

impl Allocator for Gpu {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        Ok(Box::new(self.pool_buffer(purpose, bytes)?))
    }
}

impl Gpu {
    fn pool_buffer(&self, purpose: Purpose, bytes: usize) -> Result<PoolBuffer, DeviceError> {
        let pool = self.pool(purpose)?;
        let padded = bytes
            .max(1)
            .checked_next_multiple_of(PAGE)
            .ok_or(DeviceError::OutOfMemory { bytes })?;
        let mut start = null_mut();
        // SAFETY: the call only writes `start`.
        let mut allocate = |flags| unsafe {
            (self.runtime.api().hsa_amd_memory_pool_allocate)(pool, padded, flags, &mut start)
        };
        // From ROCm 7 on, commands run only from memory with this flag. Before 6.3 the flag itself is refused.
        let status = match allocate(sys::HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG) {
            sys::HSA_STATUS_ERROR_INVALID_ARGUMENT => {
                allocate(sys::HSA_AMD_MEMORY_POOL_STANDARD_FLAG)
            }
            status => status,
        };
        if let sys::HSA_STATUS_ERROR_OUT_OF_RESOURCES | sys::HSA_STATUS_ERROR_INVALID_ALLOCATION =
            status
        {
            return Err(DeviceError::OutOfMemory { bytes });
        }
        self.runtime.check("hsa_amd_memory_pool_allocate", status)?;
        let on_host = purpose != Purpose::Trace;
        let buffer = PoolBuffer {
            gpu: self.clone(),
            start: start.expose_provenance(),
            bytes,
            on_host,
            busy: false.into(),
        };
        if on_host {
            // SAFETY: the memory was just allocated with this size, and nothing else knows of it.
            unsafe {
                call!(
                    self.runtime,
                    hsa_amd_agents_allow_access(1, &self.handle, null(), start)
                )?;
                start.cast::<u8>().write_bytes(0, padded);
            }
        }
        Ok(buffer)
    }
}

struct PoolBuffer {
    gpu: Gpu,
    start: usize,
    bytes: usize,
    on_host: bool,
    /// A copy did not finish in time and may still, so the memory is left to the end of the process.
    busy: AtomicBool,
}

impl PoolBuffer {
    fn at(&self, offset: usize, length: usize) -> Result<*mut c_void, DeviceError> {
        DeviceError::check_bounds(offset, length, self.bytes)?;
        if !self.gpu.runtime.is_alive() {
            return Err(DeviceError::Runtime("the HSA runtime has shut down".into()));
        }
        Ok(std::ptr::with_exposed_provenance_mut(self.start + offset))
    }

    /// Has the GPU copy from `source` to `offset` here. One of the two is in its own memory, which the CPU may have no
    /// mapping of. The runtime's plain copy would wait for ever on a GPU that hangs.
    fn copy_from(
        &self,
        offset: usize,
        source: &Self,
        source_offset: usize,
        length: usize,
    ) -> Result<(), DeviceError> {
        let to = self.at(offset, length)?;
        let from = source.at(source_offset, length)?;
        let runtime = &self.gpu.runtime;
        let owner = |buffer: &Self| {
            if buffer.on_host {
                buffer.gpu.nearest_cpu()
            } else {
                Ok(buffer.gpu.handle)
            }
        };
        let destination_agent = owner(self)?;
        let source_agent = owner(source)?;
        let done = Signal::new(runtime, 1)?;
        let signal = sys::Signal(done.handle().0);
        // SAFETY: `at` checked both ranges. Neither they nor the signal are freed before the copy has finished.
        unsafe {
            call!(
                runtime,
                hsa_amd_memory_async_copy(
                    to,
                    destination_agent,
                    from,
                    source_agent,
                    length,
                    0,
                    null(),
                    signal
                )
            )
        }?;
        if !done.wait_until_complete(Instant::now() + COPY_TIMEOUT) {
            // The copy may still run, so neither its buffers nor its signal may be freed.
            self.busy.store(true, Ordering::Relaxed);
            source.busy.store(true, Ordering::Relaxed);
            std::mem::forget(done);
            return Err(DeviceError::Timeout(COPY_TIMEOUT));
        }
        if done.load() < 0 {
            Err(DeviceError::Runtime(
                "the GPU failed to copy its memory".into(),
            ))
        } else {
            Ok(())
        }
    }

    /// Host memory through which `length` bytes can pass, a piece at a time.
    fn staging(&self, length: usize) -> Result<Self, DeviceError> {
        self.gpu.pool_buffer(Purpose::Shared, length.min(PIECE))
    }
}

impl Buffer for PoolBuffer {
    fn address(&self) -> GpuAddress {
        GpuAddress(self.start as u64)
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn read(&self, offset: usize, out: &mut [u8]) -> Result<(), DeviceError> {
        let from = self.at(offset, out.len())?;
        if self.on_host {
            // SAFETY: `at` checked the buffer's range.
            unsafe {
                out.as_mut_ptr()
                    .copy_from_nonoverlapping(from.cast(), out.len())
            };
            return Ok(());
        }
        let staging = self.staging(out.len())?;
        for (piece, offset) in out.chunks_mut(PIECE).zip((offset..).step_by(PIECE)) {
            staging.copy_from(0, self, offset, piece.len())?;
            staging.read(0, piece)?;
        }
        Ok(())
    }

    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError> {
        let to = self.at(offset, data.len())?;
        if self.on_host {
            // SAFETY: `at` checked the buffer's range.
            unsafe { data.as_ptr().copy_to_nonoverlapping(to.cast(), data.len()) };
            return Ok(());
        }
        let mut staging = self.staging(data.len())?;
        for (piece, offset) in data.chunks(PIECE).zip((offset..).step_by(PIECE)) {
            staging.write(0, piece)?;
            self.copy_from(offset, &staging, 0, piece.len())?;
        }
        Ok(())
    }
}

impl Drop for PoolBuffer {
    fn drop(&mut self) {
        if let (Ok(start), false) = (self.at(0, 0), self.busy.load(Ordering::Relaxed)) {
            // SAFETY: the memory came from a pool, and is not used again.
            unsafe { (self.gpu.runtime.api().hsa_amd_memory_pool_free)(start) };
        }
    }
}
