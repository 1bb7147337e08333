//! The container that Mesa and tinygrad write: a header, then chunks back to back.

use super::{Container, Contents, EVENT_BYTES, Fields, Object, Part, Stream, check_count, refuse};
use std::collections::HashSet;
use std::io;

pub(super) const MAGIC: &[u8] = b"B00P";

mod header {
    pub(super) const MAJOR: usize = 4;
    pub(super) const FIRST_CHUNK: usize = 16;
    pub(super) const BYTES: usize = 56;
}

/// Offsets count from the start of the chunk.
mod chunk {
    pub(super) const KIND: usize = 0;
    pub(super) const INDEX: usize = 1;
    pub(super) const SIZE: usize = 8;
    pub(super) const HEADER_BYTES: u64 = 16;

    pub(super) const DESCRIPTION: u8 = 1;
    pub(super) const ENGINE: usize = 16;
    pub(super) const TRACE_VERSION: usize = 20;
    pub(super) const DETAILED_CU: usize = 28;

    pub(super) const TRACE: u8 = 2;
    pub(super) const TRACE_SIZE: usize = 20;
    pub(super) const TRACE_START: u64 = 24;

    pub(super) const CODE_OBJECTS: u8 = 9;
    pub(super) const LOADER_EVENTS: u8 = 10;
    pub(super) const OWN_OFFSET: usize = 16;
    pub(super) const RECORD_SIZE: usize = 24;
    pub(super) const RECORD_COUNT: usize = 28;
    pub(super) const RECORDS_START: u64 = 32;
}

/// The container's number for gfx9's trace format. Lower ones are older GPUs'.
const GFX9_TRACE: u32 = 6;

/// A chunk's header with the fixed fields after it.
type Head = [u8; 32];

pub(super) fn read(file: &mut Container<'_>) -> io::Result<Contents> {
    let start = file.at::<{ header::BYTES }>(0)?;
    let (major, mut offset) = (
        Fields(&start).u32(header::MAJOR),
        u64::from(Fields(&start).u32(header::FIRST_CHUNK)),
    );
    if file.size < header::BYTES as u64 || offset > file.size {
        return refuse("it is cut off in its header");
    } else if major != 1 {
        return refuse(format!(
            "it is version {major} of the .rgp format, and only version 1 is known"
        ));
    }
    let (mut contents, mut descriptions, mut chunks) = (Contents::default(), [None; 256], 0);
    while offset < file.size {
        chunks += 1;
        check_count(chunks, "chunks")?;
        let head: Head = file.at(offset)?;
        let (size, index) = (
            u64::from(Fields(&head).u32(chunk::SIZE)),
            head[chunk::INDEX],
        );
        let mut end = offset + size;
        let (kind, whole) = (
            head[chunk::KIND],
            size >= chunk::HEADER_BYTES && end <= file.size,
        );
        match kind {
            chunk::TRACE if size >= chunk::TRACE_START => {
                contents.streams.extend(stream(
                    file,
                    offset,
                    &head,
                    descriptions[usize::from(index)],
                )?);
            }
            _ if !whole => {}
            chunk::DESCRIPTION => descriptions[usize::from(index)] = Some(head),
            chunk::CODE_OBJECTS => end -= code_objects(file, offset..end, &head, &mut contents)?,
            chunk::LOADER_EVENTS => loader_events(file, offset..end, &head, &mut contents)?,
            _ => {}
        }
        if !whole {
            let what = if end > file.size || offset + chunk::HEADER_BYTES > file.size {
                "cut off"
            } else {
                "damaged"
            };
            contents.warnings.push(format!(
                "the .rgp file is {what} in its chunk at byte {offset}"
            ));
            break;
        }
        offset = end;
    }
    name_by_order(&mut contents);
    Ok(contents)
}

/// As much of the trace as the file has.
fn stream(
    file: &Container<'_>,
    offset: u64,
    head: &Head,
    description: Option<Head>,
) -> io::Result<Option<Stream>> {
    let start = offset + chunk::TRACE_START;
    let room = (offset + u64::from(Fields(head).u32(chunk::SIZE)))
        .min(file.size)
        .saturating_sub(start);
    let part = Part::plain(
        start,
        u64::from(Fields(head).u32(chunk::TRACE_SIZE)).min(room),
    );
    let mut stream = Stream {
        gpu: None,
        engine: head[chunk::INDEX].into(),
        header: None,
        part,
    };
    if let Some(description) = description.as_ref().map(|head| Fields(head)) {
        stream.engine = description.u32(chunk::ENGINE);
        match description.u32(chunk::TRACE_VERSION) {
            1..GFX9_TRACE => {
                return refuse("it is from a GPU older than gfx9, whose traces cannot be decoded");
            }
            GFX9_TRACE => {
                stream.header = missing_header(file.at(start)?, description.u32(chunk::DETAILED_CU))
            }
            _ => {}
        }
    }
    Ok(Some(stream).filter(|_| part.stored > 0))
}

