//! Where a parse finds its instructions: in the caller's text, or in the bits of loaded code objects.

use crate::FAMILIES;
use crate::callbacks::{Callback, TextFn};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::Pc;
use wavetap_core::{Family, Gfx};
use wavetap_decode::code::CodeObject;

/// A code object that the caller loaded.
#[derive(Debug)]
pub(crate) struct Loaded {
    object: CodeObject,
    addresses: Range<u64>,
    /// `None` if the file does not say, as tinygrad's do not.
    gfx: Option<Gfx>,
}

/// Loaded code objects by id.
pub(crate) type CodeObjects = BTreeMap<u64, Arc<Loaded>>;

impl Loaded {
    /// `None` unless `elf` is code for a GPU that a family serves.
    pub(crate) fn new(elf: &[u8], address: u64, size: u64) -> Option<Self> {
        let object = CodeObject::parse_lenient(elf.to_vec()).ok()?;
        let mut targets = FAMILIES.iter().flat_map(|family| family.targets());
        let gfx = match object.elf_machine() {
            Some(machine) => Some(targets.find(|target| target.elf_machine == machine)?.gfx),
            None => object.target_name().and_then(|name| name.parse().ok()),
        };
        Some(Self {
            object,
            addresses: address..address.saturating_add(size),
            gfx,
        })
    }
}

/// The instructions of one call.
pub(crate) enum Code {
    Text {
        callback: Callback<TextFn>,
        room: Vec<u8>,
        /// By generation too, since that decides what a text means.
        known: HashMap<(u8, Pc), Instruction>,
    },
    Bits(Arc<CodeObjects>),
}

impl Code {
    pub(crate) fn from_text(callback: Callback<TextFn>) -> Self {
        Self::Text {
            callback,
            room: Vec::new(),
            known: HashMap::new(),
        }
    }

    /// The instruction at `pc`, in a trace that `writer` or an older GPU of its generation wrote.
    pub(crate) fn fetch(&mut self, writer: Gfx, pc: Pc) -> Option<Instruction> {
        match self {
            Self::Text {
                callback,
                room,
                known,
            } => {
                if let Some(instruction) = known.get(&(writer.major, pc)) {
                    return Some(*instruction);
                }
                let (text, size) = callback
                    .text(pc.into(), room)
                    .filter(|(text, _)| !text.is_empty())?;
                let family = FAMILIES.get(writer).ok()?;
                let instruction = family.classify_text(writer, &text, size.try_into().ok()?)?;
                known.insert((writer.major, pc), instruction);
                Some(instruction)
            }
            Self::Bits(objects) => classify(objects, writer, pc),
        }
    }
}

fn classify(objects: &CodeObjects, writer: Gfx, pc: Pc) -> Option<Instruction> {
    let (loaded, address) = if pc.code_object == 0 {
        let loaded = objects
            .values()
            .rev()
            .find(|loaded| loaded.addresses.contains(&pc.address))?;
        (loaded, pc.address - loaded.addresses.start)
    } else {
        (objects.get(&pc.code_object)?, pc.address)
    };
    let gfx = Some(loaded.gfx.unwrap_or(writer)).filter(|gfx| gfx.major == writer.major)?;
    let mut found = [Instruction::UNKNOWN];
    FAMILIES
        .get(gfx)
        .ok()?
        .classify(gfx, loaded.object.code_at(address), &mut found);
    Some(found[0]).filter(|instruction| *instruction != Instruction::UNKNOWN)
}

/// The newest GPU that could have written `trace`, with its family.
pub(crate) fn writer_of(trace: &[u8]) -> Option<(Gfx, &'static dyn Family)> {
    let writers = FAMILIES.iter().filter_map(|family| {
        let generation = family.recognise(trace)?.generation;
        let newest = family
            .targets()
            .iter()
            .map(|target| target.gfx)
            .filter(|gfx| gfx.major == generation)
            .max()?;
        Some((newest, family.as_ref()))
    });
    writers.max_by_key(|(gfx, _)| *gfx)
}
