//! `wavetap diff`

use super::report::kernels::duration;
use super::report::overview::{NO_NAME, disturbed};
use super::report::{Extent, SIMULATED, Selection};
use crate::capture_args::CaptureArgs;
use crate::console;
use crate::failure::{Failure, Outcome};
use crate::screen::{Screen, Style, WIDTH, counted, number, percent, whole};
use crate::table::Table;
use std::path::{Path, PathBuf};
use wavetap_host::Families;
use wavetap_host::text::shortened;
use wavetap_trace::report::{
    Change, CounterDiff, Diff, Disturbance, KernelDiff, LoopDiff, Parts, Report, Settings, Site,
    Spread, Verdict, WaitDiff, report,
};

/// How many entries of each list fit a screen.
const USUAL_TOP: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier capture: a folder, a trace or a counter file
    before: PathBuf,

    /// The later one
    after: PathBuf,

    /// Exit with 1 if a kernel got slower by more than this, and by more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    #[command(flatten)]
    extent: Extent,

    #[command(flatten)]
    selection: Selection,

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
    fn report(&self, path: &Path, families: &Families) -> Outcome<Report> {
        let capture = self.reading.open(&[path.to_owned()])?;
        let decoding = self.reading.decoding(families, capture.size())?;
        Ok(report(
            &capture,
            &decoding.options,
            &self.selection.apply(Settings::for_diff()),
        )?)
    }

    pub(crate) fn run(self, families: &Families) -> Outcome {
        let mut diff = Diff::between(
            &self.report(&self.before, families)?,
            &self.report(&self.after, families)?,
        );
        diff.warnings.iter().for_each(console::warn);
        if diff.kernels.is_empty() && diff.counters.is_empty() {
            let [before, after] = [&diff.only_before, &diff.only_after].map(|names| some_of(names));
            return Err(Failure::input(format!(
                "no kernel was traced in both captures, or counted in both: the first has {before}, the second {after}; \
                 --kernel or --dispatch can narrow each to one"
            )));
        }
        match self.extent.top {
            None if self.extent.json && !self.extent.all => diff.fit(Report::DEFAULT_BYTES),
            None if self.extent.all => {}
            top => diff.keep(top.unwrap_or(USUAL_TOP)),
        }
        let printed = if self.extent.json {
            console::print_json(&diff)
        } else {
            self.render(&diff).print()
        };
        // A full disk does not hide a slowdown.
        match self
            .fail_above
            .filter(|limit| diff.worst_slowdown_percent > *limit)
        {
            Some(limit) => Err(Failure::check(format!(
                "a kernel got {} slower, and --fail-above is {limit}%",
                percent(diff.worst_slowdown_percent)
            ))),
            None => printed,
        }
    }

    fn render(&self, diff: &Diff) -> Screen {
        let mut screen = Screen::new();
        if diff.simulated {
            screen.line(Style::NOTE, SIMULATED);
        }
        if !diff.changed {
            screen.line(Style::BOLD, "No change beyond noise.");
        }
        for (index, one) in diff.kernels.iter().enumerate() {
            kernel(&mut screen, one);
            if self.extent.all || one.changed() && (index == 0 || self.extent.top.is_some()) {
                kernel_details(&mut screen, one, self.extent.all);
            }
        }
        diff.counters
            .iter()
            .for_each(|one| counters(&mut screen, one, self.extent.all));
        let more: u64 = ["kernels", "counters"]
            .iter()
            .filter_map(|list| diff.omitted.get(list))
            .sum();
        if more > 0 {
            screen.gap();
            screen.line(
                Style::FAINT,
                &format!("And {more} more kernels; choose with --kernel TEXT, or raise --top"),
            );
        }
        if diff.changed && !self.extent.all {
            screen.gap();
            screen.line(
                Style::FAINT,
                "These are the largest changes. More: --all, --top N, --json",
            );
        }
        for (lead, names) in [
            ("Only before: ", &diff.only_before),
            ("Only after: ", &diff.only_after),
        ] {
            names
                .first()
                .into_iter()
                .for_each(|_| screen.wrapped(Style::NOTE, lead, &some_of(names)));
        }
        screen
    }
}

/// A name from `only_before` or `only_after`, shortened but with its variant whole.
fn short_with_variant(name: &str) -> String {
    match name.rsplit_once(" [") {
        Some((name, variant)) => format!("{} [{variant}", shortened(name, 50)),
        None => shortened(name, 50),
    }
}

fn some_of(names: &[String]) -> String {
    let shown: Vec<_> = names
        .iter()
        .take(3)
        .map(|name| short_with_variant(name))
        .collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        shown.join(", ") + if names.len() > 3 { " and more" } else { "" }
    }
}

