//! Turns a set of names into few passes.

use super::catalogue::{Catalogue, Counter};
use super::error::CounterWarning;
use super::expression::Resolution;
use super::formula::{CounterSignal, Formula};
use super::packing::{Packer, Signals};
use super::pass::Pass;
use super::program::{Calculation, CompiledFormula, Compiler};
use super::{CounterError, FormulaError, Results};
use crate::diagnostic::{Warning, texts};
use crate::job::{CounterName, Job};
use serde_json::json;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use wavetap_core::Gfx;
use wavetap_core::chip::Attributes;

pub(super) const MAX_COUNTERS: usize = 4096;

/// The passes that collect a set of counters. Each pass is one run of the work that is measured.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) gfx: Gfx,
    pub(super) simulated: bool,
    pub(super) wanted: Vec<PlannedCounter>,
    /// Works out every wanted counter from the cells of all passes.
    pub(super) program: Calculation,
    passes: Vec<Pass>,
    lower_bound: usize,
    notes: Vec<Warning>,
}

/// A counter that was asked for.
#[derive(Clone, Debug)]
pub(super) struct PlannedCounter {
    pub(super) counter: Counter,
    /// The passes that hold its inputs.
    pub(super) passes: Vec<usize>,
    pub(super) output: CompiledFormula,
}

/// A metric whose inputs are more than one pass can count. If the runs differ, its value means little.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split<'a> {
    /// The metric. [`Catalogue::derive`] works it out from what its passes report.
    pub name: &'a str,
    /// The positions of the passes that hold its inputs.
    pub passes: &'a [usize],
}

impl Plan {
    /// The plan's passes. There is at least one.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The passes that the busiest block needs. No plan has fewer, and keeping metrics whole can take more.
    pub fn lower_bound(&self) -> usize {
        self.lower_bound
    }

    /// The counters that were asked for, with presets spelled out and repeats dropped.
    pub fn counters(&self) -> impl ExactSizeIterator<Item = &Counter> {
        self.wanted.iter().map(|wanted| &wanted.counter)
    }

