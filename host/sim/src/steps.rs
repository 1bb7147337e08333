//! From a schedule to the steps that one shader engine's trace holds.

use crate::engine::FIRST_CYCLE;
use crate::schedule::{Extent, Scheduler, WaveAction, WaveEvent};
use crate::work::LAUNCH_CYCLES;
use crate::{Fault, Launch, Model, Program};
use wavetap_core::chip::Field;
use wavetap_core::sqtt::{Location, Step};

/// The position of a shader array's number in a trace's compute unit number.
const ARRAY_SHIFT: u32 = 7;
/// The LDS size field of `COMPUTE_PGM_RSRC2`.
const LDS_GRANULES: Field = Field::bits(15, 23);

/// The SIMDs whose instructions are traced, all in one unit of the engine's first array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TracedSimds {
    pub(crate) unit: u32,
    /// A bit for each SIMD.
    pub(crate) simds: u32,
}

impl Model {
    /// The steps of the first shader engine's trace when `launch` of `program` runs alone: the marker of its code
    /// object, two clock readings, the waves of every unit, and the instructions of the first unit's four SIMDs.
    ///
    /// It needs no packets and has no buffer to fill. [`Launch::filling`] says how many waves a SIMD should get.
    pub fn trace_steps(&self, program: &Program, launch: &Launch) -> Vec<Step> {
        let code = program
            .code
            .iter()
            .flat_map(|code| Step::code_object(0, code.id as u32, code.base.0, code.bytes));
        let mut steps: Vec<_> = code
            .chain([Step::realtime(0, self.ticks(FIRST_CYCLE))])
            .collect();
        let traced_simds = TracedSimds {
            unit: self.shape.units[0].number,
            simds: 0b1111,
        };
        let share = launch.share(0, self.shape.units.len());
        let (end, _) = dispatch_steps(
            self,
            program,
            launch,
            (0, traced_simds),
            LAUNCH_CYCLES,
            Extent::whole(share),
            &mut steps,
        );
        steps.push(Step::realtime(end, self.ticks(FIRST_CYCLE + end)));
        steps
    }

    /// [`trace_steps`](Self::trace_steps) as the contents of an `.att` file. A GPU that traces one SIMD keeps the
    /// instructions of the first.
    pub fn trace(&self, program: &Program, launch: &Launch) -> Result<Vec<u8>, Fault> {
        let target = Location {
            cu: self.shape.units[0].number as u8,
            simd: 0,
            slot: 0,
        };
        self.family
            .write_trace(self.gfx(), target, &self.trace_steps(program, launch))
            .ok_or(Fault::NoTraceWriter)
    }
}

/// The LDS that a workgroup of `launch` is given: the hardware hands out whole granules.
pub(crate) fn lds_bytes(model: &Model, program: &Program, launch: &Launch) -> u32 {
    let granule = model.hardware.lds_granule;
    let asked = launch.lds_bytes.max(program.descriptor.lds_bytes);
    asked.div_ceil(granule).saturating_mul(granule)
}

/// `COMPUTE_PGM_RSRC1` and `RSRC2`, with the LDS size that the command processor fills in.
fn resources(model: &Model, program: &Program, launch: &Launch) -> [u32; 2] {
    let granules = lds_bytes(model, program, launch) / model.hardware.lds_granule;
    let [rsrc1, rsrc2] = program.descriptor.resources;
    [rsrc1, rsrc2 | LDS_GRANULES.place(granules)]
}

/// Appends what `engine`, numbered across the device, sees of a dispatch that begins at `start`, and returns when that
/// ends and whether `extent` cut it short.
///
/// One unit is scheduled, and the waves of the others start and end when its waves do.
pub(crate) fn dispatch_steps(
    model: &Model,
    program: &Program,
    launch: &Launch,
    (engine, traced_simds): (u32, TracedSimds),
    start: u64,
    extent: Extent,
    steps: &mut Vec<Step>,
) -> (u64, bool) {
    let shape = &model.shape;
    let units = shape
        .units
        .iter()
        .enumerate()
        .filter(|(_, unit)| unit.xcc * shape.engines + unit.engine == engine);
    let shares: Vec<_> = units
        .map(|(index, unit)| {
            (
                (unit.array << ARRAY_SHIFT | unit.number) as u8,
                launch.share(index, shape.units.len()),
            )
        })
        .collect();
    let traced_share = shares
        .iter()
        .find(|&&(cu, _)| u32::from(cu) == traced_simds.unit)
        .map_or(0, |&(_, share)| share);
    steps.push(Step::dispatch(
        start,
        program.descriptor.entry.0,
        launch.workgroup,
        resources(model, program, launch),
    ));

    let first = steps.len();
    // By SIMD and slot, whether the wave there belongs to the traced unit's share.
    let mut traced = [[false; 32]; 4];
    let totals = Scheduler::run(
        model,
        program,
        launch,
        extent,
        |WaveEvent {
             time,
             simd,
             slot,
             action,
         }| {
            let time = start + LAUNCH_CYCLES + time;
            let at = |cu| Location { cu, simd, slot };
            let running = |workgroup| {
                shares
                    .iter()
                    .filter(move |&&(_, share)| workgroup < share)
                    .map(|&(cu, _)| at(cu))
            };
            let traced = &mut traced[usize::from(simd)][usize::from(slot)];
            let wave = at(traced_simds.unit as u8);
            match action {
                WaveAction::Start {
                    workgroup,
                    workgroup_slot,
                } => {
                    *traced = workgroup < traced_share && traced_simds.simds >> simd & 1 == 1;
                    steps.extend(
                        running(workgroup).map(|wave| Step::wave_start(time, wave, workgroup_slot)),
                    );
                }
                WaveAction::End { workgroup } => {
                    steps.extend(running(workgroup).map(|wave| Step::wave_end(time, wave)))
                }
                _ if !*traced => {}
                WaveAction::Stall => steps.push(Step::stall(time, wave)),
                WaveAction::Issue { category, cycles } => {
                    steps.push(Step::issue(time, wave, category, cycles))
                }
                WaveAction::Immediate => steps.push(Step::immediate(time, wave)),
                WaveAction::JumpTo(address) => steps.push(Step::jump_to(time, wave, address.0)),
            }
        },
    );
    steps[first..].sort_by_key(Step::time);
    (start + 2 * LAUNCH_CYCLES + totals.end, totals.is_cut)
}
