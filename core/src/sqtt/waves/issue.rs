//! Builds waves from gfx9's tokens.
//!
//! AMD has these rules in `sqtt_simd_analysis` of `gfx9/gfx9wave.cpp`.

use super::issue_wave::{ISSUE_CYCLES, InstToken, Mode, Slot, Unapplied};
use super::markers::{USERDATA, USERDATA_REALTIME};
use super::output::Output;
use super::registers::address::DISPATCH_INITIATOR;
use super::track::Track;
use super::{Build, set_bits};
use crate::sqtt::dialect::issue_header;
use crate::sqtt::record::OccupancyFlags;
use crate::sqtt::scan::{Scanned, Scanner, TokenSink, Window, field, misc};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{
    CounterSample, Damage, Dialect, Event, EventKind, Location, Origin, Pc, Realtime, ShaderData,
    Sink, Snapshot, Wave,
};
use core::marker::PhantomData;

const SLOTS: usize = 10;
/// The slots that a token's field can name.
const ADDRESSABLE_SLOTS: usize = 16;
const SIMDS: usize = 4;
const VGPR_GRANULE: u8 = 8;
/// The threads of a wave.
const MAX_THREADS: u64 = 64;
/// The register and value of a drain of compute work.
const PARTIAL_FLUSH: (u64, u32) = (0x7f, 7);

type Slots = [[Slot; ADDRESSABLE_SLOTS]; SIMDS];

pub(super) struct Builder<D> {
    slots: Slots,
    /// The guess at where the issue arbiter is in its rotation over the SIMDs. All waves share it.
    phase: u32,
    header: u64,
    dialect: PhantomData<fn() -> D>,
}

impl<D: Dialect> Build<D> for Builder<D> {
    fn run(
        &mut self,
        scanner: &mut Scanner<D>,
        window: &Window<'_>,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> bool {
        if out.whole {
            let mut running = Running::<D, true> {
                builder: self,
                out,
                sink,
            };
            scanner.run(window, &mut running)
        } else {
            let mut running = Running::<D, false> {
                builder: self,
                out,
                sink,
            };
            scanner.run(window, &mut running)
        }
    }

    fn apply(
        &mut self,
        tokens: &[Scanned],
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        for token in tokens {
            self.apply_token(token, out, sink)?;
        }
        Ok(())
    }

    fn flush_ready(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64 {
        let mut watermark = now;
        for slot in self.slots.as_flattened_mut() {
            let handed_on = out.flush_ready(&mut slot.track, sink);
            if handed_on > 0 {
                slot.rebase(handed_on);
            }
            watermark = watermark.min(slot.track.held_since());
        }
        watermark
    }

    fn remaining(&mut self) -> impl Iterator<Item = &mut Track> {
        let slots = self.slots.as_flattened_mut();
        for slot in slots.iter_mut() {
            slot.with_drained(|_| ());
        }
        slots.iter_mut().map(|slot| &mut slot.track)
    }

    fn fork(&self) -> Self {
        Self {
            phase: self.phase,
            ..Self::new(self.header)
        }
    }

    fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            slots,
            phase,
            header,
            dialect: _,
        } = self;
        out.add((phase % SIMDS as u32, header));
        for slot in slots.as_flattened() {
            slot.snapshot(out);
        }
    }
}

/// Counts `inst` if it is a matrix instruction. Its category does not say, and without code nothing else does.
#[inline(always)]
fn count_matrix(inst: InstToken, out: &mut Output) {
    out.summary.matrix_instructions[inst.simd as usize % SIMDS] += u64::from(inst.code.is_matrix);
}

/// The builder during a run. Its waves keep timelines if `TIMELINE`.
struct Running<'a, D, const TIMELINE: bool> {
    builder: &'a mut Builder<D>,
    out: &'a mut Output,
    sink: &'a mut dyn Sink,
}

impl<D: Dialect, const TIMELINE: bool> TokenSink for Running<'_, D, TIMELINE> {
    #[inline(always)]
    fn issue(&mut self, raw: u32, time: i64) {
        Builder::<D>::issue::<TIMELINE>(&mut self.builder.slots, raw.into(), time);
    }

    #[inline(always)]
    fn inst(&mut self, raw: u32, time: i64) -> bool {
        let (slot, inst) = Builder::<D>::read_inst(&mut self.builder.slots, raw.into(), time);
        let is_applied = slot.apply_plain_inst(inst, &mut self.builder.phase);
        if is_applied {
            count_matrix(inst, self.out);
        }
        is_applied
    }

    fn other(&mut self, token: &Scanned) -> Result<(), Damage> {
        self.builder.apply_token(token, self.out, self.sink)
    }
}

