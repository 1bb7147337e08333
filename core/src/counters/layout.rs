//! The one layout behind a request's commands and results.

use super::plan::{Entries, plan};
use super::{Counter, Request};
use crate::aql::AqlPacket;
use crate::chip::{Attributes, Block, Control};
use crate::pm4::{Sequencer, move_copies, place_streams};
use crate::topology::Gpu;
use crate::{BuildError, GpuAddress};
use core::ops::Range;

pub(super) const CELL_BYTES: u64 = 8;

/// A request, checked and laid out for one device.
///
/// It has room for every slot of the largest chip in place, about 15 KiB.
#[derive(Clone, Debug)]
pub struct Layout<'a> {
    pub(super) gpu: Gpu<'a>,
    pub(super) concurrent: bool,
    /// Whether GUS is asked for, and is to be cleared, started and stopped.
    pub(super) runs_gus: bool,
    /// The attributes of all its blocks together.
    pub(super) attributes: Attributes,
    cell_count: usize,
    entries: Entries,
}

/// How much memory a [`Layout`] needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The start stream, in dwords.
    pub start: usize,
    /// The read stream, in dwords.
    pub read: usize,
    /// The stop stream, in dwords.
    pub stop: usize,
    /// The buffer that [`Layout::build`] puts all three in, in dwords.
    pub commands: usize,
    /// The output buffer, in bytes.
    pub output_bytes: usize,
}

/// The three streams of a [`Layout`] in one command buffer, and the AQL packets that run them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commands {
    /// Zeroes and starts the counters.
    pub start: AqlPacket,
    /// Copies them to the output buffer. It goes before `stop`, and may run more than once.
    pub read: AqlPacket,
    /// Stops them.
    pub stop: AqlPacket,
    /// Where the start stream lies in the buffer.
    pub start_dwords: Range<usize>,
    /// Where the read stream lies in the buffer.
    pub read_dwords: Range<usize>,
    /// Where the stop stream lies in the buffer.
    pub stop_dwords: Range<usize>,
}

impl<'a> Layout<'a> {
    /// The most counters in one layout.
    pub const MAX_COUNTERS: usize = super::plan::MAX_COUNTERS;

    /// Checks `request` and gives each event a slot and its cells.
    pub fn new(gpu: &Gpu<'a>, request: &Request<'_>) -> Result<Self, BuildError> {
        let mut layout = Self::empty(gpu);
        layout.plan(request)?;
        Ok(layout)
    }

    /// A layout that counts nothing, for [`plan`](Self::plan) to fill.
    #[inline]
    pub fn empty(gpu: &Gpu<'a>) -> Self {
        Self {
            gpu: *gpu,
            concurrent: false,
            runs_gus: false,
            attributes: Attributes::empty(),
            cell_count: 0,
            entries: Entries::new(),
        }
    }

    /// Does what [`new`](Self::new) does in place, which spares copying the layout. After an error it is empty.
    pub fn plan(&mut self, request: &Request<'_>) -> Result<(), BuildError> {
        self.entries.clear();
        let planned = plan(&self.gpu, request, &mut self.entries);
        if planned.is_err() {
            self.entries.clear();
        }
        self.attributes = self.counters().fold(Attributes::empty(), |all, counter| {
            all | counter.block.attributes
        });
        self.concurrent = request.concurrent;
        self.runs_gus = request.unverified_paths && self.attributes.has(Attributes::GUS);
        self.cell_count = self.count_cells();
        planned
    }

