//! A sampled kernel's instructions in order, with its loops and the accesses that its waits need.
//!
//! Samples do not show the ways that waves took, so both come from the code alone. rocprofv3's JSON has only the
//! instructions that were sampled: a loop is then found only if its branch was, and no wait is tied to an access.

use super::counts::Counts;
use super::tally::{Profile, SiteKey, SiteTally};
use crate::decode::{Code, Options};
use crate::report::model::{Cause, Site};
use crate::report::traces::{Edges, Flow, bare_text};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;
use wavetap_core::Gfx;
use wavetap_core::isa::{Class, Instruction, WaitCounter};
use wavetap_core::sampling::{Method, SamplingFeatures};
use wavetap_core::sqtt::Pc;
use wavetap_host::Families;

/// The size that an instruction known by its text is given. Only branches need theirs, and they have this one.
const WORD: u32 = 4;
/// The most steps that are taken back from a wait. Compilers keep an access far nearer than this.
const MAX_STEPS_BACK: usize = 4096;
const NO_CODE: &str = "(outside every code object)";
const MISSING_CODE: &str = "(no code)";

/// An instruction of the kernel, sampled or not.
#[derive(Default)]
pub(super) struct Line<'a> {
    pub(super) at: Option<Pc>,
    pub(super) instruction: Instruction,
    pub(super) counts: Option<&'a Counts>,
    /// Whether the instructions before and after it are known too.
    is_in_whole_code: bool,
    code: Option<&'a Code>,
    text: Option<&'a Arc<str>>,
    source: Option<&'a Arc<str>>,
}

pub(super) struct Program<'a> {
    /// By code object and address. The first is a placeholder, as [`Flow`] wants it.
    pub(super) lines: Vec<Line<'a>>,
    pub(super) flow: Flow,
    /// Whether a waiting wave is sampled at the instruction after its wait.
    pub(super) lands_after_waits: bool,
    predecessors: Vec<Vec<u32>>,
    options: &'a Options,
}

/// The target by whose rules the kernel's text is read: its GPU, or else the first to which an instruction is a wait.
fn target_of(profile: &Profile, families: &Families) -> Option<Gfx> {
    let has_waits = |gfx: &Gfx| {
        let mut texts = profile.sites.keys().filter_map(|site| site.text.as_ref());
        texts.any(|text| is_wait(&classify(families, Some(*gfx), text)))
    };
    let targets = families
        .iter()
        .filter_map(|family| Some(family.targets().last()?.gfx));
    let targets = Vec::from_iter(targets);
    let stated = profile.gfx.filter(|gfx| families.get(*gfx).is_ok());
    stated
        .or_else(|| targets.iter().copied().find(has_waits))
        .or(targets.first().copied())
}

fn classify(families: &Families, gfx: Option<Gfx>, text: &str) -> Instruction {
    let read = |gfx| families.get(gfx).ok()?.classify_text(gfx, text, WORD);
    gfx.and_then(read).unwrap_or_default()
}

pub(super) fn holds_waves(instruction: &Instruction) -> bool {
    is_wait(instruction) || instruction.is_barrier()
}

fn is_wait(instruction: &Instruction) -> bool {
    instruction.waits().next().is_some()
}

/// The lines of the sampled instructions, and of the rest of their functions where the code is at hand.
fn lines_of<'a>(profile: &'a Profile, families: &Families, gfx: Option<Gfx>) -> Vec<Line<'a>> {
    let mut coded = BTreeMap::new();
    let mut listed = Vec::new();
    for (key, site) in &profile.sites {
        let SiteKey { text, source, .. } = key;
        let SiteTally { code, counts, .. } = site;
        let mut line = Line {
            at: site
                .code_object
                .zip(key.address)
                .map(|(id, address)| Pc::new(id, address)),
            instruction: Instruction::UNKNOWN,
            counts: Some(counts),
            is_in_whole_code: profile.is_whole_listing,
            code: code.as_ref(),
            text: text.as_ref(),
            source: source.as_ref(),
        };
        if let Some((code, address)) = code.as_ref().zip(key.address) {
            if let Some(function) = code.object.function_at(address)
                && !coded.contains_key(&(&key.code, function.address))
            {
                for (address, instruction) in code.listing(function) {
                    let unsampled = Line {
                        at: Some(Pc::new(code.id, address)),
                        instruction,
                        is_in_whole_code: true,
                        code: Some(code),
                        ..Line::default()
                    };
                    coded.insert((&key.code, address), unsampled);
                }
            }
            let known = coded.get_mut(&(&key.code, address));
            if let Some(known) = known.filter(|known| known.counts.is_none()) {
                known.counts = line.counts;
                known.text = line.text;
                known.source = line.source;
                continue;
            }
            // The address is inside an instruction, so this is not the code that ran.
            line.code = None;
        }
        if let Some(text) = text {
            line.instruction = classify(families, gfx, text);
        }
        listed.push(line);
    }
    let placeholder = std::iter::once(Line::default());
    placeholder
        .chain(coded.into_values())
        .chain(listed)
        .collect()
}

