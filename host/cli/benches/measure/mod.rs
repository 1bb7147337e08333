//! Runs the program on a capture, and measures it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Seconds and peak resident MiB of one run.
pub(crate) fn measure(capture: &Path, arguments: &[&str]) -> String {
    let start = Instant::now();
    let mut peak = 0.0;
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetap"));
    let mut child = command
        .args(arguments)
        .arg(".")
        .current_dir(capture)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while child.try_wait().unwrap().is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim_end_matches("kB")
                .trim()
                .parse()
                .ok()
        });
        peak = kib.map_or(peak, |kib: f64| kib / 1024.0);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    format!("{:6.2} s {peak:4.0} MiB", start.elapsed().as_secs_f64())
}
