//! The runtime's allocations, and the GPUs that may reach each.

use bytemuck::Pod;
use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use wavetap_core::GpuAddress;

/// The size of the sparse file behind every device node. Offsets are never reused.
const FILE_BYTES: u64 = 1 << 40;
/// The file begins with the doorbell pages, each at an offset whose low half is zero, as the kernel's are.
pub(crate) const DOORBELL_STRIDE: u64 = 1 << 32;
const FIRST_OFFSET: u64 = 16 * DOORBELL_STRIDE;
const DOORBELL_BYTES: u64 = 8 << 10;
/// Under valgrind a process has too little address space for the whole file.
const VALGRIND_BYTES: u64 = 8 << 30;

const VRAM: u32 = 1;
const USER_POINTER: u32 = 1 << 2;
const EXECUTABLE: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    address: u64,
    bytes: u64,
    /// The address of the mock's own mapping. The process itself may have no mapping, as with most of VRAM.
    host: usize,
    flags: u32,
    /// A bit for each GPU that has it mapped.
    gpus: u32,
}

impl Allocation {
    pub(crate) fn is_vram(&self) -> bool {
        self.flags & VRAM != 0
    }

    fn is_executable(&self) -> bool {
        self.flags & EXECUTABLE != 0
    }

    pub(crate) fn pointer(&self, address: u64) -> *mut u8 {
        (self.host + (address - self.address) as usize) as *mut u8
    }
}

pub(crate) struct Memory {
    file: File,
    /// The address at which the file is mapped, from the first offset up to `end`.
    view: usize,
    end: u64,
    next_offset: u64,
    /// By address, which also serves as the handle.
    allocations: BTreeMap<u64, Allocation>,
}

fn map(file: &File, offset: u64, bytes: u64) -> Option<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let sharing = libc::MAP_SHARED | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new, and placed by the kernel.
    unsafe {
        let view = libc::mmap(
            std::ptr::null_mut(),
            bytes as usize,
            access,
            sharing,
            file.as_raw_fd(),
            offset as i64,
        );
        (view != libc::MAP_FAILED).then(|| {
            libc::madvise(view, bytes as usize, libc::MADV_DONTDUMP);
            view as usize
        })
    }
}

impl Memory {
    pub(crate) fn new() -> Self {
        // SAFETY: the descriptor is new.
        let file = unsafe {
            File::from_raw_fd(libc::memfd_create(
                c"wavetap-mock".as_ptr(),
                libc::MFD_CLOEXEC,
            ))
        };
        file.set_len(FILE_BYTES).expect("a sparse file");
        let mapped = |bytes| Some((map(&file, FIRST_OFFSET, bytes)?, FIRST_OFFSET + bytes));
        let (view, end) = mapped(FILE_BYTES - FIRST_OFFSET)
            .or_else(|| mapped(VALGRIND_BYTES))
            .expect("address space");
        Self {
            file,
            view,
            end,
            next_offset: FIRST_OFFSET,
            allocations: BTreeMap::new(),
        }
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// The mock's own view of the doorbells at `offset`, which is never unmapped.
    pub(crate) fn doorbells(&self, offset: u64) -> usize {
        map(&self.file, offset, DOORBELL_BYTES).expect("address space")
    }

    /// Returns the offset at which the process can map it. For a user pointer, `offset` is that pointer.
    pub(crate) fn allocate(
        &mut self,
        address: u64,
        bytes: u64,
        offset: u64,
        flags: u32,
    ) -> Option<u64> {
        let (offset, host) = if flags & USER_POINTER != 0 {
            (offset, offset as usize)
        } else {
            let offset = self.next_offset;
            self.next_offset = offset
                .checked_add(bytes.next_multiple_of(4096))
                .filter(|&end| end <= self.end)?;
            (offset, self.view + (offset - FIRST_OFFSET) as usize)
        };
        self.allocations.insert(
            address,
            Allocation {
                address,
                bytes,
                host,
                flags,
                gpus: 0,
            },
        );
        Some(offset)
    }

    pub(crate) fn free(&mut self, handle: u64) -> Option<()> {
        let freed = self.allocations.remove(&handle)?;
        if freed.flags & USER_POINTER == 0 {
            // SAFETY: the pages are in the mock's own view, and no allocation has them any more.
            unsafe {
                libc::madvise(
                    freed.host as *mut _,
                    freed.bytes as usize,
                    libc::MADV_REMOVE,
                )
            };
        }
        Some(())
    }

    pub(crate) fn set_mapped(&mut self, handle: u64, gpu: usize, mapped: bool) -> Option<()> {
        let gpus = &mut self.allocations.get_mut(&handle)?.gpus;
        *gpus = *gpus & !(1 << gpu) | u32::from(mapped) << gpu;
        Some(())
    }

    /// The allocation in which `gpu` finds `bytes` at `address`.
    pub(crate) fn find(&self, gpu: usize, address: u64, bytes: usize) -> Option<Allocation> {
        let (_, found) = self.allocations.range(..=address).next_back()?;
        let inside = address.checked_add(bytes as u64)? <= found.address + found.bytes;
        (inside && found.gpus & 1 << gpu != 0).then_some(*found)
    }
}

/// Memory as one GPU sees it. An address that is not mapped for that GPU is a fault.
#[derive(Clone, Copy)]
pub(crate) struct Mapped {
    pub(crate) memory: &'static Mutex<Memory>,
    pub(crate) gpu: usize,
}

impl Mapped {
    pub(crate) fn find(&self, address: u64, bytes: usize) -> Result<Allocation, String> {
        let found = self.memory.lock().unwrap().find(self.gpu, address, bytes);
        found.ok_or_else(|| format!("{bytes} bytes at {address:#x} are not mapped"))
    }

    pub(crate) fn pointer(&self, address: u64, bytes: usize) -> Result<*mut u8, String> {
        Ok(self.find(address, bytes)?.pointer(address))
    }

    pub(crate) fn load<T: Pod>(&self, address: u64) -> Result<T, String> {
        // SAFETY: the range is mapped, and any bits make a `T`.
        Ok(unsafe {
            self.pointer(address, size_of::<T>())?
                .cast::<T>()
                .read_unaligned()
        })
    }

    /// A word that the host also touches. It stays mapped for as long as a queue or a packet names it.
    pub(crate) fn atomic(&self, address: u64) -> Result<&'static AtomicU64, String> {
        // SAFETY: the word is mapped, and the runtime aligns its indices and signals.
        Ok(unsafe { AtomicU64::from_ptr(self.pointer(address, 8)?.cast()) })
    }
}

impl wavetap_sim::Memory for Mapped {
    fn read(&self, address: GpuAddress, out: &mut [u8]) -> bool {
        // SAFETY: the whole range is mapped.
        self.pointer(address.0, out.len())
            .map(|from| unsafe { from.copy_to(out.as_mut_ptr(), out.len()) })
            .is_ok()
    }

    fn write(&mut self, address: GpuAddress, data: &[u8]) -> bool {
        // SAFETY: the whole range is mapped.
        self.pointer(address.0, data.len())
            .map(|to| unsafe { to.copy_from(data.as_ptr(), data.len()) })
            .is_ok()
    }

    fn fetch(&self, address: GpuAddress, out: &mut [u8]) -> bool {
        self.find(address.0, out.len())
            .is_ok_and(|found| found.is_executable())
            && self.read(address, out)
    }
}
