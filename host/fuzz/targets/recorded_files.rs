//! The files that `record` leaves beside a trace and its code: the launches, the process and the source text.
#![no_main]

use std::sync::LazyLock;
use wavetap_capture::launch::Launch;
use wavetap_capture::source::{Audience, SourceFiles, SourcePlaces};
use wavetap_fuzz::sample::Sample;
use wavetap_fuzz::{analyse, join, open, save, target, unpack};

const FILES: [&str; 4] = [
    "1_dispatches.jsonl",
    "1_process.json",
    "1_source.json",
    "ui_output_agent_5_dispatch_1/snapshots.json",
];

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| Sample::new("gfx942"));
static TRACE: LazyLock<Vec<u8>> = LazyLock::new(|| SAMPLE.trace());

target!([seed()], run);

fn seed() -> Vec<u8> {
    let first = Launch {
        dispatch_id: 1,
        gpu_id: 5,
        gfx: "gfx942".into(),
        kernel_name: SAMPLE.kernel.name().into(),
        code_object_id: Some(1),
        grid: [4096, 1, 1],
        workgroup: [256, 1, 1],
        vgprs: 8,
        lds_bytes: 256,
        traced: true,
        ..Launch::default()
    };
    let later = Launch {
        dispatch_id: 2,
        trace_dispatch: Some(1),
        ..first.clone()
    };
    join(&[
        &(first.line() + &later.line()),
        r#"{"version": 2, "hostname": "a", "pid": 1, "run": "r", "started_ns": 9, "command": ["a"], "gpu": "gfx942"}"#,
        r#"{"version": 1, "files": {"/src/a.hip": "a\nb"}, "changed": ["/src/b.hip"]}"#,
        r#"{"/": {"src": {"c.hip": "filenames.json"}}}"#,
    ])
}

fn run(input: &[u8]) {
    let folder = unpack(FILES, input);
    let folder = folder.path();
    save(folder, "1_5_shader_engine_0_1.att", &TRACE);
    save(folder, "1_gfx942_code_object_id_1.out", SAMPLE.kernel.elf());
    save(folder, "ui_output_agent_5_dispatch_1/filenames.json", b"{}");
    let Some(capture) = open(folder) else {
        return;
    };
    analyse(&capture);
    // The sample's code names no source, so the report reads none.
    for dispatch in capture.dispatches() {
        let places = SourcePlaces::of_traces(dispatch, &[]);
        let mut files = SourceFiles::new(places, Audience::User);
        for path in ["/src/a.hip", "/src/b.hip", "/src/c.hip"] {
            files.text(path);
        }
    }
}
