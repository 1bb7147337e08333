//! A comparison as GitHub's and GitLab's Markdown, for a comment on a pull request.

use super::outline::{Block, Outline, Sheet, Tone};
use crate::report::Diff;
use crate::text::{Extent, SIMULATED};
use wavetap_host::text::printable;

/// The Markdown of `diff`: its summary and its table of kernels, with each kernel's details folded away.
///
/// It has no warnings, since they name the files of the machine that made it.
pub fn diff_markdown(diff: &Diff, extent: Extent) -> String {
    /// Details are folded away, so each changed kernel gets them, with this many counters.
    const COUNTERS: usize = 10;
    let top = extent.top.or((!extent.all).then_some(COUNTERS));
    let outline = Outline::new(diff, Extent { top, ..extent });
    let mut text = format!("**{}**\n\n", escaped(&diff.summary));
    if diff.simulated {
        text += &format!("> {SIMULATED}\n\n");
    }
    add(&mut text, &outline.overview);
    if let Some(more) = &outline.more {
        text += &format!("{more}.\n\n");
    }
    for section in &outline.sections {
        // With one kernel there is no table, and its section is the whole comment.
        let open = if diff.timing.len() == 1 { " open" } else { "" };
        text += &format!(
            "<details{open}><summary>\n\n{}\n\n</summary>\n\n",
            escaped(&section.title)
        );
        add(&mut text, &section.blocks);
        text += "</details>\n\n";
    }
    text.pop();
    text
}

fn add(text: &mut String, blocks: &[Block]) {
    for block in blocks {
        *text += &match block {
            Block::Line(_, line) => format!("{}\n\n", escaped(line)),
            Block::Heading(title, note) => format!("**{}**{}\n\n", escaped(title), escaped(note)),
            Block::Table(sheet) => table(sheet),
        };
    }
}

fn table(sheet: &Sheet) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let headings = || sheet.headings.iter();
    let mut text = row(headings()
        .map(|it| it.trim_start_matches('>').to_owned())
        .collect());
    text += &row(headings()
        .map(|it| if it.starts_with('>') { "--:" } else { "---" }.to_owned())
        .collect());
    for (place, (tone, cells)) in sheet.rows.iter().enumerate() {
        let mut cells = Vec::from_iter(cells.iter().map(|cell| escaped(cell.trim())));
        if *tone == Tone::Bad && !cells[0].is_empty() {
            cells[0] = format!("**{}**", cells[0]);
        }
        if let Some(note) = sheet.notes.get(&place) {
            cells[0] += &format!(" ({})", escaped(note));
        }
        text += &row(cells);
    }
    text + "\n"
}

/// `text` on one line, where it makes no markup, link, formula or mention.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in printable(text).chars() {
        if r"\`*_[]<>|&~$#".contains(character) {
            safe.push('\\');
        }
        safe.push(character);
        // Forges find mentions and references after they remove backslashes, so a word joiner breaks those up.
        if "@#!".contains(character) {
            safe += "&#8288;";
        }
    }
    safe.replace("://", ":&#8288;//")
        .replace("www.", "www&#8288;.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_makes_no_markup_link_or_mention() {
        assert_eq!(escaped("f<a|b>(int*)"), r"f\<a\|b\>(int\*)");
        assert_eq!(
            escaped("@all [x](a://b)"),
            r"@&#8288;all \[x\](a:&#8288;//b)"
        );
        assert!(!escaped("a\nb").contains('\n'));
    }
}
