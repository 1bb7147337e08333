//! The writer, the nom parser and the scanner agree, since one declaration drives them all.

use crate::decoding::{SLOT_0, after_start, for_each_dialect, token};
use proptest::prelude::*;
use wavetap_core::sqtt::token::{Field, Kind, Token, Writer};
use wavetap_core::sqtt::{Design, Dialect, recognise, tokens, write_trace};
use wavetap_gfx11::trace::{Gfx10Trace, Gfx11Trace};
use wavetap_gfx12::trace::Gfx12Trace;
use wavetap_host::Families;
use wavetap_mi400::trace::Mi400Trace;

fn parse_all<D: Dialect>(bytes: &[u8]) -> Vec<Token<'static>> {
    let mut input = (bytes, 0);
    std::iter::from_fn(|| {
        D::FORMAT
            .parse(input)
            .ok()
            .map(|(rest, token)| (input = rest, token).1)
    })
    .collect()
}

fn written_tokens_parse_back<D: Dialect>(bytes: &[u8]) {
    let (tokens, mut writer) = (parse_all::<D>(bytes), Writer::new(Vec::new()));
    for token in &tokens {
        let first = token.fields().next();
        let rebuilt = first.map_or(*token, |(field, value)| {
            token.with(field, !value).with(field, value)
        });
        assert_eq!(rebuilt.after(token.delta()), *token);
        writer.push(rebuilt);
    }
    assert_eq!(parse_all::<D>(&writer.finish())[..tokens.len()], tokens);
}

fn scanner_equals_parser<D: Dialect>(bytes: &[u8]) {
    // These are more than framing, and have tests of their own.
    let is_reset = |token: &Token| {
        matches!(D::DESIGN, Design::Issue(_))
            && token.kind() == Kind::MISC
            && token.get(Field::CODE) == 1
    };
    let plain = |token: &Token| {
        !matches!(
            token.kind(),
            Kind::TIMESTAMP | Kind::WAVE_START_EXT | Kind::UNASSIGNED
        ) && !is_reset(token)
    };
    let mut writer = Writer::new(write_trace::<D>(SLOT_0, &[]));
    parse_all::<D>(bytes)
        .into_iter()
        .filter(plain)
        .for_each(|token| writer.push(token));
    let trace = writer.finish();

    let start = usize::from(recognise::<D>(&trace).unwrap().header_bytes);
    let (mut scanned, mut clock, mut offset) = (tokens::<D>(&trace).unwrap(), 0, 8 * start as u64);
    for token in parse_all::<D>(&trace[start..]) {
        clock += token.delta() as i64;
        let early = matches!(D::DESIGN, Design::Packed(design) if design.ready_is_early && token.kind() == Kind::READY);
        let timed = scanned.next().unwrap();
        assert_eq!(
            (timed.token(), timed.time, timed.offset),
            (token, clock - i64::from(early), offset)
        );
        offset += u64::from(token.bits());
    }
    assert_eq!(scanned.next(), None);
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(24))]

    #[test]
    fn what_is_written_parses_back(bytes in prop::collection::vec(any::<u8>(), 0..1500)) {
        for_each_dialect!(written_tokens_parse_back(&bytes));
    }

    #[test]
    fn the_scanner_finds_what_the_parser_does(bytes in prop::collection::vec(any::<u8>(), 0..3000)) {
        for_each_dialect!(scanner_equals_parser(&bytes));
    }
}

#[test]
fn real_headers_name_their_family_and_target() {
    let families = Families::linked();
    let read = |header: u64| {
        let found = families
            .iter()
            .find_map(|family| Some((family.name(), family.recognise(&header.to_le_bytes())?)));
        found.map(|(name, info)| (name, info.generation, info.cu, info.simds))
    };
    assert_eq!(read(0x001f_8011), Some(("gfx9", 9, 1, 0xf)));
    assert_eq!(read(0x3099_c111), Some(("gfx11", 10, 0x83, 0b100)));
    assert_eq!(read(0x6890_0191), Some(("gfx11", 11, 0, 1)));
    assert_eq!(read(0x0913_1008_6870_0211), Some(("gfx12", 12, 0, 1)));
    assert_eq!(
        read(0x8000_0000_101c_c291),
        Some(("mi400", 12, 0x89, 0b100))
    );
    assert_eq!(read(0x0311), None);
}

#[test]
fn a_token_prints_its_fields() {
    let print = |bytes: &[u8]| parse_all::<Gfx12Trace>(bytes)[0].to_string();
    assert_eq!(print(&[0x8a, 0x11, 0x02]), "INST half=0 slot=3 code=33");
    assert_eq!(
        print(&[0x21, 0x28, 1, 0, 0, 0, 0, 0, 0xc0]),
        "NEW_PC slot=5 pc=0x40000000000001 error=1"
    );
    assert_eq!(print(&[0x5e]), "ALU_EXEC unit=1");
}

#[test]
fn extension_bytes_are_skipped_from_gfx12_on() {
    fn kinds_after_start<D: Dialect>() -> Vec<Kind> {
        let odd = token::<Gfx12Trace>(Kind::VMEM_EXEC, &[]);
        let trace = after_start::<D>(&[
            token::<D>(Kind::WAVE_START_EXT, &[]),
            odd,
            odd,
            token::<D>(Kind::READY, &[]),
            odd,
        ]);
        let kinds = tokens::<D>(&trace)
            .unwrap()
            .map(|timed| timed.token().kind());
        kinds
            .skip_while(|kind| *kind != Kind::WAVE_START_EXT)
            .skip(1)
            .filter(|kind| *kind != Kind::NOP)
            .collect()
    }
    assert_eq!(
        kinds_after_start::<Gfx12Trace>(),
        [Kind::READY, Kind::VMEM_EXEC]
    );
    assert_eq!(
        kinds_after_start::<Mi400Trace>(),
        [Kind::READY, Kind::VMEM_EXEC]
    );
    assert_eq!(kinds_after_start::<Gfx11Trace>().len(), 4);
    assert_eq!(kinds_after_start::<Gfx10Trace>().len(), 4);
}
