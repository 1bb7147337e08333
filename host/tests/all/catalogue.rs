//! Names, formulas and their values, on cells that the tests fill themselves.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use wavetap_capture::rocprof_csv::{AgentTable, CounterTable, CounterWriter};
use wavetap_core::counters::{Coordinates, Event, Layout, Request};
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::counters::{Catalogue, CounterError, Definition, Plan, Results};

pub(crate) fn catalogue(gfx: &str) -> Catalogue {
    let families = Families::linked();
    Catalogue::new(
        &families,
        &Agent::typical(&families, gfx.parse().unwrap()).unwrap(),
    )
    .unwrap()
}

/// The output of each pass, if every cell counted `count`.
pub(crate) fn outputs(
    catalogue: &Catalogue,
    plan: &Plan,
    count: impl Fn(Event, Coordinates) -> u64,
) -> Vec<Vec<u8>> {
    let gpu = catalogue.agent().gpu(&Families::linked()).unwrap();
    let output = |events: &[Event]| {
        let layout = Layout::new(&gpu, &Request::new(events)).unwrap();
        let mut output = vec![0xee; layout.output_bytes()];
        for cell in layout.cells() {
            output[8 * cell.index..][..8]
                .copy_from_slice(&count(events[cell.event], cell.at).to_le_bytes());
        }
        output
    };
    plan.passes()
        .iter()
        .map(|pass| output(pass.events()))
        .collect()
}

pub(crate) fn arbitrary(event: Event, at: Coordinates) -> u64 {
    1 + BuildHasherDefault::<DefaultHasher>::new().hash_one((event, at)) % 1000
}

fn collect(
    catalogue: &Catalogue,
    names: &[&str],
    count: impl Fn(Event, Coordinates) -> u64,
) -> Results {
    let plan = catalogue.plan(names).unwrap();
    plan.results(&outputs(catalogue, &plan, count))
}

fn refusal(catalogue: &Catalogue, name: &str) -> String {
    catalogue.plan([name]).unwrap_err().to_string()
}

