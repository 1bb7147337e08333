//! Finds the `ui_output_*` folders of a capture.

use super::inventory::{have_same_bytes, parent};
use super::walk::Found;
use super::{CaptureWarning, TracedDispatch};
use crate::launch::Launch;
use crate::names::{DecodedName, FileKind, FileName};
use crate::pc_samples::SampleFile;
use crate::rocprof_csv::AgentTable;
use crate::sidecar::Sidecar;
use serde::{Deserialize, Deserializer};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_host::agent::Agent;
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
    #[serde(default)]
    /// Whether the listing has sums of PC samples.
    pub pc_sampling: bool,
    /// Whether the folder has a thread trace. Only one with PC samples says.
    pub thread_trace: Option<bool>,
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
    /// The description that wavetap leaves in the folders that it writes.
    pub sidecar: Result<Option<Box<Sidecar>>, InputError>,
    /// The GPUs in the tables around it.
    pub gpus: Arc<[Agent]>,
    /// The folder of the replaced run that it belongs to.
    pub(crate) archive: Option<PathBuf>,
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

    /// The file with its PC samples, if it has any.
    pub fn sample_file(&self) -> Option<SampleFile> {
        let has_samples = Self::index(&self.path).is_ok_and(|index| index.pc_sampling);
        has_samples.then(|| SampleFile::Listing(self.path.join("code.json")))
    }

    /// Whether it has PC samples in place of a thread trace.
    pub fn has_only_samples(&self) -> bool {
        let index = Self::index(&self.path);
        index.is_ok_and(|index| index.pc_sampling && index.thread_trace == Some(false))
    }

    /// The launch of its dispatch, if wavetap wrote it from a capture that knew.
    pub fn launch(&self) -> Option<&Launch> {
        self.sidecar.as_ref().ok()?.as_ref()?.launch.as_ref()
    }

    /// The folder whose index is `file`.
    fn around(file: &Found) -> Self {
        let path = if file.folder().as_os_str().is_empty() {
            Path::new(".")
        } else {
            file.folder()
        };
        let real = path.canonicalize().unwrap_or_default();
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let numbers = DecodedName::parse(&name);
        // A folder that was renamed is told from others by its new name.
        let process = if numbers.is_some_and(|numbers| name.ends_with(&numbers.to_string())) {
            parent(&file.within)
        } else {
            &file.within
        };
        let mut folder = Self {
            path: path.to_owned(),
            process: process.to_string_lossy().into_owned(),
            agent: numbers.map(|numbers| numbers.agent),
            id: numbers.map_or(1, |numbers| numbers.dispatch),
            sidecar: Sidecar::read(path).map(|sidecar| sidecar.map(Box::new)),
            gpus: Arc::default(),
            archive: file.archive(),
        };
        if let Some(&Launch {
            gpu_id,
            dispatch_id,
            ..
        }) = folder.launch()
            && numbers.is_none()
        {
            folder.agent = Some(gpu_id);
            folder.id = dispatch_id;
        }
        folder
    }

    /// The folder that holds this one.
    fn surroundings(&self) -> PathBuf {
        match self.path.file_name() {
            Some(_) => parent(&self.path).to_owned(),
            None => self.path.join(".."),
        }
    }

    /// Whether it was decoded from `dispatch`, which has its numbers. `root` is the user's path that led to it.
    fn is_from(&self, dispatch: &TracedDispatch, root: usize) -> bool {
        if let (Some(ours), Some(theirs)) = (self.launch(), &dispatch.launch)
            && ours.start_ns.is_some()
        {
            return ours.start_ns == theirs.start_ns;
        }
        // Numbers repeat from run to run, so the two must also have come through one path or lie together.
        let is_near = dispatch.root.is_none_or(|its| its == root)
            || dispatch.folder.starts_with(parent(&self.path));
        is_near && self.archive == super::walk::archive(parent(Path::new(&dispatch.process)))
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        let is_same = |name: &str| have_same_bytes(&self.path.join(name), &other.path.join(name));
        is_same(Self::INDEX) && is_same("code.json") && is_same("occupancy.json")
    }
}

/// Hands each viewer folder to the dispatch that it was decoded from, and returns those that have none.
pub(super) fn attach(
    indexes: &[&Found],
    dispatches: &mut [TracedDispatch],
    warnings: &mut Vec<CaptureWarning>,
) -> Vec<ViewerFolder> {
    let mut by_numbers = HashMap::<_, Vec<&mut TracedDispatch>>::new();
    for dispatch in dispatches {
        let numbers = (Some(dispatch.agent.unwrap_or(0)), dispatch.id);
        by_numbers.entry(numbers).or_default().push(dispatch);
    }
    let mut alone = BTreeMap::<_, Vec<ViewerFolder>>::new();
    for index in indexes {
        let folder = ViewerFolder::around(index);
        let namesakes = by_numbers
            .get_mut(&(folder.agent, folder.id))
            .into_iter()
            .flatten();
        // Each run writes over the viewer folder of the one before.
        let origin = namesakes
            .filter(|dispatch| folder.is_from(dispatch, index.root))
            .max_by_key(|dispatch| {
                let is_near = dispatch.folder.starts_with(parent(&folder.path));
                (is_near, super::walk::modified(dispatch.traces[0].path()))
            });
        if let Some(dispatch) = origin {
            dispatch.viewer_folder.get_or_insert(folder);
            continue;
        }
        let siblings = alone
            .entry((folder.surroundings(), folder.id, folder.agent))
            .or_default();
        match siblings
            .iter()
            .find(|sibling| folder.agent.is_some() && folder.is_copy_of(sibling))
        {
            Some(original) => warnings.push(CaptureWarning::Copy {
                path: folder.path,
                original: original.path.clone(),
            }),
            None => siblings.push(folder),
        }
    }
    let mut alone: Vec<_> = alone.into_values().flatten().collect();
    alone.sort_by(|a, b| (&a.process, a.id, a.agent).cmp(&(&b.process, b.id, b.agent)));
    alone
}

/// Gives each folder the GPUs in the tables that lie beside it, or are among `tables` and lie below those. Without
/// any there, it gets those of all `tables`.
pub(super) fn find_gpus<'a>(folders: impl Iterator<Item = &'a mut ViewerFolder>, tables: &[&Path]) {
    let mut by_surroundings = HashMap::new();
    for folder in folders {
        let gpus = by_surroundings
            .entry(folder.surroundings())
            .or_insert_with_key(|surroundings| gpus_in(surroundings, tables));
        folder.gpus.clone_from(gpus);
    }
}

fn gpus_in(folder: &Path, tables: &[&Path]) -> Arc<[Agent]> {
    let below = tables.iter().filter(|table| table.starts_with(folder));
    let mut paths: BTreeSet<_> = below.map(|table| table.to_path_buf()).collect();
    // The user may have named the viewer folder alone.
    for entry in folder.join(".").read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if FileName::parse(&name.to_string_lossy())
            .is_some_and(|name| name.kind == FileKind::Agents)
        {
            paths.insert(folder.join(name));
        }
    }
    if paths.is_empty() {
        paths.extend(tables.iter().map(|table| table.to_path_buf()));
    }
    let tables = paths
        .iter()
        .filter(|path| path.is_file())
        .filter_map(|path| AgentTable::read(path).ok());
    tables.flat_map(|table| table.agents).collect()
}
