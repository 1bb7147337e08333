//! The one pass over a trace. Its memory does not grow with the trace.
//!
//! What a delay costs depends on what the SIMD's other waves did meanwhile, and those come later. So the pass has two
//! halves. *Following* a wave ([`wave`]) marks its work in the SIMD's bitmaps ([`busy`]) and leaves its delays as
//! [`gaps`]. Once no wave can add to a stretch of time, *settling* ([`simd`]) counts the [`idle`] turns in it and
//! charges the gaps with their shares.

mod barriers;
mod busy;
mod gaps;
mod idle;
mod laps;
mod line;
mod lines;
mod occupancy;
mod regions;
mod sampled;
mod simd;
mod steps;
mod waits;
mod watch;
mod wave;

pub(in crate::report) use busy::PIPES;
pub(in crate::report) use line::{REASONS, Rare, Reason, Sums, Tie, kind};
pub(in crate::report) use occupancy::Curve;
pub(in crate::report) use regions::RegionSums;
pub(in crate::report) use sampled::{Sampled, trace_counters};
pub(in crate::report) use watch::Watched;

use crate::bins::bounded;
use crate::decode::{Code, Observer, Stitched};
use crate::report::model::{self, Accumulator, Cause, Pipe, TimeSplit, WaveId};
use barriers::Stays;
use idle::IdleTurns;
use lines::Lines;
use occupancy::Residents;
use regions::Regions;
use simd::Simd;
use std::sync::Arc;
use steps::Notes;
use wave::{Lane, Walk};
use wavetap_core::sqtt::{self, Records, Summary, TraceInfo};
use wavetap_core::{Family, Gfx};

/// A GPU and its family.
pub(in crate::report) type Gpu = (Gfx, Arc<dyn Family>);

const SIMDS: usize = 4;
/// How many delays, and how many pages of busy turns, may wait for a wave that is behind.
pub(in crate::report) const MOST_HELD: usize = 1 << 20;
const MOST_PAGES: usize = 1 << 13;
/// Fewer new delays than this are not worth a settling.
const BATCH: usize = 1 << 13;

/// Converts between cycles and turns. A SIMD can issue once a turn.
#[derive(Clone, Copy, Debug, Default)]
struct Clock {
    shift: u32,
}

impl Clock {
    #[inline(always)]
    fn turn(self, cycle: i64) -> i64 {
        bounded(cycle) >> self.shift
    }

    fn cycles(self, turns: i64) -> u64 {
        (turns as u64) << self.shift
    }
}

/// What a pass keeps of single waves. The rest of its result does not depend on what is asked.
#[derive(Clone, Copy, Debug)]
pub(in crate::report) struct PassOptions {
    /// The wave whose delays are kept.
    pub wave: Option<WaveId>,
    /// How many of the slowest waves, and of that wave's longest delays, are kept.
    pub top: usize,
}

impl Default for PassOptions {
    /// Enough waves for a page or a comparison, so that those need no second pass.
    fn default() -> Self {
        Self {
            wave: None,
            top: 256,
        }
    }
}

impl PassOptions {
    pub(super) fn for_query(query: &crate::report::Query) -> Self {
        Self {
            wave: query.wave,
            top: query.top,
        }
    }
}

/// Analyses the trace of one shader engine, as an [`Observer`].
///
/// A source other than decoding calls `begin` first, and `horizon` as often as it can: for whole waves in the order of
/// their starts, with each start.
pub(in crate::report) struct EngineAnalysis {
    engine: u32,
    info: TraceInfo,
    clock: Clock,
    gpu: Option<Gpu>,
    lines: Lines,
    lanes: Vec<Lane>,
    simds: [Simd; SIMDS],
    /// Working space for following waves, and for settling.
    notes: Notes,
    idle: IdleTurns,
    stays: Stays,
    /// What was held after the last settling.
    kept: (usize, usize),
    /// The latest horizon, in cycles.
    horizon: i64,
    /// The first and last turn of the traced waves.
    span: Option<[i64; 2]>,
    residents: Residents,
    /// Stands in for `residents` where the source has no occupancy records.
    traced_residents: Residents,
    regions: Regions,
    watched_id: Option<WaveId>,
    top: usize,
    found: Found,
}

/// What a pass found. Times are cycles, except in `lines`.
#[derive(Debug, Default)]
pub(in crate::report) struct Found {
    pub summary: Summary,
    pub cu: u8,
    pub turn: u64,
    pub lines: Vec<Sums>,
    pub simds: Vec<model::Simd>,
    pub rounds: f64,
    pub matrix_modelled: bool,
    pub overflowed: bool,
    /// Whether a wave began before a time up to which all waves had come.
    pub ran_backwards: bool,
    pub wave_cycles: Accumulator,
    pub slowest: Vec<model::Wave>,
    pub watched: Option<Watched>,
    pub curve: Option<Curve>,
    /// The latest launch of each kernel.
    pub launches: Vec<sqtt::Dispatch>,
    pub sampled: Option<Sampled>,
    pub regions: RegionSums,
}

