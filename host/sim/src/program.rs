//! A kernel's code, and the one path that all its waves take through it.

use crate::memory::{Memory, load, mapped};
use crate::{Fault, Heap, Model, loader};
use std::collections::{BTreeMap, HashMap};
use wavetap_core::GpuAddress;
use wavetap_core::isa::{Class, Instruction};
use wavetap_host::device::{DeviceError, LoadedCode};

/// The longest instruction, an image access with its address words.
const MAX_INSTRUCTION_BYTES: usize = 20;

/// A kernel, and the path that its waves take.
///
/// The simulator computes no values, so branches follow a fixed policy:
///
/// - A conditional branch backwards is taken until its loop has run `loop_trips` times.
/// - A conditional branch forwards is not taken, unless it leaves a loop that ends in a plain jump and has run
///   `loop_trips` times.
/// - A call returns at once.
/// - A wave also ends at a computed jump, and in a loop with no way out.
/// - Only a wave's first 2²² instructions are followed, and its trace ends there as if the buffer were full.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) descriptor: Descriptor,
    /// Each instruction on the path, once.
    pub(crate) lines: Vec<ProgramLine>,
    pub(crate) path: Vec<Execution>,
    /// Whether the path stops short of the kernel's end.
    pub(crate) is_cut: bool,
    /// The kernel's code object, if it came from one.
    pub(crate) code: Option<LoadedCode>,
}

/// The fields that the command processor reads from a kernel descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Descriptor {
    pub(crate) entry: GpuAddress,
    /// `COMPUTE_PGM_RSRC1` and `RSRC2`.
    pub(crate) resources: [u32; 2],
    pub(crate) lds_bytes: u32,
    pub(crate) scratch_bytes: u32,
    pub(crate) lanes: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct ProgramLine {
    pub(crate) address: GpuAddress,
    pub(crate) instruction: Instruction,
    code: Vec<u8>,
}

/// One execution of a line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Execution {
    pub(crate) line: u32,
    pub(crate) jumps: bool,
}

impl Descriptor {
    pub(crate) fn read(memory: &dyn Memory, at: GpuAddress) -> Result<Self, Fault> {
        const WAVE32: u32 = 1 << 10;
        let dwords: [u32; 16] = bytemuck::cast(load::<64>(memory, at)?);
        Ok(Self {
            entry: at.offset(u64::from(dwords[5]) << 32 | u64::from(dwords[4])),
            resources: [dwords[12], dwords[13]],
            lds_bytes: dwords[0],
            scratch_bytes: dwords[1],
            lanes: if dwords[14] & WAVE32 != 0 { 32 } else { 64 },
        })
    }
}

impl Program {
    /// The most instructions that a wave runs.
    pub(crate) const MAX_PATH: usize = 1 << 22;
    /// How often loops run unless something else is asked for.
    pub(crate) const DEFAULT_LOOP_TRIPS: u32 = 8;

    /// The kernel `name` of a code object. In a [trace](Model::trace) that code object has the id 1.
    pub fn new(
        model: &Model,
        code_object: &[u8],
        name: &str,
        loop_trips: u32,
    ) -> Result<Self, DeviceError> {
        let mut heap = Heap::default();
        let code = loader::load(model, &mut heap, code_object, 1)?;
        let program = Self::in_memory(model, &heap, code.kernel(name)?.descriptor, loop_trips)?;
        Ok(Self {
            code: Some(code),
            ..program
        })
    }

    /// The kernel whose descriptor is at `descriptor` in `memory`.
    pub fn in_memory(
        model: &Model,
        memory: &dyn Memory,
        descriptor: GpuAddress,
        loop_trips: u32,
    ) -> Result<Self, Fault> {
        let descriptor = Descriptor::read(memory, descriptor)?;
        let mut program = Self {
            descriptor,
            lines: Vec::new(),
            path: Vec::new(),
            is_cut: false,
            code: None,
        };
        let mut branches = Branches {
            trips: loop_trips.max(1),
            taken: BTreeMap::new(),
        };
        let mut known = HashMap::new();
        let mut next = Some(descriptor.entry);
        for _ in 0..Self::MAX_PATH {
            let Some(address) = next else { break };
            let line = match known.get(&address) {
                Some(&line) => line,
                None => {
                    program
                        .lines
                        .push(ProgramLine::fetch(model, memory, address)?);
                    *known
                        .entry(address)
                        .or_insert(program.lines.len() as u32 - 1)
                }
            };
            let instruction = &program.lines[line as usize].instruction;
            let after = address.offset(instruction.size().into());
            let (jumps, leaves_token);
            (next, jumps, leaves_token) = match instruction.branch_target(address.0) {
                Some(target) => {
                    match branches.decide(address.0, target, instruction.mnemonic() != "s_branch") {
                        Some(true) => (Some(GpuAddress(target)), true, true),
                        Some(false) => (Some(after), false, true),
                        None => (None, true, true),
                    }
                }
                None if instruction.is_program_end() || instruction.mnemonic() == "s_code_end" => {
                    (None, false, false)
                }
                None if instruction.is_indirect_jump() => {
                    (is_call(instruction).then_some(after), false, true)
                }
                None => (
                    Some(after),
                    false,
                    !matches!(instruction.class(), Class::Skip | Class::Unknown),
                ),
            };
            if leaves_token {
                program.path.push(Execution { line, jumps });
            }
        }
        program.is_cut = next.is_some();
        Ok(program)
    }

