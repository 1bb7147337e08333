//! The observer that drives the pass for one shader engine, and decides when time is attributed.

mod ranges;

use super::barriers::BarrierStays;
use super::busy::PAGE_SLOTS;
use super::idle::IdleSlots;
use super::lines::LineTable;
use super::occupancy::Residents;
use super::readings::Readings;
use super::regions::Regions;
use super::scopes::{ScopeSums, Scopes};
use super::simd::Simd;
use super::stalls::PipeStalls;
use super::steps::ChunkNotes;
use super::units::{UnitSums, Units};
use super::watch::waits;
use super::wave::{Follower, WaveState};
use super::{Clock, Curve, Gpu, Histogram, PassOptions, RegionSums, SIMDS, Sampled, Sums, Watched};
use crate::decode::{Code, Divisible, Observer, Stitched};
use crate::markers::Markers;
use crate::report::model::{self, Accumulator, WaveId};
use ranges::{TraceSums, WaveSums};
use std::sync::Arc;
use wavetap_core::sqtt::{self, Records, Summary, TraceInfo};
use wavetap_core::{Family, Gfx};

/// The most gaps that may be held back for a wave that is behind.
pub(in crate::report) const MAX_HELD: usize = 1 << 20;
/// The most pages of busy issue slots that may be held back for it.
const MAX_PAGES: usize = 1 << 13;
pub(in crate::report) const MAX_HELD_SLOTS: i64 = MAX_PAGES as i64 * PAGE_SLOTS;
/// The fewest new gaps that are worth an attribution.
const BATCH: usize = 1 << 13;

/// The memory that is held until time can be attributed.
#[derive(Clone, Copy, Debug, Default, Hash)]
struct Backlog {
    /// The gaps, and other entries in units of a gap's size.
    gaps: usize,
    /// The pages of the busy bitmaps.
    pages: usize,
}

/// The treatment of live waves that have not reached the time up to which is attributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stragglers {
    /// Their SIMD stops where they are, since their next gap or work may lie in that time.
    Await,
    /// Their part of that time stays unattributed.
    Pass,
}

/// The analysis of one shader engine's trace, as an [`Observer`].
///
/// A source other than decoding calls `begin` first, and `horizon` as often as it can: for whole waves in the order of
/// their starts, with each start.
pub(in crate::report) struct EngineAnalysis {
    engine: u32,
    info: TraceInfo,
    clock: Clock,
    gpu: Option<Gpu>,
    lines: LineTable,
    /// The live waves, by [`Stitched::live_index`].
    waves: Vec<WaveState>,
    simds: [Simd; SIMDS],
    /// Working space for following waves, and for attribution.
    notes: ChunkNotes,
    idle: IdleSlots,
    stays: BarrierStays,
    stalls: PipeStalls,
    /// The backlog that the last attribution left.
    kept: Backlog,
    /// The cycle before which no further wave will start.
    horizon: i64,
    /// The first and last issue slot of the traced waves.
    span: Option<[i64; 2]>,
    /// The compute unit of the latest of them.
    cu: u8,
    /// The sums of the waves in the present range of the trace, and all sums of the ranges before.
    wave_sums: WaveSums,
    ranges: TraceSums,
    residents: Residents,
    /// The stand-in for `residents` where the source has no occupancy records.
    traced_residents: Residents,
    units: Units,
    readings: Readings,
    regions: Regions,
    scopes: Option<Scopes>,
    watched_id: Option<WaveId>,
    top: usize,
    /// The results of records and of the watched wave. A sum over pieces belongs in `wave_sums`, which forks hand on.
    found: EngineSums,
}

/// The result of a pass. Times are cycles, except in `lines`.
#[derive(Default)]
pub(in crate::report) struct EngineSums {
    pub engine: u32,
    pub info: TraceInfo,
    pub gpu: Option<Gpu>,
    pub summary: Summary,
    pub issue_cycles: u64,
    pub lines: Vec<Sums>,
    pub simds: Vec<model::Simd>,
    pub rounds: f64,
    pub matrix_modelled: bool,
    pub overflowed: bool,
    /// Whether a wave began before a time up to which all waves had come.
    pub ran_backwards: bool,
    pub wave_cycles: Accumulator,
    pub wave_instructions: Accumulator,
    pub wave_histogram: Histogram,
    /// The time for which the memory pipe kept some wave waiting.
    pub memory_stall_cycles: u64,
    pub slowest: Vec<model::Wave>,
    pub watched: Option<Watched>,
    pub curve: Option<Curve>,
    pub units: Vec<UnitSums>,
    /// The shader clock while the engine had waves.
    pub megahertz: Option<f64>,
    /// The latest launch of each kernel.
    pub launches: Vec<sqtt::Dispatch>,
    pub sampled: Option<Sampled>,
    pub regions: RegionSums,
    pub scopes: ScopeSums,
}

