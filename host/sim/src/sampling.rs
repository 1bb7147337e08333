//! PC samples of a dispatch, from the schedule that its traces come from too.
//!
//! Each tick of a unit looks at one of its wave slots, and gives a sample if a wave is there.

use crate::schedule::{Extent, Scheduler, WaveAction, WaveEvent};
use crate::shape::SIMDS_PER_UNIT;
use crate::{Launch, Model, Place, Program};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use wavetap_core::GpuAddress;

/// The moments at which waves are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplingClock {
    /// All units at once and in the same slot, every so many microseconds, as the driver does.
    Microseconds(u64),
    /// Each unit by its own count of so many cycles, as the hardware does.
    Cycles(u64),
}

/// The doing of a sampled wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It issues its instruction.
    Issuing,
    /// Its instruction is being fetched.
    Fetching,
    /// Its last instruction is still in the pipe.
    Depending,
    /// Its pipe is taken.
    Stalled,
    /// It is at a wait, or at its end.
    Waiting,
    /// It is at a barrier.
    AtBarrier,
}

/// One look at a wave.
#[derive(Clone, Copy, Debug)]
pub struct WaveSample {
    /// The part of the dispatch that had passed, from 0 to 1.
    pub progress: f64,
    /// The wave's unit.
    pub place: Place,
    /// Its SIMD.
    pub simd: u8,
    /// Its slot there.
    pub slot: u8,
    /// Its lanes, which are all active.
    pub lanes: u32,
    /// Its instruction.
    pub pc: GpuAddress,
    /// The instruction after that in memory.
    pub next_pc: GpuAddress,
    /// Its doing.
    pub activity: Activity,
}

/// A stretch of a wave slot's time. It begins where the one before ends.
#[derive(Clone, Copy)]
struct Stretch {
    end: u64,
    /// The index of the wave's instruction on the path, and its doing. An empty slot has none.
    wave: Option<(usize, Activity)>,
}

/// The history of one wave slot.
#[derive(Default)]
struct SlotHistory {
    stretches: Vec<Stretch>,
    /// The index on the path of its wave's next instruction.
    next: usize,
    is_stalled: bool,
}

impl SlotHistory {
    fn until(&mut self, end: u64, activity: Option<Activity>) {
        if self.stretches.last().is_none_or(|last| last.end < end) {
            let wave = activity.map(|activity| (self.next, activity));
            self.stretches.push(Stretch { end, wave });
        }
    }

    fn add(&mut self, program: &Program, beat: u64, event: WaveEvent) {
        let is_fetched = self.next > 0
            && program
                .path
                .get(self.next - 1)
                .is_some_and(|last| !last.jumps);
        let unready = if is_fetched {
            Activity::Depending
        } else {
            Activity::Fetching
        };
        let execution = program.path.get(self.next);
        let instruction = execution.map(|it| &program.lines[it.line as usize].instruction);
        let is_barrier = instruction.is_some_and(|it| it.is_barrier());
        let is_wait = instruction.is_some_and(|it| it.waits().next().is_some());
        match event.action {
            WaveAction::Start { .. } => {
                self.until(event.time, None);
                self.next = 0;
            }
            WaveAction::End { .. } => self.until(event.time, Some(Activity::Waiting)),
            // gfx9 announces a barrier with a message, and stays at it.
            WaveAction::Stall | WaveAction::Issue { .. } if is_barrier => {}
            WaveAction::Stall => {
                self.until(event.time, Some(unready));
                self.is_stalled = true;
            }
            WaveAction::Issue { .. } | WaveAction::JumpTo(_) | WaveAction::Immediate => {
                let before = if std::mem::take(&mut self.is_stalled) {
                    Activity::Stalled
                } else if is_barrier {
                    Activity::AtBarrier
                } else if is_wait {
                    Activity::Waiting
                } else {
                    unready
                };
                self.until(event.time, Some(before));
                self.until(event.time + beat, Some(Activity::Issuing));
                self.next += 1;
            }
        }
    }

    fn at(&self, time: u64) -> Option<(usize, Activity)> {
        let place = self
            .stretches
            .partition_point(|stretch| stretch.end <= time);
        self.stretches.get(place)?.wave
    }
}

/// The address of the instruction with this `index` on the path, and the one after. Past the path is the wave's end.
fn addresses(program: &Program, index: usize) -> (GpuAddress, GpuAddress) {
    let span = |execution: &crate::program::Execution| {
        let line = &program.lines[execution.line as usize];
        (
            line.address,
            line.address.offset(line.instruction.size().into()),
        )
    };
    let end = program
        .path
        .last()
        .map_or(program.descriptor.entry, |last| span(last).1);
    program.path.get(index).map_or((end, end), span)
}

fn scattered(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The samples of a dispatch that begins at the GPU's cycle `start`. Every unit with work runs as the first does.
pub(crate) fn sample(
    model: &Model,
    program: &Program,
    launch: &Launch,
    clock: SamplingClock,
    start: u64,
) -> Vec<WaveSample> {
    let units = &model.shape.units;
    let mut histories = BTreeMap::<_, SlotHistory>::new();
    let extent = Extent::bounded(program, launch.share(0, units.len()));
    let totals = Scheduler::run(model, program, launch, extent, |event| {
        let history = histories.entry((event.simd, event.slot)).or_default();
        history.add(program, model.beat.into(), event);
    });
    let (interval, is_in_step) = match clock {
        SamplingClock::Microseconds(interval) => (model.cycles_in_microseconds(interval), true),
        SamplingClock::Cycles(interval) => (interval, false),
    };
    let slots = u64::from(SIMDS_PER_UNIT * model.limits.wave_slots);
    let mut samples = Vec::new();
    for (index, unit) in units.iter().enumerate().take(launch.workgroups as usize) {
        let own = if is_in_step { 0 } else { index };
        let first = (scattered(own) % interval + interval - start % interval) % interval;
        for time in (first..totals.end).step_by(interval as usize) {
            let chosen = (scattered((own, start + time)) % slots) as u32;
            let (simd, slot) = (
                (chosen % SIMDS_PER_UNIT) as u8,
                (chosen / SIMDS_PER_UNIT) as u8,
            );
            let Some((at, activity)) = histories
                .get(&(simd, slot))
                .and_then(|history| history.at(time))
            else {
                continue;
            };
            let (pc, next_pc) = addresses(program, at);
            samples.push(WaveSample {
                progress: time as f64 / totals.end as f64,
                place: Place {
                    die: unit.xcc,
                    engine: unit.engine,
                    array: unit.array,
                    wgp: unit.number,
                    instance: 0,
                },
                simd,
                slot,
                lanes: program.descriptor.lanes,
                pc,
                next_pc,
                activity,
            });
        }
    }
    samples
}
