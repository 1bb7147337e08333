//! The counters of outstanding operations that a wave can wait on.

use core::fmt;

/// A wave's count of operations in flight. gfx12 splits the counters of earlier generations into finer ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaitCounter {
    /// `vmcnt`, up to gfx11: vector memory loads, and on gfx9 stores too.
    Vm,
    /// `vscnt`, on gfx10 and gfx11: vector memory stores.
    Vs,
    /// `lgkmcnt`, up to gfx11: the LDS, scalar memory and messages.
    Lgkm,
    /// `expcnt`: exports and parameter loads.
    Export,
    /// `loadcnt`: vector memory loads.
    Load,
    /// `storecnt`: vector memory stores.
    Store,
    /// `samplecnt`: texture samples and gathers.
    Sample,
    /// `bvhcnt`: ray intersections.
    Bvh,
    /// `dscnt`: the LDS.
    Ds,
    /// `kmcnt`: scalar memory and messages.
    Km,
    /// `xcnt`: address translations. Every memory instruction of gfx1250 raises it briefly; none is listed as doing so.
    Translation,
    /// `asynccnt`: asynchronous copies between memory and the LDS.
    Async,
    /// `tensorcnt`: tensor copies between memory and the LDS.
    Tensor,
}

impl WaitCounter {
    /// How many there are: `counter as usize` is below this.
    pub const COUNT: usize = 13;

    pub(super) const ALL: [Self; Self::COUNT] = {
        use WaitCounter::*;
        [
            Vm,
            Vs,
            Lgkm,
            Export,
            Load,
            Store,
            Sample,
            Bvh,
            Ds,
            Km,
            Translation,
            Async,
            Tensor,
        ]
    };

    /// Its name in assembly, such as `vmcnt`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Lgkm => "lgkmcnt",
            Self::Export => "expcnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Ds => "dscnt",
            Self::Km => "kmcnt",
            Self::Translation => "xcnt",
            Self::Async => "asynccnt",
            Self::Tensor => "tensorcnt",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|counter| counter.name() == name)
    }
}

impl fmt::Display for WaitCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