/// The lines to which a wave can go from each line. A call leads to the instruction after it.
fn edges_of(lines: &[Line<'_>]) -> Edges {
    let mut edges = vec![Vec::new(); lines.len()];
    let is_same_code = |a: &Line<'_>, b: &Line<'_>| {
        let object = |line: &Line<'_>| line.code.map(|code| Arc::as_ptr(&code.object));
        object(a) == object(b) && a.at.zip(b.at).is_some_and(|(a, b)| a.address <= b.address)
    };
    let mut first = 0;
    for stretch in lines.chunk_by(is_same_code) {
        for (index, line) in stretch.iter().enumerate() {
            let Some(at) = line.at else { continue };
            let instruction = &line.instruction;
            let mnemonic = instruction.mnemonic();
            let is_call = mnemonic.starts_with("s_swap") || mnemonic.starts_with("s_call");
            let is_last = instruction.is_program_end()
                || mnemonic == "s_branch"
                || (instruction.is_indirect_jump() && !is_call);
            let next = (!is_last).then_some(index + 1);
            let target = instruction.branch_target(at.address).map(|target| {
                stretch.partition_point(|line| line.at.is_some_and(|at| at.address < target))
            });
            for to in next
                .into_iter()
                .chain(target)
                .filter(|to| *to < stretch.len())
            {
                edges[first + index].push(((first + to) as u32, 1));
            }
        }
        first += stretch.len();
    }
    edges
}

/// A point on the way back from a wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    line: u32,
    /// The accesses that have been passed, which may stay in flight.
    passed: u8,
}

impl<'a> Program<'a> {
    pub(super) fn of(profile: &'a Profile, method: Method, options: &'a Options) -> Self {
        let families = options.families();
        let gfx = target_of(profile, families);
        let sampling = gfx.and_then(|gfx| families.sampling(gfx));
        let traps_late =
            sampling.is_some_and(|it| it.features.has(SamplingFeatures::TRAPS_AFTER_WAITS));
        let lines = lines_of(profile, families, gfx);
        let edges = edges_of(&lines);
        let mut predecessors = vec![Vec::new(); lines.len()];
        for (from, successors) in (0..).zip(&edges) {
            for (to, _) in successors {
                predecessors[*to as usize].push(from);
            }
        }
        let places = Vec::from_iter(lines.iter().map(|line| line.at.unwrap_or(Pc::NULL)));
        let visits = Vec::from_iter(predecessors.iter().map(|from| from.len() as u64));
        Self {
            flow: Flow::of_graph(&places, &visits, edges),
            lines,
            lands_after_waits: traps_late && method == Method::HostTrap,
            predecessors,
            options,
        }
    }

