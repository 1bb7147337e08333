//! Any set of names becomes few passes that count what was asked for.

use crate::catalogue::{arbitrary, catalogue, outputs};
use proptest::prelude::*;
use std::collections::HashMap;
use wavetap_core::counters::{Accumulate, Layout, Request};
use wavetap_host::Families;
use wavetap_host::counters::{Catalogue, Plan};
use wavetap_host::job::JobFile;

const CHIPS: [&str; 11] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151",
    "gfx1201", "gfx1250",
];

fn names(catalogue: &Catalogue) -> Vec<String> {
    catalogue
        .counters()
        .into_iter()
        .map(|counter| counter.name)
        .collect()
}

/// The builder takes every pass, and each accumulating slot directly follows that of its level.
fn assert_sound(catalogue: &Catalogue, plan: &Plan) {
    let gpu = catalogue.agent().gpu(&Families::linked()).unwrap();
    for events in plan.passes().iter().map(|pass| pass.events()) {
        let layout = Layout::new(&gpu, &Request::new(events)).unwrap();
        let counters: Vec<_> = layout
            .counters()
            .filter_map(|counter| Some((events[counter.event?], counter.slot)))
            .collect();
        for &(sum, slot) in counters
            .iter()
            .filter(|(event, _)| event.accumulate != Accumulate::No)
        {
            assert!(
                counters.contains(&(sum.accumulated(Accumulate::No), slot - 1)),
                "{sum:?}"
            );
        }
    }
}

fn passes_of(gfx: &str, names: &[&str]) -> Vec<Vec<String>> {
    let catalogue = catalogue(gfx);
    let plan = catalogue.plan(names).unwrap();
    assert_sound(&catalogue, &plan);
    plan.passes()
        .iter()
        .map(|pass| {
            pass.programmed()
                .iter()
                .map(|event| event.name.clone())
                .collect()
        })
        .collect()
}

#[test]
fn everything_at_once_is_within_a_pass_of_the_lower_bound() {
    for gfx in CHIPS {
        let catalogue = catalogue(gfx);
        let plan = catalogue.plan(names(&catalogue)).unwrap();
        assert_sound(&catalogue, &plan);
        // On gfx1030 six events each need GRBM_GUI_ACTIVE beside them, in a block of two slots.
        let most = if gfx == "gfx1030" {
            7
        } else {
            plan.lower_bound() + 1
        };
        assert!(
            (plan.lower_bound()..=most).contains(&plan.passes().len()),
            "{gfx}"
        );
        assert!(
            plan.splits().all(|split| split.name == "BANDWIDTH_EA"),
            "{gfx}"
        );
    }
}

#[test]
fn an_input_is_counted_again_rather_than_taken_from_another_run() {
    let passes = passes_of("gfx90a", &["CP_UTIL", "TA_UTIL"]);
    assert_eq!(passes.len(), 2);
    assert!(
        passes
            .iter()
            .all(|events| events.contains(&"GRBM_GUI_ACTIVE".into()))
    );
}

#[test]
fn requests_that_would_spoil_each_other_get_passes_of_their_own() {
    assert_eq!(
        passes_of(
            "gfx942",
            &["MeanOccupancyPerCU", "MeanOccupancyPerActiveCU"]
        )
        .len(),
        2
    );
    assert_eq!(passes_of("gfx1250", &["LdsLatency", "SP:3"]).len(), 2);
    let shared_slots = [
        "SQ:2", "SQ:3", "SQ:4", "SQ:5", "SQ:6", "SQ_CS:2", "SQ_CS:3", "SQ_CS:4", "SQ_CS:5",
    ];
    assert_eq!(
        (
            passes_of("gfx942", &shared_slots[1..]).len(),
            passes_of("gfx942", &shared_slots).len()
        ),
        (1, 2)
    );
}

#[test]
fn a_pass_that_would_never_start_also_counts_the_clock() {
    assert_eq!(passes_of("gfx1100", &["GCR:1"]), [["GCR:1", "GRBM:0"]]);
    assert_eq!(passes_of("gfx1100", &["CU_NUM"]), [["GRBM:0"]]);
}

