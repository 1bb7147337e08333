//! The program's time and peak memory as captures grow. It writes up to 1 GiB into the temporary folder.
//!
//! It begins with what a report costs beside a decode for the statistics. With the argument `ratio` it stops there.

mod measure;
mod processor_time;
mod synthetic;

use measure::measure;
use processor_time::children_ticks;
use std::io::Write;
use synthetic::Synthetic;
use tempfile::TempDir;
use wavetap_capture::output::write_file;
use wavetap_host::{Families, Gfx};

/// A capture of `dispatches`, each with `engines` traces of `bytes`.
fn capture(
    made: &Synthetic,
    gfx: Gfx,
    [dispatches, engines, bytes]: [usize; 3],
    endless: bool,
) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join(format!("1_{gfx}_code_object_id_1.out")),
        made.kernel.elf(),
    )
    .unwrap();
    for (dispatch, engine) in
        (1..=dispatches).flat_map(|dispatch| (0..engines).map(move |engine| (dispatch, engine)))
    {
        let path = folder
            .path()
            .join(format!("1_1_shader_engine_{engine}_{dispatch}.att"));
        write_file(&path, |file| {
            for part in made.stretches(bytes, if endless { bytes } else { 0 }) {
                file.write_all(part)?;
            }
            Ok(())
        })
        .unwrap();
    }
    folder
}

/// The median over seven pairs of runs, in processor time. Other work on the machine slows both runs of a pair alike.
fn ratio(made: &Synthetic, gfx: Gfx, endless: bool) {
    let folder = capture(made, gfx, [1, 1, 64 << 20], endless);
    let ticks = |command: &[&str]| {
        let before = children_ticks();
        measure(folder.path(), &[command, &["--threads", "1"]].concat());
        children_ticks() - before
    };
    let mut ratios = [(); 7].map(|()| ticks(&["report"]) / ticks(&["decode", "-o", ".out"]));
    ratios.sort_by(f64::total_cmp);
    let [least, _, _, median, _, _, most] = ratios;
    println!(
        "{:8} {:7} waves:  report / decode {median:.2} ({least:.2} to {most:.2})",
        gfx.to_string(),
        waves(endless)
    );
}

fn waves(endless: bool) -> &'static str {
    if endless { "endless" } else { "short" }
}

fn case(
    made: &Synthetic,
    gfx: Gfx,
    size @ [dispatches, engines, bytes]: [usize; 3],
    endless: bool,
    threads: &str,
) {
    let folder = capture(made, gfx, size, endless);
    println!(
        "{:8} {dispatches:5} x {engines} x {:7.2} MiB, {:7} waves, {threads} threads:  decode {}   report {}   page {}",
        gfx.to_string(),
        bytes as f64 / f64::from(1 << 20),
        waves(endless),
        measure(
            folder.path(),
            &["decode", "-o", ".out", "--threads", threads]
        ),
        measure(folder.path(), &["report", "--threads", threads]),
        measure(
            folder.path(),
            &["report", "--html", ".page.html", "--threads", threads]
        ),
    );
}

fn main() {
    let families = Families::linked();
    let made = |gfx| {
        (
            gfx,
            Synthetic::new(families.get(gfx).unwrap().as_ref(), gfx),
        )
    };
    let all = [Gfx::new(9, 4, 2), Gfx::new(12, 0, 1)].map(made);
    for (gfx, made) in &all {
        for endless in [false, true] {
            ratio(made, *gfx, endless);
        }
    }
    if std::env::args().any(|argument| argument == "ratio") {
        return;
    }
    for (gfx, made) in all {
        for (mebibytes, endless) in [(100, false), (1024, false), (100, true), (1024, true)] {
            case(&made, gfx, [1, 1, mebibytes << 20], endless, "1");
        }
        for threads in ["2", "16"] {
            case(&made, gfx, [1, 1, 1024 << 20], false, threads);
        }
        for threads in ["1", "2"] {
            case(&made, gfx, [1, 8, 32 << 20], false, threads);
        }
        case(&made, gfx, [10_000, 1, 32 << 10], false, "2");
    }
}
