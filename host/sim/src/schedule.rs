//! Runs workgroups on one unit's four SIMDs, cycle by cycle.
//!
//! A wave issues in order. Pipes serve waves in order of arrival, a wait ends when enough of its wave's accesses have
//! completed, and a barrier when its whole workgroup has arrived. A workgroup starts as soon as there is room for it.

use crate::program::Program;
use crate::shape::SIMDS_PER_UNIT;
use crate::timing::{Action, Cost, FETCH_LATENCY, Pipe};
use crate::{Launch, Model};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wavetap_core::GpuAddress;
use wavetap_core::chip::Field;
use wavetap_core::isa::WaitCounter;
use wavetap_core::sqtt::Category;

/// A bound on the time and the memory that one dispatch costs the simulator.
const MAX_WAVE_STEPS: u64 = 1 << 22;
/// A wave's steps besides its instructions: it drains, and it ends.
pub(crate) const CLOSING_STEPS: u64 = 2;
/// The steps that a wave's start is charged. A trace gets a start and an end for each unit of the engine.
const START_STEPS: u64 = 32;

/// How much of a dispatch is scheduled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    workgroups: u64,
    /// The waves' steps after which the schedule stops, and leaves them unfinished.
    max_steps: u64,
}

impl Extent {
    pub(crate) fn whole(workgroups: u64) -> Self {
        Self {
            workgroups,
            max_steps: u64::MAX,
        }
    }

    /// The number of `workgroups` that the simulator can afford. No wave reaches the end of a path that is cut.
    pub(crate) fn bounded(program: &Program, workgroups: u64) -> Self {
        let max_steps = if program.is_cut {
            MAX_WAVE_STEPS.min(program.path.len() as u64)
        } else {
            MAX_WAVE_STEPS
        };
        Self {
            workgroups,
            max_steps,
        }
    }
}

/// Something that a wave did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaveEvent {
    pub(crate) time: u64,
    pub(crate) simd: u8,
    pub(crate) slot: u8,
    pub(crate) action: WaveAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WaveAction {
    /// `workgroup` counts those of the unit, and `workgroup_slot` is its place among those that are resident.
    Start {
        workgroup: u64,
        workgroup_slot: u8,
    },
    Stall,
    Issue {
        category: Category,
        cycles: u32,
    },
    Immediate,
    /// The wave issued an indirect jump to this address.
    JumpTo(GpuAddress),
    End {
        workgroup: u64,
    },
}

/// Cycles, added up over the waves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    /// The waves that started.
    pub(crate) waves: u64,
    pub(crate) lifetime: u64,
    pub(crate) waiting: u64,
    pub(crate) stalled: u64,
    pub(crate) stalled_on_lds: u64,
    /// The time at which the last wave ended, or the schedule was cut.
    pub(crate) end: u64,
    /// The steps that the waves took: one for each instruction, and [`CLOSING_STEPS`].
    pub(crate) steps: u64,
    /// Whether waves were left unfinished.
    pub(crate) is_cut: bool,
}

struct Wave {
    simd: u8,
    slot: u8,
    workgroup_slot: usize,
    began: u64,
    /// The time at which the wave's last instruction leaves its pipe.
    busy_until: u64,
    /// The index of the wave's next instruction on the path.
    next: usize,
    /// The completion times of each counter's operations in flight, earliest first.
    in_flight: [Vec<u64>; WaitCounter::COUNT],
}

/// A workgroup that has started and not ended.
#[derive(Clone, Default)]
struct ResidentWorkgroup {
    workgroup: u64,
    running: u32,
    /// The waves at a barrier, and since when.
    held: Vec<(usize, u64)>,
}

pub(crate) struct Scheduler<'a, F> {
    program: &'a Program,
    costs: Vec<Cost>,
    beat: u64,
    waves_per_workgroup: u32,
    slots_per_simd: usize,
    /// The workgroups that have not started.
    waiting: std::ops::Range<u64>,
    workgroup_slots: Vec<ResidentWorkgroup>,
    /// By SIMD, then slot.
    waves: Vec<Option<Wave>>,
    ready: BinaryHeap<Reverse<(u64, usize)>>,
    /// The time at which each pipe is free, by SIMD. Pipes that the SIMDs share are kept with the first.
    pipes: [[u64; 5]; SIMDS_PER_UNIT as usize],
    totals: Totals,
    observe: F,
}

/// How many workgroups of `launch` a unit has the wave slots, vector registers and LDS for; at least one.
pub(crate) fn resident_workgroups(model: &Model, program: &Program, launch: &Launch) -> u32 {
    const VGPR_BLOCKS: Field = Field::bits(0, 5);
    let limits = &model.limits;
    let kernel = &program.descriptor;
    let vgprs = (VGPR_BLOCKS.get(kernel.resources[0]) + 1) * limits.vgpr_block * limits.wave_size
        / kernel.lanes;
    let by_waves = SIMDS_PER_UNIT * limits.waves_by_vgprs(vgprs, kernel.lanes)
        / launch.waves_per_workgroup(kernel.lanes);
    let lds_bytes = limits.lds_bytes * SIMDS_PER_UNIT / limits.simds.max(1);
    let lds_per_workgroup = crate::steps::lds_bytes(model, program, launch);
    let by_lds = lds_bytes.checked_div(lds_per_workgroup).unwrap_or(u32::MAX);
    by_waves.min(by_lds).max(1)
}

