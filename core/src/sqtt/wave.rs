//! A traced wave and its instructions, before they have addresses.

use super::named::named;
use super::{Category, Location, Origin, Pc};
use bytemuck::{Pod, Zeroable};

/// One execution of an instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Executed {
    pub(super) time: i64,
    pub(super) duration: i32,
    /// The category in the low byte, under 24 bits of stall.
    packed: u32,
}

impl Executed {
    /// An instruction that first tried to issue at `time`. `duration` includes `stall`.
    ///
    /// As in AMD's decoder, the stall keeps 24 bits and the duration 32.
    #[inline(always)]
    pub const fn new(category: Category, time: i64, stall: i64, duration: i64) -> Self {
        Self {
            time,
            duration: duration as i32,
            packed: (stall as u32) << 8 | category.0 as u32,
        }
    }

    /// Its type.
    #[inline(always)]
    pub const fn category(self) -> Category {
        Category(self.packed as u8)
    }

    /// When it first tried to issue.
    #[inline(always)]
    pub const fn time(self) -> i64 {
        self.time
    }

    /// The cycles until it did, or for a wait until it was over.
    #[inline(always)]
    pub const fn stall(self) -> i64 {
        (self.packed >> 8) as i64
    }

    /// The stall, and the cycles to issue (gfx9) or execute (later).
    #[inline(always)]
    pub const fn duration(self) -> i64 {
        self.duration as i64
    }

    /// `time + duration`.
    #[inline(always)]
    pub const fn end(self) -> i64 {
        self.time.wrapping_add(self.duration as i64)
    }
}

impl core::fmt::Debug for Executed {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(
            f,
            "{} at {} (stall {}, duration {})",
            self.category(),
            self.time,
            self.stall(),
            self.duration
        )
    }
}

named! {
    /// What a wave is doing.
    State {
        /// It has ended.
        EMPTY = 0,
        /// It has not begun to execute.
        IDLE = 1,
        /// It executes.
        EXEC = 2,
        /// It waits, as its program told it to.
        WAIT = 3,
        /// It has an instruction that cannot issue.
        STALL = 4,
    }
}

/// A stretch of a wave's timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    state: u32,
    pub(super) cycles: i32,
}

impl Span {
    /// `cycles` spent in `state`.
    pub const fn new(state: State, cycles: i64) -> Self {
        Self {
            state: state.0 as u32,
            cycles: cycles as i32,
        }
    }

    /// What the wave did.
    pub const fn state(self) -> State {
        State(self.state as u8)
    }

    /// For how long.
    pub const fn cycles(self) -> i64 {
        self.cycles as i64
    }
}

/// The address of one instruction, where the trace gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Anchor {
    /// The instruction's index in its [`Piece`].
    pub index: u64,
    /// Its address; null if the trace announced one and never gave it.
    pub pc: Pc,
}

/// A wave whose instructions were traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Wave {
    /// Counts the trace's traced waves from 0, in the order of their starts.
    pub serial: u64,
    /// When it started.
    pub begin: i64,
    /// When it ended. Only a finished wave's last piece has the true value.
    pub end: i64,
    /// Its slot.
    pub location: Location,
    /// Where it came from. On gfx9 `workgroup` holds the thread count, as in AMD's decoder.
    pub origin: Origin,
    /// How often it was saved or restored.
    pub contexts: u8,
    pub(super) flags: WaveFlags,
}

flags! {
    /// The states of a [`Wave`] that its times do not tell.
    pub(super) WaveFlags: u64 {
        FINISHED = 0,
        TRAPPED = 1,
        /// The trace may leave out the wave's `s_barrier_wait`s.
        SILENT_BARRIER_WAITS = 2,
    }
}

impl Wave {
    /// A finished wave that some other source than a trace describes.
    pub fn new(serial: u64, location: Location, begin: i64, end: i64) -> Self {
        Self {
            serial,
            begin,
            end,
            location,
            flags: WaveFlags::FINISHED,
            ..Self::default()
        }
    }

    /// Whether the trace has its end.
    pub const fn is_finished(&self) -> bool {
        self.flags.has(WaveFlags::FINISHED)
    }

    /// Whether it entered the trap handler, which may be why it has no end.
    pub const fn has_trapped(&self) -> bool {
        self.flags.has(WaveFlags::TRAPPED)
    }
}

/// The next instructions of a wave.
#[derive(Debug)]
pub struct Piece<'a> {
    /// The wave.
    pub wave: Wave,
    /// Every instruction that was not yet taken. The taker may correct their times and order.
    pub instructions: &'a mut [Executed],
    /// How many of them are final. The rest are there to look ahead at.
    pub ready: usize,
    /// The addresses that are known among them.
    pub anchors: &'a [Anchor],
    /// The wave's states, laid end to end from its start. Only whole waves have one.
    pub timeline: &'a [Span],
    /// Whether this is the wave's last piece, in which all instructions are ready.
    pub last: bool,
}

impl<'a> Piece<'a> {
    /// A piece from its parts. `ready` is `None` for the last piece.
    pub fn new(
        wave: Wave,
        instructions: &'a mut [Executed],
        ready: Option<usize>,
        anchors: &'a [Anchor],
        timeline: &'a [Span],
    ) -> Self {
        let all = instructions.len();
        Self {
            wave,
            instructions,
            ready: ready.unwrap_or(all).min(all),
            anchors,
            timeline,
            last: ready.is_none(),
        }
    }
}
