//! Makes new streams out of built ones, which is cheaper than building them.

use super::constants::packet_dwords;
use super::{CopyData, PredExec, SetUconfigReg};

/// Fills `others` with copies of XCC 0's stream `first` for XCC 1, 2 and so on, each writing `stride` bytes further on.
pub(super) fn repeat(first: &[u32], others: &mut [u32], stride: u64) {
    let dwords = first.len();
    let mut at = 0;
    // Packet by packet, so that each is looked at once however many XCCs there are.
    while let Some(rest @ &[header, ..]) = first.get(at..) {
        const SET: u32 = SetUconfigReg::HEADER;
        const COPY: u32 = CopyData::HEADER;
        let places = Repeats { others, at, dwords };
        // Nearly all of a read stream is copies, each after one or two index writes that can go along with it.
        at += match rest {
            [SET, _, _, SET, _, _, COPY, ..] => places.fill::<12>(rest, stride, move_last_copy),
            [SET, _, _, COPY, ..] => places.fill::<9>(rest, stride, move_last_copy),
            [COPY, ..] => places.fill::<6>(rest, stride, move_last_copy),
            [PredExec::HEADER, ..] => {
                places.fill(rest, 1, |guard, xcc| PredExec(guard).for_xcc(xcc).0)
            }
            _ => places.copy(&rest[..packet_dwords(header).min(rest.len())]),
        };
    }
}

/// `packets`, which end with a `COPY_DATA`, with its destination `bytes` further on if that is in memory.
#[inline]
fn move_last_copy<const N: usize>(mut packets: [u32; N], bytes: u64) -> [u32; N] {
    if let Some(last) = packets
        .last_chunk_mut()
        .filter(|last| !CopyData(**last).to().is_register())
    {
        let copy = CopyData(*last);
        *last = copy
            .with_destination(copy.destination().wrapping_add(bytes))
            .unwrap_or(copy)
            .0;
    }
    packets
}

impl PredExec {
    fn for_xcc(self, xcc: u64) -> Self {
        self.with_xccs(1 << xcc).unwrap_or(self)
    }
}

/// The same place in each of several streams that lie end to end.
struct Repeats<'a> {
    others: &'a mut [u32],
    at: usize,
    dwords: usize,
}

impl Repeats<'_> {
    /// Gives each stream `original` as it is, and returns its length.
    fn copy(self, original: &[u32]) -> usize {
        for stream in self.others.chunks_exact_mut(self.dwords) {
            stream[self.at..][..original.len()].copy_from_slice(original);
        }
        original.len()
    }

    /// Gives the `k`th stream `vary(original, k * step)`, counting from 1. Returns `N`.
    #[inline]
    fn fill<const N: usize>(
        self,
        original: &[u32],
        step: u64,
        vary: impl Fn([u32; N], u64) -> [u32; N],
    ) -> usize {
        let Some(&original) = original.first_chunk() else {
            return N;
        };
        let Some(last) = self.others.len().checked_sub(N) else {
            return N;
        };
        let mut at = self.at;
        let mut amount = step;
        while at <= last {
            self.others[at..][..N].copy_from_slice(&vary(original, amount));
            at += self.dwords;
            amount += step;
        }
        N
    }
}

/// Moves the destination of each copy to memory by `bytes`.
pub(crate) fn move_copies(mut dwords: &mut [u32], bytes: u64) {
    while let Some(&header) = dwords.first() {
        if let (CopyData::HEADER, Some(copy)) = (header, dwords.first_chunk_mut()) {
            *copy = move_last_copy::<6>(*copy, bytes);
        }
        dwords = dwords.get_mut(packet_dwords(header)..).unwrap_or_default();
    }
}
