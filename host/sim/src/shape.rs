//! The parts that a device has, worked out apart from the packet builders so that it can contradict them.

use crate::hardware::{Hardware, index};
use wavetap_core::chip::{Attributes, Block};
use wavetap_host::agent::Agent;

/// SIMDs that share an LDS and take whole workgroups: a compute unit, or on RDNA a workgroup processor.
pub(crate) const SIMDS_PER_UNIT: u32 = 4;
/// The I/O dies that SMN addresses tell apart.
const SMN_DIES: u32 = 4;

/// One copy of a counter block. A dimension that the block lacks is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The XCC, or for a block on a chiplet the I/O die.
    pub die: u32,
    /// The shader engine within its XCC.
    pub engine: u32,
    /// The shader array.
    pub array: u32,
    /// The workgroup processor.
    pub wgp: u32,
    /// The instance.
    pub instance: u32,
}

/// A compute unit, or on RDNA a workgroup processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub(crate) xcc: u32,
    pub(crate) engine: u32,
    pub(crate) array: u32,
    pub(crate) number: u32,
}

#[derive(Debug)]
pub(crate) struct Shape {
    pub(crate) xccs: u32,
    pub(crate) xccs_per_io_die: u32,
    /// The shader engines in each XCC.
    pub(crate) engines: u32,
    pub(crate) arrays: u32,
    /// Places for units in an array, fused-off ones included.
    pub(crate) positions: u32,
    /// The working units, in the order in which workgroups are dealt to them.
    pub(crate) units: Vec<Unit>,
    /// A mask for each array of the device, with a bit for each working unit.
    masks: Vec<u32>,
    wgp_instances: u32,
}

impl Shape {
    /// The shape of `agent`, which has been checked.
    pub(crate) fn new(hardware: &Hardware, agent: &Agent, simds_per_cu: u32) -> Self {
        let xccs = agent.xccs;
        let arrays = agent.arrays_per_engine;
        let engines = agent.shader_engines / xccs;
        let all_arrays = || {
            (0..xccs * engines * arrays)
                .map(|n| (n / arrays / engines, n / arrays % engines, n % arrays))
        };
        let cus_per_unit = SIMDS_PER_UNIT / simds_per_cu;
        let masks: Vec<u32> = all_arrays()
            .map(
                |(xcc, engine, array)| match mapped_cus(agent, engine, array) {
                    Some(cus) if xcc == 0 => units_of(cus, cus_per_unit),
                    _ => {
                        let turn = (array * engines + engine) * xccs + xcc;
                        lowest(usual_units(hardware, agent, array, turn, cus_per_unit))
                    }
                },
            )
            .collect();
        let positions = u32::BITS - masks.iter().fold(0, |any, mask| any | mask).leading_zeros();
        let mut units: Vec<_> = all_arrays()
            .zip(&masks)
            .flat_map(|((xcc, engine, array), &mask)| {
                let working = (0..positions).filter(move |number| mask >> number & 1 == 1);
                working.enumerate().map(move |(rank, number)| {
                    (
                        rank,
                        Unit {
                            xcc,
                            engine,
                            array,
                            number,
                        },
                    )
                })
            })
            .collect();
        units.sort_by_key(|&(rank, unit)| (rank, unit.array, unit.engine, unit.xcc));
        Self {
            xccs,
            xccs_per_io_die: hardware.xccs_per_io_die,
            engines,
            arrays,
            positions,
            units: units.into_iter().map(|(_, unit)| unit).collect(),
            masks,
            wgp_instances: 1 << index::WGP_SHIFT >> hardware.index.wgp_instance_shift,
        }
    }

    pub(crate) fn io_dies(&self) -> u32 {
        self.xccs.div_ceil(self.xccs_per_io_die)
    }

    /// A bit for each working unit of the array that holds `place`.
    pub(crate) fn mask(&self, place: Place) -> u32 {
        let array = (place.die * self.engines + place.engine) * self.arrays + place.array;
        self.masks.get(array as usize).copied().unwrap_or(0)
    }

    /// Whether `engine`, numbered across the device, has a working unit.
    pub(crate) fn has_engine(&self, engine: usize) -> bool {
        let arrays = self.arrays as usize;
        self.masks[engine * arrays..][..arrays]
            .iter()
            .any(|&mask| mask != 0)
    }

    /// The rank of the instance at `place` among the working instances of its copy of `block`, and their number.
    /// `None` if it does not work.
    pub(crate) fn rank_of_instance(&self, block: &Block, place: Place) -> Option<(u32, u32)> {
        let instances = self.extent(block).instance;
        if !block.has(Attributes::PER_CU) {
            return (place.instance < instances).then_some((place.instance, instances));
        }
        let working = self.mask(place) & lowest(instances);
        let rank = (working & lowest(place.instance)).count_ones();
        (working.unbounded_shr(place.instance) & 1 == 1).then_some((rank, working.count_ones()))
    }

