//! The GPU's state, and the execution of one AQL packet.

mod bank;
mod pm4;
mod registers;
mod tracer;

use crate::hardware::perfmon;
use crate::{Fault, Launch, Memory, Model, Program, SamplingClock, WaveSample, Work, sampling};
use bank::Bank;
use registers::{Controls, RegisterMap};
use std::collections::HashMap;
use std::sync::Arc;
use tracer::Tracer;
use wavetap_core::GpuAddress;
use wavetap_core::chip::{Attributes, Block, Control};
use wavetap_host::device::KernelTime;

/// The compute stage, in the registers that say which shader stages count.
const COMPUTE_STAGE: u32 = 1 << 6;
/// The GPU has been up for a while, so that no clock reads 0.
pub(crate) const FIRST_CYCLE: u64 = 1 << 32;
const MAX_KNOWN_DISPATCHES: usize = 256;

/// A simulated GPU, without queues or memory: it executes the packets that it is handed, one at a time.
///
/// Signals are the caller's business, so barrier packets do nothing here.
#[derive(Debug)]
pub struct Engine {
    model: Arc<Model>,
    registers: RegisterMap,
    xccs: Vec<Controls>,
    io_dies: Vec<Controls>,
    banks: Vec<Bank>,
    /// A tracer for each shader engine of the device.
    tracers: Vec<Tracer>,
    cycle: u64,
    loop_trips: u32,
    trouble: Option<Trouble>,
    every_queue_counts: bool,
    sampling: Option<SamplingClock>,
    known: HashMap<(GpuAddress, Launch), (Arc<Program>, Arc<Work>)>,
}

/// The registers that belong to one queue. A new queue's waves neither count nor are traced.
#[derive(Clone, Debug, Default)]
pub struct Queue {
    xccs: [Controls; 8],
    /// The value that its last `ATOMIC_MEM` found.
    atomic_result: u64,
}

/// Something that goes wrong on real GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Kernels never end.
    Hang,
    /// Traces fill their buffers halfway through.
    FullTraceBuffer,
    /// The counters' clocks are gated, so that they all read zero.
    GatedCounters,
}

/// A kernel that ran.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The kernel's work, for [`Model::expected`].
    pub work: Arc<Work>,
    /// The kernel's start and end, by the simulated clock.
    pub time: KernelTime,
    /// Its PC samples, if the GPU [takes any](Engine::set_sampling).
    pub samples: Vec<WaveSample>,
}

/// An engine at work on one packet.
struct Processor<'a> {
    engine: &'a mut Engine,
    queue: &'a mut Queue,
    memory: &'a mut dyn Memory,
}

impl Engine {
    /// A GPU that has just been powered up.
    pub fn new(model: Arc<Model>) -> Self {
        let modelled =
            |block: &&Block| block.pool == block.id && !block.has(Attributes::UNVERIFIED);
        let blocks = model.gpu.chip().blocks.iter().filter(modelled);
        let banks: Vec<_> = blocks.map(|block| Bank::new(&model, block)).collect();
        let shape = &model.shape;
        Self {
            registers: registers::map(&model, &banks),
            xccs: vec![Controls::of_die(); shape.xccs as usize],
            io_dies: vec![Controls::of_die(); shape.io_dies() as usize],
            banks,
            tracers: (0..shape.xccs * shape.engines)
                .map(|_| Tracer::default())
                .collect(),
            cycle: FIRST_CYCLE,
            loop_trips: Program::DEFAULT_LOOP_TRIPS,
            trouble: None,
            every_queue_counts: false,
            sampling: None,
            known: HashMap::new(),
            model,
        }
    }

    /// The model of the simulated GPU.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Sets how often the loops of later kernels run: see [`Program`].
    pub fn set_loop_trips(&mut self, trips: u32) {
        self.loop_trips = trips;
        self.known.clear();
    }

    /// Makes something go wrong from now on, or with `None` ends that.
    pub fn set_trouble(&mut self, trouble: Option<Trouble>) {
        self.trouble = trouble;
    }

    /// Makes the waves of every queue count, as the kernel driver's profiler call does.
    pub fn set_every_queue_counts(&mut self, counts: bool) {
        self.every_queue_counts = counts;
    }

