//! The lines of one trace's program, as they become known.

use super::Clock;
use super::delays::DelaySample;
use super::facts::{Facts, Role};
use super::line::{BackEdge, LineState};
use super::reason::REASONS;
use super::sums::Sums;
use super::waits::Needs;
use crate::decode::Snapshot;
use std::collections::BTreeMap;
use std::mem::take;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::Pc;
use wavetap_core::sqtt::stitch::Program;

#[derive(Debug, Default)]
pub(super) struct LineTable {
    /// The lines, by [`LineId::index`](wavetap_core::sqtt::stitch::LineId::index).
    pub all: Vec<LineState>,
    /// The exposed issue slots of each line. They are apart because they are summed at another time.
    pub exposed: Vec<[f64; REASONS]>,
    pub delays: DelaySample,
    back_edge_count: u32,
    /// Backward branches whose targets no wave had reached when they became known.
    unresolved: Vec<usize>,
    /// The lines that leave a token, by address.
    traced: BTreeMap<Pc, u32>,
}

impl LineTable {
    /// Adds the lines that `program` has gained.
    pub(super) fn learn(
        &mut self,
        program: &Program,
        clock: Clock,
        matrix_cycles: impl Fn(&Instruction) -> Option<u32>,
    ) {
        if program.lines().len() <= self.all.len() {
            return;
        }
        for (index, line) in program.lines().iter().enumerate().skip(self.all.len()) {
            let instruction = &line.instruction;
            let mut facts = Facts::of(instruction, 0);
            if facts.role == Role::Matrix {
                facts.matrix_slots =
                    clock.issue_slot(matrix_cycles(instruction).unwrap_or(0).into()) as u16;
            }
            if matches!(facts.role, Role::Barrier | Role::TwoPartBarrier) {
                facts.is_guarded = self.is_guarded(program, line.pc);
            }
            self.all.push(LineState::new(facts, Needs::of(instruction)));
            self.exposed.push([0.0; REASONS]);
            if !crate::report::traces::is_silent(instruction) {
                self.traced.insert(line.pc, index as u32);
            }
            if instruction
                .branch_target(line.pc.address)
                .is_some_and(|target| target <= line.pc.address)
            {
                self.unresolved.push(index);
            }
        }
        // An iteration starts when a wave comes to the branch's target. If that is a hint, which leaves no token, the
        // next traced instruction stands for it.
        self.unresolved.retain(|&index| {
            let line = &program.lines()[index];
            let target = Pc {
                address: line.instruction.branch_target(line.pc.address).unwrap_or(0),
                ..line.pc
            };
            let found = self
                .traced
                .range(target..=line.pc)
                .next()
                .map(|(_, line)| *line);
            let is_near = |found: &u32| {
                program.lines()[*found as usize].pc.address - target.address <= SILENT_BYTES
            };
            let Some(found) = found.filter(is_near) else {
                return true;
            };
            self.all[index].back_edge = Some(BackEdge {
                number: self.back_edge_count,
                target: found,
            });
            self.back_edge_count += 1;
            false
        });
    }

    /// Whether one of the instructions just before `at` is a branch to just after it.
    fn is_guarded(&self, program: &Program, at: Pc) -> bool {
        const NEAR_BYTES: u64 = 16;
        let first = Pc::new(at.code_object, at.address.saturating_sub(NEAR_BYTES));
        self.traced.range(first..at).any(|(from, index)| {
            let target = program.lines()[*index as usize]
                .instruction
                .branch_target(from.address);
            target.is_some_and(|target| (1..=NEAR_BYTES).contains(&target.wrapping_sub(at.address)))
        })
    }

    /// A copy without the sums.
    pub(super) fn fork(&self) -> Self {
        Self {
            all: self.all.iter().map(LineState::fork).collect(),
            exposed: vec![[0.0; REASONS]; self.all.len()],
            delays: DelaySample::default(),
            back_edge_count: self.back_edge_count,
            unresolved: self.unresolved.clone(),
            traced: self.traced.clone(),
        }
    }

    /// Adds the facts that depend on when a line became known. The others follow from the program.
    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            all,
            back_edge_count,
            unresolved,
            exposed: _,
            delays: _,
            traced: _,
        } = self;
        let learnt = |it: &LineState| (it.facts.matrix_slots, it.facts.is_guarded, it.back_edge);
        out.add_each(all.iter().map(learnt));
        out.add((back_edge_count, unresolved));
    }

    /// Takes the sums of the lines that have any, each with its index.
    pub(super) fn take_sums(&mut self) -> Vec<(u32, Sums)> {
        let mut delays = self.delays.by_line.iter_mut().map(take);
        let mut taken = Vec::new();
        for ((index, line), exposed) in (0..).zip(&mut self.all).zip(&mut self.exposed) {
            let sums = line.take_sums(take(exposed), delays.next().unwrap_or_default());
            if !sums.is_empty() {
                taken.push((index, sums));
            }
        }
        taken
    }
}

/// The most bytes of hints, which leave no token, that are expected at a branch's target.
const SILENT_BYTES: u64 = 16;
