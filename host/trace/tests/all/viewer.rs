//! The folder for ROCprof Compute Viewer.

use crate::sample::{Sample, TARGETS, VIEWER_FOLDER, decode, items, json};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use wavetap_capture::sidecar::Sidecar;
use wavetap_core::sqtt::{Location, Step};
use wavetap_testkit::files;
use wavetap_trace::export::Format;

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

fn keys(map: &Value) -> BTreeSet<&str> {
    map.as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

/// The `[file, begin, end]` of every wave.
fn wave_entries(tree: &Value) -> Vec<&Value> {
    tree.as_object().map_or_else(
        || vec![tree],
        |map| map.values().flat_map(wave_entries).collect(),
    )
}

#[test]
fn the_files_of_a_folder_agree_with_each_other() {
    for gfx in TARGETS {
        let folder = tempfile::tempdir().unwrap();
        Sample::new(gfx).save(folder.path());
        let done = decode(folder.path(), folder.path(), &[Format::Viewer]).unwrap();
        let read = |name: &str| json(folder.path().join(VIEWER_FOLDER).join(name));
        let (index, code) = (read("filenames.json"), read("code.json"));
        let (entries, code) = (wave_entries(&index["wave_filenames"]), items(&code["code"]));
        assert_eq!(
            (entries.len() as u64, index["gfxv"] == "vega"),
            (done.health.waves, gfx == "gfx942")
        );

        let (mut sums, mut waiting) = (vec![[0; 3]; code.len()], 0);
        for entry in entries {
            let wave = &read(entry[0].as_str().unwrap())["wave"];
            assert_eq!([&wave["begin"], &wave["end"]], [&entry[1], &entry[2]]);
            for row in items(&wave["instructions"]) {
                let [hits, latency, stall] = &mut sums[number(&row[4]) as usize];
                (*hits, *latency, *stall) = (
                    *hits + 1,
                    *latency + number(&row[3]),
                    *stall + number(&row[2]),
                );
            }
            waiting += items(&wave["timeline"])
                .iter()
                .filter(|span| span[0] == 3)
                .map(|it| number(&it[1]))
                .sum::<i64>();
            let text = |line: &Value| code[number(line) as usize][0].as_str().unwrap();
            let waits = items(&wave["waitcnt"]);
            assert!(
                waits
                    .iter()
                    .all(|list| text(&list[0]).starts_with("s_wait"))
            );
            assert!(
                waits
                    .iter()
                    .any(|list| text(&list[1][0][0]).starts_with("global_load")),
                "{gfx}"
            );
        }
        for (line, (row, sums)) in code.iter().zip(sums).enumerate() {
            assert_eq!(
                (
                    number(&row[2]),
                    [6, 7, 8].map(|column| number(&row[column]))
                ),
                (line as i64, sums),
                "{gfx}"
            );
        }
        let states = read("wstates3.json");
        let steps = items(&states["time"])
            .windows(2)
            .zip(items(&states["state"]));
        assert_eq!(
            steps
                .map(|(at, waves)| (number(&at[1]) - number(&at[0])) * number(waves))
                .sum::<i64>(),
            waiting
        );
        let occupancy = read("occupancy.json");
        assert_eq!(
            occupancy["dispatches"][occupancy["2"][0][5].to_string()],
            "wavetap_sample_gemm"
        );
    }
}

#[test]
fn counters_and_shader_data_get_their_files_and_names() {
    let (mut sample, folder) = (Sample::new("gfx942"), tempfile::tempdir().unwrap());
    let (end, slot) = (
        sample.steps.last().unwrap().time().next_multiple_of(4),
        Location::default(),
    );
    sample.steps.extend([
        Step::counters(end + 8, 2, 0, [5, 6, 7, 8]),
        Step::wave_start(end + 16, slot, 0),
    ]);
    sample.steps.extend([
        Step::shader_data(end + 40, slot, 77),
        Step::wave_end(end + 80, slot),
    ]);
    sample.save(folder.path());
    let read = |name: &str| json(folder.path().join(VIEWER_FOLDER).join(name));

    let mut sidecar = Sidecar::new(sample.gfx, false);
    sidecar.trace_counters = vec!["SQ_WAVES:3".to_owned()];
    sidecar.write(folder.path()).unwrap();
    decode(folder.path(), folder.path(), &[Format::Viewer]).unwrap();
    assert_eq!(
        items(&read("se2_perfcounter.json")["data"][0])[1..],
        [5, 6, 7, 8, 2, 0]
    );
    assert_eq!(
        read(
            read("filenames.json")["shaderdata_filenames"]["2"][0][0]
                .as_str()
                .unwrap()
        )["records"][0][1],
        77
    );

    // The folder that is replaced is now the only place that has the names.
    fs::remove_file(folder.path().join(Sidecar::FILE_NAME)).unwrap();
    decode(folder.path(), folder.path(), &[Format::Viewer]).unwrap();
    assert_eq!(
        read("filenames.json")["counter_names"],
        json!(["SQ_WAVES:3"])
    );
}

#[test]
fn only_a_viewer_folder_is_replaced() {
    let (capture, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    Sample::new("gfx1100").save(capture.path());
    let (target, write) = (out.path().join(VIEWER_FOLDER), || {
        decode(capture.path(), out.path(), &[Format::Viewer])
    });
    write().unwrap();
    fs::write(target.join("se9_sm0_sl0_wv0.json"), "stale").unwrap();
    write().unwrap();
    assert!(!target.join("se9_sm0_sl0_wv0.json").exists());

    fs::write(target.join("notes.txt"), "mine").unwrap();
    assert!(write().unwrap_err().to_string().contains("notes.txt"));
    fs::remove_file(target.join("notes.txt")).unwrap();
    fs::remove_file(target.join("filenames.json")).unwrap();
    assert!(
        write()
            .unwrap_err()
            .to_string()
            .contains("no viewer folder")
    );
    assert!(target.join("code.json").exists());

    fs::remove_dir_all(&target).unwrap();
    std::os::unix::fs::symlink(capture.path(), &target).unwrap();
    assert!(write().unwrap_err().to_string().contains("in the way"));
    assert_eq!(files(out.path(), ""), [target]);
}

#[test]
fn a_pipe_gives_statistics_but_is_refused_where_two_passes_are_needed() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (sample, out) = (Sample::new("gfx1100"), tempfile::tempdir().unwrap());
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&sample.trace_of(&sample.steps)).unwrap();
    drop(writer);
    let read = |format| {
        decode(
            Path::new(&format!("/dev/fd/{}", reader.as_raw_fd())),
            out.path(),
            &[format],
        )
    };
    assert!(
        read(Format::Viewer)
            .unwrap_err()
            .to_string()
            .contains("save it to a file")
    );
    assert!(read(Format::Stats).unwrap().health.instructions > 0);
}

