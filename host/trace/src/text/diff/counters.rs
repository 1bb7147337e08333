//! The comparison of a kernel's counter results.

use super::times::time;
use super::{marks, signed, title};
use crate::report::CounterDiff;
use crate::text::numbers::{counted, number};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;
use crate::text::times::duration;

pub(super) fn kernel(screen: &mut Screen, kernel: &CounterDiff, all: bool) {
    title(screen, kernel.names.each_ref().map(String::as_str));
    marks(screen, &kernel.variants, &kernel.disturbed);
    if let Some(change) = &kernel.nanoseconds {
        time(screen, "a dispatch", change, duration);
    }
    let mut table = Table::new(&["  counter", ">before", ">after", ">change", ">noise"]);
    let shown: Vec<_> = kernel
        .values
        .iter()
        .filter(|(_, change)| all || change.is_real())
        .collect();
    for (name, change) in &shown {
        let moved = if change.before == change.after {
            "none".to_owned()
        } else {
            signed(change)
        };
        table.row([
            format!("  {name}"),
            number(change.before),
            number(change.after),
            moved,
            format!("±{}", number(change.noise)),
        ]);
    }
    if !shown.is_empty() {
        screen.rows(&table, |row| {
            if shown[row].1.is_real() {
                Style::NOTE
            } else {
                Style::PLAIN
            }
        });
    }
    if shown.len() < kernel.values.len() {
        let same = counted(
            (kernel.values.len() - shown.len()) as u64,
            "counter",
            "counters",
        );
        screen.line(Style::PLAIN, &format!("  {same} within noise"));
    }
    if !kernel.unpaired.is_empty() {
        screen.wrapped(Style::PLAIN, "  not in both: ", &kernel.unpaired.join(", "));
    }
}
