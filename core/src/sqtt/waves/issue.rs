//! Builds waves from gfx9's tokens.

use super::issue_wave::{Mode, Naming, Slot, TURN, Unapplied};
use super::markers::{USERDATA, USERDATA_REALTIME};
use super::output::Output;
use super::registers::address::DISPATCH_INITIATOR;
use super::track::Track;
use super::{Build, set_bits};
use crate::sqtt::dialect::issue_header;
use crate::sqtt::scan::{Scanned, Scanner, Taker, Window, field, misc};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{
    CounterSample, Damage, Dialect, Event, EventKind, Location, Occupancy, Origin, Pc, Realtime,
    ShaderData, Sink, Wave,
};
use core::marker::PhantomData;

const SLOTS: usize = 10;
/// The slots that a token's field can name.
const NAMEABLE: usize = 16;
const SIMDS: usize = 4;
const VGPR_GRANULE: u8 = 8;
/// A wave start with a larger thread count is a context switch.
const MAX_THREADS: u64 = 64;
/// The register and value of a drain of compute work.
const PARTIAL_FLUSH: (u64, u32) = (0x7f, 7);

type Slots = [[Slot; NAMEABLE]; SIMDS];

pub(super) struct Builder<D> {
    slots: Slots,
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
            scanner.run(
                window,
                &mut Running::<D, true> {
                    builder: self,
                    out,
                    sink,
                },
            )
        } else {
            scanner.run(
                window,
                &mut Running::<D, false> {
                    builder: self,
                    out,
                    sink,
                },
            )
        }
    }

    fn apply(
        &mut self,
        tokens: &[Scanned],
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        tokens
            .iter()
            .try_for_each(|token| self.rare(token, out, sink))
    }

    fn relieve(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64 {
        self.slots
            .as_flattened_mut()
            .iter_mut()
            .fold(now, |horizon, slot| {
                if let handed_on @ 1.. = out.relieve(&mut slot.track, sink) {
                    slot.rebase(handed_on);
                }
                horizon.min(slot.track.held_since())
            })
    }

    fn remaining(&mut self) -> impl Iterator<Item = &mut Track> {
        self.slots.as_flattened_mut().iter_mut().map(|slot| {
            slot.settled(|_| ());
            &mut slot.track
        })
    }
}

/// The builder during a run. Its waves keep timelines if `TIMELINE`.
struct Running<'a, D, const TIMELINE: bool> {
    builder: &'a mut Builder<D>,
    out: &'a mut Output,
    sink: &'a mut dyn Sink,
}

impl<D: Dialect, const TIMELINE: bool> Taker for Running<'_, D, TIMELINE> {
    #[inline(always)]
    fn issue(&mut self, raw: u32, time: i64) {
        Builder::<D>::issue::<TIMELINE>(&mut self.builder.slots, raw.into(), time);
    }

    #[inline(always)]
    fn inst(&mut self, raw: u32, time: i64) -> bool {
        let (slot, naming) = Builder::<D>::named(&mut self.builder.slots, raw.into(), time);
        slot.name_plain(naming, &mut self.builder.phase)
    }

    fn other(&mut self, token: &Scanned) -> Result<(), Damage> {
        self.builder.rare(token, self.out, self.sink)
    }
}

impl<D: Dialect> Builder<D> {
    pub(super) fn new(header: u64) -> Self {
        let mut slots = Slots::default();
        slots
            .iter_mut()
            .flat_map(|simd| &mut simd[SLOTS..])
            .for_each(|slot| slot.mode = Mode::Absent);
        Self {
            slots,
            phase: 15,
            header,
            dialect: PhantomData,
        }
    }

    #[inline(always)]
    fn issue<const TIMELINE: bool>(slots: &mut Slots, raw: u64, time: i64) {
        const LOW_BITS: u32 = 0x5_5555;
        // Each slot has two bits: the low one alone for a stall, the high one alone for an issue, and both
        // for an instruction that needs no unit.
        let (slots, statuses) = (
            &mut slots[field!(raw, ISSUE.SIMD) as usize % SIMDS],
            field!(raw, ISSUE.MASK) as u32,
        );
        let immediates = statuses & statuses >> 1 & LOW_BITS;
        let others = if immediates == 0 {
            statuses
        } else {
            Self::immediates(slots, immediates, statuses, time)
        };
        for bit in set_bits(others) {
            slots[bit / 2 % NAMEABLE].receive::<TIMELINE>(bit % 2 == 1, time);
        }
    }

    /// Returns the other `statuses`.
    #[cold]
    #[inline(never)]
    fn immediates(slots: &mut [Slot; NAMEABLE], mask: u32, statuses: u32, time: i64) -> u32 {
        set_bits(mask)
            .for_each(|bit| slots[bit / 2 % NAMEABLE].settled(|slot| slot.immediate(time)));
        statuses - 3 * mask
    }

    #[inline(always)]
    fn named(slots: &mut Slots, raw: u64, time: i64) -> (&mut Slot, Naming) {
        let (simd, number) = (
            field!(raw, INST.SIMD) as usize,
            field!(raw, INST.CODE) as usize,
        );
        // The SIMD's field follows the slot's.
        let index = (raw >> const { D::FORMAT.bits(Kind::INST, Field::SLOT).start }) as usize;
        let naming = Naming {
            number,
            code: &D::CODES.0[number],
            time,
            simd: simd as u32,
        };
        (
            &mut slots.as_flattened_mut()[index % (SIMDS * NAMEABLE)],
            naming,
        )
    }

