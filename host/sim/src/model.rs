//! The facts of one simulated GPU, and what follows from them alone.

use crate::hardware::Hardware;
use crate::shape::{SIMDS_PER_UNIT, Shape};
use crate::{Place, Work};
use std::collections::HashMap;
use std::sync::Arc;
use wavetap_core::chip::{Attributes, BlockId};
use wavetap_core::counters::{Accumulate, Coordinates, Event};
use wavetap_core::isa::OccupancyLimits;
use wavetap_core::topology::Gpu;
use wavetap_host::agent::{Agent, Unsupported};
use wavetap_host::counters::{Catalogue, CounterError, Definition};
use wavetap_host::{Families, Family, Gfx, MissingFamily};

/// A GPU as the simulator sees it: its shape, its registers and what its events count. It has no state.
pub struct Model {
    pub(crate) family: Arc<dyn Family>,
    pub(crate) gpu: Gpu<'static>,
    pub(crate) hardware: Hardware,
    pub(crate) shape: Shape,
    agent: Agent,
    /// `None` where counters hold fingerprints.
    pub(crate) event_names: Option<HashMap<(BlockId, u32), String>>,
    /// Cycles between two instructions of a wave.
    pub(crate) beat: u32,
    /// Lanes that a SIMD works on in a cycle.
    pub(crate) simd_lanes: u32,
    pub(crate) limits: OccupancyLimits,
    clock_hz: u64,
}

