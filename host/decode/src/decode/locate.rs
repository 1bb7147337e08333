//! Finds the code behind a trace's addresses: by load markers, by the user's word, or by what fits.
//!
//! | The trace has | The code object is |
//! |---|---|
//! | Load markers, as from rocprofv3 and `wavetap record` | The file with that id and the same process prefix, in the nearest folder |
//! | None, and the user gives a file and an address | That file at that address |
//! | None, as from tinygrad and Mesa | The one kernel that fits |
//!
//! A kernel fits if putting its entry at the wave's start address puts the code object on a 4096-byte boundary (failing
//! that, 256), and the wave's first 256 instructions all stitch to it. If none or several fit, there is a warning.
//! Without code there are still waves, categories and occupancy. Code objects that no wave entered are not opened, and
//! only instructions that a wave reached are classified, once for all traces.

use super::Options;
use super::placed::{Code, Placement};
use super::warning::DecodeWarning;
use crate::capture::CodeFile;
use std::collections::BTreeSet;
use std::sync::Arc;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::stitch::{CodeSource, LineId, Stitcher};
use wavetap_core::sqtt::{Pc, Piece, Snapshot, TraceInfo};
use wavetap_core::{Family, Gfx};

/// Loaders put code objects on page boundaries. Graphics drivers pack shaders closer.
const ALIGNMENTS: [u64; 2] = [4096, 256];
/// Candidates are tried on this many instructions of a wave.
const TRIAL: usize = 256;
/// A damaged trace can name any number of addresses. Only this many are looked into, and this many reported.
const MAX_SEARCHES: usize = 64;
const MAX_WARNINGS: usize = 8;
/// The decoder follows no more code objects than this, so only damage names more.
const MAX_OPENED: usize = 1 << 16;
/// A warning offers this many of the kernels that fit.
const MAX_CHOICES: usize = 4;

/// The code of one trace.
#[derive(Clone)]
pub(super) struct Locator<'a> {
    options: &'a Options,
    header: [u8; 8],
    info: TraceInfo,
    files: &'a [Arc<CodeFile>],
    pub(super) placements: Vec<Placement>,
    /// Ids that were looked for, and start addresses that were.
    opened: BTreeSet<u64>,
    searched: BTreeSet<Pc>,
    pub(super) warnings: Vec<DecodeWarning>,
}

impl CodeSource for Locator<'_> {
    fn fetch(&mut self, pc: Pc) -> Option<Instruction> {
        let (placement, address) = self.find(pc)?;
        let code = &self.placements[placement].code;
        self.options.classified.instruction_at(code, address)
    }
}

impl<'a> Locator<'a> {
    pub(super) fn new(
        options: &'a Options,
        header: [u8; 8],
        info: TraceInfo,
        files: &'a [Arc<CodeFile>],
    ) -> Self {
        Self {
            options,
            header,
            info,
            files,
            placements: Vec::new(),
            opened: BTreeSet::new(),
            searched: BTreeSet::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            placements,
            opened,
            searched,
            warnings,
            options: _,
            header: _,
            info: _,
            files: _,
        } = self;
        let identify = |it: &Placement| (Arc::as_ptr(&it.code.file), it.seen_as, it.base);
        out.add_each(placements.iter().map(identify));
        out.add((opened, searched, warnings));
    }

    fn warn(&mut self, warning: DecodeWarning) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn placed(&self, pc: Pc) -> Option<(usize, u64)> {
        self.placements
            .iter()
            .enumerate()
            .find_map(|(index, placement)| Some((index, placement.address(pc)?)))
    }

    /// The placement that holds `pc`, and the ELF address.
    pub(super) fn find(&mut self, pc: Pc) -> Option<(usize, u64)> {
        if let found @ Some(_) = self.placed(pc) {
            return found;
        }
        let placement = if pc.code_object == 0 {
            self.given(pc).into_iter().next()
        } else if self.opened.len() < MAX_OPENED && self.opened.insert(pc.code_object) {
            let index = self
                .files
                .iter()
                .position(|file| file.id == Some(pc.code_object))?;
            self.place(index, pc.code_object, 0)
        } else {
            None
        };
        self.placements.push(placement?);
        self.placed(pc)
    }

