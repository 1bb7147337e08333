//! The analysis of thread traces.
//!
//! 1. [`pass`] follows the waves of one shader engine as they are decoded, and sums their time by instruction.
//! 2. [`dispatch`] adds up the engines of a dispatch. Its result is called the dispatch's tables.
//! 3. [`kernels`] adds up the dispatches of each kernel, and chooses those that a report describes.
//! 4. [`describe`] turns a chosen dispatch's tables into rankings, loops and [`phases`].
//! 5. [`whole`] extends those tables to the whole dispatch: its [`grid`] and its [`work`], on its [`chip`]. The
//!    [`findings`], the [`verdict`] and the [`caveats`] come from that.
//!
//! # Loops, waits and barriers
//!
//! A **loop** is a cycle in the control flow that waves took, named by the backward branch that closes it. An iteration
//! is a visit to the instruction at which the loop is entered, and `trips` are the iterations for each entry. Cycles
//! for an iteration, the prologue and the epilogue are a wave's own time. A function that a loop calls counts in those,
//! but not in the loop's SIMD time or mix.
//!
//! A **wait** for N needs all but the N youngest accesses on its counter; scalar and flat accesses, which can overtake,
//! only when N is 0. `distance` runs from an access to the wait. `latency` runs from its issue to the end of the wait,
//! and is given only where that access held the wave up. A trace does not say which of several counters came last, so a
//! wait for several is put down to the LDS if it ends within 128 cycles of the LDS access, and else to vector memory,
//! scalar memory and the LDS in that order.
//!
//! **Barrier skew** is the time from the first to the last arrival among traced waves that leave a barrier within 16
//! cycles of each other. From gfx10 on a trace has one SIMD, so it sees only that part of a workgroup.
//!
//! **Occupancy** covers all compute units of the traced engines that ran a wave. Its limits come from the code object
//! and the launch, with its dynamic LDS; from gfx10 on they assume that workgroups share a workgroup processor's LDS. A
//! **region** is the time from one `s_ttracedata` value to the same wave's next.
//!
//! **In-trace counters** are summed over all compute units of the traced engines, in the same 32 parts of the dispatch
//! as occupancy. A sample is spread evenly over the period before it, which is taken to be the least time between two
//! samples. What was counted before the first wave or after the last goes to the first or last part.
//!
//! # Limits
//!
//! Memory grows with the code that ran and the number of kernels, not with the trace or the number of dispatches.
//!
//! | Limit | Past it |
//! |---|---|
//! | 2^20 delays, or 16 million issue slots with work in them, wait for a wave that is behind | A warning; some time is `unattributed` or `no_wave` |
//! | 1,024 pairs of `s_ttracedata` values | A warning; later pairs are not timed |
//! | Marked scopes nested 32 deep, or in 1,024 ways | A warning; others count with the scope around them |
//! | 64 targets of an indirect jump, or waits for one access | Later ones are not linked |
//! | Loops nested 32 deep | Deeper ones count with the loop around them |
//! | `diff`: 64 kernels, with 256 loops and waits each | Other kernels are compared by time and cause only |

mod caveats;
mod chip;
mod code_view;
mod describe;
mod dispatch;
mod findings;
mod flow;
mod grid;
mod kernels;
mod limits;
mod markers;
mod opcodes;
mod pass;
mod phases;
mod scope;
mod source;
#[cfg(test)]
mod tests;
mod verdict;
mod view;
mod whole;
mod work;

pub(super) use chip::only_target;
pub(super) use code_view::CodeView;
pub(super) use dispatch::DispatchAnalysis;
pub(super) use flow::{Edges, Flow};
pub(super) use kernels::Choice;
pub(super) use limits::set_limits;
pub(super) use pass::{EngineAnalysis, PassOptions};
pub(super) use source::{TraceSource, TraceSources};
pub(super) use view::bare_text;

use super::identity::{KernelKey, RowKey};
use super::model::{Dispatch, Kernel, Limiter};
use super::sources::Sources;
use super::{Focus, NoMatch, Query, ReportError};
use crate::Warnings;
use crate::code::Disassembler;
use describe::describe;
use kernels::{Candidate, KernelTable};
use std::collections::{BTreeMap, BTreeSet};
use view::View;
use wavetap_core::isa::{Class, Instruction};
use whole::Whole;

/// The most dispatches that keep their tables, and the most instructions in all of those (about 300 bytes each).
/// Most runs fit, and are decoded once.
const MAX_CACHED_DISPATCHES: usize = 64;
const MAX_CACHED_LINES: usize = 1 << 16;
/// The most kernels that get a limiter. Each may need a dispatch to be decoded again.
const MAX_JUDGED_KERNELS: usize = 64;

/// The traced dispatches of an analysis.
pub(super) struct TraceAnalysis<'a> {
    pub sources: TraceSources<'a>,
    /// The names of traced kernels that the selection left out, to offer if it holds nothing.
    pub unselected_kernels: BTreeSet<String>,
    kernels: KernelTable,
    /// The tables of the first dispatches, by index.
    cache: BTreeMap<usize, DispatchAnalysis>,
}

/// The part of a report that comes from traces.
pub(super) struct TraceReport {
    pub kernels: Vec<Kernel>,
    pub dispatches: Vec<Dispatch>,
    /// The warnings about the source text that the dispatches quote.
    pub warnings: Warnings,
}

impl<'a> TraceAnalysis<'a> {
    pub(super) fn new(sources: TraceSources<'a>) -> Self {
        Self {
            sources,
            unselected_kernels: BTreeSet::new(),
            kernels: KernelTable::default(),
            cache: BTreeMap::new(),
        }
    }

