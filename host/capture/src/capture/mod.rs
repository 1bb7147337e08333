//! Captures as users have them: a folder that rocprofv3 or `wavetap record` left, loose files, or `.rgp` files.
//!
//! [`Capture::open`] finds the files (`walk`), tells what each is (`inventory`), puts traces and code objects together
//! (`group`), and sorts it all into [`Run`]s (`passes`).

mod code_file;
#[cfg(feature = "databases")]
mod databases;
mod error;
mod group;
mod inventory;
mod launches;
mod offer;
mod part;
mod passes;
mod rgp;
mod tables;
mod trace;
mod traced;
mod viewer_folder;
mod walk;

pub use code_file::{BadLoadAddress, CodeFile, NamedCode};
pub use error::{CaptureError, CaptureWarning, PassedOver};
pub(crate) use launches::read_launches;
pub use rgp::is_container;
pub use trace::Trace;
pub use traced::{LaunchInTrace, TracedDispatch};
pub use viewer_folder::{Index, IndexEntry, ViewerFolder, or_empty};

use crate::code::{CodeError, CodeObject};
use crate::run::{Pass, Run, RunChoice, RunList};
use inventory::Inventory;
use offer::{Offer, Offered};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walk::{Found, Walk};
use wavetap_host::diagnostic::Warning;

/// The files of one or more profiling runs.
///
/// Whatever adds measurements up reads one [`run`](Self::run), so that a rerun is never averaged with the run before.
/// Whatever treats each trace by itself reads the [`dispatches`](Self::dispatches) of all.
///
/// ```no_run
/// use wavetap_capture::capture::Capture;
///
/// for dispatch in Capture::open(&["results".into()], &[])?.traced()? {
///     println!("dispatch {} of {} has {} traces", dispatch.id, dispatch.process, dispatch.traces.len());
/// }
/// # Ok::<(), wavetap_capture::capture::CaptureError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Capture {
    paths: Vec<PathBuf>,
    runs: Vec<Run>,
    /// The run that the user chose.
    chosen: Option<Run>,
    dispatches: Vec<TracedDispatch>,
    passed_over: Vec<CaptureWarning>,
}

impl Capture {
    /// Finds the results at and below `paths`, and sorts them into runs. No trace is decoded yet.
    ///
    /// `code` adds code objects, or gives the load addresses of those that are there.
    pub fn open(paths: &[PathBuf], code: &[NamedCode]) -> Result<Self, CaptureError> {
        let walk = Walk::of(paths)?;
        let inventory = Inventory::of(&walk.files);
        let mut passed_over = [&walk.warnings[..], &inventory.warnings].concat();

        let code = offered_code(code, &inventory.code)?;
        let code = Offer::new(&code);
        let mut dispatches = traced_dispatches(&inventory, &code);
        let mut viewer_folders =
            viewer_folder::attach(&inventory.viewer_indexes, &mut dispatches, &mut passed_over);
        let attached = dispatches
            .iter_mut()
            .filter_map(|dispatch| dispatch.viewer_folder.as_mut());
        viewer_folder::find_gpus(attached.chain(&mut viewer_folders), &inventory.gpu_tables);

        let mut passes = passes::gather(&inventory, &dispatches, &mut passed_over);
        group::attach_sampled_code(&mut passes, &inventory.results, &code);
        let mut runs = passes::runs(passes, &mut dispatches, &viewer_folders)?;
        for run in &mut runs {
            group::keep_apart(&mut run.traced);
        }
        dispatches.retain(|dispatch| {
            walk::archive(inventory::parent(Path::new(&dispatch.process))).is_none()
        });
        group::keep_apart(&mut dispatches);
        Ok(Self {
            paths: paths.to_vec(),
            runs,
            chosen: None,
            dispatches,
            passed_over,
        })
    }

    /// A capture of one run, whose dispatches are at hand.
    pub fn of(mut dispatches: Vec<TracedDispatch>) -> Self {
        group::keep_apart(&mut dispatches);
        let mut passes = BTreeMap::new();
        for dispatch in &dispatches {
            passes.entry(&dispatch.prefix).or_insert_with(|| Pass {
                prefix: dispatch.prefix.clone(),
                name: dispatch.process.clone(),
                simulated: dispatch.simulated,
                ..Pass::default()
            });
        }
        let mut run = Run::of_passes(passes.into_values().collect());
        run.traced.clone_from(&dispatches);
        Self {
            runs: vec![run],
            dispatches,
            ..Self::default()
        }
    }

    /// Its runs, oldest first.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The run that was chosen, or else the newest. A capture without results has an empty one.
    pub fn run(&self) -> &Run {
        static EMPTY: std::sync::LazyLock<Run> = std::sync::LazyLock::new(Run::default);
        self.chosen.as_ref().or(self.runs.last()).unwrap_or(&EMPTY)
    }