    fn name(&mut self, token: &Scanned, out: &mut Output) -> Result<(), Damage> {
        let (slot, naming) = Self::named(&mut self.slots, token.raw, token.time);
        if slot.mode == Mode::Absent {
            return Err(Damage::BAD_SLOT);
        }
        if slot.mode == Mode::Empty {
            let location = Location {
                cu: out.info.cu,
                simd: naming.simd as u8,
                slot: field!(token.raw, INST.SLOT) as u8,
            };
            Self::start(
                slot,
                Wave {
                    begin: token.time,
                    location,
                    ..Wave::default()
                },
                Pc::NULL,
                out,
            );
        }
        match slot.settled(|slot| slot.name(naming, &mut self.phase)) {
            Ok(()) => {}
            Err(Unapplied::Passed(limit)) => out.summary.pass(limit),
            Err(Unapplied::NoSuchInstruction) => return Err(Damage::NO_SUCH_INSTRUCTION),
        }
        Ok(())
    }

    #[cold]
    fn start(slot: &mut Slot, wave: Wave, pc: Pc, out: &mut Output) {
        slot.settled(|slot| {
            out.start(&mut slot.track, wave, pc);
            slot.reset();
        });
    }

    #[inline(never)]
    fn rare(
        &mut self,
        token: &Scanned,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        let (raw, time) = (token.raw, token.time);
        // A register write's micro-engine is stored off by one.
        let origin = |me: u64, pipe: u64| Origin {
            me: (me as u8 + 1) & 1,
            pipe: pipe as u8,
            ..Origin::default()
        };
        match token.kind() {
            Kind::ISSUE => Self::issue::<true>(&mut self.slots, raw, time),
            Kind::INST => self.name(token, out)?,
            Kind::WAVE_START => self.wave_start(token, Self::location(raw)?, out),
            Kind::WAVE_END => self.wave_end(token, Self::location(raw)?, out, sink),
            Kind::WAVE_ALLOC => drop(Self::location(raw)?),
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
                if slot.mode == Mode::Running {
                    let pc = out.markers.translate(field!(raw, NEW_PC.PC) << 2);
                    out.check(slot.settled(|slot| slot.track.fill_anchor(pc)));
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
                    (USERDATA_REALTIME, word) => {
                        if let Some(ticks) = out.markers.realtime_word(word) {
                            out.realtime(Realtime { time, ticks }, false);
                        }
                    }
                    _ => {}
                }
            }
            Kind::PERF if field!(raw, PERF.ARRAY) == 0 => {
                let (cu, bank) = (field!(raw, PERF.CU) as u8, field!(raw, PERF.BANK) as u8);
                let first = const { D::FORMAT.bits(Kind::PERF, Field::DATA) };
                let values = [0, 1, 2, 3].map(|index| first.of(raw >> (index * first.len)) as u16);
                // The compute units are read out one a turn.
                out.samples.push(CounterSample {
                    time: time - TURN * i64::from(cu),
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
        let (cu, simd, slot) = (
            field!(raw, WAVE_END.CU),
            field!(raw, WAVE_END.SIMD),
            field!(raw, WAVE_END.SLOT),
        );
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

    fn traced(&mut self, raw: u64, location: Location, out: &Output) -> Option<&mut Slot> {
        let is_target = location.cu == out.info.cu && field!(raw, WAVE_END.ARRAY) == 0;
        is_target.then(|| &mut self.slots[usize::from(location.simd)][usize::from(location.slot)])
    }

    fn wave_start(&mut self, token: &Scanned, location: Location, out: &mut Output) {
        let (raw, time, count) = (token.raw, token.time, field!(token.raw, WAVE_START.COUNT));
        let (me, pipe) = (
            field!(raw, WAVE_START.ME) as u8,
            field!(raw, WAVE_START.PIPE) as u8,
        );
        let origin = Origin {
            me,
            pipe,
            workgroup: field!(raw, WAVE_START.GROUP) as u8,
            cluster: 0,
        };
        let pc = out.start_pc(origin);
        match self.traced(raw, location, out) {
            Some(slot) if count > MAX_THREADS => {
                return slot.settled(|slot| slot.switch_context(time));
            }
            Some(slot) if slot.mode == Mode::Empty => {
                let origin = Origin {
                    workgroup: count as u8,
                    ..origin
                };
                Self::start(
                    slot,
                    Wave {
                        begin: time,
                        location,
                        origin,
                        ..Wave::default()
                    },
                    pc,
                    out,
                );
            }
            _ => {}
        }
        if out.running(location).replace(pc).is_none() {
            out.occupancy(
                time,
                location,
                pc,
                origin,
                Occupancy::START | Occupancy::EXTENDED,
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
            if slot.mode != Mode::Running {
                return;
            }
            slot.settled(|slot| slot.end(token.time));
            out.emit(&mut slot.track, sink);
        }
        if let Some(pc) = out.running(location).take() {
            out.occupancy(
                token.time,
                location,
                out.markers.resolve_late(pc),
                Origin::default(),
                Occupancy::EXTENDED,
            );
        } else if !out.summary.lost_data() {
            // AMD's decoder dates both records 0.
            out.missed_start(location, Occupancy::EXTENDED);
            out.occupancy(
                0,
                location,
                Pc::NULL,
                Origin::default(),
                Occupancy::EXTENDED,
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
        if kind == EventKind::SAVE_CONTEXT {
            for slot in self
                .slots
                .as_flattened_mut()
                .iter_mut()
                .filter(|slot| slot.track.live)
            {
                slot.settled(|slot| slot.mode = Mode::Requested);
            }
        }
    }

    fn compute_register(token: &Scanned, origin: Origin, out: &mut Output, sink: &mut dyn Sink) {
        let (address, value) = (
            field!(token.raw, REG_CS.ADDRESS),
            field!(token.raw, REG_CS.DATA) as u32,
        );
        out.registers.write(address, value, origin);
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
