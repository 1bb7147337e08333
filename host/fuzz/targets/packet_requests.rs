//! JSON requests for packets. What is built must parse again.
#![no_main]

use wavetap_fuzz::{FAMILIES, requests, target};
use wavetap_host::packets::{Dump, answer_lines};

target!(requests::samples().map(|request| request.to_string()), run);

fn run(input: &[u8]) {
    let mut answers = Vec::new();
    if answer_lines(input, &mut answers, &FAMILIES)
        .unwrap()
        .requests
        > 0
    {
        let dump = Dump::from_text(str::from_utf8(&answers).unwrap(), None, &FAMILIES).unwrap();
        assert_eq!(
            dump.listings.iter().find_map(|listing| listing.error()),
            None
        );
    }
}