/// The colour of a change in a time.
fn style(change: &Change) -> Style {
    match change.verdict {
        Verdict::Lower => Style::GOOD,
        Verdict::Same => Style::PLAIN,
        Verdict::Higher => Style::BAD,
    }
}

fn signed(change: &Change) -> String {
    change.percent.map_or("from 0".to_owned(), |percent| {
        if percent.abs() < 0.05 {
            "0.0%".to_owned()
        } else {
            format!("{percent:+.1}%")
        }
    })
}

/// A line with a time before and after, and the verdict.
fn time(screen: &mut Screen, what: &str, change: &Change, show: impl Fn(f64) -> String) {
    let word = match change.verdict {
        Verdict::Lower => "faster",
        Verdict::Same => "no change",
        Verdict::Higher => "SLOWER",
    };
    let noise = percent(100.0 * change.noise / change.before.max(1.0));
    let text = format!(
        "  {} → {} {what}: {word} ({}, noise ±{noise})",
        show(change.before),
        show(change.after),
        signed(change)
    );
    screen.line(style(change), &text);
}

fn title(screen: &mut Screen, [before, after]: [&str; 2]) {
    let both = || {
        format!(
            "{} → {}",
            shortened(before, WIDTH / 2 - 2),
            shortened(after, WIDTH / 2 - 2)
        )
    };
    screen.heading(
        &if before == after {
            shortened(before, WIDTH)
        } else {
            both()
        },
        "",
    );
}

/// The lines under a title: what tells the kernel from its namesakes, and what disturbed it.
fn marks(screen: &mut Screen, variants: &[Option<String>; 2], reasons: &[Vec<Disturbance>; 2]) {
    let [before, after] = variants
        .each_ref()
        .map(|variant| variant.as_deref().unwrap_or("the only one"));
    if before != after {
        screen.wrapped(Style::FAINT, "  ", &format!("{before} → {after}"));
    } else if variants[0].is_some() {
        screen.wrapped(Style::FAINT, "  ", before);
    }
    disturbed(screen, "  DISTURBED before: ", &reasons[0]);
    disturbed(screen, "  DISTURBED after: ", &reasons[1]);
}

fn over_waves(screen: &mut Screen, what: &str, spreads: &[Spread; 2]) {
    let [before, after] = spreads.map(|it| {
        format!(
            "{} ±{} ({})",
            whole(it.mean),
            whole(it.deviation),
            counted(it.count, "wave", "waves")
        )
    });
    screen.line(Style::PLAIN, &format!("  {before} → {after} {what}"));
}

fn kernel(screen: &mut Screen, kernel: &KernelDiff) {
    title(
        screen,
        kernel
            .names
            .each_ref()
            .map(|name| name.as_deref().unwrap_or(NO_NAME)),
    );
    marks(screen, &kernel.variants, &kernel.disturbed);
    time(screen, "cycles a dispatch", &kernel.cycles, whole);
    if kernel.wave_cycles.iter().all(|spread| spread.count > 0) {
        over_waves(screen, "cycles a wave", &kernel.wave_cycles);
    }
}

fn kernel_details(screen: &mut Screen, kernel: &KernelDiff, all: bool) {
    parts(screen, "Cycles of a dispatch", &kernel.parts, all);
    for found in kernel
        .loops
        .iter()
        .filter(|found| all || found.matters())
        .take(if all { usize::MAX } else { 2 })
    {
        loop_details(screen, found, all);
    }
    for (side, loops) in ["before", "after"]
        .iter()
        .zip(&kernel.unpaired_loops)
        .filter(|(_, loops)| !loops.is_empty())
    {
        let loops: Vec<_> = loops.iter().map(u64::to_string).collect();
        screen.wrapped(
            Style::PLAIN,
            &format!("Loops only {side}: "),
            &loops.join(", "),
        );
    }
    waits(
        screen,
        "Waits outside loops, a wave",
        kernel
            .waits
            .iter()
            .filter(|wait| all || wait.cycles.is_real()),
    );
}

fn loop_details(screen: &mut Screen, found: &LoopDiff, all: bool) {
    let ([before, after], [trips, new_trips]) = (found.back_edges, found.trips.map(number));
    let matrix = found
        .matrix_percent
        .map(|share| share.map_or("-".to_owned(), percent));
    let matrix = if found.matrix_percent == [None; 2] {
        String::new()
    } else {
        format!(", matrix unit busy {} → {}", matrix[0], matrix[1])
    };
    screen.heading(
        &format!("Loop {before} → {after}"),
        &format!(": {trips} → {new_trips} trips{matrix}"),
    );
    time(
        screen,
        "cycles an iteration",
        &found.iteration_cycles,
        whole,
    );
    over_waves(screen, "over waves", &found.by_wave);
    let mix = found
        .mix
        .iter()
        .map(|(kind, counts)| (kind, counts.map(number)))
        .filter(|(_, [before, after])| before != after);
    let mix: Vec<_> = mix
        .map(|(kind, [before, after])| format!("{kind} {before} → {after}"))
        .collect();
    screen.wrapped(
        Style::PLAIN,
        "  instructions: ",
        &if mix.is_empty() {
            "the same mix".to_owned()
        } else {
            mix.join(", ")
        },
    );
    parts(screen, "SIMD cycles of an iteration", &found.parts, all);
    let differs = |wait: &&WaitDiff| {
        wait.before.as_ref().map(|site| &site.text) != wait.after.as_ref().map(|site| &site.text)
    };
    waits(
        screen,
        "Waits of an iteration",
        found
            .waits
            .iter()
            .filter(|wait| all || wait.cycles.is_real() || differs(wait)),
    );
}

