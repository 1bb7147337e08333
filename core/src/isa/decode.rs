//! From bits to instructions, by a family's tables.

use super::effects::{Operands, describe};
use super::generation::Generation;
use super::instruction::MAX_MNEMONIC;
use super::tables::{ALU_ENCODINGS, Encoding, Format, InstructionSet, Run, Tail};
use super::{Class, Instruction, UnknownOpcode};
use core::fmt::Write;

/// Source operands that stand for the words after the instruction.
const LITERAL: u32 = 255;
const LONG_LITERAL: u32 = 254;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const DPP8: [u32; 2] = [233, 234];

/// Where VOP2's opcodes repeat in VOP3. VOPC's start at 0.
const VOP2_IN_VOP3: u16 = 0x100;
/// `v_dual_fmaak_f32` and `v_dual_fmamk_f32`, which always carry a literal.
const DUAL_WITH_CONSTANT: [u32; 2] = [1, 2];
/// A prime, so that the formats' opcodes spread over it.
const RECENT_OPERATIONS: usize = 61;

type Mnemonic = heapless::String<MAX_MNEMONIC>;

/// The first two words of an instruction, which hold every field that is read here.
#[derive(Clone, Copy)]
struct Bits(u64);

impl Bits {
    fn at_start_of(code: &[u8]) -> Option<Self> {
        let one_word = || {
            code.first_chunk()
                .map(|word| u32::from_le_bytes(*word).into())
        };
        code.first_chunk()
            .map(|words| u64::from_le_bytes(*words))
            .or_else(one_word)
            .map(Self)
    }

    fn field(self, high: u8, low: u8) -> u32 {
        (self.0 >> low & ((2 << (high - low)) - 1)) as u32
    }

    fn opcode(self, encoding: &Encoding) -> u16 {
        let Some((high, low)) = encoding.opcode else {
            return 0;
        };
        let top = encoding.opcode_top.map_or(0, |bit| self.field(bit, bit));
        (top << (high - low + 1) | self.field(high, low)) as u16
    }
}

/// An opcode with what follows from it alone.
#[derive(Clone)]
struct Operation {
    opcode: (Format, u16),
    name: Mnemonic,
    class: Class,
}

/// An instruction whose operation and length are known.
struct Decoded {
    operation: Operation,
    size: usize,
    bits: Bits,
    encoding: &'static Encoding,
}

struct Decoder<'a> {
    set: &'a InstructionSet,
    /// Spelling a name out and classing it is most of the work, and a function uses few opcodes.
    recent: [Option<Operation>; RECENT_OPERATIONS],
}

impl Decoder<'_> {
    fn decode(&mut self, code: &[u8]) -> Option<Decoded> {
        let bits = Bits::at_start_of(code)?;
        let word = bits.field(31, 0);
        let encoding = matching(ALU_ENCODINGS, word).or_else(|| self.set.encoding(word))?;
        let operation = self.operation(encoding.format, bits.opcode(encoding))?;
        let tail = self.set.tail_words(encoding.tail, bits, &operation.name);
        let size = 4 * (usize::from(encoding.words) + tail as usize);
        (size <= code.len()).then_some(Decoded {
            operation,
            size,
            bits,
            encoding,
        })
    }

    fn operation(&mut self, format: Format, opcode: u16) -> Option<Operation> {
        let slot =
            &mut self.recent[((format as usize) << 10 | usize::from(opcode)) % RECENT_OPERATIONS];
        if slot
            .as_ref()
            .is_none_or(|known| known.opcode != (format, opcode))
        {
            *slot = Some(self.set.operation(format, opcode)?);
        }
        slot.clone()
    }

    /// `first` joined with the next instruction, if it is that one's prefix.
    fn fuse(&mut self, first: &Decoded, code: &[u8]) -> Option<Decoded> {
        let mut fusions = self
            .set
            .fusions
            .iter()
            .filter(|(prefix, ..)| first.operation.name == *prefix)
            .peekable();
        fusions.peek()?;
        let mut second = self.decode(&code[first.size..])?;
        let &(.., name) = fusions.find(|(_, follower, _)| second.operation.name == *follower)?;
        second.operation.name = name.try_into().ok()?;
        second.operation.class = Class::of(self.set.generation, name);
        second.size += first.size;
        Some(second)
    }
}

