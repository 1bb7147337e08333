//! Gathers the files of each prefix into a [`Pass`], and the passes into [`Run`]s.

use super::inventory::{Inventory, ResultFile, parent};
use super::tables;
use super::walk::{archive, modified};
use super::{CaptureWarning, PassedOver, TracedDispatch, ViewerFolder};
use crate::names::{FileKind, PassFolder};
use crate::process::Process;
use crate::run::{Pass, Run, sort_into_runs};
use crate::sidecar::Sidecar;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use wavetap_host::input::InputError;

/// A pass for each prefix that has results, but for those in copies of a recorded folder.
pub(super) fn gather(
    inventory: &Inventory<'_>,
    traced: &[TracedDispatch],
    warnings: &mut Vec<CaptureWarning>,
) -> Vec<Pass> {
    let mut passes = BTreeMap::new();
    for dispatch in traced {
        let pass = passes
            .entry(dispatch.prefix.clone())
            .or_insert_with_key(|prefix| open(prefix, &dispatch.process));
        pass.traced.insert((dispatch.agent, dispatch.id));
        pass.modified = pass.modified.max(modified(dispatch.traces[0].path()));
    }
    #[cfg(feature = "databases")]
    let databases = super::databases::Databases::among(&inventory.results, warnings);
    for result in &inventory.results {
        let path = &result.file.path;
        #[cfg(feature = "databases")]
        if let Some(original) = databases.original_of(result) {
            warnings.push(CaptureWarning::Copy {
                path: path.clone(),
                original: original.to_owned(),
            });
            continue;
        }
        #[cfg(feature = "databases")]
        if result.kind == FileKind::Database {
            let processes = databases.processes(path);
            for process in processes {
                let pass = pass_of(
                    &mut passes,
                    result,
                    if processes.len() > 1 { process } else { "" },
                );
                tables::add_dispatches(pass, path, crate::run::Format::Database(process.clone()));
            }
            continue;
        }
        tables::add(pass_of(&mut passes, result, ""), result.kind, path);
    }
    for pass in passes.values_mut() {
        tables::read_gpus(pass);
    }
    let mut passes = without_copies(passes.into_values(), warnings);
    for member in &inventory.workloads {
        match tables::open_workload(member) {
            Ok(pass) => passes.push(pass),
            Err(cause) => warnings.push(CaptureWarning::PassedOver {
                path: member.path.clone(),
                reason: PassedOver::Unreadable(cause.to_string()),
            }),
        }
    }
    passes
}

/// The pass of the process that wrote `result`. `suffix` tells it from other processes in the same file.
fn pass_of<'a>(
    passes: &'a mut BTreeMap<PathBuf, Pass>,
    result: &ResultFile<'_>,
    suffix: &str,
) -> &'a mut Pass {
    let process = result.process() + &suffix.replace('/', "_");
    let name = result.file.within.join(&process);
    let pass = passes
        .entry(result.file.folder().join(process))
        .or_insert_with_key(|prefix| open(prefix, &name.to_string_lossy()));
    pass.is_namesake |= !result.addition.is_empty();
    pass
}

/// Reads the files that describe `prefix`, whether or not the user named them.
fn open(prefix: &Path, name: &str) -> Pass {
    let mut pass = Pass {
        prefix: prefix.to_owned(),
        name: name.to_owned(),
        ..Pass::default()
    };
    pass.archive = archive(parent(Path::new(name)));
    let folders = parent(prefix).iter();
    pass.folders = folders
        .filter_map(|folder| PassFolder::parse(folder.to_str()?))
        .collect();
    let launches = FileKind::Launches.path(prefix);
    pass.launches = launches.symlink_metadata().is_ok().then_some(launches);
    match Process::read(prefix) {
        Ok(description) => pass.description = description,
        Err(error) => pass.warnings.push(error.into()),
    }
    if let Some(process) = &pass.description {
        pass.simulated = process.simulated;
        let recorded = process
            .warnings
            .iter()
            .map(|text| CaptureWarning::WhileRecording(format!("while recording: {text}")));
        let failure = process.failure.clone().map(CaptureWarning::ProgramFailed);
        pass.warnings
            .extend(recorded.chain(failure).map(Into::into));
    }
    pass
}

