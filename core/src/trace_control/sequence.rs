//! The parts of the trace streams that every chip shares.
//!
//! The rest depends on which register turns the trace on: see `by_mode` and `by_control`.

use super::trace::{Memory, PAGE_BYTES};
use super::{Record, Swap, Trace};
use crate::GpuAddress;
use crate::chip::{Control, TraceFeatures};
use crate::pm4::{CopyOptions, Destination, Sequencer, Source};
use crate::topology::ShaderEngine;
use core::mem::offset_of;

/// The user data that tells a decoder how the trace was made. Each word has its kind in the low 12 bits.
mod header {
    /// "ROC", and the version of what follows.
    pub(super) const MAGIC: [u32; 2] = [0x434f_5200, 0x0008_0201];
    pub(super) const CLOCK_READING: u32 = 0x005;
    pub(super) const CLOCK_KHZ: u32 = 0x006;
    pub(super) const COUNTER_INTERVAL: u32 = 0x106;
    pub(super) const VALUE_SHIFT: u32 = 12;
}

/// The low 32 bits of a buffer's page number, and the rest.
pub(super) fn page_number(address: GpuAddress) -> (u32, u32) {
    let page = address.0 / PAGE_BYTES;
    (page as u32, (page >> 32) as u32)
}

impl Trace<'_> {
    pub(super) fn write_start(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        out.broadcast();
        if self.has_mode_register() {
            self.start_by_mode(out, memory)
        } else {
            self.start_by_control(out, memory)
        }
        out.broadcast();
        self.write_header(out);
        self.read_clocks(out, memory, offset_of!(Record, start_clock));
        self.flush_control(out, memory);
    }

    pub(super) fn write_stop(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        out.broadcast();
        self.read_clocks(out, memory, offset_of!(Record, latest_clock));
        if self.has_mode_register() {
            self.stop_by_mode(out, memory)
        } else {
            self.stop_by_control(out, memory)
        }
        out.broadcast();
        self.flush_data(out, memory);
        if self.has(TraceFeatures::FLUSHES_CONTROL) {
            self.flush_control(out, memory);
        }
    }

    pub(super) fn write_poll(
        &self,
        out: &mut Sequencer<'_, '_>,
        engine: ShaderEngine,
        memory: Memory<'_>,
    ) {
        let field = |offset| memory.record(engine.0, offset);
        self.on_engine(out, engine, |out| {
            save(
                out,
                self.fullness_register(),
                field(offset_of!(Record, polled_status)),
                CopyOptions::DWORD,
            );
            if self.has_mode_register() {
                let place = field(offset_of!(Record, polled_write_pointer));
                save(
                    out,
                    Control::SQ_THREAD_TRACE_WPTR,
                    place,
                    CopyOptions::DWORD,
                );
            }
            out.flush_range(field(0), size_of::<Record>() as u64);
            out.broadcast();
        });
    }

    pub(super) fn write_swap(
        &self,
        out: &mut Sequencer<'_, '_>,
        engine: ShaderEngine,
        memory: Memory<'_>,
        swap: Swap,
    ) {
        self.on_engine(out, engine, |out| {
            if self.has_mode_register() {
                self.swap_by_mode(out, swap)
            } else {
                self.swap_by_control(out, swap)
            }
            save_clock(
                out,
                memory.record(self.xcc_of(engine).0, offset_of!(Record, latest_clock)),
            );
            out.flush_range(swap.previous, self.settings.buffer_bytes);
            self.flush_control(out, memory);
            out.broadcast();
        });
    }

    pub(super) fn has_mode_register(&self) -> bool {
        self.gpu.control(Control::SQ_THREAD_TRACE_MODE).is_some()
    }

    /// The register that says whether a buffer is full.
    pub(super) fn fullness_register(&self) -> Control {
        let second = Control::SQ_THREAD_TRACE_STATUS2;
        self.gpu
            .control(second)
            .map_or(Control::SQ_THREAD_TRACE_STATUS, |_| second)
    }

    pub(super) fn select(&self, out: &mut Sequencer<'_, '_>, engine: ShaderEngine) {
        let within_xcc = u32::from(engine.0) % self.gpu.engines_per_xcc();
        out.index(
            self.gpu
                .chip()
                .index
                .select(Some(within_xcc), Some(0), None),
        );
    }

    pub(super) fn on_engine<'g, 'b>(
        &self,
        out: &mut Sequencer<'g, 'b>,
        engine: ShaderEngine,
        body: impl FnOnce(&mut Sequencer<'g, 'b>),
    ) {
        out.on(self.xcc_of(engine), |out| {
            self.select(out, engine);
            body(out);
        });
    }

    /// Writes a trace register with the packet that this chip takes.
    pub(super) fn put(&self, out: &mut Sequencer<'_, '_>, control: Control, value: u32) {
        let register = out.address_of(control);
        if self.has(TraceFeatures::SET_REGISTERS) {
            out.set_uconfig(register, value)
        } else {
            out.set_privileged(register, value)
        }
    }

    pub(super) fn clear_status(&self, out: &mut Sequencer<'_, '_>) {
        let status = out.address_of(Control::SQ_THREAD_TRACE_STATUS);
        out.set_privileged(status, 0);
    }

    pub(super) fn mask(&self) -> u32 {
        let tables = self.tables();
        tables.mask
            | tables.mask_cu.place(self.settings.target_cu)
            | tables.mask_simd.place(self.settings.simd_select)
    }

    pub(super) fn tokens(&self) -> u32 {
        if self.settings.occupancy_only {
            self.tables().occupancy_tokens
        } else {
            self.tables().tokens
        }
    }

    /// The value of the register that turns the trace on and off.
    pub(super) fn mode(&self, on: bool) -> u32 {
        let tables = self.tables();
        tables.off
            | tables.mode.place(on.into())
            | if self.settings.buffers > 1 {
                tables.several_buffers
            } else {
                0
            }
    }

    pub(super) fn size(&self, bytes: u64) -> u32 {
        self.tables().size.place((bytes / PAGE_BYTES) as u32)
    }

    /// Copies the selected engine's final state to its record. `count` is the register that goes beside the status.
    pub(super) fn save_state(
        &self,
        out: &mut Sequencer<'_, '_>,
        engine: ShaderEngine,
        memory: Memory<'_>,
        count: Control,
    ) {
        let fields = [
            (Control::SQ_THREAD_TRACE_STATUS, offset_of!(Record, status)),
            (count, offset_of!(Record, count)),
            (
                Control::SQ_THREAD_TRACE_WPTR,
                offset_of!(Record, write_pointer),
            ),
            (
                Control::SQ_THREAD_TRACE_STATUS2,
                offset_of!(Record, status2),
            ),
        ];
        for (register, offset) in fields
            .into_iter()
            .filter(|&(register, _)| self.gpu.control(register).is_some())
        {
            save(
                out,
                register,
                memory.record(engine.0, offset),
                CopyOptions::DWORD.confirmed(),
            );
        }
    }

    fn write_header(&self, out: &mut Sequencer<'_, '_>) {
        let mut say = |word| out.set(Control::SQ_THREAD_TRACE_USERDATA_2, word);
        for word in header::MAGIC {
            say(word);
        }
        if self.settings.timestamps {
            say(header::CLOCK_KHZ
                | (self.gpu.topology().timestamp_hz / 1000) << header::VALUE_SHIFT);
        }
        if !self.settings.counters.is_empty() {
            say(header::COUNTER_INTERVAL | self.counter_interval() << header::VALUE_SHIFT);
        }
    }

    /// The cycles between two samples of one counter: each compute unit takes a turn for each group of four.
    fn counter_interval(&self) -> u32 {
        let topology = self.gpu.topology();
        let turns = (1 + topology.compute_units / topology.shader_engines)
            * self.settings.counters.len().next_multiple_of(4) as u32;
        self.settings
            .counter_period
            .map_or(0, |period| turns * (period + 1))
    }

    /// Each XCC has a clock of its own, which goes to the record with the XCC's number.
    fn read_clocks(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>, offset: usize) {
        let into_trace = self.settings.timestamps && self.has(TraceFeatures::CLOCK_AS_USER_DATA);
        for xcc in self.live_xccs() {
            let place = memory.record(xcc.0, offset);
            out.on(xcc, |out| {
                if into_trace {
                    trace_clock(out, place)
                } else {
                    save_clock(out, place)
                }
            });
        }
    }

    fn flush_control(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        out.flush_range(memory.control, self.control_bytes() as u64);
    }

    fn flush_data(&self, out: &mut Sequencer<'_, '_>, memory: Memory<'_>) {
        let buffers = self.settings.buffers;
        let bytes = self.settings.buffer_bytes;
        out.flush_range(memory.data(0), bytes);
        // Two sets of buffer registers come back to the start of an odd ring only after two laps.
        let laps = match buffers {
            1 => 0,
            _ if buffers % 2 == 1 && out.has(Control::SQ_THREAD_TRACE_BUF1_SIZE) => 2,
            _ => 1,
        };
        for entry in 1..=laps * buffers {
            out.flush_range(memory.data(entry % buffers), bytes);
        }
    }
}

fn save(out: &mut Sequencer<'_, '_>, register: Control, place: GpuAddress, options: CopyOptions) {
    let register = out.address_of(register);
    out.copy(
        Source::Register(register.into()),
        Destination::Memory(place),
        options,
    );
}

fn save_clock(out: &mut Sequencer<'_, '_>, place: GpuAddress) {
    out.copy(
        Source::Clock,
        Destination::Memory(place),
        CopyOptions::QWORD.confirmed(),
    );
}

/// Saves the clock and puts it into the trace, followed by a fresh low half that shows how long that took.
fn trace_clock(out: &mut Sequencer<'_, '_>, place: GpuAddress) {
    let user_data =
        Destination::Register(out.address_of(Control::SQ_THREAD_TRACE_USERDATA_3).into());
    out.broadcast();
    out.set(Control::SQ_THREAD_TRACE_USERDATA_3, header::CLOCK_READING);
    save_clock(out, place);
    out.copy(Source::Memory(place), user_data, CopyOptions::DWORD);
    out.copy(
        Source::Memory(place.offset(4)),
        user_data,
        CopyOptions::DWORD,
    );
    out.copy(Source::Clock, user_data, CopyOptions::DWORD.confirmed());
}
