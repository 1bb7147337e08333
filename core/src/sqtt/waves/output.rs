//! What both designs share: registers, markers, who runs where, and the delivery of records and waves.
//!
//! AMD has these rules in `trace_parser.hpp` and in each design's token loop.

use super::markers::{Markers, Message};
use super::registers::Registers;
use super::samples::Samples;
use super::track::Track;
use crate::sqtt::record::OccupancyFlags;
use crate::sqtt::{
    Event, EventKind, Limit, Location, Occupancy, Origin, OtherSimd, Pc, Piece, Realtime, Records,
    ShaderData, Sink, Snapshot, Summary, TraceInfo, Wave,
};
use alloc::vec::Vec;

/// AMD's decoder sends a batch early when it has this many records.
const FULL_BATCH: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Output {
    pub(super) info: TraceInfo,
    /// Waves are handed on in one piece, and records in the batches of AMD's decoder.
    pub(super) whole: bool,
    pub(super) double_buffered: bool,
    pub(super) summary: Summary,
    pub(super) registers: Registers,
    pub(super) markers: Markers,
    pub(super) samples: Samples,
    /// The start address of the wave in each occupied slot.
    running: Vec<Option<Pc>>,
    /// Starts that the trace missed. They go before the batch, latest first.
    missed_starts: Vec<Occupancy>,
    occupancy: Vec<Occupancy>,
    realtime: Vec<Realtime>,
    shader_data: Vec<ShaderData>,
    other_simd: Vec<OtherSimd>,
    waves: u64,
    /// This is a fork that has not come to its first seam.
    pub(super) is_warming_up: bool,
    /// The greatest [age](Track::age) of a wave since the last seam.
    pub(super) oldest: u64,
}

fn send<T>(batch: &mut Vec<T>, records: impl Fn(&[T]) -> Records<'_>, sink: &mut dyn Sink) {
    if !batch.is_empty() {
        sink.records(records(batch));
        batch.clear();
    }
}

impl Output {
    pub(super) fn new(info: TraceInfo, whole: bool) -> Self {
        Self {
            info,
            whole,
            ..Self::default()
        }
    }