impl<'a, F: FnMut(WaveEvent)> Scheduler<'a, F> {
    /// Runs `extent` of `launch` from cycle 0. `observe` gets each wave's events in order, but those of different
    /// waves may come out of order.
    pub(crate) fn run(
        model: &Model,
        program: &'a Program,
        launch: &Launch,
        extent: Extent,
        observe: F,
    ) -> Totals {
        let lanes = program.descriptor.lanes;
        let waves_per_workgroup = launch.waves_per_workgroup(lanes);
        let slots_per_simd = model
            .limits
            .wave_slots
            .max(waves_per_workgroup.div_ceil(SIMDS_PER_UNIT))
            as usize;
        let mut scheduler = Self {
            program,
            costs: program
                .lines
                .iter()
                .map(|line| Cost::of(model, &line.instruction, lanes))
                .collect(),
            beat: model.beat.into(),
            waves_per_workgroup,
            slots_per_simd,
            waiting: 0..extent.workgroups,
            workgroup_slots: vec![
                ResidentWorkgroup::default();
                resident_workgroups(model, program, launch) as usize
            ],
            waves: (0..SIMDS_PER_UNIT as usize * slots_per_simd)
                .map(|_| None)
                .collect(),
            ready: BinaryHeap::new(),
            pipes: Default::default(),
            totals: Totals::default(),
            observe,
        };
        for workgroup_slot in 0..scheduler.workgroup_slots.len() {
            scheduler.start_workgroup(
                workgroup_slot,
                workgroup_slot as u64 * u64::from(FETCH_LATENCY),
            );
        }
        while let Some(Reverse((time, wave))) = scheduler.ready.pop() {
            let totals = &mut scheduler.totals;
            // The first step always runs, since the totals are later scaled by the number of steps.
            if totals.steps + totals.waves * START_STEPS >= extent.max_steps && totals.steps > 0 {
                scheduler.cut(time);
                break;
            }
            totals.steps += 1;
            scheduler.advance(wave, time);
        }
        scheduler.totals
    }

    /// Closes the totals at `time`, with waves still running.
    fn cut(&mut self, time: u64) {
        for wave in self.waves.iter().flatten() {
            self.totals.lifetime += time.saturating_sub(wave.began);
        }
        // Issue slots that were granted ahead of time must still lie inside the dispatch.
        let granted = self.ready.iter().map(|&Reverse((time, _))| time);
        self.totals.end = granted.fold(time, u64::max);
        self.totals.is_cut = true;
    }

    fn start_workgroup(&mut self, workgroup_slot: usize, time: u64) {
        let Some(workgroup) = self.waiting.next() else {
            return;
        };
        self.workgroup_slots[workgroup_slot] = ResidentWorkgroup {
            workgroup,
            running: self.waves_per_workgroup,
            held: Vec::new(),
        };
        for _ in 0..self.waves_per_workgroup {
            let simds = self.waves.chunks(self.slots_per_simd).enumerate();
            let emptiest = simds.min_by_key(|(_, slots)| slots.iter().flatten().count());
            let free = emptiest
                .and_then(|(simd, slots)| Some((simd, slots.iter().position(Option::is_none)?)));
            let (simd, slot) = free.expect("a resident workgroup has a slot for each of its waves");
            let id = simd * self.slots_per_simd + slot;
            let in_flight = Default::default();
            self.totals.waves += 1;
            self.waves[id] = Some(Wave {
                simd: simd as u8,
                slot: slot as u8,
                workgroup_slot,
                began: time,
                busy_until: time,
                next: 0,
                in_flight,
            });
            self.emit(
                id,
                time,
                WaveAction::Start {
                    workgroup,
                    workgroup_slot: workgroup_slot as u8,
                },
            );
            self.ready
                .push(Reverse((time + u64::from(FETCH_LATENCY), id)));
        }
    }

    fn wave(&mut self, id: usize) -> &mut Wave {
        self.waves[id]
            .as_mut()
            .expect("only resident waves are scheduled")
    }

    fn emit(&mut self, id: usize, time: u64, action: WaveAction) {
        let &mut Wave { simd, slot, .. } = self.wave(id);
        (self.observe)(WaveEvent {
            time,
            simd,
            slot,
            action,
        });
    }

