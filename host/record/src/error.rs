//! Why a recording does not start.

use crate::clocks::ClockTrouble;
use std::io;
use std::path::PathBuf;
use wavetap_capture::output::WriteError;
use wavetap_host::Gfx;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::input::InputError;
use wavetap_host::job::JobError;
use wavetap_hsa::SamplingError;

/// An error of the planner's or the packet builder's, which says all that there is to say.
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The reason that a recording did not start, or that its results could not be put together.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// What was asked for cannot be done.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// There is no GPU that is ready for it.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// A flag or a job's key is wrong.
    #[error(transparent)]
    Job(#[from] JobError),
    /// A file cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A file cannot be written.
    #[error(transparent)]
    Output(#[from] WriteError),
    /// Several options are refused.
    #[error("{}", Vec::from_iter(.0.iter().map(Self::to_string)).join("\n"))]
    Several(Vec<Self>),
    /// The program cannot be started.
    #[error("cannot run {}: {cause}", program.display())]
    Program {
        /// Its name.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl RecordError {
    /// One error for all of `refusals`, if there are any.
    pub(crate) fn of_all(mut refusals: Vec<Self>) -> Result<(), Self> {
        if refusals.len() > 1 {
            return Err(Self::Several(refusals));
        }
        refusals.pop().map_or(Ok(()), Err)
    }
}

/// The reason that no GPU is ready.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Unavailable {
    #[error("the driver lists no usable GPU")]
    NoGpu,
    #[error(transparent)]
    NoFamily(Cause),
    #[error(transparent)]
    Sampling(SamplingError),
    #[error("GPU {index} ({gfx}): {trouble}")]
    PerformanceLevel {
        index: u32,
        gfx: Gfx,
        trouble: ClockTrouble,
    },
}

/// The reason that a request cannot be met. Options have rocprofv3's names, since those are the request's keys.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum RequestError {
    #[error("no program was given")]
    NoProgram,
    #[error("no working folder: {0}")]
    NoWorkingFolder(io::Error),
    #[error("--pmc names no counter")]
    NoCounter,
    #[error("{flag} is not supported; {instead}")]
    Unsupported {
        flag: &'static str,
        instead: &'static str,
    },
    #[error("{flag} `{pattern}` is no regular expression: {cause}")]
    Pattern {
        flag: &'static str,
        pattern: String,
        cause: regress::Error,
    },
    #[error(
        "%{0}% is not a placeholder; there are %hostname%, %pid%, %ppid%, %rank%, %size%, %nid%, %job%, %tag%, %cwd% \
         and %env{{NAME}}%"
    )]
    Placeholder(String),
    #[error("the output file `{}` does not end in a name", .0.display())]
    NamelessOutput(PathBuf),
    #[error("there is no GPU {index}; the GPUs are 0 to {last}")]
    NoSuchGpu { index: u32, last: usize },

    // Counters.
    #[error(transparent)]
    Counters(Cause),
    #[error("group {number} of pmc_groups does not fit one pass on {gfx}")]
    GroupTooLarge { number: usize, gfx: Gfx },

    // PC samples.
    #[error("PC sampling needs --pc-sampling-method host_trap or stochastic")]
    NoSamplingMethod,
    #[error(transparent)]
    Sampling(#[from] SamplingError),

    // Traces.
    #[error("{0}. Without --att-shader-engine-mask and --att-target-cu, working ones are chosen")]
    TraceTarget(Cause),
    #[error(
        "--att-shader-engine-mask is {mask:#x}, and this {gfx} has {engines} shader engines; set one of the lowest \
         {engines} bits"
    )]
    NoEngine { mask: u64, gfx: Gfx, engines: u32 },
    #[error("--att-simd-select is a mask on {0}, and 0 selects no SIMD; give 0x1 to 0xF")]
    NoSimd(Gfx),
    #[error("--att-perfcounters needs a period: --att-perfcounter-ctrl 1 to 32")]
    NoSamplingPeriod,
    #[error("{0} cannot sample counters inside a trace; collect them with --pmc")]
    CannotSample(Gfx),
    #[error("a trace can sample only events of the SQ block, which {0} is not")]
    NotSampled(String),
    #[error("cannot trace {gfx} with these --att options: {cause}")]
    Trace { gfx: Gfx, cause: Cause },
}

impl RequestError {
    pub(crate) fn counters(cause: impl Into<Cause>) -> Self {
        Self::Counters(cause.into())
    }
}

impl Diagnostic for RecordError {
    fn code(&self) -> &'static str {
        match self {
            Self::Request(RequestError::NoCounter) => "no_counter_named",
            Self::Request(RequestError::NoSuchGpu { .. }) => "gpu_out_of_range",
            Self::Request(RequestError::GroupTooLarge { .. }) => "group_too_large",
            Self::Request(_) | Self::Job(_) | Self::Several(_) => "bad_request",
            Self::Unavailable(Unavailable::NoGpu) => "no_usable_gpu",
            Self::Unavailable(_) => "gpu_unavailable",
            Self::Input(_) => "cannot_read",
            Self::Output(_) => "cannot_write",
            Self::Program { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
                "program_not_found"
            }
            Self::Program { .. } => "cannot_run",
        }
    }
}