impl EngineAnalysis {
    /// An analysis of the shader engine `engine`.
    pub(in crate::report) fn new(engine: u32, pass: PassOptions) -> Self {
        Self {
            engine,
            info: TraceInfo::default(),
            clock: Clock::default(),
            gpu: None,
            lines: Lines::default(),
            lanes: Vec::new(),
            simds: Default::default(),
            notes: Notes::default(),
            idle: IdleTurns::default(),
            stays: Stays::default(),
            kept: (0, 0),
            horizon: i64::MIN,
            span: None,
            residents: Residents::default(),
            traced_residents: Residents::default(),
            regions: Regions::default(),
            watched_id: pass.wave,
            top: pass.top,
            found: Found::default(),
        }
    }

    /// Names the GPU, for its matrix cycles and occupancy limits. Call it before the first piece. Decoding does.
    pub(in crate::report) fn set_gpu(&mut self, gfx: Gfx, family: &Arc<dyn Family>) {
        self.gpu = Some((gfx, family.clone()));
    }

    pub(in crate::report) fn gpu(&self) -> (TraceInfo, Option<Gpu>) {
        (self.info, self.gpu.clone())
    }

    fn held(&self) -> (usize, usize) {
        let gaps = self.simds.iter().map(Simd::held).sum::<usize>();
        (
            gaps + 2 * self.stays.0.len(),
            self.simds.iter().map(|simd| simd.busy.pages()).sum(),
        )
    }

    /// Settles each SIMD up to the turn `until`. With `wait`, none passes a wave whose next gap is yet to come.
    fn settle(&mut self, until: i64, wait: bool) {
        let until = until.min(self.span.map_or(0, |[_, end]| end));
        for (index, simd) in self.simds.iter_mut().enumerate() {
            let behind = self
                .lanes
                .iter()
                .filter(|lane| wait && lane.simd == Some(index));
            let until = behind.fold(until, |until, lane| until.min(lane.progress.at));
            simd.settle(until, self.lines.exposed.as_flattened_mut(), &mut self.idle);
        }
        self.stays.settle(
            if wait {
                until << self.clock.shift
            } else {
                i64::MAX
            },
            &mut self.lines.all,
        );
        self.kept = self.held();
    }

    fn follow(&mut self, piece: &Stitched<'_>) {
        let Self {
            clock,
            lanes,
            simds,
            lines,
            stays,
            notes,
            found,
            ..
        } = self;
        lanes.resize_with(lanes.len().max(piece.live_index + 1), Lane::default);
        let lane = &mut lanes[piece.live_index];
        if piece.first || lane.simd.is_none() {
            let index = usize::from(piece.wave.location.simd) % SIMDS;
            lane.start(index, clock.turn(piece.wave.begin));
            simds[index].change_residents(lane.begin, 1);
            simds[index].sums.waves += 1;
            found.cu = piece.wave.location.cu;
            piece
                .lines
                .first()
                .into_iter()
                .for_each(|line| lines.all[line.index()].rare().starts += 1);
        }
        let (simd, start) = (&mut simds[lane.simd.unwrap_or(0)], lane.progress.at);
        let (floor, modelled) = (simd.settled.max(lane.begin), &mut found.matrix_modelled);
        let (lines, busy) = (&mut lines.all[..], &mut simd.busy);
        Walk {
            piece,
            lane,
            lines,
            busy,
            stays,
            notes,
            clock: *clock,
            floor,
            modelled,
        }
        .follow(&mut simd.gaps);
        let gaps = simd.gaps.end_run(start);
        self.span = Some(
            self.span
                .map_or([lane.begin, lane.progress.at], |[begin, end]| {
                    [begin.min(lane.begin), end.max(lane.progress.at)]
                }),
        );
        if self.watched_id
            == Some(WaveId {
                engine: self.engine,
                number: piece.wave.serial,
            })
        {
            found
                .watched
                .get_or_insert_default()
                .add(piece, start, gaps, *clock, self.top);
        }
    }

    fn end_wave(&mut self, piece: &Stitched<'_>) {
        let (lane, clock, location) = (
            &mut self.lanes[piece.live_index],
            self.clock,
            piece.wave.location,
        );
        self.simds[lane.simd.take().unwrap_or(0)].change_residents(lane.progress.at, -1);
        lane.stopwatch.finish(
            [lane.begin, lane.progress.at],
            clock.cycles(1) as f64,
            &mut self.lines.all,
        );
        let wave = model::Wave {
            id: WaveId {
                engine: self.engine,
                number: piece.wave.serial,
            },
            simd: location.simd,
            slot: location.slot,
            begin: clock.cycles(lane.begin),
            cycles: clock.cycles(lane.progress.at - lane.begin),
            instructions: lane.instructions,
        };
        if self.residents.is_empty() {
            self.traced_residents.add_wave(
                location,
                wave.begin as i64,
                (wave.begin + wave.cycles) as i64,
            );
        }
        if let Some(watched) = self
            .found
            .watched
            .as_mut()
            .filter(|_| self.watched_id == Some(wave.id))
        {
            watched.wave = Some(wave);
        }
        self.found.wave_cycles.add(wave.cycles as f64);
        self.found.slowest.push(wave);
        if self.found.slowest.len() / 4 > self.top {
            keep_slowest(&mut self.found.slowest, self.top);
        }
    }