    /// Takes PC samples of later kernels by `clock`, whose interval is not 0, or with `None` ends that.
    pub fn set_sampling(&mut self, clock: Option<SamplingClock>) {
        self.sampling = clock;
    }

    /// Whether counters or a trace have been started and not stopped.
    pub fn is_collecting(&self) -> bool {
        let counts =
            |dies: &[Controls], control| dies.iter().any(|die| is_started(die.get(control)));
        counts(&self.xccs, Control::CP_PERFMON_CNTL)
            || counts(&self.io_dies, Control::AID_PERFMON_CNTL)
            || self.tracers.iter().any(Tracer::is_running)
    }

    /// Executes the 16 dwords of an AQL packet from `queue`, to its end.
    ///
    /// A packet that gives [`Fault::Hang`] because of [`Trouble::Hang`] has changed nothing, and may be tried again.
    pub fn execute(
        &mut self,
        queue: &mut Queue,
        packet: &[u32; 16],
        memory: &mut dyn Memory,
    ) -> Result<Option<Ran>, Fault> {
        const VENDOR: u8 = 0;
        const DISPATCH: u8 = 2;
        const BARRIER_AND: u8 = 3;
        const BARRIER_OR: u8 = 5;
        const PM4_FORMAT: u8 = 1;
        const BARRIER_VALUE_FORMAT: u8 = 2;
        const CLUSTERED_DISPATCH_FORMAT: u8 = 3;

        let mut processor = Processor {
            engine: self,
            queue,
            memory,
        };
        match (packet[0] as u8, (packet[0] >> 16) as u8) {
            (DISPATCH, _) => processor.dispatch(packet, Grid::WorkItems).map(Some),
            (VENDOR, CLUSTERED_DISPATCH_FORMAT) => {
                processor.dispatch(packet, Grid::Clusters).map(Some)
            }
            (VENDOR, PM4_FORMAT) => processor.indirect_buffer(&packet[1..5]).map(|()| None),
            (VENDOR, BARRIER_VALUE_FORMAT) | (BARRIER_AND | BARRIER_OR, _) => Ok(None),
            _ => Err(Fault::Malformed(
                "an AQL packet is of a type or format that the GPU does not take",
            )),
        }
    }

    fn ticks(&self) -> u64 {
        self.model.ticks(self.cycle)
    }

    fn nanoseconds(&self) -> u64 {
        self.model.convert(self.cycle, 1_000_000_000)
    }
}

fn is_started(control: u32) -> bool {
    control & perfmon::STATE == perfmon::START
}

/// How a dispatch packet gives the size of its grid. The two kinds have their other fields in the same places.
#[derive(Clone, Copy)]
enum Grid {
    WorkItems,
    /// A count of clusters and their size in workgroups, as in gfx1250's vendor packet.
    Clusters,
}

fn launch_of(packet: &[u32; 16], grid: Grid) -> Result<Launch, Fault> {
    let workgroup = [packet[1] & 0xffff, packet[1] >> 16, packet[2] & 0xffff];
    let work_items: u64 = workgroup.iter().map(|&size| u64::from(size)).product();
    if !(1..=Launch::MAX_WORKGROUP.into()).contains(&work_items) {
        return Err(Fault::Malformed(
            "a dispatch's workgroup is empty or has more than 1024 work-items",
        ));
    }
    let groups = |axis: usize| match grid {
        Grid::WorkItems => u64::from(packet[3 + axis].div_ceil(workgroup[axis])),
        Grid::Clusters => {
            let counts = [packet[3], packet[4] & 0xffff, packet[4] >> 16];
            let sizes = packet[5].to_le_bytes();
            u64::from(counts[axis]) * u64::from(sizes[axis])
        }
    };
    match (0..3).map(groups).fold(1, u64::saturating_mul) {
        workgroups @ 1..=Launch::MAX_WORKGROUPS => Ok(Launch {
            workgroups,
            workgroup,
            lds_bytes: packet[7],
        }),
        _ => Err(Fault::Malformed(
            "a dispatch's grid is empty or has more than 2^32 workgroups",
        )),
    }
}

