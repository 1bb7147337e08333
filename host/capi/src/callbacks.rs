//! The caller's three callbacks, each with its `userdata`, behind safe methods.

#![allow(unsafe_code)]

use crate::layouts::{Pc, RecordType, Status};
use std::borrow::Cow;
use std::ffi::{c_char, c_void};

pub(crate) type BuffersFn = unsafe extern "C" fn(*mut *mut u8, *mut u64, *mut c_void) -> u64;
pub(crate) type RecordsFn =
    unsafe extern "C" fn(RecordType, *mut c_void, u64, *mut c_void) -> Status;
pub(crate) type TextFn =
    unsafe extern "C" fn(*mut c_char, *mut u64, *mut u64, Pc, *mut c_void) -> Status;

/// The room that an instruction's text is offered at first, and the most that it can ask for.
const FIRST_CAPACITY: usize = 64;
const MAX_CAPACITY: u64 = 1 << 24;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Callback<F> {
    function: F,
    userdata: *mut c_void,
}

// SAFETY: `userdata` is only handed back to its callback, and a caller who parses on several threads vouches for that.
unsafe impl<F: Send> Send for Callback<F> {}

impl<F> Callback<F> {
    /// # Safety
    ///
    /// For as long as the result is used, `function` must keep the header's contract when given `userdata`.
    pub(crate) unsafe fn new(function: Option<F>, userdata: *mut c_void) -> Option<Self> {
        Some(Self {
            function: function?,
            userdata,
        })
    }
}

/// The caller's bytes; `None` for a null pointer or a size that no buffer can have.
///
/// # Safety
///
/// `data` must be null or point to `size` bytes that stay unchanged for `'a`.
pub(crate) unsafe fn bytes<'a>(data: *const c_void, size: u64) -> Option<&'a [u8]> {
    if data.is_null() {
        return None;
    }
    let size = isize::try_from(size).ok()?;
    // SAFETY: the caller's promise.
    Some(unsafe { std::slice::from_raw_parts(data.cast(), size as usize) })
}

impl Callback<BuffersFn> {
    /// The next trace, which is lent until the next call.
    pub(crate) fn next_buffer(&mut self) -> Option<&[u8]> {
        let mut buffer = std::ptr::null_mut();
        let mut size = 0;
        // SAFETY: by the promise to `new`, the callback takes these, and lends `size` bytes until it is called again.
        unsafe {
            let more = (self.function)(&mut buffer, &mut size, self.userdata) != 0 && size != 0;
            if more {
                bytes(buffer.cast(), size)
            } else {
                None
            }
        }
    }
}

impl Callback<RecordsFn> {
    /// Hands on `records`, which are of the struct that `kind` names.
    pub(crate) fn send<T>(&self, kind: RecordType, records: &mut [T]) -> Status {
        // SAFETY: by the promise to `new`, the callback uses the records only during the call.
        unsafe {
            (self.function)(
                kind,
                records.as_mut_ptr().cast(),
                records.len() as u64,
                self.userdata,
            )
        }
    }

    /// Hands on the GPU's major number, which travels as the pointer's value.
    pub(crate) fn send_generation(&self, major: u8) -> Status {
        // SAFETY: with a count of 0 the callback reads nothing.
        unsafe {
            (self.function)(
                RecordType::Gfxip,
                std::ptr::without_provenance_mut(major.into()),
                0,
                self.userdata,
            )
        }
    }
}

impl Callback<TextFn> {
    /// The text and size of the instruction at `pc`. `room` lasts for a whole parse, since its capacity never shrinks.
    pub(crate) fn text<'a>(&self, pc: Pc, room: &'a mut Vec<u8>) -> Option<(Cow<'a, str>, u64)> {
        let mut answer = self.ask(pc, room, FIRST_CAPACITY);
        if let (Status::OUT_OF_RESOURCES, needed @ ..=MAX_CAPACITY, _) = answer {
            answer = self.ask(pc, room, needed as usize);
        }
        let (Status::SUCCESS, length, size) = answer else {
            return None;
        };
        let text = room
            .get(..length as usize)
            .unwrap_or(room)
            .split(|byte| *byte == 0)
            .next()?;
        Some((String::from_utf8_lossy(text), size))
    }

    /// The status, the text's length and the instruction's size.
    fn ask(&self, pc: Pc, room: &mut Vec<u8>, least_capacity: usize) -> (Status, u64, u64) {
        // A spare byte forgives a terminator after a text that fills the room.
        room.resize(room.len().max(least_capacity + 1), 0);
        // A ctypes callback that raises can seem to succeed, and must not leave the last instruction's text.
        room[0] = 0;
        let mut length = room.len() as u64 - 1;
        let mut size = 0;
        // SAFETY: by the promise to `new`, the callback writes no more than `length` bytes.
        let status = unsafe {
            (self.function)(
                room.as_mut_ptr().cast(),
                &mut size,
                &mut length,
                pc,
                self.userdata,
            )
        };
        (status, length, size)
    }
}
