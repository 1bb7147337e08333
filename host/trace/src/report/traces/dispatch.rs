//! Adds up the engines of one dispatch.

use super::chip::ChipFacts;
use super::code_view::{CodeObjects, CodeView};
use super::pass::{
    Curve, EngineAnalysis, EngineSums, Gpu, Histogram, MAX_HELD, MAX_HELD_SLOTS, MAX_REGIONS,
    MAX_SCOPES, PassOptions, RegionSums, Sampled, ScopeSums, Sums, UnitSums, Watched,
};
use super::{is_silent, limits};
use crate::Warnings;
use crate::capture::{Trace, TracedDispatch};
use crate::code::{KernelResources, demangle};
use crate::decode::{self, DecodeError, Decoded, Detail, Options};
use crate::markers::Markers;
use crate::report::identity::{KernelKey, RowKey};
use crate::report::model::{
    Accumulator, Disturbance, Engine, Health, Pipe, Shape, Simd, TimeSplit, Wave,
};
use crate::report::{AnalysisWarning, Query};
use std::collections::BTreeMap;
use std::sync::Arc;
use wavetap_capture::launch::Launch;
use wavetap_core::Gfx;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::stitch::Program;
use wavetap_core::sqtt::{self, Damage, Pc, TraceInfo};
use wavetap_host::Families;
use wavetap_host::diagnostic::{Diagnostic, Warning};

/// An instruction that a wave reached.
#[derive(Debug, Default)]
pub(in crate::report) struct TracedInstruction {
    pub at: Pc,
    pub instruction: Instruction,
    pub sums: Sums,
}

/// The sums of one dispatch, from which its part of a report is made.
#[derive(Default)]
pub(in crate::report) struct DispatchAnalysis {
    /// The dispatch's number within its process.
    pub id: u64,
    pub process: String,
    pub rank: Option<u32>,
    pub simulated: bool,
    /// The launch, as it was recorded. It outranks what the trace and the code suggest.
    pub launch: Option<Launch>,
    /// The resources that the launched kernel's code object states, where the traced waves do not lead to it.
    pub launched_resources: Option<KernelResources>,
    /// The names of its in-trace counters, if they are known.
    pub counter_names: Vec<String>,
    pub code: Box<dyn CodeView>,
    pub warnings: Warnings,
    pub health: Health,
    pub info: TraceInfo,
    pub gpu: Option<Gpu>,
    /// The target that a listing's matrix instructions suggest, where nothing names one.
    pub suggested_gfx: Option<Gfx>,
    pub chip: Option<ChipFacts>,
    /// The first holds the instructions without an address.
    pub lines: Vec<TracedInstruction>,
    /// The index of each other line.
    pub places: BTreeMap<Pc, u32>,
    pub simds: Vec<Simd>,
    pub rounds: f64,
    pub matrix_modelled: bool,
    /// The matrix instructions that tokens mark as such, on engines without code.
    pub marked_matrix_instructions: u64,
    pub wave_cycles: Accumulator,
    pub wave_instructions: Accumulator,
    pub wave_histogram: Histogram,
    /// The time for which a traced compute unit's memory pipe kept some wave waiting, summed over them.
    pub memory_stall_cycles: u64,
    pub slowest: Vec<Wave>,
    pub watched: Option<Watched>,
    pub curves: Vec<Curve>,
    pub engines: Vec<Engine>,
    pub units: Vec<UnitSums>,
    /// The shader clock, on each engine that has readings.
    pub megahertz: Accumulator,
    /// Whether damage stopped the decoding of a trace.
    pub stopped_early: bool,
    /// The launches that the trace shows, with entries as ELF addresses where those are known.
    pub traced_launches: Vec<sqtt::Dispatch>,
    pub sampled: Vec<Sampled>,
    pub regions: RegionSums,
    pub scopes: ScopeSums,
    /// Whether its traces run through launches of several kernels, which it then mixes.
    pub has_several_kernels: bool,
}

impl DispatchAnalysis {
    /// The dispatch `id`, with no engines and no code yet.
    pub(in crate::report) fn new(id: u64) -> Self {
        Self {
            id,
            lines: vec![TracedInstruction::default()],
            ..Self::default()
        }
    }

