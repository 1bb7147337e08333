//! Puts the style, the script and the data into one HTML file.

use serde::Serialize;
use std::io::{self, Write};

/// Nothing can be fetched or sent, and the script cannot turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'; \
                      form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// In the markup, so that it shows even where scripts do not run.
const SIMULATED: &str = "<p id=\"simulated\" role=\"note\"><strong>Simulated.</strong> No GPU ran this. These numbers \
                         come from wavetap's simulator and say nothing about a real GPU's speed.</p>\n";

const STYLES: &[&str] = &[
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/charts.css"),
    include_str!("page/timeline.css"),
    include_str!("page/listing.css"),
];

/// The scripts. They share one scope, and only the last changes the page at once.
const SCRIPTS: &[&str] = &[
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/address.js"),
    include_str!("page/tip.js"),
    include_str!("page/marks.js"),
    include_str!("page/verdict.js"),
    include_str!("page/timing/kernels.js"),
    include_str!("page/timing/launches.js"),
    include_str!("page/counters/values.js"),
    include_str!("page/counters/bytes.js"),
    include_str!("page/counters/roofline.js"),
    include_str!("page/counters/kernel.js"),
    include_str!("page/samples.js"),
    include_str!("page/traces/states.js"),
    include_str!("page/traces/steps.js"),
    include_str!("page/traces/trace.js"),
    include_str!("page/traces/summary.js"),
    include_str!("page/traces/whole.js"),
    include_str!("page/traces/grid.js"),
    include_str!("page/traces/rankings.js"),
    include_str!("page/traces/occupancy.js"),
    include_str!("page/traces/kernels.js"),
    include_str!("page/traces/paint.js"),
    include_str!("page/traces/timeline.js"),
    include_str!("page/traces/gestures.js"),
    include_str!("page/traces/listing.js"),
    include_str!("page/traces/inspector.js"),
    include_str!("page/traces/dispatch.js"),
    include_str!("page/main.js"),
];

/// Passes JSON on without any `<`, which is all that could end a script element or change how it is parsed.
struct Embedded<W>(W);

impl<W: Write> Write for Embedded<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        for (index, part) in json.split(|byte| *byte == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(br"\u003c")?;
            }
            self.0.write_all(part)?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The bytes that `value` takes in a page.
pub(super) fn embedded_size(value: &impl Serialize) -> usize {
    let mut json = Embedded(Vec::new());
    serde_json::to_writer(&mut json, value).map_or(0, |()| json.0.len())
}

/// The beginning of one kind of page.
pub(super) struct Head {
    pub(super) title: &'static str,
    pub(super) styles: &'static [&'static str],
}

impl Head {
    /// Whether a file that starts like this is such a page, of any release.
    pub(super) fn begins(&self, start: &str) -> bool {
        let title = format!("<title>{}</title>", self.title);
        start.starts_with("<!doctype html>") && start.contains(&title)
    }

    /// Writes the page as far as the content of its body.
    pub(super) fn write(&self, out: &mut dyn Write, simulated: bool) -> io::Result<()> {
        let title = self.title;
        let styles = self.styles.concat();
        let banner = if simulated { SIMULATED } else { "" };
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{styles}</style>
</head>
<body>
{banner}"#
        )
    }
}

pub(super) const REPORT: Head = Head {
    title: "wavetap report",
    styles: STYLES,
};

pub(super) fn write(out: &mut dyn Write, data: &impl Serialize, simulated: bool) -> io::Result<()> {
    REPORT.write(out, simulated)?;
    write!(
        out,
        r#"<noscript>This report is drawn by a script within the file. Allow JavaScript to see it.</noscript>
<script id="data" type="application/json">"#
    )?;
    serde_json::to_writer(Embedded(&mut *out), data)?;
    write!(
        out,
        "</script>\n<script>\n'use strict';\n{}</script>\n</body>\n</html>\n",
        SCRIPTS.join("\n")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_s_own_files_neither_end_their_elements_nor_make_markup_nor_name_a_host() {
        let own = [STYLES.concat(), SCRIPTS.concat()].concat().to_lowercase();
        // The name of SVG's namespace is never fetched.
        let own = own.replace("http://www.w3.org/2000/svg", "");
        for banned in [
            "</script",
            "</style",
            "<!--",
            "innerhtml",
            "outerhtml",
            "adjacenthtml",
            "://",
            "url(",
            "@import",
        ] {
            assert!(!own.contains(banned), "{banned}");
        }
    }
}
