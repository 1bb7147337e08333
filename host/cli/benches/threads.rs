//! What more threads do for one trace of 256 MiB. It needs two idle cores.

mod processor_time;
mod synthetic;

use processor_time::children_ticks;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use synthetic::Synthetic;
use wavetap_capture::output::write_file;
use wavetap_host::{Families, Gfx};

const TRACE_BYTES: usize = 256 << 20;
/// The longest life of a wave in the real captures at hand, apart from those of persistent kernels.
const LONG_LIFE_BYTES: usize = 560_000;
const RUNS: usize = 5;
const COMMANDS: [&[&str]; 2] = [
    &["decode", "--format", "stats", "-o", ".out"],
    &["report", "--json"],
];

fn wavetap(folder: &Path, arguments: &[&str], threads: usize) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetap"));
    command.current_dir(folder).args(arguments).arg(".");
    command.args(["--disassembler", "none", "--threads", &threads.to_string()]);
    command
}

/// One run.
struct Run {
    seconds: f64,
    processor_ticks: f64,
    /// What it printed, and the statistics.
    output: Vec<u8>,
}

fn run(folder: &Path, arguments: &[&str], threads: usize) -> Run {
    let before = children_ticks();
    let start = Instant::now();
    let printed = wavetap(folder, arguments, threads).output().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(printed.status.success());
    let mut output = printed.stdout;
    for file in wavetap_testkit::files(&folder.join(".out"), ".csv") {
        output.extend(std::fs::read(file).unwrap());
    }
    Run {
        seconds,
        processor_ticks: children_ticks() - before,
        output,
    }
}

/// The share of the processor time of 16 threads that the main thread and the busiest other one take. Those two
/// do all that is serial.
fn critical_share(folder: &Path, arguments: &[&str]) -> f64 {
    let mut command = wavetap(folder, arguments, 16);
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut nanoseconds = HashMap::new();
    while child.try_wait().unwrap().is_none() {
        let tasks = format!("/proc/{}/task", child.id());
        for task in wavetap_testkit::files(tasks.as_ref(), "") {
            let stat = std::fs::read_to_string(task.join("schedstat")).unwrap_or_default();
            if let Some((time, _)) = stat.split_once(' ') {
                nanoseconds.insert(task, time.parse::<f64>().unwrap());
            }
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let all: f64 = nanoseconds.values().sum();
    let main = nanoseconds.remove(Path::new(&format!("/proc/{0}/task/{0}", child.id())));
    (main.unwrap() + nanoseconds.into_values().fold(0.0, f64::max)) / all
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn case(made: &Synthetic, gfx: Gfx, waves: &str, life_bytes: usize) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let code = folder.join(format!("1_{gfx}_code_object_id_1.out"));
    std::fs::write(code, made.kernel.elf()).unwrap();
    write_file(&folder.join("1_1_shader_engine_0_1.att"), |file| {
        for part in made.stretches(TRACE_BYTES, life_bytes) {
            file.write_all(part)?;
        }
        Ok(())
    })
    .unwrap();

    for arguments in COMMANDS {
        // Runs are paired, so that other work on the machine slows both alike.
        let pairs = [(); RUNS].map(|()| [1, 2].map(|threads| run(folder, arguments, threads)));
        let many = run(folder, arguments, 16);
        assert!(pairs.iter().flatten().all(|it| it.output == many.output));
        let over_pairs = |figure: fn(&[Run; 2]) -> f64| median(pairs.iter().map(figure));
        print!(
            "{:8} {waves:7} waves, {}: {:.2} s on one thread; two are {:.2} times as fast for {:.2} times the \
             processor time",
            gfx.to_string(),
            arguments[0],
            over_pairs(|[one, _]| one.seconds),
            over_pairs(|[one, two]| one.seconds / two.seconds),
            over_pairs(|[one, two]| two.processor_ticks / one.processor_ticks),
        );
        // Endless waves are built on a new thread for each range, which this measure cannot follow.
        if life_bytes < TRACE_BYTES {
            let percent = 100.0 * critical_share(folder, arguments);
            print!("; of 16, the serial part and the busiest have {percent:.1}%");
        }
        println!();
    }
}

fn main() {
    let families = Families::linked();
    for gfx in [Gfx::new(9, 4, 2), Gfx::new(12, 0, 1)] {
        let made = Synthetic::new(families.get(gfx).unwrap().as_ref(), gfx);
        case(&made, gfx, "short", 0);
        case(&made, gfx, "long", LONG_LIFE_BYTES);
        case(&made, gfx, "endless", TRACE_BYTES);
    }
}
