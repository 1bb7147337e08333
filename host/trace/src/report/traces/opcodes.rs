//! The bytes and operations of an instruction, from its mnemonic. Every generation spells these out in the same way.

use wavetap_core::isa::Instruction;

/// The bytes that a word of a memory instruction's mnemonic stands for.
fn size_of_word(word: &str) -> Option<u64> {
    Some(match word {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dword" | "b32" | "u32" | "i32" | "f32" | "f16" | "bf16" | "x" => 4,
        "dwordx2" | "b64" | "u64" | "i64" | "f64" | "x2" | "xy" => 8,
        "dwordx3" | "b96" | "xyz" => 12,
        "dwordx4" | "b128" | "xyzw" => 16,
        _ => return None,
    })
}

/// Whether an LDS instruction only passes values between lanes.
pub(super) fn is_shuffle(name: &str) -> bool {
    name.starts_with("ds_") && (name.contains("permute") || name.contains("swizzle"))
}

/// The bytes that one lane of a vector memory or LDS instruction moves, if its opcode says.
pub(super) fn lane_bytes(name: &str) -> Option<u64> {
    if name.starts_with("image_") || name.starts_with("tensor_") {
        return None;
    }
    let controls_cache = ["_inv", "_wb", "prefetch"]
        .iter()
        .any(|part| name.contains(part));
    if controls_cache || is_shuffle(name) {
        return Some(0);
    }
    // The first size is that of the access. A later one is that of the elements which it transposes.
    let stated = name.split('_').find_map(size_of_word);
    let size = stated.or(name.contains("atomic").then_some(4))?;
    let is_pair = ["read2", "write2", "xchg2", "_2addr"]
        .iter()
        .any(|part| name.contains(part));
    Some(if is_pair {
        2 * size
    } else if name.contains("format") && name.contains("d16") {
        size / 2
    } else {
        size
    })
}

/// The operations of a matrix instruction, for a whole wave, and the type of its inputs.
pub(super) fn matrix_flops(instruction: &Instruction) -> Option<(u64, &str)> {
    let name = instruction.mnemonic();
    let shape = name
        .split('_')
        .find(|word| word.matches('x').count() == 2)?;
    let mut sizes = shape.splitn(3, 'x');
    let rows: u16 = sizes.next()?.parse().ok()?;
    let columns: u16 = sizes.next()?.parse().ok()?;
    let last = sizes.next()?;
    let digits = last.bytes().take_while(u8::is_ascii_digit).count();
    let depth: u16 = last[..digits].parse().ok()?;
    let (_, rest) = name.split_once(shape)?;
    let rest = &name[name.len() - rest.len() - (last.len() - digits)..];
    let (blocks, inputs) = match rest.strip_prefix('_') {
        Some(rest) => match rest.split_once("b_") {
            Some((blocks, inputs)) => (blocks.parse::<u16>().ok()?, inputs),
            None => (1, rest),
        },
        None => (
            unstated_blocks(rows, depth, rest),
            rest.trim_end_matches("_1k"),
        ),
    };
    let products = [rows, columns, depth, blocks].map(u64::from);
    Some((products.iter().product::<u64>().saturating_mul(2), inputs))
}

/// Before gfx940 a mnemonic does not state its blocks. The shallowest shapes of each type have several.
fn unstated_blocks(rows: u16, depth: u16, inputs: &str) -> u16 {
    match (inputs, depth, rows) {
        ("f64", _, 4) => 4,
        ("f32", 1, _) | ("bf16", 2, _) | ("f16" | "i8" | "bf16_1k", 4, _) => 64 / rows.max(1),
        _ => 1,
    }
}

