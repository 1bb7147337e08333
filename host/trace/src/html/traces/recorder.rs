//! Keeps a trace's first waves and instructions, until its room is used up, and the activity of all.

use super::activity::Activity;
use super::steps::{State, Step};
use crate::bins::bounded;
use crate::decode::{Observer, Stitched};
use crate::html::budget::Room;
use std::ops::Range;
use wavetap_core::sqtt::stitch::LineId;
use wavetap_core::sqtt::{TraceInfo, Wave};

#[derive(Debug)]
pub(super) struct KeptWave {
    pub wave: Wave,
    pub cycles: Range<i64>,
    pub instructions: u64,
    /// How many of them, from the first, are in `steps`.
    pub kept: u64,
    pub steps: Vec<u8>,
}

/// A wave that is under way.
#[derive(Clone, Copy, Debug)]
struct Lane {
    /// Its index among the kept waves.
    kept: Option<usize>,
    latest: Step,
}

#[derive(Debug)]
pub(super) struct Recorder {
    room: Room,
    lanes: Vec<Option<Lane>>,
    /// The cycles between two chances of a SIMD to issue.
    pub turn: i64,
    pub waves: Vec<KeptWave>,
    /// The start of the earliest wave that there was no room for.
    pub cut_at: Option<i64>,
    /// From the first wave's start to the last one's end.
    pub span: Option<Range<i64>>,
    pub activity: Activity,
}

impl Recorder {
    pub(super) fn new(room: Room) -> Self {
        let (lanes, waves, cut_at, span) = Default::default();
        Self {
            room,
            lanes,
            turn: 1,
            waves,
            cut_at,
            span,
            activity: Activity::new(room.bins),
        }
    }

    fn start(&mut self, wave: Wave) -> Lane {
        let begin = bounded(wave.begin);
        let kept = (self.waves.len() < self.room.waves).then_some(self.waves.len());
        match kept {
            Some(_) => self.waves.push(KeptWave {
                wave,
                cycles: begin..begin,
                instructions: 0,
                kept: 0,
                steps: vec![],
            }),
            None => self.cut_at = Some(self.cut_at.map_or(begin, |cut| cut.min(begin))),
        }
        Lane {
            kept,
            latest: Step::launch(begin),
        }
    }

    /// Accounts for the time from `step`'s start to `next`. From gfx10 on instructions overlap, and the later counts.
    #[inline]
    fn account(&mut self, step: &Step, next: i64) {
        let (issue, end) = ((step.start + step.stall).min(next), step.end().min(next));
        self.activity.add(State::Stall, step.start..issue);
        self.activity.add(step.state, issue..end);
        self.activity.add(State::Idle, end..next);
    }

    fn keep(&mut self, lane: &Lane, step: &Step) {
        if let Some(wave) = lane
            .kept
            .filter(|_| self.room.step_bytes > 0)
            .map(|index| &mut self.waves[index])
        {
            let before = wave.steps.len();
            step.encode(&lane.latest, self.turn, &mut wave.steps);
            wave.kept += 1;
            self.room.step_bytes = self
                .room
                .step_bytes
                .saturating_sub(wave.steps.len() - before);
        }
    }

    fn finish(&mut self, lane: &Lane, wave: Wave) {
        let (begin, end) = (
            bounded(wave.begin),
            bounded(wave.end).max(lane.latest.start),
        );
        self.account(&lane.latest, end);
        self.span = Some(
            self.span
                .take()
                .map_or(begin..end, |span| span.start.min(begin)..span.end.max(end)),
        );
        if let Some(kept) = lane.kept.map(|index| &mut self.waves[index]) {
            (kept.wave, kept.cycles.end) = (wave, end);
            kept.steps.shrink_to_fit();
        }
    }
}

impl Observer for Recorder {
    fn begin(&mut self, info: TraceInfo) {
        self.turn = info.issue_cycles.into();
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.lanes
            .resize(self.lanes.len().max(piece.live_index + 1), None);
        let mut lane = self.lanes[piece.live_index]
            .take()
            .filter(|_| !piece.first)
            .unwrap_or_else(|| self.start(piece.wave));
        for (executed, line) in piece.instructions.iter().zip(piece.lines) {
            let instruction = (*line != LineId::NONE).then(|| &piece.program[*line].instruction);
            let step = lane.latest.then(*executed, line.index(), instruction);
            self.account(&lane.latest, step.start);
            self.keep(&lane, &step);
            lane.latest = step;
        }
        lane.kept
            .into_iter()
            .for_each(|index| self.waves[index].instructions += piece.lines.len() as u64);
        match piece.last {
            true => self.finish(&lane, piece.wave),
            false => self.lanes[piece.live_index] = Some(lane),
        }
    }
}
