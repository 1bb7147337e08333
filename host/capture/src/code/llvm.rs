//! Instruction text from LLVM's C interface, loaded at run time.

#![allow(unsafe_code)]

use super::llvm_process::ForkedDisassembler;
use super::llvm_search;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, PoisonError};
use wavetap_core::Gfx;

/// The longest instruction: an image access with three more words of addresses.
pub(super) const MAX_INSTRUCTION_BYTES: usize = 20;
pub(super) const MAX_TEXT_BYTES: usize = 512;

/// A library that cannot serve as the disassembler.
#[derive(Debug, thiserror::Error)]
#[error("{} is not an LLVM library with AMD GPU support: {reason}", path.display())]
pub struct DisassemblerError {
    /// The library.
    pub path: PathBuf,
    /// What the dynamic loader said.
    pub reason: String,
}

/// Gives an instruction's text, for display only: nothing that wavetap measures depends on it.
///
/// LLVM crashes on some illegal instructions, so it runs in a forked child process, which ends with this value.
///
/// ```
/// use wavetap_core::Gfx;
/// use wavetap_capture::code::Disassembler;
///
/// let code = 0xbf81_0000_u32.to_le_bytes();
/// if let Some(text) = Disassembler::find().and_then(|llvm| llvm.text(Gfx::new(9, 0, 0), &code, 0)) {
///     assert_eq!(text, "s_endpgm");
/// }
/// ```
pub struct Disassembler(Mutex<State>);

struct State {
    /// Not loaded yet, the most promising last.
    untried: Vec<PathBuf>,
    loaded: Vec<Llvm>,
    contexts: HashMap<Gfx, Option<ForkedDisassembler>>,
}

impl Disassembler {
    /// Looks for the LLVM of ROCm, of the system or of a Rust toolchain, and never in the working directory.
    ///
    /// Nothing is loaded until text is asked for. Then the newest one that knows the target is used.
    pub fn find() -> Option<Self> {
        let mut untried = llvm_search::installed(|name| std::env::var_os(name));
        untried.reverse();
        (!untried.is_empty()).then(|| Self::new(untried, Vec::new()))
    }

    /// Loads the LLVM library at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DisassemblerError> {
        Ok(Self::new(
            Vec::new(),
            vec![exclusively(|| Llvm::load(path.as_ref()))?],
        ))
    }

    fn new(untried: Vec<PathBuf>, loaded: Vec<Llvm>) -> Self {
        Self(Mutex::new(State {
            untried,
            loaded,
            contexts: HashMap::new(),
        }))
    }

    /// The text of the instruction that `code` starts with, or `None` if LLVM does not know it or `gfx`.
    pub fn text(&self, gfx: Gfx, code: &[u8], address: u64) -> Option<String> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !state.contexts.contains_key(&gfx) {
            let context = exclusively(|| state.new_context(gfx)).map(ForkedDisassembler::new);
            state.contexts.insert(gfx, context);
        }
        state.contexts.get_mut(&gfx)?.as_mut()?.text(code, address)
    }
}

impl std::fmt::Debug for Disassembler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Disassembler").finish_non_exhaustive()
    }
}

impl State {
    fn new_context(&mut self, gfx: Gfx) -> Option<Context> {
        loop {
            if let Some(context) = self.loaded.iter().find_map(|llvm| llvm.context(gfx)) {
                return Some(context);
            }
            self.loaded.extend(
                Llvm::load(&self.untried.pop()?).inspect_err(|error| tracing::debug!("{error}")),
            );
        }
    }
}

/// Runs `work` while no other thread sets LLVM up: its list of targets has no lock of its own.
pub(super) fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    static SETTING_UP: Mutex<()> = Mutex::new(());
    let _guard = SETTING_UP.lock().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// `llvm::StringRef`.
#[repr(C)]
struct StringRef(*const c_char, usize);