    /// The metrics whose inputs had to go in several passes.
    pub fn splits(&self) -> impl Iterator<Item = Split<'_>> {
        let split = self.wanted.iter().filter(|wanted| wanted.passes.len() > 1);
        split.map(|wanted| Split {
            name: &wanted.counter.name,
            passes: &wanted.passes,
        })
    }

    /// The notes of `plans`, less those that repeat the one before.
    pub fn notes_of(plans: &[Self]) -> Vec<Warning> {
        let mut notes: Vec<_> = plans.iter().flat_map(Self::notes).cloned().collect();
        notes.dedup();
        notes
    }

    /// The passes of `plans`, which are for `gfx`, as a versioned JSON object. Passes and sets count from 1.
    pub fn outline(gfx: Gfx, plans: &[Self]) -> impl serde::Serialize + use<> {
        let mut passes = Vec::new();
        let mut splits = Vec::new();
        for (plan, set) in plans.iter().zip(1..) {
            let first_number = passes.len() + 1;
            for split in plan.splits() {
                let numbers = Vec::from_iter(split.passes.iter().map(|at| first_number + at));
                splits.push(json!({ "name": split.name, "passes": numbers }));
            }
            for pass in plan.passes() {
                let counters = Vec::from_iter(pass.reports());
                passes
                    .push(json!({ "set": set, "counters": counters, "events": pass.programmed() }));
            }
        }
        let notes = Self::notes_of(plans);
        json!({
            "version": 1,
            "gfx": gfx.to_string(),
            "passes": passes,
            "lower_bound": plans.iter().map(Self::lower_bound).sum::<usize>(),
            "split": splits,
            "notes": texts(&notes),
            "diagnostics": notes,
        })
    }

    /// Warnings about the values, splits included.
    pub fn notes(&self) -> &[Warning] {
        &self.notes
    }

    /// Every counter's values, from the output buffer of each pass, in order.
    pub fn results(&self, buffers: &[impl AsRef<[u8]>]) -> Results {
        Results::of(self, &buffers.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

/// A counter with what it takes to collect it.
pub(super) struct RequestedCounter {
    pub(super) counter: Counter,
    pub(super) formula: Formula,
    signals: Signals,
}

impl RequestedCounter {
    fn new(counter: Counter, formula: Formula) -> Self {
        let signals = formula
            .inputs()
            .flat_map(|(signal, _)| [signal, signal.level()])
            .collect();
        Self {
            counter,
            formula,
            signals,
        }
    }

    /// The first pass that holds all its inputs.
    fn home(&self, packed: &[Signals]) -> Option<usize> {
        packed
            .iter()
            .position(|signals| signals.is_superset(&self.signals))
    }

    /// Compiles it against its home, or without one against whichever passes hold its inputs.
    fn compile(
        &self,
        packed: &[Signals],
        passes: &[Pass],
        compiler: &mut Compiler,
    ) -> Result<PlannedCounter, FormulaError> {
        let home = self.home(packed);
        let mut candidates = Vec::from_iter(home.map_or(0..passes.len(), |home| home..home + 1));
        candidates.sort_by_key(|&at| Reverse(self.signals.intersection(&packed[at]).count()));
        let source = |signal| {
            candidates
                .iter()
                .find_map(|&at| Some((at, passes[at].cells_of(signal)?)))
        };
        let output = compiler.add(&self.formula, source)?;
        let used = self
            .formula
            .inputs()
            .filter_map(|(signal, _)| Some(source(signal)?.0))
            .chain(home);
        Ok(PlannedCounter {
            counter: self.counter.clone(),
            passes: BTreeSet::from_iter(used).into_iter().collect(),
            output,
        })
    }

    pub(super) fn unusable(&self, gfx: Gfx, problem: FormulaError) -> CounterError {
        CounterError::Unusable {
            name: self.counter.name.clone(),
            gfx,
            problem,
        }
    }
}

impl Catalogue {
    /// Plans the collection of `names`: events, metrics, presets, `BLOCK:EVENT`, `NAME[INSTANCE]` or whole formulas.
    ///
    /// All inputs of a metric are in one pass wherever they fit, and the same request always gets the same plan.
    pub fn plan(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Plan, CounterError> {
        let mut notes = Vec::from_iter(self.borrowing());
        let items = self.items(names, &mut notes)?;
        let packer = Packer::new(
            self.gpu.chip(),
            items
                .iter()
                .flat_map(|item| &item.signals)
                .copied()
                .collect(),
        );
        // A metric that fits no pass is reported as its inputs, from which a reader works it out.
        let (whole, split): (Vec<_>, Vec<_>) =
            items.iter().partition(|item| packer.fits(&item.signals));
        let parts = self.parts(&split, &items)?;
        let reported: Vec<_> = whole.into_iter().chain(&parts).collect();
        let packed = packer.pack(&Vec::from_iter(reported.iter().map(|item| &item.signals)));
        let passes = self.passes(&packed, &reported)?;

        let mut compiler = Compiler::default();
        let gfx = self.agent.gfx;
        let mut wanted = Vec::new();
        for item in &items {
            let compiled = item
                .compile(&packed, &passes, &mut compiler)
                .map_err(|problem| item.unusable(gfx, problem))?;
            if compiled.passes.len() > 1 {
                let split = CounterWarning::SplitMetric {
                    name: compiled.counter.name.clone(),
                    passes: compiled.passes.len(),
                };
                notes.push(split.into());
            }
            wanted.push(compiled);
        }
        Ok(Plan {
            gfx,
            simulated: self.agent.is_simulated(),
            wanted,
            program: compiler.program,
            passes,
            lower_bound: packer.lower_bound(),
            notes,
        })
    }

    fn passes(
        &self,
        packed: &[Signals],
        reported: &[&RequestedCounter],
    ) -> Result<Vec<Pass>, CounterError> {
        let mut residents = vec![Vec::new(); packed.len()];
        for &item in reported {
            let home = item.home(packed);
            debug_assert!(home.is_some(), "the packer keeps each reported item whole");
            residents[home.unwrap_or(0)].push(item);
        }
        let inputs = reported.iter().flat_map(|item| item.formula.inputs());
        let names: HashMap<_, _> = inputs
            .map(|(signal, name)| (signal.level(), name))
            .collect();
        packed
            .iter()
            .zip(&residents)
            .map(|(signals, items)| Pass::new(self, signals, items, &names))
            .collect()
    }

    /// A plan for the job's `pmc`, or one for each of its `pmc_groups`, with its `extra_counters` defined.
    ///
    /// With the index of a GPU as `device`, the names for other GPUs are left out. A set without names gets no plan.
    pub fn plan_job(&self, job: &Job, device: Option<u32>) -> Result<Vec<Plan>, CounterError> {
        let mut catalogue = Cow::Borrowed(self);
        if let Some(file) = &job.extra_counters {
            catalogue.to_mut().add_definitions(Path::new(file))?;
        }
        let sets = job
            .pmc
            .iter()
            .chain(job.pmc_groups.iter().flatten())
            .map(|set| match device {
                Some(device) => CounterName::on(set, device),
                None => set.iter().map(|counter| counter.name.as_str()).collect(),
            });
        sets.filter(|names| !names.is_empty())
            .map(|names| catalogue.plan(names))
            .collect()
    }

    fn items(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        notes: &mut Vec<Warning>,
    ) -> Result<Vec<RequestedCounter>, CounterError> {
        let spelled_out = |name: &str| match self.preset(name) {
            Some(preset) if self.lookup(name).is_none() => preset.counters,
            _ => vec![name.to_owned()],
        };
        let names: Vec<_> = names
            .into_iter()
            .flat_map(|name| spelled_out(name.as_ref().trim()))
            .collect();
        if !(1..=MAX_COUNTERS).contains(&names.len()) {
            return Err(CounterError::Count(names.len()));
        }
        let mut items = Vec::<RequestedCounter>::new();
        let mut level = None;
        for name in &names {
            let item = self.item(name, &mut level, notes)?;
            match items
                .iter()
                .find(|earlier| earlier.counter.name == item.counter.name)
            {
                None => items.push(item),
                Some(earlier) if earlier.formula == item.formula => {}
                Some(_) => items.push(self.plain_item(&item.formula.parts()[0])?),
            }
        }
        Ok(items)
    }

    fn plain_item(&self, name: &str) -> Result<RequestedCounter, CounterError> {
        self.resolve(name)
            .map(|formula| RequestedCounter::new(self.describe(name), formula))
    }

    /// An event such as `SQ_ACCUM_PREV` adds up whatever the slot before it counts. In a request that means the last
    /// `level` named before it, and the two are tied together so that packing cannot part them.
    fn item(
        &self,
        name: &str,
        level: &mut Option<String>,
        notes: &mut Vec<Warning>,
    ) -> Result<RequestedCounter, CounterError> {
        let item = self.plain_item(name)?;
        let chip = self.gpu.chip();
        let block_has = |signal: CounterSignal, attribute| {
            chip.block(signal.block)
                .is_some_and(|block| block.has(attribute))
        };
        let [low, high] = chip.counters.accumulate_events;
        let accumulator = |signal: CounterSignal| {
            block_has(signal, Attributes::SQ)
                && signal.event != 0
                && [low, high].contains(&signal.event)
        };
        match (item.formula.as_signal(), &level) {
            (Some((signal, _)), Some(level)) if accumulator(signal) => {
                let resolution = if signal.event == high {
                    Resolution::High
                } else {
                    Resolution::Low
                };
                let tied = CounterSignal {
                    accumulate: Some(resolution),
                    ..signal
                }
                .label(level);
                return Ok(RequestedCounter::new(item.counter, self.resolve(&tied)?));
            }
            (Some((signal, event)), _)
                if block_has(signal, Attributes::ACCUMULATES) && !accumulator(signal) =>
            {
                *level = Some(event.to_owned());
            }
            _ => {}
        }
        for (signal, event) in item.formula.inputs() {
            if accumulator(signal) {
                notes.push(CounterWarning::UntiedAccumulator(event.to_owned()).into());
            }
        }
        Ok(item)
    }

    /// The counters that the passes report in place of the metrics that are `split`.
    fn parts(
        &self,
        split: &[&RequestedCounter],
        wanted: &[RequestedCounter],
    ) -> Result<Vec<RequestedCounter>, CounterError> {
        let names: BTreeSet<_> = split.iter().flat_map(|item| item.formula.parts()).collect();
        let new = names
            .iter()
            .filter(|&name| wanted.iter().all(|item| item.counter.name != *name));
        new.map(|name| self.plain_item(name)).collect()
    }
}
