//! The functions of libc and libdrm through which a process reaches the driver.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 and AArch64 Linux a fixed third argument is passed the same way.

use crate::driver::{self, Node};
use crate::settings::CONFIG;
use crate::sysfs;
use libc::{DIR, FILE, c_char, c_int, c_uint, c_ulong, c_void};
use std::ffi::{CStr, CString};
use std::sync::OnceLock;

/// The definition that this library hides.
macro_rules! next {
    ($name:ident($($argument:ty),*) -> $result:ty) => {{
        static ADDRESS: OnceLock<usize> = OnceLock::new();
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        let address = *ADDRESS.get_or_init(|| libc::dlsym(libc::RTLD_NEXT, name) as usize);
        std::mem::transmute::<usize, unsafe extern "C" fn($($argument),*) -> $result>(address)
    }};
}

fn fail(errno: c_int) -> c_int {
    // SAFETY: libc gives each thread an errno of its own.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// # Safety
/// `path` is null or a C string.
unsafe fn text<'a>(path: *const c_char) -> Option<&'a str> {
    // SAFETY: the caller's promise.
    (!path.is_null())
        .then(|| unsafe { CStr::from_ptr(path) })?
        .to_str()
        .ok()
}

/// Calls `real` with the stand-in of `path`, if it has one.
///
/// # Safety
/// `path` is null or a C string.
unsafe fn redirected<T>(path: *const c_char, real: impl FnOnce(*const c_char) -> T) -> T {
    // SAFETY: the caller's promise.
    let stand_in = unsafe { text(path) }
        .and_then(sysfs::stand_in)
        .and_then(|path| CString::new(path).ok());
    real(stand_in.as_deref().map_or(path, CStr::as_ptr))
}

macro_rules! redirect {
    ($($name:ident([$($before:ident: $before_type:ty)?] path $(, $after:ident: $after_type:ty)*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($before: $before_type,)? path: *const c_char $(, $after: $after_type)*) -> $result {
            // SAFETY: the caller's arguments go on to libc's function of the same name and type.
            unsafe {
                let real = next!($name($($before_type,)? *const c_char $(, $after_type)*) -> $result);
                redirected(path, |path| real($($before,)? path $(, $after)*))
            }
        }
    )*};
}

redirect! {
    fopen([] path, mode: *const c_char) -> *mut FILE;
    fopen64([] path, mode: *const c_char) -> *mut FILE;
    opendir([] path) -> *mut DIR;
    realpath([] path, resolved: *mut c_char) -> *mut c_char;
    stat64([] path, status: *mut c_void) -> c_int;
    statx([folder: c_int] path, flags: c_int, mask: c_uint, status: *mut c_void) -> c_int;
}

macro_rules! open {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
            // SAFETY: the caller's arguments go on to libc's function of the same name and type.
            unsafe {
                match text(path).and_then(Node::at) {
                    Some(node) => driver::open(node).unwrap_or_else(fail),
                    None => redirected(path, |path| next!($name(*const c_char, c_int, c_uint) -> c_int)(path, flags, mode)),
                }
            }
        }
    )*};
}

open!(open open64);

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the argument is what the request says it is, for the mock as for the kernel.
    unsafe {
        match driver::ioctl(file, request as u32, argument) {
            Some(outcome) => outcome.map_or_else(fail, |()| 0),
            None => next!(ioctl(c_int, c_ulong, *mut c_void) -> c_int)(file, request, argument),
        }
    }
}

#[unsafe(export_name = "drmOpenRender")]
extern "C" fn open_render_node(minor: c_int) -> c_int {
    Node::at(&format!("/dev/dri/renderD{minor}"))
        .ok_or(libc::ENOENT)
        .and_then(driver::open)
        .unwrap_or_else(fail)
}

#[unsafe(export_name = "drmClose")]
unsafe extern "C" fn close_render_node(file: c_int) -> c_int {
    // SAFETY: the caller gives up its own descriptor.
    unsafe { libc::close(file) }
}

/// A device's handle is a descriptor of its own, as libdrm also keeps one.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    file: c_int,
    major: &mut u32,
    minor: &mut u32,
    device: &mut usize,
) -> c_int {
    *major = 3;
    *minor = 57;
    // SAFETY: duplicating a descriptor touches no memory.
    *device = unsafe { libc::fcntl(file, libc::F_DUPFD_CLOEXEC, 3) } as usize;
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_deinitialize(device: usize) -> c_int {
    // SAFETY: the descriptor is the handle's own.
    unsafe { libc::close(device as c_int) }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(device: usize) -> c_int {
    device as c_int
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"Simulated GPU".as_ptr()
}

/// Only the first fields are read: the chip's numbers, its family, flags that would mark an APU, and the clock's rate.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_gpu_info(device: usize, info: &mut [u32; 19]) -> c_int {
    let Some(Node::Render(gpu)) = Node::of(device as c_int) else {
        return -libc::EINVAL;
    };
    // The runtime's image support crashes on a family that it does not know.
    let family = match CONFIG.gpus[gpu].gfx.major {
        9 => 141,
        10 => 143,
        11 => 145,
        _ => 152,
    };
    *info = [0; 19];
    info[3] = family;
    info[18] = (crate::settings::TIMESTAMP_HZ / 1000) as u32;
    0
}
