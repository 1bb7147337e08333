//! The caller's pointers on the way in, and failures on the way out.

use std::ffi::{CStr, c_char};
use std::io::Write;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavetap_core::chip::Name;
use wavetap_core::{BuildError, Gfx};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Status {
    Ok = 0,
    InvalidArgument = 1,
    UnsupportedGpu = 2,
    ShortBuffer = 3,
    Refused = 4,
    InternalError = 5,
}

/// `wavetap_error`.
pub(crate) type Message = [u8; 256];
/// Where a result goes. C need not have put anything there.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("`{0}` is null or misaligned")]
    Pointer(&'static str),
    #[error("`{what}` is {value}, and the header defines no more than {most}")]
    Undefined {
        what: &'static str,
        value: u32,
        most: u32,
    },
    #[error("{gfx} has no counter block \"{name}\"")]
    UnknownBlock { gfx: Gfx, name: Name },
    #[error(
        "\"{0}\" is not a supported GPU target; those are gfx900 to gfx950 and gfx1030 to gfx1250"
    )]
    UnsupportedGpu(Name),
    #[error("`{what}` has room for {capacity} and there are {needed}; measure before parsing")]
    NoRoom {
        what: &'static str,
        needed: usize,
        capacity: usize,
    },
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("wavetap has a bug, of which standard error has the details")]
    Panic,
}

impl Failure {
    fn status(&self) -> Status {
        match self {
            Self::Pointer(_) | Self::Undefined { .. } | Self::UnknownBlock { .. } => {
                Status::InvalidArgument
            }
            Self::UnsupportedGpu(_) => Status::UnsupportedGpu,
            Self::NoRoom { .. }
            | Self::Build(BuildError::Full { .. } | BuildError::ShortBuffer { .. }) => {
                Status::ShortBuffer
            }
            Self::Build(_) => Status::Refused,
            Self::Panic => Status::InternalError,
        }
    }
}

/// Runs the body of an exported function, and reports how it went. A panic must not unwind into C.
pub(crate) fn report(
    error: Out<'_, Message>,
    body: impl FnOnce() -> Result<(), Failure>,
) -> Status {
    let Err(failure) = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Failure::Panic)) else {
        return Status::Ok;
    };
    if let Some(error) = error {
        let [text @ .., _terminator] = error.write([0; 256]);
        // A message that does not fit is cut.
        let _ = write!(&mut text[..], "{failure}");
    }
    failure.status()
}

pub(crate) fn given<T>(argument: Option<T>, what: &'static str) -> Result<T, Failure> {
    argument.ok_or(Failure::Pointer(what))
}

/// `value`, which is a number or a set of flags, unless it is more than the header defines.
pub(crate) fn defined(value: u32, most: u32, what: &'static str) -> Result<u32, Failure> {
    if value <= most {
        Ok(value)
    } else {
        Err(Failure::Undefined { what, value, most })
    }
}

/// Where a slice of `count` items starts. An empty one may be null.
fn start<T>(items: *const T, count: usize, what: &'static str) -> Result<*mut T, Failure> {
    let fits = count
        .checked_mul(size_of::<T>())
        .is_some_and(|bytes| isize::try_from(bytes).is_ok());
    let items = if count == 0 {
        std::ptr::dangling_mut()
    } else {
        items.cast_mut()
    };
    given(
        Some(items).filter(|items| fits && !items.is_null() && items.is_aligned()),
        what,
    )
}

/// # Safety
///
/// `items` must be null or point to `count` items that stay unchanged for `'a`.
pub(crate) unsafe fn slice<'a, T>(
    items: *const T,
    count: usize,
    what: &'static str,
) -> Result<&'a [T], Failure> {
    // SAFETY: the caller's promise, and the checks of `start`.
    Ok(unsafe { std::slice::from_raw_parts(start(items, count, what)?, count) })
}

/// # Safety
///
/// `items` must be null or point to `count` items that nothing else uses for `'a`.
pub(crate) unsafe fn slice_mut<'a, T>(
    items: *mut T,
    count: usize,
    what: &'static str,
) -> Result<&'a mut [T], Failure> {
    // SAFETY: the caller's promise, and the checks of `start`.
    Ok(unsafe { std::slice::from_raw_parts_mut(start(items, count, what)?, count) })
}

/// Writes all of `items` into the caller's array.
pub(crate) fn fill<T>(
    room: &mut [MaybeUninit<T>],
    mut items: impl Iterator<Item = T>,
    what: &'static str,
) -> Result<(), Failure> {
    let capacity = room.len();
    for (place, item) in room.iter_mut().zip(&mut items) {
        place.write(item);
    }
    match items.count() {
        0 => Ok(()),
        more => Err(Failure::NoRoom {
            what,
            needed: capacity + more,
            capacity,
        }),
    }
}

/// A C string in one of the header's structs.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn get(&self, what: &'static str) -> Result<&str, Failure> {
        // SAFETY: only C makes one of these, and the header asks that it be terminated.
        let text = given(
            (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }),
            what,
        )?;
        Ok(text.to_str().unwrap_or("(not UTF-8)"))
    }
}

/// An array and its length in one of the header's structs.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Array<T> {
    items: *const T,
    count: usize,
}

impl<T> Array<T> {
    pub(crate) fn get(&self, what: &'static str) -> Result<&[T], Failure> {
        // SAFETY: only C makes one of these, and the header asks that the two agree.
        unsafe { slice(self.items, self.count, what) }
    }
}

/// Calling as C does, for tests.
#[cfg(test)]
pub(crate) mod c {
    use super::*;

    pub(crate) fn text(text: &'static CStr) -> Text {
        Text(text.as_ptr())
    }

    pub(crate) fn array<T>(items: Vec<T>) -> Array<T> {
        Array {
            count: items.len(),
            items: items.leak().as_ptr(),
        }
    }

    /// What `function` gives, or its status and message.
    pub(crate) fn call<T>(
        function: impl FnOnce(Out<'_, T>, Out<'_, Message>) -> Status,
    ) -> Result<T, (Status, String)> {
        let mut result = MaybeUninit::uninit();
        let mut message = MaybeUninit::new([0; 256]);
        let status = function(Some(&mut result), Some(&mut message));
        // SAFETY: the message was initialised, and a function that succeeds has written its result.
        unsafe {
            let message = CStr::from_bytes_until_nul(message.assume_init_ref())
                .unwrap()
                .to_string_lossy()
                .into_owned();
            if status == Status::Ok {
                Ok(result.assume_init())
            } else {
                Err((status, message))
            }
        }
    }
}