    /// Adds the analysis of `source`.
    pub(super) fn add(&mut self, source: TraceSource<'a>, dispatch: DispatchAnalysis) {
        let index = self.sources.keep(source);
        self.kernels.add(index, &dispatch);
        self.cache
            .retain(|_, cached| cached.lines.len() <= MAX_CACHED_LINES);
        let cached_lines: usize = self.cache.values().map(|cached| cached.lines.len()).sum();
        let fits = self.cache.len() < MAX_CACHED_DISPATCHES
            && cached_lines + dispatch.lines.len() <= MAX_CACHED_LINES;
        // The first is kept whatever its size until another comes: a capture of one dispatch is the usual one.
        if fits || index == 0 {
            self.cache.insert(index, dispatch);
        }
    }

    /// Orders the kernels by `total_time`, which takes a kernel and its first dispatch, where that knows it.
    pub(super) fn order_by(&mut self, total_time: impl Fn(&KernelKey, u64) -> Option<u64>) {
        self.kernels.order_by(total_time);
    }

    /// Gives each kernel the memory's `load` in percent, where its counters tell. A trace only has the bytes asked for.
    pub(super) fn set_memory_loads(&mut self, load: impl Fn(&KernelKey, u64) -> Option<f64>) {
        self.kernels.set_memory_loads(load);
    }

    pub(super) fn count(&self) -> usize {
        self.kernels.dispatch_count()
    }

    /// Every kernel's row, and the first dispatches of `choice` that have what `query` asks for.
    pub(super) fn report(
        &self,
        query: &Query,
        choice: Choice,
        disassembler: Option<&Disassembler>,
    ) -> Result<TraceReport, ReportError> {
        let variants = self.kernels.variants();
        let mut dispatches = Vec::new();
        let mut typical = BTreeMap::new();
        let mut other_loops = Vec::new();
        let mut warnings = Warnings::default();
        for candidate in self.kernels.candidates(choice) {
            if dispatches.len() == query.dispatches {
                break;
            }
            // Tables that are made again last only for this iteration.
            let fresh;
            let tables = match self.cache.get(&candidate.index) {
                Some(cached) if cached.can_answer(query) => cached,
                _ => {
                    fresh = self
                        .sources
                        .analyse(candidate.index, PassOptions::for_query(query))?;
                    &fresh
                }
            };
            let sources = self.sources.source_text(candidate.index, query.source_for);
            let mut view = View::new(tables, disassembler, sources);
            view.memory_load = candidate.memory_load;
            let variant = variants.of(candidate.row);
            let Some(dispatch) = describe(
                &view,
                candidate.index,
                &candidate.row.kernel,
                variant,
                query,
            ) else {
                let loops = view.hottest_loops().into_iter();
                other_loops.extend(loops.map(|number| view.back_edge(number).address));
                continue;
            };
            let entry = (candidate.distance, dispatches.len());
            let best = typical.entry(candidate.row).or_insert(entry);
            *best = entry.min(*best);
            dispatches.push(dispatch);
            for warning in view.sources.into_warnings() {
                warnings.push(warning);
            }
        }
        if dispatches.is_empty() && query.needs_trace() {
            return Err(what_is_missing(query, other_loops).into());
        }
        let limiters = self.limiters(query, &dispatches)?;
        let place_of_typical = |row: &_| typical.get(row).map(|(_, place)| *place);
        let kernels = self.kernels.kernels(&variants, place_of_typical, &limiters);
        Ok(TraceReport {
            kernels,
            dispatches,
            warnings,
        })
    }

    /// The known limiters of the listed kernels' typical dispatches, some of which are already `described`.
    fn limiters(
        &self,
        query: &Query,
        described: &[Dispatch],
    ) -> Result<BTreeMap<&RowKey, Limiter>, ReportError> {
        let mut limiters = BTreeMap::new();
        let typical = self.kernels.candidates(Choice::Typical).into_iter();
        for candidate in typical.take(query.top.min(MAX_JUDGED_KERNELS)) {
            let Candidate { index, row, .. } = candidate;
            let judge = |tables: &DispatchAnalysis| {
                let mut view = View::new(tables, None, Sources::default());
                view.memory_load = candidate.memory_load;
                findings::of(&Whole::of(&view)).0
            };
            let limiter = if let Some(dispatch) = described.iter().find(|it| it.index == index) {
                dispatch.limiter
            } else if let Some(tables) = self.cache.get(&index) {
                judge(tables)
            } else {
                judge(&self.sources.analyse(index, PassOptions::default())?)
            };
            if limiter != Limiter::Unknown {
                limiters.insert(row, limiter);
            }
        }
        Ok(limiters)
    }
}

/// The part of `query` that no dispatch has. `loops` are the addresses at which the dispatches' loops close.
fn what_is_missing(query: &Query, loops: Vec<u64>) -> NoMatch {
    match (query.focus, query.wave) {
        (Some(Focus::Loop(address)), _) if loops.is_empty() => NoMatch::AnyLoop(address),
        (Some(Focus::Loop(address)), _) => NoMatch::Loop(address, loops),
        (_, Some(wave)) => NoMatch::Wave(wave),
        (Some(Focus::Address(address)), _) => NoMatch::Address(address),
        _ => NoMatch::Code,
    }
}

/// Whether the instruction leaves no token in a trace.
fn is_silent(instruction: &Instruction) -> bool {
    matches!(instruction.class(), Class::Skip | Class::Unknown)
}
