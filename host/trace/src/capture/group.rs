//! Sorts traces into dispatches, and gives each the code objects of its process.

use super::code_file::CodeFile;
use super::names::TraceName;
use super::walk::Found;
use super::{Trace, TracedDispatch};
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
        let (folder, stem) = (folder_of(&file.path), file.path.file_stem().unwrap_or_default().to_string_lossy());
        let name = TraceName::parse(&stem);
        let key = (folder, name.prefix().to_owned(), name.dispatch, name.agent);
        let dispatch = dispatches.entry(key).or_insert_with(|| TracedDispatch {
            process: file.within.join(name.prefix()).to_string_lossy().into_owned(),
            agent: name.agent,
            id: name.dispatch,
            folder: folder.to_owned(),
            traces: Vec::new(),
            code: code_by_owner
                .entry((folder, name.owner.to_owned()))
                .or_insert_with(|| code_for(folder, &name, code))
                .clone(),
            subfolder: PathBuf::new(),
        });
        dispatch.traces.push(Trace::file(&file.path, name.engine));
    }
    let mut dispatches: Vec<_> = dispatches.into_values().collect();
    dispatches.iter_mut().for_each(|dispatch| dispatch.traces.sort_by_key(|trace| trace.engine));
    dispatches
}

/// The code objects that a trace's waves may have run. Those that the user named come first.
fn code_for(folder: &Path, trace: &TraceName<'_>, code: &[Offered]) -> Arc<[Arc<CodeFile>]> {
    let own = |file: &CodeFile| file.prefix.as_deref().is_some_and(|prefix| trace.is_from(prefix));
    let beside = |file: &CodeFile| folder_of(&file.path) == folder;
    // Ids are counted per process, so another process's file would be the wrong code under the right id.
    let is_pid = |prefix: &str| prefix.parse::<u32>().is_ok();
    let foreign = |file: &CodeFile| !own(file) && is_pid(trace.prefix()) && file.prefix.as_deref().is_some_and(is_pid);
    let rank = |file: &CodeFile| (own(file), beside(file));
    let found = || code.iter().filter(|(file, _)| !foreign(file));
    let best = found().filter(|(file, _)| file.id.is_some()).map(|(file, _)| rank(file)).max();

    let mut chosen: Vec<_> = code.iter().filter(|(_, named)| *named).map(|(file, _)| file.clone()).collect();
    chosen.sort_by_key(|file| std::cmp::Reverse(rank(file)));
    let fitting = found()
        .filter(|(file, named)| !named && if file.id.is_some() { Some(rank(file)) == best } else { beside(file) });
    chosen.extend(fitting.map(|(file, _)| file.clone()));
    chosen.into()
}

/// Where two dispatches would write files of one name, gives every process a subfolder of its own.
pub(super) fn keep_apart(dispatches: &mut [TracedDispatch]) {
    let mut names = std::collections::HashSet::new();
    let distinct = dispatches.iter().all(|dispatch| {
        names.insert(dispatch.output_name()) && dispatch.traces.iter().all(|trace| names.insert(trace.name.clone()))
    });
    if distinct {
        return;
    }
    let mut owners: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for dispatch in dispatches {
        let folders = owners.entry(dispatch.process.clone()).or_default();
        let nth = folders.iter().position(|folder| *folder == dispatch.folder).unwrap_or_else(|| {
            folders.push(dispatch.folder.clone());
            folders.len() - 1
        });
        if nth > 0 {
            dispatch.process = format!("{}.{}", dispatch.process, nth + 1);
        }
        let plain =
            Path::new(&dispatch.process).components().filter(|part| matches!(part, std::path::Component::Normal(_)));
        dispatch.subfolder = plain.collect();
    }
}