    pub(super) fn line(&self, line: u32) -> &Line<'a> {
        &self.lines[line as usize]
    }

    /// Every line but the placeholder.
    pub(super) fn all(&self) -> std::ops::Range<u32> {
        1..self.lines.len() as u32
    }

    /// Whether its functions are known instruction by instruction.
    pub(super) fn is_whole(&self) -> bool {
        self.lines.iter().any(|line| line.is_in_whole_code)
    }

    /// The wait or barrier that held up the waves which are sampled at `line`, if the code shows one.
    pub(super) fn holder(&self, line: u32) -> Option<u32> {
        let holds = |line: &u32| holds_waves(&self.line(*line).instruction);
        if !self.lands_after_waits {
            return Some(line).filter(holds);
        }
        // Without the whole code, the few samples at the waits themselves would pass for all the waiting.
        if !self.line(line).is_in_whole_code {
            return None;
        }
        // Hints to the sequencer are never sampled.
        let is_hint = |line: &u32| self.line(*line).instruction.class() == Class::Skip;
        let before = (1..line).rev().find(|line| !is_hint(line));
        before.into_iter().chain([line]).find(holds)
    }

    /// The last access that `wait` needs, for each of its counters and each way to it, nearest first.
    pub(super) fn awaited(&self, wait: u32) -> Vec<u32> {
        let line = self.line(wait);
        if !line.is_in_whole_code {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (counter, allowed) in line.instruction.waits() {
            self.search_back(wait, counter, allowed, &mut found);
        }
        found.sort_unstable();
        let mut seen = HashSet::new();
        let accesses = found.into_iter().map(|(_, access)| access);
        accesses.filter(|access| seen.insert(*access)).collect()
    }

    /// Adds each access, with its distance, that has `allowed` younger ones on `counter` when a wave comes to `wait`.
    fn search_back(
        &self,
        wait: u32,
        counter: WaitCounter,
        allowed: u8,
        found: &mut Vec<(u32, u32)>,
    ) {
        let before = |line: u32, passed: u8| {
            let lines = self.predecessors[line as usize].iter();
            lines.map(move |&line| Step { line, passed })
        };
        let mut open = VecDeque::from_iter(before(wait, 0).map(|step| (1, step)));
        let mut seen = HashSet::new();
        while let Some((distance, step)) = open.pop_front() {
            if seen.len() == MAX_STEPS_BACK {
                return;
            }
            if !seen.insert(step) {
                continue;
            }
            let instruction = &self.line(step.line).instruction;
            let mut passed = step.passed;
            // An earlier wait that left no more in flight than this one allows has already done its work.
            let mut earlier = instruction.waits();
            if earlier.any(|(its, left)| its == counter && passed.saturating_add(left) <= allowed) {
                continue;
            }
            // Only a count of 0 proves that an access which can overtake others is complete.
            let counts = allowed == 0 || !instruction.returns_out_of_order();
            if let Some((_, by)) = instruction
                .raises()
                .find(|(its, _)| *its == counter && counts)
            {
                passed = passed.saturating_add(by);
                if passed > allowed {
                    found.push((distance, step.line));
                    continue;
                }
            }
            open.extend(before(step.line, passed).map(|step| (distance + 1, step)));
        }
    }

    /// The cause of a wait at `line`. Of several kinds of memory the slowest is blamed, as in a trace's report.
    pub(super) fn wait_cause(&self, line: u32) -> Cause {
        const SLOWEST_FIRST: [Cause; 3] = [Cause::VectorMemory, Cause::ScalarMemory, Cause::Lds];
        let instruction = &self.line(line).instruction;
        if instruction.is_program_end() {
            return Cause::WaveEnd;
        }
        let of_access = |access: u32| match self.line(access).instruction.class() {
            Class::Vmem | Class::Flat | Class::Bvh => Cause::VectorMemory,
            Class::Smem => Cause::ScalarMemory,
            Class::Lds => Cause::Lds,
            _ => Cause::Other,
        };
        let of_counter = |(counter, _)| match counter {
            WaitCounter::Ds => Cause::Lds,
            WaitCounter::Km => Cause::ScalarMemory,
            WaitCounter::Lgkm | WaitCounter::Export | WaitCounter::Translation => {
                Cause::UnknownWait
            }
            _ => Cause::VectorMemory,
        };
        let mut causes = Vec::from_iter(self.awaited(line).into_iter().map(of_access));
        if causes.is_empty() {
            causes.extend(instruction.waits().map(of_counter));
        }
        let slowest = SLOWEST_FIRST
            .into_iter()
            .find(|cause| causes.contains(cause));
        slowest.unwrap_or(Cause::UnknownWait)
    }

    pub(super) fn text(&self, line: u32) -> String {
        let line = self.line(line);
        match (line.text, line.code, line.at) {
            (Some(text), ..) => text.to_string(),
            (None, Some(code), Some(at)) => {
                code_text(code, at.address, &line.instruction, self.options)
            }
            (None, _, Some(_)) => MISSING_CODE.to_owned(),
            (None, _, None) => NO_CODE.to_owned(),
        }
    }

    /// `path:line`.
    pub(super) fn source(&self, line: u32) -> Option<String> {
        let line = self.line(line);
        match line.source {
            Some(source) => Some(source.to_string()),
            None => code_source(line.code?, line.at?.address),
        }
    }

    /// The address of the branch that closes the loop `number`.
    pub(super) fn back_edge(&self, number: usize) -> Pc {
        let branch = self.flow.loops[number].back_edges[0];
        self.line(branch).at.unwrap_or(Pc::NULL)
    }

    pub(super) fn in_loop(&self, line: u32) -> Option<u64> {
        let number = self.flow.innermost[line as usize]?;
        Some(self.back_edge(number).address)
    }

    /// The site of a line that has an address.
    pub(super) fn site(&self, line: u32) -> Site {
        let at = self.line(line).at.unwrap_or(Pc::NULL);
        Site {
            code_object: at.code_object,
            address: at.address,
            text: self.text(line),
            source: self.source(line),
            target: self.line(line).instruction.branch_target(at.address),
            in_loop: self.in_loop(line),
        }
    }
}

pub(super) fn code_text(
    code: &Code,
    address: u64,
    instruction: &Instruction,
    options: &Options,
) -> String {
    let bytes = code.object.code_at(address);
    let text = options
        .disassembler()
        .and_then(|llvm| llvm.text(code.gfx, bytes, address));
    text.unwrap_or_else(|| bare_text(instruction))
}

pub(super) fn code_source(code: &Code, address: u64) -> Option<String> {
    let mut lines = code.object.source_at(address).into_iter();
    lines
        .find(|source| source.line > 0)
        .map(|source| source.to_string())
}
