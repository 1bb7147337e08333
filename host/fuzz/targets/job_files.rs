//! Job files. The first byte picks text, YAML or JSON.
#![no_main]

use wavetap_fuzz::{save, target};
use wavetap_host::job::JobFile;

const NAMES: [&str; 3] = ["job.txt", "job.yaml", "job.json"];

const SEEDS: [&str; 3] = [
    "\0# Two passes\r\npmc: SQ_WAVES, TA_TA_BUSY[0] reduce(GRBM_COUNT, max)\r\npmc : L2CacheHit:device=1\r\nrange: 1",
    "\x01jobs:
  - &first
    pmc_groups: [[SQ_WAVES], [GRBM_COUNT]]
    kernel_iteration_range: '[1, [5-8]]'
    output_format: [csv, json]
  - <<: *first
    agent_index: type-relative
  - {att: yes, att_perfcounters: 'SQ_WAVES:0x3', att_perfcounter_ctrl: 3, att_buffer_size: 0x6000000}",
    "\x02// A comment
    {\"jobs\": [{\"pmc\": [\"SQ_WAVES\"], \"kernel_include_regex\": \".*\"}, {\"att_activity\": 8, \"att_gpu_index\": [0],},]}",
];

target!(SEEDS, run);

fn run(input: &[u8]) {
    let [choice, text @ ..] = input else { return };
    let folder = tempfile::tempdir().unwrap();
    let Ok(file) = JobFile::read(&save(
        folder.path(),
        NAMES[usize::from(*choice) % NAMES.len()],
        text,
    )) else {
        return;
    };
    for job in &file.jobs {
        assert_eq!(job.clone().merge(job).as_ref(), Ok(job));
        std::hint::black_box((job.counters_on(1), job.trace_counters()));
    }
}