    /// The placements that the user gave and that hold the GPU address `pc`.
    fn given(&mut self, pc: Pc) -> Vec<Placement> {
        let mut given = Vec::new();
        if pc == Pc::NULL {
            return given;
        }
        for (index, file) in self.files.iter().enumerate() {
            if let Some(base) = file.load_address
                && let Some(placement) = self.place(index, 0, base)
                && placement.address(pc).is_some()
            {
                given.push(placement);
            }
        }
        given
    }

    fn place(&mut self, index: usize, seen_as: u64, base: u64) -> Option<Placement> {
        match self.open(index) {
            Ok(code) => Some(Placement {
                code,
                seen_as,
                base,
            }),
            Err(reason) => {
                let path = self.files[index].path.clone();
                self.warn(DecodeWarning::UnusableCode { path, reason });
                None
            }
        }
    }

    /// Opens a file as code for the GPU that wrote the trace.
    fn open(&self, index: usize) -> Result<Code, String> {
        let file = &self.files[index];
        let object = file.object().map_err(ToString::to_string)?;
        let targets = || {
            self.options
                .families
                .iter()
                .flat_map(|family| family.targets())
        };
        let by_flags = object
            .elf_machine()
            .and_then(|machine| targets().find(|target| target.elf_machine == machine));
        let stated = by_flags
            .map(|target| target.gfx)
            .or_else(|| object.target_name()?.parse().ok())
            .or(file.gfx);
        let gfx = match (stated, object.elf_machine()) {
            (Some(gfx), _) => gfx,
            (None, Some(machine)) => {
                return Err(format!(
                    "it is for a GPU that this build does not know (ELF machine {machine:#x})"
                ));
            }
            (None, None) => self
                .newest_writer()
                .ok_or("it does not say which GPU it is for")?,
        };
        let family = self
            .options
            .families
            .get(gfx)
            .map_err(|missing| missing.to_string())?;
        if !self.could_write(family, gfx) {
            return Err(format!(
                "it is for {gfx}, but the trace is from a {} GPU",
                super::describe(self.info)
            ));
        }
        // A file without an id in its name gets one that no other has.
        let spare = || {
            self.files
                .iter()
                .filter_map(|file| file.id)
                .max()
                .unwrap_or(0)
                .saturating_add(1 + index as u64)
        };
        Ok(Code {
            id: file.id.unwrap_or_else(spare),
            object: object.clone(),
            gfx,
            family: family.clone(),
            file: file.clone(),
        })
    }

    fn could_write(&self, family: &Arc<dyn Family>, gfx: Gfx) -> bool {
        gfx.major == self.info.generation && family.recognise(&self.header).is_some()
    }

    fn newest_writer(&self) -> Option<Gfx> {
        self.options
            .families
            .iter()
            .flat_map(|family| {
                family
                    .targets()
                    .iter()
                    .map(|target| target.gfx)
                    .filter(|gfx| self.could_write(family, *gfx))
            })
            .max()
    }

