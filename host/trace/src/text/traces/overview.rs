//! The head of a dispatch's report: health, occupancy, the split of time, and findings.

use super::whole;
use crate::report::{Dispatch, Finding, Occupancy, Pipe, Resource, TimeSplit};
use crate::text::marks::{NO_NAME, disturbed};
use crate::text::numbers::{bar, counted, grouped, number, percent, sparkline};
use crate::text::screen::{Screen, Style, WIDTH};
use wavetap_host::text::shortened;

/// The lines under a dispatch's title: its launch, or else what tells it from its namesakes, and what disturbed it.
fn launch(screen: &mut Screen, dispatch: &Dispatch) {
    if dispatch.shape.grid.is_some() {
        let mut shape = dispatch.shape.clone();
        // The title has the GPU.
        shape.gpu = None;
        screen.wrapped(Style::PLAIN, "Launched with ", &shape.to_string());
    } else if let Some(variant) = &dispatch.variant {
        screen.wrapped(
            Style::PLAIN,
            "Of the kernels with this name, the one with ",
            variant,
        );
    }
    disturbed(screen, "DISTURBED: ", &dispatch.disturbed);
}

/// The dispatch's name and time, its verdict, and what was launched and traced.
pub(super) fn head(screen: &mut Screen, dispatch: &Dispatch) {
    let rank = dispatch
        .rank
        .map(|rank| format!(" of rank {rank}"))
        .unwrap_or_default();
    let mut rest = format!(
        " on {}, dispatch {}{rank}: {}{} cycles",
        dispatch.gpu,
        dispatch.id,
        if dispatch.cut_off { "at least " } else { "" },
        grouped(dispatch.cycles)
    );
    if let Some((microseconds, mhz)) = dispatch.microseconds.zip(dispatch.clock_mhz) {
        rest += &format!(", {} µs at {} MHz", number(microseconds), number(mhz));
    }
    let name = shortened(
        dispatch.kernel.as_deref().unwrap_or(NO_NAME),
        WIDTH.saturating_sub(rest.chars().count()),
    );
    screen.parts(&[(Style::BOLD, &name), (Style::PLAIN, &rest)]);
    whole::verdict(screen, dispatch);
    launch(screen, dispatch);
    if dispatch.health.counts.instructions > 0 {
        health(screen, dispatch);
    }
    whole::caveats(screen, dispatch);
}

fn health(screen: &mut Screen, dispatch: &Dispatch) {
    let health = &dispatch.health;
    let counts = &dispatch.health.counts;
    let unit = dispatch.grid.as_ref().map_or("CU", |grid| grid.unit);
    let troubles = [
        (counts.unfinished_waves, "wave cut off", "waves cut off"),
        (
            counts.unpaired_waves,
            "wave without start or end",
            "waves without start or end",
        ),
        (health.lossy_traces, "trace lost data", "traces lost data"),
        (health.damaged_traces, "trace damaged", "traces damaged"),
        (counts.mismatches, "line unmatched", "lines unmatched"),
    ];
    let troubles: Vec<_> = troubles
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, one, many)| counted(*count, one, many))
        .collect();
    const UNKNOWN: &str = "losses unknown";
    // Rounded down, so that 100% means all.
    let stitched = (1000 * u128::from(counts.stitched))
        .checked_div(counts.instructions.into())
        .unwrap_or(1000);
    let text = format!(
        "{} on {} ({}): {}, {}% with an address, {}",
        counted(
            counts.waves - health.waves_without_instructions,
            "wave",
            "waves"
        ),
        counted(health.compute_units, unit, &format!("{unit}s")),
        counted(health.simds, "SIMD", "SIMDs"),
        counted(counts.instructions, "instruction", "instructions"),
        number(stitched as f64 / 10.0),
        match (troubles.is_empty(), health.losses_unknown) {
            (true, false) => "nothing lost".to_owned(),
            (true, true) => UNKNOWN.to_owned(),
            (false, false) => troubles.join(", "),
            (false, true) => format!("{}, {UNKNOWN}", troubles.join(", ")),
        },
    );
    screen.wrapped(
        if troubles.is_empty() && stitched == 1000 {
            Style::PLAIN
        } else {
            Style::NOTE
        },
        "Traced ",
        &text,
    );
}

/// The amount of `resource` that the kernel takes.
pub(super) fn need(occupancy: &Occupancy, resource: Resource) -> Option<String> {
    match resource {
        Resource::Vgprs => occupancy.vgprs.map(|count| format!("{count} VGPRs")),
        Resource::Sgprs => occupancy.sgprs.map(|count| format!("{count} SGPRs")),
        Resource::Lds => occupancy
            .lds_bytes
            .map(|bytes| format!("{} KiB of LDS", number(f64::from(bytes) / 1024.0))),
        Resource::WorkgroupSize => occupancy
            .workgroup_size
            .map(|size| format!("workgroups of {size}")),
        _ => None,
    }
}

