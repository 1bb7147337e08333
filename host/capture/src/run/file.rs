//! A file that lists dispatches, in any of the formats that have a reader.

use super::in_order::{Disorder, Stragglers};
use super::registers::RegisterBits;
use super::row::{Repeat, Row, Table, TakeRow};
use crate::capture::CaptureWarning;
use crate::rocprof_csv::{scan_counters, scan_kernel_trace};
use crate::{results_json, workload};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// The formats, with those that say most about a dispatch first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    /// One process of a rocpd database, by the end of its tables' names.
    #[cfg(feature = "databases")]
    Database(String),
    ResultsJson,
    CounterCsv,
    KernelTrace,
    /// rocprof-compute's counters.
    Workload,
    /// rocprof-compute's pass for the level counter of this name.
    WorkloadLevel(String),
}

impl Format {
    fn tables(&self) -> &'static [Table] {
        match self {
            #[cfg(feature = "databases")]
            Self::Database(_) => &[Table::Counters, Table::Times],
            Self::ResultsJson => &[Table::Counters, Table::Times],
            Self::CounterCsv | Self::Workload | Self::WorkloadLevel(_) => &[Table::Counters],
            Self::KernelTrace => &[Table::Times],
        }
    }

    pub(super) fn repeat(&self) -> Repeat {
        match self {
            Self::Workload | Self::WorkloadLevel(_) => Repeat::SameCount,
            _ => Repeat::NextInstance,
        }
    }
}

#[derive(Debug)]
pub(crate) struct DispatchFile {
    pub(crate) path: PathBuf,
    pub(crate) format: Format,
    survey: OnceLock<Result<Survey, InputError>>,
}

/// The facts by which passes are sorted into runs and processes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub(crate) counters: BTreeSet<Arc<str>>,
    /// The label of the GPU in the first row.
    pub(crate) first_gpu: Option<Arc<str>>,
    /// The time from the first dispatch to the last, on the machine's clock.
    pub(crate) clock_ns: Option<Range<u64>>,
    pub(crate) registers: RegisterBits,
}

impl Outline {
    fn note(&mut self, row: Row) {
        let dispatch = row.dispatch;
        self.counters
            .extend(row.counters.into_iter().map(|counter| counter.name));
        self.registers.note(&dispatch);
        self.first_gpu.get_or_insert(dispatch.agent);
        if dispatch.start_ns > 0 {
            self.cover(dispatch.start_ns..dispatch.end_ns);
        }
    }

    fn cover(&mut self, time_ns: Range<u64>) {
        let clock = self.clock_ns.get_or_insert(time_ns.clone());
        clock.start = clock.start.min(time_ns.start);
        clock.end = clock.end.max(time_ns.end);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.counters.extend(other.counters.iter().cloned());
        self.registers.merge(&other.registers);
        if self.first_gpu.is_none() {
            self.first_gpu.clone_from(&other.first_gpu);
        }
        if let Some(clock) = &other.clock_ns {
            self.cover(clock.clone());
        }
    }
}

/// The order of one table's rows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RowOrder {
    /// The disorder of all but the stragglers.
    pub(super) disorder: Disorder,
    pub(super) has_stragglers: bool,
}

/// The facts about a file that must be known before its first dispatch is handed on.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) outline: Outline,
    /// The tables that have rows.
    pub(super) tables: BTreeMap<Table, RowOrder>,
    pub(super) warnings: Vec<Warning>,
}

impl DispatchFile {
    pub(crate) fn new(path: PathBuf, format: Format) -> Arc<Self> {
        Arc::new(Self {
            path,
            format,
            survey: OnceLock::new(),
        })
    }

    /// Gives `take` the rows of `tables`, in the file's order. Returns the warnings about them.
    pub(super) fn scan(
        &self,
        tables: &[Table],
        take: TakeRow<'_>,
    ) -> Result<Vec<Warning>, InputError> {
        let path = &self.path;
        let scanned = match &self.format {
            #[cfg(feature = "databases")]
            Format::Database(process) => crate::database::scan(path, process, tables, take),
            Format::ResultsJson => results_json::scan(path, tables, take),
            Format::CounterCsv => scan_counters(path, take),
            Format::KernelTrace => scan_kernel_trace(path, take),
            Format::Workload => workload::scan(path, None, take),
            Format::WorkloadLevel(level) => workload::scan(path, Some(level), take),
        };
        let warnings = scanned.map_err(|problem| InputError::new(path, problem))?;
        let named = warnings
            .into_iter()
            .map(|warning| warning.about(path.display()));
        Ok(named.collect())
    }

    /// Whether it can be used and has rows of `table`.
    pub(super) fn has(&self, table: Table) -> bool {
        self.format.tables().contains(&table)
            && self
                .survey()
                .is_ok_and(|survey| survey.tables.contains_key(&table))
    }

    /// Whether it is there only for counters, so that it is a result even without rows.
    pub(super) fn is_for_counters(&self) -> bool {
        matches!(self.format, Format::CounterCsv | Format::Workload)
    }

    /// A pipe can be read only once.
    pub(super) fn is_pipe(&self) -> bool {
        self.path.exists() && !self.path.is_file()
    }

    /// The survey, for which the whole file is read once. So a damaged file is refused before any of it is used.
    pub(super) fn survey(&self) -> Result<&Survey, InputError> {
        let survey = self.survey.get_or_init(|| self.read_survey());
        survey.as_ref().map_err(InputError::clone)
    }

    fn read_survey(&self) -> Result<Survey, InputError> {
        let mut survey = Survey::default();
        if self.is_pipe() {
            let order = RowOrder {
                disorder: Disorder::UNKNOWN,
                has_stragglers: false,
            };
            let tables = self.format.tables().iter();
            survey.tables.extend(tables.map(|table| (*table, order)));
            return Ok(survey);
        }
        let mut stragglers = BTreeMap::<Table, Stragglers>::new();
        survey.warnings = self.scan(self.format.tables(), &mut |table, row| {
            let id = row.dispatch.dispatch_id;
            let order = survey.tables.entry(table).or_default();
            if stragglers.entry(table).or_default().is_next(id) {
                order.has_stragglers = true;
            } else {
                order.disorder.note(id);
            }
            survey.outline.note(row);
            ControlFlow::Continue(())
        })?;
        if survey.tables.is_empty() && self.is_for_counters() {
            let warning = CaptureWarning::NoCounterRows(self.path.clone());
            survey.warnings.push(warning.into());
        }
        Ok(survey)
    }
}