#[test]
fn a_kernel_name_stays_text() {
    let (mut sample, folder) = (Sample::new("gfx1201"), tempfile::tempdir().unwrap());
    let name = "=a\"\\\x1b[2J</b>";
    sample.kernel = sample.renamed(name);
    sample.save(folder.path());
    decode(folder.path(), folder.path(), &[Format::Viewer]).unwrap();
    assert_eq!(
        json(folder.path().join(VIEWER_FOLDER).join("code.json"))["code"][0][0],
        format!("; {name}")
    );
}

#[test]
fn every_format_says_whether_the_capture_is_simulated() {
    let sample = Sample::new("gfx1100");
    for simulated in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        sample.save(folder.path());
        Sidecar::new(sample.gfx, simulated)
            .write(folder.path())
            .unwrap();
        let formats = [
            Format::Records,
            Format::Stats,
            Format::Viewer,
            Format::Perfetto,
        ];
        let done = decode(folder.path(), &folder.path().join("out"), &formats).unwrap();
        assert_eq!((done.simulated, done.files.len()), (simulated, 5));
        let inner = |path: &Path| {
            ["filenames.json", "code.json", "occupancy.json"]
                .map(|name| path.join(name))
                .to_vec()
        };
        for file in done.files.iter().flat_map(|path| {
            if path.is_dir() {
                inner(path)
            } else {
                vec![path.clone()]
            }
        }) {
            let says_so = String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("simulated");
            assert_eq!(says_so, simulated, "{}", file.display());
        }
    }
}

/// A wave's lines. AMD's older decoders give a barrier one entry, not two.
fn lines(wave: &Value) -> Vec<&Value> {
    let mut lines: Vec<_> = items(&wave["instructions"])
        .iter()
        .map(|row| &row[4])
        .collect();
    lines.dedup();
    lines
}

