//! What one job means for one GPU. The launcher works it out to refuse early, and the tool library again to collect.

use crate::RequestError;
use crate::request::{Request, names_counters};
use crate::trouble::Trouble;
use wavetap_core::chip::TraceFeatures;
use wavetap_core::sampling::{Layout, Method};
use wavetap_core::topology::Gpu;
use wavetap_core::trace_control::{Settings, Trace, TraceCounter};
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::counters::{Catalogue, Definition, Pass, Plan};
use wavetap_host::diagnostic::Warning;
use wavetap_host::job::{CounterName, Job};
use wavetap_hsa::{SamplingError, SamplingOffer};

/// The counter that shows whether the clocks were gated: it counts every clock, so it then reads zero.
pub const CANARY: &str = "GRBM_COUNT";

/// The preset that an automatic run collects.
const VERDICT_PRESET: &str = "verdict";

const DEFAULT_BUFFER_BYTES: u64 = 256 << 20;

/// A set of counters that dispatches are measured with.
#[derive(Clone, Debug)]
pub struct Group {
    /// Its passes.
    pub plan: Plan,
    /// The plan has the canary though the user did not ask for it.
    pub hides_canary: bool,
}

/// The PC sampling of one GPU.
#[derive(Clone, Copy, Debug)]
pub struct SamplingPlan {
    /// The method.
    pub method: Method,
    /// The interval, in the method's unit.
    pub interval: u64,
    /// The layout of the GPU's samples.
    pub layout: Layout,
}

impl SamplingPlan {
    fn new(
        job: &Job,
        families: &Families,
        agent: &Agent,
        method: Method,
    ) -> Result<Self, SamplingError> {
        let offer = SamplingOffer::find(agent, families, method)?;
        let sampling = families.sampling(agent.gfx);
        Ok(Self {
            method,
            interval: offer.interval(job.pc_sampling_interval)?,
            layout: sampling.ok_or(SamplingError::NotOnGpu(agent.gfx))?.layout,
        })
    }
}

/// What is collected on one GPU.
#[derive(Clone, Debug)]
pub struct Setup {
    /// One for `pmc`, or several that take turns.
    pub groups: Vec<Group>,
    /// The thread trace.
    pub trace: Option<Trace<'static>>,
    /// The PC sampling.
    pub sampling: Option<SamplingPlan>,
    /// Whether every dispatch is timed.
    pub is_timed: bool,
    /// Whether a group's passes take turns over each kernel's launches, in one launch of the program.
    pub spreads_passes: bool,
    /// The pass that this launch of the program collects, if they do not.
    pass: usize,
    pub(crate) catalogue: Catalogue,
    pub(crate) warnings: Vec<Warning>,
}

/// A pass that one launch of the program collects.
#[derive(Clone, Copy, Debug)]
pub struct SetupPass<'a> {
    /// Its counters.
    pub pass: &'a Pass,
    /// Whether the canary is left out of its results.
    pub hides_canary: bool,
}

