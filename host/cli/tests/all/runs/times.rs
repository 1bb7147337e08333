//! The table of kernels by time, and of ranges.

use super::*;
use wavetap_capture::launch::Launch;
use wavetap_capture::range_times::RangeTime;
use wavetap_host::Families;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{Analysis, Selection};

const HEADER: &str = "Dispatch_Id,Agent_Id,Thread_Id,Correlation_Id,Kernel_Id,Kernel_Name,Start_Timestamp,End_Timestamp,\
                      VGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n";
const MARKERS: &str = "Domain,Function,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n";

/// A kernel trace's row. Its kernel id is the length of its name, and it starts at 100 µs for each of its number.
fn row(id: u64, name: &str, grid: u64, nanoseconds: u64) -> String {
    let start = id * 100_000;
    format!(
        "{id},Agent 1,50,{id},{},{name},{start},{},64,256,1,1,{grid},1,1\n",
        name.len(),
        start + nanoseconds
    )
}

fn trace(rows: &[(&str, u64, u64)]) -> String {
    let rows = (1..)
        .zip(rows)
        .map(|(id, &(name, grid, nanoseconds))| row(id, name, grid, nanoseconds));
    HEADER.to_owned() + &rows.collect::<String>()
}

/// Describes some dispatches of `trace` as counted, as `record` does.
fn count(folder: &Folder, dispatches: &[(u64, &str, u64)]) {
    let mut counters = "Dispatch_Id,Agent_Id,Kernel_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n".to_owned();
    let mut launches = String::new();
    for &(id, name, nanoseconds) in dispatches {
        let start = id * 100_000;
        counters += &format!(
            "{id},Agent 1,{},{name},SQ_WAVES,16,{start},{}\n",
            name.len(),
            start + nanoseconds
        );
        let launch = Launch {
            dispatch_id: id,
            kernel_id: name.len() as u64,
            kernel_name: name.into(),
            grid: [1024, 1, 1],
            workgroup: [256, 1, 1],
            lds_bytes: 8192,
            counted: true,
            ..Launch::default()
        };
        launches += &launch.line();
    }
    folder.write("7_counter_collection.csv", counters);
    folder.write("7_dispatches.jsonl", launches);
}

#[test]
fn kernels_fall_by_total_time_and_each_grid_has_its_row() {
    let folder = Folder::new();
    let launches = [
        ("gemm", 1024, 9000),
        ("scale", 256, 1000),
        ("gemm", 1024, 2000),
        ("gemm", 4096, 6000),
        ("gemm", 1024, 2000),
    ];
    folder.write("7_kernel_trace.csv", trace(&launches));
    let report = folder.report("");
    assert_eq!(
        times(&report),
        [
            ("gemm", 3, 2000.0),
            ("gemm", 1, 6000.0),
            ("scale", 1, 1000.0)
        ]
    );
    assert_eq!(
        json!([
            report["timing"][0]["percent"],
            report["timing"][1]["variant"]
        ]),
        json!([65.0, "grid 4096"])
    );
    // A share is of the run, whatever is selected.
    assert_eq!(
        folder.report(" --kernel scale")["timing"][0]["percent"],
        5.0
    );
    assert_eq!(
        times(&folder.report(" --dispatch 1")),
        [("gemm", 1, 9000.0)]
    );
    assert_eq!(folder.report(" --top 1")["omitted"]["timing"], 2);

    let (_, text, _) = folder.run("report out");
    let first: Vec<_> = text.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(
        first[..8],
        ["gemm", "65.0%", "13", "µs", "3", "2", "µs", "±88%"],
        "{text}"
    );
}

