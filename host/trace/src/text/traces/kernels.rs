//! The table of traced kernels.

use crate::report::Report;
use crate::text::Extent;
use crate::text::marks::{NO_NAME, left_out, marks, more};
use crate::text::numbers::{grouped, percent, whole};
use crate::text::screen::Screen;
use crate::text::table::Table;
use crate::text::times::ranks;
use wavetap_host::text::shortened;

pub(in crate::text) fn table(screen: &mut Screen, report: &Report, extent: Extent) {
    let shown = extent.first(&report.kernels, 4);
    let mut table = Table::new(&[
        "Kernel",
        ">dispatches",
        ">cycles each",
        ">busy",
        "limited by",
    ]);
    for kernel in shown {
        let cycles = &kernel.cycles;
        let time = &kernel.time;
        let spread = if cycles.count > 1 {
            format!(" ±{}", whole(cycles.deviation))
        } else {
            String::new()
        };
        let name = format!(
            "  {}",
            shortened(kernel.name.as_deref().unwrap_or(NO_NAME), 34)
        );
        let busy = if time.cycles > 0 {
            percent(time.percent(time.busy_cycles()))
        } else {
            "-".to_owned()
        };
        table.row([
            name,
            grouped(cycles.count),
            whole(cycles.mean) + &spread,
            busy,
            kernel.limiter.map_or("-".to_owned(), |it| it.to_string()),
        ]);
    }
    screen.gap();
    screen.rows_with_notes(&table, |screen, row| {
        let kernel = &shown[row];
        let variant = kernel.variant.as_deref();
        marks(
            screen,
            "    ",
            variant,
            kernel.first_dispatch,
            &kernel.disturbed,
        );
    });
    more(
        screen,
        left_out(report, "kernels", report.kernels.len() - shown.len()),
    );
    for kernel in extent.first(shown, 1) {
        let name = if shown.len() > 1 {
            shortened(kernel.name.as_deref().unwrap_or(NO_NAME), 34) + " "
        } else {
            String::new()
        };
        if let Some(spread) = &kernel.ranks {
            ranks(screen, &format!("  {name}"), spread, |cycles| {
                whole(cycles) + " cycles"
            });
        }
    }
}
