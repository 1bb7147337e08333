//! The trace unit that `SQ_THREAD_TRACE_CTRL` turns on: that of gfx10 and later. It is set up engine by engine.

use super::sequence::page_number;
use super::trace::Memory;
use super::{Part, Swap, Trace};
use crate::GpuAddress;
use crate::chip::{Control, TraceFeatures};
use crate::pm4::{Condition, EventType, Sequencer};

/// `SPI_SQG_EVENT_CTL`: top- and bottom-of-pipe events.
const PIPE_EVENTS: u32 = 0b11;
const FIRST_BASE: [Control; 2] = [
    Control::SQ_THREAD_TRACE_BUF0_BASE_LO,
    Control::SQ_THREAD_TRACE_BUF0_BASE_HI,
];
const SECOND_BASE: [Control; 2] = [
    Control::SQ_THREAD_TRACE_BUF1_BASE_LO,
    Control::SQ_THREAD_TRACE_BUF1_BASE_HI,
];

impl Trace<'_> {
    pub(super) fn start_by_control(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        self.clear_status(out);
        if out.has(Control::SPI_SQG_EVENT_CTL) {
            self.put(out, Control::SPI_SQG_EVENT_CTL, PIPE_EVENTS);
        }
        for xcc in self.live_xccs() {
            out.on(xcc, |out| {
                for part in self.parts_on(xcc).filter(|part| part.bytes > 0) {
                    self.arm(out, part, memory);
                }
                for part in self.parts_on(xcc).filter(|part| self.traces(part.engine)) {
                    self.select(out, part.engine);
                    out.set_for_queue(Control::COMPUTE_THREAD_TRACE_ENABLE, true);
                }
            });
        }
    }

    pub(super) fn stop_by_control(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        let tables = self.tables();
        let status = out.address_of(Control::SQ_THREAD_TRACE_STATUS);
        out.broadcast();
        out.set_for_queue(Control::COMPUTE_THREAD_TRACE_ENABLE, false);
        if self.has(TraceFeatures::FINISH_EVENT) {
            out.event(EventType::THREAD_TRACE_FINISH);
        }
        out.wait_for_register(status, Condition::clear(tables.status_finish_pending));
        self.put(out, Control::SQ_THREAD_TRACE_CTRL, tables.off);
        out.wait_for_register(status, Condition::clear(tables.status_busy));
        for xcc in self.live_xccs() {
            out.on(xcc, |out| {
                for part in self.parts_on(xcc) {
                    self.select(out, part.engine);
                    self.save_state(
                        out,
                        part.engine,
                        memory,
                        Control::SQ_THREAD_TRACE_DROPPED_CNTR,
                    );
                }
            });
        }
    }

    pub(super) fn swap_by_control(&self, out: &mut Sequencer<'_, '_>, swap: Swap) {
        self.put_base(
            out,
            if swap.second { SECOND_BASE } else { FIRST_BASE },
            swap.next,
        );
    }

    fn arm(&self, out: &mut Sequencer<'_, '_>, part: Part, memory: Memory<'_>) {
        let buffer = memory.data(0).offset(part.offset);
        let size = self.size(part.bytes);
        self.select(out, part.engine);
        if out.has(Control::SQ_THREAD_TRACE_BUF0_BASE) {
            let (low, high) = page_number(buffer);
            self.put(out, Control::SQ_THREAD_TRACE_BUF0_SIZE, size | high);
            self.put(out, Control::SQ_THREAD_TRACE_BUF0_BASE, low);
        } else {
            self.put(out, Control::SQ_THREAD_TRACE_BUF0_SIZE, size);
            self.put_base(out, FIRST_BASE, buffer);
            self.put(out, Control::SQ_THREAD_TRACE_WPTR, 0);
        }
        let tokens = if self.traces(part.engine) {
            self.tokens()
        } else {
            self.tables().idle_tokens
        };
        self.put(out, Control::SQ_THREAD_TRACE_MASK, self.mask());
        self.put(out, Control::SQ_THREAD_TRACE_TOKEN_MASK, tokens);
        self.put(out, Control::SQ_THREAD_TRACE_CTRL, self.mode(true));
        if self.settings.buffers > 1 {
            self.put(out, Control::SQ_THREAD_TRACE_BUF1_SIZE, size);
            self.put_base(out, SECOND_BASE, memory.data(1));
        }
    }

    fn put_base(
        &self,
        out: &mut Sequencer<'_, '_>,
        [low_register, high_register]: [Control; 2],
        buffer: GpuAddress,
    ) {
        let (low, high) = page_number(buffer);
        self.put(out, low_register, low);
        self.put(out, high_register, high);
    }
}
