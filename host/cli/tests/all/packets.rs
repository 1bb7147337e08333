//! `wavetap packets`, from outside.

use assert_cmd::Command;

fn packets(arguments: &[&str], input: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetap"));
    let output = command
        .arg("packets")
        .args(arguments)
        .write_stdin(input)
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
#[cfg(feature = "gfx9")]
fn what_build_answers_dump_lists_and_a_refusal_stops_neither() {
    let request = r#"{"agent":{"gfx":"gfx90a"},"events":[{"block":"SQ","event":4}],"output_address":"0x10000"}"#;
    let (status, answers, warning) = packets(
        &["build"],
        &format!("{}\n{request}\n", request.replace("SQ", "SQ9")),
    );
    assert_eq!((status, answers.lines().count()), (Some(0), 2));
    assert!(warning.contains("1 of 2 requests were refused"));

    let (status, listing, note) = packets(&["dump"], &answers);
    assert_eq!(status, Some(0));
    assert!(listing.contains("register=SQ_PERFCOUNTER0_SELECT value=0xf0ff004"));
    assert!(note.contains("line 1 was refused: gfx90a has no block \"SQ9\""));
}

#[test]
fn a_dump_of_a_broken_stream_shows_its_start_and_fails() {
    let (status, listing, error) = packets(&["dump"], "c0004600 00000407 12345678");
    assert_eq!(
        (status, listing.as_str()),
        (
            Some(2),
            "     0  EVENT_WRITE     event=CS_PARTIAL_FLUSH index=4\n"
        )
    );
    assert!(error.contains("dword 2 is 12345678"));
}
