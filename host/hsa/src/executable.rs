//! Loaded code: its kernels, and the code objects that it came from.
#![allow(unsafe_code)]

use crate::runtime::{answer, call, gather, gathered, too_old};
use crate::{Gpu, Runtime, sys};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use wavetap_host::device::DeviceError;

/// A kernel of a frozen executable.
#[derive(Clone, Debug)]
pub struct KernelSymbol {
    /// The kernel's symbol, mangled, without the `.kd` of its descriptor.
    pub name: String,
    /// The address of its descriptor, by which dispatch packets name it.
    pub object: u64,
    /// The GPU that it is loaded on.
    pub agent: sys::Agent,
    /// The host's copy of its descriptor.
    pub descriptor: Option<Descriptor>,
}

/// The start of a kernel's descriptor.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Descriptor {
    /// The local data share that each workgroup needs, without what a dispatch adds.
    pub lds_bytes: u32,
    /// The scratch memory that each work-item needs.
    pub scratch_bytes: u32,
    arguments_and_entry: [u32; 9],
    /// `COMPUTE_PGM_RSRC3`.
    pub rsrc3: u32,
    /// `COMPUTE_PGM_RSRC1`.
    pub rsrc1: u32,
    rsrc2: u32,
    /// Flags for the registers that are set up, and for the size of a wave.
    pub properties: u16,
}

/// One code object of a frozen executable.
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    /// The GPU that it is loaded on.
    pub agent: sys::Agent,
    /// The offset to add to an address in the file to get the GPU's.
    pub load_delta: u64,
    /// How much of the GPU's address space it takes.
    pub load_bytes: u64,
    /// The file, if the runtime has it in memory.
    pub elf: Option<&'a [u8]>,
}

/// Reads frozen executables through the runtime's loader extension.
#[derive(Debug)]
pub struct Inspector {
    runtime: Runtime,
    loader: sys::Loader,
}

unsafe extern "C" fn gather_part<T>(_: sys::Executable, part: T, all: *mut c_void) -> sys::Status {
    // SAFETY: it is passed only together with the data of `gathered`.
    unsafe { gather(part, all) }
}

impl Inspector {
    /// Asks the runtime for the extension.
    pub fn new(runtime: &Runtime) -> Result<Self, DeviceError> {
        let mut loader = sys::Loader::default();
        let extension = sys::HSA_EXTENSION_AMD_LOADER as u16;
        let table = (&raw mut loader).cast();
        // SAFETY: the runtime fills no more of the table than the size given.
        unsafe {
            call!(
                runtime,
                hsa_system_get_major_extension_table(extension, 1, size_of::<sys::Loader>(), table)
            )
        }?;
        Ok(Self {
            runtime: runtime.clone(),
            loader,
        })
    }

    /// # Safety
    /// `executable` is frozen, and is not destroyed meanwhile.
    pub unsafe fn kernels(
        &self,
        executable: sys::Executable,
    ) -> Result<Vec<KernelSymbol>, DeviceError> {
        // SAFETY: the caller's promise; each attribute is asked for with the type that the headers give it.
        unsafe {
            let symbols = gathered(|all| {
                call!(
                    self.runtime,
                    hsa_executable_iterate_symbols(executable, gather_part, all)
                )
            })?;
            let mut kernels = Vec::new();
            for symbol in symbols {
                let ask = |attribute, to| {
                    call!(
                        self.runtime,
                        hsa_executable_symbol_get_info(symbol, attribute, to)
                    )
                };
                if answer::<u32>(|to| ask(sys::HSA_EXECUTABLE_SYMBOL_INFO_TYPE, to))?
                    != sys::HSA_SYMBOL_KIND_KERNEL
                {
                    continue;
                }
                let length =
                    answer::<u32>(|to| ask(sys::HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, to))?
                        as usize;
                // Some runtimes add a terminator and some do not.
                let mut name = vec![0u8; length + 1];
                ask(
                    sys::HSA_EXECUTABLE_SYMBOL_INFO_NAME,
                    name.as_mut_ptr().cast(),
                )?;
                let name = String::from_utf8_lossy(&name[..length]);
                let object = answer(|to| ask(sys::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, to))?;
                kernels.push(KernelSymbol {
                    name: name.strip_suffix(".kd").unwrap_or(&name).to_owned(),
                    object,
                    agent: answer(|to| ask(sys::HSA_EXECUTABLE_SYMBOL_INFO_AGENT, to))?,
                    descriptor: self.descriptor(object),
                });
            }
            Ok(kernels)
        }
    }