    fn advance(&mut self, id: usize, time: u64) {
        let program = self.program;
        let at = self.wave(id).next;
        self.wave(id).next += 1;
        let execution = match program.path.get(at) {
            Some(&execution) => execution,
            None if at == program.path.len() => {
                // A decoder gives `s_endpgm` only the time between the instruction before it and the wave's end.
                let drained = time.max(self.wave(id).busy_until) + u64::from(FETCH_LATENCY);
                return self.ready.push(Reverse((drained, id)));
            }
            None => return self.end(id, time),
        };
        let line = &program.lines[execution.line as usize];
        let cost = self.costs[execution.line as usize];
        match cost.action {
            Action::Barrier { announced } => self.arrive_at_barrier(id, time, announced),
            Action::Immediate => {
                let in_flight = &self.wave(id).in_flight;
                // The wait is over when no more than `left` operations of each counter are in flight.
                let over = line.instruction.waits().filter_map(|(counter, left)| {
                    in_flight[counter as usize]
                        .iter()
                        .rev()
                        .nth(left.into())
                        .copied()
                });
                let over = over.fold(time, u64::max);
                self.resume(id, time, over);
            }
            Action::Issue {
                category,
                pipe,
                cycles,
            } => {
                let issued = self.claim_issue_slot(id, time, pipe, cycles);
                let category = if execution.jumps {
                    Category::JUMP
                } else {
                    category
                };
                let action = if line.instruction.is_indirect_jump() {
                    WaveAction::JumpTo(line.address.offset(line.instruction.size().into()))
                } else {
                    WaveAction::Issue { category, cycles }
                };
                self.emit(id, issued, action);
                let wave = self.wave(id);
                wave.busy_until = wave.busy_until.max(issued + u64::from(cycles));
                let done = issued + u64::from(cycles + cost.latency);
                for (counter, step) in line.instruction.raises() {
                    let in_flight = &mut self.wave(id).in_flight[counter as usize];
                    in_flight.retain(|&completes| completes > issued);
                    let place = in_flight.partition_point(|&completes| completes <= done);
                    in_flight.splice(place..place, std::iter::repeat_n(done, step.into()));
                }
                let busy = match pipe {
                    _ if execution.jumps || line.instruction.is_indirect_jump() => {
                        FETCH_LATENCY.into()
                    }
                    Pipe::Vector => cycles.into(),
                    _ => self.beat,
                };
                self.ready.push(Reverse((issued + busy, id)));
            }
        }
    }

    /// Takes the next issue slot of a pipe, and returns when that is.
    fn claim_issue_slot(&mut self, id: usize, time: u64, pipe: Pipe, cycles: u32) -> u64 {
        let simd = if matches!(pipe, Pipe::Lds | Pipe::Memory) {
            0
        } else {
            self.wave(id).simd.into()
        };
        let free = &mut self.pipes[simd][pipe as usize];
        let issue_slot = time.max(*free);
        *free = issue_slot + u64::from(cycles);
        if issue_slot > time {
            self.totals.stalled += issue_slot - time;
            if pipe == Pipe::Lds {
                self.totals.stalled_on_lds += issue_slot - time;
            }
            self.emit(id, time, WaveAction::Stall);
        }
        issue_slot
    }

    /// Ends a wait that began at `since`.
    fn resume(&mut self, id: usize, since: u64, time: u64) {
        self.totals.waiting += time - since;
        self.emit(id, time, WaveAction::Immediate);
        self.ready.push(Reverse((time + self.beat, id)));
    }

    fn arrive_at_barrier(&mut self, id: usize, mut time: u64, announced: bool) {
        if announced {
            let cycles = self.beat as u32;
            time = self.claim_issue_slot(id, time, Pipe::Scalar, cycles);
            self.emit(
                id,
                time,
                WaveAction::Issue {
                    category: Category::MESSAGE,
                    cycles,
                },
            );
            time += self.beat;
        }
        let workgroup_slot = self.wave(id).workgroup_slot;
        let resident = &mut self.workgroup_slots[workgroup_slot];
        resident.held.push((id, time));
        if resident.held.len() == resident.running as usize {
            let held = std::mem::take(&mut resident.held);
            let released = held.iter().fold(0, |last, &(_, since)| since.max(last)) + self.beat;
            for (id, since) in held {
                self.resume(id, since, released);
            }
        }
    }

    fn end(&mut self, id: usize, time: u64) {
        let &mut Wave {
            workgroup_slot,
            began,
            ..
        } = self.wave(id);
        self.emit(
            id,
            time,
            WaveAction::End {
                workgroup: self.workgroup_slots[workgroup_slot].workgroup,
            },
        );
        self.waves[id] = None;
        self.totals.lifetime += time - began;
        self.totals.end = self.totals.end.max(time);
        self.workgroup_slots[workgroup_slot].running -= 1;
        if self.workgroup_slots[workgroup_slot].running == 0 {
            self.start_workgroup(workgroup_slot, time + u64::from(FETCH_LATENCY));
        }
    }
}