    /// Adds an engine whose waves ran `program`. `locate` turns its addresses into those of the [`CodeView`].
    pub(in crate::report) fn add(
        &mut self,
        mut found: EngineSums,
        program: &Program,
        counts: decode::Health,
        locate: impl Fn(Pc) -> Option<Pc>,
    ) {
        self.info = found.info;
        self.gpu = self.gpu.take().or(found.gpu.take());
        // An engine can be set to trace only starts and ends. That says nothing about its SIMDs' time.
        if counts.instructions == 0 {
            self.health.waves_without_instructions += counts.waves;
            for sums in &mut found.units {
                sums.unit.traced = false;
            }
            found = EngineSums {
                engine: found.engine,
                units: found.units,
                megahertz: found.megahertz,
                summary: found.summary,
                curve: found.curve,
                launches: found.launches,
                sampled: found.sampled,
                regions: found.regions,
                scopes: found.scopes.without_causes(),
                ..EngineSums::default()
            };
        }
        if counts.stitched == 0 {
            self.marked_matrix_instructions += count_marked_matrix(&mut found);
        }
        // Each engine numbers its lines in the order in which its waves reached them.
        let mut renamed = Vec::new();
        for (index, (line, sums)) in program.lines().iter().zip(&found.lines).enumerate() {
            let ran = index > 0 && (sums.hits > 0 || sums.waited > 0);
            renamed.push(match locate(line.pc) {
                Some(at) if ran => self.line_at(at, line.instruction),
                _ => 0,
            });
        }
        let rename = |line: u32| renamed.get(line as usize).copied().unwrap_or(0);
        for (sums, line) in found.lines.into_iter().zip(&renamed) {
            self.lines[*line as usize]
                .sums
                .add(&sums, found.issue_cycles, rename);
        }
        if let Some(mut watched) = found.watched {
            for wait in &mut watched.delays {
                wait.line = rename(wait.line);
            }
            self.watched = Some(watched);
        }
        for mut launch in found.launches {
            launch.entry = locate(launch.entry).unwrap_or(Pc::NULL);
            self.traced_launches
                .retain(|known| known.entry != launch.entry);
            self.traced_launches.push(launch);
        }
        self.sampled.extend(found.sampled);
        for (values, samples) in &found.regions.by_values {
            self.regions.update(*values, |sums| sums.merge(samples));
        }
        self.add_scopes(found.scopes);
        // Markers' data and clock bits make any number of values, and markers are shown in place of regions.
        if (found.regions.overflowed || self.regions.overflowed) && self.scopes.by_path.is_empty() {
            self.warnings
                .push(AnalysisWarning::TooManyRegions(MAX_REGIONS));
        }
        self.health.counts += counts;
        self.health.traces += 1;
        self.health.compute_units += u64::from(!found.simds.is_empty());
        self.health.simds += found.simds.len() as u64;
        self.health.lossy_traces += u64::from(found.summary.lost_data());
        self.health.damaged_traces += u64::from(found.summary.damage != Damage::NONE);
        self.rounds = self.rounds.max(found.rounds);
        self.matrix_modelled |= found.matrix_modelled;
        self.wave_cycles.merge(&found.wave_cycles);
        self.wave_instructions.merge(&found.wave_instructions);
        self.simds.extend(found.simds);
        self.slowest.extend(found.slowest);
        self.wave_histogram.merge(&found.wave_histogram);
        self.memory_stall_cycles += found.memory_stall_cycles;
        self.engines.push(Engine {
            engine: found.engine,
            cycles: found.curve.as_ref().map_or(0, |curve| curve.cycles),
            waves: found.units.iter().map(|sums| sums.unit.waves).sum(),
        });
        self.units.extend(found.units);
        self.curves.extend(found.curve);
        if let Some(megahertz) = found.megahertz {
            self.megahertz.add(megahertz);
        }
        self.stopped_early |= found.summary.damage.stops_decoding();
        if found.ran_backwards {
            self.warnings.push(AnalysisWarning::ClockRunsBackwards);
        }
        if found.overflowed {
            self.warnings.push(AnalysisWarning::WavesFellBehind {
                delays: MAX_HELD,
                issue_slots: MAX_HELD_SLOTS,
            });
        }
    }

    fn add_scopes(&mut self, scopes: ScopeSums) {
        for warning in &scopes.warnings {
            self.warnings.push(*warning);
        }
        if scopes.overflowed {
            self.warnings
                .push(AnalysisWarning::TooManyScopes(MAX_SCOPES));
        }
        self.scopes.merge(scopes);
    }

    fn line_at(&mut self, at: Pc, instruction: Instruction) -> u32 {
        *self.places.entry(at).or_insert_with(|| {
            self.lines.push(TracedInstruction {
                at,
                instruction,
                sums: Sums::default(),
            });
            self.lines.len() as u32 - 1
        })
    }

