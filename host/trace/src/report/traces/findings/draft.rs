//! A finding before it is held against the others.

use crate::report::model::{Limiter, Resource};
use crate::report::traces::whole::Whole;
use crate::text::grouped;

/// The way in which a piece of advice changes the work of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    /// More waves, with less each.
    Smaller,
    /// Fewer waves, with more each.
    Larger,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub kind: &'static str,
    pub limiter: Limiter,
    /// The share of the time that it claims.
    pub percent: f64,
    /// The part of `percent` that its advice cannot save.
    pub remaining_percent: f64,
    /// Whether it claims time in which the SIMDs work.
    pub is_work: bool,
    pub title: &'static str,
    pub evidence: String,
    /// The change to try, without a full stop.
    pub advice: String,
    /// The way in which that change sizes waves, if it does.
    pub needs: Option<Size>,
    /// Another change, which is named only if no earlier finding goes the other way.
    pub alternative: Option<(Size, &'static str)>,
    pub address: Option<u64>,
}

impl Draft {
    pub(super) fn is_about_grid(&self) -> bool {
        matches!(self.limiter, Limiter::SmallGrid | Limiter::Imbalance)
    }
}

/// The way to hide a delay behind more waves, if the kernel has one.
pub(super) fn more_waves(whole: &Whole<'_>) -> Option<(Size, &'static str)> {
    // More waves would only queue for a memory pipe that is full most of the time.
    if whole.traced_use.get(&Limiter::MemoryPipe) > Some(&55.0) {
        return None;
    }
    let occupancy = &whole.occupancy;
    let limited_by = |resource| occupancy.limited_by.contains(&resource);
    let by_registers = limited_by(Resource::Vgprs) || limited_by(Resource::Sgprs);
    let has_room = f64::from(occupancy.peak) < occupancy.room()?.floor();
    let has_one_round = whole.grid.as_ref().is_none_or(|grid| grid.rounds <= 1.0);
    let clause = match (limited_by(Resource::Lds), by_registers) {
        _ if has_room && has_one_round => "hide it by launching more waves",
        // Room is of no use without waves that wait for it.
        _ if has_room || has_one_round => return None,
        (true, true) => "fit more waves with less LDS and fewer registers",
        (true, false) => "fit more waves with less LDS",
        (false, true) => "fit more waves with fewer registers",
        _ if limited_by(Resource::WorkgroupSize) => "fit more waves with smaller workgroups",
        _ => return None,
    };
    Some((Size::Smaller, clause))
}

/// `number`, rounded.
pub(super) fn rounded(number: f64) -> String {
    grouped(number.round() as u64)
}

/// `number`, rounded, with `thing` or its plural.
pub(super) fn count_of(number: f64, thing: &str) -> String {
    let ending = if number.round() == 1.0 { "" } else { "s" };
    format!("{} {thing}{ending}", rounded(number))
}
