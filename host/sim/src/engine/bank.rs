//! All the copies of one counter block.

use crate::hardware::{index, perfmon, result_control};
use crate::values::Source;
use crate::{Fault, Model, Place, Work};
use std::ops::Range;
use wavetap_core::chip::{Attributes, Block, Register};

/// One of a block's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BlockRegister {
    kind: Kind,
    /// `None` for a result that the slots share.
    slot: Option<usize>,
    /// The instance, in a block where each has registers of its own.
    instance: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Select,
    ResultControl,
    Lo,
    Hi,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counter {
    select: u32,
    source: Option<Source>,
    live: u64,
    sampled: u64,
}

#[derive(Debug)]
struct BlockInstance {
    place: Place,
    result_control: u32,
    counters: Vec<Counter>,
}

#[derive(Debug)]
pub(super) struct Bank {
    pub(super) block: &'static Block,
    extent: Place,
    /// Empty until the block is first written to.
    copies: Vec<BlockInstance>,
}

impl Bank {
    pub(super) fn new(model: &Model, block: &'static Block) -> Self {
        Self {
            block,
            extent: model.shape.extent(block),
            copies: Vec::new(),
        }
    }

    pub(super) fn ports(&self) -> Vec<(Register, BlockRegister)> {
        let explicit = self.block.has(Attributes::EXPLICIT_INSTANCE);
        let mut ports = Vec::new();
        for number in 0..if explicit { self.extent.instance } else { 1 } {
            let slots = self.block.slots_of(number);
            for (slot, registers) in slots.iter().enumerate() {
                let port = |kind, slot| BlockRegister {
                    kind,
                    slot,
                    instance: explicit.then_some(number),
                };
                let own = (slots
                    .iter()
                    .filter(|other| other.lo == registers.lo)
                    .count()
                    == 1)
                    .then_some(slot);
                ports.push((registers.select, port(Kind::Select, Some(slot))));
                ports.extend([
                    (registers.lo, port(Kind::Lo, own)),
                    (registers.hi, port(Kind::Hi, own)),
                ]);
                if self.block.has(Attributes::SHARED_RESULT) {
                    ports.push((registers.control, port(Kind::ResultControl, None)));
                }
            }
        }
        ports.retain(|(register, _)| register.exists());
        ports
    }

    pub(super) fn write(
        &mut self,
        model: &Model,
        die: u32,
        index: u32,
        port: BlockRegister,
        value: u32,
    ) -> Result<(), Fault> {
        self.power_up();
        let [engines, arrays, wgps, instances] = self.steer(model, index, port)?;
        let source = (port.kind == Kind::Select)
            .then(|| self.selected(model, value))
            .flatten();
        let span = Place {
            die: 1,
            engine: engines.len() as u32,
            array: arrays.len() as u32,
            wgp: wgps.len() as u32,
            instance: instances.len() as u32,
        };
        for step in span.places() {
            let engine = engines.start + step.engine;
            let array = arrays.start + step.array;
            let place = Place {
                die,
                engine,
                array,
                wgp: wgps.start + step.wgp,
                instance: instances.start + step.instance,
            };
            self.copy(model, place).write(port, value, source);
        }
        Ok(())
    }

    pub(super) fn read(
        &mut self,
        model: &Model,
        die: u32,
        index: u32,
        port: BlockRegister,
    ) -> Result<u32, Fault> {
        self.power_up();
        let [engine, array, wgp, instance] =
            self.steer(model, index, port)?.map(|range| range.start);
        let shared = self.block.has(Attributes::SHARED_RESULT);
        let copy = self.copy(
            model,
            Place {
                die,
                engine,
                array,
                wgp,
                instance,
            },
        );
        let counter = copy
            .counters
            .get(copy.slot(port))
            .copied()
            .unwrap_or_default();
        let count = if shared {
            counter.live
        } else {
            counter.sampled
        };
        Ok(match port.kind {
            Kind::Select => counter.select,
            Kind::ResultControl => copy.result_control,
            Kind::Lo => count as u32,
            Kind::Hi => (count >> 32) as u32,
        })
    }

    /// Follows a write of `value` to the perfmon register of `die`.
    pub(super) fn perfmon(&mut self, die: u32, value: u32) {
        if self.block.has(Attributes::SHARED_RESULT) {
            return;
        }
        let resets = value & perfmon::STATE == perfmon::RESET && !self.block.has(Attributes::CLEAN);
        let per_die = self.copies.len() / self.extent.die as usize;
        let on_die = self
            .copies
            .iter_mut()
            .skip(die as usize * per_die)
            .take(per_die);
        for counter in on_die.flat_map(|copy| &mut copy.counters) {
            if resets {
                counter.live = 0;
                counter.sampled = 0;
            } else if value & perfmon::SAMPLE != 0 {
                counter.sampled = counter.live;
            }
        }
    }

