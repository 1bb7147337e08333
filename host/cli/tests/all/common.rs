//! Runs the program.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

pub(crate) const WAVETAP: &str = env!("CARGO_BIN_EXE_wavetap");

/// The exit status, standard output and standard error of a command line that is run in `folder`.
pub(crate) fn run(folder: &Path, line: &str) -> (i32, String, String) {
    outcome(Command::new(WAVETAP).args(line.split(' ')), folder)
}

/// The same for a shell's script, in which `wavetap` is the program.
pub(crate) fn shell(folder: &Path, script: &str) -> (i32, String, String) {
    outcome(
        Command::new("bash").args([
            "-c",
            &format!("wavetap() {{ \"$0\" \"$@\"; }}; {script}"),
            WAVETAP,
        ]),
        folder,
    )
}

pub(crate) fn outcome(command: &mut Command, folder: &Path) -> (i32, String, String) {
    command
        .current_dir(folder)
        .env_remove("ROCPROFILER_METRICS_PATH")
        .env("WAVETAP_PLUGIN_PATH", ":");
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

pub(crate) fn json(folder: &Path, line: &str) -> Value {
    let (status, out, errors) = run(folder, line);
    assert_eq!(status, 0, "{errors}");
    serde_json::from_str(&out).unwrap()
}
