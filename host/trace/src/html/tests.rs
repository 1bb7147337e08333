//! Pages of captures that the simulator makes.

use super::document::embedded_size;
use super::*;
use crate::capture::{Capture, Trace, TracedDispatch};
use crate::code::CodeObject;
use crate::decode::Options;
use crate::report::{Focus, Selection};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use wavetap_core::sqtt::Location;
use wavetap_host::Families;
use wavetap_host::kernel::Kernel;
use wavetap_sim::{Launch, Program, Simulator};

/// A dispatch of the sample kernel under `name`, on two engines.
fn dispatch(id: u64, name: &str, trips: u32) -> TracedDispatch {
    let families = Families::linked();
    let gfx = "gfx942".parse().unwrap();
    let family = families.get(gfx).unwrap();
    let sample = Kernel::sample(family.as_ref(), gfx).unwrap();
    let words: Vec<_> = sample
        .code()
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    let kernel = Kernel::new(family.as_ref(), gfx, name, &words).unwrap();
    let simulator = Simulator::typical(&families, gfx).unwrap();
    let program = Program::new(simulator.model(), kernel.elf(), name, trips).unwrap();
    let steps = simulator
        .model()
        .trace_steps(&program, &Launch::filling(simulator.model(), &program, 2));
    let bytes = family
        .write_trace(gfx, Location::default(), &steps)
        .unwrap();
    let traces = (0..2)
        .map(|engine| Trace::in_memory(&format!("{id}.{engine}"), engine, bytes.clone()))
        .collect();
    TracedDispatch::new(
        id,
        traces,
        [(1, CodeObject::parse(kernel.elf().to_vec()).unwrap(), None)],
    )
}

fn page(budget: Budget, dispatches: Vec<TracedDispatch>) -> (String, Value) {
    page_of(budget, &Capture::of(dispatches))
}

/// The HTML, and the data in it as a browser would cut it out.
fn page_of(budget: Budget, capture: &Capture) -> (String, Value) {
    let options = Options::new(&Families::linked());
    let analysis = Analysis::new(capture, &options, Selection::default()).unwrap();
    let mut bytes = Vec::new();
    Page::within(budget, &analysis, None)
        .unwrap()
        .write(&mut bytes)
        .unwrap();
    let html = String::from_utf8(bytes).unwrap();
    let json = html
        .split_once("application/json\">")
        .unwrap()
        .1
        .split_once('<')
        .unwrap()
        .0;
    let data = serde_json::from_str(json).unwrap();
    (html, data)
}

fn all<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    list[key].as_array().unwrap().iter()
}

fn waves(detail: &Value) -> impl Iterator<Item = &Value> {
    all(&detail["timeline"], "engines").flat_map(|engine| all(engine, "waves"))
}

fn sum<'a>(rows: impl Iterator<Item = &'a Value>, column: usize) -> u64 {
    rows.map(|row| row[column].as_u64().unwrap()).sum()
}

const TIGHT: Budget = Budget {
    step_bytes: 2000,
    waves: 16,
    listing_bytes: 2000,
    counter_bytes: 2000,
};

#[test]
fn a_name_that_looks_like_markup_stays_text() {
    let name = "k</script><!--<script>\"&\u{2028}<img src=x>";
    let (html, data) = page(Budget::PAGE, vec![dispatch(1, name, 2)]);
    assert_eq!(data["report"]["dispatches"][0]["kernel"], name);
    assert_eq!(data["details"][0]["listing"]["functions"][0][1], name);
    assert_eq!(
        (
            html.matches("</script").count(),
            html.contains("<!--"),
            html.contains("<img")
        ),
        (2, false, false)
    );
}

#[test]
fn a_small_capture_is_there_whole() {
    let (_, data) = page(Budget::PAGE, vec![dispatch(1, "k", 3)]);
    let health = &data["report"]["dispatches"][0]["health"];
    let detail = &data["details"][0];
    assert_eq!(waves(detail).count() as u64, health["waves"]);
    assert_eq!(sum(waves(detail), 7), health["instructions"]);
    assert_eq!(all(&detail["listing"], "gaps").count(), 0);
}

#[test]
fn a_page_does_not_grow_with_the_trace_and_its_overview_covers_what_was_left_out() {
    let (_, whole) = page(Budget::PAGE, vec![dispatch(1, "k", 30)]);
    let (_, cut) = page(TIGHT, vec![dispatch(1, "k", 30)]);
    let [whole, cut] = [&whole["details"][0], &cut["details"][0]];
    let bytes = |detail| {
        waves(detail)
            .map(|wave| wave[8].as_str().unwrap().len())
            .sum::<usize>()
    };
    assert!(
        bytes(cut) < 1400 && bytes(whole) > 14_000,
        "{} and {}",
        bytes(cut),
        bytes(whole)
    );
    assert_eq!(waves(cut).count(), 8);
    assert!(sum(waves(cut), 7) < sum(waves(cut), 6));
    assert!(cut["timeline"]["engines"][0]["cut_at"].is_u64());
    assert_eq!(cut["timeline"]["activity"], whole["timeline"]["activity"]);
}

