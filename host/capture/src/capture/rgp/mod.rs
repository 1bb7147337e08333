//! Radeon GPU Profiler captures. Two containers share the extension `.rgp`.
//!
//! The classic container, which Mesa and tinygrad write, starts with `B00P`. That of AMD's drivers starts with
//! `AMD_RDF`.
//!
//! Traces are read in place, and zstd chunks are unpacked as they are decoded. Code objects are numbered from 1 in the
//! file's order. A file is dispatch 1, however many kernels it holds; where an engine has several traces, its second is
//! dispatch 2. In RDF the agent is the GPU's PCI id. A file whose traces lie beside it as `.att` files is not counted
//! twice. A classic file that is cut off gives what it has, with a warning.

mod classic;
mod rdf;

use super::code_file::CodeFile;
use super::part::Part;
use super::trace::Source;
use super::walk::Found;
use super::{Trace, TracedDispatch};
use crate::code::{CodeError, CodeObject};
use crate::names::FileKind;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// How many chunks, code objects or loader events a file may have.
const MOST_ENTRIES: u64 = 1 << 18;
/// Code objects and tables are held in memory.
const MOST_HELD_BYTES: u64 = 1 << 30;

type Hash = [u64; 2];

/// One shader engine's trace.
struct Stream {
    /// The GPU's PCI id, in a container that can hold several.
    gpu: Option<u32>,
    engine: u32,
    /// What to put before it.
    header: Option<[u8; 8]>,
    part: Part,
}

struct Object {
    gpu: Option<u32>,
    hash: Option<Hash>,
    code: Result<Arc<CodeObject>, CodeError>,
}

struct Load {
    gpu: Option<u32>,
    hash: Hash,
    base: u64,
}

#[derive(Default)]
struct Contents {
    streams: Vec<Stream>,
    objects: Vec<Object>,
    loads: Vec<Load>,
    warnings: Vec<String>,
}

fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

fn check_count(count: u64, what: &str) -> io::Result<()> {
    if count > MOST_ENTRIES {
        refuse(format!(
            "it has more than the limit of {MOST_ENTRIES} {what}"
        ))
    } else {
        Ok(())
    }
}

/// The little-endian fields of a header or record. What lies past its end reads as zero.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn bytes<const N: usize>(self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0.get(offset + index).copied().unwrap_or(0))
    }

    fn u32(self, offset: usize) -> u32 {
        u32::from_le_bytes(self.bytes(offset))
    }

    fn u64(self, offset: usize) -> u64 {
        u64::from_le_bytes(self.bytes(offset))
    }

    fn hash(self, offset: usize) -> Hash {
        [self.u64(offset), self.u64(offset + 8)]
    }

    /// The load that a loader event describes. Both containers put these fields alike, but not the event's kind.
    fn load(self, kind_at: usize, gpu: Option<u32>) -> Option<Load> {
        const LOAD: u32 = 0;
        const BASE: usize = 8;
        const HASH: usize = 16;
        // Drivers sign-extend addresses in the upper half, and traces have only their 48 bits.
        let base = self.u64(BASE);
        let base = if base >> 48 == 0xffff {
            base & ((1 << 48) - 1)
        } else {
            base
        };
        (self.u32(kind_at) == LOAD).then(|| Load {
            gpu,
            hash: self.hash(HASH),
            base,
        })
    }
}

/// The bytes of a loader event.
const EVENT_BYTES: usize = 40;

struct Container<'a> {
    path: &'a Path,
    file: File,
    size: u64,
    held: u64,
}

impl<'a> Container<'a> {
    fn open(path: &'a Path) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return refuse("an .rgp capture must be a regular file; save it to one");
        }
        let file = File::open(path)?;
        Ok(Self {
            path,
            size: file.metadata()?.len(),
            file,
            held: 0,
        })
    }

    /// The bytes at `offset`, with zeros for those past the end of the file.
    fn at<const N: usize>(&self, offset: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        let there = self.size.saturating_sub(offset).min(N as u64) as usize;
        self.file
            .read_exact_at(&mut bytes[..there], offset.min(self.size))?;
        Ok(bytes)
    }

    fn hold(&mut self, part: Part) -> io::Result<Vec<u8>> {
        self.held = self.held.saturating_add(part.size());
        if self.held > MOST_HELD_BYTES {
            return refuse(format!(
                "its code objects and tables pass the limit of {} MiB",
                MOST_HELD_BYTES >> 20
            ));
        }
        part.read(self.path)
    }

    /// The file says that this is a code object, so it is read leniently.
    fn code(&mut self, part: Part) -> io::Result<Result<Arc<CodeObject>, CodeError>> {
        Ok(CodeObject::parse_lenient(self.hold(part)?).map(Arc::new))
    }
}

