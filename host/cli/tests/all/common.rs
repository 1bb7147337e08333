//! Runs the program.

use serde_json::Value;
use std::path::Path;

/// The exit status, standard output and standard error of a command line that is run in `folder`.
pub(crate) fn run(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_wavetap"));
    command.current_dir(folder).env_remove("ROCPROFILER_METRICS_PATH").env("WAVETAP_PLUGIN_PATH", ":");
    let output = command.args(line.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

pub(crate) fn json(folder: &Path, line: &str) -> Value {
    let (status, out, errors) = run(folder, line);
    assert_eq!(status, 0, "{errors}");
    serde_json::from_str(&out).unwrap()
}
