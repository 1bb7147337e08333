//! The ways by which a program's ROCTx calls reach the tool.
//!
//! | The program | The way |
//! |---|---|
//! | Is linked with either library, or looks a function up globally | The tool is preloaded, and exports the functions |
//! | Opens the old library, `libroctx64`, by name | The launcher's stand-in for it leads to the same functions |
//! | Opens the old library by its path | The tool finds it loaded, and registers a callback with it |
//! | Opens the new library, `librocprofiler-sdk-roctx` | That offers its tables to `rocprofiler-register`, whose function the tool exports |
#![allow(unsafe_code)]

use super::Control;
use crate::hooks::{guarded, thread_id};
use crate::lock;
use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

/// The old library's callback, its domain, and its operations.
type Receiver = unsafe extern "C" fn(u32, u32, *const Call) -> c_int;
const DOMAIN: u32 = 6;
const MARK: u32 = 0;
const PUSH: u32 = 1;
const POP: u32 = 2;
const START: u32 = 3;
const STOP: u32 = 4;

/// The arguments that the callback gets.
#[repr(C)]
struct Call {
    text: *const c_char,
    id: u64,
}

/// Keeps the ids that a real old library hands out apart from the tool's own.
const FOREIGN_ID: u64 = 1 << 63;
/// The answer of `rocprofiler-register` when no profiler wants a table.
const NO_TOOLS: c_int = 1;

static LAST_ID: AtomicU64 = AtomicU64::new(0);
/// The callback of another tool in the program, such as Triton's Proton.
static RECEIVER: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn text_of<'a>(text: *const c_char) -> Cow<'a, str> {
    if text.is_null() {
        return Cow::Borrowed("");
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

fn tell_receiver(operation: u32, text: *const c_char, id: u64) {
    // SAFETY: only a `Receiver` or null is ever stored, and it gets the arguments that the old library gives.
    unsafe {
        let receiver: Option<Receiver> = std::mem::transmute(RECEIVER.load(Ordering::Acquire));
        if let Some(receiver) = receiver {
            receiver(DOMAIN, operation, &Call { text, id });
        }
    }
}

#[unsafe(export_name = "roctxMarkA")]
unsafe extern "C" fn mark(text: *const c_char) {
    tell_receiver(MARK, text, 0);
    // SAFETY: the program's text lasts for the call.
    guarded(|| super::mark(&unsafe { text_of(text) }));
}

#[unsafe(export_name = "roctxRangePushA")]
unsafe extern "C" fn push(text: *const c_char) -> c_int {
    tell_receiver(PUSH, text, 0);
    // SAFETY: the program's text lasts for the call.
    guarded(|| super::push(&unsafe { text_of(text) })).unwrap_or(0)
}

#[unsafe(export_name = "roctxRangePop")]
extern "C" fn pop() -> c_int {
    tell_receiver(POP, null(), 0);
    guarded(super::pop).unwrap_or(0)
}

#[unsafe(export_name = "roctxRangeStartA")]
unsafe extern "C" fn start(text: *const c_char) -> u64 {
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    tell_receiver(START, text, id);
    // SAFETY: the program's text lasts for the call.
    guarded(|| super::start(id, &unsafe { text_of(text) }));
    id
}

#[unsafe(export_name = "roctxRangeStop")]
extern "C" fn stop(id: u64) {
    tell_receiver(STOP, null(), id);
    guarded(|| super::stop(id));
}

/// As in rocprofv3, a pause or a resume acts on the whole process, whichever thread it names.
#[unsafe(export_name = "roctxProfilerPause")]
extern "C" fn pause(_thread: u64) -> c_int {
    guarded(|| super::control(Control::Pause));
    0
}

#[unsafe(export_name = "roctxProfilerResume")]
extern "C" fn resume(_thread: u64) -> c_int {
    guarded(|| super::control(Control::Resume));
    0
}

#[unsafe(export_name = "roctxGetThreadId")]
extern "C" fn get_thread_id(answer: Option<&mut u64>) -> c_int {
    if let Some(answer) = answer {
        *answer = thread_id().into();
    }
    0
}

// No file of wavetap's has a place for the next four kinds of name.

#[unsafe(export_name = "roctxNameOsThread")]
extern "C" fn name_thread(_name: *const c_char) -> c_int {
    0
}

#[unsafe(export_name = "roctxNameHsaAgent")]
extern "C" fn name_agent(_name: *const c_char, _agent: *const c_void) -> c_int {
    0
}

#[unsafe(export_name = "roctxNameHipDevice")]
extern "C" fn name_device(_name: *const c_char, _device: c_int) -> c_int {
    0
}

#[unsafe(export_name = "roctxNameHipStream")]
extern "C" fn name_stream(_name: *const c_char, _stream: *const c_void) -> c_int {
    0
}

#[unsafe(export_name = "roctx_version_major")]
extern "C" fn version_major() -> u32 {
    4
}

#[unsafe(export_name = "roctx_version_minor")]
extern "C" fn version_minor() -> u32 {
    1
}

#[unsafe(export_name = "roctxRegisterTracerCallback")]
extern "C" fn register_receiver(receiver: *mut c_void) {
    RECEIVER.store(receiver, Ordering::Release);
}

/// The callback that a real old library gets.
unsafe extern "C" fn receive(domain: u32, operation: u32, call: *const Call) -> c_int {
    // SAFETY: the library passes its arguments, and leaves the text unset only where it is not read here.
    guarded(|| unsafe {
        match (domain, operation, call.as_ref()) {
            (DOMAIN, MARK, Some(call)) => super::mark(&text_of(call.text)),
            (DOMAIN, PUSH, Some(call)) => _ = super::push(&text_of(call.text)),
            (DOMAIN, POP, _) => _ = super::pop(),
            (DOMAIN, START, Some(call)) => super::start(call.id | FOREIGN_ID, &text_of(call.text)),
            (DOMAIN, STOP, Some(call)) => super::stop(call.id | FOREIGN_ID),
            _ => {}
        }
    });
    0
}

/// The paths of the loaded libraries whose file names start with `start`.
fn loaded_libraries(start: &str) -> Vec<CString> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a library's description, and the pointer below.
        let (path, (start, found)) = unsafe {
            (
                CStr::from_ptr((*info).dlpi_name),
                &mut *search.cast::<(&str, Vec<CString>)>(),
            )
        };
        let mut parts = path.to_bytes().rsplit(|&byte| byte == b'/');
        if parts
            .next()
            .is_some_and(|name| name.starts_with(start.as_bytes()))
        {
            found.push(path.to_owned());
        }
        0
    }
    let mut search = (start, Vec::new());
    // SAFETY: `visit` takes this pair, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// The address of `symbol` in the loaded library at `path`, which then stays loaded. Null if there is none.
fn symbol_in(path: &CStr, symbol: &CStr) -> *mut c_void {
    // SAFETY: a library that is already loaded runs no code when it is opened.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return library;
        }
        libc::dlsym(library, symbol.as_ptr())
    }
}

