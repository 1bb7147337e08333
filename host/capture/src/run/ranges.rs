//! The ROCTx ranges of a pass.

use super::Pass;
use super::file::Format;
use crate::results_json;
use crate::rocprof_csv::scan_markers;
use std::ops::Range;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// One ROCTx range, from its start to its end on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkerRange<'a> {
    /// Its text.
    pub name: &'a str,
    /// The thread that began it.
    pub thread_id: u64,
    /// Its number. rocprofv3 gives the same to the kernels that are launched in it, unless it traces the launching calls.
    pub correlation_id: u64,
    /// Its start and end, in nanoseconds.
    pub time_ns: Range<u64>,
}

/// The receiver of a file's ranges.
pub(crate) type TakeRange<'a> = &'a mut dyn FnMut(MarkerRange<'_>);

impl Pass {
    /// Gives `take` each range, from the first of its files that has any. Marks, which take no time, are left out.
    ///
    /// Returns the warnings about that file.
    pub fn read_ranges(
        &self,
        mut take: impl FnMut(MarkerRange<'_>),
    ) -> Result<Vec<Warning>, InputError> {
        let found = std::cell::Cell::new(false);
        let mut take = |range: MarkerRange<'_>| {
            if !range.time_ns.is_empty() {
                found.set(true);
                take(range);
            }
        };
        if let Some(path) = &self.marker_trace {
            let warnings =
                scan_markers(path, &mut take).map_err(|problem| InputError::new(path, problem))?;
            let named = warnings
                .into_iter()
                .map(|warning| warning.about(path.display()));
            return Ok(named.collect());
        }
        // A file that cannot be used has been reported with the dispatches.
        for file in self
            .files
            .iter()
            .filter(|file| !file.is_pipe() && file.survey().is_ok())
        {
            let scanned = match &file.format {
                _ if found.get() => break,
                #[cfg(feature = "databases")]
                Format::Database(process) => {
                    crate::database::scan_ranges(&file.path, process, &mut take)
                }
                Format::ResultsJson => results_json::scan_ranges(&file.path, &mut take),
                _ => Ok(()),
            };
            scanned.map_err(|problem| InputError::new(&file.path, problem))?;
        }
        Ok(Vec::new())
    }
}
