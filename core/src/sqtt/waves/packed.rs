//! Builds waves from the tokens of gfx10 and later.

use super::markers::USERDATA;
use super::output::Output;
use super::packed_wave::Slot;
use super::track::Track;
use super::valu_waves::ValuWaves;
use super::{Build, set_bits};
use crate::sqtt::scan::{LOSS, Scanned, field};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{
    Category, Code, Damage, Design, Dialect, Effect, Event, EventKind, Limit, Location, Occupancy, Origin, OtherSimd,
    Packed, Pc, Rate, ShaderData, Sink, Wave,
};
use alloc::{collections::BTreeMap, vec::Vec};
use core::marker::PhantomData;

const SLOTS: usize = 32;
/// `VALU` and `IMMED_ONE` tokens get codes after the real ones, so that one path serves all three.
const VALU_CODE: usize = 512;
const IMMED_CODE: usize = 513;

/// An instruction code with the header's rates applied.
#[derive(Clone, Copy, Debug)]
struct Resolved {
    cycles: u32,
    category: Category,
    is_wait: bool,
    /// The code does nothing but add an instruction.
    plain: bool,
    /// It puts its wave first in the list of VALU waves.
    touches: bool,
}

pub(super) struct Builder<D> {
    slots: [Slot; SLOTS],
    codes: [Resolved; IMMED_CODE + 1],
    valu_waves: ValuWaves,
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
        Origin { me: field!($raw, $kind.ME) as u8, pipe: field!($raw, $kind.PIPE) as u8, ..Origin::default() }
    };
}

impl<D: Dialect> Build for Builder<D> {
    fn apply(&mut self, tokens: &[Scanned], out: &mut Output, sink: &mut dyn Sink) -> Result<(), (Scanned, Damage)> {
        let mut rest = tokens;
        while let [token, after @ ..] =
            if out.whole { self.apply_plain::<true>(rest) } else { self.apply_plain::<false>(rest) }
        {
            self.rare(token, out, sink);
            rest = after;
        }
        Ok(())
    }