fn compare(name: &str, ours: &Value, amds: &Value, is_old: bool) {
    let columns = |rows: &Value, wanted: &[usize]| -> Vec<Vec<Value>> {
        items(rows)
            .iter()
            .map(|row| wanted.iter().map(|column| row[*column].clone()).collect())
            .collect()
    };
    assert!(
        keys(ours) == keys(amds) || is_old && keys(ours).is_superset(&keys(amds)),
        "{name}"
    );
    if name.contains("_sm") {
        let (ours, amds) = (&ours["wave"], &amds["wave"]);
        assert_eq!(
            (keys(ours), lines(ours)),
            (keys(amds), lines(amds)),
            "{name}"
        );
        assert_eq!(items(&ours["waitcnt"]), items(&amds["waitcnt"]), "{name}");
        assert!(
            ["begin", "cu", "id", "simd", "slot"]
                .iter()
                .all(|key| ours[key] == amds[key]),
            "{name}"
        );
        assert_eq!(ours["instructions"][0], amds["instructions"][0], "{name}");
    } else if name == "code.json" {
        let [ours, mut amds] = [ours, amds].map(|file| columns(&file["code"], &[2, 4, 5]));
        // The older listing runs one line past the end of the function.
        amds.truncate(amds.len() - usize::from(is_old));
        assert_eq!(ours, amds);
    } else if name == "filenames.json" {
        let starts = |index| {
            wave_entries(index)
                .iter()
                .map(|it| format!("{} {}", it[0], it[1]))
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(
            starts(&ours["wave_filenames"]),
            starts(&amds["wave_filenames"])
        );
        assert!(
            ["counter_names", "gfxip", "gfxv", "version"]
                .iter()
                .all(|key| ours[key] == amds[key])
        );
    } else if name == "occupancy.json" && !is_old {
        for engine in keys(amds)
            .into_iter()
            .filter(|key| key.parse::<u32>().is_ok())
        {
            assert_eq!(
                columns(&ours[engine], &[0, 1, 2, 3, 4]),
                columns(&amds[engine], &[0, 1, 2, 3, 4])
            );
        }
    } else if name.ends_with("perfcounter.json") {
        let mut counted = items(&ours["data"])
            .iter()
            .filter(|row| items(row)[1..5] != [0; 4]);
        assert!(
            items(&amds["data"])
                .iter()
                .all(|row| items(&ours["data"]).contains(row)),
            "{name}"
        );
        assert!(
            counted.all(|row| items(&amds["data"]).contains(row)),
            "{name}"
        );
    } else if name == "realtime.json" {
        assert_eq!(ours, amds);
    }
}

/// Compares the captures whose traces have a size that `is_wanted`.
fn compare_with_rocprofv3(is_wanted: impl Fn(u64) -> bool) {
    let Some(corpus) = wavetap_testkit::assembled_corpus() else {
        return;
    };
    let mut compared = 0;
    for capture in files(&corpus.join("traces"), "") {
        let Some(amds) = files(&capture.join("rocprofv3"), "")
            .into_iter()
            .find(|path| path.is_dir())
        else {
            continue;
        };
        if !is_wanted(crate::sample::open(&capture).size()) {
            continue;
        }
        let out = tempfile::tempdir().unwrap();
        let ours = decode(&capture, out.path(), &[Format::Viewer])
            .unwrap()
            .files
            .remove(0);
        assert_eq!(ours.file_name(), amds.file_name());
        let is_old = json(amds.join("code.json"))["header"].is_null();
        for file in files(&amds, ".json") {
            let name = file.file_name().unwrap().to_str().unwrap();
            compare(name, &json(ours.join(name)), &json(&file), is_old);
        }
        compared += 1;
    }
    assert!(compared > 0);
}

const SMALL_CAPTURE: u64 = 300 << 10;

#[test]
fn small_real_captures_give_the_keys_addresses_and_wait_lists_of_rocprofv3() {
    compare_with_rocprofv3(|bytes| bytes <= SMALL_CAPTURE);
}

#[test]
#[ignore = "takes half a minute in a debug build"]
fn large_real_captures_give_the_keys_addresses_and_wait_lists_of_rocprofv3() {
    compare_with_rocprofv3(|bytes| bytes > SMALL_CAPTURE);
}
