//! One run's worth of counters: what to program, and how to read the output.

use super::CounterError;
use super::catalogue::Catalogue;
use super::expression::Resolution;
use super::formula::CounterSignal;
use super::packing::Signals;
use super::plan::RequestedCounter;
use super::program::{Calculation, Compiler, Place};
use super::results::defined;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wavetap_core::chip::{Attributes, Block};
use wavetap_core::counters::{Accumulate, Cell, Event, Layout, Request, Width};
use wavetap_core::topology::Gpu;

/// Counters that the hardware can count at the same time.
#[derive(Clone, Debug)]
pub struct Pass {
    events: Vec<Event>,
    programmed: Vec<PassEvent>,
    cells: BTreeMap<CounterSignal, Vec<(Place, Cell)>>,
    output_bytes: usize,
    report: Arc<PassTotals>,
}

/// An event that a pass counts on every instance of its block.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct PassEvent {
    /// The event's name; for a level that is added up, `accumulate(NAME,RESOLUTION)`.
    pub name: String,
    /// The event's block.
    pub block: String,
    /// The event's number in its block.
    pub event: u32,
    /// The block's instances.
    pub instances: u32,
    /// `LOW_RES` or `HIGH_RES`, if its level is added up.
    pub accumulate: Option<&'static str>,
}

/// The counters that a pass gives values for, and where the program leaves their totals.
#[derive(Debug, Default)]
struct PassTotals {
    program: Calculation,
    totals: Vec<(String, u32)>,
}

impl Pass {
    /// The request, for [`Layout::new`] or a collector.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The events by name, block by block.
    pub fn programmed(&self) -> &[PassEvent] {
        &self.programmed
    }

    /// The counters that it gives values for. In place of a [`Split`](super::Split) metric come that metric's inputs.
    pub fn reports(&self) -> impl ExactSizeIterator<Item = &str> {
        self.report.totals.iter().map(|(name, _)| name.as_str())
    }

    /// The size of its output buffer.
    pub fn output_bytes(&self) -> usize {
        self.output_bytes
    }

    /// An evaluator, which turns its output into values, dispatch after dispatch.
    pub fn evaluator(&self) -> Evaluator {
        Evaluator {
            report: self.report.clone(),
            numbers: Vec::new(),
        }
    }

    /// Whether every count in `output` is zero, as when clocks are gated.
    pub fn is_silent(&self, output: &[u8]) -> bool {
        self.cells
            .values()
            .flatten()
            .all(|(_, cell)| cell.value(output) == Some(0))
    }

    pub(super) fn cells_of(&self, signal: CounterSignal) -> Option<&[(Place, Cell)]> {
        self.cells.get(&signal).map(Vec::as_slice)
    }

    /// The pass that counts `signals` and reports `items`. `names` has the names of the events.
    pub(super) fn new(
        catalogue: &Catalogue,
        signals: &Signals,
        items: &[&RequestedCounter],
        names: &HashMap<CounterSignal, &str>,
    ) -> Result<Self, CounterError> {
        let gpu = &catalogue.gpu;
        let mut events = Vec::new();
        let mut programmed = Vec::new();
        let mut owners = Vec::new();
        // Every instance gets the same events in the same order, which blocks that are programmed by broadcast need.
        for (signal, block) in with_starter(gpu, signals) {
            let instances = instances(gpu, block);
            events.extend((0..instances).map(|instance| event(signal, instance)));
            owners.resize(events.len(), (signal, instances));
            let block = block.name.as_str().to_owned();
            let event = signal.event;
            let name = names
                .get(&signal.level())
                .map_or_else(|| format!("{block}:{event}"), |name| signal.label(name));
            programmed.push(PassEvent {
                name,
                block,
                event,
                instances,
                accumulate: signal.accumulate.map(Resolution::name),
            });
        }
        let layout = Layout::new(gpu, &Request::new(&events))?;
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for cell in layout.cells().filter(|cell| cell.width != Width::Absent) {
            let (signal, instances) = owners[cell.event];
            cells
                .entry(signal)
                .or_default()
                .push((place(gpu, cell, instances), cell));
        }
        // Formulas pair values up by a binary search on their places.
        for cells in cells.values_mut() {
            cells.sort_by_key(|&(place, _)| place);
        }
        let mut pass = Self {
            events,
            programmed,
            cells,
            output_bytes: layout.output_bytes(),
            report: Arc::default(),
        };
        pass.report = Arc::new(pass.compile(catalogue, items)?);
        Ok(pass)
    }