    fn relieve(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64 {
        let mut horizon = now;
        for (index, slot) in self.slots.iter_mut().enumerate() {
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
        stacks.flat_map(|(buried, top)| buried.iter_mut().chain([top])).map(|slot| &mut slot.track)
    }
}

impl<D: Dialect> Builder<D> {
    const DESIGN: Packed = match D::DESIGN {
        Design::Packed(design) => design,
        Design::Issue(_) => Packed::FIRST,
    };
    const HAS_VALU_LIST: bool = D::FORMAT.bits(Kind::VALU, Field::SELECTOR).len != 0;

    pub(super) fn new(header: u64) -> Self {
        Self {
            slots: Default::default(),
            codes: Self::resolve_codes(header),
            valu_waves: ValuWaves::EMPTY,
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

    fn resolve_codes(header: u64) -> [Resolved; IMMED_CODE + 1] {
        let double = 1 << field!(header, HEADER.DP_RATE).saturating_sub(1);
        core::array::from_fn(|index| {
            let uncoded = Code::new(if index == VALU_CODE { Category::VALU } else { Category::IMMED }, 1);
            let code = D::CODES.0.get(index).unwrap_or(&uncoded);
            let rate = match code.rate {
                Rate::Fixed => 1,
                Rate::Double => double,
                Rate::SlowDouble => double << field!(header, HEADER.DP_DERATE),
                Rate::Transcendental => 4 >> field!(header, HEADER.FAST_TRANSCENDENTALS),
            };
            let opens_barrier =
                Self::DESIGN.barrier_is_open_ended && code.category == Category::IMMED && index < VALU_CODE;
            let plain = code.is_plain() && !opens_barrier;
            Resolved {
                cycles: u32::from(code.cycles) * rate,
                category: code.category,
                is_wait: code.category == Category::IMMED,
                plain,
                touches: index == VALU_CODE || index < VALU_CODE && ValuWaves::CODES.contains(&(index as u8)),
            }
        })
    }

    /// Applies tokens that only add plain instructions or stalls, and returns those from the first that does more.
    #[inline(never)]
    fn apply_plain<'a, const TIMELINE: bool>(&mut self, mut tokens: &'a [Scanned]) -> &'a [Scanned] {
        while let [token, rest @ ..] = tokens {
            if matches!(token.kind, Kind::INST | Kind::VALU | Kind::IMMED_ONE) {
                let (wave, code) = self.instruction(token);
                let (slot, code) = (&mut self.slots[usize::from(wave) % SLOTS], &self.codes[code]);
                if !code.plain || !slot.is_plain::<TIMELINE>() || !slot.track.has_room() {
                    break;
                }
                slot.execute::<TIMELINE>(code.category, code.is_wait, code.cycles.into(), token.time);
                if Self::HAS_VALU_LIST && code.touches {
                    self.valu_waves = self.valu_waves.touched(wave);
                }
            } else if let Some(slot) = self.only_plain_slot::<TIMELINE>(token) {
                slot.stall::<TIMELINE>(token.time);
            } else {
                break;
            }
            tokens = rest;
        }
        tokens
    }

    /// The slot that `token` stalls, if it is a `READY` for one plain wave.
    #[inline(always)]
    fn only_plain_slot<const TIMELINE: bool>(&mut self, token: &Scanned) -> Option<&mut Slot> {
        let mask = field!(token.raw, READY.MASK) as u32;
        let slot = &mut self.slots[mask.trailing_zeros() as usize % SLOTS];
        (token.kind == Kind::READY && mask.is_power_of_two() && slot.is_plain::<TIMELINE>()).then_some(slot)
    }

    /// The wave and code of any of the three tokens that stand for one instruction. Their order is not predictable,
    /// so this reads tables instead of branching.
    #[inline(always)]
    fn instruction(&self, token: &Scanned) -> (u8, usize) {
        const fn by_kind<T: Copy>(inst: T, valu: T, immed: T) -> [T; 4] {
            let mut table = [inst; 4];
            (table[Kind::VALU.0 as usize], table[Kind::IMMED_ONE.0 as usize]) = (valu, immed);
            table
        }
        const fn start<D: Dialect>(kind: Kind) -> u8 {
            D::FORMAT.bits(kind, Field::SLOT).start
        }
        let (raw, kind) = (token.raw, usize::from(token.kind.0) % 4);
        let starts = const { &by_kind(start::<D>(Kind::INST), start::<D>(Kind::VALU), start::<D>(Kind::IMMED_ONE)) };
        let named = (raw >> if *starts == [starts[0]; 4] { starts[0] } else { starts[kind] }) as u8 % SLOTS as u8;
        let listed = self.valu_waves.selected(field!(raw, VALU.SELECTOR));
        let code = (field!(raw, INST.CODE) as usize).max(const { &by_kind(0, VALU_CODE, IMMED_CODE) }[kind]);
        (core::hint::select_unpredictable(Self::HAS_VALU_LIST && token.kind == Kind::VALU, listed, named), code)
    }

    fn execute(&mut self, slot: usize, code: usize, time: i64, out: &mut Output, sink: &mut dyn Sink) {
        let Resolved { cycles, category, .. } = self.codes[code];
        let effect = D::CODES.0.get(code).map(|code| code.effect);
        if effect == Some(Effect::OtherSimd) {
            let record = OtherSimd { time, cycles: cycles as u16, cu: self.target().cu, category, unused: [0; 4] };
            return out.other_simd(record, sink);
        }
        let within = match effect {
            _ if self.retired >> slot & 1 != 0 => Err(Limit::LOOK_BACK),
            Some(effect) => {
                self.slots[slot].coded(category, cycles.into(), effect, time, Self::DESIGN.barrier_is_open_ended)
            }
            None => {
                self.slots[slot].uncoded(category, time);
                Ok(())
            }
        };
        out.check(within);
    }

    fn rare(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let (raw, time) = (token.raw, token.time);
        match token.kind {
            Kind::INST | Kind::VALU | Kind::IMMED_ONE => {
                let (wave, code) = self.instruction(token);
                if Self::HAS_VALU_LIST && self.codes[code].touches {
                    self.valu_waves = self.valu_waves.touched(wave);
                }
                self.execute(usize::from(wave) % SLOTS, code, time, out, sink);
            }
            Kind::READY => set_bits(field!(raw, READY.MASK) as u32).for_each(|slot| self.slots[slot].ready(time)),
            Kind::IMMED_MASK => {
                set_bits(field!(raw, IMMED_MASK.MASK) as u32)
                    .for_each(|slot| self.execute(slot, IMMED_CODE, time, out, sink));
            }
            Kind::WAVE_START | Kind::WAVE_START_EXT => self.wave_start(token, out, sink),
            Kind::WAVE_END => self.wave_end(location!(raw, WAVE_END), time, out),
            Kind::NEW_PC => self.new_pc(token, out),
            Kind::HEADER if raw != self.header => (self.header, self.codes) = (raw, Self::resolve_codes(raw)),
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
                    out.dispatch(time, origin!(raw, REG_INIT), Self::DESIGN.vgpr_granule, sink);
                }
            }
            Kind::EVENT => Self::event(token, out, sink),
            Kind::MISC => self.misc(token, out, sink),
            Kind::SHADER_DATA | Kind::SHADER_DATA_SHORT => Self::shader_data(token, out, sink),
            LOSS => (self.lost, out.summary.lost) = (true, 1),
            _ => {
                // AMD's decoder reports a loss only here, at the next token that it has no other use for.
                if core::mem::take(&mut self.lost) {
                    out.event(time, EventKind::PACKET_LOSS, sink);
                }
                out.send_realtime_if_full(sink);
            }
        }
    }

