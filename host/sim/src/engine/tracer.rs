//! The thread trace of one shader engine. It gathers steps while it runs, and writes them out when it is turned off.

use super::registers::Controls;
use super::{Processor, Trouble};
use crate::hardware::{TraceDesign, TraceUnit};
use crate::memory::{load, store};
use crate::schedule::Extent;
use crate::steps::{TracedSimds, dispatch_steps};
use crate::{Fault, Launch, Program};
use wavetap_core::GpuAddress;
use wavetap_core::chip::Control;
use wavetap_core::sqtt::{Location, Step};

const PAGE_SHIFT: u32 = 12;
/// The unit of the write pointer.
const CHUNK: u64 = 32;
/// How far past the end of its buffer the pointer of a fused-off engine was seen on a Radeon Pro W7800.
const FUSED_OFF_OVERRUN: u64 = 3 * CHUNK;
const HOST_HEADER_BYTES: usize = 8;
/// The user data that announces three words of clock readings.
const CLOCK_HEADER: u32 = 5;
const CYCLES_PER_WORD: u64 = 4;
/// More instructions of a unit than this overflow any buffer, for each byte of it.
const INSTRUCTIONS_PER_BYTE: u64 = 8;
/// The starts and ends of an engine's other waves, for each wave of the traced unit.
const OTHER_STEPS_PER_WAVE: u64 = 32;

#[derive(Debug, Default)]
pub(super) struct Tracer {
    registers: Controls,
    run: Option<Run>,
}

/// A trace that is on, with the settings that it was turned on with.
#[derive(Debug)]
struct Run {
    first_cycle: u64,
    buffer: GpuAddress,
    bytes: u64,
    /// `None` if it writes no tokens of waves at all.
    focus: Option<TracedSimds>,
    target: Location,
    steps: Vec<Step>,
    clock_words: Vec<u32>,
    overflowed: bool,
}

impl Tracer {
    pub(super) fn is_running(&self) -> bool {
        self.run.is_some()
    }

    pub(super) fn read(&self, control: Control) -> u32 {
        match control {
            Control::SQ_THREAD_TRACE_STATUS_POLL => {
                self.registers.get(Control::SQ_THREAD_TRACE_STATUS)
            }
            _ => self.registers.get(control),
        }
    }

    /// The buffer that the registers name. Each chip has one of the sets; the others read 0.
    fn buffer(&self, unit: &TraceUnit) -> (GpuAddress, u64) {
        use Control::*;
        let any = |controls: &[Control]| {
            controls
                .iter()
                .fold(0, |value, &control| value | self.registers.get(control))
        };
        let size = any(&[SQ_THREAD_TRACE_SIZE, SQ_THREAD_TRACE_BUF0_SIZE]);
        let low = any(&[
            SQ_THREAD_TRACE_BASE,
            SQ_THREAD_TRACE_BUF0_BASE,
            SQ_THREAD_TRACE_BUF0_BASE_LO,
        ]);
        let high = any(&[SQ_THREAD_TRACE_BASE2, SQ_THREAD_TRACE_BUF0_BASE_HI])
            | (size % (1 << unit.pages.shift));
        let page = u64::from(high) << 32 | u64::from(low);
        (
            GpuAddress(page << PAGE_SHIFT),
            u64::from(unit.pages.get(size)) << PAGE_SHIFT,
        )
    }

    /// The traced unit and SIMD, and which of their tokens are wanted.
    fn focus(&self, unit: &TraceUnit) -> (Location, Option<TracedSimds>) {
        let mask = self.registers.get(Control::SQ_THREAD_TRACE_MASK);
        let tokens = self.registers.get(Control::SQ_THREAD_TRACE_TOKEN_MASK);
        let selected = unit.simds.get(mask);
        let (simd, simds) = match unit.design {
            TraceDesign::Gfx9 => (0, selected),
            TraceDesign::Rdna => (selected, 1 << selected),
        };
        let focus = TracedSimds {
            unit: unit.unit.get(mask),
            simds: if unit.writes_instructions(tokens) {
                simds
            } else {
                0
            },
        };
        let target = Location {
            cu: focus.unit as u8,
            simd: simd as u8,
            slot: 0,
        };
        let (stages, compute) = unit.compute_stage();
        let sees_waves = unit.writes_waves(tokens) && self.registers.get(stages) & compute != 0;
        (target, sees_waves.then_some(focus))
    }

    /// Leaves the registers as they are after `run` has ended with its pointer `written` bytes into the buffer.
    fn finish(&mut self, unit: &TraceUnit, run: &Run, written: u64, full: bool) {
        let origin = if unit.pointer_is_address {
            run.buffer.0
        } else {
            0
        };
        let pointer = unit
            .pointer
            .place((origin.wrapping_add(written) / CHUNK) as u32);
        self.registers.set(Control::SQ_THREAD_TRACE_WPTR, pointer);
        self.registers.set(Control::SQ_THREAD_TRACE_STATUS, 0);
        if full && let Some((register, bit)) = unit.full {
            self.registers.set(register, bit);
        }
    }
}