    /// Narrows [`run`](Self::run) and [`dispatches`](Self::dispatches) to the run that `choice` names.
    pub fn choose(&mut self, choice: &RunChoice) -> Result<(), CaptureError> {
        let Some(mut run) = choice.among(&self.runs) else {
            return Err(CaptureError::NoSuchRun {
                place: self.place(),
                choice: choice.clone(),
                runs: RunList::of(&self.runs),
            });
        };
        group::keep_apart(&mut run.traced);
        self.dispatches.clone_from(&run.traced);
        self.chosen = Some(run);
        Ok(())
    }

    /// The traced dispatches, by process and number: those of the chosen run, or else of all that no rerun replaced.
    pub fn dispatches(&self) -> &[TracedDispatch] {
        &self.dispatches
    }

    /// The same, or the error for a capture without traces.
    pub fn traced(&self) -> Result<&[TracedDispatch], CaptureError> {
        let place = self.place();
        if !self.dispatches.is_empty() {
            Ok(&self.dispatches)
        } else if self.run().viewer_folders.is_empty() {
            Err(CaptureError::NoTraces {
                place,
                passed_over: self.passed_over.clone(),
            })
        } else {
            Err(CaptureError::OnlyDecoded { place })
        }
    }

    /// The warnings about the files and folders that were left out.
    pub fn passed_over(&self) -> &[CaptureWarning] {
        &self.passed_over
    }

    /// All that a reader of [`run`](Self::run) should know: of other runs, of its recording, and of files left out.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.chosen.is_none() && self.runs.len() > 1 {
            let runs = RunList::of(&self.runs);
            warnings.push(
                CaptureWarning::OtherRuns {
                    place: self.place(),
                    runs,
                }
                .into(),
            );
        }
        warnings.extend(self.run().warnings().cloned());
        warnings.extend(self.passed_over.iter().cloned().map(Warning::from));
        warnings
    }

    /// The paths that it was opened with.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The bytes of the traces of all [`dispatches`](Self::dispatches).
    pub fn size(&self) -> u64 {
        let traces = self.dispatches.iter().flat_map(|dispatch| &dispatch.traces);
        traces.map(Trace::size).sum()
    }

    /// The user's paths, for a message. A shell's wildcard can give thousands.
    fn place(&self) -> String {
        const MAX_NAMED: usize = 3;
        let named = self.paths.iter().take(MAX_NAMED);
        let mut names: Vec<_> = named.map(|path| path.display().to_string()).collect();
        if self.paths.len() > MAX_NAMED {
            names.push("…".to_owned());
        }
        names.join(", ")
    }
}

/// The code objects that the user gave, and then those among the capture's files, which are opened only when needed.
fn offered_code(given: &[NamedCode], found: &[&Found]) -> Result<Vec<Offered>, CaptureError> {
    let named = |path: &Path, opened: Result<CodeObject, CodeError>, load_address| match opened {
        Ok(object) => Ok(Offered {
            file: Arc::new(CodeFile::opened(path, object, load_address)),
            named: true,
            archive: None,
        }),
        Err(cause) => Err(CaptureError::Code {
            path: path.to_owned(),
            cause,
        }),
    };
    let mut offered = Vec::new();
    for code in given {
        offered.push(named(
            &code.path,
            CodeObject::open_lenient(&code.path),
            code.load_address,
        )?);
    }
    let given: Vec<_> = given
        .iter()
        .filter_map(|code| code.path.canonicalize().ok())
        .collect();
    for file in found {
        if !given.is_empty()
            && file
                .path
                .canonicalize()
                .is_ok_and(|real| given.contains(&real))
        {
            continue;
        }
        if file.named {
            offered.push(named(&file.path, CodeObject::open(&file.path), None)?);
        } else {
            offered.push(Offered {
                file: Arc::new(CodeFile::found(&file.path)),
                named: false,
                archive: file.archive(),
            });
        }
    }
    Ok(offered)
}

/// The dispatches of the loose traces, with their launches, and then those in containers.
fn traced_dispatches(inventory: &Inventory<'_>, code: &Offer<'_>) -> Vec<TracedDispatch> {
    let mut dispatches = group::dispatches(&inventory.results, code);
    launches::attach(&mut dispatches);
    let named = Vec::from_iter(code.named.iter().map(|offered| offered.file.clone()));
    let mut contained = Vec::new();
    for file in &inventory.containers {
        contained.extend(rgp::dispatches(file, &named));
    }
    contained.retain(|dispatch| !group::is_cut_out(dispatch, &dispatches));
    dispatches.extend(contained);
    dispatches
}
