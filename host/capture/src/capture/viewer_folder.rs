//! Finds the `ui_output_*` folders of a capture.

use super::walk::Found;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wavetap_host::input::{InputError, read_text};

/// A million waves take about 50 MB of index, and a million instructions about 200 MB of listing.
const LARGEST_TABLE: u64 = 512 << 20;

/// rocprofv3 writes `null` for an empty list or map.
pub fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    json: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

type By<K, T> = Option<BTreeMap<K, T>>;
type Slot = By<u64, IndexEntry>;
/// A file's name, and the cycles at which what it holds begins and ends.
pub type IndexEntry = (String, i64, i64);

/// What `filenames.json` says.
#[derive(Deserialize)]
pub struct Index {
    #[serde(default, deserialize_with = "or_empty")]
    /// The names of the sampled counters.
    pub counter_names: Vec<String>,
    /// The major version of the GPU.
    pub gfxip: u8,
    /// By engine, SIMD, slot and ordinal.
    pub wave_filenames: By<u32, By<u8, By<u8, Slot>>>,
    /// The files of shader data, by engine.
    pub shaderdata_filenames: By<u32, Option<Vec<IndexEntry>>>,
    #[serde(default)]
    /// Whether the simulator made the traces.
    pub simulated: bool,
}

/// One dispatch, decoded for ROCprof Compute Viewer by rocprofv3 or wavetap.
#[derive(Clone, Debug)]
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
    pub const INDEX: &str = "filenames.json";

    /// Reads the JSON file at `path`, which must be a regular file.
    pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, InputError> {
        if path.exists() && !path.is_file() {
            return Err(InputError::new(path, "not a regular file"));
        }
        let text = read_text(path, LARGEST_TABLE)?;
        serde_json::from_str(&text).map_err(|cause| {
            InputError::new(path, format!("not as a viewer folder has it: {cause}"))
        })
    }

    /// The index of the folder at `path`.
    pub fn index(path: &Path) -> Result<Index, InputError> {
        Self::read(&path.join(Self::INDEX))
    }

    /// The folder whose index is `file`.
    pub(super) fn around(file: &Found) -> Self {
        let path = Some(file.folder())
            .filter(|path| !path.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let real = path.canonicalize().unwrap_or_default();
        let numbers = numbers(&real.file_name().unwrap_or_default().to_string_lossy());
        // A folder that was renamed is told from others by its new name.
        let process = if numbers.is_some() {
            file.within.parent().unwrap_or(&file.within)
        } else {
            &file.within
        };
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
