//! The reasons for a gap, as small numbers that index tables.

use super::busy::PIPES;
use crate::report::model::{Cause, Pipe};

/// A [`Cause`], with pipe stalls told apart by pipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::report) struct Reason(u32);

/// The length of a table by reason. It is a power of two, so that an index needs no check.
pub(in crate::report) const REASONS: usize = 16;
const _: () = assert!(Reason::FIRST_STALL as usize + PIPES <= REASONS);

impl Reason {
    /// The number of the first pipe stall. No wave is charged with this cause or a later one, so their numbers are
    /// free.
    const FIRST_STALL: u32 = Cause::Unattributed as u32;

    pub(in crate::report) const fn of(cause: Cause) -> Self {
        Self(cause as u32)
    }

    pub(in crate::report) const fn stall(pipe: Pipe) -> Self {
        Self(Self::FIRST_STALL + pipe as u32)
    }

    #[inline(always)]
    pub(super) const fn from_low_bits(bits: u32) -> Self {
        Self(bits % REASONS as u32)
    }

    pub(in crate::report) fn all() -> impl Iterator<Item = Self> {
        (0..Self::FIRST_STALL + PIPES as u32).map(Self)
    }

    #[inline(always)]
    pub(in crate::report) const fn index(self) -> usize {
        self.0 as usize % REASONS
    }

    pub(in crate::report) fn cause(self) -> Cause {
        if self.0 < Self::FIRST_STALL {
            Cause::ALL[self.index()]
        } else {
            Cause::PipeStall
        }
    }
}

impl From<Reason> for u32 {
    #[inline(always)]
    fn from(reason: Reason) -> Self {
        reason.0
    }
}