    /// Before a wave is stitched, works out where its code is, if nothing says so.
    pub(super) fn prepare(&mut self, piece: &Piece<'_>) {
        let Some(start) = piece
            .anchors
            .first()
            .filter(|anchor| anchor.index == 0)
            .map(|anchor| anchor.pc)
        else {
            return;
        };
        if piece.instructions.is_empty()
            || self.placed(start).is_some()
            || self.searched.contains(&start)
        {
            return;
        }
        let given = if start.code_object == 0 {
            self.given(start)
        } else {
            Vec::new()
        };
        // Where the user placed several code objects over one address, the wave's instructions choose among them.
        if given.len() < 2 && self.find(start).is_some() {
            return;
        }
        if self.searched.len() == MAX_SEARCHES {
            return;
        }
        self.searched.insert(start);
        let mut fitting = Vec::new();
        for alignment in ALIGNMENTS {
            let candidates = if given.is_empty() {
                self.candidates(start, alignment)
            } else {
                given.clone()
            };
            fitting = candidates
                .into_iter()
                .filter(|candidate| self.fits(candidate, piece))
                .collect();
            if !fitting.is_empty() {
                break;
            }
        }
        // A program that is loaded twice leaves two equal files.
        fitting.dedup_by(|a, b| a.base == b.base && a.code.object.bytes() == b.code.object.bytes());
        match <[Placement; 1]>::try_from(fitting) {
            Ok([only]) => self.placements.push(only),
            Err(_) if !given.is_empty() => {}
            Err(fitting) => self.explain(start, &fitting),
        }
    }

    /// Each way of putting a kernel's entry at `start`.
    fn candidates(&mut self, start: Pc, alignment: u64) -> Vec<Placement> {
        let mut candidates = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            // A GPU address can be in any file that has no load address, and a marked one in any that has no id.
            let is_free = if start.code_object == 0 {
                file.load_address.is_none()
            } else {
                file.id.is_none()
            };
            if !is_free {
                continue;
            }
            let Some(unplaced) = self.place(index, start.code_object, 0) else {
                continue;
            };
            let bases = unplaced
                .code
                .object
                .entry_points()
                .iter()
                .filter_map(|entry| start.address.checked_sub(*entry));
            let aligned = bases.filter(|base| {
                if start.code_object == 0 {
                    base % alignment == 0
                } else {
                    *base == 0
                }
            });
            candidates.extend(aligned.map(|base| Placement {
                base,
                ..unplaced.clone()
            }));
        }
        candidates
    }

    /// Whether the wave's first instructions all stitch to `candidate`, with no line passed over.
    fn fits(&self, candidate: &Placement, piece: &Piece<'_>) -> bool {
        // Most candidates fail within a few instructions, so a short trial comes first.
        [8, TRIAL].into_iter().all(|length| {
            let mut instructions =
                piece.instructions[..piece.instructions.len().min(2 * length)].to_vec();
            let trial = Piece::new(
                piece.wave,
                &mut instructions,
                Some(length),
                piece.anchors,
                &[],
            );
            let mut stitcher = Stitcher::new(self.info);
            let stitched = stitcher.stitch(trial, &mut |pc| {
                self.options
                    .classified
                    .instruction_at(&candidate.code, candidate.address(pc)?)
            });
            let mut pairs = stitched.instructions.iter().zip(stitched.lines);
            stitched.mismatches == 0
                && pairs
                    .all(|(executed, line)| *line != LineId::NONE || !super::has_address(*executed))
        })
    }

    /// Warns that the waves from `start` have no code, given the placements that fit them.
    fn explain(&mut self, start: Pc, fitting: &[Placement]) {
        let Pc {
            code_object: id,
            address,
        } = start;
        let spelled = |placement: &Placement| {
            let path = wavetap_host::text::shell_word(&placement.code.file.path);
            format!("{path}@{:#x}", placement.base)
        };
        let warning = if id != 0 && self.files.iter().any(|file| file.id == Some(id)) {
            DecodeWarning::NoCodeAtEntry { id, address }
        } else if id != 0 {
            DecodeWarning::MissingCode(id)
        } else if !fitting.is_empty() {
            DecodeWarning::SeveralKernelsFit {
                count: fitting.len(),
                choices: fitting.iter().take(MAX_CHOICES).map(spelled).collect(),
            }
        } else if self.files.is_empty() {
            DecodeWarning::NoCode
        } else {
            let candidate = match &self.candidates(start, ALIGNMENTS[0])[..] {
                [only] => Some(spelled(only)),
                _ => None,
            };
            DecodeWarning::NoKernelFits { address, candidate }
        };
        self.warn(warning);
    }
}