    fn launch(&mut self, launch: &sqtt::Dispatch) {
        const MOST_KERNELS: usize = 64;
        self.found
            .launches
            .retain(|known| known.entry != launch.entry);
        if self.found.launches.len() < MOST_KERNELS {
            self.found.launches.push(*launch);
        }
    }

    pub(in crate::report) fn finish(mut self) -> Found {
        self.settle(i64::MAX, false);
        let turn = self.clock.cycles(1);
        let traced = self
            .simds
            .iter()
            .enumerate()
            .filter(|(index, simd)| self.info.simds >> index & 1 != 0 || simd.sums.waves > 0);
        let simds = self
            .span
            .into_iter()
            .flat_map(|span| traced.clone().map(move |simd| (span, simd)));
        let simds = simds.map(|([begin, end], (index, simd))| model::Simd {
            engine: self.engine,
            cu: self.found.cu,
            simd: index as u8,
            time: split(&simd.sums, (end - begin) as u64, turn),
        });
        let (simds, peaks) = (
            simds.collect(),
            self.simds.iter().map(|simd| simd.sums.peak),
        );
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
        Found {
            turn,
            simds,
            rounds: self.found.wave_cycles.count as f64 / f64::from(peaks.sum::<u32>().max(1)),
            curve,
            lines: self.lines.into_sums(),
            regions: self.regions.sums,
            ..self.found
        }
    }
}

pub(in crate::report) fn keep_slowest(waves: &mut Vec<model::Wave>, count: usize) {
    waves.sort_by_key(|wave| (std::cmp::Reverse(wave.cycles), wave.id));
    waves.truncate(count);
}

/// A SIMD's `turns`, in whole cycles. Shares are rounded as a running sum, so that rounding loses nothing.
fn split(sums: &simd::SimdSums, turns: u64, turn: u64) -> TimeSplit {
    let (exposed, busy) = (sums.exposed * turn, sums.busy.map(|turns| turns * turn));
    let (mut running, mut given) = (0.0, 0);
    let mut causes = Vec::new();
    for reason in Reason::all() {
        running += sums.by_reason[reason.index()] * turn as f64;
        let total = (running.round() as u64).clamp(given, exposed);
        causes.push((reason.cause(), total - given));
        given = total;
    }
    let no_wave = (turns * turn).saturating_sub(exposed + busy.iter().sum::<u64>());
    causes.extend([
        (Cause::Unattributed, exposed - given),
        (Cause::NoWave, no_wave),
    ]);
    TimeSplit::new(Pipe::ALL.iter().copied().zip(busy), causes)
}

impl Observer for EngineAnalysis {
    fn begin(&mut self, info: TraceInfo) {
        (self.info, self.clock) = (
            info,
            Clock {
                shift: info.issue_cycles.checked_ilog2().unwrap_or(0),
            },
        );
    }

    fn code(&mut self, code: &Code) {
        self.set_gpu(code.gfx, &code.family);
    }

    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Occupancy(changes) => {
                changes.iter().for_each(|change| self.residents.add(change));
                self.regions.waves_changed(changes);
            }
            Records::Dispatches(launches) => launches.iter().for_each(|launch| self.launch(launch)),
            Records::Counters(samples) => samples
                .iter()
                .for_each(|sample| self.found.sampled.get_or_insert_default().add(sample)),
            Records::ShaderData(values) => self.regions.add(values),
            _ => {}
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        let gpu = self.gpu.as_ref();
        self.lines.learn(piece.program, self.clock, |one| {
            gpu.and_then(|(gfx, family)| family.matrix_cycles(*gfx, one))
        });
        self.found.ran_backwards |= piece.first && piece.wave.begin < self.horizon;
        self.follow(piece);
        if piece.last {
            self.end_wave(piece);
        }
        let (gaps, pages) = self.held();
        if gaps > MOST_HELD || pages > MOST_PAGES {
            self.found.overflowed = true;
            // Waves that keep pace are a little behind the newest, and lose nothing if it is they who set the limit.
            let newest = self.span.map_or(0, |[_, end]| end);
            self.settle(
                self.lanes[piece.live_index].progress.at.min(newest) - 16 * busy::PAGE_TURNS,
                false,
            );
            if self.kept.0 > MOST_HELD / 2 || self.kept.1 > MOST_PAGES / 2 {
                self.settle(newest, false);
            }
        }
    }

    fn horizon(&mut self, time: i64) {
        self.horizon = self.horizon.max(time);
        let (gaps, pages) = self.held();
        if gaps > self.kept.0 + BATCH.max(self.kept.0 / 8) || pages > self.kept.1 + MOST_PAGES / 64
        {
            self.settle(self.clock.turn(time), true);
        }
    }

    fn end(&mut self, summary: &Summary) {
        self.found.summary = *summary;
    }
}
