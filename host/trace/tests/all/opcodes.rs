//! Every opcode of every instruction set, against LLVM with the features that compilers use (`+real-true16`).

use crate::instructions::{family, first, llvm};
use wavetap_core::isa::Instruction;
use wavetap_host::Gfx;
use wavetap_trace::code::Disassembler;

/// The opcodes of a format, stated apart from the families' tables.
struct Space {
    /// The first two words with opcode 0.
    base: u64,
    /// The opcode's lowest bit.
    shift: u32,
    count: u64,
    /// Operand bits, of which every opcode accepts at least one set.
    plain: &'static [u128],
    /// Further bits that change the length or the effects.
    variants: &'static [u128],
}

const fn space(
    base: u64,
    shift: u32,
    count: u64,
    plain: &'static [u128],
    variants: &'static [u128],
) -> Space {
    Space {
        base,
        shift,
        count,
        plain,
        variants,
    }
}

const ZERO: &[u128] = &[0];
const IMMEDIATES: &[u128] = &[0x0371, 0x4f7f, 0xfc07, 0x3f02, 0xffff];
/// A literal, a 64-bit literal, SDWA, DPP and DPP8 as the first source, with a second word that suits them all.
const SHORT_SOURCES: &[u128] = &[0xff, 0xfe, 0x606 << 32 | 0xf9, 0xfa, 0xe9];
const LONG_SOURCES: &[u128] = &[0xff << 32, 0xff << 41, 0xff << 50, 0xfa << 32, 0xea << 32];
const REGISTERS: &[u128] = &[
    0,
    0x100 << 32,
    0x2_0100 << 32,
    0x402_0100 << 32,
    0x2_0000 << 32,
    0x7e,
    0x100 << 32 | 0x7e,
];
const PACKED: &[u128] = &[
    0x402_0100 << 32,
    0x1c02_0100_0000_4000,
    0x1800_0000_0000_4000,
    0x1802_0100_0000_4000,
    0,
];
const FLAT: &[u128] = &[
    0,
    0x7f << 48,
    0x7d << 48,
    0x7c << 48,
    0x7c << 48 | 1 << 14,
    1 << 14,
    1 << 16,
];
const IMAGE: &[u128] = &[0x100, 0x1100, 0x1300, 0x1f00, 0x9f00, 0x8f80];
const IMAGE12: &[u128] = &[
    1 << 22,
    3 << 22,
    15 << 22,
    15 << 22 | 0x10,
    1 << 22 | 6,
    0x7c7c_0000_7c00_0000_0040_0001,
];
const COHERENT: &[u128] = &[1 << 13, 1 << 14, 1 << 16];
const RETURNING: &[u128] = &[1 << 52, 3 << 52];

