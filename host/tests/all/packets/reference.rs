//! What the reference data holds beyond the streams that the packet check compares.

use super::gpu;
use serde_json::Value;
use std::fs::read_to_string;
use wavetap_core::RegisterAddress;
use wavetap_host::Families;
use wavetap_host::packets::answer;
use wavetap_testkit::{files, pm4};

/// Each case of `folder` that mentions `word`, with our answer to it.
fn answered(folder: &str, word: &str) -> Option<Vec<(Value, Value)>> {
    let texts: Vec<_> = files(&pm4()?.join(folder), ".jsonl")
        .iter()
        .map(|file| read_to_string(file).unwrap())
        .collect();
    let lines = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.contains(word));
    let cases: Vec<_> = lines
        .map(|line| (line.parse().unwrap(), answer(line, &Families::linked())))
        .collect();
    assert!(!cases.is_empty());
    Some(cases)
}

#[test]
fn the_swap_streams_equal_amds() {
    for (case, answer) in answered("trace", "\"swaps\"").unwrap_or_default() {
        for key in ["swaps", "poll", "control_bytes"] {
            assert_eq!(
                answer[key], case[key],
                "{key} of {} on {}",
                case["name"], case["agent"]["gfx"]
            );
        }
    }
}

#[test]
fn a_corrected_read_stream_leaves_the_start_and_stop_streams_as_amds() {
    for word in ["sa_not_selected", "pred_exec_overflow", "harvested-56cu"] {
        for (case, answer) in answered("counters", word).unwrap_or_default() {
            assert!(
                ["start", "stop", "counters"]
                    .iter()
                    .all(|&key| answer[key] == case[key]),
                "{}",
                case["name"]
            );
            assert!(answer["read"] != case["read"], "{}", case["name"]);
        }
    }
}

#[test]
fn every_register_of_amds_tables_has_its_name_at_its_address() {
    let Some(folder) = pm4() else { return };
    for file in files(&folder.join("blocks"), ".json") {
        let tables: Value = read_to_string(file).unwrap().parse().unwrap();
        let gpu = gpu(tables["gfx"].as_str().unwrap());
        let slots = tables["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|block| block["slots"].as_array().unwrap());
        for register in slots
            .flat_map(|slot| slot.as_object().unwrap().values())
            .filter(|register| !register.is_null())
        {
            let address =
                u32::from_str_radix(&register["address"].as_str().unwrap()[2..], 16).unwrap();
            let ours = gpu
                .register_name(RegisterAddress(address), register["ip"] == "AIGC")
                .map(|name| name.to_string());
            assert_eq!(
                ours.as_deref(),
                register["name"].as_str(),
                "{}",
                tables["gfx"]
            );
        }
    }
}