impl Setup {
    /// `None` if the job asks nothing of the GPU with this `index`.
    pub(crate) fn new(
        request: &Request,
        families: &Families,
        agent: &Agent,
        index: u32,
    ) -> Result<Option<Self>, RequestError> {
        let job = &request.job;
        let sets = job
            .pmc
            .iter()
            .chain(job.pmc_groups.iter().flatten())
            .map(|set| CounterName::on(set, index));
        let mut sets: Vec<_> = sets.filter(|names| !names.is_empty()).collect();
        let chosen = job
            .att_gpu_index
            .as_ref()
            .is_none_or(|gpus| gpus.is_empty() || gpus.contains(&index));
        let traced = job.advanced_thread_trace == Some(true) && chosen;
        let is_timed = job.kernel_trace == Some(true);
        let plan = |method| SamplingPlan::new(job, families, agent, method);
        let sampling = job.sampling_method().map(plan).transpose()?;
        if sets.is_empty() && !traced && !is_timed && sampling.is_none() {
            return Ok(None);
        }
        let mut catalogue = Catalogue::new(families, agent).map_err(RequestError::counters)?;
        let mut warnings = Vec::new();
        if request.is_automatic {
            match catalogue.preset(VERDICT_PRESET) {
                Some(_) => sets.push(vec![VERDICT_PRESET]),
                None => warnings.push(Trouble::NoVerdictCounters(agent.gfx).into()),
            }
        }
        if let Some(file) = &job.extra_counters
            && names_counters(job)
        {
            warnings = catalogue
                .add_definitions(file.as_ref())
                .map_err(RequestError::counters)?;
        }
        let groups: Vec<_> = sets
            .iter()
            .map(|names| Group::new(&catalogue, names))
            .collect::<Result<_, _>>()?;
        // Groups take turns within one launch of the program, so each must fit one pass.
        if job.pmc_groups.is_some()
            && let Some(large) = groups
                .iter()
                .position(|group| group.plan.passes().len() > 1)
        {
            return Err(RequestError::GroupTooLarge {
                number: large + 1,
                gfx: agent.gfx,
            });
        }
        // The notes are about the choice of counters, which in an automatic run is not the user's.
        if !request.is_automatic {
            warnings.extend(groups.iter().flat_map(|group| group.plan.notes()).cloned());
        }
        let gpu = agent.gpu(families).map_err(RequestError::counters)?;
        let trace = traced
            .then(|| trace(job, &gpu, &catalogue, &mut warnings))
            .transpose()?;
        Ok(Some(Self {
            groups,
            trace,
            sampling,
            is_timed,
            spreads_passes: job.spread_passes == Some(true),
            pass: 0,
            catalogue,
            warnings,
        }))
    }

    /// Whether nothing is left to collect.
    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.trace.is_none() && self.sampling.is_none() && !self.is_timed
    }

    /// How often the program must run.
    pub(crate) fn passes(&self) -> usize {
        match self.groups.first() {
            Some(group) if !self.spreads_passes => group.plan.passes().len(),
            _ => 1,
        }
    }

    /// Leaves what the launch of the program for `pass` collects. Only the first has the trace and the times.
    pub(crate) fn keep_only_pass(&mut self, pass: usize) {
        self.pass = pass;
        self.groups.retain(|group| pass < group.plan.passes().len());
        if pass > 0 {
            self.trace = None;
            self.is_timed = false;
        }
    }

    /// The passes that take turns in this launch of the program.
    ///
    /// Spread passes are in the order in which their counters were named, so a kernel with too few launches gets the first.
    pub fn collected_passes(&self) -> Vec<SetupPass<'_>> {
        let mut collected = Vec::new();
        for Group { plan, hides_canary } in &self.groups {
            let mut passes = Vec::from_iter(plan.passes());
            if self.spreads_passes {
                passes.sort_by_cached_key(|pass| named_places(plan, pass));
            } else {
                passes = vec![passes[self.pass]];
            }
            collected.extend(passes.into_iter().map(|pass| SetupPass {
                pass,
                hides_canary: *hides_canary,
            }));
        }
        collected
    }
}

/// The places, in rising order, that the counters of `pass` have among those of `plan`. Other places follow as the largest.
fn named_places(plan: &Plan, pass: &Pass) -> Vec<usize> {
    let mut places = Vec::new();
    for (place, counter) in plan.counters().enumerate() {
        if pass.reports().any(|name| name == counter.name) {
            places.push(place);
        }
    }
    places.push(usize::MAX);
    places
}

