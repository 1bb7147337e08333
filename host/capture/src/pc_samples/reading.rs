//! The form in which every file of PC samples is read.

use super::{raw_file, table, viewer};
use crate::results_json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_core::Gfx;
use wavetap_core::sampling::{InstructionType, Method, Place, StallReason, WaveState};
use wavetap_core::sqtt::Pc;
use wavetap_host::Families;
use wavetap_host::diagnostic::{Diagnostic, Warning};
use wavetap_host::input::InputError;

pub(super) const TYPE_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_";
pub(super) const REASON_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

/// One sample, or several that a file has added up. A field is `None` where the file does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcSample {
    /// The way in which it was taken.
    pub method: Method,
    /// The number of samples that it stands for. It is 0 for an instruction that a listing has and no sample hit.
    pub count: u64,
    /// Its time, on the clock of the dispatches.
    pub timestamp_ns: Option<u64>,
    /// The number of its dispatch, or 0.
    pub dispatch_id: u64,
    /// The number of the call that launched that, or 0.
    pub correlation_id: u64,
    /// Its code object and ELF address. A sample outside every code object has none.
    pub pc: Option<Pc>,
    /// The index of its instruction in [`SampleLegend::instructions`].
    pub listed: Option<u32>,
    /// The wave's active lanes, a bit each.
    pub exec_mask: Option<u64>,
    /// The wave's compute unit.
    pub unit: Option<SampledUnit>,
    /// Whether the wave issued the instruction.
    pub state: Option<WaveState>,
    /// The waves on its compute unit.
    pub wave_count: Option<u8>,
}

impl PcSample {
    /// One sample, of which nothing else is known.
    pub const fn new(method: Method) -> Self {
        Self {
            method,
            count: 1,
            timestamp_ns: None,
            dispatch_id: 0,
            correlation_id: 0,
            pc: None,
            listed: None,
            exec_mask: None,
            unit: None,
            state: None,
            wave_count: None,
        }
    }
}

/// A compute unit, or from gfx10 on a workgroup processor. It serves only to tell one from another within a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SampledUnit(u64);

impl SampledUnit {
    /// The unit of `place` on the GPU with this number.
    pub fn new(gpu: u32, place: Place) -> Self {
        let unit = u32::from_le_bytes([place.unit, place.array, place.engine, place.xcc]);
        Self(u64::from(gpu) << u32::BITS | u64::from(unit))
    }
}

/// An instruction as a file of rocprofv3's describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListedInstruction {
    /// Its disassembly.
    pub text: Arc<str>,
    /// Its innermost source line, as `path:line`.
    pub source: Option<Arc<str>>,
}

impl ListedInstruction {
    /// `comment` is `path:line`, or several of those with arrows between them. Line 0 belongs to no source line.
    pub(crate) fn new(text: &str, comment: &str) -> Self {
        let is_line = |place: &&str| {
            let number = place.rsplit_once(':').map(|(_, line)| line.parse::<u32>());
            matches!(number, Some(Ok(1..)))
        };
        Self {
            text: text.trim().into(),
            source: comment.trim().split(" -> ").find(is_line).map(Arc::from),
        }
    }
}

/// All that a file says besides its samples.
#[derive(Clone, Debug, Default)]
pub struct SampleLegend {
    /// The instructions that samples refer to.
    pub instructions: Vec<ListedInstruction>,
    /// Whether those are all the instructions of their functions, sampled or not.
    pub is_whole_listing: bool,
    /// The symbols of the kernels, by their first instruction.
    pub kernels: BTreeMap<Pc, String>,
    /// The target of the latest sample's GPU.
    pub gfx: Option<Gfx>,
    /// The interval, in the [unit](Method::unit) of the method.
    pub interval: Option<u64>,
    /// The samples that found the runtime's buffer full. rocprofv3 does not count them.
    pub lost: Option<u64>,
    /// The samples that the hardware marked as invalid. rocprofv3 drops them uncounted.
    pub invalid: Option<u64>,
    /// The warnings about the file.
    pub warnings: Vec<Warning>,
}

/// The receiver of a file's samples. The legend is complete as far as the sample refers to it.
pub type TakeSample<'a> = &'a mut dyn FnMut(&PcSample, &SampleLegend);

/// The warning about a file that ends inside a sample, as when its writer was killed.
#[derive(Debug, thiserror::Error)]
#[error("it is cut short, so later samples are missing")]
pub(crate) struct SamplesCutShort;

impl Diagnostic for SamplesCutShort {
    fn code(&self) -> &'static str {
        "file_cut_short"
    }
}

/// A file of PC samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SampleFile {
    /// `record`'s own.
    Raw(PathBuf),
    /// rocprofv3's JSON.
    ResultsJson(PathBuf),
    /// rocprofv3's CSV.
    Table(PathBuf),
    /// The listing of a viewer folder.
    Listing(PathBuf),
}

impl SampleFile {
    /// Its path.
    pub fn path(&self) -> &Path {
        let (Self::Raw(path) | Self::ResultsJson(path) | Self::Table(path) | Self::Listing(path)) =
            self;
        path
    }

    /// Gives `take` each sample. After an error, those that it got must not be used.
    pub fn read(
        &self,
        families: &Families,
        take: TakeSample<'_>,
    ) -> Result<SampleLegend, InputError> {
        let mut legend = SampleLegend::default();
        let read = match self {
            Self::Raw(path) => raw_file::scan(path, families, &mut legend, take),
            Self::ResultsJson(path) => results_json::scan_samples(path, &mut legend, take),
            Self::Table(path) => table::scan(path, &mut legend, take),
            Self::Listing(path) => viewer::scan(&viewer::read(path)?, &mut legend, take),
        };
        read.map_err(|problem| InputError::new(self.path(), problem))?;
        let warnings = legend.warnings.drain(..);
        legend.warnings = Vec::from_iter(warnings.map(|it| it.about(self.path().display())));
        Ok(legend)
    }
}

/// The state in rocprofv3's words, which give both a type and a reason. A name of a later version reads as `NONE`.
pub(crate) fn named_state(issued: bool, instruction_type: &str, reason: &str) -> WaveState {
    fn number(text: &str, prefix: &str, name: impl Fn(u8) -> Option<&'static str>) -> u8 {
        let has_prefix = |start: &str| start.eq_ignore_ascii_case(prefix);
        let word = match text.split_at_checked(prefix.len()) {
            Some((start, rest)) if has_prefix(start) => rest,
            _ => text,
        };
        let mut names = (0..=u8::MAX).map_while(name);
        names
            .position(|known| known.eq_ignore_ascii_case(word))
            .unwrap_or(0) as u8
    }
    if issued {
        let name = |number| InstructionType(number).name();
        WaveState::Issued(InstructionType(number(instruction_type, TYPE_PREFIX, name)))
    } else {
        let name = |number| StallReason(number).name();
        WaveState::Stalled(StallReason(number(reason, REASON_PREFIX, name)))
    }
}
