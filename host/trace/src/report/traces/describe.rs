//! Makes one dispatch's part of a report.

use super::pass::{Reason, Wait, keep_slowest, kind, trace_counters};
use super::scope::scope;
use super::view::{Share, View};
use super::whole::Whole;
use super::{caveats, findings, grid, is_silent, markers, phases, verdict};
use crate::report::identity::KernelKey;
use crate::report::model::{
    self, Cost, Delay, Kind, Pipe, Region, Row, SourceCost, WaveDetail, tidy, totals,
};
use crate::report::{Focus, Query};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wavetap_core::sqtt::Pc;

/// Markers are in the order of the program and not of cost, so more of them are kept than of a ranking.
const USUAL_MARKERS: usize = 32;

/// The limit on the length of lists, with a count of the entries that it has cut.
struct Cutter {
    top: usize,
    omitted: BTreeMap<&'static str, u64>,
}

impl Cutter {
    fn first<T, U>(
        &mut self,
        name: &'static str,
        mut all: Vec<T>,
        entry: impl FnMut(T) -> U,
    ) -> Vec<U> {
        self.shorten(name, &mut all, self.top);
        all.into_iter().map(entry).collect()
    }

    fn shorten<T>(&mut self, name: &'static str, list: &mut Vec<T>, length: usize) {
        if list.len() > length {
            self.omitted.insert(name, (list.len() - length) as u64);
            list.truncate(length);
        }
    }
}

/// The dispatch of `kernel` in `view`, or `None` if it lacks what `query` asks about.
pub(in crate::report) fn describe(
    view: &View<'_>,
    index: usize,
    kernel: &KernelKey,
    variant: Option<String>,
    query: &Query,
) -> Option<model::Dispatch> {
    let analysis = view.analysis;
    let scope = scope(view, query.focus)?;
    let wave = match query.wave {
        Some(_) => Some(wave_detail(view, query.top)?),
        None => None,
    };
    let ranked = view.ranked(scope.lines.iter().copied());
    let of_kind = |wanted| {
        ranked
            .iter()
            .copied()
            .filter(|line| kind(&view.line(*line).instruction) == wanted)
            .collect()
    };
    let exposed = ranked
        .iter()
        .copied()
        .take_while(|line| view.share([*line]).exposed_cycles() > 0)
        .collect();
    let all = view.share(0..analysis.lines.len() as u32);
    let stalled = |pipe| all.exposed[Reason::stall(pipe).index()].round() as u64;
    let listed = if query.always_lists {
        &scope.lines
    } else {
        &scope.listed
    };
    let mut branches: Vec<u32> = of_kind(Kind::Branch);
    branches.sort_by_key(|line| Reverse(view.line(*line).sums.hits));
    let whole = Whole::of(view);
    let (limiter, findings) = findings::of(&whole);
    let verdict = verdict::of(&whole, limiter, &findings);
    let caveats = caveats::of(&whole);
    let mut slowest_waves = analysis.slowest.clone();
    keep_slowest(&mut slowest_waves, query.top);
    let mut cut = Cutter {
        top: query.top,
        omitted: BTreeMap::new(),
    };
    let mut grid = whole.grid;
    if let Some(grid) = &mut grid {
        if query.always_lists {
            grid::add_timelines(analysis, grid);
        } else {
            let mut units = std::mem::take(&mut grid.compute_units);
            units.sort_by_key(|unit| Reverse(unit.end));
            grid.compute_units = cut.first("compute_units", units, |unit| unit);
            grid.compute_units
                .sort_by_key(|unit| (unit.engine, unit.cu));
        }
    }
    let mut markers = markers::describe(&analysis.scopes);
    cut.shorten("markers", &mut markers, query.top.max(USUAL_MARKERS));
    let clock_mhz = analysis.clock_mhz();
    let fingerprint = analysis
        .entry()
        .and_then(|line| analysis.code.fingerprint(line.at));
    Some(model::Dispatch {
        index,
        id: analysis.id,
        process: analysis.process.clone(),
        rank: analysis.rank,
        kernel: kernel.name.as_deref().map(str::to_owned),
        variant,
        shape: kernel.shape.clone(),
        disturbed: analysis.disturbed().to_vec(),
        gpu: match &kernel.shape.gpu {
            Some(gpu) => gpu.to_string(),
            None => format!("gfx{}", analysis.info.generation),
        },
        cycles: analysis.cycles(),
        health: analysis.health,
        cut_off: analysis.is_cut_off(),
        microseconds: clock_mhz.map(|mhz| tidy(analysis.cycles() as f64 / mhz)),
        clock_mhz: clock_mhz.map(f64::round),
        code_fingerprint: fingerprint.map(|word| word.to_string()),
        code_is_listing: analysis.code.is_listing(),
        limiter,
        verdict,
        caveats,
        findings,
        chip: analysis.chip.as_ref().map(|facts| facts.chip.clone()),
        grid,
        work: whole.work,
        time: view.time.clone(),
        pipe_stalls: totals(Pipe::ALL.iter().map(|&pipe| (pipe, stalled(pipe)))),
        matrix_modelled: analysis.matrix_modelled,
        simds: analysis.simds.clone(),
        hotspots: cut.first("hotspots", exposed, |line| view.cost(line)),
        source_lines: cut.first(
            "source_lines",
            by_source(view, &scope.lines),
            |((path, line), share)| SourceCost {
                source: format!("{path}:{line}"),
                text: view.sources.line(&path, line),
                exposed_cycles: share.exposed_cycles(),
                cause: share.cause(),
                busy_cycles: share.busy_cycles(),
            },
        ),
        loops: cut.first("loops", scope.loops, |number| view.loop_of(number)),
        waits: cut.first("waits", of_kind(Kind::Wait), |line| {
            view.wait(line, matches!(query.focus, Some(Focus::Address(_))))
        }),
        barriers: cut.first("barriers", of_kind(Kind::Barrier), |line| {
            view.barrier(line)
        }),
        phases: cut.first("phases", phases::runs(view, &scope.lines), |run| {
            phases::describe(view, &run)
        }),
        branches: cut.first("branches", branches, |line| view.branch(line)),
        occupancy: whole.occupancy,
        wave_cycles: analysis.wave_cycles.spread(),
        wave_instructions: analysis.wave_instructions.spread(),
        wave_distribution: analysis.wave_histogram.distribution(),
        slowest_waves,
        trace_counters: trace_counters(
            &analysis.sampled,
            &analysis.counter_names,
            analysis.cycles(),
        ),
        regions: cut.first("regions", regions(view), |region| region),
        markers,
        wave,
        listing: listing(view, listed),
        omitted: cut.omitted,
    })
}

