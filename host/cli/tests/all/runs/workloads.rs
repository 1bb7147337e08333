//! rocprof-compute's folders.

use super::*;

const SYSTEM: &str = "workload_name,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,max_sclk,max_mclk,total_l2_chan,num_xcd\n\
                      copy,MI300X_A1,gfx942,304,4,32,2100,,2,8\n";
const WIDE: &str = "Dispatch_ID,GPU_ID,Grid_Size,Wave_Size,Kernel_Name,SQ_WAVES,TCC_HIT[0],obj,Wave_Size_1,SQ_WAVES_1,TCC_HIT[1],\
                    SQC_DCACHE_REQ_READ_1,Start_Timestamp,End_Timestamp\n\
                    0,60633,4096,64,\"copy(int, int) (.kd)\",64.0,10,0x7f00,64,64,30,7,716535240679793.5,716535240685793.5\n";
const LEVEL: &str = "Dispatch_ID,GPU_ID,Grid_Size,Kernel_Name,SQ_WAVES,SQ_ACCUM_PREV_HIRES,Start_Timestamp,End_Timestamp\n\
                     0,60633,4096,\"copy(int, int) (.kd)\",64,900,1000,99000000\n";
const LONG: &str = "GPU_ID,Dispatch_ID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n\
                    2,1,4096,\"copy(int, int)\",10000,15000,TCC_HIT[1],30\n\
                    2,1,4096,\"copy(int, int)\",10000,15000,SQ_WAVES,64\n\
                    2,1,4096,\"copy(int, int)\",10000,15000,TCC_HIT[0],10\n\
                    2,1,4096,\"copy(int, int)\",50000,57000,SQ_WAVES,64\n\
                    2,1,4096,\"copy(int, int)\",50000,57000,SQC_DCACHE_REQ_READ_1,7\n\
                    2,1,4096,\"copy(int, int)\",50000,57000,SQ_LEVEL_WAVES_ACCUM,900\n";

fn workload(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    folder.write("sysinfo.csv", SYSTEM);
    folder.write(
        "roofline.csv",
        "device,HBMBw,FP32Flops,notes\n0,4000.5,0,warm\n1,4100.5,0,\n",
    );
    for (name, text) in files {
        folder.write(name, text);
    }
    folder
}

#[test]
fn every_layout_gives_the_same_dispatch() {
    let lines: Vec<_> = LONG.lines().collect();
    let first_pass = lines[..4].join("\n");
    let second_pass = [&lines[..1], &lines[4..]].concat().join("\n");
    let layouts = [
        vec![
            ("pmc_perf.csv", WIDE),
            ("SQ_LEVEL_WAVES.csv", LEVEL),
            ("pmc_perf_0.csv", LEVEL),
        ],
        vec![("pmc_perf.csv", LONG)],
        vec![
            ("results_pmc_perf_0.csv", &first_pass),
            ("results_SQ_LEVEL_WAVES.csv", &second_pass),
        ],
    ];
    for files in layouts {
        let folder = workload(&files);
        let capture = folder.capture();
        let dispatches: Vec<_> = capture.run().dispatches().map(Result::unwrap).collect();
        let [dispatch] = &dispatches[..] else {
            panic!("{dispatches:?}")
        };
        let mut counters: Vec<_> = dispatch
            .counters
            .iter()
            .map(|(name, value)| (&**name, value.unwrap()))
            .collect();
        counters.sort_by_key(|(name, _)| *name);
        let expected = [
            ("SQC_DCACHE_REQ_READ_1", 7.0),
            ("SQ_LEVEL_WAVES_ACCUM", 900.0),
            ("SQ_WAVES", 64.0),
            ("TCC_HIT", 40.0),
        ];
        assert_eq!(counters, expected);
        assert_eq!(dispatch.instances_of("TCC_HIT"), Some(&[10.0, 30.0][..]));
        assert_eq!(&*dispatch.kernel.as_ref().unwrap().symbol, "copy(int, int)");
        assert_eq!(dispatch.nanoseconds(), Some(6000.0));

        let gpu = dispatch.gpu.unwrap();
        assert_eq!(
            (gpu.gfx.to_string(), gpu.compute_units, gpu.xccs),
            ("gfx942".into(), 304, 8)
        );
        let facts = dispatch.process.workload().unwrap();
        assert_eq!(
            [
                facts.ceiling("hbmbw"),
                facts.ceiling("FP32Flops"),
                facts.memory_clock_mhz
            ],
            [Some(4100.5), None, None]
        );
    }
}