fn with_definitions(gfx: &str, counters: &[(&str, &str)]) -> (Catalogue, Vec<String>) {
    let rows = counters.iter().map(|(name, definition)| {
        format!("  - {{name: {name}, description: Mine, definitions: [{{architectures: [gfx9, gfx942], {definition}}}]}}\r\n")
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        format!(
            "\u{feff}rocprofiler-sdk:\r\n  counters:\r\n{}",
            String::from_iter(rows)
        ),
    )
    .unwrap();
    let mut catalogue = catalogue(gfx);
    let warnings = catalogue.add_definitions(file.path()).unwrap();
    (
        catalogue,
        warnings.iter().map(ToString::to_string).collect(),
    )
}

#[test]
fn dimensions_are_reduced_selected_and_matched_by_coordinates() {
    // Engine `se` of XCC `xcc` counts 10 * xcc + se, for 8 XCCs of 4 engines.
    let count = |_, at: Coordinates| u64::from(10 * at.xcc.unwrap() + at.engine.unwrap_or(0));
    let mi300x = catalogue("gfx942");
    for (formula, total, instances) in [
        ("SQ_WAVES", 1168.0, 32),
        ("SQ_WAVES_avr", 36.5, 32),
        ("reduce(SQ_WAVES, max, [DIMENSION_XCC])", 286.0, 4),
        (
            "reduce(SQ_WAVES, min, [DIMENSION_SHADER_ENGINE, DIMENSION_WGP])",
            280.0,
            8,
        ),
        (
            "select(SQ_WAVES, [DIMENSION_XCC=[2], DIMENSION_SHADER_ENGINE=[1,3]])",
            44.0,
            2,
        ),
        (
            "select(SQ_WAVES, [DIMENSION_XCC=[7]]) - select(SQ_WAVES, [DIMENSION_XCC=[0]])",
            280.0,
            4,
        ),
        ("SQ_WAVES - GRBM_COUNT", 48.0, 32),
        ("GRBM_COUNT - SQ_WAVES", -48.0, 32),
        ("100 - GRBM_COUNT", 520.0, 8),
        ("TCC_HIT[3]", 280.0, 8),
        ("0.5 * num_xcc + CU_NUM", 308.0, 0),
    ] {
        let value = &collect(&mi300x, &[formula], count).counters[0];
        assert_eq!(
            (value.value, value.instances.len()),
            (Some(total), instances),
            "{formula}"
        );
    }
    assert!(refusal(&mi300x, "SQ_WAVES + TCC_HIT").contains("32 values do not pair up with 128"));
    assert!(
        refusal(&mi300x, "TCC_HIT[16]")
            .contains("selects no value; the last is at xcc 7, instance 15")
    );
}

#[test]
fn what_was_not_measured_is_undefined_and_says_why() {
    let mi300x = catalogue("gfx942");
    let zeros = collect(
        &mi300x,
        &["L2CacheHit", "reduce(1 / SQ_WAVES, max)", "SQ_WAVES"],
        |_, _| 0,
    );
    assert_eq!(
        Vec::from_iter(zeros.totals().map(|(_, total)| total)),
        [None, None, Some(0.0)]
    );
    assert_eq!(zeros.counters[0].undefined, Some("it divides by zero"));
    assert_eq!(zeros.notes[0].code, "pass_read_zero");
    let missing = mi300x.plan(["SQ_WAVES"]).unwrap().results(&[[0; 8]]);
    assert_eq!(
        (missing.counters[0].value, missing.counters[0].undefined),
        (None, Some("its pass was not collected"))
    );
}

#[test]
fn fused_off_units_take_no_part_in_means_and_imbalance() {
    let families = Families::linked();
    let mut agent = Agent::typical(&families, "gfx1150".parse().unwrap()).unwrap();
    agent.compute_units = 12;
    agent.cu_bitmap = Some([[0xf3, 0x3f, 0, 0], [0; 4], [0; 4], [0; 4]]);
    let catalogue = Catalogue::new(&families, &agent).unwrap();
    let results = collect(&catalogue, &["SQ_WAVES_avr"], |_, at| {
        if at.wgp == Some(3) { 14 } else { 2 }
    });
    let json = serde_json::to_value(&results).unwrap();
    let waves = &json["counters"][0];
    assert_eq!(
        (&waves["value"], &waves["imbalance"], &json["version"]),
        (&4.0.into(), &3.5.into(), &1.into())
    );
    assert_eq!(
        waves["instances"][2],
        serde_json::json!({ "se": 0, "sa": 0, "wgp": 3, "value": 14.0 })
    );
    assert_eq!(
        wavetap_host::diagnostic::texts(&results.notes),
        ["gfx1150 has no counter list of its own, and uses that of gfx1151"]
    );
}

#[test]
fn names_are_found_in_any_case_and_near_misses_get_suggestions() {
    let mi300x = catalogue("gfx942");
    let plan = mi300x
        .plan([
            "sq_waves",
            "SQ_WAVES",
            "tcc_hit_SUM",
            "sq:0x4",
            "l2cachehit",
        ])
        .unwrap();
    let names: Vec<_> = plan
        .counters()
        .map(|counter| counter.name.as_str())
        .collect();
    assert_eq!(names, ["SQ_WAVES", "TCC_HIT_sum", "SQ:4", "L2CacheHit"]);
    for (typed, meant) in [
        ("SQ_WAVS", "SQ_WAVES"),
        ("TCC_HITS_sum", "TCC_HIT_sum"),
        ("ldsbankconflict", "LdsBankConflict"),
        ("memroy", "memory"),
    ] {
        let Err(CounterError::Unknown { suggestions, .. }) = mi300x.plan([typed]) else {
            panic!("{typed}")
        };
        assert!(
            suggestions.iter().any(|name| name == meant),
            "{typed}: {suggestions:?}"
        );
    }
}

#[test]
fn what_the_hardware_would_miscount_is_refused() {
    for (gfx, name, why) in [
        ("gfx942", "SQ:512", "end at 511"),
        ("gfx942", "GDS:3", "whatever is selected"),
        ("gfx942", "MCVML2:1", "known registers"),
        ("gfx942", "GL2C:1", "no block GL2C"),
        (
            "gfx942",
            "accumulate(TCC_HIT, LOW_RES)",
            "cannot accumulate",
        ),
        ("gfx1100", "GUS:1", "start it"),
        ("gfx1201", "LdsLatency", "cannot accumulate"),
        ("gfx1201", "GDSInsts", "it needs SQ_INSTS_GDS_sum"),
    ] {
        let refusal = refusal(&catalogue(gfx), name);
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[test]
fn every_chip_has_the_common_presets_and_those_with_matrix_counters_have_theirs() {
    let families = Families::linked();
    for gfx in families
        .iter()
        .flat_map(|family| family.targets())
        .map(|target| target.gfx.to_string())
    {
        let catalogue = catalogue(&gfx);
        assert!(
            ["memory", "LDS", "occupancy", "verdict"]
                .iter()
                .all(|name| catalogue.preset(name).is_some()),
            "{gfx}"
        );
        let has_matrix = [
            "gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950", "gfx1250",
        ]
        .contains(&&*gfx);
        assert_eq!(catalogue.preset("matrix").is_some(), has_matrix, "{gfx}");
        for name in catalogue
            .presets()
            .iter()
            // A report explains the counters of this one.
            .filter(|preset| preset.name != "verdict")
            .flat_map(|preset| &preset.counters)
            .filter(|name| !name.contains("_FLOP_"))
        {
            assert!(
                catalogue.counter(name).unwrap().description.is_some(),
                "{gfx} {name}"
            );
        }
    }
}

#[test]
fn extra_definitions_add_and_replace_and_the_unusable_are_pointed_out() {
    let (catalogue, warnings) = with_definitions(
        "gfx940",
        &[
            ("MINE", "block: SQ, event: 0x4"),
            ("Wavefronts", "expression: 2 * MINE_sum"),
            ("LOOP", "expression: 1 + LOOP"),
            ("LOST", "expression: NOWHERE"),
        ],
    );
    assert_eq!(
        collect(&catalogue, &["Wavefronts"], |_, _| 1).counters[0].value,
        Some(48.0)
    );
    assert!(
        matches!(&warnings[..], [a, b] if a.contains("LOOP -> LOOP") && b.contains("needs NOWHERE")),
        "{warnings:?}"
    );
    assert!(
        with_definitions("gfx90a", &[("MINE", "expression: 1")]).1[0]
            .contains("no counter for gfx90a")
    );
}

#[test]
fn definitions_that_double_at_each_step_cost_no_more_than_their_size() {
    let rows: Vec<_> = (0..40)
        .map(|n| (format!("M{}", n + 1), format!("expression: M{n} + M{n}")))
        .collect();
    let mut rows: Vec<_> = rows
        .iter()
        .map(|(name, formula)| (name.as_str(), formula.as_str()))
        .collect();
    rows.push(("M0", "expression: SQ_WAVES_max"));
    let (catalogue, _) = with_definitions("gfx942", &rows);
    assert_eq!(
        collect(&catalogue, &["M22"], |_, _| 1).counters[0].value,
        Some(4_194_304.0)
    );
    assert!(refusal(&catalogue, "M40").contains("more than 24 metrics"));
}

fn rows(path: &Path) -> Vec<Vec<String>> {
    csv::Reader::from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn every_event_and_formula_of_rocm_is_there_and_gives_the_same_value() {
    let Some(pm4) = wavetap_testkit::pm4() else {
        return;
    };
    let mut differing = Vec::new();
    for gfx in [
        "900", "906", "908", "90a", "942", "950", "1030", "1100", "1151", "1201", "1250",
    ] {
        // A small device of that target, since the shape does not matter.
        let families = Families::linked();
        let mut agent = Agent::typical(&families, format!("gfx{gfx}").parse().unwrap()).unwrap();
        agent.xccs = 1;
        agent.shader_engines = 2;
        agent.compute_units = 8;
        let catalogue = Catalogue::new(&families, &agent).unwrap();
        for row in rows(&pm4.join(format!("events/gfx{gfx}.csv"))) {
            let defined =
                catalogue
                    .counter(&row[0])
                    .ok()
                    .and_then(|counter| match counter.definition {
                        Definition::Event { block, event, .. } => Some((block, event)),
                        _ => None,
                    });
            if defined != Some((row[1].clone(), row[2].parse().unwrap())) {
                differing.push(format!("{gfx} {}", row[0]));
            }
        }
        let derived = rows(&pm4.join(format!("derived/gfx{gfx}.csv")));
        let names: Vec<_> = derived.iter().flatten().map(String::as_str).collect();
        let results = collect(&catalogue, &names, arbitrary);
        for row in &derived {
            let [ours, theirs] = [0, 1].map(|at| results.get(&row[at]).unwrap().value.unwrap());
            if (ours - theirs).abs() > 1e-9 * theirs.abs() {
                differing.push(format!("{gfx} {}", row[0]));
            }
        }
    }
    let corrected = ["942 BANDWIDTH_EA", "950 BANDWIDTH_EA", "950 FETCH_SIZE"];
    assert_eq!(
        differing,
        [
            corrected.as_slice(),
            &["1250 TA_TA_BUSY", "1250 TA_TOTAL_WAVEFRONTS"]
        ]
        .concat()
    );
}

#[test]
fn fetch_size_on_gfx12_finds_the_256_mib_that_a_real_kernel_read() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let folder = corpus.join("counters/results/gfx1201-read_256mib");
    let read = &CounterTable::read(&folder.join("r_counter_collection.csv"))
        .unwrap()
        .dispatches[1];
    let agents = AgentTable::read(&folder.join("r_agent_info.csv")).unwrap();
    let catalogue = Catalogue::new(
        &Families::linked(),
        agents.find(&read.dispatch.agent).unwrap(),
    )
    .unwrap();
    // That run did not count 256-byte reads, which are the rest.
    let sized: f64 = ["32B", "64B", "128B"]
        .iter()
        .filter_map(|size| read.value(&format!("GL2C_EA_RDREQ_{size}_sum")))
        .sum();
    let rest = read.value("GL2C_EA_RDREQ_sum").unwrap() - sized;
    assert_eq!(
        catalogue.derive("FETCH_SIZE", |name| read.value(name)),
        None
    );
    let kib = catalogue.derive("FETCH_SIZE", |name| {
        read.value(name)
            .or((name == "GL2C_EA_RDREQ_256B").then_some(rest))
    });
    assert!((256.0..257.0).contains(&(kib.unwrap() / 1024.0)), "{kib:?}");
}

#[test]
fn every_real_counter_file_reads_and_is_written_back_byte_for_byte() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let folders = wavetap_testkit::files(&corpus.join("counters/results"), "");
    assert!(folders.len() >= 8);
    for folder in folders {
        let [counters, agents] = ["collection.csv", "info.csv"]
            .map(|end| wavetap_testkit::files(&folder, end).remove(0));
        let table = CounterTable::read(&counters).unwrap();
        let gpus = AgentTable::read(&agents).unwrap();
        let mut writer = CounterWriter::new(Vec::new()).unwrap();
        for counted in &table.dispatches {
            let gfx = gpus.find(&counted.dispatch.agent).unwrap().gfx;
            assert!(folder.to_string_lossy().contains(&format!("{gfx}-")));
            writer
                .append(
                    &counted.dispatch,
                    counted.values.iter().map(|(name, value)| (&**name, *value)),
                )
                .unwrap();
        }
        assert!(
            writer.into_inner() == std::fs::read(&counters).unwrap(),
            "{}",
            counters.display()
        );
    }
}