    /// The analysis of `dispatch`'s raw traces. A file that is no trace is a warning, unless all are.
    pub(super) fn decode(
        dispatch: &TracedDispatch,
        options: &Options,
        pass: PassOptions,
        threads: usize,
    ) -> Result<Self, DecodeError> {
        let mut analysis = Self::new(dispatch.id);
        let mut code = CodeObjects::default();
        let mut first_error = None;
        let mut activities = Vec::new();
        // An engine's tables are as large as the dispatch's, so only one is held for each of its `threads`.
        for traces in dispatch.traces.chunks(threads) {
            let results = options.map(traces, |trace| {
                analyse_trace(dispatch, trace, options, pass)
            });
            for (trace, result) in traces.iter().zip(results) {
                match result {
                    Ok((engine, decoded)) => {
                        analysis.add_decoded(engine, &decoded, &mut code);
                        analysis.has_several_kernels |= decoded.activity.has_several_kernels();
                        activities.push((trace, decoded.activity));
                        analysis.warnings.about(trace, decoded.warnings);
                    }
                    Err(error) => {
                        analysis.warnings.push(Warning {
                            code: error.code(),
                            message: error.to_string(),
                        });
                        analysis.health.damaged_traces += 1;
                        first_error.get_or_insert(error);
                    }
                }
            }
        }
        if let Some(error) = first_error
            && analysis.health.traces == 0
        {
            return Err(error);
        }
        for warning in decode::compare_engines(activities) {
            analysis.warnings.push(warning);
            analysis.health.damaged_traces += 1;
        }
        analysis.code = Box::new(code);
        analysis.simulated = dispatch.simulated;
        analysis.process.clone_from(&dispatch.process);
        analysis.rank = dispatch.rank;
        if let Some(launch) = &dispatch.launch {
            analysis.set_launch(launch.clone(), options.families());
            if analysis.traced_function() != analysis.kernel() {
                analysis.launched_resources = stated_resources(dispatch, launch);
            }
        }
        if !analysis.sampled.is_empty() {
            analysis.counter_names = dispatch.counter_names();
        }
        Ok(analysis)
    }

    /// Adds a decoded engine, and to `code` the code objects that its waves ran.
    fn add_decoded(&mut self, engine: EngineSums, decoded: &Decoded, code: &mut CodeObjects) {
        let locate = |pc| {
            decoded
                .locate(pc)
                .map(|(code, address)| Pc::new(code.id, address))
        };
        self.add(engine, &decoded.program, decoded.health, locate);
        for line in decoded.program.lines() {
            if !is_silent(&line.instruction)
                && let Some((ran, _)) = decoded.locate(line.pc)
            {
                code.add(ran);
            }
        }
    }

    /// Whether tables that were made with the default [`PassOptions`] hold all that `query` asks for.
    pub(super) fn can_answer(&self, query: &Query) -> bool {
        let wanted_waves = self.wave_cycles.count.min(query.top as u64);
        query.wave.is_none() && wanted_waves <= PassOptions::default().top as u64
    }

    /// The line at which most waves started.
    pub(in crate::report) fn entry(&self) -> Option<&TracedInstruction> {
        let starts =
            |line: &&TracedInstruction| line.sums.extra.as_ref().map_or(0, |extra| extra.starts);
        self.lines[1..].iter().max_by_key(starts)
    }

    /// Takes the launch, and its GPU: a generic code object names none, and a trace only the generation.
    pub(in crate::report) fn set_launch(&mut self, launch: Launch, families: &Families) {
        if let Ok(gfx) = launch.gfx.parse()
            && let Ok(family) = families.get(gfx)
        {
            self.gpu = Some((gfx, family.clone()));
        }
        self.launch = Some(launch);
    }

    /// The function in which most waves started.
    pub(in crate::report) fn traced_function(&self) -> Option<String> {
        self.code.function(self.entry()?.at)
    }

    pub(in crate::report) fn kernel(&self) -> Option<String> {
        match &self.launch {
            Some(launch) => Some(demangle(&launch.kernel_name)),
            None => self.traced_function(),
        }
    }

    pub(in crate::report) fn disturbed(&self) -> &[Disturbance] {
        self.launch.as_ref().map_or(&[], |launch| &launch.disturbed)
    }