#[test]
fn packed_passes_read_like_plain_ones_and_a_file_in_both_forms_counts_once() {
    let folder = workload(&[]);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, LONG.as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    folder.write("results_pmc_perf_0.csv.gz", &packed);
    let expected = workload(&[("results_pmc_perf_0.csv", LONG)]).report("")["counters"].take();
    assert_eq!(expected[0]["passes"], 2);
    assert_eq!(folder.report("")["counters"], expected);
    folder.write("results_pmc_perf_0.csv", LONG);
    assert_eq!(folder.report("")["counters"], expected);

    let cut = workload(&[]);
    cut.write("pmc_perf.csv.gz", &packed[..packed.len() - 12]);
    let (status, _, errors) = cut.run("report out");
    assert!(
        status == 2 && errors.contains("pmc_perf.csv.gz"),
        "{errors}"
    );
}

#[test]
fn an_error_names_the_same_line_whatever_ends_the_lines() {
    for ending in ["\n", "\r\n"] {
        let text = LONG
            .replace("SQ_WAVES,64", "SQ_WAVES,many")
            .replace('\n', ending);
        let (_, _, errors) = workload(&[("pmc_perf.csv", &text)]).run("report out");
        assert!(
            errors.contains("line 3: Counter_Value is `many`"),
            "{errors}"
        );
    }
}

#[test]
fn one_slow_pass_does_not_change_a_dispatchs_time() {
    let slow = "2,1,4096,\"copy(int, int)\",90000,170000,SQ_INSTS_VALU,640\n";
    let report = workload(&[("pmc_perf.csv", &(LONG.to_owned() + slow))]).report("");
    assert_eq!(report["counters"][0]["nanoseconds"]["mean"], 7000.0);
}

#[test]
fn columns_that_are_not_the_l2_s_channels_give_only_their_sum() {
    let folder = workload(&[
        ("pmc_perf.csv", WIDE),
        ("sysinfo.csv", &SYSTEM.replace(",2,8", ",128,8")),
    ]);
    let capture = folder.capture();
    let dispatch = capture.run().dispatches().next().unwrap().unwrap();
    assert_eq!(
        (
            dispatch.counter("TCC_HIT"),
            dispatch.instances_of("TCC_HIT")
        ),
        (Some(40.0), None)
    );
}

#[test]
fn timestamps_that_a_spreadsheet_rounded_give_no_time_and_a_warning() {
    let rounded = WIDE.replace(
        "716535240679793.5,716535240685793.5",
        "7.16535E+14,7.16536E+14",
    );
    let report = workload(&[("pmc_perf.csv", &rounded)]).report("");
    assert_eq!(waves(&report), (64.0, 1));
    assert_eq!(
        json!([
            report["timing"][0]["launches"],
            report["timing"][0]["nanoseconds"]
        ]),
        json!([1, null])
    );
    assert_eq!(report["diagnostics"][0]["code"], "timestamps_rounded");
}

#[test]
fn two_workloads_are_two_runs_and_all_files_of_one_are_one() {
    let folder = Folder::new();
    folder.write("a/pmc_perf.csv", WIDE);
    folder.write("a/SQ_LEVEL_WAVES.csv", LEVEL);
    folder.write("a/sysinfo.csv", SYSTEM);
    folder.write("b/pmc_perf.csv", WIDE.replace("64.0", "640"));
    folder.date("b/pmc_perf.csv", 2000);
    assert_eq!(waves(&folder.report("")), (640.0, 1));
    assert_eq!(waves(&folder.report(" --run 1")), (64.0, 1));
    let named = json(
        folder.0.path(),
        "report out/a/SQ_LEVEL_WAVES.csv out/a/pmc_perf.csv out/a/sysinfo.csv --json",
    );
    assert_eq!(waves(&named), (64.0, 1));
}

#[test]
fn amd_s_own_workloads_have_their_waves_and_gpus() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let folders = wavetap_testkit::files(&corpus.join("counters/workloads"), "");
    let copies: Vec<_> = folders
        .iter()
        .filter(|folder| folder.to_string_lossy().contains("-vcopy"))
        .collect();
    assert_eq!(copies.len(), 7);
    for folder in copies {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let report = json(folder, "report . --json --all");
        assert_eq!(waves(&report), (16384.0, 3), "{name}");
        let kernel = &report["timing"][0];
        assert_eq!(kernel["shape"]["gpu"], name[..6]);
        assert_eq!(
            kernel["nanoseconds"].is_null(),
            name.ends_with("rounded"),
            "{name}"
        );
    }
}

#[test]
fn a_spreadsheet_s_copy_reads_like_the_original() {
    let resaved =
        "dispatch_id;kernel_name;sq_waves;tcc_hit_sum;Remarks\r\n0;copy;64,0;2,5;checked\r\n";
    let folder = workload(&[("pmc_perf.csv", resaved)]);
    let capture = folder.capture();
    let dispatch = capture.run().dispatches().next().unwrap().unwrap();
    assert_eq!(
        dispatch.counters,
        [
            ("SQ_WAVES".into(), Some(64.0)),
            ("TCC_HIT_sum".into(), Some(2.5))
        ]
    );
}