#[test]
fn a_long_listing_keeps_its_costliest_rows_and_counts_the_others() {
    let [whole, cut] =
        [Budget::PAGE, TIGHT].map(|budget| page(budget, vec![dispatch(1, "k", 3)]).1);
    let hottest = &cut["report"]["dispatches"][0]["hotspots"][0]["address"];
    let [whole, cut] = [
        &whole["details"][0]["listing"],
        &cut["details"][0]["listing"],
    ];
    assert!(embedded_size(cut) < 1000 && embedded_size(whole) > 1000);
    assert!(all(cut, "rows").any(|row| row[1] == *hottest));
    assert_eq!(
        all(cut, "rows").count() as u64 + sum(all(cut, "gaps"), 1),
        all(whole, "rows").count() as u64
    );
}

#[test]
fn dispatches_share_the_room() {
    let (_, data) = page(TIGHT, (1..=4).map(|id| dispatch(id, "k", 2)).collect());
    assert_eq!(
        Vec::from_iter(all(&data, "details").map(|detail| waves(detail).count())),
        [4; 4]
    );
}

#[test]
fn an_analysis_decodes_again_only_the_dispatches_whose_tables_a_query_lacks() {
    // The last dispatch took the kernel's mean time, and comes after those whose tables are kept.
    let [short, long, middling] = [1, 3, 2].map(|trips| dispatch(0, "k", trips));
    let mut dispatches = Vec::new();
    for id in 0..64 {
        let mut next = if id % 2 == 0 {
            short.clone()
        } else {
            long.clone()
        };
        next.id = id;
        dispatches.push(next);
    }
    let middling_bytes: u64 = middling.traces.iter().map(Trace::size).sum();
    dispatches.push(middling.clone());
    let decoded = Arc::new(AtomicU64::new(0));
    let counter = decoded.clone();
    let options = Options::new(&Families::linked())
        .with_progress(move |more| _ = counter.fetch_add(more, Relaxed));
    let listing = Query {
        focus: Some(Focus::Listing),
        ..Query::default()
    };

    let alone = Capture::of(vec![middling]);
    let analysis = Analysis::new(&alone, &options, Selection::default()).unwrap();
    let from_kept_tables = analysis.report(&listing).unwrap();
    assert!(!analysis.diff(&analysis).unwrap().changed);
    assert_eq!(decoded.load(Relaxed), middling_bytes);

    let many = Capture::of(dispatches);
    let analysis = Analysis::new(&many, &options, Selection::default()).unwrap();
    decoded.store(0, Relaxed);
    let from_fresh_tables = analysis.report(&listing).unwrap();
    assert_eq!(decoded.load(Relaxed), middling_bytes);
    assert_eq!(
        json!(from_fresh_tables.dispatches),
        json!(from_kept_tables.dispatches)
    );
}

#[test]
fn a_dispatch_without_code_is_shown_beside_one_with_code() {
    let (_, data) = page(
        TIGHT,
        vec![
            TracedDispatch::new(1, dispatch(1, "k", 1).traces, []),
            dispatch(2, "k", 1),
        ],
    );
    assert_eq!(
        Vec::from_iter(
            all(&data, "details").map(|detail| all(&detail["listing"], "rows").count() > 0)
        ),
        [false, true]
    );
}

#[test]
fn only_a_simulated_capture_has_the_banner() {
    let has_banner = |simulated| {
        let mut dispatch = dispatch(1, "k", 1);
        dispatch.simulated = simulated;
        page(TIGHT, vec![dispatch])
            .0
            .contains("<p id=\"simulated\"")
    };
    assert_eq!([true, false].map(has_banner), [true, false]);
}

#[test]
fn a_trace_without_code_has_a_timeline_and_no_listing() {
    let (_, data) = page(
        Budget::PAGE,
        vec![TracedDispatch::new(1, dispatch(1, "k", 1).traces, [])],
    );
    let detail = &data["details"][0];
    assert!(sum(waves(detail), 7) > 0 && all(&detail["listing"], "rows").count() == 0);
}

#[test]
fn counter_tables_are_kept_for_the_first_kernels_while_there_is_room() {
    let folder = tempfile::tempdir().unwrap();
    let mut csv = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n".to_owned();
    for kernel in 1..=60 {
        csv += &format!("{kernel},kernel_{kernel},SQ_WAVES,{kernel}\n");
    }
    let path = folder.path().join("counter_collection.csv");
    std::fs::write(&path, csv).unwrap();
    let (_, data) = page_of(TIGHT, &Capture::open(&[path], &[]).unwrap());
    let kept = Vec::from_iter(all(&data, "counter_details").map(|it| it["tables"].is_object()));
    assert_eq!(all(&data["report"], "counters").count(), 60);
    assert_eq!((kept.len(), kept[0], kept[59]), (60, true, false));
    assert!(kept.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_warning_names_its_file_without_the_folders_above_the_capture() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("results");
    let csv = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,k,SQ_WAVES,1\n";
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("1_counter_collection.csv"), csv).unwrap();
    std::fs::write(folder.join("1_results.json"), "").unwrap();
    let (html, data) = page_of(Budget::PAGE, &Capture::open(&[folder], &[]).unwrap());
    let warning = data["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("results/1_results.json"), "{warning}");
    assert!(!html.contains(home.path().to_str().unwrap()));
}