    fn compile(
        &self,
        catalogue: &Catalogue,
        items: &[&RequestedCounter],
    ) -> Result<PassTotals, CounterError> {
        let mut compiler = Compiler::default();
        let totals = items.iter().map(|item| {
            let output = compiler.add(&item.formula, |signal| Some((0, self.cells_of(signal)?)));
            let output = output.map_err(|problem| item.unusable(catalogue.agent.gfx, problem))?;
            Ok((item.counter.name.clone(), output.total))
        });
        Ok(PassTotals {
            totals: totals.collect::<Result<_, CounterError>>()?,
            program: compiler.program,
        })
    }
}

/// `signals` with their blocks. Some blocks count only once another has had the counters started, so a pass with
/// nothing else also counts the clock.
fn with_starter(gpu: &Gpu<'static>, signals: &Signals) -> Vec<(CounterSignal, &'static Block)> {
    let chip = gpu.chip();
    let mut all: Vec<_> = signals
        .iter()
        .filter_map(|&signal| Some((signal, chip.block(signal.block)?)))
        .collect();
    if all.iter().all(|(_, block)| !block.has(Attributes::PERFMON)) {
        let clock = chip
            .blocks
            .iter()
            .find(|block| block.has(Attributes::GRBM) && block.has(Attributes::PERFMON));
        all.extend(clock.map(|block| {
            (
                CounterSignal {
                    block: block.id,
                    event: 0,
                    accumulate: None,
                },
                block,
            )
        }));
    }
    all
}

/// With one XCC, the instances of a block outside it are one and the same register, which must not be summed again.
fn instances(gpu: &Gpu<'_>, block: &Block) -> u32 {
    let aliased = block.has(Attributes::IO_DIE)
        && !block.has(Attributes::EXPLICIT_INSTANCE)
        && gpu.topology().xccs == 1;
    if aliased { 1 } else { gpu.instances(block) }
}

fn event(signal: CounterSignal, instance: u32) -> Event {
    Event::new(signal.block, instance, signal.event).accumulated(match signal.accumulate {
        None => Accumulate::No,
        Some(Resolution::Low) => Accumulate::Low,
        Some(Resolution::High) => Accumulate::High,
    })
}

fn place(gpu: &Gpu<'_>, Cell { at, .. }: Cell, instances: u32) -> Place {
    // A coordinate that has only one value tells no copies apart.
    let xcc = if gpu.topology().xccs > 1 {
        at.xcc
    } else {
        None
    };
    let instance = (instances > 1).then_some(at.instance);
    Place([xcc, at.io_die, at.engine, at.array, at.wgp, instance].map(|index| index.map(u16::from)))
}

/// Turns a [`Pass`]'s output into values. After its first use it allocates nothing.
#[derive(Clone, Debug)]
pub struct Evaluator {
    report: Arc<PassTotals>,
    numbers: Vec<f64>,
}

impl Evaluator {
    /// Each counter that the pass [reports](Pass::reports), with its sum over the GPU or `None` if that is undefined.
    pub fn totals<'a>(
        &'a mut self,
        output: &[u8],
    ) -> impl ExactSizeIterator<Item = (&'a str, Option<f64>)> + use<'a> {
        self.report.program.run(&[output], &mut self.numbers);
        let numbers = &self.numbers;
        self.report
            .totals
            .iter()
            .map(|(name, at)| (name.as_str(), defined(numbers[*at as usize])))
    }
}
