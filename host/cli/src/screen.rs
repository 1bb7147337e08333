//! Text laid out for a terminal of 100 columns. Users' text is made safe here, and colour is added only here.

use crate::console;
use crate::failure::Outcome;
use crate::table::{Table, grouped};
use std::io::IsTerminal;
use wavetap_host::text::{clipped, printable};

pub(crate) const WIDTH: usize = 100;

/// The SGR parameters of a style.
#[derive(Clone, Copy)]
pub(crate) struct Style(&'static str);

impl Style {
    pub(crate) const PLAIN: Self = Self("");
    pub(crate) const BOLD: Self = Self("1");
    pub(crate) const FAINT: Self = Self("2");
    pub(crate) const BAD: Self = Self("31");
    pub(crate) const GOOD: Self = Self("32");
    pub(crate) const NOTE: Self = Self("33");
}

pub(crate) struct Screen {
    text: String,
    colour: bool,
}

impl Screen {
    pub(crate) fn new() -> Self {
        let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self {
            text: String::new(),
            colour: std::io::stdout().is_terminal() && !declined,
        }
    }

    /// One line, from parts in their styles.
    pub(crate) fn parts(&mut self, parts: &[(Style, &str)]) {
        for (style, text) in parts {
            let text = printable(text);
            if self.colour && !style.0.is_empty() && !text.trim().is_empty() {
                self.text += &format!("\x1b[{}m{text}\x1b[0m", style.0);
            } else {
                self.text += &text;
            }
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// One line, cut to the width.
    pub(crate) fn line(&mut self, style: Style, text: &str) {
        self.parts(&[(style, &clipped(&printable(text), WIDTH))]);
    }

    /// As many lines as `text` needs, the first after `lead` and the others under it.
    pub(crate) fn wrapped(&mut self, style: Style, lead: &str, text: &str) {
        let indent = lead.chars().count();
        let mut line = lead.to_owned();
        for word in printable(text).split(' ') {
            let length = line.chars().count();
            if length > indent && length + word.chars().count() > WIDTH {
                self.parts(&[(style, line.trim_end())]);
                line = " ".repeat(indent);
            }
            line = line + word + " ";
        }
        self.parts(&[(style, line.trim_end())]);
    }

    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Starts a section. `note` follows the title.
    pub(crate) fn heading(&mut self, title: &str, note: &str) {
        self.gap();
        self.parts(&[(Style::BOLD, title), (Style::PLAIN, note)]);
    }

    /// A section that is a table, whose first heading is its title.
    pub(crate) fn table(&mut self, table: &Table) {
        self.gap();
        self.rows(table, |_| Style::PLAIN);
    }

    /// The same for a table whose last column is text, which is cut to the width.
    pub(crate) fn table_with_text(&mut self, table: &Table) {
        self.gap();
        for (index, line) in table.to_string().lines().enumerate() {
            self.line(
                if index == 0 {
                    Style::BOLD
                } else {
                    Style::PLAIN
                },
                line.strip_prefix("  ").unwrap_or(line),
            );
        }
    }

    /// A table with each row in the style for its number. It is never cut, since that could change a number.
    pub(crate) fn rows(&mut self, table: &Table, style: impl Fn(usize) -> Style) {
        for (index, line) in table.to_string().lines().enumerate() {
            self.parts(&[(
                index.checked_sub(1).map_or(Style::BOLD, &style),
                line.strip_prefix("  ").unwrap_or(line),
            )]);
        }
    }

    /// A table, with what `note` adds for each row's number under that row.
    pub(crate) fn rows_with_notes(&mut self, table: &Table, note: impl Fn(&mut Self, usize)) {
        for (index, line) in table.to_string().lines().enumerate() {
            let line = line.strip_prefix("  ").unwrap_or(line);
            match index.checked_sub(1) {
                None => self.parts(&[(Style::BOLD, line)]),
                Some(row) => {
                    self.parts(&[(Style::PLAIN, line)]);
                    note(self, row);
                }
            }
        }
    }

    pub(crate) fn print(self) -> Outcome {
        console::print(|out| out.write_all(self.text.as_bytes()))
    }
}

/// A measured number: whole with its thousands set apart, or below 100 with three significant digits at most.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        size @ 100.0.. => format!(
            "{}{}",
            if value < 0.0 { "-" } else { "" },
            grouped(size.round() as u64)
        ),
        0.0 => "0".to_owned(),
        size @ 0.001.. => {
            let decimals = (2.0 - size.log10().floor()) as usize;
            format!("{value:.decimals$}")
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        }
        _ => format!("{value:.2e}"),
    }
}

/// A count of cycles, to the nearest one.
pub(crate) fn whole(value: f64) -> String {
    number(value.round())
}

pub(crate) fn percent(value: f64) -> String {
    format!("{value:.1}%")
}

/// `count` with the word for one or for many.
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

/// A bar that is `full` cells long at 100%.
pub(crate) fn bar(percent: f64, full: usize) -> String {
    let eighths = (percent.clamp(0.0, 100.0) * full as f64 * 0.08).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A column for each value, as high as the line at `most`.
pub(crate) fn sparkline(values: &[f64], most: f64) -> String {
    let column = |value: &f64| {
        [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((8.0 * value / most).ceil() as usize).min(8)]
    };
    values.iter().map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        let shown = [1234567.8, -250.0, 99.96, 31.0, 10.0, 2.5, 0.04321, 0.00001].map(number);
        assert_eq!(
            shown,
            [
                "1,234,568",
                "-250",
                "100",
                "31",
                "10",
                "2.5",
                "0.0432",
                "1.00e-5"
            ]
        );
    }

    #[test]
    fn only_the_screens_own_colours_reach_the_terminal() {
        let mut screen = Screen {
            text: String::new(),
            colour: true,
        };
        screen.line(Style::BAD, "a\x1b[2Jb");
        assert_eq!(screen.text, "\x1b[31ma\\u{1b}[2Jb\x1b[0m\n");
    }
}