/// A GPU cannot be simulated.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// No family at hand serves its target.
    #[error(transparent)]
    Family(#[from] MissingFamily),
    /// The GPU's shape is impossible for its target.
    #[error(transparent)]
    Shape(#[from] Unsupported),
    /// The GPU's counter names cannot be read.
    #[error(transparent)]
    Catalogue(#[from] CounterError),
    /// The GPU's family lacks a table.
    #[error("{0} cannot be simulated: its family does not say how many waves a compute unit holds")]
    NoLimits(Gfx),
}

/// One value of a counter: an event, on one copy of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The block.
    pub block: BlockId,
    /// The event's number.
    pub event: u32,
    /// Whether the event is summed over time.
    pub accumulated: bool,
    /// The copy.
    pub place: Place,
}

impl Cell {
    /// The cell that a builder means by `event` at `coordinates`.
    pub fn at(event: &Event, coordinates: Coordinates) -> Self {
        let Coordinates {
            xcc,
            io_die,
            engine,
            array,
            wgp,
            instance,
            ..
        } = coordinates;
        let [die, engine, array, wgp] =
            [xcc.or(io_die), engine, array, wgp].map(|at| at.unwrap_or(0).into());
        let place = Place {
            die,
            engine,
            array,
            wgp,
            instance: instance.into(),
        };
        Self {
            block: event.block,
            event: event.number,
            accumulated: event.accumulate != Accumulate::No,
            place,
        }
    }

    /// The plain count of `event`.
    pub fn new(block: BlockId, event: u32, place: Place) -> Self {
        Self {
            block,
            event,
            accumulated: false,
            place,
        }
    }
}

impl Model {
    /// `agent`, with counters that follow from the kernel's instructions and their schedule.
    pub fn new(families: &Families, agent: &Agent) -> Result<Self, SetupError> {
        let mut model = Self::with_fingerprints(families, agent)?;
        let mut names = HashMap::new();
        for counter in Catalogue::new(families, agent)?.counters() {
            if let Definition::Event { block, event, .. } = &counter.definition
                && let Some(block) = model
                    .gpu
                    .chip()
                    .block_named(block)
                    .filter(|block| block.pool == block.id)
            {
                names.entry((block.id, *event)).or_insert(counter.name);
            }
        }
        model.event_names = Some(names);
        Ok(model)
    }

    /// `agent`, with a different number for each event on each copy of a block. The numbers fill the counters' width,
    /// so any value that is read from the wrong place shows.
    pub fn with_fingerprints(families: &Families, agent: &Agent) -> Result<Self, SetupError> {
        let gpu = agent.gpu(families)?;
        let product = families.product(agent.gfx)?;
        let family = families.get(agent.gfx)?;
        let limits = family
            .occupancy_limits(agent.gfx)
            .ok_or(SetupError::NoLimits(agent.gfx))?;
        let simds_per_cu = u32::from(product.simds_per_cu).clamp(1, SIMDS_PER_UNIT);
        // A SIMD takes a wave of 32 at once, and one of 64 in quarters.
        let simd_lanes = if product.wave_size == 32 { 32 } else { 16 };
        // The copy of a real GPU must not pass for that GPU.
        let mut agent = agent.clone();
        agent.node.name = Agent::typical(families, agent.gfx)?.node.name;
        let hardware = Hardware::of(agent.gfx);
        Ok(Self {
            family: family.clone(),
            shape: Shape::new(&hardware, &agent, simds_per_cu),
            hardware,
            gpu,
            agent,
            event_names: None,
            beat: u32::from(product.wave_size).div_ceil(simd_lanes),
            simd_lanes,
            limits,
            clock_hz: u64::from(product.clock_mhz.max(1)) * 1_000_000,
        })
    }

    /// The GPU that it stands for, [marked](Agent::is_simulated) as simulated.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The value of `cell` after `work` ran between a correct start and a correct read. It is 0 for a copy that the GPU
    /// lacks or that is fused off, and is cut to the counter's width.
    ///
    /// `SQ_WAVES` adds up to [`Work::waves`] over all its cells, and each cell of `GRBM_COUNT` is [`Work::cycles`].
    pub fn expected(&self, work: &Work, cell: Cell) -> u64 {
        let chip = self.gpu.chip();
        let Some(block) = chip
            .block(cell.block)
            .and_then(|block| chip.block(block.pool))
        else {
            return 0;
        };
        let mut place = cell.place;
        if block.has(Attributes::IO_DIE) && self.shape.xccs == 1 {
            // Without SMN addresses, every instance is the one register that the XCC sees.
            place.instance = 0;
        }
        if !self.shape.has_copy(block, place) {
            return 0;
        }
        let source = self.source(block, cell.event & block.event_mask);
        let amount = self.amount(
            work,
            block,
            if cell.accumulated {
                source.accumulated()
            } else {
                source
            },
            place,
        );
        let wide = block
            .slots_of(place.instance)
            .iter()
            .all(|slot| slot.hi.exists());
        if wide {
            amount
        } else {
            u64::from(amount as u32)
        }
    }

    /// The sum of the event called `name`, such as `SQ_WAVES`, over all its cells. `None` for an unknown name.
    pub fn expected_total(&self, work: &Work, name: &str) -> Option<u64> {
        let (&(block, event), _) = self
            .event_names
            .as_ref()?
            .iter()
            .find(|(_, known)| *known == name)?;
        let values = self
            .copies(block)
            .map(|place| self.expected(work, Cell::new(block, event, place)));
        Some(values.fold(0, u64::wrapping_add))
    }

    /// Every working copy of `block`.
    pub fn copies(&self, block: BlockId) -> impl Iterator<Item = Place> {
        let block = self.gpu.chip().block(block).into_iter();
        block.flat_map(|block| {
            self.shape
                .extent(block)
                .places()
                .filter(|&place| self.shape.has_copy(block, place))
        })
    }

    pub(crate) fn gfx(&self) -> Gfx {
        self.agent.gfx
    }

    /// `cycles` of the shader clock, in ticks of one that runs at `hz`.
    pub(crate) fn convert(&self, cycles: u64, hz: u64) -> u64 {
        (u128::from(cycles) * u128::from(hz) / u128::from(self.clock_hz)) as u64
    }

    pub(crate) fn cycles_in_microseconds(&self, microseconds: u64) -> u64 {
        microseconds.saturating_mul(self.clock_hz / 1_000_000)
    }

    /// The timestamp clock's reading `cycles` after power-up.
    pub(crate) fn ticks(&self, cycles: u64) -> u64 {
        self.convert(cycles, self.gpu.topology().timestamp_hz.into())
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("gpu", &self.gpu)
            .finish_non_exhaustive()
    }
}