    /// How many instructions each wave issues, without its `s_endpgm` and the hints that leave no token.
    pub fn instructions(&self) -> usize {
        self.path.len()
    }

    /// Whether `memory` still holds this kernel at `descriptor`. Addresses are used again after an unload.
    pub(crate) fn is_still_in(&self, memory: &dyn Memory, descriptor: GpuAddress) -> bool {
        let mut found = [0; MAX_INSTRUCTION_BYTES];
        Descriptor::read(memory, descriptor) == Ok(self.descriptor)
            && self.lines.iter().all(|line| {
                let found = &mut found[..line.code.len()];
                memory.fetch(line.address, found) && *found == line.code
            })
    }
}

fn is_call(instruction: &Instruction) -> bool {
    ["s_swap", "s_call"]
        .iter()
        .any(|prefix| instruction.mnemonic().starts_with(prefix))
}

impl ProgramLine {
    fn fetch(model: &Model, memory: &dyn Memory, address: GpuAddress) -> Result<Self, Fault> {
        let mut window = [0; MAX_INSTRUCTION_BYTES];
        // The mapping may end right after the instruction.
        let length = (4..=MAX_INSTRUCTION_BYTES)
            .rev()
            .step_by(4)
            .find(|&n| memory.fetch(address, &mut window[..n]));
        mapped(length.is_some(), address, 4)?;
        let code = &window[..length.unwrap_or(0)];
        let mut decoded = [Instruction::UNKNOWN];
        model.family.classify(model.gfx(), code, &mut decoded);
        let [instruction] = decoded;
        Ok(Self {
            address,
            instruction,
            code: code[..code.len().min(instruction.size() as usize)].to_vec(),
        })
    }
}

struct Branches {
    trips: u32,
    /// The loops that the wave is in, by the address of their branch back.
    taken: BTreeMap<u64, Loop>,
}

struct Loop {
    head: u64,
    trips: u32,
    ends_in_jump: bool,
}

impl Branches {
    /// Whether the branch at `at` is taken; `None` if it closes a loop that has no way out.
    fn decide(&mut self, at: u64, target: u64, conditional: bool) -> Option<bool> {
        if conditional && self.leaves_finished_loop(at, target) {
            return Some(true);
        }
        if target > at {
            return Some(!conditional);
        }
        let closed = self.taken.entry(at).or_insert(Loop {
            head: target,
            trips: 0,
            ends_in_jump: !conditional,
        });
        closed.trips = closed.trips.saturating_add(1);
        if conditional && closed.trips >= self.trips {
            self.taken.remove(&at);
            return Some(false);
        }
        (closed.trips <= self.trips).then_some(true)
    }

    fn leaves_finished_loop(&mut self, at: u64, target: u64) -> bool {
        let left = self.taken.range(at..).find(|&(&end, it)| {
            it.ends_in_jump
                && it.trips >= self.trips
                && it.head <= at
                && !(it.head..=end).contains(&target)
        });
        left.map(|(&end, _)| end)
            .and_then(|end| self.taken.remove(&end))
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn branches(trips: u32) -> Branches {
        Branches {
            trips,
            taken: BTreeMap::new(),
        }
    }

    #[test]
    fn a_loop_that_tests_at_its_end_runs_its_trips_each_time_it_is_entered() {
        let mut policy = branches(3);
        let decisions: Vec<_> = (0..6)
            .map(|_| policy.decide(40, 8, true).unwrap())
            .collect();
        assert_eq!(decisions, [true, true, false, true, true, false]);
    }

    #[test]
    fn a_loop_that_tests_at_its_head_is_left_by_the_branch_that_leads_out() {
        let mut policy = branches(2);
        for _ in 0..2 {
            assert_eq!(policy.decide(8, 44, true), Some(false));
            assert_eq!(policy.decide(40, 4, false), Some(true));
        }
        assert_eq!(
            policy.decide(4, 20, true),
            Some(false),
            "this one stays inside the loop"
        );
        assert_eq!(policy.decide(8, 44, true), Some(true));
    }

    #[test]
    fn a_loop_with_no_way_out_ends_the_wave() {
        let mut policy = branches(2);
        assert_eq!(
            [(); 3].map(|()| policy.decide(8, 8, false)),
            [Some(true), Some(true), None]
        );
    }
}