#[test]
fn counted_launches_add_to_the_launches_and_not_to_the_times() {
    let folder = Folder::new();
    let launches = [
        ("gemm", 1024, 4000),
        ("gemm", 1024, 50_000),
        ("gemm", 1024, 6000),
        ("norm_", 1024, 60_000),
    ];
    // The program was killed before the last counted launch reached the kernel trace.
    let cut = row(5, "gemm", 1024, 1);
    folder.write("7_kernel_trace.csv", trace(&launches) + &cut[..20]);
    count(
        &folder,
        &[
            (2, "gemm", 50_000),
            (4, "norm_", 60_000),
            (5, "gemm", 50_000),
        ],
    );
    let report = folder.report("");
    assert_eq!(
        times(&report),
        [("norm_", 1, 60_000.0), ("gemm", 4, 5000.0)]
    );
    let gemm = &report["timing"][1];
    assert_eq!(
        json!([
            gemm["total_nanoseconds"],
            gemm["undisturbed_launches"],
            gemm["shape"]["lds_bytes"]
        ]),
        json!([20_000.0, 2, 8192])
    );
    // The counted launches of gemm took longest, but the kernel matters less.
    assert_eq!(
        json!([report["counters"][1]["name"], gemm["counted"]]),
        json!(["gemm", 1])
    );
    assert!(warns(&report, "cut short"));
}

#[test]
fn the_report_is_about_the_traced_kernel_with_the_most_time() {
    let folder = Folder::traced();
    folder.copy(TRACE, "7_5_shader_engine_0_1.att");
    let launch = |id, grid| Launch {
        dispatch_id: id,
        gpu_id: 5,
        kernel_id: 4,
        kernel_name: "gemm".into(),
        grid: [grid, 1, 1],
        workgroup: [256, 1, 1],
        traced: true,
        ..Launch::default()
    };
    folder.write(
        "7_dispatches.jsonl",
        launch(1, 512).line() + &launch(3, 1024).line(),
    );
    for (grid, subject) in [(512, 1), (1024, 3)] {
        let launches = [
            ("gemm", 512, 1000),
            ("gemm", grid, 9000),
            ("gemm", 1024, 1000),
        ];
        folder.write("7_kernel_trace.csv", trace(&launches));
        let report = folder.report("");
        assert_eq!(
            json!([
                report["kernels"][0]["first_dispatch"],
                report["timing"][0]["traced"]
            ]),
            json!([subject, 0])
        );
        let (_, text, _) = folder.run("report out --disassembler none");
        assert!(text.contains(&format!(", dispatch {subject}:")), "{text}");
    }
}

#[test]
fn a_run_for_times_and_one_for_counters_are_passes_and_a_second_for_times_is_a_rerun() {
    let folder = Folder::new();
    folder.write("a_kernel_trace.csv", trace(&[("scale", 256, 1000); 3]));
    folder.count("b", WAVES);
    let report = folder.report("");
    assert_eq!(
        (times(&report), waves(&report)),
        (vec![("scale", 3, 1000.0)], (400.0, 2))
    );

    folder.write(
        "c_kernel_trace.csv",
        HEADER.to_owned() + &row(900_000, "scale", 256, 700),
    );
    assert_eq!(times(&folder.report("")), [("scale", 1, 700.0)]);
}

#[test]
fn a_kernel_that_ends_after_thousands_of_later_ones_counts_once() {
    let folder = Folder::new();
    let later: String = (2..=5000).map(|id| row(id, "scale", 256, 1000)).collect();
    folder.write(
        "7_kernel_trace.csv",
        HEADER.to_owned() + &later + &row(1, "gemm", 1024, 600_000_000),
    );
    count(&folder, &[(1, "gemm", 600_000_000)]);
    assert_eq!(
        times(&folder.report("")),
        [("gemm", 1, 6e8), ("scale", 4999, 1000.0)]
    );
}

#[test]
fn statistics_stand_in_only_for_a_missing_kernel_trace() {
    let folder = Folder::new();
    let statistics = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev\ngemm,2,12000,6000.0,100.0,5000,7000,1414.213562\n";
    folder.write("7_kernel_stats.csv", statistics);
    let summed =
        json!({"count": 2, "mean": 6000.0, "deviation": 1414.21, "min": 5000.0, "max": 7000.0});
    assert_eq!(folder.report("")["timing"][0]["nanoseconds"], summed);
    folder.write(
        "7_kernel_trace.csv",
        trace(&[("gemm", 256, 5000), ("gemm", 256, 7000)]),
    );
    assert_eq!(times(&folder.report("")), [("gemm", 2, 6000.0)]);
}

