//! Makes one kernel's part of a report from its samples.

use super::counts::{Counts, Grouped, State};
use super::program::Program;
use super::tally::{Profile, ProfileKey};
use super::typical::TracedWaits;
use crate::report::fit::cut;
use crate::report::model::{
    Cause, KernelSamples, SampleCost, SampledInstruction, SampledLine, SampledLoop, SampledUnits,
};
use crate::report::sources::Sources;
use crate::report::{Focus, Query};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wavetap_core::sampling::{Method, StallReason};

/// The number of a wait's accesses that are listed.
const MAX_AWAITED: usize = 3;
/// The instructions on each side of one that was asked about.
const NEIGHBOURS: u32 = 6;

pub(super) struct View<'a> {
    pub(super) key: &'a ProfileKey,
    pub(super) profile: &'a Profile,
    pub(super) program: Program<'a>,
    pub(super) variant: Option<String>,
    pub(super) sources: Sources,
}

/// The samples at some instructions, with their stalls by cause.
#[derive(Clone, Default)]
struct Sums {
    counts: Counts,
    issued: Grouped,
    stalls: BTreeMap<Cause, Grouped>,
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        self.counts.merge(&other.counts);
        self.issued.merge(&other.issued);
        for (cause, samples) in &other.stalls {
            self.stalls.entry(*cause).or_default().merge(samples);
        }
    }
}

/// The sums of each line that has samples.
struct SumsByLine(BTreeMap<u32, Sums>);

impl SumsByLine {
    fn of(&self, lines: impl IntoIterator<Item = u32>) -> Sums {
        let mut sums = Sums::default();
        for more in lines.into_iter().filter_map(|line| self.0.get(&line)) {
            sums.merge(more);
        }
        sums
    }
}

