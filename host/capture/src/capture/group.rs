//! Sorts traces into dispatches, and gives each the code objects of its process.

use super::inventory::ResultFile;
use super::offer::Offer;
use super::{Trace, TracedDispatch};
use crate::names::FileKind;
use crate::run::Pass;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

pub(super) fn dispatches(results: &[ResultFile<'_>], code: &Offer<'_>) -> Vec<TracedDispatch> {
    let mut dispatches = BTreeMap::new();
    let mut code_by_owner = HashMap::new();
    for result in results {
        let FileKind::Trace {
            agent,
            engine,
            dispatch: id,
        } = result.kind
        else {
            continue;
        };
        let file = result.file;
        let process = result.process();
        let key = (file.folder(), process.clone(), id, agent);
        let dispatch = dispatches.entry(key).or_insert_with(|| TracedDispatch {
            agent,
            id,
            code: code_by_owner
                .entry((file.folder(), &result.prefix, agent))
                .or_insert_with(|| code.for_process(file, &result.prefix, agent))
                .clone(),
            ..TracedDispatch::beside(file, &process)
        });
        dispatch.traces.push(Trace::file(&file.path, engine));
    }
    let mut dispatches: Vec<_> = dispatches.into_values().collect();
    for dispatch in &mut dispatches {
        dispatch.traces.sort_by_key(|trace| trace.engine);
    }
    dispatches
}

/// Gives each pass that can have PC samples with addresses the code objects of its process.
pub(super) fn attach_sampled_code(
    passes: &mut [Pass],
    results: &[ResultFile<'_>],
    code: &Offer<'_>,
) {
    let mut by_prefix =
        HashMap::<_, _>::from_iter(passes.iter_mut().map(|pass| (pass.prefix.clone(), pass)));
    for result in results {
        if !matches!(result.kind, FileKind::RawSamples | FileKind::ResultsJson) {
            continue;
        }
        let prefix = result.file.folder().join(result.process());
        if let Some(pass) = by_prefix.get_mut(&prefix) {
            pass.samples.code = code.for_process(result.file, &result.prefix, None);
        }
    }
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

/// Where two dispatches would write files of one name, gives every process a subfolder of its own.
pub(super) fn keep_apart(dispatches: &mut [TracedDispatch]) {
    let mut names = std::collections::HashSet::new();
    let distinct = dispatches.iter().all(|dispatch| {
        names.insert(dispatch.output_name().to_string())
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
