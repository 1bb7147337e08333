//! Gathers dispatches and counter results into a report, and keeps the details of only a few.

use super::counters::Counters;
use super::identity::{KernelKey, RowKey, Variants, is_runtime_kernel};
use super::model::{Disturbance, Kernel, Ranks, Report, Samples, TimeSplit, tidy};
use super::view::View;
use super::{DispatchAnalysis, Focus, ReportError, Settings, describe::describe};
use crate::Warnings;
use crate::code::Disassembler;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use wavetap_capture::sidecar::Sidecar;
use wavetap_host::input::InputError;

/// The times of one kernel in each rank or process.
#[derive(Debug, Default)]
pub(super) struct ByProcess(BTreeMap<String, Samples>);

impl ByProcess {
    pub(super) fn add(&mut self, rank: Option<u32>, process: &str, time: f64) {
        let name = rank.map_or_else(
            || format!("process {process}"),
            |rank| format!("rank {rank}"),
        );
        self.0.entry(name).or_default().add(time);
    }

    pub(super) fn merge(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(name, times)| self.0.entry(name).or_default().merge(&times));
    }

    pub(super) fn ranks(&self) -> Option<Ranks> {
        let means = || {
            self.0
                .iter()
                .map(|(name, times)| (name, times.mean))
                .filter(|_| self.0.len() > 1)
        };
        let (fastest, slowest) = (
            means().min_by(|a, b| a.1.total_cmp(&b.1))?,
            means().max_by(|a, b| a.1.total_cmp(&b.1))?,
        );
        let spread = means().map(|(_, mean)| mean).collect::<Samples>().spread();
        Some(Ranks {
            spread,
            fastest: fastest.0.clone(),
            slowest: slowest.0.clone(),
        })
    }
}

#[derive(Debug, Default)]
struct KernelSums {
    first_dispatch: Option<u64>,
    disturbed: BTreeSet<Disturbance>,
    cycles: Samples,
    wave_cycles: Samples,
    rounds: f64,
    time: TimeSplit,
    by_process: ByProcess,
}

impl KernelSums {
    fn add(&mut self, analysis: &DispatchAnalysis) {
        let first = self.first_dispatch.unwrap_or(analysis.id);
        self.first_dispatch = Some(first.min(analysis.id));
        self.disturbed.extend(analysis.disturbed());
        let cycles = analysis.cycles() as f64;
        self.cycles.add(cycles);
        self.by_process
            .add(analysis.rank, &analysis.process, cycles);
        self.wave_cycles.merge(&analysis.wave_cycles);
        self.rounds += analysis.rounds;
        let before = std::mem::take(&mut self.time);
        let time = analysis.time();
        self.time = TimeSplit::new(
            before.busy.into_iter().chain(time.busy),
            before.exposed.into_iter().chain(time.exposed),
        );
    }
}

/// The kinds of row, in the order in which a report lists them and chooses its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// A kernel of the program, with traced waves.
    Traced,
    /// Traced waves whose code is missing.
    Unnamed,
    /// A kernel of the program that missed the traced compute units.
    Missed,
    /// One of HIP's own kernels.
    Runtime,
    /// A dispatch with neither a name nor waves.
    Blank,
}

struct Kept<T> {
    row: RowKey,
    analysis: Rc<DispatchAnalysis>,
    extra: T,
}

/// Makes a [`Report`] from any number of dispatches, in memory that grows only with the number of kernels.
///
/// Each dispatch can bring an extra of type `T`, which is handed back if the report has that dispatch in detail.
pub(super) struct ReportBuilder<'a, T> {
    settings: &'a Settings,
    simulated: bool,
    pub warnings: Warnings,
    count: u64,
    /// The kernels of the dispatches that the settings passed over.
    passed_over: BTreeSet<String>,
    rows: BTreeMap<RowKey, KernelSums>,
    kept: Vec<Kept<T>>,
    counters: Counters,
}