    fn target(&self) -> Location {
        location!(self.header, HEADER)
    }

    /// The traced slot at `location`, if it is one.
    fn traced(&self, location: Location) -> Option<usize> {
        (Location { slot: 0, ..location } == self.target()).then_some(usize::from(location.slot) % SLOTS)
    }

    fn wave_start(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let (raw, time) = (token.raw, token.time);
        let names_group = token.kind == Kind::WAVE_START_EXT
            && Self::DESIGN.extension_bytes
            && field!(raw, WAVE_START_EXT.LDS_FORM) == 0;
        let (extended, workgroup) =
            if names_group { (Occupancy::EXTENDED, field!(raw, WAVE_START_EXT.GROUP) as u8) } else { (0, 0) };
        let (location, origin) = (location!(raw, WAVE_START), Origin { workgroup, ..origin!(raw, WAVE_START) });
        let silent = field!(self.header, HEADER.SILENT_BARRIER_WAITS) != 0;
        let flags = if silent { Wave::SILENT_BARRIER_WAITS } else { 0 };
        let wave = Wave { begin: time, location, origin, flags, ..Wave::default() };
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
            out.occupancy(wave.begin - 1, wave.location, Pc::NULL, Origin::default(), 0);
        }
        wave.origin.cluster = self.cluster;
        if core::mem::take(&mut self.cluster_ends) {
            self.cluster = 0;
        }
        out.occupancy(wave.begin, wave.location, pc, wave.origin, Occupancy::START | extended);
        out.double_buffered = field!(self.header, HEADER.DOUBLE_BUFFERED) != 0;
        out.send_occupancy_if_full(sink);
        let Some(index) = self.traced(wave.location) else { return };
        while self.slots[index].is_finished() {
            out.emit(&mut self.slots[index].track, sink);
            match self.buried[index].pop() {
                Some(buried) => self.slots[index] = buried,
                None => self.slots[index].reset(),
            }
        }
        self.push_wave(index, wave, pc, out, sink);
    }

    fn push_wave(&mut self, index: usize, wave: Wave, pc: Pc, out: &mut Output, sink: &mut dyn Sink) {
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
        if let Some(slot) =
            self.traced(wave.location).map(|index| &mut self.slots[index]).filter(|slot| slot.track.live)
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
        out.occupancy(wave.begin, wave.location, pc, wave.origin, Occupancy::START | extended);
    }

    fn wave_end(&mut self, location: Location, time: i64, out: &mut Output) {
        if let Some(index) = self.traced(location).filter(|&index| self.slots[index].track.live) {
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
        let flags = Event::PER_PIPE | (field!(token.raw, EVENT.BOTTOM_OF_PIPE) as u8 * Event::BOTTOM_OF_PIPE);
        out.pipe_event(Event { time: token.time, kind, flags, ..Event::default() }, origin!(token.raw, EVENT), sink);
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
            self.slots.iter_mut().for_each(Slot::suspend);
        }
        if field!(raw, MISC.CLUSTER_FIRST) | field!(raw, MISC.CLUSTER_LAST) != 0 {
            (self.cluster, self.cluster_ends) = (field!(raw, MISC.ID) as u8, field!(raw, MISC.CLUSTER_LAST) != 0);
        }
    }

    fn shader_data(token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        if Self::DESIGN.drops_exec_data && field!(raw, SHADER_DATA.EXEC_FORM) != 0 {
            return;
        }
        let (value, source, form) = match token.kind {
            Kind::SHADER_DATA => (field!(raw, SHADER_DATA.DATA), field!(raw, SHADER_DATA.SOURCE), 0),
            _ => (field!(raw, SHADER_DATA_SHORT.DATA), field!(raw, SHADER_DATA_SHORT.SOURCE), ShaderData::IMMEDIATE),
        };
        let flags = form | if source != 0 { ShaderData::PRIVILEGED } else { 0 };
        let location = location!(raw, SHADER_DATA);
        out.shader_data(ShaderData { time: token.time, value: value as u32, location, flags }, sink);
    }
}
