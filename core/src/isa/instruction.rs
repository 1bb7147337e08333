//! One classified instruction, as plain data.

use super::generation::Generation;
use super::{Class, UnknownOpcode, WaitCounter};
use bytemuck::{Pod, Zeroable};
use core::fmt;

/// The room for a mnemonic. The longest has 35 bytes.
pub(super) const MAX_MNEMONIC: usize = 40;

flags! {
    /// The properties of an instruction that its class does not tell.
    pub(super) InstructionFlags: u8 {
        HAS_TARGET = 0,
        OUT_OF_ORDER = 1,
        RAISES_TWICE = 2,
        STORE = 3,
        /// The elements of an `f8f6f4` instruction are narrow enough for twice the rate.
        NARROW = 4,
        /// An unknown opcode in the format of branches. `distance` holds its immediate.
        MAY_BRANCH = 5,
    }
}

/// What stitching and analysis need to know of an instruction. It holds no pointers, so it can cross a C interface.
///
/// ```
/// use wavetap_core::isa::{Class, Instruction, WaitCounter};
///
/// let wait = Instruction::from_text(&wavetap_gfx9::isa::GFX9, "s_waitcnt vmcnt(2) lgkmcnt(0)", 4).unwrap();
/// assert_eq!((wait.mnemonic(), wait.class()), ("s_waitcnt", Class::Immed));
/// assert!(wait.waits().eq([(WaitCounter::Vm, 2), (WaitCounter::Lgkm, 0)]));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Instruction {
    mnemonic: [u8; MAX_MNEMONIC],
    size: u32,
    /// From the word after a branch to its target, in words.
    pub(super) distance: i16,
    /// A bit for each counter.
    raises: u16,
    /// For each counter the value awaited plus one, or 0.
    waits: [u8; WaitCounter::COUNT],
    mnemonic_length: u8,
    class: u8,
    pub(super) flags: InstructionFlags,
}

impl Instruction {
    /// A word that starts no instruction. It has LLVM's name for that, `.long`.
    pub const UNKNOWN: Self = Self::new(".long", Class::Unknown, 4);

    pub(super) const fn new(mnemonic: &str, class: Class, size: u32) -> Self {
        let mut length = if mnemonic.len() < MAX_MNEMONIC {
            mnemonic.len()
        } else {
            MAX_MNEMONIC
        };
        while !mnemonic.is_char_boundary(length) {
            length -= 1;
        }
        let mut bytes = [0; MAX_MNEMONIC];
        bytes
            .split_at_mut(length)
            .0
            .copy_from_slice(mnemonic.as_bytes().split_at(length).0);
        Self {
            mnemonic: bytes,
            size,
            distance: 0,
            raises: 0,
            waits: [0; WaitCounter::COUNT],
            mnemonic_length: length as u8,
            class: class as u8,
            flags: InstructionFlags::empty(),
        }
    }

    pub(super) fn raise(&mut self, counter: WaitCounter) {
        self.raises |= 1 << counter as u16;
    }

    pub(super) fn wait(&mut self, generation: &Generation, counter: WaitCounter, value: u16) {
        self.waits[counter as usize] = if value < generation.max_count(counter) {
            value as u8 + 1
        } else {
            0
        };
    }

    pub(super) fn has(&self, flag: InstructionFlags) -> bool {
        self.flags.has(flag)
    }

    /// The length in bytes, with any literal, address words or prefix.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The name as LLVM 22 spells it, without `_e32`, `_e64`, `_dpp` or `_sdwa`. For a dual-issue pair, the first's.
    #[inline]
    pub fn mnemonic(&self) -> &str {
        let bytes = self.mnemonic.get(..usize::from(self.mnemonic_length));
        bytes
            .and_then(|bytes| str::from_utf8(bytes).ok())
            .unwrap_or_default()
    }

    /// The format and number of its opcode, if the family's tables lack it.
    pub fn unknown_opcode(&self) -> Option<UnknownOpcode> {
        UnknownOpcode::from_mnemonic(self.mnemonic())
    }

