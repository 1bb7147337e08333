//! JSON requests and dumps, as users type them.

use serde_json::{Value, json};
use wavetap_host::Families;
use wavetap_host::packets::{Dump, answer, answer_lines};

fn request(gfx: &str) -> Value {
    json!({ "agent": { "gfx": gfx }, "events": [{ "block": "GRBM", "event": 2 }], "output_address": "0x1000" })
}

fn answered(request: &Value) -> Value {
    answer(&request.to_string(), &Families::linked())
}

fn dump(text: &str, gfx: &str) -> Dump {
    Dump::from_text(text, gfx.parse().ok(), &Families::linked()).unwrap()
}

#[test]
fn a_bad_line_is_answered_with_an_error_and_the_batch_goes_on() {
    let good = request("gfx90a");
    let input = format!(
        "\u{feff}# a comment\r\n\r\n{{\"agent\":\r\n[1]\n{}\n\t{good} \r\n{good}",
        "x".repeat(5 << 20)
    );
    let mut output = Vec::new();
    let tally = answer_lines(input.as_bytes(), &mut output, &Families::linked()).unwrap();
    assert_eq!((tally.requests, tally.refused), (5, 3));
    let answers: Vec<Value> = str::from_utf8(&output)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert!(
        answers[0]["error"]
            .as_str()
            .unwrap()
            .ends_with("a request must be all on one line")
    );
    assert_eq!(answers[2]["error"], "a request must be shorter than 4 MiB");
    assert_eq!(answers[3..], [answered(&good), answered(&good)]);
}

#[test]
fn names_and_numbers_may_be_spelled_either_way() {
    let typed = json!({ "agent": { "gfx": "GFX90A" }, "events": [{ "block": "grbm", "event": "0X2" }], "output_address": 4096.0 });
    assert_eq!(answered(&typed), answered(&request("gfx90a")));
}

#[test]
fn a_mistake_in_a_request_is_named() {
    let changed = |key: &str, value| {
        let mut request = request("gfx90a");
        request["name"] = "mine".into();
        request[key] = value;
        answered(&request)
    };
    let cases = [
        (
            changed("events", json!([{ "block": "GL2C", "event": 1 }])),
            "gfx90a has no block \"GL2C\"; it has ATC, ",
        ),
        (
            changed("events", json!([{ "block": "SQ", "event": 1u64 << 32 }])),
            "up to 32 bits, found 4294967296",
        ),
        (
            changed("events", json!([{ "block": "SQ", "event": 1, "flags": 3 }])),
            "flags must be 0",
        ),
        (
            changed("agent", json!({ "gfx": "gfx90a", "se_num": 4 })),
            "needs all of se_num",
        ),
        (changed("agent", json!({ "gfx": "mi300" })), "not \"mi300\""),
        (
            changed("output_address", Value::Null),
            "needs the key output_address",
        ),
        (
            changed("settings", json!({ "vm_id_mask": 1 })),
            "unknown field `vm_id_mask`",
        ),
        (changed("kind", json!("spm")), "counters, trace or marker"),
    ];
    for (answer, expected) in cases {
        assert!(
            answer["error"].as_str().unwrap().contains(expected),
            "{answer}"
        );
        assert_eq!(
            (&answer["name"], &answer["start"]),
            (&json!("mine"), &Value::Null)
        );
    }
    assert!(
        changed("concurent", json!(true))["notes"][0]
            .as_str()
            .unwrap()
            .contains("\"concurent\"")
    );
}

#[test]
fn a_chip_that_borrows_tables_says_so() {
    for (gfx, tables) in [
        ("gfx900", "gfx906"),
        ("gfx1034", "gfx1030"),
        ("gfx1103", "gfx1100"),
        ("gfx1150", "gfx1151"),
    ] {
        let answer = answered(&request(gfx));
        assert_eq!(answer["tables"], tables);
        assert_eq!(
            answer["notes"],
            json!([format!(
                "{gfx} has no tables of its own and uses those of {tables}"
            )])
        );
    }
    assert_eq!(answered(&request("gfx942"))["notes"], Value::Null);
}

#[test]
fn a_dump_names_registers_and_indents_what_a_guard_covers() {
    let text = "c0002300 02000006 # XCC 1\r\n0xC0044000, 0x5, 0x1, 0x0, 0xC0000D07, 0x1,\nc0017900 00000001 00000002";
    assert_eq!(
        dump(text, "gfx942").listings[0].to_string(),
        "     0  PRED_EXEC       xccs=0x2 dwords=6
     2    COPY_DATA       from=IMMEDIATE source=0x1 to=REGISTER destination=RPB_PERFCOUNTER_RSLT_CNTL@smn3
     8  SET_UCONFIG_REG register=0xc001 value=0x2\n"
    );
    assert_eq!(
        serde_json::json!(dump(text, "gfx942"))["streams"][0]["packets"][0]["fields"],
        json!({ "xccs": "0x2", "dwords": 6 })
    );
}

#[test]
fn a_dump_reads_answers_and_tells_aql_from_pm4() {
    let mut request = request("gfx1250");
    request["command_address"] = "0x2000".into();
    request["events"][0]["block"] = "GL2C".into();
    let text: Vec<_> = dump(&answered(&request).to_string(), "")
        .listings
        .iter()
        .map(ToString::to_string)
        .collect();
    assert!(
        text[0].starts_with("line 1: start")
            && text[0].contains("destination=GL2C_PERFCOUNTER0_SELECT@chiplet1")
    );
    assert!(
        text[4].starts_with("line 1: aql read")
            && text[4].contains("VENDOR_PM4      address=0x2000")
    );
}

#[test]
fn a_broken_stream_is_listed_as_far_as_it_goes_and_other_text_is_refused() {
    let broken = dump("c0004600 00000407 c0044000", "");
    assert_eq!(broken.listings[0].to_string().lines().count(), 1);
    assert!(
        broken.listings[0]
            .error()
            .unwrap()
            .contains("COPY_DATA packet at dword 2")
    );
    for (text, expected) in [
        ("\n00 46 00 c0", "line 2: \"00\" is not a dword"),
        ("", "no dwords"),
        ("{}", "no stream"),
    ] {
        let refusal = Dump::from_text(text, None, &Families::linked())
            .unwrap_err()
            .to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
    let bytes =
        Dump::from_bytes(&[0, 0x46, 0, 0xc0, 7, 4, 0, 0], None, &Families::linked()).unwrap();
    assert_eq!(
        bytes.listings[0].to_string(),
        broken.listings[0].to_string()
    );
}
