//! The source text that reports, pages and viewer folders show.

use crate::common::{json, run};
use crate::decode::{S_MOV, capture, kernel, trace};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;
use wavetap_capture::capture::Capture;
use wavetap_capture::source::{SourceWarning, keep};
use wavetap_core::sqtt::Category;
use wavetap_testkit::{files, with_source_file};

const RAN: &str = "line_that_ran();";
const EDITED: &str = "line_of_today();";

/// A capture in `in/` whose code all comes from line 1 of a file.
struct Run {
    folder: TempDir,
    source: PathBuf,
}

impl Run {
    /// The run of the file `name`, which was written before it.
    fn of(name: &str) -> Self {
        let folder = capture(&[("7_5_shader_engine_0_1.att", &trace(Category::SALU, true))]);
        let source = folder.path().join(name);
        write_at(&source, RAN, SystemTime::now() - Duration::from_secs(60));
        let code = with_source_file(kernel("gfx942", "k", S_MOV).elf(), &source);
        fs::write(folder.path().join("in/7_gfx942_code_object_id_1.out"), code).unwrap();
        Self { folder, source }
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn edit(&self) {
        write_at(
            &self.source,
            EDITED,
            SystemTime::now() + Duration::from_secs(60),
        );
    }

    fn keep(&self) -> Vec<SourceWarning> {
        let capture = Capture::open(&[self.path().join("in")], &[]).unwrap();
        keep(&capture).unwrap()
    }

    /// The text that a report quotes, and its warnings.
    fn quoted(&self, arguments: &str) -> (Option<String>, String) {
        let report = json(self.path(), &format!("report --json {arguments}"));
        let text = report["dispatches"][0]["source_lines"][0]["text"].as_str();
        (text.map(str::to_owned), report["diagnostics"].to_string())
    }

    /// Whether the page and the viewer folder hold the source, which both or neither must.
    fn is_shared(&self, arguments: &str) -> bool {
        let out = tempfile::tempdir().unwrap();
        let name = out.path().display();
        json(
            self.path(),
            &format!("report --json --html {name}/page.html {arguments}"),
        );
        json(
            self.path(),
            &format!("decode --json --format viewer -o {name} {arguments}"),
        );
        let mut holders = files(out.path(), ".html");
        for viewer_folder in files(out.path(), "_dispatch_1") {
            holders.extend(files(&viewer_folder, ""));
        }
        holders.retain(|path| fs::read_to_string(path).unwrap().contains(RAN));
        assert!(matches!(holders.len(), 0 | 2), "{holders:?}");
        !holders.is_empty()
    }
}

fn write_at(path: &Path, text: &str, time: SystemTime) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    File::open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_file_is_quoted_until_it_is_edited() {
    let run = Run::of("src/k.hip");
    assert_eq!(run.quoted("in"), (Some(RAN.to_owned()), "[]".to_owned()));
    run.edit();
    for arguments in ["in", "in --source-path src"] {
        let (text, warnings) = run.quoted(arguments);
        assert!(
            text.is_none() && warnings.contains("source_changed"),
            "{warnings}"
        );
    }
}

#[test]
fn kept_source_is_preferred_and_shared() {
    let run = Run::of("src/k.hip");
    assert_eq!(run.keep(), []);
    run.edit();
    assert_eq!(run.quoted("in"), (Some(RAN.to_owned()), "[]".to_owned()));
    assert!(run.is_shared("in"));
}

#[test]
fn a_file_that_was_edited_during_the_run_is_never_quoted() {
    let run = Run::of("src/k.hip");
    run.edit();
    assert!(matches!(run.keep()[..], [SourceWarning::Changed(_)]));
    // A copy of the capture is newer than the edit.
    write_at(&run.source, EDITED, SystemTime::UNIX_EPOCH);
    assert_eq!(run.quoted("in").0, None);
}

#[test]
fn a_viewer_folder_s_snapshots_are_read_with_or_without_the_traces() {
    let run = Run::of("src/k.hip");
    json(
        run.path(),
        "decode in -o in --format viewer --source-path src --json",
    );
    run.edit();
    for capture in ["in", "in/ui_output_agent_5_dispatch_1"] {
        assert_eq!(run.quoted(capture).0.as_deref(), Some(RAN));
    }
}

#[test]
fn a_mapping_finds_source_that_has_moved() {
    let run = Run::of("src/k.hip");
    fs::rename(run.path().join("src"), run.path().join("moved")).unwrap();
    assert_eq!(run.quoted("in").0, None);
    let mapped = format!("in --source-path {}/src=moved", run.path().display());
    assert_eq!(run.quoted(&mapped).0.as_deref(), Some(RAN));
    assert!(run.is_shared(&mapped));
}

#[test]
fn only_source_that_the_user_pointed_to_is_shared() {
    let python = Run::of("src/settings.py");
    assert!(!python.is_shared("in"));
    assert!(!python.is_shared("in --source-path in"));
    assert!(python.is_shared("in --source-path src"));
    let (_, _, errors) = run(python.path(), "report in --html page.html");
    assert!(
        errors.contains("settings.py did not come with the capture"),
        "{errors}"
    );

    let key = Run::of("src/id_ed25519");
    assert_eq!(key.quoted("in").0, None);
    assert!(!key.is_shared("in --source-path src"));
}

#[test]
fn a_link_does_not_lead_out_of_a_folder() {
    let run = Run::of("src/k.hip");
    json(
        run.path(),
        "decode in -o in --format viewer --source-path src --json",
    );
    let snapshot = run
        .path()
        .join("in/ui_output_agent_5_dispatch_1/source_0_k.hip");
    let private = run.path().join("private.py");
    fs::rename(&run.source, &private).unwrap();
    fs::remove_file(&snapshot).unwrap();
    for link in [&snapshot, &run.source] {
        std::os::unix::fs::symlink(&private, link).unwrap();
    }
    assert!(!run.is_shared("in --source-path src"));
}
