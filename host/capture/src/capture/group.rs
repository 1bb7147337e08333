//! Sorts traces into dispatches, and gives each the code objects of its process.

use super::code_file::CodeFile;
use super::names::TraceName;
use super::walk::Found;
use super::{Trace, TracedDispatch, ViewerFolder};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A code object, and whether the user named it.
pub(super) type Offered = (Arc<CodeFile>, bool);

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub(super) fn dispatches(traces: &[&Found], code: &[Offered]) -> Vec<TracedDispatch> {
    let mut dispatches = BTreeMap::new();
    let mut code_by_owner: HashMap<(&Path, String), Arc<[Arc<CodeFile>]>> = HashMap::new();
    for file in traces {
        let (folder, stem) = (
            file.folder(),
            file.path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        let name = TraceName::parse(&stem);
        let key = (folder, name.prefix().to_owned(), name.dispatch, name.agent);
        let dispatch = dispatches.entry(key).or_insert_with(|| TracedDispatch {
            agent: name.agent,
            id: name.dispatch,
            code: code_by_owner
                .entry((folder, name.owner.to_owned()))
                .or_insert_with(|| code_for(folder, &name, code))
                .clone(),
            ..TracedDispatch::beside(file, name.prefix())
        });
        dispatch.traces.push(Trace::file(&file.path, name.engine));
    }
    let mut dispatches: Vec<_> = dispatches.into_values().collect();
    dispatches
        .iter_mut()
        .for_each(|dispatch| dispatch.traces.sort_by_key(|trace| trace.engine));
    dispatches
}

/// The code objects that a trace's waves may have run. Those that the user named come first.
fn code_for(folder: &Path, trace: &TraceName<'_>, code: &[Offered]) -> Arc<[Arc<CodeFile>]> {
    let own = |file: &CodeFile| {
        file.prefix
            .as_deref()
            .is_some_and(|prefix| trace.is_from(prefix))
    };
    let beside = |file: &CodeFile| folder_of(&file.path) == folder;
    // Ids are counted per process, so another process's file would be the wrong code under the right id.
    let is_pid = |prefix: &str| prefix.parse::<u32>().is_ok();
    let foreign = |file: &CodeFile| {
        !own(file) && is_pid(trace.prefix()) && file.prefix.as_deref().is_some_and(is_pid)
    };
    let rank = |file: &CodeFile| (own(file), beside(file));
    let found = || code.iter().filter(|(file, _)| !foreign(file));
    let best = found()
        .filter(|(file, _)| file.id.is_some())
        .map(|(file, _)| rank(file))
        .max();

    let mut chosen: Vec<_> = code
        .iter()
        .filter(|(_, named)| *named)
        .map(|(file, _)| file.clone())
        .collect();
    chosen.sort_by_key(|file| std::cmp::Reverse(rank(file)));
    let fitting = found().filter(|(file, named)| {
        !named
            && if file.id.is_some() {
                Some(rank(file)) == best
            } else {
                beside(file)
            }
    });
    chosen.extend(fitting.map(|(file, _)| file.clone()));
    chosen.into()
}

/// Whether the traces of `container` are among `loose`, as files of the same sizes in the same folder.
pub(super) fn is_cut_out(container: &TracedDispatch, loose: &[TracedDispatch]) -> bool {
    let sizes = |traces: &[Trace]| {
        traces
            .iter()
            .map(|trace| (trace.engine, trace.size()))
            .collect::<Vec<_>>()
    };
    let alike =
        |other: &&TracedDispatch| other.folder == container.folder && other.id == container.id;
    loose
        .iter()
        .filter(alike)
        .any(|other| sizes(&other.traces) == sizes(&container.traces))
}

/// Hands each viewer folder to the dispatch that it was decoded from, and returns those that have none.
pub(super) fn viewer_folders(
    indexes: &[&Found],
    dispatches: &mut [TracedDispatch],
) -> Vec<ViewerFolder> {
    let mut by_name: HashMap<_, Vec<&mut TracedDispatch>> = HashMap::new();
    for dispatch in dispatches {
        by_name
            .entry((Some(dispatch.agent.unwrap_or(0)), dispatch.id))
            .or_default()
            .push(dispatch);
    }
    let mut alone = Vec::new();
    for index in indexes {
        let (folder, mut has_traces) = (ViewerFolder::around(index), false);
        for dispatch in by_name
            .get_mut(&(folder.agent, folder.id))
            .into_iter()
            .flatten()
        {
            // Numbers can repeat from run to run, so the two must also have come through one path or lie together.
            if dispatch.root.is_none_or(|root| root == index.root)
                || dispatch.folder.starts_with(folder_of(&folder.path))
            {
                dispatch
                    .viewer_folder
                    .get_or_insert_with(|| folder.path.clone());
                has_traces = true;
            }
        }
        alone.extend((!has_traces).then_some(folder));
    }
    alone.sort_by(|a, b| (&a.process, a.id, a.agent).cmp(&(&b.process, b.id, b.agent)));
    alone
}

/// Where two dispatches would write files of one name, gives every process a subfolder of its own.
pub(super) fn keep_apart(dispatches: &mut [TracedDispatch]) {
    let mut names = std::collections::HashSet::new();
    let distinct = dispatches.iter().all(|dispatch| {
        names.insert(dispatch.output_name())
            && dispatch
                .traces
                .iter()
                .all(|trace| names.insert(trace.name.clone()))
    });
    if distinct {
        return;
    }
    let mut owners: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for dispatch in dispatches {
        let folders = owners.entry(dispatch.process.clone()).or_default();
        let nth = folders
            .iter()
            .position(|folder| *folder == dispatch.folder)
            .unwrap_or_else(|| {
                folders.push(dispatch.folder.clone());
                folders.len() - 1
            });
        if nth > 0 {
            dispatch.process = format!("{}.{}", dispatch.process, nth + 1);
        }
        let plain = Path::new(&dispatch.process)
            .components()
            .filter(|part| matches!(part, std::path::Component::Normal(_)));
        dispatch.subfolder = plain.collect();
    }
}