/// A gfx9 GPU writes no header. tinygrad puts aqlprofile's before the trace, and Mesa does not.
fn missing_header(start: [u8; 8], cu: u32) -> Option<[u8; 8]> {
    const MARK: u64 = 0x11;
    const UP_TO_MI200: u64 = 4;
    const EVERY_SIMD: u64 = 0xf;
    let word = u64::from_le_bytes(start);
    let present = matches!(
        (word & 0x1fff, word >> 13 & 7, word >> 33),
        (0 | MARK, UP_TO_MI200..=6, 0)
    );
    (!present).then(|| {
        (MARK | UP_TO_MI200 << 13 | EVERY_SIMD << 16 | u64::from(cu & 0x1f) << 20).to_le_bytes()
    })
}

/// Returns how many bytes shorter the chunk is than it says: tinygrad rounds each length up, but does not pad.
fn code_objects(
    file: &mut Container<'_>,
    chunk: std::ops::Range<u64>,
    head: &Head,
    contents: &mut Contents,
) -> io::Result<u64> {
    let count = u64::from(Fields(head).u32(chunk::RECORD_COUNT));
    check_count(contents.objects.len() as u64 + count, "code objects")?;
    let (mut record, mut shortfall) = (chunk.start + chunk::RECORDS_START, 0);
    for following in (0..count).rev() {
        let (start, size) = (record + 4, u64::from(u32::from_le_bytes(file.at(record)?)));
        if start + size + shortfall > chunk.end {
            contents.warnings.push(format!(
                "the .rgp file's code objects are damaged from byte {record} on"
            ));
            break;
        }
        let goes_on = |at: u64| match file.at::<32>(at) {
            Ok(next) if following > 0 => Fields(&next).bytes(4) == *b"\x7fELF",
            Ok(next) => {
                next[chunk::KIND] == chunk::LOADER_EVENTS
                    && u64::from(Fields(&next).u32(chunk::OWN_OFFSET)) == at
            }
            Err(_) => false,
        };
        let missing = (0..size.min(4))
            .find(|missing| goes_on(start + size - missing))
            .unwrap_or(0);
        let code = file.code(Part::plain(start, size - missing))?;
        let hash = code.as_ref().ok().and_then(|code| code.pipeline_hash());
        contents.objects.push(Object {
            gpu: None,
            hash,
            code,
        });
        (record, shortfall) = (start + size - missing, shortfall + missing);
    }
    Ok(shortfall)
}

fn loader_events(
    file: &mut Container<'_>,
    chunk: std::ops::Range<u64>,
    head: &Head,
    contents: &mut Contents,
) -> io::Result<()> {
    const KIND: usize = 0;
    let [size, count] =
        [chunk::RECORD_SIZE, chunk::RECORD_COUNT].map(|field| u64::from(Fields(head).u32(field)));
    check_count(contents.loads.len() as u64 + count, "loader events")?;
    let start = chunk.start + chunk::RECORDS_START;
    if size < EVENT_BYTES as u64 || start + size * count > chunk.end {
        contents.warnings.push(format!(
            "the .rgp file's loader events at byte {} are damaged",
            chunk.start
        ));
        return Ok(());
    }
    let records = file.hold(Part::plain(start, size * count))?;
    contents.loads.extend(
        records
            .chunks_exact(size as usize)
            .filter_map(|record| Fields(record).load(KIND, None)),
    );
    Ok(())
}

/// Loader events name code by a hash, which a record here lacks. Mesa's code objects hold theirs. tinygrad's do not,
/// but it writes them in the order of their first loads. If the counts disagree, the code is left to be placed by fit.
fn name_by_order(contents: &mut Contents) {
    let mut seen = HashSet::new();
    let hashes: Vec<_> = contents
        .loads
        .iter()
        .map(|load| load.hash)
        .filter(|hash| seen.insert(*hash))
        .collect();
    if hashes.len() == contents.objects.len()
        && contents.objects.iter().all(|object| object.hash.is_none())
    {
        contents
            .objects
            .iter_mut()
            .zip(hashes)
            .for_each(|(object, hash)| object.hash = Some(hash));
    }
}