/// The floating-point additions and multiplications that one lane of a vector instruction makes.
///
/// Of a dual-issue pair only the first opcode is known, and the second is taken to be its like.
pub(super) fn lane_flops(name: &str) -> u64 {
    let mut words = name.split('_').skip(1).peekable();
    let is_double = words
        .next_if(|word| matches!(*word, "pk" | "dual"))
        .is_some();
    let operations = match words.next().unwrap_or_default() {
        _ if !is_float(name) => 0,
        "add" | "sub" | "subrev" | "mul" => 1,
        "fma" | "fmac" | "fmaak" | "fmamk" | "mad" | "mac" | "madak" | "madmk" => 2,
        "dot2" | "dot2c" | "dot2acc" => 4,
        "dot4" => 8,
        _ => 0,
    };
    operations << u8::from(is_double)
}

fn is_float(name: &str) -> bool {
    name.split('_')
        .any(|word| matches!(word, "f16" | "bf16" | "f32" | "f64"))
}

/// The purpose of a vector instruction, as far as its opcode tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// Floating-point arithmetic and dot products, which are what a kernel is there for.
    Arithmetic,
    Conversion,
    Move,
    Selection,
    /// Integer and bit operations. Most compute addresses or unpack values.
    Integer,
}

pub(super) fn purpose(name: &str) -> Purpose {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["_cvt_", "_pack_"]) {
        Purpose::Conversion
    } else if has(&["_mov", "accvgpr", "lane", "_swap"]) {
        Purpose::Move
    } else if has(&["_cmp", "cndmask"]) {
        Purpose::Selection
    } else if is_float(name) || has(&["_dot"]) {
        Purpose::Arithmetic
    } else {
        Purpose::Integer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_generations_spelling_gives_the_bytes_of_a_lane() {
        for (name, bytes) in [
            ("global_load_dwordx4", Some(16)),
            ("buffer_load_ushort", Some(2)),
            ("global_load_lds_dwordx3", Some(12)),
            ("global_store_d16_hi_b8", Some(1)),
            ("global_load_tr_b128", Some(16)),
            ("ds_read_b64_tr_b16", Some(8)),
            ("ds_write2st64_b64", Some(16)),
            ("ds_load_2addr_stride64_b32", Some(8)),
            ("buffer_load_format_d16_xyzw", Some(8)),
            ("global_atomic_add", Some(4)),
            ("global_atomic_cmpswap_x2", Some(8)),
            ("global_atomic_pk_add_bf16", Some(4)),
            ("ds_bpermute_b32", Some(0)),
            ("buffer_wbl2", Some(0)),
            ("tensor_load_to_lds", None),
        ] {
            assert_eq!(lane_bytes(name), bytes, "{name}");
        }
    }

    #[test]
    fn a_matrix_instruction_counts_all_its_blocks() {
        let reader = wavetap_host::Families::linked().listing_reader(9).unwrap();
        for (name, flops, inputs) in [
            ("v_mfma_f32_32x32x8_f16", 16_384, "f16"),
            ("v_mfma_f32_32x32x8f16", 16_384, "f16"),
            ("v_mfma_f32_32x32x4_2b_f16", 16_384, "f16"),
            ("v_mfma_f32_32x32x4f16", 16_384, "f16"),
            ("v_mfma_f32_4x4x4bf16_1k", 2048, "bf16"),
            ("v_mfma_f32_32x32x4bf16", 8192, "bf16"),
            ("v_mfma_f64_4x4x4f64", 512, "f64"),
            ("v_mfma_f32_16x16x8_xf32", 4096, "xf32"),
            ("v_mfma_scale_f32_16x16x128_f8f6f4", 65_536, "f8f6f4"),
            ("v_wmma_f32_16x16x16_fp8_bf8", 8192, "fp8_bf8"),
        ] {
            let instruction = reader.read(name, 8).unwrap();
            assert_eq!(matrix_flops(&instruction), Some((flops, inputs)), "{name}");
        }
    }

    #[test]
    fn only_floating_point_additions_and_multiplications_are_flops() {
        let names = [
            "v_fmac_f32",
            "v_pk_fma_f16",
            "v_dual_mul_f32",
            "v_add_u32",
            "v_cvt_f32_f16",
        ];
        assert_eq!(names.map(lane_flops), [2, 4, 2, 0, 0]);
    }
}
