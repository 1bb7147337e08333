//! Reads the files of one pass side by side, so that a dispatch which is in several of them counts once.

use super::file::{DispatchFile, Format, RowOrder};
use super::in_order::{Disorder, InOrder, Stragglers};
use super::kernels::Kernels;
use super::row::{Row, Table};
use super::stream::RowStream;
use super::{Pass, RunDispatch, RunProcess};
use crate::capture::{TracedDispatch, read_launches};
use crate::launch::{self, Launch};
use crate::rocprof_csv::Dispatch;
use std::iter::Peekable;
use std::path::Path;
use std::sync::Arc;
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

/// One table of one file.
struct TableReader<'a> {
    format: &'a Format,
    table: Table,
    rows: Source<'a, Row>,
    stragglers: Source<'a, Row>,
    kernels: Kernels<'a>,
}

impl<'a> TableReader<'a> {
    fn open(
        file: &'a Arc<DispatchFile>,
        table: Table,
        order: RowOrder,
    ) -> Result<Self, InputError> {
        let source = |takes_stragglers: bool, disorder| {
            let mut stragglers = Stragglers::default();
            let wanted =
                move |id| (order.has_stragglers && stragglers.is_next(id)) == takes_stragglers;
            let rows = RowStream::start(file, table, wanted)?;
            let numbered = rows.map(|row| row.map(|row| (row.dispatch.dispatch_id, row)));
            Ok::<_, InputError>(Source::new(numbered, disorder))
        };
        Ok(Self {
            format: &file.format,
            table,
            rows: source(false, order.disorder)?,
            stragglers: if order.has_stragglers {
                source(true, Disorder::UNKNOWN)?
            } else {
                Source::empty()
            },
            kernels: Kernels::default(),
        })
    }

    fn take(&mut self, id: u64) -> Result<Vec<Row>, InputError> {
        let mut parts = self.rows.take(id)?;
        parts.extend(self.stragglers.take(id)?);
        Ok(Row::gather(parts, self.format.repeat()))
    }
}

/// The launches up to the first line that cannot be read. They only describe results, so that is a warning.
fn launch_source<'a>(path: &Path, warnings: &mut Vec<Warning>) -> Source<'a, Launch> {
    let mut disorder = Disorder::default();
    let mut readable = 0;
    let unread = read_launches(path, |launch| {
        disorder.note(launch.dispatch_id);
        readable += 1;
    });
    warnings.extend(unread.map(Warning::from));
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

/// A dispatch that is being put together.
struct Draft<'a> {
    dispatch: RunDispatch<'a>,
    /// The columns of its first row.
    columns: Dispatch,
    /// The last table that had it.
    table: usize,
}

/// Whether two of rocprofv3's rows with one dispatch id are of one process. A missing column reads as 0.
fn is_same_dispatch(first: &Dispatch, second: &Dispatch) -> bool {
    let agree = |ours, theirs| ours == theirs || ours == 0 || theirs == 0;
    agree(first.kernel_id, second.kernel_id) && agree(first.thread_id, second.thread_id)
}

/// Whether two of rocprof-compute's rows with one dispatch id are the same launch in two passes.
fn is_same_launch(first: &Dispatch, second: &Dispatch) -> bool {
    first.agent == second.agent
        && first.kernel_name == second.kernel_name
        && first.grid_size == second.grid_size
}

/// The open files of one pass.
pub(super) struct PassReader<'a> {
    process: &'a RunProcess,
    pass: &'a Pass,
    /// Whether the process's launches are counted in this pass.
    counts_launches: bool,
    tables: Vec<TableReader<'a>>,
    launches: Source<'a, Launch>,
    traced: Source<'a, &'a TracedDispatch>,
}

impl<'a> PassReader<'a> {
    pub(super) fn new(
        process: &'a RunProcess,
        pass: &'a Pass,
        traced: Vec<&'a TracedDispatch>,
        warnings: &mut Vec<Warning>,
    ) -> Self {
        let traced = traced
            .into_iter()
            .map(|dispatch| Ok((dispatch.id, dispatch)));
        Self {
            process,
            pass,
            counts_launches: process
                .timing_pass()
                .is_none_or(|timing| std::ptr::eq(timing, pass)),
            tables: Vec::new(),
            launches: match &pass.launches {
                Some(path) => launch_source(path, warnings),
                None => Source::empty(),
            },
            traced: Source::new(traced, Disorder::UNKNOWN),
        }
    }

