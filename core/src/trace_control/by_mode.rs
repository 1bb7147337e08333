//! The trace unit that `SQ_THREAD_TRACE_MODE` turns on: that of gfx9. It is set up by broadcast, and can trace counters.

use super::sequence::page_number;
use super::trace::Memory;
use super::{Swap, Trace};
use crate::GpuAddress;
use crate::chip::{Attributes, Control, CounterValues};
use crate::pm4::{Condition, Sequencer};

const COUNTER_TOKENS: u32 = 1 << 14;
const EVERY_INSTRUCTION: u32 = u32::MAX;
const HIGH_WATER: u32 = 6;
const RESET_BUFFER: u32 = 1 << 31;
/// Where the SIMD mask lies in an SQ select, and the period in `SQ_PERFCOUNTER_CTRL`.
const SIMD_SHIFT: u32 = 24;
const PERIOD_SHIFT: u32 = 8;

impl Trace<'_> {
    pub(super) fn start_by_mode(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        let has_counters = !self.settings.counters.is_empty();
        out.set(Control::SQ_THREAD_TRACE_MASK, self.mask());
        if has_counters {
            self.start_counters(out);
        }
        out.set(
            Control::SQ_THREAD_TRACE_TOKEN_MASK,
            self.tokens() | if has_counters { COUNTER_TOKENS } else { 0 },
        );
        out.set(Control::SQ_THREAD_TRACE_MODE, self.tables().off);
        out.set(Control::SQ_THREAD_TRACE_HIWATER, HIGH_WATER);
        for part in self.parts() {
            self.on_engine(out, part.engine, |out| {
                out.set(Control::SQ_THREAD_TRACE_TOKEN_MASK2, EVERY_INSTRUCTION);
                self.clear_status(out);
                set_base(out, memory.data(0).offset(part.offset));
                out.set(Control::SQ_THREAD_TRACE_SIZE, self.size(part.bytes));
                out.set(Control::SQ_THREAD_TRACE_CTRL, RESET_BUFFER);
                out.set(Control::SQ_THREAD_TRACE_MODE, self.mode(true));
                // The running trace has latched its base, so the register can hold the next one.
                if self.settings.buffers > 1 {
                    set_base(out, memory.data(1));
                }
            });
        }
    }

    pub(super) fn stop_by_mode(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        out.set(Control::SQ_THREAD_TRACE_MODE, self.tables().off);
        if !self.settings.counters.is_empty() {
            out.set(
                Control::CP_PERFMON_CNTL,
                self.gpu.chip().counters.perfmon_stop,
            );
            out.set(Control::CP_PERFMON_CNTL, CounterValues::PERFMON_RESET);
            out.set_if_present(Control::RLC_PERFMON_CLK_CNTL, 0);
        }
        for part in self.parts() {
            self.on_engine(out, part.engine, |out| {
                self.wait_until_idle(out);
                self.save_state(out, part.engine, memory, Control::SQ_THREAD_TRACE_CNTR);
            });
        }
    }

    pub(super) fn swap_by_mode(&self, out: &mut Sequencer<'_, '_>, swap: Swap) {
        self.wait_until_idle(out);
        set_base(out, swap.next);
    }

    fn wait_until_idle(&self, out: &mut Sequencer<'_, '_>) {
        let status = out.address_of(Control::SQ_THREAD_TRACE_STATUS_POLL);
        out.wait_for_register(status, Condition::clear(self.tables().status_busy));
    }

    fn start_counters(&self, out: &mut Sequencer<'_, '_>) {
        let chip = self.gpu.chip();
        let settings = &self.settings;
        out.set_if_present(Control::RLC_PERFMON_CLK_CNTL, 1);
        out.set_for_queue(Control::COMPUTE_PERFCOUNT_ENABLE, true);
        out.set(Control::CP_PERFMON_CNTL, CounterValues::PERFMON_RESET);
        let slots = chip
            .blocks
            .iter()
            .find(|block| block.has(Attributes::SQ))
            .map_or(&[][..], |sq| sq.slots_of(0));
        for (number, slot) in slots.iter().enumerate() {
            let select = settings
                .counters
                .get(number)
                .map_or(0, |counter| counter.event | counter.simd_mask << SIMD_SHIFT);
            out.set_uconfig(self.gpu.address(slot.select), select);
        }
        out.set(Control::SQ_THREAD_TRACE_PERF_MASK, settings.counter_cu_mask);
        out.set(Control::SQ_PERFCOUNTER_MASK, settings.counter_cu_mask);
        let stages = settings.counter_period.map_or(0, |period| {
            chip.counters.stages_for_caches | period << PERIOD_SHIFT
        });
        out.set(Control::SQ_PERFCOUNTER_CTRL, stages);
        out.set(Control::CP_PERFMON_CNTL, CounterValues::PERFMON_START);
    }
}

fn set_base(out: &mut Sequencer<'_, '_>, buffer: GpuAddress) {
    let (low, high) = page_number(buffer);
    out.set(Control::SQ_THREAD_TRACE_BASE, low);
    out.set(Control::SQ_THREAD_TRACE_BASE2, high);
}
