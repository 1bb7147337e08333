//! Both containers of `.rgp` files.
#![no_main]

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use wavetap_fuzz::sample::Sample;
use wavetap_fuzz::{open, options, save, target};
use wavetap_trace::decode::{Detail, decode};
use wavetap_trace::stats::Summer;

const HASH: u32 = 11;

target!(
    [
        classic("gfx90a", 6),
        classic("gfx1100", 11),
        rdf(false),
        rdf(true)
    ],
    run
);

fn words(values: &[u32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn quads(values: &[usize]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// A trace, its code object, and the event of that one's loading.
fn pieces(gfx: &str) -> [Vec<u8>; 3] {
    let sample = Sample::new(gfx);
    [
        sample.rare_trace(),
        sample.kernel.elf().to_vec(),
        words(&[0, 0, 0, 0x7f00, HASH, 0, 0, 0, 0, 0]),
    ]
}

fn classic(gfx: &str, trace_version: u32) -> Vec<u8> {
    let [trace, code, event] = pieces(gfx);
    let chunk = |kind, fields: &[u32], data: &[u8]| {
        [
            &words(&[kind, 0, (16 + 4 * fields.len() + data.len()) as u32, 0]),
            &words(fields),
            data,
        ]
        .concat()
    };
    [
        [&b"B00P"[..], &words(&[1, 5, 1, 56]), &[0; 36]].concat(),
        chunk(1, &[0, trace_version, 1, 0], &[]),
        chunk(2, &[0, trace.len() as u32], &trace),
        chunk(9, &[0, 0, 0, 1, code.len() as u32], &code),
        chunk(10, &[0, 0, 40, 1], &event),
    ]
    .concat()
}

fn rdf(packed: bool) -> Vec<u8> {
    let heads = [
        ("SqttData", 5, &[0, 0][..]),
        ("CodeObject", 2, &[0, 0, HASH, 0, 0, 0]),
        ("COLoadEvent", 3, &[1]),
    ];
    let mut index = Vec::new();
    let mut body = Vec::new();
    let start = 32 + 64 * heads.len();
    for ((name, version, header), data) in heads.into_iter().zip(pieces("gfx1100")) {
        let stored = if packed {
            compress_to_vec(&data[..], CompressionLevel::Fastest)
        } else {
            data.clone()
        };
        let at = start + body.len();
        let header = words(header);
        let places = quads(&[
            at,
            header.len(),
            at + header.len(),
            stored.len(),
            data.len(),
        ]);
        index.extend(
            [
                format!("{name:\0<16}").into_bytes(),
                words(&[packed.into(), version]),
                places,
            ]
            .concat(),
        );
        body.extend([header, stored].concat());
    }
    [
        b"AMD_RDF ".to_vec(),
        quads(&[3, 32, index.len()]),
        index,
        body,
    ]
    .concat()
}

fn run(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    for dispatch in open(&save(folder.path(), "fuzz.rgp", input))
        .unwrap()
        .dispatches()
    {
        for trace in &dispatch.traces {
            let _ = decode(
                dispatch,
                trace,
                &options(),
                Detail::PIECES,
                &mut Summer::default(),
            );
        }
    }
}
