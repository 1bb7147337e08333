//! The start stream: selects each event, then zeroes and starts the counters.

use super::route::LEADER;
use super::{Counter, Layout};
use crate::chip::{Attributes, Control, CounterValues, Register};
use crate::pm4::{RegisterPath, Sequencer};

/// `SQ_PERFCOUNTER_CTRL2`: counting forced on, for every VMID.
const EVERY_VMID: u32 = 0x1_ffff;
/// `SQ_PERFCOUNTER_MASK`: every compute unit.
const EVERY_CU: u32 = u32::MAX;
/// `SDMAn_CLK_CTRL` as AMD's builder sets it before it counts.
const SDMA_CLOCK_ON: u32 = 0x0400_0100;

/// One slot's part of a [`PACKED_SELECT`](Attributes::PACKED_SELECT) register.
mod packed {
    pub(super) const BITS: u32 = 10;
    pub(super) const ENABLE: u32 = 1;
    pub(super) const CLEAR: u32 = 2;
    pub(super) const EVENT_SHIFT: u32 = 2;
}

impl Layout<'_> {
    pub(super) fn write_start(&self, out: &mut Sequencer<'_, '_>) {
        self.barrier_unless_concurrent(out);
        self.broadcast(out);
        out.set_if_present(Control::RLC_PERFMON_CLK_CNTL, 1);
        self.perfmon(out, CounterValues::PERFMON_RESET);
        self.enable_stages(out);
        if self.runs_gus {
            let control = out.address_of(Control::GUS_PERFCOUNTER_RSLT_CNTL);
            out.set_register(control, CounterValues::RESULT_CLEAR);
            out.set_register(control, CounterValues::RESULT_RUN);
        }
        for counter in self.counters().filter(|counter| !counter.is_special()) {
            self.arm(out, &counter);
        }
        self.start_shared_results(out);
        self.broadcast(out);
        out.set_for_queue(Control::COMPUTE_PERFCOUNT_ENABLE, true);
        self.perfmon(out, CounterValues::PERFMON_RESET);
        self.perfmon(out, CounterValues::PERFMON_START);
        self.barrier_unless_concurrent(out);
    }

    fn barrier_unless_concurrent(&self, out: &mut Sequencer<'_, '_>) {
        if !self.concurrent {
            out.barrier();
        }
    }

    fn enable_stages(&self, out: &mut Sequencer<'_, '_>) {
        if self.attributes.has(Attributes::TC) {
            out.set(
                Control::SQ_PERFCOUNTER_CTRL,
                self.gpu.chip().counters.stages_for_caches,
            );
        }
        if self.attributes.has(Attributes::TC | Attributes::SQ) {
            out.set_if_present(Control::SQ_PERFCOUNTER_CTRL2, EVERY_VMID);
        }
    }

    fn arm(&self, out: &mut Sequencer<'_, '_>, counter: &Counter<'_>) {
        let block = counter.block;
        let slot = counter.registers();
        let control = self.gpu.address(slot.control);
        self.index(out, self.index_of_instance(counter), block.attributes);
        if block.has(Attributes::MC) {
            out.set_privileged(control, CounterValues::RESULT_CLEAR);
        }
        if block.has(Attributes::CLEAN) {
            for slot in block.slots_of(counter.instance) {
                for half in [slot.lo, slot.hi] {
                    if half.exists() {
                        out.set_register(self.gpu.address(half), 0);
                    }
                }
            }
        }
        self.select(out, counter, slot.select);
        if block.has(Attributes::MC) {
            out.set_privileged(control, counter.slot);
            out.set_privileged(control, CounterValues::RESULT_RUN);
        }
        if block.has(Attributes::SQ) {
            out.set_if_present(Control::SQ_PERFCOUNTER_MASK, EVERY_CU);
            out.set_uconfig(control, self.gpu.chip().counters.stages_for_sq);
        }
        // AMD's path for GUS writes the select once more.
        if self.runs_gus && block.has(Attributes::GUS) {
            out.set_register(self.gpu.address(slot.select), counter.select_value());
        }
    }

    fn select(&self, out: &mut Sequencer<'_, '_>, counter: &Counter<'_>, register: Register) {
        let block = counter.block;
        let value = counter.select_value();
        if block.has(Attributes::PACKED_SELECT) {
            return;
        }
        if block.has(Attributes::SDMA) && out.has_many_xccs() {
            out.on(LEADER, |out| self.wake_dma_engines(out));
        }
        if block.has(Attributes::CHIPLET) {
            self.set_on_chiplets(out, self.gpu.address(register), value);
        } else if block.has(Attributes::IO_DIE) {
            out.on(LEADER, |out| {
                out.set_privileged(self.path(counter, register), value)
            });
        } else if block.has(Attributes::UTCL2) {
            out.set_privileged(self.gpu.address(register), value);
        } else {
            out.set_register(self.gpu.address(register), value);
        }
    }

    fn wake_dma_engines(&self, out: &mut Sequencer<'_, '_>) {
        use Control::{SDMA0_CLK_CTRL, SDMA1_CLK_CTRL, SDMA2_CLK_CTRL, SDMA3_CLK_CTRL};
        let io_dies = if self.gpu.topology().xccs > 4 { 4 } else { 2 };
        for io_die in 0..io_dies {
            for engine in [
                SDMA0_CLK_CTRL,
                SDMA1_CLK_CTRL,
                SDMA2_CLK_CTRL,
                SDMA3_CLK_CTRL,
            ] {
                let address = out.address_of(engine);
                out.set_privileged(RegisterPath::Smn { io_die, address }, SDMA_CLOCK_ON);
            }
        }
    }

    /// Clearing a shared result clears all of its slots, so each is started once, after the last select.
    fn start_shared_results(&self, out: &mut Sequencer<'_, '_>) {
        for group in [Attributes::SDMA, Attributes::RPB, Attributes::ATC] {
            if self.attributes.has(group) {
                out.on(LEADER, |out| self.start_group(out, group));
            }
        }
        if self.attributes.has(Attributes::UTCL2) {
            self.start_group(out, Attributes::UTCL2);
        }
    }

    /// Clears and runs each distinct control register of a group, in the order of their addresses.
    fn start_group(&self, out: &mut Sequencer<'_, '_>, group: Attributes) {
        let members = self.counters().filter(|counter| counter.block.has(group));
        let mut last = None;
        while let Some(path) = members
            .clone()
            .map(|counter| self.run_control(&counter))
            .filter(|&path| Some(path) > last)
            .min()
        {
            let (clear, run) = self.clear_and_run(
                members
                    .clone()
                    .filter(|counter| self.run_control(counter) == path),
            );
            out.set_privileged(path, clear);
            out.set_privileged(path, run);
            last = Some(path);
        }
    }

    /// What clears and what runs `counters`, which are all behind one register.
    fn clear_and_run<'c>(&self, counters: impl Iterator<Item = Counter<'c>>) -> (u32, u32) {
        let packed = counters.filter(|counter| counter.block.has(Attributes::PACKED_SELECT));
        let parts = packed.map(|counter| {
            (counter.select_value() << packed::EVENT_SHIFT | packed::ENABLE)
                .wrapping_shl(counter.slot * packed::BITS)
        });
        match parts.reduce(|all, part| all | part) {
            Some(selects) => (packed::CLEAR | packed::CLEAR << packed::BITS, selects),
            None => (CounterValues::RESULT_CLEAR, CounterValues::RESULT_RUN),
        }
    }

    /// The register that runs a counter which does not follow the perfmon state.
    pub(super) fn run_control(&self, counter: &Counter<'_>) -> RegisterPath {
        let slot = counter.registers();
        self.path(
            counter,
            if counter.block.has(Attributes::PACKED_SELECT) {
                slot.select
            } else {
                slot.control
            },
        )
    }
}
