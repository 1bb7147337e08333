//! The buffer that packets are written into, and the packets that steer execution.

use super::patch::repeat;
use super::{CondExec, IndirectBuffer, PredExec};
use crate::chip::{Chip, Pm4Encoding};
use crate::topology::Xcc;
use crate::{BuildError, GpuAddress};
use core::ops::Range;

/// The most dwords that one `PRED_EXEC` or `COND_EXEC` covers.
const MAX_GUARDED: usize = 0x3fff;

/// Writes packets, in a chip's encodings, into the caller's buffer.
///
/// The first error is kept and comes back from [`finish`](Self::finish), so a sequence needs one check at its end.
/// Past the end of the buffer it goes on counting, so that the error says how much room is needed.
#[derive(Debug)]
pub struct Stream<'a> {
    buffer: &'a mut [u32],
    len: usize,
    /// How far packets can go without a second look: the end of the buffer or of the open guard.
    limit: usize,
    guard: Option<Guard>,
    error: Option<BuildError>,
    pub(super) encoding: Pm4Encoding,
    /// Whether privileged registers are reached through the perf-counter space.
    pub(super) perf_counter_space: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Guard {
    xcc: Xcc,
    /// Where the guarded dwords begin.
    body: usize,
}

impl<'a> Stream<'a> {
    /// An empty stream in `buffer`. With an empty buffer it only measures: see [`len`](Self::len).
    pub fn new(chip: &Chip, buffer: &'a mut [u32]) -> Self {
        let limit = buffer.len();
        Self {
            buffer,
            len: 0,
            limit,
            guard: None,
            error: None,
            encoding: chip.encoding,
            perf_counter_space: true,
        }
    }

    /// The dwords that the packets so far take, whether or not they fit.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The dwords written, or the first thing that went wrong.
    pub fn finish(self) -> Result<&'a [u32], BuildError> {
        let full = BuildError::Full {
            needed: self.len,
            capacity: self.buffer.len(),
        };
        self.error
            .map_or_else(|| self.buffer.get(..self.len).ok_or(full), Err)
    }

    /// Appends a packet as it is.
    #[inline]
    pub fn push<const N: usize>(&mut self, packet: impl Into<[u32; N]>) {
        let packet = packet.into();
        let start = self.len;
        let end = self.len + N;
        match self.buffer.get_mut(start..end) {
            Some(place) if end <= self.limit => place.copy_from_slice(&packet),
            _ => return self.push_past_limit(packet),
        }
        self.len = end;
    }

    /// Runs the `dwords` dwords of commands at `address`.
    pub fn indirect_buffer(&mut self, address: GpuAddress, dwords: usize) {
        self.build(|encoding| IndirectBuffer::for_commands(encoding, address, dwords));
    }

    /// Lets only `xcc` run what `body` writes. A body that is too long for one `PRED_EXEC` gets several.
    pub fn only_on(&mut self, xcc: Xcc, body: impl FnOnce(&mut Self)) {
        self.open_guard(xcc);
        body(self);
        self.close_guard();
    }

    /// Skips what `body` writes if the dword at `condition` is zero.
    pub fn only_if(&mut self, condition: GpuAddress, body: impl FnOnce(&mut Self)) {
        self.push(CondExec::new());
        let start = self.len;
        let guard = self.guard;
        body(self);
        let packet = condition.check("a condition", 4, 4).and_then(|()| {
            if self.guard != guard {
                return Err(BuildError::TangledGuards);
            }
            CondExec::new()
                .with_address(condition)?
                .with_dwords(self.len - start)
        });
        self.patch_before(start, packet);
    }

    /// Appends the packet that `make` gives, or keeps its error.
    #[inline(always)]
    pub(super) fn build<const N: usize, P: Into<[u32; N]>>(
        &mut self,
        make: impl FnOnce(&Pm4Encoding) -> Result<P, BuildError>,
    ) {
        match make(&self.encoding) {
            Ok(packet) => self.push(packet),
            Err(error) => self.fail(error),
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: BuildError) {
        self.error.get_or_insert(error);
    }

    pub(super) fn open_guard(&mut self, xcc: Xcc) {
        if self.guard.is_some() {
            return self.fail(BuildError::TangledGuards);
        }
        self.push(PredExec::new());
        self.guard = Some(Guard {
            xcc,
            body: self.len,
        });
        self.limit = self.buffer.len().min(self.len + MAX_GUARDED);
    }

    pub(super) fn close_guard(&mut self) {
        let Some(Guard { xcc, body }) = self.guard.take() else {
            return;
        };
        self.limit = self.buffer.len();
        let packet =
            BuildError::check_range("an XCC's number", xcc.0.into(), 0, 7).and_then(|()| {
                PredExec::new()
                    .with_xccs(1 << xcc.0)?
                    .with_dwords(self.len - body)
            });
        self.patch_before(body, packet);
    }

    /// Repeats what was written for XCC 0 since dword `start` for each further one of `xccs`. What each copies to memory
    /// goes `stride` bytes after what the one before it copies.
    pub(crate) fn repeat_on_other_xccs(&mut self, start: usize, xccs: usize, stride: u64) {
        let dwords = self.len - start;
        self.len = start + xccs * dwords;
        if let Some(all) = self
            .buffer
            .get_mut(start..self.len)
            .filter(|all| all.len() > dwords)
        {
            let (first, others) = all.split_at_mut(dwords);
            repeat(first, others, stride);
        }
    }

    fn patch_before<const N: usize>(
        &mut self,
        end: usize,
        packet: Result<impl Into<[u32; N]>, BuildError>,
    ) {
        match (packet, self.buffer.get_mut(end - N..end)) {
            (Err(error), _) => self.fail(error),
            (Ok(packet), Some(place)) => place.copy_from_slice(&packet.into()),
            (Ok(_), None) => {}
        }
    }

    #[cold]
    #[inline(never)]
    fn push_past_limit<const N: usize>(&mut self, packet: [u32; N]) {
        if let Some(guard) = self
            .guard
            .filter(|guard| self.len + N > guard.body + MAX_GUARDED)
        {
            self.close_guard();
            self.open_guard(guard.xcc);
        }
        if let Some(place) = self.buffer.get_mut(self.len..self.len + N) {
            place.copy_from_slice(&packet);
        }
        self.len += N;
    }
}

impl IndirectBuffer {
    pub(crate) fn for_commands(
        encoding: &Pm4Encoding,
        address: GpuAddress,
        dwords: usize,
    ) -> Result<Self, BuildError> {
        let packet = Self::new().with_dwords(dwords)?;
        address.check("a command buffer", 4, 4 * dwords as u64)?;
        packet
            .with_address(address)?
            .with_valid(true)?
            .with_policy(encoding.streaming_policy as usize)
    }
}

/// Writes `N` streams one after another, each on a 256-byte boundary, and says where each lies.
pub(crate) fn place_streams<const N: usize>(
    buffer: &mut [u32],
    mut write: impl FnMut(usize, &mut [u32]) -> Result<usize, BuildError>,
) -> Result<([Range<usize>; N], usize), BuildError> {
    const ALIGNMENT: usize = 64;
    let mut places = [const { 0..0 }; N];
    let mut next = 0;
    for (index, place) in places.iter_mut().enumerate() {
        let dwords = match write(index, buffer.get_mut(next..).unwrap_or_default()) {
            Ok(dwords) | Err(BuildError::Full { needed: dwords, .. }) => dwords,
            Err(error) => return Err(error),
        };
        *place = next..next + dwords;
        next = place.end.next_multiple_of(ALIGNMENT);
    }
    Ok((places, next))
}
