//! Opcodes that the tables lack, in every format of every family: from bits, and in constructed traces.

use crate::decoding::{BASE, SLOT_0};
use crate::instructions::{bytes, family, first};
use wavetap_core::isa::{Class, Instruction};
use wavetap_core::sqtt::{Category, Step};
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};
use wavetap_trace::capture::{Trace, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::{Detail, Observer, Options, Stitched, decode};

const TARGETS: [&str; 9] = [
    "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
];

/// A format as AMD's guides state it: its name, the first word with opcode 0, the opcode's lowest bit, how many
/// opcodes there are, the words without a tail, and the class.
type Format = (&'static str, u32, u32, u32, usize, Class);

const ALU: &[Format] = &[
    ("sop1", 0xbe80_0000, 8, 256, 1, Class::Salu),
    ("sop2", 0x8000_0000, 23, 96, 1, Class::Salu),
    ("sopc", 0xbf00_0000, 16, 128, 1, Class::Salu),
    ("sopk", 0xb000_0000, 23, 29, 1, Class::Salu),
    ("sopp", 0xbf80_0000, 16, 128, 1, Class::Immed),
    ("vop1", 0x7e00_0000, 9, 256, 1, Class::Valu),
    ("vop2", 0x0000_0000, 25, 62, 1, Class::Valu),
    ("vopc", 0x7c00_0000, 17, 256, 1, Class::Valu),
];
const GFX9: &[Format] = &[
    ("smem", 0xc000_0000, 18, 256, 2, Class::Smem),
    ("vop3", 0xd000_0000, 16, 0x380, 2, Class::Valu),
    ("vop3p", 0xd380_0000, 16, 128, 2, Class::Valu),
    ("vinterp", 0xd400_0000, 16, 4, 1, Class::Valu),
    ("ds", 0xd800_0000, 17, 256, 2, Class::Lds),
    ("tbuffer", 0xe800_0000, 15, 16, 2, Class::Vmem),
];
const BEFORE_GFX11: &[Format] = &[
    ("flat", 0xdc00_0000, 18, 128, 2, Class::Flat),
    ("scratch", 0xdc00_4000, 18, 128, 2, Class::Vmem),
    ("global", 0xdc00_8000, 18, 128, 2, Class::Vmem),
    ("buffer", 0xe000_0000, 18, 128, 2, Class::Vmem),
    ("image", 0xf000_0000, 18, 128, 2, Class::Vmem),
];
const RDNA: &[Format] = &[
    ("vop3", 0xd400_0000, 16, 1024, 2, Class::Valu),
    ("vop3p", 0xcc00_0000, 16, 256, 2, Class::Valu),
    ("ds", 0xd800_0000, 18, 256, 2, Class::Lds),
];
const GFX10: &[Format] = &[
    ("smem", 0xf400_0000, 18, 256, 2, Class::Smem),
    ("vinterp", 0xc800_0000, 16, 4, 1, Class::Valu),
];
const FROM_GFX11: &[Format] = &[
    ("vopd", 0xc810_0000, 22, 16, 2, Class::Valu),
    ("vinterp", 0xcd00_0000, 16, 128, 2, Class::Valu),
    ("ldsdir", 0xce00_0000, 20, 4, 1, Class::Lds),
];
const GFX11: &[Format] = &[
    ("smem", 0xf400_0000, 18, 256, 2, Class::Smem),
    ("flat", 0xdc00_0000, 18, 128, 2, Class::Flat),
    ("scratch", 0xdc01_0000, 18, 128, 2, Class::Vmem),
    ("global", 0xdc02_0000, 18, 128, 2, Class::Vmem),
    ("buffer", 0xe000_0000, 18, 256, 2, Class::Vmem),
    ("image", 0xf000_0000, 18, 256, 2, Class::Vmem),
];
const GFX12: &[Format] = &[
    ("smem", 0xf400_0000, 13, 64, 2, Class::Smem),
    ("flat", 0xec00_0000, 14, 256, 3, Class::Flat),
    ("scratch", 0xed00_0000, 14, 256, 3, Class::Vmem),
    ("global", 0xee00_0000, 14, 256, 3, Class::Vmem),
    ("buffer", 0xc400_0000, 14, 256, 3, Class::Vmem),
    ("image", 0xd000_0000, 14, 256, 3, Class::Vmem),
    ("sample", 0xe400_0000, 14, 256, 3, Class::Vmem),
];
const GFX1250: &[Format] = &[("vopd3", 0xcf00_0000, 18, 64, 3, Class::Valu)];

fn formats(gfx: Gfx) -> Vec<Format> {
    match (gfx.major, gfx.minor) {
        (9, _) => [ALU, GFX9, BEFORE_GFX11].concat(),
        (10, _) => [ALU, RDNA, GFX10, BEFORE_GFX11].concat(),
        (11, _) => [ALU, RDNA, FROM_GFX11, GFX11].concat(),
        (12, 0) => [ALU, RDNA, FROM_GFX11, GFX12].concat(),
        _ => [ALU, RDNA, FROM_GFX11, GFX12, GFX1250].concat(),
    }
}

/// Operand bits in the first two words, each with the number of words that they add.
fn tails(gfx: Gfx, format: &str) -> Vec<(u64, usize)> {
    let is_rdna = gfx.major >= 10;
    let has_long_literals = gfx == Gfx::new(12, 5, 0);
    let mut tails = vec![(0, 0)];
    match format {
        "sop1" => tails.push((0xff, 1)),
        "sop2" | "sopc" => tails.extend([(0xff, 1), (0xff00, 1), (0xffff, 1)]),
        "vop1" | "vop2" | "vopc" => {
            // A literal and DPP, then SDWA and DPP8 where they exist.
            tails.extend([(0xff, 1), (0xfa, 1)]);
            if gfx.major <= 10 {
                tails.push((0xf9, 1));
            }
            if is_rdna {
                tails.extend([(0xe9, 1), (0xea, 1)]);
            }
        }
        "vop3" | "vop3p" if is_rdna => {
            tails.extend([(0xff << 32, 1), (0xff << 41, 1), (0xff << 50, 1)]);
            if gfx.major >= 11 {
                tails.extend([(0xfa << 32, 1), (0xe9 << 32, 1)]);
            }
        }
        "vopd" => tails.extend([(0xff, 1), (0xff << 32, 1)]),
        "image" if gfx.major == 10 => tails.extend([(2, 1), (6, 3)]),
        "image" if gfx.major == 11 => tails.push((1, 1)),
        _ => {}
    }
    if has_long_literals && matches!(format, "sop1" | "sop2" | "sopc" | "vop1" | "vop2" | "vopc") {
        tails.push((0xfe, 2));
    }
    tails
}

struct Unknown {
    format: &'static str,
    number: u32,
    class: Class,
    words: Vec<u32>,
}

/// The highest unknown opcode of each format that has one, with each tail.
fn unknowns(gfx: Gfx) -> Vec<Unknown> {
    let mut all = Vec::new();
    for (format, base, shift, count, length, class) in formats(gfx) {
        let is_unknown = |number: &u32| {
            let found = first(gfx, &bytes(&[base | number << shift, 0, 0, 0, 0]));
            assert_ne!(found, Instruction::UNKNOWN, "{gfx} {format} {number:#x}");
            found.unknown_opcode().is_some()
        };
        let Some(number) = (0..count).rev().find(is_unknown) else {
            // Only these have no gap on some target.
            assert!(
                matches!(format, "vop2" | "tbuffer"),
                "{gfx} has no unknown {format}"
            );
            continue;
        };
        for (operands, more) in tails(gfx, format) {
            let mut words = vec![
                base | number << shift | operands as u32,
                (operands >> 32) as u32,
            ];
            words.resize(length + more, 0);
            all.push(Unknown {
                format,
                number,
                class,
                words,
            });
        }
    }
    all
}

/// An instruction's words, and its token if it leaves one.
type Op = (Vec<u32>, Option<Category>);

fn valu() -> Op {
    (vec![0x7e00_0280], Some(Category::VALU))
}

fn nop() -> Op {
    (vec![0xbf80_0000], Some(Category::IMMED))
}

/// `s_cmp_eq_i32`, which every generation encodes alike.
fn salu() -> Op {
    (vec![0xbf00_0000], Some(Category::SALU))
}

fn category(class: Class) -> Category {
    match class {
        Class::Salu => Category::SALU,
        Class::Immed => Category::IMMED,
        Class::Smem => Category::SMEM,
        Class::Valu => Category::VALU,
        Class::Lds => Category::LDS,
        Class::Flat => Category::FLAT,
        _ => Category::VMEM,
    }
}

#[derive(Default)]
struct Addresses(Vec<u64>);

impl Observer for Addresses {
    fn piece(&mut self, piece: &Stitched<'_>) {
        for &line in piece.lines {
            self.0.push(piece.program[line].pc.address);
        }
    }
}

/// Traces two waves that run through `ops` and `s_endpgm`, and checks every address. Gives the kernel's entry and
/// the warnings.
fn stitch(gfx: Gfx, ops: &[Op]) -> (u64, Vec<String>) {
    let end = if gfx.major >= 11 {
        0xbfb0_0000
    } else {
        0xbf81_0000
    };
    let mut words: Vec<u32> = ops.iter().flat_map(|op| op.0.clone()).collect();
    words.push(end);
    let kernel = Kernel::new(family(gfx), gfx, "new", &words).unwrap();

    let mut steps: Vec<_> = Step::code_object(0, 1, BASE, 1 << 16).collect();
    steps.push(Step::dispatch(0, BASE + kernel.entry(), [64, 1, 1], [0, 0]));
    let mut expected = Vec::new();
    let mut time = 100;
    // The second wave retraces the first one's path.
    for _ in 0..2 {
        steps.push(Step::wave_start(time, SLOT_0, 0));
        let mut address = kernel.entry();
        for (words, token) in ops {
            time += 16;
            match *token {
                Some(Category::IMMED) => steps.push(Step::immediate(time, SLOT_0)),
                Some(category) => steps.push(Step::issue(time, SLOT_0, category, 1)),
                None => {}
            }
            if token.is_some() {
                expected.push(address);
            }
            address += 4 * words.len() as u64;
        }
        expected.push(address);
        steps.push(Step::wave_end(time + 16, SLOT_0));
        time += 100;
    }

    let trace = family(gfx).write_trace(gfx, SLOT_0, &steps).unwrap();
    let object = CodeObject::parse(kernel.elf().to_vec()).unwrap();
    let traces = vec![Trace::in_memory("new.att", 0, trace)];
    let dispatch = TracedDispatch::new(1, traces, [(1, object, None)]);
    let options = Options::new(&Families::linked()).with_threads(1);
    let mut found = Addresses::default();
    let trace = &dispatch.traces[0];
    let decoded = decode(&dispatch, trace, &options, Detail::PIECES, &mut found).unwrap();
    assert_eq!(found.0, expected, "{gfx} {ops:x?}");
    assert_eq!(decoded.health.mismatches, 0, "{gfx} {ops:x?}");
    let warnings = decoded.warnings.into_iter().map(|warning| warning.message);
    (kernel.entry(), warnings.collect())
}

fn targets() -> [Gfx; TARGETS.len()] {
    TARGETS.map(|target| target.parse().unwrap())
}

fn unknown_word(gfx: Gfx, format: &str) -> Vec<u32> {
    let found = unknowns(gfx).into_iter().find(|it| it.format == format);
    found.unwrap().words
}

#[test]
fn an_unknown_opcode_has_the_length_and_class_of_its_format() {
    for gfx in targets() {
        for unknown in unknowns(gfx) {
            let found = first(gfx, &bytes(&[&unknown.words[..], &[0; 4]].concat()));
            let name = format!("unknown_{}_{:#x}", unknown.format, unknown.number);
            let context = format!("{gfx} {:x?}", unknown.words);
            assert_eq!(found.mnemonic(), name, "{context}");
            assert_eq!(found.size() as usize, 4 * unknown.words.len(), "{context}");
            assert_eq!(found.class(), unknown.class, "{context}");

            let is_memory = !matches!(unknown.class, Class::Salu | Class::Immed | Class::Valu);
            assert_eq!(found.raises().next().is_some(), is_memory, "{context}");
            let from_listing = wavetap_host::Families::linked()
                .listing_reader(gfx.major)
                .unwrap()
                .read(&name, found.size());
            assert_eq!(from_listing, Some(found), "{context}");
        }
    }
}

#[test]
fn an_unknown_opcode_costs_no_address_and_is_named() {
    for gfx in targets() {
        for unknown in unknowns(gfx) {
            let op = (unknown.words, Some(category(unknown.class)));
            let ops = [salu(), op.clone(), valu(), op.clone(), op, nop(), salu()];
            let (entry, warnings) = stitch(gfx, &ops);
            let named = format!(
                "wavetap does not know {} opcode {:#x} at {:#x} in code object 1;",
                unknown.format.to_uppercase(),
                unknown.number,
                entry + 4
            );
            assert!(
                matches!(&warnings[..], [only] if only.starts_with(&named)),
                "{gfx}: {warnings:?}"
            );
        }
    }
}

#[test]
fn an_unknown_opcode_may_leave_another_token_or_none() {
    for gfx in targets() {
        for (format, token) in [
            ("sopp", None),
            ("sopp", Some(Category::IMMED)),
            ("sopp", Some(Category::SALU)),
            ("sopp", Some(Category::NEXT)),
            ("sop1", Some(Category::IMMED)),
            ("vop3p", None),
            ("buffer", None),
        ] {
            let op = (unknown_word(gfx, format), token);
            for neighbour in [valu(), nop(), salu()] {
                let run = vec![neighbour; 3];
                let op = std::slice::from_ref(&op);
                stitch(gfx, &[&run[..], op, &run, &[salu(), valu()]].concat());
                stitch(gfx, &[op, &run].concat());
                stitch(gfx, &[&run[..], op].concat());
            }
        }
    }
}

#[test]
fn a_silent_unknown_opcode_is_told_from_an_unknown_neighbour() {
    for gfx in targets() {
        let hint = (unknown_word(gfx, "sopp"), None);
        let sum = (unknown_word(gfx, "vop1"), Some(Category::VALU));
        let ops = [
            hint.clone(),
            sum.clone(),
            sum.clone(),
            hint.clone(),
            valu(),
            hint,
            sum,
            salu(),
        ];
        stitch(gfx, &ops);
    }
}

#[test]
fn an_unknown_branch_is_followed() {
    for gfx in targets() {
        let over_two_words = unknown_word(gfx, "sopp")[0] | 2;
        let branch = (vec![over_two_words], Some(Category::JUMP));
        let skipped = (vec![0x7e00_0280; 2], None);
        let ops = [branch, skipped, salu(), valu()];
        stitch(gfx, &ops);
        stitch(gfx, &[&[valu()], &ops[..]].concat());
    }
}

#[test]
fn a_barrier_beside_a_silent_unknown_opcode_keeps_its_token() {
    for gfx in [Gfx::new(12, 0, 1), Gfx::new(12, 5, 0)] {
        let wait = (vec![0xbf94_ffff], Some(Category::IMMED));
        let hint = (unknown_word(gfx, "sopp"), None);
        stitch(gfx, &[valu(), wait.clone(), hint.clone(), salu(), valu()]);
        stitch(gfx, &[valu(), hint, salu(), wait, salu(), valu()]);
    }
}