fn by_source(view: &View<'_>, lines: &[u32]) -> Vec<((String, u32), Share)> {
    let mut shares = BTreeMap::<_, Share>::new();
    for &line in lines {
        if let Some(source) = view.analysis.code.source(view.line(line).at) {
            shares.entry(source).or_default().add(&view.share([line]));
        }
    }
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by_key(|(_, share)| Reverse((share.exposed_cycles(), share.busy_cycles())));
    shares
}

fn regions(view: &View<'_>) -> Vec<Region> {
    let mut regions: Vec<_> = view.analysis.regions.by_values.iter().collect();
    regions.sort_by(|a, b| b.1.sum().total_cmp(&a.1.sum()));
    regions
        .into_iter()
        .map(|(&(from, to), samples)| Region {
            from,
            to,
            cycles: samples.spread(),
        })
        .collect()
}

fn wave_detail(view: &View<'_>, top: usize) -> Option<WaveDetail> {
    let watched = view.analysis.watched.as_ref()?;
    let wave = watched.wave?;
    let waited = totals(watched.waited.clone());
    let delay = |wait: &Wait| Delay {
        begin: wait.begin,
        cycles: wait.cycles,
        cause: wait.cause,
        site: (wait.line != 0).then(|| view.site(wait.line)),
    };
    let active_cycles = wave.cycles.saturating_sub(waited.values().sum());
    Some(WaveDetail {
        wave,
        active_cycles,
        waited,
        delays: watched.delays.iter().take(top).map(delay).collect(),
    })
}

/// `lines`, each with the hints after it, which leave no token.
fn listing(view: &View<'_>, lines: &[u32]) -> Vec<Row> {
    const MAX_HINTS: usize = 8;
    let code = &view.analysis.code;
    let mut rows = Vec::<Row>::new();
    let mut previous = (None, None);
    for &index in lines {
        let line = view.line(index);
        let cycle = view.flow.innermost[index as usize];
        let depth = cycle.map_or(0, |cycle| view.flow.loops[cycle].depth + 1);
        let function = code.function(line.at);
        let source = code.source(line.at);
        let changed = source.as_ref().filter(|_| source != previous.1);
        let source_text = changed.and_then(|(path, line)| view.sources.line(path, *line));
        rows.push(Row {
            cost: view.cost(index),
            function: function.clone().filter(|_| function != previous.0),
            source_text,
            depth,
        });
        previous = (function, source);
        let after = |at: Pc, size: u32| Pc {
            address: at.address.wrapping_add(size.into()),
            ..at
        };
        let mut at = after(line.at, line.instruction.size());
        for _ in 0..MAX_HINTS {
            let is_hint = |hint: &_| {
                is_silent(hint)
                    && !line.instruction.is_program_end()
                    && !view.analysis.places.contains_key(&at)
            };
            let Some(hint) = code.instruction(at).filter(is_hint) else {
                break;
            };
            let site = model::Site {
                source: None,
                ..view.site_at(at, &hint, cycle)
            };
            let cost = Cost {
                site,
                executions: 0,
                exposed_cycles: 0,
                cause: None,
                busy_cycles: 0,
                waited_cycles: 0,
                delay: None,
            };
            rows.push(Row {
                cost,
                function: None,
                source_text: None,
                depth,
            });
            at = after(at, hint.size());
        }
    }
    rows
}
