use super::*;

/// Two runs of `record`. The newer one has the lower process id and the earlier clock, as after a reboot.
fn recorded_twice() -> Folder {
    let folder = Folder::new();
    folder.count(
        "n/9",
        Counted {
            second: 99,
            ..WAVES
        },
    );
    folder.describe("n/9", "monday", json!({"started_ns": 5}));
    folder.count("n/8", MORE_WAVES_LATER);
    folder.describe("n/8", "tuesday", json!({"started_ns": 6}));
    folder
}

#[test]
fn the_newest_run_is_shown_and_the_others_are_named_and_can_be_chosen() {
    let folder = recorded_twice();
    let newest = folder.report("");
    assert_eq!(waves(&newest), (4000.0, 2));
    assert_eq!(newest["run"], "tuesday");
    assert!(
        warns(&newest, "run 1 (monday), run 2 (tuesday); --run"),
        "{newest}"
    );
    for name in ["1", "mon", "previous"] {
        let chosen = folder.report(&format!(" --run {name}"));
        assert_eq!(waves(&chosen), (400.0, 2));
        assert_eq!(chosen["warnings"], json!([]));
    }
    assert_eq!(waves(&folder.report(" --run all")), (2200.0, 4));
    for name in ["0", "3", "day"] {
        let (status, _, errors) = folder.run(&format!("report out --run {name}"));
        assert!(status == 2 && errors.contains("run 1 (monday)"), "{errors}");
    }
}

#[test]
fn a_gate_sees_the_regression_between_two_runs_of_one_folder() {
    let folder = recorded_twice();
    for (captures, status) in [
        ("out", 1),
        ("out out", 1),
        ("out --run 1 --run 2", 1),
        ("out --run 2 --run 1", 0),
        ("out/n/9_counter_collection.csv out", 1),
    ] {
        let outcome = folder.run(&format!("diff {captures} --fail-above 500"));
        assert_eq!(outcome.0, status, "{captures}: {outcome:?}");
    }
}

#[test]
fn a_replaced_run_with_its_surplus_rank_and_pass_is_one_earlier_run_and_drafts_are_none() {
    let folder = Folder::new();
    for (prefix, rank) in [("earlier_runs/a/r", 0), ("r_rank1", 1), ("pass_2/r", 0)] {
        folder.count(prefix, WAVES);
        folder.describe(prefix, "a", json!({"started_ns": 1, "rank": rank}));
    }
    folder.count("r", MORE_WAVES_LATER);
    folder.describe("r", "b", json!({"started_ns": 2, "rank": 0}));
    folder.count(".wavetap-draft/r", WAVES);
    assert_eq!(waves(&folder.report("")), (4000.0, 2));
    let earlier = folder.report(" --run a");
    assert_eq!(waves(&earlier), (400.0, 4));
    assert_eq!(earlier["counters"][0]["passes"], 2);
}

#[test]
fn the_first_release_s_ranks_are_one_run_though_each_had_a_launcher() {
    let folder = Folder::new();
    for (launch, counted) in [WAVES, MORE_WAVES_LATER].into_iter().enumerate() {
        for rank in 0..2 {
            let prefix = format!("n/{}{rank}", 9 - launch);
            folder.count(&prefix, counted);
            folder.describe(&prefix, &prefix, json!({"rank": rank, "ranks": 2}));
        }
    }
    assert_eq!(waves(&folder.report("")), (4000.0, 4));
    assert_eq!(waves(&folder.report(" --run 1")), (400.0, 4));
}

#[test]
fn the_first_release_s_left_over_pass_is_not_joined_with_the_new_ones() {
    let folder = Folder::new();
    let fetched = Counted {
        counter: "FETCH_SIZE",
        second: 30,
        ..WAVES
    };
    for (pass, counted) in [
        ("pass_3/r", WAVES),
        ("pass_1/r", MORE_WAVES_LATER),
        ("pass_2/r", fetched),
    ] {
        folder.count(pass, counted);
        folder.describe(pass, pass, json!({}));
    }
    let report = folder.report("");
    assert_eq!(waves(&report), (4000.0, 2));
    assert_eq!(report["counters"][0]["passes"], 2);
}

#[test]
fn rocprofv3_s_processes_are_reruns_only_if_they_used_one_gpu_in_turn() {
    for (prefix, second, expected) in [
        ("n/8", MORE_WAVES_LATER, (4000.0, 2)),
        (
            "n/8",
            Counted {
                gpu: 2,
                ..MORE_WAVES_LATER
            },
            (2200.0, 4),
        ),
        (
            "n/8",
            Counted {
                second: WAVES.second,
                ..MORE_WAVES_LATER
            },
            (2200.0, 4),
        ),
        ("other_host/8", MORE_WAVES_LATER, (2200.0, 4)),
    ] {
        let folder = Folder::new();
        folder.count("n/9", WAVES);
        folder.count(prefix, second);
        assert_eq!(waves(&folder.report("")), expected);
    }
}

#[test]
fn a_trace_that_rocprofv3_took_again_later_is_another_run_and_both_are_decoded() {
    let folder = Folder::traced();
    folder.copy(TRACE, "6_5_shader_engine_0_3.att");
    folder.date("6_5_shader_engine_0_3.att", 2000);
    let report = folder.report("");
    assert_eq!(report["dispatch_count"], 1);
    assert_eq!(report["run"], "6");
    assert_eq!(
        json(folder.0.path(), "decode out -o stats --json")["dispatches"],
        2
    );
}

#[test]
fn a_later_run_does_not_rename_an_earlier_one_s_trace_counters() {
    let names = |keys: [Value; 2]| {
        let folder = Folder::new();
        for (pid, keys) in ["7", "8"].into_iter().zip(keys) {
            let trace = format!("{pid}_5_shader_engine_0_3.att");
            folder.write(&trace, "");
            folder.date(&trace, pid.parse().unwrap());
            folder.describe(pid, pid, keys);
        }
        folder.write(
            "wavetap.json",
            r#"{"version": 1, "simulated": false, "trace_counters": ["LATER"]}"#,
        );
        let capture = wavetap_trace::capture::Capture::open(&[folder.path("")], &[]).unwrap();
        json!(Vec::from_iter(
            capture
                .runs()
                .iter()
                .map(|run| run.traced[0].counter_names())
        ))
    };
    let own =
        |started_ns: u64, name: &str| json!({"started_ns": started_ns, "trace_counters": [name]});
    assert_eq!(
        names([own(1, "EARLIER"), own(2, "LATER")]),
        json!([["EARLIER"], ["LATER"]])
    );
    assert_eq!(names([json!({}), json!({})]), json!([[], ["LATER"]]));
}
