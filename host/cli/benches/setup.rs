//! What a capture costs beyond its tokens: memory for a large kernel, and time for many small traces and many ranks.

mod measure;
#[allow(dead_code, reason = "the other benchmarks need the rest")]
mod synthetic;

use measure::measure;
use std::path::Path;
use synthetic::Synthetic;
use wavetap_host::{Families, Gfx};
use wavetap_testkit::files;

const LARGE_KERNEL: usize = 200_000;

/// Writes a process with `dispatches` of `engines` traces each.
fn write_process(
    folder: &Path,
    pid: usize,
    gfx: Gfx,
    made: &Synthetic,
    [dispatches, engines]: [usize; 2],
) {
    let write = |name: String, bytes: &[u8]| {
        std::fs::write(folder.join(format!("{pid}_{name}")), bytes).unwrap()
    };
    write(format!("{gfx}_code_object_id_1.out"), made.kernel.elf());
    let trace = [&made.head[..], &made.start, &made.end].concat();
    for dispatch in 1..=dispatches {
        for engine in 0..engines {
            write(format!("1_shader_engine_{engine}_{dispatch}.att"), &trace);
        }
    }
}

/// Writes the code of `capture` to `folder`, with its longest trace as that of each of `engines`.
fn copy_longest_trace(capture: &Path, folder: &Path, engines: usize) {
    for code in files(capture, ".out") {
        std::fs::copy(&code, folder.join(code.file_name().unwrap())).unwrap();
    }
    let traces = files(capture, ".att").into_iter();
    let longest = traces.max_by_key(|path| path.metadata().unwrap().len());
    let longest = longest.unwrap();
    let name = longest.file_name().unwrap().to_str().unwrap();
    let (prefix, _) = name.split_once("_shader_engine_").unwrap();
    for engine in 0..engines {
        let copy = format!("{prefix}_shader_engine_{engine}_1.att");
        std::fs::copy(&longest, folder.join(copy)).unwrap();
    }
}

fn main() {
    let families = Families::linked();
    let unrolled =
        |gfx, length| Synthetic::unrolled(families.get(gfx).unwrap().as_ref(), gfx, length);

    let gfx = Gfx::new(9, 4, 2);
    let large = unrolled(gfx, LARGE_KERNEL);
    for size @ [dispatches, engines] in [[1, 1], [32, 1], [1, 32], [4, 8]] {
        let folder = tempfile::tempdir().unwrap();
        write_process(folder.path(), 1, gfx, &large, size);
        let cost = measure(folder.path(), &["report", "--threads", "2"]);
        println!(
            "{LARGE_KERNEL} instructions, {dispatches:2} x {engines:2} traces:  report {cost}"
        );
    }

    let gfx = Gfx::new(12, 0, 1);
    let small = unrolled(gfx, 1000);
    let folder = tempfile::tempdir().unwrap();
    write_process(folder.path(), 1, gfx, &small, [1, 256]);
    let cost = measure(folder.path(), &["decode", "-o", ".out", "--threads", "1"]);
    println!("256 small traces:  decode {cost}");

    if let Some(corpus) = wavetap_testkit::corpus() {
        let folder = tempfile::tempdir().unwrap();
        copy_longest_trace(&corpus.join("traces/gfx1200-gemm_old"), folder.path(), 256);
        let cost = measure(folder.path(), &["decode", "-o", ".out", "--threads", "1"]);
        println!("256 copies of a real trace of 25 kB:  decode {cost}");
    }

    for ranks in [1024, 4096] {
        let folder = tempfile::tempdir().unwrap();
        for rank in 0..ranks {
            let pid = 1000 + rank;
            write_process(folder.path(), pid, gfx, &small, [1, 1]);
            let process = format!(
                r#"{{"version": 2, "hostname": "n", "pid": {pid}, "rank": {rank}, "ranks": {ranks}, "run": "r"}}"#
            );
            std::fs::write(folder.path().join(format!("{pid}_process.json")), process).unwrap();
        }
        println!(
            "{ranks} ranks:  report {}   with --rank {}",
            measure(folder.path(), &["report"]),
            measure(folder.path(), &["report", "--rank", "7"])
        );
    }
}
