//! Builds waves from the tokens of gfx10 and later.
//!
//! AMD has these rules in the token loop of `gfx10/rdna_sqtt.cpp`.

use super::markers::USERDATA;
use super::output::Output;
use super::packed_wave::{Slot, Update};
use super::track::Track;
use super::{Build, set_bits};
use crate::sqtt::record::OccupancyFlags;
use crate::sqtt::scan::{Action, LOSS, Scanned, field, op};
use crate::sqtt::token::{Field, Kind, Token};
use crate::sqtt::wave::WaveFlags;
use crate::sqtt::{
    Category, Code, Damage, Design, Dialect, Effect, EventKind, Limit, Location, Origin, OtherSimd,
    Packed, Pc, Rate, Sink, Snapshot, Wave,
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
    covered: [Vec<Slot>; SLOTS],
    /// Slots whose finished wave was handed on before the slot was used again.
    retired: u32,
    /// The start address of each wave whose context was saved.
    saved: BTreeMap<Location, Pc>,
    header: u64,
    /// Tokens were lost, and no event has said so yet.
    lost: bool,
    /// The cluster that the next waves belong to.
    cluster: u8,
    /// The next wave is the last of its cluster.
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

// After the macros, which it uses.
mod records;

impl<D: Dialect> Build<D> for Builder<D> {
    fn apply(
        &mut self,
        tokens: &[Scanned],
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage> {
        let mut rest = tokens;
        self.route_unused_tokens(out);
        loop {
            rest = if out.whole {
                self.apply_plain::<true>(rest)
            } else {
                self.apply_plain::<false>(rest)
            };
            let [token, after @ ..] = rest else {
                return Ok(());
            };
            // The two paths leave slightly different state, so which is taken must not depend on spare memory.
            let slot = self.slots.get_mut(usize::from(token.action.slot()));
            if slot.is_some_and(|slot| slot.track.make_room()) {
                continue;
            }
            self.apply_token(token, out, sink);
            rest = after;
        }
    }

    fn flush_ready(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64 {
        let mut watermark = now;
        for (index, slot) in self.slots[..SLOTS].iter_mut().enumerate() {
            // Hardware: a wave's last `NEW_PC` can come after its end, so a finished wave is held.
            // Unlike AMD: it is held for a bounded time, and not until the slot is used again.
            if slot.is_finished() && now - slot.track.wave.end > Limit::HELD_CYCLES {
                out.emit(&mut slot.track, sink);
                slot.reset();
                self.retired |= 1 << index;
            }
            out.flush_ready(&mut slot.track, sink);
            watermark = watermark.min(slot.track.held_since());
        }
        watermark
    }

    fn remaining(&mut self) -> impl Iterator<Item = &mut Track> {
        let stacks = self.covered.iter_mut().zip(&mut self.slots);
        stacks
            .flat_map(|(covered, top)| covered.iter_mut().chain([top]))
            .map(|slot| &mut slot.track)
    }

    fn fork(&self) -> Self {
        // A slot that has had a wave is retired whenever it has none.
        let mut retired = self.retired;
        for (index, slot) in self.slots[..SLOTS].iter().enumerate() {
            retired |= u32::from(slot.track.live) << index;
        }
        Self {
            retired,
            saved: self.saved.clone(),
            ..Self::new(self.header)
        }
    }

    fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            slots,
            retired,
            saved,
            header,
            lost,
            cluster,
            cluster_ends,
            updates: _,
            covered: _,
            dialect: _,
        } = self;
        out.add((retired, saved, header, lost, cluster, cluster_ends));
        for slot in &slots[..SLOTS] {
            slot.snapshot(out);
        }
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
                    Slot::dummy()
                }
            }),
            updates: Self::updates(header),
            covered: Default::default(),
            retired: 0,
            saved: BTreeMap::new(),
            header,
            lost: false,
            cluster: 0,
            cluster_ends: false,
            dialect: PhantomData,
        }
    }

    /// The update of each operation. The header says how fast this chip is at double precision and transcendentals.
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
                // Any other operation takes the slow path. `route_unused_tokens` sets that of `op::NOTHING`.
                _ => D::CODES
                    .0
                    .get(index)
                    .map_or(Update::STALL.with_slow_path(true), coded),
            }
        })
    }

    /// Lets the fast path pass over tokens that are of no use, unless a loss or a full batch waits for the next of them.
    fn route_unused_tokens(&mut self, out: &Output) {
        self.updates[op::NOTHING] =
            Update::STALL.with_slow_path(self.lost || out.is_realtime_full());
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

    /// Applies the instruction `code`, or an operation of [`op`], to the wave in `slot`.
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
        // Hardware: the trace also has the memory instructions of the SIMD that shares this one's bus.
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
            // Unlike AMD: the wave was handed on already, so the token is lost and the summary says so.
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

    /// Applies any token, by every rule.
    fn apply_token(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        let time = token.time;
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
            Kind::READY => {
                for slot in set_bits(field!(raw, READY.MASK) as u32) {
                    self.slots[slot].ready(time);
                }
            }
            Kind::IMMED_MASK => {
                for slot in set_bits(field!(raw, IMMED_MASK.MASK) as u32) {
                    self.execute(slot, op::IMMED, time, out, sink);
                }
            }
            Kind::WAVE_START | Kind::WAVE_START_EXT => self.wave_start(token, out, sink),
            Kind::WAVE_END => self.wave_end(location!(raw, WAVE_END), time, out),
            Kind::NEW_PC => self.new_pc(token, out),
            Kind::HEADER if raw != self.header => {
                self.header = raw;
                self.updates = Self::updates(raw);
            }
            Kind::HEADER => {}
            Kind::REG => {
                let address = field!(raw, REG.ADDRESS);
                let value = field!(raw, REG.DATA) as u32;
                let is_compute = field!(raw, REG.COMPUTE) != 0;
                if is_compute {
                    out.registers.write(address, value, origin!(raw, REG));
                }
                // AMD quirk: on gfx10 the profiler's messages are looked for in compute writes too.
                if address == USERDATA && (!is_compute || Self::DESIGN.userdata_in_compute_writes) {
                    out.userdata(time, value, origin!(raw, REG), 0, sink);
                }
            }
            Kind::REG_INIT => {
                // Hardware: code 2 is a write of `DISPATCH_INITIATOR`, whose lowest bit launches the kernel.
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
                self.lost = true;
                out.summary.lost = 1;
                self.route_unused_tokens(out);
            }
            _ => {
                // AMD quirk: a loss is reported only here, with the time of the next token that has no other use.
                if core::mem::take(&mut self.lost) {
                    out.event(time, EventKind::PACKET_LOSS, sink);
                }
                out.send_realtime_if_full(sink);
                self.route_unused_tokens(out);
            }
        }
    }

    fn target(&self) -> Location {
        location!(self.header, HEADER)
    }

    /// The traced slot at `location`, if it is one.
    fn traced(&self, location: Location) -> Option<usize> {
        let simd = Location {
            slot: 0,
            ..location
        };
        (simd == self.target()).then_some(usize::from(location.slot) % SLOTS)
    }

    /// Whether the start token `raw` launches a wave on the SIMD that `header` names.
    pub(super) fn starts_traced_wave(raw: u64, header: u64) -> bool {
        let simd = Location {
            slot: 0,
            ..location!(raw, WAVE_START)
        };
        simd == location!(header, HEADER) && !(66..=89).contains(&field!(raw, WAVE_START.COUNT))
    }

    fn wave_start(&mut self, token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        let time = token.time;
        let names_group = token.kind() == Kind::WAVE_START_EXT
            && Self::DESIGN.extension_bytes
            && field!(raw, WAVE_START_EXT.LDS_FORM) == 0;
        let location = location!(raw, WAVE_START);
        let mut origin = origin!(raw, WAVE_START);
        let mut extended = OccupancyFlags::empty();
        // Hardware: from gfx12 on, one form of the long start token names the workgroup.
        if names_group {
            origin.workgroup = field!(raw, WAVE_START_EXT.GROUP) as u8;
            extended = OccupancyFlags::EXTENDED;
        }
        let mut flags = WaveFlags::empty();
        if field!(self.header, HEADER.SILENT_BARRIER_WAITS) != 0 {
            flags |= WaveFlags::SILENT_BARRIER_WAITS;
        }
        let wave = Wave {
            begin: time,
            location,
            origin,
            flags,
            ..Wave::default()
        };
        // Hardware: a count above a wave's 64 threads is a code, and the token then need not be a launch.
        match field!(raw, WAVE_START.COUNT) {
            66 | 67 | 70 | 71 => self.save(wave, extended, out),
            68 | 69 | 72..=75 => self.restore(wave, extended, out, sink),
            // AMD quirk: these codes are ignored, and the unlisted ones launch a wave.
            76..=89 => {}
            _ => self.launch(wave, extended, out, sink),
        }
    }

    fn launch(
        &mut self,
        mut wave: Wave,
        extended: OccupancyFlags,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        let pc = out.start_pc(wave.origin);
        let was_occupied = out.running(wave.location).replace(pc).is_some();
        // AMD quirk: if the end of the slot's last wave was lost, one is made up a cycle before this start.
        if was_occupied && self.lost {
            out.occupancy(
                wave.begin - 1,
                wave.location,
                Pc::NULL,
                Origin::default(),
                OccupancyFlags::empty(),
            );
        }
        // Hardware: MI400 announces a cluster in `MISC` tokens before its first and last waves.
        wave.origin.cluster = self.cluster;
        if core::mem::take(&mut self.cluster_ends) {
            self.cluster = 0;
        }
        out.occupancy(
            wave.begin,
            wave.location,
            pc,
            wave.origin,
            OccupancyFlags::START | extended,
        );
        out.double_buffered = field!(self.header, HEADER.DOUBLE_BUFFERED) != 0;
        out.send_occupancy_if_full(sink);
        let Some(index) = self.traced(wave.location) else {
            return;
        };
        // AMD quirk: each slot is a stack. A start delivers the finished waves on top, and covers an unfinished one.
        while self.slots[index].is_finished() {
            out.emit(&mut self.slots[index].track, sink);
            match self.covered[index].pop() {
                Some(covered) => self.slots[index] = covered,
                None => self.slots[index].reset(),
            }
        }
        self.push_wave(index, wave, pc, out, sink);
    }

    /// Starts `wave` in the slot `index`, in place of any wave that is still there.
    fn push_wave(
        &mut self,
        index: usize,
        wave: Wave,
        pc: Pc,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        let slot = &mut self.slots[index];
        // No token reaches a covered wave, so only the order of delivery makes it wait.
        if slot.track.live && out.whole {
            self.covered[index].push(core::mem::take(slot));
        } else if slot.track.live {
            out.emit(&mut slot.track, sink);
        }
        out.start(&mut slot.track, wave, pc);
        slot.reset();
        debug_assert!(out.whole || self.covered[index].is_empty());
        self.retired &= !(1 << index);
    }

    /// Hardware: a saved wave leaves its slot, so occupancy ends, but its instructions go on after a restore.
    fn save(&mut self, wave: Wave, extended: OccupancyFlags, out: &mut Output) {
        if let Some(index) = self.traced(wave.location)
            && self.slots[index].track.live
        {
            let slot = &mut self.slots[index];
            slot.track.wave.contexts = slot.track.wave.contexts.wrapping_add(1);
            slot.interrupt(wave.begin);
        }
        // AMD quirk: the location still counts as running.
        if let Some(pc) = *out.running(wave.location) {
            out.occupancy(wave.begin, wave.location, pc, wave.origin, extended);
            self.saved.insert(wave.location, pc);
        }
    }

    fn restore(
        &mut self,
        wave: Wave,
        extended: OccupancyFlags,
        out: &mut Output,
        sink: &mut dyn Sink,
    ) {
        if let Some(index) = self.traced(wave.location) {
            // Hardware: the wave may have been saved elsewhere, or before the trace began. Its address is unknown.
            if !self.slots[index].track.live || self.slots[index].is_finished() {
                self.push_wave(index, wave, Pc::NULL, out, sink);
            }
            let slot = &mut self.slots[index];
            slot.stretch_context_switch(wave.begin);
            // Hardware: the trap handler runs first. The wave goes on when that returns.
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
            OccupancyFlags::START | extended,
        );
    }

    fn wave_end(&mut self, location: Location, time: i64, out: &mut Output) {
        if let Some(index) = self.traced(location)
            && self.slots[index].track.live
        {
            self.slots[index].end(time);
        }
        let pc = out.running(location).take();
        // Hardware: a wave can start before the trace does. AMD quirk: it gets a start at time 0.
        if pc.is_none() {
            out.missed_start(location, OccupancyFlags::empty());
        }
        out.occupancy(
            time,
            location,
            pc.unwrap_or(Pc::NULL),
            Origin::default(),
            OccupancyFlags::empty(),
        );
    }

    fn new_pc(&mut self, token: &Scanned, out: &mut Output) {
        let layout = const { D::FORMAT.layout(Kind::NEW_PC) };
        let Some(layout) = layout else { return };
        // The scanner keeps a token's last 64 bits, and this one can be longer.
        let raw = u128::from(token.raw) << layout.bits.saturating_sub(64);
        let whole = Token { layout, raw };
        let pc = out.markers.translate(whole.get(Field::PC) << 2);
        let filled = self.slots[whole.get(Field::SLOT) as usize % SLOTS].new_pc(pc, token.time);
        out.check(filled);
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
        for (flag, kind) in events {
            if flag != 0 {
                out.event(token.time, kind, sink);
            }
        }
        // Hardware: every wave enters the trap handler to save itself, and those instructions are not the kernel's.
        if field!(raw, MISC.SAVE_CONTEXT) != 0 {
            for slot in &mut self.slots[..SLOTS] {
                slot.suspend();
            }
        }
        if field!(raw, MISC.CLUSTER_FIRST) | field!(raw, MISC.CLUSTER_LAST) != 0 {
            self.cluster = field!(raw, MISC.ID) as u8;
            self.cluster_ends = field!(raw, MISC.CLUSTER_LAST) != 0;
        }
    }
}
