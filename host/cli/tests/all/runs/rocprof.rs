//! rocprofv3's database, JSON and converted files give the same dispatches.

use super::*;
use flate2::write::GzEncoder;
use std::io::Write;
use wavetap_testkit::rocprof::{database_script, kernel_trace, results_json};

fn add_database(folder: &Folder, name: &str, script: &str) {
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    let database = rusqlite::Connection::open(folder.path(name)).unwrap();
    database.execute_batch(script).unwrap();
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

/// The same process in each format that can hold it all.
fn containers(is_counted: bool) -> [Folder; 4] {
    let folders = [(); 4].map(|()| Folder::new());
    let text = results_json(5, is_counted);
    add_database(
        &folders[0],
        "7_results.db",
        &database_script(1, 5, is_counted),
    );
    folders[1].write("7_results.json", &text);
    folders[2].write("7_results.json.gz", gzipped(&text));
    // Sorted keys put the records before the names that they refer to.
    let mut sorted: Value = serde_json::from_str(&text).unwrap();
    sorted.sort_all_objects();
    folders[3].write("7_results.json", format!("\u{feff}{sorted:#}"));
    folders
}

#[test]
fn every_container_gives_the_kernels_times_shapes_and_ranges() {
    for folder in containers(false) {
        let report = folder.report("");
        assert_eq!(report["warnings"], json!([]));
        assert_eq!(times(&report), [("gemm", 3, 5000.0), ("scale", 2, 1000.0)]);
        let shape = &report["timing"][0]["shape"];
        let found = ["gpu", "grid", "vgprs", "agprs", "lds_bytes"].map(|key| &shape[key]);
        assert_eq!(json!(found), json!(["gfx942", [1024, 2, 1], 64, 32, 4096]));
        let step = json!({"name": "step", "count": 1, "host_nanoseconds": 100_000, "launches": 1, "kernel_nanoseconds": 5000});
        assert_eq!(report["ranges"], json!([step]));
    }
}

#[test]
fn every_container_gives_counters_with_their_instances() {
    for folder in containers(true) {
        let capture = folder.capture();
        let dispatches: Vec<_> = capture.run().dispatches().map(Result::unwrap).collect();
        assert_eq!(dispatches.len(), 5);
        for dispatch in dispatches {
            assert_eq!(
                [dispatch.counter("TCC_HIT"), dispatch.counter("SQ_WAVES")],
                [Some(40.0), Some(32.0)]
            );
            assert_eq!(dispatch.instances_of("TCC_HIT"), Some(&[10.0, 30.0][..]));
            assert_eq!(
                (dispatch.passes, dispatch.gpu.unwrap().compute_units),
                (1, 304)
            );
        }
    }
}

#[test]
fn a_dispatch_in_several_files_counts_once() {
    let folder = Folder::new();
    add_database(&folder, "n/7_results.db", &database_script(1, 5, true));
    folder.write("n/7_results.json", results_json(5, true));
    folder.write(
        "n/7_kernel_trace.csv",
        kernel_trace(5).replace("Guid", "Note"),
    );
    folder.write("rocpd-output-data/out_kernel_trace.csv", kernel_trace(5));
    let report = folder.report("");
    assert_eq!(times(&report), [("gemm", 3, 5000.0), ("scale", 2, 1000.0)]);
    assert_eq!(waves(&report), (32.0, 3));
    assert_eq!(report["ranges"][0]["count"], 1);
    assert!(warns(
        &report,
        "out_kernel_trace.csv is passed over: it is the same as out/n/7_results.db"
    ));
}

#[test]
fn a_merged_database_has_each_process_once() {
    let folder = Folder::new();
    add_database(&folder, "1_results.db", &database_script(1, 5, false));
    let both = database_script(1, 5, false) + &database_script(2, 1, false);
    add_database(&folder, "merged_results.db", &both);
    assert_eq!(
        times(&folder.report("")),
        [("gemm", 4, 5000.0), ("scale", 2, 1000.0)]
    );
}

#[test]
fn a_named_file_is_told_by_its_contents() {
    let folder = Folder::new();
    add_database(&folder, "a.rocpd", &database_script(1, 1, false));
    folder.write("b.json", results_json(1, false));
    folder.write("c.csv", kernel_trace(1));
    for name in ["a.rocpd", "b.json", "c.csv"] {
        let report = json(folder.0.path(), &format!("report out/{name} --json"));
        assert_eq!(times(&report), [("gemm", 1, 5000.0)]);
    }
}

#[test]
fn a_json_file_that_is_cut_keeps_the_dispatches_before_the_cut() {
    let folder = Folder::new();
    let text = results_json(5, false);
    folder.write(
        "7_results.json",
        &text[..text.find("\"dispatch_id\":4").unwrap()],
    );
    let report = folder.report("");
    assert_eq!(times(&report), [("gemm", 2, 5000.0), ("scale", 1, 1000.0)]);
    assert!(warns(&report, "7_results.json: it is cut short"));
}

#[test]
fn other_programs_results_are_left_alone_and_a_foreign_or_damaged_database_is_named() {
    let folder = Folder::new();
    folder.write("eval_results.json", "{\"accuracy\": 0.9}");
    add_database(&folder, "1_results.db", "CREATE TABLE scores (score REAL)");
    add_database(&folder, "2_results.db", &database_script(2, 5000, false));
    let whole = fs::read(folder.path("2_results.db")).unwrap();
    folder.write("2_results.db", &whole[..whole.len() / 2]);
    let (status, _, errors) = folder.run("report out");
    assert_eq!(status, 2);
    assert!(
        errors.contains("so it is not rocprofv3's") && errors.contains("malformed"),
        "{errors}"
    );
    assert!(!errors.contains("eval_results"), "{errors}");
}

#[test]
fn real_files_give_what_their_owners_tools_gave() {
    let Some(corpus) = wavetap_testkit::assembled_corpus() else {
        return;
    };
    let elsewhere = corpus.join("elsewhere");
    if !elsewhere.is_dir() {
        return wavetap_testkit::skip("the corpus lacks the gathered captures");
    }
    let report = json(&elsewhere, "report gfx1250-database --json");
    assert_eq!(report["timing_total"]["launches"], 5);
    let gemm = &report["timing"][1];
    assert_eq!(
        json!([gemm["name"], gemm["launches"]]),
        json!(["kernel_mxscale_gemm_0", 2])
    );
    assert_eq!(
        gemm["nanoseconds"]["mean"].as_f64().unwrap().floor(),
        7847.0
    );

    // rocprofv3 made the statistics from the same dispatches.
    let folder = elsewhere.join("flydsl/moe_reduce/compute_viewer");
    let [traced, summed] = ["trace", "stats"].map(|kind| {
        json(
            &folder,
            &format!("report discover_kernel_{kind}.csv --json"),
        )
    });
    for key in ["launches", "nanoseconds"] {
        assert_eq!(traced["timing_total"][key], summed["timing_total"][key]);
    }

    // No real database has counters. These go into a real one's tables, and AMD's view of them is the witness.
    let folder = Folder::new();
    folder.write(
        "7_results.db",
        fs::read(elsewhere.join("gfx1250-database/146104_results.db")).unwrap(),
    );
    let database = rusqlite::Connection::open(folder.path("7_results.db")).unwrap();
    let ask = |query: &str| {
        database
            .query_row(query, [], |row| row.get::<_, rusqlite::types::Value>(0))
            .unwrap()
    };
    let rusqlite::types::Value::Text(uuid) =
        ask("SELECT value FROM rocpd_metadata WHERE tag = 'uuid'")
    else {
        panic!("the uuid is text");
    };
    let script = format!(
        "INSERT INTO rocpd_info_pmc{uuid} (id, nid, pid, name, symbol) SELECT 3, nid, pid, 'SQ_WAVES', '' FROM rocpd_kernel_dispatch LIMIT 1;
         INSERT INTO rocpd_pmc_event{uuid} (event_id, pmc_id, value) SELECT event_id, 3, column1 * dispatch_id FROM rocpd_kernel_dispatch, (VALUES (1), (10));"
    );
    database.execute_batch(&script).unwrap();
    let expected = ask(
        "SELECT avg(value) FROM counters_collection WHERE kernel_name = 'kernel_mxscale_gemm_0'",
    );
    assert_eq!(
        expected,
        waves(&folder.report(" --kernel mxscale")).0.into()
    );
}