#[test]
fn a_row_of_totals_is_no_kernel_and_a_thousands_point_is_no_decimal_point() {
    let folder = Folder::new();
    let statistics = "Name;Calls;TotalDurationNs;MinNs;MaxNs;StdDev\na;1;5000;5000;5000;0\nb;2;7000;3000;4000;707,1\nSumme;3;12000;0;0;0\n";
    folder.write("7_kernel_stats.csv", statistics);
    assert_eq!(folder.report("")["timing_total"]["launches"], 3);
    folder.write("7_kernel_stats.csv", statistics.replace("7000", "7.000"));
    assert!(
        folder
            .run("report out")
            .2
            .contains("line 3: TotalDurationNs is `7.000`")
    );
}

fn ranges(report: &Value) -> Value {
    let fields = |range: &Value| {
        json!(["name", "count", "launches", "kernel_nanoseconds"].map(|key| &range[key]))
    };
    report["ranges"]
        .as_array()
        .unwrap()
        .iter()
        .map(fields)
        .collect()
}

#[test]
fn a_kernel_belongs_to_the_range_with_its_correlation_id_and_to_those_around_that() {
    let folder = Folder::new();
    folder.write(
        "7_kernel_trace.csv",
        trace(&[("a", 1, 100), ("b", 1, 20), ("c", 1, 3), ("d", 1, 4000)]),
    );
    let rows = "MARKER_CORE_RANGE_API,layer,50,3,30,40\nMARKER_CORE_RANGE_API,layer,50,2,20,50\n\
                MARKER_CORE_RANGE_API,mark,50,5,55,55\nMARKER_CONTROL_API,roctxProfilerPause,50,6,56,57\n\
                MARKER_CORE_RANGE_API,step,50,1,10,60\nMARKER_CORE_RANGE_API,other thread,51,4,5,70\n";
    folder.write("7_marker_api_trace.csv", MARKERS.to_owned() + rows);
    assert_eq!(
        ranges(&folder.report("")),
        json!([
            ["step", 1, 3, 123],
            ["layer", 2, 2, 23],
            ["other thread", 1, 0, 0]
        ])
    );

    // With a trace of HIP's calls, kernels have those calls' ids.
    folder.write(
        "7_marker_api_trace.csv",
        MARKERS.to_owned() + "MARKER_CORE_RANGE_API,step,50,9,10,900000\n",
    );
    assert_eq!(ranges(&folder.report("")), json!([["step", 1, null, null]]));
}

#[test]
fn record_s_own_range_times_add_up_over_inner_ranges() {
    let folder = Folder::new();
    let line = |names: &[&str], nanoseconds| {
        RangeTime::new(names.iter().map(|&name| name.into()).collect(), nanoseconds).line()
    };
    let lines =
        line(&["step"], 100) + &line(&["step", "layer", "layer"], 20) + &line(&["step"], 3)[..20];
    folder.write("7_range_times.jsonl", lines);
    folder.write(
        "7_marker_api_trace.csv",
        MARKERS.to_owned() + "MARKER_CORE_RANGE_API,step,50,1,10,60\n",
    );
    assert_eq!(
        ranges(&folder.report("")),
        json!([["step", 1, 2, 120], ["layer", null, 1, 20]])
    );
    assert!(folder.run("report out").1.contains("kernel time"));
}

#[test]
fn a_timeline_has_few_launches_one_by_one_and_many_in_parts() {
    let timeline = |launches: &[(&str, u64, u64)]| {
        let folder = Folder::new();
        folder.write("7_kernel_trace.csv", trace(launches));
        let capture = folder.capture();
        let options = Options::new(&Families::linked());
        let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
        analysis.timeline().lanes.remove(0)
    };
    let few = timeline(&[("scale", 1, 50_000), ("gemm", 1, 300_000)]);
    let launches = few
        .launches
        .iter()
        .map(|launch| (launch.kernel, launch.start, launch.nanoseconds));
    assert_eq!(
        Vec::from_iter(launches),
        [(1, 0, 50_000), (0, 100_000, 300_000)]
    );
    assert_eq!(
        few.kernels[0].running,
        [vec![0.0; 100], vec![1.0; 300]].concat()
    );

    let many = timeline(&[("gemm", 1, 25_000); 4000]);
    assert!(many.launches.is_empty());
    assert!(
        many.kernels[0]
            .running
            .iter()
            .all(|running| (0.24..0.28).contains(running))
    );
}
