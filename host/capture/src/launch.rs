//! `<prefix>_dispatches.jsonl`: what each launch knew, a line for every dispatch that was traced or counted.
//!
//! A trace names a kernel only if one of its waves ran on the traced compute unit, and rocprofv3's columns have no
//! place for dynamic LDS or for a mark on a disturbed value. So `wavetap record` leaves this beside them.
//!
//! ```
//! use wavetap_capture::launch::{self, Launch};
//!
//! let folder = tempfile::tempdir()?;
//! let prefix = folder.path().join("812");
//! let saxpy = Launch { dispatch_id: 1, kernel_name: "saxpy".into(), traced: true, ..Launch::default() };
//! std::fs::write(launch::path(&prefix), saxpy.line())?;
//! let launches: Result<Vec<Launch>, _> = launch::Reader::open(&launch::path(&prefix))?.collect();
//! assert_eq!(launches?, [saxpy]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Key | Holds |
//! |---|---|
//! | `version` | 1, on every line |
//! | `dispatch_id`, `queue_id`, `launch_number` | The dispatch's number in its process, its queue, and its number among its kernel's launches |
//! | `gpu_id`, `gfx` | The agent's number in the traces' names, and its target |
//! | `kernel_name`, `kernel_id`, `kernel_address` | The mangled name, the counter file's `Kernel_Id`, and the GPU address of the descriptor |
//! | `code_object_id`, `code_hash` | The code object, and a fingerprint of its bytes; absent if unknown |
//! | `grid`, `workgroup` | Three sizes each, in work-items |
//! | `vgprs`, `agprs`, `sgprs` | The registers that a wave is given |
//! | `lds_bytes`, `scratch_bytes` | A workgroup's LDS, static and dynamic; a work-item's scratch memory |
//! | `start_ns`, `end_ns` | The kernel's times; absent if unknown |
//! | `traced`, `counted` | What was measured |
//! | `trace_dispatch` | The dispatch whose traces hold its waves, if that is an earlier one; else absent |
//! | `disturbed` | Why the values may hold other work: `other_stream`, `cooperative_launch`, `other_process`; absent if nothing did |
//!
//! A second line for a dispatch adds to its `disturbed`. Unknown keys are ignored, and an unknown reason still marks
//! the dispatch. A last line that was cut off is skipped. At a damaged line or another version, reading stops with a
//! warning.

use crate::json_lines::JsonLines;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_host::input::InputError;

const VERSION: u32 = 1;

/// The file that belongs to `prefix`, such as `out/node3/812`.
pub fn path(prefix: &Path) -> PathBuf {
    crate::names::FileKind::Launches.path(prefix)
}

/// The fingerprint of a code object's bytes, for [`Launch::code_hash`].
///
/// All processes that one build of wavetap records agree on it. Readers only compare it, and never compute it.
pub fn code_hash(code_object: &[u8]) -> Arc<str> {
    let mut hasher = DefaultHasher::new();
    hasher.write(code_object);
    format!("{:016x}", hasher.finish()).into()
}

/// A reason why a dispatch's trace or counters may hold work that is not its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disturbance {
    /// Another stream of the program ran beside it.
    OtherStream,
    /// A cooperative launch, whose queue cannot be held back, may have run beside it.
    CooperativeLaunch,
    /// Another process used the GPU.
    OtherProcess,
    /// A reason that a later wavetap gave.
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherStream => "another stream ran beside it",
            Self::CooperativeLaunch => "a cooperative launch may have run beside it",
            Self::OtherProcess => "another process used the GPU",
            Self::Unknown => "a newer wavetap can give the reason",
        })
    }
}

/// One dispatch, as the runtime launched it. Keys that this version does not know are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The dispatch's number within the process, as in its traces' names and its counters' rows.
    pub dispatch_id: u64,
    /// The GPU's id, which is the agent's number in the traces' names.
    pub gpu_id: u64,
    /// The GPU's target, such as `gfx942`.
    pub gfx: Arc<str>,
    /// The kernel's mangled name, without `.kd`.
    pub kernel_name: Arc<str>,
    /// The kernel's number within the process.
    pub kernel_id: u64,
    /// The id of the kernel's code object, unless the runtime's loader did not load it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_object_id: Option<u64>,
    /// The [`code_hash`] of that code object. Ids differ between processes, and counters come without code objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_hash: Option<Arc<str>>,
    /// The GPU address of the kernel's descriptor: the dispatch packet's kernel object.
    pub kernel_address: u64,
    /// The grid, in work-items.
    pub grid: [u64; 3],
    /// The workgroup, in work-items.
    pub workgroup: [u32; 3],
    /// The vector registers that a wave is given.
    pub vgprs: u32,
    /// The accumulation registers that a wave is given.
    pub agprs: u32,
    /// The scalar registers that a wave is given.
    pub sgprs: u32,
    /// The LDS of a workgroup, static and dynamic.
    pub lds_bytes: u32,
    /// The scratch memory of a work-item.
    pub scratch_bytes: u32,
    /// The queue, from 1.
    pub queue_id: u64,
    /// The launch's number among those of its kernel, from 1.
    pub launch_number: u64,
    /// The kernel's start in nanoseconds, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_ns: Option<u64>,
    /// The kernel's end in nanoseconds, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_ns: Option<u64>,
    /// Whether it was traced.
    pub traced: bool,
    /// The earlier dispatch whose traces run on through this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_dispatch: Option<u64>,
    /// Whether its counters were read.
    pub counted: bool,
    /// The reasons why its values may hold other work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disturbed: Vec<Disturbance>,
}