impl<'a, T> ReportBuilder<'a, T> {
    /// An empty report.
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            simulated: false,
            warnings: Warnings::default(),
            count: 0,
            passed_over: BTreeSet::new(),
            rows: BTreeMap::new(),
            kept: Vec::new(),
            counters: Counters::default(),
        }
    }

    /// Adds a dispatch, unless the settings pass over it.
    pub(super) fn add(&mut self, analysis: Rc<DispatchAnalysis>, extra: T) {
        let kernel = analysis.kernel();
        if !self
            .settings
            .wants(analysis.id, analysis.rank, kernel.as_deref())
        {
            self.passed_over.extend(kernel);
            return;
        }
        self.count += 1;
        self.simulated |= analysis.simulated;
        self.warnings.merge(analysis.warnings.clone());
        if analysis.regions.overflowed {
            self.warnings.add(
                "s_ttracedata wrote over 1024 pairs of values; only the first are timed".to_owned(),
            );
        }
        let row = analysis.row();
        self.rows.entry(row.clone()).or_default().add(&analysis);
        self.kept.push(Kept {
            row,
            analysis,
            extra,
        });
        if self.count > self.settings.dispatches as u64 {
            self.thin_out(self.settings.dispatches.saturating_add(8));
        }
    }

    /// How far a dispatch is from being the one to show: one with traced waves, that took its kernel's mean time.
    fn oddness(&self, kept: &Kept<T>) -> (bool, u64) {
        let mean = self.rows[&kept.row].cycles.mean as u64;
        let analysis = &kept.analysis;
        (analysis.simds.is_empty(), analysis.cycles().abs_diff(mean))
    }

    /// The key that orders rows: by kind, then costliest kernel first, and a kernel's clean row before its disturbed.
    fn place(&self, row: &RowKey) -> (Precedence, Reverse<u64>, KernelKey, bool) {
        let sums = &self.rows[row];
        let name = row.kernel.name.as_deref();
        let precedence = match (name, sums.time.cycles > 0) {
            _ if is_runtime_kernel(name) => Precedence::Runtime,
            (Some(_), true) => Precedence::Traced,
            (None, true) => Precedence::Unnamed,
            (Some(_), false) => Precedence::Missed,
            (None, false) => Precedence::Blank,
        };
        let twin = self.rows.get(&row.twin());
        let cost = sums.cycles.sum() + twin.map_or(0.0, |twin| twin.cycles.sum());
        (
            precedence,
            Reverse(cost as u64),
            row.kernel.clone(),
            row.is_disturbed,
        )
    }

    /// Keeps the most typical dispatch of each of the first `most` rows, in their order.
    fn thin_out(&mut self, most: usize) {
        let mut kept = std::mem::take(&mut self.kept);
        // Of two dispatches that are as near to the mean, the later ran with warmer caches.
        kept.reverse();
        kept.sort_by_cached_key(|kept| (self.place(&kept.row), self.oddness(kept)));
        kept.dedup_by(|a, b| a.row == b.row);
        kept.truncate(most);
        self.kept = kept;
    }

    /// Adds a `*_counter_collection.csv` of wavetap or rocprofv3.
    pub(super) fn add_counters(&mut self, path: &Path) -> Result<(), InputError> {
        let sidecar = Sidecar::read(path.parent().unwrap_or(Path::new("")))?;
        self.simulated |= sidecar.is_some_and(|sidecar| sidecar.simulated);
        self.counters.read(path, self.settings, &mut self.warnings)
    }

    /// The report, and the extra of each of its [`dispatches`](Report::dispatches). `disassembler` supplies their text.
    pub(super) fn finish(
        mut self,
        disassembler: Option<&Disassembler>,
    ) -> Result<(Report, Vec<T>), ReportError> {
        let settings = self.settings;
        if self.count > settings.dispatches as u64 || settings.compares {
            self.thin_out(usize::MAX);
        } else {
            self.kept
                .sort_by_key(|kept| is_runtime_kernel(kept.row.kernel.name.as_deref()));
        }
        let variants = Variants::new(self.rows.keys());
        let mut dispatches = Vec::new();
        let mut extras = Vec::new();
        let mut typical = BTreeMap::new();
        let mut loops = Vec::new();
        for kept in std::mem::take(&mut self.kept) {
            if dispatches.len() == settings.dispatches {
                break;
            }
            let view = View::new(&kept.analysis, disassembler);
            let variant = variants.of(&kept.row);
            let Some(dispatch) = describe(&view, &kept.row.kernel, variant, settings) else {
                loops.extend(
                    view.hottest_cycles()
                        .into_iter()
                        .map(|cycle| view.back_edge(cycle).address.to_string()),
                );
                continue;
            };
            let candidate = (self.oddness(&kept), dispatches.len());
            typical
                .entry(kept.row)
                .and_modify(|best| *best = candidate.min(*best))
                .or_insert(candidate);
            dispatches.push(dispatch);
            extras.push(kept.extra);
        }
        let passed_over = self.counters.passed_over;
        let counters = std::mem::take(&mut self.counters).finish();
        let asks = settings.focus.is_some() || settings.wave.is_some();
        if dispatches.is_empty()
            && (asks
                || self.count == 0
                    && counters.is_empty()
                    && (passed_over > 0 || settings.selects()))
        {
            return Err(ReportError::NoMatch(self.explain(&loops)));
        }
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|(row, _)| self.place(row));
        let kernel = |(row, sums): (&RowKey, &KernelSums)| Kernel {
            name: row.kernel.name.as_deref().map(str::to_owned),
            variant: variants.of(row),
            shape: row.kernel.shape.clone(),
            disturbed: sums.disturbed.iter().copied().collect(),
            first_dispatch: sums.first_dispatch.unwrap_or(0),
            typical: typical.get(row).map(|(_, index)| *index),
            cycles: sums.cycles.spread(),
            wave_cycles: sums.wave_cycles.spread(),
            rounds: tidy(sums.rounds),
            time: sums.time.clone(),
            ranks: sums.by_process.ranks(),
        };
        let kernels = rows.into_iter().map(kernel).collect();
        let mut report = Report {
            version: 1,
            simulated: self.simulated,
            warnings: self.warnings,
            dispatch_count: self.count,
            kernels,
            dispatches,
            counters,
            omitted: BTreeMap::new(),
        };
        report.keep_kernels(if settings.compares {
            usize::MAX
        } else {
            settings.top
        });
        Ok((report, extras))
    }

    fn explain(&self, loops: &[String]) -> String {
        let some = |names: Vec<&str>| {
            names
                .into_iter()
                .take(6)
                .map(|name| wavetap_host::text::shortened(name, 60))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match (self.count, self.settings.focus, self.settings.wave) {
            (0, ..) if !self.settings.selects() => {
                "loops, addresses, waves and listings need a thread trace, and the capture has only counters".to_owned()
            }
            (0, ..) if self.passed_over.is_empty() => {
                format!("no dispatch has {}; the plain report lists those that there are", self.settings.selection())
            }
            (0, ..) => format!(
                "no dispatch has {}; the kernels include {}",
                self.settings.selection(),
                some(self.passed_over.iter().map(String::as_str).collect())
            ),
            (_, Some(Focus::Loop(address)), _) if loops.is_empty() => {
                format!("no loop holds address {address}: none ran")
            }
            (_, Some(Focus::Loop(address)), _) => format!(
                "no loop holds address {address}; the hottest close at {}",
                some(loops.iter().map(String::as_str).collect())
            ),
            (_, _, Some(wave)) => format!("wave {wave} was not traced; --all lists some that were"),
            (_, Some(Focus::Address(address)), _) => {
                format!("no traced wave ran an instruction at address {address}; --listing shows those that ran")
            }
            _ => "there is nothing to list, as no traced instruction has an address; the plain report says why"
                .to_owned(),
        }
    }
}
