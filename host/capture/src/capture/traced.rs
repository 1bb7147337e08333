//! A dispatch that has thread traces.

use super::walk::Found;
use super::{CodeFile, Trace, ViewerFolder};
use crate::code::CodeObject;
use crate::launch::{Disturbance, Launch};
use crate::names::DecodedName;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One of the launches in a trace. It is the same on every engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchInTrace {
    /// Its kernel's first instruction.
    pub entry: wavetap_core::sqtt::Pc,
    /// The number of earlier launches of that kernel.
    pub earlier: u32,
}

/// The traces that the engines of one GPU wrote for one dispatch.
#[derive(Clone, Debug)]
pub struct TracedDispatch {
    /// Names the process: its folder within the capture, and the prefix of its files.
    pub process: String,
    /// The rank of the process in a parallel job.
    pub rank: Option<u32>,
    /// The handle of the GPU, if the file names have one.
    pub agent: Option<u64>,
    /// The dispatch's number within its process.
    pub id: u64,
    /// The folder that holds the traces.
    pub folder: PathBuf,
    /// The traces, by engine.
    pub traces: Vec<Trace>,
    /// Whether the simulator made them. Whatever shows or saves them must say so.
    pub simulated: bool,
    /// The launch, if `wavetap record` made the capture. Whatever shows a disturbed trace must say so.
    pub launch: Option<Launch>,
    /// The recorded launches after it that its traces run on through.
    pub later_launches: Vec<Launch>,
    /// The one launch in the traces whose waves are decoded. Without it all are.
    pub only: Option<LaunchInTrace>,
    /// The start of the paths of its process's files.
    pub prefix: PathBuf,
    /// The code objects of its process.
    pub code: Arc<[Arc<CodeFile>]>,
    /// What the user should know about the launch, or the container that the traces are in.
    pub warnings: Arc<[String]>,
    /// The capture's viewer folder for this dispatch.
    pub viewer_folder: Option<ViewerFolder>,
    /// The sampled counters, as `record` named them.
    pub(super) recorded_counters: Vec<String>,
    /// Which of the user's folders the traces are in, unless the user named them.
    pub(super) root: Option<usize>,
    /// Keeps its output apart from that of other processes, where names would collide.
    pub subfolder: PathBuf,
}

impl TracedDispatch {
    /// The dispatch `id`, from parts at hand. Each code object comes with its id and, if the traces have no load
    /// markers and it is known, its load address.
    pub fn new(
        id: u64,
        traces: Vec<Trace>,
        code: impl IntoIterator<Item = (u64, CodeObject, Option<u64>)>,
    ) -> Self {
        let code = code.into_iter().map(|(id, object, load_address)| {
            Arc::new(CodeFile::opened(
                Path::new(&format!("code_object_id_{id}.out")),
                object,
                load_address,
            ))
        });
        Self {
            process: String::new(),
            rank: None,
            agent: None,
            id,
            folder: PathBuf::new(),
            traces,
            simulated: false,
            launch: None,
            later_launches: Vec::new(),
            only: None,
            prefix: PathBuf::new(),
            code: code.collect(),
            warnings: Arc::default(),
            viewer_folder: None,
            recorded_counters: Vec::new(),
            root: None,
            subfolder: PathBuf::new(),
        }
    }

    /// An empty dispatch of the process `prefix`, in the folder of `file`.
    pub(super) fn beside(file: &Found, prefix: &str) -> Self {
        let process = file.within.join(prefix).to_string_lossy().into_owned();
        let root = (!file.named).then_some(file.root);
        Self {
            process,
            folder: file.folder().to_owned(),
            prefix: file.folder().join(prefix),
            root,
            ..Self::new(1, Vec::new(), [])
        }
    }

    /// One `launch` of those in its traces, as a dispatch with the number of the `recorded` one.
    #[must_use]
    pub fn only(&self, launch: LaunchInTrace, recorded: Option<Launch>) -> Self {
        Self {
            id: recorded.as_ref().map_or(self.id, |it| it.dispatch_id),
            launch: recorded,
            later_launches: Vec::new(),
            only: Some(launch),
            // The folder has the waves of all launches.
            viewer_folder: None,
            recorded_counters: self.counter_names(),
            ..self.clone()
        }
    }

    /// The reasons why its traces may hold other work.
    pub fn disturbed(&self) -> &[Disturbance] {
        self.launch.as_ref().map_or(&[], |launch| &launch.disturbed)
    }

    /// The names of the counters that the traces sample. A trace has none, so they come from the files beside it.
    pub fn counter_names(&self) -> Vec<String> {
        if self.recorded_counters.is_empty()
            && let Some(folder) = &self.viewer_folder
            && let Ok(index) = ViewerFolder::index(&folder.path)
        {
            return index.counter_names;
        }
        self.recorded_counters.clone()
    }

    /// How the names of the dispatch's decoded results end, as rocprofv3 has it.
    pub fn output_name(&self) -> DecodedName {
        DecodedName {
            agent: self.agent.unwrap_or(0),
            dispatch: self.id,
        }
    }
}
