//! The whole path on a simulated GPU: a small program's times, and counters and a trace of its costly kernel, saved as a capture.

use crate::shape::SIMDS_PER_UNIT;
use crate::{SetupError, Simulator};
use std::io::Write;
use std::path::{Path, PathBuf};
use wavetap_capture::launch::Launch;
use wavetap_capture::names::{FileKind, FileName};
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::rocprof_csv::{self, CounterWriter, Dispatch, KernelRow};
use wavetap_capture::sidecar::Sidecar;
use wavetap_core::aql::AqlPacket;
use wavetap_core::trace_control::{Settings, Trace};
use wavetap_host::agent::{Agent, System};
use wavetap_host::collect::{
    CollectError, DEFAULT_TIMEOUT, EngineData, TraceCollector, Workload, measure_plan,
};
use wavetap_host::counters::{Catalogue, Results};
use wavetap_host::device::{Device, DeviceError};
use wavetap_host::input::InputError;
use wavetap_host::job::AgentIndex;
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};

/// Each GPU is asked for those that it has.
const COUNTERS: &[&str] = &[
    "SQ_WAVES",
    "GRBM_GUI_ACTIVE_max",
    "OccupancyPercent",
    "WAVE_DEP_WAIT",
    "VALUInsts",
    "VALUBusy",
    "MfmaUtil",
    "LdsUtil",
    "L2CacheHit",
    "FETCH_SIZE",
    "WRITE_SIZE",
];
const WAVES_PER_SIMD: u32 = 4;
/// How often the program launches its two kernels, after the launch that is measured.
const STEPS: u64 = 4;
const TRACE_BYTES: u64 = 4 << 20;
/// The start of every file's name, so that a file that leaves its folder still says what it is.
const PREFIX: &str = "simulated";

/// The demo's results, all of them simulated.
#[derive(Debug)]
pub struct Demo {
    /// The GPU.
    pub agent: Agent,
    /// The product that it is modelled on.
    pub product: String,
    /// The kernel, its launch and its times.
    pub dispatch: Dispatch,
    /// The counter values.
    pub counters: Results,
    /// The trace of each shader engine.
    pub engines: Vec<EngineData>,
    /// The values of the preset `verdict`, where the family has it.
    verdict: Option<Results>,
    /// The launches that follow `dispatch`, which are only timed.
    timed: Vec<Dispatch>,
    kernel: Kernel,
    code_object_id: u64,
}

