//! `wavetap.json`: what a capture's folder says about itself, beyond the files that rocprofv3 would leave.
//!
//! ```
//! use wavetap_capture::sidecar::Sidecar;
//! use wavetap_host::Gfx;
//!
//! let folder = tempfile::tempdir()?;
//! assert_eq!(Sidecar::read(folder.path())?, None);
//! Sidecar::new(Gfx::new(9, 4, 2), true).write(folder.path())?;
//! assert!(Sidecar::read(folder.path())?.is_some_and(|sidecar| sidecar.simulated));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::launch::Launch;
use crate::output::{WriteError, write_file};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use wavetap_core::Gfx;
use wavetap_host::input::{InputError, read_versioned};

const VERSION: u32 = 1;

/// Where a capture came from. Keys that this version does not know are ignored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sidecar {
    version: u32,
    /// Whether the simulator made the data. Whatever shows such data must say so.
    pub simulated: bool,
    /// The GPU's target, such as `gfx942`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    /// The program that wrote the capture, with its version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub producer: Option<String>,
    /// The counters that the traces sample, in order of slot. A name has `:` and its SIMD mask after it, unless that is F.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace_counters: Vec<String>,
    /// What went wrong while recording, such as a trace buffer that filled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// In a viewer folder, the launch of its one dispatch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
    /// In a viewer folder, each engine's mask of traced SIMDs. The waves cannot show a SIMD that had none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub traced_simds: BTreeMap<u32, u8>,
}

impl Sidecar {
    /// Its name in a capture's folder.
    pub const FILE_NAME: &str = "wavetap.json";

    /// The sidecar of a capture that this program makes on `gpu`.
    pub fn new(gpu: Gfx, simulated: bool) -> Self {
        Self {
            gpu: Some(gpu.to_string()),
            ..Self::of_unknown_gpu(simulated)
        }
    }

    /// The sidecar of files that this program makes from a capture that does not name its GPU.
    pub fn of_unknown_gpu(simulated: bool) -> Self {
        Self {
            version: VERSION,
            simulated,
            gpu: None,
            producer: Some(concat!("wavetap ", env!("CARGO_PKG_VERSION")).to_owned()),
            trace_counters: Vec::new(),
            warnings: Vec::new(),
            launch: None,
            traced_simds: BTreeMap::new(),
        }
    }

    /// The sidecar in `folder`, if it has one. One that cannot be read is an error, since it may say `simulated`.
    pub fn read(folder: &Path) -> Result<Option<Self>, InputError> {
        read_versioned(
            &folder.join(Self::FILE_NAME),
            VERSION,
            "a capture's description",
        )
    }

    /// Writes it into `folder`. Do so before the data, so that simulated data is never there unmarked.
    pub fn write(&self, folder: &Path) -> Result<(), WriteError> {
        write_file(&folder.join(Self::FILE_NAME), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            writeln!(file)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Option<Sidecar>, InputError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(Sidecar::FILE_NAME), text).unwrap();
        Sidecar::read(folder.path())
    }

    #[test]
    fn unknown_keys_and_a_byte_order_mark_do_no_harm() {
        let sidecar = read("\u{feff}{\"version\": 1,\r\n\"simulated\": true, \"later\": []}")
            .unwrap()
            .unwrap();
        assert_eq!((sidecar.simulated, sidecar.gpu), (true, None));
    }

    #[test]
    fn a_sidecar_that_does_not_say_whether_it_is_simulated_is_refused() {
        for (text, problem) in [
            ("{\"version\": 1}", "simulated"),
            ("{\"version\": 2}", "newer"),
            ("", "EOF"),
        ] {
            assert!(
                read(text).unwrap_err().to_string().contains(problem),
                "{text}"
            );
        }
    }
}
