//! Buffers, each from the pool that its purpose needs.
#![allow(unsafe_code)]

use crate::runtime::{answer, call, gather, gathered};
use crate::{Gpu, Runtime, sys};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use wavetap_core::GpuAddress;
use wavetap_host::device::{Allocator, Buffer, DeviceError, Purpose};

const PAGE: usize = 4096;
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
        let pools =
            gathered(|all| unsafe { call!(self.runtime, hsa_amd_agent_iterate_memory_pools(owner, gather, all)) })?;
        let with_flags = |&flags| pools.iter().copied().find(|&pool| self.usable_flags(pool) == Some(flags));
        let missing =
            || DeviceError::Runtime(format!("the HSA runtime has no memory pool for {purpose:?} on this GPU"));
        choices.iter().find_map(with_flags).ok_or_else(missing)
    }

    /// The flags of a global pool that can be allocated from, and that this GPU may be given access to.
    fn usable_flags(&self, pool: sys::Pool) -> Option<u32> {
        let (runtime, access) = (&self.runtime, sys::HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS);
        // SAFETY: none of these attributes is wider than the zeroed, little-endian answer.
        unsafe {
            let info =
                |attribute| answer::<u32>(|to| call!(runtime, hsa_amd_memory_pool_get_info(pool, attribute, to))).ok();
            let access =
                answer::<u32>(|to| call!(runtime, hsa_amd_agent_memory_pool_get_info(self.handle, pool, access, to)));
            let usable = info(sys::HSA_AMD_MEMORY_POOL_INFO_SEGMENT)? == sys::HSA_AMD_SEGMENT_GLOBAL
                && info(sys::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)? != 0
                && access.ok()? != sys::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
            info(sys::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS).filter(|_| usable)
        }
    }
}

impl Allocator for Gpu {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        let pool = self.pool(purpose)?;
        let padded = bytes.max(1).checked_next_multiple_of(PAGE).ok_or(DeviceError::OutOfMemory { bytes })?;
        let mut start = null_mut();
        // SAFETY: the call only writes `start`.
        let mut allocate =
            |flags| unsafe { (self.runtime.api().hsa_amd_memory_pool_allocate)(pool, padded, flags, &mut start) };
        // From ROCm 7 on, commands run only from memory with this flag. Before 6.3 the flag itself is refused.
        let status = match allocate(sys::HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG) {
            sys::HSA_STATUS_ERROR_INVALID_ARGUMENT => allocate(sys::HSA_AMD_MEMORY_POOL_STANDARD_FLAG),
            status => status,
        };
        if let sys::HSA_STATUS_ERROR_OUT_OF_RESOURCES | sys::HSA_STATUS_ERROR_INVALID_ALLOCATION = status {
            return Err(DeviceError::OutOfMemory { bytes });
        }
        self.runtime.check("hsa_amd_memory_pool_allocate", status)?;
        let on_host = purpose != Purpose::Trace;
        let buffer = PoolBuffer { runtime: self.runtime.clone(), start: start.expose_provenance(), bytes, on_host };
        if on_host {
            // SAFETY: the memory was just allocated with this size, and nothing else knows of it.
            unsafe {
                call!(self.runtime, hsa_amd_agents_allow_access(1, &self.handle, null(), start))?;
                start.cast::<u8>().write_bytes(0, padded);
            }
        }
        Ok(Box::new(buffer))
    }
}

struct PoolBuffer {
    runtime: Runtime,
    start: usize,
    bytes: usize,
    on_host: bool,
}

impl PoolBuffer {
    fn at(&self, offset: usize, length: usize) -> Result<*mut c_void, DeviceError> {
        DeviceError::check_bounds(offset, length, self.bytes)?;
        if !self.runtime.is_alive() {
            return Err(DeviceError::Runtime("the HSA runtime has shut down".into()));
        }
        Ok(std::ptr::with_exposed_provenance_mut(self.start + offset))
    }

    /// # Safety
    /// Both ranges are valid, and one of them is in this buffer.
    unsafe fn copy(&self, to: *mut c_void, from: *const c_void, length: usize) -> Result<(), DeviceError> {
        // SAFETY: the caller's promise. The CPU may have no mapping of the GPU's memory, so the GPU does that copy.
        unsafe {
            if self.on_host {
                std::ptr::copy_nonoverlapping(from.cast::<u8>(), to.cast(), length);
                return Ok(());
            }
            if length == 0 { Ok(()) } else { call!(self.runtime, hsa_memory_copy(to, from, length)) }
        }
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
        // SAFETY: `at` checks the buffer's range.
        unsafe { self.copy(out.as_mut_ptr().cast(), self.at(offset, out.len())?, out.len()) }
    }

    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError> {
        // SAFETY: `at` checks the buffer's range.
        unsafe { self.copy(self.at(offset, data.len())?, data.as_ptr().cast(), data.len()) }
    }
}

impl Drop for PoolBuffer {
    fn drop(&mut self) {
        if let Ok(start) = self.at(0, 0) {
            // SAFETY: the memory came from a pool, and is not used again.
            unsafe { (self.runtime.api().hsa_amd_memory_pool_free)(start) };
        }
    }
}
