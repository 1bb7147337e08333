//! What to change. Each finding claims SIMD time that no other does, so their gains can be added.

use super::model::{Cause, Finding, Kind, Occupancy, Pipe, Resource, Site, tidy, totals};
use super::pass::{Reason, kind};
use super::view::View;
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

pub(super) fn of(view: &View<'_>, occupancy: &Occupancy) -> Vec<Finding> {
    let (finder, time) = (Finder { view, occupancy }, &view.time);
    // Without code, matrix work looks like stalls and no wait has a cause.
    let placed = view.share(view.placed());
    let exposed =
        |reasons: &[Reason]| reasons.iter().map(|reason| placed.exposed[reason.index()]).sum::<f64>().round() as u64;
    let by = |cause| exposed(&[Reason::of(cause)]);
    let stalled = |pipe| exposed(&[Reason::stall(pipe)]);
    let alu_stalls = [Pipe::Matrix, Pipe::Vector, Pipe::Scalar].map(Reason::stall);
    let candidates: [(_, u64, Explain<'_>); 12] = [
        ("memory_latency", by(Cause::VectorMemory), &|| finder.latency(Cause::VectorMemory)),
        ("lds_latency", by(Cause::Lds), &|| finder.latency(Cause::Lds)),
        ("scalar_latency", by(Cause::ScalarMemory), &|| finder.latency(Cause::ScalarMemory)),
        ("barrier", by(Cause::Barrier), &|| finder.barrier()),
        ("memory_pipe", stalled(Pipe::VectorMemory), &|| finder.full_pipe(Pipe::VectorMemory)),
        ("lds_pipe", stalled(Pipe::Lds), &|| finder.full_pipe(Pipe::Lds)),
        ("alu_stall", exposed(&alu_stalls), &|| finder.alu_stall(&alu_stalls)),
        ("dependency", by(Cause::Dependency), &|| finder.dependency()),
        ("fetch", by(Cause::Fetch), &|| finder.fetch()),
        ("wave_end", by(Cause::WaveEnd), &|| finder.wave_end()),
        ("no_wave", time.exposed_by(Cause::NoWave), &|| finder.no_wave()),
        ("instruction_count", placed.busy_cycles().saturating_sub(time.busy_in(Pipe::Matrix)), &|| {
            finder.instruction_count()
        }),
    ];
    let mut candidates =
        Vec::from_iter(candidates.into_iter().filter(|(_, gain, _)| time.percent(*gain) >= LEAST_PERCENT));
    candidates.sort_by_key(|(_, gain, _)| std::cmp::Reverse(*gain));
    let finding = |(kind, gain_cycles, explain): (_, _, Explain<'_>)| {
        let (Words { title, evidence, advice, address }, gain_percent) = (explain()?, tidy(time.percent(gain_cycles)));
        Some(Finding { kind, title, evidence, advice, address, gain_cycles, gain_percent })
    };
    candidates.into_iter().filter_map(finding).take(MOST_FINDINGS).collect()
}

fn whole(number: f64) -> String {
    grouped(number.round() as u64)
}

fn counted(number: f64, thing: &str) -> String {
    format!("{} {thing}{}", whole(number), if number.round() == 1.0 { "" } else { "s" })
}

/// A wait's operands tell it from its neighbours. Those of other instructions only take room.
fn named(site: &Site) -> String {
    format!("{} at {}", if site.text.starts_with("s_wait") { &site.text } else { site.mnemonic() }, site.address)
}

impl Finder<'_> {
    /// The line that has most of the exposed cycles of `reasons`, and its percentage of all time.
    fn worst(&self, reasons: &[Reason]) -> Option<(u32, f64)> {
        let cycles =
            |line: u32| reasons.iter().map(|reason| self.view.line(line).sums.exposed[reason.index()]).sum::<f64>();
        let line = self.view.placed().max_by(|a, b| cycles(*a).total_cmp(&cycles(*b)))?;
        Some((line, self.view.time.percent(cycles(line).round() as u64)))
    }

    /// The mean time that waves were held up at `line`.
    fn delay(&self, line: u32) -> f64 {
        let sums = &self.view.line(line).sums;
        sums.waited as f64 / sums.hits.max(1) as f64
    }

    /// A clause on how to get more waves, if the kernel can.
    fn or_more_waves(&self) -> String {
        let occupancy = self.occupancy;
        let limit = occupancy.limited_by.and_then(|resource| Some((resource, *occupancy.limits.get(&resource)?)));
        match limit {
            Some((_, allowed)) if f64::from(occupancy.peak) < allowed.floor() => {
                ", or launch more waves to hide it".to_owned()
            }
            Some((Resource::Lds, _)) => ", or use less LDS so that more waves hide it".to_owned(),
            Some((Resource::Vgprs | Resource::Sgprs, _)) => {
                ", or use fewer registers so that more waves hide it".to_owned()
            }
            Some((Resource::WorkgroupSize, _)) => ", or fit more waves with smaller workgroups".to_owned(),
            _ => String::new(),
        }
    }

    fn latency(&self, cause: Cause) -> Option<Words> {
        let (line, percent) = self.worst(&[Reason::of(cause)])?;
        let wait = self.view.wait(line, false);
        let access = wait.awaited.first()?;
        let evidence = format!(
            "{} ({percent:.1}%) waits {} for {}, issued {} before.",
            named(&wait.cost.site),
            counted(wait.cycles.mean, "cycle"),
            named(&access.site),
            counted(access.distance_instructions, "instruction"),
        );
        let is_store =
            self.view.ties(line).first().is_some_and(|(access, _)| self.view.line(*access).instruction.is_store());
        let (title, advice) = match cause {
            Cause::VectorMemory if access.site.text.starts_with("scratch_") => {
                ("Waves wait for scratch memory", "Remove the spills or private arrays")
            }
            Cause::VectorMemory if is_store => {
                ("Waves wait for stores", "Avoid reusing or fencing what was just stored")
            }
            Cause::VectorMemory if wait.cost.site.in_loop.is_some() => {
                ("Waves wait for memory", "Prefetch further ahead")
            }
            Cause::VectorMemory => ("Waves wait for memory", "Issue all loads before using any"),
            Cause::Lds => ("Waves wait for the LDS", "Put other work between the access and the wait"),
            _ => ("Waves wait for scalar loads", "Load arguments and constants early and together"),
        };
        let advice = format!("{advice}{}.", self.or_more_waves());
        Some(Words { title: title.to_owned(), evidence, advice, address: Some(wait.cost.site.address) })
    }

    fn barrier(&self) -> Option<Words> {
        let (line, percent) = self.worst(&[Reason::of(Cause::Barrier)])?;
        let barrier = self.view.barrier(line);
        let mut evidence =
            format!("{} ({percent:.1}%) takes {}", named(&barrier.cost.site), counted(self.delay(line), "cycle"));
        let late = barrier.late_at.as_ref().filter(|_| barrier.skew_cycles.mean >= barrier.cycles.mean / 2.0);
        let advice = match late {
            Some(late) => {
                evidence += &format!(
                    "; waves arrive {} apart, the last delayed most by {}",
                    whole(barrier.skew_cycles.mean),
                    named(late)
                );
                "Even out what the waves do between barriers, or use fewer barriers."
            }
            None => "Use fewer barriers, or do more work between them.",
        };
        let (title, address) = ("Waves wait at barriers".to_owned(), Some(barrier.cost.site.address));
        Some(Words { title, evidence: evidence + ".", advice: advice.to_owned(), address })
    }

    /// The line with most of `reasons`, and a sentence that says that it `does` so for some cycles.
    fn held_up(&self, reasons: &[Reason], does: &str) -> Option<(Site, String)> {
        let (line, percent) = self.worst(reasons)?;
        let site = self.view.site(line);
        let evidence =
            format!("Most at {} ({percent:.1}%), which {does} {}.", named(&site), counted(self.delay(line), "cycle"));
        Some((site, evidence))
    }

    fn words(title: &str, (site, evidence): (Site, String), advice: String) -> Option<Words> {
        Some(Words { title: title.to_owned(), evidence, advice, address: Some(site.address) })
    }

    fn full_pipe(&self, pipe: Pipe) -> Option<Words> {
        let worst = self.held_up(&[Reason::stall(pipe)], "stalls for")?;
        let is_wide = ["x4", "b128", "x3", "b96"].iter().any(|width| worst.0.mnemonic().contains(width));
        let (title, advice) = match (pipe, is_wide) {
            (Pipe::Lds, true) => {
                ("The LDS pipe backs up", "Spread the accesses among other work, and check for bank conflicts.")
            }
            (Pipe::Lds, false) => ("The LDS pipe backs up", "Use fewer, wider accesses, and check for bank conflicts."),
            _ if worst.0.text.starts_with("scratch_") => {
                ("The memory pipe backs up", "Remove the spills or private arrays.")
            }
            (_, true) => {
                ("The memory pipe backs up", "Spread the accesses among other work, coalesce them, or move less data.")
            }
            (_, false) => ("The memory pipe backs up", "Use fewer, wider accesses, and check that they coalesce."),
        };
        Self::words(title, worst, advice.to_owned())
    }

    fn alu_stall(&self, reasons: &[Reason]) -> Option<Words> {
        let advice = "Look just before it for bursts of memory or LDS accesses, or for slow arithmetic.";
        Self::words("Arithmetic is ready and cannot issue", self.held_up(reasons, "stalls for")?, advice.to_owned())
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
        let (title, advice) = match self.view.rare(self.worst(&reasons)?.0).starts {
            0 => (
                "Waves wait for code after branches",
                "Unroll short loops, and keep the common path free of taken branches.",
            ),
            _ => (
                "New waves wait for their first instruction",
                "Give each wave more work, or fuse this kernel with a neighbour.",
            ),
        };
        Self::words(title, self.held_up(&reasons, "is late by")?, advice.to_owned())
    }

    fn wave_end(&self) -> Option<Words> {
        let (line, _) = self.worst(&[Reason::of(Cause::WaveEnd)])?;
        let (site, life) = (self.view.site(line), self.view.analysis.wave_cycles.mean);
        let evidence =
            format!("{} takes {} of a wave's {} cycles.", named(&site), whole(self.delay(line)), whole(life));
        let advice = "A wave ends only when its stores are done: store earlier or wider, or give each wave more work.";
        Self::words("Waves are slow to end", (site, evidence), advice.to_owned())
    }

    fn no_wave(&self) -> Option<Words> {
        let (analysis, time) = (self.view.analysis, &self.view.time);
        let unused = analysis.simds.iter().filter(|simd| simd.time.exposed_by(Cause::NoWave) == simd.time.cycles);
        let (count, cycles) =
            unused.fold((0, 0), |(count, cycles), simd| (count + 1, simd.time.cycles.saturating_add(cycles)));
        let (title, evidence, advice) = if cycles > time.exposed_by(Cause::NoWave) / 2 {
            let evidence = format!("{count} of the {} traced SIMDs never had one.", analysis.simds.len());
            ("SIMDs get no waves", evidence, "Launch more or larger workgroups.")
        } else {
            let (mean, life) = (self.occupancy.mean, counted(analysis.wave_cycles.mean, "cycle"));
            let evidence = format!("A SIMD holds {mean:.1} waves on average, and a wave lasts {life}.");
            ("SIMDs stand empty between waves", evidence, "Give each wave more work, or let a second workgroup fit.")
        };
        Some(Words { title: title.to_owned(), evidence, advice: advice.to_owned(), address: None })
    }

    fn instruction_count(&self) -> Option<Words> {
        let view = self.view;
        let hottest = view
            .hottest_cycles()
            .into_iter()
            .map(|cycle| view.loop_of(cycle))
            .find(|found| found.matrix_percent.is_some());
        if let Some(found) = hottest {
            let count = |kind| found.mix.get(&kind).copied().unwrap_or(0.0);
            let [matrix, vector, scalar, lds] =
                [Kind::Matrix, Kind::Vector, Kind::Scalar, Kind::Lds].map(count).map(whole);
            return Some(Words {
                title: "Other instructions run while the matrix unit idles".to_owned(),
                evidence: format!(
                    "Loop {} has {vector} vector, {scalar} scalar and {lds} LDS instructions for {matrix} matrix ones.",
                    found.back_edge
                ),
                advice: "Hoist address arithmetic, use larger tiles, or interleave them with the matrix instructions."
                    .to_owned(),
                address: Some(found.back_edge),
            });
        }
        let other = view.placed().filter(|line| kind(&view.line(*line).instruction) != Kind::Matrix);
        let by_name =
            totals(other.map(|line| (view.line(line).instruction.mnemonic(), view.share([line]).busy_cycles())));
        let (name, cycles) = by_name.into_iter().max_by_key(|(_, cycles)| *cycles)?;
        let counts = view.analysis.health.counts;
        let each = counted(counts.instructions as f64 / counts.waves.max(1) as f64, "instruction");
        Some(Words {
            title: "Instructions take time to issue".to_owned(),
            evidence: format!("A wave runs {each}; {name} takes most ({:.1}%).", view.time.percent(cycles)),
            advice: "Remove work that is not needed, such as repeated index arithmetic, or use packed instructions."
                .to_owned(),
            address: None,
        })
    }
}
