//! Builds waves from the tokens of gfx10 and later.

use super::markers::USERDATA;
use super::output::Output;
use super::packed_wave::{Slot, Update};
use super::track::Track;
use super::{Build, set_bits};
use crate::sqtt::scan::{Action, LOSS, Scanned, field, op};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{
    Category, Code, Damage, Design, Dialect, Effect, Event, EventKind, Limit, Location, Occupancy,
    Origin, OtherSimd, Packed, Pc, Rate, ShaderData, Sink, Wave,
};
use alloc::{collections::BTreeMap, vec::Vec};
use core::marker::PhantomData;

const SLOTS: usize = Action::NO_SLOT;

pub(super) struct Builder<D> {
    /// The last is for [`Action::NO_SLOT`].
    slots: [Slot; SLOTS + 1],
    /// By operation, with the header's rates applied.
    updates: [Update; op::COUNT],
    /// Waves whose slot was taken before they were delivered. Only whole waves wait here.
    buried: [Vec<Slot>; SLOTS],
    /// Slots whose finished wave was handed on before the slot was used again.
    retired: u32,
    saved: BTreeMap<Location, Pc>,
    header: u64,
    lost: bool,
    cluster: u8,
    cluster_ends: bool,
    dialect: PhantomData<fn() -> D>,
}

/// The location fields of a `$kind` token.
macro_rules! location {
    ($raw:expr, $kind:ident) => {
        Location {
            cu: (field!($raw, $kind.ARRAY) << 7 | field!($raw, $kind.CU)) as u8,
            simd: field!($raw, $kind.SIMD) as u8,
            slot: field!($raw, $kind.SLOT) as u8,
        }
    };
}

macro_rules! origin {
    ($raw:expr, $kind:ident) => {
        Origin {
            me: field!($raw, $kind.ME) as u8,
            pipe: field!($raw, $kind.PIPE) as u8,
            ..Origin::default()
        }
    };
}

impl<D: Dialect> Build<D> for Builder<D> {
    fn apply(
        &mut self,
        tokens: &[Scanned],
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        let mut rest = tokens;
        self.heed_idle_tokens(out);
        while let [token, after @ ..] = if out.whole {
            self.apply_plain::<true>(rest)
        } else {
            self.apply_plain::<false>(rest)
        } {
            self.rare(token, out, sink);
            rest = after;
        }
        Ok(())
    }

    fn relieve(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64 {
        let mut horizon = now;
        for (index, slot) in self.slots[..SLOTS].iter_mut().enumerate() {
            if slot.is_finished() && now - slot.track.wave.end > Limit::HELD_CYCLES {
                out.emit(&mut slot.track, sink);
                slot.reset();
                self.retired |= 1 << index;
            }
            out.relieve(&mut slot.track, sink);
            horizon = horizon.min(slot.track.held_since());
        }
        horizon
    }

    fn remaining(&mut self) -> impl Iterator<Item = &mut Track> {
        let stacks = self.buried.iter_mut().zip(&mut self.slots);
        stacks
            .flat_map(|(buried, top)| buried.iter_mut().chain([top]))
            .map(|slot| &mut slot.track)
    }
}

impl<D: Dialect> Builder<D> {
    const DESIGN: Packed = match D::DESIGN {
        Design::Packed(design) => design,
        Design::Issue(_) => Packed::UNUSED,
    };

    pub(super) fn new(header: u64) -> Self {
        Self {
            slots: core::array::from_fn(|index| {
                if index < SLOTS {
                    Slot::default()
                } else {
                    Slot::nobody()
                }
            }),
            updates: Self::updates(header),
            buried: Default::default(),
            retired: 0,
            saved: BTreeMap::new(),
            header,
            lost: false,
            cluster: 0,
            cluster_ends: false,
            dialect: PhantomData,
        }
    }

    fn updates(header: u64) -> [Update; op::COUNT] {
        let double = 1 << field!(header, HEADER.DP_RATE).saturating_sub(1);
        let coded = |code: &Code| {
            let rate = match code.rate {
                Rate::Fixed => 1,
                Rate::Double => double,
                Rate::SlowDouble => double << field!(header, HEADER.DP_DERATE),
                Rate::Transcendental => 4 >> field!(header, HEADER.FAST_TRANSCENDENTALS),
            };
            Update::coded(
                code,
                u32::from(code.cycles) * rate,
                Self::DESIGN.barrier_is_open_ended,
            )
        };
        core::array::from_fn(|index| {
            match index {
                op::VALU => Update::instruction(Category::VALU, 1),
                op::IMMED => Update::instruction(Category::IMMED, 1),
                op::READY => Update::STALL,
                // See `heed_idle_tokens`.
                _ => D::CODES
                    .0
                    .get(index)
                    .map_or(Update::STALL.with_more(true), coded),
            }
        })
    }

