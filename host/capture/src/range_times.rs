//! `<prefix>_range_times.jsonl`: the GPU time of the kernels that were launched inside ROCTx ranges.
//!
//! A kernel runs after its launch, often after its range has ended, so rocprofv3's files cannot tell which range it
//! belongs to. `wavetap record` knows at the launch, and leaves this beside them. Lines with the same ranges add up.

use crate::json_lines::JsonLines;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;
use wavetap_host::input::InputError;

/// The format's version, which every line has.
const VERSION: u32 = 1;

/// Some launches from inside the same ranges.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangeTime {
    version: u32,
    /// The launching thread's pushed ranges, from the outermost in.
    pub ranges: Arc<[Arc<str>]>,
    /// The number of launches.
    pub launches: u64,
    /// The sum of their times.
    pub nanoseconds: u64,
}

impl RangeTime {
    /// One launch.
    pub fn new(ranges: Arc<[Arc<str>]>, nanoseconds: u64) -> Self {
        Self {
            version: VERSION,
            ranges,
            launches: 1,
            nanoseconds,
        }
    }

    /// Gives `take` each line of the file at `path`. A last line that a killed writer left unfinished is passed over.
    pub fn read(path: &Path, mut take: impl FnMut(Self)) -> Result<(), InputError> {
        let mut lines = JsonLines::open(path, VERSION, "a range's time")?;
        while let Some(time) = lines.next_value()? {
            take(time);
        }
        Ok(())
    }

    /// Its line of the file, with its line end.
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("numbers, text and lists are always valid JSON") + "\n"
    }
}