impl View<'_> {
    /// The kernel's entry, or `None` if it lacks what `query` asks about. `run` has all samples by its method.
    pub(super) fn describe(
        &self,
        run: &Counts,
        traced: &TracedWaits,
        query: &Query,
    ) -> Option<KernelSamples> {
        let listed = match query.focus {
            Some(focus) => self.focused(focus)?,
            None => Vec::new(),
        };
        let sums = self.sums_by_line();
        let whole = sums.of(self.program.all());
        let all = whole.counts.all();
        let is_in_scope = |line: &u32| query.focus.is_none() || listed.binary_search(line).is_ok();
        let sampled = Vec::from_iter(sums.0.keys().copied().filter(is_in_scope));

        let mut omitted = BTreeMap::new();
        let mut hottest = sampled.clone();
        hottest.sort_by_key(|line| Reverse(sums.0[line].counts.count));
        cut("hotspots", &mut hottest, query.top, &mut omitted);
        let mut source_lines = self.by_source(&sampled, &sums);
        cut("source_lines", &mut source_lines, query.top, &mut omitted);
        let mut loops = self.loops(&sums);
        cut("loops", &mut loops, query.top, &mut omitted);

        let instruction = |line: &u32| self.instruction(*line, &sums);
        let has_namesakes = self.variant.is_some();
        let name = self.key.kernel.name.as_deref();
        Some(KernelSamples {
            name: name.map(str::to_owned),
            variant: self.variant.clone(),
            method: self.key.method.name(),
            interval: self.profile.interval,
            share: all.share_of(&run.all()),
            has_addresses: self.program.lines.iter().any(|line| line.at.is_some()),
            lands_after_waits: self.program.lands_after_waits,
            issued: self.is_stochastic().then(|| whole.issued.share_of(&all)),
            stalls: BTreeMap::from_iter(
                whole
                    .stalls
                    .iter()
                    .map(|(cause, samples)| (*cause, samples.share_of(&all))),
            ),
            stall_reasons: stall_reasons(&whole.counts),
            active_lanes: whole.counts.lanes.get(),
            waves_per_unit: whole.counts.waves.get(),
            units: units(&self.profile.units),
            traced: name.and_then(|name| traced.check(name, has_namesakes, &self.program, &all)),
            hotspots: hottest.iter().map(instruction).collect(),
            source_lines: source_lines
                .into_iter()
                .map(|line| self.source_line(line))
                .collect(),
            loops,
            listing: listed.iter().map(instruction).collect(),
            omitted,
        })
    }

    fn is_stochastic(&self) -> bool {
        self.key.method == Method::Stochastic
    }

    /// The lines that `focus` asks for, in rising order.
    fn focused(&self, focus: Focus) -> Option<Vec<u32>> {
        let program = &self.program;
        let at = |address| {
            let mut lines = program.all();
            lines.find(|line| {
                program
                    .line(*line)
                    .at
                    .is_some_and(|at| at.address == address)
            })
        };
        let lines = match focus {
            Focus::Listing => program.all().collect(),
            Focus::Address(address) => {
                let line = at(address)?;
                program
                    .all()
                    .filter(|other| other.abs_diff(line) <= NEIGHBOURS)
                    .collect()
            }
            Focus::Loop(address) => {
                let line = at(address)?;
                let loops = &program.flow.loops;
                let closed = loops.iter().position(|it| it.back_edges[0] == line);
                let mut members = loops[closed.or(program.flow.innermost[line as usize])?]
                    .members
                    .clone();
                members.sort_unstable();
                members
            }
        };
        Some(lines)
    }

    fn sums_by_line(&self) -> SumsByLine {
        let mut by_line = BTreeMap::new();
        for line in self.program.all() {
            let Some(counts) = self.program.line(line).counts.filter(|it| it.count > 0) else {
                continue;
            };
            let mut sums = Sums {
                counts: counts.clone(),
                ..Sums::default()
            };
            for (state, samples) in &counts.by_state {
                if *state == State::Issued {
                    sums.issued.merge(samples);
                } else if let Some(cause) = self.cause(line, *state) {
                    sums.stalls.entry(cause).or_default().merge(samples);
                }
            }
            by_line.insert(line, sums);
        }
        SumsByLine(by_line)
    }

    /// The cause of a wave's being at `line` in `state`. Without the hardware's reason, only some instructions tell.
    fn cause(&self, line: u32, state: State) -> Option<Cause> {
        let instruction = &self.program.line(line).instruction;
        let State::Stalled(reason) = state else {
            return match self.program.holder(line) {
                Some(holder) if self.program.line(holder).instruction.is_barrier() => {
                    Some(Cause::Barrier)
                }
                Some(holder) => Some(self.program.wait_cause(holder)),
                None => instruction.is_program_end().then_some(Cause::WaveEnd),
            };
        };
        Some(match reason {
            StallReason::WAITCNT => self.program.wait_cause(line),
            StallReason::BARRIER_WAIT => Cause::Barrier,
            StallReason::ARBITER_NOT_WIN | StallReason::ARBITER_WIN_EX_STALL => Cause::PipeStall,
            StallReason::ALU_DEPENDENCY => Cause::Dependency,
            StallReason::INTERNAL_INSTRUCTION if instruction.mnemonic() == "s_nop" => {
                Cause::Dependency
            }
            StallReason::NO_INSTRUCTION_AVAILABLE => Cause::Fetch,
            _ => Cause::Other,
        })
    }

    fn cost(&self, sums: &Sums) -> SampleCost {
        let stalls = sums
            .stalls
            .iter()
            .map(|(cause, samples)| (samples.count(), *cause));
        let not_stalled = sums.counts.count - stalls.clone().map(|(count, _)| count).sum::<u64>();
        let largest = stalls.max_by_key(|(count, cause)| (*count, Reverse(*cause)));
        SampleCost {
            share: sums.counts.all().share_of(&self.profile.total.all()),
            issued: self.is_stochastic().then(|| sums.issued.count()),
            cause: largest
                .filter(|(count, _)| *count > not_stalled)
                .map(|(_, cause)| cause),
            active_lanes: sums.counts.lanes.get(),
        }
    }

    fn instruction(&self, line: u32, sums: &SumsByLine) -> SampledInstruction {
        let program = &self.program;
        let at = program.line(line).at;
        let awaited = program.holder(line).map(|wait| program.awaited(wait));
        let awaited = awaited.into_iter().flatten().take(MAX_AWAITED);
        SampledInstruction {
            text: program.text(line),
            code_object: at.map(|at| at.code_object),
            address: at.map(|at| at.address),
            source: program.source(line),
            in_loop: program.in_loop(line),
            cost: self.cost(&sums.of([line])),
            awaited: awaited.map(|access| program.site(access)).collect(),
        }
    }

    /// The source lines of `lines`, hottest first.
    fn by_source(&self, lines: &[u32], sums: &SumsByLine) -> Vec<(String, Sums)> {
        let mut by_source = BTreeMap::<_, Sums>::new();
        for line in lines {
            if let Some(source) = self.program.source(*line) {
                by_source.entry(source).or_default().merge(&sums.0[line]);
            }
        }
        let mut ranked = Vec::from_iter(by_source);
        ranked.sort_by_key(|(_, sums)| Reverse(sums.counts.count));
        ranked
    }

    fn source_line(&self, (source, sums): (String, Sums)) -> SampledLine {
        let place = source.rsplit_once(':');
        SampledLine {
            text: place.and_then(|(path, line)| self.sources.line(path, line.parse().ok()?)),
            cost: self.cost(&sums),
            source,
        }
    }

    /// The loops that have samples, hottest first.
    fn loops(&self, sums: &SumsByLine) -> Vec<SampledLoop> {
        let program = &self.program;
        let mut loops = Vec::new();
        for (number, found) in program.flow.loops.iter().enumerate() {
            let sums = sums.of(found.members.iter().copied());
            if sums.counts.count == 0 {
                continue;
            }
            let back_edge = program.back_edge(number);
            loops.push(SampledLoop {
                code_object: back_edge.code_object,
                back_edge: back_edge.address,
                header: program.line(found.header).at.map_or(0, |at| at.address),
                source: program.source(found.back_edges[0]),
                parent: found.parent.map(|parent| program.back_edge(parent).address),
                cost: self.cost(&sums),
            });
        }
        loops.sort_by_key(|found| Reverse(found.cost.share.count));
        loops
    }
}

fn stall_reasons(counts: &Counts) -> BTreeMap<&'static str, u64> {
    let mut reasons = BTreeMap::new();
    for (state, samples) in &counts.by_state {
        if let State::Stalled(reason) = state {
            *reasons.entry(reason.name().unwrap_or("NONE")).or_default() += samples.count();
        }
    }
    reasons
}

fn units(counts: &[u64]) -> Option<SampledUnits> {
    let mut counts = counts.to_vec();
    counts.sort_unstable();
    Some(SampledUnits {
        count: counts.len() as u64,
        min: *counts.first()?,
        median: counts[counts.len() / 2],
        max: *counts.last()?,
    })
}
