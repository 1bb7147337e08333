//! Turns a dispatch's sums into the entries of a report. Text is fetched only for entries that are kept.

use super::dispatch::{DispatchAnalysis, TracedInstruction};
use super::flow::Flow;
use super::pass::{
    BarrierSums, ExtraSums, Iterations, PIPES, REASONS, Reason, Trips, WaitLink, kind,
};
use crate::code::Disassembler;
use crate::report::model::{
    Accumulator, Awaited, Barrier, Branch, Cause, Cost, Kind, Loop, Pipe, Site, TimeSplit, Wait,
    ratio, totals,
};
use crate::report::sources::Sources;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::Pc;

/// The number of a wait's accesses that are listed, unless it was asked about.
const MAX_AWAITED: usize = 3;

pub(in crate::report) struct View<'a> {
    pub analysis: &'a DispatchAnalysis,
    pub flow: Flow,
    pub time: TimeSplit,
    pub sources: Sources,
    /// The memory's traffic as a percentage of what a stream reaches, if the kernel's counters measured it.
    pub memory_load: Option<f64>,
    disassembler: Option<&'a Disassembler>,
    /// The part of each pipe's work that no earlier pipe, and no other instruction in the same pipe, overlapped.
    exclusive: [f64; PIPES],
    /// The accesses of each wait.
    ties: BTreeMap<u32, Vec<(u32, WaitLink)>>,
    no_extra: ExtraSums,
    no_barrier: BarrierSums,
    no_iterations: Iterations,
}

/// SIMD time in fractions of a cycle.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct Share {
    pub busy: [f64; PIPES],
    pub exposed: [f64; REASONS],
}

impl Share {
    pub(in crate::report) fn add(&mut self, other: &Self) {
        for (sum, more) in self.busy.iter_mut().zip(other.busy) {
            *sum += more;
        }
        for (sum, more) in self.exposed.iter_mut().zip(other.exposed) {
            *sum += more;
        }
    }

    pub(in crate::report) fn busy_cycles(&self) -> u64 {
        self.busy.iter().sum::<f64>().round() as u64
    }

    pub(in crate::report) fn exposed_cycles(&self) -> u64 {
        self.exposed.iter().sum::<f64>().round() as u64
    }

    pub(in crate::report) fn cause(&self) -> Option<Cause> {
        if self.exposed_cycles() == 0 {
            return None;
        }
        let largest = Reason::all()
            .max_by(|a, b| self.exposed[a.index()].total_cmp(&self.exposed[b.index()]));
        largest.map(Reason::cause)
    }

    fn split(&self) -> TimeSplit {
        let busy = Pipe::ALL
            .iter()
            .zip(self.busy)
            .map(|(pipe, cycles)| (*pipe, cycles.round() as u64));
        TimeSplit::new(
            busy,
            Reason::all()
                .map(|reason| (reason.cause(), self.exposed[reason.index()].round() as u64)),
        )
    }
}

impl<'a> View<'a> {
    pub(in crate::report) fn new(
        analysis: &'a DispatchAnalysis,
        disassembler: Option<&'a Disassembler>,
        sources: Sources,
    ) -> Self {
        let time = analysis.time();
        let exclusive = std::array::from_fn(|pipe| {
            let all: f64 = analysis
                .lines
                .iter()
                .map(|line| line.sums.executing[pipe] as f64)
                .sum();
            time.busy_in(Pipe::ALL[pipe]) as f64 / all.max(1.0)
        });
        let mut ties = BTreeMap::<_, Vec<_>>::new();
        for (access, line) in (0..).zip(&analysis.lines) {
            for (wait, tie) in line.sums.extra.iter().flat_map(|extra| &extra.awaited_by.0) {
                ties.entry(*wait).or_default().push((access, *tie));
            }
        }
        Self {
            analysis,
            flow: Flow::of(analysis),
            time,
            sources,
            memory_load: None,
            disassembler,
            exclusive,
            ties,
            no_extra: ExtraSums::default(),
            no_barrier: BarrierSums::default(),
            no_iterations: Iterations::default(),
        }
    }