impl<D: Dialect> Builder<D> {
    pub(super) fn new(header: u64) -> Self {
        let mut slots = Slots::default();
        for simd in &mut slots {
            for slot in &mut simd[SLOTS..] {
                slot.mode = Mode::Absent;
            }
        }
        Self {
            slots,
            // AMD quirk: its first guess.
            phase: 15,
            header,
            dialect: PhantomData,
        }
    }

    /// Applies an `ISSUE` token, which says what each wave of one SIMD did in a cycle.
    #[inline(always)]
    fn issue<const TIMELINE: bool>(slots: &mut Slots, raw: u64, time: i64) {
        const LOW_BITS: u32 = 0x5_5555;
        // Hardware: each slot has two bits. The low one alone is a stall, the high one alone an issue, and both
        // an instruction that needs no unit.
        let slots = &mut slots[field!(raw, ISSUE.SIMD) as usize % SIMDS];
        let statuses = field!(raw, ISSUE.MASK) as u32;
        let immediates = statuses & statuses >> 1 & LOW_BITS;
        let others = if immediates == 0 {
            statuses
        } else {
            Self::immediates(slots, immediates, statuses, time)
        };
        for bit in set_bits(others) {
            slots[bit / 2 % ADDRESSABLE_SLOTS].receive::<TIMELINE>(bit % 2 == 1, time);
        }
    }

    /// Applies the immediates, whose low bits are `mask`, and returns the other `statuses`.
    #[cold]
    #[inline(never)]
    fn immediates(
        slots: &mut [Slot; ADDRESSABLE_SLOTS],
        mask: u32,
        statuses: u32,
        time: i64,
    ) -> u32 {
        debug_assert_eq!(statuses & (3 * mask), 3 * mask);
        for bit in set_bits(mask) {
            slots[bit / 2 % ADDRESSABLE_SLOTS].with_drained(|slot| slot.immediate(time));
        }
        statuses - 3 * mask
    }

    /// The slot that an `INST` token is about, and what it says.
    #[inline(always)]
    fn read_inst(slots: &mut Slots, raw: u64, time: i64) -> (&mut Slot, InstToken) {
        let simd = field!(raw, INST.SIMD) as usize;
        let number = field!(raw, INST.CODE) as usize;
        // The SIMD's field follows the slot's.
        let index = (raw >> const { D::FORMAT.bits(Kind::INST, Field::SLOT).start }) as usize;
        let inst = InstToken {
            number,
            code: &D::CODES.0[number],
            time,
            simd: simd as u32,
        };
        let slot = &mut slots.as_flattened_mut()[index % (SIMDS * ADDRESSABLE_SLOTS)];
        (slot, inst)
    }

    /// Applies an `INST` token, by every rule.
    fn apply_inst(&mut self, token: &Scanned, out: &mut Output) -> Result<(), Damage> {
        let (slot, inst) = Self::read_inst(&mut self.slots, token.raw, token.time);
        // Hardware: a SIMD has ten slots. Unlike AMD: what was decoded before such damage is kept.
        if slot.mode == Mode::Absent {
            return Err(Damage::BAD_SLOT);
        }
        // The wave started before this fork did, and its number is counted already.
        if slot.mode == Mode::Empty && out.is_warming_up {
            return Ok(());
        }
        // Hardware: the wave's start was lost, or came before the trace. It begins here, with no address.
        if slot.mode == Mode::Empty {
            let location = Location {
                cu: out.info.cu,
                simd: inst.simd as u8,
                slot: field!(token.raw, INST.SLOT) as u8,
            };
            let wave = Wave {
                begin: token.time,
                location,
                ..Wave::default()
            };
            Self::start(slot, wave, Pc::NULL, out);
        }
        count_matrix(inst, out);
        match slot.with_drained(|slot| slot.apply_inst(inst, &mut self.phase)) {
            Ok(()) => {}
            Err(Unapplied::Passed(limit)) => out.summary.pass(limit),
            Err(Unapplied::NoSuchInstruction) => return Err(Damage::NO_SUCH_INSTRUCTION),
        }
        Ok(())
    }

    #[cold]
    fn start(slot: &mut Slot, wave: Wave, pc: Pc, out: &mut Output) {
        slot.with_drained(|slot| {
            out.start(&mut slot.track, wave, pc);
            slot.reset();
        });
    }

