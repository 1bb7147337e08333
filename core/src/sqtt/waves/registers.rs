//! The compute registers that describe a dispatch.

use super::markers::set_half;
use crate::sqtt::{Dispatch, Origin, Pc, TokenFeatures, TraceInfo};

/// Register addresses, from the first compute register.
pub(in crate::sqtt) mod address {
    pub(in crate::sqtt) const DISPATCH_INITIATOR: u64 = 0x00;
    pub(in crate::sqtt) const NUM_THREAD_X: u64 = 0x07;
    pub(in crate::sqtt) const NUM_THREAD_Z: u64 = 0x09;
    pub(in crate::sqtt) const PGM_LO: u64 = 0x0c;
    pub(in crate::sqtt) const PGM_HI: u64 = 0x0d;
    pub(in crate::sqtt) const DISPATCH_PKT_LO: u64 = 0x0e;
    pub(in crate::sqtt) const DISPATCH_PKT_HI: u64 = 0x0f;
    pub(in crate::sqtt) const RSRC1: u64 = 0x12;
    pub(in crate::sqtt) const RSRC2: u64 = 0x13;
    pub(in crate::sqtt) const RSRC3: u64 = 0x2d;
}

impl Origin {
    /// Numbers the eight pipes.
    pub(super) fn source(self) -> usize {
        usize::from((self.me & 1) << 2 | self.pipe & 3)
    }
}

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Registers {
    workgroup: [u32; 3],
    programs: [u64; 8],
    packets: [u64; 8],
    resources: [u32; 3],
}

impl Registers {
    pub(super) fn write(&mut self, register: u64, value: u32, origin: Origin) {
        use address::*;
        match register {
            NUM_THREAD_X..=NUM_THREAD_Z => {
                self.workgroup[(register - NUM_THREAD_X) as usize] = value
            }
            PGM_LO | PGM_HI => set_half(
                &mut self.programs[origin.source()],
                register == PGM_HI,
                value,
            ),
            RSRC1 | RSRC2 => self.resources[(register - RSRC1) as usize] = value,
            RSRC3 => self.resources[2] = value,
            DISPATCH_PKT_LO | DISPATCH_PKT_HI => {
                set_half(
                    &mut self.packets[origin.source()],
                    register == DISPATCH_PKT_HI,
                    value,
                );
            }
            _ => {}
        }
    }

    /// The writes that bring fresh registers to this state, as origin, register and value.
    pub(super) fn writes(&self) -> impl Iterator<Item = (Origin, u64, u32)> {
        use address::*;
        let origins = (0..2).flat_map(|me| {
            (0..4).map(move |pipe| Origin {
                me,
                pipe,
                ..Origin::default()
            })
        });
        let per_pipe = origins.flat_map(|origin| {
            let pairs = [
                (PGM_LO, self.programs[origin.source()]),
                (DISPATCH_PKT_LO, self.packets[origin.source()]),
            ];
            let written = pairs.into_iter().filter(|(_, whole)| *whole != 0);
            written.flat_map(move |(low, whole)| {
                [
                    (origin, low, whole as u32),
                    (origin, low + 1, (whole >> 32) as u32),
                ]
            })
        });
        let shared = (NUM_THREAD_X..)
            .zip(self.workgroup)
            .chain([RSRC1, RSRC2, RSRC3].into_iter().zip(self.resources));
        per_pipe.chain(shared.map(|(register, value)| (Origin::default(), register, value)))
    }

    /// The GPU address at which waves from `origin` start.
    pub(super) fn program(&self, origin: Origin) -> u64 {
        self.programs[origin.source()] << 8 & ((1 << 48) - 1)
    }

    pub(super) fn dispatch(
        &self,
        time: i64,
        origin: Origin,
        entry: Pc,
        info: TraceInfo,
        vgpr_granule: u8,
    ) -> Dispatch {
        let [first, second, _] = self.resources;
        let counts_sgprs = info.features.has(TokenFeatures::COUNTS_SGPRS);
        Dispatch {
            entry,
            time,
            vgprs: ((first & 0x3f) + 1) * u32::from(vgpr_granule),
            sgprs: if counts_sgprs {
                ((first >> 7 & 7) + 1) * 16
            } else {
                128
            },
            lds_bytes: (second >> 15 & 0x1ff) * u32::from(info.lds_granule),
            workgroup: self.workgroup,
            flags: first >> 10 & 3 | (first >> 14 & 1) << 2 | (second & 1) << 3,
            user_sgprs: (second >> 1 & 0x1f) as u16,
            me: origin.me,
            pipe: origin.pipe,
        }
    }
}
