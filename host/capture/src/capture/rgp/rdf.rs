//! The Radeon Data File, which AMD's drivers write: named chunks, found through an index.
//!
//! This follows the published layout, and has not been tried on a file that a driver wrote.

use super::{Container, Contents, EVENT_BYTES, Fields, Object, Part, Stream, check_count, refuse};
use std::io;
use std::ops::RangeInclusive;

pub(super) const MAGICS: [&[u8]; 2] = [b"AMD_RDF ", b"RTA_DATA"];

/// The most that one chunk may unpack to. A trace buffer holds 2 GiB at most.
const LARGEST_CHUNK: u64 = 4 << 30;
/// All chunks together may unpack to this many times the file's size, or to the least allowance if that is more.
const MOST_GROWTH: u64 = 1000;
const LEAST_ALLOWANCE: u64 = 8 << 20;

mod header {
    pub(super) const VERSION: usize = 8;
    pub(super) const INDEX_OFFSET: usize = 16;
    pub(super) const INDEX_SIZE: usize = 24;
    pub(super) const BYTES: usize = 32;
}

mod entry {
    pub(super) const NAME_BYTES: usize = 16;
    pub(super) const COMPRESSION: usize = 16;
    pub(super) const VERSION: usize = 20;
    pub(super) const HEADER_OFFSET: usize = 24;
    pub(super) const HEADER_SIZE: usize = 32;
    pub(super) const DATA_OFFSET: usize = 40;
    pub(super) const STORED_SIZE: usize = 48;
    pub(super) const UNPACKED_SIZE: usize = 56;
    pub(super) const BYTES: usize = 64;
}

/// Fields of the chunks' own headers, and of loader events.
mod field {
    pub(super) const GPU: usize = 0;
    pub(super) const ENGINE: usize = 4;
    pub(super) const CODE_HASH: usize = 8;
    pub(super) const EVENT_COUNT: usize = 0;
    pub(super) const EVENT_KIND: usize = 4;
}

#[derive(Clone, Copy)]
enum Kind {
    Trace,
    CodeObject,
    LoaderEvents,
}

/// The chunks that matter: name, known versions, and the bytes of header that are read.
const KINDS: [(&str, Kind, RangeInclusive<u32>, u64); 3] = [
    ("SqttData", Kind::Trace, 4..=5, 8),
    ("CodeObject", Kind::CodeObject, 2..=2, 24),
    ("COLoadEvent", Kind::LoaderEvents, 3..=3, 4),
];

struct Chunk {
    kind: Kind,
    header_offset: u64,
    data: Part,
}

fn within(file: &Container<'_>, offset: u64, size: u64, what: &str) -> io::Result<Part> {
    match offset.checked_add(size) {
        Some(end) if end <= file.size => Ok(Part::plain(offset, size)),
        _ => refuse(format!(
            "it is cut off or damaged: its {what} lies past its end at byte {}",
            file.size
        )),
    }
}

/// The chunk that an entry of the index describes, if it is one that matters.
fn chunk(file: &Container<'_>, entry: Fields<'_>) -> io::Result<Option<Chunk>> {
    let named = entry.0[..entry::NAME_BYTES].split(|byte| *byte == 0).next();
    let Some((name, kind, versions, header_bytes)) =
        KINDS.iter().find(|kind| named == Some(kind.0.as_bytes()))
    else {
        return Ok(None);
    };
    let (what, version) = (format!("{name} chunk"), entry.u32(entry::VERSION));
    if !versions.contains(&version) {
        let known: Vec<_> = versions
            .clone()
            .map(|version| version.to_string())
            .collect();
        return refuse(format!(
            "its {what} is version {version}, and wavetap reads version {}",
            known.join(" or ")
        ));
    }
    let header = within(
        file,
        entry.u64(entry::HEADER_OFFSET),
        entry.u64(entry::HEADER_SIZE),
        &what,
    )?;
    if header.stored < *header_bytes {
        return refuse(format!(
            "the header of its {what} has only {} bytes",
            header.stored
        ));
    }
    let mut data = within(
        file,
        entry.u64(entry::DATA_OFFSET),
        entry.u64(entry::STORED_SIZE),
        &what,
    )?;
    data.unpacked = match entry.0[entry::COMPRESSION] {
        0 => None,
        1 => Some(entry.u64(entry::UNPACKED_SIZE)),
        other => {
            return refuse(format!(
                "its {what} is compressed by method {other}, and only zstd (1) is known"
            ));
        }
    };
    if data.unpacked.is_some_and(|size| size > LARGEST_CHUNK) {
        return refuse(format!(
            "its {what} unpacks to {} bytes, and the limit is {} GiB",
            data.size(),
            LARGEST_CHUNK >> 30
        ));
    }
    Ok(Some(Chunk {
        kind: *kind,
        header_offset: header.offset,
        data,
    })
    .filter(|_| data.size() > 0))
}