impl Processor<'_> {
    fn dispatch(&mut self, packet: &[u32; 16], grid: Grid) -> Result<Ran, Fault> {
        let launch = launch_of(packet, grid)?;
        let (program, work) = self.prepare(
            GpuAddress(u64::from(packet[9]) << 32 | u64::from(packet[8])),
            launch,
        )?;
        if self.engine.trouble == Some(Trouble::Hang) {
            return Err(Fault::Hang);
        }
        tracing::trace!(
            waves = work.waves(),
            cycles = work.cycles(),
            "simulating a dispatch"
        );
        let start_ns = self.engine.nanoseconds();
        self.count(&work);
        let Engine { model, cycle, .. } = &*self.engine;
        let sample = |clock| sampling::sample(model, &program, &launch, clock, *cycle);
        let samples = self.engine.sampling.map(sample).unwrap_or_default();
        let traced_cycles = self.trace(&program, &launch);
        self.engine.cycle = self
            .engine
            .cycle
            .saturating_add(work.cycles().max(traced_cycles));
        Ok(Ran {
            work,
            time: KernelTime::new(start_ns, self.engine.nanoseconds()),
            samples,
        })
    }

    fn prepare(
        &mut self,
        kernel: GpuAddress,
        launch: Launch,
    ) -> Result<(Arc<Program>, Arc<Work>), Fault> {
        let Engine {
            model,
            known,
            loop_trips,
            ..
        } = self.engine;
        if let Some(found) = known
            .get(&(kernel, launch))
            .filter(|(program, _)| program.is_still_in(self.memory, kernel))
        {
            return Ok(found.clone());
        }
        let program = Program::in_memory(model, self.memory, kernel, *loop_trips)?;
        let work = Work::new(model, &program, &launch);
        if known.len() >= MAX_KNOWN_DISPATCHES {
            known.clear();
        }
        Ok(known
            .entry((kernel, launch))
            .insert_entry((program.into(), work.into()))
            .get()
            .clone())
    }

    fn count(&mut self, work: &Work) {
        for index in 0..self.engine.banks.len() {
            let bank = &self.engine.banks[index];
            if bank.is_used() && self.engine.trouble != Some(Trouble::GatedCounters) {
                let enabled: Vec<_> = (0..bank.dies())
                    .map(|die| self.counts(bank.block, die as usize))
                    .collect();
                self.engine.banks[index].count(&self.engine.model, work, &enabled);
            }
        }
    }

    /// Whether everything outside `block` itself lets it count on `die`.
    fn counts(&self, block: &Block, die: usize) -> bool {
        let engine = &*self.engine;
        let controls = &self.engine.model.gpu.chip().controls;
        let on_chiplet = block.has(Attributes::CHIPLET);
        let xcc = if on_chiplet {
            die * engine.model.shape.xccs_per_io_die as usize
        } else {
            die
        };
        let allows = |control, bits: u32| {
            controls.get(control).is_none() || engine.xccs[xcc].get(control) & bits != 0
        };
        let started = match on_chiplet {
            true => is_started(engine.io_dies[die].get(Control::AID_PERFMON_CNTL)),
            false => {
                block.has(Attributes::SHARED_RESULT)
                    || is_started(engine.xccs[xcc].get(Control::CP_PERFMON_CNTL))
            }
        };
        let queue_counts = engine.every_queue_counts
            || self.queue.xccs[xcc].get(Control::COMPUTE_PERFCOUNT_ENABLE) & 1 == 1;
        let stage_register = match block.slots_of(0).first() {
            Some(slot) if block.has(Attributes::SQ) => Some(slot.control),
            _ => None,
        };
        let stages = controls
            .iter()
            .find(|&(_, register)| Some(register) == stage_register)
            .map(|(control, _)| control);
        let sees_waves = queue_counts
            && allows(
                stages.unwrap_or(Control::SQ_PERFCOUNTER_CTRL),
                COMPUTE_STAGE,
            )
            && allows(Control::SQ_PERFCOUNTER_CTRL2, 1)
            && (stages.is_none() || allows(Control::SQ_PERFCOUNTER_MASK, u32::MAX));
        started
            && allows(Control::RLC_PERFMON_CLK_CNTL, 1)
            && (sees_waves || !block.has(Attributes::SQ | Attributes::TC))
    }
}