/// A recorded process is in one place only, so a second pass with its description is in a copy of its folder.
fn without_copies(
    passes: impl Iterator<Item = Pass>,
    warnings: &mut Vec<CaptureWarning>,
) -> Vec<Pass> {
    let mut originals = HashMap::<_, PathBuf>::new();
    let mut kept = Vec::new();
    for pass in passes {
        if let Some(process) = &pass.description
            && pass.launcher().is_some()
        {
            let name = pass.prefix.file_name().map(ToOwned::to_owned);
            let folders: Vec<_> = pass.folders.iter().map(ToString::to_string).collect();
            let identity = (
                process.to_json(),
                name,
                folders,
                pass.traced.clone(),
                pass.files.len(),
            );
            let original = originals
                .entry(identity)
                .or_insert_with(|| pass.prefix.clone());
            if *original != pass.prefix {
                warnings.push(CaptureWarning::Copy {
                    path: pass.prefix,
                    original: original.clone(),
                });
                continue;
            }
        }
        kept.push(pass);
    }
    kept
}

/// The runs, oldest first, each with its share of `traced` and `viewer_folders`.
pub(super) fn runs(
    passes: Vec<Pass>,
    traced: &mut Vec<TracedDispatch>,
    viewer_folders: &[ViewerFolder],
) -> Result<Vec<Run>, InputError> {
    let mut sorted = sort_into_runs(passes);
    let counter_names = apply_sidecars(&mut sorted)?;
    let mut owners = HashMap::new();
    for (index, passes) in sorted.iter().enumerate() {
        owners.extend(
            passes
                .iter()
                .map(|pass| (pass.prefix.as_path(), (index, pass))),
        );
    }
    traced.retain(|dispatch| owners.contains_key(dispatch.prefix.as_path()));

    let mut runs: Vec<_> = sorted.iter().cloned().map(Run::of_passes).collect();
    for dispatch in traced {
        let (index, pass) = owners[dispatch.prefix.as_path()];
        dispatch.rank = pass.rank();
        dispatch.simulated = pass.simulated;
        dispatch.recorded_counters = counter_names.get(&pass.prefix).cloned().unwrap_or_default();
        runs[index].traced.push(dispatch.clone());
    }
    place_viewer_folders(&mut runs, viewer_folders);
    Ok(runs)
}

/// Takes from each folder's `wavetap.json` what a pass's own description lacks. Returns the names of the in-trace
/// counters, by prefix.
///
/// Every run writes over that file, so its names and warnings are those of the folder's newest run only.
fn apply_sidecars(runs: &mut [Vec<Pass>]) -> Result<HashMap<PathBuf, Vec<String>>, InputError> {
    let mut counter_names = HashMap::new();
    let mut sidecars = HashMap::new();
    let mut written_over = HashSet::new();
    for passes in runs.iter_mut().rev() {
        for pass in passes.iter_mut() {
            if let Some(process) = pass.run_description() {
                counter_names.insert(pass.prefix.clone(), process.trace_counters.clone());
                continue;
            }
            let folder = parent(&pass.prefix).to_owned();
            if !sidecars.contains_key(&folder) {
                sidecars.insert(folder.clone(), Sidecar::read(&folder)?);
            }
            let Some(sidecar) = &sidecars[&folder] else {
                continue;
            };
            pass.simulated |= sidecar.simulated;
            if !written_over.contains(&folder) {
                counter_names.insert(pass.prefix.clone(), sidecar.trace_counters.clone());
                let recorded = sidecar.warnings.iter().cloned();
                pass.warnings
                    .extend(recorded.map(|text| CaptureWarning::WhileRecording(text).into()));
            }
        }
        let recorded = passes.iter().filter(|pass| pass.description.is_some());
        written_over.extend(recorded.map(|pass| parent(&pass.prefix).to_owned()));
    }
    Ok(counter_names)
}

/// Gives each viewer folder without traces to the newest run that it can be from.
///
/// A run of `record`'s that still has traces has all of them, so a folder that fits none is left from an earlier run.
fn place_viewer_folders(runs: &mut Vec<Run>, folders: &[ViewerFolder]) {
    let mut left_over = BTreeMap::<_, Vec<ViewerFolder>>::new();
    for folder in folders {
        let newest = runs
            .iter_mut()
            .rfind(|run| run.passes().any(|pass| pass.archive == folder.archive));
        match newest {
            Some(run)
                if run.traced.is_empty() || run.passes().all(|pass| pass.launcher().is_none()) =>
            {
                run.viewer_folders.push(folder.clone());
            }
            _ => left_over
                .entry(&folder.archive)
                .or_default()
                .push(folder.clone()),
        }
    }
    for (archive, viewer_folders) in left_over {
        let id = viewer_folders[0]
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let is_newest = archive.is_none()
            && runs
                .iter()
                .flat_map(Run::passes)
                .all(|pass| pass.archive.is_some());
        let position = if is_newest { runs.len() } else { 0 };
        runs.insert(
            position,
            Run {
                id,
                viewer_folders,
                ..Run::default()
            },
        );
    }
}