    /// The row of the report that it belongs to.
    pub(in crate::report) fn row(&self) -> RowKey {
        RowKey {
            kernel: KernelKey {
                name: self.kernel().map(Arc::from),
                shape: self.shape(),
            },
            is_disturbed: !self.disturbed().is_empty(),
        }
    }

    fn shape(&self) -> Shape {
        if let Some(launch) = &self.launch {
            return Shape::of_launch(launch);
        }
        let needs = limits::needs(self);
        Shape {
            gpu: self.gpu.as_ref().map(|(gfx, _)| gfx.to_string().into()),
            workgroup: needs.workgroup,
            workgroup_size: needs.workgroup_size(),
            vgprs: needs.vgprs.map(u64::from),
            sgprs: needs.sgprs.map(u64::from),
            lds_bytes: needs.lds_bytes.map(u64::from),
            scratch_bytes: needs.scratch_bytes.map(u64::from),
            code: self.entry().and_then(|line| self.code.fingerprint(line.at)),
            ..Shape::default()
        }
    }

    pub(in crate::report) fn cycles(&self) -> u64 {
        let traced = self.simds.iter().map(|simd| simd.time.cycles);
        self.curves
            .iter()
            .map(|curve| curve.cycles)
            .chain(traced)
            .max()
            .unwrap_or(0)
    }

    /// Whether a trace ends while waves still run.
    pub(in crate::report) fn is_cut_off(&self) -> bool {
        let has_unended_waves = self.units.iter().any(|sums| sums.unended_waves > 0);
        self.stopped_early || has_unended_waves || self.health.counts.unfinished_waves > 0
    }

    /// Whether most traced instructions have an address.
    pub(in crate::report) fn has_code(&self) -> bool {
        self.health.counts.stitched > self.health.counts.instructions / 2
    }

    /// The measured shader clock.
    pub(in crate::report) fn clock_mhz(&self) -> Option<f64> {
        (self.megahertz.count > 0).then_some(self.megahertz.mean)
    }

    pub(in crate::report) fn time(&self) -> TimeSplit {
        let times = || self.simds.iter().map(|simd| &simd.time);
        TimeSplit::new(
            times().flat_map(|time| time.busy.clone()),
            times().flat_map(|time| time.exposed.clone()),
        )
    }
}

/// The pass over one engine's trace. If that turns out to have markers, the pass is made again with them.
fn analyse_trace(
    dispatch: &TracedDispatch,
    trace: &Trace,
    options: &Options,
    pass: PassOptions,
) -> Result<(EngineSums, Decoded), DecodeError> {
    let mut engine = EngineAnalysis::new(trace.engine, pass);
    let decoded = decode::decode_in_ranges(dispatch, trace, options, &mut engine)?;
    let Some(markers) = Markers::read(dispatch, trace, options, &decoded)? else {
        return Ok((engine.finish(), decoded));
    };
    engine = EngineAnalysis::new(trace.engine, pass);
    engine.set_markers(markers);
    let decoded = decode::decode(dispatch, trace, options, Detail::PIECES, &mut engine)?;
    Ok((engine.finish(), decoded))
}

/// Moves the issue of the matrix instructions that the tokens mark from the vector ALU to the matrix unit, and counts
/// them. Only code could say for how long they go on.
fn count_marked_matrix(found: &mut EngineSums) -> u64 {
    let mut all = 0;
    for simd in &mut found.simds {
        let marked = found
            .summary
            .matrix_instructions
            .get(usize::from(simd.simd));
        let count = marked.copied().unwrap_or(0);
        let vector = simd.time.busy_in(Pipe::Vector);
        let moved = count.saturating_mul(found.issue_cycles).min(vector);
        let mut busy = std::mem::take(&mut simd.time.busy);
        busy.insert(Pipe::Vector, vector - moved);
        *busy.entry(Pipe::Matrix).or_default() += moved;
        simd.time = TimeSplit::new(busy, std::mem::take(&mut simd.time.exposed));
        all += count;
    }
    all
}

/// The resources that the code object which `launch` names states for its kernel, if that file is in the capture.
fn stated_resources(dispatch: &TracedDispatch, launch: &Launch) -> Option<KernelResources> {
    let id = launch.code_object_id?;
    let file = dispatch.code.iter().find(|file| file.id == Some(id))?;
    let object = file.object().ok()?;
    let is_launched = |entry: &u64| {
        let function = object.function_at(*entry);
        function.is_some_and(|function| function.name == *launch.kernel_name)
    };
    object.kernel_at(object.entry_points().iter().copied().find(is_launched)?)
}