    /// The device that it is for.
    pub fn gpu(&self) -> &Gpu<'a> {
        &self.gpu
    }

    /// The counters that it programs, in order.
    pub fn counters(&self) -> impl Iterator<Item = Counter<'a>> + Clone {
        let blocks: &'a [Block] = &self.gpu.chip().blocks;
        self.entries.iter().map(move |entry| entry.counter(blocks))
    }

    /// The size of the output buffer. It need not be zeroed.
    pub fn output_bytes(&self) -> usize {
        self.cell_count * CELL_BYTES as usize
    }

    /// The sizes of everything, for an output buffer that is aligned to 8 bytes. One that is only aligned to 4 may take
    /// a longer read stream.
    pub fn sizes(&self) -> Result<Sizes, BuildError> {
        let ([read, start, stop], commands) = self.place(&mut [], GpuAddress(0))?;
        Ok(Sizes {
            start: start.len(),
            read: read.len(),
            stop: stop.len(),
            commands,
            output_bytes: self.output_bytes(),
        })
    }

    /// Writes all three streams into `commands`, which the GPU sees at `address`. The counts will go to `output`.
    pub fn build(
        &self,
        commands: &mut [u32],
        address: GpuAddress,
        output: GpuAddress,
    ) -> Result<Commands, BuildError> {
        let ([read, start, stop], needed) = self.place(commands, output)?;
        if needed > commands.len() {
            return Err(BuildError::Full {
                needed,
                capacity: commands.len(),
            });
        }
        let packet = |at: &Range<usize>| {
            AqlPacket::pm4(
                self.gpu.chip(),
                address.offset(4 * at.start as u64),
                at.len(),
            )
        };
        Ok(Commands {
            read: packet(&read)?,
            start: packet(&start)?,
            stop: packet(&stop)?,
            start_dwords: start,
            read_dwords: read,
            stop_dwords: stop,
        })
    }

    /// Writes the start stream, and gives its length in dwords.
    pub fn start(&self, buffer: &mut [u32]) -> Result<usize, BuildError> {
        Sequencer::run(&self.gpu, buffer, |out| {
            self.write_start(out.for_counters())
        })
    }

    /// Writes the stream that copies the counts to `output`, and gives its length in dwords.
    pub fn read(&self, buffer: &mut [u32], output: GpuAddress) -> Result<usize, BuildError> {
        self.check_output(output, 4)?;
        Sequencer::run(&self.gpu, buffer, |out| {
            self.write_read(out.for_counters(), output)
        })
    }

    /// Writes the stop stream, and gives its length in dwords.
    pub fn stop(&self, buffer: &mut [u32]) -> Result<usize, BuildError> {
        Sequencer::run(&self.gpu, buffer, |out| self.write_stop(out.for_counters()))
    }

    /// Points a read stream that was built for the output buffer `from` at the buffer `to`, in place.
    ///
    /// If `from` is aligned to 8 bytes, `to` must be too. After an error the stream is as it was.
    pub fn retarget(
        &self,
        read: &mut [u32],
        from: GpuAddress,
        to: GpuAddress,
    ) -> Result<(), BuildError> {
        self.check_output(to, if from.0.is_multiple_of(8) { 8 } else { 4 })?;
        let mut old = [0; 8];
        let mut new = [0; 8];
        let flush = |buffer, output| {
            Sequencer::run(&self.gpu, buffer, |out| self.flush_output(out, output))
        };
        let dwords = flush(&mut old, from).and(flush(&mut new, to))?;
        if !read.ends_with(&old[..dwords]) {
            return Err(BuildError::NotAReadStream { output: from });
        }
        let (copies, last) = read.split_at_mut(read.len() - dwords);
        move_copies(copies, to.0.wrapping_sub(from.0));
        last.copy_from_slice(&new[..dwords]);
        Ok(())
    }

    fn check_output(&self, output: GpuAddress, alignment: u32) -> Result<(), BuildError> {
        output.check("the output buffer", alignment, self.output_bytes() as u64)
    }

    fn place(
        &self,
        commands: &mut [u32],
        output: GpuAddress,
    ) -> Result<([Range<usize>; 3], usize), BuildError> {
        place_streams(commands, |index, buffer| match index {
            0 => self.read(buffer, output),
            1 => self.start(buffer),
            _ => self.stop(buffer),
        })
    }
}

/// Writes the stream that lets a queue's waves count, and gives its length in dwords. A start stream does this too.
pub fn enable(gpu: &Gpu<'_>, buffer: &mut [u32]) -> Result<usize, BuildError> {
    Sequencer::run(gpu, buffer, |out| {
        out.set_for_queue(Control::COMPUTE_PERFCOUNT_ENABLE, true)
    })
}

/// Writes the stream that undoes [`enable`], and gives its length in dwords. A stop stream does not do this.
pub fn disable(gpu: &Gpu<'_>, buffer: &mut [u32]) -> Result<usize, BuildError> {
    Sequencer::run(gpu, buffer, |out| {
        out.set_for_queue(Control::COMPUTE_PERFCOUNT_ENABLE, false)
    })
}

/// Writes the stream that waits for a queue's waves to end, and gives its length in dwords.
pub fn wait_idle(gpu: &Gpu<'_>, buffer: &mut [u32]) -> Result<usize, BuildError> {
    Sequencer::run(gpu, buffer, |out| out.barrier())
}