/// The entry points of a library that stays loaded for good.
#[derive(Clone, Copy)]
struct Llvm {
    /// `llvm::AMDGPU::parseArchAMDGCN`, which is 0 for an unknown target. The C interface cannot be asked that: given
    /// such a target it prints a complaint and aborts.
    parse_target: unsafe extern "C" fn(StringRef) -> u32,
    create: unsafe extern "C" fn(
        *const c_char,
        *const c_char,
        *const c_char,
        *mut c_void,
        c_int,
        *mut c_void,
        *mut c_void,
    ) -> *mut c_void,
    disassemble: unsafe extern "C" fn(*mut c_void, *const u8, u64, u64, *mut u8, usize) -> usize,
    dispose: unsafe extern "C" fn(*mut c_void),
}

impl Llvm {
    fn load(path: &Path) -> Result<Self, DisassemblerError> {
        let failed = |reason: String| DisassemblerError {
            path: path.to_owned(),
            reason,
        };
        // A bare name would send the loader searching.
        let absolute = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
        Self::bind(&absolute).map_err(|error| failed(wavetap_host::text::root_cause(&error)))
    }

    fn bind(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the library is one that the user named or installed. The signatures are those of llvm-c/Target.h,
        // llvm-c/Disassembler.h and TargetParser.h, and the pointers stay valid because it is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(path)?);
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                library.get::<unsafe extern "C" fn()>(
                    format!("LLVMInitializeAMDGPU{part}").as_bytes(),
                )?();
            }
            Ok(Self {
                parse_target: *library.get(b"_ZN4llvm6AMDGPU15parseArchAMDGCNENS_9StringRefE")?,
                create: *library.get(b"LLVMCreateDisasmCPUFeatures")?,
                disassemble: *library.get(b"LLVMDisasmInstruction")?,
                dispose: *library.get(b"LLVMDisasmDispose")?,
            })
        }
    }

    fn knows(&self, target: &CStr) -> bool {
        // SAFETY: the string outlives the call.
        unsafe { (self.parse_target)(StringRef(target.as_ptr(), target.count_bytes())) != 0 }
    }

    /// The features that compilers turn on for `gfx` and the disassembler does not.
    fn features(&self, gfx: Gfx) -> &'static CStr {
        // From gfx11 on, a 16-bit operand names half a register. Without this feature LLVM refuses every
        // instruction with an upper half, and `v_mov_b16` altogether. The feature came with gfx12 in LLVM 18, and
        // an older library would complain of it on the user's terminal.
        if gfx.major >= 11 && self.knows(c"gfx1200") {
            c"+real-true16"
        } else {
            c""
        }
    }

    fn context(&self, gfx: Gfx) -> Option<Context> {
        let name = CString::new(gfx.to_string()).ok()?;
        // LLVM knows gfx6 and gfx7, and aborts when asked to disassemble for them.
        if gfx.major < 8 || !self.knows(&name) {
            return None;
        }
        // SAFETY: the strings outlive the call, and the callbacks may be null.
        let handle = unsafe {
            (self.create)(
                c"amdgcn-amd-amdhsa".as_ptr(),
                name.as_ptr(),
                self.features(gfx).as_ptr(),
                null_mut(),
                0,
                null_mut(),
                null_mut(),
            )
        };
        Some(Context {
            llvm: *self,
            handle: NonNull::new(handle)?,
        })
    }
}

/// LLVM's disassembler for one target.
pub(super) struct Context {
    llvm: Llvm,
    handle: NonNull<c_void>,
}

// SAFETY: a context is tied to no thread, and is used only through `&mut`.
unsafe impl Send for Context {}

impl Context {
    /// The size and text of the instruction that `code` starts with.
    pub(super) fn disassemble<'a>(
        &mut self,
        code: &[u8],
        address: u64,
        text: &'a mut [u8; MAX_TEXT_BYTES],
    ) -> Option<(usize, &'a str)> {
        let handle = self.handle.as_ptr();
        let length = code.len().min(MAX_INSTRUCTION_BYTES);
        // SAFETY: the handle is live, and both buffers have the lengths given.
        let size = unsafe {
            (self.llvm.disassemble)(
                handle,
                code.as_ptr(),
                length as u64,
                address,
                text.as_mut_ptr(),
                text.len(),
            )
        };
        if !(1..=length).contains(&size) {
            return None;
        }
        let text = CStr::from_bytes_until_nul(text).ok()?;
        Some((size, text.to_str().ok()?.trim()))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the handle came from this library, and is not used again.
        unsafe { (self.llvm.dispose)(self.handle.as_ptr()) }
    }
}
