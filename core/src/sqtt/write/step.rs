//! What happens on a GPU, in terms that every family can write as tokens.

use crate::sqtt::{Category, Location};
use bytemuck::{Pod, Zeroable};

/// A number, not an enum, so that steps are plain data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Action(u8);

impl Action {
    pub(super) const USERDATA: Self = Self(0);
    pub(super) const DISPATCH: Self = Self(1);
    pub(super) const WAVE_START: Self = Self(2);
    pub(super) const STALL: Self = Self(3);
    pub(super) const ISSUE: Self = Self(4);
    pub(super) const IMMEDIATE: Self = Self(5);
    pub(super) const JUMP_TO: Self = Self(6);
    pub(super) const SHADER_DATA: Self = Self(7);
    pub(super) const WAVE_END: Self = Self(8);
    pub(super) const REALTIME: Self = Self(9);
    pub(super) const COUNTERS: Self = Self(10);
}

/// One thing that happened, for [`write_trace`](super::write_trace).
///
/// On gfx9 times are rounded down to a multiple of 4, every instruction takes 4 cycles to issue, and `s_barrier` is
/// the issue of a [`Category::MESSAGE`] and then an [`immediate`](Self::immediate). From gfx10 on only the target
/// SIMD's instructions are written; those of other waves are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    pub(super) time: u64,
    pub(super) value: u64,
    pub(super) words: [u32; 5],
    pub(super) wave: Location,
    pub(super) action: Action,
}

impl Step {
    const fn new(action: Action, time: u64, wave: Location, value: u64) -> Self {
        Self {
            time,
            value,
            words: [0; 5],
            wave,
            action,
        }
    }

    const fn of_engine(action: Action, time: u64, value: u64) -> Self {
        Self::new(
            action,
            time,
            Location {
                cu: 0,
                simd: 0,
                slot: 0,
            },
            value,
        )
    }

    /// When it happened.
    pub const fn time(&self) -> u64 {
        self.time
    }

    /// A word is written to `SQ_THREAD_TRACE_USERDATA_2`.
    pub const fn userdata(time: u64, word: u32) -> Self {
        Self::of_engine(Action::USERDATA, time, word as u64)
    }

    /// The words with which a profiler says that the code object `id` was loaded before tracing began.
    pub fn code_object(time: u64, id: u32, base: u64, size: u64) -> impl Iterator<Item = Self> {
        let fields = [
            (2, base),
            (3, base >> 32),
            (1, size),
            (4, size >> 32),
            (0, u64::from(id) << 2 | 2),
        ];
        let words = fields
            .into_iter()
            .flat_map(|(field, value)| [4 | field << 8, value as u32]);
        [crate::sqtt::waves::MARKERS_ENABLE]
            .into_iter()
            .chain(words)
            .map(move |word| Self::userdata(time, word))
    }

    /// A kernel at the GPU address `entry` is launched, with its `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`.
    pub const fn dispatch(
        time: u64,
        entry: u64,
        [x, y, z]: [u32; 3],
        [rsrc1, rsrc2]: [u32; 2],
    ) -> Self {
        Self {
            words: [x, y, z, rsrc1, rsrc2],
            ..Self::of_engine(Action::DISPATCH, time, entry)
        }
    }

    /// A wave of the latest dispatch starts, in the compute unit's workgroup slot `workgroup`.
    pub const fn wave_start(time: u64, wave: Location, workgroup: u8) -> Self {
        Self::new(Action::WAVE_START, time, wave, workgroup as u64)
    }

    /// The wave's next instruction is ready and cannot issue.
    pub const fn stall(time: u64, wave: Location) -> Self {
        Self::new(Action::STALL, time, wave, 0)
    }

    /// The wave issues an instruction. It is written with the code whose cycles are nearest to `cycles`.
    pub const fn issue(time: u64, wave: Location, category: Category, cycles: u32) -> Self {
        Self {
            words: [cycles, 0, 0, 0, 0],
            ..Self::new(Action::ISSUE, time, wave, category.0 as u64)
        }
    }

    /// The wave gets past a wait, or another instruction that uses no pipe.
    pub const fn immediate(time: u64, wave: Location) -> Self {
        Self::new(Action::IMMEDIATE, time, wave, 0)
    }

    /// The wave issues an indirect jump to a GPU address.
    pub const fn jump_to(time: u64, wave: Location, address: u64) -> Self {
        Self::new(Action::JUMP_TO, time, wave, address)
    }

    /// The value of an `s_ttracedata` arrives. The instruction itself is an [`immediate`](Self::immediate).
    pub const fn shader_data(time: u64, wave: Location, value: u32) -> Self {
        Self::new(Action::SHADER_DATA, time, wave, value as u64)
    }

    /// The wave executes `s_endpgm` and ends. That must be after its last instruction has ended.
    pub const fn wave_end(time: u64, wave: Location) -> Self {
        Self::new(Action::WAVE_END, time, wave, 0)
    }

    /// The constant-rate clock is read.
    pub const fn realtime(time: u64, ticks: u64) -> Self {
        Self::of_engine(Action::REALTIME, time, ticks)
    }

    /// Four in-trace counters of a compute unit are sampled. Only gfx9 writes this.
    pub const fn counters(time: u64, cu: u8, bank: u8, [a, b, c, d]: [u16; 4]) -> Self {
        let step = Self::new(
            Action::COUNTERS,
            time,
            Location {
                cu,
                simd: 0,
                slot: 0,
            },
            bank as u64,
        );
        Self {
            words: [a as u32, b as u32, c as u32, d as u32, 0],
            ..step
        }
    }
}
