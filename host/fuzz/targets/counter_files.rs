//! rocprofv3's two CSV files and those that wavetap leaves beside them, through the report.
#![no_main]

use wavetap_capture::rocprof_csv::{AgentTable, CounterWriter, Dispatch, write_agents};
use wavetap_fuzz::counters::CATALOGUES;
use wavetap_fuzz::{analyse, join, open, target, unpack};
use wavetap_host::agent::System;

const FILES: [&str; 4] = [
    "1_counter_collection.csv",
    "1_agent_info.csv",
    "1_process.json",
    "wavetap.json",
];

target!([seed()], run);

fn seed() -> Vec<u8> {
    let mut counters = CounterWriter::new(Vec::new()).unwrap();
    let mut agents = Vec::new();
    for (id, name) in (1..).zip([
        "_Z4gemmIfEvPT_i.kd",
        "=fill<\"a, b\">",
        "_Z4gemmIfEvPT_i.kd",
    ]) {
        let row = Dispatch {
            dispatch_id: id,
            kernel_name: name.into(),
            start_ns: 1000 * id,
            end_ns: 1100 * id,
            ..Dispatch::default()
        };
        counters
            .append(
                &row,
                [
                    ("SQ_WAVES", Some(256.0)),
                    ("VALUBusy", Some(0.5)),
                    ("L2CacheHit", None),
                ],
            )
            .unwrap();
    }
    write_agents(
        &mut agents,
        &System::with_agent(CATALOGUES[0].agent().clone()),
    )
    .unwrap();
    let process = br#"{"version": 1, "hostname": "a", "pid": 1, "rank": 0, "ranks": 2}"#;
    join(&[
        &counters.into_inner()[..],
        &agents,
        process,
        br#"{"version": 1, "simulated": true, "warnings": ["a"]}"#,
    ])
}

fn run(input: &[u8]) {
    let folder = unpack(FILES, input);
    if let Some(capture) = open(folder.path()) {
        analyse(&capture);
    }
    let _ = AgentTable::read(&folder.path().join(FILES[1]));
}
