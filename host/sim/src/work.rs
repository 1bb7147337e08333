//! The work of one dispatch: its waves, where they run, and what each of them does.

use crate::program::Program;
use crate::schedule::{CLOSING_STEPS, Extent, Scheduler, Totals, resident_workgroups};
use crate::shape::SIMDS_PER_UNIT;
use crate::timing::{Action, Cost, Pipe};
use crate::{Model, Place};
use wavetap_core::chip::{Attributes, Block};
use wavetap_core::isa::{Class, Instruction};
use wavetap_core::sqtt::Category;

/// Cycles between the start of a dispatch and its first wave, and as many between its last wave and its end.
pub(crate) const LAUNCH_CYCLES: u64 = 400;
/// Workgroups beyond this many refills of a unit are taken to run like those before them.
const SCHEDULED_ROUNDS: u64 = 4;

/// The size of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub(crate) workgroups: u64,
    pub(crate) workgroup: [u32; 3],
    pub(crate) lds_bytes: u32,
}

impl Launch {
    /// The most work-items in a workgroup.
    pub(crate) const MAX_WORKGROUP: u32 = 1024;
    /// The most workgroups in a dispatch.
    pub(crate) const MAX_WORKGROUPS: u64 = 1 << 32;

    /// `workgroups` of `work_items` each. Both are kept within their limits, and are at least 1.
    pub fn new(workgroups: u64, work_items: u32) -> Self {
        let workgroup = [work_items.clamp(1, Self::MAX_WORKGROUP), 1, 1];
        Self {
            workgroups: workgroups.clamp(1, Self::MAX_WORKGROUPS),
            workgroup,
            lds_bytes: 0,
        }
    }

    /// Workgroups of four waves, enough for each SIMD of `model` to run `waves_per_simd` waves of `program`, as many
    /// of them at once as fit.
    pub fn filling(model: &Model, program: &Program, waves_per_simd: u32) -> Self {
        let workgroups = model.shape.units.len() as u64 * u64::from(waves_per_simd);
        Self::new(workgroups, SIMDS_PER_UNIT * program.descriptor.lanes)
    }

    /// The same launch with `lds_bytes` for each workgroup, static and dynamic together.
    pub fn with_lds(self, lds_bytes: u32) -> Self {
        Self { lds_bytes, ..self }
    }

    pub(crate) fn waves_per_workgroup(&self, lanes: u32) -> u32 {
        self.workgroup.iter().product::<u32>().div_ceil(lanes)
    }

    /// How many workgroups go to the unit with this `index` among `units`.
    pub(crate) fn share(&self, index: usize, units: usize) -> u64 {
        self.workgroups
            .saturating_sub(index as u64)
            .div_ceil(units as u64)
    }
}

/// The instructions and traffic of one wave.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profile {
    pub(crate) lanes: u64,
    /// The bytes that the first cache reads from the L2 at a time.
    pub(crate) l1_line_bytes: u64,
    pub(crate) instructions: u64,
    pub(crate) vector: Use,
    pub(crate) matrix: Use,
    pub(crate) scalar: Use,
    pub(crate) scalar_memory: Use,
    pub(crate) branches: Use,
    pub(crate) messages: Use,
    pub(crate) lds: Use,
    pub(crate) loads: Use,
    pub(crate) stores: Use,
    pub(crate) lifetime: u64,
    pub(crate) waiting: u64,
    pub(crate) stalled: u64,
    pub(crate) stalled_on_lds: u64,
}

/// A wave's instructions of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Use {
    pub(crate) count: u64,
    /// How long they hold their pipe.
    pub(crate) cycles: u64,
    /// How long they are in flight.
    pub(crate) in_flight: u64,
    pub(crate) bytes: u64,
}

/// One dispatch of a kernel on one GPU: all that decides what its counters gain.
#[derive(Clone, Debug)]
pub struct Work {
    waves: u64,
    cycles: u64,
    pub(crate) wave: Profile,
    /// The waves of each place of a unit, by XCC, engine, array and number.
    unit_waves: Vec<u64>,
}

impl Work {
    /// The work of running `launch` of `program` on `model`.
    pub fn new(model: &Model, program: &Program, launch: &Launch) -> Self {
        let shape = &model.shape;
        let per_workgroup = u64::from(launch.waves_per_workgroup(program.descriptor.lanes));
        let extent = unit_extent(model);
        let mut unit_waves = vec![0; extent.places().count()];
        for (index, unit) in shape.units.iter().enumerate() {
            let place = Place {
                die: unit.xcc,
                engine: unit.engine,
                array: unit.array,
                wgp: unit.number,
                instance: 0,
            };
            unit_waves[extent.index_of(place)] =
                launch.share(index, shape.units.len()) * per_workgroup;
        }
        let most = launch.share(0, shape.units.len());
        let scheduled =
            most.min(SCHEDULED_ROUNDS * u64::from(resident_workgroups(model, program, launch)));
        let extent = Extent::bounded(program, scheduled);
        let totals = Scheduler::run(model, program, launch, extent, |_| ());
        let span = u128::from(most * per_workgroup)
            * u128::from(steps_per_wave(program))
            * u128::from(totals.end)
            / u128::from(totals.steps);
        Self {
            waves: launch.workgroups * per_workgroup,
            cycles: u64::try_from(span)
                .unwrap_or(u64::MAX)
                .saturating_add(2 * LAUNCH_CYCLES),
            wave: Profile::new(model, program, &totals),
            unit_waves,
        }
    }