    pub(in crate::report) fn line(&self, line: u32) -> &'a TracedInstruction {
        &self.analysis.lines[line as usize]
    }

    pub(in crate::report) fn extra(&self, line: u32) -> &ExtraSums {
        self.line(line)
            .sums
            .extra
            .as_deref()
            .unwrap_or(&self.no_extra)
    }

    pub(in crate::report) fn barrier_sums(&self, line: u32) -> &BarrierSums {
        let sums = self.extra(line).barrier.as_deref();
        sums.unwrap_or(&self.no_barrier)
    }

    fn iterations(&self, line: u32) -> &Iterations {
        let sums = self.extra(line).iterations.as_deref();
        sums.unwrap_or(&self.no_iterations)
    }

    /// The lines that have an address, in its order.
    pub(in crate::report) fn placed(&self) -> impl Iterator<Item = u32> + Clone + use<'a> {
        self.analysis.places.values().copied()
    }

    pub(in crate::report) fn share(&self, lines: impl IntoIterator<Item = u32>) -> Share {
        let mut share = Share::default();
        for sums in lines.into_iter().map(|line| &self.line(line).sums) {
            let busy =
                std::array::from_fn(|pipe| sums.executing[pipe] as f64 * self.exclusive[pipe]);
            share.add(&Share {
                busy,
                exposed: sums.exposed(),
            });
        }
        share
    }

    /// `lines`, those with the most exposed cycles first.
    pub(in crate::report) fn ranked(&self, lines: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_cached_key(|line| {
            (
                Reverse(self.share([*line]).exposed_cycles()),
                Reverse(self.line(*line).sums.waited),
            )
        });
        lines
    }

    pub(in crate::report) fn back_edge(&self, number: usize) -> Pc {
        self.line(self.flow.loops[number].back_edges[0]).at
    }

    pub(in crate::report) fn site_at(
        &self,
        at: Pc,
        instruction: &Instruction,
        number: Option<usize>,
    ) -> Site {
        Site {
            code_object: at.code_object,
            address: at.address,
            text: self
                .analysis
                .code
                .text(at, self.disassembler)
                .unwrap_or_else(|| bare_text(instruction)),
            source: self.source(at),
            in_loop: number.map(|number| self.back_edge(number).address),
            target: instruction.branch_target(at.address),
        }
    }

    fn source(&self, at: Pc) -> Option<String> {
        self.analysis
            .code
            .source(at)
            .map(|(path, line)| format!("{path}:{line}"))
    }

    pub(in crate::report) fn site(&self, line: u32) -> Site {
        self.site_at(
            self.line(line).at,
            &self.line(line).instruction,
            self.flow.innermost[line as usize],
        )
    }

    pub(in crate::report) fn cost(&self, line: u32) -> Cost {
        let share = self.share([line]);
        let sums = &self.line(line).sums;
        Cost {
            site: self.site(line),
            executions: sums.hits,
            exposed_cycles: share.exposed_cycles(),
            cause: share.cause(),
            busy_cycles: share.busy_cycles(),
            waited_cycles: sums.waited,
            delay: sums.delays.distribution(),
        }
    }

    /// The accesses of a wait, those that held it up most first, and then the nearest.
    pub(in crate::report) fn ties(&self, wait: u32) -> Vec<(u32, WaitLink)> {
        let mut ties = self.ties.get(&wait).cloned().unwrap_or_default();
        ties.sort_by_key(|(_, tie)| {
            (
                Reverse((tie.blocked, tie.count)),
                tie.instructions / tie.count.max(1),
            )
        });
        ties
    }

    pub(in crate::report) fn wait(&self, line: u32, in_full: bool) -> Wait {
        let ties = self.ties(line);
        let extra = self.extra(line);
        let awaited = ties
            .iter()
            .take(if in_full { usize::MAX } else { MAX_AWAITED })
            .map(|(access, tie)| Awaited {
                site: self.site(*access),
                count: tie.count,
                distance_instructions: ratio(tie.instructions as f64, tie.count as f64),
                distance_cycles: ratio(tie.cycles as f64, tie.count as f64),
                blocked: tie.blocked,
                latency_cycles: (tie.blocked > 0)
                    .then(|| ratio(tie.latency as f64, tie.blocked as f64)),
            });
        let cycles = extra.cycles.spread();
        let awaited_count = ties.len() as u64;
        Wait {
            cost: self.cost(line),
            cycles,
            blocked: extra.blocked,
            awaited: awaited.collect(),
            awaited_count,
        }
    }

    pub(in crate::report) fn barrier(&self, line: u32) -> Barrier {
        let sums = self.barrier_sums(line);
        let late = sums
            .late_at
            .0
            .iter()
            .max_by_key(|(_, skew)| *skew)
            .filter(|(line, skew)| *line != 0 && *skew > 0);
        // Groups that take turns are late for each other by design, and not for some delay.
        let meets = self.partner(line);
        let late_at = late
            .filter(|_| meets.is_none())
            .map(|(line, _)| self.site(*line));
        Barrier {
            cost: self.cost(line),
            cycles: self.extra(line).cycles.spread(),
            skew_cycles: sums.skew.spread(),
            late_at,
            meets: meets.map(|other| self.line(other).at.address),
        }
    }

    /// The other barrier whose waves those at `barrier` wait for most, if they usually meet waves at another.
    pub(in crate::report) fn partner(&self, barrier: u32) -> Option<u32> {
        let sums = self.barrier_sums(barrier);
        if 2 * sums.mixed_meetings <= sums.skew.count {
            return None;
        }
        let arrivals = sums.last_arrival_at.0.iter();
        let others = arrivals.filter(|(line, _)| *line != barrier && *line != 0);
        others.max_by_key(|(_, skew)| *skew).map(|(line, _)| *line)
    }

    pub(in crate::report) fn branch(&self, line: u32) -> Branch {
        let site = self.site(line);
        let target = site.target.unwrap_or(u64::MAX);
        // A wave goes on at the first instruction that leaves a token, which may lie a little after the target.
        let is_taken = |next: u32| {
            let address = self.line(next).at.address;
            address >= target && (target > site.address || address <= site.address)
        };
        let successors = self.extra(line).successors.0.iter();
        let taken = successors.filter(|(next, _)| *next != 0 && is_taken(*next));
        Branch {
            taken: taken.map(|(_, count)| count).sum(),
            executions: self.line(line).sums.hits,
            site,
        }
    }

    /// The lines that have an address and are of the kind `wanted`.
    pub(in crate::report) fn of_kind(&self, wanted: Kind) -> impl Iterator<Item = u32> + Clone {
        self.placed()
            .filter(move |line| kind(&self.line(*line).instruction) == wanted)
    }

    /// The percentage of the waves' own lives that they spend at `lines`, working or held up.
    pub(in crate::report) fn wave_percent(&self, lines: impl Iterator<Item = u32>) -> f64 {
        let mut cycles = 0.0;
        for line in lines {
            let sums = &self.line(line).sums;
            cycles += sums.waited as f64 + sums.executing.iter().sum::<u64>() as f64;
        }
        100.0 * cycles / self.analysis.wave_cycles.sum().max(1.0)
    }

    /// The loops, hottest first.
    pub(in crate::report) fn hottest_loops(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.flow.loops.len()).collect();
        order.sort_by_cached_key(|number| {
            (
                Reverse(
                    self.share(self.flow.loops[*number].members.iter().copied())
                        .split()
                        .cycles,
                ),
                self.back_edge(*number),
            )
        });
        order
    }

    pub(in crate::report) fn loop_of(&self, number: usize) -> Loop {
        let flow_loop = &self.flow.loops[number];
        let at = self.back_edge(number);
        let timed = self.iterations(flow_loop.back_edges[0]);
        let iterations = self.line(flow_loop.header).sums.hits;
        // An earlier branch that is not taken leaves the rest of the iteration to come.
        let mut all: Accumulator = timed.not_taken;
        let mut trips = Trips::default();
        for edge in flow_loop.back_edges.iter() {
            all.merge(&self.iterations(*edge).taken);
            trips.merge(&self.iterations(*edge).trips);
        }
        let time = self.share(flow_loop.members.iter().copied()).split();
        let mix = totals(
            flow_loop
                .members
                .iter()
                .map(|line| self.line(*line))
                .map(|line| (kind(&line.instruction), line.sums.hits)),
        );
        let matrix = Some(time.busy_in(Pipe::Matrix)).filter(|cycles| *cycles > 0);
        Loop {
            code_object: at.code_object,
            back_edge: at.address,
            header: self.line(flow_loop.header).at.address,
            source: self.source(at),
            depth: flow_loop.depth,
            parent: flow_loop
                .parent
                .map(|parent| self.back_edge(parent).address),
            iterations,
            trips: ratio(iterations as f64, flow_loop.entries.max(1) as f64),
            iteration_cycles: all.spread(),
            iteration_distribution: trips.distribution(),
            iteration_cycles_by_wave: timed.by_wave.spread(),
            prologue_cycles: ratio(timed.prologue, timed.by_wave.count as f64),
            epilogue_cycles: ratio(timed.epilogue, timed.by_wave.count as f64),
            matrix_percent: matrix.map(|cycles| ratio(100.0 * cycles as f64, time.cycles as f64)),
            mix: mix
                .into_iter()
                .map(|(kind, hits)| (kind, ratio(hits as f64, iterations as f64)))
                .collect(),
            time,
        }
    }
}

/// The text of an instruction without LLVM: its mnemonic, and for a wait the counts.
pub(in crate::report) fn bare_text(instruction: &Instruction) -> String {
    let counts = instruction
        .waits()
        .map(|(counter, allowed)| format!(" {counter}({allowed})"));
    [instruction.mnemonic().to_owned()]
        .into_iter()
        .chain(counts)
        .collect()
}
