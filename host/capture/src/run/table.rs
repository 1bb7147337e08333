//! Reads a run's table of dispatches: a merge of its files by dispatch id, first within each pass and then across them.

use super::pass_reader::PassReader;
use super::{Pass, Run, RunDispatch, RunProcess};
use crate::capture::TracedDispatch;
use std::collections::{HashMap, VecDeque};
use std::path::Path;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// The iterator of [`Run::dispatches`]. An error is a file that cannot be used, and the other files follow it.
pub struct Dispatches<'a> {
    processes: std::slice::Iter<'a, RunProcess>,
    traced_by_prefix: HashMap<&'a Path, Vec<&'a TracedDispatch>>,
    /// The passes of the process that is being read.
    passes: Vec<PassReader<'a>>,
    ready: VecDeque<Result<RunDispatch<'a>, InputError>>,
    /// The warnings about the files that have been opened so far.
    pub warnings: Vec<Warning>,
    /// The number of files of results that could be used so far. A file for counters is one even without rows.
    pub usable_files: usize,
}

impl<'a> Dispatches<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let mut traced_by_prefix = HashMap::<_, Vec<_>>::new();
        for dispatch in &run.traced {
            traced_by_prefix
                .entry(dispatch.prefix.as_path())
                .or_default()
                .push(dispatch);
        }
        Self {
            processes: run.processes.iter(),
            traced_by_prefix,
            passes: Vec::new(),
            ready: VecDeque::new(),
            warnings: Vec::new(),
            usable_files: 0,
        }
    }

    fn open(&mut self, process: &'a RunProcess, pass: &'a Pass) -> PassReader<'a> {
        let traced = self.traced_by_prefix.remove(pass.prefix.as_path());
        let mut reader = PassReader::new(
            process,
            pass,
            traced.unwrap_or_default(),
            &mut self.warnings,
        );
        for file in &pass.files {
            match reader.open(file, &mut self.warnings) {
                Ok(has_results) => self.usable_files += usize::from(has_results),
                Err(error) => self.ready.push_back(Err(error)),
            }
        }
        reader
    }

    /// Takes the dispatch `id` from every pass, and joins those that are the same launch.
    fn join_passes(&mut self, id: u64) {
        let mut joined: Vec<RunDispatch<'a>> = Vec::new();
        for pass in &mut self.passes {
            let dispatches = match pass.take(id) {
                Ok(dispatches) => dispatches,
                Err(error) => {
                    self.ready.push_back(Err(error));
                    continue;
                }
            };
            // Two dispatches of one pass are never the same launch.
            let mut candidates: Vec<usize> = (0..joined.len()).collect();
            for dispatch in dispatches {
                match candidates
                    .iter()
                    .position(|index| joined[*index].is_same_launch(&dispatch))
                {
                    Some(position) => joined[candidates.remove(position)].join(dispatch),
                    None => joined.push(dispatch),
                }
            }
        }
        self.ready.extend(joined.into_iter().map(Ok));
    }
}

impl<'a> Iterator for Dispatches<'a> {
    type Item = Result<RunDispatch<'a>, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            if let Some(id) = self.passes.iter_mut().filter_map(PassReader::next_id).min() {
                self.join_passes(id);
                continue;
            }
            let process = self.processes.next()?;
            self.passes.clear();
            for pass in &process.passes {
                let reader = self.open(process, pass);
                self.passes.push(reader);
            }
        }
        self.ready.pop_front()
    }
}