    /// Starts to read one of the pass's files. Returns whether it holds results.
    pub(super) fn open(
        &mut self,
        file: &'a Arc<DispatchFile>,
        warnings: &mut Vec<Warning>,
    ) -> Result<bool, InputError> {
        let survey = file.survey()?;
        warnings.extend_from_slice(&survey.warnings);
        for (table, order) in &survey.tables {
            self.tables.push(TableReader::open(file, *table, *order)?);
        }
        Ok(file.is_for_counters() || !survey.tables.is_empty())
    }

    pub(super) fn next_id(&mut self) -> Option<u64> {
        let tables = self.tables.iter_mut();
        let ids = tables.flat_map(|table| [table.rows.next_id(), table.stragglers.next_id()]);
        ids.chain([self.launches.next_id(), self.traced.next_id()])
            .flatten()
            .min()
    }

    /// The dispatches with the number `id`. A file that was put together from several processes' has more than one.
    pub(super) fn take(&mut self, id: u64) -> Result<Vec<RunDispatch<'a>>, InputError> {
        let launch = self.launches.take(id)?.into_iter().reduce(Launch::amended);
        let mut dispatches = Vec::new();
        for Draft {
            mut dispatch,
            columns,
            ..
        } in self.take_rows(id)?
        {
            // With another kernel id the line is about another run, which had the same prefix.
            let own = launch
                .as_ref()
                .filter(|launch| launch.kernel_id == columns.kernel_id);
            if let Some(launch) = own {
                dispatch.set_launch(launch);
            }
            let is_measured = own.is_some() || !dispatch.counters.is_empty();
            dispatches.push((dispatch, is_measured));
        }
        let blank = || RunDispatch::new(self.process, id, self.pass.simulated);
        if let Some(launch) = &launch
            && dispatches.is_empty()
        {
            let mut dispatch = blank();
            dispatch.set_launch(launch);
            let mut gpus = self.pass.gpus.agents.iter();
            dispatch.gpu = gpus.find(|gpu| u64::from(gpu.node.gpu_id) == launch.gpu_id);
            dispatches.push((dispatch, true));
        }
        for (index, traced) in self.traced.take(id)?.into_iter().enumerate() {
            if index == dispatches.len() {
                dispatches.push((blank(), true));
            }
            let (dispatch, is_measured) = &mut dispatches[index];
            dispatch.traced = Some(traced);
            *is_measured = true;
        }

        let mut finished = Vec::with_capacity(dispatches.len());
        for (mut dispatch, is_measured) in dispatches {
            dispatch.counts_as_launch = self.counts_launches;
            dispatch.own_pass_ns = dispatch.times_ns.first().cloned();
            if !is_measured {
                dispatch.set_undisturbed();
            }
            finished.push(dispatch);
        }
        Ok(finished)
    }

    /// What all tables have about the dispatch `id`.
    fn take_rows(&mut self, id: u64) -> Result<Vec<Draft<'a>>, InputError> {
        let is_workload = self.pass.workload.is_some();
        let mut drafts: Vec<Draft<'a>> = Vec::new();
        for (number, reader) in self.tables.iter_mut().enumerate() {
            let from_other_tables = drafts.len();
            for row in reader.take(id)? {
                let columns = row.dispatch.clone();
                let mut dispatch =
                    reader
                        .kernels
                        .dispatch(self.process, self.pass, reader.table, row);
                if matches!(reader.format, Format::WorkloadLevel(_)) {
                    // rocprof-compute has already joined this pass's other counters with the rest.
                    dispatch.passes = 0;
                }
                let known = if is_workload {
                    drafts
                        .iter_mut()
                        .find(|draft| is_same_launch(&draft.columns, &columns))
                } else {
                    drafts[..from_other_tables].iter_mut().find(|draft| {
                        draft.table != number && is_same_dispatch(&draft.columns, &columns)
                    })
                };
                match known {
                    Some(draft) if is_workload => draft.dispatch.join(dispatch),
                    Some(draft) => {
                        draft.table = number;
                        draft.dispatch.complete(dispatch);
                    }
                    None => drafts.push(Draft {
                        dispatch,
                        columns,
                        table: number,
                    }),
                }
            }
        }
        Ok(drafts)
    }
}
