//! The form of the table in which a family says what instructions mean in its generation.

use super::Class;
use super::WaitCounter::{self, *};

/// A counter's place in the operand of `s_waitcnt`: its pieces as a lowest bit and a width, the low piece first.
pub type WaitField = (WaitCounter, &'static [(u8, u8)]);

/// The rules that the targets of one generation share. A family names its own in its instruction set.
#[derive(Debug)]
pub struct Generation {
    /// Beginnings of mnemonics whose class is not the usual one.
    pub special_classes: &'static [(&'static str, Class)],
    /// The operand of `s_waitcnt`. Without fields, the instruction is another name for `s_wait_idle`.
    pub waitcnt_fields: &'static [WaitField],
    /// The counters that `s_wait_idle` waits on.
    pub idle_counters: &'static [WaitCounter],
    /// The highest value of `lgkmcnt`.
    pub max_lgkmcnt: u16,
    /// The counter of scalar memory and messages.
    pub scalar_counter: WaitCounter,
    /// The counter of LDS accesses.
    pub lds_counter: WaitCounter,
    /// The counter of vector memory loads.
    pub load_counter: WaitCounter,
    /// The counter of vector memory stores.
    pub store_counter: WaitCounter,
    /// Parts of the mnemonics of vector memory instructions that are counted as neither loads nor stores.
    pub special_counters: &'static [(&'static str, WaitCounter)],
}

impl Generation {
    /// The highest value of `counter`, with every bit of its field set. To wait for that is not to wait.
    pub(super) const fn max_count(&self, counter: WaitCounter) -> u16 {
        match counter {
            Export | Bvh => 7,
            Lgkm => self.max_lgkmcnt,
            Km => 31,
            _ => 63,
        }
    }
}