impl EngineAnalysis {
    /// An analysis of the shader engine `engine`.
    pub(in crate::report) fn new(engine: u32, pass: PassOptions) -> Self {
        Self {
            engine,
            info: TraceInfo::default(),
            clock: Clock::default(),
            gpu: None,
            lines: LineTable::default(),
            waves: Vec::new(),
            simds: Default::default(),
            notes: ChunkNotes::default(),
            idle: IdleSlots::default(),
            stays: BarrierStays::default(),
            stalls: PipeStalls::default(),
            kept: Backlog::default(),
            horizon: i64::MIN,
            span: None,
            cu: 0,
            wave_sums: WaveSums::default(),
            ranges: TraceSums::default(),
            residents: Residents::default(),
            traced_residents: Residents::default(),
            units: Units::default(),
            readings: Readings::default(),
            regions: Regions::default(),
            scopes: None,
            watched_id: pass.wave,
            top: pass.top,
            found: EngineSums::default(),
        }
    }

    /// Names the GPU, for its matrix cycles and occupancy limits. Call it before the first piece. Decoding does.
    pub(in crate::report) fn set_gpu(&mut self, gfx: Gfx, family: &Arc<dyn Family>) {
        self.gpu = Some((gfx, family.clone()));
    }

    /// Gives it the trace's markers. Call it before the first piece.
    pub(in crate::report) fn set_markers(&mut self, markers: Markers) {
        self.scopes = Some(Scopes::new(markers));
    }

    fn backlog(&self) -> Backlog {
        let gaps: usize = self.simds.iter().map(Simd::held).sum();
        Backlog {
            gaps: gaps + 2 * self.stays.0.len() + self.stalls.pending.len(),
            pages: self.simds.iter().map(|simd| simd.busy.pages()).sum(),
        }
    }

    /// The last issue slot that any wave has reached.
    fn newest(&self) -> i64 {
        self.span.map_or(0, |[_, end]| end)
    }

    fn wave_id(&self, piece: &Stitched<'_>) -> WaveId {
        WaveId {
            engine: self.engine,
            number: piece.wave.serial,
        }
    }

    /// Attributes each SIMD's time up to the issue slot `until`.
    fn attribute(&mut self, until: i64, stragglers: Stragglers) {
        let until = until.min(self.newest());
        let mut reached_by_all = until;
        for (index, simd) in self.simds.iter_mut().enumerate() {
            let mut limit = until;
            for state in &self.waves {
                if stragglers == Stragglers::Await && state.simd == Some(index) {
                    limit = limit.min(state.progress.at);
                }
            }
            reached_by_all = reached_by_all.min(limit);
            simd.attribute(limit, self.lines.exposed.as_flattened_mut(), &mut self.idle);
        }
        self.stalls.attribute(reached_by_all << self.clock.shift);
        let released_before = match stragglers {
            Stragglers::Await => until << self.clock.shift,
            Stragglers::Pass => i64::MAX,
        };
        self.stays.attribute(released_before, &mut self.lines.all);
        self.kept = self.backlog();
    }

    /// Attributes time without its slowest waves if the backlog has passed its limit, so that memory stays bounded.
    fn bound_backlog(&mut self, piece: &Stitched<'_>) {
        let backlog = self.backlog();
        if backlog.gaps <= MAX_HELD && backlog.pages <= MAX_PAGES {
            return;
        }
        self.wave_sums.overflowed = true;
        // Waves that keep pace are a little behind the latest piece, and lose nothing if a margin is left for them.
        let latest = self.waves[piece.live_index].progress.at.min(self.newest());
        self.attribute(latest - 16 * PAGE_SLOTS, Stragglers::Pass);
        // Unless that freed half, the limit would be met again at once.
        if self.kept.gaps > MAX_HELD / 2 || self.kept.pages > MAX_PAGES / 2 {
            self.attribute(self.newest(), Stragglers::Pass);
        }
    }

