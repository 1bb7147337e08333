//! One job, checked against every GPU of the machine before the program starts.

use crate::clocks::ClockTrouble;
use crate::error::{RecordError, RequestError, Unavailable};
use crate::request::{Request, Settings};
use crate::setup::Setup;
use std::collections::HashMap;
use wavetap_capture::rocprof_csv::agent_label;
use wavetap_host::Families;
use wavetap_host::agent::{Agent, System};
use wavetap_host::job::Job;
use wavetap_hsa::SamplingError;

/// Each GPU's setup, by what results call the GPU.
pub(crate) type Setups = HashMap<String, Setup>;

/// A job that at least one GPU can do.
#[derive(Debug)]
pub(crate) struct PlannedJob {
    pub(crate) request: Request,
    pub(crate) setups: Setups,
    /// The launches of the program that the GPU with the most passes needs.
    pub(crate) passes: usize,
}

impl PlannedJob {
    pub(crate) fn new(
        mut request: Request,
        settings: &Settings,
        families: &Families,
        system: &System,
    ) -> Result<Self, RecordError> {
        request.base = std::env::current_dir().map_err(RequestError::NoWorkingFolder)?;
        request.settings = settings.clone();
        request.plugins = families.plugins().to_vec();
        // The program may change its working folder before the tool library reads this file.
        if let Some(file) = &mut request.job.extra_counters {
            *file = request.base.join(&file).display().to_string();
        }
        let setups = setups(&request, families, system)?;
        request.common_folder()?;
        let passes = setups.values().map(Setup::passes).max().unwrap_or(1);
        tracing::info!(gpus = setups.len(), passes, job = ?request.job, "planned a job");
        Ok(Self {
            request,
            setups,
            passes,
        })
    }
}

fn setups(request: &Request, families: &Families, system: &System) -> Result<Setups, RecordError> {
    let job = &request.job;
    let last = system
        .agents
        .len()
        .checked_sub(1)
        .ok_or(Unavailable::NoGpu)?;
    if let Some(index) = named_gpus(job).find(|&index| index as usize > last) {
        return Err(RequestError::NoSuchGpu { index, last }.into());
    }
    let mut setups = Setups::new();
    let mut obstacles = Vec::new();
    for (agent, index) in system.agents.iter().zip(0..) {
        match setup_on(request, families, agent, index) {
            Ok(Some(setup)) => {
                let label = agent_label(system, agent, job.agent_index.unwrap_or_default());
                setups.insert(label, setup);
            }
            Ok(None) => {}
            Err(obstacle) => {
                tracing::info!(index, gfx = %agent.gfx, %obstacle, "a GPU cannot do the job");
                obstacles.push(obstacle);
            }
        }
    }
    // A mistyped name is the likelier trouble than a GPU that is not served.
    obstacles.sort_by_key(|obstacle| !matches!(obstacle, RecordError::Request(_)));
    match obstacles.into_iter().next() {
        Some(obstacle) if setups.is_empty() => Err(obstacle),
        _ => Ok(setups),
    }
}

/// The indices of the GPUs that `job` names.
fn named_gpus(job: &Job) -> impl Iterator<Item = u32> {
    let counters = job
        .pmc
        .iter()
        .chain(job.pmc_groups.iter().flatten())
        .flatten();
    let traced = job.att_gpu_index.iter().flatten().copied();
    counters.filter_map(|counter| counter.device).chain(traced)
}

/// What `request` can collect on the GPU with this `index`. `None` if it asks nothing of that GPU.
fn setup_on(
    request: &Request,
    families: &Families,
    agent: &Agent,
    index: u32,
) -> Result<Option<Setup>, RecordError> {
    let Some(setup) = Setup::new(request, families, agent, index).transpose() else {
        return Ok(None);
    };
    if let Err(missing) = families.get(agent.gfx) {
        return Err(Unavailable::NoFamily(missing.into()).into());
    }
    let mut setup = match setup {
        Err(RequestError::Sampling(cause)) if !matches!(cause, SamplingError::Interval { .. }) => {
            return Err(Unavailable::Sampling(cause).into());
        }
        setup => setup?,
    };
    // If a trace or times are left, the tool library tells of the trouble, and only if the program uses this GPU.
    if let Some(trouble) = ClockTrouble::apply(&mut setup, agent, request)
        && setup.is_empty()
    {
        let gfx = agent.gfx;
        return Err(Unavailable::PerformanceLevel {
            index,
            gfx,
            trouble,
        }
        .into());
    }
    Ok(Some(setup))
}
