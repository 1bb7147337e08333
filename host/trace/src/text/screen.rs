//! Text laid out for a terminal of 100 columns. Users' text is made safe here, and colour is added only here.

use super::table::Table;
use crate::Hints;
use anstyle::AnsiColor;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wavetap_host::text::printable;

pub(super) const WIDTH: usize = 100;

/// The look of a piece of text, named by what it means.
#[derive(Clone, Copy, Debug)]
pub struct Style(anstyle::Style);

impl Style {
    /// Ordinary text.
    pub const PLAIN: Self = Self(anstyle::Style::new());
    /// A title.
    pub const BOLD: Self = Self(anstyle::Style::new().bold());
    /// A legend or a hint.
    pub const FAINT: Self = Self(anstyle::Style::new().dimmed());
    /// Lost time, or a change for the worse.
    pub const BAD: Self = Self(AnsiColor::Red.on_default());
    /// Useful work, or a change for the better.
    pub const GOOD: Self = Self(AnsiColor::Green.on_default());
    /// A reason for caution.
    pub const NOTE: Self = Self(AnsiColor::Yellow.on_default());
}

/// Lines of styled text.
#[derive(Debug, Default)]
pub struct Screen {
    text: String,
    pub(super) hints: Hints,
}

impl Screen {
    /// An empty screen, whose sections will give `hints`.
    pub fn new(hints: Hints) -> Self {
        Self {
            text: String::new(),
            hints,
        }
    }

    /// The text with ANSI colours. A stream of the `anstream` crate removes them where they are not wanted.
    pub fn ansi(&self) -> &str {
        &self.text
    }

    /// The number of lines that `add` would add under others.
    pub(super) fn lines_of(&self, add: impl FnOnce(&mut Self)) -> usize {
        let mut trial = Self::new(self.hints);
        trial.text.push('\n');
        add(&mut trial);
        trial.lines() - 1
    }

    pub(super) fn lines(&self) -> usize {
        self.text.lines().count()
    }

    /// Adds one line, from parts in their styles.
    pub fn parts(&mut self, parts: &[(Style, &str)]) {
        for (Style(style), text) in parts {
            let text = printable(text);
            // Spaces stay outside the style, so that those at the line's end can be removed.
            let visible = text.trim_end_matches(' ');
            if !visible.is_empty() {
                self.text += &format!("{style}{visible}{style:#}");
            }
            self.text += &text[visible.len()..];
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// Adds one line, cut to the width.
    pub fn line(&mut self, style: Style, text: &str) {
        self.parts(&[(style, &cut_to_width(&printable(text)))]);
    }

    /// Adds as many lines as `text` needs, the first after `lead` and the others under it.
    pub fn wrapped(&mut self, style: Style, lead: &str, text: &str) {
        let indent = lead.width();
        let mut line = lead.to_owned();
        for word in printable(text).split(' ') {
            let length = line.width();
            if length > indent && length + word.width() > WIDTH {
                self.parts(&[(style, line.trim_end())]);
                line = " ".repeat(indent);
            }
            line = line + word + " ";
        }
        self.parts(&[(style, line.trim_end())]);
    }

    /// Adds `title` in its style and then `text`, in as many lines as they need.
    pub(super) fn wrapped_after(&mut self, style: Style, title: &str, text: &str) {
        let mut room = WIDTH.saturating_sub(title.width());
        let mut taken = 0;
        for word in text.split(' ') {
            let Some(left) = room.checked_sub(1 + word.width()) else {
                break;
            };
            room = left;
            taken += word.len() + 1;
        }
        let (first, rest) = text.split_at(taken.min(text.len()));
        self.parts(&[(style, title), (Style::PLAIN, &format!(" {first}"))]);
        if !rest.is_empty() {
            self.wrapped(Style::PLAIN, "", rest);
        }
    }

    /// Adds an empty line, except at the top.
    pub fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Starts a section. `note` follows the title.
    pub fn heading(&mut self, title: &str, note: &str) {
        self.gap();
        self.parts(&[(Style::BOLD, title), (Style::PLAIN, note)]);
    }

    /// Adds a section that is a table, whose first heading is its title.
    pub fn table(&mut self, table: &Table) {
        self.gap();
        self.rows(table, |_| Style::PLAIN);
    }

    /// Adds a section that is a table whose last column is text, which is cut to the width.
    pub(super) fn table_with_text(&mut self, table: &Table) {
        self.gap();
        self.line(Style::BOLD, &table.heading());
        for row in table.body() {
            self.line(Style::PLAIN, &row);
        }
    }

    /// Adds a table with each row in the style for its number. It is never cut, since that could change a number.
    pub(super) fn rows(&mut self, table: &Table, style: impl Fn(usize) -> Style) {
        self.parts(&[(Style::BOLD, &table.heading())]);
        for (number, row) in table.body().enumerate() {
            self.parts(&[(style(number), &row)]);
        }
    }

    /// Adds a table, with what `note` adds for each row's number under that row.
    pub(super) fn rows_with_notes(&mut self, table: &Table, note: impl Fn(&mut Self, usize)) {
        self.parts(&[(Style::BOLD, &table.heading())]);
        for (number, row) in table.body().enumerate() {
            self.parts(&[(Style::PLAIN, &row)]);
            note(self, number);
        }
    }
}

/// `text`, or as much of it as leaves a column for an ellipsis.
fn cut_to_width(text: &str) -> String {
    if text.width() <= WIDTH {
        return text.to_owned();
    }
    let mut kept = String::new();
    let mut columns = 0;
    for character in text.chars() {
        columns += character.width().unwrap_or(0);
        if columns >= WIDTH {
            break;
        }
        kept.push(character);
    }
    kept + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_screens_own_colours_reach_the_terminal() {
        let mut screen = Screen::default();
        screen.line(Style::BAD, "a\x1b[2Jb");
        assert_eq!(screen.ansi(), "\x1b[31ma\\u{1b}[2Jb\x1b[0m\n");
    }

    #[test]
    fn wide_characters_take_two_columns() {
        let mut table = Table::new(&["name", ">n"]);
        table.row(["矩阵乘".to_owned(), "1".to_owned()]);
        assert_eq!(table.to_string(), "  name    n\n  矩阵乘  1\n");
        assert_eq!(cut_to_width(&"矩".repeat(51)), "矩".repeat(49) + "…");
    }
}