pub(super) fn occupancy(screen: &mut Screen, dispatch: &Dispatch) {
    let occupancy = &dispatch.occupancy;
    if occupancy.timeline.is_empty() {
        return;
    }
    let needs: Vec<_> = occupancy
        .limited_by
        .iter()
        .filter_map(|resource| need(occupancy, *resource))
        .collect();
    let limit = match occupancy.room().map(number) {
        Some(room) if needs.is_empty() => format!("; limit {room} (wave slots)"),
        Some(room) => format!("; limit {room} ({})", needs.join(" and ")),
        None => {
            let lds = need(occupancy, Resource::Lds).filter(|_| occupancy.lds_bytes > Some(0));
            lds.map(|lds| format!("; a workgroup has {lds}"))
                .unwrap_or_default()
        }
    };
    let pairs: Vec<_> = occupancy
        .timeline
        .chunks(2)
        .map(|pair| pair.iter().sum::<f64>() / pair.len() as f64)
        .collect();
    let line = sparkline(&pairs, f64::from(occupancy.peak.max(1)));
    screen.line(
        Style::PLAIN,
        &format!(
            "Waves per SIMD {line} mean {:.1}, peak {}{limit}",
            occupancy.mean, occupancy.peak
        ),
    );
}

pub(super) fn pipe_name(pipe: Pipe, dispatch: &Dispatch) -> String {
    if pipe == Pipe::Matrix && dispatch.matrix_modelled {
        format!("{pipe} (modelled)")
    } else if pipe == Pipe::Matrix && dispatch.work.is_none() {
        format!("{pipe} issue")
    } else {
        pipe.to_string()
    }
}

/// Named parts, largest first. Past `most`, the smallest are added up.
pub(super) fn largest(
    parts: impl Iterator<Item = (String, u64)>,
    most: usize,
) -> Vec<(String, u64)> {
    let mut parts: Vec<_> = parts.collect();
    parts.sort_by_key(|(_, cycles)| std::cmp::Reverse(*cycles));
    if parts.len() > most {
        let rest = parts
            .drain(most - 1..)
            .fold(0, |sum, (_, cycles)| cycles.saturating_add(sum));
        parts.push(("the rest".to_owned(), rest));
    }
    parts
}

pub(super) fn time(screen: &mut Screen, dispatch: &Dispatch, in_full: bool) {
    split(
        screen,
        "SIMDs busy",
        dispatch,
        &dispatch.time,
        if in_full { usize::MAX } else { 5 },
    );
}

/// Busy and exposed time side by side, in at most `rows` rows.
pub(super) fn split(
    screen: &mut Screen,
    title: &str,
    dispatch: &Dispatch,
    time: &TimeSplit,
    rows: usize,
) {
    const BAR: usize = 22;
    const COLUMN: usize = 27 + BAR;
    let busy = largest(
        time.busy
            .iter()
            .map(|(pipe, cycles)| (pipe_name(*pipe, dispatch), *cycles)),
        rows,
    );
    let exposed = largest(
        time.exposed
            .iter()
            .map(|(cause, cycles)| (cause.to_string(), *cycles)),
        rows,
    );
    let share = |cycles| percent(time.percent(cycles));
    let shows = |(_, cycles): &(String, u64)| rows == usize::MAX || time.percent(*cycles) >= 0.05;
    let [busy, exposed] =
        [busy, exposed].map(|parts| Vec::from_iter(parts.into_iter().filter(shows)));
    let left = format!("{title:19} {:>6}", share(time.busy_cycles()));
    screen.heading(
        &format!(
            "{left:COLUMN$}{:19} {:>6}",
            "Exposed",
            share(time.exposed_cycles())
        ),
        " (no wave did any work)",
    );
    let cells = |part: Option<&(String, u64)>| match part {
        Some((name, cycles)) => [
            format!("  {name:17} {:>6} ", share(*cycles)),
            format!("{:BAR$}", bar(time.percent(*cycles), BAR)),
        ],
        None => [" ".repeat(COLUMN), String::new()],
    };
    for row in 0..busy.len().max(exposed.len()) {
        let [pipe, work] = cells(busy.get(row));
        let [cause, loss] = cells(exposed.get(row));
        screen.parts(&[
            (Style::PLAIN, &pipe),
            (Style::GOOD, work.trim_end()),
            (Style::PLAIN, &work[work.trim_end().len()..]),
            (Style::PLAIN, &cause),
            (Style::BAD, loss.trim_end()),
        ]);
    }
}

pub(super) fn findings(screen: &mut Screen, findings: &[Finding]) {
    if !findings.is_empty() {
        screen.heading(
            "Findings",
            ", with the most time that fixing each could save",
        );
    }
    for finding in findings {
        // A finding that only names a limit has no gain.
        let gain = match finding.gain_percent {
            gain @ 0.05.. => percent(gain),
            _ => "-".to_owned(),
        };
        screen.parts(&[
            (Style::BAD, &format!("{gain:>7}")),
            (Style::BOLD, &format!("  {}", finding.title)),
        ]);
        screen.wrapped(
            Style::PLAIN,
            &" ".repeat(9),
            &format!("{} {}", finding.evidence, finding.advice),
        );
    }
}
