//! Reads a run's table of dispatches: a merge of its files by dispatch id, first within each pass and then across them.

use super::counter_rows::CounterRows;
use super::in_order::{Disorder, InOrder};
use super::{CounterFile, Pass, Run, RunDispatch, RunProcess};
use crate::capture::{TracedDispatch, read_launches};
use crate::launch::{self, Launch};
use crate::rocprof_csv::{CounterReader, DispatchCounters};
use std::collections::{HashMap, VecDeque};
use std::iter::Peekable;
use std::path::Path;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// One file's rows, grouped by dispatch id, lowest first.
struct Source<'a, T>(Peekable<Box<dyn Iterator<Item = Group<T>> + 'a>>);

type Group<T> = Result<(u64, Vec<T>), InputError>;

impl<'a, T: 'a> Source<'a, T> {
    fn new(
        rows: impl Iterator<Item = Result<(u64, T), InputError>> + 'a,
        disorder: Disorder,
    ) -> Self {
        let groups: Box<dyn Iterator<Item = _>> = Box::new(InOrder::new(rows, disorder));
        Self(groups.peekable())
    }

    fn empty() -> Self {
        Self::new(std::iter::empty(), Disorder::default())
    }

    /// The next id. An error counts as id 0, so that it is taken at once.
    fn next_id(&mut self) -> Option<u64> {
        Some(self.0.peek()?.as_ref().map_or(0, |(id, _)| *id))
    }

    /// The rows of the dispatch `id`, which no id in the file lies below.
    fn take(&mut self, id: u64) -> Result<Vec<T>, InputError> {
        if self.next_id() != Some(id) {
            return Ok(Vec::new());
        }
        let (_, rows) = self.0.next().expect("it has a next id")?;
        Ok(rows)
    }
}

fn counter_source<'a>(
    file: &CounterFile,
    warnings: &mut Vec<Warning>,
) -> Result<Source<'a, DispatchCounters>, InputError> {
    let outline = file.outline()?;
    warnings.extend_from_slice(&outline.warnings);
    let parts = CounterReader::open(&file.path)?;
    let rows = parts.map(|part| part.map(|part| (part.dispatch.dispatch_id, part)));
    Ok(Source::new(rows, outline.disorder))
}

/// The launches up to the first line that cannot be read. They only describe results, so that is a warning.
fn launch_source<'a>(path: &Path, warnings: &mut Vec<Warning>) -> Source<'a, Launch> {
    let mut disorder = Disorder::default();
    let mut readable = 0;
    warnings.extend(
        read_launches(path, |launch| {
            disorder.note(launch.dispatch_id);
            readable += 1;
        })
        .map(Warning::from),
    );
    if readable == 0 {
        return Source::empty();
    }
    let launches = launch::Reader::open(path)
        .into_iter()
        .flatten()
        .take(readable);
    let rows = launches.map(|launch| launch.map(|launch| (launch.dispatch_id, launch)));
    Source::new(rows, disorder)
}

/// The open files of one pass.
struct PassReader<'a> {
    process: &'a RunProcess,
    pass: &'a Pass,
    counters: Source<'a, DispatchCounters>,
    counter_rows: CounterRows<'a>,
    launches: Source<'a, Launch>,
    traced: Source<'a, &'a TracedDispatch>,
}

impl<'a> PassReader<'a> {
    fn next_id(&mut self) -> Option<u64> {
        let ids = [
            self.counters.next_id(),
            self.launches.next_id(),
            self.traced.next_id(),
        ];
        ids.into_iter().flatten().min()
    }

    /// The dispatches with the number `id`. A file that was put together from several processes' has more than one.
    fn take(&mut self, id: u64) -> Result<Vec<RunDispatch<'a>>, InputError> {
        let launch = self.launches.take(id)?.into_iter().reduce(Launch::amended);
        let mut dispatches = Vec::new();
        for counted in DispatchCounters::gather(self.counters.take(id)?) {
            let kernel_id = counted.dispatch.kernel_id;
            let mut dispatch = self.counter_rows.dispatch(self.process, self.pass, counted);
            // With another kernel id the line is about another run, which had the same prefix.
            if let Some(launch) = &launch
                && launch.kernel_id == kernel_id
            {
                dispatch.set_launch(launch);
            }
            dispatches.push(dispatch);
        }
        let blank = || RunDispatch::new(self.process, id, self.pass.simulated);
        if let Some(launch) = &launch
            && dispatches.is_empty()
        {
            let mut dispatch = blank();
            dispatch.set_launch(launch);
            let mut gpus = self.pass.gpus.agents.iter();
            dispatch.gpu = gpus.find(|gpu| u64::from(gpu.node.gpu_id) == launch.gpu_id);
            dispatches.push(dispatch);
        }
        for (index, traced) in self.traced.take(id)?.into_iter().enumerate() {
            if index == dispatches.len() {
                dispatches.push(blank());
            }
            dispatches[index].traced = Some(traced);
        }
        Ok(dispatches)
    }
}

/// The iterator of [`Run::dispatches`]. An error is a file that cannot be used, and the other files follow it.
pub struct Dispatches<'a> {
    processes: std::slice::Iter<'a, RunProcess>,
    traced_by_prefix: HashMap<&'a Path, Vec<&'a TracedDispatch>>,
    /// The passes of the process that is being read.
    passes: Vec<PassReader<'a>>,
    ready: VecDeque<Result<RunDispatch<'a>, InputError>>,
    /// The warnings about the files that have been opened so far.
    pub warnings: Vec<Warning>,
    /// The number of files of results that could be used so far, even if they have no rows.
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
        let mut counters = Source::empty();
        if let Some(file) = &pass.counters {
            match counter_source(file, &mut self.warnings) {
                Ok(source) => {
                    counters = source;
                    self.usable_files += 1;
                }
                Err(error) => self.ready.push_back(Err(error)),
            }
        }
        let launches = match &pass.launches {
            Some(path) => launch_source(path, &mut self.warnings),
            None => Source::empty(),
        };
        let traced = self
            .traced_by_prefix
            .remove(pass.prefix.as_path())
            .unwrap_or_default();
        let traced = traced
            .into_iter()
            .map(|dispatch| Ok((dispatch.id, dispatch)));
        PassReader {
            process,
            pass,
            counters,
            counter_rows: CounterRows::default(),
            launches,
            traced: Source::new(traced, Disorder::UNKNOWN),
        }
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
