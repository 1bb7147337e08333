//! Two listings side by side, with the instructions and the time that moved.

use super::Text;
use crate::report::{AlignedRow, Edit, ListedInstruction};
use crate::text::number;
use std::io::{self, Write};

/// A row's time counts as moved by this part of a wave's time.
const MOVED_PART: f64 = 0.005;
/// The rows that are linked above a listing.
const LINKS: usize = 6;
/// The unchanged rows that are shown on each side of a changed one, and the fewest that are worth folding away.
const CONTEXT: usize = 3;
const MIN_FOLDED: usize = 8;

fn cycles(row: &AlignedRow, side: usize) -> f64 {
    row.sides[side].as_ref().map_or(0.0, |it| it.cycles)
}

fn rise(row: &AlignedRow) -> f64 {
    cycles(row, 1) - cycles(row, 0)
}

fn signed(rise: f64) -> String {
    format!("{}{}", if rise > 0.0 { "+" } else { "" }, number(rise))
}

/// The rows of one kernel, and the scales that they are drawn to.
struct Listing<'a> {
    /// The kernel's number in the page, for the rows' anchors.
    kernel: usize,
    rows: &'a [AlignedRow],
    least_move: f64,
    costliest: f64,
}

pub(super) fn write(out: &mut dyn Write, kernel: usize, rows: &[AlignedRow]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let totals = [0, 1].map(|side| rows.iter().map(|row| cycles(row, side)).sum::<f64>());
    let costs = rows.iter().flat_map(|row| [cycles(row, 0), cycles(row, 1)]);
    let listing = Listing {
        kernel,
        rows,
        least_move: MOVED_PART * totals[0].max(totals[1]),
        costliest: costs.fold(f64::MIN_POSITIVE, f64::max),
    };
    listing.write_legend(out)?;
    listing.write_links(out)?;
    listing.write_rows(out)
}

impl Listing<'_> {
    fn has_moved(&self, row: &AlignedRow) -> bool {
        rise(row).abs() > self.least_move
    }

    fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        let count = |edit| self.rows.iter().filter(|row| row.edit == edit).count();
        writeln!(
            out,
            "<h3>Listings<span class=\"note\">: the instructions that ran, with their SIMD cycles for each wave</span></h3>\n\
             <p class=\"legend\"><span class=\"removed\">− {} removed</span> <span class=\"added\">+ {} added</span> \
             <span class=\"moved\">↕ {} moved</span> <span>~ {} with other operands</span></p>",
            count(Edit::Removed),
            count(Edit::Added),
            count(Edit::Moved) / 2,
            count(Edit::Operands),
        )
    }

    /// Writes a link to each of the rows whose time moved most.
    fn write_links(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut moved = Vec::from_iter(
            self.rows
                .iter()
                .enumerate()
                .filter(|(_, row)| self.has_moved(row)),
        );
        moved.sort_by(|a, b| rise(b.1).abs().total_cmp(&rise(a.1).abs()));
        writeln!(out, "<ul class=\"largest\">")?;
        for (place, row) in moved.into_iter().take(LINKS) {
            let Some(latest) = row.sides.iter().flatten().last() else {
                continue;
            };
            writeln!(
                out,
                "<li><span class=\"number {}\">{}</span> <a href=\"#k{}r{place}\"><code>{} {}</code></a></li>",
                self.tone(row),
                signed(rise(row)),
                self.kernel,
                latest.address,
                Text(&latest.text),
            )?;
        }
        writeln!(out, "</ul>")
    }

    fn tone(&self, row: &AlignedRow) -> &'static str {
        match self.has_moved(row) {
            true if rise(row) > 0.0 => "bad",
            true => "good",
            false => "",
        }
    }

    fn write_rows(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_notable = |row: &AlignedRow| {
            self.has_moved(row) || !matches!(row.edit, Edit::Same | Edit::Operands)
        };
        let is_shown = Vec::from_iter((0..self.rows.len()).map(|place| {
            let near = place.saturating_sub(CONTEXT)..self.rows.len().min(place + CONTEXT + 1);
            self.rows[near].iter().any(is_notable)
        }));
        let side = |name| format!("<span>address</span><span>cycles</span><span>{name}</span>");
        writeln!(out, "<div class=\"aligned\">")?;
        writeln!(
            out,
            "<div class=\"heads\">{}<span></span>{}<span>change</span></div>",
            side("before"),
            side("after")
        )?;
        let mut first = 0;
        for run in is_shown.chunk_by(|a, b| a == b) {
            let is_folded = !run[0] && run.len() >= MIN_FOLDED;
            if is_folded {
                writeln!(
                    out,
                    "<details><summary>{} instructions with little change</summary>",
                    run.len()
                )?;
            }
            for place in first..first + run.len() {
                self.write_row(out, place)?;
            }
            if is_folded {
                writeln!(out, "</details>")?;
            }
            first += run.len();
        }
        writeln!(out, "</div>")
    }

    fn write_row(&self, out: &mut dyn Write, place: usize) -> io::Result<()> {
        let row = &self.rows[place];
        let (class, sign) = match row.edit {
            Edit::Same => ("same", ""),
            Edit::Operands => ("same", "~"),
            Edit::Removed => ("removed", "−"),
            Edit::Added => ("added", "+"),
            Edit::Moved => ("moved", "↕"),
        };
        write!(
            out,
            "<div id=\"k{}r{place}\" class=\"{class}\">",
            self.kernel
        )?;
        self.write_side(out, row.sides[0].as_ref())?;
        write!(out, "<span>{sign}</span>")?;
        self.write_side(out, row.sides[1].as_ref())?;
        let change = if self.has_moved(row) {
            signed(rise(row))
        } else {
            String::new()
        };
        writeln!(
            out,
            "<span class=\"{}\">{change}</span></div>",
            self.tone(row)
        )
    }

    fn write_side(&self, out: &mut dyn Write, side: Option<&ListedInstruction>) -> io::Result<()> {
        let Some(instruction) = side else {
            return write!(out, "<span></span><span></span><span></span>");
        };
        let cause = instruction.cause.map_or(String::new(), |cause| {
            format!(" title=\"exposed: {cause}\"")
        });
        write!(
            out,
            "<span>{}</span><span style=\"--cost:{:.0}%\"{cause}>{}</span><span>{}{}</span>",
            instruction.address,
            100.0 * instruction.cycles / self.costliest,
            number(instruction.cycles),
            "│ ".repeat(instruction.depth as usize),
            Text(&instruction.text),
        )
    }
}
