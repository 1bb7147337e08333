//! A comparison as text. Its [`Outline`] is also that of the Markdown and of the web page.

mod counters;
mod kernels;
mod markdown;
mod outline;
mod samples;
mod traces;

pub use markdown::diff_markdown;
pub(crate) use outline::{Block, Outline, Sheet, Tone};

use super::screen::{Screen, Style};
use super::table::Table;
use super::{Extent, SIMULATED};
use crate::hints::{Hints, hinted};
use crate::report::Diff;
use wavetap_host::text::shortened;

/// The text of `diff`. Every kernel in it is listed, so [`Diff::keep`] decides the length.
pub fn diff(diff: &Diff, extent: Extent, hints: Hints) -> Screen {
    let mut screen = Screen::new(hints);
    if diff.simulated {
        screen.line(Style::NOTE, SIMULATED);
    }
    let outline = Outline::new(diff, extent);
    screen.wrapped(Style::BOLD, "", &diff.summary);
    add(&mut screen, &outline.overview, "");
    if let Some(more) = &outline.more {
        screen.line(Style::FAINT, &hinted(more, hints.more_kernels));
    }
    for section in &outline.sections {
        screen.heading(&section.title, "");
        add(&mut screen, &section.blocks, "  ");
    }
    if diff.changed && !extent.all {
        screen.gap();
        let text = format!("These are the largest changes. {}", hints.after_diff);
        screen.line(Style::FAINT, &text);
    }
    screen
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::PLAIN,
        Tone::Faint => Style::FAINT,
        Tone::Good => Style::GOOD,
        Tone::Bad => Style::BAD,
        Tone::Note => Style::NOTE,
    }
}

fn add(screen: &mut Screen, blocks: &[Block], indent: &str) {
    for block in blocks {
        match block {
            Block::Line(tone, text) => screen.wrapped(style(*tone), indent, text),
            Block::Heading(title, note) => screen.heading(title, note),
            Block::Table(sheet) => {
                let mut table = Table::new(&sheet.headings);
                for (_, cells) in &sheet.rows {
                    let mut cells = cells.clone();
                    cells[0].insert_str(0, indent);
                    table.row(cells);
                }
                screen.gap();
                screen.parts(&[(Style::BOLD, &table.heading())]);
                for (place, row) in table.body().enumerate() {
                    screen.parts(&[(style(sheet.rows[place].0), &row)]);
                    if let Some(note) = sheet.notes.get(&place) {
                        screen.wrapped(Style::FAINT, "  ", note);
                    }
                }
            }
        }
    }
}

/// The first few names of [`Diff::only_before`] or [`Diff::only_after`], as a phrase.
pub fn some_kernels(names: &[String]) -> String {
    const MAX_NAMES: usize = 3;
    if names.is_empty() {
        return "none".to_owned();
    }
    let shown = Vec::from_iter(names.iter().take(MAX_NAMES).map(|name| short_label(name)));
    let more = if names.len() > MAX_NAMES {
        " and more"
    } else {
        ""
    };
    shown.join(", ") + more
}

/// A kernel's name and variant, with the name shortened and the variant whole.
pub(crate) fn short_label(label: &str) -> String {
    const NAME_WIDTH: usize = 50;
    const MAX_VARIANT_BYTES: usize = 160;
    match label.rsplit_once(" [") {
        Some((name, variant)) if variant.len() <= MAX_VARIANT_BYTES => {
            format!("{} [{variant}", shortened(name, NAME_WIDTH))
        }
        _ => shortened(label, NAME_WIDTH),
    }
}