fn matching(encodings: &'static [Encoding], word: u32) -> Option<&'static Encoding> {
    encodings
        .iter()
        .find(|encoding| word & encoding.mask == encoding.bits)
}

impl InstructionSet {
    /// See [`InstructionSets::classify`](super::InstructionSets::classify).
    pub fn classify(&self, mut code: &[u8], out: &mut [Instruction]) -> usize {
        let mut decoder = Decoder {
            set: self,
            recent: [const { None }; RECENT_OPERATIONS],
        };
        let mut count = 0;
        while count < out.len() && code.len() >= 4 {
            out[count] = match decoder.decode(code) {
                Some(first) => decoder
                    .fuse(&first, code)
                    .as_ref()
                    .unwrap_or(&first)
                    .describe(self.generation),
                None => Instruction::UNKNOWN,
            };
            code = &code[out[count].size() as usize..];
            count += 1;
        }
        count
    }

    fn encoding(&self, word: u32) -> Option<&'static Encoding> {
        let still_used =
            |old: &&Encoding| self.encodings.iter().all(|new| new.format != old.format);
        matching(self.encodings, word).or_else(|| self.base?.encoding(word).filter(still_used))
    }

    fn operation(&self, format: Format, opcode: u16) -> Option<Operation> {
        if let Some(name) = self.mnemonic(format, opcode) {
            return Some(Operation {
                opcode: (format, opcode),
                class: Class::of(self.generation, &name),
                name,
            });
        }
        // Compilers learn new opcodes before these tables do, and the rest of the kernel must stay readable.
        let unknown = UnknownOpcode::new(format, opcode)?;
        let mut name = Mnemonic::new();
        write!(name, "{unknown}").ok()?;
        Some(Operation {
            opcode: (format, opcode),
            class: unknown.class,
            name,
        })
    }

    fn mnemonic(&self, format: Format, opcode: u16) -> Option<Mnemonic> {
        let Some((pattern, word)) = self.listed(format, opcode) else {
            return match format {
                Format::Vop3 => self.short_form_mnemonic(opcode),
                _ => None,
            };
        };
        if word == "-" {
            return None;
        }
        let (before, after) = pattern.split_once('*')?;
        let mut name = Mnemonic::new();
        write!(name, "{before}{word}{after}").ok()?;
        Some(name)
    }

    /// The mnemonic of a VOP3 opcode that repeats one of a one-word format.
    fn short_form_mnemonic(&self, opcode: u16) -> Option<Mnemonic> {
        let short_forms = [
            (self.vop1_in_vop3, Format::Vop1, 128),
            (VOP2_IN_VOP3, Format::Vop2, 64),
            (0, Format::Vopc, 256),
        ];
        let (start, format, _) = short_forms
            .into_iter()
            .find(|(start, _, count)| (*start..start + count).contains(&opcode))?;
        self.mnemonic(format, opcode - start)
    }

    /// The pattern and word of an opcode, from this set or the nearest base that lists it.
    fn listed(&self, format: Format, opcode: u16) -> Option<(&'static str, &'static str)> {
        let Some(table) = self.opcodes.iter().find(|table| table.format == format) else {
            return self.base?.listed(format, opcode);
        };
        match find_in_runs(table.runs, opcode) {
            None if !table.complete => self.base?.listed(format, opcode),
            found => found,
        }
    }

    fn tail_words(&self, tail: Tail, bits: Bits, name: &str) -> u32 {
        let literal = |source| match source {
            LITERAL => 1,
            LONG_LITERAL if self.long_literals => 2,
            _ => 0,
        };
        let vector = |source| {
            literal(source).max(u32::from(
                matches!(source, SDWA | DPP16) || DPP8.contains(&source),
            ))
        };
        match tail {
            Tail::None => u32::from(name == "s_setreg_imm32_b32"),
            Tail::Scalar(_) | Tail::Vector if constant_words(name) > 0 => constant_words(name),
            // These keep a number where the others keep a source.
            Tail::Scalar(_) if name.starts_with("s_sendmsg_rtn") => 0,
            Tail::Scalar(sources) if sources == 1 || name == "s_set_gpr_idx_on" => {
                literal(bits.field(7, 0))
            }
            Tail::Scalar(_) => literal(bits.field(7, 0)).max(literal(bits.field(15, 8))),
            Tail::Vector => vector(bits.field(8, 0)),
            Tail::Vector3 => vector(bits.field(40, 32))
                .max(literal(bits.field(49, 41)))
                .max(literal(bits.field(58, 50))),
            Tail::Dual => {
                let constant = [bits.field(25, 22), bits.field(21, 17)]
                    .iter()
                    .any(|op| DUAL_WITH_CONSTANT.contains(op));
                u32::from(constant || bits.field(8, 0) == LITERAL || bits.field(40, 32) == LITERAL)
            }
            Tail::Addresses(high, low) => bits.field(high, low),
        }
    }
}

fn find_in_runs(runs: &[Run], opcode: u16) -> Option<(&'static str, &'static str)> {
    let (first, pattern, words) =
        runs[..runs.partition_point(|(first, ..)| *first <= opcode)].last()?;
    Some((
        pattern,
        words
            .split_ascii_whitespace()
            .nth(usize::from(opcode - first))?,
    ))
}

/// The length of the constant that a multiply-add such as `v_fmaak_f32` always carries.
fn constant_words(name: &str) -> u32 {
    match name.get(2..8) {
        Some("madmk_" | "madak_" | "fmamk_" | "fmaak_") => 1 + u32::from(name.ends_with("f64")),
        _ => 0,
    }
}

impl Decoded {
    fn describe(&self, generation: &Generation) -> Instruction {
        let Self {
            operation,
            size,
            bits,
            encoding,
        } = self;
        let operands = Operands {
            immediate: matches!(encoding.format, Format::Sopp | Format::Sopk)
                .then(|| bits.field(15, 0) as u16),
            returns: encoding
                .returns
                .is_some_and(|bit| bits.field(bit, bit) == 1),
            mfma_formats: [bits.field(10, 8) as u8, bits.field(63, 61) as u8],
            // These take the place of `op_sel` and of `op_sel_hi`, whose top bit lies apart.
            wmma_formats: [
                bits.field(13, 11) as u8,
                (bits.field(14, 14) << 2 | bits.field(60, 59)) as u8,
            ],
        };
        describe(
            generation,
            &operation.name,
            operation.class,
            *size as u32,
            operands,
        )
    }
}
