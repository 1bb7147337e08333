//! Scopes that a kernel marks with `s_ttracedata`.

use super::*;
use wavetap_trace::export::{Format, export};
use wavetap_trace::report::Marker;

const EXIT: u32 = 1;
const NAMES: &str = "U:1:step\nF:2:_Z4loadv@a.hip:7\nP:3:tick\nR:3:extra_payload_count=1\n";

const fn enter(id: u32) -> u32 {
    id << 2 | 2
}

const fn point(id: u32) -> u32 {
    id << 2
}

/// Two waves in one slot, of which the second waits twice as long for its load. `words` has one for each `s_ttracedata`,
/// and `pack` gives its arrival and its value.
fn marked(words: [u32; 6], pack: impl Fn(u64, u32) -> (u64, u32)) -> Script {
    const MARK: Op = TTRACEDATA;
    let ops = [MARK, MARK, LOAD, VMCNT_0, MARK, VALU, MARK, MARK, MARK, END];
    let mut script = Script::new(&ops);
    for (start, wait) in [(100, 400), (1000, 800)] {
        let delay = |op| if ops[op] == VMCNT_0 { wait } else { 0 };
        let path = Vec::from_iter((0..ops.len()).map(|op| (op, delay(op))));
        script.wave([0, 0], start, &path);
        let offsets = [0, 4, wait + 16, wait + 24, wait + 28, wait + 32];
        for (offset, word) in offsets.into_iter().zip(words) {
            let (time, value) = pack(start + offset, word);
            let step = Step::shader_data(time, Location::default(), value);
            script.steps.push(step);
        }
    }
    script
}

fn named() -> Script {
    // The point's data would be an exit, if it were taken for a marker.
    let words = [enter(1), enter(2), EXIT, point(3), EXIT, EXIT];
    Script {
        marker_names: Some(NAMES.to_owned()),
        ..marked(words, |time, word| (time, word))
    }
}

fn outline(markers: &[Marker]) -> Vec<(usize, &str, u64, Option<[f64; 2]>)> {
    let range = |it: &Marker| it.cycles.map(|cycles| [cycles.min, cycles.max]);
    let rows = markers.iter();
    rows.map(|it| (it.depth, &*it.name, it.count, range(it)))
        .collect()
}

const NAMED_OUTLINE: [(usize, &str, u64, Option<[f64; 2]>); 3] = [
    (0, "step", 2, Some([432.0, 832.0])),
    (1, "load()", 2, Some([412.0, 812.0])),
    (1, "tick", 2, None),
];

#[test]
fn scopes_nest_and_have_their_names_times_and_causes() {
    let report = named().report(&Query::default());
    let markers = &report.dispatches[0].markers;
    assert_eq!(outline(markers), NAMED_OUTLINE);
    let [step, load, _] = &markers[..] else {
        unreachable!()
    };
    assert_eq!(load.source.as_deref(), Some("a.hip:7"));
    assert_eq!([step.traced_cycles, load.traced_cycles], [1264, 1224]);
    for scope in [step, load] {
        assert_eq!(scope.waited[&Cause::VectorMemory], 1208);
        assert!((96.0..100.0).contains(&scope.percent.unwrap()));
    }

    let shown = screens::screen(&named(), false);
    let row = shown.lines().find(|line| line.starts_with("    load()"));
    assert!(row.unwrap().ends_with("612  vector memory 99%"), "{shown}");
    assert!(!shown.contains("s_ttracedata region"));
}

#[test]
fn bare_numbers_are_markers_unless_some_word_cannot_be_one() {
    let markers = |words| marked(words, |time, word| (time, word)).dispatch().markers;
    let next = enter(7) | EXIT;
    assert_eq!(
        outline(&markers([
            enter(5),
            enter(6),
            next,
            EXIT,
            point(2),
            point(2)
        ])),
        [
            (0, "marker 5", 2, Some([436.0, 836.0])),
            (1, "marker 6", 2, Some([412.0, 812.0])),
            (1, "marker 7", 2, Some([8.0, 8.0])),
            (1, "marker 2", 4, None),
        ]
    );
    assert_eq!(markers([1, 2, 3, 4, 5, 6]), []);
    assert_eq!(markers([6, 10, 14, 4, 8, 12]), []);
}

#[test]
fn the_clock_in_a_word_takes_out_its_delay() {
    let words = [enter(1), enter(2), EXIT, EXIT, point(4), point(4)];
    let script = Script {
        marker_names: Some(format!(
            "{NAMES}P:4:end\nM:shader_clock_bits=10;shader_clock_shift=0"
        )),
        ..marked(words, |time, word| {
            let delay = if word == enter(2) { 8 } else { 0 };
            (time + delay, (time as u32 + 77) << 22 | word)
        })
    };
    let expected = [
        (0, "step", 2, Some([424.0, 824.0])),
        (1, "load()", 2, Some([412.0, 812.0])),
        (0, "end", 4, None),
    ];
    assert_eq!(outline(&script.dispatch().markers), expected);
    assert_eq!(outline(&through_viewer_folder(&script).0), expected);
}

#[test]
fn a_wave_that_the_trace_loses_adds_no_time_and_a_stray_exit_is_pointed_out() {
    let mut script = named();
    script.steps.retain(|step| step.time() < 1100);
    let report = script.report_with_warnings(&Query::default());
    let step = outline(&report.dispatches[0].markers)[0];
    assert_eq!(step, (0, "step", 2, Some([432.0, 432.0])));

    let words = [enter(1), EXIT, EXIT, enter(2), EXIT, point(1)];
    let report = marked(words, |time, word| (time, word)).report_with_warnings(&Query::default());
    let codes = report.warnings.diagnostics().map(|warning| warning.code);
    assert_eq!(Vec::from_iter(codes), ["marker_exit_without_scope"]);
}

/// The markers that a report finds in the script's viewer folder, and the folder's `code.json`.
fn through_viewer_folder(script: &Script) -> (Vec<Marker>, serde_json::Value) {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new(&Families::linked());
    let done = export(
        &script.capture(),
        folder.path(),
        &[Format::Viewer],
        &options,
    )
    .unwrap();
    let capture = Capture::open(&done.files, &[]).unwrap();
    let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
    let mut report = analysis.report(&Query::default()).unwrap();
    let code = std::fs::read(done.files[0].join("code.json")).unwrap();
    let markers = report.dispatches.remove(0).markers;
    (markers, serde_json::from_slice(&code).unwrap())
}

#[test]
fn a_viewer_folder_names_the_markers_and_reads_back() {
    let (markers, code) = through_viewer_folder(&named());
    assert_eq!(outline(&markers), NAMED_OUTLINE);
    assert_eq!(
        code["sqtt_funcmap"],
        serde_json::json!([
            [1, 1, "U", "step", null],
            [1, 2, "F", "_Z4loadv", "a.hip:7"],
            [1, 3, "P", "tick", null]
        ])
    );
    assert_eq!(
        code["sqtt_funcmap_payloads"],
        serde_json::json!([[1, 3, 1]])
    );

    let words = [enter(5), enter(6), EXIT, EXIT, point(2), point(2)];
    let (_, code) = through_viewer_folder(&marked(words, |time, word| (time, word)));
    assert_eq!(
        code["sqtt_funcmap"][1],
        serde_json::json!([1, 5, "U", "marker 5", null])
    );
}