impl Launch {
    /// The launch with the reasons of a `later` line about the same dispatch.
    #[must_use]
    pub fn amended(mut self, later: Self) -> Self {
        self.disturbed.extend(later.disturbed);
        self.disturbed.sort();
        self.disturbed.dedup();
        self
    }

    /// The launch's line of the file, with its line end. Append it in a single write.
    ///
    /// Every line has the format's version, so the file needs no header.
    pub fn line(&self) -> String {
        #[derive(Serialize)]
        struct Line<'a> {
            version: u32,
            #[serde(flatten)]
            launch: &'a Launch,
        }
        let line = Line {
            version: VERSION,
            launch: self,
        };
        serde_json::to_string(&line).expect("numbers, text and lists are always valid JSON") + "\n"
    }
}

/// The launches of one file, in the order in which they were written. It ends after an error.
///
/// A last line that a killed writer left unfinished is passed over.
#[derive(Debug)]
pub struct Reader {
    lines: JsonLines,
    failed: bool,
}

impl Reader {
    /// Opens the file at `path`.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        Ok(Self {
            lines: JsonLines::open(path, VERSION, "a dispatch's description")?,
            failed: false,
        })
    }
}

impl Iterator for Reader {
    type Item = Result<Launch, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let launch = self.lines.next_value();
        self.failed = launch.is_err();
        launch.transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line as version 1 stores it, which every later wavetap must read.
    const STORED: &str = concat!(
        r#"{"version":1,"dispatch_id":7,"gpu_id":26423,"gfx":"gfx942","kernel_name":"_Z4gëmmPf","kernel_id":3,"#,
        r#""code_object_id":2,"code_hash":"00c0ffee00c0ffee","kernel_address":4096,"grid":[1024,2,1],"#,
        r#""workgroup":[256,1,1],"vgprs":64,"agprs":32,"sgprs":48,"lds_bytes":16384,"scratch_bytes":8,"queue_id":1,"#,
        r#""launch_number":5,"start_ns":100,"end_ns":250,"traced":true,"counted":false,"#,
        r#""disturbed":["other_stream","cooperative_launch","other_process"]}"#,
        "\n"
    );

    fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Launch>, InputError> {
        let folder = tempfile::tempdir().unwrap();
        let file = path(&folder.path().join("812"));
        std::fs::write(&file, bytes).unwrap();
        Reader::open(&file)?.collect()
    }

    #[test]
    fn a_stored_line_is_read_and_written_back_the_same() {
        let launches = read(STORED).unwrap();
        assert_eq!(launches[0].grid, [1024, 2, 1]);
        assert_eq!(launches[0].disturbed[2], Disturbance::OtherProcess);
        assert_eq!(launches[0].line(), STORED);
    }

    #[test]
    fn a_last_line_cut_at_any_byte_costs_only_itself() {
        let whole = STORED.repeat(2);
        for length in STORED.len()..whole.len() - 1 {
            let launches = read(&whole.as_bytes()[..length]).unwrap();
            assert_eq!(launches.len(), 1, "cut at {length}");
        }
        assert_eq!(read(whole.trim_end()).unwrap().len(), 2);
    }

    #[test]
    fn an_editor_s_marks_and_unknown_keys_and_reasons_do_no_harm() {
        let edited = STORED
            .replace("other_stream", "throttled")
            .replace("}\n", ",\"later\":{}}\r\n\r\n");
        let launches = read(format!("\u{feff}{edited}{edited}")).unwrap();
        assert_eq!(launches.len(), 2);
        assert_eq!(launches[1].disturbed[0], Disturbance::Unknown);
    }

    #[test]
    fn a_later_version_and_a_damaged_line_are_refused_by_line() {
        for (line, problem) in [
            ("{\"version\":2}", "line 2: its version is 2"),
            ("{\"version\":1}\n", "line 2: not a dispatch's description"),
            ("{\"version\":1,\n", "line 2: not a dispatch's description"),
        ] {
            let error = read(format!("{STORED}{line}")).unwrap_err();
            assert!(error.problem.contains(problem), "{error}");
        }
    }

    #[test]
    fn only_equal_code_has_an_equal_hash() {
        assert_eq!(code_hash(b"\x7fELF one"), code_hash(b"\x7fELF one"));
        assert_ne!(code_hash(b"\x7fELF one"), code_hash(b"\x7fELF two"));
    }
}