    fn descriptor(&self, object: u64) -> Option<Descriptor> {
        let mut copy = null();
        // SAFETY: the runtime checks the address, and its host copy of a kernel object holds a whole descriptor.
        unsafe {
            let found =
                self.loader.query_host_address?(object, &mut copy) == sys::HSA_STATUS_SUCCESS;
            (found && !copy.is_null()).then(|| copy.cast::<Descriptor>().read_unaligned())
        }
    }

    /// # Safety
    /// `executable` is frozen, and it and the memory that it was loaded from outlive the result.
    pub unsafe fn code_objects<'a>(
        &self,
        executable: sys::Executable,
    ) -> Result<Vec<CodeObject<'a>>, DeviceError> {
        let functions = self
            .loader
            .executable_iterate_loaded_code_objects
            .zip(self.loader.loaded_code_object_get_info);
        let (iterate, get_info) = functions.ok_or_else(|| too_old("the loader extension"))?;
        let check = |status| self.runtime.check("the loader extension", status);
        // SAFETY: the caller's promise; no attribute asked for is wider than the zeroed, little-endian answer.
        unsafe {
            let code_object = |loaded| {
                let ask = |attribute| answer::<u64>(|to| check(get_info(loaded, attribute, to)));
                let storage =
                    ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE)?;
                let mut elf = None;
                if storage == u64::from(sys::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY) {
                    let base = ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE)?;
                    let bytes = ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE)?;
                    elf = (base != 0)
                        .then(|| std::slice::from_raw_parts(base as *const u8, bytes as usize));
                }
                Ok(CodeObject {
                    // One that belongs to the whole program has no agent.
                    agent: sys::Agent(
                        ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT).unwrap_or(0),
                    ),
                    load_delta: ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA)?,
                    load_bytes: ask(sys::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE)?,
                    elf,
                })
            };
            gathered(|all| check(iterate(executable, gather_part, all)))?
                .into_iter()
                .map(code_object)
                .collect()
        }
    }
}

/// A code object that this process loaded, until it is dropped.
#[derive(Debug)]
pub(crate) struct Executable {
    runtime: Runtime,
    pub(crate) handle: sys::Executable,
    reader: sys::CodeObjectReader,
    /// The runtime keeps pointing into it.
    elf: Box<[u8]>,
}

impl Executable {
    pub(crate) fn load(gpu: &Gpu, elf: &[u8]) -> Result<Self, DeviceError> {
        let runtime = &gpu.runtime;
        let (handle, reader) = Default::default();
        let mut this = Self {
            runtime: runtime.clone(),
            handle,
            reader,
            elf: elf.into(),
        };
        let profile = sys::HSA_PROFILE_FULL;
        let rounding = sys::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
        // SAFETY: the bytes and both handles live until `this` is dropped.
        unsafe {
            let bytes = this.elf.as_ptr().cast();
            call!(
                runtime,
                hsa_code_object_reader_create_from_memory(bytes, elf.len(), &mut this.reader)
            )?;
            call!(
                runtime,
                hsa_executable_create_alt(profile, rounding, null(), &mut this.handle)
            )?;
            let executable = this.handle;
            let reader = this.reader;
            call!(
                runtime,
                hsa_executable_load_agent_code_object(
                    executable,
                    gpu.handle,
                    reader,
                    null(),
                    null_mut()
                )
            )?;
            call!(runtime, hsa_executable_freeze(executable, null()))?;
        }
        Ok(this)
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: neither handle is used again, and the runtime refuses one that is still zero.
        unsafe {
            (self.runtime.api().hsa_executable_destroy)(self.handle);
            (self.runtime.api().hsa_code_object_reader_destroy)(self.reader);
        }
    }
}
