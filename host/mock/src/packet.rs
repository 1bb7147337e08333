//! AQL packets, as a queue executes them. The mock reads the dwords itself, since wavetap's own parser would share
//! wavetap's mistakes.

use crate::memory::Mapped;
use crate::signal::Signal;

const VENDOR: u8 = 0;
pub(crate) const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;

const PM4_FORMAT: u8 = 1;
const BARRIER_VALUE_FORMAT: u8 = 2;
const CLUSTERED_DISPATCH_FORMAT: u8 = 3;

#[derive(Clone, Copy)]
pub(crate) struct Packet(pub(crate) [u32; 16]);

/// The kernel that a packet launches.
pub(crate) struct Dispatch {
    pub(crate) descriptor: u64,
    pub(crate) arguments: u64,
}

impl Packet {
    fn kind(&self) -> (u8, u8) {
        let [packet_type, _, format, _] = self.0[0].to_le_bytes();
        (packet_type, format)
    }

    fn quadword(&self, byte: usize) -> u64 {
        u64::from(self.0[byte / 4 + 1]) << 32 | u64::from(self.0[byte / 4])
    }

    fn signal(&self, byte: usize) -> Option<Signal> {
        Signal::new(self.quadword(byte))
    }

    pub(crate) fn completion_signal(&self) -> Option<Signal> {
        self.signal(56)
    }

    pub(crate) fn dispatch(&self) -> Option<Dispatch> {
        match self.kind() {
            (DISPATCH, _) | (VENDOR, CLUSTERED_DISPATCH_FORMAT) => Some(Dispatch {
                descriptor: self.quadword(32),
                arguments: self.quadword(40),
            }),
            _ => None,
        }
    }

    /// Whether it runs PM4 commands that begin with a `DMA_DATA`, under a `PRED_EXEC` or not.
    pub(crate) fn is_dma(&self, memory: &Mapped) -> Result<bool, String> {
        const PRED_EXEC: u8 = 0x23;
        const DMA_DATA: u8 = 0x50;
        if self.kind() != (VENDOR, PM4_FORMAT) {
            return Ok(false);
        }
        let commands = self.quadword(8);
        let opcode = |dword: u64| memory.load::<u8>(commands + 4 * dword + 1);
        let first = if opcode(0)? == PRED_EXEC { 2 } else { 0 };
        Ok(opcode(first)? == DMA_DATA)
    }

    /// The first dimension of an ordinary dispatch's grid.
    pub(crate) fn grid_width(&self) -> u32 {
        self.0[3]
    }

    /// Whether the signals that it depends on let it go ahead.
    pub(crate) fn is_ready(&self, memory: &Mapped) -> Result<bool, String> {
        let values = |bytes: &[usize]| -> Result<Vec<i64>, String> {
            let signals = bytes.iter().filter_map(|&byte| self.signal(byte));
            signals.map(|signal| signal.value(memory)).collect()
        };
        let all_zero = |values: Vec<i64>| values.iter().all(|&value| value == 0);
        Ok(match self.kind() {
            (BARRIER_AND, _) => all_zero(values(&[8, 16, 24, 32, 40])?),
            (BARRIER_OR, _) => values(&[8, 16, 24, 32, 40])?.contains(&0),
            (VENDOR, CLUSTERED_DISPATCH_FORMAT) => all_zero(values(&[48])?),
            (VENDOR, BARRIER_VALUE_FORMAT) => match values(&[8])?.first() {
                Some(&value) => self.meets_condition(value)?,
                None => true,
            },
            _ => true,
        })
    }

    /// The comparison of `hsa_amd_barrier_value_packet_t`.
    fn meets_condition(&self, value: i64) -> Result<bool, String> {
        let reference = self.quadword(16) as i64;
        let masked = value & self.quadword(24) as i64;
        match self.0[8] {
            0 => Ok(masked == reference),
            1 => Ok(masked != reference),
            2 => Ok(masked < reference),
            3 => Ok(masked >= reference),
            other => Err(format!("a barrier has the unknown condition {other}")),
        }
    }
}

impl std::fmt::Display for Packet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        bytemuck::cast::<_, wavetap_core::aql::AqlPacket>(self.0).fmt(f)
    }
}
