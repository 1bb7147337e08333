//! A wave's instructions in about two bytes each. `page/traces/steps.js` reads them.
//!
//! A step is a byte with its [`State`] in the low half. Each higher bit says that a number follows, as a zigzag
//! LEB128, for a field that does not have its usual value:
//!
//! | Bit | Field | Usually |
//! |---|---|---|
//! | 4 | line | the one after the step before |
//! | 5 | start | the end of the step before, or the wave's start |
//! | 6 | stall | 0 |
//! | 7 | cycles after the stall | one issue slot of the SIMD |

use crate::bins::bounded;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::{Category, Executed};

/// The activity of a wave. `page/traces/states.js` lists them in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Matrix,
    Vector,
    Memory,
    Lds,
    Scalar,
    Stall,
    Wait,
    Barrier,
    /// Between instructions, or in one that uses no pipe and waits for nothing.
    Idle,
}

pub(super) const STATES: usize = State::Idle as usize + 1;

impl State {
    fn of(category: Category, instruction: Option<&Instruction>) -> Self {
        match (category, instruction) {
            (Category::VALU, Some(instruction)) if instruction.is_matrix() => Self::Matrix,
            (Category::VALU, _) => Self::Vector,
            (Category::VMEM | Category::FLAT | Category::BVH, _) => Self::Memory,
            (Category::LDS, _) => Self::Lds,
            (Category::SALU | Category::SMEM | Category::JUMP | Category::NEXT, _) => Self::Scalar,
            (_, Some(instruction)) if instruction.is_barrier() => Self::Barrier,
            (_, Some(instruction)) if instruction.waits().next().is_some() => Self::Wait,
            (Category::IMMED, None) => Self::Wait,
            _ => Self::Idle,
        }
    }

    fn uses_pipe(self) -> bool {
        (self as u8) < Self::Stall as u8
    }
}

/// One execution of an instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub state: State,
    pub line: i64,
    pub start: i64,
    /// Cycles in which its pipe did not take it.
    pub stall: i64,
    pub cycles: i64,
}

impl Step {
    /// The step that stands before a wave's first instruction.
    pub(super) fn launch(start: i64) -> Self {
        Self {
            state: State::Idle,
            line: 0,
            start,
            stall: 0,
            cycles: 0,
        }
    }

    /// `executed`, made to start no sooner than this step, so that a wave's steps can be searched by time.
    pub(super) fn then(
        &self,
        executed: Executed,
        line: usize,
        instruction: Option<&Instruction>,
    ) -> Self {
        let state = State::of(executed.category(), instruction);
        let duration = executed.duration().max(0);
        let stall = if state.uses_pipe() {
            executed.stall().min(duration)
        } else {
            0
        };
        let start = bounded(executed.time()).max(self.start);
        Self {
            state,
            line: line as i64,
            start,
            stall,
            cycles: duration - stall,
        }
    }

    pub(super) fn end(&self) -> i64 {
        self.start + self.stall + self.cycles
    }

    pub(super) fn encode(&self, before: &Self, issue_cycles: i64, out: &mut Vec<u8>) {
        let head = out.len();
        out.push(self.state as u8);
        let surprises = [
            self.line - before.line - 1,
            self.start - before.end(),
            self.stall,
            self.cycles - issue_cycles,
        ];
        for (bit, surprise) in (4..).zip(surprises).filter(|(_, surprise)| *surprise != 0) {
            out[head] |= 1 << bit;
            let mut rest = (surprise << 1 ^ surprise >> 63) as u64;
            while rest >= 0x80 {
                out.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            out.push(rest as u8);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_step_is_one_byte_and_each_surprise_adds_a_number() {
        let launch = Step::launch(100);
        let mut bytes = Vec::new();
        let first = launch.then(Executed::new(Category::VALU, 100, 0, 4), 1, None);
        first.encode(&launch, 4, &mut bytes);
        first
            .then(Executed::new(Category::LDS, 102, 200, 208), 7, None)
            .encode(&first, 4, &mut bytes);
        assert_eq!(bytes, [0x01, 0xf3, 10, 3, 0x90, 0x03, 8]);
    }
}
