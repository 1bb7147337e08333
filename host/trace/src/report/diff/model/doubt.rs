//! The reasons for which a comparison cannot tell.

use serde::Serialize;

/// Something that may hide a regression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Doubt {
    /// Its kind.
    pub kind: DoubtKind,
    /// The kernel that it concerns, with its variant.
    pub kernel: Option<String>,
    /// The reason, as a phrase. It holds no text from a capture.
    pub reason: String,
    /// The way out, as a phrase.
    pub remedy: String,
}

/// The kinds of [`Doubt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DoubtKind {
    /// A trace ends before its dispatch does.
    CutOff,
    /// The GPU dropped tokens.
    LostTokens,
    /// A trace is damaged, or a file could not be read.
    Damaged,
    /// One capture traced fewer engines, and the engines differ.
    FewerEngines,
    /// Other work ran beside the kernel in one capture.
    Disturbed,
    /// One capture has only the times of counted or traced launches.
    Profiled,
    /// The second capture lacks a kernel.
    Missing,
    /// The second capture has new kernels, and takes longer.
    Added,
    /// A trace shows nothing of the kernel.
    Empty,
    /// The captures have no time of the same kind.
    NoTime,
    /// The two names differ, and nothing shows that the work is the same.
    OtherKernel,
    /// Only one capture is simulated, or cycles are those of different GPUs.
    OtherGpu,
    /// Only one capture's GPU had gated clocks, so their performance levels differ.
    OtherClocks,
    /// The work differs, and a unit of it is no dearer.
    WorkDiffers,
    /// The noise is above the limit.
    Noise,
    /// A few slow launches raise the mean above the limit.
    SlowLaunches,
}

impl DoubtKind {
    fn remedy(self) -> &'static str {
        match self {
            Self::CutOff => "record it again with a larger trace buffer",
            Self::LostTokens => "record it again with fewer engines or SIMDs",
            Self::Damaged => "copy or record it again",
            Self::FewerEngines => "trace the same engines in both",
            Self::Disturbed => "record it again while nothing else uses the GPU",
            Self::Profiled | Self::NoTime => "record both in the same way, with their times",
            Self::Missing | Self::Added => {
                "record the same kernels in both, or select those to compare"
            }
            Self::Empty => "trace the engines that run it, and keep its code object",
            Self::OtherKernel => "record the same kernel in both, with its code object",
            Self::OtherGpu => "record both on the same GPU",
            Self::OtherClocks => "record both at the same performance level",
            Self::WorkDiffers => "record both on the same problem",
            Self::Noise | Self::SlowLaunches => "record more launches, or raise the limit",
        }
    }
}

impl Doubt {
    pub(in crate::report::diff) fn new(
        kind: DoubtKind,
        kernel: Option<String>,
        reason: String,
    ) -> Self {
        Self {
            kind,
            kernel,
            reason,
            remedy: kind.remedy().to_owned(),
        }
    }
}
