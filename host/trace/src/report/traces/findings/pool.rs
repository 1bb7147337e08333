//! The exposed time that findings have not yet claimed.

use super::draft::count_of;
use crate::report::model::{Cause, Kind, Site};
use crate::report::traces::pass::{REASONS, Reason};
use crate::report::traces::view::View;

pub(super) struct Pool<'a> {
    pub view: &'a View<'a>,
    /// The cycles of each line, by reason.
    exposed: Vec<[f64; REASONS]>,
}

/// Time that a finding has taken.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    /// Its share of all time.
    pub percent: f64,
    /// The line with most of it.
    pub worst: u32,
}

impl<'a> Pool<'a> {
    pub(super) fn new(view: &'a View<'a>) -> Self {
        let lines = view.analysis.lines.iter();
        let mut pool = Self {
            view,
            exposed: lines.map(|line| line.sums.exposed()).collect(),
        };
        for barrier in view.of_kind(Kind::Barrier) {
            if view.partner(barrier).is_none() {
                pool.pass_on(barrier);
            }
        }
        pool
    }

    /// Moves a barrier's time to the delays that made its last waves late. Removing the barrier would not shorten those.
    fn pass_on(&mut self, barrier: u32) {
        let sums = self.view.barrier_sums(barrier);
        let stays = self.view.extra(barrier).cycles;
        let at_barrier = Reason::of(Cause::Barrier).index();
        let from_skew = (sums.skew.mean / stays.mean.max(1.0)).min(1.0);
        let cycles = self.exposed[barrier as usize][at_barrier] * from_skew;
        for &(culprit, skew) in &sums.late_at.0 {
            let own = self.view.line(culprit).sums.exposed();
            let reason = (0..REASONS).max_by(|a, b| own[*a].total_cmp(&own[*b]));
            if let Some(reason) = reason.filter(|reason| culprit != 0 && own[*reason] > 0.0) {
                let moved = cycles * skew as f64 / sums.skew.sum().max(1.0);
                self.exposed[barrier as usize][at_barrier] -= moved;
                self.exposed[culprit as usize][reason] += moved;
            }
        }
    }

    pub(super) fn percent(&self, cycles: f64) -> f64 {
        100.0 * cycles / self.view.time.cycles.max(1) as f64
    }

    /// Takes `share` of each line's time of `reasons`.
    pub(super) fn take_share(
        &mut self,
        reasons: &[Reason],
        share: impl Fn(u32) -> f64,
    ) -> Option<Claim> {
        let mut total = 0.0;
        let mut worst = None;
        let mut most = 0.0;
        for line in self.view.placed() {
            let exposed = &mut self.exposed[line as usize];
            let cycles: f64 = reasons.iter().map(|reason| exposed[reason.index()]).sum();
            if cycles <= 0.0 {
                continue;
            }
            let share = share(line);
            for reason in reasons {
                exposed[reason.index()] *= 1.0 - share;
            }
            total += cycles * share;
            if cycles * share > most {
                most = cycles * share;
                worst = Some(line);
            }
        }
        Some(Claim {
            percent: self.percent(total),
            worst: worst?,
        })
    }

    /// Takes the time of `reasons` at the lines that are `wanted`.
    pub(super) fn take_where(
        &mut self,
        reasons: &[Reason],
        wanted: impl Fn(u32) -> bool,
    ) -> Option<Claim> {
        self.take_share(reasons, |line| f64::from(u8::from(wanted(line))))
    }

    /// Takes all that is left of `reasons`.
    pub(super) fn take(&mut self, reasons: &[Reason]) -> Option<Claim> {
        self.take_where(reasons, |_| true)
    }

    /// The share of all time that is exposed at `line` itself.
    pub(super) fn own_percent(&self, line: u32) -> f64 {
        self.percent(self.view.line(line).sums.exposed().iter().sum())
    }

    /// The mean time that waves were held up at `line`.
    pub(super) fn mean_delay(&self, line: u32) -> f64 {
        let sums = &self.view.line(line).sums;
        sums.waited as f64 / sums.hits.max(1) as f64
    }

    /// The delay at `line` in words: its mean, unless a few long ones make that misleading.
    pub(super) fn delay(&self, line: u32) -> String {
        let mean = self.mean_delay(line);
        match self.view.line(line).sums.delays.distribution() {
            Some(delay) if 2.0 * delay.median < mean && mean - delay.median >= 16.0 => {
                format!(
                    "{} on average (median {:.0})",
                    count_of(mean, "cycle"),
                    delay.median
                )
            }
            _ => count_of(mean, "cycle"),
        }
    }

    /// The worst line of `claim`, and a sentence that says that it `does` so for some cycles.
    pub(super) fn held_up(&self, claim: Claim, does: &str) -> (Site, String) {
        let site = self.view.site(claim.worst);
        let evidence = format!(
            "The worst, {} ({:.1}%), {does} {}.",
            site.brief(),
            self.own_percent(claim.worst),
            self.delay(claim.worst)
        );
        (site, evidence)
    }

    /// The wait `line`, the line of the access that holds it up most, and a sentence about the two.
    pub(super) fn waited_for(&self, line: u32) -> Option<(Site, u32, String)> {
        let site = self.view.site(line);
        let &(access, link) = self.view.ties(line).first()?;
        let evidence = format!(
            "{} ({:.1}%) waits {} for {}, {} earlier.",
            site.brief(),
            self.own_percent(line),
            self.delay(line),
            self.view.site(access).brief(),
            count_of(
                link.instructions as f64 / link.count.max(1) as f64,
                "instruction"
            ),
        );
        Some((site, access, evidence))
    }
}
