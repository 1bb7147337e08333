//! `wavetap diff`

use super::report::{OutputArgs, SelectionArgs, refusal};
use crate::capture_args::{CaptureArgs, unusable};
use crate::console;
use crate::failure::{Failure, Outcome};
use crate::remedies::{HINTS, option_for};
use std::path::{Path, PathBuf};
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_host::Families;
use wavetap_trace::capture::Capture;
use wavetap_trace::html::DiffPage;
use wavetap_trace::report::{self, Analysis, Diff, DiffQuery, Report};
use wavetap_trace::run::RunChoice;
use wavetap_trace::text::{self, some_kernels};

/// How many entries of each list fit a screen.
const USUAL_TOP: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier capture: a folder, or any file that "report" reads
    before: PathBuf,

    /// The later one [default: the same folder, whose two newest runs are then compared]
    after: Option<PathBuf>,

    /// Which of a folder's runs: its number from 1, its name, newest, previous or all. Give it for the earlier capture, and again for the later one
    #[arg(long)]
    run: Vec<RunChoice>,

    /// Exit with 1 if a kernel got slower by more than this, and by more than its noise; exit with 4 if the captures cannot tell
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    #[command(flatten)]
    output: OutputArgs,

    /// Print the result as Markdown, for a comment on a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,

    /// Write the result as one web page that works offline, with the two listings aligned
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    selection: SelectionArgs,

    #[command(flatten)]
    reading: CaptureArgs,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let value = text.trim().trim_end_matches('%').parse().ok();
    value
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("a percentage is a number from 0 up, such as 5")
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        // Before decoding, so that a path that cannot be written is refused at once.
        let file = self
            .html
            .as_deref()
            .map(DiffPage::create_file)
            .transpose()?;
        let mut diff = self.compare(families)?;
        for warning in &diff.warnings {
            console::warn(warning);
        }
        if diff.is_empty() {
            return Err(Failure::input(format!(
                "no kernel was timed, traced, counted or sampled in both captures: the first has {}, the second {}; \
                 --kernel or --dispatch can narrow each to one",
                some_kernels(&diff.only_before),
                some_kernels(&diff.only_after),
            )));
        }
        add_options(&mut diff);
        let gate = self.gate(&diff);
        let written = match self.html.as_deref().zip(file) {
            Some((path, file)) => self.write_page(diff.clone(), path, file),
            None => Ok(()),
        };
        let printed = self.print(diff);
        // The gate comes before a failure to write, so that a full disk does not hide a slowdown.
        gate.and(written).and(printed)
    }

    fn gate(&self, diff: &Diff) -> Outcome {
        if self.fail_above.is_none() || diff.outcome.passes() {
            return Ok(());
        }
        match (diff.outcome, diff.doubts.first()) {
            (report::Outcome::CannotTell, Some(doubt)) => Err(Failure::undecided(format!(
                "{} To tell, {}.",
                diff.summary, doubt.remedy
            ))),
            _ => Err(Failure::check(&diff.summary)),
        }
    }

    fn write_page(&self, mut diff: Diff, path: &Path, mut file: OutputFile) -> Outcome {
        diff.keep(self.output.top.unwrap_or(0).max(DiffPage::TOP));
        DiffPage::new(&diff)
            .write(&mut file)
            .map_err(|cause| WriteError::new(path, cause))?;
        file.finish()?;
        console::tell("wrote", path.display());
        Ok(())
    }

    fn print(&self, mut diff: Diff) -> Outcome {
        // Only the page shows listings.
        for kernel in &mut diff.kernels {
            kernel.listing.clear();
        }
        diff.omitted.remove("listing");
        match self.output.top {
            Some(top) => diff.keep(top),
            None if self.output.all => {}
            None if self.output.json => diff.fit(Report::DEFAULT_BYTES),
            None => diff.keep(USUAL_TOP),
        }
        let extent = self.output.extent();
        if self.output.json {
            console::print_json(&diff)
        } else if self.markdown {
            console::print(|out| out.write_all(text::diff_markdown(&diff, extent).as_bytes()))
        } else {
            console::print_screen(&text::diff(&diff, extent, HINTS))
        }
    }

    /// The two captures, each narrowed to its run.
    fn open(&self) -> Outcome<(Capture, Capture)> {
        if self.run.len() > 2 {
            return Err(Failure::input(
                "--run is given once for each of the two captures, and no more",
            ));
        }
        let mut before = self.reading.open(std::slice::from_ref(&self.before))?;
        let is_elsewhere = |after: &&PathBuf| {
            after.canonicalize().ok() != self.before.canonicalize().ok() || !self.before.is_dir()
        };
        if let Some(after) = self.after.as_ref().filter(is_elsewhere) {
            if let Some(choice) = self.run.first() {
                before.choose(choice).map_err(unusable)?;
            }
            let after = self
                .reading
                .open_run(std::slice::from_ref(after), self.run.get(1))?;
            return Ok((before, after));
        }
        let mut after = before.clone();
        if before.runs().len() < 2 && self.run.is_empty() {
            if self.after.is_none() {
                let place = self.before.display();
                return Err(Failure::input(format!(
                    "{place} does not hold two runs; name a second capture to compare it with"
                )));
            }
            return Ok((before, after));
        }
        // The newest run against itself would pass any gate.
        before
            .choose(self.run.first().unwrap_or(&RunChoice::Previous))
            .map_err(unusable)?;
        after
            .choose(self.run.get(1).unwrap_or(&RunChoice::Newest))
            .map_err(unusable)?;
        console::tell(
            "wavetap",
            format!("comparing run {} with {}", before.run().id, after.run().id),
        );
        Ok((before, after))
    }

    fn compare(&self, families: &Families) -> Outcome<Diff> {
        let (before, after) = self.open()?;
        let bytes = before.run().trace_bytes() + after.run().trace_bytes();
        let decoding = self.reading.decoding(families, bytes)?;
        let before =
            Analysis::new(&before, &decoding.options, self.selection.get()).map_err(refusal)?;
        let after =
            Analysis::new(&after, &decoding.options, self.selection.get()).map_err(refusal)?;
        let query = DiffQuery {
            fail_above: self.fail_above,
            listings: if self.html.is_some() {
                DiffPage::LISTINGS
            } else {
                0
            },
        };
        before.diff_with(&after, &query).map_err(refusal)
    }
}

/// Adds this program's options to the remedies of `diff`.
fn add_options(diff: &mut Diff) {
    let of_kernels = diff.timing.iter_mut().flat_map(|row| &mut row.doubt);
    for doubt in diff.doubts.iter_mut().chain(of_kernels) {
        if let Some(option) = option_for(doubt.kind) {
            doubt.remedy += &format!(" ({option})");
        }
    }
}