    /// How many copies of `block` there are in each dimension.
    pub(crate) fn extent(&self, block: &Block) -> Place {
        let count = |attribute, count| if block.has(attribute) { count } else { 1 };
        let (die, most_instances) = match () {
            () if block.has(Attributes::IO_DIE) => (1, if self.xccs > 1 { SMN_DIES } else { 1 }),
            () if block.has(Attributes::CHIPLET) => (self.io_dies(), u32::MAX),
            () if block.has(Attributes::PER_WGP) => (self.xccs, self.wgp_instances),
            () => (self.xccs, u32::MAX),
        };
        Place {
            die,
            engine: count(Attributes::PER_SE, self.engines),
            array: count(Attributes::PER_SA, self.arrays),
            wgp: count(Attributes::PER_WGP, self.positions),
            instance: block.instance_count().min(most_instances),
        }
    }

    /// Whether the copy of `block` at `place` is there and is not fused off.
    pub(crate) fn has_copy(&self, block: &Block, place: Place) -> bool {
        self.extent(block).holds(place)
            && (!block.has(Attributes::PER_WGP) || self.mask(place) >> place.wgp & 1 == 1)
    }

    /// The working WGP that answers for `place`: itself, or if it is fused off its nearest neighbour.
    pub(crate) fn answering_wgp(&self, place: Place) -> u32 {
        let working = (0..self.positions).filter(|wgp| self.mask(place) >> wgp & 1 == 1);
        working
            .min_by_key(|wgp| wgp.abs_diff(place.wgp))
            .unwrap_or(0)
    }
}

impl Place {
    /// Whether `place` is inside this extent.
    pub(crate) fn holds(self, place: Self) -> bool {
        place
            .to_array()
            .into_iter()
            .zip(self.to_array())
            .all(|(at, count)| at < count)
    }

    pub(crate) fn to_array(self) -> [u32; 5] {
        [self.die, self.engine, self.array, self.wgp, self.instance]
    }

    /// Every place inside this extent, in the order of [`index_of`](Self::index_of).
    pub(crate) fn places(self) -> impl Iterator<Item = Self> {
        (0..self.to_array().iter().product()).map(move |mut rest: u32| {
            let mut take = |count| {
                let digit = rest % count;
                rest /= count;
                digit
            };
            let instance = take(self.instance);
            let wgp = take(self.wgp);
            let array = take(self.array);
            Self {
                engine: take(self.engine),
                die: take(self.die),
                array,
                wgp,
                instance,
            }
        })
    }

    pub(crate) fn index_of(self, place: Self) -> usize {
        let array = (place.die * self.engine + place.engine) * self.array + place.array;
        ((array * self.wgp + place.wgp) * self.instance + place.instance) as usize
    }
}

fn lowest(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// The working compute units of an array of the first XCC, if the driver's bitmap has them.
fn mapped_cus(agent: &Agent, engine: u32, array: u32) -> Option<u32> {
    let bitmap = agent.cu_bitmap?;
    let column = array + engine / 4 * agent.arrays_per_engine;
    let cus = *bitmap[engine as usize % 4].get(column as usize)?;
    // An empty entry is an array that is fused off only if the others have all the compute units.
    let mapped: u32 = bitmap
        .as_flattened()
        .iter()
        .map(|cus| cus.count_ones())
        .sum();
    (cus != 0 || mapped * agent.xccs == agent.compute_units).then_some(cus)
}

/// A bit for each unit that has one of `cus`.
fn units_of(cus: u32, cus_per_unit: u32) -> u32 {
    (0..u32::BITS / cus_per_unit)
        .filter(|unit| cus >> (cus_per_unit * unit) & lowest(cus_per_unit) != 0)
        .fold(0, |mask, unit| mask | 1 << unit)
}

/// The units of an array that no bitmap describes. It is the `turn`th of the device to be dealt compute units.
fn usual_units(
    hardware: &Hardware,
    agent: &Agent,
    array: u32,
    turn: u32,
    cus_per_unit: u32,
) -> u32 {
    let arrays = agent.shader_engines * agent.arrays_per_engine;
    let cus = agent.compute_units;
    match hardware.wgps_per_array {
        Some(fixed) => fixed[array as usize % 2],
        // The arrays with the first turns get the spare compute units.
        None if cus_per_unit == 1 => cus / arrays + u32::from(turn < cus % arrays),
        None => (cus / cus_per_unit).div_ceil(arrays),
    }
}