impl Group {
    /// The canary is added wherever it costs no further pass.
    fn new(catalogue: &Catalogue, names: &[&str]) -> Result<Self, RequestError> {
        let plan = catalogue.plan(names).map_err(RequestError::counters)?;
        let reports_canary = plan
            .passes()
            .iter()
            .any(|pass| pass.reports().any(|name| name == CANARY));
        if !reports_canary
            && let Ok(with_canary) = catalogue.plan(names.iter().chain([&CANARY]))
            && with_canary.passes().len() == plan.passes().len()
        {
            return Ok(Self {
                plan: with_canary,
                hides_canary: true,
            });
        }
        Ok(Self {
            plan,
            hides_canary: false,
        })
    }
}

/// The trace that `job` asks for. The builder drops whatever does not fit a register, as AMD's does; a user is told instead.
fn trace(
    job: &Job,
    gpu: &Gpu<'static>,
    catalogue: &Catalogue,
    warnings: &mut Vec<Warning>,
) -> Result<Trace<'static>, RequestError> {
    let gfx = gpu.topology().gfx;
    let engines = gpu.topology().shader_engines;
    let mut settings = Settings::default();
    settings
        .choose_target(gpu, job.att_shader_engine_mask, job.att_target_cu)
        .map_err(|cause| RequestError::TraceTarget(cause.into()))?;
    // Several engines may have no working unit in common.
    warnings.extend(
        settings
            .fused_off(gpu)
            .map(|unit| Trouble::FusedOff(unit.to_string()).into()),
    );
    settings.simd_select = job.att_simd_select.unwrap_or(settings.simd_select);
    settings.buffer_bytes = job.att_buffer_size.unwrap_or(DEFAULT_BUFFER_BYTES);
    settings.occupancy_only = job.att_no_detail == Some(true);

    let mask = settings.engine_mask;
    if mask.trailing_zeros() >= engines {
        return Err(RequestError::NoEngine { mask, gfx, engines });
    }
    if mask.unbounded_shr(engines) != 0 {
        warnings.push(Trouble::MaskTooWide { mask, gfx, engines }.into());
    }
    let selects_by_mask = gpu.chip().trace.mask_simd.place(0b1111).count_ones() == 4;
    if selects_by_mask && settings.simd_select == 0 {
        return Err(RequestError::NoSimd(gfx));
    }
    if !selects_by_mask && let Some(given @ 4..) = job.att_simd_select {
        warnings.push(Trouble::SimdIsNumber { gfx, given }.into());
    }
    add_sampled_counters(&mut settings, job, gpu, catalogue)?;
    Trace::new(gpu, &settings).map_err(|cause| RequestError::Trace {
        gfx,
        cause: cause.into(),
    })
}