    /// The class, which says how it shows in a thread trace.
    #[inline]
    pub fn class(&self) -> Class {
        Class::ALL
            .get(usize::from(self.class))
            .copied()
            .unwrap_or(Class::Unknown)
    }

    /// Where this [`Class::Branch`] at `address` goes when taken. Addresses wrap.
    #[inline]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        self.target_if(InstructionFlags::HAS_TARGET, address)
    }

    /// Where it goes if a trace shows it as a taken branch, which an unknown opcode can be too.
    #[cfg(feature = "alloc")]
    pub(crate) fn possible_target(&self, address: u64) -> Option<u64> {
        self.target_if(
            InstructionFlags::HAS_TARGET | InstructionFlags::MAY_BRANCH,
            address,
        )
    }

    #[inline]
    fn target_if(&self, flags: InstructionFlags, address: u64) -> Option<u64> {
        self.has(flags)
            .then(|| address.wrapping_add_signed(4 + 4 * i64::from(self.distance)))
    }

    /// Each counter that it waits on, with how many operations may still be in flight afterwards.
    pub fn waits(&self) -> impl Iterator<Item = (WaitCounter, u8)> + use<> {
        WaitCounter::ALL
            .into_iter()
            .zip(self.waits)
            .filter_map(|(counter, value)| Some((counter, value.checked_sub(1)?)))
    }

    /// Each counter that it raises until it completes, and by how much.
    pub fn raises(&self) -> impl Iterator<Item = (WaitCounter, u8)> + use<> {
        let raises = self.raises;
        let step = 1 + u8::from(self.has(InstructionFlags::RAISES_TWICE));
        let raised = WaitCounter::ALL
            .into_iter()
            .filter(move |counter| raises >> *counter as u16 & 1 == 1);
        raised.map(move |counter| (counter, step))
    }

    /// Whether it may complete out of turn, as scalar memory and flat accesses do. While it is in flight, only a wait
    /// for 0 tells what has completed.
    pub fn returns_out_of_order(&self) -> bool {
        self.has(InstructionFlags::OUT_OF_ORDER)
    }

    /// Whether it writes memory or the LDS and returns nothing: a store, or a vector memory atomic without a result.
    pub fn is_store(&self) -> bool {
        self.has(InstructionFlags::STORE)
    }

    /// Whether it waits for the rest of the workgroup: `s_barrier` or `s_barrier_wait`.
    pub fn is_barrier(&self) -> bool {
        matches!(self.mnemonic(), "s_barrier" | "s_barrier_wait")
    }

    /// Whether it ends the wave.
    pub fn is_program_end(&self) -> bool {
        self.mnemonic().starts_with("s_endpgm")
    }

    /// Whether it moves the program counter without being a [`Class::Branch`]: a computed jump, a call or a return.
    pub fn is_indirect_jump(&self) -> bool {
        let jumps = [
            "s_setpc",
            "s_set_pc",
            "s_swappc",
            "s_swap_pc",
            "s_add_pc",
            "s_call",
            "s_rfe",
        ];
        starts_with_any(self.mnemonic(), &jumps)
    }

    /// Whether it multiplies matrices: MFMA, SMFMAC, WMMA or SWMMAC.
    pub fn is_matrix(&self) -> bool {
        let name = self.mnemonic();
        starts_with_any(name, &["v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_"])
            && !name.contains("_ld_scale")
    }
}

pub(super) fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Default for Instruction {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({:?}, {} bytes, flags {:#x}",
            self.mnemonic(),
            self.class(),
            self.size,
            self.flags.bits()
        )?;
        if self.has(InstructionFlags::HAS_TARGET) {
            write!(f, ", {:+} words", self.distance)?;
        }
        for (counter, value) in self.waits() {
            write!(f, ", {counter} <= {value}")?;
        }
        for (counter, step) in self.raises() {
            write!(f, ", {counter} + {step}")?;
        }
        f.write_str(")")
    }
}
