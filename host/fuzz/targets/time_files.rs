//! Kernel traces, marker traces, statistics and times by range, through the report.
#![no_main]

use wavetap_capture::range_times::RangeTime;
use wavetap_fuzz::{analyse_files, join, target};

const FILES: [&str; 5] = [
    "1_kernel_trace.csv",
    "1_marker_api_trace.csv",
    "2_kernel_stats.csv",
    "2_marker_api_stats.csv",
    "2_range_times.jsonl",
];

target!([seed()], |input| analyse_files(FILES, input));

fn seed() -> Vec<u8> {
    let markers = "Domain,Function,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
                   MARKER_CORE_API,layer,1,2,20,50\nMARKER_CORE_API,step,1,1,10,60\n";
    let statistics =
        "Name,Calls,TotalDurationNs,MinNs,MaxNs,StdDev\ngemm,2,12000,5000,7000,1414.2\n";
    let range_time = RangeTime::new(["step".into()].into(), 100).line();
    join(&[
        &wavetap_testkit::rocprof::kernel_trace(4),
        markers,
        statistics,
        statistics,
        &range_time,
    ])
}
