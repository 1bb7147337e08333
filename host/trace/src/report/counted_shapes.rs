//! The shape of each dispatch in one counter file: from the process's launches, or else from the file's own columns.

use super::model::{Disturbance, Shape};
use crate::Warnings;
use crate::capture::read_launches;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_capture::rocprof_csv::{AGENTS_SUFFIX, AgentTable, Dispatch};

/// A kernel as one process has it on one GPU: the process id, the agent's label, the symbol, and its resources.
type Loaded = (u64, Arc<str>, Arc<str>, Shape);

#[derive(Debug, Default)]
pub(super) struct CountedShapes {
    /// By dispatch id, the kernel id and the shape. A million dispatches share a few of those.
    launched: HashMap<u64, Arc<(u64, Shape)>>,
    disturbed: HashMap<u64, Vec<Disturbance>>,
    agents: AgentTable,
    /// The target of each agent's label that has been met.
    targets: HashMap<Arc<str>, Option<Arc<str>>>,
    /// For each kernel id, its number among those that the columns do not tell apart, from 1.
    loads: BTreeMap<Loaded, HashMap<u64, usize>>,
}

impl CountedShapes {
    /// Reads what the process whose files start with `prefix` left beside its counters.
    pub(super) fn read(prefix: Option<&Path>, warnings: &mut Warnings) -> Self {
        let mut shapes = Self::default();
        if let Some(prefix) = prefix {
            shapes.read_launches(prefix, warnings);
            shapes.read_agents(prefix, warnings);
        }
        shapes
    }

    fn read_launches(&mut self, prefix: &Path, warnings: &mut Warnings) {
        let mut distinct = BTreeMap::new();
        let unread = read_launches(prefix, |launch| {
            let shared = distinct
                .entry((launch.kernel_id, Shape::of_launch(&launch)))
                .or_insert_with_key(|key| Arc::new(key.clone()));
            self.launched
                .entry(launch.dispatch_id)
                .or_insert_with(|| shared.clone());
            if !launch.disturbed.is_empty() {
                let reasons = self.disturbed.entry(launch.dispatch_id).or_default();
                reasons.extend(launch.disturbed);
            }
        });
        if let Some(warning) = unread {
            warnings.add(warning);
        }
    }

    fn read_agents(&mut self, prefix: &Path, warnings: &mut Warnings) {
        let mut path = prefix.as_os_str().to_owned();
        path.push(format!("_{AGENTS_SUFFIX}"));
        let path = PathBuf::from(path);
        if !path.is_file() {
            return;
        }
        match AgentTable::read(&path) {
            Ok(agents) => self.agents = agents,
            Err(error) => warnings.add(format!("{error}; the counted GPUs' targets are unknown")),
        }
    }

    /// The shape of `row`'s dispatch, and the reasons why it was disturbed.
    pub(super) fn of(&mut self, row: &Dispatch) -> (Shape, &[Disturbance]) {
        // With another kernel id the line is about another run, which had the same prefix.
        if let Some((kernel_id, shape)) = self.launched.get(&row.dispatch_id).map(Arc::as_ref)
            && *kernel_id == row.kernel_id
        {
            let disturbed = self.disturbed.get(&row.dispatch_id);
            return (shape.clone(), disturbed.map_or(&[], Vec::as_slice));
        }
        let mut shape = Shape::of_row(row, self.target(&row.agent));
        shape.code = Some(self.load(row));
        (shape, &[])
    }

    fn target(&mut self, label: &Arc<str>) -> Option<Arc<str>> {
        let find = |label: &Arc<str>| Some(self.agents.find(label)?.gfx.to_string().into());
        let target = self.targets.entry(label.clone()).or_insert_with_key(find);
        target.clone()
    }

    /// The columns say nothing about code, and an autotuner's candidates can agree in all of them but the kernel id.
    /// So each id is taken for other code. Ids differ between ranks and passes, but their order does not.
    fn load(&mut self, row: &Dispatch) -> Arc<str> {
        let resources = Shape {
            grid_size: None,
            ..Shape::of_row(row, None)
        };
        let loaded = (
            row.process_id,
            row.agent.clone(),
            row.kernel_name.clone(),
            resources,
        );
        let numbers = self.loads.entry(loaded).or_default();
        let next = numbers.len() + 1;
        let number = *numbers.entry(row.kernel_id).or_insert(next);
        format!("{LOAD}{number}").into()
    }
}

/// The start of a [`Shape::code`] that only counts a kernel's loads, and so means nothing in another capture.
pub(super) const LOAD: &str = "load ";
