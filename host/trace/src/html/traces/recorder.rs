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
    /// The number of them, from the first, that are in `steps`.
    pub kept: u64,
    pub steps: Vec<u8>,
}

/// A wave that is under way.
#[derive(Clone, Copy, Debug)]
struct WaveState {
    /// The wave's index among the kept waves.
    kept: Option<usize>,
    latest: Step,
}

#[derive(Debug)]
pub(super) struct Recorder {
    room: Room,
    live: Vec<Option<WaveState>>,
    /// The cycles between two chances of a SIMD to issue.
    pub issue_cycles: i64,
    pub waves: Vec<KeptWave>,
    /// The start of the earliest wave that there was no room for.
    pub cut_at: Option<i64>,
    /// From the first wave's start to the last one's end.
    pub span: Option<Range<i64>>,
    pub activity: Activity,
}

impl Recorder {
    pub(super) fn new(room: Room) -> Self {
        Self {
            room,
            live: Vec::new(),
            issue_cycles: 1,
            waves: Vec::new(),
            cut_at: None,
            span: None,
            activity: Activity::new(room.bins),
        }
    }

    fn start(&mut self, wave: Wave) -> WaveState {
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
        WaveState {
            kept,
            latest: Step::launch(begin),
        }
    }

    /// Accounts for the time from `step`'s start to `next`. From gfx10 on instructions overlap, and the later counts.
    #[inline]
    fn account(&mut self, step: &Step, next: i64) {
        let issue = (step.start + step.stall).min(next);
        let end = step.end().min(next);
        self.activity.add(State::Stall, step.start..issue);
        self.activity.add(step.state, issue..end);
        self.activity.add(State::Idle, end..next);
    }

    fn keep(&mut self, state: &WaveState, step: &Step) {
        if self.room.step_bytes > 0
            && let Some(index) = state.kept
        {
            let wave = &mut self.waves[index];
            let before = wave.steps.len();
            step.encode(&state.latest, self.issue_cycles, &mut wave.steps);
            wave.kept += 1;
            self.room.step_bytes = self
                .room
                .step_bytes
                .saturating_sub(wave.steps.len() - before);
        }
    }

    fn finish(&mut self, state: &WaveState, wave: Wave) {
        let begin = bounded(wave.begin);
        let end = bounded(wave.end).max(state.latest.start);
        self.account(&state.latest, end);
        self.span = Some(
            self.span
                .take()
                .map_or(begin..end, |span| span.start.min(begin)..span.end.max(end)),
        );
        if let Some(kept) = state.kept.map(|index| &mut self.waves[index]) {
            kept.wave = wave;
            kept.cycles.end = end;
            kept.steps.shrink_to_fit();
        }
    }
}

impl Observer for Recorder {
    fn begin(&mut self, info: TraceInfo) {
        self.issue_cycles = info.issue_cycles.into();
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        self.live
            .resize(self.live.len().max(piece.live_index + 1), None);
        let mut state = match self.live[piece.live_index].take() {
            Some(state) if !piece.first => state,
            _ => self.start(piece.wave),
        };
        for (executed, line) in piece.instructions.iter().zip(piece.lines) {
            let instruction = (*line != LineId::NONE).then(|| &piece.program[*line].instruction);
            let step = state.latest.then(*executed, line.index(), instruction);
            self.account(&state.latest, step.start);
            self.keep(&state, &step);
            state.latest = step;
        }
        if let Some(index) = state.kept {
            self.waves[index].instructions += piece.lines.len() as u64;
        }
        if piece.last {
            self.finish(&state, piece.wave);
        } else {
            self.live[piece.live_index] = Some(state);
        }
    }
}
