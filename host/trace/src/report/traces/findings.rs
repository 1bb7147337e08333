//! What to change. Each finding claims SIMD time that no other does, so their gains can be added.
//!
//! | `kind` | Claims |
//! |---|---|
//! | `memory_latency`, `lds_latency`, `scalar_latency` | Exposed waits of that kind |
//! | `barrier`, `dependency`, `fetch`, `wave_end`, `no_wave` | Exposed cycles of that cause |
//! | `memory_pipe`, `lds_pipe`, `alu_stall` | Exposed stalls at that pipe |
//! | `matrix_overhead` | Vector and scalar busy cycles in the hottest loop with matrix instructions |
//! | `vector_work`, `scalar_work` | Those elsewhere |

use super::pass::{Reason, kind};
use super::view::View;
use crate::report::model::{
    Cause, Finding, Kind, Loop, Occupancy, Pipe, Resource, Site, tidy, totals,
};
use wavetap_host::text::grouped;

/// A smaller share of the time makes no finding.
const LEAST_PERCENT: f64 = 3.0;
const MOST_FINDINGS: usize = 5;

struct Finder<'a> {
    view: &'a View<'a>,
    occupancy: &'a Occupancy,
}

/// A finding without its gain.
struct Words {
    title: String,
    evidence: String,
    advice: String,
    address: Option<u64>,
}

type Explain<'a> = &'a dyn Fn() -> Option<Words>;

