//! Finds the `ui_output_*` folders of a capture.

use super::walk::Found;
use std::path::{Path, PathBuf};

/// One dispatch, decoded for ROCprof Compute Viewer by rocprofv3 or wavetap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewerFolder {
    /// The folder.
    pub path: PathBuf,
    /// Where it is within the capture.
    pub process: String,
    /// The handle of the GPU, if the folder's name has one.
    pub agent: Option<u64>,
    /// The dispatch's number, or 1 if the folder's name has none.
    pub id: u64,
}

impl ViewerFolder {
    /// The file by which the viewer knows such a folder.
    pub(crate) const INDEX: &str = "filenames.json";

    /// The folder whose index is `file`.
    pub(super) fn around(file: &Found) -> Self {
        let path = Some(file.folder()).filter(|path| !path.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let real = path.canonicalize().unwrap_or_default();
        let numbers = numbers(&real.file_name().unwrap_or_default().to_string_lossy());
        // A folder that was renamed is told from others by its new name.
        let process = if numbers.is_some() { file.within.parent().unwrap_or(&file.within) } else { &file.within };
        Self {
            path: path.to_owned(),
            process: process.to_string_lossy().into_owned(),
            agent: numbers.map(|(agent, _)| agent),
            id: numbers.map_or(1, |(_, id)| id),
        }
    }
}

/// The agent and dispatch in `ui_output_agent_<agent>_dispatch_<dispatch>`.
fn numbers(name: &str) -> Option<(u64, u64)> {
    let (agent, dispatch) = name.rsplit_once("agent_")?.1.split_once("_dispatch_")?;
    Some((agent.parse().ok()?, dispatch.parse().ok()?))
}