fn difference(change: &Change) -> String {
    let rise = change.after.round() - change.before.round();
    format!("{}{}", if rise > 0.0 { "+" } else { "" }, whole(rise))
}

/// The parts that moved most.
fn parts(screen: &mut Screen, title: &str, parts: &Parts, all: bool) {
    let busy = parts
        .busy
        .iter()
        .map(|(pipe, change)| (format!("  busy: {pipe}"), change));
    let mut rows: Vec<_> = busy
        .chain(
            parts
                .exposed
                .iter()
                .map(|(cause, change)| (format!("  exposed: {cause}"), change)),
        )
        .collect();
    rows.sort_by_key(|(_, change)| std::cmp::Reverse((change.after - change.before).abs() as u64));
    rows.truncate(if all { usize::MAX } else { 4 });
    let mut table = Table::new(&[title, ">before", ">after", ">change", ""]);
    for (name, change) in &rows {
        table.row([
            name.clone(),
            whole(change.before),
            whole(change.after),
            difference(change),
            mark(change),
        ]);
    }
    if !rows.is_empty() {
        screen.gap();
        screen.rows(&table, |row| style(rows[row].1));
    }
}

fn mark(change: &Change) -> String {
    if change.is_real() { "beyond noise" } else { "" }.to_owned()
}

fn waits<'a>(screen: &mut Screen, title: &str, waits: impl Iterator<Item = &'a WaitDiff>) {
    let waits: Vec<_> = waits.collect();
    let mut table = Table::new(&[title, "", ">before", ">after", ">change", ""]);
    for wait in &waits {
        let named = |site: &Option<Site>, absent: &str| {
            let operands = |site: &Site| site.text.replace("s_waitcnt ", "").replace("s_wait_", "");
            site.as_ref().map_or(absent.to_owned(), |site| {
                format!("{} {}", site.address, operands(site))
            })
        };
        let [before, after] = [
            (&wait.before, wait.cycles.before),
            (&wait.after, wait.cycles.after),
        ]
        .map(|(site, cycles)| site.as_ref().map_or("-".to_owned(), |_| whole(cycles)));
        let (from, to) = (
            format!("  {}", named(&wait.before, "(new)")),
            format!("→ {}", named(&wait.after, "(gone)")),
        );
        table.row([
            from,
            to,
            before,
            after,
            difference(&wait.cycles),
            mark(&wait.cycles),
        ]);
    }
    if !waits.is_empty() {
        screen.gap();
        screen.rows(&table, |row| style(&waits[row].cycles));
    }
}

fn counters(screen: &mut Screen, kernel: &CounterDiff, all: bool) {
    title(screen, kernel.names.each_ref().map(String::as_str));
    marks(screen, &kernel.variants, &kernel.disturbed);
    kernel
        .nanoseconds
        .iter()
        .for_each(|change| time(screen, "a dispatch", change, duration));
    let mut table = Table::new(&["  counter", ">before", ">after", ">change", ">noise"]);
    let shown: Vec<_> = kernel
        .values
        .iter()
        .filter(|(_, change)| all || change.is_real())
        .collect();
    for (name, change) in &shown {
        let moved = if change.before == change.after {
            "none".to_owned()
        } else {
            signed(change)
        };
        table.row([
            format!("  {name}"),
            number(change.before),
            number(change.after),
            moved,
            format!("±{}", number(change.noise)),
        ]);
    }
    if !shown.is_empty() {
        screen.rows(&table, |row| {
            if shown[row].1.is_real() {
                Style::NOTE
            } else {
                Style::PLAIN
            }
        });
    }
    if shown.len() < kernel.values.len() {
        let same = counted(
            (kernel.values.len() - shown.len()) as u64,
            "counter",
            "counters",
        );
        screen.line(Style::PLAIN, &format!("  {same} within noise"));
    }
    if !kernel.unpaired.is_empty() {
        screen.wrapped(Style::PLAIN, "  not in both: ", &kernel.unpaired.join(", "));
    }
}