    /// Tokens that are of no use are passed over, unless something waits for the next of them.
    fn heed_idle_tokens(&mut self, out: &Output) {
        self.updates[op::NOTHING] = Update::STALL.with_more(self.lost || out.is_realtime_full());
    }

    /// Applies tokens that are only an update of one wave, and returns those from the first that does more.
    #[inline(never)]
    fn apply_plain<'a, const TIMELINE: bool>(
        &mut self,
        mut tokens: &'a [Scanned],
    ) -> &'a [Scanned] {
        while let [token, rest @ ..] = tokens {
            let Some(update) = self.updates.get(token.action.op()) else {
                break;
            };
            let Some(slot) = self.slots.get_mut(usize::from(token.action.slot())) else {
                break;
            };
            if !slot.try_update::<TIMELINE>(update, token.time, Self::DESIGN.barrier_is_open_ended)
            {
                break;
            }
            tokens = rest;
        }
        tokens
    }

    fn execute(
        &mut self,
        slot: usize,
        code: usize,
        time: i64,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        let Update {
            category, cycles, ..
        } = self.updates[code];
        let effect = D::CODES.0.get(code).map(|code| code.effect);
        if effect == Some(Effect::OtherSimd) {
            let record = OtherSimd {
                time,
                cycles: cycles as u16,
                cu: self.target().cu,
                category,
                unused: [0; 4],
            };
            return out.other_simd(record, sink);
        }
        let within = match effect {
            _ if self.retired >> slot & 1 != 0 => Err(Limit::LOOK_BACK),
            Some(effect) => self.slots[slot].coded(
                category,
                cycles,
                effect,
                time,
                Self::DESIGN.barrier_is_open_ended,
            ),
            None => {
                self.slots[slot].uncoded(category, time);
                Ok(())
            }
        };
        out.check(within);
    }

    fn rare(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let (raw, time) = (token.raw, token.time);
        match token.kind() {
            Kind::INST | Kind::VALU | Kind::IMMED_ONE => {
                self.execute(
                    usize::from(token.action.slot()) % SLOTS,
                    token.action.op(),
                    time,
                    out,
                    sink,
                );
            }
            Kind::READY => set_bits(field!(raw, READY.MASK) as u32)
                .for_each(|slot| self.slots[slot].ready(time)),
            Kind::IMMED_MASK => {
                set_bits(field!(raw, IMMED_MASK.MASK) as u32)
                    .for_each(|slot| self.execute(slot, op::IMMED, time, out, sink));
            }
            Kind::WAVE_START | Kind::WAVE_START_EXT => self.wave_start(token, out, sink),
            Kind::WAVE_END => self.wave_end(location!(raw, WAVE_END), time, out),
            Kind::NEW_PC => self.new_pc(token, out),
            Kind::HEADER if raw != self.header => {
                (self.header, self.updates) = (raw, Self::updates(raw))
            }
            Kind::HEADER => {}
            Kind::REG => {
                let (address, value) = (field!(raw, REG.ADDRESS), field!(raw, REG.DATA) as u32);
                let is_compute = field!(raw, REG.COMPUTE) != 0;
                if is_compute {
                    out.registers.write(address, value, origin!(raw, REG));
                }
                if address == USERDATA && (!is_compute || Self::DESIGN.userdata_in_compute_writes) {
                    out.userdata(time, value, origin!(raw, REG), 0, sink);
                }
            }
            Kind::REG_INIT => {
                if field!(raw, REG_INIT.CODE) == 2 && field!(raw, REG_INIT.DATA) & 1 != 0 {
                    out.dispatch(
                        time,
                        origin!(raw, REG_INIT),
                        Self::DESIGN.vgpr_granule,
                        sink,
                    );
                }
            }
            Kind::EVENT => Self::event(token, out, sink),
            Kind::MISC => self.misc(token, out, sink),
            Kind::SHADER_DATA | Kind::SHADER_DATA_SHORT => Self::shader_data(token, out, sink),
            LOSS => {
                (self.lost, out.summary.lost) = (true, 1);
                self.heed_idle_tokens(out);
            }
            _ => {
                // AMD's decoder reports a loss only here, at the next token that it has no other use for.
                if core::mem::take(&mut self.lost) {
                    out.event(time, EventKind::PACKET_LOSS, sink);
                }
                out.send_realtime_if_full(sink);
                self.heed_idle_tokens(out);
            }
        }
    }

    fn target(&self) -> Location {
        location!(self.header, HEADER)
    }

    /// The traced slot at `location`, if it is one.
    fn traced(&self, location: Location) -> Option<usize> {
        (Location {
            slot: 0,
            ..location
        } == self.target())
        .then_some(usize::from(location.slot) % SLOTS)
    }

    fn wave_start(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let (raw, time) = (token.raw, token.time);
        let names_group = token.kind() == Kind::WAVE_START_EXT
            && Self::DESIGN.extension_bytes
            && field!(raw, WAVE_START_EXT.LDS_FORM) == 0;
        let (extended, workgroup) = if names_group {
            (Occupancy::EXTENDED, field!(raw, WAVE_START_EXT.GROUP) as u8)
        } else {
            (0, 0)
        };
        let (location, origin) = (
            location!(raw, WAVE_START),
            Origin {
                workgroup,
                ..origin!(raw, WAVE_START)
            },
        );
        let silent = field!(self.header, HEADER.SILENT_BARRIER_WAITS) != 0;
        let flags = if silent {
            Wave::SILENT_BARRIER_WAITS
        } else {
            0
        };
        let wave = Wave {
            begin: time,
            location,
            origin,
            flags,
            ..Wave::default()
        };
        match field!(raw, WAVE_START.COUNT) {
            66 | 67 | 70 | 71 => self.save(wave, extended, out),
            68 | 69 | 72..=75 => self.restore(wave, extended, out, sink),
            76..=89 => {}
            _ => self.launch(wave, extended, out, sink),
        }
    }

    fn launch(&mut self, mut wave: Wave, extended: u8, out: &mut Output, sink: &mut dyn Sink) {
        let pc = out.start_pc(wave.origin);
        if out.running(wave.location).replace(pc).is_some() && self.lost {
            out.occupancy(
                wave.begin - 1,
                wave.location,
                Pc::NULL,
                Origin::default(),
                0,
            );
        }
        wave.origin.cluster = self.cluster;
        if core::mem::take(&mut self.cluster_ends) {
            self.cluster = 0;
        }
        out.occupancy(
            wave.begin,
            wave.location,
            pc,
            wave.origin,
            Occupancy::START | extended,
        );
        out.double_buffered = field!(self.header, HEADER.DOUBLE_BUFFERED) != 0;
        out.send_occupancy_if_full(sink);
        let Some(index) = self.traced(wave.location) else {
            return;
        };
        while self.slots[index].is_finished() {
            out.emit(&mut self.slots[index].track, sink);
            match self.buried[index].pop() {
                Some(buried) => self.slots[index] = buried,
                None => self.slots[index].reset(),
            }
        }
        self.push_wave(index, wave, pc, out, sink);
    }

    fn push_wave(
        &mut self,
        index: usize,
        wave: Wave,
        pc: Pc,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        let slot = &mut self.slots[index];
        // No token reaches a buried wave, so only the order of delivery makes it wait.
        if slot.track.live && out.whole {
            self.buried[index].push(core::mem::take(slot));
        } else if slot.track.live {
            out.emit(&mut slot.track, sink);
        }
        out.start(&mut slot.track, wave, pc);
        slot.reset();
        self.retired &= !(1 << index);
    }

    fn save(&mut self, wave: Wave, extended: u8, out: &mut Output) {
        if let Some(slot) = self
            .traced(wave.location)
            .map(|index| &mut self.slots[index])
            .filter(|slot| slot.track.live)
        {
            slot.track.wave.contexts = slot.track.wave.contexts.wrapping_add(1);
            slot.interrupt(wave.begin);
        }
        if let Some(pc) = *out.running(wave.location) {
            out.occupancy(wave.begin, wave.location, pc, wave.origin, extended);
            self.saved.insert(wave.location, pc);
        }
    }

    fn restore(&mut self, wave: Wave, extended: u8, out: &mut Output, sink: &mut dyn Sink) {
        if let Some(index) = self.traced(wave.location) {
            if !self.slots[index].track.live || self.slots[index].is_finished() {
                self.push_wave(index, wave, Pc::NULL, out, sink);
            }
            let slot = &mut self.slots[index];
            slot.stretch_context_switch(wave.begin);
            slot.suspend();
            slot.track.wave.contexts = slot.track.wave.contexts.wrapping_add(1);
        }
        let pc = self.saved.remove(&wave.location).unwrap_or(Pc::NULL);
        *out.running(wave.location) = Some(pc);
        out.occupancy(
            wave.begin,
            wave.location,
            pc,
            wave.origin,
            Occupancy::START | extended,
        );
    }

    fn wave_end(&mut self, location: Location, time: i64, out: &mut Output) {
        if let Some(index) = self
            .traced(location)
            .filter(|&index| self.slots[index].track.live)
        {
            self.slots[index].end(time);
        }
        let pc = out.running(location).take();
        if pc.is_none() {
            out.missed_start(location, 0);
        }
        out.occupancy(time, location, pc.unwrap_or(Pc::NULL), Origin::default(), 0);
    }

    fn new_pc(&mut self, token: &Scanned, out: &mut Output) {
        let layout = const { D::FORMAT.layout(Kind::NEW_PC) };
        let Some(layout) = layout else { return };
        let raw = u128::from(token.raw) << layout.bits.saturating_sub(64);
        let whole = crate::sqtt::token::Token { layout, raw };
        let pc = out.markers.translate(whole.get(Field::PC) << 2);
        let filled = self.slots[whole.get(Field::SLOT) as usize % SLOTS].new_pc(pc, token.time);
        out.check(filled);
    }

    fn event(token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let kind = match field!(token.raw, EVENT.ID) {
            0x07 => EventKind::CS_PARTIAL_FLUSH,
            0x04 | 0x06 | 0x14 | 0x16 => EventKind::CACHE_FLUSH,
            0x28 => EventKind::BOTTOM_OF_PIPE,
            0x36 => EventKind::TRACE_FLUSH,
            _ => return,
        };
        let flags = Event::PER_PIPE
            | (field!(token.raw, EVENT.BOTTOM_OF_PIPE) as u8 * Event::BOTTOM_OF_PIPE);
        out.pipe_event(
            Event {
                time: token.time,
                kind,
                flags,
                ..Event::default()
            },
            origin!(token.raw, EVENT),
            sink,
        );
    }

    fn misc(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        let events = [
            (field!(raw, MISC.LOST), EventKind::PACKET_LOSS),
            (field!(raw, MISC.SAVE_CONTEXT), EventKind::SAVE_CONTEXT),
            (field!(raw, MISC.STALL_BEGIN), EventKind::TRACE_STALL_BEGIN),
            (field!(raw, MISC.STALL_END), EventKind::TRACE_STALL_END),
            (field!(raw, MISC.DIDT_BEGIN), EventKind::DIDT_STALL_BEGIN),
            (field!(raw, MISC.DIDT_END), EventKind::DIDT_STALL_END),
            (field!(raw, MISC.GC_RINSE), EventKind::GC_RINSE),
            (field!(raw, MISC.SPM_SAMPLE), EventKind::SPM_SAMPLE),
        ];
        for (_, kind) in events.into_iter().filter(|(flag, _)| *flag != 0) {
            out.event(token.time, kind, sink);
        }
        if field!(raw, MISC.SAVE_CONTEXT) != 0 {
            self.slots[..SLOTS].iter_mut().for_each(Slot::suspend);
        }
        if field!(raw, MISC.CLUSTER_FIRST) | field!(raw, MISC.CLUSTER_LAST) != 0 {
            (self.cluster, self.cluster_ends) = (
                field!(raw, MISC.ID) as u8,
                field!(raw, MISC.CLUSTER_LAST) != 0,
            );
        }
    }

    fn shader_data(token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        if Self::DESIGN.drops_exec_data && field!(raw, SHADER_DATA.EXEC_FORM) != 0 {
            return;
        }
        let (value, source, form) = match token.kind() {
            Kind::SHADER_DATA => (
                field!(raw, SHADER_DATA.DATA),
                field!(raw, SHADER_DATA.SOURCE),
                0,
            ),
            _ => (
                field!(raw, SHADER_DATA_SHORT.DATA),
                field!(raw, SHADER_DATA_SHORT.SOURCE),
                ShaderData::IMMEDIATE,
            ),
        };
        let flags = form
            | if source != 0 {
                ShaderData::PRIVILEGED
            } else {
                0
            };
        let location = location!(raw, SHADER_DATA);
        out.shader_data(
            ShaderData {
                time: token.time,
                value: value as u32,
                location,
                flags,
            },
            sink,
        );
    }
}
