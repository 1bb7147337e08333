//! Instructions from their disassembly, for callers that have no code.

use super::effects::{FP4, Operands, describe};
use super::generation::Generation;
use super::{Class, Instruction, UnknownOpcode, WaitCounter};

impl Instruction {
    /// Reads a line of LLVM's disassembly by the rules of `generation`, as AMD's decoder does.
    ///
    /// `text` starts with the mnemonic, in lower case. The result is `None` for a branch whose last word is no number,
    /// such as one to a label, since its target cannot be known. Any other text gives an instruction, of
    /// [`Class::Unknown`] if need be.
    pub fn from_text(generation: &Generation, text: &str, size: u32) -> Option<Self> {
        let mut words = text
            .split([' ', '\t', '\r', '\n', ',', '&'])
            .filter(|word| !word.is_empty());
        let name = without_encoding(words.next().unwrap_or_default());
        let class = match UnknownOpcode::from_mnemonic(name) {
            Some(unknown) => unknown.class,
            None => Class::of(generation, text),
        };
        let operands = words.take_while(|word| !word.starts_with([';', '/']));
        let field = |key| {
            operands
                .clone()
                .find_map(|word| number(word.strip_prefix(key)?))
        };
        let immediate = match class {
            Class::Branch => Some(branch_distance(text)?),
            Class::Immed => operands.clone().last().and_then(number),
            _ => None,
        };
        let returns = operands
            .clone()
            .any(|word| matches!(word, "glc" | "sc0") || word.ends_with("_RETURN"));
        let mfma_formats = ["cbsz:", "blgp:"].map(|key| field(key).unwrap_or(0) as u8);
        // No other format of a WMMA changes anything.
        let wmma_formats =
            ["matrix_a_fmt:MATRIX_FMT_FP4", "matrix_b_fmt:MATRIX_FMT_FP4"].map(|fp4| {
                let is_fp4 = operands.clone().any(|word| word == fp4);
                if is_fp4 { FP4 } else { 0 }
            });
        let read = Operands {
            immediate,
            returns,
            mfma_formats,
            wmma_formats,
        };
        let mut instruction = describe(generation, name, class, size, read);
        if name == "s_waitcnt" && !generation.waitcnt_fields.is_empty() {
            for (counter, value) in operands.filter_map(named_count) {
                instruction.wait(generation, counter, value);
            }
        }
        Some(instruction)
    }
}

fn without_encoding(mut name: &str) -> &str {
    while let Some(shorter) = ["_e32", "_e64", "_dpp", "_sdwa"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
    {
        name = shorter;
    }
    name
}

fn number(word: &str) -> Option<u16> {
    word.strip_prefix("0x")
        .map_or_else(|| word.parse(), |digits| u16::from_str_radix(digits, 16))
        .ok()
}

/// A word such as `vmcnt(3)`.
fn named_count(word: &str) -> Option<(WaitCounter, u16)> {
    let (name, value) = word.strip_suffix(')')?.split_once('(')?;
    Some((WaitCounter::named(name)?, number(value)?))
}

/// The decimal number that the last word starts with, as the 16 bits of the instruction.
fn branch_distance(text: &str) -> Option<u16> {
    let word = text.rsplit(' ').next()?;
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let end = word.len()
        - unsigned
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .len();
    word[..end]
        .parse::<i32>()
        .ok()
        .map(|distance| distance as u16)
}