pub(in crate::report) fn of(view: &View<'_>, occupancy: &Occupancy) -> Vec<Finding> {
    let (finder, time) = (Finder { view, occupancy }, &view.time);
    // Without code, matrix work looks like stalls and no wait has a cause.
    let placed = view.share(view.placed());
    let exposed = |reasons: &[Reason]| {
        reasons
            .iter()
            .map(|reason| placed.exposed[reason.index()])
            .sum::<f64>()
            .round() as u64
    };
    let by = |cause| exposed(&[Reason::of(cause)]);
    let stalled = |pipe| exposed(&[Reason::stall(pipe)]);
    let alu_stalls = [Pipe::Matrix, Pipe::Vector, Pipe::Scalar].map(Reason::stall);
    let matrix_loop = view
        .hottest_loops()
        .into_iter()
        .map(|cycle| view.loop_of(cycle))
        .find(|found| found.matrix_percent.is_some());
    let in_loop = |pipe| {
        matrix_loop
            .as_ref()
            .map_or(0, |found| found.time.busy_in(pipe))
    };
    let elsewhere =
        |pipe| (placed.busy[pipe as usize].round() as u64).saturating_sub(in_loop(pipe));
    let candidates: [(_, u64, Explain<'_>); 14] = [
        ("memory_latency", by(Cause::VectorMemory), &|| {
            finder.latency(Cause::VectorMemory)
        }),
        ("lds_latency", by(Cause::Lds), &|| {
            finder.latency(Cause::Lds)
        }),
        ("scalar_latency", by(Cause::ScalarMemory), &|| {
            finder.latency(Cause::ScalarMemory)
        }),
        ("barrier", by(Cause::Barrier), &|| finder.barrier()),
        ("memory_pipe", stalled(Pipe::VectorMemory), &|| {
            finder.full_pipe(Pipe::VectorMemory)
        }),
        ("lds_pipe", stalled(Pipe::Lds), &|| {
            finder.full_pipe(Pipe::Lds)
        }),
        ("alu_stall", exposed(&alu_stalls), &|| {
            finder.alu_stall(&alu_stalls)
        }),
        ("dependency", by(Cause::Dependency), &|| finder.dependency()),
        ("fetch", by(Cause::Fetch), &|| finder.fetch()),
        ("wave_end", by(Cause::WaveEnd), &|| finder.wave_end()),
        ("no_wave", time.exposed_by(Cause::NoWave), &|| {
            finder.no_wave()
        }),
        (
            "matrix_overhead",
            in_loop(Pipe::Vector) + in_loop(Pipe::Scalar),
            &|| matrix_loop.as_ref().map(matrix_overhead),
        ),
        ("vector_work", elsewhere(Pipe::Vector), &|| {
            finder.work(Pipe::Vector, matrix_loop.as_ref())
        }),
        ("scalar_work", elsewhere(Pipe::Scalar), &|| {
            finder.work(Pipe::Scalar, matrix_loop.as_ref())
        }),
    ];
    let mut candidates = Vec::from_iter(
        candidates
            .into_iter()
            .filter(|(_, gain, _)| time.percent(*gain) >= LEAST_PERCENT),
    );
    candidates.sort_by_key(|(_, gain, _)| std::cmp::Reverse(*gain));
    let finding = |(kind, gain_cycles, explain): (_, _, Explain<'_>)| {
        let (
            Words {
                title,
                evidence,
                advice,
                address,
            },
            gain_percent,
        ) = (explain()?, tidy(time.percent(gain_cycles)));
        Some(Finding {
            kind,
            title,
            evidence,
            advice,
            address,
            gain_cycles,
            gain_percent,
        })
    };
    candidates
        .into_iter()
        .filter_map(finding)
        .take(MOST_FINDINGS)
        .collect()
}

fn matrix_overhead(found: &Loop) -> Words {
    let count = |kind| found.mix.get(&kind).copied().unwrap_or(0.0);
    let [matrix, vector, scalar] = [Kind::Matrix, Kind::Vector, Kind::Scalar]
        .map(count)
        .map(whole);
    Words {
        title: "Other arithmetic runs while the matrix unit idles".to_owned(),
        evidence: format!(
            "An iteration of loop {} has {matrix} matrix, {vector} vector and {scalar} scalar instructions.",
            found.back_edge
        ),
        advice: "Hoist address arithmetic, interleave it with the matrix instructions, or use larger tiles.".to_owned(),
        address: Some(found.back_edge),
    }
}

fn whole(number: f64) -> String {
    grouped(number.round() as u64)
}

fn counted(number: f64, thing: &str) -> String {
    format!(
        "{} {thing}{}",
        whole(number),
        if number.round() == 1.0 { "" } else { "s" }
    )
}

impl Finder<'_> {
    /// The line that has most of the exposed cycles of `reasons`, and its percentage of all time.
    fn worst(&self, reasons: &[Reason]) -> Option<(u32, f64)> {
        let cycles = |line: u32| {
            reasons
                .iter()
                .map(|reason| self.view.line(line).sums.exposed[reason.index()])
                .sum::<f64>()
        };
        let line = self
            .view
            .placed()
            .max_by(|a, b| cycles(*a).total_cmp(&cycles(*b)))?;
        Some((line, self.view.time.percent(cycles(line).round() as u64)))
    }

    /// The mean time that waves were held up at `line`.
    fn delay(&self, line: u32) -> f64 {
        let sums = &self.view.line(line).sums;
        sums.waited as f64 / sums.hits.max(1) as f64
    }

    /// A clause on how to get more waves, if the kernel can.
    fn or_more_waves(&self) -> &'static str {
        let limited_by = |resource| self.occupancy.limited_by.contains(&resource);
        match (
            limited_by(Resource::Lds),
            limited_by(Resource::Vgprs) || limited_by(Resource::Sgprs),
        ) {
            _ if self
                .occupancy
                .room()
                .is_some_and(|room| f64::from(self.occupancy.peak) < room.floor()) =>
            {
                ", or hide it by launching more waves"
            }
            (true, true) => ", or fit more waves with less LDS and fewer registers",
            (true, false) => ", or fit more waves with less LDS",
            (false, true) => ", or fit more waves with fewer registers",
            _ if limited_by(Resource::WorkgroupSize) => {
                ", or fit more waves with smaller workgroups"
            }
            _ => "",
        }
    }

    fn latency(&self, cause: Cause) -> Option<Words> {
        let (view, (line, percent)) = (self.view, self.worst(&[Reason::of(cause)])?);
        let wait = view.wait(line, false);
        let (access, awaited) = (
            wait.awaited.first()?,
            &view.line(view.ties(line).first()?.0).instruction,
        );
        let evidence = format!(
            "{} ({percent:.1}%) waits {} for {}, {} earlier.",
            wait.cost.site.brief(),
            counted(wait.cycles.mean, "cycle"),
            access.site.brief(),
            counted(access.distance_instructions, "instruction"),
        );
        let is_like_load = |later: u32| {
            let later = &view.line(later).instruction;
            kind(later) == kind(awaited) && !later.is_store()
        };
        let has_later_loads = view
            .placed()
            .skip_while(|earlier| *earlier != line)
            .any(is_like_load);
        let advice = match cause {
            Cause::VectorMemory if awaited.mnemonic().starts_with("scratch_") => {
                "Remove the spills or private arrays"
            }
            Cause::VectorMemory if awaited.is_store() => {
                "Put other work between the store and the wait"
            }
            Cause::VectorMemory if wait.cost.site.in_loop.is_some() => "Prefetch further ahead",
            Cause::VectorMemory if has_later_loads => "Issue later loads before this wait",
            Cause::VectorMemory => "Give each wave more loads to keep in flight",
            Cause::Lds => "Put other work between the two",
            _ => "Load arguments and constants early and together",
        };
        let title = match cause {
            Cause::VectorMemory => "Waves wait for memory",
            Cause::Lds => "Waves wait for the LDS",
            _ => "Waves wait for scalar loads",
        };
        Self::words(
            title,
            (wait.cost.site, evidence),
            format!("{advice}{}.", self.or_more_waves()),
        )
    }

    fn barrier(&self) -> Option<Words> {
        let (line, percent) = self.worst(&[Reason::of(Cause::Barrier)])?;
        let barrier = self.view.barrier(line);
        let mut evidence = format!(
            "{} ({percent:.1}%) takes {}",
            barrier.cost.site.brief(),
            counted(self.delay(line), "cycle")
        );
        let late = barrier
            .late_at
            .as_ref()
            .filter(|_| barrier.skew_cycles.mean >= barrier.cycles.mean / 2.0);
        let advice = match late {
            Some(late) => {
                evidence += &format!(
                    ". Waves arrive {} apart, the last held up by {}",
                    counted(barrier.skew_cycles.mean, "cycle"),
                    late.brief()
                );
                "Even out their work, or use fewer barriers."
            }
            None => "Use fewer barriers, or do more work between them.",
        };
        let (title, address) = (
            "Waves wait at barriers".to_owned(),
            Some(barrier.cost.site.address),
        );
        Some(Words {
            title,
            evidence: evidence + ".",
            advice: advice.to_owned(),
            address,
        })
    }

    /// The line with most of `reasons`, and a sentence that says that it `does` so for some cycles.
    fn held_up(&self, reasons: &[Reason], does: &str) -> Option<(Site, String)> {
        let (line, percent) = self.worst(reasons)?;
        let site = self.view.site(line);
        let evidence = format!(
            "The worst, {} ({percent:.1}%), {does} {}.",
            site.brief(),
            counted(self.delay(line), "cycle")
        );
        Some((site, evidence))
    }

    fn words(title: &str, (site, evidence): (Site, String), advice: String) -> Option<Words> {
        Some(Words {
            title: title.to_owned(),
            evidence,
            advice,
            address: Some(site.address),
        })
    }

    fn full_pipe(&self, pipe: Pipe) -> Option<Words> {
        let worst = self.held_up(&[Reason::stall(pipe)], "stalls for")?;
        let is_wide = ["x4", "b128", "x3", "b96"]
            .iter()
            .any(|width| worst.0.mnemonic().contains(width));
        let (title, advice) = match (pipe, is_wide) {
            (Pipe::Lds, true) => (
                "The LDS pipe backs up",
                "Spread the accesses among other work, and check for bank conflicts.",
            ),
            (Pipe::Lds, false) => (
                "The LDS pipe backs up",
                "Use fewer, wider accesses, and check for bank conflicts.",
            ),
            _ if worst.0.text.starts_with("scratch_") => (
                "The memory pipe backs up",
                "Remove the spills or private arrays.",
            ),
            (_, true) => (
                "The memory pipe backs up",
                "Spread the accesses among other work, coalesce them, or move less data.",
            ),
            (_, false) => (
                "The memory pipe backs up",
                "Use fewer, wider accesses, and check that they coalesce.",
            ),
        };
        Self::words(title, worst, advice.to_owned())
    }

    fn alu_stall(&self, reasons: &[Reason]) -> Option<Words> {
        let advice =
            "Look just before it for bursts of memory or LDS accesses, or for slow arithmetic.";
        Self::words(
            "Arithmetic is ready and cannot issue",
            self.held_up(reasons, "stalls for")?,
            advice.to_owned(),
        )
    }

    fn dependency(&self) -> Option<Words> {
        let worst = self.held_up(&[Reason::of(Cause::Dependency)], "is late by")?;
        Self::words(
            "Instructions are not ready to issue",
            worst,
            format!("Interleave independent work{}.", self.or_more_waves()),
        )
    }

    fn fetch(&self) -> Option<Words> {
        let reasons = [Reason::of(Cause::Fetch)];
        let (title, advice) = match self.view.extra(self.worst(&reasons)?.0).starts {
            0 => (
                "Waves wait for code after branches",
                "Unroll short loops, and keep the common path free of taken branches.",
            ),
            _ => (
                "New waves wait for their first instruction",
                "Give each wave more work, or fuse this kernel with a neighbour.",
            ),
        };
        Self::words(
            title,
            self.held_up(&reasons, "is late by")?,
            advice.to_owned(),
        )
    }

    fn wave_end(&self) -> Option<Words> {
        let (line, _) = self.worst(&[Reason::of(Cause::WaveEnd)])?;
        let (site, life) = (self.view.site(line), self.view.analysis.wave_cycles.mean);
        let evidence = format!(
            "{} takes {} of a wave's {} cycles.",
            site.brief(),
            whole(self.delay(line)),
            whole(life)
        );
        let advice = "A wave ends only once its stores are done: store earlier, or give each wave more work.";
        Self::words("Waves are slow to end", (site, evidence), advice.to_owned())
    }

    fn no_wave(&self) -> Option<Words> {
        let (analysis, time) = (self.view.analysis, &self.view.time);
        let unused = analysis
            .simds
            .iter()
            .filter(|simd| simd.time.exposed_by(Cause::NoWave) == simd.time.cycles);
        let (count, cycles) = unused.fold((0, 0), |(count, cycles), simd| {
            (count + 1, simd.time.cycles.saturating_add(cycles))
        });
        let (title, evidence, advice) = if cycles > time.exposed_by(Cause::NoWave) / 2 {
            let evidence = format!(
                "{count} of the {} traced SIMDs never had one.",
                analysis.simds.len()
            );
            (
                "SIMDs get no waves",
                evidence,
                "Launch more or larger workgroups.",
            )
        } else {
            let (mean, life) = (
                self.occupancy.mean,
                counted(analysis.wave_cycles.mean, "cycle"),
            );
            let evidence =
                format!("A SIMD holds {mean:.1} waves on average, and a wave lasts {life}.");
            (
                "SIMDs stand empty between waves",
                evidence,
                "Give each wave more work, or let more workgroups overlap.",
            )
        };
        Some(Words {
            title: title.to_owned(),
            evidence,
            advice: advice.to_owned(),
            address: None,
        })
    }

    /// The instructions of `pipe`, but for those of the loop that has a finding of its own.
    fn work(&self, pipe: Pipe, claimed: Option<&Loop>) -> Option<Words> {
        let view = self.view;
        let cycle = claimed.and_then(|found| {
            (0..view.flow.loops.len())
                .find(|cycle| view.back_edge(*cycle).address == found.back_edge)
        });
        let is_own = |line: &u32| {
            view.line(*line).sums.executing[pipe as usize] > 0
                && cycle.is_none_or(|cycle| !view.flow.holds(cycle, *line))
        };
        let lines = || view.placed().filter(is_own);
        let by_name = totals(lines().map(|line| {
            (
                view.line(line).instruction.mnemonic(),
                view.share([line]).busy_cycles(),
            )
        }));
        let (name, cycles) = by_name.into_iter().max_by_key(|(_, cycles)| *cycles)?;
        let count = lines().map(|line| view.line(line).sums.hits).sum::<u64>() as f64
            / view.analysis.wave_cycles.count.max(1) as f64;
        let place = claimed
            .map(|found| format!(" outside loop {}", found.back_edge))
            .unwrap_or_default();
        let (title, advice) = match pipe {
            Pipe::Scalar => (
                "Scalar instructions run with no vector work beside them",
                "Simplify indexing and control flow, or give each wave more elements.",
            ),
            _ => (
                "Vector instructions keep the SIMDs busy",
                "Drop needless conversions and index arithmetic, or use packed instructions.",
            ),
        };
        let evidence = format!(
            "A wave runs {} of them{place}; the costliest is {name} ({:.1}%).",
            whole(count),
            view.time.percent(cycles)
        );
        Some(Words {
            title: title.to_owned(),
            evidence,
            advice: advice.to_owned(),
            address: None,
        })
    }
}