/// The demo could not run or be saved.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    /// The GPU cannot be simulated.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// A collector failed.
    #[error(transparent)]
    Collect(#[from] CollectError),
    /// A file cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The folder's sidecar cannot be read.
    #[error(transparent)]
    Sidecar(#[from] InputError),
    /// The folder holds something else.
    #[error("{} is not empty, and would be marked as simulated as a whole; name a new folder", .0.display())]
    Occupied(PathBuf),
}

impl Demo {
    /// Counts and traces the sample kernel on a usual product of `gfx`, and then times it in turn with the minimal kernel.
    pub fn run(families: &Families, gfx: Gfx) -> Result<Self, DemoError> {
        let device = Simulator::typical(families, gfx)?;
        let model = device.model();
        let agent = device.agent();
        let catalogue = Catalogue::new(families, agent).map_err(SetupError::from)?;
        let shown = COUNTERS.iter().filter(|name| catalogue.knows(name));
        let plan = catalogue.plan(shown).map_err(SetupError::from)?;
        let kernel = Kernel::sample(model.family.as_ref(), gfx).map_err(SetupError::from)?;
        let waves = model.shape.units.len() as u32 * SIMDS_PER_UNIT * WAVES_PER_SIMD;
        let workgroups = waves * kernel.wave_size() / Kernel::WORKGROUP_SIZE;

        let workload = Workload::new(&device, &kernel).map_err(CollectError::from)?;
        let work = [workload.dispatch(workgroups)];
        let (counters, times) = measure_plan(&device, &model.gpu, &plan, &work)?;
        let mut verdict = None;
        if let Some(preset) = catalogue.preset("verdict") {
            let plan = catalogue.plan(preset.counters).map_err(SetupError::from)?;
            verdict = Some(measure_plan(&device, &model.gpu, &plan, &work)?.0);
        }
        let mut settings = Settings::default();
        settings.buffer_bytes = TRACE_BYTES;
        let trace = Trace::new(&model.gpu, &settings).map_err(CollectError::from)?;
        let engines = TraceCollector::new(&device, &trace)?
            .measure(workload.code(), &work)?
            .engines;

        let mut dispatch = describe(&device, &kernel, workgroups);
        dispatch.start_ns = times[0].start_ns;
        dispatch.end_ns = times[0].end_ns;
        let minimal = Kernel::minimal(model.family.as_ref(), gfx).map_err(SetupError::from)?;
        let small = Workload::new(&device, &minimal).map_err(CollectError::from)?;
        let mut small_dispatch = describe(&device, &minimal, 1);
        small_dispatch.kernel_id += 1;
        let step = [
            (small.dispatch(1), small_dispatch),
            (work[0], dispatch.clone()),
        ];
        let timed = time_steps(&device, &step).map_err(CollectError::from)?;
        let product = families
            .product(gfx)
            .map_err(SetupError::from)?
            .name()
            .to_owned();
        let code_object_id = workload.code()[0].id;
        Ok(Self {
            agent: agent.clone(),
            product,
            dispatch,
            counters,
            engines,
            verdict,
            timed,
            kernel,
            code_object_id,
        })
    }

    /// Writes the capture, the counters and the times under rocprofv3's names, and lists the files.
    ///
    /// `folder` must be new, empty, or that of an earlier demo, whose files are then replaced.
    pub fn save(&self, folder: &Path) -> Result<Vec<PathBuf>, DemoError> {
        let earlier = earlier_files(folder)?;
        Sidecar::new(self.agent.gfx, true).write(folder)?;
        let mut files = vec![folder.join(Sidecar::FILE_NAME)];
        let mut save = |name: String, fill: &dyn Fn(&mut dyn Write) -> std::io::Result<()>| {
            let path = folder.join(name);
            write_file(&path, |file| fill(file)).map(|()| files.push(path))
        };
        let system = System::with_agent(self.agent.clone());
        save(FileKind::Agents.name(PREFIX), &|out| {
            rocprof_csv::write_agents(out, &system)
        })?;
        save(FileKind::Counters.name(PREFIX), &|out| {
            let more = self.verdict.iter().flat_map(Results::totals);
            let more = more.filter(|(name, _)| self.counters.get(name).is_none());
            CounterWriter::new(out)?.append(&self.dispatch, self.counters.totals().chain(more))
        })?;
        save(FileKind::KernelTrace.name(PREFIX), &|out| {
            out.write_all(self.kernel_trace().as_bytes())
        })?;
        save(FileKind::Launches.name(PREFIX), &|out| {
            out.write_all(self.measured_launch().line().as_bytes())
        })?;
        let code = FileKind::CodeObject {
            gfx: Some(self.agent.gfx),
            id: self.code_object_id,
        };
        save(code.name(PREFIX), &|out| out.write_all(self.kernel.elf()))?;
        for engine in &self.engines {
            let trace = FileKind::Trace {
                agent: Some(self.agent.node.gpu_id.into()),
                engine: engine.status.engine.0.into(),
                dispatch: self.dispatch.dispatch_id,
            };
            save(trace.name(PREFIX), &|out| out.write_all(&engine.bytes))?;
        }
        // Another GPU's code object has another name and the same id.
        for stale in earlier.iter().filter(|path| !files.contains(path)) {
            std::fs::remove_file(stale).map_err(|cause| WriteError::new(stale, cause))?;
        }
        Ok(files)
    }

    fn kernel_trace(&self) -> String {
        let mut rows = KernelRow::header();
        for dispatch in [&self.dispatch].into_iter().chain(&self.timed) {
            let row = KernelRow {
                dispatch: dispatch.clone(),
                workgroup: [dispatch.workgroup_size, 1, 1],
                grid: [dispatch.grid_size, 1, 1],
            };
            row.push_to(&mut rows);
        }
        rows
    }

    fn measured_launch(&self) -> Launch {
        let it = &self.dispatch;
        Launch {
            dispatch_id: it.dispatch_id,
            gpu_id: self.agent.node.gpu_id.into(),
            gfx: self.agent.gfx.to_string().into(),
            kernel_name: it.kernel_name.clone(),
            kernel_id: it.kernel_id,
            code_object_id: Some(self.code_object_id),
            grid: [it.grid_size, 1, 1],
            workgroup: [Kernel::WORKGROUP_SIZE, 1, 1],
            vgprs: it.vgprs as u32,
            agprs: it.accum_vgprs as u32,
            sgprs: it.sgprs as u32,
            lds_bytes: self.kernel.lds_bytes(),
            queue_id: it.queue_id,
            launch_number: 1,
            start_ns: Some(it.start_ns),
            end_ns: Some(it.end_ns),
            traced: true,
            counted: true,
            ..Launch::default()
        }
    }
}

/// Runs the launches of `step` again and again, and gives their rows with numbers and times.
fn time_steps(
    device: &Simulator,
    step: &[(AqlPacket, Dispatch)],
) -> Result<Vec<Dispatch>, DeviceError> {
    let launches = (0..STEPS).flat_map(|_| step);
    let (packets, mut rows): (Vec<_>, Vec<_>) = launches.cloned().unzip();
    let times = device.run(&packets, DEFAULT_TIMEOUT)?;
    for ((id, row), time) in (2..).zip(&mut rows).zip(times) {
        row.dispatch_id = id;
        row.correlation_id = id;
        row.start_ns = time.start_ns;
        row.end_ns = time.end_ns;
    }
    Ok(rows)
}

/// The code objects that an earlier demo left in `folder`; an error if it holds anything but such a demo.
fn earlier_files(folder: &Path) -> Result<Vec<PathBuf>, DemoError> {
    let entries: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    let is_simulated = Sidecar::read(folder)?.is_some_and(|sidecar| sidecar.simulated);
    if !entries.is_empty() && !is_simulated {
        return Err(DemoError::Occupied(folder.to_owned()));
    }
    let is_code = |name: &str| {
        matches!(
            FileName::parse(name),
            Some(FileName {
                prefix: PREFIX,
                kind: FileKind::CodeObject { .. },
                addition: ""
            })
        )
    };
    Ok(entries
        .iter()
        .filter(|entry| is_code(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect())
}

/// The dispatch as a counter file lists it, but for its times.
fn describe(device: &Simulator, kernel: &Kernel, workgroups: u32) -> Dispatch {
    let agent = device.agent();
    let mut row = Dispatch::default();
    row.correlation_id = 1;
    row.dispatch_id = 1;
    row.queue_id = 1;
    row.kernel_id = 1;
    row.agent = rocprof_csv::agent_label(
        &System::with_agent(agent.clone()),
        agent,
        AgentIndex::default(),
    )
    .into();
    row.kernel_name = kernel.name().into();
    row.workgroup_size = Kernel::WORKGROUP_SIZE.into();
    row.grid_size = u64::from(workgroups) * row.workgroup_size;
    row.lds_bytes = kernel.lds_bytes().into();
    if let Some(launch) = device
        .model()
        .family
        .sample_kernels(agent.gfx)
        .map(|samples| samples.launch)
    {
        let vector = launch.vgprs.saturating_sub(launch.agprs);
        [row.vgprs, row.accum_vgprs, row.sgprs] =
            [vector, launch.agprs, launch.sgprs].map(u64::from);
    }
    row
}
