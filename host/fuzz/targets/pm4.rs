//! PM4 and AQL packets, as bytes and as text. The first byte picks the GPU.
#![no_main]

use wavetap_fuzz::{FAMILIES, GPUS, requests, target};
use wavetap_host::packets::{Dump, answer};

target!(seeds(), run);

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for answer in requests::samples().map(|request| answer(&request.to_string(), &FAMILIES)) {
        let choice = [GPUS
            .iter()
            .position(|gfx| answer["agent"]["gfx"] == *gfx)
            .unwrap_or(0) as u8];
        let streams = ["/start", "/stop", "/poll", "/stream", "/aql/start"]
            .map(|key| answer.pointer(key)?.as_str());
        for text in streams.into_iter().flatten() {
            let bytes = text
                .split_whitespace()
                .flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes());
            seeds.push(choice.into_iter().chain(bytes.take(2048)).collect());
        }
        seeds.extend(
            answer
                .get("stream")
                .map(|stream| format!("\0{stream} # a comment").into_bytes()),
        );
        seeds.extend(
            answer
                .get("stream")
                .map(|_| format!("\0{answer}").into_bytes()),
        );
    }
    seeds
}

fn run(input: &[u8]) {
    let [choice, bytes @ ..] = input else { return };
    let gfx = GPUS
        .get(usize::from(*choice) % 8)
        .map(|gfx| gfx.parse().unwrap());
    let dump = match str::from_utf8(bytes) {
        Ok(text) => Dump::from_text(text, gfx, &FAMILIES),
        Err(_) => Dump::from_bytes(&bytes[..bytes.len() / 4 * 4], gfx, &FAMILIES),
    };
    if let Ok(dump) = dump {
        std::hint::black_box((
            serde_json::to_vec(&dump).unwrap(),
            Vec::from_iter(dump.listings.iter().map(ToString::to_string)),
        ));
    }
}
