//! PC samples in each format give the counts of a plain tally, and the code gives their loops and waits.

use super::{CODE, Folder, SECOND_NS};
use crate::common::{json, run};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use wavetap_capture::pc_samples::{Block, StoredSample};
use wavetap_core::sampling::{Method, RawSample};
use wavetap_testkit::pc_samples::{viewer_folder, write_json, write_table};
use wavetap_testkit::rocprof::kernel_trace;

const TABLE: &str = "1_pc_sampling_stochastic.csv";

fn table(samples: u64, start_ns: u64) -> String {
    let mut file = Vec::new();
    write_table(&mut file, samples, start_ns).unwrap();
    String::from_utf8(file).unwrap()
}

fn results_json(samples: u64) -> Vec<u8> {
    let mut file = Vec::new();
    write_json(&mut file, samples).unwrap();
    file
}

fn report(folder: &Folder, options: &str) -> Value {
    json(
        folder.0.path(),
        format!("report out --json {options}").trim_end(),
    )
}

fn list(entries: &Value, key: &str) -> Value {
    entries
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

/// Checks a report of a hundred of the made-up samples.
#[track_caller]
fn assert_made_up(report: &Value) -> &Value {
    assert_eq!(report["warnings"], json!([]));
    assert_eq!(list(&report["samples"], "count"), json!([100]));
    let kernel = &report["samples"][0];
    assert_eq!(list(&kernel["hotspots"], "count"), json!([60, 30, 10]));
    assert_eq!(kernel["hotspots"][0]["text"], "s_waitcnt vmcnt(0)");
    assert_eq!(
        list(&kernel["hotspots"], "cause"),
        json!(["vector_memory", null, "fetch"])
    );
    assert_eq!(kernel["issued"]["count"], 30);
    assert_eq!(kernel["stalls"]["vector_memory"]["percent"], 60.0);
    assert_eq!(
        kernel["stall_reasons"],
        json!({"WAITCNT": 60, "NO_INSTRUCTION_AVAILABLE": 10})
    );
    assert_eq!(kernel["source_lines"][0]["source"], "/src/gemm.hip:3");
    assert_eq!(list(&kernel["source_lines"], "count"), json!([90, 10]));
    kernel
}

#[test]
fn a_table_gets_its_kernels_from_the_kernel_trace_and_says_what_it_merges() {
    let folder = Folder::new();
    folder.write(TABLE, table(100, 10_000));
    let alone = report(&folder, "");
    let kernel = assert_made_up(&alone);
    assert_eq!(
        (&kernel["name"], &kernel["has_addresses"]),
        (&json!(null), &json!(false))
    );
    assert_eq!(
        list(&kernel["source_lines"], "active_lanes"),
        json!([48.0, 64.0])
    );
    assert_eq!(
        alone["samples_total"],
        json!({"count": 100, "lost": null, "invalid": null})
    );
    assert!(folder.run("report out").1.contains("has no addresses"));

    folder.write("1_kernel_trace.csv", kernel_trace(2));
    assert_eq!(
        assert_made_up(&report(&folder, "--kernel gemm"))["name"],
        "gemm"
    );
    assert_eq!(report(&folder, "--dispatch 2")["samples"], json!([]));

    // A kernel trace from a minute earlier is of another run, whatever its name.
    folder.write(TABLE, table(100, 60 * SECOND_NS));
    assert_eq!(report(&folder, "")["samples"][0]["name"], json!(null));
}

#[test]
fn a_table_reads_the_same_after_a_spreadsheet_and_a_cut_one_says_so() {
    let folder = Folder::new();
    let saved = table(100, 10_000)
        .replace(",\"", ";\"")
        .replace("\",", "\";")
        .replace(",18446744073709551615,", ";1,84467E+19;")
        .replace(",65535,", ";65535;")
        .replace("1,0;", "1;0;")
        .replace("1,1;", "1;1;")
        .replace('\n', "\r\n\r\n");
    folder.write(TABLE, format!("My samples\r\n{saved}"));
    let mut report_of_saved = report(&folder, "");
    let warnings = report_of_saved["warnings"].as_array_mut().unwrap();
    let warning = warnings.pop().unwrap().to_string();
    assert!(warning.contains("70 samples lack an exact Exec_Mask"));
    let hotspots = &assert_made_up(&report_of_saved)["hotspots"];
    assert_eq!(list(hotspots, "active_lanes"), json!([null, 16.0, null]));

    let whole = table(100, 10_000);
    folder.write(TABLE, &whole);
    let expected = report(&folder, "");
    let reworded = whole
        .replace("Exec_Mask", "Exec mask")
        .replace("Wave_Issued_Instruction", "Wave issued instruction")
        .replace(",65535,", ",\"65,535\",")
        .replace("\n10001,", "\n1.0001e+04,");
    folder.write(TABLE, reworded);
    assert_eq!(report(&folder, ""), expected);

    for rounded in [
        "18446744073709600000",
        "1.8014398509481984e+16",
        "72057594037927900",
    ] {
        folder.write(TABLE, whole.replace(&u64::MAX.to_string(), rounded));
        let hotspots = &report(&folder, "")["samples"][0]["hotspots"];
        assert_eq!(list(hotspots, "active_lanes"), json!([null, 16.0, null]));
    }

    folder.write(TABLE, &whole[..whole.len() - 130]);
    let cut = report(&folder, "");
    assert_eq!(cut["samples"][0]["count"], 99);
    assert_eq!(cut["warnings"].as_array().unwrap().len(), 1);
}

#[test]
fn json_has_addresses_kernels_and_units_and_its_table_is_not_counted_again() {
    let folder = Folder::new();
    folder.write("1_results.json", results_json(100));
    folder.write(TABLE, table(100, 0));
    let report = report(&folder, "");
    let kernel = assert_made_up(&report);
    assert_eq!(kernel["name"], "gemm");
    assert_eq!(list(&kernel["hotspots"], "address"), json!([272, 276, 280]));
    assert_eq!(
        kernel["units"],
        json!({"count": 2, "min": 50, "median": 50, "max": 50})
    );
    assert_eq!(list(&kernel["loops"], "back_edge"), json!([280]));
    // An access that was never sampled could lie between any two instructions.
    assert_eq!(kernel["hotspots"][0].get("awaited"), None);
}

#[test]
fn a_viewer_folder_has_the_whole_code_so_a_wait_names_its_access() {
    let folder = Folder::new();
    let [index, code] = viewer_folder();
    folder.write("ui_output/filenames.json", index);
    folder.write("ui_output/code.json", code);
    let whole = report(&folder, "");
    let kernel = assert_made_up(&whole);
    assert_eq!(
        (&kernel["name"], &whole["dispatch_count"]),
        (&json!("gemm"), &json!(0))
    );
    assert_eq!(
        list(&kernel["hotspots"][0]["awaited"], "address"),
        json!([264])
    );
    assert_eq!(list(&kernel["loops"], "header"), json!([264]));
    let in_loop = &report(&folder, "--loop 276")["samples"][0]["listing"];
    assert_eq!(list(in_loop, "count"), json!([0, 60, 30, 10]));
    let (status, _, errors) = folder.run("report out --loop 284");
    assert!(
        status == 2 && errors.contains("a loop around address 284"),
        "{errors}"
    );
}

#[test]
fn ranks_add_up_and_a_later_run_stands_alone() {
    let folder = Folder::new();
    folder.write("node/11_pc_sampling_stochastic.csv", table(50, SECOND_NS));
    folder.write(
        "node/12_pc_sampling_stochastic.csv",
        table(50, SECOND_NS + 20),
    );
    assert_made_up(&report(&folder, ""));
    folder.write(
        "node/13_pc_sampling_stochastic.csv",
        table(30, 9 * SECOND_NS),
    );
    assert_eq!(report(&folder, "")["samples_total"]["count"], 30);
}

/// `record`'s file with host-trap samples at these addresses of code object 1.
fn recorded(gfx: &str, addresses: impl Iterator<Item = u64>) -> Vec<u8> {
    let sample = |(number, address): (u64, u64)| StoredSample {
        raw: RawSample {
            timestamp: number,
            ..RawSample::default()
        },
        code_object: 1,
        address: address as u32,
        ..StoredSample::default()
    };
    let block = Block {
        gpu_id: 1,
        gfx: gfx.parse().unwrap(),
        method: Method::HostTrap,
        interval: 1,
        lost: 0,
        invalid: 0,
        samples: &Vec::from_iter((0..).zip(addresses).map(sample)),
    };
    block.to_bytes()
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(entry: &Value, key: &str) -> u64 {
    entry[key].as_u64().unwrap()
}

/// Samples every instruction that the trace in `capture` ran. Returns how many of the trace's waits with one access
/// the code alone ties to the same, and how many there are.
fn waits_found_in_the_code(capture: &Path) -> (usize, usize) {
    let options = "--json --top 100000 --disassembler none";
    let traced = &json(capture, &format!("report . --listing {options}"))["dispatches"][0];
    let (gpu, id) = (
        traced["gpu"].as_str().unwrap(),
        &traced["listing"][0]["code_object"],
    );
    let code = wavetap_testkit::files(capture, &format!("_id_{id}.out"));
    let folder = Folder::new();
    folder.write("1_code_object_id_1.out", fs::read(&code[0]).unwrap());
    let addresses = entries(&traced["listing"]).map(|row| number(row, "address"));
    folder.write("1_pc_samples.bin", recorded(gpu, addresses));
    let sampled = &json(folder.0.path(), &format!("report out {options}"))["samples"][0];

    assert_eq!(sampled["name"], traced["kernel"]);
    for found in entries(&traced["loops"]).filter(|found| found["depth"] == 0) {
        let is_same = |other: &Value| other["back_edge"] == found["back_edge"];
        assert!(entries(&sampled["loops"]).any(is_same), "{found}");
    }
    let by_address =
        BTreeMap::from_iter(entries(&sampled["hotspots"]).map(|it| (number(it, "address"), it)));
    let waits = Vec::from_iter(entries(&traced["waits"]).filter(|wait| wait["awaited_count"] == 1));
    let agrees = |wait: &&&Value| {
        let mut accesses = entries(&by_address[&number(wait, "address")]["awaited"]);
        accesses.any(|access| access["address"] == wait["awaited"][0]["address"])
    };
    (waits.iter().filter(agrees).count(), waits.len())
}

#[test]
fn the_code_alone_gives_the_loops_and_the_accesses_that_a_trace_shows() {
    let folder = Folder::new();
    assert_eq!(folder.run("demo -d demo").0, 0);
    let mut captures = vec![folder.0.path().join("demo")];
    if let Some(corpus) = wavetap_testkit::assembled_corpus() {
        captures.extend(REAL_TRACES.map(|name| corpus.join("traces").join(name)));
    }
    let mut all = 0;
    for capture in captures {
        let (found, waits) = waits_found_in_the_code(&capture);
        println!("{}: {found} of {waits}", capture.display());
        assert_eq!(found, waits, "{}", capture.display());
        all += waits;
    }
    assert!(all > 0);
}

const REAL_TRACES: [&str; 5] = [
    "gfx942-aster_load_r1_d15_w4",
    "gfx950-gemm",
    "gfx950-triton_fp4_bn64_3stage",
    "gfx950-triton_fp4_pingpong",
    "gfx950-wave_gemm_perf",
];

#[test]
fn a_trace_is_typical_only_if_the_samples_wait_where_its_waves_did() {
    let folder = Folder::traced();
    let traced = &report(&folder, "--listing")["dispatches"][0];
    let life = traced["wave_cycles"]["mean"].as_f64().unwrap()
        * number(&traced["wave_cycles"], "count") as f64;
    let is_wait = |row: &&Value| {
        let text = row["text"].as_str().unwrap();
        text.starts_with("s_wait") || text.starts_with("s_barrier")
    };
    let like_the_trace = |samples: usize| {
        let mut addresses = Vec::new();
        for row in entries(&traced["listing"]).filter(is_wait) {
            let count = samples as f64 * number(row, "waited_cycles") as f64 / life;
            addresses.extend(std::iter::repeat_n(
                number(row, "address"),
                count.round() as usize,
            ));
        }
        addresses.resize(samples, number(&traced["listing"][0], "address"));
        addresses
    };
    let verdict = |addresses: Vec<u64>| {
        folder.write(
            "7_pc_samples.bin",
            recorded("gfx942", addresses.into_iter()),
        );
        report(&folder, "")["samples"][0]["traced"].clone()
    };
    assert_eq!(verdict(like_the_trace(2000))["typical"], true);
    assert_eq!(
        verdict(like_the_trace(20)).get("typical"),
        Some(&json!(null))
    );
    let first_wait = number(
        entries(&traced["listing"]).find(is_wait).unwrap(),
        "address",
    );
    let skewed = verdict([like_the_trace(1000), vec![first_wait; 1000]].concat());
    assert_eq!(
        (&skewed["typical"], &skewed["site"]["address"]),
        (&json!(false), &json!(first_wait))
    );

    fs::remove_file(folder.path(CODE)).unwrap();
    assert!(
        report(&folder, "")["diagnostics"]
            .to_string()
            .contains("sampled_code_missing")
    );
}

#[test]
fn a_recorded_file_keeps_its_whole_samples_and_a_later_version_is_refused() {
    let folder = Folder::new();
    let mut file = recorded("gfx942", 0..3);
    folder.write("1_pc_samples.bin", &file[..file.len() - 1]);
    let cut = report(&folder, "");
    assert_eq!(cut["samples"][0]["count"], 2);
    assert!(cut["diagnostics"].to_string().contains("file_cut_short"));
    file[8] = 2;
    folder.write("1_pc_samples.bin", file);
    let (status, _, errors) = folder.run("report out");
    assert!(
        status == 2 && errors.contains("use a newer wavetap"),
        "{errors}"
    );
}

/// The samples at each instruction's text, over all kernels of the report on `path`.
fn counts_by_text(path: &Path) -> BTreeMap<String, u64> {
    let line = format!("report {} --json --top 100000", path.display());
    let mut counts = BTreeMap::new();
    for kernel in entries(&json(Path::new("."), &line)["samples"]) {
        for hotspot in entries(&kernel["hotspots"]) {
            let text = hotspot["text"].as_str().unwrap().to_owned();
            *counts.entry(text).or_default() += number(hotspot, "count");
        }
    }
    counts
}

#[test]
fn real_files_give_the_counts_of_a_plain_tally() {
    let gathered = wavetap_testkit::corpus().map(|corpus| corpus.join("elsewhere"));
    let Some(gathered) = gathered.filter(|folder| folder.is_dir()) else {
        return wavetap_testkit::skip("needs the gathered captures (WAVETAP_CORPUS)");
    };
    for name in [
        "manual-samples/pc_sampling_host_trap.csv",
        "manual-samples/pc_sampling_host_trap_debug.csv",
        "manual-samples/pc_sampling_stochastic_debug.csv",
        "gfx1201-sweeps/pcs_512/r_pc_sampling_host_trap.csv.first200rows.csv",
        "gfx1201-sweeps/pcs_1000/r_pc_sampling_host_trap.csv.first200rows.csv",
        "gfx1201-sweeps/pcs_10000/r_pc_sampling_host_trap.csv",
        "gfx1201-sweeps/pcs_100000/r_pc_sampling_host_trap.csv",
    ] {
        let mut tally = BTreeMap::new();
        for row in fs::read_to_string(gathered.join(name))
            .unwrap()
            .lines()
            .skip(1)
        {
            let text = match row.split('"').nth(1).unwrap() {
                "" => "(outside every code object)",
                text => text.trim(),
            };
            *tally.entry(text.to_owned()).or_default() += 1;
        }
        assert_eq!(counts_by_text(&gathered.join(name)), tally, "{name}");
    }

    // This kernel only streams from memory, and its samples are at the addition behind its wait.
    let streaming = &json(&gathered, "report gfx1201-sweeps/pcs_10000 --json")["samples"][0];
    assert_eq!(streaming["lands_after_waits"], true);
    assert_eq!(streaming["stalls"].get("vector_memory"), None);

    let folder = gathered.join("pc-samples-viewer");
    let code: Value = serde_json::from_slice(&fs::read(folder.join("code.json")).unwrap()).unwrap();
    let mut tally = BTreeMap::new();
    for row in entries(&code["code"]) {
        let count = row[10].as_u64().unwrap() + row[11].as_u64().unwrap();
        *tally
            .entry(row[0].as_str().unwrap().trim().to_owned())
            .or_default() += count;
    }
    tally.retain(|_, count| *count > 0);
    assert_eq!(counts_by_text(&folder), tally);
    let (_, text, _) = run(&folder, "report .");
    assert!(text.contains("barrier 16.2%"), "{text}");
}

#[test]
fn diff_lists_the_shares_that_moved_and_lets_only_times_decide() {
    let folder = Folder::new();
    let here = folder.0.path();
    let before = table(1000, 10_000);
    let after = before
        .replace("/src/", "/checkout/")
        .replace("gemm.hip:3", "gemm.hip:30");
    let after = after.replace("REASON_NO_INSTRUCTION_AVAILABLE", "REASON_ARBITER_NOT_WIN");
    for (name, text) in [
        ("a", &before),
        ("b", &after),
        ("fewer", &table(305, 10_000)),
    ] {
        fs::create_dir(here.join(name)).unwrap();
        fs::write(here.join(name).join(TABLE), text).unwrap();
    }
    let diff = json(here, "diff a b --json");
    let kernel = &diff["samples"][0];
    assert_eq!(
        list(&kernel["causes"], "name"),
        json!(["instruction fetch", "pipe stall"])
    );
    assert_eq!(kernel["causes"][1]["after"]["percent"], 10.0);
    assert_eq!(
        list(&kernel["source_lines"], "name"),
        json!(["/src/gemm.hip:3", "/checkout/gemm.hip:30"])
    );
    assert_eq!(diff["outcome"], "cannot_tell");
    let (status, text, _) = run(here, "diff a b --fail-above 5");
    assert_eq!(status, 4);
    assert!(
        text.contains("gemm.hip:30") && text.contains("+90.0"),
        "{text}"
    );
    let (status, text, _) = run(here, "diff a fewer");
    assert_eq!(status, 0);
    assert!(text.contains("1,000 → 305 samples. No share"), "{text}");

    for name in ["a", "b"] {
        fs::write(here.join(name).join("1_kernel_trace.csv"), kernel_trace(20)).unwrap();
    }
    let diff = json(here, "diff a b --json");
    assert_eq!(diff["samples"][0]["names"], json!(["gemm", "gemm"]));
    assert_eq!(diff["outcome"], "same");
}
