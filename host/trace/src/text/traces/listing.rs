//! The annotated listing, and what comes before that of a loop or an instruction.

use super::code::{barriers, cause, delay, file_and_line, loops, phases, waits};
use super::overview;
use crate::report::{Cost, Dispatch, Focus};
use crate::text::Extent;
use crate::text::numbers::{grouped, percent};
use crate::text::screen::{Screen, Style};
use wavetap_host::text::clipped;

pub(super) fn focus(screen: &mut Screen, dispatch: &Dispatch, focus: Focus, extent: Extent) {
    let mut marked = None;
    match focus {
        Focus::Loop(_) => {
            loops(screen, dispatch, extent.first(&dispatch.loops, 5), 1);
            if let Some(found) = dispatch.loops.first() {
                overview::split(
                    screen,
                    "In this loop: busy",
                    dispatch,
                    &found.time,
                    usize::MAX,
                );
            }
            waits(screen, dispatch, extent.first(&dispatch.waits, 5), 1);
            barriers(screen, dispatch, extent.first(&dispatch.barriers, 5));
            phases(screen, extent.first(&dispatch.phases, 8));
        }
        Focus::Address(address) => {
            waits(screen, dispatch, &dispatch.waits, extent.top.unwrap_or(16));
            barriers(screen, dispatch, &dispatch.barriers);
            // The address may lie inside an instruction.
            let starts = dispatch.listing.iter().map(|row| row.cost.site.address);
            marked = starts.filter(|start| *start <= address).max();
        }
        Focus::Listing => {}
    }
    listing(screen, dispatch, marked);
}

fn listing(screen: &mut Screen, dispatch: &Dispatch, marked: Option<u64>) {
    screen.heading(
        "  Address      runs  delay   busy exposed  cause              instruction",
        "",
    );
    let outermost = dispatch
        .listing
        .iter()
        .map(|row| row.depth)
        .min()
        .unwrap_or(0);
    let mut last_source = None;
    for (index, row) in dispatch.listing.iter().enumerate() {
        let is_in_title = index == 0 && row.function == dispatch.kernel;
        if !is_in_title && let Some(name) = &row.function {
            screen.line(Style::BOLD, &format!("{name}:"));
        }
        let site = &row.cost.site;
        if let Some(source) = &site.source
            && last_source != Some(source)
        {
            let text = row.source_text.as_deref().unwrap_or_default();
            screen.line(
                Style::FAINT,
                &format!("  ; {}  {text}", file_and_line(source)),
            );
            last_source = Some(source);
        }
        let mark = if marked == Some(site.address) {
            '>'
        } else {
            ' '
        };
        let figures = figures(dispatch, &row.cost);
        let nesting = "│ ".repeat((row.depth - outermost) as usize);
        let target = site
            .target
            .map(|target| format!("  → {target}"))
            .unwrap_or_default();
        let text = format!(
            "{mark} {:>7} {figures}  {nesting}{}{target}",
            site.address,
            clipped(&site.text, 200)
        );
        let is_hot = dispatch.time.percent(row.cost.exposed_cycles) >= 1.0;
        screen.parts(&[(if is_hot { Style::BAD } else { Style::PLAIN }, &text)]);
    }
}

/// The columns from `runs` to `cause`. A figure that would print as zero is left blank, so that the others stand out.
fn figures(dispatch: &Dispatch, cost: &Cost) -> String {
    let unless_zero = |text: String| if text == "0" { String::new() } else { text };
    let share = |cycles| match dispatch.time.percent(cycles) {
        share @ 0.05.. => percent(share),
        _ => String::new(),
    };
    let runs = unless_zero(grouped(cost.executions));
    let delay = unless_zero(delay(cost));
    let busy = share(cost.busy_cycles);
    let exposed = share(cost.exposed_cycles);
    let cause = if exposed.is_empty() {
        String::new()
    } else {
        cause(cost.cause)
    };
    format!("{runs:>9} {delay:>6} {busy:>6} {exposed:>7}  {cause:17}")
}