    fn start_wave(&mut self, piece: &Stitched<'_>) {
        let index = usize::from(piece.wave.location.simd) % SIMDS;
        let begin = self.clock.issue_slot(piece.wave.begin);
        self.waves[piece.live_index].start(index, begin);
        self.simds[index].change_residents(begin, 1);
        self.simds[index].sums.waves += 1;
        self.cu = piece.wave.location.cu;
        if let Some(line) = piece.lines.first() {
            self.lines.all[line.index()].extra().starts += 1;
        }
    }

    fn follow(&mut self, piece: &Stitched<'_>) {
        let is_watched = self.watched_id == Some(self.wave_id(piece));
        let state = &mut self.waves[piece.live_index];
        debug_assert!(state.simd.is_some(), "the wave has not started");
        let simd = &mut self.simds[state.simd.unwrap_or(0)];
        let start = state.progress.at;
        let mut follower = Follower {
            piece,
            floor: simd.attributed.max(state.begin),
            state,
            lines: &mut self.lines.all,
            busy: &mut simd.busy,
            stays: &mut self.stays,
            stalls: &mut self.stalls,
            delays: &mut self.lines.delays,
            notes: &mut self.notes,
            clock: self.clock,
            modelled: &mut self.wave_sums.matrix_modelled,
        };
        follower.follow(&mut simd.gaps);
        let gaps = simd.gaps.end_run(start);

        let [begin, end] = self.span.get_or_insert([state.begin, state.progress.at]);
        *begin = state.begin.min(*begin);
        *end = state.progress.at.max(*end);
        if is_watched {
            let watched = self.found.watched.get_or_insert_default();
            watched.add(waits(piece, start, gaps, self.clock), self.top);
        }
        if let Some(scopes) = &mut self.scopes {
            let [from, to] = [start, state.progress.at].map(|slot| slot << self.clock.shift);
            let waits = waits(piece, start, gaps, self.clock);
            scopes.add_piece(piece.wave.location, from..to, waits);
        }
    }

    fn end_wave(&mut self, piece: &Stitched<'_>) {
        let id = self.wave_id(piece);
        let state = &mut self.waves[piece.live_index];
        let clock = self.clock;
        let location = piece.wave.location;
        self.simds[state.simd.take().unwrap_or(0)].change_residents(state.progress.at, -1);
        state.loop_timer.finish(
            [state.begin, state.progress.at],
            clock.cycles(1) as f64,
            &mut self.lines.all,
        );
        let wave = model::Wave {
            id,
            simd: location.simd,
            slot: location.slot,
            begin: clock.cycles(state.begin),
            cycles: clock.cycles(state.progress.at - state.begin),
            instructions: state.instructions,
        };
        if self.residents.is_empty() {
            self.traced_residents.add_wave(
                location,
                wave.begin as i64,
                (wave.begin + wave.cycles) as i64,
            );
        }
        if self.watched_id == Some(id)
            && let Some(watched) = &mut self.found.watched
        {
            watched.wave = Some(wave);
        }
        self.wave_sums.cycles.add(wave.cycles as f64);
        self.wave_sums.instructions.add(wave.instructions as f64);
        self.wave_sums.histogram.add(wave.cycles, 1);
        self.wave_sums.slowest.push(wave);
        // Sorting only now and then keeps its cost for each wave constant.
        if self.wave_sums.slowest.len() / 4 > self.top {
            keep_slowest(&mut self.wave_sums.slowest, self.top);
        }
    }

    fn launch(&mut self, launch: &sqtt::Dispatch) {
        const MAX_KERNELS: usize = 64;
        self.found
            .launches
            .retain(|known| known.entry != launch.entry);
        if self.found.launches.len() < MAX_KERNELS {
            self.found.launches.push(*launch);
        }
    }