const ALU: &[Space] = &[
    space(0xbe80_0000, 8, 256, &[0, 0x80, 0x7d], &[0xff, 0xfe]),
    space(0xbf00_0000, 16, 128, ZERO, &[0xff, 0xff00, 0xfe00]),
    space(0xbf80_0000, 16, 128, ZERO, IMMEDIATES),
    space(0xb000_0000, 23, 29, ZERO, IMMEDIATES),
    space(0x8000_0000, 23, 96, ZERO, &[0xff, 0xff00, 0xfe]),
    space(0x7e00_0000, 9, 256, &[0, 0x100], SHORT_SOURCES),
    space(0x7c00_0000, 17, 256, &[0, 0x100], SHORT_SOURCES),
    space(0x0000_0000, 25, 62, &[0, 0x100], SHORT_SOURCES),
];
const GFX9: &[Space] = &[
    space(0xc000_0000, 18, 256, &[0, 0x2_0000, 0x3_0000], &[]),
    space(0xc400_0000, 0, 1, ZERO, &[]),
    space(0xd000_0000, 16, 0x380, REGISTERS, &[]),
    space(0xd380_0000, 16, 128, PACKED, &[0x400, 4 << 61 | 0x200]),
    space(0xd400_0000, 16, 4, ZERO, &[]),
    space(0xd800_0000, 17, 256, &[0, 1 << 16], &[]),
    space(0xe000_0000, 18, 128, &[0, 1 << 14, 1 << 16], COHERENT),
    space(0xe800_0000, 15, 16, ZERO, &[]),
];
const BEFORE_GFX11: &[Space] = &[
    space(0xdc00_0000, 18, 128, FLAT, COHERENT),
    space(0xdc00_4000, 18, 128, FLAT, COHERENT),
    space(0xdc00_8000, 18, 128, FLAT, COHERENT),
    space(0xf000_0000, 18, 128, IMAGE, &[1 << 13, 0x12]),
    space(0xf000_0001, 18, 128, IMAGE, &[6]),
];
const RDNA: &[Space] = &[
    space(0xd400_0000, 16, 1024, REGISTERS, LONG_SOURCES),
    space(0xcc00_0000, 16, 256, PACKED, &[0xff << 41]),
    space(0xd800_0000, 18, 256, &[0, 1 << 17], &[]),
    space(0xf800_0000, 0, 1, ZERO, &[]),
];
const GFX10_AND_11: &[Space] = &[
    space(0xf400_0000, 18, 256, ZERO, &[]),
    space(0xe000_0000, 18, 256, &[0, 1 << 14], COHERENT),
];
const GFX10: &[Space] = &[
    space(0xc800_0000, 16, 4, ZERO, &[]),
    space(0xe800_0000, 16, 8, ZERO, &[]),
    space(0xe800_0000 | 1 << 53, 16, 8, ZERO, &[]),
];
const FROM_GFX11: &[Space] = &[
    space(0xc810_0000, 22, 16, ZERO, &[0xff, 0xff << 32]),
    space(0xca04_0000, 0, 1, ZERO, &[]),
    space(0xcd00_0000, 16, 128, REGISTERS, &[]),
    space(0xce00_0000, 20, 4, ZERO, &[]),
    space(0xcf00_8000, 18, 64, &[0x0300_0000_0000_0101_0000_0100], &[]),
];
const GFX11: &[Space] = &[
    space(0xdc00_0000, 18, 128, FLAT, COHERENT),
    space(0xdc01_0000, 18, 128, FLAT, COHERENT),
    space(0xdc02_0000, 18, 128, FLAT, COHERENT),
    space(0xe800_0000, 15, 16, ZERO, &[]),
    space(0xf000_0000, 18, 256, IMAGE, &[1 << 14, 5]),
];
const GFX12: &[Space] = &[
    space(0xf400_0000, 13, 64, ZERO, &[]),
    space(0xec00_0000, 14, 256, &[0x7c, 0, 1 << 52 | 0x7c], RETURNING),
    space(0xed00_0000, 14, 256, &[0x7c, 0], &[]),
    space(0xee00_0000, 14, 256, &[0x7c, 0, 1 << 52 | 0x7c], RETURNING),
    space(
        0xc400_0000,
        14,
        256,
        &[1 << 55, 0, 1 << 55 | 1 << 52],
        RETURNING,
    ),
    space(0xd000_0000, 14, 256, IMAGE12, RETURNING),
    space(0xe400_0000, 14, 256, IMAGE12, &[]),
];

fn code(bits: u128) -> Vec<u8> {
    [&bits.to_le_bytes()[..], &[0; 4]].concat()
}

/// LLVM's text, unless the bits are illegal: it refuses them or remarks on an operand, or they ask for an attribute
/// that does not exist or for literals of two sizes.
fn text(llvm: &Disassembler, gfx: Gfx, bits: u128) -> Option<String> {
    let bad_attribute = |text: &str| text.contains("attr") && !text.contains("attr0");
    let two_sizes = |text: &str| text.contains("lit64") && text.contains(", 0x");
    llvm.text(gfx, &code(bits), 0)
        .filter(|text| !text.contains("/*") && !bad_attribute(text) && !two_sizes(text))
}