fn index(file: &mut Container<'_>) -> io::Result<Vec<Chunk>> {
    within(file, 0, header::BYTES as u64, "header")?;
    let start = file.at::<{ header::BYTES }>(0)?;
    let start = Fields(&start);
    if start.u32(header::VERSION) != 3 {
        return refuse(format!(
            "it is version {} of the RDF format, and only 3 is known",
            start.u32(header::VERSION)
        ));
    }
    let index = within(
        file,
        start.u64(header::INDEX_OFFSET),
        start.u64(header::INDEX_SIZE),
        "index",
    )?;
    check_count(index.stored / entry::BYTES as u64, "chunks")?;
    let entries = file.hold(index)?;
    let chunks = entries
        .chunks_exact(entry::BYTES)
        .filter_map(|entry| chunk(file, Fields(entry)).transpose());
    let chunks = chunks.collect::<io::Result<Vec<_>>>()?;

    let total = chunks
        .iter()
        .fold(0u64, |total, chunk| total.saturating_add(chunk.data.size()));
    let allowed = file.size.saturating_mul(MOST_GROWTH).max(LEAST_ALLOWANCE);
    if total > allowed {
        return refuse(format!(
            "it unpacks to {total} bytes, and the limit for a file of its size is {allowed}"
        ));
    }
    Ok(chunks)
}

pub(super) fn read(file: &mut Container<'_>) -> io::Result<Contents> {
    let mut contents = Contents::default();
    for Chunk {
        kind,
        header_offset,
        data,
    } in index(file)?
    {
        let header = file.at::<24>(header_offset)?;
        let (header, gpu) = (Fields(&header), Some(Fields(&header).u32(field::GPU)));
        match kind {
            Kind::Trace => {
                contents.streams.push(Stream {
                    gpu,
                    engine: header.u32(field::ENGINE),
                    header: None,
                    part: data,
                });
            }
            Kind::CodeObject => {
                contents.objects.push(Object {
                    gpu,
                    hash: Some(header.hash(field::CODE_HASH)),
                    code: file.code(data)?,
                });
            }
            Kind::LoaderEvents => {
                let count = u64::from(header.u32(field::EVENT_COUNT));
                check_count(contents.loads.len() as u64 + count, "loader events")?;
                if count * EVENT_BYTES as u64 != data.size() {
                    return refuse(format!(
                        "its {count} loader events do not take {EVENT_BYTES} bytes each"
                    ));
                }
                let events = file.hold(data)?;
                let events = events.chunks_exact(EVENT_BYTES).map(Fields);
                contents.loads.extend(
                    events.filter_map(|it| it.load(field::EVENT_KIND, Some(it.u32(field::GPU)))),
                );
            }
        }
    }
    if !contents.streams.is_empty() {
        let caveat = "reading .rgp files in the RDF container is unverified: it was tested on constructed files only";
        contents.warnings.push(caveat.to_owned());
    }
    Ok(contents)
}