fn add_sampled_counters(
    settings: &mut Settings,
    job: &Job,
    gpu: &Gpu<'static>,
    catalogue: &Catalogue,
) -> Result<(), RequestError> {
    let (sampled, period) = job.trace_counters();
    if !sampled.is_empty() && !gpu.chip().trace.features.has(TraceFeatures::COUNTERS) {
        return Err(RequestError::CannotSample(gpu.topology().gfx));
    }
    for counter in &sampled {
        let event = match catalogue
            .counter(&counter.name)
            .map_err(RequestError::counters)?
            .definition
        {
            Definition::Event { block, event, .. } if block == "SQ" => event,
            _ => return Err(RequestError::NotSampled(counter.name.clone())),
        };
        settings
            .add_counter(TraceCounter::new(event, counter.simd_mask.into()))
            .map_err(RequestError::counters)?;
        // rocprofv3 counts periods from 1, and the register from 0.
        settings.counter_period = period.checked_sub(1);
    }
    if job.att_perfcounter_target_only == Some(true) {
        settings.counter_cu_mask = 1 << settings.target_cu;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setup(gfx: &str, keys: &[(&str, &str)]) -> Result<Option<Setup>, RequestError> {
        let families = Families::linked();
        let mut job = Job::default();
        for (key, value) in keys {
            job.set(key, value).unwrap();
        }
        Setup::new(
            &Request::of_job(job),
            &families,
            &Agent::typical(&families, gfx.parse().unwrap()).unwrap(),
            0,
        )
    }

    #[test]
    fn the_canary_is_added_unless_it_was_asked_for_or_would_cost_a_pass() {
        let hides =
            |names| setup("gfx90a", &[("pmc", names)]).unwrap().unwrap().groups[0].hides_canary;
        assert_eq!(
            [
                "SQ_WAVES",
                "SQ_WAVES GRBM_COUNT",
                "GRBM_GUI_ACTIVE GRBM_CP_BUSY"
            ]
            .map(hides),
            [true, false, false]
        );
    }

    #[test]
    fn spread_passes_take_one_run_and_begin_with_the_counter_that_was_named_first() {
        let names = "GRBM_SPI_BUSY GRBM_TA_BUSY GRBM_TC_BUSY GRBM_CP_BUSY GRBM_EA_BUSY";
        let setup = setup("gfx90a", &[("pmc", names), ("spread_passes", "true")])
            .unwrap()
            .unwrap();
        let passes = setup.collected_passes();
        assert_eq!((setup.passes(), passes.len()), (1, 3));
        assert!(passes[0].pass.reports().any(|name| name == "GRBM_SPI_BUSY"));
    }

    #[test]
    fn a_fused_off_unit_is_avoided_by_default_and_refused_when_named() {
        let families = Families::linked();
        let mut agent = Agent::typical(&families, "gfx950".parse().unwrap()).unwrap();
        agent.cu_bitmap = Some([[0x1fd, 0, 0, 0]; 4]);
        let mut job = Job::default();
        job.set("att", "true").unwrap();
        let setup = Setup::new(&Request::of_job(job.clone()), &families, &agent, 0)
            .unwrap()
            .unwrap();
        assert_eq!(setup.trace.unwrap().settings().target_cu, 0);

        job.set("att_target_cu", "1").unwrap();
        let refusal = Setup::new(&Request::of_job(job.clone()), &families, &agent, 0).unwrap_err();
        assert!(
            refusal
                .to_string()
                .contains("unit 1 of shader engine 0 is fused off")
        );
    }

    #[test]
    fn a_gpu_that_the_job_leaves_out_is_left_alone() {
        let elsewhere = [
            ("pmc", "NO_SUCH_NAME:device=1"),
            ("att", "true"),
            ("att_gpu_index", "1"),
        ];
        assert!(setup("gfx90a", &elsewhere).unwrap().is_none());
    }

    #[test]
    fn trace_options_that_the_hardware_would_drop_are_refused_or_noted() {
        let traced = |gfx, key, value| {
            setup(
                gfx,
                &[
                    ("att", "true"),
                    ("att_perfcounter_ctrl", "32"),
                    (key, value),
                ],
            )
        };
        for (gfx, key, value, problem) in [
            (
                "gfx90a",
                "att_shader_engine_mask",
                "0x100",
                "has 8 shader engines",
            ),
            ("gfx90a", "att_simd_select", "0", "selects no SIMD"),
            (
                "gfx90a",
                "att_perfcounters",
                "GRBM_COUNT",
                "only events of the SQ block",
            ),
            ("gfx1201", "att_perfcounters", "SQ_WAVES", "cannot sample"),
            ("gfx1201", "att_buffer_size", "4096", "cannot trace gfx1201"),
        ] {
            assert!(
                traced(gfx, key, value)
                    .unwrap_err()
                    .to_string()
                    .contains(problem),
                "{key}"
            );
        }
        assert!(
            traced("gfx1201", "att_simd_select", "0xe")
                .unwrap()
                .unwrap()
                .warnings[0]
                .message
                .ends_with("traces SIMD 2")
        );
        let sampling = traced("gfx90a", "att_perfcounters", "SQ_WAVES:0x3")
            .unwrap()
            .unwrap()
            .trace
            .unwrap();
        assert_eq!(
            (
                sampling.settings().counters()[0].simd_mask,
                sampling.settings().counter_period
            ),
            (3, Some(31))
        );
    }
}
