//! The names of blocks and registers.

use super::{Attributes, Block, Chip, Register};
use bytemuck::{Pod, Zeroable};
use core::fmt::{self, Write};

/// A short name held in place, so that a table with names in it is still plain data.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Name([u8; 32]);

impl Name {
    /// The first 32 bytes of `text`.
    pub const fn new(text: &str) -> Self {
        let mut name = [0; 32];
        let length = if text.len() < name.len() {
            text.len()
        } else {
            name.len()
        };
        name.split_at_mut(length)
            .0
            .copy_from_slice(text.as_bytes().split_at(length).0);
        Self(name)
    }

    pub(super) const fn is(&self, other: &Self) -> bool {
        let mut same = 0;
        while same < self.0.len() && self.0[same] == other.0[same] {
            same += 1;
        }
        same == self.0.len()
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

/// A register's name in AMD's headers, such as `TCC_PERFCOUNTER2_SELECT`. It prints through `Display`.
#[derive(Clone, Copy, Debug)]
pub struct RegisterName<'a> {
    stem: &'a str,
    pattern: &'a str,
    instance: usize,
    slot: Option<usize>,
    suffix: &'a str,
}

impl fmt::Display for RegisterName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.stem)?;
        for letter in self.pattern.chars() {
            match (letter, self.slot) {
                ('@', _) => write!(f, "{}", self.instance)?,
                ('#', Some(slot)) => write!(f, "{slot}")?,
                ('#', None) => {}
                _ => f.write_char(letter)?,
            }
        }
        f.write_str(self.suffix)
    }
}

impl Chip {
    /// Every register in the tables, with its name. One that serves several slots comes up several times.
    pub fn registers(&self) -> impl Iterator<Item = (Register, RegisterName<'_>)> {
        let controls = self.controls.iter().map(|(control, register)| {
            (
                register,
                RegisterName {
                    stem: control.name(),
                    pattern: "",
                    instance: 0,
                    slot: None,
                    suffix: "",
                },
            )
        });
        controls.chain(self.blocks.iter().flat_map(Block::registers))
    }
}

impl Block {
    fn registers(&self) -> impl Iterator<Item = (Register, RegisterName<'_>)> {
        let (stem, pattern) = match self.register_names.as_str() {
            "" => (self.name.as_str(), "_PERFCOUNTER#"),
            pattern => ("", pattern),
        };
        let per_instance = self.slot_count().max(1) as usize;
        self.all_slots()
            .iter()
            .enumerate()
            .flat_map(move |(row, slot)| {
                let instance = row / per_instance;
                let number = row % per_instance;
                let name = |slot, suffix| RegisterName {
                    stem,
                    pattern,
                    instance,
                    slot,
                    suffix,
                };
                let (select, result) = if self.has(Attributes::PACKED_SELECT) {
                    (
                        RegisterName {
                            pattern: "SDMA@_PERFMON_CNTL",
                            ..name(None, "")
                        },
                        name(Some(number), "_RESULT"),
                    )
                } else if self.has(Attributes::SHARED_RESULT) {
                    (name(Some(number), "_CFG"), name(None, "_LO"))
                } else {
                    // The SQ of a WGP keeps its odd select registers for streaming.
                    let step = if self.has(Attributes::SQ) && self.has(Attributes::PER_WGP) {
                        2
                    } else {
                        1
                    };
                    (
                        name(Some(number * step), "_SELECT"),
                        name(Some(number), "_LO"),
                    )
                };
                let registers = [
                    (slot.select, select),
                    (slot.control, name(None, "_RSLT_CNTL")),
                    (slot.lo, result),
                    (
                        slot.hi,
                        RegisterName {
                            suffix: "_HI",
                            ..result
                        },
                    ),
                ];
                registers
                    .into_iter()
                    .filter(|(register, _)| register.exists())
            })
    }
}