    /// Applies any token, by every rule.
    #[inline(never)]
    fn apply_token(
        &mut self,
        token: &Scanned,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        let raw = token.raw;
        let time = token.time;
        // Hardware: a register write's micro-engine is stored off by one.
        let origin = |me: u64, pipe: u64| Origin {
            me: (me as u8 + 1) & 1,
            pipe: pipe as u8,
            ..Origin::default()
        };
        match token.kind() {
            Kind::ISSUE => Self::issue::<true>(&mut self.slots, raw, time),
            Kind::INST => self.apply_inst(token, out)?,
            Kind::WAVE_START => self.wave_start(token, Self::location(raw)?, out),
            Kind::WAVE_END => self.wave_end(token, Self::location(raw)?, out, sink),
            // It gives no record, but a slot that does not exist is damage here too.
            Kind::WAVE_ALLOC => {
                Self::location(raw)?;
            }
            Kind::SHADER_DATA => {
                let value = field!(raw, SHADER_DATA.DATA) as u32;
                out.shader_data(
                    ShaderData {
                        time,
                        value,
                        location: Self::location(raw)?,
                        flags: 0,
                    },
                    sink,
                );
            }
            Kind::NEW_PC => {
                let slots = &mut self.slots[field!(raw, NEW_PC.SIMD) as usize % SIMDS][..SLOTS];
                let slot = slots
                    .get_mut(field!(raw, NEW_PC.SLOT) as usize)
                    .ok_or(Damage::BAD_SLOT)?;
                // Hardware: the trap handler's jumps are traced too. They are not the kernel's.
                if slot.mode == Mode::Running {
                    let pc = out.markers.translate(field!(raw, NEW_PC.PC) << 2);
                    out.check(slot.with_drained(|slot| slot.track.fill_anchor(pc)));
                }
            }
            Kind::MISC => self.misc(token, out, sink),
            Kind::REG_CS => Self::compute_register(
                token,
                origin(field!(raw, REG_CS.ME), field!(raw, REG_CS.PIPE)),
                out,
                sink,
            ),
            Kind::REG if field!(raw, REG.VALID) != 0 => {
                match (field!(raw, REG.ADDRESS), field!(raw, REG.DATA) as u32) {
                    (USERDATA, word) => {
                        out.userdata(
                            time,
                            word,
                            origin(field!(raw, REG.ME), field!(raw, REG.PIPE)),
                            Event::PER_PIPE,
                            sink,
                        );
                    }
                    // Hardware: gfx9 has no token for the constant-rate clock, so the profiler's packets write it here.
                    (USERDATA_REALTIME, word) => {
                        if let Some(ticks) = out.markers.realtime_word(word) {
                            out.realtime(Realtime { time, ticks }, false);
                        }
                    }
                    _ => {}
                }
            }
            // AMD quirk: only the first shader array's samples are kept.
            Kind::PERF if field!(raw, PERF.ARRAY) == 0 => {
                let cu = field!(raw, PERF.CU) as u8;
                let bank = field!(raw, PERF.BANK) as u8;
                let first = const { D::FORMAT.bits(Kind::PERF, Field::DATA) };
                let values = [0, 1, 2, 3].map(|index| first.of(raw >> (index * first.len)) as u16);
                // Hardware: the compute units are read out one after another, so a later one's sample is older.
                out.samples.push(CounterSample {
                    time: time - ISSUE_CYCLES * i64::from(cu),
                    values,
                    cu,
                    bank,
                    unused: [0; 6],
                });
            }
            _ => {}
        }
        Ok(())
    }

    /// The location in a token about a wave. All such tokens have it in the same place.
    fn location(raw: u64) -> Result<Location, Damage> {
        let cu = field!(raw, WAVE_END.CU);
        let simd = field!(raw, WAVE_END.SIMD);
        let slot = field!(raw, WAVE_END.SLOT);
        let location = Location {
            cu: cu as u8,
            simd: simd as u8,
            slot: slot as u8,
        };
        if usize::from(location.slot) < SLOTS {
            Ok(location)
        } else {
            Err(Damage::BAD_SLOT)
        }
    }

    /// Whether a token is about a traced slot. Hardware: all four SIMDs of one compute unit in the first array are.
    fn is_traced(raw: u64, traced_cu: u8) -> bool {
        field!(raw, WAVE_END.CU) == u64::from(traced_cu) && field!(raw, WAVE_END.ARRAY) == 0
    }

    /// The slot at `location`, if it is traced.
    fn traced(&mut self, raw: u64, location: Location, out: &Output) -> Option<&mut Slot> {
        Self::is_traced(raw, out.info.cu)
            .then(|| &mut self.slots[usize::from(location.simd)][usize::from(location.slot)])
    }

