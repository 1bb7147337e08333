//! The read stream: latches the counters and copies each to its cell.

use super::cells::{Places, Region};
use super::layout::CELL_BYTES;
use super::route::LEADER;
use super::{Counter, Layout};
use crate::GpuAddress;
use crate::chip::{Attributes, Control, CounterValues, Features, IndexFields, Register};
use crate::pm4::{CounterCopy, RegisterPath, Sequencer};
use crate::topology::Xcc;

/// The next cell to fill.
struct Cursor(GpuAddress);

impl Cursor {
    #[inline]
    fn take(&mut self) -> GpuAddress {
        self.take_many(1)
    }

    #[inline]
    fn take_many(&mut self, cells: usize) -> GpuAddress {
        let first = self.0;
        self.0 = first.offset(cells as u64 * CELL_BYTES);
        first
    }
}

impl Layout<'_> {
    pub(super) fn write_read(&self, out: &mut Sequencer<'_, '_>, output: GpuAddress) {
        let cursor = &mut Cursor(output);
        self.perfmon(
            out,
            CounterValues::PERFMON_START | CounterValues::PERFMON_SAMPLE,
        );
        if self.attributes.has(Attributes::IO_DIE) {
            for counter in self.counters_in(Region::Device) {
                out.on(LEADER, |out| self.read_alone(out, &counter, cursor.take()));
            }
        }
        self.read_xccs(out, output, cursor);
        if self.attributes.has(Attributes::CHIPLET) {
            for leader in self.gpu.io_die_leaders() {
                out.on(leader, |out| self.read_chiplet(out, leader, cursor));
            }
        }
        self.flush_output(out, output);
    }

    pub(super) fn flush_output(&self, out: &mut Sequencer<'_, '_>, output: GpuAddress) {
        out.flush_range(output, self.output_bytes() as u64);
    }

    /// Every XCC runs the same packets on its own cells, so they are made once and then copied.
    fn read_xccs(&self, out: &mut Sequencer<'_, '_>, output: GpuAddress, cursor: &mut Cursor) {
        let first_dword = out.len();
        let first_cell = cursor.0;
        out.on(Xcc(0), |out| self.read_xcc(out, output, cursor));
        let xccs = self.gpu.topology().xccs;
        let stride = cursor.0.0 - first_cell.0;
        out.repeat_on_other_xccs(first_dword, xccs as usize, stride);
        cursor.0 = first_cell.offset(u64::from(xccs) * stride);
    }

    fn read_xcc(&self, out: &mut Sequencer<'_, '_>, output: GpuAddress, cursor: &mut Cursor) {
        out.broadcast();
        if self.gpu.chip().features.has(Features::GRBM_PRIMES_READS) {
            self.prime(out, output);
        }
        out.barrier();
        if self.runs_gus {
            let control = out.address_of(Control::GUS_PERFCOUNTER_RSLT_CNTL);
            out.set_register(control, 0);
        }
        for counter in self.counters_in(Region::Xcc) {
            if counter.block.has(Attributes::UTCL2) {
                self.read_alone(out, &counter, cursor.take());
            } else if counter.block.has(Attributes::MC) {
                out.broadcast();
                out.index(self.index_of_instance(&counter));
                self.read_alone(out, &counter, cursor.take());
            } else {
                self.read_copies(out, &counter, cursor);
            }
        }
        out.broadcast();
    }

    /// The throwaway copy goes to the first cell, which its owner then overwrites.
    fn prime(&self, out: &mut Sequencer<'_, '_>, output: GpuAddress) {
        if let Some(primer) = self
            .counters()
            .find(|counter| counter.block.has(Attributes::GRBM))
        {
            let copy = copy_of(out, &primer, output, |register| {
                self.path(&primer, register)
            });
            out.copy_counter(&copy, output);
        }
    }

    /// Reads a counter that has one cell, after choosing its slot if the result is shared.
    fn read_alone(&self, out: &mut Sequencer<'_, '_>, counter: &Counter<'_>, cell: GpuAddress) {
        if counter.block.has(Attributes::SHARED_RESULT) {
            out.set_privileged(self.run_control(counter), counter.slot);
        }
        let copy = copy_of(out, counter, cell, |register| self.path(counter, register));
        out.copy_counter(&copy, cell);
    }

    fn read_copies(&self, out: &mut Sequencer<'_, '_>, counter: &Counter<'_>, cursor: &mut Cursor) {
        let places = Places::of(counter.block, &self.gpu);
        let first = cursor.take_many(places.total());
        if counter.is_special() {
            return;
        }
        out.broadcast();
        let copy = copy_of(out, counter, first, |register| {
            self.gpu.address(register).into()
        });
        let index = self.index_of_copy(counter);
        let exists = self.exists(counter.block);
        let mut cells = Cursor(first);
        places.for_each(|place| {
            let cell = cells.take();
            if exists(place) {
                out.index(index(place));
                out.copy_counter(&copy, cell);
            }
        });
    }

    fn read_chiplet(&self, out: &mut Sequencer<'_, '_>, leader: Xcc, cursor: &mut Cursor) {
        let index = self.chiplet_path(leader, out.address_of(Control::GRBMA_GFX_INDEX));
        out.set_privileged(index, IndexFields::BROADCAST);
        out.barrier();
        for counter in self.counters_in(Region::Chiplet) {
            out.set_privileged(index, IndexFields::BROADCAST);
            out.set_privileged(index, self.index_of_instance(&counter));
            let cell = cursor.take();
            let copy = copy_of(out, &counter, cell, |register| {
                self.chiplet_path(leader, self.gpu.address(register))
            });
            out.copy_counter(&copy, cell);
        }
        out.set_privileged(index, IndexFields::BROADCAST);
    }
}

#[inline(always)]
fn copy_of(
    out: &mut Sequencer<'_, '_>,
    counter: &Counter<'_>,
    cell: GpuAddress,
    path: impl Fn(Register) -> RegisterPath,
) -> CounterCopy {
    let slot = counter.registers();
    out.counter_copy(path(slot.lo), slot.hi.exists().then(|| path(slot.hi)), cell)
}