fn compare(llvm: &Disassembler, gfx: Gfx, bits: u128, text: &str) -> Result<(), String> {
    let code = code(bits);
    let ours = first(gfx, &code);
    let size = ours.size() as usize;
    let reads = |size| llvm.text(gfx, &code[..size], 0).as_deref() == Some(text);
    let same_size = reads(size) && (size == 4 || !reads(size - 4));
    // The text rules refuse the branches that have a register in place of a distance.
    let same = wavetap_host::Families::linked()
        .listing_reader(gfx.major)
        .unwrap()
        .read(text, ours.size())
        .map_or(
            ours.branch_target(0).is_none() && text.starts_with(ours.mnemonic()),
            |theirs| theirs == ours,
        );
    // LLVM also reads RDNA 4's matrix shapes for gfx1250, whose compiler never uses them.
    let is_inherited =
        gfx == Gfx::new(12, 5, 0) && first(Gfx::new(12, 0, 1), &code).mnemonic() == ours.mnemonic();
    let has_cycles = family(gfx).matrix_cycles(gfx, &ours).is_some();
    let modelled = has_cycles == (ours.is_matrix() && !is_inherited);
    if same && same_size && modelled {
        Ok(())
    } else {
        Err(format!("{bits:#x} is `{text}`, not {ours:?}"))
    }
}

fn check_opcode(llvm: &Disassembler, gfx: Gfx, space: &Space, opcode: u64) -> Result<(), String> {
    let mut candidates = space
        .plain
        .iter()
        .map(|plain| u128::from(space.base | opcode << space.shift) | plain);
    let simplest = candidates.clone().next().unwrap();
    let Some((bits, plain_text)) = candidates.find_map(|bits| Some((bits, text(llvm, gfx, bits)?)))
    else {
        return match first(gfx, &code(simplest)) {
            Instruction::UNKNOWN => Ok(()),
            ours if ours.unknown_opcode().is_some() => Ok(()),
            ours => Err(format!("{simplest:#x} is no instruction, not {ours:?}")),
        };
    };
    compare(llvm, gfx, bits, &plain_text)?;
    // Each opcode takes every other variant. One that leaves the text as it was has filled an unused field, which no
    // assembler does.
    for variant in space
        .variants
        .iter()
        .skip(opcode as usize % 2)
        .step_by(2)
        .map(|variant| bits | variant)
    {
        if let Some(text) = text(llvm, gfx, variant).filter(|text| *text != plain_text) {
            compare(llvm, gfx, variant, &text)?;
        }
    }
    Ok(())
}

fn check(target: &str, spaces: &[&[Space]]) {
    let (Some(llvm), gfx) = (llvm(), target.parse().unwrap()) else {
        return;
    };
    let opcodes = spaces
        .iter()
        .copied()
        .flatten()
        .flat_map(|space| (0..space.count).map(move |opcode| (space, opcode)));
    let differences: Vec<_> = opcodes
        .filter_map(|(space, opcode)| check_opcode(&llvm, gfx, space, opcode).err())
        .collect();
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
}

macro_rules! opcodes_equal_llvms {
    ($($target:ident: $spaces:expr;)*) => {
        $(#[test] fn $target() { check(stringify!($target), &$spaces) })*
    };
}

opcodes_equal_llvms! {
    gfx900: [ALU, GFX9, BEFORE_GFX11];
    gfx904: [GFX9];
    gfx906: [ALU, GFX9, BEFORE_GFX11];
    gfx908: [ALU, GFX9, BEFORE_GFX11];
    gfx90a: [ALU, GFX9, BEFORE_GFX11];
    gfx942: [ALU, GFX9, BEFORE_GFX11];
    gfx950: [ALU, GFX9, BEFORE_GFX11];
    gfx1030: [ALU, RDNA, BEFORE_GFX11, GFX10_AND_11, GFX10];
    gfx1100: [ALU, RDNA, GFX10_AND_11, FROM_GFX11, GFX11];
    gfx1151: [ALU, RDNA, GFX10_AND_11, FROM_GFX11, GFX11];
    gfx1201: [ALU, RDNA, FROM_GFX11, GFX12];
    gfx1250: [ALU, RDNA, FROM_GFX11, GFX12];
}
