//! The exported functions. The header documents them, and what it asks of a caller is each one's safety condition.

#![allow(unsafe_code)]

use crate::callbacks::{BuffersFn, Callback, RecordsFn, TextFn, bytes};
use crate::code::{Code, Loaded};
use crate::handle::Settings;
use crate::layouts::{HandleId, Status, Version};
use crate::lock;
use crate::parse::{Traces, list_tokens, parse};
use crate::records::RecordSender;
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;

type DumpFn = unsafe extern "C" fn(i64, *const c_char, *const c_char, *mut c_void);

/// The size of a trace's header, and the least that a chunk or a cut can hold.
const WORD: u64 = 8;

/// Runs the body of an exported function. A panic must not unwind into C.
pub(crate) fn guarded(body: impl FnOnce() -> Result<(), Status>) -> Status {
    catch_unwind(AssertUnwindSafe(body)).map_or(Status::ERROR, |result| {
        result.err().unwrap_or(Status::SUCCESS)
    })
}

fn configure(handle: HandleId, change: impl FnOnce(&mut Settings)) -> Status {
    guarded(|| {
        handle
            .get()
            .map(|handle| change(&mut lock(&handle.settings)))
    })
}

fn given<T>(argument: Option<T>) -> Result<T, Status> {
    argument.ok_or(Status::INVALID_ARGUMENT)
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_parse_data(
    buffers: Option<BuffersFn>,
    records: Option<RecordsFn>,
    text: Option<TextFn>,
    userdata: *mut c_void,
) -> Status {
    // SAFETY: the caller vouches for the callbacks until this returns.
    let (buffers, records, text) = unsafe {
        (
            Callback::new(buffers, userdata),
            Callback::new(records, userdata),
            Callback::new(text, userdata),
        )
    };
    guarded(|| {
        parse(
            Traces::Lent(given(buffers)?),
            Code::from_text(given(text)?),
            given(records)?,
        )
    })
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn rocprof_trace_decoder_get_info_string(info: u32) -> *const c_char {
    let text = match info {
        0 => c"Nothing to report",
        1 => c"Data lost: the GPU dropped tokens, so some times and addresses are wrong",
        2 => c"Stitch incomplete: some instructions have no address; the code may not be the code that ran",
        3 => c"Wave incomplete: the trace ends before a wave does; its buffer may have filled",
        _ => c"Unknown info record",
    };
    text.as_ptr()
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn rocprof_trace_decoder_get_status_string(status: Status) -> *const c_char {
    status.name().as_ptr()
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_dump_data(
    data: *const c_char,
    size: u64,
    callback: Option<DumpFn>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        // SAFETY: the caller lends `size` bytes until this returns.
        let trace = given(unsafe { bytes(data.cast(), size) })?;
        let callback = given(callback)?;
        list_tokens(trace, |timed| {
            let line = timed.token().to_string();
            let (kind, fields) = line.split_once(' ').unwrap_or((&line, ""));
            let [kind, fields] = [kind, fields].map(|text| format!("{text}\0"));
            // SAFETY: the caller vouches for the callback, and both texts are terminated.
            unsafe {
                callback(
                    timed.time,
                    kind.as_ptr().cast(),
                    fields.as_ptr().cast(),
                    userdata,
                )
            };
        })
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_get_version(out: *mut Version) -> Status {
    guarded(|| {
        let version = Version {
            size: size_of::<Version>() as u64,
            major: 0,
            minor: 2,
            patch: 2,
            padding: 0,
        };
        // SAFETY: the caller gives room for the result.
        unsafe { given(NonNull::new(out))?.write(version) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_create_handle(out: *mut HandleId) -> Status {
    guarded(|| {
        // SAFETY: the caller gives room for the result.
        unsafe { given(NonNull::new(out))?.write(HandleId::create()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn rocprof_trace_decoder_destroy_handle(handle: HandleId) -> Status {
    guarded(|| handle.destroy())
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_set_isa_callback(
    handle: HandleId,
    text: Option<TextFn>,
    userdata: *mut c_void,
) -> Status {
    // SAFETY: the caller vouches for the callback while it is set.
    let callback = unsafe { Callback::new(text, userdata) };
    configure(handle, |settings| settings.text = callback)
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_set_se_data_callback(
    handle: HandleId,
    buffers: Option<BuffersFn>,
    userdata: *mut c_void,
) -> Status {
    // SAFETY: the caller vouches for the callback while it is set.
    let callback = unsafe { Callback::new(buffers, userdata) };
    configure(handle, |settings| settings.buffers = callback)
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_codeobj_load(
    handle: HandleId,
    id: u64,
    load_address: u64,
    load_size: u64,
    elf: *const c_void,
    elf_size: u64,
) -> Status {
    guarded(|| {
        let handle = handle.get()?;
        // SAFETY: the caller lends `elf_size` bytes until this returns.
        let elf = given(unsafe { bytes(elf, elf_size) })?;
        let loaded = Loaded::new(elf, load_address, load_size).ok_or(Status::ERROR)?;
        Arc::make_mut(&mut lock(&handle.settings).code_objects).insert(id, Arc::new(loaded));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn rocprof_trace_decoder_codeobj_unload(handle: HandleId, id: u64) -> Status {
    guarded(|| {
        let handle = handle.get()?;
        let unloaded = Arc::make_mut(&mut lock(&handle.settings).code_objects).remove(&id);
        unloaded.map(drop).ok_or(Status::ERROR)
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_parse(
    handle: HandleId,
    data: *const c_void,
    size: u64,
    records: Option<RecordsFn>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        let handle = handle.get()?;
        // SAFETY: the caller vouches for the callback until this returns.
        let records = given(unsafe { Callback::new(records, userdata) })?;
        let settings = lock(&handle.settings).clone();
        let traces = match settings.buffers {
            Some(lender) => Traces::Lent(lender),
            None if size == 0 => Traces::One(&[]),
            // SAFETY: the caller lends `size` bytes until this returns.
            None => Traces::One(given(unsafe { bytes(data, size) })?),
        };
        parse(
            traces,
            settings
                .text
                .map_or(Code::Bits(settings.code_objects), Code::from_text),
            records,
        )
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_quick_scan(
    handle: HandleId,
    chunk: u64,
    data: *const c_void,
    size: u64,
    records: Option<RecordsFn>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        // Callers probe for support with no data, and need give nothing else either.
        if data.is_null() || size == 0 {
            return Ok(());
        }
        // SAFETY: the caller lends `size` bytes and vouches for the callback until this returns.
        let (data, records) = unsafe { (bytes(data, size), Callback::new(records, userdata)) };
        if size < WORD {
            return Err(Status::INVALID_ARGUMENT);
        }
        let data = given(data)?;
        let sender = RecordSender::new(given(records)?);
        let cut_points = handle.get()?.chunks.scan(chunk, data)?;
        let mut answers = cut_points
            .iter()
            .map(|(offset, cut_point)| sender.deliver_cut_point(*offset as u64, cut_point));
        answers
            .find(|answer| *answer != Status::SUCCESS)
            .map_or(Ok(()), Err)
    })
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn rocprof_trace_decoder_build_standalone(
    handle: HandleId,
    chunk: u64,
    data: *const c_void,
    size: u64,
    begin: u64,
    end: u64,
    out: *mut c_void,
    out_size: *mut u64,
) -> Status {
    guarded(|| {
        // SAFETY: the caller lends `size` bytes, and the capacity for reading and writing, until this returns.
        let (data, out_size) = unsafe { (given(bytes(data, size))?, given(out_size.as_mut())?) };
        if out.is_null() || begin.saturating_add(WORD) >= end || end > size {
            return Err(Status::INVALID_ARGUMENT);
        }
        let trace = handle
            .get()?
            .chunks
            .cut(chunk, data, begin as usize..end as usize)?;
        if std::mem::replace(out_size, trace.len() as u64) < trace.len() as u64 {
            return Err(Status::OUT_OF_RESOURCES);
        }
        // SAFETY: `out` has room for the capacity that was just checked.
        unsafe {
            out.cast::<u8>()
                .copy_from_nonoverlapping(trace.as_ptr(), trace.len())
        };
        Ok(())
    })
}
