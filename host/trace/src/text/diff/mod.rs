//! A comparison as text.

mod counters;
mod times;
mod traces;

use super::marks::disturbed;
use super::screen::{Screen, Style, WIDTH};
use super::{Extent, SIMULATED};
use crate::hints::{Hints, hinted};
use crate::report::{Change, Diff, Disturbance};
use wavetap_host::text::shortened;

/// The text of `diff`. Every kernel in it is shown, so [`Diff::keep`] decides the length.
pub fn diff(diff: &Diff, extent: Extent, hints: Hints) -> Screen {
    let mut screen = Screen::new(hints);
    if diff.simulated {
        screen.line(Style::NOTE, SIMULATED);
    }
    if !diff.changed {
        screen.line(Style::BOLD, "No change beyond noise.");
    }
    for (index, kernel) in diff.kernels.iter().enumerate() {
        traces::kernel(&mut screen, kernel);
        let has_room = index == 0 || extent.top.is_some();
        if extent.all || kernel.changed() && has_room {
            traces::kernel_details(&mut screen, kernel, extent.all);
        }
    }
    for kernel in &diff.counters {
        counters::kernel(&mut screen, kernel, extent.all);
    }
    let more: u64 = ["kernels", "counters"]
        .iter()
        .filter_map(|list| diff.omitted.get(list))
        .sum();
    if more > 0 {
        screen.gap();
        screen.line(
            Style::FAINT,
            &hinted(&format!("And {more} more kernels"), hints.more_kernels),
        );
    }
    if diff.changed && !extent.all {
        screen.gap();
        screen.line(
            Style::FAINT,
            &format!("These are the largest changes. {}", hints.after_diff),
        );
    }
    if !diff.only_before.is_empty() {
        screen.wrapped(
            Style::NOTE,
            "Only before: ",
            &some_kernels(&diff.only_before),
        );
    }
    if !diff.only_after.is_empty() {
        screen.wrapped(Style::NOTE, "Only after: ", &some_kernels(&diff.only_after));
    }
    screen
}

/// The first few names of [`Diff::only_before`] or [`Diff::only_after`], as a phrase.
pub fn some_kernels(names: &[String]) -> String {
    const MAX_NAMES: usize = 3;
    if names.is_empty() {
        return "none".to_owned();
    }
    let shown: Vec<_> = names
        .iter()
        .take(MAX_NAMES)
        .map(|name| short_with_variant(name))
        .collect();
    let more = if names.len() > MAX_NAMES {
        " and more"
    } else {
        ""
    };
    shown.join(", ") + more
}

/// A name from `only_before` or `only_after`, shortened but with its variant whole.
fn short_with_variant(name: &str) -> String {
    match name.rsplit_once(" [") {
        Some((name, variant)) => format!("{} [{variant}", shortened(name, 50)),
        None => shortened(name, 50),
    }
}

fn signed(change: &Change) -> String {
    change.percent.map_or("from 0".to_owned(), |percent| {
        if percent.abs() < 0.05 {
            "0.0%".to_owned()
        } else {
            format!("{percent:+.1}%")
        }
    })
}

fn title(screen: &mut Screen, [before, after]: [&str; 2]) {
    let both = || {
        format!(
            "{} → {}",
            shortened(before, WIDTH / 2 - 2),
            shortened(after, WIDTH / 2 - 2)
        )
    };
    screen.heading(
        &if before == after {
            shortened(before, WIDTH)
        } else {
            both()
        },
        "",
    );
}

/// The lines under a title: what tells the kernel from its namesakes, and what disturbed it.
fn marks(screen: &mut Screen, variants: &[Option<String>; 2], reasons: &[Vec<Disturbance>; 2]) {
    let [before, after] = variants
        .each_ref()
        .map(|variant| variant.as_deref().unwrap_or("the only one"));
    if before != after {
        screen.wrapped(Style::FAINT, "  ", &format!("{before} → {after}"));
    } else if variants[0].is_some() {
        screen.wrapped(Style::FAINT, "  ", before);
    }
    disturbed(screen, "  DISTURBED before: ", &reasons[0]);
    disturbed(screen, "  DISTURBED after: ", &reasons[1]);
}