    pub(in crate::report) fn finish(mut self) -> EngineSums {
        self.attribute(i64::MAX, Stragglers::Pass);
        let last = self.take_sums();
        self.add_range(last);
        let mut all = self.ranges;
        all.lines.resize_with(self.lines.all.len(), Sums::default);
        let issue_cycles = self.clock.cycles(1);
        let mut simds = Vec::new();
        if let Some([begin, end]) = self.span {
            for (index, simd) in all.simds.iter().enumerate() {
                // A traced SIMD that got no wave counts too: its time is lost to the kernel.
                let is_traced = self.info.simds >> index & 1 != 0;
                if is_traced || simd.waves > 0 {
                    simds.push(model::Simd {
                        engine: self.engine,
                        cu: self.cu,
                        simd: index as u8,
                        time: simd.split((end - begin) as u64, issue_cycles),
                    });
                }
            }
        }
        let peaks = all.simds.iter().map(|simd| simd.peak);
        let traced_curve = self.traced_residents.finish(0).map(|curve| Curve {
            peak: peaks.clone().max().unwrap_or(0),
            ..curve
        });
        let curve = self
            .residents
            .finish(self.found.summary.end_time)
            .or(traced_curve);
        if let Some((sampled, curve)) = self.found.sampled.as_mut().zip(curve.as_ref()) {
            sampled.begin = curve.begin;
        }
        if let Some(curve) = &curve {
            let traced = self.span.map(|_| self.cu);
            self.found.units = self.units.finish(self.engine, curve, traced);
            let span = [curve.begin, curve.begin + curve.cycles as i64];
            let stated_hz = self.found.summary.realtime_hz;
            self.found.megahertz = self.readings.megahertz(span, stated_hz);
        }
        EngineSums {
            engine: self.engine,
            info: self.info,
            gpu: self.gpu,
            memory_stall_cycles: all.memory_stall_cycles,
            issue_cycles,
            simds,
            rounds: all.waves.cycles.count as f64 / f64::from(peaks.sum::<u32>().max(1)),
            curve,
            lines: all.lines,
            wave_cycles: all.waves.cycles,
            wave_instructions: all.waves.instructions,
            wave_histogram: all.waves.histogram,
            slowest: all.waves.slowest,
            matrix_modelled: all.waves.matrix_modelled,
            overflowed: all.waves.overflowed,
            ran_backwards: all.waves.ran_backwards,
            regions: self.regions.sums,
            scopes: self.scopes.map(Scopes::finish).unwrap_or_default(),
            ..self.found
        }
    }
}

pub(in crate::report) fn keep_slowest(waves: &mut Vec<model::Wave>, count: usize) {
    waves.sort_by_key(|wave| (std::cmp::Reverse(wave.cycles), wave.id));
    waves.truncate(count);
}

impl Observer for EngineAnalysis {
    fn begin(&mut self, info: TraceInfo) {
        self.info = info;
        self.clock = Clock {
            shift: info.issue_cycles.checked_ilog2().unwrap_or(0),
        };
    }

    fn code(&mut self, code: &Code) {
        self.set_gpu(code.gfx, &code.family);
    }

    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Occupancy(changes) => {
                for change in changes {
                    self.residents.add(change);
                    self.units.add(change);
                }
                self.regions.waves_changed(changes);
            }
            Records::Dispatches(launches) => {
                for launch in launches {
                    self.launch(launch);
                }
            }
            Records::Counters(samples) => {
                for sample in samples {
                    self.found.sampled.get_or_insert_default().add(sample);
                }
            }
            Records::Realtime(readings) => {
                for reading in readings {
                    self.readings.add(*reading);
                }
            }
            Records::ShaderData(values) => self.regions.add(values),
            _ => {}
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        let gpu = self.gpu.as_ref();
        self.lines.learn(piece.program, self.clock, |one| {
            gpu.and_then(|(gfx, family)| family.matrix_cycles(*gfx, one))
        });
        if piece.first && piece.wave.begin < self.horizon {
            self.wave_sums.ran_backwards = true;
        }
        if self.waves.len() <= piece.live_index {
            self.waves
                .resize_with(piece.live_index + 1, WaveState::default);
        }
        if piece.first || self.waves[piece.live_index].simd.is_none() {
            self.start_wave(piece);
        }
        self.follow(piece);
        if piece.last {
            self.end_wave(piece);
        }
        self.bound_backlog(piece);
    }

    fn horizon(&mut self, time: i64) {
        self.horizon = self.horizon.max(time);
        // An attribution goes over the whole backlog, so it waits until that has grown by a fair part.
        let backlog = self.backlog();
        let has_new_gaps = backlog.gaps > self.kept.gaps + BATCH.max(self.kept.gaps / 8);
        let has_new_pages = backlog.pages > self.kept.pages + MAX_PAGES / 64;
        if has_new_gaps || has_new_pages {
            self.attribute(self.clock.issue_slot(time), Stragglers::Await);
        }
    }

    fn end(&mut self, summary: &Summary) {
        self.found.summary = *summary;
    }
}