    /// Whether the `WAVE_START` token `raw` starts a traced wave, if its slot is free.
    pub(super) fn starts_traced_wave(raw: u64, traced_cu: u8) -> bool {
        Self::is_traced(raw, traced_cu) && field!(raw, WAVE_START.COUNT) <= MAX_THREADS
    }

    fn wave_start(&mut self, token: &Scanned, location: Location, out: &mut Output) {
        let raw = token.raw;
        let time = token.time;
        let count = field!(token.raw, WAVE_START.COUNT);
        let me = field!(raw, WAVE_START.ME) as u8;
        let pipe = field!(raw, WAVE_START.PIPE) as u8;
        let origin = Origin {
            me,
            pipe,
            workgroup: field!(raw, WAVE_START.GROUP) as u8,
            cluster: 0,
        };
        let pc = out.start_pc(origin);
        match self.traced(raw, location, out) {
            // Hardware: a count above a wave's threads marks a context switch.
            // AMD quirk: on a compute unit that is not traced, the same token counts as a start.
            Some(slot) if count > MAX_THREADS => {
                return slot.with_drained(|slot| slot.switch_context(time));
            }
            Some(slot) if slot.mode == Mode::Empty => {
                // AMD quirk: the wave gets the thread count as its workgroup.
                let origin = Origin {
                    workgroup: count as u8,
                    ..origin
                };
                let wave = Wave {
                    begin: time,
                    location,
                    origin,
                    ..Wave::default()
                };
                Self::start(slot, wave, pc, out);
            }
            // The slot is not traced. Or, an AMD quirk: it is occupied, and the old wave gets the new one's tokens.
            _ => {}
        }
        // AMD quirk: a second start without an end gives no record.
        if out.running(location).replace(pc).is_none() {
            out.occupancy(
                time,
                location,
                pc,
                origin,
                OccupancyFlags::START | OccupancyFlags::EXTENDED,
            );
        }
    }

    fn wave_end(
        &mut self,
        token: &Scanned,
        location: Location,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        if let Some(slot) = self.traced(token.raw, location, out) {
            // Hardware: a wave that is being saved leaves its slot without ending.
            // AMD quirk: the end of a traced wave with no start is dropped too.
            if slot.mode != Mode::Running {
                return;
            }
            slot.with_drained(|slot| slot.end(token.time));
            out.emit(&mut slot.track, sink);
        }
        if let Some(pc) = out.running(location).take() {
            out.occupancy(
                token.time,
                location,
                out.markers.resolve_late(pc),
                Origin::default(),
                OccupancyFlags::EXTENDED,
            );
        } else if !out.summary.lost_data() {
            // Hardware: a wave can start before the trace does. AMD quirk: its start and its end are both dated 0.
            out.missed_start(location, OccupancyFlags::EXTENDED);
            out.occupancy(
                0,
                location,
                Pc::NULL,
                Origin::default(),
                OccupancyFlags::EXTENDED,
            );
        }
        out.double_buffered = issue_header::DOUBLE_BUFFERED.of(self.header) != 0;
        out.send_occupancy_if_full(sink);
    }

    fn misc(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let kind = match field!(token.raw, MISC.CODE) {
            misc::PACKET_LOST => EventKind::PACKET_LOSS,
            misc::STALL_BEGIN => EventKind::TRACE_STALL_BEGIN,
            misc::STALL_END => EventKind::TRACE_STALL_END,
            misc::SAVE_CONTEXT => EventKind::SAVE_CONTEXT,
            _ => return,
        };
        out.event(token.time, kind, sink);
        // Hardware: the request goes to every wave.
        if kind == EventKind::SAVE_CONTEXT {
            for slot in self.slots.as_flattened_mut() {
                if slot.track.live {
                    slot.with_drained(|slot| slot.mode = Mode::Requested);
                }
            }
        }
    }

    fn compute_register(token: &Scanned, origin: Origin, out: &mut Output, sink: &mut dyn Sink) {
        let address = field!(token.raw, REG_CS.ADDRESS);
        let value = field!(token.raw, REG_CS.DATA) as u32;
        out.registers.write(address, value, origin);
        // Hardware: a launch and a drain show only as the register writes that cause them.
        if address == DISPATCH_INITIATOR && value & 1 != 0 {
            out.dispatch(token.time, origin, VGPR_GRANULE, sink);
        } else if (address, value) == PARTIAL_FLUSH {
            let event = Event {
                time: token.time,
                kind: EventKind::CS_PARTIAL_FLUSH,
                ..Event::default()
            };
            out.pipe_event(event, origin, sink);
        }
    }
}