    /// Adds `work` to every selected slot, on the dies that are `enabled`.
    pub(super) fn count(&mut self, model: &Model, work: &Work, enabled: &[bool]) {
        let block = self.block;
        for copy in self
            .copies
            .iter_mut()
            .filter(|copy| enabled[copy.place.die as usize])
        {
            if block.has(Attributes::SHARED_RESULT)
                && copy.result_control & result_control::ENABLE_ANY == 0
            {
                continue;
            }
            let mut before = None;
            for counter in &mut copy.counters {
                if let Some(source) = counter.source {
                    let amount = model.amount(work, block, source.after(before), copy.place);
                    counter.live = counter.live.wrapping_add(amount);
                }
                before = counter.source;
            }
        }
    }

    pub(super) fn is_used(&self) -> bool {
        !self.copies.is_empty()
    }

    pub(super) fn dies(&self) -> u32 {
        self.extent.die
    }

    fn power_up(&mut self) {
        if !self.is_used() {
            let counters = vec![Counter::default(); self.block.slot_count() as usize];
            let copy = |place| BlockInstance {
                place,
                result_control: 0,
                counters: counters.clone(),
            };
            self.copies = self.extent.places().map(copy).collect();
        }
    }

    /// The source that a select register with `value` counts. There is none without its enable and mask bits.
    fn selected(&self, model: &Model, value: u32) -> Option<Source> {
        let Block {
            select_base,
            event_mask,
            ..
        } = *self.block;
        (value & select_base == select_base).then(|| model.source(self.block, value & event_mask))
    }

    fn copy(&mut self, model: &Model, mut place: Place) -> &mut BlockInstance {
        if self.block.has(Attributes::PER_WGP) {
            place.wgp = model.shape.answering_wgp(place);
        }
        &mut self.copies[self.extent.index_of(place)]
    }

    /// The engines, arrays, WGPs and instances that `index` selects.
    fn steer(
        &self,
        model: &Model,
        index: u32,
        port: BlockRegister,
    ) -> Result<[Range<u32>; 4], Fault> {
        let fields = &model.hardware.index;
        let extent = self.extent;
        let block = self.block;
        let field = fields.instance.get(index);
        let (wgp, instance) = if block.has(Attributes::PER_WGP) {
            (
                field >> index::WGP_SHIFT,
                (field % (1 << index::WGP_SHIFT)) >> fields.wgp_instance_shift,
            )
        } else if block.has(Attributes::TWO_GROUPS) {
            let half = extent.instance / 2;
            let within = field & 0xf;
            (
                0,
                if within < half {
                    (field >> 4) * half + within
                } else {
                    extent.instance
                },
            )
        } else {
            (0, field)
        };
        // A block ignores the fields of dimensions that it lacks.
        let pick = |applies: bool, all: u32, at: u32, count: u32| match () {
            () if !applies || index & all != 0 => Ok(0..count),
            () if at < count => Ok(at..at + 1),
            () => Err(Fault::NoSuchCopy {
                block: block.name.to_string(),
                index,
            }),
        };
        let wgps = if index & index::ALL_INSTANCES == 0 {
            wgp..wgp + 1
        } else {
            0..extent.wgp
        };
        Ok([
            pick(
                block.has(Attributes::PER_SE),
                index::ALL_ENGINES,
                fields.engine.get(index),
                extent.engine,
            )?,
            pick(
                block.has(Attributes::PER_SA),
                index::ALL_ARRAYS,
                fields.array.get(index),
                extent.array,
            )?,
            wgps,
            match port.instance {
                Some(own) => own..own + 1,
                None => pick(
                    block.instance_count() > 1,
                    index::ALL_INSTANCES,
                    instance,
                    extent.instance,
                )?,
            },
        ])
    }
}

impl BlockInstance {
    fn slot(&self, port: BlockRegister) -> usize {
        port.slot
            .unwrap_or((self.result_control & result_control::SLOT) as usize)
    }

    fn write(&mut self, port: BlockRegister, value: u32, source: Option<Source>) {
        let slot = self.slot(port);
        match (port.kind, self.counters.get_mut(slot)) {
            (Kind::ResultControl, _) => {
                self.result_control = value;
                if value & result_control::CLEAR_ALL != 0 {
                    for counter in &mut self.counters {
                        counter.live = 0;
                    }
                }
            }
            (Kind::Select, Some(counter)) => {
                counter.select = value;
                counter.source = source;
            }
            (Kind::Lo, Some(counter)) => counter.set(counter.live >> 32 << 32 | u64::from(value)),
            (Kind::Hi, Some(counter)) => {
                counter.set(u64::from(value) << 32 | u64::from(counter.live as u32))
            }
            (_, None) => {}
        }
    }
}

impl Counter {
    fn set(&mut self, count: u64) {
        self.live = count;
        self.sampled = count;
    }
}