/// Whether a file that starts so is a capture.
pub fn is_container(start: &[u8]) -> bool {
    start.starts_with(classic::MAGIC) || rdf::MAGICS.iter().any(|magic| start.starts_with(magic))
}

fn read(path: &Path) -> io::Result<Contents> {
    let mut container = Container::open(path)?;
    let contents = match container.at::<8>(0)? {
        start if start.starts_with(classic::MAGIC) => classic::read(&mut container)?,
        start if is_container(&start) => rdf::read(&mut container)?,
        start if start.starts_with(b"version ") => {
            return refuse("it is a Git LFS pointer; run \"git lfs pull\"");
        }
        _ => return refuse("it is not an .rgp capture, which starts with \"B00P\" or \"AMD_RDF\""),
    };
    if contents.streams.is_empty() {
        let why = contents
            .warnings
            .first()
            .map_or("the driver recorded none", String::as_str);
        return refuse(format!("it holds no thread trace: {why}"));
    }
    Ok(contents)
}

/// A file for each place at which each code object was loaded, with its GPU. Ids count from 1 in the file's order.
fn code_files(
    path: &Path,
    objects: Vec<Object>,
    loads: &[Load],
) -> Vec<(Option<u32>, Arc<CodeFile>)> {
    let mut bases: HashMap<_, Vec<u64>> = HashMap::new();
    for load in loads {
        bases
            .entry((load.gpu, load.hash))
            .or_default()
            .push(load.base);
    }
    let (mut files, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for (id, Object { gpu, hash, code }) in (1..).zip(objects) {
        if hash.is_some() && !seen.insert((gpu, hash)) {
            continue;
        }
        let mut add =
            |code, base| files.push((gpu, Arc::new(CodeFile::contained(path, id, code, base))));
        match (code, hash.and_then(|hash| bases.remove(&(gpu, hash)))) {
            (Ok(code), Some(mut bases)) => {
                bases.sort_unstable();
                bases.dedup();
                bases
                    .into_iter()
                    .for_each(|base| add(Ok(code.clone()), Some(base)));
            }
            (code, _) => add(code, None),
        }
    }
    files
}

/// The dispatches in `file`. An engine's second trace belongs to the second dispatch, and so on.
///
/// A file that cannot be used gives one trace that says why, so that it does not keep others from being decoded.
pub(super) fn dispatches(file: &Found, named_code: &[Arc<CodeFile>]) -> Vec<TracedDispatch> {
    let (path, stem) = (
        &file.path,
        file.path.file_stem().unwrap_or_default().to_string_lossy(),
    );
    let blank = TracedDispatch::beside(file, &stem);
    let Contents {
        streams,
        objects,
        loads,
        warnings,
    } = match read(path) {
        Ok(contents) => contents,
        Err(why) => {
            let source = Source::Unusable {
                file: path.clone(),
                why: why.to_string(),
            };
            return vec![TracedDispatch {
                traces: vec![Trace {
                    source,
                    ..Trace::file(path, 0)
                }],
                ..blank
            }];
        }
    };
    let (files, warnings) = (
        code_files(path, objects, &loads),
        Arc::<[String]>::from(warnings),
    );
    let (mut dispatches, mut counts, mut code) = (BTreeMap::new(), HashMap::new(), HashMap::new());
    for Stream {
        gpu,
        engine,
        header,
        part,
    } in streams
    {
        let id = *counts
            .entry((gpu, engine))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let dispatch = dispatches.entry((id, gpu)).or_insert_with(|| {
            let own = files
                .iter()
                .filter(|(owner, _)| *owner == gpu)
                .map(|(_, file)| file);
            let code: &Arc<[_]> = code
                .entry(gpu)
                .or_insert_with(|| named_code.iter().chain(own).cloned().collect());
            let (agent, code, warnings) = (gpu.map(u64::from), code.clone(), warnings.clone());
            TracedDispatch {
                agent,
                id,
                code,
                warnings,
                ..blank.clone()
            }
        });
        let name = FileKind::Trace {
            agent: dispatch.agent,
            engine,
            dispatch: id,
        }
        .name(&stem);
        dispatch.traces.push(Trace {
            name,
            engine,
            source: Source::Part {
                file: path.clone(),
                header,
                part,
            },
        });
    }
    dispatches
        .values_mut()
        .for_each(|dispatch| dispatch.traces.sort_by_key(|trace| trace.engine));
    dispatches.into_values().collect()
}
