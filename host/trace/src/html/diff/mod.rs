//! A comparison as one web page. It is plain markup in the styles of a report's page.

mod listing;

use super::document::Head;
use crate::report::Diff;
use crate::text::Extent;
use crate::text::diff::{Block, Outline, Sheet, Tone};
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_decode::export::check_replaceable;
use wavetap_host::text::printable;

const HEAD: Head = Head {
    title: "wavetap diff",
    styles: &[
        include_str!("../page/theme.css"),
        include_str!("../page/layout.css"),
        include_str!("diff.css"),
    ],
};

/// The page's only script. The styles take their theme from this attribute.
const THEME: &str = "if (matchMedia('(prefers-color-scheme: dark)').matches) document.documentElement.dataset.theme = 'dark';";

/// The length of each table of counters.
const COUNTERS: usize = 40;

/// The page of a comparison. It shows the listings that the comparison has.
#[derive(Clone, Copy, Debug)]
pub struct DiffPage<'a>(&'a Diff);

impl<'a> DiffPage<'a> {
    /// The number of [listings](crate::report::DiffQuery::listings) that suits a page.
    pub const LISTINGS: usize = 4;
    /// The length of [each list](Diff::keep) that suits a page.
    pub const TOP: usize = 100;

    /// The page of `diff`.
    pub fn new(diff: &'a Diff) -> Self {
        Self(diff)
    }

    /// The file for a page at `path`. An earlier comparison's page is replaced, and any other file is refused.
    pub fn create_file(path: &Path) -> Result<OutputFile, WriteError> {
        check_replaceable(path, "a comparison's page", |start| HEAD.begins(start))?;
        OutputFile::create(path)
    }

    /// Writes the HTML.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        HEAD.write(out, self.0.simulated)?;
        writeln!(out, "<script>{THEME}</script>\n<main class=\"stack diff\">")?;
        self.write_body(out)?;
        writeln!(out, "</main>\n</body>\n</html>")
    }

    fn write_body(&self, out: &mut dyn Write) -> io::Result<()> {
        let diff = self.0;
        let extent = Extent {
            all: false,
            top: Some(COUNTERS),
        };
        let outline = Outline::new(diff, extent);
        let tone = class(Tone::of_outcome(diff.outcome));
        writeln!(out, "<h1 class=\"{tone}\">{}</h1>", Text(&diff.summary))?;
        for warning in &diff.warnings {
            writeln!(out, "<p class=\"notice\">{}</p>", Text(warning))?;
        }
        if !outline.overview.is_empty() {
            writeln!(out, "<section class=\"card\">")?;
            write_blocks(out, &outline.overview)?;
            if let Some(more) = &outline.more {
                writeln!(out, "<p class=\"note\">{}.</p>", Text(more))?;
            }
            writeln!(out, "</section>")?;
        }
        for section in &outline.sections {
            writeln!(
                out,
                "<section class=\"card\">\n<h2>{}</h2>",
                Text(&section.title)
            )?;
            write_blocks(out, &section.blocks)?;
            if let Some(place) = section.traced {
                listing::write(out, place, &diff.kernels[place].listing)?;
            }
            writeln!(out, "</section>")?;
        }
        if let Some(count) = diff.omitted.get("listing") {
            writeln!(
                out,
                "<p class=\"notice\">The listings leave out their last {count} instructions.</p>"
            )?;
        }
        Ok(())
    }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Faint => "note",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Note => "doubt",
    }
}

fn write_blocks(out: &mut dyn Write, blocks: &[Block]) -> io::Result<()> {
    for block in blocks {
        match block {
            Block::Line(tone, text) => {
                writeln!(out, "<p class=\"{}\">{}</p>", class(*tone), Text(text))?
            }
            Block::Heading(title, note) => {
                writeln!(
                    out,
                    "<h3>{}<span class=\"note\">{}</span></h3>",
                    Text(title),
                    Text(note)
                )?;
            }
            Block::Table(sheet) => write_table(out, sheet)?,
        }
    }
    Ok(())
}

fn write_table(out: &mut dyn Write, sheet: &Sheet) -> io::Result<()> {
    let alignment = |heading: &str| {
        if heading.starts_with('>') {
            " class=\"number\""
        } else {
            ""
        }
    };
    write!(out, "<div class=\"table\"><table>\n<tr>")?;
    for heading in &sheet.headings {
        write!(
            out,
            "<th{}>{}</th>",
            alignment(heading),
            heading.trim_start_matches('>')
        )?;
    }
    for (place, (tone, cells)) in sheet.rows.iter().enumerate() {
        write!(
            out,
            "</tr>\n<tr class=\"{}\"><td>{}",
            class(*tone),
            Text(&cells[0])
        )?;
        if let Some(note) = sheet.notes.get(&place) {
            write!(out, " <span class=\"note\">{}</span>", Text(note))?;
        }
        write!(out, "</td>")?;
        for (cell, heading) in cells.iter().zip(&sheet.headings).skip(1) {
            write!(out, "<td{}>{}</td>", alignment(heading), Text(cell))?;
        }
    }
    writeln!(out, "</tr>\n</table></div>")
}

/// Text from a capture, which prints so that it stays text in an element or an attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in printable(self.0).chars() {
            match character {
                '&' => f.write_str("&amp;")?,
                '<' => f.write_str("&lt;")?,
                '>' => f.write_str("&gt;")?,
                '"' => f.write_str("&quot;")?,
                _ => fmt::Write::write_char(f, character)?,
            }
        }
        Ok(())
    }
}
