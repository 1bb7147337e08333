//! Text from and for users. This file keeps kernel names and paths from acting as anything but text.

mod names;
mod numbers;

pub use names::{demangle, shortened};
pub use numbers::{grouped, number};

pub(crate) use names::closest;

use std::borrow::Cow;

/// `text` for a terminal: control characters and direction overrides are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `text` for a CSV cell: what a spreadsheet would run as a formula gets a leading apostrophe.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

/// `text` in at most `width` characters, ending in `…` if it was cut.
pub fn clipped(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        text.to_owned()
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_and_formulas_become_plain_text() {
        assert_eq!(printable("gemm\x1b[2J<é>\n"), "gemm\\u{1b}[2J<é>\\n");
        assert_eq!(inert_cell("=cmd()"), "'=cmd()");
        assert_eq!(inert_cell("a=b"), "a=b");
    }
}