    /// A copy in which no wave runs, and `skipped_waves` more have started. Whole waves have no forks.
    pub(super) fn fork(&self, skipped_waves: u64) -> Option<Self> {
        (!self.whole).then(|| Self {
            double_buffered: self.double_buffered,
            summary: self.summary,
            registers: self.registers.clone(),
            markers: self.markers.clone(),
            samples: self.samples.clone(),
            realtime: self.realtime.clone(),
            waves: self.waves + skipped_waves,
            is_warming_up: true,
            ..Self::new(self.info, false)
        })
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            double_buffered,
            summary,
            registers,
            markers,
            samples,
            running,
            missed_starts,
            occupancy,
            realtime,
            shader_data,
            other_simd,
            waves,
            info: _,
            whole: _,
            is_warming_up: _,
            oldest: _,
        } = self;
        out.add((double_buffered, registers, markers, waves));
        let occupied = |(index, pc): (usize, &Option<Pc>)| Some((index, (*pc)?));
        out.add_each(running.iter().enumerate().filter_map(occupied));
        samples.snapshot(out);
        out.add_plain(&[*summary]);
        out.add_plain(missed_starts);
        out.add_plain(occupancy);
        out.add_plain(realtime);
        out.add_plain(shader_data);
        out.add_plain(other_simd);
    }

    /// Notes in the summary a cap that was passed.
    pub(super) fn check(&mut self, within: Result<(), Limit>) {
        if let Err(limit) = within {
            self.summary.pass(limit);
        }
    }

    pub(super) fn start_pc(&self, origin: Origin) -> Pc {
        self.markers.translate(self.registers.program(origin))
    }

    /// The start address of the wave at `location`, if one is there.
    pub(super) fn running(&mut self, location: Location) -> &mut Option<Pc> {
        let cu = usize::from(location.cu & 0x7f) << 1 | usize::from(location.cu >> 7);
        let index = (cu << 2 | usize::from(location.simd)) << 5 | usize::from(location.slot);
        if index >= self.running.len() {
            self.running.resize((index + 1).next_power_of_two(), None);
        }
        &mut self.running[index]
    }

    pub(super) fn occupancy(
        &mut self,
        time: i64,
        location: Location,
        pc: Pc,
        origin: Origin,
        flags: OccupancyFlags,
    ) {
        self.occupancy.push(Occupancy {
            pc,
            time,
            location,
            origin,
            flags,
        });
    }

    pub(super) fn missed_start(&mut self, location: Location, flags: OccupancyFlags) {
        self.missed_starts.push(Occupancy {
            location,
            flags: flags | OccupancyFlags::START,
            ..Occupancy::default()
        });
    }

    pub(super) fn send_occupancy_if_full(&mut self, sink: &mut dyn Sink) {
        // AMD quirk: occupancy goes out early only from a trace with several buffers.
        if self.double_buffered && self.occupancy.len() + self.missed_starts.len() >= FULL_BATCH {
            self.send_occupancy(sink);
        }
    }

    fn send_occupancy(&mut self, sink: &mut dyn Sink) {
        self.occupancy
            .splice(..0, self.missed_starts.drain(..).rev());
        for record in &mut self.occupancy {
            // Code that was loaded before the trace began can be announced after its first waves started.
            let resolved = self.markers.resolve_late(record.pc);
            if resolved.code_object != 0 {
                record.pc = resolved;
            }
        }
        send(&mut self.occupancy, |batch| Records::Occupancy(batch), sink);
    }

    /// Adds a clock pair.
    ///
    /// AMD quirk: with `merge`, one that does not advance both clocks is averaged into the one before.
    pub(super) fn realtime(&mut self, sample: Realtime, merge: bool) {
        match self.realtime.last_mut() {
            Some(last) if merge && (last.time >= sample.time || last.ticks >= sample.ticks) => {
                *last = Realtime {
                    time: last.time.midpoint(sample.time),
                    ticks: last.ticks.midpoint(sample.ticks),
                };
            }
            _ => self.realtime.push(sample),
        }
    }

    pub(super) fn is_realtime_full(&self) -> bool {
        self.realtime.len() >= FULL_BATCH
    }

    pub(super) fn send_realtime_if_full(&mut self, sink: &mut dyn Sink) {
        if self.is_realtime_full() {
            send(&mut self.realtime, |batch| Records::Realtime(batch), sink);
        }
    }

    pub(super) fn shader_data(&mut self, record: ShaderData, sink: &mut dyn Sink) {
        self.shader_data.push(record);
        if self.shader_data.len() >= FULL_BATCH {
            send(
                &mut self.shader_data,
                |batch| Records::ShaderData(batch),
                sink,
            );
        }
    }

    pub(super) fn other_simd(&mut self, record: OtherSimd, sink: &mut dyn Sink) {
        self.other_simd.push(record);
        if self.other_simd.len() >= FULL_BATCH {
            send(
                &mut self.other_simd,
                |batch| Records::OtherSimd(batch),
                sink,
            );
        }
    }

    /// Sends an event that belongs to no pipe.
    pub(super) fn event(&mut self, time: i64, kind: EventKind, sink: &mut dyn Sink) {
        self.summary.lost |= u8::from(kind == EventKind::PACKET_LOSS);
        self.pipe_event(
            Event {
                time,
                kind,
                ..Event::default()
            },
            Origin::default(),
            sink,
        );
    }

    pub(super) fn pipe_event(&self, event: Event, origin: Origin, sink: &mut dyn Sink) {
        sink.records(Records::Events(&[Event {
            me: origin.me & 1,
            pipe: origin.pipe,
            ..event
        }]));
    }

    pub(super) fn dispatch(
        &self,
        time: i64,
        origin: Origin,
        vgpr_granule: u8,
        sink: &mut dyn Sink,
    ) {
        let dispatch =
            self.registers
                .dispatch(time, origin, self.start_pc(origin), self.info, vgpr_granule);
        sink.records(Records::Dispatches(&[dispatch]));
    }

    /// Takes a word of the profiler's messages. The events that it causes get `flags`.
    pub(super) fn userdata(
        &mut self,
        time: i64,
        word: u32,
        origin: Origin,
        flags: u8,
        sink: &mut dyn Sink,
    ) {
        match self.markers.word(word, origin.source()) {
            Some(Message::CodeObject(kind, id)) => {
                // AMD quirk: the event has only the low 32 bits of the id.
                self.pipe_event(
                    Event {
                        time,
                        kind,
                        payload: id as u32,
                        flags,
                        ..Event::default()
                    },
                    origin,
                    sink,
                );
            }
            Some(Message::RealtimeHz(hertz)) => self.summary.realtime_hz = hertz,
            Some(Message::CounterInterval(cycles)) => {
                let filled = self.samples.set_interval(cycles);
                self.check(filled);
            }
            Some(Message::Passed(limit)) => self.summary.pass(limit),
            None => {}
        }
    }

    /// Starts a traced wave in `track`.
    pub(super) fn start(&mut self, track: &mut Track, wave: Wave, pc: Pc) {
        track.start(
            Wave {
                serial: self.waves,
                ..wave
            },
            pc,
            self.whole,
        );
        self.waves += 1;
    }

    /// Hands on the rest of a wave, and empties its slot.
    pub(super) fn emit(&mut self, track: &mut Track, sink: &mut dyn Sink) {
        debug_assert!(track.live, "a wave is handed on once");
        self.deliver(track, None, sink);
        track.live = false;
    }

    /// Hands on the instructions that no later token can change, and returns how many.
    pub(super) fn flush_ready(&mut self, track: &mut Track, sink: &mut dyn Sink) -> usize {
        if !track.live {
            return 0;
        }
        track.age += 1;
        self.oldest = self.oldest.max(track.age);
        let Some(surplus) = track.surplus() else {
            return 0;
        };
        let taken = self
            .deliver(track, Some(surplus), sink)
            .clamp(surplus, track.instructions.len());
        // A marker that comes later can no longer resolve this address. `close` says so if one does.
        if let Some(first) = track.anchors.first()
            && first.pc.code_object == 0
            && first.pc.address != 0
        {
            self.markers.handed_on_bare.get_or_insert(first.pc.address);
        }
        let forgotten = track.forget(taken);
        self.check(forgotten);
        taken
    }

    fn deliver(&mut self, track: &mut Track, ready: Option<usize>, sink: &mut dyn Sink) -> usize {
        for anchor in &mut track.anchors {
            anchor.pc = self.markers.resolve_late(anchor.pc);
        }
        sink.piece(Piece::new(
            track.wave,
            &mut track.instructions,
            ready,
            &track.anchors,
            &track.timeline,
        ))
    }

    /// Sends every batch. Until the `end`, the last clock pair stays, since the next may be merged into it.
    pub(super) fn flush(&mut self, end: bool, sink: &mut dyn Sink) {
        self.send_occupancy(sink);
        let kept = if end { None } else { self.realtime.pop() };
        send(&mut self.realtime, |batch| Records::Realtime(batch), sink);
        self.realtime.extend(kept);
        send(
            &mut self.shader_data,
            |batch| Records::ShaderData(batch),
            sink,
        );
        send(
            &mut self.other_simd,
            |batch| Records::OtherSimd(batch),
            sink,
        );
        if !end {
            send(
                &mut self.samples.list,
                |batch| Records::Counters(batch),
                sink,
            );
        }
    }

    /// Sends the counters, which come last, and completes the scanner's summary.
    pub(super) fn close(&mut self, scanned: Summary, sink: &mut dyn Sink) -> Summary {
        self.samples.close();
        send(
            &mut self.samples.list,
            |batch| Records::Counters(batch),
            sink,
        );
        if self.markers.came_late() {
            self.summary.pass(Limit::LATE_MARKER);
        }
        self.summary_with(scanned)
    }

    /// The scanner's summary, completed.
    pub(super) fn summary_with(&self, scanned: Summary) -> Summary {
        let Summary {
            realtime_hz,
            matrix_instructions,
            limits,
            lost,
            ..
        } = self.summary;
        Summary {
            realtime_hz,
            matrix_instructions,
            counter_interval: self.samples.interval,
            limits: limits | scanned.limits,
            lost,
            ..scanned
        }
    }
}
