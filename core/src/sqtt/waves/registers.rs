//! The compute registers that describe a dispatch.

use super::markers::set_half;
use crate::sqtt::{Dispatch, Origin, Pc, TraceInfo};

/// Register addresses, from the first compute register.
pub(in crate::sqtt) mod address {
    pub(in crate::sqtt) const DISPATCH_INITIATOR: u64 = 0x00;
    pub(in crate::sqtt) const NUM_THREAD_X: u64 = 0x07;
    pub(in crate::sqtt) const NUM_THREAD_Z: u64 = 0x09;
    pub(in crate::sqtt) const PGM_LO: u64 = 0x0c;
    pub(in crate::sqtt) const PGM_HI: u64 = 0x0d;
    pub(in crate::sqtt) const RSRC1: u64 = 0x12;
    pub(in crate::sqtt) const RSRC2: u64 = 0x13;
}

impl Origin {
    /// Numbers the eight pipes.
    pub(super) fn source(self) -> usize {
        usize::from((self.me & 1) << 2 | self.pipe & 3)
    }
}

#[derive(Debug, Default)]
pub(super) struct Registers {
    workgroup: [u32; 3],
    programs: [u64; 8],
    resources: [u32; 2],
}

impl Registers {
    pub(super) fn write(&mut self, register: u64, value: u32, origin: Origin) {
        use address::*;
        match register {
            NUM_THREAD_X..=NUM_THREAD_Z => self.workgroup[(register - NUM_THREAD_X) as usize] = value,
            PGM_LO | PGM_HI => set_half(&mut self.programs[origin.source()], register == PGM_HI, value),
            RSRC1 | RSRC2 => self.resources[(register - RSRC1) as usize] = value,
            _ => {}
        }
    }

    /// The GPU address at which waves from `origin` start.
    pub(super) fn program(&self, origin: Origin) -> u64 {
        self.programs[origin.source()] << 8 & ((1 << 48) - 1)
    }

    pub(super) fn dispatch(&self, time: i64, origin: Origin, entry: Pc, info: TraceInfo, vgpr_granule: u8) -> Dispatch {
        let [first, second] = self.resources;
        let counts_sgprs = info.generation == 9 || info.version == 1;
        Dispatch {
            entry,
            time,
            vgprs: ((first & 0x3f) + 1) * u32::from(vgpr_granule),
            sgprs: if counts_sgprs { ((first >> 7 & 7) + 1) * 16 } else { 128 },
            lds_bytes: (second >> 15 & 0x1ff) * u32::from(info.lds_granule),
            workgroup: self.workgroup,
            flags: first >> 10 & 3 | (first >> 14 & 1) << 2 | (second & 1) << 3,
            user_sgprs: (second >> 1 & 0x1f) as u16,
            me: origin.me,
            pipe: origin.pipe,
        }
    }
}