#[test]
fn an_accumulator_event_stays_with_the_level_named_before_it() {
    let names = [
        "SQ_INST_LEVEL_LDS",
        "SQ_ACCUM_PREV_HIRES",
        "SQ_LEVEL_WAVES",
        "SQ_ACCUM_PREV_HIRES",
    ];
    let plan = catalogue("gfx942").plan(names).unwrap();
    assert_eq!(
        plan.counters().last().unwrap().name,
        "accumulate(SQ_LEVEL_WAVES,HIGH_RES)"
    );
    assert!(
        passes_of("gfx942", &names)[0].contains(&"accumulate(SQ_INST_LEVEL_LDS,HIGH_RES)".into())
    );
    assert!(
        catalogue("gfx942").plan(["SQ_ACCUM_PREV"]).unwrap().notes()[0]
            .message
            .contains("means nothing")
    );
}

#[test]
fn a_metric_that_fits_no_pass_is_flagged_and_can_be_joined_from_what_its_passes_report() {
    let catalogue = catalogue("gfx942");
    let plan = catalogue.plan(["BANDWIDTH_EA"]).unwrap();
    let outputs = outputs(&catalogue, &plan, arbitrary);
    let mut reported = HashMap::new();
    for (pass, output) in plan.passes().iter().zip(&outputs) {
        reported.extend(
            pass.evaluator()
                .totals(output)
                .map(|(name, total)| (name.to_owned(), total.unwrap())),
        );
    }
    let results = plan.results(&outputs);
    assert!(
        results.counters[0].split
            && results.notes[0].message.contains("mixes 2 runs")
            && !reported.contains_key("BANDWIDTH_EA")
    );
    assert_eq!(
        catalogue.derive("BANDWIDTH_EA", |name| reported.get(name).copied()),
        results.counters[0].value
    );
    // A sum of quotients is not a quotient of sums.
    assert_eq!(
        catalogue.derive("TCC_BUBBLE / TCC_EA0_RDREQ", |name| reported
            .get(name)
            .copied()),
        None
    );
}

#[test]
fn every_real_job_file_loads_and_plans() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let mut files = wavetap_testkit::files(&corpus.join("counters/inputs"), "");
    let extra = files.remove(
        files
            .iter()
            .position(|file| file.ends_with("sdk-extra_counters-extra_counters.yaml"))
            .unwrap(),
    );
    assert!(files.len() >= 17);
    for path in files {
        let name = path.to_string_lossy();
        let mut catalogue = catalogue(
            ["gfx90a", "gfx940", "gfx950"]
                .iter()
                .find(|gfx| name.contains(*gfx))
                .unwrap_or(&"gfx942"),
        );
        assert_eq!(catalogue.add_definitions(&extra).unwrap(), []);
        for job in JobFile::read(&path).unwrap().jobs {
            let plans = catalogue
                .plan_job(&job, Some(0))
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            assert!(
                plans.len() == 1 || job.advanced_thread_trace == Some(true),
                "{name}"
            );
        }
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(24))]

    #[test]
    fn a_counter_has_the_same_value_in_any_company(
        gfx in prop::sample::select(&CHIPS[..]),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..30),
    ) {
        let catalogue = catalogue(gfx);
        let all: Vec<_> = names(&catalogue).into_iter().filter(|name| !name.contains("ACCUM_PREV")).collect();
        let plan = catalogue.plan(picks.iter().map(|pick| pick.get(&all))).unwrap();
        assert_sound(&catalogue, &plan);
        let counted = outputs(&catalogue, &plan, arbitrary);
        let together = plan.results(&counted);
        for (name, total) in together.totals().take(4) {
            let alone = catalogue.plan([name]).unwrap();
            prop_assert_eq!(alone.results(&outputs(&catalogue, &alone, arbitrary)).counters[0].value, total);
            prop_assert_eq!(alone.splits().count() == 1, together.get(name).unwrap().split);
        }
        for (pass, output) in plan.passes().iter().zip(&counted) {
            for (name, total) in pass.evaluator().totals(output) {
                prop_assert!(together.get(name).is_none_or(|value| value.value == total), "{}", name);
            }
        }
    }
}
