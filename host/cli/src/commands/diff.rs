//! `wavetap diff`

use super::report::{OutputArgs, SelectionArgs, refusal};
use crate::capture_args::{CaptureArgs, unusable};
use crate::console;
use crate::failure::{Failure, Outcome};
use std::path::PathBuf;
use wavetap_host::Families;
use wavetap_trace::capture::Capture;
use wavetap_trace::report::{Analysis, Diff, Report};
use wavetap_trace::run::RunChoice;
use wavetap_trace::text::{self, percent, some_kernels};

/// How many entries of each list fit a screen.
const USUAL_TOP: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier capture: a folder, a trace or a counter file
    before: PathBuf,

    /// The later one [default: the same folder, whose two newest runs are then compared]
    after: Option<PathBuf>,

    /// Which of a folder's runs: its number from 1, its name, newest, previous or all. Give it for the earlier capture, and again for the later one
    #[arg(long)]
    run: Vec<RunChoice>,

    /// Exit with 1 if a kernel got slower by more than this, and by more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    #[command(flatten)]
    output: OutputArgs,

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
        let mut diff = self.compare(families)?;
        for warning in &diff.warnings {
            console::warn(warning);
        }
        if diff.kernels.is_empty() && diff.counters.is_empty() {
            return Err(Failure::input(format!(
                "no kernel was traced in both captures, or counted in both: the first has {}, the second {}; \
                 --kernel or --dispatch can narrow each to one",
                some_kernels(&diff.only_before),
                some_kernels(&diff.only_after),
            )));
        }
        match self.output.top {
            Some(top) => diff.keep(top),
            None if self.output.all => {}
            None if self.output.json => diff.fit(Report::DEFAULT_BYTES),
            None => diff.keep(USUAL_TOP),
        }
        let printed = if self.output.json {
            console::print_json(&diff)
        } else {
            console::print_screen(&text::diff(
                &diff,
                self.output.extent(),
                crate::remedies::HINTS,
            ))
        };
        // The gate comes before a failure to print, so that a full disk does not hide a slowdown.
        if let Some(limit) = self.fail_above
            && diff.worst_slowdown_percent > limit
        {
            let slowdown = percent(diff.worst_slowdown_percent);
            return Err(Failure::check(format!(
                "a kernel got {slowdown} slower, and --fail-above is {limit}%"
            )));
        }
        printed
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
        before.diff(&after).map_err(refusal)
    }
}