/// Registers a callback with each copy of the old library that has been loaded since the last call.
pub(crate) fn find_libraries() {
    static KNOWN: Mutex<Vec<CString>> = Mutex::new(Vec::new());
    for path in loaded_libraries("libroctx64") {
        {
            let mut known = lock(&KNOWN);
            if known.contains(&path) {
                continue;
            }
            known.push(path.clone());
        }
        let register = symbol_in(&path, c"roctxRegisterTracerCallback");
        // The stand-in's function is the tool's own.
        if !register.is_null() && register != register_receiver as *mut c_void {
            // SAFETY: this is the function's type in every release of the library.
            unsafe {
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn(Receiver)>(register)(
                    receive,
                )
            };
        }
    }
}

type RegisterTables =
    unsafe extern "C" fn(*const c_char, *mut c_void, u32, *mut *mut u64, u64, *mut c_void) -> c_int;

/// Takes the new library's tables, and passes those of HIP, the runtime and others on.
#[unsafe(export_name = "rocprofiler_register_library_api_table")]
unsafe extern "C" fn register_tables(
    name: *const c_char,
    import: *mut c_void,
    version: u32,
    tables: *mut *mut u64,
    count: u64,
    id: *mut c_void,
) -> c_int {
    // SAFETY: the caller passes its name and `count` tables, and the real function takes the same arguments.
    unsafe {
        if text_of(name) == "roctx" && !tables.is_null() {
            patch_tables(std::slice::from_raw_parts(tables, count as usize));
            return 0;
        }
        // The real library is often loaded privately, by a Python module, where `RTLD_NEXT` does not look.
        for path in loaded_libraries("librocprofiler-register") {
            let real = symbol_in(&path, c"rocprofiler_register_library_api_table");
            if let Some(real) = std::mem::transmute::<*mut c_void, Option<RegisterTables>>(real) {
                return real(name, import, version, tables, count, id);
            }
        }
    }
    NO_TOOLS
}

/// Points the core and the control table at the tool's functions. The third table has only the functions that name things.
///
/// # Safety
/// Each table is its size in bytes, followed by pointers to functions.
unsafe fn patch_tables(tables: &[*mut u64]) {
    let core = [
        mark as *const (),
        push as _,
        pop as _,
        start as _,
        stop as _,
    ];
    let control = [pause as *const (), resume as _];
    for (&table, functions) in tables.iter().zip([&core[..], &control]) {
        // SAFETY: the caller's promise. Only slots within the table's size are written.
        unsafe {
            let slots = table
                .as_ref()
                .map_or(0, |&bytes| (bytes / 8).saturating_sub(1));
            for (slot, &function) in functions.iter().enumerate().take(slots as usize) {
                table.add(1 + slot).cast::<*const ()>().write(function);
            }
        }
    }
}
