//! The targets for traces. An input is a trace, then a byte that picks what is done with it, then any instructions to
//! stitch against in place of the sample kernel's.

use crate::sample::{Sample, capture};
use crate::{analyse, join, options, split};
use std::path::Path;
use wavetap_core::sqtt::token::Writer;
use wavetap_core::sqtt::{Dialect, Records};
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::{Detail, Observer, decode};
use wavetap_trace::export::{Format, export};
use wavetap_trace::html::Page;
use wavetap_trace::report::{Analysis, Selection};
use wavetap_trace::stats::Summer;

/// The bytes that all formats together may write: for any trace, and for each byte of input.
const OUTPUT_BYTES: (u64, u64) = (1 << 20, 4 << 10);

const USES: [fn(&Capture, usize); 6] = [
    |capture, _| run_decoder(capture, Detail::PIECES, &mut Summer::default()),
    |capture, _| run_decoder(capture, Detail::WHOLE_WAVES, &mut Summer::default()),
    |capture, _| run_decoder(capture, Detail::TOKENS, &mut Fields),
    |capture, _| analyse(capture),
    |capture, _| {
        if let Ok(analysis) = Analysis::new(capture, &options(), Selection::default()) {
            drop(Page::new(&analysis, None));
        }
    },
    write_all_formats,
];

/// Declares the target for the traces of one dialect.
#[macro_export]
macro_rules! trace_target {
    ($dialect:ty, $gfx:literal) => {
        static SAMPLE: std::sync::LazyLock<$crate::sample::Sample> =
            std::sync::LazyLock::new(|| $crate::sample::Sample::new($gfx));

        $crate::target!($crate::traces::seeds::<$dialect>(&SAMPLE), |input| {
            if wavetap_core::sqtt::recognise::<$dialect>(input).is_some() {
                $crate::traces::run(&SAMPLE, input);
            }
        });
    };
}

pub fn seeds<D: Dialect>(sample: &Sample) -> Vec<Vec<u8>> {
    let mut every_token = Writer::new(sample.rare_trace());
    for first_byte in 0..=u8::MAX {
        every_token.push(D::FORMAT.layout_at(first_byte).token());
    }

    let traces = [
        sample.trace(),
        sample.unmarked_trace(),
        sample.rare_trace(),
        every_token.finish(),
    ];
    let uses = |trace: &Vec<u8>| {
        Vec::from_iter((0..USES.len() as u8).map(|usage| [&trace[..], &[usage]].concat()))
    };
    traces
        .iter()
        .flat_map(uses)
        .flat_map(|seed| [join(&[&seed[..], sample.kernel.code()]), seed])
        .collect()
}

pub fn run(sample: &Sample, input: &[u8]) {
    let [[trace @ .., usage], code] = split(input) else {
        return;
    };
    let other = (!code.is_empty()).then(|| sample.with_code(code));
    USES[usize::from(*usage) % USES.len()](
        &capture(trace, other.as_ref().unwrap_or(&sample.kernel).elf()),
        input.len(),
    );
}

/// Reads each field of each token.
struct Fields;

impl Observer for Fields {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Tokens(tokens) = records {
            std::hint::black_box(
                tokens
                    .iter()
                    .flat_map(|timed| timed.token().fields())
                    .last(),
            );
        }
    }
}

fn run_decoder(capture: &Capture, detail: Detail, observer: &mut dyn Observer) {
    let dispatch = &capture.dispatches()[0];
    if let Ok(decoded) = decode(dispatch, &dispatch.traces[0], &options(), detail, observer) {
        assert!(decoded.health.stitched <= decoded.health.instructions);
    }
}

fn write_all_formats(capture: &Capture, input_bytes: usize) {
    let folder = tempfile::tempdir().unwrap();
    let formats = [
        Format::Records,
        Format::Stats,
        Format::Viewer,
        Format::Perfetto,
    ];
    let _ = export(capture, folder.path(), &formats, &options());
    let written = size_of_tree(folder.path());
    assert!(
        written <= OUTPUT_BYTES.0 + OUTPUT_BYTES.1 * input_bytes as u64,
        "{input_bytes} bytes became {written}"
    );
}

fn size_of_tree(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries
            .map(|entry| size_of_tree(&entry.unwrap().path()))
            .sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}
