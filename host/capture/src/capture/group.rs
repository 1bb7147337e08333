//! Sorts traces into dispatches, and gives each the code objects of its process.

use super::code_file::CodeFile;
use super::inventory::{ResultFile, parent};
use super::walk::Found;
use super::{Trace, TracedDispatch};
use crate::names::FileKind;
use crate::run::Pass;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A code object that traces may have run.
pub(super) struct Offered {
    pub(super) file: Arc<CodeFile>,
    /// Whether the user named it.
    pub(super) named: bool,
    /// The folder of the replaced run that it belongs to.
    pub(super) archive: Option<PathBuf>,
}

pub(super) fn dispatches(results: &[ResultFile<'_>], code: &[Offered]) -> Vec<TracedDispatch> {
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
                .or_insert_with(|| code_for(file, &result.prefix, agent, code))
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
    code: &[Offered],
) {
    for result in results {
        if !matches!(result.kind, FileKind::RawSamples | FileKind::ResultsJson) {
            continue;
        }
        let prefix = result.file.folder().join(result.process());
        if let Some(pass) = passes.iter_mut().find(|pass| pass.prefix == prefix) {
            pass.samples.code = code_for(result.file, &result.prefix, None, code);
        }
    }
}

/// The code objects that a trace's waves may have run. Those that the user named come first.
fn code_for(
    trace: &Found,
    prefix: &str,
    agent: Option<u64>,
    code: &[Offered],
) -> Arc<[Arc<CodeFile>]> {
    // Where a name has no GPU, a number at the end of its prefix is mistaken for one.
    let longer_prefix = agent.map(|agent| format!("{prefix}_{agent}"));
    let is_own = |file: &CodeFile| {
        file.prefix
            .as_deref()
            .is_some_and(|its| its == prefix || Some(its) == longer_prefix.as_deref())
    };
    let is_beside = |file: &CodeFile| parent(&file.path) == trace.folder();
    let nearness = |file: &CodeFile| (is_own(file), is_beside(file));

    // Ids are counted per process, so another process's file would be the wrong code under the right id.
    let is_pid = |prefix: &str| prefix.parse::<u32>().is_ok();
    let archive = trace.archive();
    let is_foreign = |offered: &Offered| {
        let has_other_pid = !is_own(&offered.file)
            && is_pid(prefix)
            && offered.file.prefix.as_deref().is_some_and(is_pid);
        has_other_pid || (!offered.named && offered.archive != archive)
    };
    let candidates: Vec<_> = code.iter().filter(|offered| !is_foreign(offered)).collect();
    let numbered = candidates
        .iter()
        .filter(|offered| offered.file.id.is_some());
    let nearest = numbered.map(|offered| nearness(&offered.file)).max();

    let named = code.iter().filter(|offered| offered.named);
    let mut chosen: Vec<_> = named.map(|offered| offered.file.clone()).collect();
    chosen.sort_by_key(|file| std::cmp::Reverse(nearness(file)));
    for Offered { file, named, .. } in candidates {
        let fits = match file.id {
            Some(_) => Some(nearness(file)) == nearest,
            None => is_beside(file),
        };
        if fits && !named {
            chosen.push(file.clone());
        }
    }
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