impl Processor<'_> {
    pub(super) fn write_trace_register(
        &mut self,
        engine: usize,
        control: Control,
        value: u32,
    ) -> Result<(), Fault> {
        let cycle = self.engine.cycle;
        let unit = &self.engine.model.hardware.trace;
        let is_switch = control == unit.switch;
        let is_on = unit.mode.get(value) != 0;
        let tracer = &mut self.engine.tracers[engine];
        tracer.registers.set(control, value);
        match (control, &mut tracer.run) {
            (Control::SQ_THREAD_TRACE_USERDATA_2, Some(run)) => {
                run.steps
                    .push(Step::userdata(cycle - run.first_cycle, value));
                self.engine.cycle = cycle.saturating_add(CYCLES_PER_WORD);
            }
            (Control::SQ_THREAD_TRACE_USERDATA_3, Some(run)) => run.clock_word(cycle, value),
            (_, None) if is_switch && is_on => self.start_trace(engine)?,
            (_, Some(_)) if is_switch && !is_on => self.stop_trace(engine)?,
            _ => {}
        }
        Ok(())
    }

    fn start_trace(&mut self, engine: usize) -> Result<(), Fault> {
        let unit = &self.engine.model.hardware.trace;
        let tracer = &mut self.engine.tracers[engine];
        let (buffer, bytes) = tracer.buffer(unit);
        let (target, focus) = tracer.focus(unit);
        if bytes == 0 {
            return Err(Fault::Malformed("a trace was turned on without a buffer"));
        }
        load::<1>(self.memory, buffer).and(load::<1>(self.memory, buffer.offset(bytes - 1)))?;
        tracer
            .registers
            .set(Control::SQ_THREAD_TRACE_STATUS, unit.busy);
        tracer.registers.set(Control::SQ_THREAD_TRACE_STATUS2, 0);
        tracer.run = Some(Run {
            first_cycle: self.engine.cycle,
            buffer,
            bytes,
            focus,
            target,
            steps: Vec::new(),
            clock_words: Vec::new(),
            overflowed: false,
        });
        self.stamp(engine);
        Ok(())
    }

    /// Adds a reading of the timestamp clock, on a chip that writes those by itself.
    fn stamp(&mut self, engine: usize) {
        let ticks = self.engine.ticks();
        let design = self.engine.model.hardware.trace.design;
        if let Some(run) = &mut self.engine.tracers[engine].run
            && design == TraceDesign::Rdna
        {
            run.steps
                .push(Step::realtime(self.engine.cycle - run.first_cycle, ticks));
        }
    }

    fn stop_trace(&mut self, engine: usize) -> Result<(), Fault> {
        self.stamp(engine);
        let model = &self.engine.model;
        let unit = &model.hardware.trace;
        let tracer = &mut self.engine.tracers[engine];
        let Some(run) = tracer.run.take() else {
            return Ok(());
        };
        if !model.shape.has_engine(engine) {
            tracer.finish(unit, &run, run.bytes + FUSED_OFF_OVERRUN, false);
            return Ok(());
        }
        let trace = model
            .family
            .write_trace(model.gfx(), run.target, &run.steps)
            .ok_or(Fault::NoTraceWriter)?;
        let header = match unit.design {
            TraceDesign::Gfx9 => HOST_HEADER_BYTES,
            TraceDesign::Rdna => 0,
        };
        let mut tokens = trace.get(header..).unwrap_or_default().to_vec();
        let injected = self.engine.trouble == Some(Trouble::FullTraceBuffer) && run.focus.is_some();
        let full = injected || run.overflowed || tokens.len() as u64 > run.bytes;
        tokens.truncate((run.bytes as usize).min(if injected {
            tokens.len() / 2
        } else {
            usize::MAX
        }));
        // A chip with no flag for a full buffer shows it by the write pointer alone.
        let written = if full && unit.full.is_none() {
            run.bytes
        } else {
            (tokens.len() as u64).next_multiple_of(CHUNK)
        };
        tokens.resize(written as usize, 0);
        store(self.memory, run.buffer, &tokens)?;
        tracer.finish(unit, &run, written, full);
        Ok(())
    }

    /// Adds a dispatch to every trace that is on, and returns how long the longest took.
    ///
    /// A trace that is too long to simulate ends early, like one that fills its buffer.
    pub(super) fn trace(&mut self, program: &Program, launch: &Launch) -> u64 {
        let model = &*self.engine.model;
        let needs_enabling = model.hardware.trace.design == TraceDesign::Rdna;
        let waves = u64::from(launch.waves_per_workgroup(program.descriptor.lanes));
        let per_workgroup = waves * (program.instructions() as u64 + OTHER_STEPS_PER_WAVE);
        let share = launch.share(0, model.shape.units.len());
        let mut longest = 0;
        for (engine, tracer) in (0..).zip(&mut self.engine.tracers) {
            let queue = &self.queue.xccs[(engine / model.shape.engines) as usize];
            let enabled =
                !needs_enabling || queue.get(Control::COMPUTE_THREAD_TRACE_ENABLE) & 1 == 1;
            let Some(run) = tracer.run.as_mut().filter(|run| enabled && !run.overflowed) else {
                continue;
            };
            let Some(focus) = run.focus else { continue };
            let written = if focus.simds == 0 {
                waves
            } else {
                per_workgroup
            };
            let workgroups = share.min((run.bytes * INSTRUCTIONS_PER_BYTE).div_ceil(written));
            let extent = Extent::bounded(program, workgroups);
            let start = self.engine.cycle - run.first_cycle;
            let (end, is_cut) = dispatch_steps(
                model,
                program,
                launch,
                (engine, focus),
                start,
                extent,
                &mut run.steps,
            );
            run.overflowed = is_cut || workgroups < share;
            longest = longest.max(end - start);
        }
        longest
    }
}

impl Run {
    /// Takes one word of a clock reading: the header, the low and the high half, and the low half again.
    fn clock_word(&mut self, cycle: u64, word: u32) {
        self.clock_words.push(word);
        match self.clock_words[..] {
            [CLOCK_HEADER, low, high, _] => {
                self.steps.push(Step::realtime(
                    cycle - self.first_cycle,
                    u64::from(high) << 32 | u64::from(low),
                ));
                self.clock_words.clear();
            }
            [CLOCK_HEADER, ..] => {}
            _ => self.clock_words.clear(),
        }
    }
}