    /// The waves that it launches. A workgroup that the grid cuts short has as many as the others.
    pub fn waves(&self) -> u64 {
        self.waves
    }

    /// How long it keeps the GPU busy, in shader clock cycles.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// The waves of each place of a unit that the copy of `block` at `place` serves.
    pub(crate) fn served_by(&self, model: &Model, block: &Block, place: Place) -> &[u64] {
        let extent = unit_extent(model);
        let per_xcc = extent.engine * extent.array * extent.wgp;
        let (first, count) = match () {
            () if block.has(Attributes::IO_DIE) => (0, extent.die * per_xcc),
            () if block.has(Attributes::CHIPLET) => {
                let count = model.shape.xccs_per_io_die * per_xcc;
                ((place.die * count) as usize, count)
            }
            () if block.has(Attributes::PER_WGP) => (
                extent.index_of(Place {
                    instance: 0,
                    ..place
                }),
                1,
            ),
            () if block.has(Attributes::PER_SA) => (
                extent.index_of(Place {
                    instance: 0,
                    ..place
                }),
                extent.wgp,
            ),
            () if block.has(Attributes::PER_SE) => (
                extent.index_of(Place {
                    instance: 0,
                    ..place
                }),
                extent.array * extent.wgp,
            ),
            () => ((place.die * per_xcc) as usize, per_xcc),
        };
        let rest = self.unit_waves.get(first..).unwrap_or_default();
        &rest[..rest.len().min(count as usize)]
    }
}

fn steps_per_wave(program: &Program) -> u64 {
    program.path.len() as u64 + CLOSING_STEPS
}

fn unit_extent(model: &Model) -> Place {
    let shape = &model.shape;
    Place {
        die: shape.xccs,
        engine: shape.engines,
        array: shape.arrays,
        wgp: shape.positions,
        instance: 1,
    }
}

impl Profile {
    fn new(model: &Model, program: &Program, totals: &Totals) -> Self {
        // What was not scheduled is taken to run like the rest.
        let per_wave = |cycles: u64| {
            (u128::from(cycles) * u128::from(steps_per_wave(program)) / u128::from(totals.steps))
                as u64
        };
        let mut profile = Self {
            lanes: program.descriptor.lanes.into(),
            l1_line_bytes: model.hardware.l1_line_bytes.into(),
            instructions: program.path.len() as u64 + 1,
            lifetime: per_wave(totals.lifetime),
            waiting: per_wave(totals.waiting),
            stalled: per_wave(totals.stalled),
            stalled_on_lds: per_wave(totals.stalled_on_lds),
            ..Self::default()
        };
        let mut visits = vec![0; program.lines.len()];
        for visit in &program.path {
            visits[visit.line as usize] += 1;
        }
        for (line, visits) in program.lines.iter().zip(visits) {
            let cost = Cost::of(model, &line.instruction, program.descriptor.lanes);
            if let Action::Issue {
                category,
                pipe,
                cycles,
            } = cost.action
            {
                let kind = profile.kind(&line.instruction, category, pipe);
                kind.count += visits;
                kind.cycles += visits * u64::from(cycles);
                kind.in_flight += visits * u64::from(cycles + cost.latency);
                kind.bytes += visits * u64::from(cost.bytes);
            }
        }
        profile
    }

    fn kind(&mut self, instruction: &Instruction, category: Category, pipe: Pipe) -> &mut Use {
        match (pipe, instruction.class()) {
            (Pipe::Vector, _) => &mut self.vector,
            (Pipe::Matrix, _) => &mut self.matrix,
            (Pipe::Lds, _) => &mut self.lds,
            (Pipe::Memory, _) if instruction.is_store() => &mut self.stores,
            (Pipe::Memory, _) => &mut self.loads,
            (Pipe::Scalar, Class::Smem) => &mut self.scalar_memory,
            (Pipe::Scalar, Class::Branch) => &mut self.branches,
            (Pipe::Scalar, _) if category == Category::MESSAGE => &mut self.messages,
            (Pipe::Scalar, _) => &mut self.scalar,
        }
    }
}
